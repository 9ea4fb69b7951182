"""What a user does with `sample` and its results."""

import pickle
import tempfile
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import special, stats

import mptstan
from mptstan import Hierarchical, Individual, Mixture, Model, MPTError, Regression, sample
from mptstan.errors import ConvergenceWarning, IdentifiabilityWarning
from mptstan.priors import Beta, HalfNormal, Normal
from mptstan.sampling import schedule

pytestmark = pytest.mark.stan

EXAMPLES = Path(__file__).parents[2] / "examples"
COUNTS = EXAMPLES / "simulated_recognition.csv"
MODEL = Model.read(EXAMPLES / "recognition.tree")
GUESSING = Model.read(EXAMPLES / "guessing.tree")
COIN = Model.parse("coin.heads = p\ncoin.tails = 1 - p")
TOSSES = pd.DataFrame({"heads": [10, 0, 0], "tails": [90, 5, 0]}, index=["007", "NA", "ü"])
FAMILIES = {
    "individual": Individual(),
    "hierarchical": Hierarchical(priors={"sigma[g]": HalfNormal(0.5)}),
    "regression": Regression("d ~ age + attention"),
    "mixture": Mixture({"guessing": GUESSING}),
}
_FITS = {}


def fitted(name):
    if name not in _FITS:
        _FITS[name] = sample(MODEL, COUNTS, FAMILIES[name], id="participant", seed=1)
    return _FITS[name]


@pytest.mark.parametrize("name", FAMILIES)
def test_a_default_fit_is_finished_and_of_its_familys_type(name):
    fit = fitted(name)
    assert type(fit) is getattr(mptstan, f"{name.title()}Fit")
    summary = fit.summary()
    assert list(summary) == ["mean", "sd", "lower", "upper", "ess_bulk", "ess_tail", "r_hat"]
    assert fit.converged
    assert summary["r_hat"].max() <= 1.01
    assert summary[["ess_bulk", "ess_tail"]].min(axis=None) >= 400
    assert not fit.idata["sample_stats"]["diverging"].any()
    assert "Converged" in repr(fit)
    assert "vector[n_" in fit.stan_code
    assert "n_steps" in fit.sampled_code


@pytest.mark.parametrize("name", FAMILIES)
def test_a_saved_fit_opens_whole_without_a_toolchain(name, tmp_path, monkeypatch):
    fit = fitted(name)
    fit.save(tmp_path / "fit.nc")
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    again = mptstan.load(tmp_path / "fit.nc")
    assert type(again) is type(fit)
    xr.testing.assert_equal(again.idata, fit.idata)
    for table in [lambda f: f.summary(), lambda f: f.people(), lambda f: f.data]:
        pd.testing.assert_frame_equal(table(again), table(fit))
    for field in ["model", "family", "seed", "settings", "priors", "versions", "notes"]:
        assert getattr(again, field) == getattr(fit, field)
    assert (repr(again), again.stan_code) == (repr(fit), fit.stan_code)
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_a_fit_holds_all_that_repeats_it_whatever_the_cores():
    fit = fitted("regression")
    again = sample(fit.model, fit.data, fit.family, id="participant", seed=fit.seed, cores=1)
    xr.testing.assert_equal(again.idata["posterior"], fit.idata["posterior"])
    assert "attention" not in fitted("hierarchical").data


def test_arviz_works_on_the_draws_by_name():
    fit = fitted("regression")
    theirs = az.summary(fit.idata, var_names=["mu", "beta"], round_to="none")
    for row in ["mu[d]", "beta[d, age]"]:
        for column in ["mean", "ess_bulk", "r_hat"]:
            assert theirs.loc[row, column] == pytest.approx(fit.summary().loc[row, column], 1e-4)


def test_regression_rows_mean_what_the_manual_says():
    fit, table = fitted("regression"), pd.read_csv(COUNTS)
    assert fit.people().index.names == ["participant", "attention", "parameter"]
    ages = table.groupby("participant")["age"].first()
    slope, full = (fit.draws(f"beta[d, {x}]").to_numpy() for x in ["age", "attention=full"])
    per_year = fit.summary(per_unit=True).loc["beta[d, age]"]
    assert per_year["mean"] == pytest.approx(slope.mean() / ages.std())
    assert per_year.lower < -0.015 < per_year.upper
    assert fit.summary().loc["beta[d, age]", "mean"] == pytest.approx(slope.mean())

    probit = special.ndtri(fit.draws("d").to_numpy())
    np.testing.assert_allclose(probit[..., 0] - probit[..., 1], 2 * full, atol=1e-9)

    mu, sigma = (float(fit.draws(f"{name}[d]")[0, 0]) for name in ["mu", "sigma"])
    shifts = (table["age"] - ages.mean()) / ages.std() * slope[0, 0]
    shifts += np.where(table["attention"] == "full", 1, -1) * full[0, 0]
    mean = stats.norm(mu, sigma).expect(lambda trait: special.ndtr(trait + shifts).mean())
    assert fit.draws("mean[d]")[0, 0] == pytest.approx(mean)


