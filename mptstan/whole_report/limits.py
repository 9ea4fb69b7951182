"""Limits of the whole-report analyses. `docs/whole-report.md` states them for users."""

MAX_SET_SIZE = 20
MAX_MIXTURE_SET_SIZE = 10
"""The mixture's time triples with each item."""
MIN_KAPPA_OBS = 0.1
MAX_KAPPA_OBS = 200
"""Its densities reach down to exp(-2 * kappa_obs), which must fit a float."""
MAX_DISCRETE_VALUES = 24
MAX_DISPLAYS = 10**7
MAX_CONDITIONS = 12
"""In a figure."""
