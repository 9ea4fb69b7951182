"""A population of people who differ, and tables of counts simulated from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import SpecificationError, suggestion
from mptstan.model import Floats, Model
from mptstan.model.model import check_model
from mptstan.model.values import has_names
from mptstan.planning.designs import Groups, Trials, group_trees, one_design

type Slopes = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Population:
    """People whose parameters are multivariate normal on the probit scale (Klauer, 2010).

    Attributes
    ----------
    mean
        Each free parameter's mean over people, as a probability: `mean[a]` of a hierarchical fit.
    sigma
        Standard deviations on the probit scale: one for all parameters, or a mapping in which a
        parameter that is left out is the same for everyone.
    correlation
        Correlations on the probit scale: one for all pairs, or a mapping such as
        `{("a", "u"): 0.5}` in which a pair that is left out is uncorrelated.
    """

    mean: Mapping[str, float]
    sigma: float | Mapping[str, float]
    correlation: float | Mapping[tuple[str, str], float] = 0.0

    def draw(
        self,
        model: Model,
        shape: tuple[int, ...],
        rng: np.random.Generator,
        shift: Floats | float = 0.0,
    ) -> Floats:
        """Return random people's parameters, `(*shape, free)`, with `shift` on the traits."""
        from scipy.special import ndtr

        mu, sigma, root = self.traits(model)
        normal = rng.standard_normal((*shape, len(mu))) @ root
        varying = ndtr(mu + sigma * normal + shift)
        return np.where((sigma > 0) | (shift != 0), varying, one_point(model, self.mean))

    def traits(self, model: Model) -> tuple[Floats, Floats, Floats]:
        """Return the probit traits' means and SDs, and the square root of their correlations."""
        from scipy.special import ndtri

        mean, sigma = one_point(model, self.mean), self._sigmas(model)
        return ndtri(mean) * np.sqrt(1 + sigma**2), sigma, self._root(model)

    def _sigmas(self, model: Model) -> Floats:
        given: Any = self.sigma
        by_name = given if has_names(given) else dict.fromkeys(model.parameters, given)
        sigma = np.zeros(len(model.parameters))
        for name, value in by_name.items():
            if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
                raise SpecificationError(
                    f'The sigma of "{name}" must be one number, 0 or more, not {value!r}.'
                )
            if value and any(name in pair for pair in model.orders):
                raise SpecificationError(
                    f'"{name}" is in an order, which people who differ could break. Write an order '
                    f'such as "a < b" as "a = s * b", and give s a mean and a sigma.'
                )
            sigma[_place(model, name)] = value
        return sigma

    def _root(self, model: Model) -> Floats:
        matrix = np.eye(len(model.parameters))
        if isinstance(self.correlation, Mapping):
            for pair, value in self.correlation.items():
                if not isinstance(pair, tuple) or len(set(pair)) != 2:
                    raise SpecificationError(f"A correlation is of two parameters, not {pair!r}.")
                if not isinstance(value, Real):
                    raise SpecificationError(f"A correlation is a number, not {value!r}.")
                i, j = (_place(model, name) for name in pair)
                matrix[i, j] = matrix[j, i] = value
        elif isinstance(self.correlation, Real):
            matrix = np.where(matrix == 1, 1, self.correlation)
        else:
            raise SpecificationError(
                'The correlation is one number, or a mapping such as {("a", "u"): 0.5}.'
            )
        if np.isfinite(matrix).all():
            values, axes = np.linalg.eigh(matrix)
            if (values > -1e-10).all():
                return np.asarray(axes * np.sqrt(np.maximum(values, 0)) @ axes.T)
        raise SpecificationError("No population has these correlations. Move them towards 0.")


type Truth = Mapping[str, float] | Population


def simulate(
    model: Model,
    truth: Truth,
    trials: Trials,
    *,
    people: int = 1,
    groups: Groups | None = None,
    slopes: Slopes | None = None,
    seed: settings.Seed = None,
) -> pd.DataFrame:
    """Simulate a table of counts, with a row for each person.

    Parameters
    ----------
    model
        The model that generates the data.
    truth
        Values of the free parameters, or a `Population`. With a population, the table also holds
        each person's values, in columns such as `true_c`.
    trials
        Each person's trials in each tree, or a mapping from tree to trials.
    people
        The number of people, in each group if there are groups.
    groups
        For a design between people, the trees of each group. By default everyone has all trees.
    slopes
        Such as `{"a": {"age": 0.3}}`: people get a column `age` of z-scores, and the probit of `a`
        rises by 0.3 with each SD. `truth` is then that of people with average covariates.
    seed
        Makes the table repeatable.
    """
    check_model(model)
    rng = settings.generator(seed)
    in_group = group_trees(model, groups)
    totals = np.repeat(one_design(model, trials) * in_group, settings.whole("people", people, 1), 0)
    index = pd.RangeIndex(1, len(totals) + 1, name="participant")
    if slopes:
        truth = as_population(truth)
        covariates, shift = _covariates(model, slopes, index, rng)
        theta = truth.draw(model, (len(index),), rng, shift)
    else:
        theta = true_values(model, truth, len(index), rng)
    table = pd.DataFrame(model.evaluator.simulate(theta, totals, rng), index, model.categories)
    if slopes:
        table = covariates.join(table)
    if groups is not None:
        table.insert(0, "group", np.repeat(np.arange(1, len(in_group) + 1), people))
    if isinstance(truth, Population):
        table = table.join(pd.DataFrame(theta, index, model.parameters).add_prefix("true_"))
    return table


def as_population(truth: Truth) -> Population:
    return truth if isinstance(truth, Population) else Population(truth, 0.0)


def _covariates(
    model: Model, slopes: Slopes, index: pd.Index, rng: np.random.Generator
) -> tuple[pd.DataFrame, Floats]:
    """Return independent z-scores, and what they add to each person's traits."""
    lists = slopes.values() if isinstance(slopes, Mapping) else [None]
    numbers = [x for own in lists for x in (own.values() if isinstance(own, Mapping) else [None])]
    if not all(isinstance(x, Real) and np.isfinite(float(x)) for x in numbers):
        raise SpecificationError('slopes are given like {"a": {"age": 0.3}}.')
    names = list(dict.fromkeys(name for own in slopes.values() for name in own))
    taken = {index.name, "group", *model.categories, *(f"true_{p}" for p in model.parameters)}
    if len(index) < 2 or taken.intersection(names):
        raise SpecificationError("Covariates need several people, and names of their own.")
    weights = np.zeros((len(names), len(model.parameters)))
    for parameter, own in slopes.items():
        if any(parameter in pair for pair in model.orders):
            raise SpecificationError(f'"{parameter}" is in an order, which a slope could break.')
        weights[:, _place(model, parameter)] = [own.get(name, 0) for name in names]
    drawn = pd.DataFrame(rng.standard_normal((len(index), len(names))), index, names)
    scores = (drawn - drawn.mean()) / drawn.std()
    return scores, scores.to_numpy() @ weights


def true_values(model: Model, truth: Truth, n: int, rng: np.random.Generator) -> Floats:
    if isinstance(truth, Population):
        return truth.draw(model, (n,), rng)
    return np.tile(one_point(model, truth), (n, 1))


def one_point(model: Model, values: Mapping[str, float]) -> Floats:
    theta = model.theta(values)
    if theta.ndim > 1:
        raise SpecificationError("Give one value for each parameter here, not a list.")
    return theta


def _place(model: Model, name: str) -> int:
    if name not in model.parameters:
        hint = suggestion(name, model.parameters)
        raise SpecificationError(f'The model has no free parameter "{name}".{hint}')
    return model.parameters.index(name)
