"""Counts simulated from the prior or the posterior, for the design of the observed table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.checks.blocks import DRAWS, Source
from mptstan.checks.grouping import By, Grouping, index_of, key_columns
from mptstan.errors import SpecificationError
from mptstan.families import Family, Hierarchical
from mptstan.families.joint import Joint
from mptstan.io import TableLike
from mptstan.ml.counts import tree_totals
from mptstan.model import Ints, Model
from mptstan.results import Fit, IndividualFit
from mptstan.results.intervals import intervals
from mptstan.sampling.programs import prepare
from mptstan.text import counted, table_text

_USUAL_VALUES = 2**25
_MOST_VALUES = 2**29
_LEAST_DRAWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Predictive:
    """Simulated tables with the people, predictors and numbers of trials of the observed one.

    A cell is a person, or a person at one set of predictor values.

    Attributes
    ----------
    counts
        The simulated counts: (draws, cells, categories), with the categories of `model`.
    observed
        The observed counts: (cells, categories).
    labels
        Each cell's id, in the first column, and its predictors.
    """

    title: str
    model: Model
    counts: np.ndarray
    observed: Ints
    labels: pd.DataFrame

    def summary(self, by: By = None, *, probability: float = 0.95) -> pd.DataFrame:
        """Set each category's observed share of its tree's trials beside the predicted one.

        Parameters
        ----------
        by
            Columns that the fit used, such as the id, or a Series of groups indexed by id.
        probability
            The mass between `lower` and `upper`.

        Returns
        -------
        pandas.DataFrame
            Indexed by (`by`, tree, category), with the tree's `trials`, the `observed` share, and
            the predicted one's `mean`, `sd`, `lower` and `upper`. Empty trees are left out.
        """
        settings.probability("probability", probability)
        groups = Grouping.of(key_columns(self.labels, by))
        observed = groups.sum(self.observed)
        trials = tree_totals(self.model, observed)
        tables = []
        for k in range(len(self.model.cells)):
            sums = groups.sum(self.counts[..., k].T)
            tables.append(intervals(sums / np.maximum(trials[:, k, None], 1), probability))
        group, category = np.nonzero(trials)
        trees, names = np.array(self.model.cells, dtype=object)[category].T
        columns = {"trials": trials.astype(np.int64), "observed": observed / np.maximum(trials, 1)}
        columns |= {name: np.column_stack([t[name] for t in tables]) for name in tables[0]}
        return pd.DataFrame(
            {name: values[group, category] for name, values in columns.items()},
            index_of(groups.keys.iloc[group], tree=trees, category=names),
        )

    def table(self, draw: int = 0) -> pd.DataFrame:
        """Return one simulated table, which `sample` and `fit_ml` take."""
        counts = self.counts[settings.whole("draw", draw, 0, len(self.counts) - 1)]
        return self.labels.join(pd.DataFrame(counts, self.labels.index, self.model.categories))

    def __repr__(self) -> str:
        opening = f"{self.title}: {counted(len(self.counts), 'simulated table')}"
        return f"{opening}\n\n{table_text(self.summary(), 3)}"


def posterior_predictive(
    fit: Fit, *, new_people: bool = False, draws: int | None = None, seed: settings.Seed = 0
) -> Predictive:
    """Simulate the study again from the posterior.

    Parameters
    ----------
    fit
        A result of `sample`.
    new_people
        Whether to draw people from the fitted population, instead of using the fitted people.
        The new ones have the same predictors, items and numbers of trials.
    draws
        The number of tables, at most the fit's draws. By default 1,000, or as few as 100 where
        they would hold more than 33 million counts.
    seed
        Of the simulation.
    """
    if new_people and isinstance(fit, IndividualFit):
        raise SpecificationError(
            "An individual fit has no population to draw new people from. Fit a hierarchy."
        )
    every = Source.of(fit)
    source = every.thinned(_n_draws(every.joint, draws))
    title = f"Posterior predictions for {'new' if new_people else 'the same'} people"
    return _simulate(title, fit.model, source, new_people, settings.generator(seed))


def prior_predictive(
    model: Model,
    counts: TableLike,
    family: Family[Any] = Hierarchical(),
    *,
    id: str | None = None,
    draws: int | None = None,
    seed: settings.Seed = 0,
) -> Predictive:
    """Simulate the study from the priors alone. This needs no toolchain.

    Parameters
    ----------
    model, counts, family, id
        As for `sample`. The table gives the people, predictors and numbers of trials.
    draws, seed
        As for `posterior_predictive`.
    """
    joint, rng = Joint(prepare(model, counts, family, id)), settings.generator(seed)
    n = _n_draws(joint, draws)
    source = Source(joint, joint.draw_prior(n, rng), np.arange(n))
    return _simulate("Prior predictions", model, source, True, rng)


def _n_draws(joint: Joint, draws: int | None) -> int:
    if draws is None:
        return min(DRAWS, max(_LEAST_DRAWS, _USUAL_VALUES // joint.counts.size))
    return settings.whole("draws", draws, 2, _MOST_VALUES // joint.counts.size)


def _simulate(
    title: str, model: Model, source: Source, new_people: bool, rng: np.random.Generator
) -> Predictive:
    observed = source.joint.counts
    kind = np.int32 if observed.sum(axis=1).max() < 2**31 else np.int64
    counts, start = np.empty((len(source.index), *observed.shape), dtype=kind), 0
    for block in source.blocks(rng if new_people else None):
        drawn = block.simulate(block.draw_components(rng), rng)
        counts[start : start + len(drawn)] = drawn
        start += len(drawn)
    return Predictive(title, model, counts, observed, source.joint.labels)
