"""A test of population means that keeps its size when people differ.

Pooled counts mislead in two ways: they vary more than multinomial counts do, and their estimates
are biased. `moments` removes the bias. Each person's share in the corrected contrasts then gives
their sandwich variance, for Hotelling's test.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mptstan.errors import DataError, SpecificationError, quoted
from mptstan.io import TableLike
from mptstan.ml.counts import tree_totals
from mptstan.ml.fitting import EACH_ROW, Columns, grouped, usable_counts, warn_of_notes
from mptstan.ml.moments import MAX_LINKED, Group, Moments, approach, inverse
from mptstan.ml.nesting import CHI_SQUARED, Nesting, nesting, random_points
from mptstan.ml.parts import designs, identifiability_of, parts_of
from mptstan.ml.search import maximise
from mptstan.model import Floats, Model
from mptstan.model.model import check_model
from mptstan.text import p_text, table_text

type Hypothesis = str | Iterable[str] | Model


def restricted_by(model: Model, hypothesis: Hypothesis) -> Model:
    """Return the null model, which is given as restrictions or as a model of its own."""
    check_model(model)
    return hypothesis if isinstance(hypothesis, Model) else model.restrict(hypothesis)


@dataclass(frozen=True, eq=False, repr=False)
class PopulationTest:
    """The result of `population_test`.

    Attributes
    ----------
    f, df, df_error, p_value
        The F test. It takes its variance from the population that the hypothesis allows, so `f`
        is only near the squared ratio of a contrast's estimate and error.
    contrasts
        The `estimate` and the `se` of each difference that the hypothesis sets to 0. They are NaN,
        as is the test, where the pooled counts leave one of its parameters undetermined.
    """

    f: float
    df: int
    df_error: float
    p_value: float
    people: int
    contrasts: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """The contrasts, each with the test of all of them."""
        return self.contrasts.assign(
            f=self.f, df=self.df, df_error=self.df_error, p_value=self.p_value
        )

    def __repr__(self) -> str:
        return (
            f"Population means of {self.people:,} people: F({self.df}, {self.df_error:.4g}) = "
            f"{self.f:.4f}, {p_text(self.p_value)}\n{table_text(self.contrasts)}"
        )


def population_test(
    model: Model, data: TableLike, hypothesis: Hypothesis, *, id: Columns | None = None
) -> PopulationTest:
    """Test equalities between the parameters' means in a population of people who differ.

    People's parameters are taken as multivariate normal on the probit scale (Klauer, 2010), which
    matters only where a tree multiplies them. People with trials in different trees are groups,
    whose variances may differ (Krishnamoorthy & Yu, 2004). `population_power` simulates the test's
    size for a given design.

    Parameters
    ----------
    model
        The full model.
    data
        Counts by person.
    hypothesis
        Restrictions such as `"a = u"` or `"g = 0.5"`.
    id
        The column or columns that name a person. By default a row is a person.
    """
    restricted = restricted_by(model, hypothesis)
    read = warn_of_notes(usable_counts(model, data))
    _, counts = grouped(read, (read.table.id or EACH_ROW) if id is None else id)
    groups = [(trees, counts[rows]) for trees, rows in designs(model, counts) if trees]
    seen = tuple(tree for tree in model.trees if any(tree in trees for trees, _ in groups))
    contrasts = Contrasts(nesting(restricted, model, seen))
    for trees, members in groups:
        contrasts.check_design(trees, len(members), tree_totals(model, members))
    study = [members[None] for _, members in groups]
    found, (estimate, shares) = contrasts.test(study), contrasts.estimate(study, at_null=False)
    errors = np.sqrt(np.diag(np.sum(shares, axis=0)[0]))
    table = pd.DataFrame(
        {"estimate": estimate[0], "se": np.where(np.isnan(estimate[0]), np.nan, errors)},
        index=pd.Index(contrasts.labels, name="contrast"),
    )
    people = sum(len(members) for _, members in groups)
    f, df_error, p_value = (float(x[0]) for x in (found.f, found.df_error, found.p_value))
    return PopulationTest(f, len(table), df_error, p_value, people, table)


@dataclass(frozen=True)
class Tests:
    """Arrays with a row for each study."""

    f: Floats
    df_error: Floats
    p_value: Floats


class Contrasts:
    """A hypothesis as `matrix @ theta = offsets`, in the full model's free parameters."""

    def __init__(self, test: Nesting) -> None:
        self.model = model = test.full
        if not (found := identifiability_of(model, test.trees)).identified:
            raise SpecificationError(f"The test of population means cannot be made. {found}")
        size = len(model.parameters)
        points = test.embed(random_points(test.restricted, 2 * size + 4, 0.5))
        # Each parameter that the later ones determine on the hypothesis gives a contrast.
        basis, rows, offsets = list[int](), list[Floats](), list[float]()
        for k in reversed(range(size)):
            design = np.column_stack([np.ones(len(points)), points[:, basis]])
            slopes = np.linalg.lstsq(design, points[:, k])[0]
            if np.abs(design @ slopes - points[:, k]).max() > 1e-6:
                basis.append(k)
                continue
            row = np.eye(size)[k]
            row[basis] = -slopes[1:]
            rows.insert(0, row.round(9))
            offsets.insert(0, round(slopes[0], 9))
        if test.method != CHI_SQUARED or len(rows) != test.df:
            raise SpecificationError(
                "The test of population means takes equalities between free parameters, or with "
                "a number above 0 and below 1. For an order, test the equality: the contrast's "
                "sign tells the direction."
            )
        self.matrix, self.offsets = np.array(rows), np.array(offsets)
        self.parts = [part for part in parts_of(model) if self.matrix[:, part.free].any()]
        if (linked := max(len(part.names) for part in self.parts)) > MAX_LINKED:
            raise SpecificationError(
                f"The test of population means takes at most {MAX_LINKED} parameters that trees "
                f"link with each other, not {linked}. Use a hierarchical fit."
            )
        self.labels = [_label(model, *pair) for pair in zip(rows, offsets, strict=True)]

    def check_design(self, trees: tuple[str, ...], people: int, totals: Floats) -> None:
        if people <= len(self.matrix) + 1:
            raise DataError(
                f"The test of population means needs counts of at least {len(self.matrix) + 2} "
                f"people with the same trees, but has {people} with {quoted(trees)}. Add people, "
                "leave these out, or use a hierarchical fit."
            )
        if (totals == 1).any():
            raise DataError(
                "The test of population means needs at least 2 trials in each of a person's "
                "trees, to tell differences between people from chance."
            )

    def estimate(self, groups: list[Floats], *, at_null: bool) -> tuple[Floats, list[Floats]]:
        """Return the contrasts, and each group's share in their covariance.

        Each group has counts of shape (studies, people, categories).
        """
        pooled = np.sum([counts.sum(axis=1) for counts in groups], axis=0)
        maxima = maximise(self.model, pooled)
        theta = maxima.theta
        moments, owners = [], []
        for part in self.parts:
            owners.append([k for k, x in enumerate(groups) if x[0][:, part.categories].any()])
            members = [Group(self.model, part, groups[k]) for k in owners[-1]]
            moments.append(Moments(part, self.matrix[:, part.free], theta[:, part.free], members))
        approach(moments, self.offsets if at_null else None)

        estimate = np.tile(-self.offsets, (len(theta), 1))
        scores = [np.zeros((*counts.shape[:2], len(self.matrix))) for counts in groups]
        for each, own in zip(moments, owners, strict=True):
            contrasts, found = each.full_step()
            estimate += contrasts
            for k, values in zip(own, found, strict=True):
                scores[k] += values - values.mean(axis=1, keepdims=True)
        free = np.isin(self.model.all_parameters, self.model.parameters)
        estimate[maxima.undetermined[:, free] @ (self.matrix != 0).T] = np.nan
        return estimate, [x.mT @ x / (x.shape[1] * (x.shape[1] - 1)) for x in scores]

    def test(self, groups: list[Floats]) -> Tests:
        """Make a score test: the errors of the free estimate vary too much with the estimate."""
        from scipy.special import fdtrc

        size, (estimate, parts) = len(self.matrix), self.estimate(groups, at_null=True)
        covariance = np.sum(parts, axis=0)
        precision = inverse(covariance)
        spread = np.zeros(len(estimate))
        for part, counts in zip(parts, groups, strict=True):
            share = part @ precision
            squares = np.einsum("sij,sji->s", share, share) + np.einsum("sii->s", share) ** 2
            spread += squares / (counts.shape[1] - 1)
        # People who all give the same counts leave no variance to test against.
        testable = np.linalg.eigvalsh(covariance)[:, 0] > 1e-20
        nu = size * (size + 1) / np.where(testable, spread, np.nan)
        f = np.einsum("si,sij,sj->s", estimate, precision, estimate) * (nu - size + 1) / (nu * size)
        return Tests(f, nu - size + 1, fdtrc(size, nu - size + 1, f))


def _label(model: Model, row: Floats, offset: float) -> str:
    words = []
    for weight, name in [*zip(row, model.parameters, strict=True), (-offset, "")]:
        if weight:
            factor = "" if name and abs(weight) == 1 else f"{abs(weight):g} "
            words.append(f"{'-' if weight < 0 else '+'} {factor}{name}")
    return " ".join(words).removeprefix("+ ").strip()
