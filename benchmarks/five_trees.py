"""Default fits of five trees against the peers: python -m benchmarks.five_trees SIZE [TREE ...].

SIZE is a number of simulated people. From 100, they have two covariates that act on every
parameter. Each program runs with empty caches, and then again; but from 5,000 people only once.
Run `mptstan setup` first. MPTSTAN_PEERS is as in `benchmarks.bayesian`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import mptstan
from benchmarks import bayesian
from benchmarks.peers.trees import JOBS
from mptstan.sampling.prepared import Prepared

TREES = ["source_monitoring", "two_back", "pair_clustering", "cni", "quad"]
TREEBUGS_SHARE = 1 / 20
"""With covariates, TreeBUGS runs this share of its iterations, and its time is scaled up."""


def study(name, people, folder):
    """Return the job, and whether mptstan's default compiles its tree."""
    model, rng = mptstan.models.BY_NAME[name](), np.random.default_rng(TREES.index(name))
    names, (by_hand, k) = model.parameters, JOBS[name]
    means = dict(zip(names, rng.uniform(0.3, 0.8, k), strict=True))
    written = {n: p for tree in by_hand(np.array([[*means.values()]])) for n, p in tree.items()}
    assert np.allclose(np.ravel([*written.values()]), [*model.probabilities(means).values()])

    slopes = {n: {"x1": 0.2, "x2": -0.1} for n in names} if people >= 100 else None
    table = mptstan.simulate(
        model, mptstan.Population(means, 0.5, 0.2), 40, people=people, slopes=slopes, seed=rng
    )
    labels = dict(zip(model.categories, written, strict=True))
    table = table.filter(regex="^(?!true_)").rename(columns=labels)
    table.to_csv(folder / "counts.csv", index=False)
    by_label = {model.eqn_labels[category]: label for category, label in labels.items()}
    lines = [line.split() for line in model.to_eqn().splitlines()[1:] if line[:1] not in "#"]
    branches = [f"{tree} {by_label[category]} {p}" for tree, category, p in lines]
    (folder / "model.eqn").write_text("\n".join([str(len(branches)), *branches, ""]))

    formula = f"{' + '.join(names)} ~ x1 + x2"
    family = mptstan.Regression(formula) if slopes else mptstan.Hierarchical()
    job = bayesian.Job(
        name, folder / "model.eqn", folder / "counts.csv", ["--formula", formula] if slopes else []
    )
    return job, not Prepared.of(mptstan.Model.read(job.model), table, family, None).as_data


def times(name, people, programs):
    """Yield each program's seconds to an ESS of 400, cold and warm."""
    with tempfile.TemporaryDirectory() as scratch:
        job, compiles = study(name, people, folder := Path(scratch))
        caches = bayesian.empty_caches(folder, compiles)
        for program in programs:
            share = TREEBUGS_SHARE if program == "treebugs" and job.options else 1
            variables = caches | {"SHARE_OF_ITERATIONS": str(share)}
            once = program == "treebugs" or people >= 5000
            runs = [bayesian.run(program, job, seed, folder, variables) for seed in [1, 2][once:]]
            seconds = [x["to_400"] if share == 1 else x["seconds"] / share for x in runs]
            row = {"cold": seconds[0], "warm": seconds[-1], "ess": runs[-1]["ess"]}
            print(
                name,
                program,
                *(f"{n}={x:.1f}" for n, x in row.items()),
                f"MB={runs[-1]['MB']:.0f}",
                flush=True,
            )
            yield {"tree": name, "program": program} | row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=int)
    parser.add_argument("trees", nargs="*", default=TREES)
    parser.add_argument("--peers", nargs="*", default=["numpyro", "nutpie", "treebugs"])
    given = parser.parse_args()
    programs = ["mptstan", *filter(bayesian.installed, given.peers)]
    table = pd.DataFrame(row for tree in given.trees for row in times(tree, given.people, programs))
    for cache in ["cold", "warm"]:
        seconds = table.pivot(index="tree", columns="program", values=cache)
        ratios = seconds.div(seconds.pop("mptstan"), axis=0)
        ratios["faster"] = ratios.drop(columns="treebugs", errors="ignore").min(axis=1)
        ratios.loc["median"] = ratios.median()
        print(f"\nRatios, {cache}:\n{ratios.round(1).to_string()}")


if __name__ == "__main__":
    main()
