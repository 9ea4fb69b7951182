"""A model's trees spelled out, as the readable program shows them."""

from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptstan.model import Branch, Model
from mptstan.stan.identifiers import Namespace


class Parameter(NamedTuple):
    name: str
    variable: str
    complement: str | None
    column: int


class Product(NamedTuple):
    constant: Fraction
    factors: list[tuple[str, int]]
    """Variables and their powers."""
    label: str | None


class Category(NamedTuple):
    variable: str
    column: int
    branches: list[Product]
    parameters: list[Parameter]
    """Those that its branches use."""


class Tree(NamedTuple):
    name: str
    categories: list[Category]


class Spelled(NamedTuple):
    parameters: list[Parameter]
    trees: list[Tree]


def spell(model: Model, columns: Sequence[int], taken: Collection[str]) -> Spelled:
    """Name a Stan variable for each parameter and category, avoiding those that are `taken`."""
    names = Namespace(taken)
    variables = {name: names.add(name) for name in model.parameters}
    negated = {f.parameter for b in model.branches for f in b.factors if f.complement_power}
    complements = {n: names.add(f"not_{v}") for n, v in variables.items() if n in negated}

    parameters = [
        Parameter(name, variable, complements.get(name), column)
        for column, (name, variable) in enumerate(variables.items(), 1)
    ]

    def product(branch: Branch) -> Product:
        order = {name: k for k, name in enumerate(model.parameters)}
        factors = [
            (variable[name], power)
            for name, *powers in sorted(branch.factors, key=lambda factor: order[factor.parameter])
            for variable, power in zip([variables, complements], powers, strict=True)
            if power
        ]
        return Product(branch.constant, factors, branch.label)

    branches: dict[tuple[str, str], list[Product]] = {cell: [] for cell in model.cells}
    for branch in model.branches:
        branches[branch.tree, branch.category].append(product(branch))
    uses = Counter(category for _, category in model.cells)
    trees = {tree: Tree(tree, []) for tree in model.trees}
    for (tree, category), column in zip(model.cells, columns, strict=True):
        variable = names.add(f"p_{category}" if uses[category] == 1 else f"p_{tree}_{category}")
        products = branches[tree, category] or [Product(Fraction(0), [], None)]
        used = {factor for branch in products for factor, _ in branch.factors}
        own = [
            p if p.complement in used else p._replace(complement=None)
            for p in parameters
            if used & {p.variable, p.complement}
        ]
        trees[tree].categories.append(Category(variable, column + 1, products, own))
    return Spelled(parameters, list(trees.values()))
