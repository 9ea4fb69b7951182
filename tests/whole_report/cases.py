"""Small tables, and the models' definitions computed the slow and plain way."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import gammaln, i0e

from mptstan import whole_report

EXAMPLES = Path(__file__).parents[2] / "examples"
SIMULATED = EXAMPLES / "whole_report_simulated.csv"


def gap(a, b):
    return np.abs(np.angle(np.exp(1j * (np.asarray(a) - np.asarray(b)))))


def wide(task="continuous", people=3, trials=12, size=3, seed=0, unit="_deg"):
    rng, task = np.random.default_rng(seed), whole_report.Task.of(task)
    shown = whole_report.displays(task, people * trials, size, seed=rng)
    person, trial = np.divmod(np.arange(len(shown)), trials)
    table = {"participant": person + 1, "trial": trial + 1}
    for name, x in [("presented", shown), ("reported", task.nearest(rng.vonmises(shown, 3)))]:
        table |= {f"{name}{unit}_{k + 1}": np.degrees(x[:, k]).round(6) for k in range(size)}
    return pd.DataFrame(table)


def long(**options):
    table = wide(**options, unit="")
    keys = ["participant", "trial"]
    rows = pd.wide_to_long(table, ["presented", "reported"], keys, "report", sep="_").reset_index()
    return rows.assign(set_size=rows["report"].max())


def von_mises(distance, kappa):
    return np.exp(kappa * (np.cos(distance) - 1)) / (2 * np.pi * i0e(kappa))


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [items[:1], *rest]
        for k, block in enumerate(rest):
            yield [*rest[:k], [items[0], *block], *rest[k + 1 :]]


def text_log_evidence(x, kappa_obs, power, log_kappas, log_betas):
    """List every partition, under the text's prior cut to these nodes and renormalised."""
    n, mu = len(x), np.arange(64) * 2 * np.pi / 64
    kappa, beta = np.exp(log_kappas)[:, None], np.exp(log_betas)
    z = np.abs(kappa * np.exp(1j * mu) + kappa_obs * np.exp(1j * np.array(x))[:, None, None])
    g = np.exp(z - kappa - kappa_obs) * i0e(z) / (2 * np.pi * i0e(kappa) * i0e(kappa_obs))
    standard = kappa.T / beta[:, None] ** power
    prior, hyperprior = standard * np.exp(-standard), beta * np.exp(-beta)
    prior /= prior.sum(axis=1, keepdims=True)
    total = 0
    for blocks in partitions(list(range(n))):
        weight = np.exp(-gammaln(n - len(blocks) + 1))
        for block in blocks:
            urn = np.exp(gammaln(1 / n + len(block)) - gammaln(1 / n))
            weight = weight * urn * (prior @ g[block].prod(axis=0).mean(axis=1))
        total += weight @ hyperprior / hyperprior.sum()
    return np.log(total)
