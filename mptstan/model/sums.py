"""The check that each tree sums to one, and the rule for rounded constants."""

import random
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import fsum, isqrt

from mptstan.errors import ModelError, suggestion
from mptstan.model import grammar
from mptstan.model.equations import Equation, by_tree, typed_names
from mptstan.model.expression import exact_number
from mptstan.model.polynomial import Factor, value_at
from mptstan.model.problems import Problems
from mptstan.text import shortened

_PRIME = 2**127 - 1
_SIMPLE_DENOMINATOR = 12


def sums_to_one(equations: Sequence[Equation]) -> bool:
    """Test the identity in exact arithmetic, at a generic point modulo a large prime.

    Expanding would take exponential time. Another polynomial passes with a probability of its
    degree over the prime, about 1e-36 (Schwartz, 1980).
    """
    generator = random.Random(0)
    point: dict[str, int] = defaultdict(lambda: generator.randrange(_PRIME))

    @cache
    def residue(factor: Factor) -> int:
        name, p, q = factor
        return pow(point[name], p, _PRIME) * pow(1 - point[name], q, _PRIME) % _PRIME

    # Cross-multiplying needs no inverses.
    numerator, denominator = 0, 1
    for equation in equations:
        for monomial, constant in equation.polynomial.terms:
            value = constant.numerator
            for factor in monomial:
                value = value * residue(factor) % _PRIME
            numerator = (numerator * constant.denominator + value * denominator) % _PRIME
            denominator = denominator * constant.denominator % _PRIME
    return numerator == denominator != 0


def checked(
    equations: Sequence[Equation], problems: Problems, hint: str = ""
) -> tuple[tuple[Equation, ...], tuple[str, ...]]:
    """Return the equations with rounded constants made exact, and a note for each such tree.

    Each tree that does not sum to one adds to `problems`, with the `hint`.
    """
    mended: dict[int, Equation] = {}
    notes = []
    for tree, lines in by_tree(equations).items():
        if sums_to_one(lines):
            continue
        with problems.gathered(), grammar.located(lines[0].place):
            exact, changes = _without_rounding(lines)
            if not changes or not sums_to_one(exact):
                raise ModelError(_sum_message(tree, lines) + hint)
            mended |= {id(line): new for line, new in zip(lines, exact, strict=True)}
            read = shortened(changes, " and ")
            notes.append(f'Tree "{tree}" sums to 1 only with {read}, so it is read so.')
    return tuple(mended.get(id(line), line) for line in equations), tuple(notes)


def _without_rounding(lines: Sequence[Equation]) -> tuple[list[Equation], list[str]]:
    numbers = {number for line in lines for number in grammar.numbers(line.text)}
    simple = {number: _unrounded(number) for number in sorted(numbers)}
    changes = [f"{n} as {value}" for n, value in simple.items() if value != exact_number(n)]
    return [line.reread(simple.__getitem__) for line in lines if changes], changes


def _unrounded(number: str) -> Fraction:
    """Read .33, .333 or .334 as 1/3: a simple fraction within one unit of the last digit."""
    value = exact_number(number)
    digits = number.partition(".")[2]
    if len(digits) < 2 or not digits.isdigit():
        return value
    scale = 10 ** len(digits)
    # With more digits, a larger denominator is still no coincidence.
    simple = value.limit_denominator(max(_SIMPLE_DENOMINATOR, isqrt(scale) // 3))
    return simple if 0 < simple < 1 and abs(simple - value) * scale < 1 else value


def _sum_message(tree: str, lines: Sequence[Equation]) -> str:
    names = typed_names(lines)
    generator = random.Random(0)
    point = dict.fromkeys(names, 0.5)
    for _ in range(5):
        if (total := f"{_total(lines, point):.15g}") != "1":
            break
        point = {name: generator.randrange(1, 1000) / 1000 for name in names}
    else:
        total = "nearly 1"
    values = shortened((f"{name} = {value:g}" for name, value in point.items()), most=12)
    return (
        f'the categories of tree "{tree}" do not sum to 1.\n'
        f"  {f'At {values} they' if names else 'They'} sum to {total}. {_likely_cause(lines)}"
    )


def _likely_cause(lines: Sequence[Equation]) -> str:
    """In a whole tree each parameter occurs both as `p` and as `1 - p`."""
    uses = [(f, line) for line in lines for monomial, _ in line.polynomial.terms for f in monomial]
    plain = {factor.parameter for factor, _ in uses if factor.power}
    paired = plain & {factor.parameter for factor, _ in uses if factor.complement_power}
    for (name, _, _), line in uses:
        if name not in paired:
            missing = f"(1 - {name})" if name in plain else name
            others = [other for other in typed_names(lines) if other != name]
            return (
                f'Is a branch missing, or a name mistyped?\n  No branch has "{missing}", the '
                f"counterpart of a factor in {line.place.rpartition(', ')[2].lower()}."
                f"{suggestion(name, others)}"
            )
    return "Is a branch or a factor missing?"


def _total(lines: Sequence[Equation], point: dict[str, float]) -> float:
    return fsum(value_at(term, point) for line in lines for term in line.polynomial.terms)
