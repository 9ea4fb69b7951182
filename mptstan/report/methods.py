"""A paragraph for a paper's methods section, with its references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mptstan.checks import Discrepancy, FitCheck
from mptstan.families import Family
from mptstan.families.formula import Formula
from mptstan.plots import reading
from mptstan.priors import describe_priors
from mptstan.report import references
from mptstan.report.references import Paper
from mptstan.results import Fit
from mptstan.text import counted, with_and


@dataclass(frozen=True)
class Methods:
    text: str
    papers: Sequence[Paper]


def describe(fit: Fit, check: FitCheck) -> Methods:
    """Say what was fitted, how, and how well, citing each method that the fit used."""
    sentences = [
        *_model(fit),
        *family_sentences(fit.family),
        _priors(fit),
        *_sampling(fit),
        _checks(check),
    ]
    text = " ".join(sentences)
    papers = [paper for paper in references.ALL if paper.citation in text]
    return Methods(text, sorted(papers, key=lambda paper: (paper.authors, paper.year)))


def family_sentences(family: Family[Any]) -> list[str]:
    """Say how people's parameters relate to each other."""
    plain = family.to_dict()
    if plain.get("classes") and plain["family"]["kind"] == "Individual":
        return [*_mixture(plain), "All people in a class had the same parameters."]
    return [*_mixture(plain), *_population(plain.get("family", plain), "family" in plain)]


def study_size(fit: Fit) -> tuple[str, str]:
    n_people = reading.rows(fit).iloc[:, 0].nunique()
    n_trials = int(fit.idata["observed_data"]["counts"].sum())
    return counted(n_people, "person", "people"), counted(n_trials, "trial")


def _model(fit: Fit) -> list[str]:
    model = fit.model
    people, trials = study_size(fit)
    free = f"{counted(len(model.parameters), 'free parameter')} ({', '.join(model.parameters)})"
    sentences = [
        f"We analysed {trials} of {people} with a multinomial processing tree model "
        f"({references.MPT.citation}) with {counted(len(model.trees), 'tree')}, "
        f"{len(model.categories)} response categories and {free}."
    ]
    if model.restrictions:
        sentences.append(f"We imposed {with_and([r.text for r in model.restrictions])}.")
    if model.orders:
        sentences.append(
            "The orders held for every person: an ordered parameter was modelled as a share of "
            "the range that its upper and lower bounds left it."
        )
    return sentences


def _mixture(family: Mapping[str, Any]) -> list[str]:
    if family["kind"] != "Mixture":
        return []
    summed = "Membership was summed out of the likelihood"
    if family.get("classes"):
        return [
            f"Each person belonged to one of {family['classes']} latent classes "
            f"({references.LATENT_CLASSES.citation}).",
            f"{summed}, and the classes were relabelled after sampling "
            f"({references.RELABELLING.citation}).",
        ]
    others = " or ".join(f'the model "{name}"' for name, _ in family["components"])
    return [
        f"In a latent mixture, each person followed either this model or {others} "
        f"({references.TWO_BACK.citation}).",
        f"{summed}.",
    ]


def _population(family: Mapping[str, Any], in_mixture: bool) -> list[str]:
    opening = "Within each component, p" if in_mixture else "P"
    if family["kind"] == "Individual":
        return [f"{opening}arameters were estimated for each person, without pooling."]
    population = family.get("population", "probit")
    if population == "beta":
        how = f"independent beta distributions ({references.BETA.citation})"
    elif population == "truncated_normal":
        how = (
            "independent normal distributions truncated to the unit interval "
            f"({references.TWO_BACK.citation})"
        )
    elif not family["correlated"]:
        how = (
            "independent normal distributions on the probit scale: the latent-trait model "
            f"({references.LATENT_TRAITS.citation}) without correlations"
        )
    else:
        how = (
            "a multivariate normal distribution on the probit scale, as in the latent-trait "
            f"model ({references.LATENT_TRAITS.citation})"
        )
    sentences = [f"{opening}eople's parameters followed {how}."]
    if shared := family.get("shared"):
        apart = ", apart from the predictors" if "formulas" in family else ""
        sentences.append(f"People did not differ in {with_and(shared)}{apart}.")
    if by := family.get("by"):
        what = (
            "The SDs and any correlations"
            if "formulas" in family
            else "The population's parameters"
        )
        sentences.append(f'{what} were estimated separately for each level of "{by}".')
    if condition := family.get("condition"):
        sentences.append(
            f'Each person had an independent value in each level of "{condition}", and the '
            "centres of the two levels were mu - eps/2 and mu + eps/2."
        )
    return sentences + _regression(family.get("formulas", ()))


def _regression(formulas: Sequence[str]) -> list[str]:
    parsed, sentences = [Formula.parse(text) for text in formulas], []
    if parsed:
        sentences.append(f"The probit-transformed parameters followed {'; '.join(formulas)}.")
    if any(formula.terms for formula in parsed):
        sentences.append(
            f"In this regression ({references.REGRESSION.citation}), numeric predictors were "
            "z-scored, and factors had orthonormal sum-to-zero contrasts."
        )
    if any(formula.bars for formula in parsed):
        sentences.append(f"Terms with a bar are random effects ({references.CROSSED.citation}).")
    return sentences


def _priors(fit: Fit) -> str:
    lines = [
        f"{line} ({references.LKJ.citation})" if " ~ LKJ(" in line else line
        for line in describe_priors(fit.priors)
    ]
    scales = ", with normal distributions given by their SDs" if "Normal(" in str(lines) else ""
    return f"The {'priors were' if lines[1:] else 'prior was'} {with_and(lines)}{scales}."


def _sampling(fit: Fit) -> list[str]:
    settings, found = fit.settings, fit.diagnostics
    thinned = f", thinned by {settings['thin']}," if settings["thin"] > 1 else ""
    scope = "group-level" if reading.rows_of(fit, "mean") else "monitored"
    return [
        f"We sampled the posterior with the No-U-Turn sampler ({references.NUTS.citation}) of "
        f"Stan ({references.STAN.citation}), through CmdStan {fit.versions['cmdstan']} and the "
        f"Python package mptstan {fit.versions['mptstan']}, running "
        f"{counted(settings['chains'], 'chain')} of {settings['draws']:,} iterations{thinned} "
        f"after {settings['tune']:,} of warm-up.",
        *([] if found.converged else ["The chains DID NOT meet the convergence criteria."]),
        f"Across the {scope} quantities, the largest rank-normalised R-hat was "
        f"{found.max_r_hat:.3f} and the smallest bulk or tail effective sample size "
        f"{min(found.min_ess_bulk, found.min_ess_tail):,.0f} "
        f"({references.DIAGNOSTICS.citation}), with "
        f"{counted(found.divergences, 'divergent transition')}.",
        "We report posterior means and central 95% credible intervals.",
    ]


def _checks(check: FitCheck) -> str:
    tests = {"the mean counts (T1": check.t1, "their covariances (T2": check.t2}
    results = [f"{name}, {_p_value(test)})" for name, test in tests.items() if test]
    return (
        f"We assessed fit with posterior predictive checks ({references.LATENT_TRAITS.citation}) "
        f"of {' and of '.join(results)}."
    )


def _p_value(test: Discrepancy) -> str:
    return f"p = {test.p_value:.3f}" if test.p_value else f"p < {1 / len(test.observed):.2g}"
