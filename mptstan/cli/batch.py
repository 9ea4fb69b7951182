"""`mptstan batch run`, `status`, `collect` and `cancel`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from mptstan.cli.common import FAILED, NOT_CONVERGED
from mptstan.cli.results import write_csv, write_plot
from mptstan.errors import FileError, SpecificationError

if TYPE_CHECKING:
    from mptstan.batch import Calibration, Plan, Power, Recovery, Status

batch = Typer(no_args_is_help=True, help="Many fits from one plan, here or on a Slurm cluster.")

PlanArgument = Annotated[Path, Argument(metavar="PLAN", help="A plan's TOML file.")]
Wait = Annotated[bool, Option("--wait", help="Return only when no fit is running or waiting.")]


def _read(path: Path) -> "Plan":
    from mptstan.batch import Plan

    return Plan.read(path)


def _exit(status: "Status") -> Exit:
    if not status.complete:
        return Exit(FAILED)
    return Exit(NOT_CONVERGED if status.counts["unconverged"] else 0)


@batch.command()
def run(
    plan: PlanArgument,
    on: Annotated[
        Literal["local", "slurm"] | None,
        Option(
            case_sensitive=False, help="Default: Slurm if the plan has [slurm] and there is one."
        ),
    ] = None,
    cores: Annotated[int | None, Option(help="For a local run. Default: all allowed.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only check the plan, and list its fits and programs.")
    ] = False,
    wait: Wait = False,
) -> None:
    """Do the fits that are missing, failed or changed.

    The exit code is 0 when they are done or submitted, 1 if one has no result, 2 for a bad plan,
    and 3 if one did not converge.
    """
    own = _read(plan)
    if dry_run:
        print(own.check())
        return
    status = own.run(on, cores=cores)
    if wait:
        status = own.wait()
    print(status)
    if not status.active:
        raise _exit(status)


@batch.command()
def status(
    plan: PlanArgument,
    every: Annotated[bool, Option("--all", help="List every fit, as CSV.")] = False,
    wait: Wait = False,
) -> None:
    """Count the fits that are done, unconverged, running, waiting, failed and missing."""
    from mptstan.io.writing import csv_text

    found = _read(plan).wait() if wait else _read(plan).status()
    print(csv_text(found.table).rstrip("\n") if every else found)


@batch.command()
def collect(
    plan: PlanArgument,
    out: Annotated[
        Path | None, Option(help="A CSV file. Default: the table's name, in the plan's folder.")
    ] = None,
    recovery: Annotated[
        bool, Option("--recovery", help="Compare estimates with the truth.")
    ] = False,
    calibration: Annotated[bool, Option("--calibration", help="Test the truths' ranks.")] = False,
    power: Annotated[str | None, Option(help="A quantity or a hypothesis of the plan.")] = None,
    value: Annotated[float | None, Option(help="What --power's interval must exclude.")] = None,
    threshold: Annotated[float | None, Option(help="The Bayes factor for --power.")] = None,
    plot: Annotated[Path | None, Option(help="A file for the study's figure.")] = None,
) -> None:
    """Write one table of all fits, or of recovery, calibration or power.

    The exit code is that of run, and the table is written in any case.
    """
    asked = {"recovery": recovery, "calibration": calibration, "power": power}
    name, *others = [name for name, given in asked.items() if given] or ["summary"]
    if others or (plot and name == "summary") or (not power and (value, threshold) != (None, None)):
        raise SpecificationError(
            "Choose one of --recovery, --calibration and --power. --plot goes with any of them, "
            "and --value and --threshold with --power."
        )
    if out and out.suffix.lower() != ".csv":
        raise FileError(f"{out}: the name of the table ends in .csv.")
    own = _read(plan)
    if not own.folder.is_dir():
        raise FileError(f"{own.folder} does not exist: the plan has not been run.")
    out, found = out or own.folder / f"{name}.csv", own.status()
    if name == "summary":
        own.write(out)
    else:
        study: Recovery | Calibration | Power = (
            own.power(power, value=value, threshold=threshold) if power else getattr(own, name)()
        )
        print(study)
        write_csv(study.table, out)
        if plot:
            write_plot(study.plot, plot)
    print(f"The table is in {out}.", file=sys.stderr)
    raise _exit(found)


@batch.command()
def cancel(plan: PlanArgument) -> None:
    """Stop the plan's jobs and runs. Finished fits stay, and run resumes."""
    print(_read(plan).cancel().headline())
