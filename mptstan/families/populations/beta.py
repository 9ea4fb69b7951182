"""Beta distributions of people's probabilities."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from mptstan import priors as p
from mptstan.families.blocks import Values
from mptstan.families.component import Component
from mptstan.families.populations.base import (
    Labelled,
)
from mptstan.families.populations.bounded import Bounded, Pair
from mptstan.families.prior_book import PriorBook, PriorVector
from mptstan.model import Floats


class BetaPopulation(Bounded):
    """The beta-MPT model (Smith & Batchelder, 2010), with both shapes above 1."""

    def __init__(self, component: Component, book: PriorBook) -> None:
        super().__init__(component, book, None)
        self._excess = book.vector("shape_minus_1", 2 * self._labels, p.Exponential(0.1))

    @property
    def _priors(self) -> dict[str, tuple[list[str], PriorVector, Floats]]:
        labels = [f"shape{nth}[{label}]" for nth in [1, 2] for label in self._labels]
        return {"excess": (labels, self._excess, self._excess.bounds)}

    def context(self) -> dict[str, object]:
        return super().context() | {"kind": "beta"}

    def _numbers(self, values: Values) -> Pair:
        first, second = np.split(1 + self._get(values, "excess"), 2, axis=1)
        return self._by_group(first), self._by_group(second)

    def _moments(self, numbers: Pair) -> Pair:
        total = numbers[0] + numbers[1]
        mean = numbers[0] / total
        return mean, np.sqrt(mean * (1 - mean) / (total + 1))

    def _quantile(self, numbers: Pair, probability: Floats | float) -> Floats:
        return np.asarray(special.betaincinv(*numbers, probability))

    def _log_density(self, numbers: Pair, latent: Floats) -> Floats:
        powers, logs = self._terms(numbers, latent)
        return np.asarray(powers[0] * logs[0] + powers[1] * logs[1] - special.betaln(*numbers))

    def _terms(self, numbers: Pair, latent: Floats) -> tuple[Pair, Pair]:
        logs = special.log_ndtr(latent), special.log_ndtr(-latent)
        return (numbers[0] - 1, numbers[1] - 1), logs

    def _start(self, mean: Floats, sd: Floats) -> dict[str, ArrayLike]:
        size = (mean * (1 - mean) / sd**2 - 1)[0].clip(None, 60)
        excess = (size * np.array([mean[0], 1 - mean[0]]) - 1).clip(0.2)
        return {"total": excess.sum(axis=0), "balance": excess[0] / excess.sum(axis=0)}

    def own_quantities(self, values: Values) -> dict[str, Labelled]:
        first, second = np.split(1 + self._get(values, "excess"), 2, axis=1)
        found = {"shape1": first, "shape2": second, "sd": self._moments((first, second))[1]}
        return {name: Labelled(self._labels, draws) for name, draws in found.items()}
