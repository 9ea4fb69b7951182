"""A batch's folder and an exported fit, as a release wrote them, are read by every later one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from mptstan import MPTError
from mptstan.batch import Plan, read_export
from mptstan.batch.store import FORMAT_VERSION
from mptstan.errors import ConvergenceWarning


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    return shutil.copytree(Path(__file__).with_name(f"batch{request.param}"), tmp_path / "moved")


def test_each_fit_is_found_by_its_key_and_not_redone(folder):
    plan = Plan.read(folder / "plan.toml")
    assert plan.run().counts["done"] == 5
    plan.write(folder / "now.csv")
    then = pd.read_csv(folder / "collected.csv")
    pd.testing.assert_frame_equal(pd.read_csv(folder / "now.csv")[then.columns], then)


def test_an_export_gives_the_same_fit(folder):
    with pytest.warns(ConvergenceWarning):
        fit = read_export(folder / "exported")
    then = pd.read_csv(folder / "imported.csv", dtype={"id": str}, index_col=[0, 1])
    pd.testing.assert_frame_equal(fit.summary(), then, check_index_type=False)


@pytest.mark.parametrize(("text", "cause"), [('{"format": 99}', "newer mptstan"), ("{", "damaged")])
def test_a_summary_that_cannot_be_read_is_named(folder, text, cause):
    summary = next(folder.glob("plan-results/fits/*.json"))
    summary.write_text(text)
    with pytest.raises(MPTError, match=f"{summary.name} .*{cause}"):
        Plan.read(folder / "plan.toml").collect()
