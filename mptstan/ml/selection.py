"""The table that ranks models by AIC, BIC and FIA."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.ml.comparison import matching_rows
from mptstan.ml.complexity import TOLERANCE, fia_penalty
from mptstan.ml.counts import distinct
from mptstan.ml.results import MLResult
from mptstan.model import Floats
from mptstan.text import table_text


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """Models ranked by information criteria, for which lower is better.

    Attributes
    ----------
    table
        A row for each model. `fia` is G2 / 2 plus `fia_penalty`, with Monte Carlo error `fia_se`.
        A weight is a model's share of the evidence by that criterion.
    least_n
        The number of trials above which FIA penalises a model with more parameters more (Heck,
        Moshagen & Erdfelder, 2014). With `by`, each fit needs that many.
    fia_trusted
        Whether FIA exists for every model, and every fit has more than `least_n` trials.
    """

    table: pd.DataFrame
    least_n: float
    fia_trusted: bool
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([table_text(self.table, 3), *self.notes])


def select_models(
    fits: Mapping[str, MLResult],
    *,
    fia: bool = True,
    tolerance: float = TOLERANCE,
    seed: settings.Seed = 0,
) -> Selection:
    """Rank fits to the same data, nested or not. With `by`, criteria are summed over groups.

    Parameters
    ----------
    fits
        Results of `fit_ml`, by name.
    fia
        Whether to compute FIA, the only one of the criteria that credits an order restriction.
    tolerance, seed
        As in `fia_penalty`.
    """
    if not isinstance(fits, Mapping) or not fits:
        raise SpecificationError('Give the fits by name, as in {"full": fit1, "a = u": fit2}.')
    settings.probability("tolerance", tolerance)
    first, rng = next(iter(fits.values())), settings.generator(seed)
    rows = {name: matching_rows(first, fit) for name, fit in fits.items()}
    columns = ["rank", "g2", "df", "p_value", "aic", "bic"]
    table = pd.DataFrame(
        [[getattr(fit, column) for column in columns] for fit in fits.values()],
        index=pd.Index(list(fits), name="model"),
        columns=columns,
    )
    for criterion in ("aic", "bic"):
        table[f"{criterion}_weight"] = _weights(table[criterion].to_numpy() / 2)
    if not fia:
        return Selection(table, np.nan, False, ())

    n, notes = first.batch.n, []
    integrals, errors = np.full((len(fits), len(n)), np.nan), np.full(len(fits), np.nan)
    for k, (name, fit) in enumerate(fits.items()):
        try:
            found, errors[k] = _log_integrals(fit, tolerance, rng)
            integrals[k] = found[rows[name]]
        except SpecificationError as error:
            notes.append(f"{name}: {error}")
    sizes = np.array([len(fit.model.parameters) for fit in fits.values()])
    penalties = (sizes[:, None] / 2 * np.log(np.maximum(n, 1) / (2 * np.pi)) + integrals).sum(1)
    table["fia"] = table["g2"] / 2 + penalties
    table = table.assign(
        fia_penalty=penalties, fia_se=errors, fia_weight=_weights(table["fia"].to_numpy())
    )

    least = np.zeros(len(n))
    for i, j in combinations(range(len(fits)), 2):
        if sizes[i] != sizes[j]:
            exponent = 2 * (integrals[j] - integrals[i]) / (sizes[i] - sizes[j])
            least = np.fmax(least, 2 * np.pi * np.exp(exponent))
    if (n <= least).any():
        notes.append(
            f"Do not rank by FIA: it needs more than {least.max():,.0f} trials in a fit, and "
            f"there are {n[n <= least].min():,.0f}."
        )
    trusted = not notes
    if trusted and least.any():
        notes.append(f"FIA's ranking can be trusted above {least.max():,.0f} trials in a fit.")
    return Selection(table, float(least.max()), trusted, tuple(notes))


def _log_integrals(
    fit: MLResult, tolerance: float, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Return each group's log integral, and their sum's error. Equal designs share one."""
    model = fit.model
    totals = model.evaluator.totals(fit.batch.counts).astype(np.int64)
    first, copies = distinct(totals // np.maximum(np.gcd.reduce(totals, axis=1), 1)[:, None])
    designs = [dict(zip(model.trees, row, strict=True)) for row in totals[first].tolist()]
    found = [fia_penalty(model, trials, tolerance=tolerance, seed=rng) for trials in designs]
    errors = np.bincount(copies) * [penalty.standard_error for penalty in found]
    return np.array([p.log_integral for p in found])[copies], float(np.linalg.norm(errors))


def _weights(costs: Floats) -> Floats:
    odds = np.exp(costs.min() - costs)
    return np.asarray(odds / odds.sum())
