"""The options that describe a family."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from mptstan.cli.common import load_model
from mptstan.errors import SpecificationError

if TYPE_CHECKING:
    from mptstan.families import Family

Name = Annotated[
    Literal["individual", "hierarchical", "regression", "mixture"] | None,
    Option(
        "--family",
        case_sensitive=False,
        help="Default: hierarchical; regression with --formula; mixture with --component or "
        "--classes, with which hierarchical puts a hierarchy within each component.",
    ),
]
Formulas = Annotated[list[str] | None, Option(help='Such as "a + b ~ age + group". Repeatable.')]
Components = Annotated[
    list[str] | None,
    Option(metavar="NAME=MODEL", help="Another model that people may follow. Repeatable."),
]
Uncorrelated = Annotated[bool, Option("--uncorrelated", help="Fix the traits' correlations at 0.")]
Classes = Annotated[int | None, Option(help="A number of latent classes.")]
Population = Annotated[
    Literal["probit", "beta", "truncated_normal"] | None,
    Option(case_sensitive=False, help="A hierarchy's distribution. Default: probit."),
]
Shared = Annotated[list[str] | None, Option(help="A parameter that all people share. Repeatable.")]
By = Annotated[str | None, Option(help="A column of groups, each with its own SDs.")]
Condition = Annotated[
    str | None, Option(help="A column of two conditions, for the truncated normal.")
]
Priors = Annotated[
    list[str] | None, Option(help='Such as "sigma[a] = HalfNormal(0.5)". Repeatable.')
]


_OF_A_HIERARCHY = "population", "uncorrelated", "shared", "by", "condition"


@dataclass(frozen=True)
class FamilyOptions:
    """The options of every command that takes a family."""

    family: Name = None
    formula: Formulas = None
    component: Components = None
    classes: Classes = None
    population: Population = None
    uncorrelated: Uncorrelated = False
    shared: Shared = None
    by: By = None
    condition: Condition = None
    prior: Priors = None

    def build(self) -> "Family[Any]":
        from mptstan.families import Hierarchical, Individual, Mixture, Regression

        name, formulas, components, classes = (
            self.family,
            self.formula,
            self.component,
            self.classes,
        )
        options = {option: getattr(self, option) for option in _OF_A_HIERARCHY}
        mixed = bool(components) or classes is not None
        given = {option: value for option, value in options.items() if value}
        if name == "regression" and not formulas:
            raise SpecificationError('A regression needs a formula: --formula "a ~ age".')
        if name == "mixture" and not mixed:
            raise SpecificationError("A mixture needs --component NAME=MODEL, or --classes K.")
        for option in ["formula"] * bool(formulas) + list(given) if name == "individual" else []:
            raise SpecificationError(f"--{option} does not go with the individual family.")
        for option in given.keys() & {"population", "condition"} if formulas else []:
            raise SpecificationError(
                f"--{option} does not go with --formula, whose traits are probit."
            )

        texts = [text.replace("~", "=") for text in self.prior or []]
        settings: dict[str, Any] = given | {"priors": _pairs(texts, "--prior", "mu = Normal(0, 1)")}
        if settings.pop("uncorrelated", False):
            settings["correlated"] = False
        within: Individual | Hierarchical | Regression
        if formulas:
            within = Regression(*formulas, **settings)
        elif name == "individual" or (mixed and name != "hierarchical" and not given):
            within = Individual(**settings)
        else:
            within = Hierarchical(**settings)
        if not mixed:
            return within
        sources = _pairs(components or [], "--component", "guessing=guessing.tree")
        return Mixture(
            {n: load_model(s) for n, s in sources.items()}, classes=classes, family=within
        )


def _pairs(texts: list[str], option: str, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        # A prior's key may hold an = too, as in sigma[a, group=young].
        parts = text.rpartition("=") if option == "--prior" else text.partition("=")
        name, _, value = (part.strip() for part in parts)
        if not (name and value):
            raise SpecificationError(f'{option} "{text}" should read like "{example}".')
        if pairs.setdefault(name, value) != value:
            raise SpecificationError(f'{option} gives "{name}" twice.')
    return pairs
