"""The grid over a source's mean and concentration, and what one observation makes of it.

A source is the ensemble, or a mixture's component. Given its (mu, kappa), an item's value
integrates out in closed form through z = kappa * exp(i mu) + kappa_obs * exp(i x).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline, make_interp_spline
from scipy.special import i0e

from mptstan.model import Floats
from mptstan.whole_report.circle import TURN, mean_cosine, wrap
from mptstan.whole_report.observers.priors import Rule

# With n nodes, a von Mises curve's integral is off by about exp(-n^2 / (2 kappa)): here 1e-7.
_NODES_PER_ROOT = 5.7
_SPARE_NODES = 6


def nodes_for(concentration: float) -> int:
    """Return how many equally spaced angles integrate a curve of this concentration."""
    return math.ceil(_NODES_PER_ROOT * math.sqrt(concentration)) + _SPARE_NODES


def centres(count: int) -> Floats:
    """Cut the circle into equal cells from -pi to pi, and return their middles."""
    return (np.arange(count) + 0.5) * TURN / count - np.pi


@dataclass(frozen=True, eq=False)
class Grid:
    """Equally spaced means, crossed with a rule's concentrations."""

    mu: Floats
    rule: Rule
    kappa_obs: float
    refine: float

    @property
    def size(self) -> int:
        return len(self.mu) * len(self.rule.kappa)

    def likelihood(self, x: Floats) -> Floats:
        """Return (trial, item, mu, kappa): each x's density, as a multiple of the uniform one."""
        return self._splines[0](self._distances(x))

    def item_means(self, x: Floats, sources: Floats) -> Floats:
        """Return each item's posterior circular mean, given the posterior of its source."""
        pulls = self._splines[1](self._distances(x)).reshape(*x.shape, self.size, 2)
        resultant = (sources.reshape(len(x), -1, 1, self.size) @ pulls)[:, :, 0]
        return wrap(x + np.arctan2(resultant[..., 1], resultant[..., 0]))

    def source_means(self, sources: Floats) -> Floats:
        """Return the posterior circular mean of mu."""
        return np.asarray(np.angle(sources.sum(axis=-1) @ np.exp(1j * self.mu)))

    def _distances(self, x: Floats) -> Floats:
        return wrap(self.mu - x[..., None])

    @cached_property
    def _splines(self) -> tuple[BSpline[Any], BSpline[Any]]:
        """Tabulate by mu - x. A spline costs a tenth of the Bessel functions that it stands for."""
        count = math.ceil(self.refine * (400 + 25 * self.kappa_obs))
        distance = np.linspace(-np.pi - 0.05, np.pi + 0.05, count)
        kappa = self.rule.kappa
        z: NDArray[np.complex128] = kappa * np.exp(1j * distance[:, None]) + self.kappa_obs
        length = np.abs(z)
        # |z| - kappa - kappa_obs, in a form that loses no digits when kappa is huge.
        fall = 2 * kappa * self.kappa_obs * (np.cos(distance[:, None]) - 1)
        fall /= length + kappa + self.kappa_obs
        density = np.exp(fall) * i0e(length) / (i0e(kappa) * i0e(self.kappa_obs))
        pull = mean_cosine(length) * np.exp(1j * np.angle(z))
        return (
            make_interp_spline(distance, density),
            make_interp_spline(distance, np.stack([pull.real, pull.imag], axis=-1)),
        )
