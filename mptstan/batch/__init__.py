"""Many fits from one plan: on this machine, on Slurm or on any executor, and resumable."""

from mptstan.batch.exporting import export
from mptstan.batch.importing import read_export
from mptstan.batch.plan import Plan
from mptstan.batch.resources import Slurm
from mptstan.batch.simulated import Simulated
from mptstan.batch.status import Status
from mptstan.batch.studies import Calibration, Power, Recovery
from mptstan.batch.tables import Data
from mptstan.batch.validation import Preview

__all__ = [
    "Calibration",
    "Data",
    "Plan",
    "Power",
    "Preview",
    "Recovery",
    "Simulated",
    "Slurm",
    "Status",
    "export",
    "read_export",
]
