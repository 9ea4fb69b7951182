"""Redo the analyses of Cuthbert et al. (2024) on whole-report working memory, with their figures.

The first part analyses people's trials if you give their paths, and simulated people if you do
not. The second part runs the paper's model simulations on new random displays.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from whole_report_people import simulated_people

import mptstan
from mptstan import whole_report
from mptstan.whole_report import HierarchicalObserver, MixtureObserver, plots

KAPPAS = [5, 10, 20]
SET_SIZES = {HierarchicalObserver: 3, MixtureObserver: 6}
# The paper's slopes at kappa_obs 5 and 20.
PUBLISHED = {
    ("continuous", "hierarchical"): {5: 0.428, 20: 0.078},
    ("discrete", "hierarchical"): {5: 0.454, 20: 0.053},
    ("continuous", "mixture"): {5: 0.725, 20: 0.429},
    ("discrete", "mixture"): {5: 0.722, 20: 0.282},
}


def people(options):
    if options.data:
        source = f"Data: {', '.join(path.name for path in options.data)}"
        trials = whole_report.read_conditions(options.data)
    else:
        source = "SIMULATED people, not the paper's data"
        count = max(10, options.trials // 50)
        table = simulated_people("continuous", 14, count, [1, 2, 3, 4, 6], options.seed)
        trials = whole_report.read_trials(table)
    print(f"===== People. {source} =====", flush=True)
    # The published F values need the authors' bins.
    found = whole_report.analyse(trials, bins="published", seed=options.seed)
    print(found, flush=True)
    found.write(options.out / "people", caption=source)


def models(options):
    source = f"SIMULATED reports on {options.trials:,} random displays"
    print(f"\n===== Models. {source} =====", flush=True)
    rng, rows = np.random.default_rng(options.seed), []
    for task in ["continuous", "discrete"]:
        simulations = {}
        for kind, size in SET_SIZES.items():
            shown = whole_report.displays(task, options.trials, size, seed=rng)
            for observer in map(kind, KAPPAS):
                reports = whole_report.simulate(observer, shown, task=task, seed=rng)
                simulations[observer] = reports
                fit = whole_report.bias(reports).iloc[0]
                published = PUBLISHED[task, kind.name].get(observer.kappa_obs, np.nan)
                rows.append(
                    [task, kind.name, size, observer.kappa_obs, published, fit.slope, fit.r_squared]
                )
        for name, figure in plots.model_figures(simulations):
            figure.supxlabel(f"{source} of the {task} task", fontsize="small")
            figure.savefig(options.out / f"{task}_{name}.png", dpi=130)
    columns = ["task", "model", "set_size", "kappa_obs", "published", "slope", "r_squared"]
    table = pd.DataFrame(rows, columns=columns)
    print(table.round(3).to_string(index=False, na_rep=""))
    table.to_csv(options.out / "slopes.csv", index=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path, help="trials; several files are conditions")
    parser.add_argument("--out", type=Path, default=Path("whole-report-paper"))
    parser.add_argument("--part", choices=["people", "models"], help="run only this part")
    parser.add_argument("--trials", type=int, default=2000, help="displays for each simulation")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    try:
        for part in [people, models]:
            if options.part in (None, part.__name__):
                part(options)
    except mptstan.MPTError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
