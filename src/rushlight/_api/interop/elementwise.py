"""A ufunc's plain call, and `outer`."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rushlight._api.functions import result_type
from rushlight._api.interop.counterparts import Counterpart, counterpart_of, is_comparison
from rushlight._api.interop.fallback import as_tensors
from rushlight._api.interop.operands import (
    Operand,
    Out,
    apart_from,
    as_constant,
    as_mask,
    check_out,
    dims_in_order,
    has_dtype,
    is_tracked,
    numpy_dtype,
    write,
)
from rushlight._core import dtypes
from rushlight._core.limits import iinfo
from rushlight._core.ragged import first_ragged
from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Function
from rushlight._operators import aten

_LOOP_OPTIONS = frozenset({"dtype", "signature", "casting"})


def call(
    ufunc: np.ufunc,
    *operands: Operand,
    out: Sequence[Out] = (),
    where: object = True,
    order: str = "K",
    **options: object,
) -> Any:
    if ufunc.signature and where is not True:
        raise TypeError(f"{ufunc.__name__}() got an unexpected keyword argument 'where'")
    if out and is_tracked(*operands):
        operands = tuple(apart_from(out, operand) for operand in operands)
    mask = as_mask(where, (*operands, *out))
    if mask is not None and is_tracked(*operands, *out):
        mask = apart_from(out, mask)
    returned = evaluate(ufunc, operands, mask, **options)
    if not out and mask is None and order == "K":
        return returned

    pairs = list(zip(returned if ufunc.nout > 1 else [returned], out or [None] * ufunc.nout, strict=True))
    for result, target in pairs:
        check_out(result, target, options.get("casting", "same_kind"), broadcasts=not ufunc.signature)
    results = [write(result, target, mask) for result, target in pairs]
    results = [
        _laid_out(each, order) if target is None else each for each, (_, target) in zip(results, pairs, strict=True)
    ]
    return tuple(results) if ufunc.nout > 1 else results[0]


def outer(ufunc: np.ufunc, first: Operand, second: Operand, **options: Any) -> Any:
    if isinstance(first, Tensor) and isinstance(second, Tensor) and first.ndim:
        first = first[(..., *[None] * second.ndim)]
    return call(ufunc, first, second, **options)


def evaluate(ufunc: np.ufunc, operands: Sequence[Operand], mask: Tensor | None = None, **options: object) -> Any:
    """The ufunc's results, in new tensors. Outside `mask` they may hold anything."""
    counterpart = counterpart_of(ufunc)
    if counterpart and options.keys() <= _LOOP_OPTIONS and _suits_an_operator(ufunc, operands):
        with contextlib.suppress(NotImplementedError):  # An operator refuses a dtype with this error.
            return _as_operator(ufunc, counterpart, operands, mask, options)
    tensors = [each for each in (*operands, mask) if isinstance(each, Tensor)]
    if ufunc.signature is None and any(first_ragged(each.shape) is not None for each in tensors):
        return _on_packed_elements(ufunc, operands, mask, options)
    return _in_numpy(ufunc, operands, mask, options)


def _in_numpy(ufunc: np.ufunc, operands: Sequence[Operand], mask: object, options: dict[str, Any]) -> Any:
    if mask is not None:
        options = options | {"where": mask, "out": (None,) * ufunc.nout}
    return as_tensors(ufunc, operands, options)


def _on_packed_elements(ufunc: np.ufunc, operands: Sequence[Operand], mask: Any, options: dict[str, Any]) -> Any:
    """No array has a ragged shape, so NumPy is given the elements end to end."""
    given = (*operands, mask)
    tensors = aten.broadcast_tensors([each for each in given if isinstance(each, Tensor)])
    packed = (each.reshape(-1) for each in tensors)
    *flat, flat_mask = [next(packed) if isinstance(each, Tensor) else each for each in given]
    returned, shape = _in_numpy(ufunc, flat, flat_mask, options), tensors[0].shape
    return tuple(each.view(shape) for each in returned) if ufunc.nout > 1 else returned.view(shape)


def _suits_an_operator(ufunc: np.ufunc, operands: Sequence[Operand]) -> bool:
    """Numbers alone are left to NumPy, and so is the refusal of operands with too few dimensions."""
    if ufunc.signature is None:
        return any(isinstance(operand, Tensor) for operand in operands)
    cores = ufunc.signature.partition("->")[0].split("),")
    least = [core.count(",") + 1 - core.count("?") for core in cores]
    return all(isinstance(each, Tensor) and each.ndim >= count for each, count in zip(operands, least, strict=True))


def _as_operator(
    ufunc: np.ufunc, counterpart: Counterpart, operands: Sequence[Operand], mask: Tensor | None, options: dict[str, Any]
) -> Any:
    names_a_loop = options.get("dtype") is not None or options.get("signature") is not None
    is_lenient = options.get("casting", "same_kind") in ("same_kind", "unsafe")
    if counterpart.python_operator and is_lenient and not names_a_loop and (common := _promoted(operands)):
        function: Function = functools.partial(as_user_code, counterpart.python_operator)
        if any(_would_wrap(each, common) for each in operands) and is_comparison(ufunc):
            raise NotImplementedError  # NumPy compares exactly
        # Products do not promote, and a mask would give a 0-d operand the rank of the others.
        if ufunc.signature or mask is not None:
            operands = [each.to(common) if isinstance(each, Tensor) else each for each in operands]
    else:
        function, loop = counterpart.function, _loop_dtype(ufunc, operands, **options)
        beside = next(each for each in operands if isinstance(each, Tensor))
        operands = [as_constant(each, loop, beside) for each in operands]
    if mask is not None:
        # What is left out is often a zero divisor, which must not raise, nor put NaN in a gradient.
        operands = [
            aten.where(mask, each, each.new_ones(())) if isinstance(each, Tensor) else each for each in operands
        ]
    return function(*operands)


def _promoted(operands: Sequence[Operand]) -> dtypes.dtype | None:
    """The operands' common dtype by PyTorch's rules, which have none for uint32 and int64, say."""
    try:
        return result_type(operands[0], operands[-1])
    except RuntimeError:
        return None


def _would_wrap(operand: Operand, dtype: dtypes.dtype) -> bool:
    if not isinstance(operand, int) or dtype._category != dtypes.INTEGRAL:
        return False
    return not iinfo(dtype).min <= operand <= iinfo(dtype).max


def _loop_dtype(
    ufunc: np.ufunc, operands: Sequence[Operand], dtype: Any = None, signature: Any = None, casting: Any = "same_kind"
) -> dtypes.dtype:
    """The one dtype that NumPy would bring the operands to. If it has no loop for them, it raises."""
    given: list[Any] = [numpy_dtype(each.dtype) if isinstance(each, Tensor) else _weak_type(each) for each in operands]
    if dtype is not None:
        signature = (*[None] * ufunc.nin, *[dtype] * ufunc.nout)
    chosen = {} if signature is None else {"signature": signature}
    loop, *others = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout), casting=casting, **chosen)[: ufunc.nin]
    # The integer exponent of `ldexp` keeps its meaning as a float.
    if any(other != loop and (loop.kind, other.kind) != ("f", "i") for other in others) or not has_dtype(loop):
        raise NotImplementedError
    return dtypes.from_numpy(loop)


def _weak_type(number: object) -> Any:
    if isinstance(number, bool):
        return np.dtype(bool)
    return next(kind for kind in (int, float, complex) if isinstance(number, kind))


def _laid_out(result: Tensor, order: str) -> Tensor:
    dims = dims_in_order(result, order)
    return result if order in ("K", None) else result.permute(dims).contiguous().permute(dims)
