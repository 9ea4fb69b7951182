"""`mptstan convert`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mptstan.cli.common import (
    DataOptions,
    ModelArgument,
    Restrict,
    load_model,
    with_option_groups,
)
from mptstan.errors import FileError, SpecificationError

if TYPE_CHECKING:
    from mptstan.model import Model

_MODELS = (".tree", ".eqn", ".tex")
_COUNTS = (".mdt", ".csv")
_USAGE = (
    f"For a model, give MODEL OUT, where OUT ends in {', '.join(_MODELS)}.\n"
    f"For counts, give MODEL DATA OUT, where OUT ends in {', '.join(_COUNTS)}."
)


@with_option_groups
def convert(
    model: ModelArgument,
    files: Annotated[
        list[Path], Argument(metavar="[DATA] OUT", help="OUT's suffix chooses the format.")
    ],
    reading: DataOptions,
    restrict: Restrict = None,
    id: Annotated[str | None, Option(help="The column that names the people.")] = None,
    by: Annotated[
        list[str] | None,
        Option(help="Add up the rows that agree in the id and this column. Repeatable."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace OUT if it exists.")] = False,
) -> None:
    """Write a model as .tree, .eqn or .tex (LaTeX), or DATA as .mdt or .csv."""
    *data, out = files
    if data[1:] or out.suffix.lower() not in (_COUNTS if data else _MODELS):
        raise SpecificationError(_USAGE)
    if not data and (id or by or reading != DataOptions()):
        raise SpecificationError(f"Some of these options are for DATA.\n{_USAGE}")
    if os.path.lexists(out) and not overwrite:
        raise FileError(f"{out} exists. Choose another name, or add --overwrite.")
    trees = load_model(model, restrict)
    if data:
        notes = _write_counts(trees, data[0], out, reading, id, by or [])
    else:
        notes = [*trees.notes, *trees.write(out)]
    print("\n".join([*(f"Note: {note}" for note in notes), f"Wrote {out}."]), file=sys.stderr)


def _write_counts(
    model: "Model", data: Path, out: Path, reading: DataOptions, id: str | None, by: list[str]
) -> list[str]:
    """Return what the user should know about the new file."""
    from mptstan.io import read_data, write_data
    from mptstan.io.problems import some
    from mptstan.io.writing import kept_columns

    counts = read_data(model, data, id=id, **reading.keywords())
    write_data(model, counts, out, by=by)
    kept = kept_columns(counts, out, by)
    lost = [name for name in counts.other_columns if name not in kept]
    labels = zip(model.cells, model.eqn_labels.items(), strict=True)
    renamed = [f"{name} as {label}" for (_, bare), (name, label) in labels if label != bare]
    changes = {"Columns left out": lost, "Labelled as in the EQN file that mptstan writes": renamed}
    return [*counts.notes, *(f"{k}: {some(x, quote=False)}." for k, x in changes.items() if x)]
