"""What a gradient costs: python -m benchmarks.gradients [growth] [renderings].

Each figure is the least of three short chains.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import mptstan
from benchmarks import simulated
from benchmarks.bayesian import measure
from benchmarks.large_models import tree
from mptstan import Hierarchical, Individual, Mixture, Regression, models
from mptstan.sampling.prepared import Prepared
from mptstan.stan import run
from mptstan.stan.compile import OPTIMISED, executable
from mptstan.stan.output import read_output
from mptstan.stan.progress import Progress
from mptstan.stan.toolchain import toolchain


def cost(model, counts, family, *, as_data=True, flags=OPTIMISED):
    """Return the milliseconds a gradient, and the chain's peak memory in MB."""
    prepared = Prepared.of(model, counts, family, "participant", as_data)
    program = executable(prepared.sampled, toolchain(Progress()), Progress(), flags)
    data, start = prepared.job.data(), prepared.job.start(np.random.default_rng(1))
    # Small steps make many gradients for each draw that is written.
    start = run.ChainState(start.values, start.variances, 0.003)
    draws = max(1, 100_000 // (len(counts) * len(model.branches)))
    runs = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run.write_json(folder / "data.json", data)
        arguments = run.chain_arguments(folder, 1, start, run.Round(1, 0, draws, 1, 0.8))
        for _ in range(3):
            begun = time.perf_counter()
            _, peak = measure(["env", "-C", folder, program, *arguments], {})
            runs.append((time.perf_counter() - begun, peak))
        gradients = read_output(folder / "chain1.csv", draws).draws["n_leapfrog__"].sum()
    seconds, peak = min(runs)
    return 1000 * seconds / gradients, peak


def study(model, people):
    truth = mptstan.Population(dict.fromkeys(model.parameters, 0.5), 0.4)
    return model, mptstan.simulate(model, truth, 100, people=people, seed=1)


def growth():
    for people, branches in [(100, 20), (1000, 20), (10_000, 20), (100, 200), (100, 2000)]:
        job = study(mptstan.Model.parse(tree(branches, 8, 10)), people)
        milliseconds, peak = cost(*job, Hierarchical())
        print(f"{people} people, {branches} branches: {milliseconds:.2f} ms, {peak:.0f} MB")
        if people == 1000:
            print(f"  in the slow layout: {cost(*job, Hierarchical(), flags=())[0]:.2f} ms")


def renderings():
    two_back, recognition = study(models.two_back(), 1000), models.two_high_threshold()
    jobs = {
        "2-back hierarchy": (*two_back, Hierarchical()),
        "Quad hierarchy": (*study(models.quad(), 1000), Hierarchical()),
        "2-back, individual": (*two_back, Individual()),
        "2-back, two classes": (*two_back, Mixture(classes=2)),
        "2-back, uncorrelated": (*two_back, Hierarchical(correlated=False)),
        "2-back, beta": (*two_back, Hierarchical(population="beta")),
        "crossed": (recognition, simulated.crossed_study(), Regression(simulated.CROSSED_FORMULA)),
    }
    for name, job in jobs.items():
        as_data, spelled = (cost(*job, as_data=as_data)[0] for as_data in [True, False])
        print(f"{name}: {as_data:.2f} ms as data, {spelled:.2f} ms spelled out", flush=True)


if __name__ == "__main__":
    for table in [growth, renderings]:
        if table.__name__ in sys.argv or not sys.argv[1:]:
            table()
