"""The Stan programs, and the integration against their draws."""

import numpy as np
import pytest
from scipy.stats import gaussian_kde

from mptstan import whole_report
from mptstan.errors import ConvergenceWarning, DataError
from mptstan.results.statistics import COLUMNS, summarise
from mptstan.whole_report import HierarchicalObserver, MixtureObserver
from tests.families.test_programs import code, stanc
from tests.whole_report.cases import gap, von_mises

pytestmark = pytest.mark.stan
# Of about 150 comparisons, one would exceed this by chance in one run of 1,000.
MOST_ERRORS = 4.5


def errors(values):
    """How many Monte Carlo errors the means of draws (chain, draw, ...) lie from zero."""
    found = dict(zip(COLUMNS, summarise(np.atleast_3d(values)).T, strict=True))
    return np.abs(found["mean"]) / found["sd"] * np.sqrt(found["ess_bulk"])


def observations(size, kappa_obs):
    rng = np.random.default_rng(size)
    return rng.vonmises(whole_report.displays("continuous", 1, size, seed=rng), kappa_obs)[0]


def draws_that_agree(observer, x, **options):
    fit = whole_report.sample(observer, x, tune=500, seed=1, **options)
    exact = observer.infer(x)
    assert fit.summary["mcse"].max() < 0.04
    assert (gap(fit.summary["mean"], exact.items[0]) / fit.summary["mcse"]).max() < MOST_ERRORS
    return fit.draws, exact


@pytest.mark.parametrize("observer", [HierarchicalObserver(5), MixtureObserver(5)], ids=repr)
def test_stanc_has_nothing_to_warn_of_or_to_format(observer, tmp_path):
    program = whole_report.stan_code(observer)
    compiled = stanc(program, tmp_path)
    assert (compiled.returncode, compiled.stderr) == (0, "")
    assert code(stanc("\n".join(code(program)), tmp_path, "--auto-format").stdout) == code(program)


@pytest.mark.parametrize("size", range(1, 9))
def test_the_hierarchical_model(size):
    observer = HierarchicalObserver([5, 10, 20][size % 3])
    draws, exact = draws_that_agree(observer, observations(size, observer.kappa_obs))
    assert errors(np.sin(draws["mu"] - exact.ensemble_mean)) < MOST_ERRORS


def test_the_ensembles_concentration():
    """For scattered items its mean hangs on a thin tail, which a chain visits too seldom."""
    draws, exact = draws_that_agree(HierarchicalObserver(10), [2.7, 3, -3.1, -2.6])
    assert errors(draws["kappa"] - exact.ensemble_kappa) < MOST_ERRORS


@pytest.mark.parametrize("size", range(1, 9))
def test_the_mixture(size):
    observer = MixtureObserver([5, 10, 20][size % 3])
    draws_that_agree(observer, observations(size, observer.kappa_obs), draws=2000)


@pytest.mark.filterwarnings("ignore::mptstan.errors.ConvergenceWarning")
@pytest.mark.parametrize("prior", ["text_rate", "text_scale"])
def test_the_texts_priors(prior):
    """Their heavy tails make a few transitions diverge."""
    draws_that_agree(MixtureObserver(5, prior=prior), [-0.5, 0.3, 2], draws=4000)


def test_the_component_rule_as_the_authors_apply_it_to_draws():
    draws, exact = draws_that_agree(MixtureObserver(10), [-1.9, -1.3, 0.4, 2.1])
    mu, kappa, weight = (draws[name].reshape(-1, 4) for name in ["mu", "kappa", "weight"])
    order = mu.argsort(axis=1)
    mu, kappa, weight = (np.take_along_axis(x, order, axis=1).T for x in [mu, kappa, weight])

    def peak(values, points):
        return points[gaussian_kde(values, 1 / values.std())(points).argmax()]

    means = np.array([peak(own, np.linspace(-np.pi, np.pi, 500)) for own in mu])
    kappas = np.array([peak(own, np.linspace(0, 20, 200)) for own in kappa])
    labels = (weight.mean(axis=1) * von_mises(exact.items.T - means, kappas)).argmax(axis=1)
    assert exact.component_mean[0] == pytest.approx(means[labels], abs=0.06)
    assert exact.component_weight[0] == pytest.approx(weight.mean(axis=1)[labels], abs=0.015)
    assert exact.component_kappa[0] == pytest.approx(kappas[labels], abs=0.6)
    assert exact.component_count[0] == len(set(labels))


def test_a_short_run_warns_and_a_given_program_is_read(tmp_path):
    observer = HierarchicalObserver(5)
    (tmp_path / "own.stan").write_text("// Edited\n" + whole_report.stan_code(observer))
    with pytest.warns(ConvergenceWarning, match=r"theta\[\d\]"):
        whole_report.sample(observer, [0, 1], draws=20, seed=1, code=tmp_path / "own.stan")
    with pytest.raises(DataError, match="one trial at a time"):
        whole_report.sample(observer, [[0, 1], [1, 2]])
