"""The results of `fit_ml`: one fit, or a fit for each person or group."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from mptstan.errors import DataError
from mptstan.ml.heterogeneity import Heterogeneity, heterogeneity
from mptstan.ml.results import MLResult, checked_method
from mptstan.model import Floats
from mptstan.model.restrictions import Bound
from mptstan.text import counted, table_text

_MOST_IN_FULL = 40


@dataclass(frozen=True, eq=False, repr=False)
class MLFit(MLResult):
    """A maximum likelihood fit to one set of counts. Restricted parameters are listed too.

    Attributes
    ----------
    rows
        The counts before they were pooled.
    """

    rows: Floats

    @property
    def estimates(self) -> "pd.Series[float]":
        """The estimates, NaN where the data leave one undetermined."""
        return self._series(self.batch.estimates, "estimate")

    @property
    def standard_errors(self) -> "pd.Series[float]":
        """From the observed information. NaN if fixed, undetermined or on the boundary."""
        return self._series(self.batch.standard_errors, "se")

    @property
    def logit_standard_errors(self) -> "pd.Series[float]":
        """The standard errors of the estimates' logits."""
        return self._series(self.batch.logit_standard_errors, "logit_se")

    @property
    def conditional_standard_errors(self) -> "pd.Series[float]":
        """The standard errors if the boundary estimates and the ties were known to hold."""
        return self._series(self.batch.errors(hold_boundary=True), "se")

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the free parameters' estimates."""
        index, free = self._parameter_index, list(self.model.parameters)
        return pd.DataFrame(self.batch.covariance()[0], index=index, columns=index).loc[free, free]

    @property
    def expected(self) -> "pd.Series[float]":
        """The expected counts."""
        return self.residuals["expected"]

    @property
    def on_boundary(self) -> tuple[str, ...]:
        """The parameters that are estimated at 0 or 1."""
        return tuple(compress(self.model.all_parameters, self.batch.on_boundary[0]))

    @property
    def undetermined(self) -> tuple[str, ...]:
        """The parameters for which another value fits as well."""
        return tuple(compress(self.model.all_parameters, self.batch.maxima.undetermined[0]))

    @property
    def identified(self) -> bool:
        """Whether these data determine every parameter."""
        return not self.undetermined

    @property
    def binding(self) -> tuple[str, ...]:
        """The order restrictions that hold as ties."""
        return tuple(map(_order_text, compress(self.model.orders, self.batch.binding[0])))

    @cached_property
    def heterogeneity(self) -> Heterogeneity:
        """The test of whether the pooled rows differ."""
        return heterogeneity(self.model, self.rows)

    @property
    def notes(self) -> list[str]:
        named = {
            "On the boundary": self.on_boundary,
            "Binding orders": self.binding,
            "Not determined by these data": self.undetermined,
        }
        notes = [f"{what}: {', '.join(names)}." for what, names in named.items() if names]
        if self.heterogeneity.p_value < 0.05:
            notes.append(
                f"The {len(self.rows):,} pooled rows differ, {self.heterogeneity}, so pooled "
                "tests and intervals can be too confident."
            )
        return notes + super().notes

    def to_text(self, method: str = "profile", level: float = 0.95) -> str:
        table = [table_text(self.summary(method, level))] if self.model.all_parameters else []
        size = counted(len(self.model.parameters), "free parameter")
        heading = f"Maximum likelihood fit with {size}, and {100 * level:g}% {method} intervals"
        return "\n".join([heading, *table, self._statistics_text(), *self.notes])

    @property
    def _fit_index(self) -> pd.Index:
        return pd.Index(["pooled"], name="fit")

    @property
    def _pooled_rows(self) -> Floats:
        return self.rows

    def _series(self, values: Floats, name: str) -> "pd.Series[float]":
        return pd.Series(values[0], index=self._parameter_index, name=name, copy=True)

    def _index(self, names: tuple[str, ...], level: str) -> pd.Index:
        return pd.Index(names, name=level)


