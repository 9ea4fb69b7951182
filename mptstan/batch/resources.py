"""What a plan asks of a Slurm cluster."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mptstan.batch.keywords import texts
from mptstan.errors import SpecificationError
from mptstan.settings import whole

_FORMS = {
    "time": (r"(\d+-)?\d+(:\d+){0,2}", 'minutes, or like "2:00:00" or "1-12"'),
    "memory": (r"(?i)\d+[KMGT]B?", 'like "4G" or "500M"'),
}
_OUR_OWN = "array", "job-name", "output", "error", "cpus-per-task", "wait", "clusters"


@dataclass(frozen=True, kw_only=True)
class Slurm:
    """The resources of each job. What is left out takes the cluster's default.

    Parameters
    ----------
    partition, account
        As for `sbatch`.
    time
        For all of a job's fits together: minutes, or text such as `"2:00:00"`.
    memory
        Such as `"4G"`.
    cores
        How many chains of a fit run at once. One core a job wastes least.
    fits_per_job
        A job runs its fits one after the other.
    parallel
        How many jobs of one array may run at once.
    setup
        Shell lines to run first, such as `"module load python"`.
    options
        Further options of `sbatch`, such as `{"qos": "short"}`.
    """

    partition: str | None = None
    account: str | None = None
    time: int | str | None = None
    memory: str | None = None
    cores: int = 1
    fits_per_job: int = 10
    parallel: int = 256
    setup: Sequence[str] = ()
    options: Mapping[str, str | int | bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ["cores", "fits_per_job", "parallel"]:
            whole(name, getattr(self, name), 1)
        object.__setattr__(self, "setup", texts("setup", self.setup))
        for name, (form, example) in _FORMS.items():
            if (given := getattr(self, name)) is not None and not re.fullmatch(form, str(given)):
                raise SpecificationError(f"{name} is {example}, not {given!r}.")
        if not isinstance(self.options, Mapping):
            raise SpecificationError('options are given by name, like {qos = "short"}.')
        for name in self.options:
            if not re.fullmatch(r"[a-z][a-z_-]+", name) or name.replace("_", "-") in _OUR_OWN:
                raise SpecificationError(f'"{name}" is not an option that a plan can give sbatch.')
        for name, value in self.flags.items():
            # A line break would end the #SBATCH line, and the rest would run as a command.
            if not isinstance(value, str | int) or not str(value).isprintable():
                raise SpecificationError(f"{name} takes one line of text, not {value!r}.")

    @property
    def flags(self) -> dict[str, str | int | bool]:
        """The options of `sbatch`."""
        own = {"partition": self.partition, "account": self.account, "time": self.time}
        every = own | {"mem": self.memory, "cpus_per_task": self.cores, **self.options}
        return {
            n.replace("-", "_"): x for n, x in every.items() if x is not None and x is not False
        }
