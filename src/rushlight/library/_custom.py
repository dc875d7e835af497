"""Operators made from annotated Python functions."""

from __future__ import annotations

import collections.abc
import functools
import inspect
import math
import types
import typing
from collections.abc import Iterable, Sequence
from typing import Any

from rushlight._backends.meta import derived_meta, has_derived_meta
from rushlight._core import dtypes
from rushlight._core.device import device
from rushlight._core.dtypes import dtype
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.table import DispatchKey, Function, Tag, declare_kernel
from rushlight.library._aliases import overlap_each_other, shares_memory
from rushlight.library._library import Library, find_operator
from rushlight.library._registration import (
    DeviceTypes,
    define,
    register_autocast,
    register_autograd,
    register_fake,
    register_kernel,
    register_vmap,
)

_TYPE_NAMES = {
    Tensor: "Tensor",
    int: "SymInt",
    float: "float",
    bool: "bool",
    str: "str",
    dtypes.dtype: "ScalarType",
    device: "Device",
}

# Defining a name again, as a notebook does, replaces the operator.
_libraries: dict[str, Library] = {}


def _type_name(annotation: Any, alias: str = "") -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        kinds = [each for each in parts if each is not type(None)]
        if len(kinds) == 1 or set(kinds) <= dtypes.OF_PYTHON_TYPE.keys():
            name = _type_name(kinds[0], alias) if len(kinds) == 1 else "Scalar"
            return f"{name}?" if len(kinds) < len(parts) else name
    elif origin in (list, collections.abc.Sequence) and parts:
        return f"{_type_name(parts[0], alias)}[]"
    elif annotation in _TYPE_NAMES and (annotation is Tensor or not alias):
        return _TYPE_NAMES[annotation] + alias
    raise ValueError(
        f"infer_schema(): {annotation!r} is not a type that a schema can give to {'a written' if alias else 'an'} "
        "argument or result"
    )


def infer_schema(
    prototype_function: Function, /, *, mutates_args: Iterable[str] | str, op_name: str | None = None
) -> str:
    """The schema that a function's annotations spell. It writes `mutates_args`, or for "unknown" every tensor."""
    parameters = inspect.signature(prototype_function).parameters
    hints = typing.get_type_hints(prototype_function)
    if missing := [name for name in (*parameters, "return") if name not in hints]:
        raise ValueError(
            f"infer_schema(): {prototype_function.__name__} needs a type annotation for {', '.join(missing)}"
        )
    written = (
        {name for name in parameters if _type_name(hints[name]).startswith("Tensor")}
        if mutates_args == "unknown"
        else set(mutates_args)
    )
    if isinstance(mutates_args, str) != (mutates_args == "unknown") or not written <= parameters.keys():
        raise ValueError(
            f"infer_schema(): expected mutates_args to be a sequence of names among {list(parameters)}, "
            f"but got {mutates_args!r}"
        )

    arguments = []
    for index, (name, parameter) in enumerate(parameters.items()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise ValueError(f"infer_schema(): a schema cannot have the variable arguments {parameter}")
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in arguments:
            arguments.append("*")
        default = "" if parameter.default is parameter.empty else f"={_default_text(parameter.default)}"
        arguments.append(f"{_type_name(hints[name], f'(a{index}!)' if name in written else '')} {name}{default}")
    result = hints["return"]
    if typing.get_origin(result) is tuple or result is type(None):
        returns = f"({', '.join(map(_type_name, typing.get_args(result)))})"
    else:
        returns = _type_name(result)
    return f"{op_name or ''}({', '.join(arguments)}) -> {returns}"


def _default_text(value: object) -> str:
    if isinstance(value, dtypes.dtype):
        return {dtypes.float32: "float", dtypes.int64: "long"}.get(value, str(value).removeprefix("torch."))
    if isinstance(value, float) and math.isinf(value):
        return repr(value).replace("inf", "1e999")  # the language has no word for it
    return repr(list(value) if isinstance(value, tuple) else value)


class CustomOpDef:
    """What `custom_op` makes of a function: the operator, callable, with methods that add to it."""

    def __init__(
        self, name: str, function: Function, schema: str, device_types: DeviceTypes, tags: Tag | Sequence[Tag]
    ) -> None:
        if name in _libraries:
            _libraries[name]._destroy()
        self._library = _libraries[name] = Library(name.partition("::")[0], "FRAGMENT")
        define(name, schema, lib=self._library, tags=tags)
        self._opoverload = find_operator(name)
        self._opoverload.__doc__ = function.__doc__
        functools.update_wrapper(self, function, updated=())
        if has_derived_meta(self._opoverload):  # or a function for all devices would be given tensors with no data
            declare_kernel(self._opoverload, DispatchKey.Meta, functools.partial(derived_meta, self._opoverload))
        self.register_kernel(device_types, function)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    def register_kernel(self, device_types: DeviceTypes, fn: Function | None = None, /) -> Any:
        """Add a kernel for some device types, or with None for all. Also a decorator."""
        if fn is None:
            return functools.partial(self.register_kernel, device_types)
        operator = self._opoverload

        @functools.wraps(fn)
        def kernel(*args: Any, **kwargs: Any) -> Any:
            result = fn(*args, **kwargs)
            given, made = tensors_in([*args, *kwargs.values()]), tensors_in(result)
            if any(shares_memory(each, given) for each in made):
                raise RuntimeError(
                    f"{operator} returned an input or a view of one, which its schema does not declare; return a clone"
                )
            if len(made) > 1 and overlap_each_other(made):
                raise RuntimeError(
                    f"{operator} returned results that alias each other, which its schema does not declare; "
                    "return a clone"
                )
            return result

        declares_aliases = any(each.type.alias for each in operator.schema.returns)
        register_kernel(operator, device_types, fn if declares_aliases else kernel, lib=self._library)
        return fn

    def register_fake(self, fn: Function, /) -> Function:
        """Add the kernel for the meta device. See `library.register_fake`."""
        register_fake(self._opoverload, fn, lib=self._library)
        return fn

    def register_autocast(self, device_type: str, cast_inputs: dtype) -> None:
        """Say what `autocast` casts its tensors to. See `library.register_autocast`."""
        register_autocast(self._opoverload, device_type, cast_inputs, lib=self._library)

    def register_vmap(self, func: Function | None = None) -> Any:
        """Add a batching rule. See `library.register_vmap`."""
        return register_vmap(self._opoverload, func, lib=self._library)

    def register_autograd(self, backward: Function, /, *, setup_context: Function | None = None) -> None:
        """Add the derivative. See `library.register_autograd`."""
        register_autograd(self._opoverload, backward, setup_context=setup_context, lib=self._library)

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._opoverload.name()})>"


def custom_op(
    name: str,
    fn: Function | None = None,
    /,
    *,
    mutates_args: Iterable[str] | str,
    device_types: DeviceTypes = None,
    schema: str | None = None,
    tags: Tag | Sequence[Tag] | None = None,
) -> Any:
    """Make a function the operator "namespace::name", with a schema from its annotations. Also a decorator."""

    def decorate(function: Function) -> CustomOpDef:
        made = CustomOpDef(
            name, function, schema or infer_schema(function, mutates_args=mutates_args), device_types, tags or ()
        )
        declared = {each.name for each in made._opoverload.schema.arguments if each.type.is_written}
        if mutates_args != "unknown" and declared != set(mutates_args):
            made._library._destroy()
            raise ValueError(f"custom_op(): the schema writes {sorted(declared)}, but mutates_args is {mutates_args!r}")
        return made

    return decorate if fn is None else decorate(fn)
