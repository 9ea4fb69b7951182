"""Exact polynomials in each `p` and each `1 - p`, and their rewriting into branch form."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import comb, prod
from typing import NamedTuple

from mptstan.limits import MAX_BRANCHES, MAX_DIGITS, MAX_FACTORS, MAX_POWER
from mptstan.model.budget import spend
from mptstan.model.problems import LimitError, check_limit

_LARGEST = 10**MAX_DIGITS
_STEPS_PER_TERM = 10  # Arithmetic on a constant takes about as long as so many factors.


class Factor(NamedTuple):
    """`parameter^power * (1 - parameter)^complement_power`."""

    parameter: str
    power: int
    complement_power: int


type Monomial = tuple[Factor, ...]
type Term = tuple[Monomial, Fraction]


@dataclass(frozen=True)
class Polynomial:
    """A sum of terms. It is in branch form when every constant is positive."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "Polynomial":
        """Add terms up, merging those with the same factors."""
        totals: dict[Monomial, Fraction] = {}
        for monomial, constant in terms:
            spend(len(monomial) + _STEPS_PER_TERM)
            earlier = totals.get(monomial)
            totals[monomial] = checked_constant(earlier + constant if earlier else constant)
            _check_size(len(totals))
        return cls(tuple(term for term in totals.items() if term[1]))

    @classmethod
    def number(cls, value: Fraction | int) -> "Polynomial":
        return cls((((), checked_constant(Fraction(value))),) if value else ())

    @classmethod
    def parameter(cls, name: str) -> "Polynomial":
        return cls((((Factor(name, 1, 0),), Fraction(1)),))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(f.parameter for monomial, _ in self.terms for f in monomial))

    @property
    def constant(self) -> Fraction | None:
        """The value, if no parameter takes part."""
        return None if self.names else sum((constant for _, constant in self.terms), Fraction())

    @property
    def name(self) -> str | None:
        """The parameter, if the polynomial is nothing but one."""
        match self.terms:
            case [[[[name, 1, 0]], 1]]:
                return name
        return None

    @property
    def in_branch_form(self) -> bool:
        return all(constant > 0 for _, constant in self.terms)

    def __neg__(self) -> "Polynomial":
        return Polynomial(tuple((monomial, -constant) for monomial, constant in self.terms))

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        return Polynomial.of(
            (merged(left + right), a * b) for left, a in self.terms for right, b in other.terms
        )

    def complement(self) -> "Polynomial":
        return self._complement

    @cached_property
    def _complement(self) -> "Polynomial":
        if name := self.name:
            return Polynomial((((Factor(name, 0, 1),), Fraction(1)),))
        return add([ONE, -self])

    def substitute(self, values: Mapping[str, "Polynomial"]) -> "Polynomial":
        """Replace parameters by polynomials."""
        if not any(f.parameter in values for monomial, _ in self.terms for f in monomial):
            return self
        return Polynomial.of(new for term in self.terms for new in _substituted(term, values).terms)


def _substituted(term: Term, values: Mapping[str, Polynomial]) -> Polynomial:
    monomial, constant = term
    kept = tuple(factor for factor in monomial if factor.parameter not in values)
    parts = [Polynomial(((kept, constant),))]
    for name, power, complement_power in monomial:
        if name in values:
            parts += [values[name]] * power
            parts += [values[name].complement()] * complement_power if complement_power else []
    return product(parts)


def value_at(term: Term, point: Mapping[str, float]) -> float:
    monomial, constant = term
    return float(constant) * prod(point[n] ** p * (1 - point[n]) ** q for n, p, q in monomial)


def written_factors(monomial: Monomial, minus: str = "-") -> list[str]:
    """Such as `u^2` and `(1 - c)`."""
    return [
        base if power == 1 else f"{base}^{power}"
        for name, *powers in monomial
        for base, power in zip([name, f"(1 {minus} {name})"], powers, strict=True)
        if power
    ]


def checked_constant(value: Fraction) -> Fraction:
    if abs(value.numerator) >= _LARGEST or value.denominator >= _LARGEST:
        raise LimitError(f"a constant is past the limit of {MAX_DIGITS} digits.")
    return value


