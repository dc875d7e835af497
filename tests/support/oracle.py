"""Moves values between PyTorch and rushlight, and compares what the two make of one program."""

import numpy as np
import pytest
import torch

import rushlight as rl
from tests.support.devices import under_test

# Relative and absolute, by dtype.
TOLERANCES = {
    torch.float16: (4e-3, 2e-3),
    torch.bfloat16: (3e-2, 2e-2),
    torch.float32: (1e-4, 2e-5),
    torch.complex64: (1e-4, 2e-5),
    torch.float64: (1e-7, 1e-7),
    torch.complex128: (1e-7, 1e-7),
}


def to_rushlight(value, storages=None):
    """A copy of any nesting of PyTorch's values. Tensors keep their layout, and share storage as they did."""
    storages = {} if storages is None else storages
    if isinstance(value, torch.Tensor):
        if id(value) not in storages:
            storages[id(value)] = _tensor_to_rushlight(value, storages)
        return storages[id(value)]
    if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        return getattr(rl, str(value).removeprefix("torch."))
    if isinstance(value, torch.device):
        return rl.device(under_test() if value.type == "cpu" else str(value))
    if isinstance(value, str) and value == "cpu":
        return under_test()
    if isinstance(value, torch.nn.PairwiseDistance):
        return rl.nn.PairwiseDistance(value.norm, value.eps, value.keepdim)
    if isinstance(value, torch.Size):
        return rl.Size(value)
    if isinstance(value, slice):
        return slice(*to_rushlight([value.start, value.stop, value.step], storages))
    if isinstance(value, dict):
        return {key: to_rushlight(item, storages) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(to_rushlight(item, storages) for item in value)
    return value


def _tensor_to_rushlight(tensor, storages):
    if tensor.is_meta:
        return rl.empty(tuple(tensor.shape), dtype=to_rushlight(tensor.dtype), device="meta")
    storage = tensor.untyped_storage()
    key = ("storage", storage._cdata)
    if key not in storages:
        memory = torch.empty(0, dtype=torch.uint8).set_(storage).numpy()
        storages[key] = rl.tensor(memory, device=under_test()).untyped_storage()
    copy = rl.empty(0, dtype=to_rushlight(tensor.dtype), device=under_test())
    copy.set_(storages[key], tensor.storage_offset(), tuple(tensor.shape), tensor.stride())
    copy = copy._conj() if tensor.is_conj() else copy
    copy = copy._neg_view() if tensor.is_neg() else copy
    return copy.data.requires_grad_(tensor.requires_grad)


def to_array(tensor):
    """Either library's tensor as an ndarray."""
    tensor = tensor.detach().cpu()
    return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy(force=True)


def flatten(value):
    """The leaves of nested lists, tuples and dicts."""
    if isinstance(value, dict):
        return flatten(list(value.values()))
    return [leaf for item in value for leaf in flatten(item)] if isinstance(value, list | tuple) else [value]


def tensors_in(value):
    return [leaf for leaf in flatten(value) if isinstance(leaf, torch.Tensor | rl.Tensor)]


def significant_strides(tensor):
    """Those that decide where an element is."""
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1 and tensor.numel()]


def assert_same(ours, theirs, *, strides=False, values=True, slack=1):
    """Assert equal structure, dtypes, shapes and values. `slack` multiplies the tolerance."""
    if isinstance(theirs, list | tuple):
        assert isinstance(ours, list | tuple), f"expected a sequence, got {type(ours)}"
        assert len(ours) == len(theirs)
        assert getattr(ours, "_fields", None) == getattr(theirs, "__match_args__", None)
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_same(our_item, their_item, strides=strides, values=values, slack=slack)
    elif isinstance(theirs, torch.Tensor):
        assert isinstance(ours, rl.Tensor), f"expected a tensor, got {type(ours)}"
        assert (str(ours.dtype), tuple(ours.shape)) == (str(theirs.dtype), tuple(theirs.shape))
        if strides:
            assert significant_strides(ours) == significant_strides(theirs), (ours.stride(), theirs.stride())
        if values and theirs.dtype in TOLERANCES:
            relative, absolute = TOLERANCES[theirs.dtype]
            np.testing.assert_allclose(to_array(ours), to_array(theirs), relative * slack, absolute * slack)
        elif values:
            np.testing.assert_array_equal(to_array(ours), to_array(theirs))
    elif isinstance(theirs, float | complex):
        assert type(ours) is type(theirs)
        np.testing.assert_allclose(ours, theirs, 1e-6 * slack)
    else:
        assert repr(ours) == repr(theirs), f"ours:\n{ours}\nPyTorch's:\n{theirs}"


def compare(program, **options):
    """Run `program(torch)` with each library, from one seed. Both must return the same, or raise the same."""
    torch.manual_seed(0)
    rl.manual_seed(0)
    try:
        expected = program(torch)
    except (RuntimeError, ValueError, IndexError, TypeError, AssertionError, ArithmeticError) as error:
        with pytest.raises(type(error)):
            program(rl)
        return error
    assert_same(program(rl), expected, **options)
    return None


def agree(program, **options):
    """As `compare`, for a program that must run."""
    if error := compare(program, **options):
        raise error


def both_refuse(program):
    assert compare(program), "PyTorch accepts this program"
