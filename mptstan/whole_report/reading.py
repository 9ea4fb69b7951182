"""Long and wide tables of whole-report trials."""

import os
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import DataError, SpecificationError
from mptstan.files import PathLike
from mptstan.io.problems import some
from mptstan.io.table import Mask, Table, TableLike
from mptstan.model import Floats, Ints
from mptstan.whole_report.angles import PERIODS, UNITS, read_angles
from mptstan.whole_report.circle import wrap
from mptstan.whole_report.columns import EXPECTED, Columns, Names, find_columns
from mptstan.whole_report.limits import MAX_SET_SIZE
from mptstan.whole_report.tasks import Task, TaskLike
from mptstan.whole_report.trials import CELL, ONLY, Trials, combine

RULES = ("drop", "keep", "refuse")


def read_trials(
    data: TableLike,
    *,
    unit: str | None = None,
    period: int | None = None,
    task: TaskLike | None = None,
    incomplete: str = "drop",
    id: str | None = None,
    condition: str | Sequence[str] | None = None,
    trial: str | Sequence[str] | None = None,
    report: str | None = None,
    set_size: str | None = None,
    presented: str | None = None,
    reported: str | None = None,
    sheet: str | int | None = None,
) -> Trials:
    """Read a long table, with a row for each report, or a wide one, with a row for each trial.

    Parameters
    ----------
    data
        A DataFrame, or the path of a text file or workbook.
    unit
        "degrees" or "radians". It is needed unless the columns' names or the values show it.
    period
        180 for angles that repeat after half a turn, in either unit. They are then doubled.
        Angles that leave half of the circle empty need this, or else 360.
    task
        "continuous", "discrete" (8 values) or a number of values. By default the angles show it.
    incomplete
        What to do with a trial that lacks an angle or a row: "drop" it, "keep" the reports that
        it has, or "refuse" the table. Such trials are counted.
    id, condition, trial, report, set_size
        The columns of the participant, the condition, the trial's and the report's number, and
        the set size, where they have unusual names. `condition` and `trial` may be several.
        In a wide table that is not in the order of report, `report` names the columns of each
        item's report number, as `presented` names those of its angle.
    presented, reported
        The columns of angles. In a wide table, what their names have before the report's number.
    sheet
        A workbook's sheet, by name or from 1.
    """
    settings.choice("incomplete", incomplete, RULES)
    if unit is not None:
        settings.choice("unit", unit, UNITS)
    if period is not None and period not in PERIODS:
        raise SpecificationError(f"period must be 180 or 360, in either unit, not {period!r}.")
    stated = None if task is None else Task.of(task)
    names = Names(id, condition, trial, report, set_size, presented, reported)
    table = Table.of(data, [*EXPECTED, *names.given()], sheet=sheet)
    columns = find_columns(table, names, unit)

    who = pd.DataFrame(
        {
            "condition": _joined([table.labels(name) for name in columns.condition]),
            "participant": table.labels(columns.id) if columns.id else ONLY,
        },
        index=range(len(table)),
    )
    people = _sorted_groups([who["condition"], who["participant"]])
    shown, given, found, notes = read_angles(table, columns, unit, period, stated, people)
    keys = [pd.Series(people), *map(table.labels, columns.trial)]
    lay_out = _wide if columns.presented.wide else _long
    rows, sizes, shown, given = lay_out(table, columns, keys, shown, given)

    held = np.arange(shown.shape[1]) < sizes[:, None]
    lacking = (held & np.isnan(shown + given)).any(axis=1)
    if incomplete == "refuse":
        cause = "this trial is incomplete. Complete it, or choose to drop or keep such trials."
        table.refuse(np.isin(range(len(table)), rows[lacking]), columns.reported.columns[0], cause)
    trials = who.iloc[rows].assign(set_size=sizes, incomplete=lacking)
    counts = trials.groupby(CELL, observed=True)["incomplete"].agg(["size", "sum"])
    if incomplete == "drop":
        held &= ~lacking[:, None]
    if not np.isfinite((shown + given)[held]).any():
        raise DataError(
            f"{table.source} has no complete trial. To use the reports that it has, give "
            'incomplete="keep" or --incomplete keep.'
        )
    if lacking.any():
        fate = "dropped" if incomplete == "drop" else "kept, with the reports that they have"
        first = table.frame.index[int(rows[lacking].min())]
        notes.append(
            f"{table.source}: {lacking.sum():,} of {len(rows):,} trials are incomplete, and "
            f"{fate}. The first is at {table.origin().unit} {first}."
        )
    own, item = np.nonzero(held)
    reports = trials[CELL].iloc[own].reset_index(drop=True)
    reports = reports.assign(trial=own + 1, report=item + 1, presented=shown[held])
    reports = reports.assign(reported=given[held], error=wrap((given - shown)[held]))
    counts = counts.set_axis(["trials", "incomplete"], axis=1)
    return Trials(reports, found, counts, (*table.notes, *notes, *_column_notes(table, columns)))


