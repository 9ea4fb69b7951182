"""`multiverse`: run every version, whatever becomes of the others."""

import math
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from mptstan import settings
from mptstan.errors import MPTError, MPTWarning, SpecificationError, quoted
from mptstan.families import Hierarchical
from mptstan.io import TableLike
from mptstan.ml import MLResult
from mptstan.ml.fitting import usable_counts
from mptstan.model import Model
from mptstan.multiverse.estimates import Estimate
from mptstan.multiverse.results import (
    FAILED,
    INCOMPLETE,
    NOT_REJECTED,
    OK,
    REJECTED,
    UNCONVERGED,
    Multiverse,
)
from mptstan.multiverse.study import Sample, Study, label_at
from mptstan.multiverse.versions import METHODS, VERSIONS, Method, Posterior, Settings
from mptstan.results import Fit
from mptstan.sampling.schedule import Request


def multiverse(
    model: Model,
    counts: TableLike,
    *,
    id: str | None = None,
    by: str | None = None,
    differences: str | Sequence[str] = (),
    versions: str | Sequence[str] = VERSIONS,
    families: Mapping[str, Hierarchical] | None = None,
    level: float = 0.95,
    tolerance: float = 0.05,
    seed: int | None = None,
    **sampling: Any,
) -> Multiverse:
    """Fit pooled, per-person and hierarchical versions of a model, and compare their conclusions.

    A version that fails or does not converge is reported with its cause, and the rest go on.
    The approach is that of Singmann et al. (2024), Psychological Bulletin, 150, 965-1003.

    Parameters
    ----------
    model, counts, id
        As for `sample`.
    by
        A column of groups or conditions. Each level gets its own parameters, and each two levels
        are compared. It may vary between people or within them.
    differences
        To estimate besides the parameters, such as `"a - b"` or `"g - 0.5"`.
    versions
        Those of `VERSIONS` to fit. Default: all.
    families
        Further hierarchies by name, such as one with other priors.
    level
        The level of the intervals. A test of fit rejects where p is below `1 - level`.
    tolerance
        A parameter's estimates differ if they lie further apart than this.
    seed
        Makes the result repeatable.
    **sampling
        For `sample`: `draws`, `tune`, `thin`, `chains`, `cores`, `target_accept`, `progress` and
        `tree_as_data`.
    """
    settings.probability("level", level)
    settings.probability("tolerance", tolerance)
    seed = settings.seed_or_new(seed)
    _check_sampling(sampling)
    methods = _methods([versions] if isinstance(versions, str) else versions, families or {})
    wanted = [differences] if isinstance(differences, str) else differences
    study = Study.of(model, usable_counts(model, counts), id, by, wanted)

    outcomes = {name: _Outcome() for name in methods}
    for name, outcome in outcomes.items():
        for sample in study.samples:
            # Groups need seeds of their own, or their draws would not be independent.
            own_seed = zlib.crc32(repr((seed, name, sample.name)).encode()) % 2**31
            outcome.add(methods[name], sample, Settings(level, own_seed, sampling))
        outcome.compare(study, level)
    if bad := [f"{name} ({x.status})" for name, x in outcomes.items() if x.status != OK]:
        message = f"Some versions fell short: {', '.join(bad)}. The result's notes say why."
        warnings.warn(message, MPTWarning, stacklevel=2)
    notes = [f"{n}: {note}" for n, own in outcomes.items() for note in dict.fromkeys(own.notes)]
    return Multiverse(
        _estimates(study, outcomes),
        _tests(outcomes, level),
        tuple(label for label, is_difference in study.is_difference.items() if is_difference),
        {name: outcome.status for name, outcome in outcomes.items()},
        {label_at(n, group): x for n, own in outcomes.items() for group, x in own.fits.items()},
        (*study.notes, *notes),
        level,
        tolerance,
        seed,
    )


