"""Copies made larger, by repeating elements or by adding a border."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes, formats, strides
from rushlight._core.shapes import replaced, wrap_dim
from rushlight._operators import aten
from rushlight._operators.declare import CONSTANT, Array, Number, Shape, Tag, Tensor, Values, composite, primitive


def _aligned(sizes: Shape, ndim: int) -> Shape:
    return (1,) * (ndim - len(sizes)) + tuple(sizes)


def _tiles(shape: Shape, repeats: Shape) -> tuple[list[int], list[int]]:
    """The shape of one tile and that of them all, where each count but 1 has a dimension before the one it repeats."""
    one, every = [], []
    for size, count in zip(_aligned(shape, len(repeats)), repeats, strict=True):
        one += [size] if count == 1 else [1, size]
        every += [size] if count == 1 else [count, size]
    return one, every


def _repeat_backward(grad: Tensor, self_shape: Shape, repeats: Shape) -> Tensor:
    one, every = _tiles(self_shape, repeats)
    counts = [dim for dim, size in enumerate(one) if size != every[dim]]
    return (grad.reshape(every).sum(counts) if counts else grad).reshape(self_shape)


@composite(
    "repeat(Tensor self, SymInt[] repeats) -> Tensor",
    derivative={"self": _repeat_backward},
    holomorphic=False,
    expose="method",
)
def repeat(self: Tensor, repeats: Shape) -> Tensor:
    """The whole tensor copied `repeats` times along each dimension. Further counts add leading dimensions."""
    if len(repeats) < self.ndim or min(repeats, default=0) < 0:
        raise RuntimeError(
            f"repeat(): expected a count of at least 0 for each dimension of shape {list(self.shape)}, "
            f"but got {list(repeats)}"
        )
    one, every = _tiles(self.shape, repeats)
    sizes = zip(_aligned(self.shape, len(repeats)), repeats, strict=True)
    result = self.new_empty([size * count for size, count in sizes])
    result.view(every).copy_(self.view(one))
    return result


@composite("tile(Tensor self, SymInt[] dims) -> Tensor")
def tile(self: Tensor, dims: Shape) -> Tensor:
    """As `repeat`, but leading dimensions that have no count are kept as they are."""
    return self.repeat(_aligned(dims, self.ndim))


def _check_output_size(output_size: int | None, total: int) -> None:
    if output_size not in (None, total):
        raise RuntimeError(f"repeat_interleave(): the repeats add up to {total}, but output_size is {output_size}")


def _along(self: Tensor, dim: int | None) -> tuple[Tensor, int]:
    if dim is None:
        return self.flatten(), 0
    self.size(dim)  # a 0-d tensor has no dimension to repeat along
    return self, wrap_dim(dim, self.ndim)


@composite(
    "repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor",
    dims="dim",
)
def repeat_interleave(self: Tensor, repeats: int, dim: int | None, output_size: int | None) -> Tensor:
    """Each element along `dim` repeated where it stands: all `repeats` times, or each by its own count.

    With no `dim` the tensor is flattened first. Given only the counts, it repeats the indices 0, 1, 2, ...
    """
    if repeats < 0:
        raise RuntimeError(f"repeat_interleave(): expected repeats of at least 0, but got {repeats}")
    self, dim = _along(self, dim)
    shape, size = self._layout_.shape, self.shape[dim]
    _check_output_size(output_size, size * repeats)
    spread = self.unsqueeze(dim + 1).expand(replaced(shape, dim, size, repeats))
    return aten._unsafe_view(
        spread.clone(memory_format=formats.contiguous_format), replaced(shape, dim, size * repeats)
    )


@composite(
    "repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor",
    tags=[Tag.dynamic_output_shape],
    dims="dim",
)
def repeat_each(self: Tensor, repeats: Tensor, dim: int | None, output_size: int | None) -> Tensor:
    """`repeat_interleave`, with a count for each element."""
    self, dim = _along(self, dim)
    size = self.shape[dim]
    if repeats.shape not in ((), (1,), (size,)):
        raise RuntimeError(
            f"repeat_interleave(): expected 1 or {size} repeats for dimension {dim} of shape {list(self.shape)}, "
            f"but got shape {list(repeats.shape)}"
        )
    return self.index_select(dim, aten.repeat_interleave(repeats.expand(size), output_size=output_size))


@primitive(
    "repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor",
    rule=None,
    derivative=CONSTANT,
    tags=[Tag.dynamic_output_shape],
)
def repeat_indices(repeats: Array, output_size: int | None) -> Values:
    """The indices 0, 1, 2, ..., each as many times as `repeats` says."""
    element_type = dtypes.from_numpy(repeats.dtype)
    if repeats.ndim != 1:
        raise RuntimeError(f"expected repeats in 1 dimension, but got shape {list(repeats.shape)}")
    if element_type not in (dtypes.int32, dtypes.int64):
        raise NotImplementedError(f"expected repeats of dtype torch.int32 or torch.int64, but got {element_type}")
    if repeats.min(initial=0) < 0 or repeats.sum(dtype=np.float64) >= 2**59:
        raise RuntimeError(
            f"expected repeats of at least 0 whose sum does not overflow, but got {repeats.min()} to {repeats.max()}"
        )
    _check_output_size(output_size, int(repeats.sum()))
    return np.arange(len(repeats), dtype=repeats.dtype).repeat(repeats)


@composite(
    "constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor",
    derivative={"self": lambda grad, pad: aten.constant_pad_nd(grad, [-width for width in pad])},
    holomorphic=False,
    expose="function",
    leading="self",
)
def constant_pad_nd(self: Tensor, pad: Shape, value: Number) -> Tensor:
    """A copy with a border of `value`. `pad` has the widths before and after, from the last dimension back.

    A negative width cuts elements off.
    """
    if len(pad) % 2 or len(pad) > 2 * self.ndim:
        raise RuntimeError(
            f"constant_pad_nd(): expected pairs of widths for at most {self.ndim} dimensions, but got {list(pad)}"
        )
    kept, shape, starts = self, list(self.shape), {}
    for dim, before, after in zip(reversed(range(self.ndim)), pad[::2], pad[1::2], strict=False):
        length = shape[dim] + min(before, 0) + min(after, 0)
        if length < 0:
            raise RuntimeError(f"constant_pad_nd(): {list(pad)} cuts off more than shape {list(self.shape)} has")
        kept = kept.narrow(dim, max(-before, 0), length)
        shape[dim] += before + after
        starts[dim] = max(before, 0)
    if max(pad, default=0) <= 0:
        return kept.clone()
    layout = strides.in_format(tuple(shape), strides.suggested_format(self._layout_), self.dtype)
    result = inside = aten._filled(shape, layout.strides, value, dtype=self.dtype, device=self.device)
    for dim, start in starts.items():
        inside = inside.narrow(dim, start, kept.shape[dim])
    inside.copy_(kept)
    return result
