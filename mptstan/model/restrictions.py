"""Restrictions, and their resolution into free parameters, definitions and orders."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from mptstan.errors import ModelError, quoted, suggestion
from mptstan.model import grammar
from mptstan.model.expression import branch_form
from mptstan.model.groups import connected
from mptstan.model.polynomial import Polynomial
from mptstan.model.problems import Problems
from mptstan.text import shortened

type Bound = str | Fraction
"""One side of an order restriction: a free parameter or a constant."""


@dataclass(frozen=True)
class Restriction:
    """A chain such as `a = b = 0.5`, `c2 = s * c1` or `g1 < g2 < g3`."""

    text: str
    sides: tuple[Polynomial, ...]
    relations: tuple[str, ...]
    place: str = field(compare=False)

    @classmethod
    def parse(cls, line: str, place: str) -> "Restriction":
        with grammar.located(place):
            children = grammar.parse(line, "restriction").children
            sides = tuple(branch_form(child) for child in children[::2])
        relations = tuple(str(relation)[0] for relation in children[1::2])
        return cls(grammar.without_comment(line), sides, relations, place)

    def renamed(self, new_name: Callable[[str], str]) -> "Restriction":
        return Restriction.parse(grammar.rename(self.text, new_name), self.place)

    def pairs(self) -> Iterator[tuple[Polynomial, str, Polynomial]]:
        for (left, right), relation in zip(pairwise(self.sides), self.relations, strict=True):
            yield left, relation, right


@dataclass(frozen=True)
class Resolution:
    """What a set of restrictions comes to, whatever their order."""

    names: tuple[str, ...]
    """The equations' parameters, then those that restrictions bring in."""
    definitions: Mapping[str, Polynomial]
    """Each parameter that is not free, in terms of the free ones."""
    orders: tuple[tuple[Bound, Bound], ...]
    """Pairs (smaller, larger)."""


def resolve(typed: Sequence[str], restrictions: Sequence[Restriction]) -> Resolution:
    """Resolve restrictions on the parameters `typed` in the equations."""
    problems = Problems()
    names = _known_names(typed, restrictions)
    known = set(names)
    usable = []
    for restriction in restrictions:
        with problems.gathered(), grammar.located(restriction.place):
            _check_form(restriction, known, typed)
            usable.append(restriction)
    equal = {n: Polynomial.parameter(to) for n, to in _kept_names(names, usable).items() if n != to}
    values = _values(usable, equal, problems)
    definitions = {name: values.get(to.name or "", to) for name, to in equal.items()} | values
    ordered = {name: definitions[name] for name in names if name in definitions}
    orders = _orders(usable, ordered, problems)
    problems.refuse()
    return Resolution(names, ordered, orders)


def _known_names(typed: Sequence[str], restrictions: Sequence[Restriction]) -> tuple[str, ...]:
    """A product with a known parameter may bring in new ones; any other new name is a typo."""
    index = {name: k for k, name in enumerate(typed)}
    products = [
        [index.setdefault(name, len(index)) for name in side.names]
        for restriction in restrictions
        if "=" in restriction.relations
        for side in restriction.sides
    ]
    names = list(index)
    groups = [group for group in connected(len(names), products) if group[0] < len(typed)]
    return (*typed, *sorted(names[k] for group in groups for k in group if k >= len(typed)))


def _check_form(restriction: Restriction, known: set[str], typed: Sequence[str]) -> None:
    names = dict.fromkeys(name for side in restriction.sides for name in side.names)
    if unknown := [name for name in names if name not in known]:
        if unknown[-1] in {"FE", "FIXED_EFFECT"} and len(unknown) == 1 < len(names):
            raise ModelError(_fixed_effect([name for name in names if name in known], unknown[0]))
        raise ModelError(
            f"the model has no parameter {shortened(quoted([name]) for name in unknown)}."
            f"{suggestion(unknown[0], typed)}\n  Its parameters are {shortened(typed) or 'none'}."
        )
    for left, relation, right in restriction.pairs():
        if relation == "=":
            target, value = (left, right) if left.name else (right, left)
            if target.name is None:
                raise ModelError('one side of "=" must be a single parameter.')
            if not value.complement().in_branch_form:
                raise ModelError(f'"{target.name}" is a probability, but this can exceed 1.')


