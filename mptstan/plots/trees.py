"""Tree diagrams."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

from mptstan.errors import SpecificationError
from mptstan.model import Model
from mptstan.model.equations import by_tree
from mptstan.model.polynomial import Term, value_at, written_factors
from mptstan.plots.forks import Node, forks
from mptstan.plots.reading import known, typical_values
from mptstan.plots.style import UNLABELLED, axes, plain, series
from mptstan.results import Fit
from mptstan.results.access import naming_of

MAX_BRANCHES = 1000
# In points
_FONT = 9.0
_ROW = 17.0
_GAP = 7.0
_PAGE_WIDTH = 820.0


def tree(
    model: Model | Fit,
    values: Mapping[str, float] | pd.Series | None = None,
    *,
    trees: Iterable[str] | None = None,
    component: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's trees, with each labelled branch in its label's colour.

    Parameters
    ----------
    model
        A model, or a Bayesian fit. A fit writes its estimates on the edges: those of the median
        person, or without a group level the average of the people.
    values
        Values of the free parameters to write on the edges, such as an ML fit's `estimates`.
    trees
        The trees to draw. Default: all.
    component
        Of a mixture's fit, the component to draw. Default: the first.
    ax
        Where to draw. The text shrinks if the trees need more room.
    """
    edge_values = None
    if not isinstance(model, Model):
        fit, models = model, naming_of(model).models
        component = known(component or next(iter(models)), models, "component")
        model, edge_values = models[component], typical_values(fit, component)
    if values is not None:
        edge_values = _expanded(model, dict(values))
    equations = by_tree(model.equations)
    names = [trees] if isinstance(trees, str) else list(trees or model.trees)
    chosen = {name: equations[known(name, model.trees, "tree")] for name in names}
    n_branches = sum(len(e.polynomial.terms) for lines in chosen.values() for e in lines)
    if n_branches > MAX_BRANCHES:
        raise SpecificationError(
            f"A diagram holds up to {MAX_BRANCHES:,} branches, and these trees have "
            f"{n_branches:,}. Choose some with trees=."
        )
    looks = label_looks(model)
    drawings = [_Drawing(name, forks(lines), edge_values, looks) for name, lines in chosen.items()]
    corners, width, height = _arrange(drawings)

    ax = axes(ax, (width / 72 + 0.1, height / 72 + 0.1))
    ax.set_axis_off()
    ax.set(xlim=(0, width), ylim=(height, 0))
    room = np.array(ax.figure.bbox.size) * 72 / ax.figure.dpi
    # A layout engine is going to spread lone axes over the whole figure.
    if ax.figure.axes != [ax] or not ax.figure.get_layout_engine():
        room *= ax.get_position(original=True).size
    scale = min(1, room[0] / width, room[1] / height)
    for drawing, corner in zip(drawings, corners, strict=True):
        drawing.draw(ax, corner, scale)
    return ax


def label_looks(model: Model) -> dict[str, dict[str, Any]]:
    """Give each branch label the colour and marker that it has in every figure."""
    labels = dict.fromkeys(e.label for e in model.equations if e.label)
    return {label: series(number) for number, label in enumerate(labels)}


def _expanded(model: Model, values: Mapping[Any, float]) -> dict[str, float]:
    """Add the restricted parameters. An undetermined estimate, and what it enters, stays NaN."""
    free = {name: x for name, x in values.items() if name not in model.definitions}
    theta = model.theta({name: 0.5 if math.isnan(x) else x for name, x in free.items()})
    theta[[math.isnan(free[name]) for name in model.parameters]] = np.nan
    return dict(zip(model.all_parameters, model.expand(theta).tolist(), strict=True))


