"""What the whole-report figures share."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import ArrayLike

from mptstan.errors import SpecificationError
from mptstan.plots import style
from mptstan.whole_report.circle import steps
from mptstan.whole_report.limits import MAX_CONDITIONS, MAX_DISCRETE_VALUES
from mptstan.whole_report.trials import checked_table

_FEW_VALUES = 2 * MAX_DISCRETE_VALUES


def in_degrees(axis: Axis, label: str, reach: int = 180) -> None:
    axis.set_ticks([-reach, 0, reach])
    axis.set_ticks([-reach / 2, reach / 2], minor=True)
    axis.set_label_text(f"{label} (\N{DEGREE SIGN})")


def by_condition(
    table: pd.DataFrame, conditions: list[object] | None = None
) -> dict[Hashable, pd.DataFrame]:
    """Split a table. With `conditions`, each keeps its place and colour even if it has no rows."""
    rows = checked_table(table, ["condition"], "one of the tables that the analyses return")
    names = rows["condition"].unique().tolist() if conditions is None else conditions
    if len(names) > MAX_CONDITIONS:
        raise SpecificationError(
            f"{len(names)} conditions are past the limit of {MAX_CONDITIONS} in a figure. Draw "
            "some at a time, or leave the figures out with --no-figures."
        )
    return {name: rows[rows["condition"] == name] for name in names}


def check_one(rows: pd.DataFrame, *keys: str) -> None:
    """Pooled in one line, a participant would count several times."""
    for key in keys:
        if key in rows and (count := rows[key].nunique()) > 1:
            raise SpecificationError(
                f"This plot shows one {key.replace('_', ' ')}, but the table has {count}. "
                f'Choose one, as with table.query("{key} == ...").'
            )


def checked_points(points: object) -> pd.DataFrame:
    return checked_table(points, ["offset", "error"], "the result of bias_points")


def colour(number: int) -> str:
    return str(style.series(number)["color"])


def legend(ax: Axes, entries: dict[Hashable, Artist], title: str = "") -> None:
    """Name several series. One needs no name."""
    if len(entries) > 1:
        style.legend(ax, {str(name): artist for name, artist in entries.items()}, title)


def scatter(ax: Axes, x: ArrayLike, y: ArrayLike, shade: str) -> None:
    """Draw pairs of angles. Where both take few values, a dot's area shows its count."""
    places, counts = np.unique(steps(x) + 1j * steps(y), return_counts=True)
    values = max(len(np.unique(own)) for own in [places.real, places.imag])
    if values <= _FEW_VALUES and counts.sum() > 2 * len(places):
        areas = counts / counts.max() * min(120, 8000 / len(places))
        ax.scatter(places.real, places.imag, areas, shade, alpha=0.7, linewidths=0)
    else:
        size = style.marker_size(len(places)) ** 2
        faint = np.clip(1500 / max(int(counts.sum()), 1), 0.03, 0.6)
        pairs = np.repeat(places, counts)
        ax.scatter(pairs.real, pairs.imag, size, shade, alpha=faint, linewidths=0)
