"""Which columns of a table of trials hold the categories, the trees and any frequencies."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mptstan.errors import DataError
from mptstan.io.cells import UNNAMED
from mptstan.io.problems import some
from mptstan.io.spelling import folded
from mptstan.io.table import Table, is_mostly_text
from mptstan.model import Ints, Model

CATEGORY_NAMES = ("cat", "category", "response", "resp", "answer")
TREE_NAME = "tree"
_COUNT_NAMES = {"n", "count", "counts", "freq", "frequency"}
_SAMPLE_ROWS = 2000
_SHARED_BEYOND_CHANCE = 0.1
"""The share of rows that repeat a cell of the design. A few trials do so by a tie."""


def label_words(table: Table, column: str) -> tuple[Ints, list[str]]:
    """Like `Table.words`, spelt as a model does: 1, also where it is held as 1.0."""
    codes, words = table.words(column)
    wholes = [word.removesuffix(".0") for word in words]
    return codes, wholes if all(word.isdecimal() or not word for word in wholes) else words


def category_column(model: Model, table: Table) -> str | None:
    """Find the column whose values are the model's categories, if the rows are trials."""
    known = {*model.categories, *(bare for _, bare in model.cells)}
    alike = set(map(folded, known))
    head = Table(table.frame.iloc[:_SAMPLE_ROWS])
    uses = Counter(table.columns)
    columns = [name for name in table.columns if uses[name] == 1 and folded(name) not in alike]
    if table.find(TREE_NAME) and (cat := table.find("cat")) in columns:
        return cat

    def holds_labels(column: str) -> bool:
        codes, words = label_words(head, column)
        # Any column of small numbers would fit a model whose labels are numbers.
        named = folded(column) in CATEGORY_NAMES
        fits = np.array([folded(x) in alike and (named or not x.isdecimal()) for x in words])
        return bool(fits[codes].mean() > 0.5)

    found = list(filter(holds_labels, columns))
    found = [name for name in found if folded(name) in CATEGORY_NAMES] or found
    if found[1:]:
        raise DataError(
            f"{table.source}: each of the columns {some(found)} holds the model's categories. "
            "Name that of the responses with category= or --category."
        )
    return found[0] if found else None


def tree_column(model: Model, table: Table, category: str) -> str | None:
    """Take a column "tree" unless it names them otherwise; where labels need it, look further."""
    shared = len({bare for _, bare in model.cells}) < len(model.cells)
    named = table.find(TREE_NAME)
    if named and named != category:
        words = label_words(table, named)[1]
        numbered = "0" in words and any(map(str.isdecimal, label_words(table, category)[1]))
        if shared or numbered or set(map(folded, words)) & set(map(folded, model.trees)):
            return named
    head = Table(table.frame.iloc[:_SAMPLE_ROWS].loc[:, ~table.frame.columns.duplicated()])
    found = [
        name
        for name in (head.columns if shared else [])
        if name != category
        and all(word in model.trees and not word.isdecimal() for word in head.words(name)[1])
    ]
    return table.column(found[0]) if len(found) == 1 else None


def refuse_long_counts(table: Table, category: str) -> None:
    """Rows with frequencies must not pass for single trials."""
    if not (found := _frequencies(table, category)):
        return
    question = (
        f'are {some(found)} frequencies of each row\'s "{category}"? If so, give each category a '
        "column, and each person or condition a row; or name one of them"
        if found[1:]
        else f'is "{found[0]}" the frequency of each row\'s "{category}"? If so, name it'
    )
    raise DataError(
        f"{table.source}: {question} with count= or --count. If each row is one trial, say so "
        f'with category="{category}" or --category.'
    )


def _frequencies(table: Table, category: str) -> list[str]:
    """Find columns of counts. They have each category once in each cell of the design."""
    frame = table.frame.loc[:, ~table.frame.columns.duplicated()]
    id = table.likely_id
    # Sample whole people, as the rows may be sorted by category.
    order = np.argsort(pd.factorize(frame[id])[0], kind="stable") if id else np.arange(len(frame))
    head = Table(frame.iloc[order[:_SAMPLE_ROWS]])
    codes = pd.DataFrame({name: head.words(name)[0] for name in head.columns})

    def repeats(names: Sequence[str]) -> float:
        return float(codes.duplicated(names).mean()) if names else 1 - 1 / len(head)

    factors, numeric, whole = [], [], []
    for name in head.columns:
        if name == category or (name == f"{UNNAMED} 1" and not repeats([name])):
            continue
        values, absent, _ = head.numbers(name)
        if name == id or absent.all() or is_mostly_text(values, absent):
            factors.append(name)
        else:
            numeric.append(name)
            whole += [name] * (not (values[np.isfinite(values)] % 1).any())
    if named := [name for name in whole if folded(name) in _COUNT_NAMES]:
        return named[:1]
    if len(head) > 1 and not repeats([category]):  # Counts with a row for each category.
        return [name for name in numeric if folded(name) != "rt"]
    if not repeats(factors):
        return []
    counts = [name for name in whole if folded(name) != "rt"]
    # Numbers may code the design too: those before the counts, or else all but one column.
    for k in range(len(counts)):
        design = [*factors, *counts[:k]]
        if (shared := repeats(design)) < _SHARED_BEYOND_CHANCE:
            break
        if not repeats([*design, category]):
            if varying := [name for name in counts[k:] if repeats([*design, name]) < shared]:
                return varying
            break
    for name in counts:
        design = [*factors, *(other for other in whole if other != name)]
        if repeats(design) >= _SHARED_BEYOND_CHANCE and not repeats([*design, category]):
            return [name]
    return []
