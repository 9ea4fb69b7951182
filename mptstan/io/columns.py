"""Which column of a table holds which category's counts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mptstan.errors import DataError, suggestion
from mptstan.io.cells import UNNAMED
from mptstan.io.numbers import is_number
from mptstan.io.problems import MOST_OF_A_KIND, Problems, some
from mptstan.io.spelling import MISSING, PLACEHOLDER, as_in_r, folded, names_people
from mptstan.io.table import Table
from mptstan.model import Model

_STEM_AND_NUMBER = re.compile(r"(\D+)0*([0-9]+)")


@dataclass(frozen=True)
class Match:
    """The table's column for each of `Model.categories`."""

    columns: tuple[str, ...]
    by_position: bool = False
    by_number: bool = False
    """Whether the names only end in the categories' numbers."""


def short_names(model: Model) -> list[str]:
    """Name each category by itself, and with its tree where another tree has it too."""
    uses = Counter(category for _, category in model.cells)
    return [bare if uses[bare] == 1 else f"{tree}.{bare}" for tree, bare in model.cells]


def spellings(model: Model) -> list[Sequence[str]]:
    """Return each way of naming all categories: ours, an EQN file's, and what R makes of those."""
    labels = list(model.eqn_labels.values())
    ours = [model.categories, labels, short_names(model)]
    return [*ours, *(list(map(as_in_r, names)) for names in ours[1:])]


def match_exactly(model: Model, table: Table) -> Match | None:
    """Find the columns, if all are named in one of the `spellings`."""
    uses = Counter(table.columns)
    for names in spellings(model):
        if len(set(names)) == len(names) and all(uses[name] == 1 for name in names):
            return Match(tuple(names))
    return None


def match_given(model: Model, table: Table, columns: Sequence[str]) -> Match:
    """Take the columns that the user listed, in the order of `Model.unnamed_columns`."""
    problems, found = Problems(), []
    for name in columns:
        with problems.gathering():
            found.append(table.column(name.strip()))
    problems.refuse()
    if repeated := [name for name, n in Counter(found).items() if n > 1]:
        raise DataError(f"The list of columns has {some(repeated)} twice.")
    return _in_order(model, found, "The list of columns has")


def match_by_position(model: Model, table: Table) -> Match | None:
    """Take the columns in MPTinR's order, if the table or the model has no names to go by."""
    numbered = _numbered(table)
    labels = [bare for _, bare in model.cells]
    # Some of the model's own labels are names to go by, unless they are a mere count from 0.
    clash = any(map(table.find, labels)) and len(numbered) != len(labels)
    if numbered and not clash and not any(map(table.find, _worded(model))):
        if len(numbered) > len(model.categories):
            numbered = [name for name in numbered if name != table.id and not _is_text(table, name)]
        return _in_order(model, numbered, f"{table.source} has no names to go by, and")
    # Such a header may be a first row of counts.
    doubtful = any(map(is_number, table.columns)) or {x.lower() for x in table.columns} <= MISSING
    if _worded(model) or doubtful:
        return None
    if match := _by_number(model, table):
        return match
    counted = [
        name
        for name in table.columns
        if table.find(name) != table.id
        and not (names_people(name) or name.startswith(UNNAMED) or _is_text(table, name))
    ]
    return _in_order(
        model, counted, f"The model's categories have no names, and {table.source} has"
    )


def match_by_name(model: Model, table: Table, problems: Problems) -> dict[str, str]:
    """Find each category's column, however it is typed; return those that there are."""
    uses = Counter(category for _, category in model.cells)
    exact = {*model.categories, *uses}
    matched, failed = {}, set()
    for name, (tree, bare) in zip(model.categories, model.cells, strict=True):
        failed.add(name)
        with problems.gathering():
            own = [name, bare] if uses[bare] == 1 else [name]
            own += [x for x in [f"{tree}_{bare}", as_in_r(own[-1])] if x not in exact]
            if column := next(filter(None, (table.find(x, taken=exact) for x in own)), None):
                matched[name] = column
            elif column := table.find(bare, taken=exact):
                names = [f"{tree}.{other}" for tree, other in model.cells if other == bare]
                raise DataError(
                    f'{table.source}: the column "{column}" fits {len(names)} categories. '
                    f"Give each a column of its own, named {some(names)}."
                )
            failed.remove(name)
    for column in [column for column, n in Counter(matched.values()).items() if n > 1]:
        names = [name for name in matched if matched[name] == column]
        problems.add(
            "shared",
            f'{table.source}: the column "{column}" fits each of {some(names)}. '
            "Name the columns as tree.category.",
        )
    missing = [
        short
        for name, short in zip(model.categories, short_names(model), strict=True)
        if name not in matched and name not in failed
    ]
    _add_missing(table, missing, set(matched.values()), problems)
    return matched


