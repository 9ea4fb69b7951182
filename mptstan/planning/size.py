"""The number of trials that gives a wanted power."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

import numpy as np

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.ml.population import Hypothesis, restricted_by
from mptstan.model import Floats, Ints, Model
from mptstan.model.values import has_names
from mptstan.planning.designs import MAX_TRIALS, one_design
from mptstan.planning.people import one_point
from mptstan.planning.rejections import Studies, wilson


@dataclass(frozen=True, repr=False)
class SampleSize:
    """The result of `sample_size`.

    Attributes
    ----------
    n, trials
        The trials in all, and by tree.
    analytic, simulated
        The power with these trials. Either is NaN if it was not, or cannot be, computed.
    method
        Which of the two chose `n`: "analytic" or "simulation".
    """

    n: int
    trials: dict[str, int]
    analytic: float
    simulated: float
    method: str

    def __repr__(self) -> str:
        trees = ", ".join(f"{tree} {n:,}" for tree, n in self.trials.items())
        found = {"analytic": self.analytic, "simulated": self.simulated}
        powers = ", ".join(f"{x:.3f} {name}" for name, x in found.items() if not np.isnan(x))
        chosen = " n was chosen by simulation." if self.method == "simulation" else ""
        return f"n = {self.n:,} trials ({trees}). Power: {powers}.{chosen}"


def sample_size(
    model: Model,
    hypothesis: Hypothesis,
    values: Mapping[str, float],
    *,
    power: float = 0.8,
    alpha: float = 0.05,
    shares: Mapping[str, float] | None = None,
    replications: int = 4000,
    seed: settings.Seed = 0,
) -> SampleSize:
    """Find the least number of trials with which `compare` has the wanted power.

    The analytic answer is checked by simulation. If it falls short by more than three Monte
    Carlo errors, or there is no formula, simulation chooses the number.

    Parameters
    ----------
    model, hypothesis, alpha, seed
        As in `power`.
    values
        The true values of the free parameters.
    power
        The wanted power.
    shares
        The ratio of the trees' trials, such as `{"pairs": 2, "single": 1}`, which is kept
        exactly. By default they are equal.
    replications
        Simulated data sets for each number that is tried. With 0, nothing is simulated.
    """
    restricted = restricted_by(model, hypothesis)
    if settings.probability("power", power) <= settings.probability("alpha", alpha):
        raise SpecificationError(f"The wanted power must be above alpha, which is {alpha}.")
    settings.whole("replications", replications, 0)
    stream = settings.generator(seed).integers(2**63)
    unit = _unit(model, shares)
    probabilities = model.evaluator.probabilities(one_point(model, values))

    def studies(times: int) -> Studies:
        return Studies.of(restricted, model, probabilities, times * unit)

    def analytic(times: int) -> Floats:
        return studies(times).analytic_power(alpha)

    def simulated(times: int) -> Floats:
        return studies(times).simulated_power(alpha, replications, np.random.default_rng(stream))

    most = MAX_TRIALS // int(unit.sum())
    shift = float(studies(most).noncentrality()[0])
    if shift < 1e-3:
        raise SpecificationError(
            "The true values satisfy the hypothesis, so no number of trials gives more power than "
            "alpha. Give the values under which it should be rejected."
        )
    times = int(np.clip(8 * most / shift, 1, most))
    method, rate = "simulation", np.full(1, np.nan)
    if not np.isnan(analytic(times)[0]):
        times, method = _least(analytic, power, times, most, 0), "analytic"
        if replications:
            rate = simulated(times)
            method = "simulation" if wilson(rate, replications, z=3)[1][0] < power else method
    elif not replications:
        raise SpecificationError("This test's power has no formula. Give replications above 0.")
    if method == "simulation":
        times = _least(simulated, power, times, most, 0.01)
        rate = simulated(times)
    trials = dict(zip(model.trees, (times * unit).tolist(), strict=True))
    return SampleSize(
        sum(trials.values()), trials, float(analytic(times)[0]), float(rate[0]), method
    )


def _unit(model: Model, shares: Mapping[str, float] | None) -> Ints:
    """Return the least whole numbers of trials in this ratio."""
    if shares is None:
        return one_design(model, 1)
    if not has_names(shares):
        raise SpecificationError('Give the shares by tree, as in {"pairs": 2, "single": 1}.')
    shares = dict(shares)
    if not all(0 <= share < np.inf for share in shares.values()) or not any(shares.values()):
        raise SpecificationError("The trees' shares must not be negative, nor all 0.")
    least = min(share for share in shares.values() if share)
    ratios = {tree: Fraction(x / least).limit_denominator(100) for tree, x in shares.items()}
    scale = lcm(*(ratio.denominator for ratio in ratios.values()))
    return one_design(model, {tree: int(ratio * scale) for tree, ratio in ratios.items()})


def _least(
    power_at: Callable[[int], Floats], wanted: float, guess: int, most: int, precision: float
) -> int:
    """Double from the guess until the power suffices, and then bisect."""
    low, high = 0, guess
    while power_at(high)[0] < wanted:
        if high >= most:
            raise SpecificationError(f"This power needs more than {MAX_TRIALS:,} trials.")
        low, high = high, min(2 * high, most)
    while high - low > max(1, precision * high):
        middle = (low + high) // 2
        low, high = (middle, high) if power_at(middle)[0] < wanted else (low, middle)
    return high
