"""All that one fit's Bayes factors have in common, so that it is worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mptstan.errors import SamplingError, SpecificationError
from mptstan.evidence.distribution import Posterior, Stretch
from mptstan.evidence.estimate import Estimate
from mptstan.evidence.group import GroupPosterior
from mptstan.evidence.hypothesis import Hypothesis, factor_levels
from mptstan.evidence.individual import People, PersonPosterior
from mptstan.evidence.mass import UNRELIABLE, log_mass
from mptstan.evidence.surface import Region
from mptstan.families.joint import Joint
from mptstan.results import Fit
from mptstan.results.access import naming_of


class Analysis:
    """A fit's posteriors: that of the group level, or else an independent one for each person."""

    def __init__(self, fit: Fit, tolerance: float, seed: int) -> None:
        self.fit, self.joint, self.seed = fit, Joint.of(fit), seed
        self.group: GroupPosterior | None = None
        self.posteriors: Sequence[Posterior]
        if self.joint.names:
            self.group = GroupPosterior(fit, self.joint, tolerance * 0.7, seed)
            self.posteriors, self.tolerance = [self.group], tolerance
        else:
            people, n = People(fit, self.joint, tolerance / 5, seed), len(self.joint.ids)
            self.posteriors = [PersonPosterior(people, person) for person in range(n)]
            # One person's integrals are cheap, and their errors add up.
            self.tolerance = tolerance / max(5, np.sqrt(n))

    @cached_property
    def factors(self) -> dict[str, list[str]]:
        """The rows of the summary that belong to each factor, such as `beta[a, group]`."""
        if self.group is None:
            return {}
        aliases = naming_of(self.fit).aliases
        return factor_levels(
            self.joint.names, self.group.prior.quantities, self.group.centre, aliases
        )

    def read(self, text: object) -> Hypothesis:
        if not isinstance(text, str):
            raise SpecificationError(
                'A Bayes factor needs a hypothesis, such as "beta[a, age]", or another fit, '
                f"not a {type(text).__name__}."
            )
        if self.group is not None and self.group.has_latent_classes:
            raise SpecificationError(
                "The labels of latent classes are arbitrary, so a hypothesis about one has no "
                "prior probability. Compare fits with different numbers of classes instead."
            )
        hypothesis = Hypothesis.parse(text, self.factors)
        # Means under an order are approximated, and could seem to break it now and then.
        stated = [{"".join(side.split()) for side in pair} for pair in hypothesis.pairs]
        for low, high in self.fit.model.orders:
            if {f"mean[{low}]", f"mean[{high}]"} in stated:
                raise SpecificationError(
                    f"The model already holds everyone to {low} < {high}. To test that, compare "
                    "the fit with one that lacks the restriction."
                )
        return hypothesis


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two models that a Bayes factor compares: a fit, or a part of one."""

    analysis: Analysis
    hypothesis: Hypothesis | None = None
    outside: bool = False
    _known: list[Estimate] = field(default_factory=list, init=False, repr=False)

    @cached_property
    def regions(self) -> Sequence[Region | None]:
        hypothesis = self.hypothesis
        return [hypothesis.region(p) if hypothesis else None for p in self.analysis.posteriors]

    def relative_evidence(self, stretch: Stretch | None = None) -> list[Estimate]:
        """For each posterior, the log of this model's marginal likelihood over that of the fit.

        That is the hypothesis's posterior mass over its prior mass (Klugkist et al., 2005).
        """
        region = self.regions[0]
        if stretch is not None and not (region and region.fixes(stretch.changed)):
            return self._estimate(stretch)
        if not self._known:
            self._known.extend(self._estimate(None))
        return self._known

    def _estimate(self, stretch: Stretch | None) -> list[Estimate]:
        analysis, posteriors = self.analysis, self.analysis.posteriors
        prior, rng = posteriors[0].prior, np.random.default_rng([analysis.seed, 5])
        if stretch is not None:
            prior = prior.stretched(stretch)
            posteriors = [posterior.under(prior) for posterior in posteriors]
        # Everyone has the same prior, so its error is multiplied by their number.
        tolerance = analysis.tolerance / (3 * np.sqrt(len(posteriors)))
        before = log_mass(prior, self.regions[0], tolerance, rng, outside=self.outside)
        if self.hypothesis is not None and before.log == -np.inf:
            raise SpecificationError(
                f"The prior {'already implies' if self.outside else 'rules out'} "
                f'"{self.hypothesis.text}", so there is nothing to test.'
            )
        after = [
            log_mass(posterior, region, analysis.tolerance, rng, outside=self.outside)
            for posterior, region in zip(posteriors, self.regions, strict=True)
        ]
        if not np.isfinite([x.log for x in after]).all():
            raise SamplingError(UNRELIABLE)
        return [x - Estimate(before.log, before.noise) for x in after]
