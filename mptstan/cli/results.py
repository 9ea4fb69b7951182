"""The folders, tables and figures that commands write."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mptstan.errors import FileError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from mptstan.results import Fit

_FILES = ["summary.csv", "people.csv", "model.stan", "membership.csv", "fit.nc"]


def prepare_folder(folder: Path, names: Collection[str], overwrite: bool) -> None:
    """Make the folder for results, or refuse it, before any long work begins."""
    from mptstan.files import make_folder

    make_folder(folder)
    if not os.access(folder, os.W_OK):
        raise FileError(f"The folder {folder} cannot be written.")
    if not overwrite and (earlier := [name for name in names if (folder / name).exists()]):
        raise FileError(
            f"{folder} already holds {', '.join(earlier)}. "
            "Choose another --out, or add --overwrite."
        )


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Write a table with its index. A quote goes before text that a spreadsheet would run."""
    from mptstan.files import replace_text
    from mptstan.io.writing import csv_text

    replace_text(path, csv_text(table.reset_index(allow_duplicates=True)))


def write_plot(draw: Callable[["Axes"], object], path: Path) -> None:
    """Write a figure, in the format that the suffix names."""
    from mptstan.files import atomic
    from mptstan.plots.style import Sheet

    figure = Sheet(layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise FileError(f"{path}: the name of a figure ends in .png, .pdf or .svg.")
    draw(figure.subplots())
    with atomic(path) as draft:
        figure.savefig(draft, dpi=200)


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
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as name:
            drafts = Path(name)
            yield drafts
            for file in files:
                if (drafts / file).exists():
                    (drafts / file).replace(folder / file)
                else:
                    (folder / file).unlink(missing_ok=True)  # It would pass for a new result.
    except (OSError, FileError) as error:
        # A draft's own error names a path that the user never sees.
        failure = error.__context__ if isinstance(error, FileError) else error
        cause = getattr(failure, "strerror", None) or error
        raise FileError(f"The results cannot be written to {folder}: {cause}.") from None


def write_results(fit: "Fit", folder: Path) -> None:
    """Replace all of the folder's results, or none. If none, keep the fit somewhere else."""
    from mptstan.sampling.rescue import rescue

    try:
        with replacing(folder, _FILES) as drafts:
            _write_files(fit, drafts)
    except FileError as error:
        kept = rescue("fit.nc", fit.save)
        fate = (
            f"The fit is kept in {kept}." if kept else "The cache and TMPDIR have no room either."
        )
        raise FileError(f"{error} {fate}") from None


def _write_files(fit: "Fit", folder: Path) -> None:
    from mptstan.results import MixtureFit

    fit.save(folder / "fit.nc")
    write_csv(fit.summary(), folder / "summary.csv")
    write_csv(fit.people(), folder / "people.csv")
    (folder / "model.stan").write_text(fit.stan_code, encoding="utf-8")
    if isinstance(fit, MixtureFit):
        write_csv(fit.membership(), folder / "membership.csv")
