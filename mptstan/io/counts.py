"""Counts, matched to a model's categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mptstan.errors import DataError
from mptstan.io.numbers import plain_integers
from mptstan.io.options import Layout
from mptstan.io.problems import Problems, some
from mptstan.io.spelling import names_people
from mptstan.io.table import Table
from mptstan.io.trials import Trials
from mptstan.model import Ints, Model


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """A table that is matched to a model. It goes wherever a table does.

    Attributes
    ----------
    values
        A column for each of the model's categories, and a row for each of the table's. Trials
        are tallied into a row for each person.
    columns
        The table's column for each category.
    notes
        What the reader had to interpret, such as the order of columns without names.
    """

    model: Model
    table: Table
    layout: Layout
    values: Ints
    columns: tuple[str, ...]
    by_position: bool = False
    trials: Trials | None = None
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """Names for the columns of `values`, by which they are found again."""
        return self.model.categories if self.by_position else self.columns

    @cached_property
    def other_columns(self) -> list[str]:
        """The columns that are not counted: ids, conditions and covariates."""
        counted = set(self.columns if self.trials is None else self.trials.columns)
        return [column for column in self.table.columns if column not in counted]

    @property
    def may_pool(self) -> bool:
        """An MDT file's blocks are often different groups or studies."""
        return self.layout.pool or not self.table.data_sets or len(self.table) == 1

    def row_names(self) -> pd.Index:
        """Name the rows of `values`."""
        if self.trials is None:
            return self.table.row_names()
        if self.table.id is None:
            return pd.RangeIndex(1, 2)
        ids: pd.Index = pd.Index(self.table.labels(self.table.id))
        return ids.unique()

    def total(self) -> Ints:
        """Add up all rows."""
        if not self.may_pool:
            raise DataError(
                f"{self.table.source} holds {len(self.table):,} data sets, which are pooled only "
                f'on request. Fit each with by="{self.table.id}", or pool them with '
                "read_data(model, path, pool=True)."
            )
        return np.asarray(self.values.sum(axis=0))

    def pooled(self, group: Ints) -> Ints:
        """Add up the table's rows of each group, as numbered by `Table.groups`."""
        if self.trials is not None:
            return self.trials.tallied(group, self.table.source)
        sums = np.zeros((group.max() + 1, self.values.shape[1]), dtype=np.int64)
        np.add.at(sums, group, self.values)
        return sums

    def refuse_impossible(self, model: Model) -> None:
        """Raise if a category to which the model gives no probability was observed."""
        problems = Problems()
        ruled_out = "the model gives this category a probability of 0. Check the restrictions."
        for k, polynomial in enumerate(model.category_polynomials):
            if polynomial.terms:
                continue
            if (trials := self.trials) is None:
                cause = f"the count is {{}}, but {ruled_out}"
                self.table.faults(problems, self.values[:, k] > 0, self.columns[k], cause)
            else:
                seen = (trials.category == k) & (trials.weight is None or trials.weight > 0)
                self.table.faults(
                    problems, seen, trials.columns[0], f"{{}} occurs, but {ruled_out}"
                )
        problems.refuse()

    def refuse_empty(self) -> None:
        if not self.values.any():
            raise DataError(f"{self.table.source} has no trials: every count is 0.")

    def to_frame(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """Return the other columns, then a column of counts for each `tree.category`.

        Trials are tallied by person and by the columns `by`. Of their other columns, those stay
        that have one value in each such row.
        """
        described, values = self.described(by)
        if clashes := [name for name in described if name in set(self.model.categories)]:
            raise DataError(f"{self.table.source}: rename the column {some(clashes)}.")
        return pd.concat([described, pd.DataFrame(values, columns=self.model.categories)], axis=1)

    def described(self, by: str | Sequence[str] = ()) -> tuple[pd.DataFrame, Ints]:
        """Return the two parts of `to_frame`."""
        table, others = self.table, set(self.other_columns)
        # One by one, as columns that are not used may share a name.
        alone = [
            replace(table, frame=table.frame.iloc[:, [k]])
            for k, name in enumerate(table.columns)
            if name in others
        ]
        keys = [table.column(name) for name in ([by] if isinstance(by, str) else by)]
        if self.trials is None and not keys:
            first, values = np.arange(len(table)), self.values
        else:
            keys = list(dict.fromkeys([table.id, *keys] if table.id else keys))
            group, first = table.groups([table.labels(name) for name in keys])
            values = self.pooled(group)
            alone = [
                own
                for own in alone
                if own.columns[0] in keys or _is_even(own, own.columns[0], group, first)
            ]
        columns = {k: _typed(own, own.columns[0]).array[first] for k, own in enumerate(alone)}
        frame = pd.DataFrame(columns, index=range(len(first)))
        return frame.set_axis([own.columns[0] for own in alone], axis=1), values

    def __repr__(self) -> str:
        size = f"{len(self.table):,} rows, {self.values.sum():,} trials"
        others = f"Other columns: {some(self.other_columns, quote=False) or 'none'}"
        return "\n".join([f"{self.table.source}: {size}", others, *self.notes])


def _is_even(table: Table, column: str, group: Ints, first: Ints) -> bool:
    codes, _ = table.words(column)
    return bool((codes == codes[first][group]).all())


def _typed(table: Table, column: str) -> pd.Series:
    """Make numbers of a file's column where that loses nothing. Ids stay text."""
    values = table.frame[column]
    if table.origin(column).path is None:
        return values
    codes, words = table.words(column)
    is_id = column == table.id or names_people(column)
    if (integers := plain_integers(words)) and len(set(integers)) == len(words):
        return pd.Series(np.array(integers, dtype=np.int64)[codes])
    numbers, absent, unclear = table.numbers(column)
    padded = any(word[:1] in "0+" and word[1:2].isdecimal() for word in words)
    exact = not padded and not (np.abs(numbers) > 2**53).any() and not unclear.any()
    if not is_id and exact and (np.isfinite(numbers) | absent).all() and not absent.all():
        return pd.Series(numbers)
    return values
