"""Bias regression: are errors drawn towards the ensemble, or towards an item's component?"""

import numpy as np
import pandas as pd

from mptstan.errors import SpecificationError, quoted
from mptstan.whole_report.circle import circular_mean, steps
from mptstan.whole_report.trials import ONLY, Trials, by_set_size

NEAR = 90
"""Targets at so many degrees or more are left out of the regression."""
KEYS = ["condition", "set_size", "report"]
_COLUMNS = ["reports", "slope", "standard_error", "intercept", "r_squared", "p"]


def bias_points(data: Trials | pd.DataFrame, *, of: str = "reported") -> pd.DataFrame:
    """Return each report's `offset`, from the item to its target, and its `error`.

    Both are rounded to whole degrees, and given in radians. The arguments are those of `bias`.
    """
    if isinstance(data, Trials):
        rows, target = data.reports, np.empty(len(data.reports))
        for _, places in by_set_size(rows):
            target[places] = circular_mean(rows["presented"].to_numpy()[places])[:, None]
        rows = rows.assign(target=target)
    elif isinstance(data, pd.DataFrame):
        rows = data
    else:
        raise SpecificationError(
            f"Give the result of read_trials or of simulate, not a {type(data).__name__}."
        )
    if absent := [name for name in [*KEYS, "presented", "target", of] if name not in rows]:
        raise SpecificationError(f"The table of reports has no column {quoted(absent)}.")
    offset, error = (np.radians(steps(rows[name] - rows["presented"])) for name in ["target", of])
    return rows[KEYS].assign(offset=offset, error=error).dropna()


def near(points: pd.DataFrame) -> pd.DataFrame:
    """Keep the points that the regression uses."""
    return points[points["offset"].abs() < np.radians(NEAR - 0.5)]


def bias(data: Trials | pd.DataFrame, *, of: str = "reported") -> pd.DataFrame:
    """Regress errors on the distance to a target within 90 degrees, pooling participants.

    A positive slope means attraction (Cuthbert et al., 2024). Displays whose values balance each
    other have no mean, and are left out.

    Parameters
    ----------
    data
        People's trials, whose target is the circular mean of each display, or the result of
        `simulate`, which has its own.
    of
        The column of reports. "human" regresses people's reports on a simulation's targets.

    Returns
    -------
    pandas.DataFrame
        For each condition and set size, a row for "all" reports and one for each report number:
        `reports`, `slope`, `standard_error`, `intercept` in radians, `r_squared` and `p`.
    """
    return regressions(bias_points(data, of=of))


def regressions(points: pd.DataFrame) -> pd.DataFrame:
    """Like `bias`, for the result of `bias_points`."""
    rows = []
    for (condition, size), own in near(points).groupby(KEYS[:2], observed=True):
        if size != 1:
            for report, part in [(ONLY, own), *own.groupby("report")]:
                rows.append([condition, size, report, *line(part).values()])
    return pd.DataFrame(rows, columns=[*KEYS, *_COLUMNS]).set_index(KEYS)


def line(points: pd.DataFrame) -> dict[str, float]:
    """Fit by least squares, with NaN where the points leave the line open."""
    from scipy.stats import linregress  # Slow to import.

    found = [np.nan] * 5
    if len(points) > 2 and points["offset"].nunique() > 1:
        fit = linregress(points["offset"], points["error"])
        found = [fit.slope, fit.stderr, fit.intercept, fit.rvalue**2, fit.pvalue]
    return dict(zip(_COLUMNS, [len(points), *found], strict=True))
