"""Histograms of angles, with the first condition drawn upwards and the second downwards."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mptstan.model import Floats
from mptstan.plots import style
from mptstan.whole_report.dependence import bin_of
from mptstan.whole_report.plots.common import by_condition, colour, in_degrees, legend
from mptstan.whole_report.tasks import Task, TaskLike
from mptstan.whole_report.trials import checked_table

BINS = 90
_WANTED = "trials.reports, or the result of relative_distances"


def histogram(
    table: pd.DataFrame,
    column: str,
    task: TaskLike,
    *,
    bins: int = BINS,
    conditions: list[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the shares of a column of angles, such as `error` or `distance`, by condition.

    Conditions point up and down in turn, and those after the second are outlines. A discrete task
    has a bin for each value. `conditions` fixes their order.
    """
    table = checked_table(table, [column], _WANTED)
    ax = style.axes(ax, (5, 3))
    drawn: dict[Hashable, Artist] = {}
    for number, (name, rows) in enumerate(by_condition(table, conditions).items()):
        drawn[name] = _draw(ax, *_shares(rows[column], Task.of(task), bins), number, 0)
    ax.axhline(0, color="0.2", linewidth=0.6)
    ax.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.3g}")
    ax.set(xlim=(-180, 180), ylabel="Share")
    in_degrees(ax.xaxis, style.plain(column).capitalize())
    legend(ax, drawn)
    return ax


def histograms_by_participant(
    table: pd.DataFrame,
    column: str,
    task: TaskLike,
    *,
    bins: int = 36,
    people: list[object] | None = None,
    conditions: list[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Like `histogram`, with a row for each of `people`: by default the first 60 participants.

    Each row is scaled to its own highest bin.
    """
    table = checked_table(table, ["participant", column], _WANTED)
    people = people or table["participant"].unique()[: style.NAMED_UP_TO].tolist()
    ax = style.axes(ax, style.rows_size([str(person) for person in people], 4, 0.5))
    split = by_condition(table, conditions)
    drawn: dict[Hashable, Artist] = {}
    for row, person in enumerate(people):
        found = [
            _shares(rows.loc[rows["participant"] == person, column], Task.of(task), bins)
            for rows in split.values()
        ]
        # The rows run downwards.
        scale = -(0.47 if len(split) > 1 else 0.85) / (max(x.max() for x, _ in found) or 1)
        for number, (name, (shares, edges)) in enumerate(zip(split, found, strict=True)):
            drawn[name] = _draw(ax, scale * shares, edges, number, row + 0.4 * (len(split) == 1))
    style.name_rows(ax, people)
    ax.set(xlim=(-180, 180), ylabel="Participant")
    in_degrees(ax.xaxis, style.plain(column).capitalize())
    legend(ax, drawn)
    return ax


def _shares(angles: "pd.Series[float]", task: Task, bins: int) -> tuple[Floats, Floats]:
    """Return the centred bins' shares and edges. A bin at 180 degrees shows at both ends."""
    count = task.values if task.discrete else bins
    found = np.bincount(
        bin_of(np.asarray(angles.dropna()), task, count, "centred"), minlength=count
    )
    own = np.arange(-(count // 2), count // 2 + 1)
    return found[own] / max(int(found.sum()), 1), (np.r_[own, own[-1] + 1] - 0.5) * 360 / count


def _draw(ax: Axes, shares: Floats, edges: Floats, number: int, base: float) -> Artist:
    heights = base + (-1) ** number * np.repeat(shares, 2)
    x = np.repeat(edges, 2)[1:-1]
    if number > 1:
        return ax.plot(x, heights, color=colour(number), linewidth=1)[0]
    return ax.fill_between(x, base, heights, color=colour(number), linewidth=0)
