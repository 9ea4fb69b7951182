"""The prior and posterior of a fit's group level, with the people's effects integrated out."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from mptstan.errors import MPTWarning, SpecificationError
from mptstan.evidence.bridge import bridge
from mptstan.evidence.coordinates import Coordinates
from mptstan.evidence.distribution import Posterior, PriorDistribution
from mptstan.evidence.estimate import Estimate, log_mean_exp
from mptstan.evidence.integral import PersonIntegral, slices
from mptstan.evidence.people import TRIAL_DRAWS, fitted_integral
from mptstan.families import family_from_dict
from mptstan.families.joint import Joint
from mptstan.model import Floats, Ints
from mptstan.results import Fit
from mptstan.results.access import draws_shape
from mptstan.sampling import sample

_CHUNK_VALUES = 2**16
_BUDGET_POINTS = 2**25
_MOST_TO_SEARCH = 60


class GroupPrior(PriorDistribution):
    """Without the item effects, on which no hypothesis depends."""

    def __init__(self, joint: Joint, coordinates: Coordinates, seed: int) -> None:
        super().__init__(len(joint.names), seed)
        self._joint, self._coordinates, self.absent = joint, coordinates, coordinates.items

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self._coordinates.draw_prior(n, rng)

    def _log_density(self, free: Floats) -> Floats:
        return self._coordinates.without_items(free)[1]

    def quantities(self, free: Floats) -> dict[str, Floats]:
        return self._joint.quantities(self._coordinates.without_items(free)[0])


class GroupPosterior(Posterior):
    """Copies share the marginal likelihood, which is estimated when it is first needed.

    Attributes
    ----------
    noise_variance
        Of one evaluation of the log density, as `calibrate` found it.
    """

    noisy = True
    noise_variance = 0.0

    def __init__(self, fit: Fit, joint: Joint, tolerance: float, seed: int) -> None:
        self.fit, self.joint = fit, joint
        self._tolerance, self._seed = tolerance, seed
        self._values = joint.posterior(fit)
        self._fitted = self
        self._coordinates = Coordinates(joint, self._values)
        self.prior = GroupPrior(joint, self._coordinates, seed)
        self.draws, self.shape = self._coordinates.of(self._values), draws_shape(fit)
        self.log_weights, self.source = np.zeros(len(self.draws)), object()
        self.costly = len(self.draws) * len(joint.person) > 2**19
        self.batch = 256 if len(joint.person) > 100 else 1024

    @cached_property
    def _integral(self) -> PersonIntegral:
        if self is not self._fitted:
            return self._fitted._integral
        return fitted_integral(self.joint, self._values, np.random.default_rng([self._seed, 2]))

    @cached_property
    def _evidence(self) -> Estimate:
        return bridge(self, self._tolerance, np.random.default_rng([self._seed, 3]))

    @cached_property
    def _people(self) -> tuple[list[Floats], Ints]:
        """Each draw's standardised latent values by component, and a component for each person.

        Given those, the group level is almost as free as it is with the people integrated out.
        Given the latent values themselves, an SD near 0 would pin it down.
        """
        joint, residuals = self.joint, []
        shares = joint.membership(self._values).cumsum(axis=-1)[..., :-1]
        chance = np.random.default_rng([self._seed, 4]).random((*shares.shape[:-1], 1))
        for population, component in zip(joint.populations, self._integral.components, strict=True):
            found = population.latent(self._values).copy()
            for part in slices(len(found), _CHUNK_VALUES // len(joint.ids)):
                centre, scale = component.expected(joint.take(self._values, part))
                found[part] = (found[part] - centre) / scale
            residuals.append(found)
        return residuals, (chance > shares).sum(axis=-1)

    @property
    def normaliser(self) -> Estimate:
        return self._fitted._evidence

    @property
    def has_latent_classes(self) -> bool:
        return bool(self.joint.job.classes)

    def label(self, name: str) -> str:
        draws = self.fit.draws(name)
        if draws.ndim > 2:
            raise SpecificationError(
                f'"{name}" has a value for each person. A hypothesis is about rows of the summary, '
                f'such as "{next(iter(self.fit.summary().index))}". To test what holds for every '
                "person, fit the restricted model and compare the two fits."
            )
        known = self.prior.quantities(self.draws[:1])
        if name in known:
            return name
        # The fit knows the other spellings, such as rho[b, a], so its draws identify the row.
        return next(label for label in known if self.fit.draws(label).equals(draws))

    def log_density(self, free: Floats, rng: np.random.Generator | int) -> Floats:
        logs = self.prior.log_density(free, rng)
        possible = np.flatnonzero(np.isfinite(logs))
        for part in slices(len(possible), self.batch):
            values, items = self._coordinates.with_items(free[possible[part]])
            logs[possible[part]] += items + self._integral(values, rng).sum(axis=1)
        return logs

    def log_conditional(self, free: Floats, index: Ints) -> Floats:
        joint, (residuals, members) = self.joint, self._fitted._people
        every, items = self._coordinates.with_items(free)
        logs = self.prior.log_density(free, 0) + items
        for part in slices(len(free), _CHUNK_VALUES // len(joint.person)):
            values = joint.take(every, part)
            log_weights = joint.log_weights(values)
            for k, component in enumerate(self._fitted._integral.components):
                centre, scale = component.expected(values)
                z = centre + scale * residuals[k][index[part]]
                terms = joint.populations[k].log_latent(z, values) + component.given(z, values)
                terms += np.einsum("spd->sp", np.log(scale)) + log_weights[:, k, None]
                logs[part] += terms.sum(axis=1, where=members[index[part]] == k)
        return logs

    def near(self, point: Floats, rng: np.random.Generator) -> "GroupPosterior":
        other = copy(self)
        other._integral = self._integral.adapted(self._coordinates.with_items(point[None])[0], rng)
        return other

    def pinned(self, coordinates: Ints) -> Floats | None:
        """Among many item effects, Stan finds the null's posterior far sooner than we can."""
        fit, names = self.fit, [self.joint.names[k] for k in coordinates]
        slopes = all(name.startswith(("beta[", "eps[")) for name in names)
        whole = sum(name in names for name in self.joint.names) == len(names)
        if self.draws.shape[1] <= _MOST_TO_SEARCH or not (slopes and whole):
            return None
        family = fit.family.to_dict()
        family["priors"] |= {
            # Any narrower, and Stan's steps would have to be as short.
            name: f"Normal(0, {0.15 * sd})"
            for name, sd in zip(names, self.spread[coordinates], strict=True)
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", MPTWarning)  # The draws only shape a proposal.
            null = sample(
                fit.model,
                fit.data,
                family_from_dict(family),
                id=fit.id,
                seed=self._seed,
                draws=fit.settings["draws"],
                thin=fit.settings["thin"],
                target_accept=fit.settings["target_accept"],
                tree_as_data=fit.sampled_code != fit.stan_code,
            )
        return self._coordinates.of(self.joint.posterior(null))

    def calibrate(self, free: Floats, rng: np.random.Generator) -> None:
        values = self._coordinates.with_items(free[:TRIAL_DRAWS])[0]
        errors = self._integral.calibrate(values, 1, rng, summed=True)
        n_points = len(self.joint.person) * self._integral.n_points
        self.budget = int(np.clip(_BUDGET_POINTS // n_points, 2**11, 2**15))
        self.noise_variance = float(errors @ errors)
        # Independent noise is in the scatter of the draws, and is not to be counted twice.
        self.batch_variance = max(
            self._integral.common_variance - self.noise_variance / TRIAL_DRAWS, 0
        )

    def symmetrised(self, log_density: Callable[[Floats], Floats], free: Floats) -> Floats:
        """Average a density over the labelings of latent classes, which the posterior has alike."""
        joint = self.joint
        if not self.has_latent_classes:
            return log_density(free)
        values, log_prior = joint.constrain(free)
        # The prior is symmetric, so its ratio is the Jacobian of a relabelling.
        others = [joint.unconstrain(labeling) for labeling in joint.relabelings(values)]
        logs = [log_density(other) - joint.constrain(other)[1] for other in others]
        return np.asarray(log_mean_exp(np.stack(logs, axis=-1)) + log_prior)
