"""Chooses how an operator runs on nested tensors, from its kernels, tags and schema.

Pointwise operators and views pass through the usual layers and keep their own derivatives, which
are written in more of the same. The rest are lowered, above autograd, to operators on dense tensors.
Whatever raises RaggedError on the way runs on each component instead.
"""

from __future__ import annotations

import functools
from typing import Any, NoReturn, cast

from rushlight._backends.view import View
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.promotion import can_cast
from rushlight._core.ragged import Ragged, RaggedError, equal_in_each, first_ragged
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import Direct, Opaque, Stage, map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch, through_layers
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag, ops
from rushlight._operators.nested.views import with_shape
from rushlight._transforms.ragged import (  # noqa: F401  (rules)
    attention,
    conversion,
    indexing,
    joining,
    layers,
    norms,
    points,
    products,
    shaping,
    windows,
)
from rushlight._transforms.ragged.along import along_dims
from rushlight._transforms.ragged.components import on_each_component
from rushlight._transforms.ragged.elementwise import on_elements
from rushlight._transforms.ragged.reductions import reduce
from rushlight._transforms.ragged.registration import broadcasting, never_on_each_component, special_cases
from rushlight._transforms.ragged.sizes import broadcasting_ones, unless_ambiguous, with_lengths_as_numbers
from rushlight._transforms.ragged.views import RaggedView
from rushlight.schema import Kind

_COMPOSITE = DispatchKey.CompositeImplicitAutograd
_NESTED_COMPOSITE = DispatchKey.CompositeImplicitAutogradNestedTensor


