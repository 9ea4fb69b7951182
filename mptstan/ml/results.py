"""The statistics, intervals and tables that every maximum likelihood result has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.ml.batch import INTERVAL_METHODS, Batch, chi2_sf
from mptstan.ml.bootstrap import Bootstrap, bootstrap
from mptstan.ml.counts import pearson_residuals
from mptstan.ml.parts import identifiability_of
from mptstan.model import Floats, Model
from mptstan.text import counted, p_text


def checked_method(method: str, level: float) -> str:
    settings.probability("level", level)
    return settings.choice("The method of the intervals", method, (*INTERVAL_METHODS, "bootstrap"))


@dataclass(frozen=True, eq=False, repr=False)
class MLResult(ABC):
    """What `MLFit` and `MLFits` share. With several fits, statistics are their sums."""

    batch: Batch
    seed: int
    data_notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def model(self) -> Model:
        return self.batch.model

    @property
    def converged(self) -> bool:
        """Whether the gradient conditions of a maximum hold."""
        return bool(self.batch.maxima.converged.all())

    @property
    def log_likelihood(self) -> float:
        """The log likelihood, with the multinomial coefficient."""
        return float(self.batch.log_likelihood.sum())

    @property
    def g2(self) -> float:
        """The likelihood-ratio statistic of fit."""
        return float(self.batch.maxima.g2.sum())

    @property
    def x2(self) -> float:
        """Pearson's statistic of fit."""
        return float(self.batch.x2.sum())

    @property
    def df(self) -> int:
        """The free categories minus `rank`. Order restrictions do not change it."""
        return int(self.batch.df.sum())

    @property
    def p_value(self) -> float:
        """The chi-squared p-value of `g2`, or NaN where `df` is 0."""
        return float(chi2_sf(self.g2, self.df))

    @property
    def rank(self) -> int:
        """The number of parameters that count: the rank of the Jacobian."""
        return int(self.batch.rank.sum())

    @property
    def n(self) -> int:
        """The number of trials."""
        return int(self.batch.n.sum())

    @property
    def aic(self) -> float:
        return float(self.batch.aic.sum())

    @property
    def bic(self) -> float:
        """The BIC, with each fit's number of trials as n."""
        return float(self.batch.bic(self.batch.n).sum())

    def bic_with(self, n: int) -> float:
        """Return the BIC with another n. R's mpt takes the free categories, `df + rank`."""
        return float(self.batch.bic(settings.whole("n", n, 1, 10**18)).sum())

    @property
    def statistics(self) -> pd.DataFrame:
        """The statistics of fit, with a row for each fit."""
        batch = self.batch
        columns = {
            "n": batch.n.astype(np.int64),
            "g2": batch.maxima.g2,
            "df": batch.df,
            "p_value": chi2_sf(batch.maxima.g2, batch.df),
            "x2": batch.x2,
            "log_likelihood": batch.log_likelihood,
            "aic": batch.aic,
            "bic": batch.bic(batch.n),
            "identified": ~batch.maxima.undetermined.any(axis=1),
            "converged": batch.maxima.converged,
        }
        return pd.DataFrame(columns, index=self._fit_index)

    @property
    def residuals(self) -> pd.DataFrame:
        """Observed and expected counts, and Pearson residuals, by category."""
        observed, expected = self.batch.counts, self.batch.expected
        columns = {
            "observed": observed.astype(np.int64).ravel(),
            "expected": expected.ravel(),
            "pearson": pearson_residuals(observed, expected).ravel(),
        }
        return pd.DataFrame(columns, index=self._index(self.model.categories, "category"))

    def intervals(self, method: str = "profile", level: float = 0.95) -> pd.DataFrame:
        """Return confidence intervals.

        Parameters
        ----------
        method
            `"profile"` inverts the likelihood-ratio test (Venzon & Moolgavkar, 1988), and holds
            on a boundary and under orders. `"wald"` is the estimate plus or minus z standard
            errors, and `"logit"` the same on the logit scale; both are NaN on a boundary.
            `"bootstrap"` takes the percentiles of a default `bootstrap` with the fit's seed.
        level
            The confidence level.
        """
        if checked_method(method, level) == "bootstrap":
            return self.bootstrap(seed=self.seed).intervals(level)
        lower, upper = self.batch.intervals(method, level).reshape(2, -1)
        return pd.DataFrame({"lower": lower, "upper": upper}, index=self._parameter_index)

    def summary(self, method: str = "profile", level: float = 0.95) -> pd.DataFrame:
        """Return estimates, standard errors, `intervals` and a `status` for each parameter.

        The status is "free", "restricted", "fixed", "boundary", "tied" (in a binding order) or
        "undetermined".
        """
        batch, names = self.batch, self.model.all_parameters
        in_order = [[name in pair for name in names] for pair in self.model.orders]
        statuses = {
            "fixed": batch.fixed,
            "undetermined": batch.maxima.undetermined,
            "boundary": batch.on_boundary,
            "tied": batch.binding @ np.array(in_order, bool).reshape(len(in_order), len(names)),
            "restricted": np.isin(names, list(self.model.definitions)),
        }
        table = self.intervals(method, level)
        table.insert(0, "estimate", batch.estimates.ravel())
        table.insert(1, "se", batch.standard_errors.ravel())
        status = np.select(list(statuses.values()), list(statuses), "free")
        return table.assign(status=status.ravel())

    def bootstrap(
        self, replications: int = 2000, *, kind: str = "parametric", seed: settings.Seed = 0
    ) -> Bootstrap:
        """Refit to resampled data, for a test of fit, standard errors and percentile intervals.

        Parameters
        ----------
        replications
            The number of resampled data sets.
        kind
            `"parametric"` draws trials from the fitted model, and `"nonparametric"` from the
            observed proportions. `"rows"` draws whole rows of the table, and so allows for
            differences between people.
        seed
            Makes the result repeatable.
        """
        return bootstrap(
            self.batch, self._pooled_rows, self._parameter_index, replications, kind, seed
        )

    @property
    def notes(self) -> list[str]:
        """What a reader of the numbers needs to know."""
        notes = [*self.model.notes, *self.data_notes]
        if not (found := identifiability_of(self.model, self.model.trees)).identified:
            notes.append(str(found))
        if not self.converged:
            notes.append("The search did not converge. Try more starts.")
        if self.batch.binding.any() or (self.batch.on_boundary.any() and self.g2 > 1e-6):
            notes.append("On a boundary the chi-squared test of fit is nominal; bootstrap it.")
        return notes

    @abstractmethod
    def to_text(self, method: str = "profile", level: float = 0.95) -> str:
        """Return the result as it is printed, with these `intervals`."""

    def __repr__(self) -> str:
        return self.to_text()

    @property
    @abstractmethod
    def _fit_index(self) -> pd.Index: ...

    @property
    def _pooled_rows(self) -> Floats | None:
        return None

    def _statistics_text(self) -> str:
        return (
            f"G2({self.df}) = {self.g2:.4f}, {p_text(self.p_value)}; Pearson X2 = {self.x2:.4f}\n"
            f"Log likelihood {self.log_likelihood:.4f}, AIC {self.aic:.4f}, BIC {self.bic:.4f} "
            f"(n = {'trials of each fit' if len(self.batch) > 1 else counted(self.n, 'trial')})"
        )

    @property
    def _parameter_index(self) -> pd.Index:
        return self._index(self.model.all_parameters, "parameter")

    @abstractmethod
    def _index(self, names: tuple[str, ...], level: str) -> pd.Index: ...
