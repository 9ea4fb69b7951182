"""A user's table, whose columns are read with errors that name the row and the column."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mptstan.errors import DataError, SpecificationError, suggestion
from mptstan.files import PathLike
from mptstan.io.cells import Origin
from mptstan.io.formats import read_cells
from mptstan.io.numbers import is_number, plain_integers, read_numbers
from mptstan.io.problems import Problems, some
from mptstan.io.spelling import MISSING, folded, names_people, twins
from mptstan.limits import MAX_COUNT
from mptstan.model import Floats, Ints

_FEW_LEVELS = 5
_IS_MISSING = "the {} is missing. Fill it in, or remove the row."
_IS_DRESSED = "{{}} is not a plain number. Write it like -0.5, or for a factor write C({})."
IS_UNCLEAR = (
    "{} may be thousands or a decimal. Write it with no thousands separator, or name the "
    "decimal mark with decimal= or --decimal."
)


@runtime_checkable
class HasTable(Protocol):
    """What `read_data` returns."""

    @property
    def table(self) -> "Table": ...


type TableLike = (
    pd.DataFrame | pd.Series | Mapping[str, ArrayLike] | np.ndarray | PathLike | HasTable
)
type Mask = NDArray[np.bool_]


def column_names(names: str | Iterable[str] | None) -> list[str]:
    """Take one name, several or none."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [] if names is None else [str(name) for name in (names if several else [names])]


def equal_rows(keys: Iterable[pd.Series], n_rows: int) -> tuple[Ints, Ints]:
    """Number equal rows in order of appearance; return each row's group and the first rows."""
    group = np.zeros(n_rows, dtype=np.int64)
    for key in keys:
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        group = pd.factorize(group * len(distinct) + codes)[0]
    return group, np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))


def is_mostly_text(numbers: Floats, absent: Mask) -> bool:
    """Whether a column, as `Table.numbers` gives it, holds levels rather than numbers."""
    return bool(2 * (np.isnan(numbers) & ~absent).sum() > (~absent).sum())


