"""From the CSV files of an exported fit back to its typed result."""

import math
import re
import warnings
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mptstan.batch.store import read_json
from mptstan.errors import ConvergenceWarning, FileError, SamplingError
from mptstan.families import family_from_dict
from mptstan.files import PathLike, read_text
from mptstan.model import Model
from mptstan.results import Fit
from mptstan.results.layout import frame
from mptstan.results.record import EDITED_NOTE
from mptstan.sampling.prepared import Prepared
from mptstan.stan.identifiers import without_comments
from mptstan.stan.output import read_output

_SETTINGS = {"tune": "num_warmup", "draws": "num_samples", "thin": "thin"}


def read_export(folder: PathLike) -> Fit:
    """Read the chains that the script of `export` has sampled. This needs no toolchain."""
    folder = Path(folder)
    plain = read_json(folder / "fit.json")
    if plain is None:
        raise FileError(f"{folder} holds no fit.json, so it is not an exported fit.")
    try:
        table = frame(xr.load_dataset((folder / "table.nc").absolute(), engine="netcdf4"))
        model, family, id = (
            Model.parse(plain["model"]),
            family_from_dict(plain["family"]),
            plain["id"],
        )
        notes, exported = list(plain["notes"]), plain["stan_code"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FileError(f"{folder}: fit.json or table.nc is missing or damaged: {error}") from None
    counts = table if id is not None else table.set_index(table.columns[0])
    program = read_text(folder / "model.stan")
    prepared = replace(Prepared.of(model, counts, family, id), edited=program)
    if without_comments(program).split() != without_comments(exported).split():
        notes.append(EDITED_NOTE)

    paths = [folder / f"chain{k}.csv" for k in range(1, plain["chains"] + 1)]
    headers = [_header(path, k, plain["stan_seed"]) for k, path in enumerate(paths, 1)]
    if any(own != headers[0] for own in headers):
        raise FileError(f"The chains in {folder} were sampled with different settings.")
    settings = {"chains": len(paths), **headers[0]}
    cmdstan, n_draws = settings.pop("cmdstan"), math.ceil(settings["draws"] / settings["thin"])
    chains = []
    for path in paths:
        try:
            chains.append(read_output(path, n_draws, prepared.job.unreported).draws)
        except SamplingError:
            raise FileError(
                f"{path} does not hold {n_draws:,} whole draws. Is its job still running, or was "
                f"it stopped? See {path.with_suffix('.log').name}."
            ) from None
    draws = {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}
    rng = np.random.default_rng([plain["seed"], 1])
    fit: Fit = prepared.fit(draws, rng, plain["seed"], settings, cmdstan, notes)
    if not fit.converged:
        warnings.warn(str(fit.diagnostics), ConvergenceWarning, stacklevel=2)
    return fit


def _header(path: Path, chain: int, seed: int) -> dict[str, Any]:
    """Read the settings that CmdStan has used, since users may change those in the script."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            comments = "".join(takewhile(lambda line: line.startswith("#"), file))
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}. Has job.sh run?") from None
    found = dict(re.findall(r"^#\s+(\w+) = (\S+)", comments, re.MULTILINE))
    if [found.get("id"), found.get("seed")] != [
        str(chain),
        str(seed),
    ] or "stan_version_major" not in found:
        raise FileError(f"{path} is not chain {chain} of this export, or has only just begun.")
    return {name: int(found[own]) for name, own in _SETTINGS.items()} | {
        "target_accept": float(found.get("delta", 0.8)),
        "cmdstan": ".".join(found[f"stan_version_{part}"] for part in ["major", "minor", "patch"]),
    }