def test_a_whole_factor_can_be_zero_but_has_no_sign():
    fit = fitted("regression")
    with pytest.raises(MPTError, match="needs a level"):
        fit.bayes_factor("beta[d, attention] > 0")
    assert fit.bayes_factor("beta[d, attention] = 0.0").log_bf10 > 5


def test_expressions_of_people_and_of_the_group():
    fit = fitted("hierarchical")
    theta = fit.idata["posterior"]["theta"]
    difference = theta.sel(parameter="d", drop=True) - theta.sel(parameter="g", drop=True) ** 2
    xr.testing.assert_allclose(fit.draws("d - g^2"), difference)
    np.testing.assert_allclose(fit.people("d - g^2")["mean"], difference.mean(["chain", "draw"]))
    summary = fit.summary()["mean"]
    row = fit.summary("mean[d] - mean[ g ] + rho[g, d]", probability=0.5).iloc[0]
    assert row["mean"] == pytest.approx(
        summary["mean[d]"] - summary["mean[g]"] + summary["rho[d, g]"]
    )
    with pytest.raises(MPTError, match=r'Did you mean "mean\[d\]"'):
        fit.draws("mean[D]")
    with pytest.raises(MPTError, match="for each person"):
        fit.summary("d - g")
    with pytest.raises(MPTError, match="one by one"):
        fit.summary(["mu[d]"])


def test_restricted_parameters_are_reported_under_their_names():
    model = mptstan.models.pair_clustering(restricted=False).restrict("a = s * u", "r = 0.5")
    rng = np.random.default_rng(0)
    values = {name: special.ndtr(rng.normal(0, 0.5, 20)) for name in model.parameters}
    fit = sample(model, pd.DataFrame(model.simulate(values, 60, seed=rng)), seed=1)
    assert fit.people().loc[0].index.tolist() == list(model.all_parameters)
    assert fit.summary().loc["median[r]", ["mean", "sd"]].tolist() == [0.5, 0]
    xr.testing.assert_allclose(fit.draws("a"), fit.draws("s * u"))
    xr.testing.assert_allclose(fit.draws("median[a]"), fit.draws("median[s] * median[u]"))

    # The mean of a product of two probit traits is a bivariate normal probability.
    rows = ["mu[s]", "mu[u]", "sigma[s]", "sigma[u]", "rho[s, u]", "mean[a]"]
    *mu, s, u, rho, mean = (float(fit.draws(row)[0, 0]) for row in rows)
    covariance = [[1 + s**2, rho * s * u], [rho * s * u, 1 + u**2]]
    assert mean == pytest.approx(stats.multivariate_normal(cov=covariance).cdf(mu), abs=5e-4)


def test_coins_have_their_beta_posteriors_also_with_no_trials():
    fit = sample(COIN, TOSSES, Individual(priors={"p": Beta(2, 3)}), seed=1)
    found, exact = fit.people(), stats.beta(TOSSES["heads"] + 2, TOSSES["tails"] + 3)
    assert found.index.tolist() == [("007", "p"), ("NA", "p"), ("ü", "p")]
    assert (abs(found["mean"] - exact.mean()) < 4 * exact.std() / found.ess_bulk**0.5).all()
    assert "theta ~ Beta(2, 3)" in repr(fit)


def test_a_mixture_with_a_fixed_component_has_its_exact_posterior():
    tosses = pd.DataFrame({"heads": [10, 13, 19, 2, 15], "tails": [10, 7, 1, 18, 5]})
    fit = sample(COIN, tosses, Mixture({"fair": COIN.restrict("p = 0.5")}), seed=1)
    weight = np.linspace(0.0005, 0.9995, 1000)[:, None]
    own = weight * special.beta(tosses["heads"] + 1, tosses["tails"] + 1).to_numpy()
    either = own + (1 - weight) * 0.5**20
    posterior = either.prod(axis=1) / either.prod(axis=1).sum()
    row = fit.summary().loc["weight[model]"]
    assert row["mean"] == pytest.approx(
        posterior @ weight[:, 0], abs=4 * row.sd / row.ess_bulk**0.5
    )
    np.testing.assert_allclose(fit.membership()["model"], posterior @ (own / either), atol=0.025)
    found = fit.people().xs("p", level="parameter")
    assert (
        abs(found["mean"] - (tosses["heads"] + 1) / 22) < 4 * found.sd / found.ess_bulk**0.5
    ).all()


