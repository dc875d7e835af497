"""A sample of the comparisons with PyTorch, on devices. tests/support/devices.py says how to run all of them."""

import pytest

import rushlight as rl
from tests.support.devices import comparing_on
from tests.support.view_programs import program_from

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# One of each kind: views, pointwise, reductions, products, indexing, random numbers, data-dependent shapes.
OPERATORS = {
    "bytes": ["unfold", "exp", "sum", "mm", "index_select", "randn_like", "nonzero"],
    "opencl": ["transpose", "mm"],
}


@pytest.fixture(params=["bytes", "opencl"])
def device(request):
    try:
        rl.ones(1, device=request.param if request.param == "opencl" else "cpu")
    except RuntimeError as error:
        if "older than this processor" not in str(error):
            raise
        pytest.skip(str(error))
    with comparing_on(request.param):
        yield request.param


def test_view_programs(device):
    for seed in range(50 if device == "bytes" else 8):
        program = program_from(seed)
        program.finish()
    assert program.subject.names["t0"].device == rl.device(device, 0)


def test_operators(device):
    from tests.operators.test_opinfo import test_operator_agrees_with_pytorch

    for name in OPERATORS[device]:
        test_operator_agrees_with_pytorch(name)
