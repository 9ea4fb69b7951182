"""What all families have in common: they are frozen values that make a job."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Protocol

from mptstan.families.component import Component
from mptstan.families.design import Design
from mptstan.families.job import Job
from mptstan.families.populations import Population
from mptstan.families.prior_book import PriorBook, checked_priors
from mptstan.io import Counts, Table
from mptstan.model import Model
from mptstan.model.naming import MAIN, Naming
from mptstan.priors import Prior
from mptstan.results.fit import Fit


@dataclass(frozen=True, eq=False)
class Family[F: Fit](ABC):
    """How people's parameters relate to each other. `F` is the type of the result."""

    priors: Mapping[str, Prior | str] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "priors", checked_priors(self.priors))

    @property
    @abstractmethod
    def fit_type(self) -> type[F]: ...

    @abstractmethod
    def job(self, model: Model, counts: Counts, id: str | None) -> Job:
        """Check that the family suits the model and the table, and put them together."""

    def models(self, model: Model) -> dict[str, Model]:
        """Return the components' models by name."""
        return {MAIN: model}

    def to_dict(self) -> dict[str, Any]:
        """Return the family as plain data, from which `family_from_dict` makes it again."""
        settings = {f.name: getattr(self, f.name) for f in fields(self)}
        priors = {key: str(prior) for key, prior in self.priors.items()}
        return {"kind": type(self).__name__, **settings, "priors": priors}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(json.dumps(self.to_dict(), sort_keys=True))


class Within(Protocol):
    """A family that can apply within each component of a mixture."""

    independent: ClassVar[bool]
    """Whether nothing is learnt from other people."""

    @property
    def by(self) -> str | None: ...

    @property
    def description(self) -> Sequence[str]:
        """Lines for the head of the Stan program."""

    def design(self, naming: Naming, table: Table, id: str | None) -> Design: ...

    def make_population(self, component: Component, book: PriorBook) -> Population: ...
