"""The tensors that modules own."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

from rushlight._api.subclassing import leaf_of
from rushlight._core import keys
from rushlight._core.subclasses import copy_attributes, disabled_torch_function
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._operators import aten


class _Role(type):
    """A tensor of another class becomes a parameter, or a buffer, by an attribute, and `isinstance` goes by that."""

    def __instancecheck__(cls, instance: object) -> bool:
        if type.__instancecheck__(cls, instance):
            return True
        mark = "_is_param" if cls is Parameter else "_is_buffer" if cls is Buffer else None
        return mark is not None and isinstance(instance, Tensor) and bool(vars(instance).get(mark))


def _without_computed(attributes: dict[str, Any]) -> dict[str, Any]:
    """Only leaves can be copied. PyTorch copies no attribute of a parameter, so its programs expect no error."""
    return {name: value for name, value in attributes.items() if not isinstance(value, Tensor) or value.is_leaf}


class Parameter(Tensor, metaclass=_Role):
    """A leaf tensor that a module lists among its `parameters()` when it is assigned as an attribute.

    Made from an instance of a subclass of Tensor, it keeps that class, and `isinstance` finds it a Parameter too.
    """

    __torch_function__: Any = disabled_torch_function

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if not isinstance(data, Tensor | None):
            raise TypeError(f"Parameter(): expected a Tensor, but got {type(data).__name__}")
        if data is None or not data._keys_ & keys.OF_CLASS or (issubclass(type(data), Parameter) and not is_lazy(data)):
            return leaf_of(aten.empty(0) if data is None else data, cls, requires_grad)
        parameter = data.detach()
        if type(parameter) is not type(data):
            raise RuntimeError(
                f"Parameter(): expected detach() of a {type(data).__name__} to keep its class, "
                f"but it gave a {type(parameter).__name__}"
            )
        vars(parameter)["_is_param"] = True
        return parameter.requires_grad_(requires_grad)  # type: ignore[return-value]

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        """The values and attributes. Unlike a tensor's copy, it has no gradient, and shares memory with none."""
        memo[id(self)] = made = leaf_of(self.data.clone(), type(self), self.requires_grad)
        copy_attributes(self, made, Tensor, lambda attributes: copy.deepcopy(_without_computed(attributes), memo))
        return made

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor, metaclass=_Role):
    """Marks a tensor so that a module lists it among its `buffers()` when it is assigned as an attribute.

    The result is of the same class as `data`. Unless `persistent`, it is left out of the state dict.
    """

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        data = aten.empty(0) if data is None else checked_tensor("Buffer", data)
        buffer = data.detach().requires_grad_(data.requires_grad)
        vars(buffer).update(persistent=persistent, _is_buffer=True)
        return buffer


_NEED_NO_ELEMENTS = frozenset(
    {"__get__", "copy_", "get_device", "is_complex", "is_floating_point", "requires_grad_", "to", "type"}
    | {"bfloat16", "char", "cpu", "double", "float", "half", "int", "long", "short"}
)


def _refuse(*_: object) -> NoReturn:
    raise ValueError("attempted to use an uninitialized parameter or buffer; run its module forward first")


class UninitializedTensorMixin(Tensor):
    """A tensor with a dtype and a device but no shape yet, which a lazy module gives it in its first forward pass."""

    cls_to_become: ClassVar[type[Tensor]]

    def __new__(cls, requires_grad: bool, device: Any, dtype: Any) -> Self:
        return leaf_of(aten.empty(0, device=device, dtype=dtype), cls, requires_grad)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", None) not in _NEED_NO_ELEMENTS:
            _refuse()
        return disabled_torch_function(func, types, args, kwargs)

    def materialize(self, shape: Sequence[int], device: Any = None, dtype: Any = None) -> None:
        """Turn this same object into an ordinary tensor of `shape`, whose elements are yet to be filled."""
        self.data = aten.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become  # type: ignore[assignment]

    @property
    def shape(self) -> NoReturn:
        raise RuntimeError("an uninitialized parameter or buffer has no shape; run its module forward first")

    numel = nelement = _refuse  # or counting a model's parameters would give too few

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        persistence = (vars(self)["persistent"],) if isinstance(self, UninitializedBuffer) else ()
        return type(self), (self.requires_grad, self.device, self.dtype, *persistence)

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        made = type(self)(self.requires_grad, self.device, self.dtype)
        vars(made).update(vars(self))
        return made


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter that has no shape until it is materialized."""

    cls_to_become = Parameter

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Self:
        return super().__new__(cls, requires_grad, device, dtype)


class UninitializedBuffer(UninitializedTensorMixin):
    """A buffer that has no shape until it is materialized."""

    cls_to_become = Tensor

    def __new__(
        cls, requires_grad: bool = False, device: Any = None, dtype: Any = None, persistent: bool = True
    ) -> Self:
        buffer = super().__new__(cls, requires_grad, device, dtype)
        vars(buffer).update(persistent=persistent, _is_buffer=True)
        return buffer


def is_lazy(param: object) -> bool:
    """Whether this is an uninitialized parameter or buffer."""
    return isinstance(param, UninitializedTensorMixin)
