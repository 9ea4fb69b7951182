"""From rows of stimuli and responses to cases and counts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mptstan import settings
from mptstan.errors import DataError, SpecificationError, quoted
from mptstan.io import Table, TableLike, tabulate
from mptstan.model import Ints
from mptstan.nback.trees import case_names, model

RULES = ("target", "shortest", "longest", "drop")
"""What becomes of a stimulus that matches at several lags. See `classify`."""

_DROPPED = -1
_NO_RESPONSE = ["", "na", "n/a", "nan", "none", "null"]

type Columns = str | Sequence[str] | None


def classify(
    trials: TableLike,
    *,
    n: int = 2,
    rule: str = "target",
    id: str | None = "participant",
    block: Columns = "block",
    trial: str | None = "trial",
    stimulus: str = "stimulus",
) -> pd.Series:
    """Return each trial's case: `"new"`, or how far back its stimulus was, such as `"lag2"`.

    Lags reach to `n + 1`, and never across blocks or people (Lee, Mistry & Menon, 2022).

    Parameters
    ----------
    trials
        A DataFrame or the path of a text file, with a row for every stimulus that was shown.
    n
        The lag of a target.
    rule
        For a stimulus that matches at several lags. `"target"` takes lag `n` if that matches, so
        that a target is always a target, and else the shortest lag. `"shortest"` and `"longest"`
        take that lag, and `"drop"` leaves the case missing. The paper's data use `"longest"`.
    id, block
        The columns that name the person and the block; `block` may be several, such as session
        and run. `None` says that there is only one.
    trial
        The column that numbers the trials, without gaps in a block. `None` takes the rows in the
        order of the table.
    stimulus
        The column of stimuli. They match if their labels are equal.

    Returns
    -------
    pandas.Series
        Categorical, with a DataFrame's own index.
    """
    table = Table.of(trials, _listed(id, block, trial, stimulus))
    lags = _Blocks.of(table, _listed(id, block), trial).lags(stimulus, n, rule)
    cases = pd.Categorical.from_codes(lags, dtype=pd.CategoricalDtype(case_names(n)))
    return pd.Series(cases, None if table.path else table.frame.index, name="case")


def count(
    trials: TableLike,
    *,
    by: Columns = None,
    n: int = 2,
    rule: str = "target",
    id: str | None = "participant",
    block: Columns = "block",
    trial: str | None = "trial",
    stimulus: str = "stimulus",
    response: str = "response",
    yes: object = (1, True, "yes", "y"),
    no: object = (0, False, "no", "n"),
    missing: str = "refuse",
    skip: int = 0,
) -> pd.DataFrame:
    """Count each person's answers by case, into a table for `nback.model(n)`.

    Parameters
    ----------
    trials, n, rule, id, block, trial, stimulus
        As for `classify`.
    by
        Further columns that split a person's counts or describe the person: the block,
        conditions, covariates. They do not interrupt a sequence.
    response
        The column of answers.
    yes, no
        The value, or the values, that stand for each answer, in any letter case.
    missing
        What an empty response means: `"skip"` leaves the trial uncounted, `"no"` suits tasks with
        one key, and `"refuse"` raises. Its stimulus stays in the sequence either way.
    skip
        Leave so many trials uncounted at the start of each block. The paper counts them all.
    """
    keys = _listed(id, by)
    table = Table.of(trials, _listed(keys, block, trial, stimulus, response))
    blocks = _Blocks.of(table, _listed(id, block), trial)
    lags = blocks.lags(stimulus, n, rule)
    said_yes, answered = _answers(table, response, yes, no, missing)
    counted = answered & (lags != _DROPPED) & (blocks.position >= settings.whole("skip", skip, 0))
    if not counted.any():
        raise DataError(f"{table.source} has no trial that is left to count.")
    tree = model(n)
    # Each case has two categories, "yes" and then "no".
    category = np.array(tree.categories)[2 * lags + ~said_yes]
    rows = pd.DataFrame({name: table.labels(name) for name in keys} | {"n-back": category})
    return tabulate(rows[counted], by=keys, category="n-back", model=tree)


@dataclass(frozen=True)
class _Blocks:
    """A table's rows as sequences."""

    table: Table
    order: Ints
    """The rows block by block, in the order of presentation."""
    position: Ints
    """Each row's place in its block, from 0."""

    @classmethod
    def of(cls, table: Table, keys: Sequence[str], trial: str | None) -> "_Blocks":
        block, _ = table.groups([table.labels(name) for name in keys])
        number = np.arange(len(table)) if trial is None else table.counts(trial)
        order = np.lexsort((number, block))
        position, step = np.empty((2, len(table)), dtype=np.int64)
        position[order] = np.arange(len(table)) - np.searchsorted(block[order], block[order])
        step[order] = np.diff(number[order], prepend=0)
        if trial is not None:
            repeated = (
                "trial {} is in its block twice. Give block all columns that tell them apart."
            )
            table.refuse((position > 0) & (step == 0), table.column(trial), repeated)
            gap = (
                "the trial before trial {} is missing, so lags cannot be counted. "
                "Keep a row for every stimulus, with an empty response if there was none."
            )
            table.refuse((position > 0) & (step > 1), table.column(trial), gap)
        return cls(table, order, position)

    def lags(self, stimulus: str, n: int, rule: str) -> Ints:
        """Return each row's lag, with 0 for a new stimulus."""
        settings.choice("rule", rule, RULES)
        window = range(1, len(case_names(n)))
        shown = pd.factorize(self.table.labels(stimulus, na_is_label=True))[0][self.order]
        matches = np.empty((len(shown), len(window)), dtype=bool)
        for lag in window:
            matches[self.order, lag - 1] = shown == np.roll(shown, lag)
        matches &= self.position[:, None] >= window

        shortest = matches.argmax(axis=1) + 1
        longest = len(window) - matches[:, ::-1].argmax(axis=1)
        chosen = {
            "target": np.where(matches[:, n - 1], n, shortest),
            "shortest": shortest,
            "longest": longest,
            "drop": np.where(shortest == longest, shortest, _DROPPED),
        }
        return np.where(matches.any(axis=1), chosen[rule], 0)


