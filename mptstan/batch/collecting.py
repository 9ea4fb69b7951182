"""A plan's results as one tidy table, from the summaries alone."""

from collections.abc import Iterator
from itertools import batched

import pandas as pd

from mptstan.batch.cases import Case, label_columns
from mptstan.batch.running import Batch
from mptstan.batch.store import FINISHED, read_json
from mptstan.batch.survey import Survey
from mptstan.families import Individual
from mptstan.results.statistics import COLUMNS

_FITS_AT_ONCE = 200
_WHOLE = {"people", "n", "replication", "rank", "seed"}
_REAL = {*COLUMNS, "true", "log_bf10", "bf_error"}


def tables(batch: Batch, survey: Survey) -> Iterator[pd.DataFrame]:
    """Yield the table in parts. A fit without a result has one row, which says why."""
    labels = label_columns(batch.cases)
    personal = batch.questions.people or any(isinstance(x.family, Individual) for x in batch.cases)
    columns = [*labels, "state", "quantity", *["person"] * personal, *COLUMNS]
    columns += ["true", "rank"] * ("replication" in labels)
    columns += ["log_bf10", "bf_error"] * bool(batch.questions.hypotheses) + ["key", "seed", "note"]
    kinds = {x: "Int64" if x in _WHOLE else float if x in _REAL else "string" for x in columns}
    for cases in batched(batch.cases, _FITS_AT_ONCE):
        rows = [row for case in cases for row in _rows(batch, survey, case)]
        yield pd.DataFrame(rows, columns=columns).astype(kinds)


def _rows(batch: Batch, survey: Survey, case: Case) -> list[dict[str, object]]:
    state = survey.state(case.key)
    head = {**case.labels, "state": state, "key": case.key, "seed": case.seed}
    if state not in FINISHED:
        return [head | {"note": survey.cause(case.key) if state == "failed" else None}]
    found = read_json(batch.store.summary(case.key, state))
    if found is None:
        return [head | {"state": "missing"}]
    told = head | {"note": found["note"] or None}
    return [told | dict(zip(found["columns"], row, strict=True)) for row in found["rows"]]
