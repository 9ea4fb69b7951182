"""A family applied to a model and a table: the Stan program, its data, and its starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mptstan.families.approximation import refine
from mptstan.families.classes import first_guess
from mptstan.families.populations import Population
from mptstan.families.rows import Rows, summing
from mptstan.families.spelling import spell
from mptstan.families.steps import tree_data
from mptstan.model import Floats, Model
from mptstan.priors import Prior, describe_priors
from mptstan.stan.identifiers import identifiers
from mptstan.stan.render import render
from mptstan.stan.run import ChainState

# From here, a tree's second fit has paid for its compile, whose time grows with the branches.
_SPELLED_FROM_WORK = 50_000
_SPELLED_UP_TO_BRANCHES = 500


@dataclass(frozen=True, eq=False)
class Job:
    """All that sampling needs to know of MPTs. More than one population makes a mixture."""

    template: str
    rows: Rows
    populations: Sequence[Population]
    priors: Mapping[str, Prior]
    weight_prior: Floats | None = None
    description: Sequence[str] = ()
    classes: bool = False
    """Whether the populations are latent classes, whose labels can be swapped."""

    @property
    def models(self) -> dict[str, Model]:
        return {p.component.name: p.component.model for p in self.populations}

    @property
    def n_free(self) -> int:
        return sum(len(model.parameters) for model in self.models.values())

    @property
    def work(self) -> int:
        """The number of probabilities from which the likelihood is computed."""
        return len(self.rows.counts) * self.n_free

    @property
    def size(self) -> int:
        """The number of values for people and items in a draw."""
        n_levels = sum(len(self.rows.levels(name)) for name in self.rows.crossed)
        return (len(self.rows.labels) + n_levels) * self.n_free

    @property
    def scaled_in_advance(self) -> bool:
        """Whether the starts' scales need no warm-up."""
        return self.weight_prior is None and self.populations[0].scaled_in_advance

    @property
    def worth_compiling(self) -> bool:
        """Only with crossed factors is it faster to spell a tree out, category by category."""
        if not self.rows.crossed or len(self.populations) > 1:
            return False
        branches = sum(len(model.branches) for model in self.models.values())
        work = len(self.rows.counts) * branches
        return work >= _SPELLED_FROM_WORK and branches <= _SPELLED_UP_TO_BRANCHES

    @property
    def unreported(self) -> set[str]:
        """Stan variables that follow from the others, and are not read."""
        names = identifiers(self.program(as_data=True))
        stems = {"raw", "slope", "total", "balance"}
        return {n for n in names if n.partition("_")[0] in stems or n.startswith("log_population")}

    def program(self, *, as_data: bool) -> str:
        if as_data:
            return self._as_data
        plain = self._render([{} for _ in self.populations], as_data=True)
        taken = identifiers(plain) | {"n_own", "first", "last"}
        spelled = [spell(p.component.model, p.component.columns, taken) for p in self.populations]
        return self._render([{"spelled": trees} for trees in spelled], as_data=False)

    @cached_property
    def _as_data(self) -> str:
        general = self.populations[0].general
        extras = [p.general_context() if general else {} for p in self.populations]
        return self._render(extras, as_data=True, general=general)

    def _render(
        self, extras: Sequence[Mapping[str, object]], *, as_data: bool, general: bool = False
    ) -> str:
        components = [
            {"part": p.part, "name": c.name, "suffix": c.suffix, "model": c.model}
            | {"ordered": bool(c.ordering.ranked), "shares": c.shares, **p.context(), **extra}
            for p, extra in zip(self.populations, extras, strict=True)
            for c in [p.component]
        ]
        context = {
            "header": self._header(),
            "rows": "n_rows" if general or self.rows.repeated else "n_people",
            "by_category": bool(self.rows.crossed),
            "categories": self.populations[0].component.model.categories,
            "components": components,
            "component": components[0],
            "as_data": as_data,
            "general": general,
        }
        return render(self.template, context)

    def _header(self) -> list[str]:
        lines = []
        for name, model in list(self.models.items())[: 1 if self.classes else None]:
            of = f" of {name}" if len(self.populations) > 1 and not self.classes else ""
            lines += model.description.splitlines()
            if model.restrictions:
                lines.append(f"Restrictions{of}: {'; '.join(r.text for r in model.restrictions)}")
        priors = "; ".join(describe_priors(self.priors))
        return [*lines, *self.description, f"Priors, whose numbers come as data: {priors}"]

    @cached_property
    def _approximated(self) -> Sequence[Population]:
        rows, n = self.rows, len(self.populations)
        members = np.full((n, rows.n_people), 1 / n)
        if self.classes:
            counts = summing(rows.person)(rows.counts.astype(float))
            members = first_guess(counts, self.populations[0].component.model.evaluator, n)
        refine([population.approximation for population in self.populations], members)
        return self.populations

    def data(self) -> dict[str, ArrayLike]:
        """Return the data of both renderings; Stan ignores what a program does not declare."""
        row, counts = self.rows.for_stan
        person = self.rows.person[row]
        data: dict[str, ArrayLike] = {
            "n_people": self.rows.n_people,
            "n_rows": len(row),
            "person": person + 1,
            "n_categories": counts.shape[1],
            "counts": counts,
            "n_in_category": np.count_nonzero(counts, axis=0),
        }
        if self.weight_prior is not None:
            order = np.argsort(person, kind="stable")
            starts = np.searchsorted(person[order], np.arange(self.rows.n_people + 1))
            data |= {"by_person": order + 1, "first_of_person": starts + 1}
            data["weight_prior"] = self.weight_prior
        for population in self._approximated:
            c = population.component
            trees = {"n_free": len(c.names), **tree_data(c.model, c.columns), **c.ordering.data()}
            data |= {name + c.suffix: value for name, value in trees.items()} | population.data()
        return data

    def start(self, rng: np.random.Generator) -> ChainState:
        """Return a random start near the posterior, with steps scaled to it."""
        values = {name: x for p in self._approximated for name, x in p.start(rng).items()}
        variances = [population.variances() for population in self.populations]
        if self.weight_prior is not None:
            members = self.weight_prior + [p.approximation.members.sum() for p in self.populations]
            values["weight"] = rng.dirichlet(members + 1)
            variances.insert(0, np.full(len(members) - 1, np.mean(1 / (members + 0.5))))
        return ChainState(values, np.concatenate(variances))
