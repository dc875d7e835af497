"""Enters a declaration in the operator table, with the in-place and `out=` forms that follow from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.promotion import can_cast
from rushlight._core.shapes import broadcast
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.injection import call_with
from rushlight._dispatch.table import (
    CastPolicy,
    DispatchKey,
    Function,
    Operator,
    Tag,
    Traits,
    declare_kernel,
    define,
    packets,
)
from rushlight.schema import Alias, Argument, Return, Schema, Type

if TYPE_CHECKING:
    from rushlight._dispatch.table import Kernel

Rules = Mapping[str, Function | None]

# The derivative of an operator whose result never needs a gradient.
CONSTANT: Rules = {}

_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory")

# Public names, and the name of the operator behind each.
functions: dict[str, str] = {}
methods: dict[str, str] = {}
properties: dict[str, str] = {}
setters: dict[str, str] = {}  # the properties that are views, to which an assignment writes


class Options(TypedDict, total=False):
    """What any declaration may say."""

    derivative: Rules  # see Note [Derivatives]
    holomorphic: bool
    # The operator is linear in all its differentiable arguments together, so it is its own forward-mode rule.
    linear: bool
    linear_in: (
        str  # The arguments in each of which alone a pointwise operator is linear, so that zero there gives zero.
    )
    # Each rule of the derivative, or that of each argument named, rounds only once, so it needs no float32 copies.
    single_step: bool | str
    differentiable: str  # the results that can have a gradient, if not all
    node: str  # the name of the `grad_fn`, where PyTorch's is not the obvious one
    tags: Sequence[Tag]
    rank: int  # Where several families declare overloads of one name, those of the lower rank are tried first.
    factory: bool  # A factory makes a tensor from its tensor options, and so takes `requires_grad`.
    dims: str  # the arguments that name dimensions
    along: str  # As `dims`, for an operator that treats every line along them alike, as `softmax` and `sort` do.
    # With `along`: a function of the arguments that gives a value which may follow a line without changing its results.
    padding: Function
    leading: str  # the arguments that may have any leading dimensions, which the operator treats alike and keeps
    samples: str  # the tensors and shapes whose dimension 0 lists independent samples, as that of the results does
    columns: str  # as `leading`, for trailing dimensions
    moves: bool  # The operator only copies or fills, so any device can do it with `read` and `write`.
    allocates: bool  # The operator leaves its result's memory as it is.
    combines: str  # "sum", "avg", "product", "max" or "min": how the results for parts of a reduced dimension combine
    contracts: str  # a product's indices, such as "+ij,ik,kj->ij", from which follows how it is sharded
    flops: Function  # For a product with no `contracts`: its multiplications and additions, from the tensors it names.
    # It may be a function of the arguments that it names. The forms that write have no policy.
    autocast: CastPolicy | Mapping[str, CastPolicy] | Callable[..., CastPolicy | None]
    wraps_numbers: bool  # A Python number may stand for any tensor that it reads.
    inplace: bool | str  # Derive the in-place form. A str is its overload's name.
    out: bool | str  # Derive the `out=` form, in the same way.
    casts_out: bool  # `out` may be of another dtype, as it always may if pointwise; it is then the default `dtype`
    fills_out: Function  # This writes an `out` that has the right shape, where a copy of the result would differ.
    expose: str  # any of "function", "method", "property", "setter"; by default the first two, as far as they fit
    aliases: str  # more public names, and special methods such as `__add__`


def split_name(schema: str) -> tuple[str, str]:
    name, _, overload = schema[: schema.index("(")].partition(".")
    return name, overload


def traits_of(options: Options) -> Traits:
    return Traits(
        tags=tuple(options.get("tags", ())),
        rank=options.get("rank", 0),
        derivative=options.get("derivative"),
        is_holomorphic=options.get("holomorphic", True),
        is_linear=options.get("linear", False),
        linear_in=tuple(options.get("linear_in", "").split()),
        single_step=options.get("single_step", False),
        differentiable_results=options.get("differentiable"),
        node_name=options.get("node"),
        is_factory=options.get("factory", False),
        dims=tuple(options.get("along", options.get("dims", "")).split()),
        works_along_dims="along" in options,
        padding=options.get("padding"),
        leading=tuple(options.get("leading", "").split()),
        samples=tuple(options.get("samples", "").split()),
        columns=tuple(options.get("columns", "").split()),
        combines=options.get("combines"),
        contracts=options.get("contracts"),
        flops=options.get("flops"),
        autocast=options.get("autocast"),
        wraps_numbers=options.get("wraps_numbers", False),
        only_moves=options.get("moves", False),
        only_allocates=options.get("allocates", False),
    )


def enter(
    name: str,
    overload: str,
    schema: str | Callable[[], Schema],
    doc: str | None,
    kernels: Mapping[DispatchKey, Kernel],
    traits: Traits,
) -> Operator:
    # A family whose import was interrupted runs again, and replaces what it had declared: see Note [Loading].
    if packet := packets.get(("aten", name)):
        packet._operators[:] = [each for each in packet._operators if each._overload != overload]
    operator = define(Operator("aten", name, overload, schema, doc or "", traits))
    for key, kernel in kernels.items():
        declare_kernel(operator, key, kernel)
    return operator


def publish(name: str, schema: str, options: Options) -> None:
    """Give the operator, and its in-place form, their public names."""
    has_self = " self," in schema or " self)" in schema
    is_namespaced = name.startswith(("_", "linalg_", "fft_", "special_"))
    default = "" if is_namespaced else "method" if name.endswith("_") else "function method" if has_self else "function"
    places = options.get("expose", default)
    for public in (name, *options.get("aliases", "").split()):
        is_special = public.startswith("__")
        if "property" in places:
            properties[public] = name
        if "setter" in places:
            setters[public] = name
        if "function" in places and not is_special:
            functions[public] = name
            # PyTorch has the function `relu_`, but no `add_`.
            if options.get("inplace") and schema.count("Tensor ") == 1:
                functions[f"{public}_"] = f"{name}_"
        if "method" in places or is_special:
            methods[public] = name
            if options.get("inplace") and not is_special:
                methods[f"{public}_"] = f"{name}_"


def sibling(
    original: Operator,
    name: str,
    overload: str,
    schema: Callable[[], Schema],
    kernels: Mapping[DispatchKey, Kernel],
    **changes: Any,
) -> Operator:
    """Another form of `original`, with the same traits but for the `changes`."""
    shared = original._traits._replace(
        declared_as=original._declared_as, view=None, combines=None, only_allocates=False
    )
    if changes.get("functional"):
        changes["autocast"] = None
    return enter(name, overload, schema, original.__doc__, kernels, shared._replace(**changes))


def derive_forms(
    functional: Operator, options: Options, inplace_kernels: Mapping[DispatchKey, Kernel] | None = None
) -> None:
    if inplace := options.get("inplace"):
        derive_inplace(functional, inplace, inplace_kernels)
    if out := options.get("out"):
        casts = options.get("casts_out", Tag.pointwise in functional.tags)
        _derive_out(functional, out, casts, options.get("fills_out"))


def derive_inplace(
    functional: Operator, overload: bool | str, kernels: Mapping[DispatchKey, Kernel] | None, **changes: object
) -> Operator:
    name = f"{functional._name.removesuffix('_functional')}_"
    overload = functional._overload if isinstance(overload, bool) else overload.removeprefix("default")

    def schema() -> Schema:
        first, *others = functional.schema.arguments
        written = Type("Tensor", Alias(("a",), is_write=True))
        return Schema(name, overload, (first._replace(type=written), *others), (Return(written),))

    def through_a_copy(self: Tensor, *others: object) -> Tensor:
        # If gradients are being recorded, the operator may save its input, which is about to change.
        result = dispatch(functional, self if modes.keys & keys.NOT_RECORDING else self.clone(), *others)
        if result.shape != self.shape:
            raise RuntimeError(
                f"{name}(): output with shape {list(self.shape)} doesn't match the result's {list(result.shape)}"
            )
        _check_cast(name, result, self, can_cast(result.dtype, self.dtype))
        return self.copy_(result)

    is_implicit = functional._traits.derivative is None and DispatchKey.CompositeImplicitAutograd in functional._kernels
    key = DispatchKey.CompositeImplicitAutograd if is_implicit else DispatchKey.CompositeExplicitAutograd
    if functional._traits.derivative == CONSTANT:
        changes["derivative"] = _Overwritten(functional)
    kernels = kernels or {key: through_a_copy}
    operator = sibling(functional, name, overload, schema, kernels, functional=functional, **changes)
    operator.__doc__ = f"In-place version of `{functional._name}`."
    return operator


class _Overwritten(Mapping[str, Function | None]):
    """The derivative of a write whose values are constants: zero for the old ones, none for the rest."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator

    def __getitem__(self, name: str) -> Function | None:
        return no_gradient if name == self._operator.schema.arguments[0].name else None

    def __iter__(self) -> Any:
        return (argument.name for argument in self._operator.schema.arguments if argument.type.is_tensor)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def no_gradient(grad: Tensor) -> Tensor:
    return grad.new_zeros(grad._layout_.shape)


