"""Figures of power and of parameter recovery."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mptstan.plots.style import COLOURS, GUIDE, axes, plain, series


def power_curves(table: pd.DataFrame, alpha: float | None, ax: Axes | None = None) -> Axes:
    """Draw a table's `power`, with its Monte Carlo intervals. The index ends with the trials."""
    ax = axes(ax)
    for number, (label, x, rows) in enumerate(_curves(table, ax)):
        power = rows["power"]
        errors = [power - rows["lower"], rows["upper"] - power] if "lower" in rows else None
        joined = "-" if pd.api.types.is_numeric_dtype(x) else ""
        ax.errorbar(
            x, power, errors, label=label, elinewidth=0.8, linestyle=joined, **series(number)
        )
    if alpha is not None:
        ax.axhline(alpha, **GUIDE)
    ax.set(ylabel="Power", ylim=(0, 1.02))
    if table.index.nlevels > 1:
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def size_curves(table: pd.DataFrame, alpha: float, ax: Axes | None = None) -> Axes:
    """Draw the `size` of the test of population means, and the `pooled_size`."""
    ax = axes(ax)
    for number, (label, x, rows) in enumerate(_curves(table, ax)):
        ax.plot(x, rows["size"], label=label, **series(number))
        ax.plot(x, rows["pooled_size"], linestyle="--", markerfacecolor="white", **series(number))
    ax.axhline(alpha, **GUIDE)
    ax.set(ylabel="Rejections of a true hypothesis", ylim=(0, None))
    tests = [
        Line2D([], [], color="0.2", linestyle="--", label="Pooled G2"),
        Line2D([], [], color="0.2", linestyle="-", label="Population test"),
    ]
    handles = [*tests, *ax.get_legend_handles_labels()[0]]
    ax.legend(handles=handles, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def recovery_boxes(truth: pd.DataFrame, estimates: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw a box for each parameter, with whiskers around the middle 95% of its estimates."""
    ax = axes(ax, (6.4, 1.4 + 0.4 * truth.shape[1]))
    fixed = bool((truth.nunique() == 1).all())
    shown = estimates if fixed else estimates - truth
    places = np.arange(truth.shape[1], 0, -1)
    ax.boxplot(
        [column.dropna() for _, column in shown.items()],
        positions=places,
        orientation="horizontal",
        whis=(2.5, 97.5),
        widths=0.55,
        showfliers=False,
        medianprops={"color": COLOURS[0], "linewidth": 2},
    )
    ax.set_yticks(places, [plain(name) for name in truth.columns])
    if fixed:
        ax.plot(truth.iloc[0], places, label="True value", zorder=3, linestyle="", **series(1))
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
        ax.set_xlim(-0.02, 1.02)
    else:
        ax.axvline(0, **GUIDE)
    ax.set_xlabel(f"Estimate{'' if fixed else ' minus true value'} (middle 50% and 95%)")
    return ax


def _curves(table: pd.DataFrame, ax: Axes) -> Iterator[tuple[str, pd.Index, pd.DataFrame]]:
    """Label the x axis, and yield each line's label, x values and rows.

    Along a line, only x and what it determines change.
    """
    *outer, n = (table.index.get_level_values(k) for k in range(table.index.nlevels))
    varying = [level for level in outer if level.nunique() > 1]
    if not varying:
        x, fixed = n, outer
        ax.set_xlabel("Trials in all")
    elif pd.api.types.is_numeric_dtype(x := varying[0]):
        free = [k for k in varying[1:] if len(set(zip(x, k, strict=True))) > x.nunique()]
        fixed = [*free, n]
        ax.set_xlabel("People" if x.name == "people" else plain(x.name))
    else:
        x = pd.Index([", ".join(map(plain, row)) for row in zip(*varying, strict=True)])
        fixed = [n]
        ax.set_xlabel(", ".join(plain(level.name) for level in varying))
    if pd.api.types.is_integer_dtype(x):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))

    def described(level: pd.Index, row: int) -> str:
        if level is n or level.name == "people":
            return f"{level[row]:,} {'trials' if level is n else 'people'}"
        return f"{plain(level.name)} = {plain(level[row])}"

    lines = np.array([", ".join(described(k, row) for k in fixed) for row in range(len(n))])
    for line in pd.unique(lines):
        rows = np.flatnonzero(lines == line)
        if pd.api.types.is_numeric_dtype(x):
            rows = rows[np.argsort(x[rows])]
        yield str(line), x[rows], table.iloc[rows]
