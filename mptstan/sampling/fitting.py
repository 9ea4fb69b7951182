"""`sample`: compile if need be, run the chains, and return the family's result type."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from mptstan.errors import ConvergenceWarning, IdentifiabilityWarning
from mptstan.families import Family, Hierarchical
from mptstan.files import read_text
from mptstan.io import TableLike
from mptstan.model import Model
from mptstan.results import Fit, HierarchicalFit
from mptstan.sampling.prepared import Prepared, fault_note
from mptstan.sampling.schedule import Request
from mptstan.settings import seed_or_new
from mptstan.stan.compile import OPTIMISED, executable
from mptstan.stan.progress import progress_bar
from mptstan.stan.toolchain import toolchain

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    F = TypeVar("F", bound=Fit, default=HierarchicalFit)


def sample(
    model: Model,
    counts: TableLike,
    family: Family[F] = Hierarchical(),  # type: ignore[assignment]
    *,
    id: str | None = None,
    seed: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    thin: int = 1,
    chains: int = 4,
    cores: int | None = None,
    target_accept: float | None = None,
    progress: bool | None = None,
    tree_as_data: bool | None = None,
    stan_code: str | Path | None = None,
) -> F:
    """Draw from the posterior with Stan's no-U-turn sampler.

    By default it samples until the fit has converged or the budget is spent, and warns then.

    Parameters
    ----------
    model
        The trees, with their restrictions.
    counts
        A DataFrame or the path of a text file, with a column for each category.
    family
        `Individual`, `Hierarchical`, `Regression` or `Mixture`. It decides the result's type.
    id
        The column that names the people. Without it, each row is a person.
    seed
        Makes the draws repeatable, whatever `cores` is.
    draws, tune
        Iterations per chain after and during warm-up. A given `draws` is never extended.
    thin
        Keep only every so many of the draws.
    chains, cores
        The number of chains, and how many run at once: by default, one per allowed core.
    target_accept
        Stan's `adapt_delta`. By default it rises while transitions diverge.
    progress
        Whether to show a bar. By default there is one in a terminal or a notebook.
    tree_as_data
        Whether to run the program that takes any tree as data, or to compile the readable one.
        By default only large jobs with crossed factors compile, as only they sample faster then.
    stan_code
        An edited program to run instead, as text or as a `pathlib.Path`.
    """
    request = Request(chains, draws, tune, thin, cores, seed, target_accept)
    edited = read_text(stan_code) if isinstance(stan_code, Path) else stan_code
    prepared = Prepared.of(model, counts, family, id, tree_as_data, edited)
    for note in prepared.unidentified:
        warnings.warn(note, IdentifiabilityWarning, stacklevel=2)
    seed = seed_or_new(request.seed)
    with progress_bar(progress) as bar:
        tools = toolchain(bar)
        program = executable(prepared.sampled, tools, bar, OPTIMISED if edited is None else ())
        fit, fault = prepared.run(program, tools.version, request, seed, bar)
    if not fit.converged:
        lines = [str(fit.diagnostics), *([fault_note(fault)] if fault else [])]
        warnings.warn("\n  ".join(lines), ConvergenceWarning, stacklevel=2)
    return fit
