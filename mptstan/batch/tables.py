"""A plan's observed data: a table, the files of a pattern, or the groups of one table."""

import glob
import hashlib
import inspect
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mptstan.batch.datasets import Labels, Loaded
from mptstan.batch.identity import digest, frame_digest
from mptstan.batch.keywords import check_keys
from mptstan.batch.store import Store
from mptstan.errors import FileError, SpecificationError
from mptstan.families import Family
from mptstan.files import read_bytes
from mptstan.io import Counts, Table, TableLike, read_data
from mptstan.io.table import column_names
from mptstan.limits import MAX_TABLE_BYTES
from mptstan.model import Ints, Model

READING_OPTIONS = list(inspect.signature(read_data).parameters)[2:]


class Data:
    """Observed data for a plan.

    Parameters
    ----------
    table
        A table or a path, as for `sample`. A pattern such as `"data/*.csv"` gives a data set for
        each file.
    split
        One or more columns. Each of their levels is a data set of its own.
    **reading
        The options of `read_data`, such as `id`, `category` and `covariates`.
    """

    def __init__(
        self, table: TableLike, *, split: str | Sequence[str] = (), **reading: Any
    ) -> None:
        check_keys(reading, READING_OPTIONS)
        for name in {"id", "category", "tree", "count", "join", "decimal"} & {*reading}:
            if not isinstance(reading[name], str | None):
                raise SpecificationError(f"{name} takes text, not {reading[name]!r}.")
        self.split = column_names(split)
        self.reading = {
            name: _anchored(value, name == "covariates") for name, value in reading.items()
        }
        self.table = _anchored(table, True)
        self._last: tuple[object, Counts] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_last": None}

    def data_sets(self, model: Model, id: str | None, seed: int) -> Iterator["_Part"]:
        id = self.reading.get("id", id)
        options = {n: x for n, x in self.reading.items() if n != "covariates"} | {"id": id}
        # Columns without names go by an order that is the model file's own.
        how = digest(options, model.unnamed_columns)
        for labels, table in self._tables():
            content = self._content(table)
            whole = _Part(labels, digest(how, content), self, model, table, id, content)
            yield from self._parts(whole, how) if self.split else [whole]

    def _tables(self) -> Iterator[tuple[Labels, TableLike]]:
        pattern = self.table
        if not isinstance(pattern, Path) or not _is_pattern(pattern):
            yield {}, pattern
            return
        # A folder that exists is a name, whatever brackets it holds.
        root = next(folder for folder in pattern.parents if folder.is_dir())
        found = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        names = [name for name in found if _may_hold_data(root / name)]
        if not names:
            raise FileError(f"No file matches {pattern}.")
        yield from (({"file": name}, root / name) for name in sorted(names))

    def _parts(self, whole: "_Part", how: str) -> Iterator["_Part"]:
        table = self.read(whole).table
        keys = [table.labels(name) for name in self.split]
        group, first = table.groups(keys)
        members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
        for start, rows in zip(first, members, strict=True):
            label = ", ".join(f"{key.name}={key.iloc[start]}" for key in keys)
            # By its own rows, so that a change in one group leaves the others' fits alone.
            own = frame_digest(table.frame.iloc[rows], index=not (table.path or table.id))
            labels = {**whole.labels, "subset": label}
            yield replace(whole, labels=labels, digest=digest(how, own), rows=rows)

    def _content(self, table: TableLike) -> str:
        tables = [table, self.reading.get("covariates")]
        return digest(*(_table_digest(own) for own in tables if own is not None))

    def read(self, part: "_Part") -> Counts:
        """Return the whole table of which `part` is a part."""
        wanted = part.model, part.id, part.content
        if self._last is None or self._last[0] != wanted:
            options: dict[str, Any] = self.reading | {"id": part.id}
            counts = read_data(part.model, part.table, **options)
            if self._content(part.table) != part.content:
                raise FileError(f"{counts.table.source} has changed since this run began.")
            self._last = wanted, counts
        return self._last[1]


@dataclass(frozen=True, eq=False)
class _Part:
    labels: Labels
    digest: str
    source: Data
    model: Model
    table: TableLike
    id: str | None
    content: str
    rows: Ints | None = None

    @property
    def shape(self) -> str:
        return self.digest

    def packed(self) -> Loaded:
        counts = self.source.read(self)
        if self.rows is not None:
            counts = read_data(self.model, replace(counts, table=counts.table.take(self.rows)))
        return Loaded(counts, self.id)

    def load(self, model: Model, family: Family[Any], seed: int) -> Loaded:
        return self.packed()


def _anchored(value: Any, may_be_path: bool) -> Any:
    """A path keeps its meaning when the working folder changes."""
    is_path = may_be_path and isinstance(value, str | os.PathLike)
    return Path(value).expanduser().absolute() if is_path else value


def _may_hold_data(path: Path) -> bool:
    """Not the file that Excel keeps beside an open workbook, nor a table of a batch's results."""
    return path.is_file() and not path.name.startswith("~$") and not Store(path.parent).exists()


def _is_pattern(path: Path) -> bool:
    return not os.path.exists(path) and glob.escape(str(path)) != str(path)  # noqa: PTH110


def _table_digest(table: TableLike) -> str:
    if isinstance(table, Path):
        return hashlib.sha256(read_bytes(table, MAX_TABLE_BYTES)).hexdigest()
    own = Table.of(table, [])
    layout = vars(table.layout) if isinstance(table, Counts) else None
    return digest(frame_digest(own.frame, index=own.path is None), own.id, own.decimal, layout)
