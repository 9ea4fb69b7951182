"""How one model lies inside another, which decides the null distribution of their test."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

from mptstan.errors import ModelError, SpecificationError, quoted
from mptstan.ml.parts import identifiability_of, region_of
from mptstan.ml.search import maximise
from mptstan.model import Floats, Ints, Model
from mptstan.model.equations import typed_names
from mptstan.model.region import Flags

CHI_SQUARED, CHI_BAR, BOOTSTRAP, EQUIVALENT = "chi-squared", "chi-bar-squared", "bootstrap", "none"

_PRETENDED_TRIALS = 1e4
_POINTS = 8


def random_points(model: Model, n: int, inward: float) -> Floats:
    """Return the same scattered points of the model's region every time: (n, parameters)."""
    region, rng = region_of(model), np.random.default_rng(0)
    return region.inward(region.sample(rng.random((region.size, n)), rng)[0], inward).T


@dataclass(frozen=True)
class Embedding:
    """The map from the parameters of one model to those of another that predict the same."""

    restricted: Model
    full: Model

    @cached_property
    def order(self) -> Ints:
        """The place of each of the full model's categories in the restricted one."""
        place = {name: k for k, name in enumerate(self.restricted.categories)}
        if odd := sorted(place.keys() ^ set(self.full.categories)):
            raise SpecificationError(
                f"The models must have the same categories, but only one has {quoted(odd[:5])}."
            )
        return np.array([place[name] for name in self.full.categories])

    @cached_property
    def exists(self) -> bool:
        """Whether the full model can predict all that the restricted one can."""
        return self._by_name or bool(maximise(self.full, self._counts(self._trial)).g2.max() < 1e-5)

    def __call__(self, theta: Floats) -> Floats:
        if self._by_name:
            return self._named(theta)
        return maximise(self.full, self._counts(theta)).theta

    @cached_property
    def _trial(self) -> Floats:
        points = random_points(self.restricted, 64, 0)
        points[::2] = region_of(self.restricted).repair(1.4 * points[::2].T - 0.2).T
        return points

    @cached_property
    def _by_name(self) -> bool:
        if not set(self.full.parameters) <= set(self.restricted.all_parameters):
            return False
        theta = self._named(self._trial)
        predicted = _PRETENDED_TRIALS * self.full.evaluator.probabilities(theta)
        allowed = np.allclose(region_of(self.full).repair(theta.T), theta.T, rtol=0, atol=1e-12)
        return allowed and np.allclose(predicted, self._counts(self._trial), rtol=1e-9, atol=1e-9)

    def _named(self, theta: Floats) -> Floats:
        places = [self.restricted.all_parameters.index(name) for name in self.full.parameters]
        return self.restricted.expand(theta)[:, places]

    def _counts(self, theta: Floats) -> Floats:
        return _PRETENDED_TRIALS * self.restricted.evaluator.probabilities(theta)[:, self.order]


@lru_cache(maxsize=32)
def embedding(restricted: Model, full: Model) -> Embedding:
    """Return the embedding, or raise if the models are not nested."""
    found = Embedding(restricted, full)
    if found.exists:
        return found
    if Embedding(full, restricted).exists:
        raise SpecificationError("The restricted model comes first, then the full one. Swap them.")
    raise SpecificationError(
        "The models are not nested: each can predict something that the other cannot. "
        "Compare them by AIC, BIC or FIA, with select_models."
    )