def add_twins(table: Table, counted: Sequence[str], problems: Problems) -> None:
    """Of "hit" and "Hit", only one would be counted."""
    by_folded, used = {folded(column): column for column in counted}, set(counted)
    for column in table.columns:
        if column not in used and (twin := by_folded.get(folded(column))):
            problems.add(
                "twin columns",
                f'{table.source} has the columns "{twin}" and "{column}", and only the first would '
                "be counted. Add them up, or rename the second.",
            )


def order_notes(model: Model, match: Match) -> list[str]:
    """State the order, unless the columns' names leave no doubt about it."""
    column = dict(zip(model.categories, match.columns, strict=True))
    pairs = ", ".join(f"{column[name]} = {name}" for name in model.unnamed_columns)
    if match.by_position:
        return [f"The counts are taken by position: {pairs}."]
    # R writes X1 for the label 1, but also for the first column of a matrix.
    run = [f"X{k + 1}" for k in range(len(column))]
    moved = set(run) == set(match.columns) and run != [column[x] for x in model.unnamed_columns]
    if moved or match.by_number:
        return [f"The counts are taken by their labels, not by position: {pairs}."]
    return []


def _add_missing(table: Table, missing: list[str], used: set[str], problems: Problems) -> None:
    if not missing:
        return
    spare = [column for column in table.columns if column not in used and column != table.id]
    kind = "label" if table.data_sets else "column"
    lines = [
        f'{table.source} has no {kind} for the category "{name}".{suggestion(name, spare)}'
        for name in missing[:MOST_OF_A_KIND]
    ]
    if others := missing[MOST_OF_A_KIND:]:
        lines.append(f"  It also lacks {some(others)}.")
    present = table.columns[1:] if table.data_sets else table.columns
    lines.append(f"  Its {kind}s are {some(present, quote=False)}.")
    if not used and not table.data_sets:
        lines.append(
            "  Rename them, or list them with columns= or --columns. If each row is a trial, "
            "name the column of categories with category= or --category."
        )
    if table.separator == " " and len(used) < len(missing):
        lines.append("  If these words are a title, remove its line.")
    problems.add("missing", "\n".join(lines))


def _worded(model: Model) -> list[str]:
    """Return the categories that have a name, and not just a number."""
    return [bare for _, bare in model.cells if not bare.isdecimal()]


def _numbered(table: Table) -> list[str]:
    """Return the columns V1, V2, ... or 1, 2, ..., in that order."""
    plain = sorted((name for name in table.columns if name.isdecimal()), key=lambda x: (len(x), x))
    runs = [[str(k + start) for k in range(len(plain))] for start in (0, 1)]
    if plain in runs and 2 * len(plain) > len(table.columns):
        return plain
    found = [match for name in table.columns if (match := PLACEHOLDER.fullmatch(name))]
    if len({match[1].lower() for match in found}) != 1 or 2 * len(found) < len(table.columns):
        return []
    return [table.column(match[0]) for match in sorted(found, key=lambda match: int(match[2]))]


def _by_number(model: Model, table: Table) -> Match | None:
    """Find the only run of names such as cat1, cat2, ... that ends in the model's labels."""
    labels = [bare for _, bare in model.cells]
    runs: dict[str, list[tuple[str, str]]] = {}
    for name in table.columns:
        if found := _STEM_AND_NUMBER.fullmatch(name):
            runs.setdefault(folded(found[1]), []).append((found[2], name))
    fitting = [dict(run) for run in runs.values() if sorted(n for n, _ in run) == sorted(labels)]
    if len(fitting) != 1 or len(fitting[0]) < len(labels):
        return None
    return Match(tuple(fitting[0][label] for label in labels), by_number=True)


def _is_text(table: Table, column: str) -> bool:
    numbers, absent, _ = table.numbers(column)
    return bool(np.isnan(numbers).all() and not absent.all())


def _in_order(model: Model, columns: Sequence[str], subject: str) -> Match:
    order = model.unnamed_columns
    if len(columns) != len(order):
        raise DataError(
            f"{subject} {len(columns):,} columns of counts, but the model has {len(order):,} "
            f"categories: {some(order, quote=False)}.\n  The columns are "
            f"{some(columns, quote=False)}. List one for each category, in that order, with "
            "columns= or --columns."
        )
    column = dict(zip(order, columns, strict=True))
    return Match(tuple(column[name] for name in model.categories), by_position=True)
