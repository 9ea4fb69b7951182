"""The grid of regression weights, with their Bayes factors."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mptstan import evidence
from mptstan.errors import SpecificationError
from mptstan.plots import reading
from mptstan.plots.curves import draw_curves, limits_around, outlines, peak
from mptstan.plots.priors import prior_draws
from mptstan.plots.style import (
    GUIDE,
    axes,
    legend,
    name_rows,
    plain,
    segments,
)
from mptstan.results import Fit
from mptstan.results.access import naming_of

_MAX_CELLS = 300
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def weights(
    fit: Fit,
    *quantities: str,
    bayes_factors: bool | Mapping[str, float] | pd.Series = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the grid of regression weights, each with its prior, posterior and Bayes factor.

    The figure follows Lee, Mistry & Menon (2022). Cells share the x scale, and each has its own
    height. A Bayes factor tests the weight against 0. It is written for the side that it
    favours, and in bold from 10.

    Parameters
    ----------
    *quantities
        Rows such as `"beta[a, age]"`. Default: all `beta`, or all condition differences `eps`.
    bayes_factors
        Whether to compute them; or ones that you have, as natural `log_bf10` by row.
    """
    every = reading.rows_of(fit, "beta", "eps")
    if not every:
        raise SpecificationError("The fit has no regression weights or condition differences.")
    own = [label for label in reading.group_labels(fit) if label.startswith(("beta[", "eps["))]
    names = [reading.known(name, own, "weight") for name in quantities] or every
    places = [_parameter_and_term(fit, name) for name in names]
    down, across = (list(dict.fromkeys(part)) for part in zip(*places, strict=True))
    if len(across) > max(6, len(down)):
        down, across, places = across, down, [(term, name) for name, term in places]
    if len(down) * len(across) > _MAX_CELLS:
        raise SpecificationError(
            f"The grid would have {len(down) * len(across):,} cells, past the limit of "
            f"{_MAX_CELLS}. Name the weights to draw."
        )
    if bayes_factors is True:
        bayes_factors = evidence.bayes_factors(fit, names)["log_bf10"]
    logs = {} if bayes_factors is False else dict(bayes_factors)

    posteriors = [reading.flat_draws(fit, name) for name in names]
    reach = max(map(abs, limits_around(posteriors)))
    curves = outlines(names, prior_draws(fit, names), posteriors, (-reach, reach))
    centres = np.array([(across.index(x), down.index(y)) for y, x in places], dtype=float)
    stretch = 0.45 / reach
    origins = centres + np.array([0, 0.45])

    height = float(np.clip(4.5 / len(down), 0.62, 1.3))
    ax = axes(ax, (2 + len(across) * max(1.45, 3 / len(across)), 1 + height * len(down)))
    placed = [
        [curve * [stretch, -0.68 / peak(both)] + origin for curve in both]
        for both, origin in zip(curves, origins, strict=True)
    ]
    legend(ax, draw_curves(ax, placed))
    x, floor = origins.T
    segments(ax, [x - 0.45, x + 0.45], [floor, floor], color="0.6", linewidth=0.6)
    segments(ax, [x, x], [floor, floor - 0.7], **GUIDE | {"zorder": 4})
    for name, (x, y) in zip(names, centres, strict=True):
        if name in logs:
            weight = "bold" if abs(logs[name]) >= math.log(10) else "normal"
            text = _evidence(logs[name])
            ax.text(x, y - 0.27, text, ha="center", size="small", weight=weight)

    name_rows(ax, down)
    tick = max(t for t in MaxNLocator(3).tick_values(0, reach) if t < 0.85 * reach)
    ticks = [(k + t * stretch, f"{t:zg}") for k in range(len(across)) for t in [-tick, 0, tick]]
    ax.set_xticks([at for at, _ in ticks], [t.replace("-", "\N{MINUS SIGN}") for _, t in ticks])
    ax.tick_params(axis="x", labelsize="small")
    for k, title in enumerate(across):
        ax.text(k, -0.56, plain(title), ha="center", va="bottom")
    ax.set_xlim(-0.5, len(across) - 0.5)
    ax.set_xlabel("Weight (probit scale)" if names[0].startswith("beta") else "Difference")
    return ax


def _parameter_and_term(fit: Fit, label: str) -> tuple[str, str]:
    variable, _, index = label[:-1].partition("[")
    whole = [name for name in naming_of(fit).all if f"{index}, ".startswith(f"{name}, ")]
    name = max(whole, key=len, default=index.partition(", ")[0])
    return name, index[len(name) + 2 :] or variable


def _evidence(log_bf10: float) -> str:
    side, digits = "BF₁₀" if log_bf10 >= 0 else "BF₀₁", abs(log_bf10) / math.log(10)
    if not math.isfinite(digits):
        return f"{side} = {digits}"
    if digits < 4:
        return f"{side} = {10**digits:,.{int(digits < 1)}f}"
    return f"{side} \N{ALMOST EQUAL TO} 10{str(round(digits)).translate(_RAISED)}"
