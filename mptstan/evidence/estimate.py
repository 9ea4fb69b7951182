"""Logarithms that are estimated by Monte Carlo, and how their errors add up or cancel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mptstan.model import Floats
from mptstan.results.statistics import COLUMNS, summarise
from mptstan.text import with_and


def log_mean_exp(logs: Floats) -> Floats:
    """Average over the last axis. It is several times as fast as SciPy's `logsumexp`."""
    top = logs.max(axis=-1, keepdims=True).clip(-1e300)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(logs - top).mean(axis=-1)) + top[..., 0])


def effective_count(log_weights: Floats) -> float:
    """The number of equal weights that are worth as much as these (Kish, 1965)."""
    if not np.isfinite(log_weights).any():
        return 0.0
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights**2).sum())


@dataclass(frozen=True, eq=False)
class Estimate:
    """A logarithm, with what each source of randomness adds to its error.

    A source adds a standard error, or the influence of each of its draws: (draws,) if they are
    independent, or else (chain, draw). What two estimates share cancels in their difference.
    """

    log: float
    noise: Mapping[object, Floats] = field(default_factory=dict)
    methods: tuple[str, ...] = ()

    @classmethod
    def with_error(cls, log: float, error: float, *methods: str) -> "Estimate":
        return cls(log, {object(): np.array(error)}, methods)

    @classmethod
    def mean_of(cls, logs: Floats, source: object, *methods: str) -> "Estimate":
        """The logarithm of the mean of `exp(logs)`."""
        log = float(log_mean_exp(logs.ravel()))
        return cls(log, {source: np.expm1(logs - log)} if np.isfinite(log) else {}, methods)

    @classmethod
    def total(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """The logarithm of the sum of what the parts are logarithms of."""
        logs = np.array([part.log for part in parts])
        log = float(np.logaddexp.reduce(logs))
        return cls._linear(log, parts, np.exp(logs - max(log, -1e300)).tolist())

    @classmethod
    def sum(cls, parts: Sequence["Estimate"]) -> "Estimate":
        return cls._linear(sum(part.log for part in parts), parts, [1] * len(parts))

    @classmethod
    def _linear(
        cls, log: float, parts: Sequence["Estimate"], slopes: Sequence[float]
    ) -> "Estimate":
        noise: dict[object, Floats] = {}
        for part, slope in zip(parts, slopes, strict=True):
            for source, added in part.noise.items():
                noise[source] = noise.get(source, 0) + slope * added
        return cls(log, noise, tuple(dict.fromkeys(m for part in parts for m in part.methods)))

    def __add__(self, other: "Estimate") -> "Estimate":
        return self._linear(self.log + other.log, [self, other], [1, 1])

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self._linear(self.log - other.log, [self, other], [1, -1])

    @property
    def method(self) -> str:
        return with_and(self.methods)

    @property
    def error(self) -> float:
        """The standard error of the logarithm."""
        return float(np.sqrt(sum(map(variance_of_mean, self.noise.values()))))


def variance_of_mean(draws: Floats) -> float:
    if draws.ndim == 0:
        return float(draws**2)
    variance = float(draws.var(ddof=1))
    if draws.ndim == 1 or variance < 1e-24:
        return variance / draws.size
    ess = summarise(draws[..., None])[0, COLUMNS.index("ess_bulk")]
    return variance / float(min(ess, draws.size))
