"""Time the whole-report observer models against NUTS, and measure the analyses' time and memory.

    python -m benchmarks.whole_report [nuts] [paper] [memory] [command]

Everything runs on one core, and times are CPU seconds. The last part, `command`, is slow, and
runs only if it is named.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import runpy
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from mptstan import whole_report
from mptstan.errors import ConvergenceWarning
from mptstan.whole_report import HierarchicalObserver, MixtureObserver

EXAMPLES = Path(__file__).parents[1] / "examples"
ROUNDS = 3
# The model, the set size, and how many trials are integrated in a round.
CASES = [
    (HierarchicalObserver, 3, 5000),
    (HierarchicalObserver, 6, 2000),
    (MixtureObserver, 6, 300),
    (MixtureObserver, 8, 40),
]
SIMULATE = """
from mptstan import whole_report as wr
shown = wr.displays("continuous", {trials}, 6, seed=1)
wr.bias(wr.simulate(wr.{model}(5), shown, task="continuous", seed=1))
"""


def children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def process(*arguments):
    """Run Python, and return its CPU seconds and its peak memory in MB, or ours if that is more."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def nuts():
    """One chain at the authors' settings. Only the sampler's process counts, not our reading."""
    print("| Model | Set size | kappa_obs | NUTS, s | Integration, ms | Ratio | Largest gap, rad |")
    rng = np.random.default_rng(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for kind, size, trials in CASES:
        whole_report.sample(kind(5), [0], draws=10, tune=10)  # Compiles, if need be.
        for observer in map(kind, [5, 20]):
            sampling = integrating = gap = 0
            for _ in range(ROUNDS):
                shown = whole_report.displays("continuous", trials, size, seed=rng)
                x = rng.vonmises(shown, observer.kappa_obs)
                start = time.process_time()
                exact = observer.infer(x)
                integrating += (time.process_time() - start) / trials / ROUNDS
                start = children_seconds()
                drawn = whole_report.sample(observer, x[0], chains=1, seed=rng).summary["mean"]
                sampling += (children_seconds() - start) / ROUNDS
                gap = max(gap, *np.abs(np.angle(np.exp(1j * (drawn - exact.items[0])))))
            print(
                f"| {kind.name} | {size} | {observer.kappa_obs} | {sampling:.2f} "
                f"| {1000 * integrating:.3f} | {sampling / integrating:,.0f} | {gap:.3f} |",
                flush=True,
            )


def paper():
    with tempfile.TemporaryDirectory() as out:
        seconds, memory = process(EXAMPLES / "whole_report_paper.py", "--part=models", "--out", out)
    print(f"The paper's 12 simulations and their figures: {seconds:.0f} s, {memory:.0f} MB")


def memory():
    for model in ["HierarchicalObserver", "MixtureObserver"]:
        for trials in [10_000, 100_000]:
            seconds, peak = process("-c", SIMULATE.format(model=model, trials=trials))
            print(f"{model}, {trials:,} trials of 6: {seconds:.0f} s, {peak:.0f} MB", flush=True)


def command():
    simulated_people = runpy.run_path(EXAMPLES / "whole_report_people.py")["simulated_people"]
    for people in [20, 200]:
        with tempfile.TemporaryDirectory() as folder:
            table = simulated_people("continuous", people, 50, [1, 2, 3, 4, 6], seed=1)
            table.to_csv(path := Path(folder, "trials.csv"), index=False)
            seconds, peak = process(
                "-m", "mptstan", "whole-report", path, "--out", Path(folder, "o")
            )
        print(
            f"The command, {people} people, {len(table):,} trials: {seconds:.0f} s, {peak:.0f} MB"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in [nuts, paper, memory, command]}
    print(f"Load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for name in sys.argv[1:] or list(parts)[:-1]:
        parts[name]()
