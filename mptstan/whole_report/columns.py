"""Which of a table's columns hold what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mptstan.errors import DataError
from mptstan.io.problems import some
from mptstan.io.spelling import folded, names_people
from mptstan.io.table import Table, column_names
from mptstan.whole_report.limits import MAX_SET_SIZE

_STEMS = {"presented": ("presented", "stimulus", "target"), "reported": ("reported", "response")}
_TRIAL_PARTS = [f"{part}{end}" for part in ("session", "run", "block") for end in ("", "_number")]
_TRIAL = ["trial", "trial_number", "trial_nr", "trial_id", "trial_index"]
_REPORT = ["report", "report_number", "response_number", "report_order", "response_order"]
_ORDER = re.compile(r"(.*order|(report|response|resp)[_.]?(number|nr|no)?)[_. ]*[0-9]{1,4}")
_SET_SIZE = ["set_size", "setsize"]
_UNITS = {"deg": "degrees", "rad": "radians"}
_ENDING = r"(?:[_.]?angle)?(?:[_. ]*[(\[]?(?P<unit>deg|rad)(?:rees|ians)?[)\]]?)?"
_ITEM = r"[_. ]*(?P<item>[0-9]{1,4})?"

EXPECTED = [*_STEMS["presented"], *_STEMS["reported"], "participant", "subject", "block", "trial"]
"""Names to find the header by."""


@dataclass(frozen=True)
class Names:
    """The columns that a user named. `read_trials` documents each field."""

    id: str | None
    condition: str | Sequence[str] | None
    trial: str | Sequence[str] | None
    report: str | None
    set_size: str | None
    presented: str | None
    reported: str | None

    def given(self) -> list[str]:
        return [name for names in vars(self).values() for name in column_names(names)]


@dataclass(frozen=True)
class Angles:
    """One column of angles in a long table, or one for each report in a wide table."""

    columns: list[str]
    unit: str | None
    """What their names say."""
    wide: bool


@dataclass(frozen=True)
class Columns:
    id: str | None
    condition: list[str]
    trial: list[str]
    report: list[str]
    """A long table's column. A wide one has one for each item, or none if it is in report order."""
    set_size: str | None
    presented: Angles
    reported: Angles

    def used(self) -> set[str | None]:
        angles = [*self.presented.columns, *self.reported.columns]
        return {self.id, *self.report, self.set_size, *self.condition, *self.trial, *angles}


def find_columns(table: Table, names: Names, unit: str | None) -> Columns:
    """Take the columns that were named, and find the others by their usual names."""
    presented = _angles(table, "presented", names.presented, unit)
    reported = _angles(table, "reported", names.reported, unit or presented.unit)
    if (presented.wide, len(presented.columns)) != (reported.wide, len(reported.columns)):
        raise DataError(
            f"{table.source} must have a reported column for each presented one, but has "
            f"{some(presented.columns)} and {some(reported.columns)}."
        )
    numbered = _one(table, None, _TRIAL)
    trial = [*filter(None, map(table.find, _TRIAL_PARTS)), numbered] if numbered else []
    trial = [table.column(name) for name in column_names(names.trial)] or trial
    if presented.wide:
        report = _order(table, names.report, presented, reported)
    else:
        # The authors call a report's number "response", which others use for its angle.
        spare = [] if table.find("response") in reported.columns else ["response"]
        report = column_names(_one(table, names.report, [*_REPORT, *spare]))
        for found, what, option in [(trial, "trial", "trial"), (report, "report", "report")]:
            if not found:
                raise _lacking(table, f"the {what}'s number", option)
    condition = column_names(names.condition or table.find("condition"))
    people = [name for name in table.columns if names_people(name)]
    if names.id is None and len(people) > 1:
        raise DataError(
            f"{table.source}: {some(people)} could each name the people. Choose with id= or --id."
        )
    return Columns(
        _one(table, names.id, people),
        [table.column(name) for name in condition],
        trial,
        report,
        _one(table, names.set_size, _SET_SIZE),
        presented,
        reported,
    )


def _order(table: Table, given: str | None, presented: Angles, reported: Angles) -> list[str]:
    """Find a wide table's columns of report numbers, which must be named to be used."""
    count = len(presented.columns)
    others = [name for name in table.columns if name not in presented.columns + reported.columns]
    if given is None:
        # They may hold each item's report or each report's item, and the values cannot tell.
        likely = [name for name in others if _ORDER.fullmatch(folded(name))]
        if len(likely) >= count > 1:
            stem = likely[0].rstrip("0123456789").rstrip("_. ")
            raise DataError(
                f"{table.source}: {some(likely)} may give the order of report.\n"
                f'  If they hold each item\'s report number, give report="{stem}" or --report. If '
                "the angles' columns are already in the order of report, rename or remove them."
            )
        return []
    matches = ((re.fullmatch(re.escape(folded(str(given))) + _ITEM, folded(x)), x) for x in others)
    found = sorted((int(match["item"] or -1), name) for match, name in matches if match)
    if [item for item, _ in found] not in (list(range(count)), list(range(1, count + 1))):
        raise DataError(
            f"{table.source} is wide, so it needs a report number for each of its {count} items, "
            f"in {given}_1, {given}_2, ...\n  Its columns are {some(table.columns, quote=False)}."
        )
    return [name for _, name in found]


def _one(table: Table, given: str | None, usual: Sequence[str]) -> str | None:
    if given is not None:
        return table.column(given)
    return next(filter(None, map(table.find, usual)), None)


def _angles(table: Table, role: str, given: str | None, unit: str | None) -> Angles:
    for stem in _STEMS[role] if given is None else [folded(str(given))]:
        # The unit may stand before the item's number or after it.
        patterns = [re.escape(stem) + end for end in (_ENDING + _ITEM, _ITEM + _ENDING)]
        found: dict[str | None, list[tuple[int, str]]] = {}
        for column in table.columns:
            if match := next(
                filter(None, (re.fullmatch(p, folded(column)) for p in patterns)), None
            ):
                named = re.search(r"(?<![a-z])(deg|rad)(rees|ians)?(?![a-z])", stem)
                own = _UNITS.get(match["unit"] or (named[1] if named else ""))
                found.setdefault(own, []).append((int(match["item"] or -1), column))
        if found:
            # A table may hold the same angles in both units.
            chosen = next(own for own in [unit, "degrees", "radians", None] if own in found)
            return _in_order(table, role, sorted(found[chosen]), chosen)
    if given is not None:
        table.column(given)
    raise _lacking(table, f"the {role} angles, such as {role}_deg or {role}_deg_1", role)


def _in_order(table: Table, role: str, found: list[tuple[int, str]], unit: str | None) -> Angles:
    items, columns = [item for item, _ in found], [column for _, column in found]
    if items != [-1] and items != list(range(items[0] == 1, len(items) + (items[0] == 1))):
        raise DataError(
            f"{table.source}: the {role} angles need one column, or columns numbered 1, 2, ... "
            f"with none missing or doubled, not {some(columns)}."
        )
    if len(columns) > MAX_SET_SIZE:
        raise DataError(
            f"{table.source} has {len(columns)} {role} columns, past the limit of {MAX_SET_SIZE}."
        )
    return Angles(columns, unit, wide=items != [-1])


def _lacking(table: Table, what: str, option: str) -> DataError:
    return DataError(
        f"{table.source} has no column for {what}. Name it with {option}= or --{option}.\n"
        f"  Its columns are {some(table.columns, quote=False)}."
    )
