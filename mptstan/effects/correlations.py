"""Correlations of people's parameters with covariates that were measured outside the task."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mptstan import settings
from mptstan.effects.population import population_correlation
from mptstan.errors import DataError, SpecificationError
from mptstan.families.joint import Joint
from mptstan.families.rows import averages
from mptstan.io import Table, TableLike
from mptstan.model import Floats
from mptstan.results import Fit, MixtureFit
from mptstan.results.access import check_indexed_by_id, checked_fit, listed, naming_of
from mptstan.results.intervals import intervals
from mptstan.text import table_text

_LEAST_PEOPLE = 4
_EDGE = 2.0**-53


@dataclass(frozen=True, eq=False, repr=False)
class Correlations:
    """Pearson correlations, in tables indexed by (parameter, covariate).

    Attributes
    ----------
    table
        The correlation in the population: `mean`, `sd`, `lower`, `upper` and `p_positive`, the
        number `n` of people, and the parameter's `reliability`, which is the share of its variance
        between people that their posterior means account for.
    sample
        The correlation among these people, which is uncertain only as their parameters are.
    notes
        What a reader should know, such as the effect of shrinkage.
    """

    table: pd.DataFrame
    sample: pd.DataFrame
    scale: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        opening = f"Correlations in the population, on the {self.scale} scale"
        return "\n".join([opening, "", table_text(self.table, 3), "", *self.notes])


def correlate(
    fit: Fit,
    covariates: TableLike | pd.Series,
    columns: str | Iterable[str] | None = None,
    *,
    parameters: str | Iterable[str] | None = None,
    scale: Literal["probit", "probability"] = "probit",
    probability: float = 0.95,
) -> Correlations:
    """Correlate people's parameters with covariates, by plausible values (Ly et al., 2017).

    Each posterior draw gives a correlation among the people, and with it a posterior for the
    population's. These are averaged. A fit that did not use a covariate shrinks people without
    regard to it, which pulls the correlation towards 0 by about the factor `reliability`. A
    `Regression` on the covariate does not.

    Parameters
    ----------
    fit
        A result of `sample`. In a mixture, a parameter is correlated among the people who most
        likely follow its component. A person's conditions are averaged.
    covariates
        A table with the fit's id column, or a Series indexed by id. People without a value are
        left out of that covariate's correlations.
    columns
        By default, all that hold one number for each person, other than ids and counts.
    parameters
        Names or expressions, as `Fit.people` takes. By default, the free ones that vary.
    scale
        Of the parameters. Expressions that leave the range from 0 to 1 need `"probability"`.
    probability
        The mass between `lower` and `upper`.
    """
    settings.probability("probability", probability)
    settings.choice("scale", scale, ("probit", "probability"))
    rows = Joint.of(checked_fit(fit)).job.rows
    ids, person = rows.ids, rows.person[rows.first_reported]
    measured = _read(fit, covariates, columns, ids)
    naming = naming_of(fit)
    named = None if parameters is None else listed(parameters)
    population, sample = {}, {}
    for name in naming.free if named is None else named:
        values = averages(_values(fit, name, scale, len(person)), person)
        members = _members(fit, name, ids)
        for covariate, column in measured.items():
            known = members & column.notna().to_numpy()
            x, own = column.to_numpy()[known], values[known]
            if len(x) < _LEAST_PEOPLE or not np.ptp(x) or not (np.ptp(own, axis=0) > 1e-9).all():
                if named is None:
                    continue
                raise DataError(
                    f'"{name}" and "{covariate}" must both vary among {_LEAST_PEOPLE} or more '
                    f"people. There are {len(x)} who have both."
                )
            x, own = x - x.mean(), own - own.mean(axis=0)
            squares = np.einsum("ps,ps->s", own, own)
            r = x @ own / np.sqrt(squares * (x @ x))
            reliability = (own.mean(axis=1) ** 2).sum() / squares.mean()
            found = population_correlation(r, len(x), probability)
            population[name, covariate] = found | {"n": len(x), "reliability": reliability}
            sample[name, covariate] = {k: v[0] for k, v in intervals(r[None], probability).items()}
    if not population:
        raise DataError(
            f"No parameter and covariate both vary among {_LEAST_PEOPLE} or more people."
        )
    index = pd.MultiIndex.from_tuples(list(population), names=["parameter", "covariate"])
    tables = [pd.DataFrame(list(found.values()), index) for found in [population, sample]]
    note = (
        "Unless a covariate is a predictor in the fit, shrinkage pulls its correlation towards 0, "
        "by about the factor in `reliability`. A Regression on the covariate avoids that."
    )
    return Correlations(tables[0], tables[1], scale, (note,))


def _values(fit: Fit, name: str, scale: str, n_rows: int) -> Floats:
    """Return (rows, draws)."""
    draws = fit.values(name)
    if draws.ndim < 3:
        raise SpecificationError(
            f'"{name}" belongs to the group, and has no value for each person.'
        )
    values = draws.reshape(-1, n_rows).T
    if scale == "probability":
        return values
    if values.min() < 0 or values.max() > 1:
        raise SpecificationError(f'"{name}" is no probability. Give scale="probability" for it.')
    return np.asarray(ndtri(values.clip(_EDGE, 1 - _EDGE)))


def _members(fit: Fit, name: str, ids: pd.Index) -> np.ndarray:
    """Mark the people who most likely follow the component whose parameter this is."""
    if not isinstance(fit, MixtureFit):
        return np.ones(len(ids), dtype=bool)
    likeliest = fit.membership().idxmax(axis=1).loc[ids]
    models = fit.family.models(fit.model)
    named = [component for component in models if f"{component}." in name]
    return np.asarray(likeliest == max(named, key=len, default=next(iter(models))))


def _read(
    fit: Fit, covariates: TableLike | pd.Series, columns: str | Iterable[str] | None, ids: pd.Index
) -> pd.DataFrame:
    """Return a column of numbers for each covariate, and a row for each of the fit's people."""
    id_name = str(ids.name)
    if isinstance(covariates, pd.Series):
        if fit.id is not None:
            check_indexed_by_id(covariates, ids)
        covariates = covariates.to_frame(covariates.name or "covariate")
        covariates = covariates if fit.id is None else covariates.rename_axis(id_name)
    table = Table.of(covariates, [id_name])
    place = _people(table, ids, by_row=fit.id is None and table.find(id_name) is None)
    counts = fit.data.columns[-len(fit.model.categories) :]
    others = [name for name in table.columns if name not in [table.find(id_name), *counts]]
    chosen = others if columns is None else listed(columns)
    found = {}
    for name in map(table.column, chosen):
        _, absent, _ = table.numbers(name)
        kept = np.flatnonzero(~absent & (place >= 0))
        values = table.take(kept).predictor(name) if len(kept) else pd.Series()
        if not (pd.api.types.is_float_dtype(values) or pd.api.types.is_bool_dtype(values)):
            fault = "holds no numbers. For groups, fit a Regression and use contrast()."
        elif (by_person := values.astype(float).groupby(place[kept])).nunique().max() > 1:
            fault = "has several values for one person."
        else:
            found[name] = by_person.first().reindex(range(len(ids)))
            continue
        if columns is not None:
            raise DataError(f'{table.source}: the column "{name}" {fault}')
    if not found:
        raise DataError(f"{table.source} has no covariate with one number for each person.")
    return pd.DataFrame(found)


def _people(table: Table, ids: pd.Index, *, by_row: bool) -> np.ndarray:
    """Return the number of each row's person, or -1 for someone who is not in the fit."""
    owner = table.row_names() if by_row else pd.Index(table.labels(str(ids.name)))
    place = ids.astype(str).get_indexer(owner.astype(str))
    place = np.where(place < 0, ids.get_indexer(owner), place)
    # A file's rows are numbered from 1, and a DataFrame's from 0.
    numbered = by_row and any(owner.equals(pd.RangeIndex(k, k + len(owner))) for k in [0, 1])
    if numbered and (place >= 0).sum() < len(ids):
        if len(table) != len(ids):
            raise DataError(
                f"{table.source} has {len(table):,} rows, and the fit {len(ids):,} people. "
                "Without ids, the covariates need the rows of the table that was fitted."
            )
        return np.arange(len(ids))
    if (place < 0).all():
        raise DataError(f'{table.source} has none of the people in the fit\'s "{ids.name}".')
    return place
