"""The job and the Stan program for a model, a family and a table."""

from typing import Any

import numpy as np
import pandas as pd

from mptstan.errors import SpecificationError
from mptstan.families import Family, Hierarchical, Mixture, Regression
from mptstan.families.job import Job
from mptstan.io import TableLike, read_counts
from mptstan.model import Model
from mptstan.model.model import check_model

MAX_PARAMETERS = 500
MAX_PERSON_VALUES = 1_000_000


def stan_code(
    model: Model,
    family: Family[Any] = Hierarchical(),
    counts: TableLike | None = None,
    *,
    id: str | None = None,
    tree_as_data: bool = False,
) -> str:
    """Return the Stan program that `sample` would use. This needs no toolchain.

    Parameters
    ----------
    model, family, counts, id
        As for `sample`. Without a table there are taken to be two groups, and predictors to be
        numbers that vary between people, unless they have random slopes.
    tree_as_data
        Return the program that takes any tree as data, instead of the readable one.
    """
    if counts is None:
        counts, id = _stand_in(model, family, id)
    return prepare(model, counts, family, id).program(as_data=tree_as_data)


def prepare(model: Model, counts: TableLike, family: Family[Any], id: str | None) -> Job:
    """Check the arguments that `sample` and `stan_code` share, and make the job."""
    _check_types(model, family)
    for own in family.models(model).values():
        if len(own.parameters) > MAX_PARAMETERS:
            raise SpecificationError(
                f"The model has {len(own.parameters):,} free parameters, past the limit of "
                f"{MAX_PARAMETERS} for Bayesian fits."
            )
    job = family.job(model, read_counts(model, counts), id)
    if job.work > MAX_PERSON_VALUES:
        raise SpecificationError(
            f"Rows times free parameters come to {job.work:,}, past the limit of "
            f"{MAX_PERSON_VALUES:,} for Bayesian fits."
        )
    return job


def _check_types(model: object, family: object) -> None:
    check_model(model)
    if not isinstance(family, Family):
        raise SpecificationError(
            "The family must be Individual(), Hierarchical(), Regression(...) or Mixture(...), "
            f"not a {type(family).__name__}."
        )


def _stand_in(model: Model, family: Family[Any], id: str | None) -> tuple[pd.DataFrame, str]:
    """A table with predictors in general position, two groups and two conditions; and its id."""
    _check_types(model, family)
    within = family.family if isinstance(family, Mixture) else family
    formulas = within.parsed if isinstance(within, Regression) else []
    terms = [term for formula in formulas for term in formula.terms]
    bars = [bar for formula in formulas for bar in formula.bars]
    id = id or "participant"
    rng, n_people = np.random.default_rng(0), 50 + 10 * len(terms)
    person, level = np.divmod(np.arange(2 * n_people), 2)
    varying = {variable for bar in bars for term in bar.terms for variable in term}
    columns = {bar.column: rng.integers(4, size=len(person)) for bar in bars}
    for variable in (variable for term in terms for variable in term):
        values = rng.integers(1, 3 if variable.function == "C" else 100, len(person))
        columns[variable.column] = values if variable in varying else values[person]
    for option, values in [("by", person % 2), ("condition", level)]:
        if name := getattr(within, option, None):
            columns[name] = values
    possible = [int(bool(polynomial.terms)) for polynomial in model.category_polynomials]
    counts = dict(zip(model.categories, possible, strict=True))
    return pd.DataFrame(counts | columns | {id: person}), id
