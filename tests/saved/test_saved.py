"""What a release has saved opens whole, with no toolchain, in every later one."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mptstan
from mptstan.families.joint import Joint
from mptstan.results.layout import FORMAT_VERSION
from tests.saved.make import KINDS, facts

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("format*/*.nc"))
every_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}/{p.stem}")


@pytest.fixture(autouse=True)
def no_toolchain(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))


def test_every_format_has_its_files():
    assert {path.parent.name for path in FILES} == {f"format{k + 1}" for k in range(FORMAT_VERSION)}
    assert {path.stem for path in HERE.glob(f"format{FORMAT_VERSION}/*.nc")} == set(KINDS)


@every_file
@pytest.mark.filterwarnings("ignore::mptstan.errors.MPTWarning")
def test_a_saved_fit_says_what_it_said_then(path):
    then = json.loads(path.with_name("facts.json").read_text())[path.stem]
    fit = mptstan.load(path)
    now = facts(fit)
    for name in ["summary", "people", "waic"]:
        assert now.pop(name) == pytest.approx(then.pop(name), rel=1e-9)
    assert now == then
    assert (fit.model, fit.family) == KINDS[path.stem]
    assert "parameters {" in fit.stan_code


@every_file
def test_bayes_factors_and_predictions_still_find_what_stan_sampled(path):
    fit = mptstan.load(path)
    joint = Joint.of(fit)
    for name, draws in joint.quantities(joint.posterior(fit)).items():
        np.testing.assert_allclose(draws, fit.draws(name).to_numpy().ravel())
    predicted = fit.posterior_predictive(seed=1).summary()
    np.testing.assert_allclose(predicted["mean"], predicted["observed"], atol=0.08)


def changed(folder, change):
    tree = xr.load_datatree(HERE / "format1" / "regression.nc", engine="netcdf4")
    record = json.loads(tree.attrs["mptstan_record"])
    change(tree, record)
    tree.attrs["mptstan_record"] = json.dumps(record)
    tree.to_netcdf(folder / "changed.nc", engine="netcdf4")
    return folder / "changed.nc"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree, _: tree.attrs.update(mptstan_format=FORMAT_VERSION + 1), "newer mptstan"),
        (lambda tree, _: tree.attrs.update(mptstan_format="1"), "not a fit"),
        (lambda tree, _: tree.attrs.clear(), "not a fit"),
        (lambda tree, _: tree.__delitem__("sampled"), "lacks 'sampled'"),
        (lambda _, record: record.pop("model"), "lacks 'model'"),
        (lambda _, record: record.update(family=None), "damaged"),
    ],
)
def test_other_files_are_refused_with_the_cause(change, cause, tmp_path):
    with pytest.raises(mptstan.MPTError, match=f"changed.nc.*{cause}"):
        mptstan.load(changed(tmp_path, change))


def test_a_file_cut_short_or_absent_is_refused(tmp_path):
    with pytest.raises(mptstan.MPTError, match=r"fit\.nc.*no such file"):
        mptstan.load(tmp_path / "fit.nc")
    whole = FILES[0].read_bytes()
    for length in [0, 5000, len(whole) - 1]:
        (tmp_path / "fit.nc").write_bytes(whole[:length])
        with pytest.raises(mptstan.MPTError, match=r"fit\.nc.*cut short"):
            mptstan.load(tmp_path / "fit.nc")


CODE = "open('ran', 'w')"


@pytest.mark.parametrize(
    "change",
    [
        lambda _, record: record.update(model=f"t.a = {CODE}\nt.b = 1 - p"),
        lambda _, record: record["priors"].update(mu=CODE),
        lambda _, record: record["family"].update(formulas=[f"d ~ I({CODE})"]),
    ],
)
def test_loading_runs_no_code(change, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mptstan.MPTError, match="damaged"):
        mptstan.load(changed(tmp_path, change))
    assert not (tmp_path / "ran").exists()
