"""Posterior predictive tests of the counts' means and covariances (Klauer, 2010)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.checks.blocks import DRAWS, Source
from mptstan.checks.grouping import By, Grouping, index_of, key_columns
from mptstan.errors import SpecificationError, quoted
from mptstan.ml.counts import tree_totals
from mptstan.model import Floats, Ints, Model
from mptstan.results import Fit
from mptstan.text import counted, table_text

_USUAL_CONDITIONS = 8
_MOST_COLUMNS = 2000
_COVARIANCE_VALUES = 2**20
_COLUMNS = ["observed", "predicted", "p_value"]


@dataclass(frozen=True, eq=False, repr=False)
class Discrepancy:
    """A statistic of the `observed` and of the `predicted` counts, at each posterior draw."""

    observed: Floats
    predicted: Floats

    @property
    def p_value(self) -> float:
        """The share of draws in which the predicted counts fit as badly or worse."""
        return float(_as_bad(self.observed, self.predicted).mean())

    @property
    def row(self) -> list[float]:
        return [float(self.observed.mean()), float(self.predicted.mean()), self.p_value]

    def __repr__(self) -> str:
        return "observed {:.4g}, predicted {:.4g}, p = {:.3f}".format(*self.row)


@dataclass(frozen=True, eq=False, repr=False)
class FitCheck:
    """How far the data are from the model, beside how far its own simulations are.

    Tables have the posterior means of the `observed` and the `predicted` statistic, and the
    `p_value`. A small one speaks against the model.

    Attributes
    ----------
    t1, t2
        The tests of the mean counts and of their covariances. `t2` is None for one person, and
        for a model with more than 2,000 categories.
    people
        T1 of each person's own counts, indexed by id.
    groups
        T1 and T2 within each group, indexed by (`by`, statistic). None without `by`.
    conditions
        The columns whose levels were kept apart within each person.
    """

    t1: Discrepancy
    t2: Discrepancy | None
    people: pd.DataFrame
    groups: pd.DataFrame | None
    conditions: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """The rows T1 and T2."""
        rows = [test.row for test in [self.t1, self.t2] if test]
        return pd.DataFrame(rows, pd.Index(["T1", "T2"][: len(rows)], name="statistic"), _COLUMNS)

    def __repr__(self) -> str:
        draws = counted(len(self.t1.observed), "draw")
        lines = [f"Posterior predictive checks of means (T1) and covariances (T2), {draws}"]
        if self.conditions:
            lines.append(f"The levels of {quoted(self.conditions)} count as separate trees.")
        if self.t2 is None:
            lines.append(f"T2 needs several people, and at most {_MOST_COLUMNS:,} categories.")
        lines += ["", table_text(self.table, 3)]
        if self.groups is not None:
            lines += ["", table_text(self.groups, 3)]
        low = int((self.people["p_value"] < 0.05).sum())
        return "\n".join([*lines, "", f"People with p < 0.05: {low:,} of {len(self.people):,}."])


def check_fit(
    fit: Fit,
    *,
    by: By = None,
    conditions: str | Sequence[str] | None = None,
    draws: int = DRAWS,
    seed: settings.Seed = 0,
) -> FitCheck:
    """Test whether the model accounts for the mean counts (T1) and their covariances (T2).

    The statistics are those of Klauer (2010), as TreeBUGS computes them.

    Parameters
    ----------
    fit
        A result of `sample`.
    by
        Columns that the fit used, or a Series of groups indexed by id, to test each group too.
    conditions
        Columns whose levels count as separate trees. A person's other rows are added up. By
        default, those that vary within people, fewest levels first, up to 8 combinations
        and 2,000 categories in all.
    draws
        How many of the fit's draws to use.
    seed
        Of the simulated counts.
    """
    source = Source.of(fit).thinned(draws)
    labels, counts = source.joint.labels, source.joint.counts
    usual = _usual_conditions(labels, source.joint.job.rows.within, counts.shape[1])
    apart = key_columns(labels, usual if conditions is None else conditions)
    groups = Grouping.of(key_columns(labels, by))
    selections = [np.arange(len(counts))]
    if len(groups.keys.columns):
        selections += [np.flatnonzero(groups.code == k) for k in range(len(groups))]
    ids = labels.iloc[:, :1]
    sheets = [Sheet(fit.model, counts, ids, apart, cells) for cells in selections]

    trials, rng = tree_totals(fit.model, counts), settings.generator(seed)
    found: list[list[Floats]] = [[] for _ in sheets]
    personal = np.zeros((len(_COLUMNS), len(source.joint.ids)))
    for block in source.blocks():
        followed = block.draw_components(rng)
        expected, drawn = block.expect(followed) * trials, block.simulate(followed, rng)
        for sheet, blocks in zip(sheets, found, strict=True):
            blocks.append(sheet.statistics(expected, drawn))
        observed, predicted = sheets[0].personal(expected, drawn)
        personal += [x.sum(axis=0) for x in [observed, predicted, _as_bad(observed, predicted)]]

    (t1, *t2), *tests = [[Discrepancy(*pair) for pair in np.concat(x, axis=-1)] for x in found]
    people = pd.DataFrame(personal.T / len(source.index), index_of(sheets[0].people.keys), _COLUMNS)
    table = None
    if tests:
        keys = groups.keys.loc[groups.keys.index.repeat([len(own) for own in tests])]
        names = [f"T{k + 1}" for own in tests for k in range(len(own))]
        rows = [test.row for own in tests for test in own]
        table = pd.DataFrame(rows, index_of(keys, statistic=names), _COLUMNS)
    return FitCheck(t1, t2[0] if t2 else None, people, table, tuple(apart.columns))


class Sheet:
    """Some cells, laid out with a row per person and a column per condition and category."""

    def __init__(
        self, model: Model, counts: Ints, ids: pd.DataFrame, apart: pd.DataFrame, cells: Ints
    ) -> None:
        self._cells = cells if len(cells) < len(counts) else slice(None)
        self.people = Grouping.of(ids.iloc[cells])
        conditions = Grouping.of(apart.iloc[cells])
        self._shape = len(self.people), len(conditions), counts.shape[1]
        if len(conditions) > 1 and len(conditions) * counts.shape[1] > _MOST_COLUMNS:
            raise SpecificationError(
                f"Conditions times categories come to {len(conditions) * counts.shape[1]:,}, "
                f"past the limit of {_MOST_COLUMNS:,} for T2."
            )
        self._places = Grouping.of(pd.DataFrame({0: self.people.code, 1: conditions.code}))
        self._in_condition = [np.flatnonzero(conditions.code == k) for k in range(len(conditions))]
        self._root_trials = np.sqrt(np.maximum(tree_totals(model, counts[cells]), 1))
        tree = model.evaluator.tree_of_category
        self._same_tree = tree[:, None] == tree
        self._observed = self._wide(counts[None])

    def statistics(self, expected: Floats, drawn: Ints) -> Floats:
        """Return (T1 and T2, observed and predicted, draws). T2 may be missing."""
        wide, tables = self._wide(expected), [self._observed, self._wide(drawn)]
        means = _column_means(wide)
        t1 = [_pearson(_column_means(table), means) for table in tables]
        if len(self.people) < 2 or wide.shape[-1] > _MOST_COLUMNS:
            return np.array([t1])
        t2, seen = np.empty((2, len(wide))), _covariance(self._observed)
        step = max(1, _COVARIANCE_VALUES // wide.shape[-1] ** 2)
        for start in range(0, len(wide), step):
            some = slice(start, start + step)
            implied = _covariance(wide[some]) + self._chance(expected[some], means[some])
            variances = implied.diagonal(axis1=1, axis2=2)
            scale = np.where(variances > 1e-12, variances, np.inf)[:, None] ** -0.5
            for k, covariance in enumerate([seen, _covariance(tables[1][some])]):
                t2[k, some] = (scale @ (covariance - implied) ** 2 @ scale.mT).ravel()
        return np.array([t1, t2])

    def personal(self, expected: Floats, drawn: Ints) -> tuple[Floats, Floats]:
        """Return each person's observed and predicted T1: (draws, people)."""
        wide = self._wide(expected)
        return _pearson(self._observed, wide), _pearson(self._wide(drawn), wide)

    def _wide(self, values: np.ndarray) -> Floats:
        sums = self._places.sum(values[:, self._cells], axis=1)
        if self._shape[1] == 1:
            return sums
        wide = np.zeros((len(values), *self._shape))
        wide[:, self._places.keys[0], self._places.keys[1]] = sums
        return wide.reshape(len(values), len(self.people), -1)

    def _chance(self, expected: Floats, means: Floats) -> Floats:
        """The people's mean multinomial covariance, times (people - 1) / people."""
        n_people, _, width = self._shape
        covariance = means[:, None] * np.eye(means.shape[-1])
        scaled = expected[:, self._cells] / self._root_trials
        for k, cells in enumerate(self._in_condition):
            own, block = scaled.take(cells, axis=1), slice(k * width, (k + 1) * width)
            covariance[:, block, block] -= own.mT @ own * self._same_tree / n_people
        return np.asarray(covariance * (n_people - 1) / n_people)


def _usual_conditions(labels: pd.DataFrame, within: Sequence[str], n_categories: int) -> list[str]:
    """Predictors with many values would leave too few trials in each column."""
    chosen: list[str] = []
    most = min(_USUAL_CONDITIONS, _MOST_COLUMNS // n_categories)
    for name in sorted(within, key=lambda name: labels[name].nunique()):
        if len(Grouping.of(labels[[*chosen, name]])) <= most:
            chosen.append(name)
    return chosen


def _as_bad(observed: Floats, predicted: Floats) -> np.ndarray:
    """Ties count for the model: it often reproduces a perfect score exactly."""
    return predicted >= observed * (1 - 1e-12)


def _pearson(counts: Floats, expected: Floats) -> Floats:
    gaps = counts - expected
    return np.asarray(np.einsum("...c,...c->...", gaps, gaps / (expected + 1e-100)))


def _column_means(tables: Floats) -> Floats:
    return np.asarray(np.ones(tables.shape[1]) @ tables / tables.shape[1])


def _covariance(tables: Floats) -> Floats:
    centred = tables - _column_means(tables)[:, None]
    return np.asarray(centred.mT @ centred / (tables.shape[1] - 1))
