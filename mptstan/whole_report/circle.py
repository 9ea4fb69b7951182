"""Arithmetic on angles in radians."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import i0e, i1e

from mptstan.errors import DataError
from mptstan.model import Floats

TURN = 2 * np.pi
# What is left of a balanced display's resultant when its angles were saved with five digits.
_NO_DIRECTION = 1e-4


def wrap(angles: ArrayLike) -> Floats:
    """Map angles to (-pi, pi]."""
    return np.asarray(np.pi - (np.pi - np.asarray(angles, dtype=float)) % TURN)


def circular_mean(angles: Floats) -> Floats:
    """Average over the last axis. Angles that balance each other have no mean, and give NaN."""
    resultant = np.exp(1j * angles).mean(axis=-1)
    return np.where(np.abs(resultant) > _NO_DIRECTION, np.angle(resultant), np.nan)


def steps(angles: ArrayLike, per_turn: int = 360) -> Floats:
    """Round to whole steps in (-per_turn / 2, per_turn / 2]: by default, to whole degrees."""
    # The first rounding keeps floating-point noise from deciding a tie such as 22.5 degrees.
    whole = np.round(np.round(wrap(angles) * per_turn / TURN, 6))
    return np.where(whole == -per_turn / 2, -whole, whole)


def mean_cosine(kappa: ArrayLike) -> Floats:
    """Return A(kappa), the mean resultant length of a von Mises distribution."""
    return np.asarray(i1e(np.asarray(kappa)) / i0e(np.asarray(kappa)))


def log_von_mises(distance: NDArray[Any], kappa: Floats | float) -> Floats:
    """Return the log density at a distance from the mean."""
    return np.asarray(kappa * (np.cos(distance) - 1) - np.log(TURN * i0e(kappa)))


def as_displays(angles: ArrayLike, name: str) -> Floats:
    """Take one trial's angles, or a row for each trial, and refuse what cannot be radians."""
    try:
        rows = np.atleast_2d(np.asarray(angles, dtype=float))
    except (TypeError, ValueError):
        raise DataError(f"{name} must be numbers, with as many in each row.") from None
    if rows.ndim != 2 or not rows.size:
        raise DataError(f"{name} must have the shape (trials, items), not {rows.shape}.")
    bad = np.argwhere(~(np.abs(rows) <= TURN + 0.01))
    if len(bad):
        trial, item = bad[0]
        raise DataError(
            f"{name}[{trial}, {item}] is {rows[trial, item]:g}, which is no angle in radians. "
            "Convert degrees with numpy.radians, and leave out trials with a missing value."
        )
    return rows
