"""Full disks, broken caches and read-only folders end in a right result or in their cause."""

import errno
import os
import re
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mptstan
from mptstan import Individual, Model, sample
from mptstan.cli.results import write_results
from mptstan.errors import ConvergenceWarning, FileError, SamplingError, ToolchainError
from mptstan.stan import compile as compiling
from mptstan.stan.progress import Progress
from mptstan.stan.run import Sampler
from mptstan.stan.toolchain import Toolchain, toolchain

COIN = Model.parse("coin.heads = p\ncoin.tails = 1 - p")
TOSSES = pd.DataFrame({"heads": [10], "tails": [90]})
SAVED = Path(__file__).parents[1] / "saved" / "format1"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()
    monkeypatch.setattr("mptstan.sampling.rescue.cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def assert_right(fit):
    row = fit.people().iloc[0]
    assert row["mean"] == pytest.approx(11 / 102, abs=4 * row.sd / row.ess_bulk**0.5)


def fit_command(folder, *options, largest_file=resource.RLIM_INFINITY):
    """To a process, a limit on its files' size looks like a full disk."""
    assert_right(sample(COIN, TOSSES, Individual(), seed=1))  # Compiles, if need be.
    (folder / "coin ü.tree").write_text(COIN.to_text())
    TOSSES.to_csv(folder / "my tosses é.csv", index=False)
    files = ["coin ü.tree", "my tosses é.csv", "--out", "résultats 1"]
    done = subprocess.run(
        [sys.executable, "-m", "mptstan", "fit", *files, "--family", "individual", *options],
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file,) * 2),
    )
    assert "Traceback" not in done.stderr
    return done


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.stan
def test_a_full_disk_under_the_chains_shows_no_summary_and_keeps_earlier_results(tmp_path):
    assert fit_command(tmp_path, "--seed", "1").returncode == 0
    assert_right(mptstan.load(tmp_path / "résultats 1" / "fit.nc"))
    before = contents(tmp_path / "résultats 1")
    done = fit_command(tmp_path, "--overwrite", largest_file=20_000)
    assert (done.returncode, done.stdout) == (1, "")
    assert "File size limit" in done.stderr
    assert contents(tmp_path / "résultats 1") == before


@pytest.mark.stan
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_chain_that_cannot_write_blames_the_disk(monkeypatch):
    execute = Sampler._execute

    def onto_a_full_disk(self, chain, arguments):
        (self._folder / f"chain{chain}.csv").symlink_to("/dev/full")
        execute(self, chain, arguments)

    monkeypatch.setattr(Sampler, "_execute", onto_a_full_disk)
    with pytest.raises(SamplingError, match=r"Is the disk of .* full\?"):
        sample(COIN, TOSSES, Individual(), seed=1)


@pytest.mark.stan
def test_a_fault_in_a_later_round_returns_the_draws_so_far_and_says_so(monkeypatch):
    run, rounds = Sampler.run, []

    def failing(self, states, round_):
        rounds.append(round_)
        if len(rounds) > 1:
            raise SamplingError("Chain 2 was killed.")
        return run(self, states, round_)

    monkeypatch.setattr(Sampler, "run", failing)
    monkeypatch.setattr("mptstan.results.diagnostics.MIN_ESS", 3000)
    with pytest.warns(ConvergenceWarning, match="Chain 2 was killed"):
        fit = sample(COIN, TOSSES, Individual(), seed=1)
    assert not fit.converged
    assert "before a fault" in repr(fit)
    assert fit.settings["draws"] == fit.idata["posterior"].sizes["draw"] == rounds[0].draws
    assert_right(fit)


@pytest.mark.stan
def test_draws_are_kept_when_they_cannot_be_summarised(cache, monkeypatch):
    def failing(*_):
        raise MemoryError

    monkeypatch.setattr("mptstan.sampling.prepared.posterior", failing)
    with pytest.raises(MemoryError, match=r"kept in .*draws\.npz"):
        sample(COIN, TOSSES, Individual(), seed=1)
    with np.load(next(cache.glob("*/draws.npz"))) as draws:
        assert draws["theta"].mean() == pytest.approx(11 / 102, abs=0.005)


def test_results_that_cannot_all_be_written_replace_nothing_and_are_kept(
    tmp_path, cache, monkeypatch
):
    out = tmp_path / "out"
    out.mkdir()
    write_results(mptstan.load(SAVED / "mixture.nc"), out)
    before = contents(out)

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    fit = mptstan.load(SAVED / "hierarchical.nc")
    with monkeypatch.context() as patch:
        patch.setattr("mptstan.cli.results.write_csv", full)
        with pytest.raises(FileError, match=r"out: No space left on device\. The fit is kept in"):
            write_results(fit, out)
    assert contents(out) == before
    assert repr(mptstan.load(next(cache.glob("*/fit.nc")))) == repr(fit)
    write_results(fit, out)
    assert set(before) - set(contents(out)) == {"membership.csv"}


