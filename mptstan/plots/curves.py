"""The curves of priors and posteriors, smoothed from their draws."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from mptstan.errors import SpecificationError
from mptstan.model import Floats
from mptstan.plots.style import (
    COLOURS,
    PALE,
)

type Limits = tuple[float, float]
_BINS = 200
_PRIOR: dict[str, Any] = {"colors": "0.15", "linewidths": 1.1, "linestyles": "--", "zorder": 3}
_POSTERIOR: dict[str, Any] = {"facecolors": PALE, "edgecolors": COLOURS[0], "linewidths": 1}


def density(draws: Floats, limits: Limits, name: str = "") -> Floats:
    """Return the outline (x, density) within the limits, which starts and ends on the floor.

    Where the draws crowd against an end, that is a bound, and the kernel is reflected at it.
    """
    first, lower, upper, last = np.quantile(draws, [0, 0.25, 0.75, 1])
    if not first < last:
        raise SpecificationError(f'"{name}" is constant or undefined, and so has no density.')
    # Silverman's rule; the quartiles keep it narrow under heavy tails.
    width = 1.06 * min(draws.std(), (upper - lower) / 1.34 or np.inf) * len(draws) ** -0.2
    crowd = max(10, 0.01 * len(draws))
    first -= 3 * width * ((draws < first + width).sum() < crowd)
    last += 3 * width * ((draws > last - width).sum() < crowd)
    start, end = max(first, limits[0] - 4 * width), min(last, limits[1] + 4 * width)
    shown = max(first, limits[0]), min(last, limits[1])
    if shown[0] >= shown[1]:
        return np.column_stack([np.repeat(limits, 2), np.zeros(4)])
    counts, edges = np.histogram(draws, _BINS, (start, end))
    step = edges[1] - edges[0]
    reach = math.ceil(4 * width / step)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * step / width) ** 2)
    smooth = np.convolve(np.pad(counts, reach, "symmetric"), kernel / kernel.sum(), "valid")
    x = np.linspace(*shown, _BINS)
    y = np.interp(x, edges[1:] - step / 2, smooth / (len(draws) * step))
    return np.column_stack([np.pad(x, 1, "edge"), np.pad(y, 1)])


def outlines(
    names: Sequence[str], priors: Sequence[Floats], posteriors: Sequence[Floats], limits: Limits
) -> list[list[Floats]]:
    """Return the `density` of each quantity's prior and of its posterior."""
    return [
        [density(draws, limits, name) for draws in both]
        for name, *both in zip(names, priors, posteriors, strict=True)
    ]


def limits_around(posteriors: Sequence[Floats]) -> Limits:
    ends = np.array([np.quantile(draws, [0.001, 0.999]) for draws in posteriors])
    low, high = min(ends.min(), 0), max(ends.max(), 0)
    margin = 0.15 * (high - low)
    return low - margin * (low < 0), high + margin * (high > 0)


def peak(curves: Sequence[Floats]) -> float:
    return float(max(curve[:, 1].max() for curve in curves)) or 1.0


def draw_curves(ax: Axes, curves: Sequence[Sequence[Floats]]) -> dict[str, Artist]:
    priors, posteriors = zip(*curves, strict=True)
    return {
        "Prior": ax.add_collection(LineCollection([c[1:-1] for c in priors], **_PRIOR)),
        "Posterior": ax.add_collection(PolyCollection(posteriors, **_POSTERIOR)),
    }
