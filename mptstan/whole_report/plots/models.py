"""Figures of what the observer models infer."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mptstan.errors import DataError
from mptstan.plots import style
from mptstan.whole_report.circle import as_displays, log_von_mises, wrap
from mptstan.whole_report.observers.base import Observer, check_observer
from mptstan.whole_report.observers.mixture import MixtureInference
from mptstan.whole_report.plots.common import check_one, colour, in_degrees, legend
from mptstan.whole_report.trials import checked_table


def trial(
    observer: Observer[Any],
    observed: ArrayLike,
    presented: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw one trial's item posteriors upwards, and its ensemble or components downwards.

    Components are scaled by their weights, as multiples of the heaviest one's.
    """
    check_observer(observer)
    x = as_displays(observed, "observed")
    if len(x) > 1:
        raise DataError(f"The figure shows one trial, but observed has {len(x)} rows.")
    ax = style.axes(ax, (7, 3.2))
    angles, found = np.linspace(-np.pi, np.pi, 721), observer.infer(x)
    if isinstance(found, MixtureInference):
        own = [found.component_mean, found.component_kappa, found.component_weight]
        name, sources = "components", np.unique(np.concatenate(own), axis=1).T
    else:
        name, sources = "ensemble", np.array([[*found.ensemble_mean, *found.ensemble_kappa, 1]])
    degrees = np.degrees(angles)
    drawn: dict[Hashable, Artist] = {}
    for curve in observer.density(x, angles)[0]:
        drawn["item posteriors"] = ax.plot(degrees, curve, color=colour(0), linewidth=1.2)[0]
    for mu, kappa, weight in sources:
        curve = -weight / sources[:, 2].max() * np.exp(log_von_mises(angles - mu, kappa))
        drawn[name] = ax.fill_between(degrees, curve, color=colour(1), alpha=0.4, linewidth=0)
    top = ax.get_ylim()[1]
    marks = {"presented": (presented, "v"), "observed": (x, "x"), "estimate": (found.items, "o")}
    for row, (label, (values, marker)) in enumerate(marks.items()):
        if values is not None:
            places = np.degrees(wrap(as_displays(values, label)[0]))
            heights = np.full(len(places), top * (1.24 - 0.1 * row))
            drawn[label] = ax.plot(places, heights, marker, color="0.15", ms=5, clip_on=False)[0]
    ax.axhline(0, color="0.2", linewidth=0.6)
    ax.yaxis.set_major_formatter(lambda density, _: f"{abs(density):.3g}")
    ax.set(xlim=(-180, 180), ylabel="Density per radian")
    in_degrees(ax.xaxis, "Value")
    legend(ax, drawn)
    return ax


def component_counts(counts: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the share of trials at each number of components, from `component_counts`."""
    columns = ["set_size", "component_count", "trials"]
    rows = checked_table(counts, columns, "the result of whole_report.component_counts")
    check_one(rows, "set_size")
    ax = style.axes(ax, (4, 3))
    trials = rows.groupby("component_count")["trials"].sum()
    ax.bar(trials.index, trials / trials.sum(), color=colour(0))
    most = rows["set_size"].max()
    ax.set(xticks=range(1, most + 1), xlim=(0.4, most + 0.6), xlabel="Components", ylabel="Share")
    return ax
