"""Default fits of real and simulated data, against exact posteriors and against TreeBUGS."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

from benchmarks import simulated
from mptstan import Hierarchical, Individual, Mixture, Model, Regression, models, sample

pytestmark = pytest.mark.stan


@pytest.fixture
def nback(shared):
    folder = shared / "nback"
    exact = pd.read_csv(folder / "exact_posteriors.csv", index_col="participant")
    return Model.read(folder / "model.eqn"), folder / "counts.csv", exact


def exact_kurtosis(fit, names, nodes=48):
    """Of each person's posteriors under uniform priors, by quadrature: (people, parameters)."""
    x, w = np.polynomial.legendre.leggauss(nodes)
    index = np.indices([nodes] * len(names)).reshape(len(names), -1)
    grid = (x[index] + 1) / 2
    chances = fit.model.evaluator.probabilities(
        fit.model.theta(dict(zip(names, grid, strict=True)))
    )
    logs = fit.idata["observed_data"]["counts"].to_numpy() @ np.log(chances).T
    weights = special.softmax(logs + np.log(w[index]).sum(axis=0), axis=1)[:, None]
    distance = grid - (weights * grid).sum(axis=2, keepdims=True)
    return (weights * distance**4).sum(axis=2) / (weights * distance**2).sum(axis=2) ** 2


def standard_errors_off(fit, exact):
    """The errors of people's means and SDs, in units of their Monte Carlo standard errors.

    Those come from the exact moments. Some posteriors have a long thin tail, and a run that
    visits it too rarely understates its own error just when it is furthest off.
    """
    import arviz as az

    names = ["alpha", "delta", "gamma"]
    theta = fit.idata["posterior"].to_dataset()[["theta"]].sel(parameter=names)
    exact = exact.loc[theta["person"].to_numpy()]
    sd = exact[[f"{name}_sd" for name in names]].to_numpy()
    for statistic, spread in [
        ("mean", sd),
        ("sd", sd * np.sqrt(exact_kurtosis(fit, names) - 1) / 2),
    ]:
        found = fit.people()[statistic].unstack()[names].loc[exact.index].to_numpy()
        expected = exact[[f"{name}_{statistic}" for name in names]].to_numpy()
        ess = az.ess(theta, method=statistic)["theta"].to_numpy()
        yield statistic, (found - expected) / (spread / np.sqrt(ess))


def assert_exact_posteriors(fit, exact):
    for statistic, z in standard_errors_off(fit, exact):
        assert np.abs(z).max() < 4.5, statistic
        assert np.sqrt(np.mean(z**2)) < 1.25, statistic


def test_individuals_have_their_exact_posteriors(nback):
    model, counts, exact = nback
    fit = sample(model, counts, Individual(), id="participant", seed=1)
    assert fit.converged
    assert_exact_posteriors(fit, exact)


def test_the_contaminant_mixture_finds_no_guessers(nback, shared):
    model, counts, exact = nback
    family = Mixture({"guessing": Model.read(shared / "nback" / "guessing.eqn")})
    fit = sample(model, counts, family, id="participant", seed=1)
    assert fit.converged
    weight = fit.summary().loc["weight[model]"]
    assert weight["mean"] == pytest.approx(0.9814, abs=4 * weight.sd / weight.ess_bulk**0.5)
    assert (weight.lower, weight.upper) == pytest.approx((0.9325, 0.9995), abs=0.012)
    membership = fit.membership()
    assert list(membership.columns) == ["model", "guessing"]
    assert (membership["model"] > 0.99).all()
    np.testing.assert_allclose(membership["model"], exact["p_member"], atol=0.002)
    assert_exact_posteriors(fit, exact)

    # Had they guessed, which nobody did, their rate would have this beta posterior.
    table = pd.read_csv(counts).groupby("participant").sum()
    yes, no = (table.filter(like=answer).sum(axis=1) + 1 for answer in ["_yes", "_no"])
    psi = fit.people().xs("guessing.psi", level="parameter")
    assert ((psi["mean"] - yes / (yes + no)).abs() < 4.5 * psi.sd / psi.ess_bulk**0.5).all()


@pytest.mark.parametrize("with_slope", [False, True])
def test_arnold_agrees_with_treebugs(shared, with_slope):
    folder = shared / "reference" / "arnold2013"
    expected = json.loads((folder / "expected.json").read_text())
    expected = expected["other_fits"]["trait_pc"] if with_slope else expected
    model = Model.read(folder / "model.eqn").restrict(expected["restrictions"])
    family = Regression("a ~ pc") if with_slope else Hierarchical()
    fit = sample(model, folder / "counts.csv", family, id="id", seed=1)
    assert fit.converged

    persons = pd.read_csv(folder / expected["person_means"], index_col="id")
    for name, theirs in expected["group_mean"].items():
        ours = fit.summary().loc[f"median[{name}]", "mean"]
        assert ours == pytest.approx(theirs["mean"], abs=theirs["sd"] / 2)
        gaps = fit.people().xs(name, level="parameter")["mean"] - persons[name]
        assert (gaps.abs() < persons[f"{name}_sd"] / 2).all()
    if with_slope:
        slope = fit.summary(per_unit=True).loc["beta[a, pc]", "mean"]
        assert slope == pytest.approx(expected["slope"]["mean"], abs=expected["slope"]["sd"] / 2)


def test_a_large_simulated_regression_recovers_its_weights():
    fit = sample(
        models.two_back(), simulated.two_back_study(), Regression(simulated.FORMULA), seed=1
    )
    assert fit.converged
    truth = {f"beta[{p}, {x}]": w for p, row in simulated.WEIGHTS.items() for x, w in row.items()}
    truth |= {f"mu[{name}]": value for name, value in simulated.MU.items()}
    truth |= {f"sigma[{name}]": value for name, value in simulated.SIGMA.items()}
    summary = fit.summary().loc[list(truth)]
    z = (summary["mean"] - pd.Series(truth)) / summary["sd"]
    assert z.abs().max() < 3.5
    assert summary["sd"].filter(like="beta").max() < 0.04