def _derive_out(functional: Operator, overload: bool | str, casts: bool, fill: Function | None) -> None:
    if isinstance(overload, bool):
        overload = "out" if functional._overload in ("", "Tensor") else f"{functional._overload}_out"

    def schema() -> Schema:
        original = functional.schema
        is_factory = functional._traits.is_factory
        kept = [each for each in original.arguments if not (is_factory and each.name in _TENSOR_OPTIONS)]
        if original.returns[0].type.is_list:
            listed = Argument("out", Type("Tensor", Alias(("a",), is_write=True), is_list=True), is_keyword_only=True)
            return Schema(functional._name, overload, (*kept, listed), ())
        outs, returns = [], []
        for index, result in enumerate(original.returns):
            written = Type("Tensor", Alias((chr(ord("a") + index),), is_write=True))
            name = "out" if len(original.returns) == 1 else result.name or f"out{index}"
            is_taken = any(argument.name == name for argument in kept)
            outs.append(Argument(f"{name}_out" if is_taken else name, written, is_keyword_only=True))
            returns.append(Return(written, result.name))
        return Schema(functional._name, overload, (*kept, *outs), tuple(returns))

    def write_out(*arguments: Any) -> Any:
        named = dict(zip((each.name for each in operator.schema.arguments), arguments, strict=True))
        is_list = functional.schema.returns[0].type.is_list
        outs = arguments[-1] if is_list else arguments[-len(functional.schema.returns) :]
        if fill and outs[0].shape == _filled_shape(named, arguments[:-1]):
            return call_with(fill, named)
        may_cast = casts and "dtype" not in named
        if not is_list and ("dtype" not in named or (casts and named["dtype"] is None)):
            named["dtype"] = outs[0].dtype
        named.setdefault("device", None if is_list else outs[0].device)
        results = dispatch(functional, *(named.get(each.name) for each in functional.schema.arguments))
        if len(outs) != len(results := tensors_in(results)):
            raise RuntimeError(f"{functional._name}(): expected {len(results)} tensors in `out`, but got {len(outs)}")
        pairs = list(zip(outs, results, strict=True))
        for out, result in pairs:
            _check_cast(
                functional._name,
                result,
                out,
                can_cast(result.dtype, out.dtype) if may_cast else result.dtype is out.dtype,
            )
        for out, result in pairs:
            if out.shape != result.shape:
                out.resize_(result.shape)
            out.copy_(result)
        return None if is_list else outs if outs[1:] else outs[0]

    kernels = {DispatchKey.CompositeExplicitAutograd: write_out}
    operator = sibling(functional, functional._name, overload, schema, kernels, functional=functional)


def _filled_shape(named: Mapping[str, object], inputs: Sequence[object]) -> Any:
    return named["size"] if "size" in named else broadcast(*(tensor.shape for tensor in tensors_in(inputs)))


def _check_cast(name: str, result: Tensor, destination: Tensor, is_allowed: bool) -> None:
    if not is_allowed:
        raise RuntimeError(
            f"{name}(): result type {result.dtype} can't be cast to the desired output type {destination.dtype}"
        )
