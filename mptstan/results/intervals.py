"""Summaries of draws that need no convergence diagnostics."""

import numpy as np

from mptstan.model import Floats


def intervals(draws: Floats, probability: float) -> dict[str, np.ndarray]:
    """Return the mean, SD and central interval of each row of (quantities, draws)."""
    tail = (1 - probability) / 2
    lower, upper = np.quantile(np.sort(draws), [tail, 1 - tail], axis=1, overwrite_input=True)
    return {"mean": draws.mean(1), "sd": draws.std(1, ddof=1), "lower": lower, "upper": upper}
