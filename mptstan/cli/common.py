"""Arguments that several commands take, and how they are read."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from mptstan.io import Counts
    from mptstan.io.options import Layout, Sources
    from mptstan.model import Model

FAILED = 1
BAD_INPUT = 2
NOT_CONVERGED = 3

ModelArgument = Annotated[
    str, Argument(metavar="MODEL", help="A .tree, EQN or MPTinR file, or a built-in model's name.")
]
_DATA = Argument(metavar="DATA", help="Counts or trials, as text, MDT or a workbook.")
DataArgument = Annotated[Path, _DATA]
OptionalData = Annotated[Path | None, _DATA]
Restrict = Annotated[
    list[str] | None,
    Option("--restrict", help='Such as "a = u" or "g = 0.5", or a file of them. Repeatable.'),
]
Seed = Annotated[int | None, Option(help="Makes the results repeatable.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in --out.")]


@dataclass(frozen=True)
class DataOptions:
    """The options of every command that reads data. Their names are those of `read_data`."""

    category: Annotated[str | None, Option(help="For trial rows: the column of categories.")] = None
    tree: Annotated[str | None, Option(help="For trial rows: the column of trees.")] = None
    count: Annotated[str | None, Option(help="For long counts: the column of frequencies.")] = None
    columns: Annotated[
        str | None, Option(help="Columns of counts with other names, a,b,c, in the model's order.")
    ] = None
    sheet: Annotated[str | None, Option(help="A workbook's sheet, by name or from 1.")] = None
    decimal: Annotated[str | None, Option(help='"." or ",", where 1,200 can mean either.')] = None
    covariates: Annotated[Path | None, Option(help="A second table, about the people.")] = None
    join: Annotated[
        str | None, Option(help='The column that --covariates shares, or "row". Default: the id.')
    ] = None
    covariate_sheet: Annotated[str | None, Option(help="The sheet of --covariates.")] = None

    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"columns": self.columns and self.columns.split(",")}

    def parts(self, id: str | None) -> tuple["Layout", "Sources"]:
        from mptstan.io.options import Layout, Sources

        return (
            Layout(self.category, self.tree, self.count, self.keywords()["columns"]),
            Sources(id, self.sheet, self.decimal, self.covariates, self.join, self.covariate_sheet),
        )


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is a dataclass, such as `DataOptions`, into its fields' options."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        made = {n: group(**{x: given.pop(x) for x in members[n]}) for n, group in groups.items()}
        command(**made, **given)

    parameters = [p for name, p in own.items() if name not in groups]
    parameters += [p for fields in members.values() for p in fields.values()]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def load_data(
    model: "Model", path: Path, reading: DataOptions, *, id: str | None = None, pool: bool = False
) -> "Counts":
    """Read DATA for `sample` or `fit_ml`, and say which of its columns are not counted."""
    from mptstan.io import read_data
    from mptstan.io.problems import some

    counts = read_data(model, path, id=id, pool=pool, **reading.keywords())
    table = counts.table
    left = [name for name in counts.other_columns if name != table.id and name not in table.origins]
    if left and counts.trials is None:
        print(f"Columns that are not counted: {some(left, quote=False)}", file=sys.stderr)
    return counts


def load_model(source: str, restrictions: Iterable[str] | None = None) -> "Model":
    """Read a model's file, or else take the built-in model of that name, and restrict it."""
    from mptstan.models import read_or_built_in

    return read_or_built_in(source).restrict(*restrictions or [])
