"""New random tensors. Each is an in-place fill of an empty one, or of `out` as that lies in memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rushlight._core import dtypes
from rushlight._core.generator import Generator
from rushlight._core.layout import contiguous
from rushlight._core.shapes import broadcast
from rushlight._operators import aten
from rushlight._operators.creation.draws import SEEDED
from rushlight._operators.creation.options import LIKE_OPTIONS, OPTIONS, as_keywords
from rushlight._operators.declare import CONSTANT, Array, Layout, Shape, Tensor, Values, composite, dtype, primitive
from rushlight._operators.declare.computing import Body
from rushlight._operators.declare.forms import no_gradient, split_name

_GENERATOR = "*, Generator? generator=None"


def _with_generator(schema: str) -> str:
    """PyTorch's overload for the calls that name a generator: `rand.generator`, `randint_like.low_generator_dtype`."""
    name, overload = split_name(schema)
    words = overload.split("_") if overload else []
    overload = "_".join([*words[:1], "generator", *words[1:]])
    return f"{name}.{overload}{schema[schema.index('(') :]}".replace("generator=None", "generator")


def _sized(head: str, fill: Callable[..., Tensor]) -> Callable[[Body], Body]:
    """Declare a factory that takes a size. `fill` names what it needs of the arguments and `out`."""
    schema = f"{head}SymInt[] size, {_GENERATOR}, {OPTIONS}) -> Tensor"
    return composite(
        _with_generator(schema), schema, derivative=CONSTANT, tags=SEEDED, out=True, fills_out=fill, factory=True
    )


def _like(head: str) -> Callable[[Body], Body]:
    schema = f"{head}, {_GENERATOR}, {LIKE_OPTIONS}) -> Tensor"
    return composite(_with_generator(schema), schema, derivative=CONSTANT, tags=SEEDED, expose="function", factory=True)


def _empty_like(self: Tensor, *options: Any) -> Tensor:
    return aten.empty_like(self, **as_keywords(*options[:-1]), memory_format=options[-1])


@_sized("rand(", lambda out, generator: out.uniform_(generator=generator))
def rand(size: Shape, generator: Generator | None, *options: Any) -> Tensor:
    """Numbers drawn evenly from [0, 1)."""
    return aten.empty(size, **as_keywords(*options)).uniform_(generator=generator)


@_like("rand_like(Tensor self")
def rand_like(self: Tensor, generator: Generator | None, *options: Any) -> Tensor:
    """As `rand`, with the shape of `input`, and by default its dtype and order in memory."""
    return _empty_like(self, *options).uniform_(generator=generator)


@_sized("randn(", lambda out, generator: out.normal_(generator=generator))
def randn(size: Shape, generator: Generator | None, *options: Any) -> Tensor:
    """Numbers drawn from the standard normal distribution."""
    return normal_of_size(0.0, 1.0, size, generator, *options)


@_like("randn_like(Tensor self")
def randn_like(self: Tensor, generator: Generator | None, *options: Any) -> Tensor:
    """As `randn`, with the shape of `input`, and by default its dtype and order in memory."""
    return _empty_like(self, *options).normal_(generator=generator)


@_sized(
    "randint.low(SymInt low, SymInt high, ",
    lambda out, low, high, generator: out.random_(low, high, generator=generator),
)
def randint(
    low: int, high: int, size: Shape, generator: Generator | None, dtype: dtype | None, *options: Any
) -> Tensor:
    """Integers drawn evenly from [`low`, `high`); `low` is 0 if it is left out."""
    return aten.empty(size, **as_keywords(dtype or dtypes.int64, *options)).random_(low, high, generator=generator)


@_sized("randint(SymInt high, ", lambda out, high, generator: out.random_(high, generator=generator))
def randint_from_zero(*arguments: Any) -> Tensor:
    """Integers drawn evenly from [0, `high`)."""
    return randint(0, *arguments)


