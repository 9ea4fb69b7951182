"""Batches: python -m benchmarks.batches {fits,treebugs,listing} [NUMBER].

The first two simulate the design of Arnold et al. (2013) from its posterior means, and need
MPTSTAN_SHARED to name the folder with its data.
"""

import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import mptstan
from benchmarks.bayesian import NEEDS, PEERS, SHARED, measure
from mptstan import batch
from mptstan.batch.local import local_cores, workers
from mptstan.results.diagnostics import Diagnostics
from mptstan.results.statistics import COLUMNS, summarise

ARNOLD = SHARED / "reference" / "arnold2013"


def arnold_study(replications):
    model = mptstan.Model.read(ARNOLD / "model.eqn").restrict("D1=D2=D3", "d1=d2", "a=g")
    counts = mptstan.read_data(model, ARNOLD / "counts.csv")
    means, names = mptstan.sample(model, counts, seed=1).summary()["mean"], model.parameters
    population = mptstan.Population(
        {name: means[f"mean[{name}]"] for name in names},
        {name: means[f"sigma[{name}]"] for name in names},
        {(a, b): means[f"rho[{a}, {b}]"] for a, b in combinations(names, 2)},
    )
    trials = dict(zip(model.trees, model.evaluator.totals(counts.values)[0].tolist(), strict=True))
    return model, batch.Simulated(population, len(counts.values), trials, replications=replications)


def with_chains_seconds(run, task):
    """In a worker, the only child processes are the chains."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(task)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


class Timed(Executor):
    def __init__(self, executor):
        self.executor, self.futures = executor, []

    def submit(self, run, task):
        self.futures.append(self.executor.submit(with_chains_seconds, run, task))
        return self.futures[-1]


def fits(folder, n=200):
    """The workers of a local run, each fit timed. All that is not CmdStan counts as overhead."""
    model, data = arnold_study(n)
    cores, start = local_cores(), time.perf_counter()
    with workers(cores) as executor:
        status = batch.Plan(model, data, folder).run(timed := Timed(executor))
    seconds, stan = time.perf_counter() - start, sum(x.result() for x in timed.futures)
    print(status.headline(), f"{seconds:.0f} s on {cores} cores, {stan:.0f} CPU s in CmdStan.")
    print(f"Converged fits an hour: {3600 * status.counts['done'] / seconds:,.0f}")
    print(f"Overhead: {seconds * cores / stan - 1:.1%} of CmdStan's time")


def treebugs(folder, n=8):
    """The first replications, one on each core at a time. R's start is not counted."""
    model, data = arnold_study(n)
    start_up, _ = measure(NEEDS["treebugs"], {})

    def one(number, data_set):
        counts, out = folder / f"{number}.csv", folder / f"{number}.txt"
        mptstan.write_data(model, data_set.load(model, mptstan.Hierarchical(), 0).counts, counts)
        script = [PEERS / "with_treebugs.R", "arnold", counts, number, out, ARNOLD / "model.eqn"]
        seconds, _ = measure(["Rscript", *script], {})
        table = np.loadtxt(out)
        draws = table[:, 1:].reshape(len(set(table[:, 0])), -1, table.shape[1] - 1)
        summary = pd.DataFrame(summarise(draws), columns=COLUMNS)
        return seconds - start_up, Diagnostics.of(summary, pd.DataFrame(), 0).converged

    with ThreadPoolExecutor(cores := local_cores()) as pool:
        runs = pool.map(one, range(1, n + 1), data.data_sets(model, None, 0))
        seconds, converged = np.sum(list(runs), axis=0)
    print(f"{converged:.0f} of {n} fits converged, at {seconds / n:.1f} s a fit and core.")
    print(f"Fits an hour: {3600 * cores * n / seconds:,.0f}, ", end="")
    print(f"converged: {3600 * cores * converged / seconds:,.0f}")


def listing(folder, n=10_000):
    """Whole commands, on copies of the summary of one real fit with four parameters."""
    path = folder / "plan.toml"

    def plan_of(replications):
        path.write_text(
            'models = "r_model"\nkeep = "summaries"\n[data.x]\ntruth = "prior"\n'
            f"people = 24\ntrials = 30\nreplications = {replications}\n"
        )
        return batch.Plan.read(path)

    plan_of(1).run()
    (summary,) = (plan_of(1).folder / "fits").iterdir()
    for size in [n // 10, n, 10 * n]:
        for key in plan_of(size).status().table["key"][1:]:
            shutil.copy(summary, summary.with_name(key + summary.name[len(key) :]))
        for command in ["status", "collect"]:
            seconds, peak = measure([sys.executable, "-m", "mptstan", "batch", command, path], {})
            print(f"{command}, {size:,} fits: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in [fits, treebugs, listing]}
    with tempfile.TemporaryDirectory() as scratch:
        jobs[sys.argv[1]](Path(scratch), *map(int, sys.argv[2:]))
