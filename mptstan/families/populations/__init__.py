"""How people's parameters in one model are distributed: the parts of which families are made.

Each population names its file of macros in `stan_templates/parts`.
"""

from mptstan.families.populations.base import Labelled, Population, read_variable
from mptstan.families.populations.beta import BetaPopulation
from mptstan.families.populations.independent import Common, Independent
from mptstan.families.populations.probit import Probit
from mptstan.families.populations.truncated_normal import TruncatedNormal

__all__ = [
    "BetaPopulation",
    "Common",
    "Independent",
    "Labelled",
    "Population",
    "Probit",
    "TruncatedNormal",
    "read_variable",
]
