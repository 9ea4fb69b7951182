"""How often the default fit converges: python -m benchmarks.convergence [FOLDER].

It runs as batches, so a FOLDER resumes. The real data are those that MPTSTAN_SHARED names.
"""

import sys
import tempfile
import warnings
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.bayesian import SHARED
from mptstan import Model, Population, batch, models

WORKSHOP = "wild/danheck_MPT-workshop"
REAL = {
    "agememory": ("reference/agememory", "model.eqn", "counts.csv"),
    "agememory_equal": ("reference/agememory", "model.eqn", "counts.csv", "u15=u0", "a=u0"),
    "arnold": ("reference/arnold2013", "model.eqn", "counts.csv", "D1=D2=D3", "d1=d2", "a=g"),
    "broeder": ("reference/broeder", "model.eqn", "counts.csv"),
    "broeder_ordered": ("reference/broeder", "model.eqn", "counts.csv", "G1<G2<G3<G4<G5"),
    "kuhlmann": ("wild/mpt-network_MPTmultiverse", "2HTSM_Submodel4.eqn", "Kuhlmann_dl7.csv"),
    "smith": ("wild/mpt-network_MPTmultiverse", "prospective_memory.eqn", "smith_et_al_2011.csv"),
    "jaeger": ("wild/mpt-network_mptcomparison", "2htm_ord-g.eqn", "Jaeger_2012.csv"),
    "bk2011": ("wild/mpt-network_reanalysis", "2HTSM_Sub4_1WSCond.eqn", "BK2011_E1.csv"),
    "dissociation": ("wild/methexp_HMMTreeR", "pd.eqn", "pd.dat"),
    "ratings": ("wild/singmann_mptmultiverse-2htm", "model_orig.eqn", "exp1.txt"),
    "recognition": (WORKSHOP, "2htm.eqn", "2htm.csv", "dn=do"),
    "recognition_unbiased": (WORKSHOP, "2htm.eqn", "2htm.csv", "dn=do", "g=.5"),
    "within": (WORKSHOP, "2htm_within.eqn", "2htm_within.csv"),
    "sources": (
        WORKSHOP,
        "../danheck_TreeBUGS/2htsm.eqn",
        "data_both.csv",
        *("D1=D2=D3", "d1=d2", "g=a"),
    ),
}
TREES = ["two_high_threshold", "pair_clustering", "source_monitoring", "two_back"]
PEOPLE = {"usual": (0.6, 0.5), "alike": (0.6, 0.02), "ceiling": (0.95, 0.5)}
"""Each parameter's mean, and the SD of its trait."""


def real(name):
    folder, model, counts, *restrictions = REAL[name]
    return Model.read(SHARED / folder / model).restrict(*restrictions), SHARED / folder / counts


def plans(folder):
    for name in REAL if (SHARED / "wild").is_dir() else []:
        model, counts = real(name)
        yield batch.Plan({"real": model}, {name: counts}, folder, keep="summaries")
    for tree, (kind, (mean, sigma)) in product(TREES, PEOPLE.items()):
        model = models.BY_NAME[tree]()
        people = Population(dict.fromkeys(model.parameters, mean), sigma)
        data = batch.Simulated(people, 30, [5, 50, 500], replications=1)
        yield batch.Plan({tree: model}, {kind: data}, folder, keep="summaries")


def main(folder):
    from concurrent.futures import ThreadPoolExecutor

    warnings.simplefilter("ignore")
    every = list(plans(folder))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda plan: plan.run(cores=1), every))
    table = pd.concat([plan.collect() for plan in every]).drop_duplicates("key")
    print(table[table["state"] != "done"][["model", "data", "n", "note"]].to_string())
    print(f"{(table['state'] == 'done').sum()} of {len(table)} fits converged.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
