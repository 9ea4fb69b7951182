"""Priors against posteriors."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mptstan.model import Floats
from mptstan.plots import reading
from mptstan.plots.curves import Limits, draw_curves, limits_around, outlines, peak
from mptstan.plots.priors import prior_draws
from mptstan.plots.style import (
    GUIDE,
    axes,
    legend,
    name_rows,
    plain,
    rows_size,
    segments,
)
from mptstan.results import Fit


def prior_posterior(
    fit: Fit,
    *quantities: str,
    person: object = None,
    limits: Limits | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw posterior densities, filled, under their priors, dashed. Both are smoothed draws.

    Parameters
    ----------
    *quantities
        Rows of `fit.summary()`, expressions, or a whole variable such as `"sigma"`; each gets a
        row with a height scale of its own. A parameter's name pools the people's draws.
        Default: the population means and a mixture's weights, and else all parameters.
    person
        The id of the one person whose parameters to draw.
    limits
        Of the x axis. Default: 0 to 1 for probabilities, and else around the posteriors and 0.
    """
    names = reading.spelled_out(fit, quantities)
    if not names and (person is not None or not reading.rows_of(fit, "mean")):
        names = reading.parameters(fit)
    if not quantities and person is None:
        names += reading.rows_of(fit, "mean", "weight")
    posteriors = [_posterior(fit, name, person) for name in names]
    if limits is None:
        unit = all(reading.is_probability(fit, name) for name in names)
        limits = (0, 1) if unit else limits_around(posteriors)
    curves = outlines(names, prior_draws(fit, names, person), posteriors, limits)

    single = len(names) == 1
    row = max(0.36, 2.4 / max(len(names), 3))
    ax = axes(ax, (6.4, 3.2) if single else rows_size(names, 7, row))
    if single:
        entries = draw_curves(ax, curves)
        ax.set(xlabel=plain(names[0]), ylabel="Density", ylim=(0, 1.05 * peak(curves[0])))
    else:
        placed = [
            [curve * [1, -0.88 / peak(both)] + [0, k + 0.45] for curve in both]
            for k, both in enumerate(curves)
        ]
        entries = draw_curves(ax, placed)
        name_rows(ax, names)
        floors = np.arange(len(names)) + 0.45
        segments(ax, limits, [floors, floors], color="0.8", linewidth=0.6, zorder=0)
    if limits[0] < 0 < limits[1]:
        ax.axvline(0, **GUIDE)
    ax.set_xlim(limits)
    legend(ax, entries)
    return ax


def small_prior_posterior(fit: Fit, difference: str, ax: Axes) -> None:
    """Draw a difference's prior and posterior as an inset: around 0, and without a legend."""
    reach = 1.3 * max(map(abs, limits_around([reading.flat_draws(fit, difference)])))
    prior_posterior(fit, difference, limits=(-reach, reach), ax=ax)
    if (key := ax.get_legend()) is not None:
        key.remove()
    ax.set(xlabel="", ylabel="", yticks=[], facecolor=(1, 1, 1, 0.7))
    ax.spines["left"].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(4, symmetric=True, prune="both"))
    ax.tick_params(labelsize="x-small", length=2, pad=1)
    scale = ", probit" if difference.startswith("beta[") else ""
    ax.set_title(f"Difference{scale}", size="x-small", pad=2)


def _posterior(fit: Fit, name: str, person: object) -> Floats:
    if person is None:
        draws = reading.flat_draws(fit, name)
        if draws.ndim == 1:
            return draws
        # Each person counts as far as they follow the component, and a sample is smooth enough.
        share = reading.membership(fit, name)[0] + 1e-300
        rng = np.random.default_rng(fit.seed)
        rows = rng.choice(len(share), 40_000, p=share / share.sum())
        return draws[rng.integers(len(draws), size=len(rows)), rows]
    ids = reading.rows(fit).iloc[:, 0].astype(str)
    own = ids == reading.known(str(person), ids.tolist(), "person")
    return reading.person_draws(fit, name)[:, own].ravel()
