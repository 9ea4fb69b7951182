"""Whether a fit is finished, and if not, why and what to try."""

import math
from dataclasses import dataclass

import pandas as pd

from mptstan.text import shortened

MAX_R_HAT = 1.01
MIN_ESS = 400
_STRICT_UP_TO = 200


@dataclass(frozen=True)
class Diagnostics:
    """The convergence criteria, and how a fit meets them.

    Attributes
    ----------
    divergences
        Transitions after warm-up that the sampler could not follow. There must be none.
    max_r_hat, min_ess_bulk, min_ess_tail
        The worst values among the quantities that the criteria cover.
    failing
        The quantities that miss a criterion, the worst first.
    shortfall
        By about what factor the draws must grow to meet the criteria; at most 1 if they are met.
    """

    divergences: int
    max_r_hat: float
    min_ess_bulk: float
    min_ess_tail: float
    failing: tuple[str, ...]
    shortfall: float

    @classmethod
    def of(cls, group: pd.DataFrame, people: pd.DataFrame, divergences: int) -> "Diagnostics":
        """Judge summaries of group-level and of person-level quantities, indexed by label."""
        # The worst of many noisy diagnostics drifts with the logarithm of their number.
        leeway = max(1, math.log(max(1, len(people))) / math.log(_STRICT_UP_TO))
        both = pd.concat([table for table in [group, people] if len(table)])
        least_ess = both[["ess_bulk", "ess_tail"]].min(axis=1)
        shortfall = pd.concat(
            [MIN_ESS / least_ess, (both["r_hat"] - 1) / (MAX_R_HAT - 1)], axis=1
        ).max(axis=1) / ([1] * len(group) + [leeway] * len(people))
        return cls(
            divergences,
            float(both["r_hat"].max()),
            float(both["ess_bulk"].min()),
            float(both["ess_tail"].min()),
            tuple(shortfall[shortfall > 1].sort_values(ascending=False, kind="stable").index),
            float(shortfall.max()),
        )

    @property
    def converged(self) -> bool:
        return not (self.divergences or self.failing)

    def __str__(self) -> str:
        figures = (
            f"R-hat at most {self.max_r_hat:.3f}, "
            f"ESS at least {min(self.min_ess_bulk, self.min_ess_tail):.0f}, "
            f"{self.divergences or 'no'} divergence{'' if self.divergences == 1 else 's'}"
        )
        if self.converged:
            return f"Converged: {figures}."
        lines = [f"NOT CONVERGED: {figures}."]
        if self.failing:
            lines.append(
                f"These miss R-hat <= {MAX_R_HAT} or ESS >= {MIN_ESS}: "
                f"{shortened(self.failing, '; ', 5)}."
            )
        if self.max_r_hat > 1.1 and self.min_ess_bulk < 30:
            lines.append(
                "The chains disagree. If more draws and a longer warm-up (draws, tune) do not "
                "help, the data allow several solutions: restrict the model, or narrow the priors."
            )
        elif self.failing:
            lines.append(f"Try about {math.ceil(1.2 * self.shortfall)} times as many draws.")
        if self.divergences:
            lines.append(
                "Divergences can bias the estimates. Try a higher target_accept, narrower priors "
                "on the SDs, or a model with fewer parameters."
            )
        return "\n  ".join(lines)
