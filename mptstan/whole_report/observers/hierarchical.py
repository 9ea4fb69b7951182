"""The hierarchical Bayesian model: all items come from one ensemble."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mptstan.model import Floats
from mptstan.whole_report.circle import TURN
from mptstan.whole_report.limits import MAX_SET_SIZE
from mptstan.whole_report.observers.base import Fields, Inference, Observer
from mptstan.whole_report.observers.grid import Grid
from mptstan.whole_report.observers.priors import Rule, uniform_rule


@dataclass(frozen=True, eq=False)
class EnsembleInference(Inference):
    """The hierarchical model's `Inference`.

    Attributes
    ----------
    ensemble_mean, ensemble_kappa
        The posterior circular mean of mu, and the posterior mean of kappa.
    """

    ensemble_mean: Floats
    ensemble_kappa: Floats


@dataclass(frozen=True)
class HierarchicalObserver(Observer[EnsembleInference]):
    """The hierarchical Bayesian model of Cuthbert et al. (2024).

    Items are von Mises around a uniform mean, with a concentration that is uniform up to 100.

    Parameters
    ----------
    kappa_obs
        The concentration of the von Mises noise on each observation.
    estimate
        "mean" for the posterior circular mean, as in the published results, or "mode", as in the
        paper's text.
    refine
        Multiplies the number of nodes on every axis of the grid, to check the accuracy.
    """

    name: ClassVar[str] = "hierarchical"
    max_set_size: ClassVar[int] = MAX_SET_SIZE

    def _rule(self, set_size: int) -> Rule:
        return uniform_rule(set_size, self.refine)

    def _grids_per_trial(self, set_size: int) -> int:
        return 8 * set_size

    def _sources(self, grid: Grid, x: Floats) -> Floats:
        return _posterior(grid, x)[0]

    def _infer(self, grid: Grid, x: Floats) -> Fields:
        ensemble, log_evidence = _posterior(grid, x)
        return {
            "items": self._items(grid, x, ensemble),
            "log_evidence": log_evidence,
            "ensemble_mean": grid.source_means(ensemble)[:, 0],
            "ensemble_kappa": ensemble.sum(axis=(1, 2)) @ grid.rule.kappa,
        }

    def _result(self, fields: Fields) -> EnsembleInference:
        return EnsembleInference(**fields)


def _posterior(grid: Grid, x: Floats) -> tuple[Floats, Floats]:
    joint = grid.likelihood(x).prod(axis=1, keepdims=True) * grid.rule.given_beta[0]
    total = joint.sum(axis=(2, 3), keepdims=True)
    return joint / total, np.log(total.ravel() / len(grid.mu)) - x.shape[1] * np.log(TURN)
