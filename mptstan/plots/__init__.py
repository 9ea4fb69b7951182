"""Figures. Each function takes `ax`, returns the axes it drew on, and never calls `show`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mptstan.plots.densities import prior_posterior as prior_posterior
    from mptstan.plots.intervals import estimates as estimates
    from mptstan.plots.intervals import people as people
    from mptstan.plots.mixtures import membership as membership
    from mptstan.plots.pairs import conditions as conditions
    from mptstan.plots.pairs import scatter as scatter
    from mptstan.plots.predictions import predicted as predicted
    from mptstan.plots.predictions import predicted_people as predicted_people
    from mptstan.plots.shares import attribution as attribution
    from mptstan.plots.slopes import weights as weights
    from mptstan.plots.trees import tree as tree

# Names load on first use, so that importing the package does not import Matplotlib.
_HOMES = {
    "tree": "trees",
    "estimates": "intervals",
    "people": "intervals",
    "scatter": "pairs",
    "conditions": "pairs",
    "membership": "mixtures",
    "prior_posterior": "densities",
    "weights": "slopes",
    "predicted": "predictions",
    "predicted_people": "predictions",
    "attribution": "shares",
}

__all__ = [*_HOMES]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(f"mptstan.plots.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'mptstan.plots' has no attribute '{name}'")
