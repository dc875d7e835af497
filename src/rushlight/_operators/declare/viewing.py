"""Decorators for views. A view's derivative, and its `_copy`, `_scatter` and in-place forms, are derived."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack

from rushlight._autograd.views import ViewRules
from rushlight._backends.view import Pieces, View
from rushlight._core import formats
from rushlight._core.layout import Layout
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag
from rushlight._operators.declare.computing import Body
from rushlight._operators.declare.forms import (
    Options,
    derive_forms,
    derive_inplace,
    enter,
    publish,
    sibling,
    split_name,
    traits_of,
)
from rushlight.schema import Argument, Return, Schema, Type

_EXPLICIT = DispatchKey.CompositeExplicitAutograd

_DEFAULTS: Options = {"holomorphic": False, "single_step": True}

_declared: dict[Function, tuple[Operator, View]] = {}


def view(
    schema: str,
    *,
    inverse: Function | None = None,
    scatter: bool = False,
    reinterprets: bool = False,
    absolute: bool = False,
    toggles: int = 0,
    check_bits: Function | None = None,
    **options: Unpack[Options],
) -> Callable[[Body], Body]:
    """A view, whose body is its rule: see `View`.

    One that keeps every element once gives its `inverse`, a function of `view`, `self_shape`, `self_dtype` and the
    other arguments. One that picks some asks for a `scatter` form. Either way that is also its derivative.
    `toggles` are the lazy bits that it flips, and `check_bits` may refuse a tensor that has some.
    """

    def declare(rule: Body) -> Body:
        kernel = View(rule, toggles, check_bits)
        rules = ViewRules()
        rules.reinterprets, rules.is_absolute = reinterprets or bool(toggles), absolute

        def invert(view: Tensor, self_layout: Layout, arguments: tuple[object, ...]) -> Tensor:
            assert inverse is not None
            named = dict(zip([each.name for each in operator.schema.arguments[1:]], arguments, strict=True))
            result: Tensor = call_with(
                inverse, {**named, "view": view, "self_shape": self_layout.shape, "self_dtype": self_layout.dtype}
            )
            return result

        def spread(grad: Tensor, self_shape: Shape, arguments: tuple[object, ...]) -> Tensor:
            zeros = grad.new_zeros(self_shape)
            dispatch(operator, zeros, *arguments).copy_(grad)
            return zeros

        rules.inverse = inverse and invert
        rules.picks = not inverse and "derivative" not in options
        derived: Options = {"derivative": {"self": invert if inverse else spread}}
        operator = _enter_view(schema, rule, kernel, rules, derived | options)
        if scatter:
            rules.scatter = _derive_scatter(operator)
        if overload := options.get("inplace"):
            derive_inplace(operator, overload, {_EXPLICIT: kernel}, tags=(Tag.inplace_view,), view=rules)
        if "(a" in schema:
            _derive_copy(operator)
        _declared[rule] = operator, kernel
        return rule

    return declare


def pieces(schema: str, *, piece: Function, **options: Unpack[Options]) -> Callable[[Body], Body]:
    """Several views, each made by the view `piece`. The body lists the further arguments for each."""

    def declare(rule: Body) -> Body:
        single, single_kernel = _declared[piece]
        rules = ViewRules()
        rules.pieces = lambda layout, *arguments: (single, rule(layout, *arguments))
        _derive_copy(_enter_view(schema, rule, Pieces(rule, single_kernel), rules, options))
        return rule

    return declare


def _enter_view(schema: str, rule: Function, kernel: View, rules: ViewRules, options: Options) -> Operator:
    traits = traits_of(_DEFAULTS | options)._replace(view=rules)
    operator = enter(*split_name(schema), schema, rule.__doc__, {_EXPLICIT: kernel}, traits)
    publish(operator._name, schema, options)
    return operator


def _without_aliases(schema: Schema, name: str) -> Schema:
    arguments = tuple(each._replace(type=each.type._replace(alias=None)) for each in schema.arguments)
    returns = tuple(Return(each.type._replace(alias=None)) for each in schema.returns)
    return schema._replace(name=name, arguments=arguments, returns=returns)


def _derive_copy(operator: Operator) -> None:
    name = f"{operator._name}_copy"

    def copy_of_view(*arguments: object) -> Any:
        return map_tensors(
            lambda made: made.clone(memory_format=formats.contiguous_format), dispatch(operator, *arguments)
        )

    def schema() -> Schema:
        return _without_aliases(operator.schema, name)

    kernels = {_EXPLICIT: copy_of_view}
    copy = sibling(operator, name, operator._overload, schema, kernels, tags=(Tag.view_copy,), node_name=None)
    copy.__doc__ = f"As `{operator._name}`, but a contiguous copy."
    assert operator._traits.view is not None
    operator._traits.view.copy = copy
    publish(name, "", {"expose": "function"})
    derive_forms(copy, {"out": "_".join(filter(None, (operator._overload, "out")))})


def _derive_scatter(operator: Operator) -> Operator:
    name = f"{operator._name}_scatter"

    def schema() -> Schema:
        plain = _without_aliases(operator.schema, name)
        return plain._replace(
            overload="", arguments=(plain.arguments[0], Argument("src", Type("Tensor")), *plain.arguments[1:])
        )

    def write_to_clone(self: Tensor, src: Tensor, *arguments: object) -> Tensor:
        result = self.clone()
        window = dispatch(operator, result, *arguments)
        if window.shape != src.shape:
            raise RuntimeError(f"{name}(): expected src of shape {list(window.shape)}, but got {list(src.shape)}")
        window.copy_(src)
        return result

    def outside(grad: Tensor, arguments: tuple[object, ...], src_shape: Shape) -> Any:
        return dispatch(scatter, grad, grad.new_zeros(src_shape), *arguments)

    def inside(grad: Tensor, arguments: tuple[object, ...]) -> Any:
        return dispatch(operator, grad, *arguments)

    doc = f"A copy of `input` in which the view that `{operator._name}` would give holds `src`."
    dims = operator._traits.dims
    traits = traits_of({"derivative": {"self": outside, "src": inside}, "single_step": True})
    traits = traits._replace(dims=dims, works_along_dims=len(dims) == 1)
    scatter = enter(name, "", schema, doc, {_EXPLICIT: write_to_clone}, traits)
    publish(name, "", {"expose": "function method"})
    derive_forms(scatter, {"out": True})
    return scatter
