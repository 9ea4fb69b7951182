"""A study's design: the trials in each tree, and the trees of each group."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mptstan.errors import SpecificationError, quoted, suggestion
from mptstan.model import Ints, Model

MAX_TRIALS = 10**9
type Trials = ArrayLike | Mapping[str, ArrayLike]
type Groups = Sequence[Sequence[str]]


def design_grid(model: Model, trials: Trials) -> Ints:
    """Return the trials in each tree: (designs, trees)."""
    totals = model.trials(trials, MAX_TRIALS).reshape(-1, len(model.trees))
    if not totals.size or not totals.any(axis=1).all():
        raise SpecificationError("A design needs some trials.")
    return totals


def one_design(model: Model, trials: Trials) -> Ints:
    totals = design_grid(model, trials)
    if len(totals) > 1:
        raise SpecificationError(
            "Give one number of trials here, or a mapping from each tree to one, not a list."
        )
    return np.asarray(totals[0])


def group_trees(model: Model, groups: Groups | None) -> Ints:
    """Return 1 where a group has trials in a tree: (groups, trees)."""
    given: Any = [model.trees] if groups is None else groups
    given = given if np.iterable(given) else [None]
    lists: list[Any] = [[group] if isinstance(group, str) else group for group in given]
    if not all(np.iterable(trees) and all(isinstance(x, str) for x in trees) for trees in lists):
        raise SpecificationError('groups are lists of trees, like [["young"], ["old"]].')
    named = {tree for trees in lists for tree in trees}
    for tree in sorted(named - set(model.trees)):
        raise SpecificationError(f'The model has no tree "{tree}".{suggestion(tree, model.trees)}')
    if (missing := [tree for tree in model.trees if tree not in named]) or not all(lists):
        raise SpecificationError(
            f"Each group needs a tree, and each tree a group: {quoted(missing)}."
        )
    return np.array([[tree in trees for tree in model.trees] for trees in lists], dtype=np.int64)


def design_labels(model: Model, totals: Ints) -> list[pd.Index]:
    """Label designs by their trials in all, and by tree too where that leaves them alike."""
    n = pd.Index(totals.sum(axis=1), name="n")
    by_tree = [", ".join(map("{} {}".format, model.trees, row)) for row in totals]
    return [n] if n.is_unique else [pd.Index(by_tree, name="trials"), n]


def grid_index(outer: list[pd.Index], inner: list[pd.Index]) -> pd.Index:
    """Cross two sets of labels. Each has a row for each case, and the outer one may be empty."""
    cases = np.tile(np.arange(len(inner[0])), len(outer[0]) if outer else 1)
    levels = [*(x.repeat(len(inner[0])) for x in outer), *(x[cases] for x in inner)]
    return pd.MultiIndex.from_arrays(levels) if levels[1:] else levels[0]
