"""Bayesian recovery, calibration and power, from the table of a plan with simulated data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mptstan.batch.questions import RANKS
from mptstan.batch.store import FINISHED
from mptstan.errors import SpecificationError, suggestion
from mptstan.planning.rejections import wilson
from mptstan.text import table_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COUNTS = "fits: those with a result, the unconverged included. missing: those without."


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """The result of `Plan.recovery`.

    Attributes
    ----------
    table
        For each design and quantity: the (mean) `true` value; the `bias` and `rmse` of the
        posterior means; the intervals' `coverage` and mean `width`; and, where the truth varies,
        its `correlation` with the estimates. A bare parameter stands for all people's values.
    errors
        Each posterior mean minus its true value, with the table's index.
    """

    table: pd.DataFrame
    errors: pd.Series
    probability: float

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean and the middle 95% of the errors, for each quantity in each design."""
        from mptstan.plots.studies import error_ranges

        return error_ranges(self.errors, ax)

    def __repr__(self) -> str:
        title = f"Recovery by posterior means, with {100 * self.probability:g}% intervals"
        return f"{title}\n{table_text(self.table, 3)}\n{_COUNTS}"


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """The result of `Plan.calibration`.

    Attributes
    ----------
    table
        For each design and quantity, Kolmogorov-Smirnov p-values: `p_ranks` is small if the
        posteriors are shifted, and `p_spread` if they are too wide or too narrow. A bare parameter
        stands for the first person's value.
    shares
        Each rank as a share from 0 to 1, with the table's index.
    """

    table: pd.DataFrame
    shares: pd.Series

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how far each quantity's ranks stray from uniform, against a 95% band."""
        from mptstan.plots.studies import rank_curves

        return rank_curves(self.shares, ax)

    def __repr__(self) -> str:
        p_values = self.table[["p_ranks", "p_spread"]].stack().dropna()
        least, n = float(np.min(p_values)), len(p_values)
        return (
            f"Simulation-based calibration\n{table_text(self.table, 3)}\n{_COUNTS}\n"
            f"The least of {n} p-values is {least:.2g}: {min(1, n * least):.2g} after Bonferroni."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Power:
    """The result of `Plan.power`.

    Attributes
    ----------
    table
        For each design, the share of studies that find the effect, `power`, with its 95% Monte
        Carlo interval `lower` to `upper`. With a Bayes factor, `for_h0` is the share with as much
        evidence the other way.
    rule
        What counts as finding it.
    """

    table: pd.DataFrame
    rule: str

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw power against people, with a line for each number of trials."""
        from mptstan.plots.planning import power_curves

        table = self.table.dropna(subset="power")
        others = [name for name in table.index.names if name not in {"people", "n"}]
        return power_curves(table.reset_index().set_index(["people", *others, "n"]), None, ax)

    def __repr__(self) -> str:
        return (
            f"Power: how often {self.rule}\n{table_text(self.table, 3)}\n"
            f"n: trials in all trees together, for one person.\n{_COUNTS}"
        )


def recovery(collected: pd.DataFrame, probability: float) -> Recovery:
    designs = _Designs(collected)
    rows = designs.having("true")
    rows = rows[rows["sd"] > 0] if (rows["sd"] > 0).any() else rows
    error = rows["mean"] - rows["true"]
    covered = (rows["lower"] <= rows["true"]) & (rows["true"] <= rows["upper"])
    parts = {"true": rows["true"], "bias": error, "rmse": error**2, "coverage": covered}
    table = _by_index(pd.DataFrame(parts).assign(width=rows["upper"] - rows["lower"])).mean()
    table["rmse"] **= 0.5
    table["correlation"] = [
        own["true"].corr(own["mean"]) if own[["true", "mean"]].nunique().min() > 1 else np.nan
        for _, own in _by_index(rows)
    ]
    return Recovery(designs.counted(table.dropna(axis=1, how="all")), error, probability)


def calibration(collected: pd.DataFrame, from_prior: Sequence[str]) -> Calibration:
    if not from_prior:
        raise SpecificationError('Calibration needs simulated data whose truth is "prior".')
    own = collected[collected["data"].isin(from_prior)]
    # The people of one fit are not independent of each other.
    designs = _Designs(
        own[~own.duplicated([*own.columns[: own.columns.get_loc("state")], "quantity"])]
    )
    shares = rank_shares(designs.having("rank")["rank"].astype(float))
    groups = _by_index(shares.to_frame("share"))
    table = pd.DataFrame([uniformity(x["share"]) for _, x in groups], groups.size().index)
    return Calibration(designs.counted(table), shares)


def rank_shares[T: (pd.Series, pd.DataFrame)](ranks: T) -> T:
    """Spread each rank evenly over its step, so that uniform ranks become uniform shares."""
    return (ranks + np.random.default_rng(0).uniform(size=ranks.shape)) / RANKS


def uniformity(shares: pd.Series) -> dict[str, float]:
    from scipy.stats import kstest

    folded = abs(2 * shares - 1)
    return {
        "p_ranks": kstest(shares, "uniform").pvalue,
        "p_spread": kstest(folded, "uniform").pvalue,
    }


def power_by_interval(
    collected: pd.DataFrame, quantity: str, value: float | None, probability: float
) -> Power:
    if value is None and re.fullmatch(r"(mean|median|weight|sigma|sd)\[[^\]]*\]", quantity):
        raise SpecificationError(f'"{quantity}" is always above 0. Give the value to exclude.')
    value = value or 0
    designs = _Designs(collected)
    rows = designs.about(quantity, "mean")
    found = (rows["lower"] > value) | (rows["upper"] < value)
    rule = f"the {100 * probability:g}% interval of {quantity} excludes {value:g}"
    return Power(designs.counted(_rates(pd.DataFrame({"power": found}))), rule)


def power_by_evidence(collected: pd.DataFrame, hypothesis: str, threshold: float | None) -> Power:
    threshold = 3 if threshold is None else threshold
    if not isinstance(threshold, Real) or not threshold >= 1:
        raise SpecificationError(f"threshold is a Bayes factor of at least 1, not {threshold!r}.")
    designs = _Designs(collected)
    log_bf10, bound = designs.about(hypothesis, "log_bf10")["log_bf10"], np.log(threshold)
    table = _rates(pd.DataFrame({"power": log_bf10 > bound, "for_h0": log_bf10 < -bound}))
    return Power(designs.counted(table), f'BF10 for "{hypothesis}" is above {threshold:g}')


def _rates(decisions: pd.DataFrame) -> pd.DataFrame:
    groups = _by_index(decisions)
    table = groups.mean()
    pairs = zip(table["power"], groups.size(), strict=True)
    lower, upper = np.array([wilson(np.array(rate), n) for rate, n in pairs]).T
    table.insert(1, "lower", lower)
    table.insert(2, "upper", upper)
    return table


def _by_index(table: pd.DataFrame) -> "pd.api.typing.DataFrameGroupBy":  # type: ignore[type-arg]
    return table.groupby(list(table.index.names), sort=False, dropna=False)


class _Designs:
    """The rows of simulated fits, whose replications belong together."""

    def __init__(self, collected: pd.DataFrame) -> None:
        if "replication" not in collected:
            raise SpecificationError("This needs a plan with simulated data.")
        self._rows = rows = collected[collected["replication"].notna()]
        labels = list(rows.columns[: rows.columns.get_loc("replication")])
        varying = [x for x in labels if rows[x].nunique(dropna=False) > 1]
        sizes = [x for x in ["people", "n"] if x in rows and rows[x].notna().any()]
        self._keys = [x for x in labels if x in varying or x in sizes] or ["data"]
        fits = rows.drop_duplicates([*labels, "replication"]).set_index(self._keys)
        finished = fits["state"].isin(FINISHED)
        counts = {
            "fits": finished,
            "unconverged": fits["state"] == FINISHED[1],
            "missing": ~finished,
        }
        self._counts = _by_index(pd.DataFrame(counts)).sum()

    def having(self, column: str) -> pd.DataFrame:
        """Return the rows with a value in this column, by design and quantity."""
        rows = self._rows[self._rows[column].notna()]
        if rows.empty:
            raise SpecificationError("No finished fit has a quantity whose true value is known.")
        return rows.set_index([*self._keys, "quantity"])

    def about(self, quantity: str, column: str) -> pd.DataFrame:
        """Return each fit's row for a quantity of the group, by design."""
        rows = self._rows[self._rows[column].notna()]
        rows = rows[rows["person"].isna()] if "person" in rows else rows
        own = rows[rows["quantity"].str.replace(" ", "") == quantity.replace(" ", "")]
        if own.empty:
            hint = suggestion(quantity, rows["quantity"].unique())
            raise SpecificationError(
                f'No finished fit has a row "{quantity}".{hint} An expression must be among the '
                "plan's quantities or hypotheses."
            )
        return own.drop_duplicates([*self._keys, "replication"]).set_index(self._keys)

    def counted(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add each design's numbers of fits. One without any result keeps a row."""
        counts = self._counts.reset_index()
        joined = counts.merge(table.reset_index(), on=self._keys, how="left")
        return joined.set_index(list(table.index.names))[[*table.columns, *self._counts.columns]]
