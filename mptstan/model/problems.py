"""Gathering a model's faults, so that one message lists them all."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import indent

from mptstan.errors import ModelError
from mptstan.limits import MAX_PROBLEMS


class LimitError(ModelError):
    """A model is past one of `mptstan.limits`. Nothing after that place is looked at."""


class ProblemsError(ModelError):
    """Several faults, each with its place. `problems` holds their messages."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        shown = self.problems[:MAX_PROBLEMS]
        heading = (
            f"There are {len(shown)} problems."
            if shown == self.problems
            else f"There are more than {len(shown)} problems. These are the first."
        )
        return "\n".join([heading, *(f"- {indent(problem, '  ')[2:]}" for problem in shown)])


class Problems:
    """Holds errors back until `refuse`, or until there are more than one message lists."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self._found)

    def add(self, error: ModelError) -> None:
        messages = error.problems if isinstance(error, ProblemsError) else [str(error)]
        if isinstance(error, LimitError) and not self._found:
            raise error
        self._found |= dict.fromkeys(messages)
        if isinstance(error, LimitError) or len(self._found) > MAX_PROBLEMS:
            self.refuse()

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Keep a block's error, and go on after the block."""
        try:
            yield
        except ModelError as error:
            self.add(error)

    def refuse(self) -> None:
        """Raise what has been gathered, if anything."""
        if len(self._found) > 1:
            raise ProblemsError(*self._found) from None
        if self._found:
            raise ModelError(*self._found) from None


def check_limit(count: int, limit: int, what: str, subject: str = "the model") -> None:
    if count > limit:
        raise LimitError(f"{subject} is past the limit of {limit:,} {what}.")
