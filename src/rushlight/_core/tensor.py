"""The tensor: a storage, an offset and a layout, and its place in autograd.

Only what builds a tensor or reads its state is defined here. Operators and the other methods are bound by
`rushlight._api`, so that they can depend on this module and not it on them.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

import numpy as np

from rushlight._core import device as devices
from rushlight._core import dtypes, formats, keys, strides
from rushlight._core.errors import name_error
from rushlight._core.keys import modes
from rushlight._core.layout import NUMBER_LAYOUTS, Layout, contiguous, strided
from rushlight._core.limits import Number
from rushlight._core.shapes import Size
from rushlight._core.storage import Array, MetaStorage, Storage, UntypedStorage, WrapperStorage, as_array
from rushlight._core.subclasses import class_keys, copy_attributes, observers
from rushlight._core.tensor_methods import TensorMethods

if TYPE_CHECKING:
    from rushlight._autograd.graph import AccumulateGrad, Node
    from rushlight._autograd.saved import Tangents
    from rushlight._autograd.views import Creation, Step

_Subclass = TypeVar("_Subclass", bound="Tensor")

_KEPT_BY_ANY_LAYOUT = keys.SHARED_BY_VIEWS & ~keys.OF_LAYOUT

new = object.__new__
assign_class = vars(object)["__class__"].__set__


class Tensor(TensorMethods):
    """A multi-dimensional array of one dtype, which can record the operations on it for autograd."""

    __module__ = "rushlight"
    __slots__ = (
        "__dict__",
        "__weakref__",
        "_base",
        "_counter_",
        "_creation_",
        "_edge_",
        "_grad",
        "_keys_",
        "_layout_",
        "_leaf_",
        "_offset_",
        "_steps_",
        "_storage_",
        "_synced_",
        "_tangents_",
        "_written_",
    )

    if TYPE_CHECKING:  # `typing.get_type_hints` could not resolve these names, and has no use for them.
        # Set on every tensor.
        _storage_: Storage
        _offset_: int  # in bytes
        _layout_: Layout
        _keys_: int
        _counter_: list[Any]  # the version, in a cell that views share; None on an inference tensor
        _edge_: Node | None  # the node that the tensor's gradient goes to
        _base: Tensor | None

        # Set on a view: the version that its edge is right for, how it was made, and how to make it again.
        _synced_: int
        _creation_: Creation | None
        _steps_: Step | None

        # Set when first needed.
        _grad: Tensor | None
        _leaf_: AccumulateGrad  # The tensor's node as a leaf. It keeps the hooks while the tensor is frozen.
        _tangents_: Tangents
        _written_: tuple[
            Node | None, int
        ]  # on a view: its base's edge, and the version, after the last write through it

    _class_keys = 0  # the bits that every instance has

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        cls._class_keys = class_keys(cls, Tensor)
        for observer in tuple(observers):
            observer(cls)

    if not TYPE_CHECKING:
        __class__ = property(type, lambda self, kind: self._become(kind))

    @property
    def shape(self) -> Size:
        return self._layout_.size

    @property
    def dtype(self) -> dtypes.dtype:
        return self._layout_.dtype

    @property
    def ndim(self) -> int:
        return self._layout_.ndim

    @property
    def device(self) -> devices.device:
        place: devices.device = self._storage_.device
        return place

    @property
    def layout(self) -> formats.layout:
        return self._layout_.kind

    @property
    def is_nested(self) -> bool:
        return self._layout_.is_nested

    @property
    def itemsize(self) -> int:
        return self._layout_.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._layout_.numel * self._layout_.dtype.itemsize

    @property
    def is_cpu(self) -> bool:
        return bool(self._keys_ & keys.CPU)

    @property
    def is_meta(self) -> bool:
        return bool(self._keys_ & keys.META)

    @property
    def is_sparse(self) -> bool:
        """Whether the layout is `sparse_coo`. As in PyTorch, the compressed layouts do not count."""
        return self._layout_.kind is formats.sparse_coo

    @property
    def is_sparse_csr(self) -> bool:
        return self._layout_.kind is formats.sparse_csr

    is_cuda = is_quantized = False

    @property
    def _version(self) -> int:
        if self._counter_ is None:
            raise RuntimeError("an inference tensor has no version counter")
        version: int = self._counter_[0]
        return version

    @overload
    def size(self, dim: None = None) -> Size: ...
    @overload
    def size(self, dim: int) -> int: ...
    def size(self, dim: int | None = None) -> Size | int:
        """The shape, or the size of one dimension."""
        return self._layout_.size if dim is None else _pick("size", self._layout_.size, dim)

    @overload
    def stride(self, dim: None = None) -> tuple[int, ...]: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> tuple[int, ...] | int:
        """The distance in elements between neighbours along each dimension, or along one."""
        return self._layout_.strides if dim is None else _pick("stride", self._layout_.strides, dim)

    def storage_offset(self) -> int:
        """The place of the first element in the storage, in elements."""
        return self._offset_ // self._layout_.dtype.itemsize

    def dim(self) -> int:
        """The number of dimensions."""
        return self._layout_.ndim

    def numel(self) -> int:
        """The number of elements."""
        return self._layout_.numel

    ndimension, nelement = dim, numel

    def element_size(self) -> int:
        """The size of one element in bytes."""
        return self._layout_.dtype.itemsize

    def is_contiguous(self, memory_format: formats.memory_format = formats.contiguous_format) -> bool:
        """Whether the elements lie without gaps, in the order of `memory_format`."""
        if type(memory_format) is not formats.memory_format:
            raise TypeError(f"is_contiguous(): expected a memory format, but got {type(memory_format).__name__}")
        return strides.has_format(self._layout_, memory_format)

    def is_floating_point(self) -> bool:
        """Whether the dtype is a real floating-point one."""
        return self._layout_.dtype.is_floating_point

    def is_complex(self) -> bool:
        """Whether the dtype is a complex one."""
        return self._layout_.dtype.is_complex

    def is_signed(self) -> bool:
        """Whether the dtype has negative values."""
        return self._layout_.dtype.is_signed

    def is_conj(self) -> bool:
        """Whether the elements are read as the conjugates of what the memory holds."""
        return bool(self._keys_ & keys.CONJUGATE)

    def is_neg(self) -> bool:
        """Whether the elements are read as the negatives of what the memory holds."""
        return bool(self._keys_ & keys.NEGATIVE)

    def is_inference(self) -> bool:
        """Whether the tensor was made under `inference_mode`."""
        return bool(self._keys_ & keys.INFERENCE)

    def is_set_to(self, tensor: Tensor) -> bool:
        """Whether both have the same storage, offset, shape and strides."""
        checked_tensor("is_set_to", tensor)
        place = (self._storage_, self._offset_, self.shape, self.stride())
        return place == (tensor._storage_, tensor._offset_, tensor.shape, tensor.stride())

    def _is_view(self) -> bool:
        return self._base is not None

    def data_ptr(self) -> int:
        """The address of the first element."""
        if self._keys_ & keys.MAPPED or type(self._storage_) is Storage:
            self._storage_.memory  # noqa: B018  (it refuses, or does the work that was put off)
        return self._storage_.address + self._offset_ if self._layout_.numel else 0

    def untyped_storage(self) -> UntypedStorage:
        """The bytes behind the tensor."""
        return UntypedStorage(self._storage_, self._keys_ & (keys.BACKENDS | keys.FOREIGN | keys.MAPPED))

    def __len__(self) -> int:
        if not self._layout_.ndim:
            raise TypeError("len() of a 0-d tensor")
        return self._layout_.shape[0]

    __hash__ = object.__hash__


def _pick(name: str, values: tuple[int, ...], dim: int) -> int:
    try:
        if type(dim) is not bool:
            return tuple.__getitem__(values, operator.index(dim))
    except IndexError as error:
        allowed = f"to be in range of [{-len(values)}, {len(values) - 1}]" if values else "none for a 0-d tensor"
        error.args = (f"Dimension out of range (expected {allowed}, but got {dim})",)
        name_error(error, name, is_helper=True)
        raise
    except TypeError:
        pass
    raise TypeError(f"{name}(): expected dim to be an int, but got {type(dim).__name__}")


def checked_tensor(name: str, value: object) -> Tensor:
    """An argument of the function `name`, which has no schema to check it."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{name}(): expected a Tensor, but got {type(value).__name__}")
    return value


