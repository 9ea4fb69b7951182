import pytest

from mptstan import whole_report


@pytest.fixture(scope="session")
def folder(shared):
    """Trials and fits from the repository of Cuthbert et al. (2024)."""
    return shared / "whole_report"


@pytest.fixture(scope="session")
def human(folder):
    return lambda name: whole_report.read_trials(folder / f"human_{name}.csv")
