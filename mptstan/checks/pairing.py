"""Finding the same trials in two fits, which may have pooled the table's rows differently."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mptstan.checks.grouping import Grouping
from mptstan.errors import DataError
from mptstan.families.joint import Joint
from mptstan.model import Ints, Model
from mptstan.results import Fit
from mptstan.results.access import checked_fit


class Pairing(NamedTuple):
    """Sets of `n` trials, and their places in each fit's flattened counts; or people's places."""

    first: Ints
    second: Ints
    n: Ints


@dataclass(frozen=True, eq=False)
class Trials:
    """A fit's cells, and the rows of the table that they were pooled from."""

    model: Model
    counts: Ints
    labels: pd.DataFrame
    person: Ints
    rows: pd.DataFrame
    """The table's counts, under its own names for the categories."""
    cell_of_row: Ints

    @classmethod
    def of(cls, fit: Fit) -> "Trials":
        joint, data = Joint.of(checked_fit(fit)), fit.data
        labels = joint.labels
        cell_of_row = _joined(labels, data[labels.columns])[1]
        rows = data.iloc[:, -len(fit.model.categories) :]
        return cls(fit.model, joint.counts, labels, joint.person, rows, cell_of_row)

    def pair(self, other: "Trials", *, by_person: bool) -> Pairing:
        """Match the trials or the people, or raise a `DataError` that says how they differ."""
        columns = self._columns_in(other)
        rows = self.rows.to_numpy()
        if np.array_equal(rows, other.rows.to_numpy()[:, columns]):
            counts, first, second = rows, self.cell_of_row, other.cell_of_row
        else:
            counts, first, second = self._pair_cells(other, columns, by_person)
        if by_person:
            people = np.unique([self.person[first], other.person[second]], axis=1)
            if not people.shape[1] == self.person.max() + 1 == other.person.max() + 1:
                raise DataError("they divide the trials among people in different ways.")
            return Pairing(people[0], people[1], np.ones_like(people[0]))
        row, category = np.nonzero(counts)
        places = (
            first[row] * len(columns) + category,
            second[row] * len(columns) + columns[category],
        )
        return Pairing(*places, counts[row, category])

    def _columns_in(self, other: "Trials") -> Ints:
        """Return the place of each of our categories among the other's."""
        for ours, theirs in [
            (list(self.rows.columns), list(other.rows.columns)),
            (list(self.model.categories), list(other.model.categories)),
        ]:
            if sorted(ours) == sorted(theirs):
                columns = np.array([theirs.index(name) for name in ours])
                trees = self.model.evaluator.tree_of_category
                links = set(
                    zip(trees, other.model.evaluator.tree_of_category[columns], strict=True)
                )
                if len(links) == len(self.model.trees) == len(other.model.trees):
                    return columns
        raise DataError("their models have different trees or categories.")

    def _pair_cells(
        self, other: "Trials", columns: Ints, by_person: bool
    ) -> tuple[Ints, Ints, Ints]:
        """Match tables whose rows differ, by the id and the predictors that both fits have."""
        common = [name for name in self.labels.columns[1:] if name in other.labels.columns[1:]]
        keys = [x.labels[[x.labels.columns[0], *common]] for x in [self, other]]
        codes, counts = _joined(*keys), [self.counts, other.counts[:, columns]]
        sums = np.zeros((2, max(map(max, codes)) + 1, len(columns)), dtype=np.int64)
        for k in range(2):
            np.add.at(sums[k], codes[k], counts[k])
        for key, code in zip(keys, codes, strict=True):
            differs = (sums[0] != sums[1]).any(axis=1) | ~np.isin(range(sums.shape[1]), codes[0])
            for cell in np.flatnonzero(differs[code] | ~np.isin(code, codes[1])):
                place = ", ".join(f"{name} {x.iloc[cell]}" for name, x in key.items())
                raise DataError(f"they are fits of different data. The counts differ at {place}.")
        # Each cell of the finer fit must lie in one cell of the coarser. For people, any will do.
        for fine, coarse in [(0, 1), (1, 0)]:
            distinct, first = np.unique(codes[coarse], return_index=True)
            if by_person or len(distinct) == len(codes[coarse]):
                cells = {fine: np.arange(len(codes[fine])), coarse: first[codes[fine]]}
                return counts[fine], cells[0], cells[1]
        raise DataError("their trials cannot be matched. Fit both to the same table.")


def _joined(first: pd.DataFrame, second: pd.DataFrame) -> list[Ints]:
    """Number the rows of two frames, so that equal rows get equal numbers."""
    both = pd.concat([x.set_axis(range(x.shape[1]), axis=1) for x in [first, second]])
    return np.split(Grouping.of(both).code, [len(first)])
