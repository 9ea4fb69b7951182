"""A fit as a folder that a cluster can run with CmdStan and no Python."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mptstan.batch.resources import Slurm
from mptstan.batch.store import write_json
from mptstan.errors import FileError
from mptstan.families import Family, Hierarchical
from mptstan.files import PathLike, atomic
from mptstan.io import TableLike
from mptstan.model import Model
from mptstan.results.layout import dataset
from mptstan.sampling.prepared import Prepared
from mptstan.sampling.schedule import Request
from mptstan.settings import seed_or_new
from mptstan.stan import run

_JOB = """\
#!/bin/bash
{flags}
# Samples one MPT model. In this folder, run "sbatch job.sh" or "bash job.sh".
# Then "mptstan import FOLDER" reads the chains' CSV files into a fit.
{setup}
set -eu
: "${{CMDSTAN:?must name the folder of CmdStan 2.35 or later}}"
[ -f model.stan ] || {{ echo "Run this in the folder that holds model.stan." >&2; exit 1; }}

# make takes no blanks in paths, so it builds in a scratch folder.
if [ ! model -nt model.stan ]; then
  build=$(mktemp -d)
  trap 'rm -rf "$build"' EXIT
  cp model.stan "$build"
  make -C "$CMDSTAN" --silent "$build/model"
  cp "$build/model" model
fi

chains=()
{chains}
for chain in "${{chains[@]}}"; do wait "$chain"; done
"""


def export(
    model: Model,
    counts: TableLike,
    folder: PathLike,
    family: Family[Any] = Hierarchical(),
    *,
    id: str | None = None,
    seed: int | None = None,
    draws: int = 1000,
    tune: int = 1000,
    thin: int = 1,
    chains: int = 4,
    target_accept: float = 0.9,
    slurm: Slurm | None = None,
) -> None:
    """Write a new folder with the Stan program, its data and starts, and the script `job.sh`.

    This needs no toolchain. `read_export` makes the fit of what the script has sampled.

    Parameters
    ----------
    model, counts, family, id, seed, draws, tune, thin, chains, target_accept
        As for `sample`. The script runs just these iterations, whether they converge or not.
    folder
        It must be new or empty.
    slurm
        The job's resources and set-up lines. It gets a core for each chain.
    """
    request = Request(chains, draws, tune, thin, None, seed, target_accept)
    prepared = Prepared.of(model, counts, family, id, tree_as_data=False)
    target = Path(folder).absolute()
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise FileError(f"{folder} is not empty. Export into a new folder.")
    seed = seed_or_new(request.seed)
    rng, job = np.random.default_rng(seed), prepared.job
    states = [job.start(rng) for _ in range(chains)]
    round_ = run.Round(int(rng.integers(2**31)), tune, draws, thin, target_accept)
    with atomic(target) as draft:
        draft.mkdir()
        (draft / "model.stan").write_text(prepared.readable, encoding="utf-8")
        run.write_json(draft / "data.json", job.data())
        commands = [run.chain_arguments(draft, k, x, round_) for k, x in enumerate(states, 1)]
        (draft / "job.sh").write_text(_script(commands, slurm or Slurm()), encoding="utf-8")
        (draft / "table.nc").write_bytes(dataset(job.rows.data).to_netcdf(engine="netcdf4"))
        described = {"model": model.to_tree(), "family": family.to_dict(), "id": id, "seed": seed}
        made = {"chains": chains, "stan_seed": round_.seed, "notes": prepared.notes}
        write_json(draft / "fit.json", described | made | {"stan_code": prepared.readable})


def _script(commands: list[list[str]], resources: Slurm) -> str:
    def flags() -> Iterator[str]:
        own = {"job_name": "mptstan"} | resources.flags | {"cpus_per_task": len(commands)}
        for name, value in own.items():
            setting = "" if value is True else f"={shlex.quote(str(value))}"
            yield f"#SBATCH --{name.replace('_', '-')}{setting}"

    chains = (
        f"./model {shlex.join(arguments)} > chain{k}.log 2>&1 &\nchains+=($!)"
        for k, arguments in enumerate(commands, 1)
    )
    parts = {"flags": flags(), "setup": resources.setup, "chains": chains}
    return _JOB.format(**{name: "\n".join(lines) for name, lines in parts.items()})
