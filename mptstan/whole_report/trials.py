"""Whole-report trials, as every analysis takes them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan.errors import DataError, SpecificationError, quoted
from mptstan.model import Ints
from mptstan.whole_report.tasks import Task

CELL = ["condition", "participant", "set_size"]
ONLY = "all"
"""The name of a participant or condition that the table does not name."""


@dataclass(frozen=True, eq=False)
class Trials:
    """What `read_trials` returns.

    Attributes
    ----------
    reports
        A row for each item: `condition`, `participant`, `set_size`, `trial` (numbered through the
        whole table), `report` (from 1), and `presented`, `reported` and `error` in radians.
        Incomplete trials that were kept have NaN for what they lack.
    task
        Continuous or discrete.
    counts
        `trials` and `incomplete` ones, for each condition, participant and set size.
    notes
        What the reader found or had to interpret.
    """

    reports: pd.DataFrame
    task: Task
    counts: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def conditions(self) -> list[object]:
        return list(self.reports["condition"].unique())

    @property
    def set_sizes(self) -> list[int]:
        return sorted(self.reports["set_size"].unique().tolist())

    def of_set_size(self, set_size: int) -> pd.DataFrame:
        """Return the rows of `reports` at one set size: whole trials, each in report order."""
        if set_size not in self.set_sizes:
            raise SpecificationError(
                f"No trial has set size {set_size!r}. The set sizes are {self.set_sizes}."
            )
        return self.reports[self.reports["set_size"] == set_size]

    def __str__(self) -> str:
        people = self.counts.reset_index().groupby("condition", sort=False)["participant"]
        table = self.counts.groupby("condition", sort=False).sum()
        table.insert(0, "participants", people.nunique())
        sizes = ", ".join(map(str, self.set_sizes))
        heading = f"Whole-report trials: {self.task}; set sizes {sizes}."
        return "\n".join([heading, table.reset_index().to_string(index=False), *self.notes])

    __repr__ = __str__


def combine(parts: Mapping[str, Trials]) -> Trials:
    """Join tables of one task, each as a condition with the name that it is given here.

    A table with conditions of its own keeps them, after that name.
    """
    if not parts:
        raise SpecificationError("combine needs at least one table of trials.")
    checked = {str(name): checked_trials(part) for name, part in parts.items()}
    task = next(iter(checked.values())).task
    if any(part.task != task for part in checked.values()):
        found = "; ".join(
            f"{name} is {part.task} from {np.degrees(part.task.offset):g} degrees"
            for name, part in checked.items()
        )
        raise DataError(f"The tables are of different tasks: {found}. Analyse them apart.")
    reports, counts, earlier = [], [], 0
    for name, part in checked.items():
        reports.append(_renamed(part.reports, name).assign(trial=part.reports["trial"] + earlier))
        counts.append(_renamed(part.counts.reset_index(), name))
        earlier = reports[-1]["trial"].max()
    notes = tuple(note for part in checked.values() for note in part.notes)
    return Trials(
        pd.concat(reports, ignore_index=True), task, pd.concat(counts).set_index(CELL), notes
    )


def checked_trials(trials: object) -> Trials:
    if not isinstance(trials, Trials):
        raise SpecificationError(
            f"Give the result of whole_report.read_trials, not a {type(trials).__name__}."
        )
    return trials


def checked_table(table: object, columns: Sequence[str], wanted: str) -> pd.DataFrame:
    """Return a table with its keys as columns, or say which one is `wanted` instead."""
    if not isinstance(table, pd.DataFrame):
        raise SpecificationError(f"Give {wanted}, not a {type(table).__name__}.")
    keys = [name for name in table.index.names if name is not None and name not in table]
    rows = table.reset_index(keys) if keys else table
    if absent := [name for name in columns if name not in rows]:
        raise SpecificationError(f"The table has no column {quoted(absent)}. Give {wanted}.")
    return rows


def by_set_size(reports: pd.DataFrame) -> Iterator[tuple[int, Ints]]:
    """Yield each set size, and the positions (trial, item) of its rows."""
    sizes = reports["set_size"].to_numpy()
    for size in np.unique(sizes).tolist():
        yield size, np.flatnonzero(sizes == size).reshape(-1, size)


def _renamed(table: pd.DataFrame, name: str) -> pd.DataFrame:
    own = table["condition"]
    names = {old: name if old == ONLY else f"{name}, {old}" for old in own.unique()}
    return table.assign(condition=own.map(names))
