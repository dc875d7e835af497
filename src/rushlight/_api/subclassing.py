"""The methods by which a subclass of Tensor is made, and takes part in operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from rushlight._api.autograd_methods import AutogradMethods
from rushlight._api.numpy_methods import NumpyMethods
from rushlight._core import dtypes, formats, keys
from rushlight._core.device import backend_key, canonical
from rushlight._core.device import device as Device
from rushlight._core.keys import modes, with_keys
from rushlight._core.layout import strided
from rushlight._core.levels import note_alias
from rushlight._core.storage import WrapperStorage
from rushlight._core.strides import in_format
from rushlight._core.subclasses import class_keys, no_torch_function, shield_members
from rushlight._core.tensor import Tensor, assign_class, checked_tensor, is_wrapper, make_tensor, untracked_alias
from rushlight._dispatch.overrides import default_tensor_wrap, default_torch_function, successor
from rushlight._operators import aten

_Subclass = TypeVar("_Subclass", bound=Tensor)


def _prepared(kind: type[_Subclass]) -> type[_Subclass]:
    """A class is complete by its first instance, and not by `__init_subclass__`, after which decorators add to it."""
    made: Any = kind
    if made._last_prepared is not kind:
        shield_members(kind, Tensor, hooks={*vars(SubclassMethods), *vars(NumpyMethods), "numpy"})
        kind._class_keys = class_keys(kind, Tensor) if kind is not Tensor else 0
        made._last_prepared = kind
    return kind


def leaf_of(source: Tensor, kind: type[_Subclass], requires_grad: bool) -> _Subclass:
    """A leaf of class `kind` on the same elements. It has no attributes yet, so its hooks are shown nothing."""
    made: Any = note_alias(untracked_alias(source, _prepared(kind)))
    return AutogradMethods.requires_grad_(made, requires_grad)  # type: ignore[no-any-return]


class SubclassMethods(Tensor):
    __slots__ = ()

    _last_prepared = None  # the class itself, or else the ancestor that it inherits this from

    __torch_function__ = classmethod(default_torch_function)
    __tensor_wrap__ = default_tensor_wrap

    def _become(self, kind: type[Tensor]) -> None:
        assign_class(self, kind)
        self._keys_ = self._keys_ & ~keys.OF_CLASS | _prepared(kind)._class_keys

    @classmethod
    def __torch_dispatch__(
        cls, func: Any, types: tuple[type, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        """Override it to take each operator below autograd. This one runs the operator on the tensors' own memory."""
        with with_keys(on=keys.NO_DISPATCH):
            return func(*args, **(kwargs or {}))

    def as_subclass(self, cls: type[_Subclass]) -> _Subclass:
        """An instance of `cls` with the same elements, version and history."""
        if not (isinstance(cls, type) and issubclass(cls, Tensor)):
            raise TypeError(f"as_subclass(): expected a subclass of Tensor, but got {cls!r}")
        if self is modes.unclaimed:
            return note_alias(successor(self, _prepared(cls)))
        if is_wrapper(self):
            if cls is type(self):
                with no_torch_function():
                    return aten.alias(self)  # type: ignore[return-value]
            raise TypeError(f"as_subclass(): a {type(self).__name__} has no elements of its own to share")
        with with_keys(on=keys.NO_SUBCLASSES | keys.NO_DISPATCH, off=keys.FUNCTION_MODE):
            return note_alias(successor(aten.alias(self), _prepared(cls)))

    @staticmethod
    def _make_subclass(cls: type[_Subclass], data: Tensor, require_grad: bool = False) -> _Subclass:
        """A leaf of class `cls` on the elements of `data`."""
        if is_wrapper(checked_tensor("_make_subclass", data)) and not _prepared(cls)._class_keys & keys.DISPATCHER:
            raise TypeError(f"_make_subclass(): a {type(data).__name__} has no elements of its own to share")
        return leaf_of(data, cls, require_grad)

    @staticmethod
    def _make_wrapper_subclass(
        cls: type[_Subclass],
        size: Sequence[int],
        strides: Sequence[int] | None = None,
        storage_offset: int | None = None,
        memory_format: formats.memory_format | None = None,
        dtype: dtypes.dtype | None = None,
        layout: formats.layout | None = None,
        device: Device | str | None = None,
        pin_memory: bool = False,
        requires_grad: bool = False,
    ) -> _Subclass:
        """An instance of `cls` with a shape, a dtype and a device but no memory. Its `__torch_dispatch__` does all."""
        if layout not in (None, formats.strided):
            raise NotImplementedError(f"_make_wrapper_subclass(): expected the strided layout, but got {layout}")
        if min(size, default=0) < 0 or (strides is not None and len(strides) != len(size)):
            raise RuntimeError(f"_make_wrapper_subclass(): no tensor has the sizes {size} and the strides {strides}")
        if not _prepared(cls)._class_keys & keys.DISPATCHER:
            raise TypeError(f"_make_wrapper_subclass(): {cls.__name__} must define __torch_dispatch__")
        dtype, place = dtype or dtypes.get_default_dtype(), canonical(None if device is None else Device(device))
        own = (
            in_format(tuple(size), memory_format, dtype)
            if strides is None
            else strided(tuple(size), tuple(strides), dtype)
        )
        offset = (storage_offset or 0) * dtype.itemsize
        plain = make_tensor(WrapperStorage(offset + own.high, place), offset, own, backend_key(place))
        return leaf_of(plain, cls, requires_grad)
