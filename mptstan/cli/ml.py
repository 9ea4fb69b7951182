"""`mptstan ml`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mptstan.cli.common import (
    NOT_CONVERGED,
    DataArgument,
    DataOptions,
    ModelArgument,
    Overwrite,
    Restrict,
    load_data,
    load_model,
    with_option_groups,
)
from mptstan.cli.results import prepare_folder, replacing, write_csv
from mptstan.errors import MPTWarning, SpecificationError

_FILES = [
    "estimates.csv",
    "statistics.csv",
    "residuals.csv",
    "test.csv",
    "population_test.csv",
    "selection.csv",
]


@with_option_groups
def ml(
    model: ModelArgument,
    data: DataArgument,
    reading: DataOptions,
    restrict: Restrict = None,
    by: Annotated[
        list[str] | None,
        Option(help='Fit each value of this column apart; "row" fits each row. Repeatable.'),
    ] = None,
    pool: Annotated[
        bool, Option("--pool", help="Add up an MDT file's data sets. Default: a fit each.")
    ] = False,
    test: Annotated[
        list[str] | None,
        Option(help="Further restrictions, to test together against the model. Repeatable."),
    ] = None,
    id: Annotated[
        str | None,
        Option(help='The column of people, or "row": also make --test on their population means.'),
    ] = None,
    intervals: Annotated[str, Option(help="profile, wald, logit or bootstrap.")] = "profile",
    level: Annotated[float, Option(help="The confidence level.")] = 0.95,
    bootstrap: Annotated[
        int | None, Option(help="Test the fit with so many parametric replications.")
    ] = None,
    fia: Annotated[bool, Option("--fia", help="Print AIC, BIC and FIA, with weights.")] = False,
    starts: Annotated[int | None, Option(help="Starting points. Default: 18 or more.")] = None,
    seed: Annotated[int, Option(help="Chooses the starts and the replications.")] = 0,
    out: Annotated[Path | None, Option(help="A folder for the results. Default: none.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit by maximum likelihood, to the pooled rows or by person, and test restrictions.

    --out gets estimates.csv, statistics.csv and residuals.csv, with --test also test.csv, with
    --id population_test.csv, and with --fia selection.csv. The exit code is 0 when done, 2 for bad
    input, and 3 if a fit did not converge.
    """
    from mptstan.ml import compare, fit_ml, population_test, select_models

    models = {"model": load_model(model, restrict)}
    if test:
        models["hypothesis"] = models["model"].restrict(test)
    if id is not None and (by or not test):
        raise SpecificationError("--id needs --test, and no --by. For a fit each, use --by alone.")
    if pool and by:
        raise SpecificationError("--pool makes one fit, and --by several. Leave one out.")
    counts = load_data(models["model"], data, reading, pool=pool or id is not None)
    if not by and not counts.may_pool:
        by = [str(counts.table.id)]
    if out is not None:
        prepare_folder(out, _FILES, overwrite)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MPTWarning)  # The printed fit ends with them.
        fits = {
            name: fit_ml(trees, counts, by=by or None, starts=starts, seed=seed)
            for name, trees in models.items()
        }
    fit = fits["model"]
    print(fit.to_text(intervals, level), flush=True)
    tables = {"statistics.csv": fit.statistics}
    if bootstrap is not None:
        p_value = fit.bootstrap(bootstrap, seed=seed).p_value
        print(f"Test of fit by parametric bootstrap, {bootstrap:,} replications: p = {p_value:.4g}")
    if test:
        comparison = compare(fits["hypothesis"], fit, seed=seed)
        print(f"\nTest of {'; '.join(test)}\n{comparison}")
        tables["test.csv"] = comparison.table
    if id is not None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", MPTWarning)  # The fit's notes have been printed.
            means = population_test(fit.model, counts, models["hypothesis"], id=id)
        print(means)
        tables["population_test.csv"] = means.table
    if fia:
        selection = select_models(fits, seed=seed)
        print(f"\n{selection}")
        tables["selection.csv"] = selection.table
    if out is not None:
        tables |= {"estimates.csv": fit.summary(intervals, level), "residuals.csv": fit.residuals}
        with replacing(out, _FILES) as drafts:
            for name, table in tables.items():
                write_csv(table, drafts / name)
    if not all(each.converged for each in fits.values()):
        raise Exit(NOT_CONVERGED)
