"""A plan's simulated data, for recovery, calibration and power."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mptstan import settings
from mptstan.batch.datasets import DataSet, Labels, Loadable, Loaded
from mptstan.batch.identity import digest, frame_digest, model_digest, seed_of
from mptstan.batch.keywords import as_model
from mptstan.batch.tables import Data
from mptstan.checks.blocks import Source
from mptstan.errors import SpecificationError
from mptstan.families import Family, Mixture
from mptstan.families.joint import Joint
from mptstan.files import PathLike
from mptstan.io import TableLike, read_counts
from mptstan.model import Floats, Model
from mptstan.model.naming import MAIN, Naming
from mptstan.planning.designs import Groups, Trials, design_grid, design_labels, group_trees
from mptstan.planning.people import Population, Slopes, Truth, as_population, one_point, simulate
from mptstan.results.quantities import summary_rows
from mptstan.sampling.programs import prepare

_ID = "participant"


@dataclass(frozen=True, eq=False)
class Simulated:
    """Replications of a study, for each number of people with each number of trials.

    Parameters
    ----------
    truth
        A `Population`, or values that all people share: all fits of a replication then get the
        same table. Or `"prior"`, for calibration: each fit's truth is drawn from its own priors.
    people, trials, groups
        As in `population_power`. Lists give several designs.
    replications
        The number of tables for each design. Raising it keeps the earlier ones.
    slopes
        Effects of covariates, as in `simulate`.
    model
        The model that generates the data. Default: each of the plan's, before its restrictions.
    design
        With `"prior"`, in place of people and trials: a table whose people, predictors and
        numbers of trials are kept.
    """

    truth: Truth | Literal["prior"]
    people: int | Sequence[int] | None = None
    trials: Trials | None = None
    _: KW_ONLY
    replications: int = 100
    groups: Groups | None = None
    slopes: Slopes | None = None
    model: Model | PathLike | None = None
    design: Data | TableLike | None = None

    def __post_init__(self) -> None:
        settings.whole("replications", self.replications, 1)
        from_prior = isinstance(self.truth, str)
        if (
            self.truth != "prior"
            if from_prior
            else not isinstance(self.truth, Mapping | Population)
        ):
            raise SpecificationError(
                f'The truth is a Population, values by name, or "prior", not {self.truth!r}.'
            )
        if from_prior and (self.slopes or self.model):
            raise SpecificationError(
                'With "prior", each fit\'s own model and priors give the truth.'
            )
        sized = [self.people is not None, self.trials is not None]
        if (
            any([*sized, self.groups, not from_prior])
            if self.design is not None
            else not all(sized)
        ):
            raise SpecificationError('Give people and trials, or for the truth "prior" a design.')

    def data_sets(self, model: Model, id: str | None, seed: int) -> Iterator[DataSet]:
        generating = model if self.model is None else as_model(self.model)
        for labels, recipe, study in self._studies(generating, id, seed):
            for number in range(1, self.replications + 1):
                own = digest(recipe, seed, number)
                yield _Replication({**labels, "replication": number}, own, recipe, study)

    def _studies(
        self, model: Model, id: str | None, seed: int
    ) -> Iterator[tuple[Labels, str, "_FromPopulation | _FromPrior"]]:
        if self.design is not None:
            data = self.design if isinstance(self.design, Data) else Data(self.design)
            for part in data.data_sets(model, id, seed):
                own = part.packed()
                counts = read_counts(model, own.counts)
                people = counts.table.labels(own.id).nunique() if own.id else len(counts.values)
                size = {"people": people, "n": round(counts.values.sum() / people)}
                yield {**part.labels, **size}, digest("prior", part.digest), _FromPrior(own)
            return
        sizes = [settings.whole("people", n, 1) for n in np.ravel(np.array(self.people, object))]
        totals = design_grid(model, self.trials if self.trials is not None else 0)
        names, in_group = design_labels(model, totals), group_trees(model, self.groups)
        for people in dict.fromkeys(sizes):
            for k, design in enumerate(totals):
                labels = {"people": people} | {str(x.name): x.tolist()[k] for x in names}
                if isinstance(self.truth, str):
                    table = _any_counts(model, np.repeat(design * in_group, people, 0))
                    recipe = digest("prior", frame_digest(table, index=True))
                    yield labels, recipe, _FromPrior(Loaded(table, _ID))
                else:
                    trials = dict(zip(model.trees, design.tolist(), strict=True))
                    population = as_population(self.truth)
                    study = _FromPopulation(
                        model, population, people, trials, self.groups, self.slopes or {}
                    )
                    yield labels, study.recipe(), study


def _any_counts(model: Model, totals: np.ndarray) -> pd.DataFrame:
    """Put each tree's trials into its first possible category. Only their numbers are used."""
    counts = np.zeros((len(totals), len(model.categories)), dtype=np.int64)
    chances = model.evaluator.probabilities(np.full(len(model.parameters), 0.5))
    for k in range(len(model.trees)):
        counts[:, np.argmax((model.evaluator.tree_of_category == k) & (chances > 0))] = totals[:, k]
    return pd.DataFrame(counts, pd.RangeIndex(1, len(totals) + 1, name=_ID), model.categories)