@_like("randint_like.low_dtype(Tensor self, SymInt low, SymInt high")
def randint_like(self: Tensor, low: int, high: int, generator: Generator | None, *options: Any) -> Tensor:
    """As `randint`, with the shape of `input`, and by default its dtype and order in memory."""
    return _empty_like(self, *options).random_(low, high, generator=generator)


@_like("randint_like(Tensor self, SymInt high")
def randint_like_from_zero(self: Tensor, *arguments: Any) -> Tensor:
    """`randint_like`, from 0."""
    return randint_like(self, 0, *arguments)


@composite(
    f"bernoulli(Tensor self, {_GENERATOR}) -> Tensor",
    derivative={"self": no_gradient},
    tags=SEEDED,
    out=True,
    fills_out=lambda out, self, generator: out.bernoulli_(self, generator=generator),
)
def bernoulli(self: Tensor, generator: Generator | None) -> Tensor:
    """Zeros and ones, where a one has the probability that `input` holds in its place, or else `p`."""
    return self.new_empty(self.shape).bernoulli_(self, generator=generator)


@composite(f"bernoulli.p(Tensor self, float p, {_GENERATOR}) -> Tensor", derivative={"self": no_gradient}, tags=SEEDED)
def bernoulli_like(self: Tensor, p: float, generator: Generator | None) -> Tensor:
    """Zeros and ones in the shape and dtype of `input`, where a one has probability `p`."""
    return self.new_empty(self.shape).bernoulli_(p, generator=generator)


def _std_rule(std: Layout) -> Layout:
    if std.dtype.is_complex:
        raise RuntimeError(f"normal(): expected a real std, but got {std.dtype}")
    return contiguous(std.shape, std.dtype)


@primitive("_checked_std(Tensor std) -> Tensor", rule=_std_rule, derivative=CONSTANT, leading="std")
def _checked_std(std: Array) -> Values:
    """A copy of standard deviations, unless one is negative or NaN."""
    if not (std >= 0).all():
        raise RuntimeError(f"normal(): expected every std >= 0, but got {std.min()}")
    return std.copy()


def _fill_normal(out: Tensor, mean: Tensor | float, std: Tensor | float, generator: Generator | None) -> Tensor:
    if isinstance(mean, Tensor) and mean.is_complex() and not out.is_complex():
        raise RuntimeError(f"normal(): a mean of {mean.dtype} can't be cast to the desired output type {out.dtype}")
    if not isinstance(std, Tensor):
        return out.normal_(0.0, std, generator=generator).add_(mean)
    std = aten._checked_std(std)
    return out.normal_(generator=generator).mul_(std).add_(mean)


@composite(
    f"normal.Tensor_Tensor(Tensor mean, Tensor std, {_GENERATOR}) -> Tensor",
    f"normal.Tensor_float(Tensor mean, float std=1, {_GENERATOR}) -> Tensor",
    f"normal.float_Tensor(float mean, Tensor std, {_GENERATOR}) -> Tensor",
    derivative={"mean": no_gradient, "std": no_gradient},
    tags=SEEDED,
    out=True,
    fills_out=_fill_normal,
)
def normal(mean: Tensor | float, std: Tensor | float, generator: Generator | None) -> Tensor:
    """Numbers drawn from normal distributions. `mean` and `std` broadcast; if both are numbers, give a `size`.

    No gradient passes: for that, write `mean + std * randn_like(std)`.
    """
    tensors = [each for each in (mean, std) if isinstance(each, Tensor)]
    return _fill_normal(tensors[0].new_empty(broadcast(*(each.shape for each in tensors))), mean, std, generator)


@_sized(
    "normal.float_float(float mean, float std, ",
    lambda out, mean, std, generator: out.normal_(mean, std, generator=generator),
)
def normal_of_size(mean: float, std: float, size: Shape, generator: Generator | None, *options: Any) -> Tensor:
    """Numbers drawn from one normal distribution."""
    return aten.empty(size, **as_keywords(*options)).normal_(mean, std, generator=generator)