@dataclass(frozen=True, eq=False, repr=False)
class MLFits(MLResult):
    """A maximum likelihood fit for each person or group. `fits[label]` is one `MLFit`.

    Attributes
    ----------
    groups
        The labels, in the order in which the table first has them.
    """

    groups: pd.Index

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, label: Hashable) -> MLFit:
        row = self.groups.get_loc(label) if label in self.groups else None
        if not isinstance(row, int | np.integer):
            first = self.groups[:1].tolist()[0]
            raise DataError(f"There is no fit for {label!r}. The first one is for {first!r}.")
        batch = self.batch.row(int(row))
        return MLFit(batch, self.seed, batch.counts, data_notes=self.data_notes)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.groups)

    @property
    def estimates(self) -> pd.DataFrame:
        """Groups by parameters, NaN where the data leave one undetermined."""
        return self._wide(self.batch.estimates)

    @property
    def standard_errors(self) -> pd.DataFrame:
        """Groups by parameters, as in `MLFit.standard_errors`."""
        return self._wide(self.batch.standard_errors)

    def summary(self, method: str = "profile", level: float = 0.95) -> pd.DataFrame:
        """Return a row for each group and parameter: `MLFit.summary` and the group's fit."""
        fit = self.statistics[["n", "g2", "df", "p_value", "identified"]]
        each = len(self.model.all_parameters)
        repeated = {name: np.repeat(fit[name].to_numpy(), each) for name in fit.columns}
        return super().summary(method, level).assign(**repeated)

    @cached_property
    def heterogeneity(self) -> Heterogeneity:
        """The test of whether the groups differ in their category probabilities."""
        return heterogeneity(self.model, self.batch.counts)

    @property
    def notes(self) -> list[str]:
        flags = {
            "have an estimate on the boundary": self.batch.on_boundary,
            "have a binding order": self.batch.binding,
            "leave a parameter undetermined (NaN)": self.batch.maxima.undetermined,
        }
        sums = {what: flag.any(axis=1).sum() for what, flag in flags.items()}
        notes = [f"{n:,} of {len(self):,} fits {what}." for what, n in sums.items() if n]
        return [f"Heterogeneity: {self.heterogeneity}", *notes, *super().notes]

    def to_text(self, method: str = "profile", level: float = 0.95) -> str:
        """Return the result as it is printed: a few fits in full, and many by their estimates."""
        checked_method(method, level)
        heading = f"Maximum likelihood fits by {', '.join(map(str, self.groups.names))}"
        tests = self.statistics[["g2", "df", "p_value"]]
        if 0 < self.batch.estimates.size <= _MOST_IN_FULL:
            heading += f", with {100 * level:g}% {method} intervals"
            tables = [super().summary(method, level), tests]
        else:
            tables = [pd.concat([self.estimates, tests], axis=1)]
        sums = f"Summed over {counted(len(self), 'fit')}: {self._statistics_text()}"
        return "\n".join([heading, *map(table_text, tables), sums, *self.notes])

    @property
    def _fit_index(self) -> pd.Index:
        return self.groups

    def _wide(self, values: Floats) -> pd.DataFrame:
        columns = pd.Index(self.model.all_parameters, name="parameter")
        return pd.DataFrame(values, index=self.groups, columns=columns, copy=True)

    def _index(self, names: tuple[str, ...], level: str) -> pd.Index:
        outer = [self.groups.get_level_values(k) for k in range(self.groups.nlevels)]
        inner = pd.Index(names, name=level)[np.tile(np.arange(len(names)), len(self))]
        return pd.MultiIndex.from_arrays([*(labels.repeat(len(names)) for labels in outer), inner])


def _order_text(pair: tuple[Bound, Bound]) -> str:
    return " < ".join(b if isinstance(b, str) else f"{float(b):g}" for b in pair)