@dataclass(frozen=True, eq=False)
class _Replication:
    labels: Labels
    digest: str
    shape: str
    study: "_FromPopulation | _FromPrior"

    def packed(self) -> Loadable:
        return self

    def load(self, model: Model, family: Family[Any], seed: int) -> Loaded:
        if isinstance(self.study, _FromPrior):
            return self.study.draw(model, family, np.random.default_rng([seed, 1]))
        return self.study.draw(model, family, seed_of(self.digest))


@dataclass(frozen=True, eq=False)
class _FromPopulation:
    model: Model
    population: Population
    people: int
    trials: Mapping[str, int]
    groups: Groups | None
    slopes: Slopes

    def recipe(self) -> str:
        """Hash the numbers as given: what is computed from them may differ between machines."""
        self.population.traits(self.model)
        given = [self.population.sigma, self.population.correlation]
        spread = [
            sorted((str(n), float(x)) for n, x in own.items())
            if hasattr(own, "items")
            else float(own)
            for own in given
        ]
        mean = one_point(self.model, self.population.mean).tolist()
        design = self.people, self.trials, group_trees(self.model, self.groups).tolist()
        return digest(model_digest(self.model), mean, spread, design, str(self.slopes))

    def draw(self, fitted: Model, family: Family[Any], seed: int) -> Loaded:
        model = self.model
        table = simulate(
            model,
            self.population,
            self.trials,
            people=self.people,
            groups=self.groups,
            slopes=self.slopes,
            seed=seed,
        )
        own = [f"true_{name}" for name in model.parameters]
        people = _all_parameters(model, table[own].to_numpy())
        table, modelled = table.drop(columns=own), set()
        if self.slopes:
            component = prepare(fitted, table, family, _ID).populations[0].component
            sources = {name: component.naming.aliases.get(name, name) for name in model.parameters}
            slopes = component.predictors.slopes
            modelled = {(n, x.term) for x in slopes for n in sources if sources[n] == x.parameter}
        return Loaded(table, _ID, self._truth(family, modelled), people)

    def _truth(
        self, family: Family[Any], modelled: Collection[tuple[str, str]]
    ) -> dict[str, float]:
        """A covariate that the family leaves out adds to the people's differences."""
        names = self.model.parameters
        mu, sigma, root = self.population.traits(self.model)
        covariates = dict.fromkeys(x for own in self.slopes.values() for x in own)
        pairs = [(name, x) for name in names for x in covariates]
        beta = np.reshape([self.slopes.get(n, {}).get(x, 0.0) for n, x in pairs], (len(names), -1))
        left_out = beta * np.reshape([pair not in modelled for pair in pairs], beta.shape)
        factor = np.hstack([sigma[:, None] * root, left_out])
        spread = np.hypot(sigma, np.linalg.norm(left_out, axis=1))
        mean = ndtr(mu / np.sqrt(1 + sigma**2 + (beta**2).sum(axis=1)))
        known = {
            "median": dict(zip(names, ndtr(mu), strict=True)),
            "mean": dict(zip(names, mean, strict=True)),
        }
        within = family.family if isinstance(family, Mixture) else family
        # Other populations have a mu and a sigma too, on another scale.
        if getattr(within, "population", "probit") == "probit":
            known |= {
                "mu": dict(zip(names, mu, strict=True)),
                "sigma": dict(zip(names, spread, strict=True)),
                "rho": {
                    f"{names[i]}, {names[j]}": factor[i] @ factor[j] / (spread[i] * spread[j])
                    for i, j in combinations(np.flatnonzero(spread), 2)
                },
                "beta": dict(zip(map(", ".join, pairs), beta.ravel(), strict=True)),
            }
        reported = {n: (list(own), np.array(list(own.values()))) for n, own in known.items() if own}
        rows = summary_rows(Naming({MAIN: self.model}), reported)
        return {label: float(value) for label, value in rows.items()}


@dataclass(frozen=True, eq=False)
class _FromPrior:
    design: Loaded

    def draw(self, model: Model, family: Family[Any], rng: np.random.Generator) -> Loaded:
        joint = Joint(prepare(model, self.design.counts, family, self.design.id))
        if joint.job.classes:
            raise SpecificationError(
                "The labels of latent classes are arbitrary, so they have no true values."
            )
        values = joint.draw_prior(1, rng)
        block = next(Source(joint, values, np.arange(1)).blocks(rng))
        counts = block.simulate(block.draw_components(rng), rng)[0]
        table = joint.labels.reset_index(drop=True).join(
            pd.DataFrame(counts, None, model.categories)
        )
        truth = {label: float(x[0]) for label, x in joint.quantities(values).items()}
        reported_as_drawn = len(block.thetas) == 1 and not joint.job.rows.crossed
        people = _all_parameters(model, block.thetas[0][0]) if reported_as_drawn else None
        return Loaded(table, str(joint.ids.name), truth, people)


def _all_parameters(model: Model, theta: Floats) -> pd.DataFrame:
    return pd.DataFrame(model.expand(theta), columns=model.all_parameters)
