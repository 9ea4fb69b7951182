"""The table that ranks Bayesian fits by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.checks.cross_validation import Elpd, Unit, loo, standard_error, waic
from mptstan.checks.pairing import Pairing, Trials
from mptstan.errors import SpecificationError, within
from mptstan.model import Floats
from mptstan.results import Fit
from mptstan.text import table_text


@dataclass(frozen=True, eq=False, repr=False)
class LooComparison:
    """Fits ranked by how well they predict, best first.

    Attributes
    ----------
    table
        Each fit's `elpd`, `se` and `p_eff`, its `difference` from the best with the paired
        `difference_se`, and the number of `unreliable` trials or people.
    estimates
        Each fit's result of `loo` or `waic`.
    """

    table: pd.DataFrame
    estimates: Mapping[str, Elpd]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        first = next(iter(self.estimates.values()))
        opening = f"{first.method} by {first.unit}, best first"
        return "\n".join([opening, "", table_text(self.table, 1), *self.notes])


def compare_loo(
    fits: Mapping[str, Fit], unit: Unit = "trial", *, method: str = "loo"
) -> LooComparison:
    """Rank fits of the same trials, with standard errors of their differences.

    The fits may differ in their models, families and predictors. Fits of other trials are refused.

    Parameters
    ----------
    fits
        Results of `sample`, by name.
    unit
        As for `loo`.
    method
        `"loo"` or `"waic"`.
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise SpecificationError('Give two or more fits by name: {"full": fit1, "a = u": fit2}.')
    estimate = loo if settings.choice("method", method, ("loo", "waic")) == "loo" else waic
    settings.choice("unit", unit, ("trial", "person"))
    trials = {name: Trials.of(fit) for name, fit in fits.items()}

    def paired(first: str, second: str) -> Pairing:
        with within(f'"{first}" and "{second}" cannot be compared'):
            return trials[first].pair(trials[second], by_person=unit == "person")

    for name in fits:  # Refuse before the long computation.
        paired(next(iter(fits)), name)
    found = {name: estimate(fit, unit) for name, fit in fits.items()}
    found = dict(sorted(found.items(), key=lambda item: -item[1].elpd))
    best, rows = next(iter(found)), []
    for name, own in found.items():
        pairs = paired(best, name)
        gaps = (
            _terms(own, trials[name])[pairs.second] - _terms(found[best], trials[best])[pairs.first]
        )
        difference = [own.elpd - found[best].elpd, standard_error(gaps, pairs.n)]
        rows.append([own.elpd, own.se, own.p_eff, *difference, own.n_unreliable])
    columns = ["elpd", "se", "p_eff", "difference", "difference_se", "unreliable"]
    notes = [f"{name}: {own.verdict}" for name, own in found.items() if own.n_unreliable]
    notes += [f"{name}: The fit has not converged." for name in found if not fits[name].converged]
    table = pd.DataFrame(rows, pd.Index(list(found), name="fit"), columns)
    return LooComparison(table, found, tuple(notes))


def _terms(estimate: Elpd, trials: Trials) -> Floats:
    """Return the elpd of each person, or of a trial in each cell and category, flattened."""
    terms = estimate.pointwise["elpd"].to_numpy()
    if estimate.unit == "person":
        return terms
    spread = np.zeros(trials.counts.size)
    spread[np.flatnonzero(trials.counts)] = terms
    return spread
