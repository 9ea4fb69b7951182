"""Whole-report working memory: the analyses and observer models of Cuthbert et al. (2024).

Angles are radians throughout. The figures are in `mptstan.whole_report.plots`.
"""

from mptstan.whole_report.analysis import Analysis, analyse
from mptstan.whole_report.attraction import bias, bias_points
from mptstan.whole_report.dependence import divergences, relative_distances
from mptstan.whole_report.observers.base import Inference
from mptstan.whole_report.observers.hierarchical import EnsembleInference, HierarchicalObserver
from mptstan.whole_report.observers.mixture import MixtureInference, MixtureObserver
from mptstan.whole_report.precision import resultant_lengths, von_mises_fits
from mptstan.whole_report.reading import read_conditions, read_trials
from mptstan.whole_report.runs import component_counts
from mptstan.whole_report.simulation import simulate
from mptstan.whole_report.stan import TrialDraws, sample, stan_code, stan_data
from mptstan.whole_report.tasks import Task, displays
from mptstan.whole_report.trials import Trials, combine
from mptstan.whole_report.variance import anova, anovas

__all__ = [
    "Analysis",
    "EnsembleInference",
    "HierarchicalObserver",
    "Inference",
    "MixtureInference",
    "MixtureObserver",
    "Task",
    "TrialDraws",
    "Trials",
    "analyse",
    "anova",
    "anovas",
    "bias",
    "bias_points",
    "combine",
    "component_counts",
    "displays",
    "divergences",
    "read_conditions",
    "read_trials",
    "relative_distances",
    "resultant_lengths",
    "sample",
    "simulate",
    "stan_code",
    "stan_data",
    "von_mises_fits",
]
