"""From a table's cells to radians: the unit, and whether the task is discrete."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from mptstan.errors import DataError
from mptstan.io.problems import Problems
from mptstan.io.table import Mask, Table
from mptstan.model import Floats, Ints
from mptstan.whole_report.circle import TURN, steps, wrap
from mptstan.whole_report.columns import Columns
from mptstan.whole_report.limits import MAX_DISCRETE_VALUES
from mptstan.whole_report.tasks import Task

UNITS = ("degrees", "radians")
PERIODS = (180, 360)

# Two decimals write 2 pi as 6.29 at worst.
_MOST = {"degrees": 360.0, "radians": TURN + 0.01}
# Whole degrees miss a value such as 22.5 by half a degree, and the offset by as much.
_ROUNDING = np.radians(1.01)
_ENOUGH = 12
"""So many values do not fall into a narrow range, or onto a few points, by chance."""
_MOST_SLIPS = 0.1
_COARSE_WHEEL = 180
_HALF_EMPTY = np.pi - 0.02
_MISSING_CODES = (-1, -9, -99)
_CHANCE = 0.1
"""A mean cosine of the errors. People reach more than twice this at set size 6."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The table's angles as (row, column): first the presented columns, then the reported."""

    table: Table
    columns: list[str]
    values: Floats

    @property
    def presented(self) -> Floats:
        return np.asarray(np.hsplit(self.values, 2)[0])

    @property
    def sides(self) -> dict[str, Floats]:
        return dict(zip(["presented", "reported"], np.hsplit(self.values, 2), strict=True))

    def refuse(self, bad: Mask, cause: str) -> None:
        problems = Problems()
        for column, own in zip(self.columns, bad.T, strict=True):
            self.table.faults(problems, own, column, cause)
        problems.refuse()


def read_angles(
    table: Table,
    columns: Columns,
    unit: str | None,
    period: int | None,
    task: Task | None,
    people: Ints,
) -> tuple[Floats, Floats, Task, list[str]]:
    """Return the presented and the reported radians, the task, and notes."""
    names = [*columns.presented.columns, *columns.reported.columns]
    # No angle reaches a thousand, so a number such as 1,571 is a decimal, and never unclear.
    numbers, absent, _ = map(np.column_stack, zip(*map(table.numbers, names), strict=True))
    cells = Cells(table, names, numbers)
    cells.refuse(~np.isfinite(numbers) & ~absent, "{} is no number. Correct it, or leave it empty.")
    cells.refuse(np.abs(numbers) > _MOST["degrees"], _beyond("any unit"))
    if np.isnan(cells.presented).all():
        raise DataError(f"{table.source} has no presented angle.")

    notes = []
    stated = {unit, columns.presented.unit, columns.reported.unit} - {None}
    if len(stated) > 1:
        raise DataError(
            f'{table.source}: the unit given and the names of "{names[0]}" and "{names[-1]}" mix '
            "degrees and radians. Give all angles in one unit, and name them so."
        )
    stretch = 2 if period == 180 else 1
    found = next(iter(stated), None) or _evident_unit(cells, stretch)
    if not stated:
        notes.append(f"{table.source}: the angles are read as {found}, as their range shows.")
    cells.refuse(np.abs(numbers) > _MOST[found], _beyond(found))
    if found == "degrees":
        _refuse_radians_among_degrees(cells, people)
    _refuse_missing_codes(cells, _MOST[found])
    notes += _heaps(cells)
    radians = np.radians(numbers) if found == "degrees" else numbers
    cells = Cells(table, names, wrap(stretch * radians))
    if period is None:
        _refuse_half_circles(cells, people)
    elif period == 180:
        notes.append(f"{table.source}: the angles are doubled, also in all results.")
    task = _task(cells, task)
    presented, reported = np.hsplit(
        task.nearest(cells.values) if task.discrete else cells.values, 2
    )
    notes += [f"{table.source}: {doubt}" for doubt in _doubts(presented, reported, task)]
    return presented, reported, task, notes


def _refuse_missing_codes(cells: Cells, turn: float) -> None:
    """A code such as -1 is an angle too, but stands out if it is unlike all the others."""
    coded = np.isin(cells.values, _MISSING_CODES)
    others = cells.values[np.isfinite(cells.values) & ~coded]
    if len(others) < 4 * _ENOUGH:
        return
    shown = cells.presented
    from_zero = others.min() >= 0 and others.max() > 0.6 * turn
    few = len(np.unique(others)) <= MAX_DISCRETE_VALUES and np.isin(others, shown).all()
    cause = "{} is unlike all other angles. If it marks a missing value, leave it empty."
    cells.refuse(coded & (from_zero | few & ~np.isin(cells.values, shown)), cause)


def _heaps(cells: Cells) -> Iterator[str]:
    """Find a value that is far commoner than the next, such as a 0 that fills empty cells."""
    # Displays are uniform by design, but people have favourite guesses.
    for (side, own), ratio in zip(cells.sides.items(), [1.25, 2], strict=True):
        values, counts = np.unique(own[np.isfinite(own)], return_counts=True)
        if len(values) < 2:
            continue
        second, first = np.sort(counts)[-2:]
        if first > ratio * second + 4 * np.sqrt(second) + _ENOUGH / 2:
            yield (
                f"{cells.table.source}: {values[counts.argmax()]:g} is {side} {first:,} times, and "
                f"no other angle more than {second:,}. It counts as an angle: if it marks a "
                "missing value, leave those cells empty."
            )


