"""How well a fit predicts what it has not seen (Vehtari, Gelman & Gabry, 2017)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from mptstan import settings
from mptstan.checks.blocks import Source
from mptstan.checks.grouping import index_of
from mptstan.checks.pareto import Ratios, trusted_below
from mptstan.errors import DataError
from mptstan.families.joint import Joint
from mptstan.model import Floats, Ints
from mptstan.results import Fit

type Unit = Literal["trial", "person"]

_TINY = 1e-300
_WAIC_VARIANCE = 0.4


@dataclass(frozen=True, eq=False, repr=False)
class Elpd:
    """The expected log predictive density of left-out trials or people. Higher is better.

    Attributes
    ----------
    method, unit
        "LOO" or "WAIC", and "trial" or "person".
    pointwise
        A row for each person, or for each set of `n` trials with the same cell and category. It
        has the `elpd` and `p_eff` of one of them, for LOO its `pareto_k`, and `reliable`.
    limit
        The highest reliable `pareto_k`, or for WAIC the highest reliable `p_eff`.
    """

    method: str
    unit: Unit
    pointwise: pd.DataFrame
    limit: float

    @property
    def n(self) -> int:
        """The number of trials or people."""
        return int(self.pointwise["n"].sum())

    @property
    def elpd(self) -> float:
        """The sum over trials or people. Times -2, it is on the scale of AIC."""
        return float(self.pointwise["n"] @ self.pointwise["elpd"])

    @property
    def se(self) -> float:
        """The standard error of `elpd`."""
        return standard_error(self.pointwise["elpd"].to_numpy(), self.pointwise["n"].to_numpy())

    @property
    def p_eff(self) -> float:
        """The effective number of parameters."""
        return float(self.pointwise["n"] @ self.pointwise["p_eff"])

    @property
    def n_unreliable(self) -> int:
        """The number of trials or people whose diagnostic is above the `limit`."""
        return int(self.pointwise["n"] @ ~self.pointwise["reliable"])

    @property
    def verdict(self) -> str:
        """The diagnostic in words."""
        name = "Pareto k" if self.method == "LOO" else "The variance of the log likelihood"
        units = "trials" if self.unit == "trial" else "people"
        if not self.n_unreliable:
            return f"{name} is at most {self.limit:.2f} for all {self.n:,} {units}."
        return (
            f"{name} is above {self.limit:.2f} for {self.n_unreliable:,} of {self.n:,} {units}, "
            "whose terms may be too high."
        )

    def __repr__(self) -> str:
        return (
            f"{self.method} by {self.unit}: elpd {self.elpd:.1f} (SE {self.se:.1f}), "
            f"{self.p_eff:z.1f} effective parameters\n{self.verdict}"
        )


def loo(fit: Fit, unit: Unit = "trial") -> Elpd:
    """Estimate leave-one-out cross-validation by Pareto-smoothed importance sampling.

    Parameters
    ----------
    fit
        A result of `sample`.
    unit
        `"trial"` predicts a further trial of the same people. `"person"` predicts all trials of
        a new person, whose own effects are integrated out.
    """
    return _estimate(fit, "LOO", unit)


def waic(fit: Fit, unit: Unit = "trial") -> Elpd:
    """Estimate the same as `loo`, by the widely applicable information criterion."""
    return _estimate(fit, "WAIC", unit)


def standard_error(values: Floats, n: Ints) -> float:
    """Return the standard error of a sum in which each value occurs `n` times."""
    squares = n @ (values - np.average(values, weights=n)) ** 2
    return float(np.sqrt(squares * n.sum() / (n.sum() - 1))) if n.sum() > 1 else np.nan


def _estimate(fit: Fit, method: str, unit: Unit) -> Elpd:
    settings.choice("unit", unit, ("trial", "person"))
    source = Source.of(fit)
    if not source.joint.counts.any():
        raise DataError("The fit has no trials to leave out.")
    points = _people(fit, source, method) if unit == "person" else _trials(fit, source, method)
    limit = trusted_below(len(source.index)) if method == "LOO" else _WAIC_VARIANCE
    points["reliable"] = points["pareto_k" if method == "LOO" else "p_eff"] <= limit
    return Elpd(method, unit, points, limit)


def _people(fit: Fit, source: Source, method: str) -> pd.DataFrame:
    from mptstan.evidence import person_log_likelihood

    logs = np.asarray(person_log_likelihood(fit)).reshape(len(source.index), -1).T
    fitted = logsumexp(logs, axis=1) - np.log(logs.shape[1])
    if method == "WAIC":
        columns = _waic_columns(fitted, logs.var(axis=1, ddof=1))
    else:
        least, ratios = logs.min(axis=1), Ratios(*logs.shape)
        ratios.add(np.maximum(np.exp(least[:, None] - logs), _TINY))
        elpd, k = ratios.smoothed()
        columns = _loo_columns(fitted, least + elpd, k)
    return pd.DataFrame({"n": 1, **columns}, source.joint.ids)


def _trials(fit: Fit, source: Source, method: str) -> pd.DataFrame:
    """In a mixture, the mean of 1 / p under membership is the ratio with membership summed out."""
    joint, n_draws = source.joint, len(source.index)
    cell, category = np.nonzero(joint.counts)
    ratios = Ratios(len(cell), n_draws)
    density, logs, squares = np.zeros((3, len(cell)))
    for block in source.blocks():
        inverse = np.zeros((len(block.membership), len(cell)))
        for shares, probabilities in zip(block.shares(), block.probabilities(), strict=True):
            p = np.maximum(probabilities[:, cell, category], _TINY)
            share = shares[:, cell] if len(block.thetas) > 1 else shares[:, :1]
            density += (share * p).sum(axis=0)
            if method == "LOO":
                inverse += share / p
            else:
                log_p = np.log(p)
                logs += (share * log_p).sum(axis=0)
                squares += (share * log_p**2).sum(axis=0)
        if method == "LOO":
            ratios.add(inverse.T)

    fitted = np.log(density / n_draws)
    if method == "WAIC":
        columns = _waic_columns(fitted, (squares - logs**2 / n_draws).clip(0) / (n_draws - 1))
    else:
        elpd, k = ratios.smoothed()
        columns = _loo_columns(fitted, elpd, np.where(_decisive(joint)[cell, category], np.inf, k))
    names = np.array(fit.model.categories, dtype=object)[category]
    index = index_of(joint.labels.iloc[cell], category=names)
    return pd.DataFrame({"n": joint.counts[cell, category], **columns}, index)


def _decisive(joint: Joint) -> np.ndarray:
    """Mark trials that alone rule out a component, which no posterior draw therefore visits."""
    marked = np.zeros(joint.counts.shape, dtype=bool)
    for population in joint.populations:
        component = population.component
        impossible = np.zeros(joint.counts.shape[1], dtype=bool)
        impossible[list(component.columns)] = [
            not polynomial.terms for polynomial in component.model.category_polynomials
        ]
        alone = np.bincount(joint.person, joint.counts @ impossible) == 1
        marked |= alone[joint.person, None] & impossible
    return marked


def _loo_columns(fitted: Floats, elpd: Floats, k: Floats) -> dict[str, Floats]:
    return {"elpd": elpd, "p_eff": fitted - elpd, "pareto_k": k}


def _waic_columns(fitted: Floats, variance: Floats) -> dict[str, Floats]:
    return {"elpd": fitted - variance, "p_eff": variance}
