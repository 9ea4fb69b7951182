import subprocess
import sys

import pytest
from typer.testing import CliRunner

from mptstan import MPTError
from mptstan.cli.app import app

HEADER = "id,age,Hit,miss,false_alarm,correct_rejection\n"


def check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False).output


def test_a_sound_table_is_described(tmp_path):
    (data := tmp_path / "counts.csv").write_text(HEADER + "007,20,0,0,0,9\n8,NA,6,4,0,7\n")
    printed = " ".join(check("two_high_threshold", data, "--restrict", "g = .5").split())
    for part in [
        "Trees: old, new",
        "Free parameters: d ",
        "Degrees of freedom: 1",
        "The model is identified",
        "old.hit Hit 6 1",
        "not counted: id, age",
        "2 ids: 007, 8",
        'line 3, column "age": the value is missing',
        "Zero cells: 4 of 8",
        "Never observed: new.false_alarm",
        'Tree "old" has no trials in 1 of 2 rows (line 2)',
        "No problems",
    ]:
        assert part in printed


def test_all_problems_are_listed_and_the_exit_code_is_2(tmp_path):
    (data := tmp_path / "counts.csv").write_text(HEADER + "a,20,-1,0,0,9\nb,old,6,4.5,,7\n")
    (people := tmp_path / "people.csv").write_text("id,iq\na,100\na,101\n")
    options = ["--restrict", "G = .5", "--covariates", people, "--predictor", "age"]
    command = [sys.executable, "-m", "mptstan", "check", "two_high_threshold", data, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "old.hit" in done.stdout
    for part in [
        '"G"',
        'line 2, column "Hit": the count "-1" is negative',
        'line 3, column "miss"',
        'line 3, column "false_alarm"',
        'line 3, column "age"',
        'the id "a" in lines 2, 3',
        'no row for the "id" "b"',
    ]:
        assert part in done.stderr


def test_a_broken_model_says_that_the_data_were_not_checked(tmp_path):
    (tree := tmp_path / "model.tree").write_text("t.a = p\nt.b = p\n")
    with pytest.raises(MPTError, match=r"(?s)do not sum to 1.*once the model is mended"):
        check(tree, "counts.csv")


def test_a_missing_value_hides_no_slip_and_makes_no_covariate_unknown(tmp_path):
    rows = "".join(f"{cells},6,4,0,7\n" for cells in ["1,20", ",", "S1,x", "s1,25"])
    (data := tmp_path / "counts.csv").write_text(HEADER + rows)
    (people := tmp_path / "people.csv").write_text("id,iq\n1,100\nS1,101\n")
    options = ["--id", "id", "--covariates", people, "--predictor", "age", "--predictor", "iq"]
    with pytest.raises(MPTError, match=r'(?s)"s1" looks like "S1".*"x" is not a number') as error:
        check("two_high_threshold", data, *options)
    assert "iq" not in str(error.value).replace(str(tmp_path), "")
