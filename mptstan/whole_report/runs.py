"""What the tables and figures need of one simulation, which is far less than all of it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from mptstan.whole_report.attraction import bias_points
from mptstan.whole_report.observers.base import Observer
from mptstan.whole_report.trials import checked_table


@dataclass(frozen=True, eq=False)
class ModelRun:
    """One observer at one set size. Only the mixture has `human_points` and `counts`."""

    observer: Observer[Any]
    first_trial: pd.DataFrame
    points: pd.DataFrame
    human_points: pd.DataFrame | None
    counts: pd.DataFrame | None

    @classmethod
    def of(cls, observer: Observer[Any], simulated: pd.DataFrame) -> "ModelRun":
        first = simulated.head(simulated["set_size"].iloc[0]).copy()
        if "component_count" not in simulated:
            return cls(observer, first, bias_points(simulated), None, None)
        human = bias_points(simulated, of="human") if "human" in simulated else None
        return cls(observer, first, bias_points(simulated), human, component_counts(simulated))


def component_counts(simulated: pd.DataFrame) -> pd.DataFrame:
    """Count the `trials` of a mixture's simulation by condition, set size and component count."""
    keys = ["condition", "set_size", "component_count"]
    rows = checked_table(simulated, [*keys, "report"], "the result of simulate for a mixture")
    return rows[rows["report"] == 1].groupby(keys).size().to_frame("trials")
