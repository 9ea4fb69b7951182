"""What figures read from a fit."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import SpecificationError, quoted, suggestion
from mptstan.model import Floats
from mptstan.model.naming import Naming, qualified
from mptstan.results import Fit, IndividualFit, MixtureFit
from mptstan.results.access import check_indexed_by_id, checked_fit, naming_of
from mptstan.results.intervals import intervals
from mptstan.results.layout import frame, row_labels
from mptstan.results.statistics import COLUMNS

type Where = Mapping[str, object] | None

_ENDS = ("]", ", ", " | ", ":")
_SUMMARIES: WeakKeyDictionary[Fit, pd.DataFrame] = WeakKeyDictionary()


def known(name: str, names: Collection[str], kind: str) -> str:
    """Return a name that the user chose, or refuse it."""
    if name not in names:
        hint = suggestion(str(name), names) or f" The choices are: {quoted(names) or 'none'}."
        raise SpecificationError(f'There is no {kind} "{name}".{hint}')
    return name


def parameters(fit: Fit) -> list[str]:
    """The parameters that have draws of their own."""
    return naming_of(fit).varying


def followed_parameters(fit: Fit) -> list[str]:
    """Those of `parameters` whose component is somebody's likeliest."""
    return [name for name in parameters(fit) if followers(fit, name).any()]


def group_summary(fit: Fit) -> pd.DataFrame:
    """The group level's summary, which takes too long to make for every figure."""
    if checked_fit(fit) not in _SUMMARIES:
        none = isinstance(fit, IndividualFit)
        _SUMMARIES[fit] = pd.DataFrame(columns=COLUMNS) if none else fit.summary()
    return _SUMMARIES[fit]


def group_labels(fit: Fit) -> list[str]:
    return group_summary(fit).index.tolist()


def rows_of(fit: Fit, *variables: str) -> list[str]:
    """The summary's rows of these variables, without the copies that restrictions make."""
    names = naming_of(fit)
    copies = tuple(name + end for name in [*names.aliases, *names.constants] for end in _ENDS)
    return [
        label
        for variable in variables
        for label in group_labels(fit)
        if label.startswith(f"{variable}[") and not label.startswith(copies, len(variable) + 1)
    ]


def spelled_out(fit: Fit, quantities: Iterable[str]) -> list[str]:
    """Replace a whole variable, such as `sigma`, by its rows. A parameter's name comes first."""
    own = naming_of(fit).all
    return [row for q in quantities for row in (q not in own and rows_of(fit, q)) or [q]]


def is_probability(fit: Fit, quantity: str) -> bool:
    row = quantity in group_labels(fit) and quantity.startswith(("mean[", "median[", "weight["))
    return row or quantity in naming_of(fit).all


def flat_draws(fit: Fit, expression: str) -> Floats:
    """(draws,) of the group, or (draws, rows) of the people."""
    draws = fit.values(expression)
    return draws.reshape(-1, *draws.shape[2:])


def person_draws(fit: Fit, expression: str) -> Floats:
    """(draws, rows)"""
    draws = flat_draws(fit, expression)
    if draws.ndim == 1:
        raise SpecificationError(
            f'"{expression}" is one value for the whole group, and this figure shows people. '
            f'Name a parameter, such as "{parameters(fit)[0]}".'
        )
    return draws


def central(draws: Floats, probability: float) -> Floats:
    """Return the lower end, the mean and the upper end of draws (draws, quantities)."""
    settings.probability("probability", probability)
    found = intervals(np.array(draws.T, order="C"), probability)
    return np.array([found["lower"], found["mean"], found["upper"]])


def typical_values(fit: Fit, component: str) -> dict[str, float]:
    """Each parameter's value for the median person, or else its mean over the people."""
    values = {}
    for name in fit.family.models(fit.model)[component].all_parameters:
        full = qualified(component, name)
        if f"median[{full}]" in group_labels(fit):
            values[name] = float(flat_draws(fit, f"median[{full}]").mean())
        else:
            means = flat_draws(fit, full).mean(axis=0)
            values[name] = float(np.average(means, weights=membership(fit, full)[0] + 1e-300))
    return values


def membership(fit: Fit, parameter: str) -> tuple[Floats, Floats]:
    """Each row's probability of following this parameter's component, and its likeliest one."""
    ids = rows(fit).iloc[:, 0]
    if isinstance(fit, MixtureFit):
        for component, model in naming_of(fit).models.items():
            if parameter in Naming({component: model}).all:
                shares = fit.membership().loc[ids]
                return shares[component].to_numpy(float), shares.to_numpy(float).max(axis=1)
    return np.ones(len(ids)), np.ones(len(ids))


def followers(fit: Fit, parameter: str) -> np.ndarray:
    """Return a mask of the rows that most likely follow this parameter's component."""
    own, highest = membership(fit, parameter)
    return np.asarray(own == highest)


def row_names(fit: Fit) -> np.ndarray:
    return row_labels(rows(fit))


def rows(fit: Fit) -> pd.DataFrame:
    """What tells the rows of `fit.draws` apart: the id, then what varies within a person."""
    return frame(checked_fit(fit).idata["rows"].to_dataset())


def level_name(column: object, level: object) -> str:
    """Text speaks for itself, and a number needs its column."""
    return level if isinstance(level, str) else f"{column}={level}"


def chosen_rows(fit: Fit, where: Where) -> np.ndarray:
    """Return a mask of the rows that have these values."""
    mask = np.ones(len(rows(fit)), dtype=bool)
    for name, value in (where or {}).items():
        found = column(fit, name)
        mask &= ((found == value) | (found.astype(str) == str(value))).to_numpy()
        if not mask.any():
            raise SpecificationError(f'No row of the fit has {name} = "{value}".')
    return mask


def column(fit: Fit, source: str | Mapping[Any, Any] | pd.Series) -> pd.Series:
    """Return a value for each row, from a column that the fit used or from values by id."""
    labels = rows(fit)
    ids = labels.iloc[:, 0]
    if isinstance(source, str):
        if source in labels:
            return labels[source]
        data = fit.data
        if source not in data:
            raise SpecificationError(
                f'The fit kept no column "{source}".{suggestion(source, data.columns)} '
                "Give the values themselves, as a Series indexed by id."
            )
        source = data.set_index(ids.name)[source]
    if not isinstance(source, Mapping | pd.Series):
        raise SpecificationError("Give a column's name, or a Series or a dict with values by id.")
    given = pd.Series(source)
    numbered = isinstance(source, pd.Series) and source.index.equals(pd.RangeIndex(len(source)))
    if numbered and fit.id is not None:
        check_indexed_by_id(given, pd.Index(ids).unique())
    by_id = given.groupby(given.index.astype(str), sort=False)
    of = f' of "{given.name}"' if given.name else ""
    if (n_values := by_id.nunique()).max() > 1:
        raise SpecificationError(f"{ids.name} {n_values.idxmax()} has several values{of}.")
    values = by_id.first().reindex(ids.astype(str))
    if values.isna().any():
        raise SpecificationError(
            f"{ids.name} {values.isna().idxmax()} has no value{of}. The index must hold the ids."
        )
    return values.reset_index(drop=True)
