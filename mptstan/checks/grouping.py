"""Sums over the cells that share a person, a condition or a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mptstan.errors import DataError, SpecificationError, quoted, suggestion
from mptstan.families.rows import summing
from mptstan.io.table import equal_rows
from mptstan.model import Floats, Ints
from mptstan.results.access import check_indexed_by_id

type By = str | pd.Series | Sequence[str | pd.Series] | None
"""Columns that the fit used, or Series that give each person's group, indexed by id."""


def key_columns(labels: pd.DataFrame, by: By) -> pd.DataFrame:
    """Return the value of each of `by` in each row of `labels`, whose first column is the id."""
    if by is None or isinstance(by, str | pd.Series) or not isinstance(by, Sequence):
        by = [] if by is None else [by]
    columns = {}
    for key in by:
        if isinstance(key, pd.Series):
            name, values = str(key.name or "group"), _by_id(key, labels.iloc[:, 0])
        elif isinstance(key, str) and key in labels:
            name, values = key, labels[key]
        elif isinstance(key, str):
            raise SpecificationError(
                f'The fit did not use a column "{key}".{suggestion(key, labels.columns)} '
                f"Choose from {quoted(labels.columns)}, or give a Series of groups indexed by id."
            )
        else:
            raise SpecificationError(
                f"by takes names of columns or a Series indexed by id, not a {type(key).__name__}."
            )
        if name in columns:
            raise SpecificationError(f'The results cannot be split by "{name}" twice.')
        columns[name] = values
    return pd.DataFrame(columns, labels.index)


def _by_id(groups: pd.Series, ids: pd.Series) -> pd.Series:
    check_indexed_by_id(groups, pd.Index(ids).unique())
    if (several := groups.groupby(level=0).nunique() > 1).any():
        raise DataError(f"{ids.name} {several.idxmax()} is in more than one group.")
    found = ids.map(groups.groupby(level=0).first())
    for person in ids[found.isna()]:
        raise DataError(f"{ids.name} {person} has no group.")
    return found


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's group, and what names the groups, in order of appearance."""

    code: Ints
    keys: pd.DataFrame

    @classmethod
    def of(cls, keys: pd.DataFrame) -> "Grouping":
        """Group equal rows. Without columns there is one group."""
        code, first = equal_rows((column for _, column in keys.items()), len(keys))
        return cls(code, keys.iloc[first].reset_index(drop=True))

    def __len__(self) -> int:
        return len(self.keys)

    def sum(self, values: np.ndarray, axis: int = 0) -> Floats:
        """Add up the rows of each group, which lie along `axis`."""
        return np.moveaxis(self._total(np.moveaxis(np.asarray(values, float), axis, 0)), 0, axis)

    @cached_property
    def _total(self) -> Callable[[Floats], Floats]:
        return summing(self.code)


def index_of(keys: pd.DataFrame, **levels: Sequence[str] | np.ndarray) -> pd.Index:
    """Make an index of the keys and further levels: a plain one if there is one level."""
    arrays = [column for _, column in keys.items()]
    arrays += [pd.Series(values, name=name) for name, values in levels.items()]
    return pd.MultiIndex.from_arrays(arrays) if arrays[1:] else pd.Index(arrays[0])
