"""Repeated-measures ANOVAs, by statsmodels."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import fdtrc

from mptstan.errors import DataError, quoted
from mptstan.io.table import column_names
from mptstan.model import Floats
from mptstan.whole_report.precision import resultant_lengths
from mptstan.whole_report.trials import CELL, ONLY, Trials, checked_table

COLUMNS = ["participants", "left_out", "F", "df1", "df2", "p"]
_KEYS = ["measure", "condition", "set_size", "effect"]
_MANY = 32


def anova(table: pd.DataFrame, value: str, within: str | Sequence[str]) -> pd.DataFrame:
    """Test each effect against its interaction with participant, with no sphericity correction.

    Parameters
    ----------
    table
        One row for each `participant` and cell. The keys may be columns or index levels.
    value
        The column to analyse.
    within
        The factors. Participants who lack one of their cells are left out, and counted.

    Returns
    -------
    pandas.DataFrame
        For each effect: `participants`, `left_out`, `F`, `df1`, `df2` and `p`. `F` is NaN where
        the effect is exactly the same for all participants.
    """
    factors, wanted = column_names(within), "a table such as the result of resultant_lengths"
    rows = checked_table(table, ["participant", value, *factors], wanted)
    if not factors or rows.duplicated(["participant", *factors]).any():
        raise DataError(
            f"A participant has several rows for one level of {quoted(factors) or 'nothing'}. "
            "Choose one condition and set size, or add them to the factors."
        )
    cells, left_out = _cells(rows, value, factors)
    if not _is_testable(cells):
        raise DataError(
            "An ANOVA needs two levels of each factor, and two participants who have every cell."
        )
    return _tested(cells, left_out)


def anovas(trials: Trials, divergences: pd.DataFrame | None = None) -> pd.DataFrame:
    """Run the ANOVAs of Cuthbert et al. (2024) in each condition, where the data allow them.

    They test the resultant length by set size, and by report within each set size. Given the
    result of `divergences`, they also test it by type (data or baseline) and report.
    """
    found = {}
    for measure, condition, size, rows, factors in _designs(trials, divergences):
        cells, left_out = _cells(rows, measure, factors)
        if _is_testable(cells):
            found[measure, condition, size] = _tested(cells, left_out)
    if not found:
        return pd.DataFrame(columns=[*_KEYS, *COLUMNS]).set_index(_KEYS)
    return pd.concat(found, names=_KEYS)


def _designs(
    trials: Trials, divergences: pd.DataFrame | None
) -> Iterator[tuple[str, object, object, pd.DataFrame, list[str]]]:
    for name, rows in resultant_lengths(trials).reset_index().groupby("condition"):
        yield "mrvl", name, ONLY, rows, ["set_size"]
    by_report = resultant_lengths(trials, by_report=True).reset_index()
    for (condition, size), rows in by_report.groupby(["condition", "set_size"]):
        yield "mrvl", condition, size, rows, ["report"]
    if divergences is not None:
        keys, types = [*CELL, "report"], ["data", "baseline"]
        table = checked_table(divergences, [*keys, *types], "the result of divergences")
        both = table.melt(keys, types, var_name="type", value_name="kl")
        for (condition, size), rows in both.groupby(["condition", "set_size"]):
            yield "kl", condition, size, rows, ["type", "report"] if size != 2 else ["type"]


def _cells(rows: pd.DataFrame, value: str, factors: list[str]) -> tuple[pd.DataFrame, int]:
    """Return the participants who have every cell, as rows, and how many others there are."""
    every = pd.MultiIndex.from_product([rows[name].unique() for name in factors], names=factors)
    wide = rows.pivot(index="participant", columns=factors, values=value)
    if len(factors) == 1:
        wide.columns = pd.MultiIndex.from_arrays([wide.columns])
    cells = wide.reindex(columns=every).dropna()
    return cells, len(wide) - len(cells)


def _is_testable(cells: pd.DataFrame) -> bool:
    return len(cells) > 1 and min(cells.columns.to_frame().nunique()) > 1


def _tested(cells: pd.DataFrame, left_out: int) -> pd.DataFrame:
    from statsmodels.stats.anova import AnovaRM  # Slow to import.

    values = _condensed(cells.to_numpy(dtype=float))
    # Plain names and codes keep a user's text out of the library's formulas.
    levels = cells.columns.to_frame(index=False)
    names = {f"factor{k}": str(name) for k, name in enumerate(levels)}
    rows = pd.DataFrame(
        {code: np.tile(pd.factorize(levels[name])[0], len(values)) for code, name in names.items()}
    )
    rows = rows.assign(person=np.arange(values.size) // len(levels), value=values.ravel())
    with np.errstate(divide="ignore", invalid="ignore"):
        found = AnovaRM(rows, "value", "person", list(names)).fit().anova_table
    effects = [[names[code] for code in term.split(":")] for term in found.index]
    df1 = found["Num DF"].round().astype(int).to_numpy()
    df2 = df1 * (len(cells) - 1)
    f = np.where([_varies(cells, effect) for effect in effects], found["F Value"], np.nan)
    columns = [len(cells), left_out, f, df1, df2, fdtrc(df1, df2, f.clip(0))]
    index = pd.Index(map(" x ".join, effects), name="effect")
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), index)


def _varies(cells: pd.DataFrame, effect: list[str]) -> bool:
    """Whether people differ in an effect. If they do not, F would divide by rounding error."""
    levels = cells.columns.to_frame().nunique()
    values = part = cells.to_numpy(dtype=float).reshape(-1, *levels)
    for axis, name in enumerate(levels.index, start=1):
        means = part.mean(axis=axis, keepdims=True)
        part = part - means if name in effect else means
    return bool(np.ptp(part, axis=0).max() > 1e-7 * np.abs(values).max())


def _condensed(values: Floats) -> Floats:
    """Stand a few rows in for many, with the same means and the same standard errors of them.

    Every F stays as it is, and `AnovaRM`'s time grows with the cube of the number of rows.
    """
    n, n_cells = values.shape
    if n <= max(_MANY, n_cells + 1):
        return values
    means = values.mean(axis=0)
    spread = np.linalg.qr(values - means, mode="r") * np.sqrt(n_cells * (n_cells + 1) / n / (n - 1))
    return np.asarray(means + helmert(n_cells + 1).T @ spread)
