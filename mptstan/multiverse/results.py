"""The versions' results side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from mptstan.ml import MLResult
from mptstan.multiverse.estimates import NEGATIVE, POSITIVE
from mptstan.results import Fit
from mptstan.text import html_paragraph

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OK, INCOMPLETE, UNCONVERGED, FAILED = "ok", "incomplete", "not converged", "failed"
REJECTED, NOT_REJECTED = "rejected", "not rejected"
DECISIVE = (POSITIVE, NEGATIVE, REJECTED)


@dataclass(frozen=True, eq=False, repr=False)
class Multiverse:
    """The result of `multiverse`.

    Attributes
    ----------
    estimates
        By (quantity, version): the `estimate`, its interval from `lower` to `upper`, a
        difference's `conclusion` ("positive", "negative" or "unclear"), and whether it comes from
        a fit that `converged`.
    tests
        By (test, version): the `statistic`, its `p_value`, the `conclusion` and `converged`.
    differences
        The quantities that are differences.
    status
        Each version's: "ok", "incomplete", "not converged" or "failed".
    fits
        The fits by version, and with groups of people under names such as "pooled ML [young]".
    notes
        Errors, warnings and what else a reader should know.
    """

    estimates: pd.DataFrame
    tests: pd.DataFrame
    differences: tuple[str, ...]
    status: Mapping[str, str]
    fits: Mapping[str, Fit | MLResult]
    notes: tuple[str, ...]
    level: float
    tolerance: float
    seed: int

    @cached_property
    def rows(self) -> dict[str, pd.DataFrame]:
        """Each quantity's rows of `estimates`, and each test's of `tests`, indexed by version."""
        return {
            str(label): rows.droplevel(0)
            for table in [self.estimates, self.tests]
            for label, rows in table.groupby(level=0, sort=False)
        }

    @cached_property
    def disagreements(self) -> dict[str, str]:
        """The quantities and tests on which converged versions differ, and how they do."""
        found = {}
        for label, every in self.rows.items():
            rows = every[every["converged"]]
            camps = rows.groupby("conclusion", sort=False).groups
            if len(camps) > 1:
                found[label] = "; ".join(f"{x} in {', '.join(who)}" for x, who in camps.items())
            elif "estimate" in rows and label not in self.differences:
                x = rows["estimate"]
                if x.max() - x.min() > self.tolerance:
                    found[label] = (
                        f"from {x.min():.3f} ({x.idxmin()}) to {x.max():.3f} ({x.idxmax()})"
                    )
        return found

    def plot(self, *labels: str, figure: "Figure | None" = None) -> "Figure":
        """Draw a panel for each quantity and test, or for those named, with a row per version."""
        from mptstan.multiverse.plot import panels

        return panels(self, labels, figure)

    def __repr__(self) -> str:
        opening, table, closing = self._report()
        return "\n".join([*opening, "", table.to_string(line_width=100), "", *closing])

    def _repr_html_(self) -> str:
        opening, table, closing = self._report()
        return html_paragraph(opening) + table.T.to_html() + html_paragraph(closing)

    def _report(self) -> tuple[list[str], pd.DataFrame, list[str]]:
        opening = [
            f"Estimates of population means, and p-values of fit (seed {self.seed})",
            f"*: the {100 * self.level:g}% interval excludes 0, or p < {1 - self.level:g}. "
            "?: not converged, and left out of the comparison.",
        ]
        cells = {
            label: rows.apply(_cell, axis=1).reindex(list(self.status), fill_value="")
            for label, rows in self.rows.items()
        }
        table = pd.DataFrame({"status": pd.Series(self.status)} | cells).rename_axis(None)
        usable = self.estimates["converged"] & self.estimates["estimate"].notna()
        if self.disagreements:
            closing = ["The versions differ on:"]
            closing += [f"  {label}: {how}" for label, how in self.disagreements.items()]
        elif usable.groupby(level=0).sum().max() > 1:
            closing = [f"The converged versions agree, with estimates within {self.tolerance:g}."]
        else:
            closing = ["Fewer than two versions gave results to compare."]
        return (
            opening,
            table,
            [*closing, *(["Notes:"] if self.notes else []), *(f"  {x}" for x in self.notes)],
        )


def _cell(row: pd.Series) -> str:
    value = row["p_value" if "p_value" in row else "estimate"]
    if pd.isna(value):
        return ""
    mark = "?" if not row["converged"] else "*" if row["conclusion"] in DECISIVE else " "
    return f"{value:z.3f}{mark}"
