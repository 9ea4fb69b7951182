"""Simulation-based calibration (Talts et al., 2018).

python -m benchmarks.calibration [FITS [CASE ...]]

Each fit draws its truth from the priors and its counts from the truth. If the posterior is
right, the truth's rank among the posterior draws is uniform.
"""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

import mptstan
from benchmarks.calibration_cases import CASES
from mptstan.batch.questions import RANKS
from mptstan.batch.studies import rank_shares, uniformity
from mptstan.errors import ConvergenceWarning
from mptstan.stan.run import allowed_cores


def rank_truths(simulate, seed):
    model, family, counts, truth = simulate(np.random.default_rng([CASES.index(simulate), seed]))
    fit = mptstan.sample(
        model,
        pd.DataFrame(counts),
        family,
        id="id" if "id" in counts else None,
        seed=seed,
        chains=1,
        draws=5 * (RANKS - 1),
        progress=False,
    )
    ranks = {}
    for name, value in truth.items():
        draws = fit.draws(name).to_numpy()[0, ::5]
        draws = draws if draws.ndim == 1 else draws[:, 0]
        ranks[name] = (draws < value).sum()
    return ranks


def calibrate(simulate, n_fits, workers=1):
    """Return each quantity's p-values for uniform ranks: overall, and for their spread."""
    with warnings.catch_warnings(), ThreadPoolExecutor(workers) as pool:
        warnings.simplefilter("ignore", ConvergenceWarning)  # One short chain cannot converge.
        ranks = pd.DataFrame(pool.map(lambda seed: rank_truths(simulate, seed), range(n_fits)))
    shares = rank_shares(ranks)
    return pd.DataFrame({name: uniformity(x.dropna()) for name, x in shares.items()}).T


if __name__ == "__main__":
    n_fits = int(sys.argv[1]) if sys.argv[1:] else 500
    cases = [case for case in CASES if case.__name__ in sys.argv[2:]] or CASES
    table = pd.concat({f.__name__: calibrate(f, n_fits, allowed_cores()) for f in cases})
    print(table.round(3).to_string())
    least = table.min(axis=None)
    print(f"{table.size} tests of {n_fits} fits each. The least p is {least:.4f}.")
    sys.exit(int(least < 0.01 / table.size))