@dataclass
class _Outcome:
    """What one version found in all samples."""

    estimates: dict[str, Estimate] = field(default_factory=dict)
    tests: dict[str, tuple[str, float]] = field(default_factory=dict)
    fits: dict[str, Fit | MLResult] = field(default_factory=dict)
    unconverged: set[str] = field(default_factory=set)
    """The labels of the estimates and tests that come from an unconverged fit."""
    notes: list[str] = field(default_factory=list)
    had_error: bool = False

    def add(self, method: Method, sample: Sample, chosen: Settings) -> None:
        with self._contained(sample.name):
            version = method(sample, chosen)
            for quantity in sample.quantities:
                with self._contained(sample.name):
                    self.estimates[quantity.label] = version.estimate(quantity)
            tests = {}
            with self._contained(sample.name):
                tests = {label_at(name, sample.name): x for name, x in version.tests().items()}
            self.tests |= tests
            self._note(sample.name, *version.notes)
            if version.fit is not None:
                self.fits[sample.name] = version.fit
                if not version.fit.converged:
                    self.unconverged |= {*tests, *(q.label for q in sample.quantities)}

    def compare(self, study: Study, level: float) -> None:
        for label, first, second in study.between:
            if {first, second} <= self.estimates.keys():
                self.estimates[label] = self.estimates[first].minus(self.estimates[second], level)
            if {first, second} & self.unconverged:
                self.unconverged.add(label)

    @property
    def status(self) -> str:
        if not self.estimates:
            return FAILED
        return UNCONVERGED if self.unconverged else INCOMPLETE if self.had_error else OK

    @contextmanager
    def _contained(self, sample: str) -> Iterator[None]:
        """Turn errors and warnings into notes."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", MPTWarning)
            try:
                yield
            except Exception as error:
                self.had_error = True
                kind = "" if isinstance(error, MPTError) else f"{type(error).__name__}: "
                self._note(sample, f"{kind}{error}")
        self._note(sample, *(str(warning.message) for warning in caught))

    def _note(self, sample: str, *texts: str) -> None:
        self.notes += [(f"[{sample}] " if sample else "") + " ".join(x.split()) for x in texts]


def _check_sampling(given: Mapping[str, Any]) -> None:
    """Refuse now what would make every Stan version fail."""
    request: dict[str, Any] = {"chains": 1, "thin": 1}
    request |= dict.fromkeys(["draws", "tune", "cores", "target_accept"])
    for name in given:
        settings.choice("A further keyword", name, (*request, "progress", "tree_as_data"))
    Request(seed=None, **{name: given.get(name, usual) for name, usual in request.items()})


def _methods(versions: Sequence[str], families: Mapping[str, Hierarchical]) -> dict[str, Method]:
    methods = {name: METHODS[settings.choice("A version", name, VERSIONS)] for name in versions}
    if not isinstance(families, Mapping) or not all(
        isinstance(name, str) and isinstance(family, Hierarchical)
        for name, family in families.items()
    ):
        raise SpecificationError('families takes hierarchies by name: {"mine": Hierarchical()}.')
    if taken := [name for name in families if name in methods]:
        raise SpecificationError(f"{quoted(taken)} names a version already. Choose another name.")
    if not (methods or families):
        raise SpecificationError("versions names no version. Leave it out to fit them all.")
    return methods | {name: partial(Posterior, family=x) for name, x in families.items()}


def _estimates(study: Study, outcomes: Mapping[str, _Outcome]) -> pd.DataFrame:
    rows = []
    for label, is_difference in study.is_difference.items():
        for name, outcome in outcomes.items():
            found = outcome.estimates.get(label, Estimate())
            converged = label in outcome.estimates and label not in outcome.unconverged
            conclusion = found.sign if is_difference else None
            rows.append((label, name, found.value, found.lower, found.upper, conclusion, converged))
    columns = ["quantity", "version", "estimate", "lower", "upper", "conclusion", "converged"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])


def _tests(outcomes: Mapping[str, _Outcome], level: float) -> pd.DataFrame:
    rows = []
    for label in sorted({label for outcome in outcomes.values() for label in outcome.tests}):
        for name, outcome in outcomes.items():
            statistic, p_value = outcome.tests.get(label, ("", math.nan))
            if not math.isnan(p_value):
                conclusion = REJECTED if p_value < 1 - level else NOT_REJECTED
                converged = label not in outcome.unconverged
                rows.append((label, name, statistic, p_value, conclusion, converged))
    columns = ["test", "version", "statistic", "p_value", "conclusion", "converged"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])
