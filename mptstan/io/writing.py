"""Counts as MDT or CSV, and any table as CSV that is safe to open in a spreadsheet."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mptstan.errors import DataError, FileError
from mptstan.files import PathLike, replace_text
from mptstan.io.counts import Counts
from mptstan.io.inert import guarded
from mptstan.io.mdt import mdt_text
from mptstan.io.problems import Problems, some
from mptstan.io.reading import read_counts
from mptstan.io.spelling import folded, names_people
from mptstan.io.table import IS_UNCLEAR, Table, TableLike, column_names, is_mostly_text
from mptstan.model import Model
from mptstan.model.eqn_writer import Spelling


def write_data(
    model: Model, data: TableLike, path: PathLike, *, by: str | Sequence[str] | None = None
) -> None:
    """Write counts as `.mdt` or `.csv`, with the labels and the order of the model's EQN file.

    Parameters
    ----------
    model, data
        As for `fit_ml`.
    path
        An MDT file gets a block for each row, titled by its id and `by`, and no other columns.
    by
        Add up the rows that agree in these columns and in the id. Trials are always tallied.
    """
    replace_text(path, _text(read_counts(model, data), path, column_names(by)))


def _text(counts: Counts, path: PathLike, by: list[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in {".mdt", ".csv"}:
        raise FileError(f"{path}: the name of a file of counts ends in .mdt or .csv.")
    model = counts.model
    described, values = counts.described(by)
    # MPTinR ignores the columns' names, and sorts the labels of the EQN file.
    place, label = {cell: k for k, cell in enumerate(model.cells)}, list(model.eqn_labels.values())
    order = [place[cell] for cell in Spelling.of(model.cells, ()).column_order()]
    labels, values = [label[k] for k in order], values[:, order]
    if suffix == ".mdt":
        return mdt_text(_titles(counts, described, by), labels, values.tolist())
    taken = set(map(folded, [*labels, *model.categories]))
    if clashes := [name for name in described.columns if folded(name) in taken]:
        raise DataError(f"{counts.table.source}: {some(clashes)} would pass for counts. Rename it.")
    _settle_marks(counts.table, described)
    return csv_text(pd.concat([described, pd.DataFrame(values, columns=labels)], axis=1))


def _settle_marks(table: Table, described: pd.DataFrame) -> None:
    """Between commas, 1.200 would pass for 1.2. Write what it means, or refuse if that is open."""
    problems = Problems()
    for k, name in enumerate(described.columns):
        if name == table.id or names_people(name) or described.dtypes.iloc[k].kind != "O":
            continue
        for place in np.flatnonzero(table.frame.columns == name).tolist():
            own = replace(table, frame=table.frame.iloc[:, [place]])
            numbers, absent, unclear = own.numbers(name)
            if is_mostly_text(numbers, absent):
                continue
            own.faults(problems, unclear, name, IS_UNCLEAR)
            settled = replace(own, decimal=None).numbers(name)[2]
            meant = dict(zip(own.frame[name][settled], map(str, numbers[settled]), strict=True))
            if meant:
                described.isetitem(k, pd.array([meant.get(x, x) for x in described.iloc[:, k]]))
    problems.refuse()


def kept_columns(counts: Counts, path: PathLike, by: list[str]) -> list[str]:
    """Return the columns other than counts that the file holds."""
    is_mdt = Path(path).suffix.lower() == ".mdt"
    return _title_columns(counts, by) if is_mdt else list(counts.described(by)[0].columns)


def _title_columns(counts: Counts, by: list[str]) -> list[str]:
    """Return the columns that an MDT file keeps, as its titles."""
    table = counts.table
    id = table.id if by else table.likely_id
    keys = [id, *map(table.column, by)]
    return [name for name in dict.fromkeys(keys) if name in counts.other_columns and name]


def csv_text(table: pd.DataFrame) -> str:
    """Write a table without its index. A quote goes before text that a spreadsheet would run."""

    def inert(value: object) -> object:
        return guarded(value) if isinstance(value, str) else value

    safe = table.rename(columns=inert)
    for k, kind in enumerate(safe.dtypes):
        if kind.kind not in "iufb":
            column = safe.iloc[:, k].astype(object)
            texts = {x for x in column.tolist() if isinstance(x, str)}
            if any(guarded(text) != text for text in texts):
                safe.isetitem(k, column.map(inert).array)
    return safe.to_csv(index=False, lineterminator="\n")


def _titles(counts: Counts, described: pd.DataFrame, by: list[str]) -> list[str]:
    if keys := _title_columns(counts, by):
        return [", ".join(map(str, row)) for row in described[keys].itertuples(index=False)]
    names = counts.row_names()
    numbered = isinstance(names, pd.RangeIndex)
    return [f"data set {k}" if numbered else str(x) for k, x in enumerate(names, start=1)]
