"""Bayes factors and marginal likelihoods, as users ask for them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mptstan.errors import SpecificationError, quoted, suggestion
from mptstan.evidence.analysis import Analysis, Side
from mptstan.evidence.estimate import Estimate
from mptstan.evidence.results import BayesFactor, MarginalLikelihood, table
from mptstan.evidence.settings import checked, warn_unless_converged
from mptstan.evidence.trials import refuse_other_trials
from mptstan.results import Fit

TOLERANCE = 0.05
_RIVALS = ("complement", "unrestricted", "equality")


def bayes_factor(
    fit: Fit,
    hypothesis: str | Fit,
    *,
    against: str | None = None,
    tolerance: float = TOLERANCE,
    seed: int | None = None,
) -> BayesFactor:
    """Weigh the evidence for an effect, for an order, or for one fit over another.

    Within the posterior's bulk, a point hypothesis uses the Savage-Dickey ratio (Dickey & Lientz,
    1970) and an order the share of draws (Klugkist et al., 2005). Where those miss the tolerance,
    the restricted model's marginal likelihood is integrated by importance sampling, and the fit's
    by bridge sampling (Meng & Wong, 1996).

    Parameters
    ----------
    hypothesis
        A point, which is H0 while the fit is H1: `"beta[a, age]"`, `"beta[a, group]"` or
        `"eps[a]"` for no effect, or an equation such as `"mean[g] = 0.5"`. Or an order, which is
        H1: `"mean[a] > mean[b] > mean[c]"`. `&` joins several of one kind. Or another fit of the
        same trials, which is H0.
    against
        An order's H0: its `"complement"` (the default), the `"unrestricted"` model, or the
        `"equality"` of its terms.
    tolerance
        The Monte Carlo error of the logarithm to aim for.
    seed
        By default the fit's own.
    """
    analysis = Analysis(fit, tolerance, checked(fit, tolerance, seed))
    warn_unless_converged(fit)
    if not isinstance(hypothesis, Fit):
        return weigh(analysis, hypothesis, against)
    _refuse_rival(against, "another fit")
    other = Analysis(hypothesis, tolerance, checked(hypothesis, tolerance, seed) + 1)
    refuse_other_trials(analysis.joint, other.joint, named=None not in (fit.id, hypothesis.id))
    warn_unless_converged(hypothesis)
    h1, h0 = f"the first fit ({fit.title})", f"the second fit ({hypothesis.title})"
    return BayesFactor.between(Side(analysis), Side(other), h1, h0)


def bayes_factors(
    fit: Fit,
    hypotheses: Iterable[str] | None = None,
    *,
    against: str | None = None,
    tolerance: float = TOLERANCE,
    seed: int | None = None,
) -> pd.DataFrame:
    """Return a table of `bayes_factor` for many hypotheses, which share their work.

    By default these are all slopes, factors and condition differences, each against 0 with the
    others left in. The columns are `log_bf10`, `bf10`, `bf01`, `error` and `method`.
    """
    analysis = Analysis(fit, tolerance, checked(fit, tolerance, seed))
    warn_unless_converged(fit)
    if hypotheses is None:
        hypotheses = [x for x in analysis.joint.names if x.startswith(("beta[", "eps["))]
        if not hypotheses:
            raise SpecificationError(
                "The fit has no slopes or condition differences. Name the hypotheses to test."
            )
    if isinstance(hypotheses, str) or not isinstance(hypotheses, Iterable):
        hypotheses = [hypotheses]
    texts = list(dict.fromkeys(hypotheses))
    found = [weigh(analysis, text, against) for text in texts]
    results = [Estimate.with_error(x.log_bf10, x.error, x.method) for x in found]
    return table(results, pd.Index(texts, name="hypothesis"))


def marginal_likelihood(
    fit: Fit, *, tolerance: float = TOLERANCE, seed: int | None = None
) -> MarginalLikelihood:
    """Estimate the probability of the trials under the fit's model and priors.

    The people's effects are integrated out, and the group level is bridge sampled (Gronau et al.,
    2019). Multinomial coefficients are left out, so it does not matter how trials were pooled into
    rows. `tolerance` and `seed` are as for `bayes_factor`.
    """
    analysis = Analysis(fit, tolerance, checked(fit, tolerance, seed))
    warn_unless_converged(fit)
    parts, people = [posterior.normaliser for posterior in analysis.posteriors], None
    if analysis.group is None:
        rows = [(part.log, part.error) for part in parts]
        people = pd.DataFrame(rows, analysis.joint.ids, ["log", "error"])
    total = Estimate.sum(parts)
    coefficient = float(np.sum(fit.model.evaluator.log_coefficient(analysis.joint.counts)))
    return MarginalLikelihood(total.log, total.error, total.method, coefficient, people)


def weigh(analysis: Analysis, text: object, against: str | None) -> BayesFactor:
    hypothesis, whole = analysis.read(text), "the model as fitted"
    stated = Side(analysis, hypothesis)
    if hypothesis.equal:
        _refuse_rival(against, f'"{hypothesis.text}"')
        return BayesFactor.between(Side(analysis), stated, whole, hypothesis.text)
    match against:
        case None | "complement":
            rival, h0 = Side(analysis, hypothesis, outside=True), f"not ({hypothesis.text})"
        case "unrestricted":
            rival, h0 = Side(analysis), whole
        case "equality":
            rival, h0 = Side(analysis, hypothesis.as_equality()), hypothesis.as_equality().text
        case _:
            raise SpecificationError(
                f"against must be one of {quoted(_RIVALS)}, not {against!r}."
                f"{suggestion(str(against), _RIVALS)}"
            )
    return BayesFactor.between(stated, rival, hypothesis.text, h0)


def _refuse_rival(against: object, given: str) -> None:
    if against is not None:
        raise SpecificationError(f"against= is for orders. With {given}, H0 is already settled.")
