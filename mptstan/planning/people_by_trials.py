"""Power over people and trials, when people differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.ml.batch import chi2_sf
from mptstan.ml.moments import values_per_study
from mptstan.ml.nesting import Nesting, nesting
from mptstan.ml.null import likelihood_ratio
from mptstan.ml.population import Contrasts, Hypothesis, restricted_by
from mptstan.ml.search import maximise
from mptstan.model import Floats, Ints, Model
from mptstan.planning.designs import (
    Groups,
    Trials,
    design_grid,
    design_labels,
    grid_index,
    group_trees,
)
from mptstan.planning.people import Population, one_point
from mptstan.planning.rejections import wilson
from mptstan.text import table_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SIMULATED_PEOPLE = 10**9

_BLOCK_VALUES = 2**21
_TOO_OFTEN = (
    "\nIn some rows the size is above alpha by more than Monte Carlo error, so power is overstated "
    "there. For those designs, plan a hierarchical fit."
)


@dataclass(frozen=True, eq=False, repr=False)
class PopulationPower:
    """The result of `population_power`.

    Attributes
    ----------
    table
        A row for each number of `people` (in each group) and of trials `n` (summed over trees,
        for one person of each group). `power` is that of `population_test`, with its 95% Monte
        Carlo interval `lower` to `upper`, and `size` is how often it rejects a true hypothesis.
        `pooled_power` and `pooled_size` are the same for `compare` on pooled counts.
    null_population
        The population that gives the sizes: the nearest whose means satisfy the hypothesis.
    """

    table: pd.DataFrame
    null_population: Population
    alpha: float
    replications: int

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw power against people, with a line for each `n`."""
        from mptstan.plots.planning import power_curves

        return power_curves(self.table, self.alpha, ax)

    def plot_sizes(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how often each of the two tests rejects a true hypothesis."""
        from mptstan.plots.planning import size_curves

        return size_curves(self.table, self.alpha, ax)

    def __repr__(self) -> str:
        least, _ = wilson(self.table["size"].to_numpy(), self.replications, z=3.5)
        return (
            f"Power of the test of population means at alpha = {self.alpha:g}; "
            f"{self.replications:,} replications a row\n{table_text(self.table, 3)}\n"
            "n: trials in all trees together, for one person (of each group).\n"
            "size: rejections of a true hypothesis. pooled: the G2 test on pooled counts."
            + (_TOO_OFTEN if (least > self.alpha).any() else "")
        )


def population_power(
    model: Model,
    hypothesis: Hypothesis,
    population: Population,
    people: int | Sequence[int],
    trials: Trials,
    *,
    groups: Groups | None = None,
    alpha: float = 0.05,
    replications: int = 1000,
    seed: settings.Seed = 0,
) -> PopulationPower:
    """Simulate the power and the size of `population_test`, beside those of the pooled test.

    Parameters
    ----------
    model, hypothesis, alpha, replications, seed
        As in `power`.
    population
        The people. Its means should break the hypothesis.
    people
        Numbers of people, in each group if there are groups.
    trials
        Each person's trials in each tree, or a mapping from tree to trials. Lists give several.
    groups
        For a design between people, the trees of each group. By default everyone has all trees.
    """
    restricted = restricted_by(model, hypothesis)
    if not isinstance(population, Population):
        raise SpecificationError("The people must be given as Population(mean, sigma).")
    settings.probability("alpha", alpha)
    settings.whole("replications", replications, 1)
    rng = settings.generator(seed)
    sizes = [settings.whole("people", n, 1) for n in np.ravel(people).tolist()]
    totals, in_group = design_grid(model, trials), group_trees(model, groups)
    if not 0 < 2 * replications * sum(sizes) * len(totals) * len(in_group) <= MAX_SIMULATED_PEOPLE:
        raise SpecificationError(
            f"The grid must take from 1 to {MAX_SIMULATED_PEOPLE:,} simulated people."
        )
    tests = [nesting(restricted, model, tuple(compress(model.trees, row))) for row in totals]
    contrasts = [Contrasts(test) for test in tests]
    for design, contrast in zip(totals, contrasts, strict=True):
        for own in design * in_group:
            contrast.check_design(tuple(compress(model.trees, own)), min(sizes), own)

    null = _nearest_null(tests[-1], population, totals[-1])
    rates = np.array(
        [
            _rejections(test, contrast, truth, design * in_group, n, alpha, replications, rng)
            for n in sizes
            for design, test, contrast in zip(totals, tests, contrasts, strict=True)
            for truth in (population, null)
        ]
    )
    power, pooled_power, size, pooled_size = rates.reshape(-1, 4).T
    lower, upper = wilson(power, replications)
    table = pd.DataFrame(
        {"power": power, "lower": lower, "upper": upper, "size": size},
        grid_index([pd.Index(sizes, name="people")], design_labels(model, totals)),
    )
    table = table.assign(pooled_power=pooled_power, pooled_size=pooled_size)
    return PopulationPower(table, null, alpha, replications)


def _nearest_null(test: Nesting, population: Population, design: Ints) -> Population:
    full = test.full
    probabilities = full.evaluator.probabilities(one_point(full, population.mean))
    expected = 1000 * probabilities * design[full.evaluator.tree_of_category]
    theta = maximise(test.restricted, expected[None, np.argsort(test.embed.order)]).theta
    means = test.embed(theta)[0].tolist()
    return replace(population, mean=dict(zip(full.parameters, means, strict=True)))


def _rejections(
    test: Nesting,
    contrasts: Contrasts,
    population: Population,
    groups: Ints,
    people: int,
    alpha: float,
    replications: int,
    rng: np.random.Generator,
) -> Floats:
    """Return the two tests' rates of rejection, for trials of shape (groups, trees)."""
    model, found = test.full, np.zeros(2)
    cells = len(model.categories)
    width = people * len(groups) * test.df + len(model.parameters) ** 2 + cells * test.df
    step = max(1, _BLOCK_VALUES // max(cells * width, *map(values_per_study, contrasts.parts)))
    for start in range(0, replications, step):
        shape = min(step, replications - start), people
        counts = [
            model.evaluator.simulate(population.draw(model, shape, rng), trials, rng).astype(float)
            for trials in groups
        ]
        pooled = np.sum([group.sum(axis=1) for group in counts], axis=0)
        g2 = likelihood_ratio(test.embed, pooled[:, np.argsort(test.embed.order)])
        p_values = np.array([contrasts.test(counts).p_value, chi2_sf(g2, test.df)])
        found += (p_values <= alpha).sum(axis=1)
    return found / replications
