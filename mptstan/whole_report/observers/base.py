"""What both observer models do alike: choose a grid, and work through trials in batches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.model import Floats
from mptstan.whole_report.circle import as_displays
from mptstan.whole_report.limits import MAX_KAPPA_OBS, MIN_KAPPA_OBS
from mptstan.whole_report.observers import density
from mptstan.whole_report.observers.grid import Grid, centres, nodes_for
from mptstan.whole_report.observers.priors import KAPPA_MAX, Rule

type Fields = dict[str, NDArray[Any]]

ESTIMATES = ("mean", "mode")
_VALUES_PER_BATCH = 2**20


@dataclass(frozen=True, eq=False)
class Inference:
    """What an observer concludes. Each array has a row for each trial, and angles are radians.

    Attributes
    ----------
    items
        Each item's posterior circular mean, or its mode.
    log_evidence
        The log of the observations' marginal density.
    """

    items: Floats
    log_evidence: Floats


@dataclass(frozen=True)
class Observer[Result: Inference](ABC):
    """A model of how noisy observations of a display become estimates of its items."""

    kappa_obs: float
    _: KW_ONLY
    estimate: str = "mean"
    refine: float = 1

    name: ClassVar[str]
    max_set_size: ClassVar[int]
    _least_nodes: ClassVar[int] = 0

    def __post_init__(self) -> None:
        _between("kappa_obs", self.kappa_obs, MIN_KAPPA_OBS, MAX_KAPPA_OBS)
        _between("refine", self.refine, 1, 4)
        settings.choice("estimate", self.estimate, ESTIMATES)

    def infer(self, observations: ArrayLike) -> Result:
        """Integrate the posterior of every trial.

        Parameters
        ----------
        observations
            Noisy observations in radians, of shape (trials, items), or of one trial's items.
        """
        x = as_displays(observations, "observations")
        grid = self._grid_for(x, for_density=self.estimate == "mode")
        found: Fields = {}
        for rows in self._batches(x, grid):
            for name, values in self._infer(grid, x[rows]).items():
                if name not in found:
                    found[name] = np.empty((len(x), *values.shape[1:]), dtype=values.dtype)
                found[name][rows] = values
        return self._result(found)

    def density(self, observations: ArrayLike, angles: ArrayLike) -> Floats:
        """Return each item's posterior density at `angles`, as (trials, items, angles)."""
        x, at = as_displays(observations, "observations"), as_displays(angles, "angles").ravel()
        grid = self._grid_for(x, for_density=True)
        logs = [
            density.log_densities(grid, x[rows], self._sources(grid, x[rows]), at)
            for rows in self._batches(x, grid)
        ]
        return np.exp(np.concatenate(logs))

    def check_set_size(self, set_size: int) -> None:
        """Refuse a set size past the model's limit."""
        if set_size > self.max_set_size:
            raise SpecificationError(
                f"A set size of {set_size} is past the limit of {self.max_set_size} items for "
                f"integrating the {self.name} model. whole_report.sample runs it in Stan, a "
                "trial at a time."
            )

    def _grid_for(self, x: Floats, *, for_density: bool) -> Grid:
        self.check_set_size(x.shape[1])
        return _grid(self, x.shape[1], for_density)

    def _batches(self, x: Floats, grid: Grid) -> Iterator[slice]:
        step = max(1, _VALUES_PER_BATCH // (grid.size * self._grids_per_trial(x.shape[1])))
        return (slice(start, start + step) for start in range(0, len(x), step))

    def _items(self, grid: Grid, x: Floats, sources: Floats) -> Floats:
        if self.estimate == "mode":
            return density.modes(grid, x, sources)
        return grid.item_means(x, sources)

    @abstractmethod
    def _rule(self, set_size: int) -> Rule:
        """The prior on a source's concentration."""

    @abstractmethod
    def _grids_per_trial(self, set_size: int) -> int:
        """How many copies of the grid one trial needs at a time."""

    @abstractmethod
    def _sources(self, grid: Grid, x: Floats) -> Floats:
        """The posterior of each item's source, as (trial, item or 1, mu, kappa)."""

    @abstractmethod
    def _infer(self, grid: Grid, x: Floats) -> Fields:
        """The result's fields for one batch."""

    @abstractmethod
    def _result(self, fields: Fields) -> Result: ...


def check_observer(observer: object) -> None:
    if not isinstance(observer, Observer):
        found = "its class" if isinstance(observer, type) else f"a {type(observer).__name__}"
        raise SpecificationError(
            f"Give an observer, such as whole_report.MixtureObserver(kappa_obs=10), not {found}."
        )


@lru_cache(maxsize=4)
def _grid(observer: Observer[Any], set_size: int, for_density: bool) -> Grid:
    """Resolve the sharpest posterior of mu: that of identical observations of a tight source."""
    rule = observer._rule(set_size)
    sharpest = set_size / (1 / observer.kappa_obs + 1 / rule.kappa[-1])
    if for_density:
        # Interpolating a curve takes twice the nodes that integrating it does.
        sharpest = max(4 * sharpest, sharpest + 2 * KAPPA_MAX)
    count = math.ceil(observer.refine * max(nodes_for(sharpest), observer._least_nodes))
    return Grid(centres(count), rule, observer.kappa_obs, observer.refine)


def _between(name: str, value: object, least: float, most: float) -> None:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise SpecificationError(f"{name} must be a number from {least} to {most}, not {value!r}.")
