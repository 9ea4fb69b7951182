"""Rows that each hold one response, or one category's frequency."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan.errors import DataError, suggestion
from mptstan.io.cells import UNNAMED
from mptstan.io.problems import Problems, some
from mptstan.io.size import check_size
from mptstan.io.spelling import folded
from mptstan.io.table import Table, is_mostly_text
from mptstan.model import Ints, Model

CATEGORY_NAMES = ("cat", "category", "response", "resp", "answer")
TREE_NAME = "tree"
_COUNT_NAMES = {"n", "count", "counts", "freq", "frequency"}
_SAMPLE_ROWS = 2000
_SHARED_BEYOND_CHANCE = 0.1
"""The share of rows that repeat a cell of the design. A few trials do so by a tie."""


@dataclass(frozen=True, eq=False)
class Trials:
    """Each row's category, as a number, and how many responses it stands for."""

    category: Ints
    weight: Ints | None
    n_categories: int
    columns: tuple[str, ...]
    """Those that were read: the categories', then the trees' and the frequencies', if any."""
    notes: tuple[str, ...] = ()

    def tallied(self, group: Ints, source: str) -> Ints:
        """Return (groups, categories)."""
        n_groups = int(group.max()) + 1
        check_size(f"The tally of {source}", n_groups, self.n_categories)
        sums = np.zeros(n_groups * self.n_categories, dtype=np.int64)
        weight = 1 if self.weight is None else self.weight
        np.add.at(sums, group * self.n_categories + self.category, weight)
        return sums.reshape(n_groups, self.n_categories)


def read_trials(
    model: Model, table: Table, category: str, tree: str | None, count: str | None
) -> Trials:
    """Find each row's category, and refuse the labels that the model lacks."""
    problems, weight = Problems(), None
    columns = [table.column(category)]
    if tree := table.column(tree) if tree else _tree_column(model, table, columns[0]):
        columns.append(tree)
    if count is not None:
        columns.append(table.column(count))
        with problems.gathering():
            weight = table.counts(count)

    codes, labels = label_words(table, columns[0])
    tree_codes, trees = label_words(table, tree) if tree else (np.zeros_like(codes), [""])
    pair, distinct = pd.factorize(tree_codes * len(labels) + codes)
    trees = _respelt(trees, model.trees)
    labels = _respelt(labels, [*model.categories, *(bare for _, bare in model.cells)])
    pairs = [(trees[k // len(labels)], labels[k % len(labels)]) for k in distinct.tolist()]
    names, notes = _Names.of(model, bool(tree)), []
    if _is_numbered_from_0(model, trees, labels):
        numbered = _rtmpt_order(model)
        pairs = _translated(pairs, numbered)
        order = ", ".join(f"{k} = {tree}.{bare}" for k, (tree, bare) in enumerate(numbered))
        notes.append(f"The categories are numbered from 0, as in rtmpt: {order}.")
    found = np.array([names.place(*own) for own in pairs])[pair]
    unknown = np.flatnonzero(found < 0)
    first_rows = unknown[~pd.Index(pair[unknown]).duplicated()]
    repeats = np.bincount(pair)
    messages = (
        f'{table.place(int(row))}, column "{columns[names.tree_is_unknown(pairs[pair[row]][0])]}": '
        + names.fault(*pairs[pair[row]])
        + (f" ({repeats[pair[row]]:,} rows are like this.)" if repeats[pair[row]] > 1 else "")
        for row in first_rows
    )
    problems.extend("label", messages, len(first_rows))
    problems.refuse()
    return Trials(found, weight, len(model.categories), tuple(columns), tuple(notes))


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


def label_words(table: Table, column: str) -> tuple[Ints, list[str]]:
    """Like `Table.words`, spelt as a model does: 1, also where it is held as 1.0."""
    codes, words = table.words(column)
    wholes = [word.removesuffix(".0") for word in words]
    return codes, wholes if all(word.isdecimal() or not word for word in wholes) else words


def _tree_column(model: Model, table: Table, category: str) -> str | None:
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


@dataclass(frozen=True)
class _Names:
    """The ways in which a row can name a category."""

    model: Model
    has_trees: bool
    places: dict[tuple[str, str], int]
    trees: frozenset[str]

    @classmethod
    def of(cls, model: Model, has_trees: bool) -> "_Names":
        uses = Counter(bare for _, bare in model.cells)
        places = {}
        for names in [model.eqn_labels.values(), None, model.categories]:
            for k, name in enumerate(names or [bare for _, bare in model.cells]):
                if names or has_trees or uses[name] == 1:
                    places[model.cells[k][0] if has_trees else "", name] = k
        return cls(model, has_trees, places, frozenset(model.trees))

    def place(self, tree: str, label: str) -> int:
        return self.places.get((tree, label), -1)

    def tree_is_unknown(self, tree: str) -> bool:
        return self.has_trees and tree not in self.trees

    def fault(self, tree: str, label: str) -> str:
        model = self.model
        if not (tree if self.tree_is_unknown(tree) else label):
            return "the value is missing. Fill it in, or remove the row."
        if self.tree_is_unknown(tree):
            listed = some(model.trees, quote=False)
            return f'"{tree}" is not a tree of the model ({listed}).{suggestion(tree, model.trees)}'
        own = [bare for owner, bare in model.cells if owner == tree or not self.has_trees]
        if label in own:
            return (
                f'"{label}" is a category of several trees. Name the column of trees with tree= '
                "or --tree."
            )
        whose = f'the tree "{tree}"' if self.has_trees else "the model"
        hint = suggestion(label, own) or " Correct it, or remove the row."
        return f'"{label}" is not a category of {whose} ({some(own, quote=False)}).{hint}'


def _respelt(words: list[str], names: Sequence[str]) -> list[str]:
    """Take "False Alarm" for false_alarm, as in a header, unless it fits two names."""
    uses = Counter(map(folded, set(names)))
    meant = {key: name for name in names if uses[key := folded(name)] == 1}
    return [meant.get(folded(word), word) for word in words]


def _is_numbered_from_0(model: Model, trees: list[str], labels: list[str]) -> bool:
    return "0" in trees and "0" not in model.trees and any(map(str.isdecimal, labels))


def _rtmpt_order(model: Model) -> list[tuple[str, str]]:
    """rtmpt numbers the categories through all trees, as the equations first name them."""
    if all(bare.isdecimal() for _, bare in model.cells):
        cells = dict(zip(model.categories, model.cells, strict=True))
        return [cells[name] for name in model.unnamed_columns]
    return list(model.cells)


def _translated(
    pairs: list[tuple[str, str]], order: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    trees = {str(k): tree for k, tree in enumerate(dict.fromkeys(tree for tree, _ in order))}
    cells = {str(k): f"{tree}.{bare}" for k, (tree, bare) in enumerate(order)}
    return [(trees.get(tree, tree), cells.get(label, label)) for tree, label in pairs]
