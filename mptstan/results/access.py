"""What functions of a fit share: they check their arguments, and look up its names and shape."""

from typing import Any

import pandas as pd

from mptstan.errors import DataError, SpecificationError
from mptstan.model.naming import Naming
from mptstan.results.fit import Fit


def checked_fit(fit: object) -> Fit:
    if not isinstance(fit, Fit):
        raise SpecificationError(
            f"This needs a result of sample() or load(), not a {type(fit).__name__}."
        )
    return fit


def naming_of(fit: Fit) -> Naming:
    return Naming(checked_fit(fit).family.models(fit.model))


def draws_shape(fit: Fit) -> tuple[int, int]:
    """The numbers of chains, and of draws in each."""
    sizes = fit.idata["posterior"].sizes
    return sizes["chain"], sizes["draw"]


def check_indexed_by_id(values: pd.Series, ids: pd.Index) -> None:
    """A column of a table is indexed by row numbers, which could pass for other people's ids."""
    index = values.index
    same = index.equals(ids) if isinstance(index, pd.RangeIndex) else set(index) == set(ids)
    if not same and index.names[0] != ids.name:
        raise DataError(
            f'The Series must be indexed by "{ids.name}", as in '
            f'table.set_index("{ids.name}")["{values.name or "column"}"].'
        )


def listed(values: Any) -> list[Any]:
    """Take a lone string or number for a list of one."""
    return list(values) if pd.api.types.is_list_like(values) else [values]
