"""A plan's TOML file, turned into the arguments of `Plan`."""

import os
import tomllib
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import Any

from mptstan.batch.cases import named
from mptstan.batch.keywords import as_model, check_keys, construct, texts
from mptstan.batch.simulated import Simulated
from mptstan.batch.tables import READING_OPTIONS, Data
from mptstan.errors import SpecificationError, within
from mptstan.families import Family, Hierarchical, Individual, Mixture, Regression
from mptstan.files import read_text
from mptstan.model import Model
from mptstan.planning import Population
from mptstan.settings import choice

_KINDS: dict[str, Callable[..., Family[Any]]] = {
    kind.__name__.lower(): kind for kind in [Individual, Hierarchical, Regression, Mixture]
}
_POPULATION = "mean", "sigma", "correlation"
_SETTINGS = {
    "model": {"file"},
    "family": {"kind", *(x for kind in _KINDS.values() for x in signature(kind).parameters)},
    "data": {"file", "truth", "mean"},
}
_TABLES = {"mean", "components", "priors"}
"""Settings whose value is a table."""


def arguments(path: Path) -> dict[str, Any]:
    try:
        given = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SpecificationError(f"{path} is not valid TOML: {error}.") from None
    folder = path.absolute().parent
    with within(f"{path}, folder"):
        given["folder"] = _path(given.get("folder", f"{path.stem}-results"), folder)
    readers = {
        "models": ("model", _model),
        "restrictions": ("restriction", _restrictions),
        "families": ("family", _family),
        "data": ("data", _data),
    }
    for key, (axis, read) in readers.items():
        if key in given and (key != "restrictions" or isinstance(given[key], dict)):
            with within(f"{path}, {key}"):
                single = _is_one_entry(axis, given[key])
                entries = named(axis, [given[key]] if single else given[key])
            given[key] = {}
            for name, entry in entries.items():
                with within(f"{path}, {key}.{name}"):
                    given[key][name] = read(entry, folder)
    return given


def _is_one_entry(axis: str, given: object) -> bool:
    """Tell an entry's own settings from entries by name, which may be named like a setting."""
    marks = _SETTINGS.get(axis, set())
    return isinstance(given, dict) and any(
        key in marks and (key in _TABLES or not isinstance(x, dict)) for key, x in given.items()
    )


def _path(given: object, folder: Path) -> Path:
    if not isinstance(given, str):
        raise SpecificationError(f"A path is text, not {given!r}.")
    return folder / Path(given).expanduser()


def _model(entry: Any, folder: Path) -> Model:
    def read(file: object, restrict: object = ()) -> Model:
        return as_model(file, folder).restrict(*_restrictions(restrict, folder))

    return construct(read, entry) if isinstance(entry, dict) else read(entry)


def _restrictions(entry: object, folder: Path) -> list[str | Path]:
    lines = texts("A set of restrictions", entry)
    return [folder / x if os.path.isfile(folder / x) else x for x in lines]  # noqa: PTH113


def _family(entry: Any, folder: Path) -> Family[Any]:
    given = dict(entry) if isinstance(entry, dict) else {"kind": entry}
    implied = "regression" if "formulas" in given else "hierarchical"
    kind = given.pop("kind", "mixture" if {"components", "classes"} & {*given} else implied)
    make = _KINDS[choice("kind", str(kind).lower(), tuple(_KINDS))]
    if isinstance(components := given.get("components"), dict):
        given["components"] = {name: _model(x, folder) for name, x in components.items()}
    if "family" in given:
        given["family"] = _family(given["family"], folder)
    formulas = texts("formulas", given.pop("formulas", ())) if make is Regression else ()
    return construct(make, given, *formulas)


def _data(entry: Any, folder: Path) -> Data | Simulated:
    given = dict(entry) if isinstance(entry, dict) else {"file": entry}
    if "file" in given or not {"truth", *_POPULATION, "people", "replications"} & {*given}:
        return _observed(given, folder)
    if population := {key: given.pop(key) for key in _POPULATION if key in given}:
        if "truth" in given:
            raise SpecificationError("Give either truth, or mean and sigma.")
        if isinstance(pairs := population.get("correlation"), dict):
            population["correlation"] = {
                tuple(map(str.strip, pair.split(","))): x for pair, x in pairs.items()
            }
        given["truth"] = construct(Population, population)
    for key, read in [("model", _model), ("design", _observed)]:
        if key in given:
            given[key] = read(given[key], folder)
    return construct(Simulated, given)


def _observed(entry: Any, folder: Path) -> Data:
    given = dict(entry) if isinstance(entry, dict) else {"file": entry}
    check_keys(given, ["file", "split", *READING_OPTIONS])
    if "file" not in given:
        raise SpecificationError("Observed data need a file, and simulated data a mean or a truth.")
    for key in {"file", "covariates"} & {*given}:
        given[key] = _path(given[key], folder)
    return Data(given.pop("file"), **given)
