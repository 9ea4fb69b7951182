"""What every version estimates, and from which people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from mptstan.errors import DataError, SpecificationError, suggestion
from mptstan.families.rows import Rows
from mptstan.io import Counts
from mptstan.model import Floats, Model
from mptstan.model.naming import MAIN, Naming
from mptstan.results.quantities import evaluate

MAX_LEVELS = 10


@dataclass(frozen=True)
class Quantity:
    """A parameter's population mean, or its difference from another one's or from a number."""

    label: str
    left: str
    right: str | float | None = None

    def at(self, level: str) -> "Quantity":
        """Return the quantity in one copy of a replicated model."""
        right = f"{self.right}_{level}" if isinstance(self.right, str) else self.right
        return Quantity(label_at(self.label, level), f"{self.left}_{level}", right)


@dataclass(frozen=True, eq=False)
class Sample:
    """People who are fitted together. `table` has a row for each, indexed by their ids."""

    name: str
    model: Model
    table: pd.DataFrame
    quantities: Sequence[Quantity]

    @property
    def id(self) -> str:
        return str(self.table.index.name)


@dataclass(frozen=True)
class Study:
    """Samples of different people, and the quantities that are compared between them."""

    samples: Sequence[Sample]
    between: Sequence[tuple[str, str, str]]
    """A difference's label, and those of its two sides."""
    notes: Sequence[str]

    @classmethod
    def of(
        cls,
        model: Model,
        counts: Counts,
        id: str | None,
        by: str | None,
        differences: Sequence[str],
    ) -> "Study":
        """Split groups of people into samples; give conditions a copy of the trees each."""
        names = Naming({MAIN: model}).varying
        own = [Quantity(name, name) for name in names]
        own += [_difference(model, text) for text in dict.fromkeys(differences)]
        rows = Rows.of(counts, id, {} if by is None else {by: counts.table.labels(by)})

        def table(model: Model, values: np.ndarray) -> pd.DataFrame:
            frame = pd.DataFrame(values, rows.ids, model.categories)
            return frame[frame.any(axis=1)]

        if by is None:
            return cls([Sample("", model, table(model, rows.counts), own)], [], rows.notes)

        level, found = pd.factorize(rows.predictors[by])
        levels = [str(name) for name in found]
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise DataError(
                f"{counts.table.source}: by needs a column with 2 to {MAX_LEVELS} levels, "
                f'and "{by}" has {len(levels):,}.'
            )
        wide = np.zeros((rows.n_people, len(levels), len(model.categories)), dtype=np.int64)
        wide[rows.person, level] = rows.counts
        pairs = [
            (label_at(name, f"{first} - {second}"), name, first, second)
            for name in names
            for first, second in combinations(levels, 2)
        ]
        if rows.within:
            copies = model.replicate(levels)
            quantities = [quantity.at(name) for quantity in own for name in levels]
            quantities += [Quantity(x, f"{name}_{a}", f"{name}_{b}") for x, name, a, b in pairs]
            together = table(copies, wide.reshape(rows.n_people, -1))
            return cls([Sample("", copies, together, quantities)], [], rows.notes)
        samples = [
            Sample(
                name,
                model,
                table(model, wide[:, k]),
                [replace(quantity, label=label_at(quantity.label, name)) for quantity in own],
            )
            for k, name in enumerate(levels)
        ]
        between = [(x, label_at(name, a), label_at(name, b)) for x, name, a, b in pairs]
        return cls(samples, between, rows.notes)

    @property
    def is_difference(self) -> dict[str, bool]:
        """Every quantity's label, the parameters first."""
        rows = zip(*(sample.quantities for sample in self.samples), strict=True)
        found = {quantity.label: quantity.right is not None for row in rows for quantity in row}
        found |= {label: True for label, _, _ in self.between}
        return dict(sorted(found.items(), key=lambda item: item[1]))


def label_at(label: str, level: str) -> str:
    return f"{label} [{level}]" if level else label


def _difference(model: Model, text: str) -> Quantity:
    """Read "a - b" or "a - 0.5", from its values at 0, the unit vectors and one more point."""
    naming = Naming({MAIN: model})
    names = naming.varying
    anywhere = 1 / np.sqrt(np.arange(len(names)) + 2)
    points = np.vstack([np.zeros(len(names)), np.eye(len(names)), anywhere])

    def look_up(name: str) -> Floats:
        if name not in naming.all:
            raise SpecificationError(
                f'The model has no parameter "{name}".{suggestion(name, naming.all)}'
            )
        return naming.value_of(name, points)

    with np.errstate(all="ignore"):
        values = np.broadcast_to(evaluate(text, look_up), len(points))
        offset, weights = values[0], (values[1:-1] - values[0]).round(9)
        linear = np.isclose(values[-1], offset + weights @ anywhere)
    left, right = names[weights.argmax()], names[weights.argmin()]
    used = sorted(weights[weights != 0])
    if linear and used == [-1, 1] and offset == 0:
        return Quantity(text, left, right)
    if linear and used == [1] and -1 < offset < 0:
        return Quantity(text, left, -float(offset))
    raise SpecificationError(
        f'"{text}" is no difference between two parameters that can differ, as in "a - b", or '
        'between one and a probability, as in "g - 0.5".'
    )
