"""A plan, and all that a user does with one."""

import os
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from mptstan import settings
from mptstan.batch import collecting, running, slurm, studies
from mptstan.batch.cases import UNNAMED, Axes, Sampling, described, label_columns, named
from mptstan.batch.datasets import Source
from mptstan.batch.keywords import as_model, construct, flag, texts
from mptstan.batch.questions import Questions
from mptstan.batch.resources import Slurm
from mptstan.batch.simulated import Simulated
from mptstan.batch.status import Status
from mptstan.batch.store import Store
from mptstan.batch.tables import Data
from mptstan.batch.validation import Preview, check
from mptstan.errors import FileError, MPTWarning, SpecificationError, within
from mptstan.families import Family, Hierarchical
from mptstan.files import PathLike, atomic
from mptstan.io import TableLike
from mptstan.io.writing import csv_text
from mptstan.model import Model
from mptstan.priors import Prior
from mptstan.results import Fit
from mptstan.sampling import load
from mptstan.stan.progress import progress_bar

type Entries[T] = T | Sequence[T] | Mapping[str, T]

_LONGEST_PAUSE = 30


class Plan:
    """Fits of every model, restriction, family and prior to every data set.

    Parameters
    ----------
    models
        A `Model`, a path or a built-in model's name; or several, best as a mapping by name.
    data
        A table, a path, a pattern, `Data` or `Simulated`; or several.
    folder
        Where the results go. On a cluster, all nodes must see it.
    restrictions
        Sets of restrictions by name, such as `{"free": [], "unbiased": ["g = 0.5"]}`.
    families
        One or several. Default: `Hierarchical()`.
    priors
        Sets of priors by name, each of which is laid over a family's own.
    exclude
        Combinations to leave out, such as `[{"family": "individual", "prior": "wide"}]`.
    id
        The column that names the people, in data that name none of their own.
    seed
        With what defines a fit, it gives that fit's seed.
    sampler
        `chains`, `draws`, `tune`, `thin`, `target_accept` and `tree_as_data`, as for `sample`.
    keep
        `"draws"` saves each whole fit, and `"summaries"` only its rows of the table.
    quantities, hypotheses
        Further rows of the table: expressions as for `Fit.summary`, and Bayes factors as for
        `Fit.bayes_factor`. Each is given for the fits that have what it names.
    people
        Whether the table has each person's rows too. Individual fits always have them.
    probability
        The mass of the credible intervals.
    slurm
        The jobs' resources, as `Slurm` or its arguments. With them, `run` uses Slurm if it can.
    """

    def __init__(
        self,
        models: Entries[Model | PathLike],
        data: Entries[TableLike | Data | Simulated],
        folder: PathLike,
        *,
        restrictions: Mapping[str, PathLike | Sequence[PathLike]] | None = None,
        families: Entries[Family[Any]] = Hierarchical(),
        priors: Mapping[str, Mapping[str, Prior | str]] | None = None,
        exclude: Sequence[Mapping[str, str]] = (),
        id: str | None = None,
        seed: int = 0,
        sampler: Mapping[str, Any] | None = None,
        keep: Literal["draws", "summaries"] = "draws",
        quantities: str | Sequence[str] = (),
        hypotheses: str | Sequence[str] = (),
        people: bool = False,
        probability: float = 0.95,
        slurm: Slurm | Mapping[str, Any] | None = None,
    ) -> None:
        self._models, self._home = named("model", models), Path.cwd()
        self._axes = Axes(
            self._read_models(),
            {n: _restrictions(n, x) for n, x in _sets("restriction", restrictions, []).items()},
            {name: _family(x) for name, x in named("family", families).items()},
            _sets("prior", priors, {}),
            {name: _source(x) for name, x in named("data", data).items()},
            exclude if isinstance(exclude, list | tuple) else [exclude],  # type: ignore[list-item]
        )
        if not (id is None or isinstance(id, str)):
            raise SpecificationError(f"id is the name of one column, not {id!r}.")
        self.folder = Path(folder).expanduser().absolute()
        self._id, self._file = id, ""
        with within("slurm"):
            self._slurm = slurm if isinstance(slurm, Slurm | None) else construct(Slurm, slurm)
        self._seed = settings.whole("seed", seed, 0, 2**63)
        with within("sampler"):
            self._sampling = construct(Sampling, sampler or {})
        self._keep_draws = settings.choice("keep", keep, ("draws", "summaries")) == "draws"
        self._questions = Questions(
            texts("quantities", quantities),
            texts("hypotheses", hypotheses),
            flag("people", people),
            settings.probability("probability", probability),
        )

    @classmethod
    def read(cls, path: PathLike) -> "Plan":
        """Read a TOML file. Its paths start from its own folder."""
        from mptstan.batch.plan_file import arguments

        given = arguments(Path(path))
        with within(str(path)):
            plan = construct(cls, given)
        plan._file = str(Path(path).absolute())
        return plan

    def check(self) -> Preview:
        """Validate all fits, and list them and their programs. This needs no toolchain."""
        batch = self._batch()
        with self._in_file(), progress_bar() as bar:
            checked = check(batch.cases, [], self._sampling, self._questions, bar)
        numbers = {program: k for k, program in enumerate(checked.programs, 1)}
        fits = Status(batch.cases, batch.survey()).table[[*label_columns(batch.cases), "state"]]
        return Preview(
            fits.assign(
                seed=[case.seed for case in batch.cases],
                program=[numbers[checked.program(case)] for case in batch.cases],
            ),
            tuple(checked.programs.values()),
            tuple(f"{first}: {note}" for note, first in checked.notes.items()),
        )

    def run(
        self,
        on: Literal["local", "slurm"] | Executor | None = None,
        *,
        cores: int | None = None,
        progress: bool | None = None,
    ) -> Status:
        """Do the fits that are missing, failed or changed.

        On Slurm it returns once the jobs are submitted, and otherwise when the fits have ended.

        Parameters
        ----------
        on
            `"local"`, `"slurm"` or a `concurrent.futures` executor. Default: Slurm if the plan has
            resources for it and `sbatch` is found, unless this process is a Slurm job itself.
        cores
            Locally, the cores to use, by default all that are allowed. On an executor, the chains
            that each fit runs at once, by default one.
        progress
            Whether to show a bar. By default there is one in a terminal or a notebook.
        """
        batch = self._batch()
        if on is None:
            cluster = self._slurm and slurm.is_installed() and "SLURM_JOB_ID" not in os.environ
            on = "slurm" if cluster else "local"
        target: Slurm | Executor | None = on if isinstance(on, Executor) else None
        if target is None and settings.choice("on", str(on), ("local", "slurm")) == "slurm":
            target = self._slurm or Slurm()
        if cores is not None:
            settings.whole("cores", cores, 1)
            if isinstance(target, Slurm):
                raise SpecificationError("On Slurm, the cores are among the plan's resources.")
        with self._in_file(), progress_bar(progress) as bar:
            batch.run(target, cores, bar)
        return Status(batch.cases, batch.survey())

    def status(self) -> Status:
        """Tell which fits are done, unconverged, running, waiting, failed and missing."""
        batch = self._batch()
        return Status(batch.cases, batch.survey())

    def wait(self) -> Status:
        """Return the status once no fit is running or waiting."""
        batch, pause = self._batch(), 0.5
        while (status := Status(batch.cases, batch.survey())).active:
            time.sleep(pause := min(1.1 * pause, _LONGEST_PAUSE))
        return status

    def cancel(self) -> Status:
        """Stop the plan's runs, wherever they are. Finished fits stay, and `run` resumes."""
        running.cancel(Store(self.folder))
        return self.status()

    def collect(self) -> pd.DataFrame:
        """Return a row for each quantity of each fit, without loading draws.

        It warns unless all fits are done. A fit without a result has one row, with its `state`.
        """
        return pd.concat(self._tables(), ignore_index=True)

    def write(self, path: PathLike) -> None:
        """Write the table of `collect` as CSV, a few fits at a time."""
        with atomic(path) as draft, draft.open("w", encoding="utf-8") as file:
            for k, table in enumerate(self._tables()):
                text = csv_text(table)
                file.write(text.partition("\n")[2] if k else text)

    def load(self, key: str | None = None, **labels: str | int) -> Fit:
        """Open one fit, by its key or by enough of its labels: `load(model="full", people=20)`."""
        cases = self._batch().cases
        found = {
            c.key: c for c in cases if labels.items() <= c.labels.items() and key in {None, c.key}
        }
        if len(found) != 1:
            raise SpecificationError(
                f"{len(found):,} fits match, and not one. The first of the plan has the labels "
                f"{dict(cases[0].labels)}."
            )
        ((key, case),) = found.items()
        if not (path := Store(self.folder).draws(key)).exists():
            why = "has no result yet" if self._keep_draws else "has only its summary kept"
            raise FileError(f"The fit of {described(case.labels)} {why}.")
        return load(path)

    def recovery(self) -> studies.Recovery:
        """Compare the estimates from simulated data with the truth."""
        return studies.recovery(self.collect(), self._questions.probability)

    def calibration(self) -> studies.Calibration:
        """Test whether truths from the prior have uniform ranks (Talts et al., 2018)."""
        sources = self._axes.data.items()
        own = [n for n, x in sources if isinstance(x, Simulated) and isinstance(x.truth, str)]
        return studies.calibration(self.collect(), own)

    def power(
        self, quantity: str, *, value: float | None = None, threshold: float | None = None
    ) -> studies.Power:
        """Return how often the simulated studies find an effect.

        Parameters
        ----------
        quantity
            One of the plan's hypotheses, to decide by its Bayes factor; or else a row of the
            summaries, to decide by its credible interval.
        value
            What the interval must exclude, by default 0. Giving it chooses the interval.
        threshold
            The Bayes factor that counts as evidence. Default 3.
        """
        collected = self.collect()
        tested = {text.replace(" ", "") for text in self._questions.hypotheses}
        if value is None and quantity.replace(" ", "") in tested:
            return studies.power_by_evidence(collected, quantity, threshold)
        if threshold is not None:
            raise SpecificationError(
                "threshold is for one of the plan's hypotheses, with no value."
            )
        probability = self._questions.probability
        return studies.power_by_interval(collected, quantity, value, probability)

    def __repr__(self) -> str:
        lines = [f"  {axis}: {', '.join(names)}" for axis, names in self._axes.names.items()]
        return "\n".join([f"A plan, with results in {self.folder}", *lines])

    def _batch(self) -> running.Batch:
        """Read the plan's files anew, as they may have been edited since it was made."""
        if self._file:
            vars(self).update(vars(Plan.read(self._file)))
        with self._in_file():
            axes = replace(self._axes, models=self._read_models())
            cases = axes.cases(self._id, self._sampling, self._seed)
        store = Store(self.folder, self._questions.digest)
        return running.Batch(store, cases, self._sampling, self._questions, self._keep_draws)

    def _read_models(self) -> dict[str, Model]:
        return {name: as_model(given, self._home) for name, given in self._models.items()}

    def _in_file(self) -> AbstractContextManager[None]:
        return within(self._file) if self._file else nullcontext()

    def _tables(self) -> Iterator[pd.DataFrame]:
        batch = self._batch()
        survey = batch.survey()
        status = Status(batch.cases, survey)
        if status.counts["done"] < len(batch.cases):
            warnings.warn(status.headline(), MPTWarning, stacklevel=2)
        return collecting.tables(batch, survey)


def _family(given: object) -> Family[Any]:
    if not isinstance(given, Family):
        raise SpecificationError(f"A family is given like Hierarchical(), not as {given!r}.")
    return given


def _source(given: Any) -> Source:
    return given if isinstance(given, Data | Simulated) else Data(given)


def _sets(axis: str, given: object, empty: object) -> dict[str, Any]:
    if given is None:
        return {UNNAMED[axis]: empty}
    inner = Mapping if axis == "prior" else object
    if not isinstance(given, Mapping) or not all(isinstance(x, inner) for x in given.values()):
        example = '{"sigma": "HalfNormal(2)"}' if axis == "prior" else '["g = 0.5"]'
        raise SpecificationError(f'{axis}s are given as sets by name: {{"name": {example}}}.')
    return named(axis, given)


def _restrictions(name: str, given: Any) -> Sequence[PathLike]:
    items = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(x, str | os.PathLike) for x in items):
        raise SpecificationError(f'The restrictions "{name}" are not text or paths: {given!r}.')
    return items
