"""What has become of each fit, from the folder's files, its locks and Slurm's queue."""

from functools import cache
from pathlib import Path
from typing import Any

from mptstan.batch import slurm
from mptstan.batch.store import FINISHED, Store, draws_name, is_held, read_json

STATES = *FINISHED, "running", "waiting", "failed", "missing"
ACTIVE = "running", "waiting"


class Survey:
    """A look at a batch at one moment.

    It looks at what is alive before it lists the results, so that a fit which finishes meanwhile
    is not taken for lost.
    """

    def __init__(self, store: Store, keep_draws: bool) -> None:
        self._store, self._keep_draws = store, keep_draws
        self._last_words = cache(lambda job: slurm.last_words(store, job))
        self._awaited: set[str] = set()
        self._job_of: dict[str, str] = {}
        self.ended_runs: list[Path] = []
        # A machine without Slurm cannot tell what has become of a job.
        runs = {
            path: run
            for path, run in self._notes("runs").items()
            if "keys" in run or slurm.is_installed()
        }
        self._queue = slurm.queue(store) if any("jobs" in run for run in runs.values()) else {}
        for path, run in runs.items():
            jobs = run.get("jobs", {})
            self._job_of |= {key: job for job, keys in jobs.items() for key in keys}
            if "keys" in run and is_held(path):
                self._awaited.update(run["keys"])
            elif self._queue.keys().isdisjoint(jobs):
                self.ended_runs.append(path)
        self._claims = {path.stem: claim for path, claim in self._notes("running").items()}
        self._running = {
            key
            for key, claim in self._claims.items()
            if self._queue.get(claim["job"]) or is_held(store.claim(key))
        }
        own = f"-{store.questions}.log"
        self._failed = {name.removesuffix(own) for name in store.names("failed")}
        self._results = set(store.names("fits"))

    def _notes(self, part: str) -> dict[Path, dict[str, Any]]:
        """Leave out those of a plan that asked other questions, which it will not answer."""
        store = self._store
        paths = [store.root / part / x for x in sorted(store.names(part)) if x.endswith(".json")]
        notes = {path: read_json(path) or {} for path in paths}
        return {path: x for path, x in notes.items() if x.get("questions") == store.questions}

    def state(self, key: str) -> str:
        name = self._store.summary_name
        ended = next((state for state in FINISHED if name(key, state) in self._results), None)
        if ended and (not self._keep_draws or draws_name(key) in self._results):
            return ended
        if key in self._running:
            return "running"
        if key in self._failed:
            return "failed"
        if self.is_queued(key) or key in self._awaited:
            return "waiting"
        return "failed" if key in self._claims or (key in self._job_of and not ended) else "missing"

    def is_queued(self, key: str) -> bool:
        """Whether a live Slurm job has the fit."""
        return self._job_of.get(key) in self._queue

    def cause(self, key: str) -> str:
        """Say why a fit has failed."""
        job = self._job_of.get(key)
        ending = job and job not in self._queue and self._last_words(job)
        if key in self._failed:
            cause = self._store.cause(key)
        elif claim := self._claims.get(key):
            cause = f"It was stopped while it ran, on {claim['host']}."
        else:
            cause = "Its job ended before it began."
        return " ".join(cause.split()) + (f" Job {job}: {ending}" if ending else "")

    def log(self, key: str) -> Path | None:
        """Return the file that tells more of a failure."""
        if key in self._failed:
            return self._store.failure(key)
        log = slurm.log(self._store, self._job_of[key]) if key in self._job_of else None
        return log if log and log.exists() else None
