"""Estimates with their credible intervals, of the group and of each person."""

import numpy as np
from matplotlib.axes import Axes

from mptstan.errors import SpecificationError
from mptstan.plots import reading
from mptstan.plots.colouring import Colour, colour_values, points
from mptstan.plots.style import (
    COLOURS,
    GUIDE,
    NAMED_UP_TO,
    axes,
    marker_size,
    name_rows,
    plain,
    rows_size,
    segments,
)
from mptstan.results import Fit


def estimates(
    fit: Fit, *quantities: str, probability: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw the group's posterior means, with thick 50% intervals inside thin wider ones.

    Parameters
    ----------
    *quantities
        Rows of `fit.summary()`, expressions in them, or a whole variable such as `"sigma"`.
        Default: the population means, and a mixture's weights.
    probability
        The mass of the thin intervals.
    """
    names = reading.spelled_out(fit, quantities) or reading.rows_of(fit, "mean", "weight")
    draws = [reading.flat_draws(fit, name) for name in names]
    if not names or any(x.ndim > 1 for x in draws):
        raise SpecificationError(
            "This figure shows the group level. For each person's values, and for a fit "
            "without a group level, use plots.people."
        )
    stacked = np.column_stack(draws)
    lower, mean, upper = reading.central(stacked, probability)
    low, _, high = reading.central(stacked, 0.5)
    y = np.arange(len(names))
    ax = axes(ax, rows_size(names))
    segments(ax, [lower, upper], [y, y], color=COLOURS[0], linewidth=1.2)
    segments(ax, [low, high], [y, y], color=COLOURS[0], linewidth=4)
    ax.plot(mean, y, "o", color=COLOURS[0], markerfacecolor="white", markersize=5)
    name_rows(ax, names)
    ax.grid(axis="y", color="0.92")
    if all(reading.is_probability(fit, name) for name in names):
        ax.set_xlim(-0.02, 1.02)
    else:
        ax.axvline(0, **GUIDE)
    ax.set_xlabel(f"Posterior mean, with 50% and {100 * probability:g}% intervals")
    return ax


def people(
    fit: Fit,
    *parameters: str,
    colour: Colour = None,
    where: reading.Where = None,
    probability: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw a band for each parameter, with the people's means and intervals in rising order.

    A dashed line marks the median person. With one parameter, up to 60 people are named.

    Parameters
    ----------
    *parameters
        Names or expressions. Default: all parameters. In a mixture, a parameter shows the
        people who most likely follow its component.
    colour
        A column that the fit used, or values by id. Numbers get a colour scale; text, and two
        distinct numbers, get a colour and a marker each.
    where
        Keeps the rows with these values, such as `{"face": "own"}`.
    probability
        The mass of the intervals.
    """
    names = list(parameters) or reading.followed_parameters(fit)
    chosen = reading.chosen_rows(fit, where)
    bands = []
    for k, name in enumerate(names):
        shown = np.flatnonzero(chosen & reading.followers(fit, name))
        lower, mean, upper = reading.central(reading.person_draws(fit, name)[:, shown], probability)
        order = np.argsort(mean, kind="stable")
        y = k + 0.84 * (0.5 - (np.arange(len(shown)) + 0.5) / max(len(shown), 1))
        bands.append([shown[order], y, lower[order], mean[order], upper[order]])
    row, y, lower, mean, upper = (np.concatenate(part) for part in zip(*bands, strict=True))

    by = colour_values(fit, colour, row)
    n_rows = int(chosen.sum())
    named = len(names) == 1 and 0 < len(row) <= NAMED_UP_TO
    band = max(1.5, 0.17 * len(row)) if named else np.clip(4.2 / len(names), 0.42, 3.5)
    ax = axes(ax, (rows_size(names)[0], 0.8 + band * len(names)))
    pitch = 0.84 * 72 * band / n_rows
    segments(ax, [lower, upper], [y, y], color="0.72", linewidth=np.clip(0.6 * pitch, 0.25, 1.2))
    points(ax, mean, y, min(marker_size(n_rows), max(2, 2.5 * pitch**0.5)), by)
    for k, name in enumerate(names):
        if f"median[{name}]" in reading.group_labels(fit):
            median = reading.flat_draws(fit, f"median[{name}]").mean()
            ax.plot([median] * 2, [k - 0.46, k + 0.46], "k--", linewidth=0.9, zorder=4)
    name_rows(ax, names)
    between = np.arange(len(names) - 1) + 0.5
    segments(ax, [0, 1], [between] * 2, color="0.85", lw=0.6, transform=ax.get_yaxis_transform())
    if named:
        ax.set_yticks(y, [plain(label) for label in reading.row_names(fit)[row]], size="small")
    if all(reading.is_probability(fit, name) for name in names):
        ax.set_xlim(-0.02, 1.02)
    what = f"{plain(names[0])}: posterior" if named else "Each person's posterior"
    ax.set_xlabel(f"{what} mean, with {100 * probability:g}% interval")
    return ax
