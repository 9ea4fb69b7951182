"""The penalty of the Fisher information approximation to minimum description length."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from math import isqrt

import numpy as np

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.ml.linear import cholesky, diagonal
from mptstan.ml.parts import Part, identifiability_of, parts_of
from mptstan.model import Floats, Model
from mptstan.model.model import check_model

TOLERANCE = 0.002

_REPLICATES = 48  # With fewer, stopping at a small error picks errors that are too small.
_FIRST_POINTS = 2**8
_MOST_POINTS = 2**16
_BINS = 16


@dataclass(frozen=True)
class FIAPenalty:
    """The complexity of a model, for a design.

    Attributes
    ----------
    penalty
        `k/2 * log(n / 2 pi) + log_integral`. FIA is G2 / 2 plus this.
    log_integral
        The logarithm of the integral of the root of the Fisher information's determinant.
    standard_error
        The Monte Carlo error of both.
    k, n
        The free parameters and the trials.
    """

    penalty: float
    log_integral: float
    standard_error: float
    k: int
    n: int


def fia_penalty(
    model: Model,
    trials: int | Mapping[str, int],
    *,
    tolerance: float = TOLERANCE,
    seed: settings.Seed = 0,
) -> FIAPenalty:
    """Compute the FIA penalty (Rissanen, 1996; Wu, Myung & Batchelder, 2010).

    The integral runs over the region that the order restrictions allow. It is estimated by
    adaptive importance sampling on randomly shifted lattices, in logarithms.

    Parameters
    ----------
    model
        An identified model.
    trials
        Trials in each tree, or a mapping from tree to trials.
    tolerance
        The Monte Carlo error at which to stop. At most five million points are spent on each
        independent part of the model; `standard_error` is the error that was reached.
    seed
        Makes the result repeatable.
    """
    check_model(model)
    settings.probability("tolerance", tolerance)
    totals = model.trials(trials)
    if totals.ndim > 1 or not totals.any():
        raise SpecificationError("FIA needs one number of trials for each tree, not all of them 0.")
    trees = tuple(tree for tree, n in zip(model.trees, totals, strict=True) if n)
    if not (found := identifiability_of(model, trees)).identified:
        raise SpecificationError(f"FIA needs a model that the design identifies. {found}")

    rng, parts, n = settings.generator(seed), parts_of(model), int(totals.sum())
    shares = totals[model.evaluator.tree_of_category, None] / n
    share_of_error = tolerance / np.sqrt(max(1, len(parts)))
    integrals = [_integrate(part, shares[part.categories], share_of_error, rng) for part in parts]
    log_integral = float(sum(value for value, _ in integrals))
    error = float(np.linalg.norm([error for _, error in integrals]))
    k = len(model.parameters)
    return FIAPenalty(
        float(k / 2 * np.log(n / (2 * np.pi))) + log_integral, log_integral, error, k, n
    )


def _integrate(
    part: Part, shares: Floats, tolerance: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Return the log integral and its error, from the spread between shifted lattices."""
    size = len(part.names)
    edges = np.tile(np.linspace(0, 1, _BINS + 1), (size, 1))
    for _ in range(2 + size // 4):
        uniform = rng.random((size, 2048))
        logs = _log_weights(part, shares, edges, uniform, rng)
        if np.ptp(logs) < 1e-6:
            break
        edges = _adapted(edges, uniform, logs)

    strides, shifts = _strides(size), rng.random((size, _REPLICATES, 1))
    sums, used = np.full(_REPLICATES, -np.inf), 0
    step = max(4, part.likelihood.chunk // _REPLICATES)
    while True:
        numbers = np.arange(used, used + max(_FIRST_POINTS, used // 2))
        used += len(numbers)
        for start in range(0, len(numbers), step):
            points = strides * numbers[start : start + step] + shifts
            # Folding makes the integrand periodic, as a lattice needs.
            uniform = np.minimum(2 * np.abs(points - np.rint(points)), 1 - 1e-12)
            logs = _log_weights(part, shares, edges, uniform.reshape(size, -1), rng)
            sums = np.logaddexp(sums, _log_sum(logs.reshape(_REPLICATES, -1)))
        mean = float(_log_sum(sums) - np.log(_REPLICATES))
        error = float(np.exp(sums - mean).std(ddof=1) / np.sqrt(_REPLICATES))
        if error <= tolerance or used >= _MOST_POINTS:
            return mean - float(np.log(used)), error


def _strides(size: int) -> Floats:
    """Return the roots of the first primes, which span Richtmyer's lattice: (size, 1, 1).

    SciPy's Sobol points are somewhat better, but importing them takes longer than most integrals.
    """
    primes = (n for n in count(2) if all(n % k for k in range(2, isqrt(n) + 1)))
    return np.sqrt(np.fromiter(primes, np.float64, size), dtype=float).reshape(-1, 1, 1)


def _log_sum(logs: Floats) -> Floats:
    top = np.maximum(logs.max(axis=-1), -1e300)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(logs - top[..., None]).sum(axis=-1)))


def _log_weights(
    part: Part, shares: Floats, edges: Floats, uniform: Floats, rng: np.random.Generator
) -> Floats:
    """Return the log of the integrand over the density with which its points are drawn.

    Each coordinate falls in each of its bins equally often. Against the arcsine density the
    integrand is bounded, so the weights have a variance.
    """
    bins = (uniform * _BINS).astype(np.int64)
    flat = bins + (_BINS + 1) * np.arange(len(edges))[:, None]
    left = edges.take(flat)
    widths = edges.take(flat + 1) - left
    theta, logs = part.region.sample(left + widths * (uniform * _BINS - bins), rng)
    with np.errstate(all="ignore"):
        roots = diagonal(cholesky(part.likelihood.fisher(theta, shares)))
        logs += np.log(roots * np.sqrt(theta * (1 - theta)) * widths * (_BINS * np.pi)).sum(axis=0)
    # Rounding leaves a determinant at or below 0 only where it is negligible.
    return np.where(np.isnan(logs), -np.inf, logs)


def _adapted(edges: Floats, uniform: Floats, logs: Floats) -> Floats:
    """Move the bins towards equal shares of the integral (Lepage, 1978)."""
    if np.isinf(logs.max()):
        return edges
    weights = np.exp(logs - logs.max())
    while weights.sum() ** 2 < min(300, (weights > 0).sum() / 2) * (weights**2).sum():
        weights = np.sqrt(weights)  # A few points must not decide the bins.
    moved = np.empty_like(edges)
    for k, coordinate in enumerate(uniform):
        bins = (coordinate * _BINS).astype(np.int64)
        mass = np.bincount(bins, weights, _BINS) / np.maximum(np.bincount(bins, None, _BINS), 1)
        smooth = np.convolve(np.pad(mass, 1, "edge"), [1, 2, 1], "valid")
        below = np.r_[0, np.cumsum(smooth + 0.1 * smooth.mean())]
        moved[k] = np.interp(np.linspace(0, below[-1], _BINS + 1), below, edges[k])
    return moved
