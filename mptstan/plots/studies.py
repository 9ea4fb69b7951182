"""Figures of Bayesian recovery and calibration. Their values are indexed by design and quantity."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from scipy.stats import kstwobign

from mptstan.plots.style import GUIDE, axes, legend, name_rows, rows_size, segments, series

_MOST_NAMED = 8


def error_ranges(errors: pd.Series, ax: Axes | None = None) -> Axes:
    """Draw a row for each quantity, and in it a line for each design."""
    names = list(errors.index.unique("quantity"))
    designs = list(_groups(errors, [x for x in errors.index.names if x != "quantity"]))
    ax = axes(ax, rows_size(names, 7.2, 0.16 + 0.09 * len(designs)))
    entries: dict[str, Artist] = {}
    for k, (label, own) in enumerate(designs):
        by_name = own.groupby("quantity", sort=False)
        mean = by_name.mean()
        y = np.array([names.index(x) for x in mean.index]) + 0.7 * ((k + 0.5) / len(designs) - 0.5)
        ends = [by_name.quantile(q) for q in [0.025, 0.975]]
        segments(ax, ends, [y, y], color=series(k)["color"], linewidth=1)
        entries[label] = ax.plot(mean, y, linestyle="", **series(k))[0]
    name_rows(ax, names)
    ax.axvline(0, **GUIDE)
    ax.set_xlabel("Posterior mean minus true value (mean, middle 95%)")
    if len(designs) > 1:
        legend(ax, entries)
    return ax


def rank_curves(shares: pd.Series, ax: Axes | None = None) -> Axes:
    """Draw each distribution function minus the uniform one, scaled so that one band fits all."""
    ax = axes(ax, (7.2, 4.0))
    grid, curves = np.linspace(0, 1, 101), {}
    for label, own in _groups(shares, list(shares.index.names)):
        below = np.searchsorted(np.sort(own), grid) / len(own)
        curves[label] = (below - grid) * np.sqrt(len(own))
    bound = float(kstwobign.isf(0.05))
    band = ax.axhspan(-bound, bound, color="0.92", zorder=0)
    entries: dict[str, Artist] = {"95% band of one curve": band}
    # Only those that stray most are named, as more could not be told apart.
    for k, label in enumerate(sorted(curves, key=lambda x: -abs(curves[x]).max())):
        if k < _MOST_NAMED:
            entries[label] = ax.plot(grid, curves[label], markevery=(k, 12), **series(k))[0]
        else:
            entries["The others"] = ax.plot(grid, curves[label], color="0.7", lw=0.6, zorder=1)[0]
    ax.axhline(0, **GUIDE)
    ax.set(xlabel="Rank of the true value", ylabel="Excess of lower ranks (scaled)", xlim=(0, 1))
    legend(ax, entries)
    return ax


def _groups(values: pd.Series, levels: list[object]) -> Iterator[tuple[str, pd.Series]]:
    """Label groups by the levels in which they differ."""
    index = values.index.to_frame(index=False)
    varying = [x for x in levels if index[x].nunique(dropna=False) > 1] or levels[-1:]
    words = {"people": "{} people", "n": "{} trials"}
    for key, own in values.groupby(varying, sort=False, dropna=False):
        pairs = [(str(n), x) for n, x in zip(varying, key, strict=True) if pd.notna(x)]
        yield ", ".join(words.get(name, "{}").format(x) for name, x in pairs), own
