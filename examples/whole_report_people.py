"""Simulated people in a whole-report task. As a script, it writes whole_report_simulated.csv.

They remember about three items, and guess the others. In free order they report their best items
first, and their guesses avoid the first report. Nothing draws them to a display's mean.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from mptstan import whole_report


def simulated_people(task, people, trials, set_sizes, seed):
    """Return a wide table in degrees, with `trials` for each person, order and set size."""
    rng, task = np.random.default_rng(seed), whole_report.Task.of(task)
    tables = []
    for person in range(1, people + 1):
        precision, capacity = rng.lognormal(np.log(12), 0.3), rng.uniform(2.3, 3.5)
        for order in ["free", "random"]:
            for size in set_sizes:
                shown = whole_report.displays(task, trials, size, seed=rng)
                rank = np.tile(np.arange(size), (trials, 1))
                if order == "random":
                    rank = rng.permuted(rank, axis=1)
                recalled = rng.vonmises(shown, precision / (1 + 0.5 * rank))
                guessed = rng.vonmises(recalled[:, :1] + np.pi, 0.8 * (order == "free"), rank.shape)
                known = rank < np.maximum(1, rng.normal(capacity, 0.8, (trials, 1)) - 0.5)
                given = task.nearest(np.where(known, recalled, guessed))
                table = {"participant": f"sim{person:02}", "condition": order, "set_size": size}
                table["trial"] = np.arange(trials) + 1
                for name, angles in [("presented", shown), ("reported", given)]:
                    for k, column in enumerate(np.degrees(angles).round().T, start=1):
                        table[f"{name}_deg_{k}"] = pd.array(column, dtype="Int64")
                tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)[tables[-1].columns]


if __name__ == "__main__":
    table = simulated_people("continuous", people=6, trials=25, set_sizes=[1, 3, 6], seed=1)
    table.to_csv(Path(__file__).with_name("whole_report_simulated.csv"), index=False)
