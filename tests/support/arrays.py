"""Compares what NumPy makes of arrays with what it makes of tensors."""

import warnings

import numpy as np
import pytest

import rushlight as rl


def assert_matches(ours, expected, *, dtype=True):
    """Assert that tensors hold NumPy's results."""
    if isinstance(expected, tuple):
        assert isinstance(ours, tuple)
        for our_item, item in zip(ours, expected, strict=True):
            assert_matches(our_item, item, dtype=dtype)
        return
    assert isinstance(ours, rl.Tensor), f"expected a tensor, got {type(ours)}"
    actual, expected = ours.numpy(force=True), np.asarray(expected)
    assert actual.shape == expected.shape
    assert actual.dtype == expected.dtype or not dtype
    if actual.dtype.kind in "fc":
        tolerance = 32 * max(np.finfo(each).eps for each in (actual.dtype, expected.dtype) if each.kind in "fc")
        np.testing.assert_allclose(actual, expected, rtol=min(tolerance, 4e-3), atol=min(tolerance, 4e-3))
    else:
        np.testing.assert_array_equal(actual, expected)


def as_numpy_does(program, *arrays, **options):
    """Run `program` on copies of the arrays and on tensors. Both must return the same, or raise the same."""
    tensors = [rl.tensor(each) for each in arrays]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            expected = program(*(each.copy("K") for each in arrays))
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            with pytest.raises(builtin):
                program(*tensors)
            return
        assert_matches(program(*tensors), expected, **options)


def check_gradients(program, *arrays):
    """Assert NumPy's values while gradients are recorded, and gradients that agree with finite differences."""
    leaves = [rl.tensor(each, requires_grad=True) for each in arrays]
    assert_matches(program(*leaves), program(*(each.copy() for each in arrays)))
    assert rl.autograd.gradcheck(program, leaves)
