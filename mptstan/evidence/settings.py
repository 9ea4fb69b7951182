"""Checks of the arguments that all public functions share."""

import warnings
from numbers import Integral, Real

from mptstan.errors import ConvergenceWarning, SpecificationError
from mptstan.results import Fit
from mptstan.results.access import checked_fit
from mptstan.results.record import EDITED_NOTE


def checked(fit: object, tolerance: object, seed: object) -> int:
    """Refuse bad arguments, and return the seed to use."""
    fit = checked_fit(fit)
    if EDITED_NOTE in fit.notes:
        raise SpecificationError(
            "The fit ran an edited Stan program, whose priors and likelihood are not known here."
        )
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) <= 1:
        raise SpecificationError(f"tolerance must be above 0 and at most 1, not {tolerance!r}.")
    if seed is None:
        return fit.seed
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise SpecificationError(f"seed must be a whole number from 0, not {seed!r}.")
    return int(seed)


def warn_unless_converged(fit: Fit) -> None:
    if not fit.converged:
        message = "The fit has not converged, so its evidence may be off by more than its error."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
