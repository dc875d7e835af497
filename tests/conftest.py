import gc
import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

import rushlight as rl
from rushlight._core.keys import modes
from tests.support.programs import pytorch_runner

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

if HAS_PYTORCH := importlib.util.find_spec("torch") is not None:
    import torch

    # PyTorch's own also notes a stack trace for each accelerator, which under pytest costs more than most tests do.
    torch.manual_seed = lambda seed: torch.default_generator.manual_seed(int(seed))

    if "PYTEST_XDIST_WORKER" in os.environ:  # the workers have a core each
        torch.set_num_threads(1)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """The environments of tests/platforms have no PyTorch, and run the files that need none."""
    report = yield
    if report.failed and not HAS_PYTORCH and "No module named 'torch'" in str(report.longrepr):
        report.outcome, report.longrepr = "skipped", (str(collector.path), 0, "it needs PyTorch")
    return report


def pytest_collection_finish():
    """PyTorch and its samples are millions of objects, which every full collection would otherwise walk."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def under_pytorch():
    with pytorch_runner() as run:
        yield run


@pytest.fixture(autouse=True)
def _modes_are_left_as_found():
    yield
    leaked, modes.keys = modes.keys, 0
    assert (leaked, rl.get_default_dtype()) == (0, rl.float32)
