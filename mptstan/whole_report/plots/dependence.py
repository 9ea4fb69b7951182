"""Figures of how the reports of one trial depend on each other."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mptstan.plots import style
from mptstan.whole_report.plots.common import check_one, colour, in_degrees, legend, scatter
from mptstan.whole_report.trials import checked_table


def report_pairs(distances: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw later reports against the reference, from some rows of `relative_distances`."""
    checked_table(distances, ["first", "later"], "the result of relative_distances")
    ax = style.axes(ax, (4, 4))
    scatter(ax, distances["first"], distances["later"], colour(0))
    ax.set(xlim=(-200, 200), ylim=(-200, 200))
    in_degrees(ax.xaxis, "First report")
    in_degrees(ax.yaxis, "Later report")
    return ax


def divergences(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each participant's median divergence, joined to their baseline, for each report.

    `table` is one condition and set size of `whole_report.divergences`.
    """
    rows = checked_table(table, ["report", "data", "baseline"], "the result of divergences")
    check_one(rows, "condition", "set_size")
    ax = style.axes(ax)
    x = [rows["report"] - 0.2, rows["report"] + 0.2]
    style.segments(ax, x, [rows["data"], rows["baseline"]], color="0.8", linewidth=0.6)
    drawn: dict[Hashable, Artist] = {}
    for number, name in enumerate(["data", "baseline"]):
        look = style.series(number)
        look.update(markersize=style.marker_size(len(rows)), linewidth=0)
        drawn[name] = ax.plot(x[number], rows[name], alpha=0.8, **look)[0]
    ax.set(xticks=np.unique(rows["report"]), xlabel="Later report", ylabel="KL divergence (bits)")
    ax.update_datalim([(rows["report"].min(), 0)])
    ax.autoscale_view()
    legend(ax, drawn)
    return ax
