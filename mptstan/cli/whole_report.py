"""`mptstan whole-report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mptstan.cli.common import Overwrite, Seed
from mptstan.cli.results import claimed, replacing
from mptstan.errors import FileError

if TYPE_CHECKING:
    from mptstan.whole_report.observers.base import Observer


def _column(what: str) -> Any:
    return Option(metavar="COL", help=f"The column of {what}, if its name is unusual.")


def whole_report(
    data: Annotated[
        list[Path],
        Argument(metavar="DATA...", help="Long or wide trials. Several files are conditions."),
    ],
    out: Annotated[Path, Option(help="The folder for tables and figures.")] = Path("whole-report"),
    overwrite: Overwrite = False,
    seed: Seed = None,
    unit: Annotated[str | None, Option(help="degrees or radians, unless DATA shows it.")] = None,
    period: Annotated[
        int | None, Option(help="180 doubles orientations that repeat after half a turn; or 360.")
    ] = None,
    task: Annotated[
        str | None, Option(help="continuous, discrete or a number of values, unless DATA shows it.")
    ] = None,
    incomplete: Annotated[str, Option(help="drop, keep or refuse incomplete trials.")] = "drop",
    id: Annotated[str | None, _column("participants")] = None,
    condition: Annotated[list[str] | None, _column("conditions, or several in turn")] = None,
    trial: Annotated[list[str] | None, _column("trial numbers, or several in turn")] = None,
    report: Annotated[str | None, _column("report numbers")] = None,
    set_size: Annotated[str | None, _column("set sizes")] = None,
    presented: Annotated[str | None, _column("presented angles")] = None,
    reported: Annotated[str | None, _column("reported angles")] = None,
    sheet: Annotated[str | None, Option(help="A workbook's sheet, by name or from 1.")] = None,
    bins: Annotated[str, Option(help="centred, or the paper's: published.")] = "centred",
    resamples: Annotated[int, Option(help="The size of the divergences' bootstrap.")] = 1000,
    models: Annotated[str, Option(help="both, hierarchical, mixture or none.")] = "both",
    kappa_obs: Annotated[
        list[float] | None, Option(help="The models' precision. Repeatable. Default: 5, 10, 20.")
    ] = None,
    estimate: Annotated[str, Option(help="The posterior's mean or mode.")] = "mean",
    prior: Annotated[
        str, Option(help="The mixture's: published, text_rate or text_scale.")
    ] = "published",
    target: Annotated[
        str, Option(help="The mixture's component mean: ordered or invariant.")
    ] = "ordered",
    figures: Annotated[bool, Option(help="Whether to draw the figures.")] = True,
    figure_set_size: Annotated[
        int | None, Option(help="The set size to draw in detail. Default: 6, or the largest.")
    ] = None,
) -> None:
    """Analyse whole-report working memory data as Cuthbert et al. (2024) did."""
    from mptstan.whole_report import analysis, read_conditions

    observers = _observers(models, kappa_obs or [*analysis.KAPPAS], estimate, prior, target)
    trials = read_conditions(
        data,
        unit=unit,
        period=period,
        task=task,
        incomplete=incomplete,
        id=id,
        condition=condition,
        trial=trial,
        report=report,
        set_size=set_size,
        presented=presented,
        reported=reported,
        sheet=sheet,
    )
    if figures:
        from mptstan.whole_report.plots.common import by_condition

        by_condition(trials.reports[:0], trials.conditions)  # Refuses too many before the work.
    if clashes := [path for path in data for name in analysis.FILES if _same(path, out / name)]:
        raise FileError(f"The results would replace {clashes[0]}. Choose another --out.")
    with claimed(out, overwrite, analysis.FILES):
        found = analysis.analyse(
            trials, observers, set_size=figure_set_size, bins=bins, resamples=resamples, seed=seed
        )
        with replacing(out, analysis.FILES) as drafts:
            found.write(drafts, figures=figures)
    print(f"{found}\n\nThe results are in {out}.")


def _same(path: Path, other: Path) -> bool:
    return other.exists() and path.samefile(other)


def _observers(
    models: str, kappas: list[float], estimate: str, prior: str, target: str
) -> list["Observer[Any]"]:
    from mptstan import settings
    from mptstan.whole_report import HierarchicalObserver, MixtureObserver

    settings.choice("--models", models, ("both", "hierarchical", "mixture", "none"))
    every: list[Observer[Any]] = [
        *(HierarchicalObserver(k, estimate=estimate) for k in kappas),
        *(MixtureObserver(k, estimate=estimate, prior=prior, target=target) for k in kappas),
    ]
    return [observer for observer in every if models in ("both", observer.name)]
