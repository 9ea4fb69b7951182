"""Checking a plan's fits before any starts, and finding the programs that they need."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from mptstan.batch.cases import Case, Sampling, described
from mptstan.batch.questions import Questions
from mptstan.batch.worker import program_digest
from mptstan.errors import MPTError, SpecificationError, within
from mptstan.limits import MAX_PROBLEMS
from mptstan.results import Fit
from mptstan.sampling.prepared import Prepared
from mptstan.stan.progress import Progress
from mptstan.text import counted, table_text


@dataclass(eq=False)
class Checked:
    """What checking some fits has found."""

    programs: dict[str, str] = field(default_factory=dict)
    """Stan code by its hash."""
    notes: dict[str, str] = field(default_factory=dict)
    """Each with the first fit that has it."""
    unidentified: set[str] = field(default_factory=set)
    """Those of the notes that tell of parameters which trade off."""
    _program_of: dict[tuple[str, str], str] = field(default_factory=dict)

    def program(self, case: Case) -> str:
        return self._program_of[case.definition, case.data.shape]

    def add(self, case: Case, prepared: Prepared[Fit]) -> None:
        program = program_digest(prepared.sampled)
        self._program_of[case.definition, case.data.shape] = program
        self.programs.setdefault(program, prepared.sampled)
        self.unidentified.update(prepared.unidentified)
        for note in prepared.notes:
            self.notes.setdefault(note, described(case.labels))


def check(
    cases: Sequence[Case],
    others: Iterable[Case],
    sampling: Sampling,
    questions: Questions,
    progress: Progress,
) -> Checked:
    """Prepare a fit of each kind among `cases`, and raise all problems together.

    A question must suit some fit, which may be one of the `others`.
    """

    def prepare(case: Case) -> Prepared[Fit]:
        data = case.data.load(case.model, case.family, case.seed)
        return Prepared.of(case.model, data.counts, case.family, data.id, sampling.tree_as_data)

    checked, kinds = Checked(), _one_of_each_kind(cases)
    problems: dict[str, MPTError] = {}
    progress.stage("Checking", len(kinds))
    for case in kinds:
        try:
            checked.add(case, prepare(case))
        except MPTError as error:
            own = type(error)(f"{described(case.labels)}: {error}")
            problems.setdefault(str(error), own)
            if len(problems) == MAX_PROBLEMS:
                break
        progress.advance(1)
    for first in problems.values():
        raise type(first)("\n".join(map(str, problems.values())))
    if cases:
        _check_questions(questions, [*kinds, *_one_of_each_kind(others)], prepare)
    return checked


def _one_of_each_kind(cases: Iterable[Case]) -> list[Case]:
    kinds: dict[tuple[str, str], Case] = {}
    for case in cases:
        kinds.setdefault((case.definition, case.data.shape), case)
    return list(kinds.values())


def _check_questions(
    questions: Questions, cases: Iterable[Case], prepare: Callable[[Case], Prepared[Fit]]
) -> None:
    open_ = dict.fromkeys(questions.texts, "")
    for case in cases:
        if not open_:
            return
        with within("quantities and hypotheses"):
            reasons = questions.unanswerable(prepare(case).job)
        open_ = {text: why or reasons[text] for text, why in open_.items() if text in reasons}
    for text, why in open_.items():
        raise SpecificationError(f'No fit of the plan can answer "{text}". {why}')


@dataclass(frozen=True, eq=False, repr=False)
class Preview:
    """The result of `Plan.check`.

    Attributes
    ----------
    fits
        A row for each fit, with its labels, `state`, `seed` and the number of its `program`.
    programs
        The distinct Stan programs, from number 1.
    notes
        What a reader of the results should know about the models and the data.
    """

    fits: pd.DataFrame
    programs: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        uses = Counter(self.fits["program"])
        lines = [table_text(self.fits.astype(object).fillna("")), ""]
        for number, program in enumerate(self.programs, 1):
            title = program.partition("\n")[0].removeprefix("// ").partition(", generated")[0]
            lines.append(f"Program {number}: {title}, for {counted(uses[number], 'fit')}")
        lines += [f"Note: {note}" for note in self.notes[:MAX_PROBLEMS]]
        total = f"{counted(len(self.fits), 'fit')} and {counted(len(self.programs), 'program')}"
        return "\n".join([*lines, f"The plan is valid: {total}."])
