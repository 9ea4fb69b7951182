"""Figures of bias towards a target."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mptstan.plots import style
from mptstan.whole_report.attraction import NEAR, line, near
from mptstan.whole_report.circle import steps
from mptstan.whole_report.plots.common import checked_points, colour, in_degrees, legend, scatter

_BIN_DEGREES = 10


def bias_curves(
    points: Mapping[Any, pd.DataFrame] | pd.DataFrame, *, title: str = "", ax: Axes | None = None
) -> Axes:
    """Draw the mean error and its SD in bins of 10 degrees from item to target.

    `points` maps each line's name to a result of `bias_points`, and `title` heads their legend.
    One result alone gives one line.
    """
    named = points if isinstance(points, Mapping) else {"": points}
    lines = {name: checked_points(rows) for name, rows in named.items()}
    ax = style.axes(ax)
    drawn: dict[Hashable, Artist] = {}
    for number, (name, rows) in enumerate(lines.items()):
        degrees = pd.DataFrame({key: steps(rows[key]) for key in ["offset", "error"]})
        groups = degrees.groupby((degrees["offset"] + _BIN_DEGREES / 2) // _BIN_DEGREES)
        # One report has no SD, and says little.
        means, sd = groups.mean()[groups.size() > 1], groups["error"].std().dropna()
        x, y = means["offset"], means["error"]
        ax.fill_between(x, y - sd, y + sd, color=colour(number), alpha=0.15, linewidth=0)
        look = style.series(number)
        look.update(markersize=3)
        drawn[name] = ax.plot(x, y, **look)[0]
    ax.axhline(0, **style.GUIDE)
    ax.set_xlim(-180, 180)
    in_degrees(ax.xaxis, "Item to target")
    ax.set_ylabel("Error, mean \N{PLUS-MINUS SIGN} SD (\N{DEGREE SIGN})")
    legend(ax, drawn, title)
    return ax


def bias_scatter(points: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw a result of `bias_points` within 90 degrees, with its regression line and slope."""
    rows = near(checked_points(points))
    ax = style.axes(ax, (4, 4))
    scatter(ax, rows["offset"], rows["error"], colour(0))
    fit = line(rows)
    if np.isfinite(fit["slope"]):
        ends = np.array([-NEAR, NEAR])
        ax.plot(ends, np.degrees(fit["intercept"]) + fit["slope"] * ends, color=colour(1))
        text = f"slope {fit['slope']:z.2f}, $R^2$ {fit['r_squared']:.2f}"
        ax.text(0.5, 1, text, ha="center", va="top", size="small", transform=ax.transAxes)
    ax.axhline(0, **style.GUIDE)
    in_degrees(ax.xaxis, "Item to target", NEAR)
    in_degrees(ax.yaxis, "Error")
    ax.set(xlim=(-100, 100), ylim=(-195, 245))
    return ax
