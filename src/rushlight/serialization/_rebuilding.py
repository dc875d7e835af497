"""The functions that a checkpoint calls to make its tensors.

Files hold their arguments, so no signature here may ever change. Every argument may be hostile.
"""

from __future__ import annotations

from types import MemberDescriptorType
from typing import Any

from rushlight._api.subclassing import leaf_of
from rushlight._core import dtypes, formats, keys
from rushlight._core.device import device, meta
from rushlight._core.layout import Layout, strided
from rushlight._core.storage import UntypedStorage, check_within
from rushlight._core.subclasses import class_keys
from rushlight._core.tensor import Tensor, make_tensor
from rushlight._operators import aten
from rushlight.nn.parameter import Parameter
from rushlight.serialization import _device_tensors, _nested, _sparse
from rushlight.serialization._errors import CorruptCheckpointError, expect, expect_count, expect_counts, quoted
from rushlight.serialization._storages import LoadedStorage, mapped_device

LAZY_BITS = {"conj": keys.CONJUGATE, "neg": keys.NEGATIVE}


def tensor_v1(storage: object, offset: object, shape: object, strides: object) -> Tensor:
    """The first releases had no scalars, and gave an empty tensor no dimensions."""
    if not expect_counts(shape, "a tensor's sizes") and not expect(storage, LoadedStorage, "a tensor's storage").size():
        shape, strides = (0,), (1,)
    return tensor_v2(storage, offset, shape, strides, False, None)


def tensor_v2(
    storage: object,
    offset: object,
    shape: object,
    strides: object,
    requires_grad: object,
    hooks: object,
    bits: object = None,
) -> Tensor:
    dtype = expect(storage, LoadedStorage, "a tensor's storage").dtype
    return tensor_v3(storage, offset, shape, strides, requires_grad, hooks, dtype, bits)


def tensor_v3(
    storage: object,
    offset: object,
    shape: object,
    strides: object,
    requires_grad: object,
    hooks: object,
    dtype: object,
    bits: object = None,
) -> Tensor:
    memory, layout = expect(storage, UntypedStorage, "a tensor's storage"), _layout(shape, strides, dtype)
    start = expect_count(expect_count(offset, "a tensor's offset") * layout.dtype.itemsize, "a tensor's offset")
    try:
        check_within(layout, start, memory.nbytes())
    except RuntimeError as error:
        raise CorruptCheckpointError(str(error)) from None
    tensor = make_tensor(memory._storage_, start, layout, memory._keys_ | _lazy_bits(bits, layout.dtype))
    return tensor.requires_grad_(expect(requires_grad, bool, "requires_grad"))


def meta_tensor(dtype: object, shape: object, strides: object, requires_grad: object) -> Tensor:
    layout = _layout(shape, strides, dtype)
    tensor = aten.empty_strided(layout.shape, layout.strides, dtype=layout.dtype, device="meta")
    return tensor.requires_grad_(expect(requires_grad, bool, "requires_grad"))


def wrapper(
    kind: Any,
    dtype: object,
    shape: object,
    strides: object,
    offset: object,
    layout: object,
    place: object,
    requires_grad: object,
) -> Tensor:
    """A wrapper subclass, whose elements come with its state."""
    if not (issubclass(expect(kind, type, "a tensor's class"), Tensor) and class_keys(kind, Tensor) & keys.DISPATCHER):
        raise CorruptCheckpointError(f"{kind.__name__} is not a class of wrapper tensors")
    own, where = _layout(shape, strides, dtype), expect(place, device, "a tensor's device")
    if where != meta:  # it goes where the tensors in its state go, and those on meta stay there
        where = mapped_device(str(where))
    return Tensor._make_wrapper_subclass(  # type: ignore[no-any-return]
        kind,
        own.shape,
        own.strides,
        expect_count(offset, "a tensor's offset"),
        dtype=own.dtype,
        layout=expect(layout, formats.layout, "a tensor's layout"),
        device=where,
        requires_grad=expect(requires_grad, bool, "requires_grad"),
    )


_TENSOR_MAKERS = (
    tensor_v1,
    tensor_v2,
    tensor_v3,
    meta_tensor,
    wrapper,
    _device_tensors.from_array,
    _device_tensors.from_cpu_tensor,
    _nested.from_parts,
    _nested.from_strided,
    _nested.from_jagged,
    _sparse.from_parts,
)


def parameter(data: object, requires_grad: object, hooks: object) -> Tensor:
    return Parameter(expect(data, Tensor, "a parameter's data"), expect(requires_grad, bool, "requires_grad"))


def parameter_with_state(data: object, requires_grad: object, hooks: object, state: object) -> Tensor:
    made = parameter(data, requires_grad, hooks)
    restore_state(made, state)
    return made


