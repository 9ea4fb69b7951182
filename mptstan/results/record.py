"""What made a fit: all that is needed to understand it and to repeat it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from mptstan.model import Model
from mptstan.priors import Prior

if TYPE_CHECKING:
    from mptstan.families import Family

EDITED_NOTE = "The program was given by the user, and may not use the priors listed."


@dataclass(frozen=True)
class Record:
    model: Model
    family: "Family[Any]"
    id: str | None
    seed: int
    settings: Mapping[str, Any]
    priors: Mapping[str, Prior]
    stan_code: str
    sampled_code: str
    versions: Mapping[str, str]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "model": self.model.to_text(),
            "family": self.family.to_dict(),
            "priors": {label: str(prior) for label, prior in self.priors.items()},
        }
