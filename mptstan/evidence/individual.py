"""The priors and posteriors of a fit with no group level: one for each person."""

from functools import cached_property

import numpy as np
import pandas as pd

from mptstan.evidence.distribution import Posterior, PriorDistribution
from mptstan.evidence.estimate import Estimate
from mptstan.evidence.importance import METHOD
from mptstan.evidence.people import fitted_integral, individual_evidence
from mptstan.families.joint import Joint
from mptstan.model import Floats
from mptstan.results import Fit
from mptstan.results.access import draws_shape
from mptstan.sampling.programs import prepare


class PersonPrior(PriorDistribution):
    """Of one person's latent values. It is the same for everyone."""

    def __init__(self, fit: Fit, d: int, seed: int) -> None:
        super().__init__(d, seed)
        self.model = fit.model
        nobody = pd.DataFrame(0, [0], list(fit.model.categories))
        self._joint = Joint(prepare(fit.model, nobody, fit.family, None))
        self._population = self._joint.populations[0]
        self._values = self._joint.constrain(np.empty((1, 0)))[0]

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self._population.draw_latent(self._joint.constrain(np.empty((n, 0)))[0], rng)[:, 0]

    def _log_density(self, free: Floats) -> Floats:
        return self._population.log_latent(free[:, None, None], self._values)[:, 0, 0]

    def theta(self, free: Floats) -> Floats:
        return self._population.theta(free[:, None, None], self._values)[:, 0, 0]

    def quantities(self, free: Floats) -> dict[str, Floats]:
        every = self.model.expand(self.theta(free))
        return dict(zip(self.model.all_parameters, every.T, strict=True))


class PersonPosterior(Posterior):
    """One of `People`."""

    prior: PersonPrior

    def __init__(self, people: "People", person: int) -> None:
        self._people, self._person = people, person
        self.prior, self.draws, self.shape = people.prior, people.latent[:, person], people.shape
        self.log_weights, self.source = np.zeros(len(self.draws)), object()

    @cached_property
    def normaliser(self) -> Estimate:
        logs, errors = self._people.evidence
        return Estimate.with_error(float(logs[self._person]), float(errors[self._person]), METHOD)

    def label(self, name: str) -> str:
        if name not in self.prior.model.all_parameters:
            self._people.fit.draws(name)  # Says what is wrong with the name.
        return name

    def log_density(self, free: Floats, rng: np.random.Generator | int) -> Floats:
        counts = self._people.joint.counts[self._person]
        likelihood = self.prior.model.evaluator.log_likelihood(self.prior.theta(free), counts)
        return self.prior.log_density(free, rng) + likelihood


class People:
    """What the people's posteriors have in common."""

    def __init__(self, fit: Fit, joint: Joint, tolerance: float, seed: int) -> None:
        self.fit, self.joint, self.shape = fit, joint, draws_shape(fit)
        self._tolerance, self._seed = tolerance, seed
        self._values = joint.posterior(fit)
        self.latent = joint.populations[0].latent(self._values)

    @cached_property
    def prior(self) -> PersonPrior:
        return PersonPrior(self.fit, self.latent.shape[-1], self._seed)

    @cached_property
    def evidence(self) -> tuple[Floats, Floats]:
        """Each person's log marginal likelihood, and its error."""
        rng = np.random.default_rng([self._seed, 3])
        integral = fitted_integral(self.joint, self._values, rng)
        return individual_evidence(integral, self._values, self._tolerance / 2, rng)
