"""`__torch_function__` for modes, and for functions of your own. See docs/interop.md."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from rushlight._core import lazy
from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import TorchFunctionMode, built_in_functions, is_overridden, override
from rushlight._dispatch.table import Function, Operator, Packet

__all__ = [
    "TorchFunctionMode",
    "get_default_nowrap_functions",
    "get_ignored_functions",
    "get_overridable_functions",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
    "is_tensor_method_or_property",
    "resolve_name",
    "wrap_torch_function",
]

_Function = TypeVar("_Function", bound=Function)


def has_torch_function(relevant_args: Iterable[Any], /) -> bool:
    """Whether a mode or one of the values overrides functions, so that a call belongs to `handle_torch_function`."""
    return is_overridden(relevant_args)


def has_torch_function_unary(value: Any, /) -> bool:
    """`has_torch_function` of one value."""
    return is_overridden((value,))


def has_torch_function_variadic(*values: Any) -> bool:
    """`has_torch_function` of the arguments."""
    return is_overridden(values)


def handle_torch_function(public_api: Function, relevant_args: Iterable[Any], /, *args: Any, **kwargs: Any) -> Any:
    """Hand the call `public_api(*args, **kwargs)` to the innermost mode, or to the overrides among `relevant_args`."""
    return override(public_api, args, kwargs, relevant_args)


def wrap_torch_function(dispatcher: Callable[..., Iterable[Any]]) -> Callable[[_Function], _Function]:
    """A decorator that lets a function be overridden by those of its arguments that `dispatcher` returns."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def public(*args: Any, **kwargs: Any) -> Any:
            relevant = tuple(dispatcher(*args, **kwargs))
            return override(public, args, kwargs, relevant) if is_overridden(relevant) else function(*args, **kwargs)

        return cast("_Function", public)

    return decorate


def is_tensor_like(inp: object) -> bool:
    """Whether it is a tensor, or anything else with a `__torch_function__`."""
    return hasattr(type(inp), "__torch_function__")


def get_default_nowrap_functions() -> set[Function]:
    """The getters whose tensors must keep their class and identity. Here no override is shown them at all."""
    return {getattr(Tensor, name).__get__ for name in ("_base", "_grad", "grad")}


def is_tensor_method_or_property(func: Any) -> bool:
    """Whether `func`, as an override is shown it, is a method of Tensor or the `__get__` of a property."""
    return _name_on_tensor(func) is not None


def resolve_name(f: Any) -> str | None:
    """The name of what an override is shown, such as "torch.add" or "torch.Tensor.add". None if it is not ours."""
    if isinstance(f, Operator | Packet):
        return str(f)
    if name := _name_on_tensor(f):
        return f"torch.Tensor.{name}"
    package, *path = (getattr(f, "__module__", None) or "").split(".")
    if package != "rushlight" or not hasattr(f, "__wrapped__"):
        return None
    return ".".join(["torch", *([] if path[:1] == ["_api"] else path), f.__name__])


def _name_on_tensor(func: Any) -> str | None:
    name = getattr(func, "__name__", "")
    if name != "__get__":
        return name if vars(Tensor).get(name) is func is not None else None
    owner = getattr(func, "__self__", None)
    return next((f"{each}.__get__" for each, member in vars(Tensor).items() if member is owner is not None), None)


_NAMESPACES = ("", ".fft", ".linalg", ".nn.functional", ".special")


def _functions_by_namespace() -> dict[Any, list[Function]]:
    """The public functions of each namespace, and Tensor's methods and getters."""
    namespaces = [*(lazy.load(f"rushlight{path}") for path in _NAMESPACES), Tensor]
    found: dict[Any, list[Function]] = {}
    for namespace in namespaces:
        names = dir(namespace) if namespace is Tensor else getattr(namespace, "__all__", ())
        members = [getattr(namespace, name) for name in names]
        members = [each.__get__ if isinstance(each, property) else each for each in members]
        found[namespace] = [each for each in members if inspect.isroutine(each)]
    return found


@functools.cache
def get_overridable_functions() -> dict[Any, list[Function]]:
    """For each namespace, and for `Tensor`, the functions that `__torch_function__` is shown."""
    listed = _functions_by_namespace().items()
    return {namespace: [each for each in functions if each in built_in_functions] for namespace, functions in listed}


@functools.cache
def get_ignored_functions() -> set[Function]:
    """The public functions that `__torch_function__` is not shown."""
    return {each for functions in _functions_by_namespace().values() for each in functions} - built_in_functions
