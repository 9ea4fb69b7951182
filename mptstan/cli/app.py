"""The commands, and how errors, warnings and signals end them."""

import gc
import io
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

from mptstan.cli.batch import batch
from mptstan.cli.check import check
from mptstan.cli.common import BAD_INPUT, FAILED
from mptstan.cli.convert import convert
from mptstan.cli.fit import fit, import_, stan
from mptstan.cli.ml import ml
from mptstan.cli.power import power
from mptstan.cli.report import report
from mptstan.cli.setup import setup
from mptstan.cli.whole_report import whole_report
from mptstan.errors import ClusterError, MPTError, SamplingError, ToolchainError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(fit)
app.command()(report)
app.command()(ml)
app.command()(power)
app.command()(stan)
app.command()(check)
app.command()(convert)
app.command()(whole_report)
app.command()(setup)
app.command("import")(import_)
app.add_typer(batch, name="batch")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mptstan {version('mptstan')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Multinomial processing tree models, written as equations and fitted with Stan."""


def main() -> None:
    """Run the command line as a process of its own."""
    # The matrices are small, and idle BLAS threads would spin on the chains' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage.
    gc.set_threshold(1_000_000)
    # As Ctrl-C does, these unwind the stack, which ends the chains and removes their files.
    for stop in [signal.SIGTERM, signal.SIGHUP]:
        if signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    # A terminal that lacks a name's letters gets escapes, as on stderr.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="mptstan")
    except MPTError as error:
        print(error, file=sys.stderr)
        not_the_input = ToolchainError | SamplingError | ClusterError
        sys.exit(FAILED if isinstance(error, not_the_input) else BAD_INPUT)
    finally:
        gc.freeze()  # Spares the collection at exit.
