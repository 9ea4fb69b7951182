"""`analyse`, its figures, the command and the example."""

import shutil
import subprocess
import sys
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from typer.testing import CliRunner

from mptstan import whole_report
from mptstan.cli.app import app
from mptstan.errors import FileError, SpecificationError
from mptstan.whole_report import HierarchicalObserver, MixtureObserver, plots, read_trials
from mptstan.whole_report.analysis import FILES, Analysis
from tests.whole_report.cases import EXAMPLES, SIMULATED, long, wide

QUICK = ["--resamples", "20", "--kappa-obs", "5", "--seed", "3"]
OBSERVERS = [HierarchicalObserver(5.0), MixtureObserver(5.0)]


def run(*arguments):
    command = ["whole-report", *map(str, arguments), *QUICK]
    return CliRunner().invoke(app, command, catch_exceptions=False).output


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_command_writes_what_the_api_returns_and_names_stay_text(tmp_path):
    paths = [tmp_path / "=free.csv", tmp_path / r"$\random$.csv"]
    for seed, path in enumerate(paths):
        wide("discrete", seed=seed, size=2).to_csv(path, index=False)
    printed = run(*paths, "--out", tmp_path / "out")
    assert set(contents(tmp_path / "out")) == set(FILES)
    trials = whole_report.combine({path.stem: read_trials(path) for path in paths})
    expected = whole_report.analyse(trials, OBSERVERS, resamples=20, seed=3)
    assert str(expected) in printed
    for name, table in expected.tables.items():
        written = pd.read_csv(tmp_path / "out" / f"{name}.csv")
        assert set(written["condition"]) == {"'=free", r"$\random$"}
        np.testing.assert_allclose(written[table.columns], table.astype(float))


def test_earlier_results_survive_refusals_and_failures(tmp_path, monkeypatch):
    out = ["--out", tmp_path, "--no-figures"]
    run(SIMULATED, *out, "--models", "hierarchical")
    before = contents(tmp_path)
    with pytest.raises(FileError, match="--overwrite"):
        run(SIMULATED, *out)
    with pytest.raises(SpecificationError, match="set sizes are"):
        run(SIMULATED, *out, "--overwrite", "--figure-set-size", 5)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Analysis, "figures", full_disk)
    with pytest.raises(FileError, match="No space left"):
        run(SIMULATED, *out[:2], "--overwrite", "--models", "none")
    assert contents(tmp_path) == before
    run(SIMULATED, *out, "--overwrite", "--models", "none")
    assert set(before) - set(contents(tmp_path)) == {"bias_models.csv"}


def test_results_never_replace_the_data(tmp_path):
    data = shutil.copy(SIMULATED, tmp_path / "trials.csv")
    with pytest.raises(FileError, match="would replace"):
        run(data, "--out", tmp_path, "--overwrite")


def test_a_set_size_past_the_mixtures_limit_is_left_out_and_named():
    found = whole_report.analyse(read_trials(wide(size=11)), OBSERVERS, resamples=5)
    assert "past the mixture model's limit of 10" in str(found)
    assert set(found.tables["bias_models"].index.get_level_values("model")) == {"hierarchical"}


@pytest.mark.parametrize(
    "table",
    [
        wide(size=1),
        wide(people=1, trials=1, size=2),
        long(size=2).assign(reported=lambda rows: rows["presented"]),
        long(size=2).query("report == 1"),
        pd.concat([wide(size=2).assign(condition="a"), wide(size=1).assign(condition="b")]),
    ],
    ids=["single items", "one trial", "no errors", "first reports only", "unequal conditions"],
)
def test_meagre_data_give_what_they_can(table):
    trials = read_trials(table, incomplete="keep", unit="degrees")
    found = whole_report.analyse(trials, OBSERVERS, resamples=5)
    assert "Mean resultant length" in str(found)
    figures = dict(found.figures())
    assert "errors_by_report" in figures
    assert ("distances" in figures) == ("divergences" in found.tables)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(BytesIO(), dpi=30)


def test_a_histogram_draws_the_second_condition_downwards(ax):
    rows = pd.DataFrame({"condition": [*"aaaab"], "error": np.radians([0, 0, 0, 180, -45])})
    up, down = (x.get_paths()[0] for x in plots.histogram(rows, "error", 8, ax=ax).collections)
    assert up.contains_points([(0, 0.74), (170, 0.24), (-170, 0.24)]).all()
    assert not up.contains_points([(0, 0.76), (170, 0.26), (45, 0.01)]).any()
    assert list(down.contains_points([(-45, -0.99), (45, -0.01)])) == [True, False]


def test_the_intervals_of_resultant_lengths_are_t_intervals(ax):
    lengths = whole_report.resultant_lengths(read_trials(wide(people=5)), by_report=True)
    bar = plots.resultant_lengths(lengths, ax=ax).collections[0].get_segments()[0][:, 1]
    first = lengths["mrvl"].xs(1, level="report")
    assert list(bar) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())


