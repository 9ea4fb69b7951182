"""Several fits at once, and fits that are interrupted."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mptstan
from mptstan.stan.progress import Progress
from mptstan.stan.toolchain import toolchain

pytestmark = [
    pytest.mark.stan,
    pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="reads /proc"),
]


def start(folder, heads, *options, cache=None):
    """Start a fit whose processes all have `folder` in their environment."""
    (folder / "scratch").mkdir(exist_ok=True)
    (folder / "coin.tree").write_text("coin.heads = p\ncoin.tails = 1 - p")
    (folder / f"{heads}.csv").write_text(f"heads,tails\n{heads},{100 - heads}")
    variables = {"TMPDIR": str(folder / "scratch"), "CMDSTAN": str(toolchain(Progress()).cmdstan)}
    command = f"-m mptstan fit coin.tree {heads}.csv --family individual --seed 1 --out {heads}"
    return subprocess.Popen(
        [sys.executable, *command.split(), *options],
        cwd=folder,
        env=os.environ | variables | ({"MPTSTAN_CACHE": str(cache)} if cache else {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def running(folder, part=""):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            ours = f"TMPDIR={folder}/scratch".encode() in (process / "environ").read_bytes()
            if ours and part.encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def wait_for(condition):
    deadline = time.monotonic() + 400
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_an_interrupted_compile_leaves_nothing_and_four_fits_then_share_one(tmp_path):
    cache = tmp_path / "cache"
    process = start(tmp_path, 10, cache=cache)
    wait_for(lambda: running(tmp_path, "model.hpp"))
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    wait_for(lambda: not running(tmp_path))
    assert not [path for path in (cache / "programs").iterdir() if path.suffix != ".lock"]

    processes = {heads: start(tmp_path, heads, cache=cache) for heads in [10, 30, 50, 70]}
    logs = [process.communicate()[1] for process in processes.values()]
    assert sum("Compiling" in log for log in logs) == 1
    for heads, process in processes.items():
        assert process.returncode == 0
        row = mptstan.load(tmp_path / str(heads) / "fit.nc").people().iloc[0]
        assert row["mean"] == pytest.approx((heads + 1) / 102, abs=4 * row.sd / row.ess_bulk**0.5)
    assert not list((tmp_path / "scratch").iterdir())


def test_an_interrupted_setup_ends_its_compiles(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "makefile").write_text("CMDSTAN_VERSION := 2.38.0\n%/model:\n\tsleep 900\n")
    variables = {"TMPDIR": "scratch", "CMDSTAN": "", "MPTSTAN_CACHE": "cache"}
    process = subprocess.Popen(
        [sys.executable, "-m", "mptstan", "setup"],
        env=toolchain(Progress()).environment
        | {name: str(tmp_path / place) for name, place in variables.items()},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: running(tmp_path, "sleep"))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    wait_for(lambda: not running(tmp_path))
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_chain_outlives_a_stopped_fit(stop, tmp_path):
    process = start(tmp_path, 10, "--tune", "2000000000", "--cores", "2")
    wait_for(lambda: len(running(tmp_path, "num_warmup")) == 2)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    if stop == signal.SIGKILL:
        wait_for(lambda: not running(tmp_path))
    else:
        assert process.returncode == 128 + stop
        assert not running(tmp_path)
        assert not list((tmp_path / "scratch").iterdir())


def test_a_killed_chain_ends_the_fit_with_the_cause(tmp_path):
    process = start(tmp_path, 10, "--tune", "2000000000", "--cores", "2")
    wait_for(lambda: len(running(tmp_path, "num_warmup")) == 2)
    os.kill(running(tmp_path, "num_warmup")[0], signal.SIGKILL)
    assert "killed by signal 9" in process.communicate()[1]
    assert process.returncode == 1
    assert not running(tmp_path)
