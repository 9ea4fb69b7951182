"""The immutable `Model` that every reader produces and every method reads."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mptstan import limits
from mptstan.errors import FileError, ModelError, SpecificationError, quoted, suggestion
from mptstan.files import PathLike, read_text, replace_text
from mptstan.limits import MAX_COUNT
from mptstan.model import grammar
from mptstan.model.budget import budget
from mptstan.model.collation import Cell
from mptstan.model.eqn_writer import Spelling, branch_lines, original_in, with_original
from mptstan.model.equations import Branch, Equation, restricted_branches, typed_names
from mptstan.model.evaluator import Evaluator, Floats, Ints, Polynomials
from mptstan.model.formats import parse_model
from mptstan.model.identifiability import Identifiability, identifiability
from mptstan.model.latex import latex
from mptstan.model.polynomial import Polynomial, Term
from mptstan.model.problems import Problems, check_limit
from mptstan.model.restriction_reader import read_restrictions
from mptstan.model.restrictions import Bound, Resolution, Restriction, resolve
from mptstan.model.source import lines_of
from mptstan.model.sums import checked
from mptstan.model.values import has_names, named_arrays
from mptstan.text import shortened

_WIDEST_ALIGNED = 80


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A multinomial processing tree model (Riefer & Batchelder, 1988).

    Make one with `Model.parse`, `Model.read` or a function of `mptstan.models`. Two models are
    equal when they have the same branches, parameters and restrictions, however they were typed.

    Attributes
    ----------
    equations, restrictions
        The statements as typed.
    branches
        The branches, with the restrictions applied.
    description
        The comment lines that open a `.tree` file; for a built-in model, its citation.
    notes
        What the reader had to interpret, such as rounded constants.
    """

    equations: tuple[Equation, ...]
    restrictions: tuple[Restriction, ...] = ()
    description: str = ""
    notes: tuple[str, ...] = ()
    _column_order: tuple[Cell, ...] = ()
    _resolution: Resolution = field(init=False)
    branches: tuple[Branch, ...] = field(init=False)

    def __post_init__(self) -> None:
        typed = typed_names(self.equations)
        check_limit(len(self.cells), limits.MAX_CATEGORIES, "categories", "The model")
        check_limit(len(self.restrictions), limits.MAX_RESTRICTIONS, "restrictions", "The model")
        if repeated := [name for name, n in Counter(self.categories).items() if n > 1]:
            raise ModelError(f"Two trees have a category that is written {quoted(repeated)}.")
        with budget():
            resolution = resolve(typed, self.restrictions)
            check_limit(len(resolution.names), limits.MAX_PARAMETERS, "parameters", "The model")
            branches = restricted_branches(self.equations, resolution.definitions)
        object.__setattr__(self, "_resolution", resolution)
        object.__setattr__(self, "branches", branches)

    @classmethod
    def parse(cls, text: str, *, source: str = "") -> "Model":
        """Parse the `.tree` language, EQN or MPTinR's easy format.

        `source` names the text in errors. One error lists all the faults that are found.
        """
        original = original_in(text) if isinstance(text, str) else ""
        if original:
            written = [" ".join(line.text.split()) for line in lines_of(text, source)[1:]]
            with suppress(ModelError):
                model = cls._parsed(original, source)
                if not model.orders and written == branch_lines(model.branches, model._spelling):
                    return replace(model, _column_order=model._spelling.column_order())
        model = cls._parsed(text, source)
        if not original:
            return model
        note = "The branches differ from the model in the file's comments. The branches are read."
        return replace(model, notes=(*model.notes, note))

    @classmethod
    def _parsed(cls, text: str, source: str) -> "Model":
        found = parse_model(text, source)
        statements = tuple(found.equations), tuple(found.restrictions)
        return cls(*statements, found.description, tuple(found.notes), found.column_order)

    @classmethod
    def read(cls, path: PathLike) -> "Model":
        """Read a file in any format of `parse`, whatever its suffix."""
        return cls.parse(read_text(path), source=str(path))

    @cached_property
    def trees(self) -> tuple[str, ...]:
        """The trees' names, in the order of the equations."""
        return tuple(dict.fromkeys(equation.tree for equation in self.equations))

    @cached_property
    def cells(self) -> tuple[tuple[str, str], ...]:
        """Each category as a pair (tree, category), tree by tree."""
        position = {tree: index for index, tree in enumerate(self.trees)}
        return tuple(sorted(self._typed_cells, key=lambda cell: position[cell[0]]))

    @property
    def _typed_cells(self) -> tuple[Cell, ...]:
        """In the order of the lines, in which trees may take turns."""
        return tuple(dict.fromkeys((line.tree, line.category) for line in self.equations))

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """Each category as `tree.category`, tree by tree."""
        return tuple(f"{tree}.{category}" for tree, category in self.cells)

    @cached_property
    def unnamed_columns(self) -> tuple[str, ...]:
        """The `categories` in the order that MPTinR assumes for a table without names.

        That is the order of the lines, but for an EQN file, whose labels it sorts.
        """
        cells = self._column_order or self._typed_cells
        return tuple(f"{tree}.{category}" for tree, category in cells)

    @property
    def eqn_labels(self) -> Mapping[str, str]:
        """The label that `to_eqn` writes for each of the `categories`. No two are the same."""
        return dict(zip(self.categories, self._spelling.cells.values(), strict=True))

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling.of(self.cells, self.parameters)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The free parameters."""
        return tuple(name for name in self.all_parameters if name not in self.definitions)

    @property
    def all_parameters(self) -> tuple[str, ...]:
        """The free and the restricted parameters."""
        return self._resolution.names

    @property
    def definitions(self) -> Mapping[str, Polynomial]:
        """Each restricted parameter in terms of the free ones."""
        return MappingProxyType(self._resolution.definitions)

    @property
    def orders(self) -> tuple[tuple[Bound, Bound], ...]:
        """The order restrictions, as pairs (smaller, larger) of free parameters or constants."""
        return self._resolution.orders

    @cached_property
    def category_polynomials(self) -> tuple[Polynomial, ...]:
        """Each category's branches, added up."""
        terms: dict[tuple[str, str], list[Term]] = {cell: [] for cell in self.cells}
        for branch in self.branches:
            terms[branch.tree, branch.category].append((branch.factors, branch.constant))
        return tuple(Polynomial.of(found) for found in terms.values())

    @cached_property
    def evaluator(self) -> Evaluator:
        """Probabilities, derivatives and simulation on arrays."""
        position = {tree: index for index, tree in enumerate(self.trees)}
        polynomials = Polynomials.of(self.category_polynomials, self.parameters)
        return Evaluator(polynomials, [position[tree] for tree, _ in self.cells])

    @cached_property
    def expand(self) -> Polynomials:
        """Map an array of the free parameters (..., parameters) to one of `all_parameters`."""
        definitions = self.definitions
        values = [definitions.get(n) or Polynomial.parameter(n) for n in self.all_parameters]
        return Polynomials.of(values, self.parameters)

    def restrict(self, *restrictions: PathLike | Iterable[str]) -> "Model":
        """Return the model with further restrictions. Their order does not matter.

        Parameters
        ----------
        *restrictions
            Text such as `"a = u"`, `"c2 = s * c1"` or `"c = 0.5; g1 < g2"`, lists of it, or the
            path of a file with one restriction per line.
        """
        problems = Problems()
        combined = dict.fromkeys([*self.restrictions, *read_restrictions(restrictions, problems)])
        with problems.gathered():
            model = replace(self, restrictions=tuple(combined))
        problems.refuse()
        return model

    def replicate(self, levels: Iterable[object], shared: Iterable[str] = ()) -> "Model":
        """Return one copy of the trees for each group or condition.

        Trees and parameters get the level as a suffix (`pairs_young`, `c_young`), and
        restrictions hold within each copy.

        Parameters
        ----------
        levels
            Names of the groups or conditions.
        shared
            Parameters that all copies have in common. They keep their names.
        """
        suffixes = [unicodedata.normalize("NFC", str(level)) for level in _listed(levels)]
        if not suffixes or len(set(suffixes)) < len(suffixes):
            raise ModelError(f"replicate needs distinct levels, but got [{quoted(suffixes)}].")
        if unfit := [ascii(suffix) for suffix in suffixes if not grammar.can_be_quoted(suffix)]:
            raise ModelError(f"A level cannot hold a backtick or a line break, as {unfit[0]} does.")
        check_limit(
            len(self.branches) * len(suffixes), limits.MAX_BRANCHES, "branches", "The model"
        )
        common = set(_listed(shared))
        self._check_names(common, self.all_parameters, "parameter")
        definitions = self.definitions
        common |= {n for name in common if name in definitions for n in definitions[name].names}
        copied = [name for name in self.all_parameters if name not in common]
        for names in ([*common, *_suffixed(copied, suffixes)], _suffixed(self.trees, suffixes)):
            if clashes := [name for name, n in Counter(names).items() if n > 1]:
                raise ModelError(f"replicate would use the name {quoted(clashes)} twice.")

        equations, restrictions = [], []
        problems = Problems()
        with budget():
            for suffix in suffixes:
                new = {n: n if n in common else f"{n}_{suffix}" for n in self.all_parameters}
                rename = new.__getitem__
                equations += [e.renamed(f"{e.tree}_{suffix}", rename) for e in self.equations]
                restrictions += [r.renamed(rename) for r in self.restrictions]
            exact, notes = checked(equations, problems)
        problems.refuse()
        order = tuple((f"{t}_{suffix}", c) for suffix in suffixes for t, c in self._column_order)
        return Model(exact, tuple(dict.fromkeys(restrictions)), self.description, notes, order)

    def theta(self, values: Mapping[str, ArrayLike]) -> Floats:
        """Stack values of the free parameters into one array (..., parameters), checking them."""
        given = named_arrays(values, "parameter values")
        self._check_names(given, self.all_parameters, "parameter")
        if missing := [name for name in self.parameters if name not in given]:
            raise SpecificationError(f"No value is given for the parameter {quoted(missing)}.")
        if bad := [name for name, x in given.items() if not ((x >= 0) & (x <= 1)).all()]:
            raise SpecificationError(f"The value of {quoted(bad)} is not between 0 and 1.")
        shape = np.broadcast_shapes(*(value.shape for value in given.values()))
        theta = np.empty((*shape, len(self.parameters)))
        for k, name in enumerate(self.parameters):
            theta[..., k] = given[name]
        if restricted := given.keys() - set(self.parameters):
            implied = dict(zip(self.all_parameters, _unstack(self.expand(theta)), strict=True))
            if bad := [n for n in sorted(restricted) if not np.allclose(given[n], implied[n])]:
                raise SpecificationError(f"The value of {quoted(bad)} breaks the restrictions.")
        for pair in self.orders:
            low, high = (given[b] if isinstance(b, str) else float(b) for b in pair)
            if np.any(low > high):
                raise SpecificationError(f"The values break the order {pair[0]} < {pair[1]}.")
        return theta

    def trials(self, trials: ArrayLike | Mapping[str, ArrayLike], most: int = MAX_COUNT) -> Ints:
        """Stack numbers of trials, the same for each tree or given by tree, into (..., trees)."""
        given: Any = trials
        # A Series may be indexed by trees, or hold a number for each person.
        named = isinstance(given, Mapping) or (
            has_names(given) and not set(self.trees).isdisjoint(given.keys())
        )
        by_tree = named_arrays(
            given if named else dict.fromkeys(self.trees, given), "numbers of trials"
        )
        self._check_names(by_tree, self.trees, "tree")
        if missing := [tree for tree in self.trees if tree not in by_tree]:
            raise SpecificationError(f"No number of trials is given for tree {quoted(missing)}.")
        totals = np.stack(np.broadcast_arrays(*(by_tree[tree] for tree in self.trees)), axis=-1)
        if not np.all((totals >= 0) & (totals <= most) & (totals == np.round(totals))):
            raise SpecificationError(
                f"Numbers of trials must be whole, 0 or more, and at most {most:,}."
            )
        return np.asarray(totals, dtype=np.int64)

    def probabilities(self, values: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """Return each category's probability. Values may be arrays, which broadcast."""
        probabilities = self.evaluator.probabilities(self.theta(values))
        return dict(zip(self.categories, _unstack(probabilities), strict=True))

    def simulate(
        self,
        values: Mapping[str, ArrayLike],
        trials: ArrayLike | Mapping[str, ArrayLike],
        *,
        seed: int | np.random.Generator | None = None,
    ) -> dict[str, Ints]:
        """Draw counts by category. With a value per person, `pandas.DataFrame` makes the table.

        Parameters
        ----------
        values
            The free parameters: numbers, or arrays that broadcast.
        trials
            Trials in each tree, or a mapping from tree to trials.
        seed
            Makes the counts repeatable.
        """
        rng = np.random.default_rng(seed)
        theta, totals = self.theta(values), self.trials(trials)
        named_arrays({"values": theta.sum(axis=-1), "trials": totals[..., 0]}, "values and trials")
        counts = self.evaluator.simulate(theta, totals, rng)
        return dict(zip(self.categories, _unstack(counts), strict=True))

    def identifiability(self, trees: Iterable[str] | None = None) -> Identifiability:
        """Check whether data, from all trees or from `trees` alone, determine the parameters."""
        chosen = set(self.trees if trees is None else _listed(trees))
        self._check_names(chosen, self.trees, "tree")
        categories = zip(self.cells, self.category_polynomials, strict=True)
        return identifiability(
            (p for (tree, _), p in categories if tree in chosen), self.parameters
        )

    def write(self, path: PathLike) -> tuple[str, ...]:
        """Write a `.tree`, `.eqn` or `.tex` file, according to the path's suffix.

        Returns
        -------
        tuple of str
            What differs in the file: names that other programs could not read, restrictions that
            were put in, or the order of `unnamed_columns`.
        """
        writers = {".tree": self.to_tree, ".eqn": self.to_eqn, ".tex": self.to_latex}
        suffix = Path(path).suffix.lower()
        if suffix not in writers:
            raise FileError(f"{path}: the name of a model's file ends in .tree, .eqn or .tex.")
        replace_text(path, writers[suffix]())
        return () if suffix == ".tex" else tuple(self._differences(eqn=suffix == ".eqn"))

    def _differences(self, eqn: bool) -> Iterable[str]:
        if eqn and (changes := self._spelling.changes()):
            yield f"For the R packages, the file writes {shortened(changes, most=12)}."
        if eqn and self.definitions:
            yield "The restrictions are put into the branches. Do not give them again."
        cells = self._spelling.column_order() if eqn else self._typed_cells
        if (order := tuple(map(".".join, cells))) != self.unnamed_columns:
            yield f"With this file, a table without a header has another order: {shortened(order)}."

    def to_eqn(self) -> str:
        """Write the branches in the EQN format, with equalities and constants put in.

        `Model.parse` reads it back. What EQN cannot hold, such as labels, follows in comments.
        A model with an order restriction is refused, as other programs would ignore that.
        """
        if self.orders:
            low, high = self.orders[0]
            raise ModelError(
                f"The EQN format cannot hold the order restriction {low} < {high}.\n"
                "  Write a .tree file; or write the model without its orders, and give those to "
                'the other program; or state each as a product, as in "g1 = s * g2".'
            )
        lines = branch_lines(self.branches, self._spelling)
        text = "\n".join([str(len(lines)), *lines]) + "\n"
        if not self.restrictions and not self._spelling.changes():
            with suppress(ModelError):
                if Model.parse(text) == self:
                    return text
        return with_original(text, self.to_tree())

    def to_latex(self) -> str:
        """Write the equations and restrictions as an `align*` environment, for `amsmath`."""
        categories = dict(zip(self.cells, self.category_polynomials, strict=True))
        return latex(categories, self.definitions, self.orders, self.all_parameters)

    def to_text(self) -> str:
        """The same as `to_tree`."""
        return self.to_tree()

    def to_tree(self) -> str:
        """Write the model in the `.tree` language. `Model.parse` reads it back."""
        cells = [grammar.quote_cell(line.tree, line.category) for line in self.equations]
        width = min(max(map(len, cells)), _WIDEST_ALIGNED)
        lines = [f"# {line}".rstrip() for line in self.description.splitlines()]
        lines += [f"{c:{width}} = {e.text}" for c, e in zip(cells, self.equations, strict=True)]
        lines += sorted(grammar.restriction_line(r.text) for r in self.restrictions)
        return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        return f"{self.to_tree()}# Free parameters: {', '.join(self.parameters) or 'none'}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        definitions = tuple((name, frozenset(p.terms)) for name, p in self.definitions.items())
        return self.cells, self.parameters, self.branches, definitions, self.orders

    @staticmethod
    def _check_names(names: Iterable[str], known: Sequence[str], kind: str) -> None:
        for name in sorted(set(names) - set(known)):
            raise ModelError(f'The model has no {kind} "{name}".{suggestion(name, known)}')


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise SpecificationError(
            f"The model must be a Model, not a {type(model).__name__}. Make one with "
            "Model.read(path), Model.parse(text) or a call such as models.pair_clustering()."
        )


def _listed[T](items: Iterable[T]) -> list[T]:
    """Take a lone string for one item, not for its letters."""
    if not isinstance(items, Iterable):
        raise ModelError(f'Give a list of names, such as ["a", "b"], not {items!r}.')
    return [items] if isinstance(items, str) else list(items)  # type: ignore[list-item]


def _suffixed(names: Iterable[str], suffixes: Sequence[str]) -> list[str]:
    return [f"{name}_{suffix}" for name in names for suffix in suffixes]


def _unstack[A: np.ndarray](array: A) -> list[A]:
    return list(np.moveaxis(array, -1, 0))
