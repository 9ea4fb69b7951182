"""Each person's likelihood, with their own effects integrated out."""

import numpy as np
import xarray as xr

from mptstan.evidence.estimate import log_mean_exp
from mptstan.evidence.integral import PersonIntegral
from mptstan.evidence.settings import checked
from mptstan.families.joint import Joint, Values
from mptstan.model import Floats
from mptstan.results import Fit
from mptstan.results.access import draws_shape

TRIAL_DRAWS = 32
_REPLICATES = 16


def person_log_likelihood(
    fit: Fit, *, tolerance: float = 0.05, seed: int | None = None
) -> xr.DataArray:
    """Return each person's log likelihood at each draw of the group level: (chain, draw, person).

    The person's own effects, and their component in a mixture, are integrated out by importance
    sampling (Merkle, Furr & Rabe-Hesketh, 2019). Item effects stay as drawn. The likelihood is that
    of the sequence of trials, without multinomial coefficients. The coordinate `error` holds the
    Monte Carlo standard error of one of a person's values.

    Parameters
    ----------
    tolerance
        The root mean square of those errors to aim for. Among many people it is lowered, so that
        the errors' variances sum to at most 0.4.
    seed
        By default the fit's own.
    """
    rng = np.random.default_rng(checked(fit, tolerance, seed))
    joint = Joint.of(fit)
    values = joint.posterior(fit)
    integral = fitted_integral(joint, values, rng)
    shape = draws_shape(fit)
    n = shape[0] * shape[1]
    if joint.names:
        trial = np.linspace(0, n - 1, TRIAL_DRAWS).astype(int)
        errors = integral.calibrate(joint.take(values, trial), tolerance, rng)
        logs = integral(values, rng)
    else:
        once, errors = individual_evidence(integral, values, tolerance / 5, rng)
        logs = np.tile(once, (n, 1))
    coordinates = {"person": joint.ids.to_numpy(), "error": ("person", errors)}
    dims = ("chain", "draw", "person")
    return xr.DataArray(logs.reshape(*shape, -1), coordinates, dims, "log_likelihood")


def fitted_integral(joint: Joint, values: Values, rng: np.random.Generator) -> PersonIntegral:
    """Return the integral with proposals that suit the middle of these posterior draws."""
    middle = np.median(joint.unconstrain(values), axis=0, keepdims=True)
    return PersonIntegral(joint, values).adapted(joint.constrain(middle)[0], rng)


def individual_evidence(
    integral: PersonIntegral, values: Values, tolerance: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """With no group level, return each person's log marginal likelihood and its error."""
    one = integral.joint.take(values, np.arange(1))
    # A lone person's integral is cheap, and may follow a thin ridge.
    integral.n_points = 1 << int(np.log2(np.clip(2**15 / len(integral.joint.ids), 128, 2**13)))
    while True:
        runs = np.concatenate([integral(one, rng) for _ in range(_REPLICATES)]).T
        logs = log_mean_exp(runs)
        errors = np.exp(runs - logs[:, None]).std(axis=1, ddof=1) / np.sqrt(_REPLICATES)
        if np.linalg.norm(errors) <= tolerance or integral.n_points * len(logs) >= 2**19:
            return logs, errors
        integral.n_points *= 4
