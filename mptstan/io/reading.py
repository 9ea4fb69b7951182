"""The one reader of data, for the API and for every command."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mptstan.errors import DataError
from mptstan.io import columns as matching
from mptstan.io.cells import UNNAMED
from mptstan.io.counts import Counts
from mptstan.io.covariates import BY_ROW, joined
from mptstan.io.options import Layout, Sources
from mptstan.io.problems import Problems, some
from mptstan.io.table import Table, TableLike, column_names
from mptstan.io.totals import summary_rows
from mptstan.io.trial_columns import CATEGORY_NAMES, TREE_NAME, category_column, refuse_long_counts
from mptstan.io.trials import read_trials
from mptstan.model import Model
from mptstan.model.model import check_model


def read_data(
    model: Model,
    data: TableLike,
    *,
    id: str | None = None,
    category: str | None = None,
    tree: str | None = None,
    count: str | None = None,
    columns: Sequence[str] | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    covariates: TableLike | None = None,
    join: str | None = None,
    covariate_sheet: str | int | None = None,
    pool: bool = False,
) -> Counts:
    """Read counts or trials, match them to a model's categories, and check them.

    `sample`, `fit_ml` and the others do this with the defaults, and also take its result.

    Parameters
    ----------
    model
        The model whose categories are counted.
    data
        A DataFrame, a dict, an array, or the path of a text, MDT, Excel or OpenDocument file.
    id
        The column that names the people.
    category, tree, count
        For a row per trial, the columns of its category and its tree. For long counts, also the
        column of frequencies. By default they are found where only one column fits.
    columns
        The columns of counts, in the order of `Model.unnamed_columns`, if they have other names
        than the categories.
    sheet, covariate_sheet
        A workbook's sheet, by name or by number from 1.
    decimal
        `"."` or `","`, where a number such as 1,200 could be read either way.
    covariates
        A second table, with a row for each person.
    join
        The column that both tables have, by default the id; or `"row"` if their order is the same.
    pool
        Lets `fit_ml` add up the data sets of an MDT file.

    Raises
    ------
    MPTError
        With all the problems that were found, each with its place.
    """
    problems = Problems()
    layout = Layout(category, tree, count, None if columns is None else column_names(columns), pool)
    options = Sources(id, sheet, decimal, covariates, join, covariate_sheet)
    _, counts = examine(model, data, layout, options, problems)
    if problems or counts is None:
        raise problems.error()
    return counts


def examine(
    model: Model,
    data: TableLike,
    layout: Layout,
    sources: Sources,
    problems: Problems,
    predictors: Sequence[str] = (),
) -> tuple[Table, Counts | None]:
    """Read as far as the problems allow. Where there are any, the counts are only in part right."""
    check_model(model)
    if isinstance(data, Counts) and replace(layout, pool=False) == Layout():
        layout = replace(data.layout, pool=layout.pool or data.layout.pool)
    table = _table(model, data, layout, sources.id, sources.sheet)
    table = replace(table, decimal=sources.decimal or table.decimal)
    if sources.id is not None:
        with problems.gathering():
            table = replace(table, id=table.column(sources.id))
            table.labels(sources.id)
    counts = None
    with problems.gathering():
        counts = _counts(model, table, layout, problems)
        table = counts.table
    is_whole = sources.covariates is None
    if sources.covariates is not None:
        with problems.gathering():
            key = table.likely_id if sources.join in {None, BY_ROW} else sources.join
            second = Table.of(sources.covariates, column_names(key), sheet=sources.covariate_sheet)
            table = joined(table, replace(second, decimal=sources.decimal), sources.join)
            is_whole = True
    for name in predictors:
        with problems.gathering():
            if is_whole or table.find(name):  # Or else it may be among the covariates.
                table.predictor(name)
    if counts is None:
        return table, None
    return table, replace(counts, table=table, notes=(*table.notes, *counts.notes))


def read_counts(model: Model, data: TableLike) -> Counts:
    """Like `read_data` with its defaults, but what was read for these categories is kept."""
    if isinstance(data, Counts) and data.model.cells == model.cells:
        return data
    return read_data(model, data)


def _table(
    model: Model, data: TableLike, layout: Layout, id: str | None, sheet: str | int | None
) -> Table:
    named = [name for name in [layout.category, layout.tree, layout.count] if name]
    if layout.category or layout.columns:
        expected = [*named, *column_names(layout.columns)]
    else:
        spelt = [name for names in matching.spellings(model) for name in names]
        expected = [*named, *spelt, *(bare for _, bare in model.cells), *CATEGORY_NAMES, TREE_NAME]
    labels = matching.short_names(model)
    return Table.of(data, [*expected, id] if id else expected, labels=labels, sheet=sheet)


def _counts(model: Model, table: Table, layout: Layout, problems: Problems) -> Counts:
    if layout.columns is not None:
        return _of_columns(
            model, table, layout, matching.match_given(model, table, layout.columns), problems
        )
    if layout.category is not None:
        return _of_trials(model, table, layout, layout.category)
    if layout.tree or layout.count:
        if category := category_column(model, table):
            return _of_trials(model, table, layout, category)
        raise DataError(
            f"{table.source}: name the categories' column with category= or --category."
        )
    if match := matching.match_exactly(model, table):
        return _of_columns(model, table, layout, match, problems)

    unmatched = Problems()
    matched = matching.match_by_name(model, table, unmatched)
    if not unmatched:
        return _of_columns(model, table, layout, matching.Match(tuple(matched.values())), problems)
    if not table.data_sets and (category := category_column(model, table)):
        return _of_trials(model, table, layout, category)
    if match := matching.match_by_position(model, table):
        return _of_columns(model, table, layout, match, problems)
    for column in dict.fromkeys(matched.values()):
        with unmatched.gathering():
            table.counts(column)
    raise unmatched.error()


def _of_columns(
    model: Model, table: Table, layout: Layout, match: matching.Match, problems: Problems
) -> Counts:
    values = np.zeros((len(table), len(match.columns)), dtype=np.int64)
    matching.add_twins(table, match.columns, problems)
    if table.id in match.columns:
        problems.add("id", f'{table.source}: the column "{table.id}" holds counts, not labels.')
    earlier = len(problems)
    for k, column in enumerate(match.columns):
        with problems.gathering():
            values[:, k] = table.counts(column)
    sound = len(problems) == earlier
    table = replace(table, id=table.id or _row_names(table, match))
    counts = Counts(model, table, layout, values, match.columns, match.by_position)
    notes = matching.order_notes(model, match)
    if table.data_sets and (left := counts.other_columns[1:]):
        notes.append(f"{table.source}: labels that are not counted: {some(left, quote=False)}.")
    if sound and table.data_sets and not layout.pool:
        notes += _summaries(counts)
    elif sound:
        _add_summaries(counts, problems)
    return replace(counts, notes=tuple(notes))


def _summaries(counts: Counts) -> list[str]:
    return [
        f"{counts.table.place(row)} holds the {what} of the other rows."
        for row, what in summary_rows(counts).items()
    ]


def _add_summaries(counts: Counts, problems: Problems) -> None:
    found = _summaries(counts)
    problems.extend("totals", (f"{message} Remove it." for message in found), len(found))


def _row_names(table: Table, match: matching.Match) -> str | None:
    """Find a first column that has no heading, and a text of its own in each row."""
    first = table.columns[0]
    headless = first == f"{UNNAMED} 1" or (first == "V1" and match.by_position)
    if not headless or first in match.columns or table.likely_id:
        return None
    numbers, absent, _ = table.numbers(first)
    named = np.isnan(numbers).all() and not absent.any() and table.frame[first].is_unique
    return first if named else None


def _of_trials(model: Model, table: Table, layout: Layout, category: str) -> Counts:
    problems, notes = Problems(), []
    if layout.category is None and layout.count is None:
        refuse_long_counts(table, category)
        notes.append(f'Each row counts as one trial, whose category is in "{category}".')
    if table.id is None and table.likely_id not in {None, category, layout.tree, layout.count}:
        table = replace(table, id=table.likely_id)
    with problems.gathering():
        person, _ = table.groups([table.labels(table.id)] if table.id else [])
    with problems.gathering():
        trials = read_trials(model, table, category, layout.tree, layout.count)
    problems.refuse()
    values = trials.tallied(person, table.source)
    notes += trials.notes
    counts = Counts(model, table, layout, values, model.categories, False, trials, tuple(notes))
    _add_summaries(counts, problems)
    problems.refuse()
    return counts
