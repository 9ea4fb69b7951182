"""Draws from a fit's prior, of whatever `fit.draws` gives from its posterior."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from mptstan.families.joint import Joint
from mptstan.families.populations.base import in_chunks
from mptstan.model import Floats
from mptstan.plots import reading
from mptstan.results import Fit
from mptstan.results.access import naming_of
from mptstan.results.quantities import evaluate, spellings

_DRAWS = 20_000
_LEAST_DRAWS = 2000
_VALUES = 2_000_000


def prior_draws(fit: Fit, expressions: Sequence[str], person: object = None) -> list[Floats]:
    """Return flat draws of each expression. People's values are pooled, or one `person`'s."""
    joint, naming = Joint.of(fit), naming_of(fit)
    rng = np.random.default_rng(fit.seed)
    per_draw = len(joint.person) * len(naming.free)
    values = joint.draw_prior(int(np.clip(_VALUES // per_draw, _LEAST_DRAWS, _DRAWS)), rng)

    @cache
    def group() -> dict[str, Floats]:
        return joint.quantities(values)

    @cache
    def people() -> Floats:
        cells = np.flatnonzero((joint.ids.astype(str) == str(person))[joint.person])
        chunks = []
        for some in in_chunks(values, per_draw):
            theta = [p.theta(p.draw_latent(some, rng), some) for p in joint.populations]
            chosen = rng.permutation(len(joint.person))[:50] if person is None else cells
            chunks.append(np.concatenate([x[:, chosen] for x in theta], axis=-1))
        return naming.with_products(np.concatenate(chunks))

    def look_up(name: str) -> Floats:
        if name in naming.all:
            return naming.value_of(name, people())
        return next(group()[x][:, None] for x in spellings(name, naming) if x in group())

    plain = {*naming.all, *reading.group_labels(fit)}
    return [np.ravel(look_up(x) if x in plain else evaluate(x, look_up)) for x in expressions]
