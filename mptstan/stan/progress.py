"""One progress bar for long work, shown only where a person is watching."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress


class Progress:
    """Reports stages of work. This one shows nothing but what a user must be told."""

    def announce(self, message: str) -> None:
        """Tell of something that takes long or changes the machine, even in a log."""
        print(f"{message}\n", end="", file=sys.stderr, flush=True)  # Whole, also among threads.

    def stage(self, description: str, total: int | None = None) -> None:
        """Begin a stage of `total` steps."""

    def advance(self, steps: int) -> None:
        """Count finished steps. Any thread may call this."""


class _Bar(Progress):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        self._bar, self._changing = bar, threading.Lock()
        self._task = bar.add_task("Preparing", total=None)

    def announce(self, message: str) -> None:
        self._bar.console.print(message, markup=False, highlight=False)

    def stage(self, description: str, total: int | None = None) -> None:
        with self._changing:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task(description, total=total)

    def advance(self, steps: int) -> None:
        self._bar.advance(self._task, steps)


@contextmanager
def progress_bar(wanted: bool | None = None) -> Iterator[Progress]:
    """Show a bar if `wanted`; by default, in a terminal or a notebook."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules if wanted is None else wanted):
        yield Progress()
        return
    from rich import console, progress

    columns = [*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn()]
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        yield _Bar(bar)
