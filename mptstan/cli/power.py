"""`mptstan power`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mptstan.cli.common import ModelArgument, Overwrite, Restrict, load_model
from mptstan.cli.results import prepare_folder, replacing, write_csv, write_plot
from mptstan.errors import SpecificationError

if TYPE_CHECKING:
    from mptstan.planning import PopulationPower, Power

_FILES = ["power.csv", "power.png"]


def power(
    model: ModelArgument,
    test: Annotated[list[str], Option(help='The hypothesis, such as "a = u". Repeatable.')],
    value: Annotated[
        list[str], Option(help="A true value, c=0.5, or several, a=0.5,0.6. One per parameter.")
    ],
    trials: Annotated[
        list[str] | None,
        Option(help="Trials in each tree, 100,200, or in one, pairs=200,400. Repeatable."),
    ] = None,
    restrict: Restrict = None,
    target: Annotated[
        float | None,
        Option(help="Find the sample size for this power; --trials then gives the trees' ratio."),
    ] = None,
    people: Annotated[
        str | None,
        Option(help="Numbers of people who differ, 20,40; --trials is then for each person."),
    ] = None,
    sigma: Annotated[
        list[str] | None,
        Option(help="Probit SD between people, 0.5, or for one parameter, c=0.5. Repeatable."),
    ] = None,
    correlation: Annotated[float, Option(help="Between people's parameters.")] = 0.0,
    group: Annotated[
        list[str] | None,
        Option(help="The trees of one group of people, pairs_old,single_old. Repeatable."),
    ] = None,
    alpha: Annotated[float, Option(help="The level of the test.")] = 0.05,
    replications: Annotated[
        int | None, Option(help="Simulated studies a row, or 0 for analytic power. Default: 1,000.")
    ] = None,
    seed: Annotated[int, Option(help="Chooses the replications.")] = 0,
    out: Annotated[Path | None, Option(help="A folder for power.csv and power.png.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Compute a test's power, or the sample size that gives a wanted power."""
    from mptstan import planning

    if target is not None and (people or out):
        raise SpecificationError("--target prints one sample size. Leave out --people and --out.")
    if target is None and not trials:
        raise SpecificationError("Give --trials, or a wanted power with --target.")
    if bool(people) != bool(sigma) or (not people and (correlation or group)):
        raise SpecificationError("People who differ need both --people and --sigma.")
    full = load_model(model, restrict)
    restricted = full.restrict(test)
    values = _by_name("--value", value, ())
    design = _by_name("--trials", trials or ["1"], full.trees)
    size = {} if replications is None else {"replications": replications}

    if target is not None:
        truth, shares = _single("--value", values), _single("--trials", design)
        print(
            planning.sample_size(
                full, restricted, truth, power=target, shares=shares, alpha=alpha, seed=seed, **size
            )
        )
        return
    if out is not None:
        prepare_folder(out, _FILES, overwrite)
    result: Power | PopulationPower
    if people and sigma:
        spread = _single("--sigma", _by_name("--sigma", sigma, full.parameters))
        result = planning.population_power(
            full,
            restricted,
            planning.Population(_single("--value", values), spread, correlation),
            _numbers("--people", people, int),
            design,
            groups=[[tree.strip() for tree in g.split(",")] for g in group] if group else None,
            alpha=alpha,
            seed=seed,
            **size,
        )
    else:
        result = planning.power(full, restricted, values, design, alpha=alpha, seed=seed, **size)
    print(result, flush=True)
    if out is not None:
        with replacing(out, _FILES) as drafts:
            write_csv(result.table, drafts / "power.csv")
            write_plot(result.plot, drafts / "power.png")


def _by_name(option: str, items: list[str], names: tuple[str, ...]) -> dict[str, list[float]]:
    """Read `name=1,2`. Numbers without a name go to each of `names` that has none of its own."""
    given: dict[str, list[float]] = {}
    for item in items:
        name, _, numbers = (part.strip() for part in item.rpartition("="))
        if not name and not names:
            raise SpecificationError(f'{option} "{item}" names no parameter. Write it like c=0.5.')
        if name in given:
            raise SpecificationError(f'{option} is given twice for "{name or "all"}". Use commas.')
        given[name] = _numbers(option, numbers, float)
    common = given.pop("", None)
    return given if common is None else dict.fromkeys(names, common) | given


def _numbers[T](option: str, text: str, kind: Callable[[str], T]) -> list[T]:
    try:
        return [kind(number) for number in text.split(",")]
    except ValueError:
        what = "whole numbers" if kind is int else "numbers"
        raise SpecificationError(
            f'{option} takes {what} with commas between them, not "{text}".'
        ) from None


def _single(option: str, lists: dict[str, list[float]]) -> dict[str, float]:
    for name, numbers in lists.items():
        if len(numbers) > 1:
            raise SpecificationError(f'{option} takes one number for "{name}" here, not a list.')
    return {name: numbers[0] for name, numbers in lists.items()}
