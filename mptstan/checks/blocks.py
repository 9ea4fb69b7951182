"""People's parameters, a few draws at a time, so that memory does not grow with the draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from mptstan import settings
from mptstan.families.joint import Joint, Values
from mptstan.model import Floats, Ints
from mptstan.results import Fit
from mptstan.results.access import checked_fit, draws_shape

DRAWS = 1000
_BLOCK_VALUES = 2**19


@dataclass(frozen=True, eq=False)
class Block:
    """Some draws of every component's parameters, and of who follows which."""

    joint: Joint
    thetas: list[Floats]
    """For each component: (draws, cells, free parameters)."""
    membership: Floats
    """(draws, people, components)"""

    def probabilities(self) -> Iterator[Floats]:
        """Yield each component's (draws, cells, categories), in the order of the counts."""
        for population, theta in zip(self.joint.populations, self.thetas, strict=True):
            component = population.component
            yield _in_order(component.model.evaluator.probabilities(theta), component.columns)

    def shares(self) -> list[Floats]:
        """Return each component's membership by cell: (draws, cells)."""
        return list(np.moveaxis(self.membership, -1, 0)[..., self.joint.person])

    def draw_components(self, rng: np.random.Generator) -> Ints:
        """Draw the component that each person follows in all their cells: (draws, cells)."""
        bounds = self.membership.cumsum(axis=-1)[..., :-1]
        chosen = (rng.random((*bounds.shape[:2], 1)) >= bounds).sum(axis=-1)
        return np.asarray(chosen[:, self.joint.person])

    def expect(self, followed: Ints) -> Floats:
        """Return the probabilities under the `followed` components: (draws, cells, categories)."""
        found, *others = self.probabilities()
        for k, own in enumerate(others, 1):
            np.copyto(found, own, where=followed[..., None] == k)
        return found

    def simulate(self, followed: Ints, rng: np.random.Generator) -> Ints:
        """Draw counts with the observed totals: (draws, cells, categories)."""
        parts = []
        for k, (population, theta) in enumerate(
            zip(self.joint.populations, self.thetas, strict=True)
        ):
            component = population.component
            evaluator = component.model.evaluator
            totals = evaluator.totals(self.joint.counts[:, component.columns])
            own = evaluator.simulate(theta, totals * (followed[..., None] == k), rng)
            parts.append(_in_order(own, component.columns))
        return sum(parts[1:], parts[0])


@dataclass(frozen=True, eq=False)
class Source:
    """Draws from a prior or a posterior, and which of them to use."""

    joint: Joint
    values: Values
    index: Ints

    @classmethod
    def of(cls, fit: Fit) -> "Source":
        joint = Joint.of(checked_fit(fit))
        return cls(joint, joint.posterior(fit), np.arange(prod(draws_shape(fit))))

    def thinned(self, draws: int) -> "Source":
        """Keep at most so many draws, spread evenly over the chains."""
        total = len(self.index)
        n = min(total, settings.whole("draws", draws, 2))
        return Source(self.joint, self.values, self.index[np.arange(n) * total // n])

    def blocks(self, new_people: np.random.Generator | None = None) -> Iterator[Block]:
        """Yield the fitted people's parameters, or draw new people's with a generator."""
        joint = self.joint
        step = max(1, _BLOCK_VALUES // joint.counts.size)
        for start in range(0, len(self.index), step):
            values = joint.take(self.values, self.index[start : start + step])
            if new_people is None:
                latents = [p.latent(values) for p in joint.populations]
                membership = joint.membership(values)
            else:
                latents = [p.draw_latent(values, new_people) for p in joint.populations]
                membership = np.exp(joint.log_weights(values))[:, None].repeat(len(joint.ids), 1)
            thetas = [p.theta(z, values) for p, z in zip(joint.populations, latents, strict=True)]
            shape = len(membership), len(joint.counts)
            yield Block(
                joint, [np.broadcast_to(x, (*shape, x.shape[-1])) for x in thetas], membership
            )


def _in_order(values: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """Sort a component's categories, on the last axis, as the counts are."""
    return values if sorted(columns) == list(columns) else values[..., np.argsort(columns)]
