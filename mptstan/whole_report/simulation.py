"""An observer model's reports on given displays."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mptstan import settings
from mptstan.errors import DataError, SpecificationError
from mptstan.model import Floats
from mptstan.whole_report.circle import as_displays, circular_mean, wrap
from mptstan.whole_report.observers.base import Observer, check_observer
from mptstan.whole_report.observers.mixture import MixtureObserver
from mptstan.whole_report.tasks import Task, TaskLike
from mptstan.whole_report.trials import CELL, ONLY, Trials, by_set_size


def simulate(
    observer: Observer[Any],
    displays: Trials | ArrayLike,
    *,
    task: TaskLike | None = None,
    set_size: int | None = None,
    seed: settings.Seed = None,
) -> pd.DataFrame:
    """Observe each display with noise, infer its items, and report the nearest allowed values.

    Parameters
    ----------
    observer
        A `HierarchicalObserver` or a `MixtureObserver`.
    displays
        People's trials, or an array (trials, items) of radians. Trials that lack a presented
        value are left out.
    task
        The values that can be reported. An array needs it.
    set_size
        Takes only some of people's trials.
    seed
        Makes the noise repeatable.

    Returns
    -------
    pandas.DataFrame
        A row for each item, with the keys of `Trials.reports` and, in radians: `presented`,
        `observed`, the unrounded `estimate`, `reported`, and the `target` that it is drawn to,
        which is the display's mean or the item's component. The mixture adds the trial's
        `component_count`, and people's trials add their own report as `human`.
    """
    check_observer(observer)
    rng = settings.generator(seed)
    if isinstance(displays, Trials):
        rows = displays.reports if set_size is None else displays.of_set_size(set_size)
        rows = rows[~rows["trial"].isin(rows["trial"][rows["presented"].isna()])]
        if rows.empty:
            raise DataError("No trial has all of its presented values, which the models need.")
        rows = rows.drop(columns="error").rename(columns={"reported": "human"})
        allowed = displays.task if task is None else Task.of(task)
    elif set_size is not None or isinstance(displays, str | PathLike):
        raise SpecificationError(
            "Give people's trials as the result of read_trials, or else an array and no set_size."
        )
    elif task is None:
        raise SpecificationError('An array of displays needs its task: "continuous" or "discrete".')
    else:
        rows, allowed = _as_rows(as_displays(displays, "displays")), Task.of(task)
    observer.check_set_size(int(rows["set_size"].max()))

    presented = rows["presented"].to_numpy()
    observed = rng.vonmises(presented, observer.kappa_obs)
    estimate, target = np.empty((2, len(rows)))
    counts = np.zeros(len(rows), dtype=np.int64)
    for _, places in by_set_size(rows):
        found = observer.infer(observed[places])
        estimate[places] = found.items
        if isinstance(observer, MixtureObserver):
            ordered = observer.target == "ordered"
            target[places] = found.component_mean if ordered else found.invariant_mean
            counts[places] = found.component_count[:, None]
        else:
            target[places] = circular_mean(presented[places])[:, None]
    rows = rows.reset_index(drop=True).assign(observed=observed, estimate=estimate)
    rows = rows.assign(reported=allowed.nearest(estimate), target=target)
    return rows.assign(component_count=counts) if isinstance(observer, MixtureObserver) else rows


def _as_rows(shown: Floats) -> pd.DataFrame:
    trial, report = np.indices(shown.shape).reshape(2, -1) + 1
    keys = dict(zip(CELL, [ONLY, ONLY, shown.shape[1]], strict=True))
    return pd.DataFrame(
        {**keys, "trial": trial, "report": report, "presented": wrap(shown.ravel())}
    )
