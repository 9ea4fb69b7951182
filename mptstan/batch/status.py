"""How far a plan has come."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import pandas as pd

from mptstan.batch.cases import Case, described, label_columns
from mptstan.batch.survey import ACTIVE, STATES, Survey
from mptstan.text import counted

_LISTED = 10


class Status:
    """The state of each fit of a plan.

    Attributes
    ----------
    counts
        How many fits are `done` (and converged), `unconverged`, `running`, `waiting` in a queue,
        `failed`, and `missing`, which nothing has been asked to run.
    """

    def __init__(self, cases: Sequence[Case], survey: Survey) -> None:
        self._cases, self._survey = cases, survey
        tally = Counter(survey.state(case.key) for case in cases)
        self.counts: dict[str, int] = {state: tally[state] for state in STATES}

    @property
    def active(self) -> bool:
        """Whether any fit is running or waiting."""
        return any(self.counts[state] for state in ACTIVE)

    @property
    def complete(self) -> bool:
        """Whether every fit has a result, converged or not."""
        return self.counts["done"] + self.counts["unconverged"] == len(self._cases)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each fit: its labels, `key` and `state`, and a failure's `cause` and `log`."""
        survey, rows = self._survey, []
        for case in self._cases:
            row = {**case.labels, "key": case.key, "state": survey.state(case.key)}
            if row["state"] == "failed":
                row |= {"cause": survey.cause(case.key), "log": str(survey.log(case.key) or "")}
            rows.append(row)
        columns = [*label_columns(self._cases), "key", "state", "cause", "log"]
        return pd.DataFrame(rows, columns=columns).convert_dtypes()

    def headline(self) -> str:
        states = ", ".join(f"{n:,} {state}" for state, n in self.counts.items() if n)
        return f"{counted(len(self._cases), 'fit')}: {states}."

    def __repr__(self) -> str:
        survey, lines = self._survey, [self.headline()]
        for state in ["failed", "unconverged"]:
            own = (case for case in self._cases if survey.state(case.key) == state)
            for case in islice(own, _LISTED):
                lines.append(f"{state.capitalize()}: {described(case.labels)}")
                if state == "failed":
                    log = survey.log(case.key)
                    lines += [f"  {survey.cause(case.key)}", *[f"  Log: {log}"] * bool(log)]
            if self.counts[state] > _LISTED:
                lines.append(f"... and {self.counts[state] - _LISTED:,} more {state}.")
        if self.counts["failed"] or self.counts["missing"]:
            lines.append("Running the plan does what is failed or missing.")
        return "\n".join(lines)