def _answers(
    table: Table, response: str, yes: object, no: object, missing: str
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return whether each trial's answer is "yes", and whether it has one."""
    settings.choice("missing", missing, ("refuse", "skip", "no"))
    column = table.column(response)
    yeses, noes = _codes(yes), _codes(no)
    if both := sorted(set(yeses) & set(noes)):
        raise SpecificationError(f"{quoted(both)} stands for both answers. Give both yes and no.")
    given = _spelled(table.frame[column])
    known = given.isin([*yeses, *noes]).to_numpy()
    empty = given.isin(_NO_RESPONSE).to_numpy() & ~known
    unknown = f"{{}} is neither yes ({quoted(yeses)}) nor no ({quoted(noes)}). Set yes and no."
    table.refuse(~known & ~empty, column, unknown)
    if missing == "refuse":
        absent = 'the response is missing. Say what that means: missing="skip" or missing="no".'
        table.refuse(empty, column, absent)
    return given.isin(yeses).to_numpy(), known | (missing == "no")


def _spelled(values: pd.Series) -> "pd.Series[str]":
    """Spell values alike, whether a file held them or pandas made floats of them."""
    text = values.astype(object).where(values.notna(), "").astype(str)
    return text.str.strip().str.casefold().str.removesuffix(".0")


def _codes(given: object) -> list[str]:
    values = (
        list(given) if isinstance(given, Collection) and not isinstance(given, str) else [given]
    )
    return list(_spelled(pd.Series(values, dtype=object)))


def _listed(*columns: Columns) -> list[str]:
    lists = ([given] if isinstance(given, str) else given or [] for given in columns)
    return list(dict.fromkeys(name for names in lists for name in names))