@dataclass(frozen=True)
class Nesting:
    """The geometry of a test on data from some trees (Silvapulle & Sen, 2005)."""

    embed: Embedding
    trees: tuple[str, ...]

    @property
    def restricted(self) -> Model:
        return self.embed.restricted

    @property
    def full(self) -> Model:
        return self.embed.full

    @cached_property
    def df(self) -> int:
        ranks = [identifiability_of(m, self.trees).rank for m in (self.full, self.restricted)]
        return ranks[0] - ranks[1]

    @cached_property
    def boundary_faces(self) -> Flags:
        """The faces of the full model's region on which the whole restricted model lies."""
        return np.asarray(self._touched(self._generic).all(axis=0))

    @cached_property
    def order_faces(self) -> Flags:
        """The faces of the restricted model's region that cut through the full model.

        They are its own orders, and the limit of 1 on a shrinkage factor, which is an order too.
        Other limits of 0 and 1 count only if nothing else tells the models apart.
        """
        region = region_of(self.restricted)
        normals, offsets = region.faces
        typed = set(typed_names(self.restricted.equations))
        factors = np.array([name not in typed for name in self.restricted.parameters], dtype=bool)
        inside_cube = (offsets[:, 0] % 1 != 0) | (np.abs(normals).sum(axis=1) == 2)
        faces = inside_cube | (normals[:, factors] != 0).any(axis=1) | (self.df == 0)
        points = random_points(self.restricted, _POINTS, 0.5).T
        for face in np.flatnonzero(faces):
            normal = normals[face][:, None]
            on_face = points - normal * (normal.T @ points - offsets[face]) / (normal.T @ normal)
            touched = self._touched(self.embed(region.repair(on_face).T))
            faces[face] = not (touched & ~self.boundary_faces).any(axis=1).all()
        return np.asarray(faces)

    @cached_property
    def least_favourable(self) -> Model | None:
        """The restricted model with its orders as ties, if they can all be ties at once."""
        normals, offsets = (x[self.order_faces] for x in region_of(self.restricted).faces)
        ties = []
        for normal, offset in zip(normals, offsets[:, 0], strict=True):
            sides = [f"`{self.restricted.parameters[k]}`" for k in np.flatnonzero(normal)]
            constant = Fraction(abs(offset)).limit_denominator(10**9)
            ties.append(" = ".join(sides if sides[1:] else [*sides, str(constant)]))
        try:
            return self.restricted.restrict(ties) if ties else self.restricted
        except ModelError:
            return None

    @cached_property
    def constraints(self) -> tuple[Model, Floats]:
        """The inequalities at stake, as rows in the parameters of the model that has them."""
        if self.boundary_faces.any():
            return self.full, region_of(self.full).faces[0][self.boundary_faces]
        return self.restricted, region_of(self.restricted).faces[0][self.order_faces]

    @cached_property
    def method(self) -> str:
        if self.df == 0 and Embedding(self.full, self.restricted).exists:
            return EQUIVALENT
        model, normals = self.constraints
        if not self._regular or (self.boundary_faces.any() and self.order_faces.any()):
            return BOOTSTRAP
        if not len(normals):
            return CHI_SQUARED if self.df else BOOTSTRAP
        involved = {model.parameters[k] for k in np.flatnonzero(normals.any(axis=0))}
        identified = involved.isdisjoint(identifiability_of(model, self.trees).undetermined)
        independent = np.linalg.matrix_rank(normals) == len(normals)
        return CHI_BAR if identified and independent and self.least_favourable else BOOTSTRAP

    @cached_property
    def _generic(self) -> Floats:
        return self.embed(random_points(self.restricted, _POINTS, 0.5))

    @property
    def _regular(self) -> bool:
        """Whether the full model keeps its rank and its categories where the hypothesis holds."""
        pairs = zip(self.full.cells, self.full.category_polynomials, strict=True)
        used = [bool(polynomial.terms) and tree in self.trees for (tree, _), polynomial in pairs]
        probabilities = self.full.evaluator.probabilities(self._generic)[:, used]
        if not probabilities.all():
            return False
        slopes = self.full.evaluator.jacobian(self._generic)[:, used] / probabilities[..., None]
        rank = np.linalg.matrix_rank(slopes, rtol=1e-7).max() if slopes.size else 0
        return bool(rank >= identifiability_of(self.full, self.trees).rank)

    def _touched(self, theta: Floats) -> Flags:
        normals, offsets = region_of(self.full).faces
        return np.asarray((normals @ theta.T - offsets < 1e-6).T)


@lru_cache(maxsize=256)
def nesting(restricted: Model, full: Model, trees: tuple[str, ...]) -> Nesting:
    return Nesting(embedding(restricted, full), trees)