def read_conditions(paths: PathLike | Sequence[PathLike], **options: Any) -> Trials:
    """Read files with the options of `read_trials`. If there are several, each is a condition."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    if len(paths) == 1:
        return read_trials(paths[0], **options)
    named = {Path(path).stem: path for path in paths}
    if len(named) < len(paths):
        raise SpecificationError("Each file's name becomes a condition, so the names must differ.")
    return combine({name: read_trials(path, **options) for name, path in named.items()})


type _Layout = tuple[Ints, Ints, Floats, Floats]
"""For each trial: its first row, its set size, and its presented and reported angles."""


def _wide(
    table: Table, columns: Columns, keys: list[pd.Series], shown: Floats, given: Floats
) -> _Layout:
    width = shown.shape[1]
    filled = ((np.isfinite(shown) | np.isfinite(given)) * np.arange(1, width + 1)).max(axis=1)
    if columns.set_size:
        sizes = _from_one(table, columns.set_size, width)
        table.refuse(sizes < filled, columns.set_size, "the row has more than {} items.")
    else:
        sizes = filled
        cause = "the row has no angles, and so no set size. Remove it."
        table.refuse(filled == 0, columns.presented.columns[0], cause)
    if columns.report:
        order = _report_order(table, columns.report, sizes, given)
        shown, given = (np.take_along_axis(own, order, axis=1) for own in (shown, given))
    rows = np.argsort(_sorted_groups([*keys, pd.Series(sizes)]), kind="stable")
    if columns.trial:
        _refuse_repeats(table, columns, [*keys, pd.Series(sizes)], columns.trial[-1], "trial")
    return rows, sizes[rows], shown[rows], given[rows]


def _report_order(table: Table, names: list[str], sizes: Ints, given: Floats) -> Ints:
    """Return (trial, report): the item of each report in a wide table."""
    items = np.arange(len(names))
    numbers = np.zeros(given.shape, dtype=np.int64)
    for item, name in enumerate(names):
        own = numbers[:, item] = _from_one(table, name, len(names), np.isnan(given[:, item]))
        table.refuse(own > sizes, name, "report {} is beyond the set size.")
        table.refuse((own > 0) & (item >= sizes), name, "report {} is of no item of this trial.")
        earlier = (numbers[:, :item] == own[:, None]).any(axis=1)
        table.refuse((own > 0) & earlier, name, "report {} is there twice in this row.")
    filled = _numbered(np.repeat(np.arange(len(table)), len(items)), numbers.ravel())
    return np.argsort(filled.reshape(numbers.shape), axis=1)


def _numbered(trial: Ints, numbers: Ints) -> Ints:
    """Give the items that have no number, but 0, the lowest ones that their trial has left."""
    lacking = numbers == 0
    if not lacking.any():
        return numbers
    place = pd.Series(trial[lacking]).groupby(trial[lacking]).cumcount().to_numpy()
    taken = np.zeros((trial.max() + 1, MAX_SET_SIZE + 1), dtype=bool)
    taken[trial, numbers] = True
    free = np.argsort(taken[:, 1:], axis=1, kind="stable") + 1
    filled = numbers.copy()
    # More items than numbers then show as a repeated report.
    filled[lacking] = free[trial[lacking], np.minimum(place, MAX_SET_SIZE - 1)]
    return filled


def _long(
    table: Table, columns: Columns, keys: list[pd.Series], shown: Floats, given: Floats
) -> _Layout:
    (report,) = columns.report
    numbers = _from_one(table, report, MAX_SET_SIZE, np.isnan(given[:, 0]))
    if columns.set_size:
        sizes = _from_one(table, columns.set_size, MAX_SET_SIZE)
        table.refuse(numbers > sizes, report, "report {} is beyond the set size.")
        # Each set size may number its trials anew, and then report numbers repeat.
        group, firsts = table.groups(keys)
        again = pd.Index(group * (MAX_SET_SIZE + 1) + numbers).duplicated() & (numbers > 0)
        # A trial with no report at all has no numbers that could repeat.
        anew = np.isin(group, group[again | (numbers == 0)])
        cause = "the trial's rows disagree on the set size, which is {} here."
        table.refuse(~anew & (sizes != sizes[firsts][group]), columns.set_size, cause)
        keys = [*keys, pd.Series(sizes)]
    trial = _sorted_groups(keys)
    numbers = _numbered(trial, numbers)
    _refuse_repeats(table, columns, [pd.Series(trial), pd.Series(numbers)], report, "report")
    if columns.set_size:
        table.refuse(numbers > sizes, columns.set_size, "the trial has more than {} rows.")
    else:
        sizes = numbers
    rows = np.unique(trial, return_index=True)[1]
    laid = np.full((2, len(rows), sizes.max()), np.nan)
    laid[:, trial, numbers - 1] = shown[:, 0], given[:, 0]
    return rows, pd.Series(sizes).groupby(trial).max().to_numpy(), laid[0], laid[1]


def _from_one(table: Table, column: str, most: int, optional: Mask | bool = False) -> Ints:
    """Read whole numbers, with 0 for an empty cell in an `optional` row."""
    numbers, absent, _ = table.numbers(column)
    empty = absent & optional
    cause = f"{{}} is not a whole number from 1 to {most}."
    table.refuse(~np.isin(numbers, np.arange(1, most + 1)) & ~empty, column, cause)
    return np.where(empty, 0, numbers).astype(np.int64)


def _refuse_repeats(
    table: Table, columns: Columns, keys: list[pd.Series], column: str, what: str
) -> None:
    group, firsts = table.groups(keys)
    told_by = some([*filter(None, [columns.id]), *columns.condition, *columns.trial])
    cause = (
        f"{what} {{}} is there twice for the same {told_by}. Remove the row, or name all columns "
        "that tell trials apart, with id=, condition= and trial= or their options."
    )
    table.refuse(firsts[group] != np.arange(len(table)), column, cause)


def _sorted_groups(keys: Sequence[pd.Series]) -> Ints:
    """Number equal rows in the order of their keys, so that the table's order changes nothing."""
    frame = pd.DataFrame(dict(enumerate(keys)))
    return np.asarray(frame.groupby(list(frame.columns), observed=True).ngroup(), dtype=np.int64)


def _joined(labels: list[pd.Series]) -> "pd.Series | str":
    if len(labels) < 2:
        return labels[0] if labels else ONLY
    return reduce(lambda left, right: left.astype(str) + ", " + right.astype(str), labels)


def _column_notes(table: Table, columns: Columns) -> list[str]:
    notes = []
    if columns.id is None:
        notes.append("no column names the participants, so all trials count as one person's.")
    if columns.set_size is None and not columns.presented.wide:
        notes.append("no column gives the set size, so it is each trial's last report number.")
    used = columns.used()
    if unused := [name for name in table.columns if name not in used]:
        notes.append(f"columns that are not used: {some(unused, quote=False)}.")
    return [f"{table.source}: {note}" for note in notes]
