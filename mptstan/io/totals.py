"""A spreadsheet's rows of sums and means, which would pass for more people.

A label alone proves nothing, as a person may be called anything. Nor does a sum of a few rows,
which someone's counts can match by chance. It takes both, or a sum of many rows.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mptstan.io.counts import Counts
from mptstan.io.table import Mask
from mptstan.model import Ints

_TOTAL = r"(?:sub|grand)?tota+l[es]?|gesamt\w*|(?:teil)?ergebnis|(?:zwischen)?summe|sums?|somme"
_WORDS = {
    "sum": rf"{_TOTAL}|suma|overall|all|alle|insgesamt",
    "mean": "means?|average|avg|mittel(?:wert)?|durchschnitt|moyenne|media|gemiddelde",
    "median": "median",
    "std": "sd|std|stdev|stabw",
    "count": "n|count|anzahl",
}
_LABEL = re.compile(
    rf"\b(?:{'|'.join(f'(?P<{k}>{x})' for k, x in _WORDS.items())})\b", re.IGNORECASE
)
_NAMES = {"sum": "totals", "mean": "means", "median": "medians", "std": "spread", "count": "number"}
_ROWS_BEYOND_CHANCE = 5


def summary_rows(counts: Counts) -> dict[int, str]:
    """Say of each row that sums up others what it holds, such as "totals"."""
    table, values = counts.table, counts.values
    if counts.trials is None:
        rows = np.arange(len(table))
        others = table.frame.loc[:, ~table.frame.columns.isin(counts.columns)]
        columns = [table.frame.index.to_series(), *(column for _, column in others.items())]
    elif counts.trials.weight is not None and table.id:
        rows = table.groups([table.labels(table.id)])[1]
        columns = [table.frame[table.id].iloc[rows]]
    else:
        return {}
    found = np.full(len(values), "", dtype=object)
    left = np.flatnonzero(values.any(axis=1))
    if len(left) > _ROWS_BEYOND_CHANCE:
        found[left[_unlabelled(values[left])]] = _NAMES["sum"]
    # Subtotals are labelled further right than the grand total, and would spoil its sum.
    for column in reversed([x for x in columns if x.dtype.kind == "O" or x.hasnans]):
        left = np.flatnonzero(found == "")
        blank = column.name == (table.likely_id or table.columns[0])
        for statistic, hits in _labelled(values[left], column.iloc[left], blank):
            found[left[hits]] = _NAMES[statistic]
    return {int(rows[k]): found[k] for k in np.flatnonzero(found != "")}


def _labelled(values: Ints, labels: pd.Series, blank: bool) -> Iterator[tuple[str, Mask]]:
    """Find the rows that hold what their label says. With `blank`, no label says "total" too."""
    codes, distinct = pd.factorize(labels.astype(str).where(labels.notna(), ""))
    words = distinct.tolist()
    says = [found.lastgroup if (found := _LABEL.search(x)) else "" for x in words]
    if blank and "" in words:
        says[words.index("")] = "sum"
    said = np.array(says, dtype=str)[codes]
    people = said == ""
    if people.all() or not people.any():
        return
    # The people between two labelled rows are a block.
    block = np.cumsum(people & ~np.r_[False, people[:-1]]) - 1
    frame, last = pd.DataFrame(values[people]), block[-1]
    trials = values.sum(axis=1)
    unusual = ~np.isin(trials, trials[people])
    sizes, above, below = np.bincount(block[people]), block.clip(0), (block + 1).clip(max=last)
    is_edge, is_lone = (block < 0) | (block == last), np.bincount(codes)[codes] == 1
    for statistic in sorted(set(says) - {""}, key=str):
        own = frame.groupby(block[people]).agg(statistic).to_numpy()
        is_sum = statistic == "sum"
        fits = _near(values, own[above]) & (block >= 0) & (sizes[above] > (1 if is_sum else 2))
        whole = _near(values, frame.agg(statistic).to_numpy()) & is_edge
        if is_sum:
            fits |= whole | (_near(values, own[below]) & (sizes[below] > 1))
            # A total goes stale when a person is removed, but stays far above anyone's trials.
            fits |= is_edge & is_lone & (len(frame) > 2) & (trials > 2 * trials[people].max())
        else:
            fits |= whole & is_lone & (len(frame) > 1)
            fits &= unusual | (statistic in {"mean", "median"})
        fits &= (said == statistic) & (trials > 0)
        # A level such as "total recall" labels many people, of whom few fit.
        mostly = 2 * np.bincount(codes, fits) > np.bincount(codes)
        fits &= mostly[codes]
        if is_sum and fits.any():  # Beside real subtotals, one person's is no chance either.
            fits |= (said == statistic) & _near(values, own[above])
        yield str(statistic), fits


def _near(values: Ints, exact: np.ndarray) -> Mask:
    """A spreadsheet saves a mean rounded as it shows it."""
    return np.asarray((np.abs(values - exact) <= 0.5).all(axis=1))


def _unlabelled(values: Ints) -> Ints:
    """Find a total of many rows, or else subtotals that cover the table. No row is empty."""
    trials = values.sum(axis=1)
    for step in [1, -1]:
        rows = np.arange(len(values))[::step]
        before = np.cumsum(values[rows], axis=0) - values[rows]
        start = before - values[rows]
        first = np.searchsorted(before.sum(axis=1), start.sum(axis=1))
        is_sum = (before[first] == start).all(axis=1)
        spans = (np.arange(len(rows)) - first) * is_sum
        whole = (first == 0) & (spans >= _ROWS_BEYOND_CHANCE) & (trials[rows] == trials.max())
        if whole.any():
            return rows[whole]
        parts = rows[spans > 1]
        # With a grand total as well, the subtotals are a third of everything.
        covered = [(n * values[parts].sum(axis=0) == values.sum(axis=0)).all() for n in [2, 3]]
        if len(parts) > 1 and any(covered):
            return parts
    return rows[:0]
