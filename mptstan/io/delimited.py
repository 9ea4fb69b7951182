"""Delimited text files as people save them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from mptstan.errors import DataError
from mptstan.io.cells import Cells, cleaned
from mptstan.io.grid import Grid
from mptstan.io.header import (
    HEAD_ROWS,
    Row,
    find_start,
    is_counting,
    named,
    start_notes,
    uncommented,
)
from mptstan.io.numbers import is_number
from mptstan.io.size import check_size
from mptstan.io.spelling import PLACEHOLDER, as_in_r, folded, names_people

_WORD = re.compile(r"[^\W_]+")
_LETTER = re.compile(r"[^\W\d_]")
_ENOUGH_OF_A_LINE = 2000


def read_delimited(
    text: str, source: str, expected: Collection[str], labels: Collection[str] = ()
) -> Cells:
    """Read every cell as text. `expected` and `labels` are names to find the header by."""
    n_lines = max(text.count("\n"), text.count("\r"))
    check_size(source, n_lines - 1, 1)
    content = text.encode(errors="replace")

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")

    filled = ((n, line) for n, line in enumerate(lines(), start=1) if _WORD.search(line))
    sample = dict(islice(filled, HEAD_ROWS))
    if not sample:
        raise DataError(f"{source} is empty.")
    top = list(sample.values())
    separator = _separator(top[_likely_header(top, expected, bool(labels)) :], expected)

    # A title need not be valid CSV.
    rows = _rows(islice(lines(), max(sample)), 0, separator, source, strict=False)
    head: list[tuple[int, Row]]
    head = [(n, own) for n, row in rows if any(row) and any(own := list(map(cleaned, row)))]
    head = uncommented(head, expected, labels)
    start = find_start([row for _, row in head], expected, labels)
    average = 0 if separator == " " else text.count(separator) // max(n_lines, 1)
    check_size(source, n_lines - 1, max(average, len(head[start.row][1])))
    notes = start_notes(start, head, source, "line")
    skipped = head[start.row][0] - 1
    rows = _rows(islice(lines(), skipped, None), skipped, separator, source, strict=True)
    header = head[start.row][1] if start.is_header else None
    grid = Grid.of(islice(rows, int(start.is_header), None))
    if header and grid.outruns(header):
        table = [line for number, line in sample.items() if number > skipped]
        if _are_row_names(grid.texts(0), header[0], table, separator, labels):
            header = ["", *header]
            notes += (f"{source}: the header is a name short, so column 1 is row names.",)
    return replace(grid.cells(header, source, "line", separator), notes=notes)


def _are_row_names(
    cells: list[str], heading: str, lines: list[str], separator: str, labels: Collection[str]
) -> bool:
    """Whether the first `cells` are R's row names, and cannot belong under the first `heading`.

    A last column without a heading looks much the same, and so does 20,5 between commas.
    """
    if len(set(cells)) < len(cells):
        return False
    # R quotes the names, and not the numbers.
    quoted = all(line.startswith('"') for line in lines) and not all(
        cell.startswith('"') for line in lines for cell in line.strip().split(separator)
    )
    spelt = {folded(name) for label in labels for name in [label, as_in_r(label)]}
    of_counts = {folded(heading), folded(heading.partition(".")[2])} & spelt
    if of_counts or PLACEHOLDER.fullmatch(heading):
        return quoted or is_counting(cells) or not any(map(is_number, cells))
    numbered = all(map(str.isdecimal, cells)) and not any(x.startswith("0") for x in cells)
    by_default = separator == " " and not names_people(heading)
    return quoted and separator != "," and (numbered or by_default)


def _likely_header(lines: list[str], expected: Collection[str], of_counts: bool) -> int:
    """Choose the line to take the separator from: titles and free text have other marks too."""
    last = len(lines) - 1
    if not any(map(_LETTER.search, lines)):
        return last
    wanted = {word for name in expected for word in _WORD.findall(name.casefold())}
    words = [set(_WORD.findall(line[:_ENOUGH_OF_A_LINE].casefold())) for line in lines]
    has_number = [any(map(str.isdecimal, own)) for own in words]
    hits = [sum(not word.isdecimal() for word in own & wanted) for own in words]
    above_numbers = [
        not own and below for own, below in zip(has_number, [*has_number[1:], False], strict=True)
    ]
    if of_counts and max(hits) < 2 and has_number[-1] and not (hits[0] and above_numbers[0]):
        return last
    return max(range(len(lines)), key=lambda k: (hits[k], above_numbers[k]))


def _separator(lines: list[str], expected: Collection[str]) -> str:
    """Sniff the first line. A mark inside a name is no separator: the rows below lack it."""
    line = lines[0].strip()[:_ENOUGH_OF_A_LINE]
    if not _LETTER.search(line) and not re.search("[;,|]", line):
        return " "  # Bare numbers are aligned with tabs and blanks alike.
    wanted = set(map(folded, expected))

    def support(mark: str) -> tuple[bool, int]:
        in_rows = 2 * sum(mark in own for own in lines[1:]) >= len(lines) - 1
        return in_rows, named([cell.strip('" ') for cell in line.split(mark)], wanted)

    marks = {mark: support(mark) for mark in "\t;,|" if mark in line}
    likely = [mark for mark in marks if marks[mark] == max(marks.values())]
    sniffer = csv.Sniffer()
    sniffer.preferred = [*likely, " "]
    try:
        return sniffer.sniff(line, "".join(sniffer.preferred)).delimiter
    except csv.Error:
        return "\t"  # A single column has no separator.


def _rows(
    lines: Iterable[str], skipped: int, separator: str, source: str, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line on which it begins."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = skipped + 1
    try:
        for row in reader:
            following = skipped + reader.line_num + 1
            # Two stray quotes make one cell of all the rows between them.
            if following > line + 1 and strict and _holds_rows(row, separator):
                raise csv.Error(f"a quoted cell runs on to line {following - 1}")
            yield line, row
            line = following
    except csv.Error as error:
        raise DataError(f"{source}, line {line}: {error}. Is a quote left open?") from None


def _holds_rows(row: list[str], separator: str) -> bool:
    return any("\n" in cell and cell.count(separator) >= max(len(row) - 1, 2) for cell in row)