@dataclass
class _Drawing:
    """One tree, laid out in points from its top left corner."""

    name: str
    root: Node
    values: Mapping[str, float] | None
    looks: Mapping[str, dict[str, Any]]
    lines: list[tuple[list[tuple[float, float]], str | None]] = field(default_factory=list)
    texts: list[tuple[float, float, str, dict[str, Any]]] = field(default_factory=list)
    leaves: list[tuple[float, str | None]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.columns = np.cumsum([_GAP, *self._column_widths()])
        equations = list(self.root.leaves())
        self.marks = self.columns[-1] + 2 * _GAP + max(_width(e.category) for e in equations)
        labels = [2 * _GAP + _width(e.label) for e in equations if e.label]
        self.width = max(self.marks + max(labels, default=0), 1.15 * _width(self.name)) + 2 * _GAP
        self.height = (len(equations) + 1.7) * _ROW
        self.texts.append((0, 0.5 * _ROW, self.name, {"weight": "bold"}))
        y = self._place(self.root, 0)
        self.lines.append(([(0, y), (_GAP, y)], None))

    def _column_widths(self) -> list[float]:
        widths, level = [], self.root.edges
        while level:
            widths.append(max(_width(self._edge_text(term)) for term, _ in level) + 2.5 * _GAP)
            level = tuple(edge for _, child in level for edge in child.edges)
        return widths

    def _place(self, node: Node, depth: int) -> float:
        """Lay out what follows a node, and return its height."""
        if node.equation is not None:
            y, label = (len(self.leaves) + 1.8) * _ROW, node.equation.label
            self.leaves.append((y, label))
            self.texts.append((self.columns[-1] + _GAP / 2, y, node.equation.category, {}))
            if label:
                self.texts.append((self.marks + _GAP, y, label, {"style": "italic"}))
            return y
        heights = [self._place(child, depth + 1) for _, child in node.edges]
        x, middle = self.columns[depth], (heights[0] + heights[-1]) / 2
        for (term, child), y in zip(node.edges, heights, strict=True):
            labels = {equation.label for equation in child.leaves()}
            end = self.columns[depth + 1 if child.edges else -1]
            label = labels.pop() if len(labels) == 1 else None
            self.lines.append(([(x, middle), (x, y), (end, y)], label))
            self.texts.append((x + _GAP, y - 0.7 * _FONT, self._edge_text(term), {}))
        return middle

    def _edge_text(self, term: Term) -> str:
        factors, constant = term
        words = [str(constant)] if constant != 1 or not factors else []
        words += written_factors(factors, "\N{MINUS SIGN}")
        text = " \N{MIDDLE DOT} ".join(words)
        if len(words) == 1 and text.endswith(")") and factors[0].complement_power:
            text = text[1:-1]
        if self.values is None or not factors:
            return text
        value = value_at(term, self.values)
        return text if math.isnan(value) else f"{text} = {value:.2f}".replace("= 0.", "= .")

    def draw(self, ax: Axes, corner: tuple[float, float], scale: float) -> None:
        left, top = corner
        edges = LineCollection(
            [np.add(points, corner) for points, _ in self.lines],
            colors=[self.looks[k]["color"] if k else UNLABELLED for _, k in self.lines],
            linewidths=[scale * (2 if label else 0.9) for _, label in self.lines],
        )
        ax.add_collection(edges, autolim=False)
        for label, look in self.looks.items():
            if heights := [top + y for y, own in self.leaves if own == label]:
                marker: dict[str, Any] = look | {"markersize": 5 * scale, "linestyle": ""}
                ax.plot([left + self.marks] * len(heights), heights, **marker)
        for x, y, text, style in self.texts:
            baseline = top + y + 0.33 * _FONT
            ax.text(left + x, baseline, plain(text), size=scale * _FONT, in_layout=False, **style)


def _arrange(drawings: list[_Drawing]) -> tuple[list[tuple[float, float]], float, float]:
    """Fill columns from the top down, as many as fit a page. Return the corners and the size."""
    column_width = max(drawing.width for drawing in drawings)
    heights = [drawing.height for drawing in drawings]
    n_columns = max(1, int(_PAGE_WIDTH // column_width))
    # The least height at which the trees, in their order, need no more columns than that.
    for limit in np.arange(max(heights), sum(heights) + 2 * _ROW, _ROW) + 1:
        corners, x, y, widest = [], 0.0, 0.0, 0.0
        for drawing in drawings:
            if y + drawing.height > limit:
                x, y, widest = x + widest, 0, 0
            corners.append((x, y))
            y, widest = y + drawing.height, max(widest, drawing.width)
        if len({left for left, _ in corners}) <= n_columns:
            break
    return corners, x + widest, max(y + h for (_, y), h in zip(corners, heights, strict=True))


@lru_cache(maxsize=4096)
def _advance(character: str, font_file: str) -> float:
    font = get_font(font_file)
    font.set_size(_FONT, 72)
    if not font.get_char_index(ord(character)):
        return _FONT
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16


def _width(text: str) -> float:
    font_file = findfont(FontProperties())
    return sum(_advance(character, font_file) for character in text)
