"""Hashes of what defines a fit. Saved batches are found by them, so they must never change."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd

from mptstan.families import Family
from mptstan.model import Model


def digest(*parts: object) -> str:
    """Hash plain data. Fractions go in as text."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def seed_of(key: str) -> int:
    return int(key, 16) % 2**31


def model_digest(model: Model) -> str:
    """Comments, blanks and the file's format make no difference."""
    branches = [[b.tree, b.category, b.constant, b.factors, b.label] for b in model.branches]
    definitions = {name: sorted(value.terms) for name, value in model.definitions.items()}
    return digest(model.cells, model.parameters, branches, definitions, model.orders)


def family_digest(family: Family[Any], model: Model) -> str:
    components = [[name, model_digest(own)] for name, own in family.models(model).items()]
    return digest(family.to_dict() | {"components": components})


def frame_digest(frame: pd.DataFrame, *, index: bool) -> str:
    levels = [
        column.cat.categories.tolist() if column.dtype == "category" else column.dtype.kind
        for _, column in frame.items()
    ]
    return digest(frame.to_csv(index=index, lineterminator="\n"), levels)
