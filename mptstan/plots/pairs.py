"""People's estimates of two parameters, or in two conditions, against each other."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mptstan.errors import SpecificationError, quoted
from mptstan.model import Floats
from mptstan.plots import reading
from mptstan.plots.colouring import Colour, colour_values, points
from mptstan.plots.densities import small_prior_posterior
from mptstan.plots.style import GUIDE, axes, marker_size, plain, segments
from mptstan.results import Fit


def scatter(
    fit: Fit,
    x: str,
    y: str,
    *,
    colour: Colour = None,
    where: reading.Where = None,
    mark: Iterable[object] = (),
    probability: float = 0.5,
    ax: Axes | None = None,
) -> Axes:
    """Draw people's posterior means of two parameters, with interquartile bars.

    Parameters
    ----------
    x, y
        Parameters, or expressions in them.
    colour, where
        As for `people`.
    mark
        The ids of people to name.
    probability
        The mass of the bars.
    """
    members = reading.followers(fit, x) & reading.followers(fit, y)
    shown = np.flatnonzero(reading.chosen_rows(fit, where) & members)
    xs, ys = (reading.central(reading.person_draws(fit, n)[:, shown], probability) for n in [x, y])
    ax = _crosses(fit, shown, xs, ys, colour, mark, ax)
    ax.set(xlabel=plain(x), ylabel=plain(y))
    return ax


def conditions(
    fit: Fit,
    parameter: str,
    column: str | None = None,
    levels: Sequence[object] | None = None,
    *,
    colour: Colour = None,
    mark: Iterable[object] = (),
    probability: float = 0.5,
    inset: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw each person's parameter in one condition against that in another.

    Parameters
    ----------
    column
        What varies within people. Default: the only such column.
    levels
        Its values for x and y. Default: the only two.
    colour, mark, probability
        As for `scatter`.
    inset
        Whether to add the prior and posterior of the group's difference, y minus x.
    """
    labels = reading.rows(fit)
    within = list(labels.columns[1:])
    if not within:
        raise SpecificationError(
            "Nothing varies within people in this fit. For parameters that a model has once "
            "for each condition, use plots.scatter."
        )
    if column is None and len(within) > 1:
        raise SpecificationError(f"Name the column of the conditions: one of {quoted(within)}.")
    column = reading.known(column or within[0], within, "within-person column")
    levels = list(labels[column].sort_values().unique()) if levels is None else levels
    if len(levels) != 2:
        raise SpecificationError(f'Give two values of "{column}" as levels, not {quoted(levels)}.')

    keys = pd.MultiIndex.from_frame(labels.drop(columns=column))
    members = reading.followers(fit, parameter)
    first, second = (
        np.flatnonzero(reading.chosen_rows(fit, {column: level}) & members) for level in levels
    )
    partner = keys[second].get_indexer(keys[first])
    first, second = first[partner >= 0], second[partner[partner >= 0]]
    if not len(first):
        raise SpecificationError(f'Nobody has rows in both {quoted(levels)} of "{column}".')
    draws = reading.person_draws(fit, parameter)
    xs, ys = (reading.central(draws[:, side], probability) for side in [first, second])
    ax = _crosses(fit, first, xs, ys, colour, mark, ax)

    low, high = min(xs.min(), ys.min()), max(xs.max(), ys.max())
    span = high - low or 0.1
    limits = low - 0.05 * span, high + 0.05 * span
    ax.axline((low, low), slope=1, **GUIDE)
    names = [f"{plain(parameter)}, {plain(column)} = {plain(level)}" for level in levels]
    ax.set(xlim=limits, ylim=limits, xlabel=names[0], ylabel=names[1])
    if inset and (difference := _difference(fit, parameter, column, levels)):
        # The corner that holds fewer people's points.
        gaps = (ys[1] - xs[1]) / span
        above = (gaps > 0.25).sum() < (gaps < -0.25).sum()
        corner = ax.inset_axes((0.05, 0.7, 0.34, 0.22) if above else (0.64, 0.08, 0.34, 0.22))
        small_prior_posterior(fit, difference, corner)
    return ax


def _difference(fit: Fit, parameter: str, column: str, levels: Sequence[object]) -> str | None:
    """The group's second level minus its first, as an expression, if the summary has both."""
    labels = reading.group_labels(fit)
    for variable in ["mean", "beta"]:
        first, second = (f"{variable}[{parameter}, {column}={level}]" for level in levels)
        if first in labels and second in labels:
            if f"eps[{parameter}]" not in labels:
                return f"{second} - {first}"
            return f"{'' if labels.index(first) < labels.index(second) else '-'}eps[{parameter}]"
    return None


def _crosses(
    fit: Fit,
    shown: np.ndarray,
    xs: Floats,
    ys: Floats,
    colour: Colour,
    mark: Iterable[object],
    ax: Axes | None,
) -> Axes:
    """Draw the rows `shown`, whose `xs` and `ys` are (lower end, mean, upper end)."""
    by = colour_values(fit, colour, shown)
    ids = reading.rows(fit).iloc[shown, 0].astype(str).to_numpy()
    marked = [mark] if isinstance(mark, str) else mark
    names = [reading.known(str(person), list(ids), "person") for person in marked]

    ax = axes(ax, (4.4 if by is None else 5.6, 4.3))
    ax.set_box_aspect(1)
    size = marker_size(len(shown))
    bars = {"color": "0.65" if size > 4 else "0.82", "linewidth": 0.12 * size}
    segments(ax, [xs[0], xs[2]], [ys[1], ys[1]], **bars)
    segments(ax, [xs[1], xs[1]], [ys[0], ys[2]], **bars)
    points(ax, xs[1], ys[1], size, by)
    for k in np.flatnonzero(np.isin(ids, names)):
        ax.annotate(
            plain(ids[k]),
            (xs[1, k], ys[1, k]),
            (-16, 14),
            textcoords="offset points",
            ha="center",
            bbox={"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.85},
            arrowprops={"arrowstyle": "-", "linewidth": 0.8, "shrinkA": 0, "shrinkB": 1},
            zorder=5,
        )
    return ax
