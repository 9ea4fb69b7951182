"""The test of whether people share their category probabilities."""

from dataclasses import dataclass

import numpy as np

from mptstan.ml.batch import chi2_sf
from mptstan.ml.counts import pearson_residuals, tree_totals
from mptstan.model import Floats, Model
from mptstan.text import p_text


@dataclass(frozen=True)
class Heterogeneity:
    """Pearson's test of people by categories, summed over trees (Smith & Batchelder, 2008)."""

    x2: float
    df: int
    p_value: float

    def __str__(self) -> str:
        return f"X2({self.df}) = {self.x2:.4f}, {p_text(self.p_value)}"


def heterogeneity(model: Model, counts: Floats) -> Heterogeneity:
    """Test rows of counts. People without trials in a tree, and unused categories, add no df."""
    pooled = counts.sum(axis=0)
    expected = tree_totals(model, counts) * pooled / np.maximum(tree_totals(model, pooled), 1)
    x2 = float((pearson_residuals(counts, expected) ** 2).sum())
    people = (model.evaluator.totals(counts) > 0).sum(axis=0)
    categories = model.evaluator.totals(pooled > 0)
    df = int(np.maximum(people - 1, 0) @ np.maximum(categories - 1, 0))
    return Heterogeneity(x2, df, float(chi2_sf(x2, df)))
