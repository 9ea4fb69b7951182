"""A quick normal approximation of the posterior on the probit scale.

It tells the sampler where to start, how to scale its steps, and how far to centre each person.
No result depends on it: a poor approximation only makes sampling slower.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, softmax

from mptstan.families.component import Component
from mptstan.families.loadings import Loadings
from mptstan.families.rows import summing
from mptstan.model import Floats, Ints

_ITERATIONS = 16
_POINTS = 4
_BLOCK_VALUES = 2**16
_LIMIT = 5.0  # Traits beyond this leave no gradient to come back by.


class Units:
    """Uncorrelated normal effects of people or of items.

    Attributes
    ----------
    effects, covariance
        Each unit's distance from its prediction, and the covariance of that estimate.
    sigma
        The effects' SDs in each unit's group: (units, traits).
    """

    def __init__(
        self, index: Ints, loadings: Loadings, columns: Floats, group: Ints | None = None
    ) -> None:
        n, d = int(index.max()) + 1, len(loadings.names)
        self.index, self.total = index, summing(index)
        self.design = loadings.of(columns)[:, None] * loadings.to_parameter.T
        self._group = np.zeros(n, dtype=int) if group is None else group
        self.sigma = np.full((n, d), 0.5)
        self.effects = np.zeros((n, d))
        self.covariance = np.tile(0.1 * np.eye(d), (n, 1, 1))

    @property
    def variances(self) -> Floats:
        return self.covariance.diagonal(axis1=1, axis2=2)

    @property
    def reliability(self) -> Floats:
        """How much of each effect the data reveal, from 0 to 1."""
        return np.asarray((1 - self.variances / self.sigma**2).clip(0, 1))

    @property
    def shift(self) -> Floats:
        """What the effects add to each row's probits."""
        return _apply(self.design, self.effects[self.index])

    def observation(self, centre: Floats) -> tuple[Floats, Floats]:
        """Return the value and the precision that turn the population's normal into the unit's."""
        precision = (1 / self.variances - self.sigma**-2).clip(1e-2)
        return centre + self.effects * (1 + 1 / (precision * self.sigma**2)), precision

    def learn_sigma(self, weights: Floats) -> None:
        """MacKay's (1992) update, with one made-up unit that keeps it away from 0."""
        counted = (self._group == np.arange(self._group.max() + 1)[:, None]) * weights
        variances = (counted @ self.effects**2 + 0.2) / (counted @ self.reliability + 1)
        self.sigma = np.sqrt(variances).clip(0.02, 3)[self._group]

    def learn_covariance(self, information: Floats) -> None:
        own = self.total(self.design.mT @ information @ self.design)
        self.covariance = np.linalg.inv(own + np.eye(own.shape[1]) / self.sigma[:, None] ** 2)

    def move_towards(self, effects: Floats) -> None:
        self.effects = self.effects + _damped(effects - self.effects)

    def divergence(self) -> Floats:
        """Kullback-Leibler, of each unit's approximation from the population."""
        moments = ((self.effects**2 + self.variances) / self.sigma**2 - 1).sum(axis=1)
        volume = np.linalg.slogdet(self.covariance)[1] - 2 * np.log(self.sigma).sum(axis=1)
        return np.asarray((moments - volume) / 2)


