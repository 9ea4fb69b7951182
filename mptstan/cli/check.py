"""`mptstan check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mptstan.cli.common import (
    DataOptions,
    ModelArgument,
    OptionalData,
    Restrict,
    load_model,
    with_option_groups,
)
from mptstan.errors import MPTError, SpecificationError

if TYPE_CHECKING:
    from mptstan.model import Model


@with_option_groups
def check(
    model: ModelArgument,
    reading: DataOptions,
    data: OptionalData = None,
    restrict: Restrict = None,
    id: Annotated[str | None, Option(help="The column that names the people.")] = None,
    predictor: Annotated[
        list[str] | None, Option(help="A column that must be fit for a formula. Repeatable.")
    ] = None,
) -> None:
    """Describe a model and how the data match it, and list all problems, without fitting.

    The exit code is 2 if there is a problem that would stop a fit.
    """
    if data is None and (id or predictor or reading != DataOptions()):
        raise SpecificationError("Some of these options are for DATA, which is not given.")
    problems = []
    try:
        trees = load_model(model)
    except MPTError as error:
        if data is None:
            raise
        raise MPTError(f"{error}\n{data} can be checked once the model is mended.") from None
    try:
        trees = trees.restrict(*restrict or [])
    except MPTError as error:
        problems.append(str(error))  # Restrictions change no category, so the data can be checked.
        print("Without the restrictions that were added:")
    print("\n".join(_describe_model(trees)), flush=True)
    if data is not None:
        problems += _check_data(trees, data, reading, id, predictor or [])
    if problems:
        raise MPTError("\n".join(["\nTo mend before fitting:", *problems]))
    print("\nNo problems were found.")


def _describe_model(model: "Model") -> list[str]:
    found = model.identifiability()
    possible = sum(bool(polynomial.terms) for polynomial in model.category_polynomials)
    lines = [
        *model.description.splitlines(),
        f"Trees: {', '.join(model.trees)}",
        f"Categories: {len(model.categories)}, in {len(model.branches)} branches",
        f"Free parameters: {', '.join(model.parameters) or 'none'}",
    ]
    if model.restrictions:
        lines.append(f"Restrictions: {'; '.join(r.text for r in model.restrictions)}")
    lines += [f"Degrees of freedom: {possible - len(model.trees) - found.rank}", str(found)]
    return lines + [f"Note: {note}" for note in model.notes]


def _check_data(
    model: "Model", data: Path, reading: DataOptions, id: str | None, predictors: list[str]
) -> list[str]:
    """Print what can be said about the data, and return its problems."""
    from mptstan.io.description import describe
    from mptstan.io.problems import Problems
    from mptstan.io.reading import examine

    problems = Problems()
    with problems.gathering():
        _, counts = examine(model, data, *reading.parts(id), problems, predictors)
        if counts is not None:
            with problems.gathering():
                counts.refuse_impossible(model)
                if not problems:
                    counts.refuse_empty()
            print("\n".join(["", *describe(counts, sound=not problems)]), flush=True)
    return [str(problems)] if problems else []
