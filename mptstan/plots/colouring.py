"""Points of people, coloured by a group or by a number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from mptstan.errors import SpecificationError
from mptstan.model import Floats, Ints
from mptstan.plots import reading
from mptstan.plots.style import legend, plain, series
from mptstan.results import Fit

type Colour = str | Mapping[Any, Any] | pd.Series | None

_MAX_GROUPS = 32
# Viridis darkens steadily, so it survives grey. Its last yellow is faint on white.
_NUMBERS = ListedColormap(colormaps["viridis"](np.linspace(0, 0.92, 256)))


def colour_values(fit: Fit, colour: Colour, rows: Ints) -> pd.Series | None:
    """Return what colours these rows. Call it before a figure is opened, as it may refuse."""
    if colour is None:
        return None
    by: pd.Series = reading.column(fit, colour).iloc[rows]
    if by.dtype.kind not in "iuf" and by.nunique() > _MAX_GROUPS:
        raise SpecificationError(
            f"The colours would stand for {by.nunique()} groups. Readers tell {_MAX_GROUPS} apart "
            "at most: use fewer, or a number."
        )
    return by


def points(ax: Axes, x: Floats, y: Floats, size: float, by: pd.Series | None) -> None:
    """Draw points, with a legend for groups or a colour bar for numbers."""
    rim = 0.4 * (size > 3.5)
    style: dict[str, Any] = {
        "linestyle": "",
        "markersize": size,
        "mec": "white",
        "mew": rim,
        "zorder": 3,
    }
    if by is None:
        ax.plot(x, y, **series(0) | style)
        return
    title = "" if by.name is None else str(by.name)
    if by.dtype.kind in "iuf" and by.nunique() > 2:
        dots = ax.scatter(x, y, size**2, by, cmap=_NUMBERS, ec="white", lw=rim, zorder=3)
        ax.figure.colorbar(dots, cax=ax.inset_axes((1.04, 0.1, 0.035, 0.8)), label=plain(title))
        return
    codes, levels = pd.factorize(by, sort=True)
    entries: dict[str, Artist] = {}
    for k, level in enumerate(levels):
        # In a crowd shapes blur, so every other group is hollow as well.
        hollow: dict[str, Any] = (
            {"mfc": "white", "mec": series(k)["color"], "mew": 0.2 * size} if k % 2 else {}
        )
        smaller = {"markersize": 0.8 * size} if hollow else {}
        look: dict[str, Any] = series(k) | style | hollow | smaller
        name = f"{level:g}" if isinstance(level, float) else str(level)
        entries[name] = ax.plot(x[codes == k], y[codes == k], **look)[0]
    legend(ax, entries, title, markerscale=max(1, 6 / size))
