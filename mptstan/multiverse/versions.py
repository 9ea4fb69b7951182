"""The ways of fitting. Each fits one sample, and then answers for any quantity."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mptstan.checks import check_fit
from mptstan.errors import SpecificationError
from mptstan.families import Hierarchical, Individual
from mptstan.ml import MLFit, MLFits, MLResult, fit_ml, population_test
from mptstan.model import grammar
from mptstan.multiverse.estimates import Estimate
from mptstan.multiverse.study import Quantity, Sample
from mptstan.results import Fit
from mptstan.sampling import sample

MEANS, COVARIANCES = "fit", "fit of covariances"
_BOOTSTRAP_FITS = 5000


@dataclass(frozen=True)
class Settings:
    level: float
    seed: int
    sampling: Mapping[str, Any]


class Version(ABC):
    """One way of fitting one sample."""

    fit: Fit | MLResult | None = None

    def __init__(self, sample: Sample, settings: Settings) -> None:
        self.sample, self.settings, self.level = sample, settings, settings.level
        self.notes: list[str] = []

    def estimate(self, quantity: Quantity) -> Estimate:
        if isinstance(quantity.right, str):
            return self.difference(quantity.left, quantity.right)
        found, shift = self.parameter(quantity.left), quantity.right or 0
        return Estimate(found.value - shift, found.lower - shift, found.upper - shift, found.draws)

    @abstractmethod
    def parameter(self, name: str) -> Estimate: ...

    @abstractmethod
    def difference(self, left: str, right: str) -> Estimate: ...

    def tests(self) -> dict[str, tuple[str, float]]:
        """Return each test of fit's statistic and p-value."""
        if not isinstance(self.fit, Fit):
            return (
                {MEANS: _g2_test(self.fit, self.settings)}
                if self.fit is not None and self.fit.df
                else {}
            )
        found = check_fit(self.fit, seed=self.settings.seed)
        tests = {MEANS: ("T1", found.t1.p_value)}
        if found.t2 and isinstance(self.fit.family, Hierarchical):
            tests[COVARIANCES] = "T2", found.t2.p_value
        return tests


