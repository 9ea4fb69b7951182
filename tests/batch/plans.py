"""Small plans, and ways to look at their folders and processes."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

import mptstan
from mptstan.batch import Plan

TREE = """
old.hit = d + (1 - d) * g
old.miss = (1 - d) * (1 - g)
new.fa = (1 - d) * g
new.cr = d + (1 - d) * (1 - g)
"""
MODEL = mptstan.Model.parse(TREE)
POPULATION = mptstan.Population({"d": 0.6, "g": 0.4}, 0.4)
HEADER = "id,hit,miss,fa,cr\n"


def plan_file(folder, fits=4, draws=1000, more=""):
    folder.mkdir(exist_ok=True)
    (folder / "model.tree").write_text(TREE)
    (folder / "plan.toml").write_text(
        f"""
        models = "model.tree"
        families = "individual"
        sampler = {{ draws = {draws} }}
        [data.simulated]
        mean = {{ d = 0.6, g = 0.4 }}
        sigma = 0.4
        people = 6
        trials = 30
        replications = {fits}
        {more}
        """
    )
    return folder / "plan.toml"


def start(*arguments):
    command = [sys.executable, "-m", "mptstan", "batch", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def command(*arguments):
    """Return the exit code and the output."""
    with start(*arguments) as process:
        output = process.communicate(timeout=600)[0]
    return process.returncode, output


def states(status):
    return {state: n for state, n in status.counts.items() if n}


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def finished(plan):
    """Identify each result file, so that one which is written again can be told."""
    files = [path for path in plan.folder.glob("fits/*") if not path.name.startswith(".")]
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def frozen_worker(plan):
    """Suspend a worker while it samples, once another fit is done. Return its claim too."""

    def catch():
        for path in (
            plan.folder.glob("running/*.json") if any(plan.folder.glob("fits/*.json")) else []
        ):
            with suppress(FileNotFoundError, psutil.NoSuchProcess):
                claim = json.loads(path.read_text())
                worker = psutil.Process(claim["pid"])
                worker.suspend()
                if path.exists() and worker.children():
                    return worker, claim
                worker.send_signal(signal.SIGCONT)
        return None

    return until(catch)


def assert_whole(plan, earlier, fits):
    """Each fit is there once and opens, those in `earlier` are untouched, and no draft is left."""
    now = finished(plan)
    assert states(plan.status()) == {"done": fits}
    assert earlier.items() <= now.items()
    assert len(now) == 2 * fits
    assert not [*plan.folder.rglob(".partial*"), *plan.folder.glob("failed/*")]
    table = plan.collect()
    for key, rows in table.groupby("key"):
        assert rows["mean"].tolist() == plan.load(key).summary()["mean"].tolist()


def draws_of(plan: Plan):
    return [plan.load(key).variable("theta").tolist() for key in plan.status().table["key"]]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
