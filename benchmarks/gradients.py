"""How the cost of a gradient grows with people and branches: python -m benchmarks.gradients.

Each figure is from one short chain of the default hierarchy, with its tree as data.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import mptstan
from benchmarks.bayesian import measure
from benchmarks.large_models import tree
from mptstan.sampling.prepared import Prepared
from mptstan.stan import run
from mptstan.stan.compile import OPTIMISED, executable
from mptstan.stan.output import read_output
from mptstan.stan.progress import Progress
from mptstan.stan.toolchain import toolchain


def cost(people, branches, flags=OPTIMISED):
    """Return the paths, the milliseconds a gradient, and the chain's peak memory in MB."""
    model = mptstan.Model.parse(tree(branches, 8, 10))
    truth = mptstan.Population(dict.fromkeys(model.parameters, 0.5), 0.4)
    counts = mptstan.simulate(model, truth, 100, people=people, seed=1)
    prepared = Prepared.of(model, counts, mptstan.Hierarchical(), None, tree_as_data=True)
    program = executable(prepared.sampled, toolchain(Progress()), Progress(), flags)
    data, start = prepared.job.data(), prepared.job.start(np.random.default_rng(1))
    # Small steps make many gradients for each draw that is written.
    start = run.ChainState(start.values, start.variances, 0.01)
    draws = max(1, 200_000 // (people * branches))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run.write_json(folder / "data.json", data)
        arguments = run.chain_arguments(folder, 1, start, run.Round(1, 0, draws, 1, 0.8))
        begun = time.perf_counter()
        _, peak = measure(["env", "-C", folder, program, *arguments], {})
        seconds = time.perf_counter() - begun
        gradients = read_output(folder / "chain1.csv", draws).draws["n_leapfrog__"].sum()
    return data["n_paths"], 1000 * seconds / gradients, peak


if __name__ == "__main__":
    for people, branches in [(100, 20), (1000, 20), (10_000, 20), (100, 200), (100, 2000)]:
        paths, milliseconds, peak = cost(people, branches)
        print(
            f"{people} people, {branches} branches, {paths} paths: {milliseconds:.2f} ms",
            f"{peak:.0f} MB",
        )
    print(f"1000 people, 20 branches, in the slow layout: {cost(1000, 20, ())[1]:.2f} ms")
