"""Checks of what a plan is given, whose values may come from a file and be of any type."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping
from typing import Any

from mptstan.errors import SpecificationError, suggestion
from mptstan.files import PathLike
from mptstan.model import Model
from mptstan.models import read_or_built_in


def check_keys(given: object, known: Collection[str]) -> None:
    if not isinstance(given, Mapping):
        raise SpecificationError(f"This takes settings by name, not {given!r}.")
    for key in given:
        if key not in known:
            hint = suggestion(str(key), known) or f" There are {', '.join(known)}."
            raise SpecificationError(f'There is no setting "{key}".{hint}')


def construct[T](kind: Callable[..., T], given: Any, *arguments: object) -> T:
    """Call `kind` with a table of settings, after checking their names."""
    parameters = inspect.signature(kind).parameters.values()
    named = [p for p in parameters if p.kind not in {p.VAR_POSITIONAL, p.VAR_KEYWORD}]
    check_keys(given, [p.name for p in named])
    for p in named:
        if p.default is p.empty and p.name not in given:
            raise SpecificationError(f'The setting "{p.name}" is missing.')
    return kind(*arguments, **given)


def texts(name: str, given: object) -> tuple[str, ...]:
    """Take one text, or a list of them."""
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list | tuple) or not all(isinstance(x, str) for x in items):
        raise SpecificationError(f"{name} takes text, or a list of texts, not {given!r}.")
    return tuple(items)


def flag(name: str, given: object) -> bool:
    if not isinstance(given, bool):
        raise SpecificationError(f"{name} is true or false, not {given!r}.")
    return given


def as_model(given: object, folder: PathLike = "") -> Model:
    if not isinstance(given, Model | str | os.PathLike):
        raise SpecificationError(f"A model is a Model, a path or a built-in name, not {given!r}.")
    return given if isinstance(given, Model) else read_or_built_in(given, folder)
