"""Prior distributions, for a family's `priors={"sigma[a]": HalfNormal(0.5)}`.

Their numbers reach Stan as data, so changing one compiles nothing.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from numbers import Real
from typing import Any, ClassVar

from mptstan.errors import SpecificationError, suggestion

__all__ = [
    "LKJ",
    "Beta",
    "Cauchy",
    "Dirichlet",
    "Exponential",
    "Gamma",
    "HalfCauchy",
    "HalfNormal",
    "HalfStudentT",
    "Normal",
    "Prior",
    "StudentT",
    "Uniform",
]


@dataclass(frozen=True, repr=False)
class Prior:
    """Base of all priors. Its text, such as `Normal(0, 1)`, reads back through `Prior.parse`."""

    stan_name: ClassVar[str]
    stan_arguments: ClassVar[tuple[int, ...]] = (1, 2)
    """Which of the prior's numbers each argument in Stan is, from 1; 0 is a location of 0."""

    def __post_init__(self) -> None:
        for field in fields(self):
            self._check(field.name, getattr(self, field.name))

    def _check(self, name: str, value: object) -> None:
        kind = type(self).__name__
        if not isinstance(value, Real) or not math.isfinite(value):
            raise SpecificationError(f"{kind}: {name} must be a finite number, not {value!r}.")
        if name not in {"mu", "lower"} and value <= 0:
            raise SpecificationError(f"{kind}: {name} must be above 0, not {value}.")

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(map(float, astuple(self)))

    @property
    def arguments(self) -> list[float]:
        """Those of its distribution in Stan."""
        return [self.numbers[k - 1] if k else 0 for k in self.stan_arguments]

    def distribution(self) -> Any:
        """Return a prior on one number as a SciPy distribution, before any cut at a bound."""
        from scipy import stats

        numbers = self.arguments
        match self.stan_name, numbers:
            case "exponential", [rate]:
                return stats.expon(scale=1 / rate)
            case "gamma", [shape, rate]:
                return stats.gamma(shape, scale=1 / rate)
            case "uniform", [lower, upper]:
                return stats.uniform(lower, upper - lower)
        name = {"normal": "norm", "student_t": "t"}.get(self.stan_name, self.stan_name)
        return getattr(stats, name)(*numbers)

    def __repr__(self) -> str:
        numbers = (repr(number).removesuffix(".0") for number in self.numbers)
        return f"{type(self).__name__}({', '.join(numbers)})"

    @staticmethod
    def parse(text: str) -> "Prior":
        """Read a prior as it is printed, in any letter case."""
        found = re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", text)
        if found is None:
            raise SpecificationError(f'"{text}" is not a prior such as "Normal(0, 1)".')
        kinds = {name.lower(): globals()[name] for name in __all__ if name != "Prior"}
        kind = kinds.get(found[1].lower().replace("_", ""))
        if kind is None:
            raise SpecificationError(
                f'There is no prior "{found[1]}".{suggestion(found[1], __all__)}'
            )
        try:
            prior: Prior = kind(*(float(x) for x in found[2].split(",") if found[2].strip()))
        except (TypeError, ValueError):
            names = ", ".join(field.name for field in fields(kind))
            raise SpecificationError(f'"{text}": write it as {kind.__name__}({names}).') from None
        return prior


@dataclass(frozen=True, repr=False)
class Normal(Prior):
    """Normal distribution with mean `mu` and SD `sigma`, for means and slopes."""

    mu: float = 0
    sigma: float = 1
    stan_name = "normal"


@dataclass(frozen=True, repr=False)
class StudentT(Prior):
    """Student's t distribution with `nu` degrees of freedom, for means and slopes."""

    nu: float
    mu: float = 0
    sigma: float = 1
    stan_name = "student_t"
    stan_arguments = (1, 2, 3)


@dataclass(frozen=True, repr=False)
class Cauchy(Prior):
    """Cauchy distribution with location `mu` and scale `sigma`, for means and slopes."""

    mu: float = 0
    sigma: float = 1
    stan_name = "cauchy"


@dataclass(frozen=True, repr=False)
class HalfNormal(Prior):
    """The positive half of a normal distribution around 0, for SDs."""

    sigma: float = 1
    stan_name = "normal"
    stan_arguments = (0, 1)


@dataclass(frozen=True, repr=False)
class HalfStudentT(Prior):
    """The positive half of a t distribution around 0, for SDs."""

    nu: float
    sigma: float = 1
    stan_name = "student_t"
    stan_arguments = (1, 0, 2)


@dataclass(frozen=True, repr=False)
class HalfCauchy(Prior):
    """The positive half of a Cauchy distribution around 0, for SDs."""

    sigma: float = 1
    stan_name = "cauchy"
    stan_arguments = (0, 1)


@dataclass(frozen=True, repr=False)
class Exponential(Prior):
    """Exponential distribution with mean `1 / rate`, for SDs."""

    rate: float = 1
    stan_name = "exponential"
    stan_arguments = (1,)


@dataclass(frozen=True, repr=False)
class Gamma(Prior):
    """Gamma distribution with mean `shape / rate`, for SDs."""

    shape: float
    rate: float
    stan_name = "gamma"


@dataclass(frozen=True, repr=False)
class Uniform(Prior):
    """Uniform distribution, for SDs and for the truncated normal's `mu`."""

    lower: float = 0
    upper: float = 1
    stan_name = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.lower < self.upper:
            raise SpecificationError(f"{self} needs 0 <= lower < upper.")


@dataclass(frozen=True, repr=False)
class Beta(Prior):
    """Beta distribution, for a person's probabilities in the individual family."""

    alpha: float = 1
    beta: float = 1
    stan_name = "beta"


@dataclass(frozen=True, repr=False)
class LKJ(Prior):
    """Distribution of correlation matrices (Lewandowski, Kurowicka & Joe, 2009).

    It is uniform at `eta = 1`, and favours small correlations above that.
    """

    eta: float = 1


@dataclass(frozen=True, repr=False, init=False)
class Dirichlet(Prior):
    """Distribution of mixture weights: one concentration for all components, or one each."""

    concentrations: tuple[float, ...]

    def __init__(self, *concentrations: float) -> None:
        for value in concentrations:
            self._check("a concentration", value)
        object.__setattr__(self, "concentrations", concentrations or (1,))

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(map(float, self.concentrations))


def describe_priors(priors: Mapping[str, Prior]) -> list[str]:
    """Write `mu ~ Normal(0, 1)` where all elements of `mu` agree, and else a line for each."""
    groups: dict[str, dict[str, Prior]] = {}
    for label, prior in priors.items():
        groups.setdefault(label.partition("[")[0], {})[label] = prior
    lines = []
    for name, group in groups.items():
        kinds = set(group.values())
        shown = {name: kinds.pop()} if len(kinds) == 1 else group
        lines += [f"{label} ~ {prior}" for label, prior in shown.items()]
    return lines