def _check_size(branches: int) -> None:
    check_limit(branches, MAX_BRANCHES, "branches", "the expression")


ONE = Polynomial.number(1)


def add(parts: Iterable[Polynomial]) -> Polynomial:
    """Sum polynomials, and rewrite differences into branch form where that is possible."""
    total = Polynomial.of(term for part in parts for term in part.terms)
    return total if total.in_branch_form else _without_differences(total) or total


def product(parts: Sequence[Polynomial]) -> Polynomial:
    """Multiply polynomials. A product that must be too large is refused before it is begun."""
    if len(parts) == 1:
        return parts[0]
    if not all(part.terms for part in parts):
        return Polynomial(())
    sums = [part for part in parts if len(part.terms) > 1]
    # Sums that share no parameter cannot merge any of their products.
    seen: set[str] = set()
    least = 1
    for part in sums:
        if seen.isdisjoint(part.names):
            seen.update(part.names)
            least *= len(part.terms)
            _check_size(least)
    factors: list[Factor] = []
    constant = Fraction(1)
    for monomial, own in (part.terms[0] for part in parts if len(part.terms) == 1):
        spend(len(monomial) + (1 if own == 1 else _STEPS_PER_TERM))
        factors += monomial
        constant = constant if own == 1 else checked_constant(constant * own)
    total = Polynomial(((merged(factors), constant),))
    for part in sums:
        total *= part
    return total


def merged(factors: Iterable[Factor]) -> Monomial:
    """Multiply factors: one for each parameter, sorted by name."""
    found: dict[str, Factor] = {}
    depth = 0
    for factor in factors:
        name, p, q = factor
        depth += p + q
        if earlier := found.get(name):
            factor = Factor(name, p + earlier.power, q + earlier.complement_power)
            if max(factor.power, factor.complement_power) > MAX_POWER:
                raise LimitError(f'the power of "{name}" is past the limit of {MAX_POWER}.')
        if p or q:
            found[name] = factor
    check_limit(depth, MAX_FACTORS, "factors", "a branch")
    return tuple(sorted(found.values()))


def _without_differences(polynomial: Polynomial) -> Polynomial | None:
    """Split on one parameter at a time, as a tree does: 1 - a*b is (1 - a) + a*(1 - b)."""
    finished: list[Term] = []
    pending: list[tuple[Monomial, Polynomial]] = [((), polynomial)]
    while pending:
        _check_size(len(finished) + len(pending))
        path, rest = pending.pop()
        spend(len(path) + _STEPS_PER_TERM)
        if rest.in_branch_form:
            finished += (Polynomial(((path, Fraction(1)),)) * rest).terms
            continue
        subtracted = Counter(f.parameter for m, c in rest.terms if c < 0 for f in m)
        if not (subtracted or rest.names):
            return None
        name = subtracted.most_common(1)[0][0] if subtracted else rest.names[0]
        pending += [(merged([*path, f]), part) for f, part in _split(rest, name).items()]
    return Polynomial.of(finished)


def _split(polynomial: Polynomial, name: str) -> dict[Factor, Polynomial]:
    """Raise all terms to one degree in `name`, by factors of p + (1 - p), and group them."""
    powers = [
        next(((p, q) for other, p, q in monomial if other == name), (0, 0))
        for monomial, _ in polynomial.terms
    ]
    degree = max(p + q for p, q in powers)
    if degree > MAX_POWER:
        raise LimitError(f'the power of "{name}" is past the limit of {MAX_POWER}.')
    groups: dict[Factor, list[Term]] = defaultdict(list)
    for (monomial, constant), (p, q) in zip(polynomial.terms, powers, strict=True):
        others = tuple(factor for factor in monomial if factor.parameter != name)
        missing = degree - p - q
        spend((missing + 1) * _STEPS_PER_TERM)
        for extra in range(missing + 1):
            factor = Factor(name, p + extra, q + missing - extra)
            groups[factor].append((others, constant * comb(missing, extra)))
    return {factor: Polynomial.of(terms) for factor, terms in groups.items()}