def test_explicit_draws_are_never_extended_and_thinning_keeps_the_rest():
    with pytest.warns(ConvergenceWarning, match=r"(?s)p\[007\].*times as many"):
        short = sample(COIN, TOSSES, Individual(), seed=1, draws=30)
    assert not short.converged
    assert short.idata["posterior"].sizes["draw"] == 30
    thinned = sample(COIN, TOSSES, Individual(), seed=1, tune=1000, draws=2000, thin=10)
    assert thinned.draws("p").shape == (4, 200, 3)


def test_chains_go_on_until_the_criteria_hold_within_bounded_memory(monkeypatch):
    monkeypatch.setattr("mptstan.results.diagnostics.MIN_ESS", 2000)
    monkeypatch.setattr(schedule, "_STORED_VALUES", 3 * 3600)
    fit = sample(MODEL, pd.read_csv(COUNTS).head(1), Individual(), seed=1)
    assert fit.converged
    assert fit.settings["draws"] > 500
    assert fit.idata["posterior"].sizes["draw"] <= 1450


def test_the_budget_ends_a_fit_that_does_not_converge(monkeypatch):
    monkeypatch.setattr("mptstan.results.diagnostics.MIN_ESS", 4000)
    monkeypatch.setattr(schedule, "MAX_DRAWS", 3000)
    with pytest.warns(ConvergenceWarning):
        fit = sample(COIN, TOSSES, Individual(), seed=1)
    assert fit.settings["draws"] == 750


def test_an_unidentified_model_is_never_fitted_in_silence():
    model = Model.parse("coin.heads = a * b\ncoin.tails = 1 - a * b")
    with pytest.warns(IdentifiabilityWarning, match="a, b trade off"):
        fit = sample(model, TOSSES[1:], Individual(), seed=1)
    assert "a, b trade off" in repr(fit)


def test_an_edited_program_gives_the_same_type_of_result():
    program = mptstan.stan_code(COIN, Individual())
    edited = program.replace("model {\n", "model {\n  theta[ : , 1] ~ beta(5, 1);\n")
    edited += "generated quantities {\n  real odds = theta[1, 1] / (1 - theta[1, 1]);\n}\n"
    fit = sample(COIN, TOSSES, Individual(), seed=1, stan_code=edited)
    assert isinstance(fit, mptstan.IndividualFit)
    assert fit.stan_code == fit.sampled_code == edited
    found, exact = fit.people(), stats.beta(TOSSES["heads"] + 5, TOSSES["tails"] + 1)
    assert (abs(found["mean"] - exact.mean()) < 4 * exact.std() / found.ess_bulk**0.5).all()
    p = fit.draws("p")[..., 0]
    np.testing.assert_allclose(fit.idata["sampled"]["odds"], p / (1 - p), rtol=1e-8)
    with pytest.raises(MPTError, match=r"(?s)does not compile.*line"):
        sample(COIN, TOSSES, Individual(), stan_code=program.replace("tiny =", "tiny"))


def test_scratch_files_go_to_tmpdir_and_are_removed(tmp_path, monkeypatch):
    fitted("individual")
    scratch = tmp_path / "with blank é"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = scratch.stat().st_mtime_ns
    assert sample(COIN, TOSSES, Individual(), seed=1).converged
    assert scratch.stat().st_mtime_ns > before
    assert not list(scratch.iterdir())


def test_narrow_priors_move_the_posterior():
    family = Hierarchical(priors={"mu[g]": Normal(1, 0.001)})
    fit = sample(MODEL, COUNTS, family, id="participant", seed=1)
    assert fit.summary().loc["mu[g]", "mean"] == pytest.approx(1, abs=0.002)
    assert "mu[g] ~ Normal(1, 0.001)" in repr(fit)


@pytest.mark.parametrize(
    "setting",
    [{"draws": 0}, {"chains": 1.5}, {"seed": -1}, {"cores": 0}, {"target_accept": 1}],
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(MPTError, match=next(iter(setting))):
        sample(COIN, TOSSES, Individual(), **setting)
