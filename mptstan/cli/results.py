"""The folder of results that `mptstan fit` writes."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mptstan.cli.common import prepare_folder, write_csv
from mptstan.errors import FileError

if TYPE_CHECKING:
    from mptstan.results import Fit

_FILES = ["summary.csv", "people.csv", "model.stan", "membership.csv", "fit.nc"]


@contextmanager
def claimed(folder: Path | None, overwrite: bool, files: Sequence[str] = _FILES) -> Iterator[None]:
    """Keep a second fit out of the folder while this one runs."""
    if folder is None:
        yield
        return
    from filelock import FileLock, Timeout

    new = not folder.exists()
    prepare_folder(folder, [], overwrite)
    lock = folder / ".mptstan.lock"
    try:
        with FileLock(lock, blocking=False):
            try:
                prepare_folder(folder, files, overwrite)
                yield
            finally:
                lock.unlink(missing_ok=True)
                if new and not any(folder.iterdir()):
                    folder.rmdir()
    except Timeout:
        raise FileError(f"Another fit is writing to {folder}. Choose another --out.") from None


@contextmanager
def replacing(folder: Path, files: Sequence[str]) -> Iterator[Path]:
    """Yield a scratch folder, whose files take the place of these once the block has succeeded."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as name:
        drafts = Path(name)
        yield drafts
        for file in files:
            if (drafts / file).exists():
                (drafts / file).replace(folder / file)
            else:
                (folder / file).unlink(missing_ok=True)


def write_results(fit: "Fit", folder: Path) -> None:
    """Replace all of the folder's results, or none. If none, keep the fit somewhere else."""
    from mptstan.sampling.rescue import rescue

    try:
        with replacing(folder, _FILES) as drafts:
            _write_files(fit, drafts)
    except (OSError, FileError) as error:
        failure = error.__context__ if isinstance(error, FileError) else error
        cause = getattr(failure, "strerror", None) or error
        kept = rescue("fit.nc", fit.save)
        fate = (
            f"The fit is kept in {kept}." if kept else "The cache and TMPDIR have no room either."
        )
        raise FileError(f"The results cannot be written to {folder}: {cause}. {fate}") from None


def _write_files(fit: "Fit", folder: Path) -> None:
    from mptstan.results import MixtureFit

    fit.save(folder / "fit.nc")
    write_csv(fit.summary(), folder / "summary.csv")
    write_csv(fit.people(), folder / "people.csv")
    (folder / "model.stan").write_text(fit.stan_code, encoding="utf-8")
    if isinstance(fit, MixtureFit):
        write_csv(fit.membership(), folder / "membership.csv")
