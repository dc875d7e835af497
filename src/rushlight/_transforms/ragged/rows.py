"""A ragged batch as dense rows and back, in steps that autograd sees."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from rushlight._core.ragged import Integers, Sizes, count_elements, each_of, product_of, ragged_dims
from rushlight._core.ragged_strides import reshaped
from rushlight._core.shapes import Shape
from rushlight._core.tensor import Tensor
from rushlight._operators.nested.views import untied, with_shape


def inverted(order: Sequence[int]) -> Shape:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def in_order(tensor: Tensor, order: Sequence[int]) -> Tensor:
    return tensor if list(order) == sorted(order) else tensor.permute(order)


def flat(tensor: Tensor) -> Tensor:
    """The elements of all the components in turn."""
    return with_shape(tensor, (tensor.numel(),))


class Rows:
    """The batch and the ragged dimensions of `tensor`, merged into dimension 0 of a dense tensor.

    The regular dimensions in `apart` stay dimensions of it. The dimensions in `innermost` are merged last, so
    that each run along them is a segment of the rows. Other regular ones are merged if that saves a copy.
    """

    def __init__(self, tensor: Tensor, apart: Collection[int] = (), innermost: Sequence[int] = ()) -> None:
        layout = tensor._layout_
        self.shape: Sizes = layout.shape
        self._was_contiguous, self._innermost = layout.is_contiguous, innermost
        ragged = ragged_dims(layout.shape)
        last = max((*ragged, *innermost), default=0)
        leading = [dim for dim in range(1, last + 1) if dim not in apart and dim not in innermost]
        fewest = [dim for dim in ragged if dim not in innermost]
        for outer in (leading,) if leading == fewest else (leading, fewest, leading):
            self.merged = (0, *outer, *innermost)
            self.order = (*self.merged, *(dim for dim in range(layout.ndim) if dim not in self.merged))
            self.total = count_elements(tuple([self.shape[dim] for dim in self.merged]))
            if leading == fewest or reshaped(layout.permuted(self.order), self._shape_for(tensor)) is not None:
                break

    def _shape_for(self, tensor: Tensor) -> Shape:
        return self.total, *(tensor._layout_.shape[dim] for dim in self.order[len(self.merged) :])

    def of(self, tensor: Tensor) -> Tensor:
        """The rows of a tensor that has the same sizes in the merged dimensions."""
        return with_shape(in_order(tensor, self.order), self._shape_for(tensor))

    def fits(self, tensor: Tensor) -> bool:
        shape = tensor._layout_.shape
        if len(shape) != len(self.shape) or ragged_dims(shape) != ragged_dims(self.shape):
            return False
        return all(shape[dim] == self.shape[dim] for dim in self.merged)

    def dim(self, dim: int) -> int:
        """What a dimension that was kept apart is in the rows."""
        return self.order.index(dim) - len(self.merged) + 1

    def segment_lengths(self) -> Integers:
        count = self.shape[0]
        if self.merged[1:] == tuple(self._innermost):
            return product_of([self.shape[dim] for dim in self._innermost], count)
        runs = product_of((self.shape[dim] for dim in self.merged[1:] if dim not in self._innermost), count)
        return product_of((self.shape[dim] for dim in self._innermost), count).repeat(runs)

    def restore(self, rows: Tensor, gone: Collection[int] = (), keepdim: bool = False) -> Tensor:
        """A new result as a batch again. It lacks the dimensions that are `gone`, and may end in more or fewer."""
        if not gone and self.merged == (0, 1):
            result = with_shape(rows, (*self.shape[:2], *rows._layout_.shape[1:]))
            return untied(result.contiguous() if self._was_contiguous and not rows._layout_.is_contiguous else result)
        order = [dim for dim in self.order if dim not in gone]
        head = tuple(self.shape[dim] for dim in self.merged if dim not in gone)
        result = with_shape(rows, (*head, *rows._layout_.shape[1:]))
        added = range(len(self.shape), len(self.shape) + result.ndim - len(order))
        result = in_order(result, inverted([*order, *added][: result.ndim]))
        for dim in sorted(gone) if keepdim else ():
            result = result.unsqueeze(dim)
        return untied(result.contiguous() if self._was_contiguous else result)


class Lines:
    """The lines along one dimension of a batch, end to end in dimension 0 of a dense tensor.

    The tensors of one call may differ in that dimension, and be ragged there or not. Their other ragged dimensions,
    which must agree, make more lines. Their other regular ones follow dimension 0, in order.
    """

    def __init__(self, tensor: Tensor, dim: int) -> None:
        shape = tensor._layout_.shape
        self.dim, self.outer = dim, tuple(each for each in ragged_dims(shape) if each != dim)
        self.order = (0, *self.outer, dim, *(each for each in range(1, len(shape)) if each not in (dim, *self.outer)))
        self.head: Sizes = tuple(shape[each] for each in (0, *self.outer))

    def fits(self, tensor: Tensor) -> bool:
        shape = tensor._layout_.shape
        is_alike = len(shape) == len(self.order) and set(ragged_dims(shape)) <= {self.dim, *self.outer}
        return is_alike and tuple(shape[each] for each in (0, *self.outer)) == self.head

    def lengths(self, size: object) -> Integers:
        """The length of each line, in a tensor that has this size along them."""
        lengths = each_of(size, self.head[0])
        return lengths.repeat(product_of(self.head[1:], self.head[0])) if self.outer else lengths

    def of(self, tensor: Tensor) -> Tensor:
        shape = tensor._layout_.shape
        total = count_elements((*self.head, shape[self.dim]))
        rest = (shape[each] for each in self.order[len(self.head) + 1 :])
        return with_shape(in_order(tensor, self.order), (total, *rest))

    def restore(self, rows: Tensor, size: object) -> Tensor:
        """A new result as a contiguous batch, with this size along the lines."""
        batch = with_shape(rows, (*self.head, size, *rows._layout_.shape[1:]))
        return untied(in_order(batch, inverted(self.order)).contiguous())
