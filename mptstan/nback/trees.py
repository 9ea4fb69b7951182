"""The trees of the n-back task."""

from collections.abc import Iterator
from math import comb

from mptstan import settings
from mptstan.model import Model

MAX_N = 20


def case_names(n: int) -> list[str]:
    """Name the kinds of trial, so that a lag is its own index and "new" is 0."""
    return ["new", *(f"lag{lag}" for lag in range(1, settings.whole("n", n, 1, MAX_N) + 2))]


def model(n: int = 2) -> Model:
    """Return the tree of the n-back task, with its branches labelled by kind.

    A stimulus is encoded with probability `alpha`, and at each later step its position is updated
    with the same probability. A stored position signals "yes" only if it reads `n`, and the signal
    is followed with probability `delta`. With nothing stored, the answer is "no" with probability
    `gamma`. A stimulus that is not among the last `n + 1` is new.

    At `n = 2` this is the model of Lee, Mistry & Menon (2022), Computational Brain & Behavior, 5,
    261-278. Any other `n` is mptstan's extension of their rule, which they did not test.
    """
    cases = case_names(n)
    source = "Lee, Mistry & Menon, 2022"
    lines = [
        f"# 2-back model ({source})"
        if n == 2
        else f"# {n}-back model: mptstan's extension of the 2-back model ({source})",
        "new.new_yes = 1 - gamma",
        "new.new_no = gamma",
    ]
    for lag, case in enumerate(cases[1:], 1):
        for answer, guess in [("yes", "(1 - gamma)"), ("no", "gamma")]:
            branches = [*_stored(n, lag, answer), f"(1 - alpha) * {guess}  [encoding failure]"]
            lines += [f"{case}.{case}_{answer} = {branch}" for branch in branches]
    return Model.parse("\n".join(lines))


def guessing(n: int = 2) -> Model:
    """Return the contaminant's tree: "yes" at a rate `psi`, whatever the stimulus."""
    lines = [
        f"{case}.{case}_{answer} = {probability}"
        for case in case_names(n)
        for answer, probability in [("yes", "psi"), ("no", "1 - psi")]
    ]
    return Model.parse("\n".join([f"# Guessing in the {n}-back task", *lines]))


def _stored(n: int, lag: int, answer: str) -> Iterator[str]:
    """Yield the branch to this answer from each position that memory may hold."""
    for position in range(lag, 0, -1):
        followed = (position == n) == (answer == "yes")
        ways = comb(lag - 1, position - 1)
        factors = [
            str(ways) if ways > 1 else "",
            _power("alpha", position),
            _power("(1 - alpha)", lag - position),
            "delta" if followed else "(1 - delta)",
        ]
        kind = _kind(n, lag, position, followed)
        yield " * ".join(filter(None, factors)) + (f"  [{kind}]" if kind else "")


def _power(base: str, exponent: int) -> str:
    return {0: "", 1: base}.get(exponent, f"{base}^{exponent}")


def _kind(n: int, lag: int, position: int, followed: bool) -> str | None:
    if position != lag:
        misleading = (position == n) != (lag == n)
        return "incorrect binding" if misleading and followed else None
    if followed:
        return "correct processing"
    return "incorrect inhibition" if lag == n else "inhibitory failure"
