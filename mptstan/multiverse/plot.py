"""The figure of a multiverse."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mptstan import settings
from mptstan.multiverse.results import DECISIVE, OK, Multiverse
from mptstan.plots.style import COLOURS, GUIDE, UNLABELLED, name_rows, plain, segments

_MARKS: dict[str, dict[str, Any]] = {
    "plain": {"color": COLOURS[0], "marker": "o"},
    "decisive": {"color": COLOURS[1], "marker": "D"},
    "unconverged": {"color": UNLABELLED, "marker": "x"},
}


def panels(result: Multiverse, labels: Sequence[str], figure: Figure | None) -> Figure:
    """Draw the panels in a grid. Those on which the versions differ are shaded, and say so."""
    known = tuple(result.rows)
    labels = [settings.choice("A panel", label, known) for label in labels] or known
    n_rows = math.ceil(len(labels) / (4 if len(labels) <= 16 else 6))
    n_columns = math.ceil(len(labels) / n_rows)
    if figure is None:
        from matplotlib import pyplot

        size = max(6.4, 1.9 + 2.1 * n_columns), 0.5 + n_rows * (0.85 + 0.2 * len(result.status))
        figure = pyplot.figure(figsize=size, layout="constrained")
    names = [name if x == OK else f"{name} ({x})" for name, x in result.status.items()]
    for k, label in enumerate(labels):
        ax = figure.add_subplot(n_rows, n_columns, k + 1)
        rows = result.rows[label].reindex(list(result.status))
        _panel(ax, rows)
        name_rows(ax, names)
        ax.tick_params(labelleft=k % n_columns == 0, labelsize="small")
        differs = label in result.disagreements
        title = plain(label) + ("\nversions differ" if differs else "")
        ax.set_title(title, size="medium", weight="bold" if differs else "normal")
        if differs:
            ax.set_facecolor("#FFF3DC")
        if "p_value" in rows:
            ax.axvline(1 - result.level, **GUIDE)
            ax.set_xlim(-0.05, 1.05)
            ax.set_xlabel("p-value", size="small")
        elif label in result.differences:
            ax.axvline(0, **GUIDE)
    meanings = [
        f"Estimate with {100 * result.level:g}% interval",
        f"Excludes 0, or p < {1 - result.level:g}",
        "Not converged",
    ]
    handles = [Line2D([], [], linestyle="", **style) for style in _MARKS.values()]
    figure.legend(
        handles, meanings, loc="outside lower center", ncols=3, frameon=False, fontsize="small"
    )
    return figure


def _panel(ax: Axes, rows: pd.DataFrame) -> None:
    kind = np.select(
        [~rows["converged"].eq(True), rows["conclusion"].isin(DECISIVE)],
        ["unconverged", "decisive"],
        "plain",
    )
    for name, style in _MARKS.items():
        own, y = rows[kind == name], np.flatnonzero(kind == name)
        if "lower" in own:
            segments(ax, [own["lower"], own["upper"]], [y, y], color=style["color"], linewidth=1.2)
        x = own["p_value" if "p_value" in own else "estimate"]
        ax.plot(x, y, linestyle="", markersize=5, **style)
    ax.spines[["top", "right"]].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    ax.grid(axis="y", color="0.9")
    ax.set_axisbelow(True)