def make_tensor(storage: Any, offset: int, layout: Layout, tensor_keys: int = keys.CPU) -> Tensor:
    """A tensor with no history and a version of its own, unless it is an inference tensor."""
    tensor = new(Tensor)
    tensor._storage_, tensor._offset_, tensor._layout_ = storage, offset, layout
    tensor._edge_ = tensor._base = None
    if modes.keys & keys.INFERENCE_MODE:
        tensor_keys |= keys.INFERENCE
    tensor._keys_ = tensor_keys & ~keys.OF_LAYOUT | layout.keys
    tensor._counter_ = None if tensor_keys & keys.INFERENCE else [0]  # type: ignore[assignment]
    return tensor


def inlined_construction(name: str, storage: str, offset: str, layout: str, key_set: str, counter: str) -> list[str]:
    """The lines that build a tensor in generated code, where a call of `make_tensor` would cost too much."""
    return [
        f"{name} = new(Tensor)",
        f"{name}._storage_ = {storage}",
        f"{name}._offset_ = {offset}",
        f"{name}._layout_ = {layout}",
        f"{name}._keys_ = {key_set}",
        f"{name}._counter_ = {counter}",
        f"{name}._edge_ = {name}._base = None",
    ]


def untracked_alias(source: Tensor, kind: type[Tensor] | None = None) -> Tensor:
    """A tensor on the same elements and with the same version, but with no history and no base.

    By default it is a plain one, unless the source has a `__torch_dispatch__`, without which it would mean nothing.
    """
    if kind is None and source._keys_ & keys.DISPATCHER:
        return alias_in_kind(source)
    tensor = new(kind or Tensor)
    tensor._storage_, tensor._offset_, tensor._layout_ = source._storage_, source._offset_, source._layout_
    tensor._keys_, tensor._counter_ = source._keys_ & keys.SHARED_BY_VIEWS | tensor._class_keys, source._counter_
    tensor._edge_ = tensor._base = None
    return tensor


