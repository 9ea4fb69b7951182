"""The bootstrap, for the test of fit and for intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.ml.batch import Batch
from mptstan.ml.counts import tree_totals
from mptstan.ml.parts import designs
from mptstan.ml.search import maximise
from mptstan.model import Floats, Model
from mptstan.text import p_text, table_text

KINDS = ("parametric", "nonparametric", "rows")

_MAX_FITS = 10**7
_BLOCK_VALUES = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """Refits to resampled data (Efron & Tibshirani, 1993).

    Attributes
    ----------
    estimates
        A row for each replication, and a column for each parameter (and group, with `by`).
    g2
        Each replication's G2 where the model holds, summed over groups.
    p_value
        The share of those, with the observed G2 counted in, that are at least the observed one.
    """

    kind: str
    estimates: pd.DataFrame
    g2: Floats
    p_value: float

    @property
    def standard_errors(self) -> "pd.Series[float]":
        """Standard deviations, over the replications that determine the parameter."""
        return self.estimates.std().rename("se")

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Return percentile intervals. An undetermined replication counts as both 0 and 1."""
        tail = (1 - settings.probability("level", level)) / 2
        values = self.estimates.to_numpy()
        limits = {
            "lower": np.quantile(np.nan_to_num(values, nan=0), tail, axis=0),
            "upper": np.quantile(np.nan_to_num(values, nan=1), 1 - tail, axis=0),
        }
        return pd.DataFrame(limits, index=self.estimates.columns)

    def __repr__(self) -> str:
        table = self.standard_errors.to_frame().join(self.intervals())
        heading = f"Bootstrap ({self.kind}, {len(self.g2):,} replications)"
        return f"{heading}\n{table_text(table)}\nTest of fit: {p_text(self.p_value)}"


def bootstrap(
    batch: Batch,
    rows: Floats | None,
    columns: pd.Index,
    replications: int,
    kind: str,
    seed: settings.Seed,
) -> Bootstrap:
    """Resample a batch; `rows` are the counts that were pooled into its only data set."""
    model, rng = batch.model, settings.generator(seed)
    settings.choice("kind", kind, KINDS)
    estimates, g2 = [], []
    for size in blocks(replications, batch.counts):
        if kind == "rows":
            counts = _resampled_rows(model, rows, size, rng)
        else:
            source = batch.expected if kind == "parametric" else batch.counts
            counts = multinomial(model, source, size, rng)
        refits = Batch.simulated(model, counts.reshape(-1, counts.shape[-1]))
        estimates.append(refits.estimates.reshape(size, -1))
        if kind == "parametric":
            g2.append(refits.maxima.g2.reshape(size, -1).sum(axis=1))
        else:
            g2.append(maximise(model, _centred(batch, counts)).g2.sum(axis=1))
    null = np.concatenate(g2)
    p_value = float(simulated_p_value(batch.maxima.g2.sum(), null))
    return Bootstrap(kind, pd.DataFrame(np.vstack(estimates), columns=columns), null, p_value)


def blocks(replications: int, counts: Floats) -> Iterator[int]:
    """Split replications of (data sets, categories) into numbers that fit in memory."""
    settings.whole("replications", replications, 1)
    if replications * len(counts) > _MAX_FITS:
        raise SpecificationError(
            f"{replications:,} replications of {len(counts):,} data sets are past the limit of "
            f"{_MAX_FITS:,} fits. Ask for fewer."
        )
    step = max(1, _BLOCK_VALUES // counts.size)
    for start in range(0, replications, step):
        yield min(step, replications - start)


def multinomial(model: Model, means: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Draw counts with these expected values: (size, data sets, categories)."""
    totals = tree_totals(model, means)
    shares = means / np.where(totals > 0, totals, 1)
    counts = np.empty((size, *means.shape))
    for tree in range(len(model.trees)):
        cells = np.flatnonzero(model.evaluator.tree_of_category == tree)
        trials = np.rint(totals[:, cells[0]]).astype(np.int64)
        counts[..., cells] = rng.multinomial(trials, shares[:, cells], size=(size, len(means)))
    return counts


def simulated_p_value(statistic: Floats | float, null: Floats) -> Floats:
    """Count the observed statistic among the simulated ones, which run along the first axis."""
    return np.asarray((1 + (null >= statistic - 1e-7).sum(axis=0)) / (1 + len(null)))


def _resampled_rows(
    model: Model, rows: Floats | None, size: int, rng: np.random.Generator
) -> Floats:
    """Resample within each set of trees, so that groups of people keep their sizes."""
    if rows is None:
        raise SpecificationError('kind="rows" resamples the rows of a pooled fit. Leave out by.')
    counts = np.zeros((size, 1, rows.shape[1]))
    for trees, members in designs(model, rows):
        if trees and len(members) < 2:
            raise SpecificationError(
                f'kind="rows" needs a row for each person, but only one row has trials in exactly '
                f"the trees {', '.join(trees)}."
            )
        chances = np.full(len(members), 1 / len(members))
        step = max(1, _BLOCK_VALUES // len(members))
        for start in range(0, size, step):
            times = rng.multinomial(len(members), chances, size=min(step, size - start))
            counts[start : start + step, 0] += times @ rows[members]
    return counts


def _centred(batch: Batch, counts: Floats) -> Floats:
    """Shift resampled counts from around the data to around the model (Bollen & Stine, 1992)."""
    totals = tree_totals(batch.model, counts)
    misfit = (batch.counts - batch.expected) / np.maximum(tree_totals(batch.model, batch.counts), 1)
    shifted = np.maximum(counts - misfit * totals, 0)
    return np.asarray(shifted * totals / np.maximum(tree_totals(batch.model, shifted), 1))
