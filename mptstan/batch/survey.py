"""What has become of each fit, from the folder's files, its locks and Slurm's queue."""

from functools import cache, cached_property
from pathlib import Path

from mptstan.batch import slurm
from mptstan.batch.store import FINISHED, Store, draws_name, is_held, read_json, summary_name

STATES = *FINISHED, "running", "waiting", "failed", "missing"
ACTIVE = "running", "waiting"


class Survey:
    """A look at a batch at one moment.

    It looks at what is alive before it lists the results, so that a fit which finishes meanwhile
    is not taken for lost.
    """

    def __init__(self, store: Store, questions: str, keep_draws: bool) -> None:
        self._store, self._questions, self._keep_draws = store, questions, keep_draws
        self._last_words = cache(lambda job: slurm.last_words(store, job))
        self._awaited: set[str] = set()
        self._job_of: dict[str, str] = {}
        self.ended_runs: list[Path] = []
        runs = {path: read_json(path) or {} for path in self._files("runs")}
        self._queue = slurm.queue(store) if any("jobs" in run for run in runs.values()) else {}
        for path, run in runs.items():
            jobs = run.get("jobs", {})
            self._job_of |= {key: job for job, keys in jobs.items() for key in keys}
            if "keys" in run and is_held(path):
                self._awaited.update(run["keys"])
            elif self._queue.keys().isdisjoint(jobs):
                self.ended_runs.append(path)
        self._claims = {path.stem: read_json(path) or {} for path in self._files("running")}
        self._running = {
            key
            for key, claim in self._claims.items()
            if self._queue.get(claim.get("job") or "") or is_held(store.claim(key))
        }
        self._failed = {name.removesuffix(".log") for name in store.names("failed")}
        self._results = set(store.names("fits"))

    def _files(self, part: str) -> list[Path]:
        names = sorted(self._store.names(part))
        return [self._store.root / part / name for name in names if name.endswith(".json")]

    def state(self, key: str) -> str:
        if not self._keep_draws or draws_name(key) in self._results:
            for state in FINISHED:
                if summary_name(key, self._questions, state) in self._results:
                    return state
        if key in self._running:
            return "running"
        if key in self._failed:
            return "failed"
        if self.is_queued(key) or key in self._awaited:
            return "waiting"
        return "failed" if self._claims.get(key) or self._lost(key) else "missing"

    def is_queued(self, key: str) -> bool:
        """Whether a live Slurm job has the fit."""
        return self._job_of.get(key) in self._queue

    def _lost(self, key: str) -> bool:
        """A fit that its job did finish may lack a summary because the plan now asks for more."""
        return key in self._job_of and key not in self._ever_finished

    @cached_property
    def _ever_finished(self) -> set[str]:
        return {name.partition("-")[0] for name in self._results}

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
