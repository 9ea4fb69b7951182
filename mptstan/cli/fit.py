"""`mptstan fit`, `mptstan import` and `mptstan stan`."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Argument, Exit, Option

from mptstan.cli.common import (
    NOT_CONVERGED,
    DataArgument,
    DataOptions,
    ModelArgument,
    OptionalData,
    Overwrite,
    Restrict,
    Seed,
    load_data,
    load_model,
    with_option_groups,
)
from mptstan.cli.families import FamilyOptions
from mptstan.cli.results import claimed, write_results
from mptstan.errors import ConvergenceWarning, SpecificationError

if TYPE_CHECKING:
    from mptstan.results import Fit

Id = Annotated[str | None, Option(help="The column that names the people. Default: one per row.")]


@with_option_groups
def fit(
    model: ModelArgument,
    data: DataArgument,
    choosing: FamilyOptions,
    reading: DataOptions,
    restrict: Restrict = None,
    id: Id = None,
    seed: Seed = None,
    out: Annotated[Path | None, Option(help="A folder for the results. Default: none.")] = None,
    overwrite: Overwrite = False,
    draws: Annotated[int | None, Option(help="Per chain. Default: until converged.")] = None,
    tune: Annotated[int | None, Option(help="Warm-up iterations per chain.")] = None,
    thin: Annotated[int, Option(help="Keep every so many draws.")] = 1,
    chains: Annotated[int, Option(help="The number of chains.")] = 4,
    cores: Annotated[int | None, Option(help="How many chains run at once.")] = None,
    target_accept: Annotated[float | None, Option(help="Stan's adapt_delta.")] = None,
    tree_as_data: Annotated[
        bool | None,
        Option("--tree-as-data/--compile", help="Default: only large crossed designs compile."),
    ] = None,
    stan: Annotated[Path | None, Option(help="An edited Stan program to run instead.")] = None,
    export: Annotated[
        Path | None, Option(help="Do not sample: write a folder for a cluster without Python.")
    ] = None,
) -> None:
    """Sample the posterior and print its summary.

    --out gets fit.nc, summary.csv, people.csv and model.stan, and for a mixture membership.csv.
    The exit code is 0 when done, 2 for bad input, and 3 if the fit did not converge.
    """
    from mptstan.sampling import sample

    trees = load_model(model, restrict)
    chosen = choosing.build()
    counts = load_data(trees, data, reading, id=id)
    asked = {"seed": seed, "draws": draws, "tune": tune, "target_accept": target_accept}
    settings: dict[str, Any] = {name: x for name, x in asked.items() if x is not None}
    settings |= {"id": id, "thin": thin, "chains": chains}
    if export is None:
        settings |= {"cores": cores, "tree_as_data": tree_as_data, "stan_code": stan}
        _finish(lambda: sample(trees, counts, chosen, **settings), out, overwrite)
    if out or cores or tree_as_data or stan:
        raise SpecificationError(
            "--out, --cores, --tree-as-data and --stan do not go with --export."
        )
    from mptstan import batch

    batch.export(trees, counts, export, chosen, **settings)
    print(f'Run job.sh in {export}, and then "mptstan import" on that folder.', file=sys.stderr)


def import_(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="What fit --export has written.")],
    out: Annotated[Path | None, Option(help="A folder for the results. Default: none.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Read the chains of an exported fit, and go on as fit does."""
    from mptstan.batch import read_export

    _finish(lambda: read_export(folder), out, overwrite)


def _finish(make: "Callable[[], Fit]", out: Path | None, overwrite: bool) -> NoReturn:
    with claimed(out, overwrite), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The summary ends with it.
        result = make()
        try:
            if out is not None:
                write_results(result, out)
        finally:
            print(result, flush=True)
    print(
        f"Results are in {out}." if out else "Nothing was saved: --out keeps the results.",
        file=sys.stderr,
    )
    raise Exit(0 if result.converged else NOT_CONVERGED)


@with_option_groups
def stan(
    choosing: FamilyOptions,
    reading: DataOptions,
    model: ModelArgument,
    data: OptionalData = None,
    restrict: Restrict = None,
    id: Id = None,
    tree_as_data: Annotated[
        bool, Option("--tree-as-data", help="Print the program that takes any tree as data.")
    ] = False,
) -> None:
    """Print the Stan program. This needs no toolchain."""
    from mptstan.sampling import stan_code

    trees = load_model(model, restrict)
    chosen = choosing.build()
    counts = None if data is None else load_data(trees, data, reading, id=id)
    print(stan_code(trees, chosen, counts, id=id, tree_as_data=tree_as_data), end="")
