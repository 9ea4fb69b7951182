"""How the traits of a person or an item enter the parameters of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mptstan.families.predictors import Predictors
from mptstan.model import Floats

ANY_LOADINGS = {"plain": False, "sloped": True}
"""What a template is told where it is to take all loadings as data."""


@dataclass(frozen=True, eq=False)
class Loadings:
    """Each trait adds to one parameter, times a number that may depend on the row's predictors."""

    names: Sequence[str]
    to_parameter: Floats
    """(traits, parameters), with a 1 in each row."""
    constant: Floats
    per_column: Floats
    """(predictors' columns, traits)"""

    @classmethod
    def random(cls, predictors: Predictors, terms: Mapping[str, Sequence[str]]) -> "Loadings":
        """Return an intercept for each parameter in `terms`, then a slope for each of its terms."""
        parameters = list(predictors.terms)
        names, owners = list(terms), [parameters.index(name) for name in terms]
        per_column = [np.zeros(predictors.columns.shape[1]) for _ in terms]
        for name, term in ((name, term) for name, found in terms.items() for term in found):
            columns = [s.column for s in predictors.slopes if s[:2] == (name, term)]
            # Scaled so that a factor's SD is that of a level's distance from the mean.
            scale = 1 / np.linalg.norm(predictors.codings[term].effects[0])
            for nth, column in enumerate(columns, 1):
                names.append(f"{name}:{term}" + f"#{nth}" * (len(columns) > 1))
                owners.append(parameters.index(name))
                per_column.append(scale * np.eye(predictors.columns.shape[1])[column])
        matrix = np.reshape(per_column, (len(names), predictors.columns.shape[1])).T
        return cls(names, np.eye(len(parameters))[owners], 1.0 * ~matrix.any(axis=0), matrix)

    @cached_property
    def sloped(self) -> bool:
        return bool(self.per_column.any())

    @cached_property
    def plain(self) -> bool:
        """Whether the traits are the parameters, one for one."""
        return not self.sloped and len(self.names) == self.to_parameter.shape[1]

    @property
    def intercepts(self) -> Floats:
        """(parameters, traits), with a 1 for each parameter's intercept."""
        return self.to_parameter.T * self.constant

    def of(self, columns: Floats) -> Floats:
        """Return the numbers for these rows of predictors: (rows, traits)."""
        return np.asarray(self.constant + columns @ self.per_column)

    def apply(self, traits: Floats, columns: Floats) -> Floats:
        """Map the rows' traits (..., rows, traits) to (..., rows, parameters)."""
        if self.sloped:
            traits = traits * self.of(columns)
        return traits if self.plain else traits @ self.to_parameter
