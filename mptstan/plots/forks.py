"""Finding the forks of a tree again, from the products that its equations list."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from mptstan.model.equations import Equation
from mptstan.model.polynomial import Factor, Monomial, Polynomial, Term

_MAX_COPIES = 20
_ONE = Fraction(1)


@dataclass(frozen=True)
class Node:
    """A fork with the probability of each edge, or else a leaf with its equation."""

    edges: tuple[tuple[Term, "Node"], ...] = ()
    equation: Equation | None = None

    def leaves(self) -> Iterator[Equation]:
        if self.equation is not None:
            yield self.equation
        for _, child in self.edges:
            yield from child.leaves()


class _Part(NamedTuple):
    """A subtree, the probability of reaching it, and its parameters in the order typed."""

    node: Node
    factors: Monomial
    constant: Fraction
    order: Sequence[str]


def forks(equations: Sequence[Equation]) -> Node:
    """Arrange one tree's branches so that the edges to each leaf multiply to its probability.

    Siblings are joined from the leaves up, at the parameter typed last. What cannot be joined,
    because the equations are no binary tree, hangs from the root by its whole product.
    """
    by_depth: dict[int, list[_Part]] = defaultdict(list)
    for equation in equations:
        for factors, constant in equation.polynomial.terms:
            # 2 * u * (1 - u) is two paths.
            copies = int(constant) if constant in range(2, _MAX_COPIES + 1) else 1
            part = _Part(Node(equation=equation), factors, constant / copies, equation.names)
            by_depth[sum(p + q for _, p, q in factors)] += [part] * copies

    loose = []
    for depth in range(max(by_depth), -1, -1):
        # u^2 has one possible sibling and u * (1 - u) has two, so it must choose first.
        waiting = sorted(_join_constants(by_depth[depth]), key=_mixed_factors)
        for last_try in [False, True]:
            parents, waiting = _join_siblings(waiting)
            by_depth[depth - 1] += parents
            if not last_try:
                waiting = _join_constants(waiting, whole=False)
        loose += waiting
    if len(loose) == 1 and loose[0].node.edges:
        return loose[0].node
    return Node(tuple(((part.factors, part.constant), part.node) for part in loose))


def _mixed_factors(part: _Part) -> tuple[int, int]:
    return sum(q for _, p, q in part.factors if p), -sum(p for _, p, _ in part.factors)


def _join_constants(parts: list[_Part], whole: bool = True) -> list[_Part]:
    """Join parts that differ only in a fraction; if `whole`, only those that add up to 1."""
    alike = defaultdict(list)
    for number, part in enumerate(parts):
        alike[part.factors if part.constant < 1 else number].append(part)
    joined = []
    for group in alike.values():
        total = sum((part.constant for part in group), Fraction())
        if len(group) > 1 and (total == 1 or (total < 1 and not whole)):
            edges = tuple((((), part.constant / total), part.node) for part in group)
            group = [group[0]._replace(node=Node(edges), constant=total)]
        joined += group
    return joined


def _join_siblings(parts: list[_Part]) -> tuple[list[_Part], list[_Part]]:
    """Join pairs that end in `p` and `1 - p`. Return the pairs, and the parts left over."""
    unpaired: dict[Term, list[_Part]] = defaultdict(list)
    for part in parts:
        unpaired[part.factors, part.constant].append(part)
    parents, single = [], []
    for term, alike in list(unpaired.items()):
        while alike:
            part = alike.pop(0)
            for step, other, stem in _last_steps(part):
                ((sibling, _),) = (Polynomial(((stem, _ONE),)) * Polynomial.of([other])).terms
                if found := unpaired.get((sibling, term[1])):
                    edges = [(step, part.node), (other, found.pop(0).node)]
                    edges.sort(key=lambda edge: edge[0][0][0].complement_power)
                    parents.append(part._replace(node=Node(tuple(edges)), factors=stem))
                    break
            else:
                single.append(part)
    return parents, single


def _last_steps(part: _Part) -> Iterator[tuple[Term, Term, Monomial]]:
    """Yield each edge that may end a part's path, the edge beside it, and the path before."""
    for factor in sorted(part.factors, key=lambda f: -part.order.index(f.parameter)):
        name, p, q = factor
        for yes, no in [(1, 0), (0, 1)]:
            if p >= yes and q >= no:
                shorter = (
                    Factor(name, p - yes, q - no) if f is factor else f for f in part.factors
                )
                yield (
                    ((Factor(name, yes, no),), _ONE),
                    ((Factor(name, no, yes),), _ONE),
                    tuple(f for f in shorter if f.power or f.complement_power),
                )
