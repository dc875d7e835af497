"""Decorators for the operators that compute. Each takes one or more schemas, which share the declaration."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from rushlight._backends.expression import is_portable
from rushlight._backends.pointwise import Pointwise, Promotion
from rushlight._backends.primitive import DataDependent, Fused, Primitive
from rushlight._backends.reduction import Reduction
from rushlight._core import formats
from rushlight._core.dtypes import dtype
from rushlight._core.tensor import Tensor
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag
from rushlight._operators import aten
from rushlight._operators.declare.dtype_sets import ALL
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
from rushlight.schema import Schema

if TYPE_CHECKING:
    from rushlight._dispatch.table import Kernel

Body = TypeVar("Body", bound=Function)


def _declare(
    schemas: tuple[str, ...], body: Function, kernels: Mapping[DispatchKey, Kernel], options: Options, **more: Any
) -> list[Operator]:
    traits = traits_of(options)._replace(**more)
    operators = [enter(*split_name(schema), schema, body.__doc__, kernels, traits) for schema in schemas]
    for operator, schema in zip(operators, schemas, strict=True):
        publish(operator._name, schema, options)
    return operators


def _on_backends(kernel: Kernel) -> dict[DispatchKey, Kernel]:
    return {DispatchKey.CPU: kernel, DispatchKey.Meta: kernel}


def _declaring(
    schemas: tuple[str, ...], kernels: Callable[[Function], Mapping[DispatchKey, Kernel]], options: Options
) -> Callable[[Body], Body]:
    def declare(body: Body) -> Body:
        for index, operator in enumerate(_declare(schemas, body, kernels(body), options)):
            # A name given for a derived overload is the first schema's.
            own: Any = {
                key: bool(value) if index and key in ("inplace", "out") else value for key, value in options.items()
            }
            derive_forms(operator, own)
        return body

    return declare


def composite(*schemas: str, opaque: bool = False, **options: Unpack[Options]) -> Callable[[Body], Body]:
    """An operator written in others. Its body takes all the schema's arguments, in order.

    Autograd sees the operators that it calls. One that is `opaque`, or declares a derivative, hides them.
    """
    if "derivative" not in options and not opaque:
        return _declaring(schemas, lambda body: {DispatchKey.CompositeImplicitAutograd: body}, options)
    if any("?) " in schema + " " for schema in schemas):
        raise RuntimeError(f"{schemas[0]} is only sometimes a view, so a derivative of its own would be wrong at times")
    return _declaring(schemas, lambda body: {DispatchKey.CompositeExplicitAutograd: body}, options)


def primitive(
    *schemas: str,
    rule: Function | None,
    native: Function | None = None,
    widens: bool = True,
    **options: Unpack[Options],
) -> Callable[[Body], Body]:
    """An operator whose body is its NumPy kernel: see `Primitive`. With no rule, shapes depend on the data.

    A kernel that picks a few elements says `widens=False`, so that all the others are not converted to float32.
    """
    if rule is None:
        return _declaring(schemas, lambda body: {DispatchKey.CPU: DataDependent(body)}, options)
    return _declaring(schemas, lambda body: _on_backends(Primitive(body, rule, native, widens)), options)


def fused(*schemas: str, rule: Function, native: Function, **options: Unpack[Options]) -> Callable[[Body], Body]:
    """A composite that a native kernel can stand in for.

    With no derivative, the body runs whenever one is wanted, which suits the operators of a backward pass.
    """

    def kernels(body: Function) -> dict[DispatchKey, Kernel]:
        return {**_on_backends(Fused(body, rule, native)), DispatchKey.CompositeImplicitAutograd: body}

    return _declaring(schemas, kernels, options)


def update(
    schema: str,
    *,
    rule: Function,
    native: Function | None = None,
    idempotent: bool = False,
    overwrites: bool = False,
    memory_format: formats.memory_format | None = None,
    **options: Unpack[Options],
) -> Callable[[Body], Body]:
    """A primitive, declared by its functional schema, whose kernel writes `self`. The rule only checks.

    The in-place form runs the kernel, and the functional form runs it on a clone in `memory_format`.
    An `idempotent` write may go to a tensor that repeats its elements. One that `overwrites` them all needs no clone.
    """

    def declare(body: Body) -> Body:
        def on_a_clone(self: Tensor, *others: object) -> Any:
            start = aten.empty_like if overwrites else aten.clone
            return dispatch(inplace, start(self, memory_format=memory_format), *others)

        overload = options.pop("inplace", True)
        (functional,) = _declare((schema,), body, {DispatchKey.CompositeExplicitAutograd: on_a_clone}, options)
        kernels = _on_backends(Primitive(body, rule, native))
        inplace = derive_inplace(functional, overload, kernels, may_write_overlapping=idempotent)
        inplace.__doc__ = body.__doc__
        publish(inplace._name, schema, {})
        derive_forms(functional, {"out": options.get("out", False)})
        return body

    return declare


def pointwise(
    schema: str,
    *,
    scalar: str | Mapping[Any, str] | None = None,
    numbers: Mapping[str, str] | None = None,
    dtypes: Container[dtype] = ALL,
    promotion: Promotion = Promotion.COMMON,
    promotes: str | None = None,
    check: Function | None = None,
    never_wraps: Container[dtype] = (),
    keeps_order: bool = True,
    modular: bool = False,
    **options: Unpack[Options],
) -> Callable[[Body], Body]:
    """An operator that treats each element alone. It has in-place and `out=` forms unless it says not.

    `scalar` is a C-like expression for one element, or one for each value of its str argument, or for
    each set of optional operands given, as "min max". `numbers` maps the names of more overloads to the
    arguments that are Scalars in them. `promotes` names the arguments that decide the dtype, by default
    the tensors; the result must be among `dtypes`. `check` sees layouts, numbers, of which only the types
    may matter, and that dtype as `common`. A promoted number may lie outside its range, unless the dtype is
    among `never_wraps`: then it is refused, as other numbers always are. With such a number an integer result
    is exact, or else refused; but that of a `modular` operator wraps around.
    The result lies in memory as the operands do, or without `keeps_order` is contiguous.
    """
    is_public = not schema.startswith("_") and "_backward" not in schema[: schema.index("(")]
    options = {"inplace": is_public, "out": is_public, **({} if is_public else {"expose": ""}), **options}
    options["tags"] = (Tag.pointwise, *options.get("tags", ()))

    def declare(body: Body) -> Body:
        kernels = _on_backends(Pointwise(body, dtypes, promotion, promotes, check, never_wraps, keeps_order, modular))
        (first,) = _declare(
            (schema,), body, kernels, options, scalar_expression=scalar, is_portable=is_portable(str(scalar))
        )
        derive_forms(first, options, kernels)
        for overload, names in (numbers or {}).items():
            operator = sibling(first, first._name, overload, _with_numbers(first, overload, names.split()), kernels)
            is_inplace = bool(options["inplace"]) and "self" not in names.split()
            out = options["out"]  # A name that is built on the first overload's is a pattern for the others.
            is_pattern = isinstance(out, str) and first._overload and first._overload in out
            out = str(out).replace(first._overload, overload) if is_pattern else bool(out)
            derive_forms(operator, {"inplace": is_inplace, "out": out}, kernels)
        return body

    return declare


def _with_numbers(operator: Operator, overload: str, names: list[str]) -> Callable[[], Schema]:
    def schema() -> Schema:
        arguments = [
            each._replace(type=each.type._replace(base="Scalar")) if each.name in names else each
            for each in operator.schema.arguments
        ]
        return operator.schema._replace(overload=overload, arguments=tuple(arguments))

    return schema


def reduction(
    *schemas: str,
    result: Callable[[dtype], dtype] = lambda element_type: element_type,
    dtypes: Container[dtype] = ALL,
    identity: bool = True,
    check: Function | None = None,
    native: str | Function | None = None,
    **options: Unpack[Options],
) -> Callable[[Body], Body]:
    """An operator that reduces `self` over `dim`, or over everything: see `Reduction`.

    Without an `identity` it refuses to reduce nothing. `native` names a kernel, or is a function that does.
    """
    options = {"out": True, "dims": "dim", **options, "tags": (Tag.reduction, *options.get("tags", ()))}
    return _declaring(
        schemas, lambda body: _on_backends(Reduction(body, result, dtypes, identity, check, native)), options
    )
