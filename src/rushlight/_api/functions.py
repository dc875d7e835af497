"""Top-level functions that are not operators."""

from __future__ import annotations

from typing import Any, TypeGuard

from rushlight._core.dtypes import dtype
from rushlight._core.generator import Generator, default_generator
from rushlight._core.limits import Number
from rushlight._core.promotion import common_type
from rushlight._core.shapes import Size, broadcast
from rushlight._core.tensor import Tensor, checked_tensor
from rushlight._dispatch.arguments import Mismatch, to_number
from rushlight._dispatch.overrides import overridable

__all__ = [
    "broadcast_shapes",
    "get_rng_state",
    "initial_seed",
    "is_complex",
    "is_conj",
    "is_floating_point",
    "is_inference",
    "is_neg",
    "is_same_size",
    "is_signed",
    "is_tensor",
    "manual_seed",
    "numel",
    "result_type",
    "seed",
    "set_rng_state",
]


def manual_seed(seed: int) -> Generator:
    """Seed the default generator. The numbers that follow are those that PyTorch gives on the CPU."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Seed the default generator with a number that the system chooses, and return it."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed that the default generator started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The default generator's state, for `set_rng_state`."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Put the default generator in a state that `get_rng_state` gave."""
    default_generator.set_state(new_state)


def is_tensor(obj: object, /) -> TypeGuard[Tensor]:
    """Whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


@overridable
def numel(input: Tensor) -> int:
    """The number of elements."""
    return checked_tensor("numel", input).numel()


@overridable
def is_floating_point(input: Tensor) -> bool:
    """Whether the dtype is a real floating-point one."""
    return checked_tensor("is_floating_point", input).is_floating_point()


@overridable
def is_complex(input: Tensor) -> bool:
    """Whether the dtype is a complex one."""
    return checked_tensor("is_complex", input).is_complex()


@overridable
def is_signed(input: Tensor) -> bool:
    """Whether the dtype has negative values."""
    return checked_tensor("is_signed", input).is_signed()


@overridable
def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Whether both have one shape."""
    return checked_tensor("is_same_size", input).is_same_size(checked_tensor("is_same_size", other))


@overridable
def is_conj(input: Tensor) -> bool:
    """Whether the tensor is lazily conjugated."""
    return checked_tensor("is_conj", input).is_conj()


@overridable
def is_neg(input: Tensor) -> bool:
    """Whether the tensor is lazily negated."""
    return checked_tensor("is_neg", input).is_neg()


@overridable
def is_inference(input: Tensor) -> bool:
    """Whether the tensor was made under `inference_mode`."""
    return checked_tensor("is_inference", input).is_inference()


@overridable
def result_type(tensor1: Tensor | Number, tensor2: Tensor | Number) -> dtype:
    """The dtype that arithmetic on the two would give."""
    try:
        return common_type(
            each._layout_ if isinstance(each, Tensor) else to_number(each) for each in (tensor1, tensor2)
        )
    except Mismatch:
        raise TypeError(f"result_type(): expected tensors or numbers, but got {tensor1!r} and {tensor2!r}") from None


def broadcast_shapes(*shapes: Any) -> Size:
    """The shape that tensors of these shapes would broadcast to."""
    listed = [Size([shape] if isinstance(shape, int) else shape) for shape in shapes]
    if any(size < 0 for shape in listed for size in shape):
        raise ValueError(f"broadcast_shapes(): expected no negative size, but got {list(shapes)}")
    return Size(broadcast(*listed))
