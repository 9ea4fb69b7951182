"""Identifiability by simulation: fits of the same data from random starts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.io import TableLike
from mptstan.ml.counts import expected_counts, g_squared
from mptstan.ml.fitting import MAX_STARTS, usable_counts, warn_of_notes
from mptstan.ml.nesting import random_points
from mptstan.ml.newton import climb
from mptstan.ml.parts import parts_of
from mptstan.ml.search import DISAGREEMENT, starting_points
from mptstan.model import Identifiability, Model
from mptstan.model.model import check_model
from mptstan.text import table_text


@dataclass(frozen=True, eq=False, repr=False)
class Refits:
    """Where random starts ended.

    Attributes
    ----------
    estimates, g2
        A row for each start.
    best
        Which starts fit as well as the best one. The others ended at a local optimum.
    rank_check
        The result of `Model.identifiability`, which sees trade-offs but not isolated twins.
    """

    estimates: pd.DataFrame
    g2: "pd.Series[float]"
    best: "pd.Series[bool]"
    rank_check: Identifiability

    @property
    def ranges(self) -> pd.DataFrame:
        """Each parameter's least and greatest estimate among the best fits."""
        best = self.estimates[self.best]
        table = pd.DataFrame({"least": best.min(), "greatest": best.max()})
        return table.assign(agree=table["greatest"] - table["least"] <= DISAGREEMENT)

    @property
    def disagree(self) -> tuple[str, ...]:
        """The parameters that differ between equally good fits."""
        return tuple(name for name, agree in self.ranges["agree"].items() if not agree)  # type: ignore[misc]

    def __repr__(self) -> str:
        verdict = f"disagree on {', '.join(self.disagree)}" if self.disagree else "agree"
        return (
            f"{self.best.sum()} of {len(self.best)} random starts reach G2 = {self.g2.min():.4f}. "
            f"They {verdict}.\n{table_text(self.ranges)}\n{self.rank_check}"
        )


def refit(
    model: Model, data: TableLike | None = None, *, starts: int = 50, seed: int = 0
) -> Refits:
    """Fit from random starts, and show which estimates disagree (Moshagen, 2010).

    Parameters
    ----------
    model
        The model to check.
    data
        Counts, which are pooled. By default, the counts that the model expects in 1,000 trials a
        tree at random parameter values.
    starts
        The number of starting points.
    seed
        Chooses the starting points and the parameter values.
    """
    check_model(model)
    settings.whole("starts", starts, 2, MAX_STARTS)
    rng = settings.generator(settings.whole("seed", seed, 0, 2**64))
    if data is None:
        counts = 1000 * model.evaluator.probabilities(rng.choice(random_points(model, 256, 0.4)))
    else:
        counts = warn_of_notes(usable_counts(model, data)).total().astype(float)
    theta = np.empty((starts, len(model.parameters)))
    for part in parts_of(model):
        points = starting_points(part, starts + 1, seed)[:, 1:]
        columns = np.tile(counts[part.categories, None], starts)
        theta[:, part.free] = climb(part.likelihood, points, columns, em_steps=1).theta.T
    index = pd.RangeIndex(1, starts + 1, name="start")
    g2 = pd.Series(g_squared(counts, expected_counts(model, theta, counts)), index, name="g2")
    names = pd.Index(model.all_parameters, name="parameter")
    estimates = pd.DataFrame(model.expand(theta), index, names)
    best = g2 <= g2.min() + 1e-7 + 1e-13 * counts.sum()
    return Refits(estimates, g2, best.rename("best"), model.identifiability())
