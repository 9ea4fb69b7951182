"""What a plan asks of each fit, and the rows that answer it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mptstan.batch.datasets import Loaded
from mptstan.batch.identity import digest
from mptstan.errors import suggestion
from mptstan.families.job import Job
from mptstan.families.joint import Joint
from mptstan.model import Floats
from mptstan.model.naming import Naming
from mptstan.results import Fit, IndividualFit
from mptstan.results.layout import row_labels
from mptstan.results.quantities import evaluate, spellings

RANKS = 100
"""A true value is ranked among one draw fewer, spread over the chains (Talts et al., 2018)."""
_PROBES = 200
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Questions:
    """The fields are those of `Plan`."""

    quantities: tuple[str, ...]
    hypotheses: tuple[str, ...]
    people: bool
    probability: float

    @cached_property
    def digest(self) -> str:
        return digest(asdict(self))[:8]

    @property
    def texts(self) -> list[str]:
        return [*self.quantities, *self.hypotheses]

    def unanswerable(self, job: Job) -> dict[str, str]:
        """Return why this fit has no answer, for each quantity and hypothesis that has none."""
        if not self.texts:
            return {}
        probe, reasons = _Probe(job), {}
        for text in self.texts:
            try:
                with np.errstate(all="ignore"):
                    if text in self.quantities:
                        evaluate(text, probe.look_up)
                    if text in self.hypotheses:
                        probe.check_hypothesis(text)
            except _Lacking as reason:
                reasons[text] = str(reason)
        return reasons

    def answer(self, fit: Fit, job: Job, data: Loaded) -> pd.DataFrame:
        """Return a row for each quantity, person-level value and hypothesis."""
        skipped = self.unanswerable(job)
        quantities = [text for text in self.quantities if text not in skipped]
        parts = [] if isinstance(fit, IndividualFit) else [self._group(fit, quantities, data)]
        if self.people or not parts:
            parts.append(self._people(fit, quantities if not parts else [], data))
        rows = pd.concat(parts, ignore_index=True)
        found = {text: _bayes_factor(fit, text) for text in self.hypotheses if text not in skipped}
        if not found:
            return rows
        factors = pd.DataFrame(
            [(text, *x) for text, x in found.items()],
            columns=["quantity", "log_bf10", "bf_error"],
        )
        # A hypothesis such as beta[a, age] shares the row of its estimate.
        shared = factors["quantity"].isin(rows["quantity"][rows["person"].isna()])
        rows = rows.merge(factors[shared], on="quantity", how="left")
        return pd.concat([rows, factors[~shared]], ignore_index=True)

    def _group(self, fit: Fit, quantities: list[str], data: Loaded) -> pd.DataFrame:
        table = fit.summary(probability=self.probability)
        rows = set(table.index)
        if more := [text for text in quantities if text not in rows]:
            table = pd.concat([table, fit.summary(*more, probability=self.probability)])
        if data.truth:
            true = np.array([_true_value(x, data.truth, x in rows) for x in table.index])
            draws = np.stack([fit.values(text) for text in table.index], axis=-1)
            table = table.assign(true=true, rank=_ranks(draws, true))
        return table.reset_index().assign(person=None)

    def _people(self, fit: Fit, quantities: list[str], data: Loaded) -> pd.DataFrame:
        table = fit.people(probability=self.probability)
        names = list(table.index.unique("parameter"))
        if more := [text for text in quantities if text not in names]:
            table = fit.people(*(names := names + more), probability=self.probability)
        if (people := data.people) is not None and len(people) * len(names) == len(table):

            def look_up(name: str) -> Floats:
                return np.full(len(people), people.get(name, np.nan), dtype=float)

            true = np.column_stack(
                [look_up(x) if x not in more else evaluate(x, look_up) for x in names]
            )
            ranks = [_ranks(fit.values(name), true[:, k]) for k, name in enumerate(names)]
            table = table.assign(true=true.ravel(), rank=np.column_stack(ranks).ravel())
        index = table.index.to_frame(index=False)
        quantity = index.pop("parameter")
        return table.reset_index(drop=True).assign(quantity=quantity, person=row_labels(index))


def _bayes_factor(fit: Fit, hypothesis: str) -> tuple[float, float]:
    """As `Fit.bayes_factor`, but the table, and no warning, tells of an unconverged fit."""
    from mptstan.evidence.analysis import Analysis
    from mptstan.evidence.factors import TOLERANCE, weigh

    found = weigh(Analysis(fit, TOLERANCE, fit.seed), hypothesis, None)
    return found.log_bf10, found.error


def _true_value(text: str, truth: Mapping[str, float], is_row: bool) -> float:
    def look_up(name: str) -> Floats:
        known = (truth[x] for x in spellings(name, Naming({})) if x in truth)
        return np.array(next(known, np.nan))

    with np.errstate(all="ignore"):
        return float(look_up(text) if is_row else evaluate(text, look_up))


def _ranks(draws: Floats, true: Floats) -> Floats:
    """Map draws (chain, draw, values) to ranks. A constant has none."""
    flat = draws.reshape(-1, draws.shape[-1])
    chosen = flat[np.arange(RANKS - 1) * len(flat) // (RANKS - 1)]
    defined = np.isfinite(true) & (np.ptp(flat, axis=0) > 0)
    return np.where(defined, (chosen < true).sum(axis=0), np.nan)


class _Lacking(Exception):
    """This fit has no such quantity, though another of the plan may."""


class _Probe:
    """Values of a fit's quantities from all over their range, to try questions on in advance."""

    def __init__(self, job: Job) -> None:
        self._joint = joint = Joint(job)
        self._naming = naming = Naming(job.models)
        scales, rng = np.geomspace(0.1, 20, _PROBES)[:, None], np.random.default_rng(0)
        free = scales * rng.normal(size=(_PROBES, len(joint.names) or len(naming.free)))
        with np.errstate(all="ignore"):
            self._rows: dict[str, Any] = self._quantities(free) if joint.names else {}
        if not self._rows:
            theta = next(iter(job.models.values())).expand(ndtr(free))
            self._rows = dict(zip(naming.all, theta.T, strict=True))

    def _quantities(self, free: Floats) -> dict[str, Floats]:
        return self._joint.quantities(self._joint.constrain(free)[0])

    @cached_property
    def _factors(self) -> dict[str, list[str]]:
        from mptstan.evidence.hypothesis import factor_levels

        names = self._joint.names
        return factor_levels(names, self._quantities, np.zeros(len(names)), self._naming.aliases)

    def look_up(self, name: str) -> Floats:
        for label in spellings(name, self._naming):
            if label in self._rows:
                return np.asarray(self._rows[label])
        raise _Lacking(f'There is no quantity "{name}".{suggestion(name, self._rows)}')

    def check_hypothesis(self, text: str) -> None:
        from mptstan.evidence.hypothesis import Hypothesis

        pairs = Hypothesis.parse(text, self._factors).pairs
        gaps = [evaluate(a, self.look_up) - evaluate(b, self.look_up) for a, b in pairs]
        if not any((gap > _ROUNDING).any() and (gap < -_ROUNDING).any() for gap in gaps):
            raise _Lacking("The model settles it, or it lies at the edge of what the model allows.")
