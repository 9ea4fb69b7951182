"""Figures of how closely reports gather."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from scipy.special import stdtrit

from mptstan.plots import style
from mptstan.whole_report.circle import TURN, log_von_mises
from mptstan.whole_report.plots.common import by_condition, check_one, colour, legend
from mptstan.whole_report.plots.histograms import BINS, histogram
from mptstan.whole_report.precision import von_mises_fits
from mptstan.whole_report.trials import Trials, checked_table, checked_trials

_LETTERS_ACROSS = 28


def resultant_lengths(lengths: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw mean resultant length against report number, a line for each set size.

    `lengths` is one condition's part of `resultant_lengths(trials, by_report=True)`. The bars are
    95% t intervals of the mean over participants.
    """
    wanted = "the result of resultant_lengths(trials, by_report=True)"
    rows = checked_table(lengths, ["set_size", "report", "mrvl"], wanted)
    check_one(rows, "condition")
    ax = style.axes(ax)
    found = rows.groupby(["set_size", "report"])["mrvl"].agg(["mean", "sem", "count"])
    found = found.assign(reach=found["sem"] * stdtrit(found["count"] - 1, 0.975)).reset_index()
    drawn: dict[str, Artist] = {}
    for number, (size, own) in enumerate(found.groupby("set_size")):
        bars = ax.errorbar(own["report"], own["mean"], own["reach"], **style.series(number))
        drawn[str(size)] = bars.lines[0]
    ax.set(xticks=found["report"].unique(), ylim=(0, 1.02))
    ax.set(xlabel="Report", ylabel="Mean resultant length")
    style.legend(ax, drawn, "Set size")
    return ax


def von_mises(trials: Trials, *, set_size: int = 1, ax: Axes | None = None) -> Axes:
    """Draw the first report's errors at one set size, with each condition's von Mises fit."""
    rows = checked_trials(trials).of_set_size(set_size)
    task, conditions = trials.task, trials.conditions
    ax = histogram(rows[rows["report"] == 1], "error", task, conditions=conditions, ax=ax)
    fits = von_mises_fits(trials, set_size=set_size, pool=True)
    angles = np.linspace(-np.pi, np.pi, 721)
    width = TURN / (task.values if task.discrete else BINS)
    for number, fit in enumerate(by_condition(fits, conditions).values()):
        for mu, kappa in fit.loc[np.isfinite(fit["kappa"]), ["mu", "kappa"]].to_numpy():
            curve = (-1) ** number * width * np.exp(log_von_mises(angles - mu, kappa))
            ax.plot(np.degrees(angles), curve, color="black", linewidth=1)
    return ax


def concentrations(
    fits: pd.DataFrame, *, conditions: list[object] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each participant's kappa from `von_mises_fits`, with each condition's median."""
    fits = checked_table(fits, ["kappa"], "the result of von_mises_fits")
    split = by_condition(fits, conditions)
    ax = style.axes(ax, (4, 3))
    drawn: dict[Hashable, Artist] = {}
    for number, rows in enumerate(split.values()):
        kappas = rows["kappa"].to_numpy()
        x = number + np.linspace(-0.2, 0.2, len(kappas) + 2)[1:-1]
        size = style.marker_size(len(kappas))
        dots = ax.plot(x, kappas, "o", color=colour(number), markersize=size, alpha=0.8)
        drawn.setdefault("participant", dots[0])
        median = [rows["kappa"].median()] * 2
        drawn["median"] = ax.plot([number - 0.3, number + 0.3], median, color="black")[0]
        if endless := np.isinf(kappas).sum():
            where = ax.get_xaxis_transform()
            ax.text(number, 1, f"{endless} infinite", ha="center", size="small", transform=where)
    names = [style.plain(name) for name in split]
    ax.set_xticks(range(len(split)), names)
    if len(names) * max(map(len, names), default=0) > _LETTERS_ACROSS:
        ax.tick_params(axis="x", labelrotation=90 if len(names) > 3 else 15, labelsize="small")
    ax.set(xlim=(-0.5, len(split) - 0.5), ylim=(0, None), ylabel=r"Concentration $\kappa$")
    legend(ax, drawn)
    return ax
