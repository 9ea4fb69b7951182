"""How draws and tables lie in a fit's `DataTree`, and so in its file."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from mptstan.model import Floats, Ints

FORMAT_VERSION = 1
GROUPS = "posterior", "sample_stats", "observed_data", "sampled", "rows", "table"
"""Those that every fit has."""

_LAST_DIMENSION = {
    "rho": "pair",
    "beta": "effect",
    "weight": "component",
    "membership": "component",
    "product_median": "product",
    "product_mean": "product",
    "level_median": "level",
    "level_mean": "level",
}
_SAMPLER_STATISTICS = {
    "lp__": ("lp", float),
    "accept_stat__": ("acceptance_rate", float),
    "stepsize__": ("step_size", float),
    "treedepth__": ("tree_depth", int),
    "n_leapfrog__": ("n_steps", int),
    "divergent__": ("diverging", bool),
    "energy__": ("energy", float),
}


def build_groups(
    reported: Mapping[str, tuple[Sequence[str], Floats]],
    sampled: Mapping[str, Floats],
    counts: pd.DataFrame,
    rows: pd.DataFrame,
    table: pd.DataFrame,
    units: Sequence[float],
) -> dict[str, xr.Dataset]:
    """Name the axes of the `reported` quantities, and keep Stan's own variables beside them."""
    n_chains, n_draws = sampled["lp__"].shape
    sample = {"chain": np.arange(n_chains), "draw": np.arange(n_draws)}
    row = "person" if rows.shape[1] == 1 else "row"
    place = {row: np.asarray(rows.iloc[:, 0]) if row == "person" else row_labels(rows)}

    variables, coordinates = {}, sample | place
    for name, (labels, values) in reported.items():
        last = _LAST_DIMENSION.get(name, "parameter")
        if list(coordinates.get(last, labels)) != list(labels):
            last = f"{name}_of"
        axes = {"theta": [row], "membership": ["person"]}.get(name, [])
        variables[name] = ((*sample, *axes, last), values)
        coordinates[last] = np.array(labels, dtype=object)
    if "membership" in reported:
        coordinates["person"] = np.asarray(rows.iloc[:, 0].unique())
    own = {
        name: ((*sample, *(f"{name}_dim_{k}" for k in range(values.ndim - 2))), values)
        for name, values in sampled.items()
        if name not in _SAMPLER_STATISTICS
    }
    statistics: dict[str, tuple[tuple[str, ...], np.ndarray]] = {
        name: (tuple(sample), sampled[column].astype(kind))
        for column, (name, kind) in _SAMPLER_STATISTICS.items()
    }
    observed: Ints = counts.to_numpy()
    groups = {
        "posterior": xr.Dataset(variables, coordinates),
        "sample_stats": xr.Dataset(statistics, sample),
        "observed_data": xr.Dataset(
            {"counts": ((row, "category"), observed)},
            place | {"category": np.array(counts.columns, dtype=object)},
        ),
        "sampled": xr.Dataset(own, sample),
        "rows": dataset(rows),
        "table": dataset(table),
    }
    if units:
        groups["constant_data"] = xr.Dataset(
            {"unit": ("effect", np.array(units))}, {"effect": coordinates["effect"]}
        )
    return groups


def row_labels(rows: pd.DataFrame) -> np.ndarray:
    """Such as `12, face=own`."""
    labels = rows.iloc[:, 0].astype(str)
    for name in rows.columns[1:]:
        labels += f", {name}=" + rows[name].astype(str)
    return labels.to_numpy(dtype=object)


def dataset(frame: pd.DataFrame) -> xr.Dataset:
    """Columns go by number, as NetCDF does not take every name."""
    variables: dict[str, tuple[str, np.ndarray, dict[str, object]]] = {}
    for k, (name, values) in enumerate(frame.items()):
        variables[f"column_{k}"] = "line", np.asarray(values), {"name": name}
        if isinstance(values.dtype, pd.CategoricalDtype):
            variables[f"levels_{k}"] = f"level_{k}", np.asarray(values.cat.categories), {}
    return xr.Dataset(variables)


def frame(group: xr.Dataset) -> pd.DataFrame:
    """Undo `dataset`."""
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for k in range(sum(str(name).startswith("column_") for name in group)):
        column, levels = group[f"column_{k}"], group.get(f"levels_{k}")
        values = column.to_numpy()
        columns[column.attrs["name"]] = (
            values if levels is None else pd.Categorical(values, levels.to_numpy())
        )
    return pd.DataFrame(columns)