class Approximation:
    """Variational Bayes by Fisher scoring.

    Attributes
    ----------
    weights, covariance
        The probits' means, then the slopes, and the covariance of these estimates.
    people, crossed
        The effects of the people, and of each crossed factor's levels.
    members
        Each person's share in this component of a mixture.
    """

    def __init__(
        self, component: Component, loadings: Loadings, prior: Floats, sigma: Floats | None = None
    ) -> None:
        """`prior` holds the locations and scales of `weights`. A given `sigma` stays fixed."""
        evaluator, predictors = component.model.evaluator, component.predictors
        rows, columns, k = predictors.rows, predictors.columns, len(component.names)
        self._tree, self._counts = component.ordering, component.counts
        self._prior, self._fixed = prior, sigma is not None
        self._trials = evaluator.totals(self._counts)[:, evaluator.tree_of_category]
        slopes = np.tensordot(columns, predictors.layout, axes=1)
        self._design = np.dstack([np.broadcast_to(np.eye(k), (len(columns), k, k)), slopes])
        d = len(loadings.names)
        half = np.random.default_rng(0).normal(size=(max(_POINTS, d + 1), d))
        half = np.linalg.qr(half)[0] * np.sqrt(len(half))
        # Each of a person's many rows says too little for its curvature to matter.
        self._points = np.zeros((1, d)) if rows.crossed or not d else np.concat([half, -half])

        self.weights = prior[0].clip(-2, 2)
        self.covariance = np.diag(prior[1] ** 2)
        self.people = Units(rows.person, loadings, columns, rows.group)
        if sigma is not None:
            self.people.sigma = np.tile(sigma, (rows.n_people, 1))
        self.crossed = {
            name: Units(rows.codes(name), own, columns) for name, own in component.crossed.items()
        }
        self.members = np.ones(rows.n_people)
        self._information: Floats | None = None

    def step(self, members: Floats) -> Floats:
        """Improve all estimates, weighting people by `members`; return each one's log evidence."""
        people, design = self.people, self._design
        offset = sum(units.shift for units in self.crossed.values())
        probits = (design @ self.weights + people.shift + offset).clip(-_LIMIT, _LIMIT)
        log_likelihood, gradient, information = self._expectations(probits)
        evidence = people.total(log_likelihood) - people.divergence()

        if self._information is not None:
            information = (self._information + information) / 2
            if not self._fixed:
                people.learn_sigma(members)
            for units in self.crossed.values():
                units.learn_sigma(np.ones(len(units.effects)))
        self._information = information

        # Each row now acts as a normal observation of its probits: a linear mixed model.
        pull = gradient + _apply(information, probits - offset)
        weighted = information @ design
        people.learn_covariance(information)
        coupling = people.total(people.design.mT @ weighted)
        own = people.total(_apply(people.design.mT, pull))
        share = members[people.index, None, None]
        linked = coupling * members[:, None, None]
        location, scale = self._prior
        precision = _inner(design * share, weighted) - _inner(linked, people.covariance @ coupling)
        total = _inner(design * share, pull) - _inner(linked, _apply(people.covariance, own))
        self.covariance = np.linalg.inv(precision + np.diag(scale**-2))
        weights = self.covariance @ (total + location / scale**2)

        self.weights = self.weights + _damped(weights - self.weights)
        people.move_towards(_apply(people.covariance, own - coupling @ weights))
        for units in self.crossed.values():
            others = sum(other.shift for other in self.crossed.values() if other is not units)
            explained = design @ self.weights + people.shift + others - offset
            left = (pull - _apply(information, explained)) * share[..., 0]
            units.learn_covariance(information * share)
            found = _apply(units.covariance, units.total(_apply(units.design.mT, left)))
            units.move_towards(found - found.mean(axis=0))
        self.members = members
        return evidence

    def _expectations(self, probits: Floats) -> tuple[Floats, Floats, Floats]:
        """Average each row's log likelihood, gradient and information around its probits."""
        people = self.people
        spread = people.design @ np.linalg.cholesky(people.covariance)[people.index]
        n, k = probits.shape
        log_likelihood, gradient, information = np.zeros(n), np.zeros((n, k)), np.zeros((n, k, k))
        step = max(1, _BLOCK_VALUES // (self._counts.size * max(k, 1)))
        for start in range(0, len(self._points), step):
            offsets = np.moveaxis(spread @ self._points[start : start + step].T, -1, 0)
            at = (probits + offsets).clip(-_LIMIT, _LIMIT)
            shares = ndtr(at)
            chance = self._tree.probabilities(shares) + 1e-300
            scores = (
                self._tree.jacobian(shares) * normal_density(at)[..., None, :] / chance[..., None]
            )
            log_likelihood += (self._counts * np.log(chance)).sum(axis=(0, 2))
            gradient += np.einsum("rc,prck->rk", self._counts, scores)
            # Observed counts too, as expected ones understate the curvature at a surprise.
            cells = (self._trials * chance + self._counts) / 2
            information += ((scores * cells[..., None]).mT @ scores).sum(axis=0)
        n_points = len(self._points)
        # Keeps the matrices invertible where parameters trade off and counts are huge.
        information += 1e-10 * np.trace(information, axis1=1, axis2=2)[:, None, None] * np.eye(k)
        return log_likelihood / n_points, gradient / n_points, information / n_points


def refine(components: Sequence[Approximation], members: Floats) -> None:
    """Fit the approximations together, sharing the people out as a mixture does.

    `members` (components, people) is how they are shared out at first.
    """
    for iteration in range(_ITERATIONS):
        evidence = np.array([c.step(m) for c, m in zip(components, members, strict=True)])
        if iteration >= _ITERATIONS // 3:  # Before, it tells of the start more than of the fit.
            members = softmax(evidence + np.log(members.sum(axis=1, keepdims=True) + 1), axis=0)


def normal_density(x: Floats) -> Floats:
    return np.asarray(np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi))


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("nij,nj->ni", matrices, vectors))


def _inner(left: Floats, right: Floats) -> Floats:
    return np.tensordot(left, right, axes=([0, 1], [0, 1]))


def _damped(step: Floats) -> Floats:
    longest = np.abs(step).max(axis=-1, keepdims=True, initial=1.0)
    return np.asarray(0.7 * step / longest)
