"""Rows that each hold one response, or one category's frequency."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan.errors import suggestion
from mptstan.io.problems import Problems, some
from mptstan.io.size import check_size
from mptstan.io.spelling import folded
from mptstan.io.table import Table
from mptstan.io.trial_columns import label_words, tree_column
from mptstan.model import Ints, Model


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
    if tree := table.column(tree) if tree else tree_column(model, table, columns[0]):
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
