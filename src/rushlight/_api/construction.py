"""Tensors from Python data and NumPy arrays."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from rushlight._core import dtypes, keys
from rushlight._core.device import device as Device
from rushlight._core.device import get_default_device
from rushlight._core.dtypes import dtype as DType
from rushlight._core.layout import MOST_DIMS
from rushlight._core.levels import listeners
from rushlight._core.limits import check_fits
from rushlight._core.promotion import promote_types
from rushlight._core.shapes import Size
from rushlight._core.storage import Array, Storage, UntypedStorage
from rushlight._core.subclasses import no_torch_function
from rushlight._core.tensor import Tensor, adopt, make_tensor, share
from rushlight._dispatch.overrides import shown_to_modes
from rushlight._operators import aten

_PLAIN_NUMBERS = frozenset(dtypes.OF_PYTHON_TYPE)


@shown_to_modes
def tensor(
    data: object,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new leaf tensor with a copy of `data`: a number, nested sequences, an array or a tensor.

    - `dtype`: by default that of an array or a tensor. Python's floats give the default dtype, and its ints int64.
    - `device`: where the result is made.
    - `requires_grad`: whether operations on the result are recorded for autograd.
    """
    if isinstance(data, Tensor):
        with no_torch_function():
            made = Tensor.to(Tensor.detach(data), device, dtype, copy=True)
    else:
        made = _from_python(data, _as_dtype(dtype)).to(device or get_default_device())
    return made.requires_grad_(requires_grad)


@shown_to_modes
def as_tensor(data: object, dtype: DType | None = None, device: Device | str | None = None) -> Tensor:
    """`data` as a tensor. A tensor's history and memory, or an ndarray's memory, are shared where they can be."""
    if isinstance(data, np.ndarray) and not obstacle_to_sharing(data):
        data, device = share(data), device or get_default_device()
    return Tensor.to(data, device, dtype) if isinstance(data, Tensor) else tensor(data, dtype=dtype, device=device)


def from_numpy(ndarray: Array, /) -> Tensor:
    """A tensor on an array's own memory. If the array is read-only, the first write moves the tensor to a copy."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy(): expected an ndarray, but got {type(ndarray).__name__}")
    if obstacle := obstacle_to_sharing(ndarray):
        raise ValueError(f"from_numpy(): the array cannot be shared, because {obstacle}; tensor() copies it")
    return share(ndarray)


def from_data_or_sizes(name: str, given: tuple[Any, ...], dtype: DType, device: Device | str | None) -> Tensor:
    """What the older constructors do: copy a sequence, alias a tensor or storage, or allocate for these sizes."""
    first = given[0] if len(given) == 1 else None
    if isinstance(first, Tensor):
        if first.dtype is not dtype:
            raise TypeError(f"{name}(): expected a tensor of dtype {dtype}, but got {first.dtype}; use to()")
        return aten.alias(first)
    if isinstance(first, UntypedStorage):
        return aten.empty(0, dtype=dtype, device=first.device).set_(first)
    if first is None or isinstance(first, Size | numbers.Integral):
        return aten.empty(*given or (0,), dtype=dtype, device=device)
    if isinstance(first, numbers.Number):
        raise TypeError(f"{name}(): expected a sequence or sizes, but got {type(first).__name__}; use tensor()")
    return tensor(first, dtype=dtype, device=device)


def obstacle_to_sharing(array: Array) -> str:
    """Why no tensor can lie on the array's memory, or nothing if one can."""
    size = dtypes.from_numpy(array.dtype).itemsize
    if not array.dtype.isnative:
        return "its byte order is not the machine's"
    if array.size and any(
        stride % size for length, stride in zip(array.shape, array.strides, strict=True) if length > 1
    ):
        return "its strides are not a multiple of its element size"
    return "" if array.flags.aligned else "it is not aligned in memory"


def _as_dtype(given: Any) -> DType | None:
    found = dtypes.OF_PYTHON_TYPE.get(given) if isinstance(given, type) else given
    if given is not None and not isinstance(found, DType):
        raise TypeError(f"tensor(): expected dtype to be a rushlight dtype, but got {given!r}")
    return found


def _noted(made: Tensor) -> Tensor:
    if keys.modes.levels:
        for level in listeners():
            level.after_literal(made)
    return made