class _Router(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage:
        route = _refuse_mapped if key_set & keys.MAPPED else _route(operator, key_set)
        if operator in special_cases:
            route = functools.partial(_unless_special, special_cases[operator], route)
        if operator._dim_arguments and operator.overloadpacket is not ops.aten.unbind:
            route = functools.partial(unless_ambiguous, operator, route)
        places = [place for place, each in enumerate(operator.schema.arguments) if each.type.base == "Scalar"]
        if not places:
            return Direct(route)

        def with_any_scalars(*arguments: object) -> Any:
            for place in places:
                if type(arguments[place]) is Ragged:
                    return with_lengths_as_numbers(operator, *arguments)
            return route(*arguments)

        return Direct(with_any_scalars)


def _refuse_mapped(*arguments: object) -> NoReturn:
    raise NotImplementedError("vmap: a nested tensor cannot meet a mapped one. Map over its components too.")


def _unless_special(special: Function, usual: Function, *arguments: object) -> Any:
    result = special(*arguments)
    return usual(*arguments) if result is NotImplemented else result


def _route(operator: Operator, key_set: int) -> Function:
    is_scattered = bool(key_set & keys.SCATTERED)
    otherwise = functools.partial(_on_dense_copies if is_scattered else _general_rule(operator), operator)
    if Tag.pointwise in operator.tags or operator in broadcasting:
        otherwise = functools.partial(broadcasting_ones, otherwise, operator)
    preferred = _on_the_batch(operator, key_set)
    if preferred is None:
        return otherwise
    return preferred if operator in never_on_each_component and not is_scattered else _either(preferred, otherwise)


def always_loops(operator: Operator) -> bool:
    """Whether it has no rule but to run on each component. Docs list those."""
    if operator._traits.works_along_dims:
        has_rule = operator._traits.padding or any(each.name == "index" for each in operator.schema.arguments)
    else:
        has_rule = _general_rule(operator) is not on_each_component
    return not has_rule and _on_the_batch(operator, keys.CPU | keys.NESTED) is None


def _on_the_batch(operator: Operator, key_set: int) -> Function | None:
    """What takes the nested tensors as they are, if anything does."""
    kernels = cast("dict[Any, Function]", operator._kernels)
    if DispatchKey.NestedTensor in operator._users_kernels and _NESTED_COMPOSITE not in operator._users_kernels:
        return through_layers(operator, key_set, below="Ragged")
    if _NESTED_COMPOSITE in kernels and (operator.is_view or not key_set & keys.SCATTERED):
        return kernels[_NESTED_COMPOSITE]
    if _NESTED_COMPOSITE in kernels and key_set & keys.NESTED:
        return None  # The operator's own rule takes the call once the scattered operands are dense.
    if DispatchKey.NestedTensor in kernels:
        return through_layers(operator, key_set, below="Ragged")
    if _COMPOSITE in kernels and DispatchKey.CPU not in kernels and not isinstance(kernels[_COMPOSITE], Stage):
        return kernels[_COMPOSITE]
    if operator.namespace == "aten" and Tag.view_copy in operator.tags and operator.schema.kind is not Kind.OUT:
        # The composite is a view, which has its own rule, and a copy.
        return kernels[DispatchKey.CompositeExplicitAutograd]
    return through_layers(operator, key_set, below="Ragged") if _general_kernel(operator) else None


def _either(preferred: Function, otherwise: Function) -> Function:
    def as_a_batch_or_otherwise(*arguments: object) -> Any:
        try:
            return preferred(*arguments)
        except RaggedError as error:
            reason = str(error)
        try:
            return otherwise(*arguments)
        except RaggedError as error:
            error.add_note(f"On the batch as a whole: {reason}")
            raise

    return as_a_batch_or_otherwise


def _general_kernel(operator: Operator) -> Stage | None:
    explicit = operator._kernels.get(DispatchKey.CompositeExplicitAutograd)
    if isinstance(explicit, View):
        return RaggedView(explicit.rule, explicit.toggles, explicit.check)
    is_built_in, kind, tags = operator.namespace == "aten", operator.schema.kind, operator.tags
    is_random = is_built_in and Tag.nondeterministic_seeded in tags
    # These bodies only put other operators together, and read no size.
    is_derived = kind is Kind.OUT or is_random or Tag.inplace_view in tags
    if is_built_in and is_derived and callable(explicit):
        return Opaque(explicit)
    is_pointwise = Tag.pointwise in tags and kind is not Kind.OUT and not operator.is_view
    if is_pointwise or (is_random and kind is Kind.INPLACE):
        return Opaque(functools.partial(on_elements, operator))
    return None


class _GeneralKernel(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage | None:
        return _general_kernel(operator)


def _general_rule(operator: Operator) -> Function:
    if operator.schema.kind is Kind.INPLACE and operator._traits.functional and not operator._replaces_memory:
        return _through_functional_form
    if Tag.reduction in operator.tags and operator.schema.kind is Kind.FUNCTIONAL:
        return functools.partial(_or_on_each_component, reduce)
    if operator._traits.works_along_dims and operator.schema.kind is Kind.FUNCTIONAL:
        return functools.partial(_or_on_each_component, along_dims)
    return on_each_component


def _or_on_each_component(rule: Function, operator: Operator, *arguments: object) -> Any:
    result = rule(operator, *arguments) if first_ragged(_numbers_in(arguments)) is None else NotImplemented
    return on_each_component(operator, *arguments) if result is NotImplemented else result


def _numbers_in(arguments: tuple[object, ...]) -> list[Any]:
    return [item for value in arguments for item in (value if isinstance(value, tuple) else (value,))]


def _through_functional_form(operator: Operator, self: Tensor, *others: object) -> Tensor:
    assert operator._traits.functional is not None
    # If gradients are being recorded, the operator may save its input, which is about to change.
    result = dispatch(operator._traits.functional, self if modes.keys & keys.NOT_RECORDING else self.clone(), *others)
    # Lengths that happen to be equal may be ragged in one of the two and regular in the other.
    if result.ndim != self.ndim or not all(map(equal_in_each, result.shape, self.shape)):
        raise RuntimeError(f"output with shape {list(self.shape)} doesn't match the result's {list(result.shape)}")
    if not can_cast(result.dtype, self.dtype):
        raise RuntimeError(f"result type {result.dtype} can't be cast to the desired output type {self.dtype}")
    return self.copy_(result if result.shape == self.shape else with_shape(result, self._layout_.shape))


def _on_dense_copies(operator: Operator, *arguments: object) -> Any:
    """For scattered tensors. What is written is copied back, and a view of a copy refuses writes."""
    if operator._replaces_memory:
        raise RuntimeError("no strides can express that for this view of a ragged batch; clone it first")
    copies = {id(each): each.clone() for each in tensors_in(arguments) if each._keys_ & keys.SCATTERED}
    for copy in copies.values() if operator.is_view else ():
        copy._keys_ |= keys.SNAPSHOT
    result = dispatch(operator, *map_tensors(lambda each: copies.get(id(each), each), arguments))
    written = [each for each in written_tensors(operator, arguments) if id(each) in copies]
    originals = {id(copies[id(each)]): each.copy_(copies[id(each)]) for each in written}
    return map_tensors(lambda each: originals.get(id(each), each), result)


ROUTER, GENERAL_KERNEL = _Router(), _GeneralKernel()
