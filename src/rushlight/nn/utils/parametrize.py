"""Tensors of a module that are worked out from others whenever they are read."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NoReturn, TypeVar

from rushlight._core.tensor import Tensor
from rushlight.autograd.grad_mode import no_grad
from rushlight.nn.modules.container import ModuleDict, ModuleList
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]

_Module = TypeVar("_Module", bound=Module)

_cache: ContextVar[dict[ParametrizationList, Tensor] | None] = ContextVar("parametrized tensors", default=None)


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within this block, each parametrized tensor is worked out only once."""
    outer = _cache.get()
    token = _cache.set({} if outer is None else outer)
    try:
        yield
    finally:
        _cache.reset(token)


class ParametrizationList(ModuleList):
    """The functions that give one tensor, in order, and what they start from: `original`, or `original0` and on."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList(): expected at least one module")
        super().__init__(modules)
        self.unsafe = unsafe
        parts = self._inverted(original, is_required=False)
        self.is_tensor = isinstance(parts, Tensor)
        self.ntensors = 1 if self.is_tensor else len(parts)
        if self.is_tensor:
            _check_alike("right_inverse", parts, original, shapes=False)
            parts = (parts,)
        for name, part in zip(self._names(), parts, strict=True):
            _register_like(self, name, part.detach(), original)
        if not unsafe:
            _check_alike("a parametrization", self(), original)
        if self.is_tensor:  # the same object stays, for any optimizer that has it
            original.data = self.original
            self.original: Tensor = original

    def _names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{index}" for index in range(self.ntensors)]

    @no_grad()
    def _inverted(self, value: Any, is_required: bool) -> Any:
        for module in reversed(list(self)):
            if hasattr(module, "right_inverse"):
                with contextlib.suppress(*() if is_required else (NotImplementedError,)):
                    value = module.right_inverse(value)
            elif is_required:
                raise RuntimeError(f"the parametrization {type(module).__name__} does not define right_inverse()")
        if not all(isinstance(part, Tensor) for part in (value if isinstance(value, Sequence) else [value])):
            raise ValueError(f"expected right_inverse() to give a tensor or a sequence of them, but got {value!r}")
        return value

    def right_inverse(self, value: Tensor) -> None:
        """Set the originals so that the parametrized tensor is `value`."""
        inverted = self._inverted(value, is_required=True)
        parts = [inverted] if isinstance(inverted, Tensor) else inverted
        if len(parts) != self.ntensors:
            raise ValueError(f"expected right_inverse() to give {self.ntensors} tensors, but got {len(parts)}")
        pairs = [(getattr(self, name), part) for name, part in zip(self._names(), parts, strict=True)]
        for original, part in pairs:
            _check_alike("right_inverse", part, original, shapes=False)
        for original, part in pairs:
            _replace_values(original, part)

    def forward(self) -> Tensor:
        first, *others = self
        value: Tensor = first(*(getattr(self, name) for name in self._names()))
        for module in others:
            value = module(value)
        return value


def _check_alike(source: str, value: object, original: Tensor, shapes: bool = True) -> None:
    if not isinstance(value, Tensor):
        raise ValueError(f"expected {source} to give a tensor, but got {type(value).__name__}")
    if value.dtype != original.dtype or (shapes and value.shape != original.shape):
        raise ValueError(
            f"{source} may not change a tensor of {original.dtype} {list(original.shape)} "
            f"into one of {value.dtype} {list(value.shape)}"
        )


def _register_like(module: Module, name: str, value: Tensor, model: Tensor) -> None:
    if isinstance(model, Parameter):
        module.register_parameter(
            name, value if isinstance(value, Parameter) else Parameter(value, model.requires_grad)
        )
    else:
        module.register_buffer(name, value)


@no_grad()
def _replace_values(original: Tensor, value: Tensor) -> None:
    original.set_(value)  # unlike `.data`, this counts as a write, so a graph that saved the old values notices


def _parametrized_property(name: str) -> property:
    def get(module: Module) -> Tensor:
        parametrization, cache = module.parametrizations[name], _cache.get()
        if cache is None:
            cache = {}
        if parametrization not in cache:
            cache[parametrization] = parametrization()
        return cache[parametrization]

    return property(get, lambda module, value: module.parametrizations[name].right_inverse(value))


def _refuse_pickling(module: Module) -> NoReturn:
    raise RuntimeError("a parametrized module cannot be pickled, since its class is made for it; save its state_dict()")


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    made = memo[id(module)] = object.__new__(type(module))
    vars(made).update(copy.deepcopy(vars(module), memo))
    return made


def _remake_class(module: Module, plain: type[Any], names: Sequence[str]) -> None:
    """Give `module` a class with a property for each of `names`. Copies share a class, so none is ever edited."""
    members: dict[str, Any] = {name: _parametrized_property(name) for name in names}
    members |= {"__getstate__": _refuse_pickling, "__deepcopy__": getattr(plain, "__deepcopy__", _deep_copy)}
    module.__class__ = type(f"Parametrized{plain.__name__}", (plain,), members) if names else plain


def register_parametrization(
    module: _Module, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> _Module:
    """From now on, reading the parameter or buffer gives `parametrization` of it, after any earlier ones.

    If that has a `right_inverse`, the tensor keeps its value and can be assigned to.
    Unless `unsafe`, it is run once to check that it keeps the shape and the dtype.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            value = getattr(module, tensor_name)
            _check_alike("a parametrization", parametrization(value), value)
            if hasattr(parametrization, "right_inverse"):
                with contextlib.suppress(NotImplementedError):
                    _check_alike("right_inverse", parametrization.right_inverse(value), value)
        module.parametrizations[tensor_name].append(parametrization).unsafe |= unsafe
        return module

    original = module._parameters.get(tensor_name, module._buffers.get(tensor_name))
    if original is None:
        raise ValueError(f"{type(module).__name__} has no parameter or buffer named {tensor_name!r}")
    plain, listed = type_before_parametrizations(module), ParametrizationList([parametrization], original, unsafe)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[tensor_name] = listed
    delattr(module, tensor_name)
    _remake_class(module, plain, list(module.parametrizations))
    return module


