"""What a device's kernel may ask the core about a call."""

import pytest

import rushlight as rl
from examples.custom_device import Toy
from rushlight.devices import empty_results, plan_pointwise

aten = rl.ops.aten


@pytest.fixture
def rows():
    rl.devices.register("planned", Toy)
    yield rl.ones(2, 3, device="planned")
    rl.devices.unregister("planned")


@pytest.mark.parametrize("other", [2, rl.tensor(2)])
def test_defaults_are_filled_in_and_what_is_on_the_cpu_is_a_number(rows, other):
    plan = plan_pointwise(aten.add.Tensor, {"self": rows.T, "other": other})
    assert (plan.numbers, plan.shape, plan.result.stride()) == ({"other": 2, "alpha": 1}, (1, 6), (1, 3))
    assert plan.result.device == rows.device


def test_an_in_place_plan_writes_its_argument(rows):
    assert plan_pointwise(aten.mul_.Scalar, {"self": rows, "other": 2}).result is rows
    with pytest.raises(RuntimeError, match="overlaps itself"):
        plan_pointwise(aten.mul_.Scalar, {"self": rows[:1].expand(2, 3), "other": 2})


def test_other_operators_have_no_pointwise_plan(rows):
    assert plan_pointwise(aten.mm.default, {"self": rows, "mat2": rows.T}) is None


def test_only_new_results_are_allocated(rows):
    assert empty_results(aten.add_.Tensor, {"self": rows, "other": rows}) == ()
    values, indices = empty_results(aten.max.dim, {"self": rows, "dim": 0})
    assert (values.shape, indices.dtype, indices.device) == ((3,), rl.int64, rows.device)
    (made,) = empty_results(aten.eye.default, {"n": 2, "device": "planned"})
    assert (made.shape, made.device) == ((2, 2), rows.device)
    with pytest.raises(ValueError, match="is a view"):
        empty_results(aten.t.default, {"self": rows})


@pytest.mark.parametrize("function", [empty_results, plan_pointwise])
def test_bad_calls_are_named(rows, function):
    with pytest.raises(RuntimeError, match="do not broadcast"):
        function(aten.add.Tensor, {"self": rows, "other": rows.T})
    with pytest.raises(RuntimeError, match="one plugged-in device, but got cpu and planned:0"):
        function(aten.add.Tensor, {"self": rows, "other": rl.ones(3)})
    with pytest.raises(TypeError, match="do not fit"):
        function(aten.add.Tensor, {"self": rows})