def _from_python(data: object, dtype: DType | None) -> Tensor:
    data = unwrapped(data)
    if isinstance(data, np.ndarray | np.generic):
        order: Any = "C" if 0 in data.strides else "K"  # NumPy would make a broadcast dimension the innermost
        native = np.array(data, dtypes.to_numpy(dtypes.from_numpy(data.dtype)), order=order)
        made = make_tensor(Storage.borrow(native), 0, share(native)._layout_) if native.size else adopt(native)
        return _noted(made).to(dtype) if dtype else _noted(made)

    found: set[Any] = set()
    plain = _plain(data, found, 0)
    kinds = [each if isinstance(each, DType) else dtypes.of_number(each) for each in found]
    inferred = kinds.pop() if kinds else dtypes.get_default_dtype()
    for kind in kinds if dtype is None else ():
        inferred = promote_types(inferred, kind)
    dtype = dtype or inferred
    try:
        exact = np.array(plain)
    except ValueError:
        raise ValueError(
            "tensor(): expected sequences of the same length at each depth; nested.nested_tensor() takes others"
        ) from None
    if exact.dtype.kind == "c" and dtype._category not in (dtypes.COMPLEX, dtypes.BOOLEAN):
        raise TypeError(f"tensor(): a complex number cannot be converted to {dtype}")
    if dtype._category == dtypes.INTEGRAL and exact.size:
        # NumPy rounds integers to floats when they are beside floats, or past int64.
        if exact.dtype.kind == "f" and int in found and np.isfinite(exact).all():
            exact = np.array(plain, object)
        for extreme in (exact.min(), exact.max()):
            _check_element(extreme.item() if isinstance(extreme, np.generic) else extreme, dtype)
    with np.errstate(all="ignore"):
        return _noted(adopt(exact.astype(dtypes.to_numpy(dtype), copy=False)))


def offers_array(data: object) -> bool:
    """Whether `data` is no array or tensor itself, but gives NumPy an array when it is asked."""
    has_protocol = hasattr(data, "__array__") or hasattr(data, "__array_interface__")
    return has_protocol and not isinstance(data, Tensor | np.ndarray | np.generic)


def unwrapped(data: object) -> Any:
    """`data`, or the array that it offers to NumPy, as an image does. Iterating over a data frame gives its labels."""
    if not offers_array(data):
        return data
    array = np.asarray(data)
    return array.tolist() if array.dtype == object and array.ndim else array


def _check_element(number: Any, dtype: DType) -> None:
    try:
        check_fits(number, dtype)
    except RuntimeError as error:
        is_past_int64 = isinstance(number, int) and not -(2**63) <= number < 2**63
        raise (ValueError if is_past_int64 else RuntimeError)(f"tensor(): {error}") from None


def _plain(data: object, found: set[Any], depth: int) -> Any:
    """`data` as what NumPy reads, with the types of its numbers added to `found`."""
    if type(data) in _PLAIN_NUMBERS:
        found.add(type(data))
        return data
    if isinstance(data, Tensor):
        found.add(data.dtype)
        if data.numel() != 1:
            raise ValueError("tensor(): only one element tensors can be converted to Python scalars; use stack()")
        return data.item()
    if isinstance(data := unwrapped(data), np.ndarray | np.generic):
        found.add(dtypes.from_numpy(data.dtype))
        return data
    for kind, abstract in ((int, numbers.Integral), (float, numbers.Real), (complex, numbers.Complex)):
        if isinstance(data, abstract):
            return _plain(kind(data), found, depth)  # type: ignore[arg-type, call-overload]
    if isinstance(data, str | bytes):
        raise (ValueError if depth else TypeError)(f"tensor(): expected numbers, but got {type(data).__name__}")
    if isinstance(data, dict) or not (hasattr(data, "__len__") and hasattr(data, "__getitem__")):
        raise RuntimeError(f"tensor(): could not infer dtype of {type(data).__name__}")
    if depth == MOST_DIMS:
        raise ValueError(f"tensor(): too many dimensions; the most is {MOST_DIMS}")
    try:
        data = data if isinstance(data, list | tuple) else list(data)
    except MemoryError:
        raise RuntimeError(f"tensor(): can't allocate memory for {len(data)} elements") from None
    types = set(map(type, data))
    if types <= _PLAIN_NUMBERS:
        found |= types
        return data
    return [_plain(item, found, depth + 1) for item in data]


def __getattr__(name: str) -> Any:
    """Pickles look for `_rebuild` in this module, which the one that defines it imports."""
    if name != "_rebuild":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rushlight._api.copying import _rebuild

    return _rebuild
