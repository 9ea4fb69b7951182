"""Reading a hypothesis, such as `beta[a, age]`, `mean[a] = 0.5` or `mu[a] > mu[b] > 0`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from mptstan.errors import SpecificationError
from mptstan.evidence.distribution import Posterior, PriorDistribution
from mptstan.evidence.surface import Region
from mptstan.model import Floats
from mptstan.results.quantities import evaluate

# Labels and quoted names match first, so that the "=" of a level is no relation.
_SEPARATOR = re.compile(r"`[^`]*`|\[[^\[\]]*\]|([<>=]=?|[&;,])")
_PROBES = 32
_PROBES_OF_RANGE = 256


@dataclass(frozen=True)
class Hypothesis:
    """Pairs of expressions that are all equal, or in all of which the first is the greater."""

    text: str
    pairs: tuple[tuple[str, str], ...]
    equal: bool

    @classmethod
    def parse(cls, text: str, factors: Mapping[str, Sequence[str]]) -> "Hypothesis":
        """An expression alone is set to 0. `factors` has the labels of each factor's levels."""
        cuts = [found for found in _SEPARATOR.finditer(text) if found[1]]
        edges = [0, *(edge for cut in cuts for edge in cut.span()), len(text)]
        sides = [text[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True)]
        if not all(sides):
            raise SpecificationError(
                f'The hypothesis "{text}" is not complete. Write it like "beta[a, age]", '
                '"mean[a] = 0.5" or "mean[a] > mean[b]".'
            )
        signs = ["&", *(cut[1][0] if cut[1][0] in "<>=" else "&" for cut in cuts), "&"]
        levels = {"".join(name.split()): labels for name, labels in factors.items()}
        relations = []
        for k, (side, (before, after)) in enumerate(zip(sides, pairwise(signs), strict=True)):
            if before == after == "&":
                relations.append((side, "=", "0"))
            elif after != "&":
                relations.append((side, after, sides[k + 1]))
        equal = {sign == "=" for _, sign, _ in relations}
        if len(equal) > 1:
            raise SpecificationError(
                f'"{text}" mixes equalities with orders. Test them one at a time, or fit the '
                "restricted model and test the order in that."
            )
        for left, _, _ in relations if not any(equal) else []:
            if labels := levels.get("".join(left.split())):
                raise SpecificationError(
                    f'"{left}" is a whole factor. An order needs a level, such as "{labels[0]}".'
                )
        pairs = [
            (right, each) if sign == "<" else (each, right)
            for left, sign, right in relations
            for each in (levels.get("".join(left.split()), [left]) if _is_zero(right) else [left])
        ]
        shown = text.strip() if cuts and "&" not in signs[1:-1] else _spelled(relations)
        return cls(shown, tuple(pairs), equal.pop())

    def as_equality(self) -> "Hypothesis":
        return Hypothesis(_spelled([(a, "=", b) for a, b in self.pairs]), self.pairs, True)

    def region(self, posterior: Posterior) -> Region:
        """Return where it holds, or refuse it if no Bayes factor is defined for it."""
        prior = posterior.prior
        probes = prior.draws[:_PROBES]
        region = Region(_Differences(self, posterior), self.equal, posterior, probes)
        if not len(region.involved):
            raise SpecificationError(
                f'"{self.text}" does not depend on the parameters: the model already settles it.'
            )
        if self.equal:
            self._refuse_undefined(region, np.vstack([posterior.centre, probes]))
        return region

    def _refuse_undefined(self, region: Region, points: Floats) -> None:
        if not region.solvable:
            raise SpecificationError(
                f'"{self.text}" has no single solution for any one parameter, so its density is '
                "not defined. State it in terms that rise or fall with a parameter."
            )
        nudge = 1e-7 * np.ones(len(region.rows))
        rooted = [np.isfinite(region.solve(points, x)[1]) for x in (nudge, -nudge)]
        inside = points[rooted[0] & rooted[1]]
        if not len(inside):
            raise SpecificationError(
                f'"{self.text}" lies at or beyond the edge of what the prior allows. Fit the model '
                "that it describes (for an SD of 0, with shared=), and compare the two fits."
            )
        if np.nanmedian(np.abs(region(region.solve(inside)[0])).max(axis=1)) > 1e-6:
            raise SpecificationError(f'The parts of "{self.text}" cannot all hold at once.')


def factor_levels(
    names: Sequence[str],
    quantities: Callable[[Floats], Mapping[str, Floats]],
    centre: Floats,
    aliases: Mapping[str, str],
) -> dict[str, list[str]]:
    """Find the rows of the summary that belong to each factor, such as `beta[a, group]`.

    They are those of the `quantities` that change as the factor's coordinates leave `centre`.
    """
    rows = quantities(centre[None])
    terms = [x for x in dict.fromkeys(names) if x.startswith("beta[") and x not in rows]
    # Unequal steps, so that a factor's contrasts cannot cancel in one of its levels.
    steps = np.random.default_rng(0).normal(size=len(names))
    moved = quantities(centre + steps * [np.array(names) == x for x in ["", *terms]])
    slopes = {label: x for label, x in moved.items() if label.startswith("beta[")}
    found = {
        term: [label for label, x in slopes.items() if abs(x[k] - x[0]) > 1e-9]
        for k, term in enumerate(terms, 1)
    }
    return found | {
        term.replace(f"[{free}, ", f"[{alias}, ", 1): labels
        for alias, free in aliases.items()
        for term, labels in found.items()
    }


def _spelled(relations: Sequence[tuple[str, str, str]]) -> str:
    return " & ".join(map(" ".join, relations))


class _Differences:
    """Maps coordinates (S, D) to the differences (S, pairs) that are to be 0, or positive."""

    def __init__(self, hypothesis: Hypothesis, posterior: Posterior) -> None:
        self._pairs = hypothesis.pairs
        self._prior: PriorDistribution = posterior.prior
        self._labels: dict[str, str] = {}

        def note(name: str) -> Floats:
            self._labels[name] = posterior.label(name)
            return np.ones(1)

        for side in dict.fromkeys(side for pair in self._pairs for side in pair):
            evaluate(side, note)
        # An order is the same on any rising scale, and its boundary is straighter on an open one.
        sides = self._sides(posterior.prior.draws[:_PROBES_OF_RANGE])
        self._positive = (sides > 0).all(axis=(1, 2)) & (not hypothesis.equal)
        self._chances = self._positive & (sides <= 1).all(axis=(1, 2))
        self._positive &= ~self._chances

    def _sides(self, free: Floats) -> Floats:
        """(pairs, 2, S)"""
        found = self._prior.quantities(free)
        sides = np.empty((len(self._pairs), 2, len(free)))
        for k, side in np.ndindex(sides.shape[:2]):
            sides[k, side] = evaluate(self._pairs[k][side], lambda x: found[self._labels[x]])
        return sides

    def __call__(self, free: Floats) -> Floats:
        sides = self._sides(free)
        # What is cut off is added back, so that the scale rises beyond the probed range too.
        for chosen, link, top in [
            (self._chances, ndtri, 1 - 1e-16),
            (self._positive, np.log, None),
        ]:
            inside = sides[chosen].clip(1e-300, top)
            sides[chosen] = link(inside) + (sides[chosen] - inside)
        return np.asarray(sides[:, 0] - sides[:, 1]).T


def _is_zero(text: str) -> bool:
    return bool(re.fullmatch(r"0*\.?0*", text))
