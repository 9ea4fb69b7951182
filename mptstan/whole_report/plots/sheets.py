"""The paper's four groups of figures, laid out from single plots."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import wrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mptstan.plots.style import NAMED_UP_TO, plain
from mptstan.whole_report.attraction import bias_points
from mptstan.whole_report.dependence import relative_distances
from mptstan.whole_report.observers.base import Observer, check_observer
from mptstan.whole_report.plots import attraction, dependence, histograms, models, precision
from mptstan.whole_report.plots.common import by_condition, check_one
from mptstan.whole_report.precision import resultant_lengths, von_mises_fits
from mptstan.whole_report.runs import ModelRun
from mptstan.whole_report.trials import ONLY, Trials, checked_table

type Sheets = Iterator[tuple[str, Figure]]

_TITLE_WIDTH = 22
_KAPPA = r"$\kappa_\mathrm{obs}$"


def sheets(
    trials: Trials, set_size: int, divergences: pd.DataFrame | None, runs: Sequence[ModelRun]
) -> Sheets:
    """Yield all figures that the data allow, by name."""
    yield from _errors(trials, set_size)
    if set_size > 1 and divergences is not None:
        yield from _dependence(trials, set_size, divergences)
        points = bias_points(trials)
        title = f"People's bias towards the display's mean, set size {set_size}"
        yield "bias_people", _people(points[points["set_size"] == set_size], set_size, title)
    yield from _models(runs)


def model_figures(simulations: Mapping[Observer[Any], pd.DataFrame]) -> Sheets:
    """Yield the paper's figures of the models by name, from each observer's result of `simulate`.

    Each simulation has one set size.
    """
    for observer, rows in simulations.items():
        check_observer(observer)
        check_one(checked_table(rows, ["observed"], "the result of simulate"), "set_size")
    return _models([ModelRun.of(*pair) for pair in simulations.items()])


def _models(runs: Sequence[ModelRun]) -> Sheets:
    kinds: dict[str, list[ModelRun]] = {}
    for run in runs:
        name = f"{run.observer.name.capitalize()}, set size {len(run.first_trial)}"
        kinds.setdefault(name, []).append(run)
    if not kinds:
        return
    figure, grid = _sheet("One trial", len(kinds), 1, (7, 2.8), sharey=False, sharex=False)
    for (ax,), (name, (run, *_)) in zip(grid, kinds.items(), strict=True):
        shown = run.first_trial
        models.trial(run.observer, shown["observed"], shown["presented"], ax=ax)
        _title(ax, f"{name}, {_kappa(run)}")
    yield "model_trial", figure

    width = max(map(len, kinds.values()))
    title = "The models' bias: all reports, and the first report alone"
    figure, grid = _sheet(title, len(kinds), 1 + width, (2.9, 2.6), sharey=False, sharex=False)
    for (first, *others), (name, own) in zip(grid, kinds.items(), strict=True):
        curves = {f"{run.observer.kappa_obs:g}": run.points for run in own}
        _title(attraction.bias_curves(curves, title="kappa_obs", ax=first), name)
        for ax, run in zip(others, own, strict=False):
            _title(
                attraction.bias_scatter(run.points[run.points["report"] == 1], ax=ax), _kappa(run)
            )
        for ax in others[len(own) :]:
            ax.remove()
    yield "bias_models", figure
    yield from _mixtures([run for run in runs if run.counts is not None])


def _mixtures(runs: Sequence[ModelRun]) -> Sheets:
    if not runs:
        return
    size = len(runs[0].first_trial)
    title = f"The mixture's components, set size {size}"
    figure, grid = _sheet(title, 2, len(runs), (2.8, 2.3), sharey="row", sharex="row")
    for upper, lower, run in zip(*grid, runs, strict=True):
        assert run.counts is not None
        _title(models.component_counts(run.counts, ax=upper), _kappa(run))
        histograms.histogram(run.points.assign(condition=ONLY), "offset", "continuous", ax=lower)
        lower.set_xlabel("Item to its component (\N{DEGREE SIGN})")
    yield "components", figure
    if (points := runs[0].human_points) is not None:
        title = f"People's bias towards the mixture's components, set size {size}"
        yield "bias_people_components", _people(points, size, f"{title}, {_kappa(runs[0])}")


def _errors(trials: Trials, set_size: int) -> Sheets:
    of_size = trials.of_set_size(set_size)
    for key, rows, title in [
        ("set_size", trials.reports, "Errors by set size"),
        ("report", of_size, f"Errors by report, set size {set_size}"),
    ]:
        figure, (row,) = _sheet(title, 1, rows[key].nunique())
        for ax, (level, own) in zip(row, rows.groupby(key), strict=True):
            histograms.histogram(own, "error", trials.task, conditions=trials.conditions, ax=ax)
            _title(ax, f"{key.replace('_', ' ').capitalize()} {level}")
        yield f"errors_by_{key}", _tidied(figure)

    split = by_condition(resultant_lengths(trials, by_report=True))
    figure, (row,) = _sheet("Precision by report, with 95% intervals", 1, len(split), (3.6, 3))
    for ax, (name, own) in zip(row, split.items(), strict=True):
        _title(precision.resultant_lengths(own, ax=ax), _named(name))
    yield "resultant_lengths", figure

    smallest = trials.set_sizes[0]
    title = f"Von Mises fits to the first report, set size {smallest}"
    figure, ((left, right),) = _sheet(title, 1, 2, (4.2, 3), sharey=False, sharex=False)
    precision.von_mises(trials, set_size=smallest, ax=left)
    fits = von_mises_fits(trials, set_size=smallest)
    precision.concentrations(fits, conditions=trials.conditions, ax=right)
    yield "von_mises", figure


def _dependence(trials: Trials, set_size: int, divergences: pd.DataFrame) -> Sheets:
    reported, presented = (
        relative_distances(trials, set_size=set_size, of=of) for of in ["reported", "presented"]
    )
    if reported.empty:
        return
    later, at = sorted(reported["report"].unique()), f"set size {set_size}"
    split = by_condition(reported)
    figure, grid = _sheet(f"Later reports against the first, {at}", len(split), len(later))
    for row, (name, own) in zip(grid, split.items(), strict=True):
        for ax, report in zip(row, later, strict=True):
            dependence.report_pairs(own[own["report"] == report], ax=ax)
            _title(ax, _named(name), f"Report {report}")
    yield "report_pairs", _tidied(figure)

    options: dict[str, Any] = {"task": trials.task, "conditions": trials.conditions, "bins": 36}
    figure, grid = _sheet(f"Distance to the first report, {at}", 2, len(later))
    for row, rows, name in zip(grid, [reported, presented], ["Reported", "Presented"], strict=True):
        for ax, report in zip(row, later, strict=True):
            histograms.histogram(rows[rows["report"] == report], "distance", ax=ax, **options)
            _title(ax, name, f"1 and {report}")
    yield "distances", _tidied(figure)

    people = reported["participant"].unique()[:NAMED_UP_TO].tolist()
    title = f"Distance to the first report, {at}"
    if reported["participant"].nunique() > len(people):
        title += f": the first {len(people)} participants"
    figure, (row,) = _sheet(title, 1, len(later), (2.1, 1 + 0.4 * len(people)))
    for ax, report in zip(row, later, strict=True):
        own = reported[reported["report"] == report]
        histograms.histograms_by_participant(own, "distance", people=people, ax=ax, **options)
        _title(ax, f"Reports 1 and {report}")
    yield "distances_by_participant", _tidied(figure)

    rows = divergences.reset_index()
    split = by_condition(rows[rows["set_size"] == set_size])
    figure, (row,) = _sheet(f"Divergence from uniform distances, {at}", 1, len(split), (4, 3))
    for ax, (name, own) in zip(row, split.items(), strict=True):
        _title(dependence.divergences(own, ax=ax), _named(name))
    yield "divergences", _tidied(figure)


def _people(points: pd.DataFrame, set_size: int, title: str) -> Figure:
    split = by_condition(points) or {ONLY: points}
    figure, grid = _sheet(title, len(split), 1 + set_size, (2.2, 2.4), sharey=False, sharex=False)
    for (first, *others), (name, own) in zip(grid, split.items(), strict=True):
        _title(attraction.bias_curves({name: own}, ax=first), _named(name), "all reports")
        for report, ax in enumerate(others, start=1):
            _title(attraction.bias_scatter(own[own["report"] == report], ax=ax), f"Report {report}")
            if report > 1:
                ax.set(ylabel="", yticklabels=[])
    return figure


def _sheet(
    title: str, rows: int, columns: int, panel: tuple[float, float] = (2.1, 2.2), **sharing: Any
) -> tuple[Figure, list[list[Axes]]]:
    size = max(6, 1.2 + panel[0] * columns), 0.7 + panel[1] * rows
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title)
    sharing = {"sharex": True, "sharey": True} | sharing
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing).tolist()


def _tidied(figure: Figure) -> Figure:
    """Where panels share their axes and series, label them once."""
    for ax in figure.axes:
        ax.label_outer()
        if ax is not figure.axes[-1] and (legend := ax.get_legend()):
            legend.remove()
    return figure


def _title(ax: Axes, *parts: str) -> None:
    together = ", ".join(filter(None, parts))
    text = together if len(together) <= _TITLE_WIDTH else "\n".join(filter(None, parts))
    ax.set_title(text, fontsize="medium")


def _named(condition: object) -> str:
    return "" if condition == ONLY else "\n".join(map(plain, wrap(str(condition), _TITLE_WIDTH)))


def _kappa(run: ModelRun) -> str:
    return f"{_KAPPA} = {run.observer.kappa_obs:g}"
