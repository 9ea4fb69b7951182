"""Trial rows and long counts, tallied into a table of counts."""

import warnings
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from mptstan.errors import DataError, MPTWarning, quoted
from mptstan.io.table import Table, TableLike, column_names
from mptstan.io.trial_columns import label_words
from mptstan.io.trials import Trials, read_trials
from mptstan.model import Model


def tabulate(
    trials: TableLike,
    *,
    category: str,
    by: str | Sequence[str] | None = None,
    tree: str | None = None,
    count: str | None = None,
    model: Model | None = None,
) -> pd.DataFrame:
    """Tally one row per response into one column per category.

    Parameters
    ----------
    trials
        A DataFrame or the path of a text file or workbook.
    category
        The column that holds each response's category.
    by
        Columns whose combinations make the rows: the person, conditions, covariates to keep.
    tree
        The column that holds the tree, where trees share category labels. The counts' columns
        are then named `tree.category`.
    count
        For long counts, the column that says how many responses a row stands for.
    model
        Gives a column to each of its categories, also to those that nobody used, and refuses
        any other label.

    Returns
    -------
    pandas.DataFrame
        The `by` columns, then the counts, with rows in order of first appearance.
    """
    by = column_names(by)
    table = Table.of(trials, [str(name) for name in [*by, category, tree, count] if name])
    keys = [table.labels(name) for name in by]
    row, first_rows = table.groups(keys)
    if model is None:
        read, names = _as_labelled(table, category, tree, count)
    else:
        read, names = read_trials(model, table, category, tree, count), list(model.categories)
    if clashes := [name for name, n in Counter([*by, *names]).items() if n > 1]:
        raise DataError(f"{table.source}: the counts would have two columns {quoted(clashes)}.")
    for note in read.notes:
        warnings.warn(note, MPTWarning, stacklevel=2)

    described = {name: key.array[first_rows] for name, key in zip(by, keys, strict=True)}
    tallies = read.tallied(row, table.source)
    return pd.DataFrame(described | dict(zip(names, tallies.T, strict=True)))


def _as_labelled(
    table: Table, category: str, tree: str | None, count: str | None
) -> tuple[Trials, list[str]]:
    """Without a model, each label that occurs is a category."""
    columns = [table.column(name) for name in [tree, category] if name is not None]
    row, first_rows = table.groups([table.labels(name, na_is_label=True) for name in columns])
    parts = [label_words(table, column) for column in columns]
    labels = [".".join(words[codes[first]] for codes, words in parts) for first in first_rows]
    responses = table.frame[columns[-1]]
    levels = []
    if isinstance(responses.dtype, pd.CategoricalDtype) and tree is None:
        levels = label_words(Table(pd.DataFrame({"level": responses.cat.categories})), "level")[1]
    names = list(dict.fromkeys([*levels, *labels]))
    weight = table.counts(count) if count else None
    places = pd.Index(names).get_indexer(pd.Index(labels))
    return Trials(places[row], weight, len(names), tuple(columns)), names
