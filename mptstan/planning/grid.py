"""Power over a grid of true values and numbers of trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.ml.population import Hypothesis, restricted_by
from mptstan.model import Floats, Model
from mptstan.model.values import named_arrays
from mptstan.planning.designs import Trials, design_grid, design_labels, grid_index
from mptstan.planning.rejections import Studies, wilson
from mptstan.text import table_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Values = Mapping[str, ArrayLike] | pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Power:
    """The result of `power`.

    Attributes
    ----------
    table
        A row for each set of true values and each total number of trials `n`. `power` is the
        simulated rate of rejection, with its 95% Monte Carlo interval `lower` to `upper`.
        `analytic` is the large-sample power, for `noncentrality`. Without replications, `power`
        is the analytic value.
    method
        The null distribution of the test, as in `Comparison.method`.
    """

    table: pd.DataFrame
    method: str
    alpha: float
    replications: int

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw power against the true values, with a line for each `n`; or else against `n`."""
        from mptstan.plots.planning import power_curves

        return power_curves(self.table, self.alpha, ax)

    def __repr__(self) -> str:
        source = f"{self.replications:,} replications a row" if self.replications else "analytic"
        heading = f"Power of the likelihood-ratio test ({self.method}) at alpha = {self.alpha:g}"
        return f"{heading}; {source}\n{table_text(self.table, 3)}\nn: trials in all trees together."


def power(
    model: Model,
    hypothesis: Hypothesis,
    values: Values,
    trials: Trials,
    *,
    alpha: float = 0.05,
    replications: int = 1000,
    seed: settings.Seed = 0,
) -> Power:
    """Compute the power of `compare`, for each set of true values with each number of trials.

    All trials are taken to share the same values. If people differ, use `population_power`.
    The analytic power is from the noncentral chi-squared distribution (Moshagen, 2010).

    Parameters
    ----------
    model
        The full model, which generates the data.
    hypothesis
        The restrictions to test, such as `"a = u"`, or the restricted model.
    values
        The true values of the free parameters. Lists of equal length, or the rows of a DataFrame,
        give several sets. A DataFrame's named index labels them.
    trials
        Trials in each tree, or a mapping from tree to trials. Lists give several designs.
    alpha
        The level of the test.
    replications
        Simulated data sets for each row. With 0, only the analytic power is computed.
    seed
        Makes the result repeatable.
    """
    restricted = restricted_by(model, hypothesis)
    settings.probability("alpha", alpha)
    settings.whole("replications", replications, 0)
    rng = settings.generator(seed)
    labels, theta = _scenarios(model, values)
    totals = design_grid(model, trials)
    studies = Studies.of(restricted, model, model.evaluator.probabilities(theta)[:, None], totals)
    analytic = studies.analytic_power(alpha)
    if replications:
        rate = studies.simulated_power(alpha, replications, rng)
        columns = dict(
            zip(["power", "lower", "upper"], [rate, *wilson(rate, replications)], strict=True)
        )
    elif np.isnan(analytic).any():
        raise SpecificationError(
            f"There is no formula for the power of this test ({studies.null.method}). "
            "Simulate it, with replications above 0."
        )
    else:
        columns = {"power": analytic}
    columns |= {"analytic": analytic, "noncentrality": studies.noncentrality()}
    index = grid_index(labels, design_labels(model, totals))
    return Power(pd.DataFrame(columns, index=index), studies.null.method, alpha, replications)


def _scenarios(model: Model, values: Values) -> tuple[list[pd.Index], Floats]:
    """Return what labels the sets of true values, and the sets: (sets, parameters)."""
    theta = model.theta(named_arrays(values, "true values")).reshape(-1, len(model.parameters))
    if not len(theta):
        raise SpecificationError("The lists of true values are empty.")
    if isinstance(values, pd.DataFrame) and all(values.index.names):
        return [values.index.get_level_values(k) for k in range(values.index.nlevels)], theta
    pairs = zip(model.parameters, theta.T, strict=True)
    return [pd.Index(column, name=name) for name, column in pairs if np.ptp(column)], theta
