"""The authors' rule for an item's component, computed without sampling.

They label each draw's components by ascending mean on [-pi, pi], and describe each label by the
peaks of kernel density estimates. The k-th lowest mean lies at t if k - 1 components lie below t
and the others above, which is one more sum over ways of sharing out the items.
"""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import comb

from mptstan.model import Floats, Ints
from mptstan.whole_report.circle import log_von_mises
from mptstan.whole_report.observers import subsets
from mptstan.whole_report.observers.grid import Grid

_SEARCHED_MEANS = np.linspace(-np.pi, np.pi, 1000)
_SEARCHED_KAPPAS = np.linspace(0, 100, 1000)
# Such a value of the shared beta cannot move a peak by one searched point.
_NEGLIGIBLE = 1e-5


def ordered_components(
    grid: Grid, blocks: Floats, beta_posterior: Floats, weights: Floats, count: int
) -> tuple[Floats, Floats, Floats]:
    """Return each label's mean, concentration and weight, as (trial, label).

    Parameters
    ----------
    blocks
        (subset, trial, mu, kappa): the weight of a component that holds just these items.
    beta_posterior
        (trial, beta).
    weights
        The expected mixing weight of a component that holds each subset.
    count
        The number of components.
    """
    _, n_trials, n_means, n_kappas = blocks.shape
    means = np.zeros((n_trials, count, n_means))
    kappas = np.zeros((n_trials, count, n_kappas))
    shares = np.zeros((n_trials, count))
    for prior, posterior in zip(grid.rule.given_beta, beta_posterior.T, strict=True):
        if posterior.max() < _NEGLIGIBLE:
            continue
        here = (blocks.reshape(-1, n_kappas) @ prior).reshape(blocks.shape[:3])
        others = _others_by_rank(here, count)
        joint = others * here
        by_mean = joint.sum(axis=1)
        scale = (posterior / by_mean.sum(axis=-1)).T
        means += scale[..., None] * by_mean.transpose(1, 0, 2)
        shares += scale * np.einsum("rstm,s->tr", joint, weights)
        by_kappa = (others.transpose(1, 2, 0, 3) @ blocks).sum(axis=0)
        kappas += scale[..., None] * by_kappa * prior
    mean_kernels, kappa_kernels = _kernels(grid)
    return (
        _SEARCHED_MEANS[(means @ mean_kernels).argmax(axis=-1)],
        _SEARCHED_KAPPAS[(kappas @ kappa_kernels).argmax(axis=-1)],
        shares,
    )


def assigned(items: Floats, means: Floats, kappas: Floats, weights: Floats) -> Ints:
    """Return the label whose weighted density is highest at each item's estimate."""
    heights = log_von_mises(items[..., None] - means[:, None], kappas[:, None])
    return np.asarray((heights + np.log(weights)[:, None]).argmax(axis=-1))


def _others_by_rank(here: Floats, count: int) -> Floats:
    """Return (rank, subset, trial, mu): the weight of the other components, around one at mu."""
    # Half of a cell lies on either side of its middle.
    below, above = np.cumsum(here, axis=-1), np.cumsum(here[..., ::-1], axis=-1)[..., ::-1]
    sides = np.stack([below, above], axis=1) - here[:, None] / 2
    # Single precision halves the time, and no sum here has terms that cancel.
    shared = subsets.powers((sides / here.shape[-1]).astype(np.float32), count - 1)
    lower, upper = ([power[:, side] for power in shared] for side in (0, 1))
    found = np.empty((count, *here.shape))
    for rank in range(count):
        if rank in (0, count - 1):
            both = lower[rank] if rank else upper[-1]
        else:
            both = subsets.convolve(lower[rank], upper[count - 1 - rank])
        np.multiply(both[::-1], comb(count - 1, rank), out=found[rank])
    return found


@lru_cache(maxsize=4)
def _kernels(grid: Grid) -> tuple[Floats, Floats]:
    """Map masses on the grid to density estimates with a Gaussian kernel of bandwidth 1."""
    logs = np.log(grid.rule.kappa)
    # Large concentrations lie many bandwidths apart, so their masses are spread out first.
    fine = np.linspace(logs[0], logs[-1], 64 * len(logs))
    spread = CubicSpline(logs, np.eye(len(logs)), axis=1)(fine)
    return (
        np.exp(-0.5 * (grid.mu[:, None] - _SEARCHED_MEANS) ** 2),
        spread @ np.exp(-0.5 * (np.exp(fine)[:, None] - _SEARCHED_KAPPAS) ** 2),
    )
