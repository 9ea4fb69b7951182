import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data, which belongs to its authors and is not in this project."""
    folder = os.environ.get("MPTSTAN_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MPTSTAN_SHARED does not name the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def has_slurm():
    """Whether the cluster of `.ci/slurm` is there. No test submits to any other."""
    settings = Path(os.environ.get("SLURM_CONF", ""))
    return settings.is_file() and "ClusterName=mptstan-test" in settings.read_text()


@pytest.fixture
def slurm(has_slurm):
    if not has_slurm:
        pytest.skip("SLURM_CONF does not name a cluster that .ci/slurm has started")
