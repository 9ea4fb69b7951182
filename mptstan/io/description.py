"""What there is to know about a table before it is fitted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mptstan.errors import DataError
from mptstan.io.counts import Counts
from mptstan.io.problems import some
from mptstan.io.table import Table
from mptstan.text import counted

_MOST_DESCRIBED = 30
_MOST_ROWS_NAMED = 10


def describe(counts: Counts, *, sound: bool) -> Iterator[str]:
    """Yield lines to print. Unless the counts are `sound`, no sums of them are given."""
    table, values, model = counts.table, counts.values, counts.model
    size = f"{len(table):,} {'data sets' if table.data_sets else 'rows'}"
    if counts.trials is not None:
        size += f" of {counted(len(values), 'person', 'people')}"
    yield f"{table.source}: {size}" + (f", {values.sum():,} trials" if sound else "")
    matched: dict[str, object] = {"category": model.categories}
    if counts.trials is None:
        matched["label" if table.data_sets else "column"] = counts.columns
    else:
        yield f"Counted from the columns: {some(counts.trials.columns, quote=False)}"
    if sound:
        matched |= {"total": values.sum(axis=0), "zeros": (values == 0).sum(axis=0)}
    yield pd.DataFrame(matched).to_string(index=False)
    others = counts.other_columns
    yield f"Other columns, not counted: {', '.join(others) or 'none'}"
    if sound:
        yield from (f"  {name}: {_content(table, name)}" for name in others[:_MOST_DESCRIBED])
        yield from _gaps(counts)
    yield from (f"Note: {note}" for note in counts.notes)


def _content(table: Table, column: str) -> str:
    """Say how a column would be read as an id or a predictor."""
    try:
        values = table.labels(column) if column == table.likely_id else table.predictor(column)
    except DataError as error:
        return f"not usable as it is. {str(error).splitlines()[0]}"
    if values.dtype.kind == "f":
        return f"numbers from {values.min():g} to {values.max():g}"
    levels = values.unique()
    kind = "id" if column == table.likely_id else "level"
    shown = ", ".join(map(repr if table.data_sets else str, list(levels[:_MOST_ROWS_NAMED])))
    more = ", ..." if len(levels) > _MOST_ROWS_NAMED else ""
    return f"{counted(len(levels), kind)}: {shown}{more}"


def _gaps(counts: Counts) -> Iterator[str]:
    """Name the zero cells and the empty trees."""
    model, values = counts.model, counts.values
    totals = model.evaluator.totals(values)
    rows = "rows" if counts.trials is None else "people"
    zeros = values == 0
    yield (
        f"Zero cells: {zeros.sum():,} of {zeros.size:,}, in {zeros.any(axis=1).sum():,} {rows}. "
        "They are fitted as they are."
        if zeros.any()
        else "Zero cells: none"
    )
    if unused := [name for name, n in zip(model.categories, values.sum(0), strict=True) if not n]:
        yield f"Never observed: {some(unused, quote=False)}"
    if totals.all():
        yield "Empty trees: none"
        return
    is_line = counts.trials is None
    unit = counts.table.origin().unit if is_line else "id"
    places = counts.table.frame.index if is_line else counts.row_names()
    for tree, empty in zip(model.trees, (totals == 0).T, strict=True):
        if empty.any():
            first = ", ".join(map(str, places[np.flatnonzero(empty)[:_MOST_ROWS_NAMED]]))
            more = ", ..." if empty.sum() > _MOST_ROWS_NAMED else ""
            yield (
                f'Tree "{tree}" has no trials in {empty.sum():,} of {len(values):,} {rows} '
                f"({unit} {first}{more})."
            )
    observed = [tree for tree, n in zip(model.trees, totals.sum(axis=0), strict=True) if n]
    if len(observed) < len(model.trees):
        yield f"With the trees that have trials: {model.identifiability(observed)}"
