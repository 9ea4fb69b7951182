"""Gathering what the page shows, and writing it."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from mptstan import plots
from mptstan.checks import FitCheck, check_fit, posterior_predictive
from mptstan.errors import FileError
from mptstan.files import PathLike, atomic
from mptstan.plots import reading
from mptstan.plots.predictions import usual_categories
from mptstan.priors import describe_priors
from mptstan.report import tables
from mptstan.report.images import Image, image
from mptstan.report.methods import describe, study_size
from mptstan.results import Fit, MixtureFit
from mptstan.results.access import checked_fit, draws_shape, naming_of
from mptstan.results.diagnostics import MAX_R_HAT, MIN_ESS
from mptstan.text import counted

type Figure = tuple[Image | None, str]

_MAX_ROWS = 120
_MAX_BRANCHES = 300
_SPLIT_UP_TO_ROWS = 15
_PREDICTED_TABLES = 400
_MEANINGS = {
    "mu": "the centre of the population, on the {scale} scale.",
    "sigma": "the SD between people, or between items after a bar, on the {scale} scale.",
    "shape1": "with shape2, the shapes of the population's beta distribution.",
    "sd": "the SD of people's probabilities.",
    "eps": "the second condition's centre minus the first's.",
    "median": "the median person's probability.",
    "mean": "the population's mean probability.",
    "beta": "the change in a probit trait per SD of a number, or a level's distance from the "
    "mean of all levels.",
    "weight": "a component's share of the people.",
}


def report(fit: Fit, path: PathLike = "report.html", *, overwrite: bool = False) -> Path:
    """Write one self-contained HTML page about a fit, and return its path.

    The page has the verdict on convergence, then the trees, estimates, fit checks, priors, Stan
    program, and a methods paragraph to adapt. It lists people under their ids.

    Parameters
    ----------
    fit
        A result of `sample` or `load`.
    path
        Where to write. The page appears there only once it is complete.
    overwrite
        Whether to replace an earlier file.
    """
    checked_fit(fit)
    page = Path(path)
    with atomic(page) as draft:
        _refuse_earlier(page, overwrite)
        draft.write_text(_template().render(_contents(fit)), encoding="utf-8")
        _refuse_earlier(page, overwrite)
    return page


def _refuse_earlier(page: Path, overwrite: bool) -> None:
    if page.exists() and not overwrite:
        raise FileError(f"{page} exists already. Choose another path, or pass overwrite=True.")


@cache
def _template() -> Template:
    return Environment(
        loader=PackageLoader("mptstan.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html.j2")


def _contents(fit: Fit) -> dict[str, Any]:
    check, summary = check_fit(fit), reading.group_summary(fit)
    variables = [label.partition("[")[0] for label in summary.index]
    is_rho = [variable == "rho" for variable in variables]
    population = getattr(getattr(fit.family, "family", fit.family), "population", "probit")
    scale = "probit" if population == "probit" else "probability"
    n_chains, n_draws = draws_shape(fit)
    return {
        "fit": fit,
        "subtitle": f"{' and '.join(study_size(fit))}; {counted(n_chains, 'chain')} of "
        f"{n_draws:,} draws; seed {fit.seed}",
        "verdict": _verdict(fit),
        "trees": _trees(fit),
        "estimates": _estimates(fit),
        "summary": tables.summary_table(
            summary.loc[[not x for x in is_rho]], fit.diagnostics.failing
        ),
        "correlations": tables.summary_table(summary.loc[is_rho], fit.diagnostics.failing),
        "glossary": [(k, x.format(scale=scale)) for k, x in _MEANINGS.items() if k in variables],
        "people": _people(fit),
        "people_table": tables.people_table(fit),
        "fit_verdict": _fit_verdict(check),
        "tests": tables.tests_table(check),
        "predicted": _predicted(fit, check),
        "priors": describe_priors(fit.priors),
        "methods": describe(fit, check),
    }


def _verdict(fit: Fit) -> list[str]:
    first, *advice = str(fit.diagnostics).splitlines()
    criteria = f"R-hat ≤ {MAX_R_HAT}, effective sample sizes (ESS) ≥ {MIN_ESS} and no divergences"
    return [f"{first.partition(': ')[2]} The criteria are {criteria}.", *advice]


def _trees(fit: Fit) -> list[dict[str, Any]]:
    models = naming_of(fit).models
    whose = "the median person's" if reading.rows_of(fit, "median") else "the people's average"
    caption = f"The processing trees. The numbers are {whose} posterior means."
    trees = []
    for name, model in models.items():
        size = len(models) * sum(len(equation.polynomial.terms) for equation in model.equations)
        drawn = image(plots.tree, fit, component=name) if size <= _MAX_BRANCHES else None
        trees.append({"name": name, "model": model, "image": drawn, "caption": caption})
    return trees


def _rows_figure(plot: Any, fit: Fit, rows: list[str], caption: str) -> Figure:
    return image(plot, fit, *rows) if len(rows) <= _MAX_ROWS else None, caption


def _estimates(fit: Fit) -> list[Figure]:
    captions = {
        ("mean", "weight"): "Probabilities in the population.",
        ("beta",): "Effects of the predictors, on the probit scale.",
        ("eps",): "Differences between the conditions.",
    }
    return [
        _rows_figure(plots.estimates, fit, rows, caption)
        for variables, caption in captions.items()
        if (rows := reading.rows_of(fit, *variables))
    ]


def _people(fit: Fit) -> list[Figure]:
    caption = "People's probabilities, in rising order. Grey lines are 95% intervals."
    if reading.rows_of(fit, "median"):
        caption += " The dashed line is the median person."
    names = reading.followed_parameters(fit)
    if not isinstance(fit, MixtureFit):
        return [_rows_figure(plots.people, fit, names, caption)]
    caption += " Each person appears in their likeliest component."
    return [
        (image(plots.membership, fit), "Each person's probability of following each component."),
        _rows_figure(plots.people, fit, names, caption),
    ]


def _fit_verdict(check: FitCheck) -> str:
    tests = {"mean counts": check.t1, "covariances of the counts": check.t2}
    missed = [name for name, test in tests.items() if test and test.p_value < 0.05]
    overall = (
        f"The model does not account for the {' or the '.join(missed)} (p < 0.05)."
        if missed
        else f"The checks find no misfit in the {' or the '.join(n for n in tests if tests[n])}."
    )
    low = int((check.people["p_value"] < 0.05).sum())
    return f"{overall} People whose own counts give p < 0.05: {low:,} of {len(check.people):,}."


def _predicted(fit: Fit, check: FitCheck) -> Figure:
    caption = "Observed and predicted response rates, over all people's trials."
    n_rows = len(usual_categories(fit.model))
    if n_rows > _MAX_ROWS:
        return None, caption
    by = check.conditions if n_rows <= _SPLIT_UP_TO_ROWS else None
    simulated = posterior_predictive(fit, draws=_PREDICTED_TABLES)
    return image(plots.predicted, simulated, by=by), caption
