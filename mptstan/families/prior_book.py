"""Choosing each quantity's prior from those that a user gave, and handing them to Stan."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mptstan import priors as p
from mptstan.errors import SpecificationError, suggestion
from mptstan.model import Floats
from mptstan.priors import Prior

_LOCATION = (p.Normal, p.StudentT, p.Cauchy)
_KINDS: dict[str, tuple[type[Prior], ...]] = {
    "theta": (p.Beta,),
    "mu": _LOCATION,
    "sigma": (p.HalfNormal, p.HalfStudentT, p.HalfCauchy, p.Exponential, p.Gamma, p.Uniform),
    "rho": (p.LKJ,),
    "beta": _LOCATION,
    "eps": _LOCATION,
    "shape_minus_1": (p.Exponential, p.Gamma, p.HalfNormal, p.HalfStudentT, p.HalfCauchy),
    "weight": (p.Dirichlet,),
}
"""What each quantity can take. The first kind, with its own defaults, is the default."""

type Key = tuple[str, ...]


def checked_priors(priors: Mapping[str, Prior | str] | None) -> dict[str, Prior]:
    """Spell keys in one way, and refuse a prior of the wrong kind."""
    if not isinstance(priors or {}, Mapping):
        raise SpecificationError(f'priors go by name, like {{"mu": "Normal(0, 1)"}}, not {priors}.')
    checked: dict[str, Prior] = {}
    for text, given in (priors or {}).items():
        prior = Prior.parse(given) if isinstance(given, str) else given
        key = _key(text)
        if isinstance(prior, p.Beta) and key[0] != "theta" and len(key) == 1:
            key = ("theta", *key)
        if key[0] not in _KINDS:
            raise SpecificationError(
                f'There is no prior on "{text}". Priors are on {", ".join(_KINDS)}, or on one of '
                'their elements, such as "mu[a]".'
            )
        if not (key[0] == "mu" and isinstance(prior, p.Uniform)):  # Its population decides that.
            _check_kind(text, prior, _KINDS[key[0]])
        if checked.setdefault(_text(key), prior) != prior:
            raise SpecificationError(f'"{text}" is given two different priors.')
    return checked


def _check_kind(text: str, prior: Prior, kinds: tuple[type[Prior], ...]) -> None:
    if not isinstance(prior, kinds):
        names = ", ".join(kind.__name__ for kind in kinds)
        raise SpecificationError(f'The prior on "{text}" is one of {names}, not {prior!r}.')


def _key(text: str) -> Key:
    found = re.fullmatch(r"\s*(\w+)\s*\[(.*)\]\s*", text)
    parts = [found[1], *found[2].split(",", 1)] if found else [text]
    return tuple(part.strip().strip("`") for part in parts)


def _text(key: Key) -> str:
    return f"{key[0]}[{', '.join(key[1:])}]" if key[1:] else key[0]


class PriorBook:
    """Hands out priors, the most specific key first, and remembers what it was asked."""

    def __init__(
        self, priors: Mapping[str, Prior], aliases: Mapping[str, str], classes: Sequence[str] = ()
    ) -> None:
        """The latent `classes` all get the same priors."""
        self._prefixes = [f"{name}." for name in classes]
        self._given: dict[Key, Prior] = {}
        for text, prior in priors.items():
            name, *index = _key(text)
            key = (name, *(aliases.get(first, first) for first in index[:1]), *index[1:])
            if self._given.setdefault(key, prior) != prior:
                raise SpecificationError(
                    f'"{text}" is given two different priors: a restriction sets its parameter '
                    "equal to another."
                )
        self._known: set[Key] = set()
        self.chosen: dict[str, Prior] = {}

    def choose(self, name: str, label: str = "", default: Prior | None = None) -> Prior:
        """Return the prior on `name[label]`. The kind of a given `default` is allowed too."""
        label = next((label.removeprefix(x) for x in self._prefixes if label.startswith(x)), label)
        key = _key(f"{name}[{label}]") if label else (name,)
        # The prior on sigma[d] also covers sigma[d:face], sigma[d:block#2] and sigma[d | item].
        broader = [(name, re.sub(cut, "", x)) for cut in [r"#\d+", r"(:| \| ).*"] for x in key[1:2]]
        keys = [key, key[:2], *broader, key[:1]]
        self._known.update(keys)
        default = default or _KINDS[name][0]()
        prior = next((self._given[k] for k in keys if k in self._given), default)
        _check_kind(_text(key), prior, tuple(dict.fromkeys([*_KINDS[name], type(default)])))
        self.chosen[_text(key)] = prior
        return prior

    def vector(
        self, name: str, labels: Sequence[str], default: Prior | None = None
    ) -> "PriorVector":
        return PriorVector(tuple(self.choose(name, label, default) for label in labels))

    def refuse_unused(self) -> None:
        for key in sorted(self._given.keys() - self._known):
            known = sorted(map(_text, self._known))
            raise SpecificationError(
                f'A prior is given for "{_text(key)}", which this fit does not have.'
                f"{suggestion(_text(key), known)}\n  It has {', '.join(known)}."
            )


def _as_t_times_gamma(prior: Prior) -> tuple[float, ...]:
    """Return nu, location, scale, shape and rate. The limits are reached to rounding error."""
    t, gamma = [1, 0, 1e100], [1, 1e-300]
    match prior.stan_name, prior.arguments:
        case "normal", numbers:
            t = [1e30, *numbers]
        case "cauchy", numbers:
            t = [1, *numbers]
        case "student_t", numbers:
            t = numbers
        case "exponential", numbers:
            gamma = [1, *numbers]
        case "gamma", numbers:
            gamma = numbers
    return (*t, *gamma)


class Distribution(NamedTuple):
    name: str
    arguments: tuple[int, ...]


@dataclass(frozen=True)
class PriorVector:
    """The priors on a vector's elements: their kinds for the template, their numbers for Stan."""

    priors: tuple[Prior, ...]

    @property
    def distributions(self) -> list[Distribution]:
        return [Distribution(prior.stan_name, prior.stan_arguments) for prior in self.priors]

    @property
    def width(self) -> int:
        return max((len(prior.numbers) for prior in self.priors), default=2)

    @property
    def numbers(self) -> Floats:
        """(width, elements)"""
        numbers = np.zeros((self.width, len(self.priors)))
        for k, prior in enumerate(self.priors):
            numbers[: len(prior.numbers), k] = prior.numbers
        return numbers

    def data(self, name: str) -> dict[str, Floats]:
        """Return the numbers for a program that names the priors' kinds, and for any other."""
        general = np.reshape([_as_t_times_gamma(prior) for prior in self.priors], (-1, 5)).T
        return {f"{name}_prior": self.numbers, f"{name}_any": general}

    @property
    def normal(self) -> bool:
        return all(prior.stan_name == "normal" for prior in self.priors)

    @property
    def location_and_scale(self) -> Floats:
        """(2, elements), for priors on means and slopes."""
        return np.array([prior.numbers[-2:] for prior in self.priors]).reshape(-1, 2).T

    @property
    def bounded(self) -> bool:
        return any(isinstance(prior, p.Uniform) for prior in self.priors)

    @property
    def bounds(self) -> Floats:
        """(2, elements), for priors on SDs."""
        bounds = [x.numbers if isinstance(x, p.Uniform) else (0, np.inf) for x in self.priors]
        return np.array(bounds, dtype=float).reshape(-1, 2).T
