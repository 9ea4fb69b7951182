"""Errors that a user can mend, and warnings that a user should read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class MPTError(Exception):
    """Base of every error that a user can mend."""


class ModelError(MPTError):
    """The equations or restrictions are not a valid tree model."""


class DataError(MPTError):
    """The table does not fit the model, or holds a value that cannot be used."""


class SpecificationError(MPTError):
    """A family, prior, formula or setting is not valid."""


class FileError(MPTError):
    """A file cannot be read or written."""


class ToolchainError(MPTError):
    """CmdStan or its compiler is missing, or a program does not compile."""


class SamplingError(MPTError):
    """A chain stopped before it had finished."""


class ClusterError(MPTError):
    """Slurm or an executor cannot be reached, or refuses the work."""


class MPTWarning(UserWarning):
    """Base of every warning of this package."""


class IdentifiabilityWarning(MPTWarning):
    """The data cannot tell some parameters apart."""


class ConvergenceWarning(MPTWarning):
    """A fit missed the convergence criteria."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place` before the message of an error that a user can mend."""
    try:
        yield
    except MPTError as error:
        error.args = (f"{place}: {error}",)
        raise


def quoted(names: Iterable[object]) -> str:
    """Join names for a message."""
    return ", ".join(f'"{name}"' for name in names)


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """Return ' Did you mean ...?' for the nearest candidate, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
