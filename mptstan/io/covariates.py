"""A second table about the people, joined to their counts or trials."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mptstan.errors import DataError
from mptstan.io.cells import UNNAMED
from mptstan.io.problems import Problems, some
from mptstan.io.spelling import folded, names_people
from mptstan.io.table import Table
from mptstan.model import Ints

BY_ROW = "row"


def joined(table: Table, covariates: Table, join: str | None) -> Table:
    """Add the covariates' columns. Each person needs one row of them."""
    if join == BY_ROW and not (table.find(BY_ROW) and covariates.find(BY_ROW)):
        key, (rows, notes) = None, _by_row(table, covariates)
        _check_order(table, covariates, rows)
    else:
        own = table.likely_id if join is None else table.column(join)
        if own is None:
            raise DataError(
                f"Which column of {_inline(table)} and {_inline(covariates)} names the people? "
                'Give it as id or join. If both have the same order, give join="row" or --join row.'
            )
        key = _key(covariates, own)
        rows, notes = _by_id(table, own, covariates, key)

    problems, added, origins = Problems(), {}, dict(table.origins)
    for name in covariates.columns:
        if name == key or name.startswith(UNNAMED):
            continue
        if twin := table.find(covariates.column(name)):
            cause = f"{{}} differs from the column of that name in {_inline(covariates)}."
            differs = _texts(table, twin) != _texts(covariates, name)[rows]
            if differs.any():
                differs &= _values(table, twin) != _values(covariates, name)[rows]
            table.faults(problems, differs, twin, f"{cause} Check the rows, or rename one column.")
        else:
            added[name] = covariates.frame[name].array[rows]
            origin = covariates.origin(name)
            origins[name] = replace(origin, places=pd.Index(origin.places)[rows])
    problems.refuse()
    frame = pd.concat([table.frame, pd.DataFrame(added, index=table.frame.index)], axis=1)
    notes = (*table.notes, *covariates.notes, *notes)
    return replace(table, frame=frame, origins=origins, notes=notes)


def _inline(table: Table) -> str:
    return table.path or "the table"


def _texts(table: Table, column: str) -> np.ndarray:
    codes, words = table.words(column)
    texts = np.array([word.removesuffix(".0") for word in words], dtype=object)
    return np.asarray(texts[codes])


def _values(table: Table, column: str) -> np.ndarray:
    """Return cells in a form to compare: 21,5 is 21.5 and NA is empty, but ids are text."""
    values = _texts(table, column)
    numbers, absent, unclear = table.numbers(column)
    if not names_people(column):
        values = np.where(np.isfinite(numbers) & ~unclear, numbers, values)
    return np.where(absent, "", values)


def _key(covariates: Table, name: str) -> str:
    """The covariates may call the people "id" where the counts say "Subject"."""
    found = covariates.find(name) or covariates.likely_id
    if found is None:
        raise DataError(
            f'{covariates.source} has no column "{name}" to join by. Its columns are '
            f"{some(covariates.columns, quote=False)}.\n"
            '  If it has the people in the order of the counts, give join="row" or --join row.'
        )
    return found


def _ids(table: Table, column: str) -> tuple[Ints, list[str]]:
    codes, distinct = pd.factorize(table.labels(column))
    whole = distinct.dtype.kind == "f" and (np.asarray(distinct) % 1 == 0).all()
    return codes, [str(int(x) if whole else x) for x in distinct]


def _by_id(table: Table, own: str, covariates: Table, key: str) -> tuple[Ints, tuple[str, ...]]:
    problems, sides = Problems(), []
    for side in [(table, own), (covariates, key)]:
        with problems.gathering():
            sides.append(_ids(*side))
    problems.refuse()
    (person, people), (codes, ids) = sides

    doubled = np.flatnonzero(np.bincount(codes) > 1)
    origin = covariates.origin(key)
    messages = (
        f'{covariates.source} has the id "{ids[k]}" in {origin.unit}s '
        f"{some(list(origin.places[codes == k]), quote=False)}. Keep one row for each person."
        for k in doubled
    )
    problems.extend("doubled", messages, len(doubled))
    row_of = dict(zip(ids, np.unique(codes, return_index=True)[1].tolist(), strict=True))
    known = set(people)
    surplus = [name for name in ids if name not in known]
    if missing := [name for name in people if name not in row_of]:
        alike = {folded(name).lstrip("0"): name for name in surplus}
        slips = [(x, alike[plain]) for x in missing if (plain := folded(x).lstrip("0")) in alike]
        hint = (
            'Is "{}" its "{}"? Ids are text: spell them alike.'.format(*slips[0]) if slips else ""
        )
        problems.add(
            "missing",
            f'{covariates.source} has no row for the "{own}" {some(missing)} of {_inline(table)}. '
            + (hint or "Add them, or remove those people.")
            + (f"\n  It has {some(surplus)}, which the counts lack." if surplus else ""),
        )
    problems.refuse()
    notes = [f'"{own}" is joined to "{key}" of {_inline(covariates)}.'] * (
        folded(own) != folded(key)
    )
    if surplus:
        notes.append(f"Ids in {_inline(covariates)} that have no counts: {some(surplus)}.")
    return np.array([row_of[name] for name in people])[person], tuple(notes)


def _by_row(table: Table, covariates: Table) -> tuple[Ints, tuple[str, ...]]:
    if len(covariates) == len(table):
        return np.arange(len(table)), ()
    size = f"{len(table):,} rows"
    if own := table.likely_id:
        person, first = table.groups([table.labels(own)])
        if len(first) == len(covariates):
            note = f'The covariates\' rows go to the people in the order in which "{own}" has them.'
            return person, (note,)
        size += f" of {len(first):,} people" * (len(first) < len(table))
    raise DataError(
        f"{covariates.source} has {len(covariates):,} rows, but {_inline(table)} has {size}. To be "
        "joined by row, each person needs a row; write NA where all of its values are missing."
    )


def _check_order(table: Table, covariates: Table, rows: Ints) -> None:
    """Ids under two names may be two numberings, unless a person's id is in another row."""
    own, key = table.likely_id, covariates.likely_id
    if own and key and not table.find(key):
        ids, theirs = _texts(table, own), _texts(covariates, key)
        elsewhere = pd.Index(ids).isin(list(set(theirs) - {""})) & (ids != theirs[rows])
        cause = f'{{}} has another row in "{key}" of {_inline(covariates)}. Leave join out to join'
        table.refuse(elsewhere, own, f'{cause} by id; or if these are no ids, rename "{key}".')
