"""Priors on a concentration, as quadrature rules."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, kve

from mptstan.model import Floats

KAPPA_MAX = 100.0
"""The end of the hierarchical model's uniform prior."""
PUBLISHED_SHAPE = 10
PRIORS = ("published", "text_rate", "text_scale")

# Far enough for any prior's mass to have run out.
_LOG_TAIL = 25.0


@dataclass(frozen=True, eq=False)
class Rule:
    """Nodes in kappa, and their prior masses given each node of the shared hyperparameter."""

    kappa: Floats
    given_beta: Floats
    """(beta, kappa). A prior without a shared beta has one row."""
    beta_mass: Floats


def uniform_rule(set_size: int, refine: float) -> Rule:
    """Gauss-Legendre nodes in log(1 + kappa), which crowd where the likelihood bends."""
    nodes, weights = np.polynomial.legendre.leggauss(math.ceil(refine * (16 + set_size)))
    half = math.log1p(KAPPA_MAX) / 2
    kappa = np.expm1(half * (nodes + 1))
    return Rule(kappa, (half * weights * (1 + kappa) / KAPPA_MAX)[None], np.ones(1))


def mixture_rule(prior: str, set_size: int, kappa_obs: float, refine: float) -> Rule:
    """The trapezoid rule in log kappa, and in log beta, where it converges geometrically."""
    step = min(0.5, 1.25 / math.sqrt(set_size)) / refine
    reach = math.sqrt(refine)
    if prior == "published":
        kappa, inside = _log_nodes(-6.5 * reach, 6.5 * reach, step)
        # The product of a Gamma(shape, 1) and a Gamma(1, 1) variable.
        root, shape = 2 * np.sqrt(kappa), PUBLISHED_SHAPE
        log_density = np.log(2 * kve(shape - 1, root)) - root - gammaln(shape)
        mass = step * np.exp(log_density + (shape + 1) / 2 * np.log(kappa))
        return Rule(kappa[inside], _folded(mass[None], inside), np.ones(1))
    # These priors have heavy tails, and the likelihood is flat only far beyond kappa_obs.
    far = (9 + math.log1p(kappa_obs)) * reach
    kappa, inside = _log_nodes(-8 * reach, far + 1, step)
    beta, beta_inside = _log_nodes(-far, 3.5 * reach, step)
    kept = beta[beta_inside, None]
    standard = kappa * kept if prior == "text_rate" else kappa / kept
    return Rule(
        kappa[inside],
        _folded(step * standard * np.exp(-standard), inside),
        _folded(step * beta * np.exp(-beta), beta_inside),
    )


def _log_nodes(low: float, high: float, step: float) -> tuple[Floats, slice]:
    """Return nodes that run on into both tails, and which of them lie from `low` to `high`."""
    logs = np.arange(low - _LOG_TAIL, high + _LOG_TAIL, step)
    first, last = np.searchsorted(logs, [low, high])
    return np.exp(logs), slice(first, last + 1)


def _folded(mass: Floats, inside: slice) -> Floats:
    """Give each tail's mass to the last node before it: the likelihood is flat out there."""
    starts = np.r_[0, inside.start + 1 : inside.stop]
    return np.add.reduceat(mass, starts, axis=-1)
