"""Slurm: submitting through submitit, and asking `squeue`, since many clusters have no `sacct`."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import batched
from pathlib import Path

from mptstan.batch.identity import digest
from mptstan.batch.resources import Slurm
from mptstan.batch.store import Store
from mptstan.batch.worker import Task, run_job
from mptstan.errors import ClusterError

_MOST_JOBS_AN_ARRAY = 1000
_PATIENCE = 120
_RUNNING = {"RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING"}
_LOG_TAIL = 3


def is_installed() -> bool:
    return shutil.which("sbatch") is not None


def check(store: Store) -> None:
    """Refuse what Slurm cannot do, before anything is compiled."""
    if not is_installed():
        raise ClusterError("There is no sbatch here. Run the plan on a cluster's login node.")
    if re.search(r"[%\\\n]", str(store.root)):
        raise ClusterError(f"Slurm cannot write logs to {store.root}, whose path holds % or \\.")


def submit(store: Store, tasks: Iterable[Task], resources: Slurm) -> Iterator[dict[str, list[str]]]:
    """Submit job arrays, and yield each one's jobs with the keys of their fits."""
    import submitit
    from submitit.core.utils import FailedJobError

    limit = re.search(r"^MaxArraySize *= *(\d+)", _ask("scontrol", "show", "config"), re.MULTILINE)
    size = max(1, min(int(limit[1]) if limit else 1, _MOST_JOBS_AN_ARRAY))
    executor = submitit.SlurmExecutor(store.root / "jobs", max_pickle_size_gb=float("inf"))
    executor.update_parameters(
        job_name=_job_name(store),
        time=None,
        wckey=None,
        array_parallelism=resources.parallel,
        stderr_to_stdout=True,
        use_srun=False,
        setup=["export OPENBLAS_NUM_THREADS=1", *resources.setup],
        additional_parameters=resources.flags,
    )
    for chunks in batched(batched(tasks, resources.fits_per_job), size):
        try:
            jobs = executor.map_array(run_job, chunks)
        except (FailedJobError, OSError) as error:
            raise ClusterError(
                f"Slurm did not take the jobs: {str(error).strip()}\n  Those that it took before "
                "go on, and running the plan again submits the rest."
            ) from None
        pairs = zip(jobs, chunks, strict=True)
        yield {job.job_id: [task.key for task in chunk] for job, chunk in pairs}


def queue(store: Store) -> dict[str, bool]:
    """Return whether each of the folder's live jobs is running."""
    options = ["--noheader", "--array", "--all", "--format=%i %T"]
    lines = _ask("squeue", *options, f"--name={_job_name(store)}").splitlines()
    states = dict(line.split() for line in lines)
    return {job: state in _RUNNING for job, state in states.items() if state != "COMPLETING"}


def cancel(store: Store) -> None:
    """By name, which also finds jobs whose submitter died before it had noted them."""
    if is_installed():
        _ask("scancel", f"--name={_job_name(store)}", f"--user={os.getuid()}")


def log(store: Store, job: str) -> Path:
    return store.root / "jobs" / f"{job}_0_log.out"


def last_words(store: Store, job: str) -> str:
    """Return what a job's log says of its end: a time limit, a lack of memory, a failed set-up."""
    lines: Sequence[str] = []
    with suppress(OSError):
        lines = log(store, job).read_text(errors="replace").splitlines()
    told = [line.strip() for line in lines if line.strip() and not line.startswith("submitit INFO")]
    return " ".join(told[-_LOG_TAIL:])


def _job_name(store: Store) -> str:
    return f"mptstan-{digest(store.root.resolve())[:10]}"


def _ask(*command: str) -> str:
    # A user's own defaults could hide jobs.
    variables = {n: x for n, x in os.environ.items() if not n.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", env=variables, timeout=_PATIENCE
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ClusterError(f"Slurm does not answer: {error}") from None
    if done.returncode:
        raise ClusterError(f"Slurm does not answer: {done.stderr.strip()}")
    return done.stdout
