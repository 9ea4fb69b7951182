"""Recovery, calibration and power, against closed forms."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

import mptstan
from mptstan import Hierarchical, Individual, Model, MPTError, Population, Regression
from mptstan.batch import Plan, Simulated, studies
from mptstan.errors import MPTWarning
from tests.batch import plans
from tests.batch.plans import MODEL

COIN = Model.parse("coin.heads = p\ncoin.tails = 1 - p")


def run(plan):
    with ThreadPoolExecutor(1) as pool:
        assert plan.run(pool).complete
    return plan


def drawn(study):
    figure = Figure()
    ax = study.plot(figure.subplots())
    figure.savefig(BytesIO())
    return ax


def loaded(data, family, seed=0):
    return next(data.data_sets(MODEL, None, seed)).load(MODEL, family, seed)


def test_the_truth_is_that_of_the_people_who_were_simulated():
    population = Population({"d": 0.7, "g": 0.3}, {"d": 0.6, "g": 0.3}, -0.4)
    data = Simulated(population, 40_000, 1, slopes={"d": {"age": 0.5}})
    own = loaded(data, Regression("d + g ~ age"))
    traits, age = special.ndtri(own.people.to_numpy()), own.counts["age"].to_numpy()
    slopes, intercepts = np.polyfit(age, traits, 1)
    rest = traits - np.outer(age, slopes)
    found = {"rho[d, g]": np.corrcoef(rest.T)[0, 1], "mean[g]": own.people["g"].mean()}
    for k, name in enumerate("dg"):
        found |= {f"mu[{name}]": intercepts[k], f"sigma[{name}]": rest[:, k].std()}
        found |= {f"beta[{name}, age]": slopes[k], f"median[{name}]": own.people[name].median()}
    assert own.truth == pytest.approx(found | {"mean[d]": own.people["d"].mean()}, abs=0.015)
    marginal = {"sigma[d]": traits[:, 0].std(), "rho[d, g]": np.corrcoef(traits.T)[0, 1]}
    assert loaded(data, Hierarchical()).truth == pytest.approx(own.truth | marginal, abs=0.015)
    assert "mu[d]" not in loaded(data, Hierarchical(population="truncated_normal")).truth


def test_a_design_keeps_its_people_predictors_and_trials():
    design = pd.DataFrame({"who": [*"aabbcc"], "face": [*"xy"] * 3, "hit": range(1, 7), "fa": 9})
    data = Simulated("prior", design=mptstan.batch.Data(design.assign(miss=0, cr=0), id="who"))
    own = loaded(data, Regression("d ~ face"))
    table = own.counts
    assert next(data.data_sets(MODEL, None, 0)).labels == {"people": 3, "n": 25, "replication": 1}
    assert table[["who", "face"]].astype(str).equals(design[["who", "face"]])
    assert (table["old.hit"] + table["old.miss"]).tolist() == design["hit"].tolist()
    traits = special.ndtri(own.people["d"])
    assert traits[1] - traits[0] == pytest.approx(2 * own.truth["beta[d, face=y]"])


@pytest.mark.stan
def test_recovery_and_power_follow_from_the_conjugate_posterior(tmp_path):
    data = Simulated({"p": 0.7}, 1, [10, 40], replications=12)
    plan = run(Plan(COIN, data, tmp_path, families=Individual(), hypotheses="p = 0.5"))
    recovery, power = plan.recovery(), plan.power("p=0.5", threshold=2)
    for n, own in plan.status().table.groupby("n"):
        heads = np.array([plan.load(key).data["coin.heads"][0] for key in own["key"]])
        exact = stats.beta(1 + heads, 1 + n - heads)
        row = recovery.table.loc[1, n, "p"]
        assert row["bias"] == pytest.approx(exact.mean().mean() - 0.7, abs=0.005)
        assert row["rmse"] == pytest.approx(np.mean((exact.mean() - 0.7) ** 2) ** 0.5, abs=0.005)
        assert row["width"] == pytest.approx(
            np.mean(np.diff(exact.interval(0.95), axis=0)), abs=0.01
        )
        shares = [np.mean(exact.pdf(0.5) < 1 / 2), np.mean(exact.pdf(0.5) > 2), 12]
        assert power.table.loc[(1, n), ["power", "for_h0", "fits"]].tolist() == shares
    assert drawn(power).lines[0].get_ydata().tolist() == power.table["power"].tolist()
    assert drawn(recovery).get_legend().texts[1].get_text() == "40 trials"


@pytest.mark.stan
def test_a_hierarchy_is_calibrated_through_the_command_line(tmp_path):
    (tmp_path / "plan.toml").write_text(
        """
        models = "two_high_threshold"
        keep = "summaries"
        people = true
        sampler = { chains = 1, draws = 495 }
        data.x = { truth = "prior", people = 6, trials = 15, replications = 60 }
        """
    )
    plans.command("run", tmp_path / "plan.toml", "--cores", 1)
    _, output = plans.command(
        "collect", tmp_path / "plan.toml", "--calibration", "--plot", tmp_path / "ranks.svg"
    )
    table = pd.read_csv(tmp_path / "plan-results" / "calibration.csv", index_col="quantity")
    assert {"mu[d]", "sigma[g]", "rho[d, g]", "mean[d]", "d"} <= set(table.index), output
    p_values = table[["p_ranks", "p_spread"]].to_numpy()
    assert p_values.min() > 0.01 / p_values.size
    assert (table["fits"] == 60).all()
    assert (tmp_path / "ranks.svg").stat().st_size


def normal_fits(shift=0.0, scale=1.0, effect=0.0, n=2000):
    """A table like that of `collect`, of posteriors N(estimate, scale) for an error of SD 1."""
    estimate = effect + np.random.default_rng(0).normal(shift, 1, n)
    rank = np.floor(100 * stats.norm.cdf(effect, estimate, scale)).clip(0, 99)
    labels = {"data": "x", "people": 10, "n": 20, "replication": range(n), "state": "done"}
    summary = {"mean": estimate, "sd": scale, "true": effect, "rank": rank}
    ends = {"lower": estimate - 1.96 * scale, "upper": estimate + 1.96 * scale}
    return pd.DataFrame(labels | {"quantity": "beta[a, x]"} | summary | ends)


def test_calibration_tells_a_shift_from_a_wrong_width():
    right, shifted, narrow = (
        studies.calibration(normal_fits(**fault), ["x"]).table.iloc[0]
        for fault in [{}, {"shift": 0.2}, {"scale": 0.8}]
    )
    assert min(right["p_ranks"], right["p_spread"]) > 0.01
    assert max(shifted["p_ranks"], narrow["p_spread"]) < 1e-6


def test_power_by_interval_is_that_of_the_z_test_and_hides_no_design():
    lost = {"data": ["x"], "people": 40, "n": 20, "replication": 1, "state": "failed"}
    collected = pd.concat([normal_fits(effect=2), pd.DataFrame(lost)], ignore_index=True)
    power = studies.power_by_interval(collected, "beta[a,x]", 0, 0.95)
    found, missing = power.table.iloc[0], power.table.iloc[1]
    assert found["lower"] < stats.norm.sf(1.96 - 2) < found["upper"]
    assert [missing["fits"], missing["missing"], np.isnan(missing["power"])] == [0, 1, True]
    assert studies.recovery(collected, 0.95).table["coverage"].iloc[0] == pytest.approx(
        0.95, abs=0.02
    )
    with pytest.raises(MPTError, match="always above 0"):
        studies.power_by_interval(collected, "mean[a]", None, 0.95)
    with pytest.raises(MPTError, match="Did you mean"):
        studies.power_by_interval(collected, "beta[a, y]", 0, 0.95)


def test_calibration_needs_truths_from_the_prior(tmp_path):
    plan = Plan(MODEL, Simulated(plans.POPULATION, 5, 5), tmp_path)
    with pytest.warns(MPTWarning, match="100 missing"), pytest.raises(MPTError, match='"prior"'):
        plan.calibration()
