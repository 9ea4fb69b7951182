"""Truncated normal distributions of people's probabilities."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from mptstan import priors as p
from mptstan.errors import SpecificationError
from mptstan.families.blocks import LOG_ROOT_2PI, Values
from mptstan.families.component import Component
from mptstan.families.populations.base import (
    Labelled,
)
from mptstan.families.populations.bounded import Bounded, Pair, probit_normal
from mptstan.families.populations.effects import inside
from mptstan.families.prior_book import PriorBook, PriorVector
from mptstan.model import Floats


class TruncatedNormal(Bounded):
    """Normal distributions cut to (0, 1), whose means may differ by `eps` between two conditions.

    As in Lee, Mistry & Menon (2022), a person's values in the conditions are independent.
    """

    def __init__(self, component: Component, book: PriorBook, condition: str | None) -> None:
        super().__init__(component, book, condition)
        keys = self._labels
        self._vectors = {
            "mu": book.vector("mu", keys, p.Uniform(0, 1)),
            "sigma": book.vector("sigma", keys, p.Uniform(0, 1)),
        }
        if condition is not None:
            self._vectors["eps"] = book.vector("eps", keys, p.Normal(0, 0.3))
        if (self._vectors["mu"].bounds[0] >= 1).any():
            raise SpecificationError("The truncated normal's mu lies between 0 and 1.")

    @cached_property
    def _priors(self) -> dict[str, tuple[list[str], PriorVector, Floats]]:
        bounds = {
            "mu": self._vectors["mu"].bounds.clip(0, 1),
            "sigma": self._vectors["sigma"].bounds,
            "eps": np.outer([-1, 1], [np.inf] * len(self._labels)),
        }
        return {
            name: ([f"{name}[{label}]" for label in self._labels], vector, bounds[name])
            for name, vector in self._vectors.items()
        }

    def context(self) -> dict[str, object]:
        return super().context() | {"kind": "truncated_normal"}

    def _numbers(self, values: Values) -> Pair:
        mu, sigma = self._get(values, "mu"), self._get(values, "sigma")
        if self.condition is not None:
            half = self._get(values, "eps") / 2
            mu, sigma = np.hstack([mu - half, mu + half]), np.tile(sigma, 2)
        return self._by_group(mu), self._by_group(sigma)

    def _moments(self, numbers: Pair) -> Pair:
        mu, sigma = numbers
        ends, log_mass = np.array([-mu, 1 - mu]) / sigma, _log_mass(mu, sigma)
        heights = np.exp(-(ends**2) / 2 - LOG_ROOT_2PI - log_mass)
        shift = heights[0] - heights[1]
        variance = 1 + ends[0] * heights[0] - ends[1] * heights[1] - shift**2
        return (mu + sigma * shift).clip(0, 1), sigma * np.sqrt(variance.clip(0))

    def _quantile(self, numbers: Pair, probability: Floats | float) -> Floats:
        """Mirrored so that the mean lies above 1/2, and the range in the accurate lower tail."""
        mu, sigma = numbers
        high, far = mu >= 0.5, 0.5 + abs(mu - 0.5)
        with np.errstate(divide="ignore"):
            inner = np.log(np.where(high, probability, 1 - probability)) + _log_mass(mu, sigma)
        x = far + sigma * special.ndtri_exp(np.logaddexp(special.log_ndtr(-far / sigma), inner))
        return np.asarray(np.where(high, x, 1 - x).clip(0, 1))

    def _log_density(self, numbers: Pair, latent: Floats) -> Floats:
        mu, sigma = numbers
        constant = np.log(sigma) + LOG_ROOT_2PI + _log_mass(mu, sigma)
        return np.asarray(-(((special.ndtr(latent) - mu) / sigma) ** 2) / 2 - constant)

    def _terms(self, numbers: Pair, latent: Floats) -> tuple[Pair, Pair]:
        mu, sigma = numbers
        origin = mu.mean(axis=0)  # From 0, a small SD would make the two terms cancel.
        x = special.ndtr(latent) - origin
        return ((mu - origin) / sigma**2, -0.5 / sigma**2), (x, x**2)

    def _observation(self) -> Pair:
        """As probabilities: the probit scale would magnify a narrow population that nears 1."""
        people, centre = self.approximation.people, self._approximate_centre
        before = probit_normal(centre, people.sigma)
        after = probit_normal(centre + people.effects, people.variances**0.5)
        known, unknown = (1 / (x.var(axis=0) + 1e-12) for x in [after, before])
        precision = (known - unknown).clip(1e-2 * unknown)
        return after.mean(0) + (after - before).mean(0) * unknown / precision, precision

    def _start(self, mean: Floats, sd: Floats) -> dict[str, ArrayLike]:
        return {
            "mu": inside(mean.mean(axis=0), self._priors["mu"][2]),
            "sigma": inside(sd.mean(axis=0), self._priors["sigma"][2]),
            "eps": mean[-1] - mean[0],
        }

    def own_quantities(self, values: Values) -> dict[str, Labelled]:
        return {name: Labelled(self._labels, self._get(values, name)) for name in self._vectors}


def _log_mass(mu: Floats, sigma: Floats) -> Floats:
    """Return the log of a normal distribution's mass between 0 and 1."""
    distance = abs(mu - 0.5)
    upper, lower = (special.log_ndtr((end - distance) / sigma) for end in [0.5, -0.5])
    return np.asarray(upper + np.log(-np.expm1(lower - upper)))
