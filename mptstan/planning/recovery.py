"""Parameter recovery: how well fits find the values that generated the data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.ml.batch import INTERVAL_METHODS, Batch
from mptstan.model import Model
from mptstan.model.model import check_model
from mptstan.planning.designs import Trials, one_design
from mptstan.planning.people import Population, Truth, true_values
from mptstan.text import table_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """The result of `recover`.

    Attributes
    ----------
    table
        For each free parameter: the (mean) `true` value; the `bias` and `rmse` of the estimates
        that are determined; the intervals' `coverage`; the shares of estimates on the `boundary`
        and `undetermined`; and, for a population, the `correlation` of estimates with the truth.
    truth, estimates
        A row for each replication.
    """

    table: pd.DataFrame
    truth: pd.DataFrame
    estimates: pd.DataFrame
    method: str
    level: float

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw box plots of the estimates, or for a population of their errors."""
        from mptstan.plots.planning import recovery_boxes

        return recovery_boxes(self.truth, self.estimates, ax)

    def __repr__(self) -> str:
        return (
            f"Recovery from {len(self.truth):,} simulated data sets, with "
            f"{100 * self.level:g}% {self.method} intervals\n{table_text(self.table)}"
        )


def recover(
    model: Model,
    truth: Truth,
    trials: Trials,
    *,
    replications: int = 1000,
    method: str = "profile",
    level: float = 0.95,
    seed: settings.Seed = 0,
) -> Recovery:
    """Simulate data sets, fit each by maximum likelihood, and compare with the truth.

    Parameters
    ----------
    model
        The model that generates the data and is fitted.
    truth
        Values of the free parameters, or a `Population` of which each data set is one person.
    trials
        Trials in each tree, or a mapping from tree to trials.
    replications
        The number of data sets.
    method, level
        The intervals, as in `MLFit.intervals`. One that does not exist counts as a miss.
    seed
        Makes the result repeatable.
    """
    check_model(model)
    settings.choice("method", method, INTERVAL_METHODS)
    settings.probability("level", level)
    rng = settings.generator(seed)
    theta = true_values(model, truth, settings.whole("replications", replications, 2), rng)
    batch = Batch.simulated(model, model.evaluator.simulate(theta, one_design(model, trials), rng))

    free = [model.all_parameters.index(name) for name in model.parameters]
    names = pd.Index(model.parameters, name="parameter")
    true = pd.DataFrame(theta, columns=names)
    estimates = pd.DataFrame(batch.estimates[:, free], columns=names)
    lower, upper = batch.intervals(method, level)[..., free]
    columns = {
        "true": true.mean(),
        "bias": (estimates - true).mean(),
        "rmse": ((estimates - true) ** 2).mean() ** 0.5,
        "coverage": ((lower <= theta) & (theta <= upper)).mean(axis=0),
        "boundary": batch.on_boundary[:, free].mean(axis=0),
        "undetermined": estimates.isna().mean(),
    }
    if isinstance(truth, Population):
        varying = names[(true.nunique() > 1) & (estimates.nunique() > 1)]
        with np.errstate(invalid="ignore"):
            columns["correlation"] = estimates[varying].corrwith(true[varying])
    return Recovery(pd.DataFrame(columns, index=names), true, estimates, method, level)
