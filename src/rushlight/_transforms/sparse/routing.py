"""Chooses how an operator runs on sparse tensors, from its kernels, tags and schema."""

from __future__ import annotations

import functools
from typing import Any, NoReturn, cast

from rushlight._core import keys
from rushlight._core.errors import NAMEABLE, name_own_error
from rushlight._core.sparse_layout import SparseError
from rushlight._dispatch.call import Direct, Stage
from rushlight._dispatch.fusion import through_layers
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag
from rushlight._transforms.sparse import joining, products, views  # noqa: F401  (rules)
from rushlight._transforms.sparse.densifying import as_sparse_or_dense
from rushlight._transforms.sparse.factories import dense_factory
from rushlight._transforms.sparse.pointwise import on_entries
from rushlight._transforms.sparse.reductions import BY_COMBINATION
from rushlight._transforms.sparse.registration import RULES
from rushlight._transforms.sparse.updates import in_place
from rushlight.schema import Kind

_OUT_OF_REACH = keys.NESTED | keys.META | keys.DEVICES | keys.FUNCTIONALIZING


class _Router(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage | None:
        rule = _out_of_reach if key_set & _OUT_OF_REACH else _rule_for(operator, key_set)
        function: Function | None = functools.partial(_naming_errors, rule, operator) if rule else None
        if key_set & keys.MAY_DENSIFY:
            function = function or through_layers(operator, key_set, below="Sparse")
            function = functools.partial(as_sparse_or_dense, function, operator)
        return Direct(function) if function else None


def _rule_for(operator: Operator, key_set: int) -> Function | None:
    """None sends the call on, through the other layers, to a kernel that takes sparse tensors."""
    kernels, kind, is_built_in = operator._kernels, operator.schema.kind, operator.namespace == "aten"
    composite = kernels.get(DispatchKey.CompositeImplicitAutograd)
    if DispatchKey.SparseCPU in kernels or (is_built_in and kind is Kind.OUT):
        return None
    if operator in RULES:
        return RULES[operator]
    if is_built_in and operator._traits.is_factory:
        return dense_factory
    if kind is Kind.INPLACE and operator._traits.functional:
        return in_place
    if callable(composite) and DispatchKey.CPU not in kernels:
        return functools.partial(_body, composite)
    if Tag.pointwise in operator.tags and not operator.is_view:
        return on_entries if kind is Kind.FUNCTIONAL else in_place
    if Tag.reduction in operator.tags and operator._traits.combines in BY_COMBINATION:
        return BY_COMBINATION[operator._traits.combines]
    if is_built_in and Tag.view_copy in operator.tags:
        return functools.partial(_body, cast("Function", kernels[DispatchKey.CompositeExplicitAutograd]))
    # A user's kernel for all backends is given sparse tensors, but not a gradient that stands for a dense one.
    takes_all = DispatchKey.CompositeExplicitAutograd in kernels and not is_built_in
    return None if takes_all and not key_set & keys.MAY_DENSIFY else _no_rule


def _body(body: Function, operator: Operator, *arguments: object) -> Any:
    return body(*arguments)


def _naming_errors(rule: Function, operator: Operator, *arguments: object) -> Any:
    try:
        return rule(operator, *arguments)
    except NAMEABLE as error:
        name_own_error(error, operator._name)
        raise


def _no_rule(operator: Operator, *arguments: object) -> NoReturn:
    raise SparseError("it does not take sparse tensors. If a dense one is meant, call to_dense() first.")


def _out_of_reach(operator: Operator, *arguments: object) -> NoReturn:
    raise SparseError("sparse tensors do not combine with nested ones, other devices, tracing or functionalize")


ROUTER = _Router()
