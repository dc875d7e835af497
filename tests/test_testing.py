import math

import numpy as np
import pytest

import rushlight as rl
from rushlight.testing import assert_close, make_tensor, noncontiguous_like
from tests.support.oracle import compare
from tests.support.subclasses import Wrapper


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda t: (t.ones(2), t.ones(2) + 5e-6), {}),
        (lambda t: (t.ones(2), t.ones(2) + 5e-5), {}),
        (lambda t: (t.ones(2), t.ones(2) + 0.1), {"rtol": 0.1, "atol": 0}),
        (lambda t: (t.ones(2), t.ones(2)), {"rtol": 0.1}),
        (lambda t: (t.ones(2), t.ones(1)), {}),
        (lambda t: (t.ones(2), t.ones(2).double()), {}),
        (lambda t: (t.ones(2), t.ones(2).double()), {"check_dtype": False}),
        (lambda t: (t.ones(2, 2), t.ones(2, 2).t()), {"check_stride": True}),
        (lambda t: (t.tensor(math.nan), t.tensor(math.nan)), {}),
        (lambda t: (t.tensor([math.nan, math.inf]), t.tensor([math.nan, math.inf])), {"equal_nan": True}),
        (lambda t: (t.tensor(2**60), t.tensor(2**60 + 1)), {}),
        (lambda t: ({"a": [1.0, t.ones(1)], "b": None}, {"a": (1.0, t.ones(1)), "b": None}), {}),
        (lambda t: ({"a": 1}, {"b": 1}), {}),
        (lambda t: ([1], [1, 2]), {}),
        (lambda t: (np.ones(2), np.ones(2) * 2), {}),
        (lambda t: (t.ones(1), "one"), {}),
    ],
)
def test_assert_close_judges_as_pytorch_does(make, options):
    compare(lambda t: t.testing.assert_close(*make(t), **options))


def test_the_message_says_where_and_by_how_much():
    with pytest.raises(AssertionError, match=r"(?s)^note: .*1 / 3.*difference: 2.0 at index \(1,\).*item \[0\]"):
        assert_close([rl.tensor([1.0, 2, 3])], [rl.tensor([1.0, 4, 3])], msg=lambda text: f"note: {text}")


@pytest.mark.parametrize("dtype", [rl.bool, rl.uint8, rl.int64, rl.float16, rl.float32, rl.complex64])
def test_made_tensors_and_their_twins(dtype):
    tensor = make_tensor(30, 20, dtype=dtype, device="cpu", low=0, high=5, exclude_zero=True)
    twin = noncontiguous_like(tensor)
    assert (tensor.dtype, tensor.shape, twin.is_contiguous(), twin.t().is_contiguous()) == (
        dtype,
        (30, 20),
        False,
        False,
    )
    assert 0 < tensor.real.double().min() <= tensor.real.double().max() < 5
    assert_close(twin, tensor, rtol=0, atol=0)
    assert noncontiguous_like(twin).stride() != twin.stride()


def test_wrapper_subclasses_are_compared_by_their_elements():
    ones = Wrapper(rl.ones(2, 2))
    rl.testing.assert_close(ones, ones * 1)
    with pytest.raises(AssertionError, match="Mismatched elements: 4 / 4"):
        rl.testing.assert_close(ones, ones * 2)
