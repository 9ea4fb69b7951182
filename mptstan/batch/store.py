"""A batch's folder. Each fit's state is told by which files it has, and each appears whole."""

import json
import os
import shutil
import socket
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mptstan.errors import FileError, MPTError
from mptstan.files import draft_prefix, make_folder, replace_text

FORMAT_VERSION = 1
FINISHED = "done", "unconverged"
_PARTS = "fits", "failed", "running", "runs"


@dataclass(frozen=True)
class Store:
    """The paths in a batch's folder. `docs/batches.md` describes them."""

    root: Path
    questions: str = ""
    """The hash of what the plan asks of each fit. Summaries, failures and runs are about these."""

    def exists(self) -> bool:
        return all((self.root / part).is_dir() for part in _PARTS)

    def create(self) -> None:
        for folder in [self.root, *(self.root / part for part in _PARTS)]:
            make_folder(folder)

    def names(self, part: str) -> list[str]:
        """List one of the subfolders, without drafts."""
        try:
            return [x for x in os.listdir(self.root / part) if not x.startswith(".")]  # noqa: PTH208
        except FileNotFoundError:
            return []
        except OSError as error:
            raise FileError(f"{self.root / part} cannot be read: {error.strerror}.") from None

    def draws(self, key: str) -> Path:
        return self.root / "fits" / draws_name(key)

    def summary(self, key: str, state: str) -> Path:
        return self.root / "fits" / self.summary_name(key, state)

    def summary_name(self, key: str, state: str) -> str:
        return f"{key}-{self.questions}.{state}.json"

    def failure(self, key: str) -> Path:
        return self.root / "failed" / f"{key}-{self.questions}.log"

    def claim(self, key: str) -> Path:
        return self.root / "running" / f"{key}.json"

    def run(self, name: str) -> Path:
        return self.root / "runs" / f"{name}.json"

    @contextmanager
    def claimed(self, key: str, job: str | None) -> Iterator[None]:
        """Wait until no other process has this fit, and mark it as running.

        The mark stays if the process is stopped, and tells of that once the lock is free.
        """
        claim = self.claim(key)
        with holding(claim):
            # Listing all fits is slow, and only an earlier try can have left drafts there.
            tried = claim.exists() or self.failure(key).exists()
            for part in _PARTS if tried else ["running"]:
                self.clear_drafts(part, key)
            self.note(claim, host=socket.gethostname(), pid=os.getpid(), job=job)
            self.failure(key).unlink(missing_ok=True)
            yield
            claim.unlink(missing_ok=True)

    def note(self, path: Path, **facts: object) -> None:
        """Write a claim, or the record of a run."""
        write_json(path, {"questions": self.questions, **facts})

    def clear_drafts(self, part: str, key: str = "") -> None:
        """Delete what killed writers left in a subfolder. The caller holds their lock."""
        for draft in (self.root / part).glob(f"{draft_prefix(Path(key))}*"):
            shutil.rmtree(draft, ignore_errors=True)

    def fail(self, key: str, error: BaseException) -> None:
        """Keep the cause, and below it the traceback."""
        cause = str(error) if isinstance(error, MPTError) else f"{type(error).__name__}: {error}"
        lines = filter(str.strip, cause.splitlines())
        log = "".join(traceback.format_exception(error))
        replace_text(self.failure(key), "\n".join([*lines, "", f"On {socket.gethostname()}:", log]))

    def cause(self, key: str) -> str:
        with suppress(FileNotFoundError):
            return self.failure(key).read_text(errors="replace").partition("\n\n")[0]
        return ""


def draws_name(key: str) -> str:
    return f"{key}.nc"


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Hold the lock that goes with a file. The system frees it if the process dies."""
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire()
    except OSError as error:
        raise FileError(f"{path.parent} cannot be written: {error.strerror or error}.") from None
    try:
        yield
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def is_held(path: Path) -> bool:
    """Whether a living process holds the lock that goes with a file."""
    lock = path.with_suffix(".lock")
    try:
        if lock.exists():
            with FileLock(lock, blocking=False):
                pass
    except Timeout:
        return True
    except OSError:
        pass  # A folder that this user can only read.
    return False


def write_json(path: Path, content: Mapping[str, object]) -> None:
    replace_text(path, json.dumps({"format": FORMAT_VERSION, **content}))


def read_json(path: Path) -> dict[str, Any] | None:
    """Return nothing for a file that is gone."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        newer = content["format"] > FORMAT_VERSION
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError):
        raise FileError(f"{path} is damaged or cannot be read. Delete it, and run again.") from None
    if newer:
        raise FileError(f"{path} was written by a newer mptstan: upgrade it.")
    return content
