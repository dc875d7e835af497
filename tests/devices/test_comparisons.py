"""A sample of the comparisons with PyTorch, on devices. tests/support/devices.py says how to run all of them."""

import pytest

import rushlight as rl
from tests.support.devices import comparing_on
from tests.support.view_programs import program_from

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# One or two of each kind: views, pointwise, reductions, products, indexing, random numbers, data-dependent shapes.
OPERATORS = {
    "bytes": ["as_strided", "unfold", "add", "amax", "addmm", "index_put", "randn_like", "nonzero", "cat", "sort"],
    "opencl": ["diagonal", "neg", "mm", "gather"],
}


@pytest.fixture(params=["bytes", "opencl"])
def device(request):
    if request.param == "opencl":
        pytest.importorskip("pyopencl")
    with comparing_on(request.param):
        yield request.param


def test_view_programs(device):
    for seed in range(120 if device == "bytes" else 12):
        program = program_from(seed)
        program.finish()
    assert program.subject.names["t0"].device == rl.device(device, 0)


def test_operators(device):
    from tests.operators.test_opinfo import test_operator_agrees_with_pytorch

    for name in OPERATORS[device]:
        test_operator_agrees_with_pytorch(name)
