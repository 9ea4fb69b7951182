"""A fit that is exported, sampled by its script alone, and read back."""

import shutil
import subprocess
import sys

import pytest

import mptstan
from mptstan import MPTError
from mptstan.batch import Slurm, export, read_export
from mptstan.stan.progress import Progress
from mptstan.stan.toolchain import toolchain
from tests.batch.plans import MODEL, POPULATION

pytestmark = pytest.mark.stan

FAMILY = mptstan.Regression("d ~ age + C(site)")
TABLE = mptstan.simulate(MODEL, POPULATION, 40, people=20, slopes={"d": {"age": 0.3}}, seed=1)
TABLE = TABLE.assign(site=[1, 2] * 10, who=[f"{k:03}" for k in range(20)])


def test_the_script_samples_the_posterior_and_only_whole_chains_are_read(tmp_path, has_slurm):
    folder, tools = tmp_path / "a job", toolchain(Progress())
    export(MODEL, TABLE, folder, FAMILY, id="who", seed=1, slurm=Slurm(time=30, account="a b"))
    with pytest.raises(MPTError, match=r"Has job\.sh run"):
        read_export(folder)
    with pytest.raises(MPTError, match="not empty"):
        export(MODEL, TABLE, folder)

    variables = tools.environment | {"CMDSTAN": str(tools.cmdstan)}
    subprocess.run(["bash", "job.sh"], cwd=folder, env=variables, check=True)
    fit, direct = read_export(folder), mptstan.sample(MODEL, TABLE, FAMILY, id="who", seed=2)
    assert isinstance(fit, mptstan.RegressionFit)
    assert fit.people().index.equals(direct.people().index)
    assert [fit.settings["draws"], fit.versions] == [1000, direct.versions]
    both = [fit.summary(), direct.summary()]
    error = sum(x["sd"] ** 2 / x["ess_bulk"] for x in both) ** 0.5
    assert ((both[0]["mean"] - both[1]["mean"]).abs() < 4.5 * error).all()
    command = [sys.executable, "-m", "mptstan", "import", folder, "--out", tmp_path / "out"]
    subprocess.run(command, check=True, capture_output=True)
    assert mptstan.load(tmp_path / "out" / "fit.nc").summary().equals(both[0])

    chain = folder / "chain2.csv"
    chain.write_bytes(chain.read_bytes()[:-5000])
    with pytest.raises(MPTError, match=r"chain2\.csv does not hold 1,000 whole draws"):
        read_export(folder)
    shutil.copy(folder / "chain1.csv", chain)
    with pytest.raises(MPTError, match="not chain 2 of this export"):
        read_export(folder)

    # In this test, so that the program is compiled only once.
    if has_slurm:
        subprocess.run(["sbatch", "--wait", "job.sh"], cwd=folder, env=variables, check=True)
        assert read_export(folder).summary().equals(both[0])
