"""The descriptive analyses and the bias regression, against closed forms and other libraries."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.anova import AnovaRM

from mptstan import whole_report
from mptstan.errors import DataError, SpecificationError
from mptstan.whole_report import HierarchicalObserver, MixtureObserver, read_trials
from tests.whole_report.cases import gap, long, wide


def trials_of(shown, given, **options):
    columns = {"presented": np.array(shown).T, "reported": np.array(given).T}
    table = {f"{name}_deg_{k + 1}": x for name, own in columns.items() for k, x in enumerate(own)}
    return read_trials(table, **options)


@given(st.integers(0, 999))
def test_lengths_and_fits_equal_scipys(seed):
    trials = read_trials(wide(seed=seed, size=1))
    errors = trials.reports.query("participant == 2")["error"]
    length = whole_report.resultant_lengths(trials)["mrvl"].iloc[1]
    assert length == pytest.approx(1 - stats.circvar(errors))
    kappa, mu, _ = stats.vonmises.fit(errors, fscale=1)
    fit = whole_report.von_mises_fits(trials).iloc[1]
    assert [fit["mu"], fit["kappa"]] == pytest.approx([mu, kappa], abs=1e-6)


def test_equal_errors_have_infinite_kappa_and_opposite_ones_none():
    shown = [[10], [100], [200], [300]]
    assert whole_report.von_mises_fits(trials_of(shown, shown))["kappa"].item() == np.inf
    opposed = trials_of(shown, [[10], [280], [200], [120]])
    assert whole_report.von_mises_fits(opposed)["kappa"].item() == pytest.approx(0, abs=1e-9)


def test_distances_run_from_each_report_to_the_reference():
    trials = trials_of([[0, 10, 40]], [[170, -170, 100]])
    for options, expected in [({}, [-20, 70]), ({"reference": 3}, [-70, -90])]:
        found = whole_report.relative_distances(trials, **options)["distance"]
        assert list(np.degrees(found)) == pytest.approx(expected)
    control = whole_report.relative_distances(trials, of="presented")["distance"]
    assert list(np.degrees(control)) == pytest.approx([-10, -40])


@pytest.mark.parametrize(
    ("step", "bins", "bits"),
    [(45, "centred", 0), (45, "published", 0.25), (1, "centred", 0), (1, "published", 4.02e-4)],
)
def test_perfectly_uniform_distances(step, bins, bits):
    pairs = [[0, later] for later in range(0, 360, step)]
    found = whole_report.divergences(trials_of(pairs, pairs), bins=bins, resamples=1)
    assert found["raw"].item() == pytest.approx(bits, abs=1e-6)


def test_resampling_follows_the_chi_square_law():
    """2 n ln(2) KL is chi-square for one round of sampling, and twice that for two rounds."""
    pairs = [[0, later] for later in range(0, 360, 45)] * 500
    found = whole_report.divergences(trials_of(pairs, pairs), resamples=20_000, seed=1).iloc[0]
    median = stats.chi2.median(7) / (2 * len(pairs) * np.log(2))
    assert [found["data"], found["baseline"]] == pytest.approx([median, 2 * median], rel=0.025)


def cells(people, seed):
    index = pd.MultiIndex.from_product(
        [range(people), ["x", "y"], [2, 3, 4]], names=["participant", *"ab"]
    )
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"y": rng.normal(np.tile([0, 0, 1, 0, 0.5, 0], people))}, index
    ).reset_index()


@pytest.mark.parametrize("people", [2, 9, 40])
def test_anovas_equal_the_librarys_on_all_rows_and_the_paired_t_test(people):
    rows = cells(people, people).sample(frac=1, random_state=0)
    found = whole_report.anova(rows, "y", ["a", "b"])
    expected = AnovaRM(rows, "y", "participant", ["a", "b"]).fit().anova_table
    np.testing.assert_allclose(found[["F", "df1", "df2", "p"]], expected, rtol=1e-7)
    paired = stats.ttest_rel(*rows.pivot_table("y", "a", "participant").to_numpy())
    assert list(found.loc["a", ["F", "p"]]) == pytest.approx([paired.statistic**2, paired.pvalue])


def test_thousands_of_participants_and_those_who_lack_a_cell():
    rows = cells(3000, 0).query("b == 4").iloc[1:]
    found = whole_report.anova(rows, "y", "a").loc["a"]
    paired = stats.ttest_rel(*rows.pivot_table("y", "a", "participant").to_numpy()[:, 1:])
    assert list(found[:5]) == pytest.approx([2999, 1, paired.statistic**2, 1, 2998])


def test_anovas_that_cannot_be_had():
    rows = cells(5, 0)
    assert whole_report.anova(rows.assign(y=rows["b"]), "y", ["a", "b"])["F"].isna().all()
    with pytest.raises(DataError, match="several rows"):
        whole_report.anova(rows, "y", "a")
    with pytest.raises(DataError, match="two participants"):
        whole_report.anova(rows[:6], "y", ["a", "b"])
    with pytest.raises(SpecificationError, match='no column "z"'):
        whole_report.anova(rows, "z", "a")
    assert whole_report.anovas(read_trials(wide(people=1))).empty


@given(st.integers(0, 999), st.floats(-0.5, 0.9))
def test_a_planted_attraction_is_found_in_the_report_that_has_it(seed, pull):
    shown = whole_report.displays("continuous", 200, 3, seed=seed)
    given = shown.copy()
    given[:, 1] += pull * np.angle(np.exp(1j * shown).sum(axis=1) / np.exp(1j * shown[:, 1]))
    found = whole_report.bias(trials_of(np.degrees(shown), np.degrees(given) % 360))
    assert list(found["slope"][1:]) == pytest.approx([0, pull, 0], abs=0.01)
    assert found["reports"].iloc[0] == found["reports"][1:].sum()


def test_the_regression_leaves_out_right_angles_and_displays_without_a_mean():
    shown = [[0, 90, 180], [0, 120, 240], [0, 0, 45]]
    trials = trials_of(shown, shown, task="continuous")
    assert len(whole_report.bias_points(trials)) == 6
    assert whole_report.bias(trials)["reports"].iloc[0] == 4


def test_a_simulation_on_peoples_trials_keeps_their_keys_and_reports():
    rows = pd.concat([long(task=8), long(task=8, size=4, seed=1)], ignore_index=True).drop(index=0)
    trials = read_trials(rows, incomplete="keep")
    found = whole_report.simulate(MixtureObserver(8), trials, seed=1)
    whole = trials.reports.query("trial > 1").reset_index(drop=True)
    pd.testing.assert_series_equal(found["human"], whole["reported"], check_names=False)
    pd.testing.assert_frame_equal(found.iloc[:, :6], whole.iloc[:, :6])
    assert gap(found["reported"], found["estimate"]).max() <= np.pi / 8
    assert gap(8 * found["reported"], 0).max() < 1e-9
    last = MixtureObserver(8).infer(found["observed"][-4:])
    assert (
        gap(found[["estimate", "target"]][-4:].T, [*last.items, *last.component_mean]).max() < 1e-9
    )
    assert whole_report.component_counts(found)["trials"].sum() == 71


def test_observations_have_the_stated_noise():
    shown = whole_report.displays("continuous", 3000, 2, seed=1)
    found = whole_report.simulate(HierarchicalObserver(7), shown, task="continuous", seed=1)
    noise = np.angle(np.exp(1j * (found["observed"] - found["presented"])))
    assert stats.kstest(noise, stats.vonmises(7).cdf).pvalue > 1e-3
