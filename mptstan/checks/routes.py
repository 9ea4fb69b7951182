"""A model's branches, merged by category and label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan.checks.grouping import Grouping
from mptstan.families.joint import Joint
from mptstan.model import Floats, Ints, Model
from mptstan.model.evaluator import Polynomials
from mptstan.model.polynomial import Polynomial, Term, written_factors

UNLABELLED = "unlabelled"


@dataclass(frozen=True, eq=False)
class Routes:
    """The distinct pairs of a category and a label, with their probabilities in each component."""

    category: Ints
    label: Ints
    labels: list[str]
    polynomials: list[Polynomials]

    @classmethod
    def of(cls, main: Model, joint: Joint) -> "Routes":
        components = [population.component for population in joint.populations]
        labelled = any(branch.label for branch in main.branches)
        terms: dict[tuple[int, str], list[list[Term]]] = {}
        for k, component in enumerate(components):
            column = dict(zip(component.model.cells, component.columns, strict=True))
            for b in component.model.branches:
                default = (
                    UNLABELLED if labelled else " * ".join(written_factors(b.factors)) or "constant"
                )
                label = b.label or (default if component.model == main else component.name)
                found = terms.setdefault((column[b.tree, b.category], label), [])
                found += [[] for _ in components[len(found) :]]
                found[k].append((b.factors, b.constant))
        labels = sorted(dict.fromkeys(label for _, label in terms), key=UNLABELLED.__eq__)
        polynomials = [
            Polynomials.of(
                [Polynomial.of(found[k]) for found in terms.values()], c.model.parameters
            )
            for k, c in enumerate(components)
        ]
        category, label_codes = np.array([(c, labels.index(label)) for c, label in terms]).T
        return cls(category, label_codes, labels, polynomials)

    def probabilities(self, thetas: list[Floats]) -> list[Floats]:
        """Return each component's (routes, cells, draws)."""
        found = []
        for polynomials, theta in zip(self.polynomials, thetas, strict=True):
            n_draws, n_cells, n_free = theta.shape
            flat = polynomials.at_columns(theta.T.reshape(n_free, n_cells * n_draws))
            found.append(flat.reshape(-1, n_cells, n_draws))
        return found

    def given_category(self, probabilities: Floats) -> Floats:
        """Divide each route's probability by that of its category."""
        categories = Grouping.of(pd.DataFrame({"category": self.category}))
        return probabilities / np.maximum(categories.sum(probabilities), 1e-300)[categories.code]
