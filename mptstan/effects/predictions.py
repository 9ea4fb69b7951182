"""The population's probabilities at chosen predictor values, and their differences."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from mptstan import settings
from mptstan.errors import DataError, SpecificationError, quoted, suggestion
from mptstan.families.joint import Joint
from mptstan.io import Table, TableLike
from mptstan.model import Floats
from mptstan.results import Fit
from mptstan.results.access import checked_fit, draws_shape, listed
from mptstan.results.statistics import COLUMNS, summarise

type Statistic = Literal["mean", "median"]
type Grid = TableLike | Mapping[str, Any]
"""A table of predictor values, or lists of values by column, to be crossed."""

_MOST_VALUES = 10**8


def predict(
    fit: Fit, table: Grid, *, statistic: Statistic = "mean", probability: float = 0.95
) -> pd.DataFrame:
    """Summarise the population's probabilities at given values of its predictors.

    Parameters
    ----------
    fit
        A fit with predictors, groups or conditions.
    table
        A row for each prediction, in the units of the data. A mapping such as
        `{"age": [20, 70], "face": ["own", "other"]}` stands for all its combinations. Predictors
        that are left out are averaged over the observed people, or for the median, centred.
    statistic
        `"mean"` for the population's mean, or `"median"` for the median person.
    probability
        The mass between `lower` and `upper`.

    Returns
    -------
    pandas.DataFrame
        Indexed by the predictors and the parameter, with the columns of `Fit.summary`.
    """
    joint = Joint.of(checked_fit(fit))
    frame = _read(joint, table)
    names, draws = _predicted(fit, joint, frame, statistic)
    return _summary(frame, names, draws, probability)


def predicted_draws(fit: Fit, table: Grid, *, statistic: Statistic = "mean") -> xr.DataArray:
    """Return the draws that `predict` summarises: (chain, draw, row, parameter)."""
    joint = Joint.of(checked_fit(fit))
    frame = _read(joint, table)
    names, draws = _predicted(fit, joint, frame, statistic)
    dims = ["chain", "draw", "row", "parameter"]
    places = {n: ("row", np.asarray(x)) for n, x in frame.items() if n not in dims}
    return xr.DataArray(draws, {"parameter": names, **places}, dims, statistic)


def contrast(
    fit: Fit,
    column: str,
    levels: Sequence[Any] | None = None,
    *,
    at: Grid | None = None,
    statistic: Statistic = "mean",
    probability: float = 0.95,
) -> pd.DataFrame:
    """Summarise differences in probability between groups, conditions or values of a number.

    Parameters
    ----------
    fit
        A fit with predictors, groups or conditions.
    column
        The predictor. Others are treated as in `predict`.
    levels
        The values to compare, each later one minus each earlier one. By default all levels, or
        the lower and upper quartile of a number that has more than two values.
    at
        Values of other predictors, as for `predict`, at each of which to compare.
    statistic, probability
        As for `predict`.

    Returns
    -------
    pandas.DataFrame
        Indexed by (`at`, contrast, parameter), with the columns of `Fit.summary` and
        `p_positive`, the posterior probability that the difference is above 0. Parameters that
        do not depend on the predictor are left out.
    """
    joint = Joint.of(checked_fit(fit))
    _check_predictor(joint, column)
    values = _usual_levels(joint, column) if levels is None else listed(levels)
    compared = _read(joint, {column: values})
    if len(compared) < 2 or compared[column].duplicated().any():
        raise SpecificationError(f"A contrast needs two or more distinct levels, not {levels!r}.")
    places = pd.DataFrame(index=[0]) if at is None else _read(joint, at)
    if column in places:
        raise SpecificationError(f'"{column}" is what is compared. Give its values as levels.')
    first, second = np.array(list(combinations(range(len(compared)), 2))).T
    names, draws = _predicted(
        fit, joint, places.merge(compared, how="cross"), statistic, len(first)
    )
    by_level = draws.reshape(*draws.shape[:2], len(places), len(compared), len(names))
    gaps = (by_level[:, :, :, second] - by_level[:, :, :, first]).reshape(
        *draws.shape[:2], -1, len(names)
    )
    affected = np.abs(gaps).max(axis=(0, 1, 2)) > 1e-12
    gaps = gaps[..., affected]
    texts = [f"{x:g}" if isinstance(x, float) else str(x) for x in compared[column]]
    pairs = pd.Series([f"{texts[j]} - {texts[i]}" for i, j in zip(first, second, strict=True)])
    rows = places.merge(pairs.rename("contrast"), how="cross")
    table = _summary(rows, np.array(names, dtype=object)[affected].tolist(), gaps, probability)
    table.insert(4, "p_positive", (gaps > 0).mean(axis=(0, 1)).ravel())
    return table


def _predictors(joint: Joint) -> list[str]:
    rows = joint.job.rows
    found = [name for name in rows.predictors.columns if name not in rows.crossed]
    if not found:
        raise SpecificationError(
            "The fit has no predictors, groups or conditions. Fit a Regression, or compare its "
            'parameters with summary("mean[a] - mean[b]").'
        )
    return found


def _check_predictor(joint: Joint, name: str) -> None:
    known = _predictors(joint)
    if name not in known:
        raise SpecificationError(
            f'The fit has no predictor "{name}".{suggestion(str(name), known)} '
            f"It has {quoted(known)}."
        )


def _is_number(values: pd.Series) -> bool:
    return pd.api.types.is_float_dtype(values)


def _levels(values: pd.Series) -> list[Any]:
    return list(values.astype("category").cat.categories)


def _usual_levels(joint: Joint, column: str) -> list[Any]:
    values = joint.job.rows.predictors[column]
    if not _is_number(values) or values.nunique() == 2:
        return _levels(values)
    by_person = pd.DataFrame({0: joint.person, 1: values}).drop_duplicates()[1]
    low, high = by_person.quantile([0.25, 0.75])
    return [low, high] if low < high else [values.min(), values.max()]


def _read(joint: Joint, grid: Grid) -> pd.DataFrame:
    """Return the predictors' columns, with the fit's own levels."""
    known = _predictors(joint)
    if isinstance(grid, Mapping):
        for name in grid:
            _check_predictor(joint, name)
        if not grid:
            raise SpecificationError(f"Give values for at least one of {quoted(known)}.")
        crossed = pd.MultiIndex.from_product([listed(x) for x in grid.values()], names=list(grid))
        grid = crossed.to_frame(index=False)
    table = Table.of(grid, known)
    present = {column: name for name in known if (column := table.find(name))}
    for column in table.columns:
        # A misspelt predictor would be averaged over in silence.
        if column not in present and (
            not present or suggestion(column, {*known} - {*present.values()})
        ):
            _check_predictor(joint, column)
    columns = {}
    for column in filter(present.__contains__, table.columns):
        observed = joint.job.rows.predictors[present[column]]
        if _is_number(observed):
            values = table.predictor(column)
            if not _is_number(values):
                raise DataError(f'{table.source}: the predictor "{column}" needs numbers.')
        else:
            levels = _levels(observed)
            meaning = {x: x for x in levels} | {str(x): x for x in levels}
            values = (
                table.labels(column)
                .astype(object)
                .map(lambda x, m=meaning: m.get(x, m.get(str(x))))
            )
            table.refuse(values.isna(), column, f"{{}} is not one of the levels {quoted(levels)}.")
        columns[present[column]] = values
    return pd.DataFrame(columns)


def _predicted(
    fit: Fit, joint: Joint, frame: pd.DataFrame, statistic: Statistic, copies: int = 1
) -> tuple[list[str], Floats]:
    """Return the parameters' names, and draws (chain, draw, rows, parameters)."""
    settings.choice("statistic", statistic, ("mean", "median"))
    shape = *draws_shape(fit), len(frame)
    if np.prod(shape) * len(fit.model.all_parameters) * max(1, copies // len(frame)) > _MOST_VALUES:
        raise SpecificationError(
            f"Draws times rows times parameters pass the limit of {_MOST_VALUES:,}. "
            "Ask for fewer rows at a time."
        )
    found = joint.predict(joint.posterior(fit), frame)[statistic]
    return list(found), np.stack([x.reshape(shape) for x in found.values()], axis=-1)


def _summary(
    rows: pd.DataFrame, names: list[str], draws: Floats, probability: float
) -> pd.DataFrame:
    flat = draws.reshape(*draws.shape[:2], len(rows) * len(names))
    levels = [column.repeat(len(names)) for _, column in rows.items()]
    index = pd.MultiIndex.from_arrays([*levels, pd.Series(names * len(rows), name="parameter")])
    return pd.DataFrame(
        summarise(flat, settings.probability("probability", probability)), index, COLUMNS
    )
