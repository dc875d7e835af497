"""Runs a program with no mutation, and if asked with no views.

The layer lies below autograd, so tensors keep their usual strides, bases, versions and history. What
changes is what the backends and dispatch modes are asked to do: a write becomes its functional form,
whose result is kept in the storage's `Shadow`, and a read is served from there. The memory of
whatever is still alive is brought up to date when the function returns.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from rushlight._autograd.views import Step
from rushlight._core import dtypes, keys
from rushlight._core.keys import below_layers, modes, with_keys
from rushlight._core.levels import Level
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import Boxed, Opaque, map_tensors, returned_arguments, tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.inference import infer
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag
from rushlight._operators import aten
from rushlight._transforms.functionalize.shadow import Link, Place, Shadow
from rushlight.schema import Kind

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def functionalize(func: Callable[_Parameters, _Result], *, remove: str = "mutations") -> Callable[_Parameters, _Result]:
    """A function with the same results and gradients that runs no in-place operator.

    If `func` writes to its inputs, one `copy_` for each does that at the end. With
    `remove="mutations_and_views"`, each view operator is replaced by its `_copy` form as well.
    """
    if remove not in ("mutations", "mutations_and_views"):
        raise RuntimeError(
            f"functionalize(): expected remove to be 'mutations' or 'mutations_and_views', but got {remove!r}"
        )

    @functools.wraps(func)
    def functionalized(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        if modes.keys & keys.FUNCTIONALIZING:
            return func(*args, **kwargs)
        functionalizer = Functionalizer(remove == "mutations_and_views")
        try:
            with functionalizer:
                return func(*args, **kwargs)
        finally:
            functionalizer.finish()

    return functionalized


@functools.lru_cache(maxsize=256)
def _kernel_alone(operator: Operator, kernel: Function) -> Function:
    return Opaque(kernel).function(operator)


class Functionalizer(Level):
    bit = keys.FUNCTIONALIZING

    def __init__(self, removes_views: bool) -> None:
        self._removes_views = removes_views
        self._shadows: weakref.WeakKeyDictionary[Any, Shadow] = weakref.WeakKeyDictionary()
        self._is_on_values = False  # The operators now being called are those of the new program.

    def call(self, operator: Operator, arguments: tuple[object, ...]) -> Any:
        if self._is_on_values:
            return self._emit(operator, arguments)
        if operator._traits.view is not None or operator._replaces_memory:
            return self._rearrange(operator, arguments)
        if operator.is_view or operator.schema.kind is Kind.OUT:
            kernel = operator._kernels.get(DispatchKey.CompositeExplicitAutograd) or operator._kernels.get(
                DispatchKey.CPU
            )
            if callable(kernel):  # The kernel is made of operators that this layer can follow.
                return _kernel_alone(operator, kernel)(*arguments)
        self._is_on_values = True
        try:
            with with_keys(on=keys.IN_KERNEL):
                return (self._write if operator.schema.is_mutable else self._compute)(operator, arguments)
        finally:
            self._is_on_values = False

    def _emit(self, operator: Operator, arguments: tuple[object, ...]) -> Any:
        if self._removes_views and operator._traits.view is not None and operator._traits.view.copy is not None:
            operator = operator._traits.view.copy
        with with_keys(on=keys.IN_KERNEL, off=keys.FUNCTIONALIZING):
            return dispatch(operator, *arguments)

    def _shadow(self, tensor: Tensor) -> Shadow:
        if tensor._storage_ not in self._shadows:
            self._shadows[tensor._storage_] = Shadow(tensor._layout_, tensor._offset_, is_input=True)
        return self._shadows[tensor._storage_]

    def _read(self, tensor: Tensor) -> Tensor:
        return (
            self._shadow(tensor).read(tensor) if tensor._layout_.numel and not tensor._layout_.number_type else tensor
        )

    def _rearrange(self, operator: Operator, arguments: tuple[Any, ...]) -> Any:
        """A view is only noted. Its operator runs when, and if, its value is wanted."""
        source: Tensor = arguments[0]
        before = Step(
            None, operator._traits.functional or operator, arguments[1:], None, source._layout_, source._offset_
        )
        shadow = self._shadow(source)
        if operator._traits.view is None:  # The tensor's storage may grow.
            self.before_reading(source._storage_)
        with below_layers():
            result = dispatch(operator, *arguments)
        for index, view in enumerate(tensors_in(result) if operator._traits.view else ()):
            step = before if isinstance(result, Tensor) else before._replace(piece=index).single()
            shadow.note(
                Place.of(view._layout_, view._offset_),
                Link(Place.of(step.layout, step.offset), step.operator, step.arguments),
            )
        return result

    def _compute(self, operator: Operator, arguments: tuple[object, ...]) -> Any:
        values = map_tensors(self._read, arguments)
        result = self._emit(operator, values)
        # Values may lie otherwise than the memory does, and the result must still have its usual strides.
        pairs = zip(tensors_in(arguments), tensors_in(values), strict=True)
        lie_alike = all(given._layout_.strides == value._layout_.strides for given, value in pairs)
        knows_shapes = not {Tag.dynamic_output_shape, Tag.data_dependent_output} & set(operator.tags)
        usual = iter(tensors_in(_on_meta(operator, arguments) or result if not lie_alike and knows_shapes else result))
        return map_tensors(lambda value: self._adopt(value, next(usual)), result)

    def _adopt(self, value: Tensor, usual: Tensor) -> Tensor:
        shadow = Shadow(usual._layout_, usual._offset_, is_input=False)
        if (value._layout_.strides, value._offset_) != (
            usual._layout_.strides,
            usual._offset_,
        ) and value._layout_.numel:
            shadow.value, nbytes = value, usual._storage_.nbytes
            with below_layers():
                storage = aten.empty(nbytes, dtype=dtypes.uint8, device=value.device)._storage_
            value = shadow.memory(storage, value._keys_ & keys.BACKENDS)
        self._shadows[value._storage_] = shadow
        return value

    def _write(self, operator: Operator, arguments: tuple[Any, ...]) -> Any:
        schema = operator.schema
        is_written = [argument.type.is_written for argument in schema.arguments]
        values = map_tensors(self._read, arguments)
        if operator._traits.functional is not None and schema.kind is Kind.INPLACE:
            _on_meta(operator, arguments)  # The writing form refuses some calls that the functional form takes.
            if Tag.nondeterministic_seeded in operator.tags:  # Numbers are drawn in the order of memory.
                blank = aten.empty_like(arguments[0])
                values = (blank if operator._only_draws else aten.copy(blank, values[0]), *values[1:])
            result = self._emit(operator._traits.functional, values)
            values = (result.to(arguments[0].dtype), *values[1:])
        else:  # The operator has no functional form, so it gets copies to write.
            values = tuple(
                map_tensors(Tensor.clone, value) if writes else value
                for value, writes in zip(values, is_written, strict=True)
            )
            result = self._emit(operator, values)
        for given, value, writes in zip(arguments, values, is_written, strict=True):
            for tensor, new in zip(tensors_in(given), tensors_in(value), strict=True) if writes else ():
                if tensor._layout_.numel:
                    self._shadow(tensor).write(tensor, new)

        returned = iter(arguments[schema.arguments.index(each)] for each in returned_arguments(schema))
        results = [result] if len(schema.returns) == 1 else result or ()
        settled = [
            next(returned) if each.type.is_written else value
            for each, value in zip(schema.returns, results, strict=True)
        ]
        return settled[0] if len(settled) == 1 else tuple(settled) or None

    def before_reading(self, storage: object) -> None:
        """Bring a storage's memory up to date, for what reads it without an operator."""
        shadow = self._shadows.get(storage)
        if shadow is not None and shadow.value is not None:
            with below_layers():
                write_back(storage, shadow)

    def finish(self) -> None:
        for storage, shadow in list(self._shadows.items()):
            if shadow.value is not None:
                with with_keys(on=keys.IN_KERNEL) if shadow.is_input else below_layers():
                    write_back(storage, shadow)


def write_back(storage: object, shadow: Shadow) -> None:
    assert shadow.value is not None
    shadow.memory(storage, shadow.value._keys_ & keys.BACKENDS).copy_(shadow.value)
    shadow.value = None


def _on_meta(operator: Operator, arguments: tuple[object, ...]) -> list[Tensor]:
    """The operator's checks and its results' layouts, with no data. Empty if it cannot do without."""
    try:
        return tensors_in(infer(operator, arguments))
    except NotImplementedError:
        return []


def without_mutation(operator: Operator, rest: Function, *arguments: object) -> Any:
    return Functionalizer.active()[-1].call(operator, arguments)


RULES = Boxed(without_mutation)
