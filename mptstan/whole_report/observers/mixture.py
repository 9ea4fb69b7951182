"""The Bayesian finite mixture: each item comes from one of as many components as there are items.

With the mixing weights integrated out, an assignment of items to components weighs the product
of a factor for each component, which depends only on the subset that it holds.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import poch

from mptstan import settings
from mptstan.model import Floats, Ints
from mptstan.whole_report.circle import TURN
from mptstan.whole_report.limits import MAX_MIXTURE_SET_SIZE
from mptstan.whole_report.observers import ordered, subsets
from mptstan.whole_report.observers.base import Fields, Inference, Observer
from mptstan.whole_report.observers.grid import Grid
from mptstan.whole_report.observers.priors import PRIORS, Rule, mixture_rule

TARGETS = ("ordered", "invariant")


@dataclass(frozen=True, eq=False)
class MixtureInference(Inference):
    """The mixture's `Inference`.

    Attributes
    ----------
    component_mean, component_kappa, component_weight
        Of the component that the authors' rule assigns to each item. They change when a display
        is rotated, as the rule cuts the circle at pi.
    component_count
        How many different components that rule assigns.
    invariant_mean
        The posterior circular mean of each item's own component, which turns with the display.
    occupied
        The posterior mean of the number of components that hold an item.
    """

    component_mean: Floats
    component_kappa: Floats
    component_weight: Floats
    component_count: Ints
    invariant_mean: Floats
    occupied: Floats


@dataclass(frozen=True, eq=False)
class _Posterior:
    blocks: Floats
    """(subset, trial, mu, kappa): the factor of a component that holds just these items."""
    sources: Floats
    beta: Floats
    log_evidence: Floats
    occupied: Floats


@dataclass(frozen=True, kw_only=True)
class MixtureObserver(Observer[MixtureInference]):
    """The Bayesian finite mixture model of Cuthbert et al. (2024).

    Parameters
    ----------
    kappa_obs, estimate, refine
        As for `HierarchicalObserver`.
    prior
        "published" gives the paper's results: flat Dirichlet weights, and each concentration the
        product of a Gamma(10, 1) and a Gamma(1, 1) variable. "text_rate" and "text_scale" follow
        the paper's text: Dirichlet(1 / K) weights, and Gamma(1, beta) concentrations with one
        beta ~ Gamma(1, 1), which is read as a rate or as a scale.
    target
        What simulated reports are regressed on: the "ordered" `component_mean` of the authors'
        rule, or the "invariant" one.
    """

    prior: str = "published"
    target: str = "ordered"

    name: ClassVar[str] = "mixture"
    max_set_size: ClassVar[int] = MAX_MIXTURE_SET_SIZE
    # The ordered rule cuts the circle, so its error falls only with the square of the spacing.
    _least_nodes: ClassVar[int] = 36

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.choice("prior", self.prior, PRIORS)
        settings.choice("target", self.target, TARGETS)

    def dirichlet(self, set_size: int) -> float:
        """Return the parameter of the mixing weights' prior."""
        return 1.0 if self.prior == "published" else 1 / set_size

    def _rule(self, set_size: int) -> Rule:
        return mixture_rule(self.prior, set_size, self.kappa_obs, self.refine)

    def _grids_per_trial(self, set_size: int) -> int:
        return int(2**set_size + 4 * set_size)

    def _sources(self, grid: Grid, x: Floats) -> Floats:
        return self._posterior(grid, x).sources

    def _infer(self, grid: Grid, x: Floats) -> Fields:
        n = x.shape[1]
        posterior, alpha = self._posterior(grid, x), self.dirichlet(n)
        items = self._items(grid, x, posterior.sources)
        weights = (alpha + subsets.membership(n).sum(axis=0)) / (n * alpha + n)
        labelled = ordered.ordered_components(grid, posterior.blocks, posterior.beta, weights, n)
        labels = ordered.assigned(items, *labelled)
        mean, kappa, weight = (np.take_along_axis(own, labels, axis=1) for own in labelled)
        return {
            "items": items,
            "log_evidence": posterior.log_evidence,
            "component_mean": mean,
            "component_kappa": kappa,
            "component_weight": weight,
            "component_count": 1 + np.count_nonzero(np.diff(np.sort(mean)), axis=1),
            "invariant_mean": grid.source_means(posterior.sources),
            "occupied": posterior.occupied,
        }

    def _result(self, fields: Fields) -> MixtureInference:
        return MixtureInference(**fields)

    def _posterior(self, grid: Grid, x: Floats) -> _Posterior:
        n, rule = x.shape[1], grid.rule
        holds, alpha = subsets.membership(n), self.dirichlet(n)
        blocks = subsets.products(grid.likelihood(x).swapaxes(0, 1))
        blocks *= poch(alpha, holds.sum(axis=0))[:, None, None, None]

        # These are (subset, trial, beta): one component's factor, and that of all the others.
        cell = np.full(len(grid.mu), 1 / len(grid.mu))
        one = cell @ blocks @ rule.given_beta.T
        others = subsets.powers(one, n - 1)[-1][::-1] * rule.beta_mass
        joint = one * others
        total = joint.sum(axis=(0, 2))

        # Any of the n components can be the one that holds a subset.
        share = others @ rule.given_beta * (n * cell[0] / total)[:, None]
        sources = np.tensordot(holds, blocks * share[:, :, None], axes=1).swapaxes(0, 1)
        return _Posterior(
            blocks,
            np.ascontiguousarray(sources),
            joint.sum(axis=0) / total[:, None],
            np.log(total / poch(n * alpha, n)) - n * np.log(TURN),
            n * joint[1:].sum(axis=(0, 2)) / total,
        )
