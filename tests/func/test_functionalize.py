import pytest

import rushlight as rl
from rushlight.func import functionalize
from rushlight.schema import Kind
from rushlight.testing import assert_close
from rushlight.utils._python_dispatch import TorchDispatchMode

REMOVALS = pytest.mark.parametrize("remove", ["mutations", "mutations_and_views"])


class Recorder(TorchDispatchMode):
    def __init__(self):
        self.seen = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen.append(func)
        return func(*args, **kwargs)


def program(x):
    y = x * 2
    y.t()[1].add_(1)
    y.view(-1)[::2].mul_(y[0, 0].item())
    y.diagonal().zero_()
    y.unfold(1, 2, 2).neg_()
    y[rl.tensor([0, 2])] = 7.0
    rl.view_as_complex(y.view(-1, 2)).conj().mul_(1j)
    y.view(rl.int32)[0, 0] = 0
    rl.add(y[1], 1, out=y[2])
    first, _ = y.chunk(2, 1)
    return first.transpose_(0, 1).uniform_().sum() + y


@REMOVALS
def test_no_write_runs_and_the_result_is_the_same(remove):
    x = rl.randn(3, 4)
    rl.manual_seed(0)
    expected = program(x)
    rl.manual_seed(0)
    with Recorder() as recorder:
        result = functionalize(program, remove=remove)(x)
    assert_close(result, expected, check_stride=True)
    assert all(each.schema.kind is Kind.FUNCTIONAL for each in recorder.seen)
    assert any(each.is_view for each in recorder.seen) == (remove == "mutations")
    assert {"aten.select_scatter.default", "aten.diagonal_scatter.default"} <= set(map(str, recorder.seen))


@REMOVALS
def test_inputs_are_written_once_at_the_end_even_if_they_alias(remove):
    def update(a, b):
        a[0].add_(10)
        b.mul_(2)
        return a + 0

    base = rl.arange(4.0)
    with Recorder() as recorder:
        first, second = base[1:3], base[:2]
        result = functionalize(update, remove=remove)(first, second)
    assert (result.tolist(), base.tolist()) == ([22, 2], [0, 22, 2, 3])
    writes = [str(each) for each in recorder.seen if each.schema.kind is not Kind.FUNCTIONAL]
    assert writes == [str(recorder.seen[-1])] == ["aten.copy_.default"]


def test_it_composes_with_gradients_in_either_order():
    def loss(x):
        y = x.clone()
        y[1:].mul_(x[:-1])
        return y.square().sum()

    x = rl.randn(4)
    expected = rl.func.grad(loss)(x)
    assert_close(rl.func.grad(functionalize(loss))(x), expected)
    assert_close(functionalize(rl.func.grad(loss))(x), expected)


def test_writes_before_an_exception_stand():
    def fails(x):
        x.add_(1)
        raise KeyError

    x = rl.zeros(1)
    with pytest.raises(KeyError):
        functionalize(fails)(x)
    assert x.item() == 1
    with pytest.raises(RuntimeError, match="remove"):
        functionalize(fails, remove="views")