def remove_parametrizations(module: _Module, tensor_name: str, leave_parametrized: bool = True) -> _Module:
    """Make the tensor plain again, with its present value, or unless `leave_parametrized` with its original's."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{type(module).__name__} has no parametrization of {tensor_name!r}")
    listed, plain = module.parametrizations[tensor_name], type_before_parametrizations(module)
    if not (listed.is_tensor or leave_parametrized):
        raise ValueError(f"{tensor_name!r} has several originals, so it can only be left parametrized")
    restored = model = getattr(listed, listed._names()[0])
    if not listed.is_tensor:
        restored = getattr(module, tensor_name).detach()
    elif leave_parametrized:
        _replace_values(restored, getattr(module, tensor_name).detach())

    del module.parametrizations[tensor_name]
    _remake_class(module, plain, list(module.parametrizations))
    if not module.parametrizations:
        del module.parametrizations
    _register_like(module, tensor_name, restored, model)
    return module


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether the module has a parametrization of this tensor, or with None of any."""
    listed = getattr(module, "parametrizations", None)
    return isinstance(listed, ModuleDict) and (len(listed) > 0 if tensor_name is None else tensor_name in listed)


def type_before_parametrizations(module: Module) -> type[Any]:
    """The class that the module was made with."""
    return module.__class__.__bases__[0] if is_parametrized(module) else module.__class__  # A proxy may pass for it.


def transfer_parametrizations_and_params(
    from_module: Module, to_module: _Module, tensor_name: str | None = None
) -> _Module:
    """Give `to_module` the parametrizations and originals of `from_module`: of one tensor, or with None of all."""
    for name, listed in from_module.parametrizations.items() if is_parametrized(from_module) else ():
        if tensor_name in (None, name):
            if not hasattr(to_module, name):
                setattr(to_module, name, Parameter(getattr(from_module, name)))
            for parametrization in listed:
                register_parametrization(to_module, name, parametrization)
            for original in listed._names():
                setattr(to_module.parametrizations[name], original, getattr(listed, original))
    return to_module
