"""What the launcher of a parallel job has told this process, before any MPI is loaded."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

# The variables with the rank, the job's size and the rank on this host. The first row that is all there counts: an
# mpiexec within Slurm passes on Slurm's variables too, and those are not about its ranks.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
    ("PMI_RANK", "PMI_SIZE", "SLURM_LOCALID"),
    ("PMI_RANK", "PMI_SIZE", "PMI_RANK"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),  # A batch script itself is in no step.
)


class Launch(NamedTuple):
    rank: int
    size: int
    local_rank: int
    variable: str  # the one that gave the size


def launch() -> Launch | None:
    """None if no launcher that we know has started this process."""
    for names in _VARIABLES:
        if all(os.environ.get(name, "").isdecimal() for name in names):
            rank, size, local_rank = (int(os.environ[name]) for name in names)
            is_lone_task = size == 1 and names[0] == "SLURM_PROCID"  # An interactive shell is one.
            return None if is_lone_task else Launch(rank, size, local_rank, names[1])
    return None


def launched_rank() -> str | None:
    """PMIx by itself gives a rank, and no size."""
    found = launch()
    return os.environ.get("PMIX_RANK") if found is None else str(found.rank)


def is_spawned_worker() -> bool:
    """Whether `multiprocessing` started this interpreter. It then has its parent's variables, but is no rank."""
    return any(each.startswith("from multiprocessing.") for each in sys.orig_argv)
