"""What the kinds of data on a plan's axis have in common."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from mptstan.families import Family
from mptstan.io import TableLike
from mptstan.model import Model

type Labels = Mapping[str, str | int]


@dataclass(frozen=True, eq=False)
class Loaded:
    """A table to fit. If it is simulated, it comes with the values that generated it."""

    counts: TableLike
    id: str | None
    truth: Mapping[str, float] = field(default_factory=dict)
    """By the rows of the summary."""
    people: pd.DataFrame | None = None
    """The true parameters, with a row for each person."""

    def load(self, model: Model, family: Family[Any], seed: int) -> "Loaded":
        return self


class Loadable(Protocol):
    def load(self, model: Model, family: Family[Any], seed: int) -> Loaded:
        """Return the table for a fit with this model, family and seed."""


class DataSet(Loadable, Protocol):
    """One table, known by its hash before it is read or simulated."""

    @property
    def labels(self) -> Labels: ...

    @property
    def digest(self) -> str: ...

    @property
    def shape(self) -> str:
        """Data sets that agree in this need the same program, and only one of them is checked."""

    def packed(self) -> Loadable:
        """Return what goes to a worker, which reads none of the user's files."""


class Source(Protocol):
    """An entry on the axis of data."""

    def data_sets(self, model: Model, id: str | None, seed: int) -> Iterator[DataSet]: ...
