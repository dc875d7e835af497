"""How a job starts and ends. A hang would show as the launcher's own timeout, with none of the words looked for."""

import re

import pytest

from tests.support.processes import ROOT, python
from tests.support.ranks import RANK_VARIABLE, TRANSPORTS, launch

IMPORTS = "import os, sys, rushlight as torch, rushlight.distributed as dist\n"
JOIN = f"{IMPORTS}dist.init_process_group()\nrank, x = dist.get_rank(), torch.ones(1)\n"

FAILURES = {
    "raises": (f"{JOIN}1 / rank; dist.barrier()", "ZeroDivisionError"),
    "raises while the other computes": (f"{JOIN}1 / rank\nwhile True: pass", "ZeroDivisionError"),
    "raises before it joins": (
        f"import multiprocessing.spawn\n{IMPORTS}1 / int(os.environ[{RANK_VARIABLE!r}]); dist.init_process_group()",
        "ZeroDivisionError",
    ),
    "exits": (f"{JOIN}rank or sys.exit(0); dist.all_reduce(x)", "rank 1 is waiting for rank 0, which has exited"),
    "never sends": (f"{JOIN}rank and dist.recv(x)", "rank 1 is waiting for rank 0, which has exited"),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_rank_that_fails_ends_the_job_with_a_traceback(name):
    program, words = FAILURES[name]
    done = launch(2, "-c", program)
    assert done.returncode
    assert re.search(r"^\[rank\d\]: Traceback", done.stderr, re.MULTILINE)
    assert words in done.stderr
    assert "Timeout" not in done.stdout + done.stderr


def test_what_was_begun_is_finished_at_exit():
    done = launch(2, "-c", f"{JOIN}dist.isend(x + 2, 1) if rank == 0 else (dist.recv(x), print(x.item()))")
    assert (done.returncode, done.stdout, done.stderr) == (0, "3.0\n", "")


def test_a_loaders_workers_are_no_ranks():
    loop = "for x in torch.utils.data.DataLoader(range(2), num_workers=1): dist.all_reduce(x); rank or print(x.item())"
    done = launch(2, "-c", f"{JOIN}{loop}\ndist.destroy_process_group(); assert not dist.is_initialized()")
    assert (done.returncode, done.stdout, done.stderr) == (0, "0\n2\n", "")


@pytest.mark.parametrize(("requested", "expected"), [("", "max(1, before // 2)"), ("3", "3")])
def test_ranks_share_out_the_cores_unless_told_otherwise(requested, expected):
    program = (
        f"before = torch.get_num_threads(); dist.init_process_group(); print(torch.get_num_threads() == {expected})"
    )
    assert launch(2, "-c", IMPORTS + program, OMP_NUM_THREADS=requested).stdout.count("True") == 2


def test_the_sharding_example_in_the_docs():
    example = (ROOT / "docs/scaling.md").read_text().rpartition("```python")[2].partition("```")[0]
    done = launch(2, "-c", f"{IMPORTS}{example}print(y.placements)")
    assert (done.stdout.count("Partial"), done.stderr) == (2, "")


def test_a_pytorch_script_runs_on_ranks(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, torch, torch.distributed as dist\n"
        "dist.init_process_group('gloo', rank=int(os.environ['RANK']), world_size=int(os.environ['WORLD_SIZE']))\n"
        "dist.all_reduce(x := torch.ones(1)); dist.get_rank() or print(x, torch.__name__); 1 / dist.get_rank()"
    )
    done = launch(2, "-m", "rushlight", "run", script)
    assert (done.returncode, done.stdout) == (1, "tensor([2.]) rushlight\n")
    assert "[rank0]: ZeroDivisionError" in done.stderr


def test_a_process_that_no_launcher_started_is_a_job_of_one():
    program = f"{JOIN}dist.all_reduce(x); print(dist.get_world_size(), x.item(), dist.get_backend())"
    assert python("-c", program, **TRANSPORTS).stdout == "1 1.0 mpi\n"


def test_ranks_that_torchrun_started_do_not_each_train_alone():
    assert "Start the program with `mpiexec" in python("-c", JOIN, check=False, WORLD_SIZE="2", **TRANSPORTS).stderr


def test_without_mpi_the_imports_work_and_joining_says_what_to_install():
    program = f"""import sys; sys.modules['mpi4py'] = None\n{IMPORTS}
from rushlight.distributed.tensor import DTensor, Shard
from rushlight.nn.parallel import DistributedDataParallel
print(dist.is_available(), dist.is_initialized())
dist.init_process_group()"""
    done = python("-c", program, check=False)
    assert done.stdout == "False False\n"
    assert "ImportError: rushlight.distributed needs MPI: pip install mpi4py mpich" in done.stderr


STEP = {"SLURM_PROCID": "5", "SLURM_STEP_NUM_TASKS": "8", "SLURM_LOCALID": "1"}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (STEP, "5 8 1"),
        (STEP | {"PMIX_RANK": "5"}, "5 8 1"),
        (STEP | {"PMI_RANK": "5", "PMI_SIZE": "8"}, "5 8 1"),
        (STEP | {"PMI_RANK": "2", "PMI_SIZE": "3", "MPI_LOCALRANKID": "0"}, "2 3 0"),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8", "SLURM_LOCALID": "0"}, "None None None"),
    ],
    ids=["srun", "with PMIx", "with PMI-2", "mpiexec within a step", "a batch script"],
)
def test_slurms_variables_become_those_of_torchrun(tmp_path, variables, expected):
    (script := tmp_path / "s.py").write_text("import os; print(*map(os.getenv, ['RANK', 'WORLD_SIZE', 'LOCAL_RANK']))")
    assert python("-m", "rushlight", "run", script, **variables).stdout.strip() == expected


def test_a_launcher_that_mpi_does_not_know_is_an_error():
    done = python("-c", JOIN, check=False, **STEP, **TRANSPORTS)
    assert "8 ranks were started, as SLURM_STEP_NUM_TASKS says, but MPI finds a job of 1" in done.stderr