@dataclass(frozen=True, eq=False)
class Table:
    """A DataFrame, and where it came from. A file's cells are text, and its index is lines."""

    frame: pd.DataFrame
    path: str | None = None
    _: KW_ONLY
    unit: str = "line"
    separator: str = ""
    decimal: str | None = None
    id: str | None = None
    """The column that names the people where no other is given."""
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """For the columns that come from other lines, or from another table."""
    data_sets: bool = False
    """Whether the rows are an MDT file's blocks, each with a title of its own in `id`."""
    notes: tuple[str, ...] = ()
    """What the reader had to interpret."""

    @classmethod
    def of(
        cls,
        data: TableLike,
        expected: Collection[str],
        *,
        labels: Collection[str] = (),
        sheet: str | int | None = None,
    ) -> "Table":
        """Wrap a DataFrame, or read the file whose header names the `expected` columns.

        `labels` are the model's categories, if the table is to hold counts or trials.
        """
        if isinstance(data, str | os.PathLike):
            cells = read_cells(data, expected, labels, sheet)
            return cls(
                cells.frame,
                cells.source,
                unit=cells.unit,
                separator=cells.separator,
                id=cells.titles,
                origins=cells.origins,
                data_sets=cells.titles is not None,
                notes=cells.notes,
            )
        if sheet is not None:
            raise SpecificationError("Only a workbook has sheets. Leave sheet out.")
        if not isinstance(data, pd.DataFrame | pd.Series) and isinstance(data, HasTable):
            return data.table
        table = cls(_frame(data))
        if not len(table):
            raise DataError(f"{table.source} has no rows of data.")
        return table

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def source(self) -> str:
        return self.path or "The table"

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def likely_id(self) -> str | None:
        """The column that names the people: `id`, or else the only one with such a name."""
        found = [self.id] if self.id else list(filter(names_people, self.columns))
        return found[0] if len(found) == 1 else None

    def row_names(self) -> pd.Index:
        """Name each row: by its own id, by a DataFrame's index, or else from 1."""
        index = pd.Index(self.labels(self.id)) if self.id else self.frame.index
        usable = self.id is not None or self.path is None
        if usable and index.is_unique and index.nlevels == 1 and not index.hasnans:
            return index
        return pd.RangeIndex(1, len(self) + 1)

    def take(self, rows: Ints) -> "Table":
        """Return some of the rows, which keep their places for messages."""
        origins = {name: replace(x, places=x.places[rows]) for name, x in self.origins.items()}
        return replace(self, frame=self.frame.iloc[rows], origins=origins)

    def origin(self, column: str | None = None) -> Origin:
        own = Origin(self.path, self.unit if self.path else "row", self.frame.index, self.separator)
        return own if column is None else self.origins.get(column, own)

    def place(self, row: int) -> str:
        return self.origin().place(row)

    def find(self, name: str, taken: Collection[str] = ()) -> str | None:
        """Return the column of this name, or else the only one that is typed a little otherwise."""
        alike = self._by_folded.get(folded(name), [])
        found = [x for x in alike if x == name] or [x for x in alike if x not in taken]
        if len(found) > 1:
            raise DataError(
                f'{self.source} has {len(found)} columns named "{name}". Rename all but one.'
            )
        return found[0] if found else None

    def column(self, name: str) -> str:
        """Like `find`, for a column that must be there."""
        found = self.find(name := str(name))
        if found is None:
            raise DataError(
                f'{self.source} has no column "{name}".{suggestion(name, self.columns)}\n'
                f"  Its columns are {some(self.columns, quote=False)}."
            )
        return found

    def faults(
        self, problems: Problems, bad: "Mask | pd.Series[bool]", column: str, cause: str
    ) -> None:
        """Add a problem for each bad row. `{}` in `cause` is the cell."""
        rows = np.flatnonzero(bad)
        if not len(rows):
            return
        origin = self.origin(column)
        if column in self.origins:  # A person's rows share one line of the covariates.
            rows = rows[~pd.Index(origin.places)[rows].duplicated()]
        messages = (
            f'{origin.place(int(row))}, {origin.heading} "{column}": '
            + cause.replace("{}", f'"{str(self.frame[column].iloc[row])[:60]}"')
            for row in rows
        )
        problems.extend(cause, messages, len(rows))

    def refuse(self, bad: "Mask | pd.Series[bool]", column: str, cause: str) -> None:
        """Raise for the bad rows, if there are any. `{}` in `cause` is the cell."""
        problems = Problems()
        self.faults(problems, bad, column, cause)
        problems.refuse()

    def words(self, column: str) -> tuple[Ints, list[str]]:
        """Return a column's distinct texts, and which each row has. Checks then run once a text."""
        values = self.frame[column]
        if values.dtype == object:  # Its cells may be of any type.
            values = values.astype(str).where(values.notna())
        codes, distinct = pd.factorize(values)
        words = [str(word).strip() for word in distinct.tolist()]
        if (codes < 0).any():
            codes, words = np.where(codes < 0, len(words), codes), [*words, ""]
        return codes, words

    def labels(self, name: str, *, na_is_label: bool = False) -> pd.Series:
        """Return a column of ids or levels. A file's stay text unless all are plain integers.

        With `na_is_label`, as for categories, any text is a label, and letter case counts.
        """
        column = self.column(name)
        values = self.frame[column].reset_index(drop=True)
        verbatim = na_is_label or (self.data_sets and column == self.id)
        codes, words = self.words(column)
        absent = np.array([not word if verbatim else word.lower() in MISSING for word in words])
        problems = Problems()
        self.faults(problems, absent[codes], column, _IS_MISSING.format("value"))
        filled = list(compress(words, ~absent))
        integers = plain_integers(filled) if self.origin(column).path else None
        is_text = values.dtype.kind == "O" and not isinstance(values.dtype, pd.CategoricalDtype)
        if is_text and not verbatim and not integers:
            self._add_twins(problems, column, codes, words)
        problems.refuse()
        if integers and not (self.data_sets and len(set(integers)) < len(integers)):
            return pd.Series(np.array(integers, dtype=np.int64)[codes], name=column)
        if is_text and pd.api.types.infer_dtype(values) == "string":
            words = [unicodedata.normalize("NFC", word) for word in words]
            values = pd.Series(pd.Series(words, dtype=str).array.take(codes), name=column)
        return values

    def predictor(self, name: str) -> pd.Series:
        """Return a column as numbers if it holds numbers, or else as levels of a factor."""
        column = self.column(name)
        values = self.frame[column].reset_index(drop=True)
        numbers, absent, unclear = self.numbers(column)
        problems = Problems()
        self.faults(problems, absent, column, _IS_MISSING.format("value"))
        if isinstance(values.dtype, pd.CategoricalDtype) or pd.api.types.is_bool_dtype(values):
            problems.refuse()
            return values
        if is_mostly_text(numbers, absent):
            self.faults(problems, self._dressed_numbers(column), column, _IS_DRESSED.format(name))
            with problems.gathering():
                values = self.labels(name)
            problems.refuse()
            return values
        self.faults(problems, unclear, column, IS_UNCLEAR)
        cause = f"{{}} is not a number, as the other values are. For a factor, write C({name})."
        self.faults(problems, ~np.isfinite(numbers) & ~absent, column, cause)
        problems.refuse()
        return pd.Series(numbers, name=column)

    def counts(self, name: str) -> Ints:
        """Return a column of whole numbers that are not negative."""
        column = self.column(name)
        numbers, absent, unclear = self.numbers(column)
        faults = {
            _IS_MISSING.format("count"): absent,
            IS_UNCLEAR: unclear,
            "the count {} is not a number. Correct it; if the row holds no data, remove it.": (
                ~np.isfinite(numbers)
            ),
            "the count {} is negative. If it marks a missing value, remove the row.": numbers < 0,
            "the count {} is not a whole number. Give frequencies, not shares or means.": (
                numbers != np.round(numbers)
            ),
            f"the count {{}} is above {MAX_COUNT:.0e}.": numbers > MAX_COUNT,
        }
        problems, named = Problems(), np.zeros(len(self), dtype=bool)
        for cause, bad in faults.items():
            self.faults(problems, bad & ~named, column, cause)
            named |= bad
        problems.refuse()
        return numbers.astype(np.int64)

    def numbers(self, column: str) -> tuple[Floats, Mask, Mask]:
        """Convert a column, with NaN for text; mark the missing cells, and the unclear ones."""
        values = self.frame[column]
        if values.dtype.kind in "iufb":
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            return numbers, np.isnan(numbers), np.zeros(len(self), dtype=bool)
        codes, words = self.words(column)
        numbers, unclear = read_numbers(words, self.decimal, self.origin(column).separator)
        absent = np.array([word.lower() in MISSING for word in words])
        return numbers[codes], absent[codes], unclear[codes]

    def groups(self, keys: Sequence[pd.Series]) -> tuple[Ints, Ints]:
        """Return `equal_rows` of these columns. Without any, there is one group."""
        return equal_rows(keys, len(self))

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.columns:
            found.setdefault(folded(column), []).append(column)
        return found

    def _add_twins(self, problems: Problems, column: str, codes: Ints, words: list[str]) -> None:
        """A slip such as "S1" beside "s1" would split a person or a group in two."""
        words = [unicodedata.normalize("NFC", word) for word in words]
        pairs = twins(word for word in dict.fromkeys(words) if word.lower() not in MISSING)
        messages = (
            f"{self.origin(column).place(int(np.argmax(codes == words.index(slip))))}, column "
            f'"{column}": "{slip}" looks like "{earlier}" above. Spell them alike. If they are not '
            "the same, rename one, or make the column a pandas Categorical."
            for earlier, slip in pairs
        )
        problems.extend("twins", messages, len(pairs))

    def _dressed_numbers(self, column: str) -> Mask:
        """Mark 45% or (0.5) in a column of such values, which would else be fitted as a factor."""
        codes, words = self.words(column)
        filled = [word for word in words if word.lower() not in MISSING]
        bare = [word.strip("()%$\u20ac\u00a3- \u00a0") for word in filled]
        if len(filled) <= _FEW_LEVELS or not all(map(is_number, bare)):
            return np.zeros(len(self), dtype=bool)
        return np.array([not is_number(x) and x.lower() not in MISSING for x in words])[codes]


def _frame(data: object) -> pd.DataFrame:
    """Make a table of lists, of an array, or of one row of single values."""
    if isinstance(data, pd.Series) and isinstance(data.index, pd.RangeIndex):
        data = data.to_numpy()
    try:
        if isinstance(data, Mapping | pd.Series):
            columns = dict(data)
            data = pd.DataFrame(columns if any(map(np.ndim, columns.values())) else [columns])
        elif isinstance(data, np.ndarray):
            data = pd.DataFrame(np.atleast_2d(data))
    except ValueError:
        raise DataError("The table's columns must be flat lists of equal length.") from None
    if not isinstance(data, pd.DataFrame):
        raise DataError(
            f"A table is a DataFrame, a dict, an array or a path, not {type(data).__name__}."
        )
    if isinstance(data.columns, pd.RangeIndex) and data.columns.start == 0:
        frame = data.set_axis([f"V{k + 1}" for k in range(data.shape[1])], axis=1)
    else:
        frame = data.rename(columns=lambda name: str(name).strip())
    for level, name in enumerate(frame.index.names):
        if name is not None and str(name) not in frame.columns:
            frame[str(name)] = frame.index.get_level_values(level)
    return frame
