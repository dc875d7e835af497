"""PyTorch's OpInfo database as a source of sample calls, for either library."""

import functools
import types
import warnings

import torch
from torch.testing._internal import common_utils
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo import core

import rushlight as rl
from tests.operators.differences import reason_to_leave_out
from tests.support.depth import by_depth
from tests.support.oracle import to_rushlight

# It searches the stack for a unittest case at every call, which took a third of the suite's time.
common_utils.extract_test_fn = core.extract_test_fn = lambda: None

ENTRIES = {entry.full_name: entry for entry in op_db if not reason_to_leave_out(entry.name)}
DTYPES = (torch.float32, torch.float64, torch.complex128, torch.int64, torch.bool, torch.float16, torch.bfloat16)
SEED = 42  # the one that the database's wrappers set, so that forms called without them draw the same numbers

# How many of an entry's samples run, evenly spaced.
MOST_SAMPLES, MOST_IN_FLOAT32 = by_depth((4, 24), (None, None))


def supported_dtypes(entry):
    left_out = torch.float16 if entry.name in ("complex", "view_as_complex") else None  # there is no complex32
    device = "cpu" if entry.supported_dtypes("cpu") else "cuda"  # a variant meant for GPUs has samples all the same
    return [dtype for dtype in DTYPES if entry.supports_dtype(dtype, device) and dtype is not left_out]


def samples(entry, dtype, *, requires_grad=False, most=MOST_SAMPLES):
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = list(entry.sample_inputs("cpu", dtype, requires_grad=requires_grad))
    return [
        sample.transform(_without_stale_view) if _has_stale_view(sample) else sample for sample in spaced(found, most)
    ]


def _is_stale_view(value):
    """PyTorch calls a view a leaf if its base came to require grad afterwards, and gives it no gradient."""
    return isinstance(value, torch.Tensor) and value.is_leaf and value._base is not None and value._base.requires_grad


def _has_stale_view(sample):
    return any(map(_is_stale_view, sample.kwargs.values()))


def _without_stale_view(value):
    return value.detach().requires_grad_() if _is_stale_view(value) else value


def spaced(items, most):
    if most is None or len(items) <= most:
        return items
    return [items[index * (len(items) - 1) // (most - 1)] for index in range(most)]


def call_of(sample):
    """The sample as `(args, kwargs)`."""
    return (sample.input, *sample.args), dict(sample.kwargs)


def our_function(entry, reseeds=True):
    """What in rushlight stands for the entry's function."""
    if isinstance(entry.op, types.FunctionType) and entry.op.__module__.startswith("torch.testing"):
        return _with_rushlight(entry.op, reseeds)
    if entry.op is getattr(torch.Tensor, entry.name, None):  # `cfloat` is a dtype as well as a method
        return getattr(rl.Tensor, entry.name)
    try:
        return functools.reduce(getattr, entry.name.split("."), rl)
    except AttributeError:
        if hasattr(rl.Tensor, entry.name):
            return getattr(rl.Tensor, entry.name)
        return getattr(rl.ops.aten, entry.name)


def our_wrapper(entry):
    """The entry's `gradcheck_wrapper`, for rushlight's tensors."""
    return _with_rushlight(entry.gradcheck_wrapper, reseeds=True)


def _with_rushlight(function, reseeds):
    """One of the database's small wrappers, with `torch` meaning rushlight."""

    def seeded(inner, *args, **kwargs):
        if reseeds:
            rl.manual_seed(SEED)
        return inner(*args, **kwargs)

    names = {**function.__globals__, "torch": rl, "wrapper_set_seed": seeded}
    for name in set(function.__code__.co_names) & set(names):
        if isinstance(names[name], types.FunctionType) and names[name].__module__.startswith("torch.testing"):
            names[name] = _with_rushlight(names[name], reseeds)
    twin = types.FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def run(function, call):
    """Call either library's function, from the same seed."""
    torch.manual_seed(SEED)
    rl.manual_seed(SEED)
    args, kwargs = call
    with warnings.catch_warnings():
        for category in (UserWarning, FutureWarning, DeprecationWarning):
            warnings.simplefilter("ignore", category)
        return function(*args, **kwargs)


def both_calls(sample):
    """The sample for rushlight, and for PyTorch."""
    call = call_of(sample)
    return to_rushlight(call), call
