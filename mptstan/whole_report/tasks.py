"""The values that a task can show and accept, and random displays of them."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from mptstan import settings
from mptstan.errors import SpecificationError
from mptstan.model import Floats
from mptstan.whole_report.circle import TURN, steps, wrap
from mptstan.whole_report.limits import MAX_DISCRETE_VALUES, MAX_DISPLAYS, MAX_SET_SIZE

_WHEEL = 360
_NAMED = {"continuous": _WHEEL, "discrete": 8}

type TaskLike = Task | str | int


@dataclass(frozen=True)
class Task:
    """Equally spaced values on a circle.

    Attributes
    ----------
    values
        How many there are: 360 for the continuous task, or 2 to 24 for a discrete one.
    offset
        One of the values, in radians.
    """

    values: int
    offset: float = 0.0

    def __post_init__(self) -> None:
        if self.values != _WHEEL:
            name = "A discrete task's number of values"
            settings.whole(name, self.values, 2, MAX_DISCRETE_VALUES)

    @classmethod
    def of(cls, task: TaskLike) -> "Task":
        """Take "continuous", "discrete" (8 values), or a number of values."""
        if isinstance(task, Task):
            return task
        if isinstance(task, Integral) or str(task).isdecimal():
            return cls(int(task))
        return cls(_NAMED[settings.choice("task", str(task), tuple(_NAMED))])

    @property
    def discrete(self) -> bool:
        return self.values != _WHEEL

    def nearest(self, angles: ArrayLike) -> Floats:
        """Round angles to the task's values."""
        whole = steps(np.asarray(angles) - self.offset, self.values)
        return wrap(self.offset + whole * TURN / self.values)

    def __str__(self) -> str:
        return f"discrete ({self.values} values)" if self.discrete else "continuous"


def displays(task: TaskLike, trials: int, set_size: int, *, seed: settings.Seed = None) -> Floats:
    """Draw an array (trials, set_size) of presented values, in radians.

    Parameters
    ----------
    task
        "continuous" draws from 360 values, with repeats. "discrete" draws from 8, or a number from
        so many, and never repeats one in a display.
    trials, set_size
        The array's shape.
    seed
        Makes the displays repeatable.
    """
    task, rng = Task.of(task), settings.generator(seed)
    settings.whole("set_size", set_size, 1, MAX_SET_SIZE)
    settings.whole("trials", trials, 1, MAX_DISPLAYS // set_size)
    if not task.discrete:
        drawn = rng.integers(task.values, size=(trials, set_size))
    elif set_size > task.values:
        raise SpecificationError(f"{task.values} values make no display of {set_size} that differ.")
    else:
        ordered = np.tile(np.arange(task.values, dtype=np.int8), (trials, 1))
        drawn = rng.permuted(ordered, axis=1)[:, :set_size].astype(np.int64)
    return task.nearest(task.offset + drawn * (TURN / task.values))