def test_the_scatters_line_is_the_regression(ax):
    trials = read_trials(wide())
    x, y = plots.bias_scatter(whole_report.bias_points(trials), ax=ax).lines[0].get_data()
    assert np.diff(y) / np.diff(x) == pytest.approx(whole_report.bias(trials)["slope"].iloc[0])


def test_too_many_conditions_are_refused_before_the_work(tmp_path):
    wide(trials=13).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(SpecificationError, match="limit of 12"):
        run(tmp_path / "a.csv", "--condition", "trial", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_example_says_that_it_simulates(tmp_path):
    command = [
        sys.executable,
        EXAMPLES / "whole_report_paper.py",
        "--trials",
        "50",
        "--out",
        tmp_path,
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.count("SIMULATED") == 2
    assert (tmp_path / "people" / "summary.txt").read_text().startswith("SIMULATED")
    slopes = pd.read_csv(tmp_path / "slopes.csv").dropna()
    assert np.corrcoef(slopes["published"], slopes["slope"])[0, 1] > 0.9


def test_the_bundled_trials_are_what_their_script_simulates(tmp_path):
    script = shutil.copy(EXAMPLES / "whole_report_people.py", tmp_path)
    subprocess.run([sys.executable, script], check=True)
    assert (tmp_path / SIMULATED.name).read_text() == SIMULATED.read_text()


def test_start_up_loads_none_of_it():
    code = "import sys, mptstan.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "mptstan.cli.whole_report" in loaded.split()
    assert not {"mptstan.whole_report", "numpy", "statsmodels"} & set(loaded.split())


@pytest.fixture(scope="module")
def two_by_two():
    table = pd.concat([wide(size=size).assign(condition=x) for size in (2, 3) for x in "ab"])
    return read_trials(table)


def lengths_of(trials):
    return whole_report.resultant_lengths(trials, by_report=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: whole_report.analyse(x, [MixtureObserver]), "not its class"),
        (lambda x: whole_report.simulate(x, OBSERVERS[0]), "an observer.*not a Trials"),
        (lambda x: whole_report.simulate(OBSERVERS[0], [0, 1], task=8, set_size=3), "no set_size"),
        (lambda x: whole_report.stan_code("mixture"), "an observer"),
        (lambda x: whole_report.component_counts(x.reports), "simulate for a mixture"),
        (lambda x: whole_report.anova(x, "error", "report"), "not a Trials"),
        (lambda x: whole_report.anovas(x, lengths_of(x)), "result of divergences"),
        (lambda x: plots.histogram(x, "error", x.task), "trials.reports"),
        (lambda x: plots.histograms_by_participant(x.reports, "eror", x.task), 'column "eror"'),
        (lambda x: plots.bias_scatter(whole_report.bias(x)), "bias_points"),
        (lambda x: plots.bias_curves(x), "bias_points"),
        (lambda x: plots.report_pairs(x.reports), "relative_distances"),
        (lambda x: plots.concentrations(lengths_of(x)), "von_mises_fits"),
        (lambda x: plots.von_mises(x.reports), "read_trials"),
        (lambda x: plots.resultant_lengths(whole_report.resultant_lengths(x)), "by_report=True"),
        (lambda x: plots.resultant_lengths(lengths_of(x)), "one condition, but the table has 2"),
        (lambda x: plots.divergences(whole_report.divergences(x).loc[["a"]]), "one set size"),
        (
            lambda x: plots.model_figures({OBSERVERS[0]: whole_report.simulate(OBSERVERS[0], x)}),
            "one set size",
        ),
    ],
)
def test_a_wrong_argument_is_told_the_right_one(two_by_two, call, message):
    with pytest.raises(SpecificationError, match=message):
        call(two_by_two)


def test_one_observer_or_one_curve_needs_no_container(two_by_two, ax):
    alone, listed = (
        whole_report.analyse(two_by_two, own, resamples=5, seed=1)
        for own in [OBSERVERS[0], OBSERVERS[:1]]
    )
    assert str(alone) == str(listed)
    points = pd.DataFrame({"offset": np.radians([9, 11]), "error": np.radians([2, 4])})
    assert plots.bias_curves(points, ax=ax).lines[0].get_xydata().tolist() == [[10, 3]]


def test_the_command_doubles_orientations(tmp_path):
    table = wide()
    table.update(table.filter(like="deg") % 360 / 2)
    table.to_csv(tmp_path / "a.csv", index=False)
    run(tmp_path / "a.csv", "--period", 180, "--models", "none", "--no-figures", "--out", tmp_path)
    expected = whole_report.resultant_lengths(read_trials(wide()))["mrvl"]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "resultant_lengths.csv")["mrvl"], expected)
