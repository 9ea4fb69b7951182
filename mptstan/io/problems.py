"""All that is wrong with a table, gathered into one error."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from mptstan.errors import DataError, FileError
from mptstan.text import shortened

MOST_OF_A_KIND = 5
_NAMES_AND_NUMBERS = re.compile(r'"[^"]*"|\d')


def some(names: Sequence[object], *, quote: bool = True) -> str:
    """List names for a message, cut short if there are very many."""
    return shortened((f'"{name}"' for name in names) if quote else names)


class Problems:
    """Messages by kind. Past a few of one kind, they are only counted."""

    def __init__(self) -> None:
        self._shown: dict[str, list[str]] = {}
        self._totals: Counter[str] = Counter()

    def __len__(self) -> int:
        return self._totals.total()

    def add(self, kind: str, message: str) -> None:
        self.extend(kind, [message], 1)

    def extend(self, kind: str, messages: Iterable[str], total: int) -> None:
        """Add `total` problems. Only the messages that will be shown are drawn."""
        if total:
            shown = self._shown.setdefault(kind, [])
            drawn = list(islice(messages, MOST_OF_A_KIND))
            if not drawn or not set(drawn) <= set(shown):  # Two checks may read one column.
                shown += drawn[: MOST_OF_A_KIND - len(shown)]
                self._totals[kind] += total

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Take in the block's error, so that the checks after it still run."""
        try:
            yield
        except ProblemsError as error:
            for kind, shown in error.problems._shown.items():
                self.extend(kind, shown, error.problems._totals[kind])
        except (DataError, FileError) as error:
            self.add(_NAMES_AND_NUMBERS.sub("", str(error)), str(error))

    def refuse(self) -> None:
        """Raise, if there are any."""
        if self:
            raise self.error()

    def error(self) -> DataError:
        error = ProblemsError(str(self))
        error.problems = self
        return error

    def __str__(self) -> str:
        lines = []
        for kind, shown in self._shown.items():
            lines += shown
            if more := self._totals[kind] - len(shown):
                lines.append(f"  And {more:,} more like this.")
        return "\n".join(lines)


class ProblemsError(DataError):
    """One or more faults of a table, each with its place."""

    problems: Problems
