"""From a model and a table to maximum likelihood fits."""

import warnings
from collections.abc import Sequence
from typing import overload

import pandas as pd

from mptstan import settings
from mptstan.errors import (
    ConvergenceWarning,
    DataError,
    IdentifiabilityWarning,
    MPTWarning,
    SpecificationError,
)
from mptstan.io import Counts, TableLike, read_counts
from mptstan.io.table import column_names
from mptstan.ml.batch import Batch
from mptstan.ml.fits import MLFit, MLFits
from mptstan.ml.parts import identifiability_of
from mptstan.ml.search import maximise
from mptstan.model import Floats, Model
from mptstan.model.model import check_model

EACH_ROW = "row"
MAX_STARTS = 10_000

type Columns = str | Sequence[str]


@overload
def fit_ml(
    model: Model, data: TableLike, *, by: None = None, starts: int | None = None, seed: int = 0
) -> MLFit: ...
@overload
def fit_ml(
    model: Model, data: TableLike, *, by: Columns, starts: int | None = None, seed: int = 0
) -> MLFits: ...
def fit_ml(
    model: Model,
    data: TableLike,
    *,
    by: Columns | None = None,
    starts: int | None = None,
    seed: int = 0,
) -> MLFit | MLFits:
    """Fit a model by maximum likelihood (Hu & Batchelder, 1994).

    Parameters
    ----------
    model
        The model, with its restrictions.
    data
        A DataFrame or a file of counts or trials, or the result of `read_data`.
    by
        One or more columns: rows that agree in them are pooled and get a fit of their own.
        `"row"` fits each row of a table that has no such column. By default all rows are pooled;
        an MDT file's data sets only after `read_data(..., pool=True)`.
    starts
        The number of starting points. By default there are 18 to 48, by the size of the model.
        Where they end at different heights, five times as many more are tried.
    seed
        Chooses the starting points, and the replications of bootstrap intervals.

    Returns
    -------
    MLFit or MLFits
        One fit, or with `by` one for each group.
    """
    if starts is not None:
        settings.whole("starts", starts, 1, MAX_STARTS)
    settings.whole("seed", seed, 0, 2**64)
    counts = usable_counts(model, data)
    groups, rows = (None, counts.total()[None].astype(float)) if by is None else grouped(counts, by)
    batch = Batch(model, rows, maximise(model, rows, starts=starts, seed=seed, pilot=False))

    if not (found := identifiability_of(model, model.trees)).identified:
        warnings.warn(f"{found} Undetermined estimates are NaN.", IdentifiabilityWarning, 2)
    if missed := (~batch.maxima.converged).sum():
        message = f"{missed} of {len(batch)} fits did not converge. Try more starts."
        warnings.warn(message, ConvergenceWarning, 2)
    if groups is None:
        return MLFit(batch, seed, counts.values.astype(float), data_notes=counts.notes)
    return MLFits(batch, seed, groups, data_notes=counts.notes)


def usable_counts(model: Model, data: TableLike) -> Counts:
    check_model(model)
    counts = read_counts(model, data)
    counts.refuse_impossible(model)
    counts.refuse_empty()
    return counts


def warn_of_notes(counts: Counts) -> Counts:
    """For results that have no notes of their own."""
    for note in counts.notes:
        warnings.warn(note, MPTWarning, stacklevel=3)
    return counts


def grouped(counts: Counts, by: Columns) -> tuple[pd.Index, Floats]:
    """Return the groups' labels and their pooled counts."""
    names, table = list(dict.fromkeys(column_names(by))), counts.table
    if not names:
        raise SpecificationError("by names no column. Leave it out to pool all rows.")
    if names == [EACH_ROW] and table.find(EACH_ROW) is None:
        return counts.row_names().rename(EACH_ROW), counts.values.astype(float)
    for name in names:
        if table.column(name) in counts.columns:
            raise DataError(f'{table.source}: the column "{name}" holds counts, not labels.')
    keys = [table.labels(name) for name in names]
    group, first = table.groups(keys)
    labels = [pd.Index(key.iloc[first], name=n) for key, n in zip(keys, names, strict=True)]
    index = pd.MultiIndex.from_arrays(labels) if labels[1:] else labels[0]
    return index, counts.pooled(group).astype(float)
