"""Holds a function in half precision to the same function of the same numbers in float64."""

import numpy as np

import rushlight as rl
from tests.support.oracle import tensors_in

REFUSALS = (RuntimeError, ValueError, IndexError, TypeError, AssertionError)


def map_floats(function, value):
    if isinstance(value, dict):
        return {key: map_floats(function, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_floats(function, item) for item in value)
    return function(value) if isinstance(value, rl.Tensor) and value.is_floating_point() else value


def _values(tensor):
    return tensor.detach().cpu().double().numpy()


def _run(function, call, half, dtype, differentiates):
    """The floating-point results and gradients in `dtype`, and whether a rounded result was saved for backward."""
    args, kwargs = map_floats(lambda each: each.detach().to(half).to(dtype, copy=True), call)
    inputs = [each.requires_grad_() for each in tensors_in([args, kwargs]) if differentiates(each)]
    saved = []
    rl.manual_seed(0)
    with rl.autograd.graph.saved_tensors_hooks(lambda each: (saved.append(each), each)[1], lambda each: each):
        results = [each for each in tensors_in(function(*args, **kwargs)) if each.is_floating_point()]
    outputs = [each for each in results if each.requires_grad]
    if not outputs:
        return results, [], False
    numbers = rl.Generator().manual_seed(1)
    upstream = [rl.randn(each.shape, generator=numbers).to(half).to(each) for each in outputs]
    grads = rl.autograd.grad(outputs, inputs, upstream, materialize_grads=True)
    storages = {each.untyped_storage() for each in outputs} - {each.untyped_storage() for each in inputs}
    return results, grads, any(each.untyped_storage() in storages for each in saved)


def _assert_rounded_once(what, found, single, exact, half, slack=0):
    """The error may be half a step of `half`, and what float32 itself loses; `slack` more steps of the largest."""
    found, single, exact, limits = _values(found), _values(single), _values(exact), rl.finfo(half)
    is_plain = np.isfinite(exact) & np.isfinite(single) & (np.abs(exact) < limits.max * (1 - limits.eps))
    if not is_plain.any():
        return
    found, single, exact = found[is_plain], single[is_plain], exact[is_plain]
    largest = np.abs(exact).max()
    step = limits.eps * 2 ** np.floor(np.log2(np.maximum(np.abs(exact), limits.tiny)))
    allowed = 0.51 * step + 4 * np.abs(single - exact).max() + 1e-6 * largest + slack * limits.eps * max(largest, 1)
    worst = np.nan_to_num(np.abs(found - exact) / allowed, nan=np.inf).argmax()
    assert abs(found[worst] - exact[worst]) <= allowed[worst], (
        f"{what} in {half}: {found[worst]} where float64 gives {exact[worst]}, of at most {largest}"
    )


def check_rounded_once(function, call, half, differentiates=rl.Tensor.is_floating_point):
    """Whether the call ran. Its results and gradients must be those of float64, rounded once."""
    try:
        exact, single = (_run(function, call, half, each, differentiates) for each in (rl.float64, rl.float32))
        found = _run(function, call, half, half, lambda tensor: False)
    except REFUSALS:
        return False
    found = _run(function, call, half, half, differentiates) if exact[1] else found
    for each in zip(found[0], single[0], exact[0], strict=True):
        if each[0].shape == each[2].shape:
            _assert_rounded_once("a result", *each, half)
    # A derivative that is written in terms of the result can only see it rounded.
    if found[2] and not all(each.isfinite().all() for each in found[0]):
        return True
    for each in zip(found[1], single[1], exact[1], strict=True):
        _assert_rounded_once("a gradient", *each, half, slack=8 if found[2] else 0)
    return True