def test_saving_to_a_full_disk_keeps_the_earlier_file(tmp_path):
    target = shutil.copy(SAVED / "individual.nc", tmp_path / "fit.nc")
    fit = mptstan.load(SAVED / "regression.nc")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        with pytest.raises(FileError, match=r"fit\.nc cannot be written: File too large"):
            fit.save(target)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"fit.nc": (SAVED / "individual.nc").read_bytes()}


def small_cmdstan(folder, recipe):
    """A CmdStan whose whole build is one line of shell."""
    folder.mkdir()
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := 2.38.0\n%/model:\n\t{recipe}\n")
    return Toolchain(folder)


@pytest.fixture
def make(monkeypatch):
    variables = toolchain(Progress()).environment
    for name in {"PATH", "CXX"} & set(variables):
        monkeypatch.setenv(name, variables[name])


@pytest.mark.stan
@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry.write_bytes(b""),
        lambda entry: entry.write_bytes(entry.read_bytes()[:-2]),
        lambda entry: entry.chmod(0o644),
        lambda entry: entry.with_suffix(".sha256").unlink(),
    ],
)
def test_a_half_built_cache_entry_is_built_again(damage, make, tmp_path, monkeypatch):
    tools = small_cmdstan(tmp_path / "cmdstan", "echo >> builds; cp $@.stan $@; chmod +x $@")
    monkeypatch.setenv("MPTSTAN_CACHE", str(tmp_path / "a caché"))
    damage(compiling.executable("model {}", tools, Progress()))
    for _ in range(2):
        entry = compiling.executable("model {}", tools, Progress())
        assert (entry.read_text(), os.access(entry, os.X_OK)) == ("model {}", True)
    assert (tools.cmdstan / "builds").read_text() == "\n\n"


@pytest.mark.stan
def test_a_cmdstan_with_a_blank_in_its_path_is_named_as_the_cause(make, tmp_path, monkeypatch):
    tools = small_cmdstan(tmp_path / "my cmdstan", "cat $(CURDIR)/makefile > $@")
    monkeypatch.setenv("MPTSTAN_CACHE", str(tmp_path / "cache"))
    with pytest.raises(ToolchainError, match="no blanks"):
        compiling.executable("model {}", tools, Progress())


@pytest.mark.stan
@pytest.mark.parametrize("read_only", ["cmdstan", "cache"])
def test_a_folder_that_needs_write_access_is_named(read_only, make, tmp_path):
    # Root ignores permissions unless it gives that right up.
    humble = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    if humble and (not shutil.which("setpriv") or subprocess.run([*humble, "true"]).returncode):
        pytest.skip("root cannot be made to respect permissions here")
    small_cmdstan(tmp_path / "cmdstan", "touch main.o")
    (tmp_path / "cache").mkdir()
    (tmp_path / read_only).chmod(0o555)
    done = subprocess.run(
        [*humble, sys.executable, "-m", "mptstan", "setup"],
        env=os.environ | {"CMDSTAN": f"{tmp_path}/cmdstan", "MPTSTAN_CACHE": f"{tmp_path}/cache"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert re.search(rf"{tmp_path / read_only}\S* .*write access", done.stderr)


def test_maximum_likelihood_needs_no_toolchain(tmp_path):
    (tmp_path / "coin.tree").write_text(COIN.to_text())
    TOSSES.to_csv(tmp_path / "tosses.csv", index=False)
    done = subprocess.run(
        [sys.executable, "-m", "mptstan", "ml", "coin.tree", "tosses.csv"],
        cwd=tmp_path,
        env=os.environ | {"PATH": "", "CMDSTAN": str(tmp_path), "MPTSTAN_CACHE": "cache"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    assert "0.100" in done.stdout
    assert not (tmp_path / "cache").exists()


@pytest.mark.stan
def test_a_fit_in_a_worker_pool_finishes():
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        work = [pool.submit(sample, COIN, TOSSES, Individual(), seed=k, cores=1) for k in [1, 2]]
    for future in work:
        assert_right(future.result())


@pytest.mark.stan
@pytest.mark.parametrize("cores", [1, 3])
def test_no_more_chains_run_at_once_than_cores_were_asked_for(cores, monkeypatch):
    execute, running, most = Sampler._execute, set(), []

    def counted(self, chain, arguments):
        running.add(chain)
        most.append(len(running))
        execute(self, chain, arguments)
        running.remove(chain)

    monkeypatch.setattr(Sampler, "_execute", counted)
    sample(COIN, TOSSES, Individual(), seed=1, cores=cores)
    assert 1 <= max(most) <= cores