def subclass_v1(rebuild: object, kind: object, arguments: object, attributes: object) -> Tensor:
    """A tensor that has a class of its own, from before a class could choose its state."""
    made = _of_class(rebuild, kind, arguments)
    vars(made).update(_by_name(attributes))
    return made


def subclass_v2(rebuild: object, kind: object, arguments: object, state: object) -> Tensor:
    """A tensor that has a class of its own, or attributes."""
    made = _of_class(rebuild, kind, arguments)
    restore_state(made, None if rebuild is _nested.from_jagged else state)  # that state only repeats the arguments
    return made


def _of_class(rebuild: Any, kind: Any, arguments: object) -> Tensor:
    if not any(rebuild is each for each in _TENSOR_MAKERS):
        raise CorruptCheckpointError("a tensor is to be made by something that makes none")
    if not issubclass(expect(kind, type, "a tensor's class"), Tensor):
        raise CorruptCheckpointError(f"{kind.__name__} is not a class of tensors")
    plain = rebuild(*expect(arguments, tuple, "a tensor's description"))
    if rebuild is wrapper and type(plain) is not kind:
        raise CorruptCheckpointError(f"a {type(plain).__name__} has no elements to make a {kind.__name__} of")
    made: Tensor = leaf_of(plain, kind, plain.requires_grad)
    return made


def no_backend() -> None:
    """The modules of early releases have an attribute for their kernels, which is saved as a call of this."""


def layout_named(name: object) -> formats.layout:
    text = expect(name, str, "a layout's name")
    found = vars(formats).get(text.removeprefix("torch."))
    if not isinstance(found, formats.layout):
        raise NotImplementedError(f"load(): the checkpoint needs the layout {quoted(text)}, which rushlight lacks")
    return found


def has_positional_state(target: object, state: object) -> bool:
    """Whether this is how early releases pickled a tensor: made empty, and then filled from a tuple."""
    is_tensor = isinstance(target, Tensor) and not hasattr(type(target), "__setstate__")
    return is_tensor and isinstance(state, tuple) and len(state) in (3, 4, 5)


def _restore_positional_state(target: Tensor, state: tuple[object, ...]) -> None:
    """A gradient and hooks are dropped, as `save` drops them today."""
    data: object = None
    match state:
        case (storage, offset, shape, strides):
            data, requires_grad = tensor_v1(storage, offset, shape, strides), target.requires_grad
        case (data, _grad, _hooks, requires_grad, _is_volatile):
            expect(data, Tensor, "a variable's data")
        case (requires_grad, _is_volatile, _hooks):
            pass
    if isinstance(data, Tensor):
        target.requires_grad = False  # or integers could not be assigned
        target.data = data
    target.requires_grad = expect(requires_grad, bool, "requires_grad")


def restore_state(target: object, state: Any) -> None:
    """What `pickle` does with an object's state, but it runs no property, and reaches no slot of `Tensor` itself."""
    kind: Any = type(target)
    if hasattr(kind, "__setstate__"):
        kind.__setstate__(target, state)
        return
    if isinstance(target, Tensor) and has_positional_state(target, state):
        _restore_positional_state(target, state)
        return
    attributes, slots = state if isinstance(state, tuple) and len(state) == 2 else (state, None)
    if attributes := _by_name(attributes):
        vars(target).update(attributes)
    for name, value in _by_name(slots).items():
        slot = getattr(kind, name, None)
        if not isinstance(slot, MemberDescriptorType) or slot.__objclass__ in Tensor.__mro__:
            raise CorruptCheckpointError(f"{kind.__name__} has no slot {quoted(name)} to restore")
        slot.__set__(target, value)


def _by_name(attributes: object) -> dict[str, Any]:
    items = () if attributes is None else dict.items(expect(attributes, dict, "an object's state"))
    return {expect(name, str, "an attribute's name"): value for name, value in items}


def _layout(shape: object, strides: object, dtype: object) -> Layout:
    sizes, steps = expect_counts(shape, "a tensor's sizes"), expect_counts(strides, "a tensor's strides")
    if len(sizes) != len(steps):
        raise CorruptCheckpointError(f"a tensor has {len(sizes)} sizes but {len(steps)} strides")
    return strided(sizes, steps, expect(dtype, dtypes.dtype, "a tensor's dtype"))


def _lazy_bits(bits: object, dtype: dtypes.dtype) -> int:
    """Other marks are a device's notes to itself, which mean nothing on any other."""
    marks = [name for name, is_set in _by_name(bits).items() if expect(is_set, bool, "a tensor's mark")]
    if "conj" in marks and not dtype.is_complex:
        raise CorruptCheckpointError(f"a tensor of dtype {dtype} cannot be marked as conjugated")
    return sum(LAZY_BITS.get(name, 0) for name in marks)
