"""Stimulus sequences with given shares of targets and lures, and simulated answers to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.model import Ints
from mptstan.nback.cases import classify
from mptstan.nback.trees import MAX_N, model

MAX_TRIALS = 10**7
_ATTEMPTS = 1000


@dataclass(frozen=True)
class Design:
    """The make-up of a block of the n-back task.

    Attributes
    ----------
    length
        Trials in a block.
    lags
        The shares of trials at lags 1 to `n + 1`. The other trials are new.
    stimuli
        How many different stimuli there are.
    """

    length: int
    lags: Sequence[float]
    stimuli: int = 24

    def __post_init__(self) -> None:
        lags = np.asarray(self.lags)
        if lags.ndim != 1 or lags.dtype.kind not in "iuf" or not 2 <= len(lags) <= MAX_N + 1:
            raise SpecificationError(
                f"lags needs a number for each lag from 1 to n + 1, with n from 1 to {MAX_N}."
            )
        if not ((lags >= 0).all() and lags.sum() < 1):
            raise SpecificationError(
                f"lags are shares of the trials, which sum to less than 1, not {self.lags}."
            )
        object.__setattr__(self, "lags", tuple(lags.tolist()))
        settings.whole("length", self.length, 1, 10_000)
        settings.whole("stimuli", self.stimuli, len(lags) + 1)

    @property
    def n(self) -> int:
        """The lag of a target."""
        return len(self.lags) - 1


DESIGNS = {
    "artificial": Design(15, (0.12, 0.17, 0.13)),
    "hcp": Design(10, (0.11, 0.20, 0.05)),
    "stelter_degner": Design(22, (0.005, 6 / 22, 0.008)),
}
"""The block lengths and shares of the three designs in Lee, Mistry & Menon (2022)."""


def sequences(design: Design | str, blocks: int, *, seed: settings.Seed = None) -> Ints:
    """Draw an array (blocks, trials) of stimuli, which are numbered from 1.

    A block's number of trials at each lag is the design's, rounded up or down at random. No
    stimulus matches at several lags, so that every rule of `classify` finds the same cases.

    Parameters
    ----------
    design
        A `Design`, or the name of one in `DESIGNS`.
    blocks
        The number of sequences.
    seed
        Makes them repeatable.
    """
    design, rng = _design(design), settings.generator(seed)
    settings.whole("blocks", blocks, 1, MAX_TRIALS // design.length)
    edges = np.cumsum([0, *design.lags]) * design.length
    repeats = np.diff(np.floor(edges + rng.random((blocks, 1)))).astype(np.int64)
    quotas = np.column_stack([design.length - repeats.sum(axis=1), repeats])
    shown = np.empty((blocks, design.length), dtype=np.int64)
    # A block keeps its quotas when it is tried again, or else the easier mixes would win.
    pending = np.arange(blocks)
    for _ in range(_ATTEMPTS):
        shown[pending], stuck = _attempt(design, quotas[pending], rng)
        pending = pending[stuck]
        if not len(pending):
            return shown
    raise SpecificationError(
        f"No block of {design.length} trials was found with {repeats[pending[0]].tolist()} of them "
        f"at lags 1 to {design.n + 1}. Lower the shares, or lengthen the block."
    )


def simulate(
    values: Mapping[str, ArrayLike],
    design: Design | str,
    blocks: int,
    *,
    seed: settings.Seed = None,
) -> pd.DataFrame:
    """Simulate people who follow `nback.model`, each with sequences of their own.

    Parameters
    ----------
    values
        `alpha`, `delta` and `gamma`: numbers, or one for each person.
    design, blocks, seed
        As for `sequences`. Each person gets `blocks` blocks.

    Returns
    -------
    pandas.DataFrame
        A row for each trial: `participant`, `block`, `trial`, `stimulus` and `response` (1 for
        "yes").
    """
    design, rng = _design(design), settings.generator(seed)
    tree = model(design.n)
    theta = tree.theta(values).reshape(-1, len(tree.parameters))
    shape = len(theta), settings.whole("blocks", blocks, 1), design.length
    shown = sequences(design, len(theta) * blocks, seed=rng)
    person, block, trial = np.indices(shape).reshape(3, -1)
    trials = pd.DataFrame({"participant": person, "block": block, "trial": trial}) + 1
    trials["stimulus"] = shown.ravel()
    lags = classify(trials, n=design.n).cat.codes.to_numpy()
    yes_rates = tree.evaluator.probabilities(theta)[:, ::2]
    return trials.assign(response=rng.binomial(1, yes_rates[person, lags].clip(0, 1)))


def _design(design: Design | str) -> Design:
    if isinstance(design, Design):
        return design
    return DESIGNS[settings.choice("design", design, tuple(DESIGNS))]


def _attempt(
    design: Design, quotas: Ints, rng: np.random.Generator
) -> tuple[Ints, NDArray[np.bool_]]:
    """Fill blocks trial by trial, using up `quotas`. Return them, and which met a dead end."""
    width, rows = len(design.lags), np.arange(len(quotas))
    # Zeros stand for the time before the block.
    shown = np.zeros((len(quotas), width + design.length), dtype=np.int64)
    stuck = np.zeros(len(quotas), dtype=bool)
    for trial in range(design.length):
        recent = shown[:, trial : trial + width][:, ::-1]
        repeatable = (recent > 0) & ((recent[:, :, None] == recent[:, None]).sum(axis=2) == 1)
        weights = np.cumsum(quotas * np.insert(repeatable, 0, True, axis=1), axis=1)
        stuck |= weights[:, -1] <= 0
        lag = (weights > rng.random((len(quotas), 1)) * weights[:, -1:]).argmax(axis=1)
        quotas[rows, lag] -= 1
        shown[:, trial + width] = np.where(lag, recent[rows, lag - 1], _unlike(recent, design, rng))
    return shown[:, width:], stuck


def _unlike(recent: Ints, design: Design, rng: np.random.Generator) -> Ints:
    """Draw for each row a stimulus that is not among its recent ones."""
    drawn = np.empty(len(recent), dtype=np.int64)
    again = np.arange(len(recent))
    while len(again):
        drawn[again] = rng.integers(1, design.stimuli + 1, len(again))
        again = again[(recent[again] == drawn[again, None]).any(axis=1)]
    return drawn