def _g2_test(fit: MLResult, settings: Settings) -> tuple[str, float]:
    """Summed over many people with few trials, the chi-squared test rejects a true model."""
    batch = fit.batch
    sparse = ((batch.expected > 0) & (batch.expected < 5)).any()
    if not (sparse or batch.on_boundary.any() or batch.binding.any()):
        return "G2", fit.p_value
    affordable = min(999, _BOOTSTRAP_FITS // len(batch))
    replications = max(affordable, round(5 / (1 - settings.level)))
    return "G2, bootstrapped", fit.bootstrap(replications, seed=settings.seed).p_value


class PooledML(Version):
    fit: MLFit

    def __init__(self, sample: Sample, settings: Settings) -> None:
        super().__init__(sample, settings)
        self.fit = fit_ml(sample.model, sample.table)
        if self.fit.heterogeneity.p_value < 1 - self.level:
            self.notes.append(
                f"People differ, {self.fit.heterogeneity}, so pooling can be too confident."
            )
        self.notes += [f'"{name}" is on the boundary.' for name in self.fit.on_boundary]
        self.notes += [f'"{name}" is undetermined.' for name in self.fit.undetermined]
        self._summary = self.fit.summary(level=self.level)

    def parameter(self, name: str) -> Estimate:
        return Estimate(*self._summary.loc[[name], ["estimate", "lower", "upper"]].iloc[0])

    def difference(self, left: str, right: str) -> Estimate:
        a, b = map(self.sample.model.all_parameters.index, [left, right])
        covariance = self.fit.batch.covariance()[0]
        # An estimate on a boundary has no covariance.
        correlation = np.nan_to_num(covariance[a, b] / np.sqrt(covariance[a, a] * covariance[b, b]))
        return self.parameter(left).minus(self.parameter(right), self.level, correlation)


class _PerPerson(Version):
    """People's own estimates, averaged. The t interval allows for the sampling of people."""

    estimates: pd.DataFrame

    def parameter(self, name: str) -> Estimate:
        values = self.estimates[name]
        if missing := values.isna().sum():
            self.notes.append(
                f'"{name}" is undetermined for {missing:,} of {len(values):,} people.'
            )
        return Estimate.of_people(values.to_numpy(), self.level)

    def difference(self, left: str, right: str) -> Estimate:
        values = self.estimates[left] - self.estimates[right]
        return Estimate.of_people(values.to_numpy(), self.level)


class PersonML(_PerPerson):
    fit: MLFits

    def __init__(self, sample: Sample, settings: Settings) -> None:
        super().__init__(sample, settings)
        self.fit = fit_ml(sample.model, sample.table, by=sample.id)
        self.estimates = self.fit.estimates


class PersonStan(_PerPerson):
    fit: Fit

    def __init__(self, people: Sample, settings: Settings) -> None:
        super().__init__(people, settings)
        model = people.model
        self.fit = sample(
            model, people.table, Individual(), seed=settings.seed, **settings.sampling
        )
        means = self.fit.people()["mean"].to_numpy().reshape(len(people.table), -1)
        self.estimates = pd.DataFrame(means, columns=model.all_parameters)
        # Someone who lacks a condition has only the prior there.
        has_trials = model.evaluator.totals(people.table.to_numpy()) > 0
        for name in model.all_parameters:
            free = set(model.definitions[name].names) if name in model.definitions else {name}
            trees = {b.tree for b in model.branches if free & {f[0] for f in b.factors}}
            informed = has_trials[:, [tree in trees for tree in model.trees]].any(axis=1)
            self.estimates.loc[~informed, name] = np.nan


class PopulationML(Version):
    """The pooled estimates, less their bias, with errors from the differences between people."""

    def parameter(self, name: str) -> Estimate:
        return self._contrast(f"{self._free(name)} = 0.5", 1, 0.5)

    def difference(self, left: str, right: str) -> Estimate:
        # A contrast subtracts the model's later parameter from its earlier one.
        order = self.sample.model.all_parameters.index
        sign = 1 if order(left) < order(right) else -1
        return self._contrast(f"{self._free(left)} = {self._free(right)}", sign, 0)

    def _free(self, name: str) -> str:
        if name not in self.sample.model.parameters:
            raise SpecificationError(f'It estimates free parameters, and "{name}" is not one.')
        return grammar.quote(name)

    def _contrast(self, hypothesis: str, sign: int, offset: float) -> Estimate:
        test = population_test(self.sample.model, self.sample.table, hypothesis, id=self.sample.id)
        value, se = test.contrasts.iloc[0]
        return Estimate.of_t(sign * value + offset, se, test.df_error, self.level)


class Posterior(Version):
    """The population means of a hierarchy, or without one, the fit to the pooled counts."""

    fit: Fit

    def __init__(
        self, people: Sample, settings: Settings, family: Hierarchical | None = None
    ) -> None:
        super().__init__(people, settings)
        table = people.table if family else people.table.sum().to_frame("pooled").T
        chosen: Individual | Hierarchical = family or Individual()
        self.fit = sample(people.model, table, chosen, seed=settings.seed, **settings.sampling)
        self._row = "mean[{}]" if family else "{}"

    def parameter(self, name: str) -> Estimate:
        draws = self.fit.values(self._row.format(name)).ravel()
        return Estimate.of_draws(draws, self.level)

    def difference(self, left: str, right: str) -> Estimate:
        return self.parameter(left).minus(self.parameter(right), self.level)


type Method = Callable[[Sample, Settings], Version]

METHODS: dict[str, Method] = {
    "pooled ML": PooledML,
    "pooled Stan": Posterior,
    "per-person ML": PersonML,
    "per-person Stan": PersonStan,
    "population ML": PopulationML,
    "latent trait": partial(Posterior, family=Hierarchical()),
    "uncorrelated traits": partial(Posterior, family=Hierarchical(correlated=False)),
    "beta": partial(Posterior, family=Hierarchical(population="beta")),
}

VERSIONS = tuple(METHODS)
"""The names of the versions that `multiverse` fits by default."""
