"""Priors against posteriors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator

from mptstan import evidence
from mptstan.errors import SpecificationError
from mptstan.model import Floats
from mptstan.plots import reading
from mptstan.plots.priors import prior_draws
from mptstan.plots.style import (
    COLOURS,
    GUIDE,
    PALE,
    axes,
    legend,
    name_rows,
    plain,
    rows_size,
    segments,
)
from mptstan.results import Fit
from mptstan.results.access import naming_of

type Limits = tuple[float, float]

_BINS = 200
_MAX_CELLS = 300
_PRIOR: dict[str, Any] = {"colors": "0.15", "linewidths": 1.1, "linestyles": "--", "zorder": 3}
_POSTERIOR: dict[str, Any] = {"facecolors": PALE, "edgecolors": COLOURS[0], "linewidths": 1}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def prior_posterior(
    fit: Fit,
    *quantities: str,
    person: object = None,
    limits: Limits | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw posterior densities, filled, under their priors, dashed. Both are smoothed draws.

    Parameters
    ----------
    *quantities
        Rows of `fit.summary()`, expressions, or a whole variable such as `"sigma"`; each gets a
        row with a height scale of its own. A parameter's name pools the people's draws.
        Default: the population means and a mixture's weights, and else all parameters.
    person
        The id of the one person whose parameters to draw.
    limits
        Of the x axis. Default: 0 to 1 for probabilities, and else around the posteriors and 0.
    """
    names = reading.spelled_out(fit, quantities)
    if not names and (person is not None or not reading.rows_of(fit, "mean")):
        names = reading.parameters(fit)
    if not quantities and person is None:
        names += reading.rows_of(fit, "mean", "weight")
    posteriors = [_posterior(fit, name, person) for name in names]
    if limits is None:
        unit = all(reading.is_probability(fit, name) for name in names)
        limits = (0, 1) if unit else _around(posteriors)
    priors = prior_draws(fit, names, person)
    curves = [
        [density(draws, limits, name) for draws in both]
        for name, *both in zip(names, priors, posteriors, strict=True)
    ]

    single = len(names) == 1
    row = max(0.36, 2.4 / max(len(names), 3))
    ax = axes(ax, (6.4, 3.2) if single else rows_size(names, 7, row))
    if single:
        entries = _draw(ax, curves)
        ax.set(xlabel=plain(names[0]), ylabel="Density", ylim=(0, 1.05 * _peak(curves[0])))
    else:
        placed = [
            [curve * [1, -0.88 / _peak(both)] + [0, k + 0.45] for curve in both]
            for k, both in enumerate(curves)
        ]
        entries = _draw(ax, placed)
        name_rows(ax, names)
        floors = np.arange(len(names)) + 0.45
        segments(ax, limits, [floors, floors], color="0.8", linewidth=0.6, zorder=0)
    if limits[0] < 0 < limits[1]:
        ax.axvline(0, **GUIDE)
    ax.set_xlim(limits)
    legend(ax, entries)
    return ax


def small_prior_posterior(fit: Fit, difference: str, ax: Axes) -> None:
    """Draw a difference's prior and posterior as an inset: around 0, and without a legend."""
    reach = 1.3 * max(map(abs, _around([reading.flat_draws(fit, difference)])))
    prior_posterior(fit, difference, limits=(-reach, reach), ax=ax)
    if (key := ax.get_legend()) is not None:
        key.remove()
    ax.set(xlabel="", ylabel="", yticks=[], facecolor=(1, 1, 1, 0.7))
    ax.spines["left"].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(4, symmetric=True, prune="both"))
    ax.tick_params(labelsize="x-small", length=2, pad=1)
    scale = ", probit" if difference.startswith("beta[") else ""
    ax.set_title(f"Difference{scale}", size="x-small", pad=2)


