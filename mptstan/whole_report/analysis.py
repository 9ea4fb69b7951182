"""All of the paper's analyses on one data set."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.files import PathLike, atomic, make_folder, replace_text
from mptstan.io.writing import csv_text
from mptstan.stan.progress import progress_bar
from mptstan.whole_report.attraction import bias, regressions
from mptstan.whole_report.dependence import BINS, MAX_RESAMPLES, divergences
from mptstan.whole_report.observers.base import Observer, check_observer
from mptstan.whole_report.observers.hierarchical import HierarchicalObserver
from mptstan.whole_report.observers.mixture import MixtureObserver
from mptstan.whole_report.precision import resultant_lengths, von_mises_fits
from mptstan.whole_report.runs import ModelRun
from mptstan.whole_report.simulation import simulate
from mptstan.whole_report.trials import ONLY, Trials, checked_trials
from mptstan.whole_report.variance import anovas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KAPPAS = (5, 10, 20)
TABLES = [
    *("trials", "resultant_lengths", "resultant_lengths_by_report", "von_mises", "divergences"),
    *("anovas", "bias_people", "bias_models", "bias_people_components", "component_counts"),
]
FIGURES = [
    *("errors_by_set_size", "errors_by_report", "resultant_lengths", "von_mises"),
    *("report_pairs", "distances", "distances_by_participant", "divergences"),
    *("model_trial", "components", "bias_models", "bias_people", "bias_people_components"),
]
FILES = ["summary.txt", *(f"{x}.csv" for x in TABLES), *(f"{x}.png" for x in FIGURES)]
_PAPERS_SET_SIZE = 6


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `analyse` returns. It prints its main results.

    Attributes
    ----------
    tables
        DataFrames by name. Those that the data cannot give are absent.
    set_size
        The one that the figures show in detail.
    notes
        The settings, and what was left out.
    """

    trials: Trials
    tables: dict[str, pd.DataFrame]
    set_size: int
    runs: list[ModelRun]
    notes: tuple[str, ...]

    def figures(self) -> Iterator[tuple[str, "Figure"]]:
        """Draw the figures one by one, and yield each with its name."""
        from mptstan.whole_report.plots.sheets import sheets

        return sheets(self.trials, self.set_size, self.tables.get("divergences"), self.runs)

    def write(self, folder: PathLike, *, figures: bool = True, caption: str = "") -> None:
        """Write the summary, the tables as CSV and the figures as PNG, with any `caption`."""
        from mptstan.plots.style import plain

        make_folder(folder)
        texts = {f"{name}.csv": csv_text(x.reset_index()) for name, x in self.tables.items()}
        texts["summary.txt"] = f"{caption}\n{self}\n".lstrip()
        for name, text in texts.items():
            replace_text(Path(folder, name), text)
        for name, figure in self.figures() if figures else []:
            if caption:
                figure.supxlabel(plain(caption), fontsize="small", color="0.3")
            with atomic(Path(folder, f"{name}.png")) as draft:
                figure.savefig(draft, dpi=130)

    def __str__(self) -> str:
        lengths = self.tables["resultant_lengths"]["mrvl"]
        shown: dict[str, pd.DataFrame | None] = {
            "Mean resultant length": lengths.groupby(["condition", "set_size"]).mean().unstack(),
            "Repeated-measures ANOVAs": self.tables.get("anovas"),
            "People's bias towards the display's mean": self._pooled("bias_people"),
            "The models' bias, as slopes by set size": self._slopes("bias_models"),
            "People's bias towards the mixture's components": self._slopes(
                "bias_people_components"
            ),
        }
        parts = [
            f"{title}\n{table.to_string(float_format='{:.4g}'.format)}"
            for title, table in shown.items()
            if table is not None
        ]
        return "\n\n".join([str(self.trials), *parts, "\n".join(self.notes)])

    __repr__ = __str__

    def _pooled(self, name: str) -> pd.DataFrame | None:
        if name not in self.tables:
            return None
        table = self.tables[name]
        return table[table.index.get_level_values("report") == ONLY].droplevel("report")

    def _slopes(self, name: str) -> pd.DataFrame | None:
        table = self._pooled(name)
        return None if table is None else table["slope"].unstack("set_size").round(3)