def _refuse_half_circles(cells: Cells, people: Ints) -> None:
    """Taken as they are, orientations of bars would lie 180 degrees from their equals."""
    groups = [np.arange(len(people)), *pd.Series(people).groupby(people).indices.values()]
    for (side, values), rows in product(cells.sides.items(), groups):
        own = values[rows][np.isfinite(values[rows])]
        # Two opposite values leave half of the circle empty too.
        if len(own) > 4 * _ENOUGH and _gap(own) > _HALF_EMPTY and _gap(2 * own) < 2 * _HALF_EMPTY:
            whose = f"{cells.table.place(int(rows[0]))}: this participant's"
            if len(rows) == len(people):
                whose = f"{cells.table.source}: the"
            raise DataError(
                f"{whose} {side} angles leave half of the circle empty.\n"
                "  If all angles repeat after 180 degrees, as orientations of bars do, give "
                "period=180 or --period 180, and if none do, 360.\n"
                "  Convert numbered colours to angles."
            )


def _doubts(presented: Floats, reported: Floats, task: Task) -> Iterator[str]:
    seen = steps(reported[np.isfinite(reported)])
    distinct = len(np.unique(seen))
    if not task.discrete and distinct < _COARSE_WHEEL and len(seen) > _ENOUGH / 2 * distinct:
        yield (
            f"the task counts as continuous, but only {distinct} angles occur among the reports. "
            "The divergences' baseline and the models' reports use all 360."
        )
    cosines = np.cos(reported - presented)
    if np.isfinite(cosines).sum() > 4 * _ENOUGH and np.nanmean(cosines) < _CHANCE:
        yield (
            "the reports lie hardly closer to the presented angles than guesses would. Do both "
            "have the same zero and direction, and is each report beside its own item?"
        )


def _beyond(unit: str) -> str:
    return f"{{}} is more than a full turn in {unit}. If it marks a missing value, leave it empty."


def _gap(angles: Floats) -> float:
    """Return the longest arc without an angle."""
    ordered = np.unique(wrap(angles[np.isfinite(angles)]))
    return float(np.diff(ordered, append=ordered[0] + TURN).max())


def _goes_round(angles: Floats) -> bool:
    """Hues from 0 to 255 pass the half, but leave a gap that so many values would not by chance."""
    gap, count = _gap(angles), len(np.unique(wrap(angles)))
    chance = count * (1 - gap / TURN) ** (count - 1)
    return bool(gap < _HALF_EMPTY - np.radians(30) and chance > 1e-6)


def _evident_unit(cells: Cells, stretch: int) -> str:
    """Only the right unit spreads the presented values round the circle."""
    shown = cells.presented[np.isfinite(cells.presented)]
    small = np.abs(shown) <= _MOST["radians"]
    if small.mean() < 0.5 and _goes_round(stretch * np.radians(shown)):
        return "degrees"
    # Whole numbers up to 6 are more likely the numbers of colours.
    if small.all() and (shown % 1).any() and _goes_round(stretch * shown):
        return "radians"
    raise DataError(
        f"{cells.table.source}: the presented angles run from {shown.min():g} to {shown.max():g}, "
        "which leaves their unit open. State it with unit= or --unit, as degrees or radians. "
        "Convert numbered colours to angles. For orientations that repeat after 180 degrees, give "
        "period=180 or --period 180."
    )


def _refuse_radians_among_degrees(cells: Cells, people: Ints) -> None:
    """A column, or one person's file among joined ones, may be in the other unit."""
    sizes = pd.DataFrame(np.abs(cells.values)).groupby(people)
    most, counts = sizes.max().to_numpy(), sizes.count().to_numpy()
    half = len(cells.columns) // 2
    for side in (slice(half), slice(half, None)):
        largest = np.nan_to_num(most[:, side]).max(axis=1)
        tiny = (largest > 0) & (largest <= _MOST["radians"]) & (counts[:, side].sum(1) >= _ENOUGH)
        if tiny.any():
            row = int(np.argmax(people == np.argmax(tiny)))
            raise DataError(
                f'{cells.table.place(row)}, column "{cells.columns[side][0]}": this participant\'s '
                "angles are to be degrees, but none is beyond 2 pi. Are they radians?"
            )


def _task(cells: Cells, stated: Task | None) -> Task:
    """Find the fewest equally spaced values that nearly all angles lie on."""
    if stated is not None and not stated.discrete:
        return stated
    values, counts = np.unique(cells.values[np.isfinite(cells.values)], return_counts=True)
    for size in [stated.values] if stated else range(2, MAX_DISCRETE_VALUES + 1):
        task = Task(size, _offset(values, counts, size))
        slips = counts[_is_off(task, values)].sum() / counts.sum()
        if stated or (slips <= _MOST_SLIPS and counts.sum() >= _ENOUGH):
            cause = (
                f"{{}} is not one of the task's {size} equally spaced values. Correct it, or say "
                "that the task is continuous with task= or --task."
            )
            cells.refuse(_is_off(task, cells.values), cause)
            return task
    return Task.of("continuous")


def _offset(values: Floats, counts: Ints, size: int) -> float:
    """Place the values by the commonest angle, and at zero if that is near enough."""
    common = values[counts.argmax()]
    if not _is_off(Task(size), common):
        return 0.0
    return float(np.radians(np.round(np.degrees(common % (TURN / size)) * 2) / 2))


def _is_off(task: Task, angles: Floats) -> Mask:
    return np.abs(wrap(angles - task.nearest(angles))) > _ROUNDING
