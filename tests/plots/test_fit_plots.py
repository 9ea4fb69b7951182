"""Figures show the numbers that the fit's tables hold. The `ax` fixture also renders each."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

from mptstan import MPTError, checks, fit_ml, load, plots
from mptstan.evidence import bayes_factor
from mptstan.plots.curves import density
from mptstan.plots.style import Sheet, plain
from tests.plots.fits import IDS, MODEL, ODD, SCRIPT, fitted, table
from tests.plots.looking import overlaps, row_names, texts

stan = pytest.mark.stan


def dots(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() != "None"])


def ends(line):
    """The (segments, 2 ends, xy) of a path with gaps."""
    return line.get_xydata().reshape(-1, 3, 2)[:, :2]


def legend_names(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_package_loads_matplotlib_only_for_a_figure():
    code = "import sys, mptstan.plots, mptstan.cli; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("law", "limits"),
    [(stats.uniform(), (0, 1)), (stats.halfnorm(), (0, 3)), (stats.cauchy(), (-2, 2))],
    ids=["uniform", "half-normal", "Cauchy"],
)
def test_densities_hold_at_bounds_and_under_heavy_tails(law, limits):
    x, y = density(law.rvs(200_000, random_state=1), limits)[1:-1].T
    assert y == pytest.approx(law.pdf(x), abs=0.05 * law.pdf(x).max())


@stan
def test_group_estimates_are_the_summarys(ax):
    fit = fitted("regression")
    plots.estimates(fit, "sigma", "mean[d] - 0.5", probability=0.8, ax=ax)
    names = ["sigma[d]", f"sigma[{ODD}]", "mean[d] - 0.5"]
    expected = fit.summary(*names, probability=0.8)
    assert row_names(ax) == [plain(name) for name in names]
    assert dots(ax)[:, 0] == pytest.approx(expected["mean"].to_numpy())
    assert ends(ax.lines[0])[..., 0] == pytest.approx(expected[["lower", "upper"]].to_numpy())


@stan
def test_each_persons_estimate_stands_at_their_name():
    fit = fitted("hierarchical")
    ax = plots.people(fit, ODD, ax=Sheet().add_subplot())
    expected = fit.people(ODD)["mean"].droplevel("parameter").sort_values()
    assert row_names(ax) == [plain(person) for person in expected.index]
    assert dots(ax) == pytest.approx(np.column_stack([expected, ax.get_yticks()]))
    assert overlaps(ax) == []


@stan
def test_a_mixtures_people_appear_in_their_likeliest_component_alone(ax):
    fit = fitted("mixture")
    plots.people(fit, "$_guessing^$.psi", ax=ax)
    guessers = fit.membership().query("model < 0.5").index
    assert 0 < len(guessers) < len(IDS)
    assert set(row_names(ax)) == set(guessers)


@stan
def test_scatter_has_interquartile_bars_and_matches_colours_by_id(ax):
    fit = fitted("individual")
    groups = pd.Series(["_a"] * 5 + ["$_b^$"] * 15, IDS, name="$_kind^$").iloc[::-1]
    plots.scatter(fit, "d", ODD, colour=groups, mark=[IDS[0]], ax=ax)
    d, g = (fit.people(name, probability=0.5) for name in ["d", ODD])
    assert ends(ax.lines[0])[..., 0] == pytest.approx(d[["lower", "upper"]].to_numpy())
    assert ends(ax.lines[1])[..., 1] == pytest.approx(g[["lower", "upper"]].to_numpy())
    assert legend_names(ax) == [plain("$_b^$"), "_a"]
    assert ax.lines[3].get_xdata() == pytest.approx(d["mean"].to_numpy()[:5])
    assert ax.lines[2].get_marker() != ax.lines[3].get_marker()
    assert ax.texts[0].xy == pytest.approx((d["mean"].iloc[0], g["mean"].iloc[0]))


@stan
def test_a_number_gets_a_colour_scale(ax):
    plots.scatter(fitted("regression"), "d", ODD, colour="$_age^$", where={"load": "high"}, ax=ax)
    assert ax.collections[0].get_array().tolist() == pytest.approx(table()["$_age^$"][::2].tolist())


@stan
@pytest.mark.parametrize("family", ["regression", "conditions"])
@pytest.mark.parametrize("levels", [("high", "$_low^$"), ("$_low^$", "high")])
def test_conditions_pair_each_person_and_inset_y_minus_x(family, levels, ax):
    fit = fitted(family)
    plots.conditions(fit, "d", levels=levels, ax=ax)
    wide = fit.people("d")["mean"].droplevel("parameter").unstack().loc[IDS, list(levels)]
    assert dots(ax) == pytest.approx(wide.to_numpy())
    x, y = ax.child_axes[0].collections[1].get_paths()[0].vertices.T
    assert (x[y.argmax()] < 0) == (levels[1] == "high")


@stan
@pytest.mark.parametrize(
    ("family", "quantity", "person", "law"),
    [
        ("individual", "d", IDS[0], stats.beta(2, 5)),
        ("hierarchical", "median[d]", None, stats.uniform()),
        ("hierarchical", f"mu[d] - mu[{ODD}]", None, stats.norm(0, 2**0.5)),
        ("mixture", "weight[model]", None, stats.uniform()),
        ("conditions", "eps[d]", None, stats.norm(0, 0.3)),
    ],
)
def test_the_prior_curve_is_the_priors_density(family, quantity, person, law, ax):
    fit = fitted(family)
    plots.prior_posterior(fit, quantity, person=person, ax=ax)
    x, y = ax.collections[0].get_segments()[0].T
    assert np.abs(y - law.pdf(x)).mean() < 0.05 * law.pdf(x).max()
    x, y = ax.collections[1].get_paths()[0].vertices[:-1].T
    row = fit.summary(quantity).iloc[0]
    assert np.trapezoid(x * y, x) == pytest.approx(row["mean"], abs=0.1 * row["sd"])


@stan
def test_weights_stand_in_their_cells_with_the_favoured_sides_bayes_factor(ax):
    fit = fitted("regression")
    names = ["beta[d, $_age^$]", f"beta[{ODD}, $_age^$]", "beta[d, load=high]"]
    given = dict(zip(names, [np.log(25), -np.log(2.9), 1000], strict=True))
    plots.weights(fit, *names, bayes_factors=given, ax=ax)
    assert row_names(ax) == ["d", plain(ODD)]
    assert texts(ax) == ["BF₁₀ = 25", "BF₀₁ = 2.9", "BF₁₀ ≈ 10⁴³⁴", plain("$_age^$"), "load=high"]
    assert [np.round(t.get_position()).tolist() for t in ax.texts[:3]] == [[0, 0], [0, 1], [1, 0]]
    tick = float(ax.get_xticklabels()[2].get_text()) / ax.get_xticks()[2]
    x, y = ax.collections[1].get_paths()[0].vertices.T
    mean = np.average(x, weights=y.max() - y) * tick
    assert mean == pytest.approx(fit.summary(names[0])["mean"].item(), abs=0.01)


@stan
def test_weights_compute_their_bayes_factors(ax):
    fit, name = fitted("regression"), f"beta[{ODD}, $_age^$]"
    side, value = texts(plots.weights(fit, name, ax=ax))[0].split(" = ")
    found = bayes_factor(fit, name)
    assert float(value) == pytest.approx({"BF₁₀": found.bf10, "BF₀₁": found.bf01}[side], rel=0.1)


@stan
def test_observed_rates_are_the_tables(ax):
    plots.predicted(fitted("regression"), "hit", by="load", ax=ax)
    rates = table().groupby("load")["old.hit"].sum() / (20 * 40)
    assert row_names(ax) == [plain(f"old.hit, {load}") for load in rates.index]
    assert ax.lines[2].get_xdata().tolist() == pytest.approx(rates.tolist())
    assert ax.lines[1].get_xdata().tolist() == pytest.approx(rates.tolist(), abs=0.05)


@stan
def test_each_persons_observed_rate_is_on_the_y_axis(ax):
    plots.predicted_people(fitted("hierarchical"), ax=ax)
    rates = table().groupby("id", sort=False)[["old.hit", "$_new^$.false_alarm"]].sum() / 80
    assert legend_names(ax) == [plain(name) for name in rates]
    assert dots(ax)[:, 1] == pytest.approx(rates.to_numpy().T.ravel())


@stan
def test_membership_counts_each_components_people(ax):
    fit = fitted("mixture")
    plots.membership(fit, ax=ax)
    model = fit.membership()["model"].sort_values(ascending=False)
    n = (model > 0.5).sum()
    assert legend_names(ax) == [f"model ({n})", plain(f"$_guessing^$ ({20 - n})")]
    band = ax.collections[0].get_paths()[0]
    for place, label in zip(ax.get_xticks(), ax.get_xticklabels(), strict=True):
        share = model[label.get_text().replace("\\", "")]
        assert band.contains_point((place, 0.5)) == (share > 0.5)


@stan
def test_attribution_has_the_trees_colours_and_each_persons_share(ax):
    found = checks.attribution(fitted("hierarchical"), draws=100)
    plots.attribution(found, people=True, ax=ax)
    shares = found.summary(by="tree")["mean"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(shares.tolist())
    assert row_names(ax)[0] == f"old: {SCRIPT}"
    guesses = [bar for bar, key in zip(ax.patches, shares.index, strict=True) if "guess" in key[1]]
    assert len({bar.get_facecolor() for bar in guesses}) == 1
    x, y = dots(ax).T
    own = found.people(by="tree")["mean"].xs(("old", SCRIPT), level=["tree", "label"])
    assert x[y < 0.5] == pytest.approx(own.to_numpy())


@stan
def test_a_fits_tree_shows_the_median_person(ax):
    fit = fitted("hierarchical")
    median = f"{fit.summary('median[d]')['mean'].item():.2f}"
    assert f"d = {median[1:]}" in texts(plots.tree(fit, ax=ax))


@stan
@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.estimates(fitted("individual")), "use plots.people"),
        (lambda: plots.estimates(fitted("hierarchical"), "maen[d]"), "Did you mean"),
        (lambda: plots.people(fitted("hierarchical"), "mean[d]"), "whole group"),
        (lambda: plots.people(fitted("hierarchical"), probability=95), "between 0 and 1"),
        (lambda: plots.people(fitted("hierarchical"), colour="sex"), 'no column "sex"'),
        (lambda: plots.people(fitted("hierarchical"), colour={"p3": 1}), "has no value"),
        (lambda: plots.people(fitted("regression"), where={"load": "mid"}), "No row"),
        (lambda: plots.people(fit_ml(MODEL, table())), "needs a result of sample"),
        (lambda: plots.scatter(fitted("individual"), "d", ODD, mark=["x"]), 'no person "x"'),
        (lambda: plots.conditions(fitted("hierarchical"), "d"), "Nothing varies within"),
        (lambda: plots.prior_posterior(fitted("hierarchical"), "0 * mu[d]"), "no density"),
        (lambda: plots.weights(fitted("hierarchical")), "no regression weights"),
        (lambda: plots.membership(fitted("hierarchical")), "Mixture"),
        (lambda: plots.predicted(fitted("hierarchical"), "hits"), 'Did you mean "hit"'),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(draw, message):
    before = pyplot.get_fignums()
    with pytest.raises(MPTError, match=message):
        draw()
    assert pyplot.get_fignums() == before


@pytest.mark.filterwarnings("ignore::mptstan.errors.MPTWarning")
def test_row_numbers_do_not_pass_for_ids(ax):
    fit = load(Path(__file__).parents[1] / "saved" / "format1" / "hierarchical.nc")
    people = fit.data.drop_duplicates("who", ignore_index=True)[["who"]].assign(age=range(20, 26))
    with pytest.raises(MPTError, match=r'table.set_index\("who"\)\["age"\]'):
        plots.people(fit, "d", colour=people["age"])
    plots.people(fit, "d", colour=people.set_index("who")["age"], ax=ax)