def weights(
    fit: Fit,
    *quantities: str,
    bayes_factors: bool | Mapping[str, float] | pd.Series = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the grid of regression weights, each with its prior, posterior and Bayes factor.

    The figure follows Lee, Mistry & Menon (2022). Cells share the x scale, and each has its own
    height. A Bayes factor tests the weight against 0. It is written for the side that it
    favours, and in bold from 10.

    Parameters
    ----------
    *quantities
        Rows such as `"beta[a, age]"`. Default: all `beta`, or all condition differences `eps`.
    bayes_factors
        Whether to compute them; or ones that you have, as natural `log_bf10` by row.
    """
    every = reading.rows_of(fit, "beta", "eps")
    if not every:
        raise SpecificationError("The fit has no regression weights or condition differences.")
    own = [label for label in reading.group_labels(fit) if label.startswith(("beta[", "eps["))]
    names = [reading.known(name, own, "weight") for name in quantities] or every
    places = [_parameter_and_term(fit, name) for name in names]
    down, across = (list(dict.fromkeys(part)) for part in zip(*places, strict=True))
    if len(across) > max(6, len(down)):
        down, across, places = across, down, [(term, name) for name, term in places]
    if len(down) * len(across) > _MAX_CELLS:
        raise SpecificationError(
            f"The grid would have {len(down) * len(across):,} cells, past the limit of "
            f"{_MAX_CELLS}. Name the weights to draw."
        )
    if bayes_factors is True:
        bayes_factors = evidence.bayes_factors(fit, names)["log_bf10"]
    logs = {} if bayes_factors is False else dict(bayes_factors)

    posteriors = [reading.flat_draws(fit, name) for name in names]
    reach = max(map(abs, _around(posteriors)))
    curves = [
        [density(draws, (-reach, reach), name) for draws in both]
        for name, *both in zip(names, prior_draws(fit, names), posteriors, strict=True)
    ]
    centres = np.array([(across.index(x), down.index(y)) for y, x in places], dtype=float)
    stretch = 0.45 / reach
    origins = centres + np.array([0, 0.45])

    height = float(np.clip(4.5 / len(down), 0.62, 1.3))
    ax = axes(ax, (2 + len(across) * max(1.45, 3 / len(across)), 1 + height * len(down)))
    placed = [
        [curve * [stretch, -0.68 / _peak(both)] + origin for curve in both]
        for both, origin in zip(curves, origins, strict=True)
    ]
    legend(ax, _draw(ax, placed))
    x, floor = origins.T
    segments(ax, [x - 0.45, x + 0.45], [floor, floor], color="0.6", linewidth=0.6)
    segments(ax, [x, x], [floor, floor - 0.7], **GUIDE | {"zorder": 4})
    for name, (x, y) in zip(names, centres, strict=True):
        if name in logs:
            weight = "bold" if abs(logs[name]) >= math.log(10) else "normal"
            text = _evidence(logs[name])
            ax.text(x, y - 0.27, text, ha="center", size="small", weight=weight)

    name_rows(ax, down)
    tick = max(t for t in MaxNLocator(3).tick_values(0, reach) if t < 0.85 * reach)
    ticks = [(k + t * stretch, f"{t:zg}") for k in range(len(across)) for t in [-tick, 0, tick]]
    ax.set_xticks([at for at, _ in ticks], [t.replace("-", "\N{MINUS SIGN}") for _, t in ticks])
    ax.tick_params(axis="x", labelsize="small")
    for k, title in enumerate(across):
        ax.text(k, -0.56, plain(title), ha="center", va="bottom")
    ax.set_xlim(-0.5, len(across) - 0.5)
    ax.set_xlabel("Weight (probit scale)" if names[0].startswith("beta") else "Difference")
    return ax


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


def _posterior(fit: Fit, name: str, person: object) -> Floats:
    if person is None:
        draws = reading.flat_draws(fit, name)
        if draws.ndim == 1:
            return draws
        # Each person counts as far as they follow the component, and a sample is smooth enough.
        share = reading.membership(fit, name)[0] + 1e-300
        rng = np.random.default_rng(fit.seed)
        rows = rng.choice(len(share), 40_000, p=share / share.sum())
        return draws[rng.integers(len(draws), size=len(rows)), rows]
    ids = reading.rows(fit).iloc[:, 0].astype(str)
    own = ids == reading.known(str(person), ids.tolist(), "person")
    return reading.person_draws(fit, name)[:, own].ravel()


def _around(posteriors: Sequence[Floats]) -> Limits:
    ends = np.array([np.quantile(draws, [0.001, 0.999]) for draws in posteriors])
    low, high = min(ends.min(), 0), max(ends.max(), 0)
    margin = 0.15 * (high - low)
    return low - margin * (low < 0), high + margin * (high > 0)


def _peak(curves: Sequence[Floats]) -> float:
    return float(max(curve[:, 1].max() for curve in curves)) or 1.0


def _draw(ax: Axes, curves: Sequence[Sequence[Floats]]) -> dict[str, Artist]:
    priors, posteriors = zip(*curves, strict=True)
    return {
        "Prior": ax.add_collection(LineCollection([c[1:-1] for c in priors], **_PRIOR)),
        "Posterior": ax.add_collection(PolyCollection(posteriors, **_POSTERIOR)),
    }


def _parameter_and_term(fit: Fit, label: str) -> tuple[str, str]:
    variable, _, index = label[:-1].partition("[")
    whole = [name for name in naming_of(fit).all if f"{index}, ".startswith(f"{name}, ")]
    name = max(whole, key=len, default=index.partition(", ")[0])
    return name, index[len(name) + 2 :] or variable


def _evidence(log_bf10: float) -> str:
    side, digits = "BF₁₀" if log_bf10 >= 0 else "BF₀₁", abs(log_bf10) / math.log(10)
    if not math.isfinite(digits):
        return f"{side} = {digits}"
    if digits < 4:
        return f"{side} = {10**digits:,.{int(digits < 1)}f}"
    return f"{side} \N{ALMOST EQUAL TO} 10{str(round(digits)).translate(_RAISED)}"
