"""Checks of the numbers that users pass as settings."""

import secrets
from numbers import Integral, Real

import numpy as np

from mptstan.errors import SpecificationError, quoted, suggestion

MAX_REPLICATIONS = 10**6

type Seed = int | np.random.Generator | None


def probability(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise SpecificationError(f"{name} must be a number between 0 and 1, not {value!r}.")
    return float(value)


def whole(name: str, value: object, least: int, most: int = MAX_REPLICATIONS) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise SpecificationError(
            f"{name} must be a whole number from {least} to {most:,}, not {value!r}."
        )
    return int(value)


def choice(name: str, value: str, options: tuple[str, ...]) -> str:
    if value not in options:
        raise SpecificationError(
            f"{name} must be one of {quoted(options)}, not {value!r}."
            f"{suggestion(str(value), options)}"
        )
    return value


def generator(seed: Seed) -> np.random.Generator:
    if seed is not None and not isinstance(seed, np.random.Generator):
        whole("seed", seed, 0, 2**64)
    return np.random.default_rng(seed)


def seed_or_new(seed: object) -> int:
    """Return the user's seed, or else draw one that the result can report."""
    return secrets.randbelow(2**31) if seed is None else whole("seed", seed, 0, 2**64)
