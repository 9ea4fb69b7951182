"""The results of Cuthbert et al. (2024), and reference values for their data."""

import numpy as np
import pandas as pd
import pytest

from mptstan import whole_report
from mptstan.whole_report import HierarchicalObserver, MixtureObserver
from tests.whole_report.cases import gap


@pytest.mark.parametrize(
    ("observer", "size", "task", "slope", "tolerance", "components"),
    [
        (HierarchicalObserver(5), 3, "continuous", 0.419, 0.05, None),
        (HierarchicalObserver(20), 3, "continuous", 0.084, 0.02, None),
        (HierarchicalObserver(5), 3, "discrete", 0.411, 0.05, None),
        (HierarchicalObserver(20), 3, "discrete", 0.052, 0.02, None),
        (MixtureObserver(5), 6, "continuous", 0.736, 0.03, 3.8),
        (MixtureObserver(20), 6, "continuous", 0.419, 0.03, 3.9),
        (MixtureObserver(5), 6, "discrete", 0.728, 0.03, 4.2),
        (MixtureObserver(20), 6, "discrete", 0.283, 0.03, 4.75),
        (MixtureObserver(5, target="invariant"), 6, "continuous", 0.909, 0.03, 3.8),
    ],
)
def test_the_models_slopes(observer, size, task, slope, tolerance, components):
    shown = whole_report.displays(task, 2000, size, seed=1)
    reports = whole_report.simulate(observer, shown, task=task, seed=2)
    assert whole_report.bias(reports)["slope"].iloc[0] == pytest.approx(slope, abs=tolerance)
    if components:
        assert reports["component_count"].mean() == pytest.approx(components, abs=0.1)


@pytest.mark.parametrize(
    ("name", "kappa_obs", "item_gaps", "mean_gap", "slope"),
    [
        ("hbm_ss3", 5, [0.0085, 0.055], 0.009, 0.4460),
        ("hbm_ss3", 20, [0.0015, 0.0048], 0.007, 0.0652),
        ("hbm_ss6", 5, [0.0037, 0.023], 0.010, 0.1499),
        ("hbm_ss6", 20, [0.0011, 0.0033], 0.007, 0.0311),
        ("bfmm_ss6", 5, [0.017, 0.055], 0.036, 0.7060),
        ("bfmm_ss6", 20, [0.0070, 0.024], 0.030, 0.4297),
    ],
)
def test_the_authors_stored_fits(folder, name, kappa_obs, item_gaps, mean_gap, slope):
    stored = pd.read_csv(folder / f"{name}.csv").query("kappa_obs == @kappa_obs")
    shown, x, items, means = (
        stored.filter(regex=f"^{stem}").to_numpy()
        for stem in ["presented", "obs", "theta_hat", "mu_hat"]
    )
    if name.startswith("hbm"):
        found = HierarchicalObserver(kappa_obs).infer(x)
        gaps = gap(found.ensemble_mean[:, None], means)
        assert np.median(np.abs(stored["kappa_hat"] / found.ensemble_kappa - 1)) < 0.04
        means = np.angle(np.exp(1j * shown).sum(axis=1, keepdims=True)) + 0 * shown
    else:
        found = MixtureObserver(kappa_obs).infer(x)
        gaps = gap(found.component_mean, means)
        assert (gaps < 0.2).mean() >= 0.85
    assert np.median(gaps) < 1.3 * mean_gap
    assert (np.quantile(gap(found.items, items), [0.5, 0.95]) < 1.3 * np.array(item_gaps)).all()

    angles = {"presented": shown.ravel(), "reported": items.ravel(), "target": means.ravel()}
    reports = pd.DataFrame(angles).assign(condition="free", set_size=x.shape[1], report=1)
    assert whole_report.bias(reports)["slope"].iloc[0] == pytest.approx(slope, abs=0.001)


def test_the_texts_prior_doubles_the_gap_to_the_stored_fits(folder):
    stored = pd.read_csv(folder / "bfmm_ss6.csv").query("kappa_obs == 5")
    x, items = stored.filter(regex="^obs"), stored.filter(regex="^theta_hat")
    published, text = (
        np.median(gap(MixtureObserver(5, prior=prior).infer(x).items, items))
        for prior in ["published", "text_rate"]
    )
    assert round(text / published) == 2


def test_resultant_lengths_by_report(human):
    trials = human("discrete_free")
    lengths = whole_report.resultant_lengths(trials, by_report=True)
    expected = [0.8990, 0.8077, 0.4630, 0.3119, 0.2297, 0.2038]
    assert list(lengths.groupby("report")["mrvl"].mean()) == pytest.approx(expected, abs=1e-4)
    test = whole_report.anova(lengths, "mrvl", "report").loc["report"]
    assert list(test[["F", "df1", "df2"]]) == pytest.approx([91.30, 5, 65], abs=0.01)


@pytest.mark.parametrize(
    ("name", "bins", "expected"),
    [
        ("discrete_free", "published", [0.6247, 0.4565, 0.5505, 0.5764, 0.4936]),
        ("discrete_free", "centred", [0.4550, 0.2096, 0.2352, 0.2620, 0.1897]),
        ("color_free", "centred", [0.6662, 0.4013, 0.3955, 0.3902, 0.3782]),
    ],
)
def test_divergences_without_resampling(human, name, bins, expected):
    found = whole_report.divergences(human(name), bins=bins, resamples=1)
    assert list(found.groupby("report")["raw"].mean()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "bins", "baseline", "f_values", "tolerance"),
    [
        ("discrete_free", "published", 0.390, [54, 55.13], 4),
        ("discrete_free", "centred", 0.172, [38], 3),
        ("discrete_random", "published", None, [30, 32.74], 6),
    ],
)
def test_bootstrapped_divergences(human, name, bins, baseline, f_values, tolerance):
    """A second F value is the published one."""
    trials = human(name)
    found = whole_report.divergences(trials, bins=bins, seed=1)
    test = whole_report.anovas(trials, found).xs("type", level="effect").iloc[0]
    assert (test["df1"], test["df2"]) == (1, 13)
    assert all(abs(test["F"] - f) < tolerance for f in f_values)
    assert baseline is None or found["baseline"].mean() == pytest.approx(baseline, abs=0.01)


def test_the_von_mises_fit_to_first_reports(human):
    fit = whole_report.von_mises_fits(human("color_free"), set_size=6, pool=True)
    assert list(fit.iloc[0][["mu", "kappa"]]) == pytest.approx([-0.05594, 3.6012], abs=1e-3)
