"""The cells of a text file or a sheet, and the table that they make."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched, chain, count

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mptstan.errors import DataError
from mptstan.io.cells import UNNAMED, Cells, cleaned
from mptstan.io.header import Row
from mptstan.io.numbers import is_number
from mptstan.io.problems import Problems
from mptstan.io.size import check_size
from mptstan.io.spelling import MISSING
from mptstan.model import Ints

_BATCH_ROWS = 256
_MOST_PADDING = 20


@dataclass(frozen=True, eq=False)
class Grid:
    """Rows of any length. A text that many cells hold is kept, and cleaned, only once."""

    words: list[str]
    """The first is the empty one."""
    codes: NDArray[np.intc]
    """All cells, row after row, as places in `words`."""
    starts: Ints
    lengths: Ints
    places: Ints
    """Each row's line, or its number in the sheet."""

    @classmethod
    def of(cls, rows: Iterable[tuple[int, Row]]) -> "Grid":
        """Take numbered rows, and leave out those with nothing in them."""
        numbering: defaultdict[str, int] = defaultdict(count().__next__)
        number = numbering.__getitem__
        number("")
        flat, sizes, places = array("i"), array("q"), array("q")
        for batch in batched(rows, _BATCH_ROWS):
            own_places, own = zip(*batch, strict=True)
            numbers = map(number, chain.from_iterable(own))
            flat.frombytes(np.fromiter(numbers, dtype=np.intc).tobytes())
            sizes.fromlist(list(map(len, own)))
            places.fromlist(list(own_places))
        words = list(map(cleaned, numbering))
        flat.append(0)
        codes, lengths = np.frombuffer(flat, dtype=np.intc), np.array(sizes, dtype=np.int64)
        codes *= np.fromiter(map(bool, words), dtype=bool)[codes]
        starts = np.cumsum(lengths) - lengths
        filled = (lengths > 0) & (np.maximum.reduceat(codes, starts) > 0)
        return cls(words, codes, starts[filled], lengths[filled], np.array(places)[filled])

    def outruns(self, header: Row) -> bool:
        """Whether each row has just one cell more than the header."""
        return bool(len(self.starts) and (self._extents() == len(header) + 1).all())

    def texts(self, k: int) -> list[str]:
        return [self.words[code] for code in self._column(k).tolist()]

    def cells(self, header: Row | None, source: str, unit: str, separator: str = "") -> Cells:
        """Put the rows under `header`."""
        if not len(self.starts):
            raise DataError(f"{source} has no rows of data.")
        names = [""] * int(np.bincount(self._extents()).argmax()) if header is None else header
        self._check_lengths(names, header is not None, source, unit, separator)
        words = pd.Series(self.words, dtype=str).array
        found = []
        for k, name in enumerate(names):
            codes = self._column(k)
            if name or codes.any():
                found.append((name, k + 1, words.take(codes)))
        columns = {position: values for _, position, values in found}
        frame = pd.DataFrame(columns, index=self.places, copy=False)
        frame.columns = pd.Index(
            [f"V{n}" for n in range(1, len(found) + 1)]
            if header is None
            else [name or f"{UNNAMED} {position}" for name, position, _ in found]
        )
        return Cells(frame, source, unit, separator)

    def _column(self, k: int) -> NDArray[np.intc]:
        return np.where(k < self.lengths, self.codes.take(self.starts + k, mode="clip"), 0)

    def _extents(self) -> Ints:
        """Return each row's length without the empty cells that end it."""
        last = self.starts + self.lengths - 1
        if not self.codes[last].all():
            filled = np.flatnonzero(self.codes)
            last = filled[np.searchsorted(filled, last, side="right") - 1]
        return last + 1 - self.starts

    def _may_be_shifted(self, names: Row) -> NDArray[np.bool_]:
        """Mark the short rows, but for those whose last cell shows that they only end early."""
        width = max(int(self.lengths.max()), *(k + 1 for k, name in enumerate(names) if name), 0)
        short = self.lengths < min(width, len(names))
        if not short.any():
            return short
        # A number could stand for any other. A text is known by its recurring.
        number = len(self.words)
        kinds = np.arange(number)
        kinds[list(map(is_number, self.words))] = number
        kinds[[word.lower() in MISSING for word in self.words]] = 0
        later = np.arange(number + 1) == 0
        for k in reversed(range(min(width, len(names)))):
            column = kinds[self._column(k)]
            if (ends := short & (self.lengths == k + 1)).any():
                recurs = pd.Index(column).duplicated(keep=False)
                short[ends] = (later[column] | ~recurs)[ends]
            if names[k] and not column.any():
                break  # Nothing shows what this column would hold.
            later[column] = True
        return short

    def _check_lengths(
        self, names: Row, has_header: bool, source: str, unit: str, separator: str
    ) -> None:
        extents, width = self._extents(), len(names)
        check_size(source, len(extents), width)
        # Blanks cannot mark an empty cell, so a short row leaves open which one it lacks.
        # Nor is a table filled up that would then be little but empty cells.
        hollow = len(extents) * width > _MOST_PADDING * len(self.codes) + 10**5
        short = self.lengths < width if separator == " " or hollow else self._may_be_shifted(names)
        rows = np.flatnonzero((extents > width) | short)
        sizes = np.where(short, self.lengths, extents)
        too_long = {
            ",": "Is there a decimal comma, or a text with a comma and no quotes?",
            " ": "Quote a text that has blanks.",
        }.get(separator, "Name each column, or remove the cell.")
        if self.outruns(names):
            too_long = "Does the first or the last column lack a heading? " + too_long
        too_short = "Which is missing? Write NA for an empty cell, or remove the row."
        if separator == " ":
            too_short += " Quote a name that has blanks."
        messages = (
            f"{source}, {unit} {self.places[row]} has {sizes[row]} "
            f"cells, but {'the header has' if has_header else 'most have'} {width}. "
            + (too_short if short[row] else too_long)
            for row in rows
        )
        problems = Problems()
        problems.extend("length", messages, len(rows))
        problems.refuse()
