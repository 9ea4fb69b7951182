import errno
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from mptstan import MPTError
from mptstan.cli.app import app

COUNTS = str(Path(__file__).parents[2] / "examples/bayen1990/lag0.csv")


def ml(*arguments):
    return CliRunner().invoke(app, ["ml", *map(str, arguments)], catch_exceptions=False)


def test_fits_by_group_with_a_test_are_printed_and_written(tmp_path):
    options = ["--by", "age", "--test", "c = .5", "--fia", "--intervals", "wald", "--out", tmp_path]
    result = ml("pair_clustering", COUNTS, *options)
    assert result.exit_code == 0
    assert "G2(2) = 0.1554, p = 0.9252" in result.output
    estimates = pd.read_csv(tmp_path / "estimates.csv", index_col=["age", "parameter"])
    assert estimates.loc[("young", "c"), "lower"] == pytest.approx(0.3281043, abs=1e-7)
    assert pd.read_csv(tmp_path / "test.csv")["p_value"][0] == pytest.approx(0.3761, abs=5e-5)

    with pytest.raises(MPTError, match="--overwrite"):
        ml("pair_clustering", COUNTS, "--out", tmp_path)
    ml("pair_clustering", COUNTS, "--out", tmp_path, "--overwrite")
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"estimates.csv", "statistics.csv", "residuals.csv"}


def test_people_get_a_test_of_population_means_and_their_names_stay_text(tmp_path):
    (data := tmp_path / "counts.csv").write_text(
        "id,hit,miss,false_alarm,correct_rejection\n=1+1,8,2,1,9\nb,6,4,2,8\nc,7,3,4,6\n"
    )
    out = tmp_path / "pooled"
    output = ml(
        "two_high_threshold", data, "--test", "g=.5", "--id", "id", "--bootstrap", 50, "--out", out
    ).output
    assert "Population means of 3 people" in output
    assert f"p = {pd.read_csv(out / 'population_test.csv')['p_value'].item():.4g}" in output
    assert "parametric bootstrap, 50 replications" in output
    ml("two_high_threshold", data, "--by", "id", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "statistics.csv")["id"].tolist() == ["'=1+1", "b", "c"]


def test_an_mdt_files_data_sets_are_fitted_apart_unless_pooled(tmp_path):
    (data := tmp_path / "data.mdt").write_text("young\n1 8\n2 2\n3 1\n4 9\n===\n" * 2)
    apart = ml("two_high_threshold", data).output
    assert "young (block 2)" in apart
    assert "1 = old.hit" in apart
    assert "n = 40 trials" in ml("two_high_threshold", data, "--pool").output


def test_trials_are_fitted_by_a_covariate(tmp_path):
    (trials := tmp_path / "trials.csv").write_text("id;key\n1;hit\n1;miss\n2;hit\n3;miss\n")
    (people := tmp_path / "people.csv").write_text("id,age\n3,old\n2,young\n1,young\n")
    options = ["--category", "key", "--covariates", people, "--by", "age", "--out", tmp_path]
    ml("two_high_threshold", trials, *options)
    assert pd.read_csv(tmp_path / "statistics.csv")["n"].tolist() == [3, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "Alter"], 'no column "Alter"'),
        (["--id", "age"], "--id needs --test"),
        (["--intervals", "walt"], 'Did you mean "wald"'),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(MPTError, match=message):
        ml("pair_clustering", COUNTS, *options)


def test_nothing_bayesian_or_graphical_is_loaded():
    script = (
        "import sys; from mptstan.cli.app import app\n"
        "app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, "ml", "pair_clustering", COUNTS, "--fia"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "mptstan.ml" in loaded
    assert not loaded & {
        "arviz",
        "cmdstanpy",
        "matplotlib",
        "python_calamine",
        "scipy.stats",
        "xarray",
    }


def test_an_ascii_terminal_gets_escapes(tmp_path):
    tree = tmp_path / "model.tree"
    tree.write_text("t.yes = größe\nt.no = 1 - größe", encoding="utf-8")
    command = [sys.executable, "-m", "mptstan", "check", tree]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"gr\xf6\xdfe" in printed


def test_results_that_cannot_all_be_written_leave_the_earlier_ones(tmp_path, monkeypatch):
    ml("pair_clustering", COUNTS, "--out", tmp_path)
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    write_text = Path.write_text

    def filling_up(path, *arguments, **keywords):
        if path.name == "residuals.csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_text(path, *arguments, **keywords)

    monkeypatch.setattr(Path, "write_text", filling_up)
    with pytest.raises(MPTError, match=f"written to {tmp_path}: No space left"):
        ml("pair_clustering", COUNTS, "--by", "age", "--out", tmp_path, "--overwrite")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier
