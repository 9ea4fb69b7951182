"""How long to sample: on until the criteria are met, or the budget is spent."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real

import numpy as np

from mptstan.errors import SamplingError, SpecificationError
from mptstan.results import Fit
from mptstan.stan.output import Draws
from mptstan.stan.progress import Progress
from mptstan.stan.run import ChainState, Round, Sampler

MAX_DRAWS = 40_000
"""The budget of iterations after warm-up, over all chains."""
TARGETS = (0.8, 0.9, 0.95, 0.99, 0.999)
"""The acceptance rates that are tried in turn while transitions diverge."""

_TUNE = 300
# Very many, nearly normal dimensions bear longer steps, which halve the gradients of a draw.
_QUICK_TARGET = 0.65
_LARGE = 1000  # Rows times free parameters.
_STORED_VALUES = 20_000_000
_STORED_DRAWS = 2000


@dataclass(frozen=True)
class Request:
    """The settings that a user gave. Those left as None adapt to the job."""

    chains: int
    draws: int | None
    tune: int | None
    thin: int
    cores: int | None
    seed: int | None
    target_accept: float | None

    def __post_init__(self) -> None:
        for field in fields(self)[:-1]:
            value = getattr(self, field.name)
            least = {"tune": 0, "seed": 0, "draws": 4}.get(field.name, 1)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise SpecificationError(
                    f"{field.name} must be a whole number of at least {least}, not {value!r}."
                )
            object.__setattr__(self, field.name, None if value is None else int(value))
        if self.draws is not None and self.draws < 4 * self.thin:
            raise SpecificationError(f"thin={self.thin} leaves fewer than 4 of {self.draws} draws.")
        target = self.target_accept
        if target is not None and not (isinstance(target, Real) and 0 < float(target) < 1):
            raise SpecificationError(
                f"target_accept must lie between 0 and 1, not {self.target_accept}."
            )

    def first_round(self, work: int, *, warm_start: bool, scaled: bool) -> Round:
        large = work >= _LARGE
        if not (warm_start and scaled and self.tune is None and self.draws is None):
            tune, total = _TUNE if warm_start else 1000, 1200 if large else 2000
            target, quick = TARGETS[0 if large else 1], False
        elif large:
            # With many people, the starting scales beat those that a short warm-up would estimate.
            tune, total, target, quick = 50, 1200, _QUICK_TARGET, True
        else:
            tune, total, target, quick = _TUNE // 2, 1600, TARGETS[0], False
        draws = max(100, math.ceil(total / self.chains)) * self.thin
        return Round(
            seed=0,
            tune=tune if self.tune is None else self.tune,
            draws=self.draws or draws,
            thin=self.thin,
            target_accept=self.target_accept or target,
            keep_metric=quick,
        )


def run_until_finished[F: Fit](
    sampler: Sampler,
    states: Sequence[ChainState],
    request: Request,
    first: Round,
    size: int,
    rng: np.random.Generator,
    progress: Progress,
    result: Callable[[Draws, Round, str | None], F],
) -> F:
    """Run rounds of all chains.

    `result` makes a fit of the draws so far, of their settings, and of the cause, if there is
    one, for which a later round failed.
    """
    total = step = first
    kept: Draws = {}
    finished: tuple[Draws, Round] | None = None
    budget = max(first.draws, MAX_DRAWS // request.chains)
    room = max(_STORED_DRAWS, _STORED_VALUES // max(1, size)) // request.chains + 100
    stage = "Sampling"
    while True:
        progress.stage(stage, request.chains * (step.tune + step.draws))
        try:
            new, states = sampler.run(states, replace(step, seed=int(rng.integers(2**31))))
        except SamplingError as error:
            if finished is None:
                raise
            return result(*finished, str(error))
        kept = {n: np.concatenate([kept[n], x], axis=1) for n, x in new.items()} if kept else new
        finished = kept, total
        fit = result(kept, total, None)
        found = fit.diagnostics

        hopeless = total.draws * found.shortfall > 5 * budget
        tighter = [target for target in TARGETS if target > total.target_accept]
        tighten = found.divergences and tighter and request.target_accept is None and total.tune
        hurried = request.tune is None and total.tune < _TUNE
        if tighten or (hurried and found.shortfall > 5):
            # Draws that came with divergences may be biased, so none of them is kept.
            target = tighter[0] if tighten else max(total.target_accept, TARGETS[0])
            # As short as the first round, since divergences that come again mostly come soon.
            total = step = replace(
                first,
                tune=_TUNE if hurried else total.tune,
                target_accept=request.target_accept or target,
                keep_metric=False,
            )
            stage, kept = "Sampling again, more carefully", {}
        elif found.failing and request.draws is None and total.draws < budget and not hopeless:
            # A check costs little, and the worst diagnostic overstates what is missing.
            wanted = min(budget, total.draws * min(3, 1.15 * found.shortfall**0.6))
            thin = total.thin
            while wanted / thin > room:
                thin *= 2
            kept = {name: x[:, :: thin // total.thin] for name, x in kept.items()}
            more = thin * math.ceil((wanted - total.draws) / thin)
            total = replace(total, draws=total.draws + more, thin=thin)
            stage, step = "Drawing more", replace(total, tune=0, draws=more)
        else:
            return fit
        del fit, new
