"""How closely reports gather: resultant lengths and von Mises fits."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from mptstan import settings
from mptstan.whole_report.circle import mean_cosine
from mptstan.whole_report.trials import CELL, Trials, checked_trials

_ALL_ALIKE = 1 - 1e-12


def resultant_lengths(trials: Trials, *, by_report: bool = False) -> pd.DataFrame:
    """Return the mean resultant vector length of the errors, `mrvl`, and their number, `reports`.

    The rows are each condition, participant and set size, and with `by_report` each report number.
    A length is 1 if all errors are equal, and near 0 if they are uniform.
    """
    keys = [*CELL, "report"] if by_report else CELL
    return _resultants(checked_trials(trials).reports, keys)[["reports", "mrvl"]]


def von_mises_fits(
    trials: Trials, *, set_size: int = 1, report: int = 1, pool: bool = False
) -> pd.DataFrame:
    """Fit a von Mises distribution to errors by maximum likelihood.

    Parameters
    ----------
    trials
        From `read_trials`.
    set_size, report
        Whose errors to fit. At set size 1, kappa estimates an observer model's `kappa_obs`.
    pool
        Whether to fit each condition's participants together.

    Returns
    -------
    pandas.DataFrame
        `reports`, `mu` in radians, and `kappa`, which is infinite if all errors are equal.
    """
    rows = checked_trials(trials).of_set_size(set_size)
    rows = rows[rows["report"] == settings.whole("report", report, 1, set_size)]
    found = _resultants(rows, CELL[:1] if pool else CELL[:2])
    return found[["reports", "mu"]].assign(kappa=found["mrvl"].map(_concentration))


def _resultants(reports: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    known = reports.dropna(subset="error")
    parts = known[keys].assign(cos=np.cos(known["error"]), sin=np.sin(known["error"]))
    groups = parts.groupby(keys, observed=True)
    means = groups.mean()
    length, mean = np.hypot(means["cos"], means["sin"]), np.arctan2(means["sin"], means["cos"])
    return pd.DataFrame({"reports": groups.size(), "mrvl": length, "mu": mean})


def _concentration(length: float) -> float:
    """Solve A(kappa) = length. The root lies below 2 / (1 - length)."""
    if length > _ALL_ALIKE:
        return np.inf
    return brentq(lambda kappa: float(mean_cosine(kappa)) - length, 0, 2 / (1 - length))
