"""Correlations, against quadrature and against simulated truth."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special

from mptstan import MPTError, Regression, load, sample
from mptstan.effects import correlate
from mptstan.effects.population import population_correlation
from tests.checks import cases

SAVED = Path(__file__).parents[1] / "saved" / "format1"


@pytest.mark.parametrize(
    ("draws", "n"), [([0.5], 24), ([-0.95], 4), ([0.0], 10), ([0.2, 0.25], 1082), ([-0.3, 0.9], 8)]
)
def test_the_population_posterior_equals_fishers_integral(draws, n):
    rho = np.linspace(-1, 1, 8001)[1:-1]
    w = np.linspace(0, 40 / n**0.5, 400)[:, None]
    density = 0
    for r in draws:
        logs = (n - 1) * (np.log1p(-(rho**2)) / 2 - np.log(np.cosh(w) - rho * r))
        own = integrate.trapezoid(np.exp(logs - logs.max()), axis=0)
        density += own / own.sum() / len(draws)
    below = density.cumsum() - density / 2
    found = population_correlation(np.array(draws), n, 0.9)
    mean = density @ rho
    wanted = [mean, (density @ (rho - mean) ** 2) ** 0.5, *np.interp([0.05, 0.95], below, rho)]
    assert list(found.values()) == pytest.approx([*wanted, 1 - np.interp(0, rho, below)], abs=1e-3)


@pytest.mark.stan
def test_each_draw_is_correlated_by_id_and_missing_people_are_left_out(tmp_path):
    fit = cases.recognition()
    ages = cases.TABLE.groupby("participant")["age"].first().astype(float)
    ages[[3, 7]] = np.nan
    ages[::-1].drop(1).to_csv(tmp_path / "ages.csv")
    found = correlate(fit, tmp_path / "ages.csv")
    kept = ages.drop(1).dropna()
    traits = special.ndtri(fit.draws("d").sel(person=list(kept.index))).to_numpy().reshape(-1, 37)
    r = np.array([np.corrcoef(row, kept)[0, 1] for row in traits])
    own, population = found.sample.loc["d", "age"], found.table.loc["d", "age"]
    assert (own["mean"], own["sd"]) == pytest.approx((r.mean(), r.std(ddof=1)))
    assert population["n"] == 37
    assert population["lower"] < own["lower"] < own["upper"] < population["upper"] < 0
    assert list(correlate(fit, cases.TABLE).table.index) == [("d", "age"), ("g", "age")]
    assert correlate(fit, ages, parameters="d - g", scale="probability").table["n"].item() == 38


@pytest.mark.stan
@pytest.mark.filterwarnings("ignore::mptstan.errors.ConvergenceWarning")
def test_shrinkage_attenuates_by_the_reliability_and_a_regression_does_not():
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, 300))
    trait = 0.5 * (0.8 * x + 0.6 * noise)
    table = pd.DataFrame(cases.COIN.simulate({"p": special.ndtr(trait)}, 10, seed=rng)).assign(x=x)
    truth = np.corrcoef(x, trait)[0, 1]
    short = {"draws": 250, "tune": 150, "chains": 2, "target_accept": 0.8, "seed": 1}
    blind = correlate(sample(cases.COIN, table, **short), table).table.loc["p", "x"]
    assert blind["upper"] < truth
    assert blind["mean"] / blind["reliability"] == pytest.approx(truth, abs=0.12)
    told = correlate(sample(cases.COIN, table, Regression("p ~ x"), **short), table).table
    assert told.loc[("p", "x"), "lower"] < truth < told.loc[("p", "x"), "upper"]


@pytest.mark.stan
def test_without_ids_a_file_and_a_frame_match_row_by_row(tmp_path):
    cases.TOSSES.to_csv(tmp_path / "heads.csv", index=False, header=["x", "y"])
    frame = cases.TOSSES.set_axis(["x", "y"], axis=1)
    wanted = correlate(cases.coins(), frame).table
    for same in [tmp_path / "heads.csv", frame[::-1]]:
        pd.testing.assert_frame_equal(correlate(cases.coins(), same).table, wanted)
    with pytest.raises(MPTError, match="has 5 rows, and the fit 6 people"):
        correlate(cases.coins(), frame[:5])


@pytest.mark.stan
def test_a_mixture_counts_a_components_members():
    fit = cases.coin_mixture()
    found = correlate(fit, pd.Series([1.0, 5, 2, 4, 3, 0], name="x"), parameters="p")
    assert found.table["n"].item() == (fit.membership()["model"] > 0.5).sum()


@pytest.mark.stan
@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (cases.TABLE, {"columns": "attention"}, "holds no numbers"),
        (cases.TABLE, {"columns": "hit"}, "several values for one person"),
        (cases.TABLE, {"parameters": "d - g"}, "is no probability"),
        (cases.TABLE, {"parameters": "mu[d]"}, "belongs to the group"),
        (cases.TABLE["age"], {}, 'must be indexed by "participant"'),
        (cases.TABLE[["age"]], {}, 'no column "participant"'),
        (cases.TABLE.assign(participant=99), {}, "none of the people"),
        (cases.TABLE.assign(age=1), {}, "vary among 4 or more"),
    ],
)
def test_bad_arguments_are_named(table, arguments, message):
    with pytest.raises(MPTError, match=message):
        correlate(cases.recognition(), table, **arguments)


@pytest.mark.filterwarnings("ignore::mptstan.errors.MPTWarning")
@pytest.mark.parametrize("gap", ["", "NA", "N/A", ".", "#N/A"])
def test_a_covariates_file_is_read_by_the_rules_for_any_table(gap, tmp_path):
    fit = load(SAVED / "hierarchical.nc")
    ages = pd.Series([20.125, 31.25, np.nan, 45.5, 52.0, 60.75], index=fit.data["who"].unique())
    ages = ages.rename("age").rename_axis("who")
    ages.to_csv(tmp_path / "ages.csv", sep=";", decimal=",", na_rep=gap)
    found = correlate(fit, tmp_path / "ages.csv", columns="age")
    assert set(found.table["n"]) == {5}
    pd.testing.assert_frame_equal(found.table, correlate(fit, ages).table)
