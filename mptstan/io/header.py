"""Where a table begins: below any titles, with the row that names its columns or without one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mptstan.errors import DataError
from mptstan.io.numbers import is_number
from mptstan.io.spelling import MISSING, folded, names_people

HEAD_ROWS = 200
"""How many filled rows are searched."""
_RUN_BEYOND_CHANCE = 6
_COMMENT = re.compile(r"^#+(?: +|$)")

type Row = Sequence[str]


@dataclass(frozen=True)
class Start:
    """The table's first row among the filled rows of a file."""

    row: int
    is_header: bool
    stray: int | None = None
    """A row of data that stands above the header, and would be lost."""


def named(row: Row, expected: Collection[str]) -> int:
    """Count the `expected` names, which are folded, among a row's cells."""
    return len({cell for cell in map(folded, row) if cell in expected and not is_number(cell)})


def find_start(rows: Sequence[Row], expected: Collection[str], labels: Collection[str]) -> Start:
    """Find the header by the `expected` names, or else as the row above the first row of data.

    `labels` are the model's categories. Numbers are names only if they are just these, and no
    header in words stands above them.
    """
    wanted = set(map(folded, expected))
    width = Counter(map(_extent, reversed(rows))).most_common(1)[0][0]
    data = _first_data_row(rows, width)
    if data is not None and _holds_labels(rows[data], labels):
        worded = data > 0 and _is_worded(rows[data - 1], width, len(labels))
        if not worded or any(map(names_people, rows[data])):
            return Start(data, is_header=True)

    if data is not None and _is_run(rows[data]) and (data == 0 or _extent(rows[data - 1]) < 2):
        return Start(data, is_header=True)

    scores = [named(row, wanted) for row in rows]
    # Rows of trials hold the categories' names too, but only one or two each.
    best = scores.index(max(scores))
    if data is not None and best > data and scores[best] > max(2, len(labels) / 2):
        return Start(best, is_header=True, stray=data)
    full = [k for k, row in enumerate(rows) if _extent(row) >= width - 1]
    above = [k for k in full if k < data] if data is not None else full[: _first_of(rows, width)]
    if data is not None and len(labels) == width == sum(map(is_number, rows[data])):
        # Bare counts have no row names, so their header is just as wide, or it is a title.
        above = [k for k in above if _extent(rows[k]) == width or scores[k] > 1]
    titles = range(data if data is not None else above[-1] + 1)
    best = max(reversed(titles), key=scores.__getitem__, default=0)
    if titles and scores[best] and (best in above or scores[best] > len(labels) / 2):
        return Start(best, is_header=not _is_missing(rows[best]))
    if above and (data is None or _extent(rows[above[-1]]) > 1 or width <= 2):
        return Start(above[-1], is_header=not _is_missing(rows[above[-1]]))
    return Start(data or 0, is_header=False)


def _holds_labels(row: Row, labels: Collection[str]) -> bool:
    """Whether a row has each label, no other number, and no cell twice."""
    filled, own = [cell for cell in row if cell], set(labels)
    exact = own <= set(filled) and not any(map(is_number, set(filled) - own))
    return bool(own) and exact and len(set(filled)) == len(filled)


def _is_worded(row: Row, width: int, n_labels: int) -> bool:
    """Whether a row could name each category's column, as a title or a row of trees cannot."""
    names = _is_missing(row) or len(set(row) - {""}) >= n_labels
    return names and width - 1 <= _extent(row) <= width and not any(map(is_number, row))


def _is_missing(row: Row) -> bool:
    """Whether a row is a person without data."""
    return len(row) > 1 and all(cell.lower() in MISSING for cell in row)


def is_counting(cells: Row) -> bool:
    """Whether cells are 0, 1, 2, ... or 1, 2, 3, ..., for longer than counts are by chance."""
    runs = ([str(k + start) for k in range(len(cells))] for start in (0, 1))
    return len(cells) >= _RUN_BEYOND_CHANCE and list(cells) in runs


def _is_run(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    # As pandas writes an array.
    heads_an_index = not row[0] and filled == [str(k) for k in range(len(filled))]
    return heads_an_index or is_counting(filled)


def _extent(row: Row) -> int:
    return next((len(row) - k for k, cell in enumerate(reversed(row)) if cell), 0)


def _first_of(rows: Sequence[Row], width: int) -> int:
    """In a table of text alone, count the near-full rows down to the first full one."""
    extents = [extent for extent in map(_extent, rows) if extent >= width - 1]
    return next(n for n, extent in enumerate(extents, start=1) if extent >= width)


def _first_data_row(rows: Sequence[Row], width: int) -> int | None:
    """Find the first row that has numbers where the rows far down have them."""
    lower = rows[len(rows) // 2 :]
    tally = Counter(k for row in lower for k, cell in enumerate(row) if is_number(cell))
    numeric = [k for k, n in tally.items() if 2 * n >= len(lower)]
    for position, row in enumerate(rows):
        filled = [cell for cell in row if cell.lower() not in MISSING]
        if len(filled) > 1 and all(map(is_number, filled)):
            return position
        cells = [row[k] for k in numeric if k < len(row)]
        numbers = sum(map(is_number, cells))
        words = sum(cell.lower() not in MISSING for cell in cells) - numbers
        if numbers > words and (_extent(row) >= width or numbers > 1):
            return position
    return None


def uncommented(
    head: Sequence[tuple[int, Row]], expected: Collection[str], labels: Collection[str]
) -> list[tuple[int, Row]]:
    """Leave out the comments at the top, but for a header as `numpy.savetxt` writes it."""
    wanted = set(map(folded, expected))
    n = next((k for k, (_, row) in enumerate(head) if not _COMMENT.match(row[0])), 0)
    width, kept = _extent(head[n][1]), []
    for k, (line, row) in enumerate(head[:n]):
        first = _COMMENT.sub("", row[0])
        bare = [first, *row[1:]] if first else row[1:]
        numbers = sum(map(is_number, bare))
        is_header = named(bare, wanted) > 1 or _holds_labels(bare, labels)
        if _extent(bare) == width and (is_header or (k == n - 1 and not numbers)):
            kept.append((line, bare))
        elif is_header or (_extent(row) == width and 2 * numbers > len(bare)):
            kept.append((line, row))  # The mark is a column's name, or part of an id.
    return [*kept, *head[n:]]


def start_notes(
    start: Start, head: Sequence[tuple[int, Row]], source: str, unit: str
) -> tuple[str, ...]:
    """Say how a table without names in words was begun, and refuse data above a header."""
    place, row = head[start.row]
    if start.stray is not None:
        raise DataError(
            f"{source}, {unit} {head[start.stray][0]} holds data, but the header is {unit} "
            f"{place}. Move the header to the top."
        )
    if not start.is_header:
        above = ", and what stands above it is skipped" if start.row else ""
        return (f"{source} has no header: {unit} {place} is read as data{above}.",)
    if all(is_number(cell) for cell in row if cell):
        return (f"{source}, {unit} {place} is read as the columns' names, not as counts.",)
    return ()