def _fixed_effect(names: Sequence[str], word: str) -> str:
    equality = f'Shorten the line to "{" = ".join(names)}"' if names[1:] else "Remove the line"
    return (
        f'"{word}" is how TreeBUGS makes "{names[-1]}" the same for all people. Here that is an '
        f'option of the family.\n  {equality}, and use Hierarchical(shared="{names[-1]}"), '
        f"or --shared {names[-1]} on the command line."
    )


def _kept_names(names: Sequence[str], restrictions: Sequence[Restriction]) -> dict[str, str]:
    """Map each name to the one that its group of equal parameters keeps."""
    position = {name: index for index, name in enumerate(names)}
    links = [
        (position[left.name], position[right.name])
        for restriction in restrictions
        for left, relation, right in restriction.pairs()
        if relation == "=" and left.name and right.name and left.name != right.name
    ]
    replaced = {left for left, _ in links}
    kept: dict[str, str] = {}
    for group in connected(len(names), links):
        survivor = min(group, key=lambda member: (member in replaced, member))
        kept |= {names[member]: names[survivor] for member in group}
    return kept


def _values(
    restrictions: Sequence[Restriction], equal: Mapping[str, Polynomial], problems: Problems
) -> dict[str, Polynomial]:
    """Return the kept names that are set to a constant or a product, fully substituted."""
    given: dict[str, list[tuple[Polynomial, Restriction]]] = defaultdict(list)
    for restriction in restrictions:
        for left, relation, right in restriction.pairs():
            if relation == "=" and not (left.name and right.name):
                target, value = (left, right) if left.name else (right, left)
                with problems.gathered(), grammar.located(restriction.place):
                    name = target.substitute(equal).names[0]
                    given[name].append((value.substitute(equal), restriction))

    needs = {name: [n for value, _ in found for n in value.names] for name, found in given.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        name = error.args[1][0]
        problems.add(
            ModelError(f'{given[name][0][1].place}: "{name}" is defined in terms of itself.')
        )
        return {}
    values: dict[str, Polynomial] = {}
    for name in order:
        for value, restriction in given[name]:
            with problems.gathered(), grammar.located(restriction.place):
                resolved = value.substitute(values)
                first = values.setdefault(name, resolved)
                if first is not resolved and set(first.terms) != set(resolved.terms):
                    raise ModelError(
                        f'this contradicts "{grammar.excerpt(given[name][0][1].text)}".'
                    )
    return values


def _orders(
    restrictions: Sequence[Restriction], definitions: Mapping[str, Polynomial], problems: Problems
) -> tuple[tuple[Bound, Bound], ...]:
    pairs: dict[tuple[Bound, Bound], Restriction] = {}
    for restriction in restrictions:
        with problems.gathered(), grammar.located(restriction.place):
            pairs |= dict.fromkeys(_ordered_pairs(restriction, definitions), restriction)

    sorter: TopologicalSorter[Bound] = TopologicalSorter()
    constants = sorted({bound for pair in pairs for bound in pair if isinstance(bound, Fraction)})
    for low, high in [*pairs, *pairwise(constants)]:
        sorter.add(high, low)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = {pairs[pair].text for pair in pairwise(error.args[1]) if pair in pairs}
        texts = shortened(quoted([grammar.excerpt(text)]) for text in sorted(cycle))
        problems.add(ModelError(f"The order restrictions {texts} contradict each other."))
    return tuple(sorted(pairs, key=str))


def _ordered_pairs(
    restriction: Restriction, definitions: Mapping[str, Polynomial]
) -> Iterator[tuple[Bound, Bound]]:
    for left, relation, right in restriction.pairs():
        if relation == "=":
            continue
        sides = (left, right) if relation == "<" else (right, left)
        low, high = (_bound(side.substitute(definitions)) for side in sides)
        if isinstance(low, Fraction) and isinstance(high, Fraction):
            if low > high:
                raise ModelError(f"this cannot hold, as {low} is above {high}.")
        elif low == 1 or high == 0:
            only = f"{high} = 1" if low == 1 else f"{low} = 0"
            raise ModelError(f'this leaves only "{only}". Write that instead.')
        elif low != high:  # Orders allow ties, so equal parameters satisfy them.
            yield low, high


def _bound(side: Polynomial) -> Bound:
    bound = side.name or side.constant
    if bound is None:
        raise ModelError("an order compares free parameters or numbers, not products.")
    if isinstance(bound, Fraction) and bound > 1:
        raise ModelError(f"{float(bound):g} is not a probability.")
    return bound
