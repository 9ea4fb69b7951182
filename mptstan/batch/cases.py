"""The fits of a plan: every combination of its axes, each with its identity."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

from mptstan.batch.datasets import DataSet, Labels, Source
from mptstan.batch.identity import digest, family_digest, model_digest, seed_of
from mptstan.batch.keywords import flag
from mptstan.errors import SpecificationError, suggestion, within
from mptstan.families import Family, family_from_dict
from mptstan.families.prior_book import checked_priors
from mptstan.model import Model
from mptstan.priors import Prior
from mptstan.sampling.schedule import Request

MAX_FITS = 200_000
AXES = "model", "restriction", "family", "prior", "data"
DATA_LABELS = "file", "subset", "people", "trials", "n", "replication"


@dataclass(frozen=True)
class Sampling:
    """The settings of `sample` that shape the draws."""

    chains: int = 4
    draws: int | None = None
    tune: int | None = None
    thin: int = 1
    target_accept: float | None = None
    tree_as_data: bool | None = None

    def __post_init__(self) -> None:
        if self.tree_as_data is not None:
            flag("tree_as_data", self.tree_as_data)
        self.request(1)

    def request(self, cores: int) -> Request:
        return Request(
            self.chains, self.draws, self.tune, self.thin, cores, None, self.target_accept
        )


@dataclass(frozen=True, eq=False, slots=True)
class Case:
    """One fit. Fits that differ only in their labels have one `key`, and are run once."""

    variant: Labels
    key: str
    model: Model
    family: Family[Any]
    definition: str
    """The hash of the model and the family."""
    data: DataSet

    @property
    def labels(self) -> Labels:
        return {**self.variant, **self.data.labels}

    @property
    def seed(self) -> int:
        return seed_of(self.key)


@dataclass(frozen=True, eq=False)
class Axes:
    """A plan's entries by name."""

    models: Mapping[str, Model]
    restrictions: Mapping[str, Sequence[str | os.PathLike[str]]]
    families: Mapping[str, Family[Any]]
    priors: Mapping[str, Mapping[str, Prior | str]]
    data: Mapping[str, Source]
    exclude: Sequence[Mapping[str, object]]

    def __post_init__(self) -> None:
        for rule in self.exclude:
            with within("exclude"):
                self._check_rule(rule)

    @property
    def names(self) -> dict[str, list[str]]:
        axes = [self.models, self.restrictions, self.families, self.priors, self.data]
        return {axis: list(own) for axis, own in zip(AXES, axes, strict=True)}

    def _check_rule(self, rule: object) -> None:
        if not isinstance(rule, Mapping) or not rule or not set(rule) <= set(AXES):
            raise SpecificationError(f"A rule names entries by {', '.join(AXES)}, not {rule!r}.")
        for axis, name in rule.items():
            if name not in (known := self.names[axis]):
                raise SpecificationError(
                    f'There is no {axis} "{name}".{suggestion(str(name), known)}'
                )

    def cases(self, id: str | None, sampling: Sampling, seed: int) -> list[Case]:
        """List the fits. Files are hashed, and only those that are split are parsed."""
        found: list[Case] = []
        run = digest(asdict(sampling), seed)
        data_sets: dict[tuple[str, str], list[DataSet]] = {}
        for names in product(*self.names.values()):
            variant = dict(zip(AXES, names, strict=True))
            if any(rule.items() <= variant.items() for rule in self.exclude):
                continue
            name, restriction, family_name, prior, data = names
            with within(described(variant)):
                model = self.models[name].restrict(*self.restrictions[restriction])
                family = _with_priors(self.families[family_name], self.priors[prior])
            if (name, data) not in data_sets:
                with within(f'data "{data}"'):
                    own = self.data[data].data_sets(self.models[name], id, seed)
                    data_sets[name, data] = list(islice(own, MAX_FITS + 1))
            if len(found) + len(data_sets[name, data]) > MAX_FITS:
                raise SpecificationError(f"The plan is past the limit of {MAX_FITS:,} fits.")
            definition = digest(model_digest(model), family_digest(family, model))
            found += [
                Case(variant, digest(definition, own.digest, run), model, family, definition, own)
                for own in data_sets[name, data]
            ]
        if not found:
            raise SpecificationError("exclude leaves no fit.")
        return found


def label_columns(cases: Sequence[Case]) -> list[str]:
    used = {name for case in cases for name in case.data.labels}
    return [*AXES, *(name for name in DATA_LABELS if name in used)]


def described(labels: Labels) -> str:
    """Name a fit by the axes that the user has filled in."""
    own = {axis: x for axis, x in labels.items() if x != UNNAMED.get(axis)}
    return ", ".join(
        f'{axis} "{x}"' if isinstance(x, str) else f"{axis} {x}" for axis, x in own.items()
    )


UNNAMED = {
    "model": "model",
    "family": "family",
    "restriction": "none",
    "prior": "default",
    "data": "data",
}
"""The label on an axis that has one entry without a name."""


def named(axis: str, given: Any) -> dict[str, Any]:
    """Take one entry, a list of them or a mapping by name. Files and families name themselves."""
    items = given if isinstance(given, list | tuple) else [given]
    pairs = given.items() if isinstance(given, Mapping) else [(_name(axis, x), x) for x in items]
    found = {str(name): entry for name, entry in pairs}
    if not found or len(found) < len(pairs):
        raise SpecificationError(
            f"The {axis} axis needs entries with different names: give a mapping by name."
        )
    return found


def _name(axis: str, entry: object) -> str:
    if isinstance(entry, str | os.PathLike):
        stem = Path(entry).stem
        return UNNAMED[axis] if {*"*?["} & {*stem} else stem
    return type(entry).__name__.lower() if isinstance(entry, Family) else UNNAMED[axis]


def _with_priors(family: Family[Any], priors: Mapping[str, Prior | str]) -> Family[Any]:
    if not priors:
        return family
    return family_from_dict(
        family.to_dict() | {"priors": {**family.priors, **checked_priors(priors)}}
    )
