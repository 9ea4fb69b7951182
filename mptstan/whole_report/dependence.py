"""Whether the reports of one trial depend on each other."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.model import Floats, Ints
from mptstan.whole_report.circle import TURN, steps, wrap
from mptstan.whole_report.tasks import Task
from mptstan.whole_report.trials import CELL, Trials, by_set_size, checked_trials

BINS = ("centred", "published")
MAX_RESAMPLES = 100_000
_CONTINUOUS_BINS = 36


def relative_distances(
    trials: Trials, *, set_size: int | None = None, reference: int = 1, of: str = "reported"
) -> pd.DataFrame:
    """Return the distance from each report to a reference report of the same trial.

    Parameters
    ----------
    trials
        From `read_trials`.
    set_size
        By default, all that have the reference and another report.
    reference
        The number of the report that the others are compared with.
    of
        "reported", or "presented" for the control.

    Returns
    -------
    pandas.DataFrame
        A row for each other report, with its keys, its own angle `later`, the reference's angle
        `first`, and their `distance`, first minus later, in radians.
    """
    settings.choice("of", of, ("reported", "presented"))
    rows = checked_trials(trials).reports if set_size is None else trials.of_set_size(set_size)
    largest = int(rows["set_size"].max())
    if largest < 2:
        raise SpecificationError("Distances between reports need a set size of at least 2.")
    settings.whole("reference", reference, 1, largest)
    later, first = rows[of].to_numpy(), np.full(len(rows), np.nan)
    for size, places in by_set_size(rows):
        if size >= reference:
            first[places] = later[places[:, [reference - 1]]]
    found = rows[[*CELL, "trial", "report"]].assign(first=first, later=later)
    found = found.assign(distance=wrap(first - later))[rows["report"] != reference]
    return found.dropna(subset="distance").reset_index(drop=True)


def divergences(
    trials: Trials,
    *,
    set_size: int | None = None,
    reference: int = 1,
    of: str = "reported",
    bins: str = "centred",
    resamples: int = 1000,
    seed: settings.Seed = None,
) -> pd.DataFrame:
    """Measure how far relative distances are from uniform, as a KL divergence in bits.

    Parameters
    ----------
    trials, set_size, reference, of
        As for `relative_distances`.
    bins
        There are 36, or one for each value of a discrete task. "centred" bins have 0 in the middle
        of one. The "published" bins of Cuthbert et al. (2024) run from -180 to 180 degrees, and
        score uniform data of the discrete task at 0.25 bit.
    resamples
        The size of the bootstrap.
    seed
        Makes it repeatable.

    Returns
    -------
    pandas.DataFrame
        For each condition, participant, set size and report: the number of `trials`; `raw`, the
        divergence as observed; `data`, its median over resamples; and `baseline`, the median for
        as many uniform values, which are drawn afresh and then resampled too.
    """
    settings.choice("bins", bins, BINS)
    settings.whole("resamples", resamples, 1, MAX_RESAMPLES)
    rng = settings.generator(seed)
    distances = relative_distances(trials, set_size=set_size, reference=reference, of=of)
    task = trials.task
    every = np.arange(task.values) * TURN / task.values
    n_bins = task.values if task.discrete else _CONTINUOUS_BINS
    uniform = np.bincount(bin_of(every, task, n_bins, bins), minlength=n_bins) / task.values

    groups = distances.groupby([*CELL, "report"], observed=True)
    counts = np.zeros((groups.ngroups, n_bins), dtype=np.int64)
    own = bin_of(distances["distance"].to_numpy(), task, n_bins, bins)
    np.add.at(counts, (groups.ngroup().to_numpy(), own), 1)

    def resampled(shares: Floats, n: int) -> float:
        return float(np.median(_bits(rng.multinomial(n, shares, size=resamples))))

    sizes = counts.sum(axis=1).tolist()
    return pd.DataFrame(
        {
            "trials": sizes,
            "raw": _bits(counts),
            "data": [resampled(row / n, n) for row, n in zip(counts, sizes, strict=True)],
            "baseline": [resampled(rng.multinomial(n, uniform, resamples) / n, n) for n in sizes],
        },
        index=groups.size().index,
    )


def bin_of(distances: Floats, task: Task, n_bins: int, bins: str) -> Ints:
    """Number the bins: centred ones from 0 degrees upwards, published ones from -180."""
    whole, width = steps(distances, task.values), task.values / n_bins
    if bins == "centred":
        return ((whole + width / 2) // width % n_bins).astype(np.int64)
    return np.minimum((whole + task.values / 2) // width, n_bins - 1).astype(np.int64)


def _bits(counts: NDArray[np.integer]) -> Floats:
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return np.asarray(xlogy(shares, shares * counts.shape[-1]).sum(axis=-1) / np.log(2))
