"""The likelihood-ratio test of a restricted fit against a full one."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import ConvergenceWarning, DataError, SpecificationError
from mptstan.ml.fits import MLFits
from mptstan.ml.nesting import BOOTSTRAP, CHI_BAR, CHI_SQUARED, EQUIVALENT, Embedding
from mptstan.ml.null import Mixture, NullHypothesis
from mptstan.ml.results import MLResult
from mptstan.model import Ints
from mptstan.text import p_text

METHODS = ("auto", CHI_SQUARED, BOOTSTRAP)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A likelihood-ratio test. For fits with `by`, it tests the sum over the groups.

    Attributes
    ----------
    g2, df
        The differences in G2 and in the rank. An order restriction adds nothing to `df`.
    method
        Where `p_value` comes from: "chi-squared", "chi-bar-squared" or "bootstrap". It is
        "none", and `p_value` NaN, for equivalent models.
    weights
        For a chi-bar-squared mixture, the weight of each number of degrees of freedom.
    replications
        For a bootstrap, the number of simulated data sets.
    groups
        For fits with `by`, each group's `g2`, `df` and `p_value`.
    """

    g2: float
    df: int
    p_value: float
    method: str
    weights: "pd.Series[float] | None" = None
    replications: int | None = None
    groups: pd.DataFrame | None = None

    @property
    def table(self) -> pd.DataFrame:
        """The test as a row, or with `by` a row for each group."""
        whole = {"g2": self.g2, "df": self.df, "p_value": self.p_value}
        pooled = pd.DataFrame(whole, index=pd.Index(["pooled"], name="fit"))
        return (pooled if self.groups is None else self.groups).assign(method=self.method)

    def __repr__(self) -> str:
        source = self.method
        if self.method == EQUIVALENT:
            source = "the models are equivalent"
        elif self.replications:
            source = f"parametric bootstrap, {self.replications:,} replications"
        elif self.weights is not None:
            terms = [f"{weight:.3g} chi2({df})" for df, weight in self.weights.items()]
            source += f": {' + '.join(terms)}" if len(terms) < 7 else ""
        return f"Delta G2({self.df}) = {self.g2:.4f}, {p_text(self.p_value)} ({source})"


def compare(
    restricted: MLResult,
    full: MLResult,
    *,
    method: str = "auto",
    replications: int = 2000,
    seed: settings.Seed = 0,
) -> Comparison:
    """Test a restricted fit against a full fit to the same data.

    The models must be nested, which is checked from what they predict, not from their names.

    Parameters
    ----------
    restricted, full
        Results of `fit_ml`, both pooled or both with the same `by`.
    method
        `"auto"` takes the chi-squared distribution for equalities inside the full model; a
        chi-bar-squared mixture for orders and for values on its boundary (Self & Liang, 1987;
        Silvapulle & Sen, 2005); and a parametric bootstrap where neither holds, as when the
        hypothesis makes another parameter idle. `"chi-squared"` and `"bootstrap"` force one.
    replications
        The size of a bootstrap.
    seed
        Makes a bootstrap, and the weights for more than three inequalities, repeatable.
    """
    settings.choice("method", method, METHODS)
    settings.whole("replications", replications, 1)
    rng = settings.generator(seed)
    rows = matching_rows(restricted, full)
    null = NullHypothesis(restricted.model, full.model, restricted.batch.counts)
    gaps = restricted.batch.maxima.g2 - full.batch.maxima.g2[rows]
    if (gaps < -1e-6 - 1e-13 * restricted.batch.n).any():
        message = "The full model fits worse than the restricted one. Refit it with more starts."
        warnings.warn(message, ConvergenceWarning, 2)
    gaps = np.where(gaps > 1e-9, gaps, 0.0)

    used = null.method if method == "auto" else method
    distribution = null.distribution(used, restricted.batch.maxima.theta, replications, rng)
    total = distribution.summed()
    weights = groups = None
    if used == CHI_BAR and isinstance(total, Mixture):
        weights = pd.Series(total.weights[0], name="weight").rename_axis("df")
        weights = weights[weights > 0]
    if isinstance(restricted, MLFits):
        columns = {"g2": gaps, "df": null.df, "p_value": distribution.p_values(gaps)}
        groups = pd.DataFrame(columns, index=restricted.groups)
    p_value = float(total.p_values(gaps.sum(keepdims=True))[0])
    size = replications if used == BOOTSTRAP else None
    return Comparison(float(gaps.sum()), int(null.df.sum()), p_value, used, weights, size, groups)


def matching_rows(first: MLResult, second: MLResult) -> Ints:
    """Return the second fit's row for each of the first's, or raise if their data differ."""
    for fit in (first, second):
        if not isinstance(fit, MLResult):
            raise SpecificationError(f"A result of fit_ml is needed, not a {type(fit).__name__}.")
    rows = np.zeros(1, dtype=np.int64)
    if isinstance(first, MLFits) != isinstance(second, MLFits):
        raise DataError("One fit is pooled and the other is not. Fit both with the same by.")
    if isinstance(first, MLFits) and isinstance(second, MLFits):
        if set(first.groups) != set(second.groups):
            raise DataError("The fits are to different groups. Fit both to the same data.")
        rows = second.groups.get_indexer(first.groups).astype(np.int64)
    ours = first.batch.counts[:, Embedding(first.model, second.model).order]
    theirs = second.batch.counts[rows]
    for row, cell in np.argwhere(ours != theirs)[:1]:
        raise DataError(
            f'The fits are to different data: the count of "{second.model.categories[cell]}" is '
            f"{ours[row, cell]:.0f} in one and {theirs[row, cell]:.0f} in the other."
        )
    return rows
