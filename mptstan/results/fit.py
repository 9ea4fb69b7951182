"""What every Bayesian fit can do."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from mptstan.errors import SpecificationError, suggestion
from mptstan.files import PathLike, atomic
from mptstan.model import Floats, Model
from mptstan.model.naming import Naming
from mptstan.priors import Prior, describe_priors
from mptstan.results.diagnostics import Diagnostics
from mptstan.results.layout import FORMAT_VERSION, frame, row_labels
from mptstan.results.methods import Methods
from mptstan.results.quantities import evaluate, spellings, summary_rows
from mptstan.results.record import Record
from mptstan.results.statistics import COLUMNS, summarise
from mptstan.text import counted, html_paragraph

if TYPE_CHECKING:
    from mptstan.families import Family

_PRINTED_ROWS = 120


class Fit(Methods):
    """Posterior draws, with the model, data and settings that made them.

    Attributes
    ----------
    model, family, id, seed
        As given to `sample`. Without a seed, one was drawn.
    settings
        The chains, warm-up, draws and target acceptance rate that were used in the end.
    priors
        The prior of each quantity, defaults included.
    stan_code, sampled_code
        The readable program, and the one that ran.
    versions
        Of mptstan and CmdStan.
    notes
        What a reader of the results should know about the model and the data.
    """

    title: ClassVar[str]

    def __init__(self, groups: Mapping[str, xr.Dataset], record: Record) -> None:
        self.model: Model = record.model
        self.family: Family[Any] = record.family
        self.id: str | None = record.id
        self.seed: int = record.seed
        self.settings: Mapping[str, Any] = record.settings
        self.priors: Mapping[str, Prior] = record.priors
        self.stan_code: str = record.stan_code
        self.sampled_code: str = record.sampled_code
        self.versions: Mapping[str, str] = record.versions
        self.notes: tuple[str, ...] = record.notes
        self._record = record
        self._groups = groups
        self._posterior = groups["posterior"]
        self._rows = frame(groups["rows"])
        self._naming = Naming(record.family.models(record.model))

    @cached_property
    def idata(self) -> xr.DataTree:
        """The draws and the data with named coordinates, for ArviZ."""
        return xr.DataTree.from_dict(self._groups)

    @property
    def data(self) -> pd.DataFrame:
        """The columns of the table that the fit used."""
        return frame(self._groups["table"])

    def summary(self, *expressions: str, probability: float = 0.95) -> pd.DataFrame:
        """Summarise the group level, with central credible intervals.

        Parameters
        ----------
        *expressions
            Rows to give instead of the usual ones, such as `"mean[a] - mean[b]"`.
        probability
            The mass between `lower` and `upper`.
        """
        if not expressions and probability == 0.95:
            return self._summary.copy()
        rows = {text: self._evaluate(text) for text in map(_text, expressions)}
        return self._summarise_group(rows or self._group, probability)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self._summarise_group(self._group, 0.95)

    def _summarise_group(self, rows: Mapping[str, Floats], probability: float) -> pd.DataFrame:
        for text, draws in rows.items():
            if draws.ndim > 2:
                raise SpecificationError(
                    f'"{text}" has a value for each person: give it to people(). The group has '
                    f'quantities such as "{next(iter(self._group))}".'
                )
        table = summarise(np.stack(list(rows.values()), axis=-1), _checked(probability))
        return pd.DataFrame(table, pd.Index(list(rows), name="quantity"), COLUMNS)

    def people(self, *expressions: str, probability: float = 0.95) -> pd.DataFrame:
        """Summarise each person's probabilities, indexed by (id, parameter).

        Predictors that vary within a person add index levels between those two.

        Parameters
        ----------
        *expressions
            To give instead of the parameters, such as `"a - b"`.
        probability
            The mass between `lower` and `upper`.
        """
        if not expressions and probability == 0.95:
            return self._people.copy()
        return self._summarise_people(
            [*map(_text, expressions)] or self._naming.all, _checked(probability)
        )

    def draws(self, expression: str) -> xr.DataArray:
        """Return the draws of an expression in `+ - * / ^`.

        A row of `summary()`, such as `mean[a]`, has the axes (chain, draw). A parameter's name
        stands for each person's value, and adds an axis of people.
        """
        values = self.values(expression)
        dims = self._posterior["theta"].dims[: values.ndim]
        return xr.DataArray(values, {d: self._posterior[d] for d in dims}, dims, expression)

    def values(self, expression: str) -> Floats:
        """Return `draws` as a plain array."""
        return self._evaluate(_text(expression))

    def variable(self, name: str) -> Floats:
        """Return the draws of one of the Stan program's variables: (chain, draw, ...)."""
        sampled = self._groups["sampled"]
        return (sampled if name in sampled else self._posterior)[name].to_numpy()

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """R-hat, effective sample sizes and divergences, against the convergence criteria."""
        group = self.summary() if self._group else pd.DataFrame()
        divergences = int(self._groups["sample_stats"]["diverging"].sum())
        return Diagnostics.of(group, self._judged_people(), divergences)

    @property
    def converged(self) -> bool:
        """Whether R-hat <= 1.01, bulk and tail ESS >= 400, and no transition diverged."""
        return self.diagnostics.converged

    def save(self, path: PathLike) -> None:
        """Write one NetCDF file for `mptstan.load`. An earlier one stays until it is complete."""
        tree = self.idata.copy()
        tree.attrs |= {
            "mptstan_format": FORMAT_VERSION,
            "mptstan_record": json.dumps(self._record.to_dict()),
        }
        # Through memory: HDF5 does not recover from a write that fails, as on a full disk.
        with atomic(path) as draft:
            draft.write_bytes(tree.to_netcdf(engine="netcdf4"))

    def __repr__(self) -> str:
        opening, table, closing = self._report()
        text = table.to_string(formatters=_FORMATS, index_names=table.index.nlevels > 1)
        return "\n".join([*opening, "", text, "", *closing])

    def _repr_html_(self) -> str:
        opening, table, closing = self._report()
        return (
            html_paragraph(opening) + table.to_html(formatters=_FORMATS) + html_paragraph(closing)
        )

    def _report(self) -> tuple[list[str], pd.DataFrame, list[str]]:
        sizes, table = self._posterior.sizes, self.summary()
        n_people = self._rows.iloc[:, 0].nunique()
        opening = [
            f"{self.title}: {counted(n_people, 'person', 'people')}, "
            f"{int(self._groups['observed_data']['counts'].sum()):,} trials, "
            f"{sizes['chain']} x {sizes['draw']:,} draws, seed {self.seed}",
            f"Priors: {'; '.join(describe_priors(self.priors))}",
        ]
        hidden = len(table) - _PRINTED_ROWS
        closing = [f"... and {hidden:,} more rows in the summary."] if hidden > 0 else []
        closing += [*(f"Note: {note}" for note in self.notes), str(self.diagnostics)]
        return opening, table.head(_PRINTED_ROWS), closing

    @cached_property
    def _group(self) -> dict[str, Floats]:
        """The draws of each row of the summary, with restricted parameters under their names."""
        reported = {
            str(name): (draws[draws.dims[-1]].to_numpy().tolist(), draws.to_numpy())
            for name, draws in self._posterior.items()
        }
        return summary_rows(self._naming, reported)

    @cached_property
    def _theta(self) -> Floats:
        return self._naming.with_products(self._posterior["theta"].to_numpy())

    @cached_property
    def _people(self) -> pd.DataFrame:
        return self._summarise_people(self._naming.all, 0.95)

    def _summarise_people(self, expressions: Sequence[str], probability: float) -> pd.DataFrame:
        sources = [self._naming.aliases.get(text, text) for text in expressions]
        tables = {}
        for source in dict.fromkeys(sources):
            table = summarise(np.atleast_3d(self._evaluate(source)), probability)
            tables[source] = np.broadcast_to(table, (len(self._rows), len(COLUMNS)))
        values = np.stack([tables[source] for source in sources], axis=1)
        levels = [column.repeat(len(sources)) for _, column in self._rows.items()]
        names = pd.Series(list(expressions) * len(self._rows), name="parameter")
        index = pd.MultiIndex.from_arrays([*levels, names])
        return pd.DataFrame(values.reshape(-1, len(COLUMNS)), index, COLUMNS)

    def _judged_people(self) -> pd.DataFrame:
        """The person-level rows that the convergence criteria cover, indexed by label."""
        return pd.DataFrame()

    def _labelled_people(self, chosen: np.ndarray) -> pd.DataFrame:
        """Return the free parameters' rows of `people()` that a mask (rows, free) chooses."""
        naming = self._naming
        rows, free = np.nonzero(chosen)
        offsets = np.array([naming.all.index(name) for name in naming.free], dtype=int)
        labels = (
            np.array(naming.free, dtype=object)[free] + "[" + row_labels(self._rows)[rows] + "]"
        )
        return self._people.take(rows * len(naming.all) + offsets[free]).set_axis(labels)

    def _evaluate(self, expression: str) -> Floats:
        """Return draws with the axes (chain, draw), and one of rows if they differ."""
        personal = expression in self._naming.all

        def look_up(name: str) -> Floats:
            nonlocal personal
            personal |= name in self._naming.all
            return self._look_up(name)

        known = personal or expression in self._group
        values = look_up(expression) if known else evaluate(expression, look_up)
        shape = self._posterior["theta"].shape
        full = np.broadcast_to(values, shape[:3] if personal else (*shape[:2], 1))
        return full if personal else full[..., 0]

    def _look_up(self, name: str) -> Floats:
        naming = self._naming
        if name in naming.all:
            return naming.value_of(name, self._theta)
        for label in spellings(name, naming):
            if label in self._group:
                return self._group[label][..., None]
        raise SpecificationError(
            f'The fit has no quantity "{name}".{suggestion(name, [*self._group, *naming.all])}'
        )


def _text(expression: object) -> str:
    if not isinstance(expression, str):
        raise SpecificationError(
            f'Give expressions one by one, as text such as "mu[a]", not {expression!r}.'
        )
    return expression


def _checked(probability: float) -> float:
    if not 0 < probability < 1:
        raise SpecificationError(f"probability must lie between 0 and 1, not {probability}.")
    return probability


_FORMATS: dict[Any, Any] = {
    column: ("{:.0f}" if column.startswith("ess") else "{:z.3f}").format for column in COLUMNS
}
