"""Multinomial processing tree models, written as equations and fitted with Stan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mptstan import batch as batch
    from mptstan import checks as checks
    from mptstan import effects as effects
    from mptstan import errors as errors
    from mptstan import evidence as evidence
    from mptstan import models as models
    from mptstan import multiverse as multiverse
    from mptstan import nback as nback
    from mptstan import plots as plots
    from mptstan import priors as priors
    from mptstan import whole_report as whole_report
    from mptstan.checks import compare_loo as compare_loo
    from mptstan.checks import prior_predictive as prior_predictive
    from mptstan.errors import MPTError as MPTError
    from mptstan.families import Family as Family
    from mptstan.families import Hierarchical as Hierarchical
    from mptstan.families import Individual as Individual
    from mptstan.families import Mixture as Mixture
    from mptstan.families import Regression as Regression
    from mptstan.io import read_data as read_data
    from mptstan.io import tabulate as tabulate
    from mptstan.io import write_data as write_data
    from mptstan.ml import compare as compare
    from mptstan.ml import fia_penalty as fia_penalty
    from mptstan.ml import fit_ml as fit_ml
    from mptstan.ml import population_test as population_test
    from mptstan.ml import refit as refit
    from mptstan.ml import select_models as select_models
    from mptstan.model import Model as Model
    from mptstan.planning import Population as Population
    from mptstan.planning import population_power as population_power
    from mptstan.planning import power as power
    from mptstan.planning import recover as recover
    from mptstan.planning import sample_size as sample_size
    from mptstan.planning import simulate as simulate
    from mptstan.results import Fit as Fit
    from mptstan.results import HierarchicalFit as HierarchicalFit
    from mptstan.results import IndividualFit as IndividualFit
    from mptstan.results import MixtureFit as MixtureFit
    from mptstan.results import RegressionFit as RegressionFit
    from mptstan.sampling import load as load
    from mptstan.sampling import sample as sample
    from mptstan.sampling import stan_code as stan_code

# Names load on first use, so that each task pays only for its own imports.
_SUBMODULES = [
    "batch",
    "checks",
    "effects",
    "errors",
    "evidence",
    "models",
    "multiverse",
    "nback",
    "plots",
    "priors",
    "whole_report",
]
_HOMES = {
    "MPTError": "errors",
    "Model": "model",
    "read_data": "io",
    "tabulate": "io",
    "write_data": "io",
    "Family": "families",
    "Hierarchical": "families",
    "Individual": "families",
    "Mixture": "families",
    "Regression": "families",
    "Fit": "results",
    "HierarchicalFit": "results",
    "IndividualFit": "results",
    "MixtureFit": "results",
    "RegressionFit": "results",
    "load": "sampling",
    "sample": "sampling",
    "stan_code": "sampling",
    "compare_loo": "checks",
    "prior_predictive": "checks",
    "compare": "ml",
    "fia_penalty": "ml",
    "fit_ml": "ml",
    "population_test": "ml",
    "refit": "ml",
    "select_models": "ml",
    "Population": "planning",
    "population_power": "planning",
    "power": "planning",
    "recover": "planning",
    "sample_size": "planning",
    "simulate": "planning",
}

__all__ = [*_SUBMODULES, *_HOMES]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"mptstan.{name}")
        if name in _HOMES:
            return getattr(import_module(f"mptstan.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'mptstan' has no attribute '{name}'")
