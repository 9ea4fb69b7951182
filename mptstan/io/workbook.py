"""Sheets of Excel and OpenDocument files."""

import io
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from mptstan.errors import DataError, FileError, suggestion
from mptstan.io.cells import Cells, cleaned
from mptstan.io.grid import Grid
from mptstan.io.header import HEAD_ROWS, Row, find_start, named, start_notes
from mptstan.io.problems import some
from mptstan.io.size import check_size, check_unpacked
from mptstan.io.spelling import folded

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    """Go by the content, since many programs export plain text as ".xls"."""
    return content.startswith((_ZIP, _OLD_EXCEL))


def read_workbook(
    content: bytes,
    path: str,
    sheet: str | int | None,
    expected: Collection[str],
    labels: Collection[str] = (),
) -> Cells:
    """Read the given sheet, or else the only one that has the `expected` names."""
    sheets = _sheets(content, path, sheet)
    heads = {name: _head(own) for name, own in sheets.items()}
    name = _chosen({name: head for name, head in heads.items() if head}, path, expected)
    source, head = f'{path}, sheet "{name}"', heads[name]
    check_size(source, sheets[name].height, sheets[name].width)
    start = find_start([row for _, row in head], expected, labels)
    notes = start_notes(start, head, source, "row")
    if sum(map(bool, heads.values())) > 1:
        notes += (f'{path} has several sheets, of which "{name}" is read.',)
    first, row = head[start.row]
    rows = ((n, cells) for n, cells in _rows(sheets[name]) if n >= first + start.is_header)
    cells = Grid.of(rows).cells(row if start.is_header else None, source, "row")
    return replace(cells, notes=notes)


def _sheets(content: bytes, path: str, sheet: str | int | None) -> dict[str, "CalamineSheet"]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_ZIP):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            check_unpacked(path, sum(part.file_size for part in parts))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = book.sheet_names if sheet is None else [_named(book.sheet_names, path, sheet)]
        return {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise FileError(
            f"{path} is neither text nor a workbook that can be read ({error}). Save the table "
            "as CSV or .xlsx, without a password."
        ) from None


def _named(names: list[str], path: str, sheet: str | int) -> str:
    numbered = {str(number): name for number, name in enumerate(names, start=1)}
    found = (numbered | {name: name for name in names}).get(str(sheet))
    if found is None:
        raise DataError(
            f'{path} has no sheet "{sheet}".{suggestion(str(sheet), names)} '
            f"Its sheets are {some(names)}."
        )
    return found


def _chosen(heads: dict[str, list[tuple[int, Row]]], path: str, expected: Collection[str]) -> str:
    if not heads:
        raise DataError(f"{path} is empty.")
    wanted = set(map(folded, expected))
    scores = {name: max(named(row, wanted) for _, row in head) for name, head in heads.items()}
    fitting = [name for name, score in scores.items() if 2 * score >= max(scores.values())]
    if fitting[1:]:
        raise DataError(
            f"{path} has the sheets {some(fitting)}. Choose one with sheet= or --sheet; for "
            "covariates, covariate_sheet= or --covariate-sheet."
        )
    return fitting[0]


def _head(sheet: "CalamineSheet") -> list[tuple[int, Row]]:
    rows = ((n, list(map(cleaned, row))) for n, row in _rows(sheet) if any(row))
    return list(islice(((n, row) for n, row in rows if any(row)), HEAD_ROWS))


def _rows(sheet: "CalamineSheet") -> Iterator[tuple[int, Row]]:
    if sheet.height:
        for number, row in enumerate(sheet.iter_rows(), start=1):
            yield number, list(map(_text, row))


def _text(cell: object) -> str:
    """A sheet holds the whole number 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