def analyse(
    trials: Trials,
    observers: Observer[Any] | Sequence[Observer[Any]] | None = None,
    *,
    set_size: int | None = None,
    bins: str = "centred",
    resamples: int = 1000,
    seed: int | None = None,
    progress: bool | None = None,
) -> Analysis:
    """Run the analyses of Cuthbert et al. (2024), and the observer models on the same displays.

    Parameters
    ----------
    trials
        From `read_trials`.
    observers
        By default both models, at `kappa_obs` 5, 10 and 20.
    set_size
        The one that the figures show in detail: by default 6, or else the largest. The tables
        cover all.
    bins, resamples
        As for `divergences`.
    seed
        Makes the bootstrap and the models' noise repeatable. By default one is drawn, and noted.
    progress
        Whether to show a bar. By default there is one in a terminal or a notebook.
    """
    sizes = checked_trials(trials).set_sizes
    if set_size is None:
        set_size = _PAPERS_SET_SIZE if _PAPERS_SET_SIZE in sizes else sizes[-1]
    trials.of_set_size(set_size)
    settings.choice("bins", bins, BINS)
    settings.whole("resamples", resamples, 1, MAX_RESAMPLES)
    if observers is None:
        observers = [kind(k) for kind in (HierarchicalObserver, MixtureObserver) for k in KAPPAS]
    observers = list(observers) if isinstance(observers, Iterable) else [observers]
    for observer in observers:
        check_observer(observer)
    if len({(own.name, own.kappa_obs) for own in observers}) < len(observers):
        raise SpecificationError("Give each model only once at each kappa_obs.")
    if seed is None:
        seed = int(np.random.default_rng().integers(2**31))
    rng = settings.generator(seed)
    notes = [f"Seed {seed}; {bins} bins; {resamples:,} resamples.", *map(repr, observers)]

    with progress_bar(progress) as bar:
        bar.stage("Describing the reports")
        tables = _descriptions(trials, bins, resamples, rng)
        shown = trials.reports.groupby("trial").agg({"presented": "count", "set_size": "first"})
        usable = set(shown["set_size"][shown["presented"] == shown["set_size"]].tolist()) - {1}
        bar.stage("Running the models", len(observers) * len(usable))
        runs, parts = [], []
        for observer in observers:
            for size in sorted(usable):
                if size <= observer.max_set_size:
                    simulated = simulate(observer, trials, set_size=size, seed=rng)
                    run = ModelRun.of(observer, simulated)
                    parts.append(_model_tables(run))
                    runs += [run] if size == set_size else []
                else:
                    notes.append(
                        f"Set size {size} is past the {observer.name} model's limit of "
                        f"{observer.max_set_size}, and is left out of its results."
                    )
                bar.advance(1)
    for name in TABLES:
        if own := [part[name] for part in parts if name in part]:
            tables[name] = pd.concat(own)
    tables = {name: table for name, table in tables.items() if len(table)}
    return Analysis(trials, tables, set_size, runs, tuple(dict.fromkeys(notes)))


def _descriptions(
    trials: Trials, bins: str, resamples: int, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    smallest = trials.set_sizes[0]
    fits = von_mises_fits(trials, set_size=smallest).assign(set_size=smallest, report=1)
    tables = {
        "trials": trials.counts,
        "resultant_lengths": resultant_lengths(trials),
        "resultant_lengths_by_report": resultant_lengths(trials, by_report=True),
        "von_mises": fits.set_index(["set_size", "report"], append=True),
        "bias_people": bias(trials),
    }
    if trials.set_sizes[-1] > 1:
        tables["divergences"] = divergences(trials, bins=bins, resamples=resamples, seed=rng)
    return tables | {"anovas": anovas(trials, tables.get("divergences"))}


def _model_tables(run: ModelRun) -> dict[str, pd.DataFrame]:
    tables = {"bias_models": regressions(run.points)}
    if run.human_points is not None and run.counts is not None:
        tables["bias_people_components"] = regressions(run.human_points)
        tables["component_counts"] = run.counts
    key = run.observer.name, run.observer.kappa_obs
    return {
        name: pd.concat({key: table}, names=["model", "kappa_obs"])
        for name, table in tables.items()
    }
