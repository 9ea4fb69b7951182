"""The whole posterior density of an item's value, and its mode."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ive

from mptstan.model import Floats
from mptstan.whole_report.circle import TURN, log_von_mises, wrap
from mptstan.whole_report.observers.grid import Grid, centres, nodes_for

_POINTS_PER_NODE = 12


def log_densities(grid: Grid, x: Floats, sources: Floats, angles: Floats) -> Floats:
    """Return (trial, item, angle): the log posterior density of each item's value."""
    # Without its own likelihood, an item's source says what the other items lead one to expect.
    others = sources / grid.likelihood(x)
    expected = np.log(others.reshape(-1, grid.size) @ _spread(grid)).reshape(*x.shape, -1)
    closed = np.concatenate([expected, expected[..., :1]], axis=-1)
    curve = CubicSpline(np.r_[grid.mu, grid.mu[0] + TURN], closed, axis=-1, bc_type="periodic")
    return np.asarray(curve(angles) + log_von_mises(angles - x[..., None], grid.kappa_obs))


def modes(grid: Grid, x: Floats, sources: Floats) -> Floats:
    """Return each item's posterior mode, from a parabola through the three highest points."""
    angles = centres(_POINTS_PER_NODE * len(grid.mu))
    heights = log_densities(grid, x, sources, angles)
    top = heights.argmax(axis=-1)
    left, middle, right = (
        np.take_along_axis(heights, (top[..., None] + side) % len(angles), axis=-1)[..., 0]
        for side in (-1, 0, 1)
    )
    return wrap(angles[top] + (left - right) / (left - 2 * middle + right) * np.pi / len(angles))


@lru_cache(maxsize=1)
def _spread(grid: Grid) -> Floats:
    """Return (mu and kappa, angle): 2 pi times each source's density at the grid's angles."""
    count, kappa = len(grid.mu), grid.rule.kappa
    curves = TURN * np.exp(log_von_mises((grid.mu - grid.mu[0])[:, None], kappa))
    # A curve too narrow for the grid keeps only the frequencies that the grid can hold. Wider
    # ones stay as they are, since a Fourier sum would drown their far tails in rounding error.
    narrow = np.array([nodes_for(2 * k) > count for k in kappa])
    bounded = np.minimum(kappa[narrow], 1e8)  # Where `ive` still has an answer.
    moments = ive(np.arange(count // 2 + 1)[:, None], bounded) / ive(0, bounded)
    curves[:, narrow] = count * np.fft.irfft(moments, count, axis=0)
    apart = (np.arange(count)[:, None] - np.arange(count)) % count
    return np.asarray(curves[apart].transpose(0, 2, 1).reshape(-1, count))
