"""The names under which the parameters of one model, or of a mixture's several, are reported."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mptstan.model.evaluator import Floats
from mptstan.model.model import Model

MAIN = "model"
"""The component whose parameters need no prefix."""


def qualified(component: str, parameter: str) -> str:
    return parameter if component == MAIN else f"{component}.{parameter}"


@dataclass(frozen=True)
class Naming:
    """Sorts every parameter into free ones, aliases of those, constants and products."""

    models: Mapping[str, Model]

    @cached_property
    def all(self) -> list[str]:
        return [qualified(c, n) for c, model in self.models.items() for n in model.all_parameters]

    @cached_property
    def free(self) -> list[str]:
        return [qualified(c, n) for c, model in self.models.items() for n in model.parameters]

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The free parameter that each of these is set equal to."""
        return {
            qualified(component, name): qualified(component, value.name)
            for component, model in self.models.items()
            for name, value in model.definitions.items()
            if value.name
        }

    @cached_property
    def constants(self) -> dict[str, float]:
        return {
            qualified(component, name): float(value.constant)
            for component, model in self.models.items()
            for name, value in model.definitions.items()
            if value.constant is not None
        }

    @cached_property
    def products(self) -> list[str]:
        simple = {*self.free, *self.aliases, *self.constants}
        return [name for name in self.all if name not in simple]

    @cached_property
    def varying(self) -> list[str]:
        """The parameters that have draws of their own."""
        return [*self.free, *self.products]

    def value_of(self, name: str, varying: Floats) -> Floats:
        """Take any parameter from an array (..., varying). A constant has no axes."""
        if name in self.constants:
            return np.array(self.constants[name])
        return varying[..., self.varying.index(self.aliases.get(name, name))]

    def with_products(self, theta: Floats) -> Floats:
        """Map an array (..., free) to one of (..., varying)."""
        if not self.products:
            return theta
        ends = np.cumsum([len(model.parameters) for model in self.models.values()])
        parts = zip(self.models.values(), np.split(theta, ends[:-1], axis=-1), strict=True)
        expanded = np.concatenate([model.expand(part) for model, part in parts], axis=-1)
        return expanded[..., [self.all.index(name) for name in self.varying]]
