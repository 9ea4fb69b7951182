"""Opening a saved fit. It needs no toolchain, and executes nothing."""

import json
from numbers import Integral
from pathlib import Path

import xarray as xr

from mptstan.errors import FileError, MPTError
from mptstan.families import family_from_dict
from mptstan.files import PathLike
from mptstan.model import Model
from mptstan.priors import Prior
from mptstan.results import Fit
from mptstan.results.layout import FORMAT_VERSION, GROUPS
from mptstan.results.record import Record


def load(path: PathLike) -> Fit:
    """Read a file that `Fit.save` wrote, into the result type of its family."""
    if not Path(path).is_file():
        raise FileError(f"{path} cannot be read: there is no such file.")
    try:
        tree = xr.load_datatree(Path(path).absolute(), engine="netcdf4")
    except (OSError, ValueError, KeyError, RuntimeError):
        raise FileError(f"{path} is not a saved fit, or is damaged or cut short.") from None
    version = tree.attrs.pop("mptstan_format", None)
    if not isinstance(version, Integral):
        raise FileError(f"{path} is a NetCDF file, but not a fit that mptstan saved.")
    if int(version) > FORMAT_VERSION:
        raise FileError(
            f"{path} was saved by a newer mptstan, in format {version}. This one reads up to "
            f"format {FORMAT_VERSION}: upgrade it."
        )
    try:
        return _fit(tree)
    except (MPTError, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}." if isinstance(error, KeyError) else error
        raise FileError(f"{path} is damaged, or was changed after saving: {cause}") from None


def _fit(tree: xr.DataTree) -> Fit:
    plain = json.loads(tree.attrs.pop("mptstan_record"))
    family = family_from_dict(plain["family"])
    typed = {
        "model": Model.parse(plain["model"]),
        "family": family,
        "priors": {label: Prior.parse(text) for label, text in plain["priors"].items()},
        "notes": tuple(plain["notes"]),
    }
    if missing := [name for name in GROUPS if name not in tree.children]:
        raise KeyError(missing[0])
    groups = {name: group.to_dataset() for name, group in tree.children.items()}
    fit: Fit = family.fit_type(groups, Record(**plain | typed))
    return fit
