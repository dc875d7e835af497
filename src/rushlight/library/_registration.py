"""Registrations by function. Without `lib=`, each lasts as long as the process."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._autograd.derivative import derivative_of
from rushlight._autograd.mapping import call_users_rule
from rushlight._core.device import meta
from rushlight._core.dtypes import dtype
from rushlight._core.mapped import all_levels
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag, Traits
from rushlight._transforms.autocast import call_with_casts
from rushlight.library._derivative import UserDerivative
from rushlight.library._library import Library, find_operator, refuse_unsound_derivative
from rushlight.schema import Kind

DeviceTypes = str | Sequence[str] | None


@functools.cache
def _lasting_library(namespace: str) -> Library:
    return Library(namespace, "FRAGMENT")


def _now_or_as_decorator(register: Callable[[Function], object], function: Function | None) -> Any:
    def decorate(given: Function) -> Function:
        register(given)
        return given

    return decorate if function is None else decorate(function)


def define(qualname: str, schema: str, *, lib: Library | None = None, tags: Tag | Sequence[Tag] = ()) -> None:
    """Define the operator "namespace::name", with a schema that starts at its opening parenthesis."""
    namespace, separator, name = qualname.partition("::")
    if not separator or not schema.startswith("("):
        raise ValueError(
            "define(): expected a name like 'mylib::sin' and a schema like '(Tensor x) -> Tensor', "
            f"but got {qualname!r} and {schema!r}"
        )
    (lib or _lasting_library(namespace)).define(name + schema, tags=tags)


def impl(qualname: Any, types: Any, func: Any = None, *, lib: Library | None = None, dispatch_key: str = "") -> Any:
    """Register a kernel for device types or dispatch keys; "default" means every device. Also a decorator."""
    if isinstance(qualname, Library):  # The older form is the decorator `impl(library, name, dispatch_key)`.
        return _now_or_as_decorator(lambda kernel: qualname.impl(types, kernel, func or dispatch_key), None)
    operator = find_operator(qualname)
    library = lib or _lasting_library(operator.namespace)

    def register(kernel: Function) -> None:
        for name in [types or "default"] if types is None or isinstance(types, str) else types:
            library.impl(
                operator, kernel, "CompositeExplicitAutograd" if name == "default" else name, allow_override=True
            )

    return _now_or_as_decorator(register, func)


def register_kernel(
    op: Any, device_types: DeviceTypes, func: Function | None = None, /, *, lib: Library | None = None
) -> Any:
    """Register a kernel for some device types, or with None for all. Also a decorator."""
    return impl(op, device_types, func, lib=lib)


def register_fake(
    op: Any, func: Function | None = None, /, *, lib: Library | None = None, allow_override: bool = True
) -> Any:
    """Register the meta device's kernel, which gives results of the right layout and no data. Also a decorator."""
    operator = find_operator(op)

    def register(fake: Function) -> None:
        @functools.wraps(fake)
        def kernel(*args: Any, **kwargs: Any) -> Any:
            with meta:  # so that a plain `empty(shape)` has no data either
                return fake(*args, **kwargs)

        (lib or _lasting_library(operator.namespace)).impl(operator, kernel, "Meta", allow_override=allow_override)

    return _now_or_as_decorator(register, func)


def register_autocast(op: Any, device_type: str, cast_inputs: dtype, /, *, lib: Library | None = None) -> None:
    """Under `autocast`, cast the operator's floating-point tensors to `cast_inputs`, and run it without autocast."""
    operator = find_operator(op)
    if device_type not in ("cpu", "cuda") or not isinstance(cast_inputs, dtype) or not cast_inputs.is_floating_point:
        raise ValueError(
            f"register_autocast(): expected 'cpu' or 'cuda' and a floating-point dtype, "
            f"but got {device_type!r} and {cast_inputs!r}"
        )

    def kernel(*args: Any, **kwargs: Any) -> Any:
        return call_with_casts(operator, cast_inputs, *args, *kwargs.values())

    if device_type == "cpu":
        (lib or _lasting_library(operator.namespace)).impl(operator, kernel, "AutocastCPU", allow_override=True)


def register_vmap(op: Any, func: Function | None = None, /, *, lib: Library | None = None) -> Any:
    """Give an operator a batching rule, in place of a loop over the examples. Also a decorator.

    `func(info, in_dims, *args, **kwargs)` gets tensors that have their examples along `in_dims`, or None if they are
    shared, and returns the results and their `out_dims`. `info` has the `batch_size` and the `randomness`.
    """
    operator = find_operator(op)

    def register(rule: Function) -> Function:
        def kernel(*args: Any, **kwargs: Any) -> Any:
            return call_users_rule(rule, all_levels(tensors_in([args, *kwargs.values()]))[-1], args, kwargs)

        (lib or _lasting_library(operator.namespace)).impl(operator, kernel, "Vmap", allow_override=True)
        return rule

    return register if func is None else register(func)


def register_autograd(
    op: Any, backward: Function, /, *, setup_context: Function | None = None, lib: Library | None = None
) -> None:
    """Give an operator a derivative, written as for `autograd.Function`.

    `setup_context(ctx, inputs, output)` saves what `backward(ctx, *grads)` needs; if the operator has
    keyword-only arguments, it also gets `keyword_only_inputs`. Forward mode is derived from `backward`.
    """
    operator = find_operator(op)
    if operator.schema.is_mutable and operator.schema.kind is not Kind.INPLACE:
        raise RuntimeError(
            f"register_autograd(): {operator} writes to other arguments than its first, so it cannot have a derivative"
        )
    refuse_unsound_derivative(operator, DispatchKey.Autograd)
    library, derivative = lib or _lasting_library(operator.namespace), UserDerivative(operator, backward, setup_context)
    new = operator._traits._replace(derivative=derivative.rules(), context=derivative.context, is_holomorphic=False)
    library._replace((operator, "derivative"), operator._traits, new, functools.partial(_set_traits, operator))


def _set_traits(operator: Operator, traits: Traits) -> None:
    operator._traits = traits
    operator._fused.clear()
    derivative_of.cache_clear()