def alias_with_history(source: Tensor) -> Tensor:
    """A tensor on the same elements, with the same version and edge. It is no view, so that edge stays as it is."""
    tensor = new(Tensor)
    tensor._storage_ = source._storage_
    tensor._offset_ = source._offset_
    tensor._layout_ = source._layout_
    tensor._keys_ = source._keys_ & ~keys.VIEW
    tensor._counter_ = source._counter_
    tensor._edge_ = source._edge_
    tensor._base = None
    return tensor


def take_over(source: Tensor, kind: type[_Subclass]) -> _Subclass:
    """An instance of `kind` with the source's place in autograd. A source that was no view becomes one of it."""
    tensor = new(kind)
    tensor._storage_, tensor._offset_, tensor._layout_ = source._storage_, source._offset_, source._layout_
    tensor._keys_ = source._keys_ & ~keys.OF_CLASS | kind._class_keys
    tensor._counter_, tensor._edge_, tensor._base = source._counter_, source._edge_, source._base
    if source._base is not None:
        tensor._synced_, tensor._creation_, tensor._steps_ = source._synced_, source._creation_, source._steps_
    elif source._counter_ is not None:
        source._base, source._synced_ = tensor, -1
        source._creation_ = source._steps_ = None
        source._keys_ |= keys.VIEW
    return tensor


def is_wrapper(tensor: Tensor) -> bool:
    return isinstance(tensor._storage_, WrapperStorage)


def elements_of(tensor: Tensor) -> Tensor:
    """The strided tensor whose memory holds the elements: the tensor itself, or a part of its composite storage."""
    return tensor if tensor._layout_.has_strides else cast("Any", tensor._storage_).values


def lies_in(view: Tensor, base: Tensor) -> bool:
    """Whether their elements are in one storage."""
    if view._storage_ is not base._storage_ and (view._keys_ | base._keys_) & keys.MAPPED:
        return getattr(view._storage_, "root", view._storage_) is getattr(base._storage_, "root", base._storage_)
    return view._storage_ is base._storage_ or elements_of(view)._storage_ is elements_of(base)._storage_


def alias_in_kind(source: Tensor) -> Tensor:
    """An untracked alias with the source's class and attributes."""
    tensor = untracked_alias(source, type(source))
    copy_attributes(source, tensor, Tensor)
    return tensor


def relaid(source: Tensor, layout: Layout, shift: int = 0) -> Tensor:
    """An untracked alias that reads the storage with another layout, from `shift` bytes further on."""
    tensor = new(Tensor)
    tensor._storage_, tensor._offset_, tensor._layout_ = source._storage_, source._offset_ + shift, layout
    tensor._keys_, tensor._counter_ = source._keys_ & _KEPT_BY_ANY_LAYOUT | layout.keys, source._counter_
    tensor._edge_ = tensor._base = None
    return tensor


def without_data(tensor: Tensor) -> Tensor:
    """A tensor on the meta device that lies as this one does, in a storage of the same size."""
    tensor_keys = keys.META | tensor._keys_ & keys.LAZY_BITS
    return make_tensor(MetaStorage(tensor._storage_.nbytes), tensor._offset_, tensor._layout_, tensor_keys)


def array_of(tensor: Tensor) -> Array:
    """The memory as it lies, whatever the tensor's conjugate and negative bits say."""
    return as_array(tensor._storage_, tensor._offset_, tensor._layout_)


def adopt(array: Array) -> Tensor:
    """A contiguous tensor on the memory of an array that nothing else will use."""
    array = np.asarray(array, order="C")
    return make_tensor(Storage.borrow(array), 0, contiguous(array.shape, dtypes.from_numpy(array.dtype)))


def share(array: Array) -> Tensor:
    """A tensor on the memory of someone else's array, whose strides are whole elements."""
    element_strides = tuple(stride // array.itemsize for stride in array.strides)
    layout = strided(array.shape, element_strides, dtypes.from_numpy(array.dtype))
    return make_tensor(Storage.borrow(array), -layout.low, layout, keys.CPU | keys.FOREIGN)


def wrap_number(number: Number) -> Tensor:
    """A 0-d tensor that takes part in type promotion as the Python number would."""
    layout = NUMBER_LAYOUTS[type(number)]
    return make_tensor(Storage.borrow(np.array(number, dtypes.to_numpy(layout.dtype))), 0, layout)
