"""Matrices built on a diagonal, and diagonals read from matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rushlight._core import dtypes, formats
from rushlight._core.promotion import common_type
from rushlight._core.shapes import wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import Number, Shape, Tensor, composite


@composite(
    "diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor",
    derivative={"self": lambda grad, offset, dim1, dim2: grad.diagonal(offset, dim1, dim2)},
    holomorphic=False,
    dims="dim1 dim2",
)
def diag_embed(self: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    """Square matrices in the dimensions `dim1` and `dim2`, which are zero but for the last dimension on a diagonal."""
    planes = wrap_dims((dim1, dim2), self.ndim + 1)
    side, shape = self.size(-1) + abs(offset), list(self.shape[:-1])
    for dim in sorted(planes):
        shape.insert(dim, side)
    result = self.new_zeros(shape)
    result.diagonal(offset, dim1, dim2).copy_(self)
    return result


@composite("diagflat(Tensor self, int offset=0) -> Tensor")
def diagflat(self: Tensor, offset: int) -> Tensor:
    """A square matrix that is zero but for all the elements of `input` on a diagonal."""
    return self.reshape(-1).diag_embed(offset)


@composite("diag(Tensor self, int diagonal=0) -> Tensor", out=True)
def diag(self: Tensor, diagonal: int) -> Tensor:
    """For a vector, a square matrix with it on `diagonal`. For a matrix, a copy of that diagonal."""
    if self.ndim not in (1, 2):
        raise RuntimeError(f"diag(): expected a vector or a matrix, but got shape {list(self.shape)}")
    if self.ndim == 1:
        return self.diag_embed(diagonal)
    return self.diagonal(diagonal).clone(memory_format=formats.contiguous_format)


@composite("trace(Tensor self) -> Tensor", autocast="float32")
def trace(self: Tensor) -> Tensor:
    """The sum of a matrix's main diagonal."""
    if self.dtype is dtypes.bool_:
        raise NotImplementedError(f"trace(): not implemented for {self.dtype}")
    if self.ndim != 2:
        raise RuntimeError(f"trace(): expected a matrix, but got shape {list(self.shape)}")
    return self.diagonal().sum()


def _as_matrix(shape: Shape) -> Shape:
    return (1, 1, *shape)[-2:]


def _blocks(whole: Tensor, shapes: Sequence[Shape]) -> Iterator[Tensor]:
    """Views of the blocks along the diagonal, in their own shapes."""
    row = column = 0
    for shape in shapes:
        height, width = _as_matrix(shape)
        yield whole.narrow(0, row, height).narrow(1, column, width).view(shape)
        row, column = row + height, column + width


@composite(
    "block_diag(Tensor[] tensors) -> Tensor",
    derivative={"tensors": lambda grad, tensors_shape: list(_blocks(grad, tensors_shape))},
    holomorphic=False,
    expose="",
)
def block_diag(tensors: Sequence[Tensor]) -> Tensor:
    """A matrix that is zero but for the tensors, corner to corner along its diagonal. A vector is one row."""
    if not tensors:
        return aten.empty(1, 0)
    shapes = [tensor._layout_.shape for tensor in tensors]
    for index, shape in enumerate(shapes):
        if len(shape) > 2:
            raise RuntimeError(
                f"block_diag(): expected at most 2 dimensions, but got shape {list(shape)} at entry {index}"
            )
    if len({tensor.device for tensor in tensors}) > 1:
        raise RuntimeError("block_diag(): expected all tensors on one device, but got several")
    size = [sum(sizes) for sizes in zip(*map(_as_matrix, shapes), strict=True)]
    result = tensors[0].new_zeros(size, dtype=common_type(tensor._layout_ for tensor in tensors))
    for block, tensor in zip(_blocks(result, shapes), tensors, strict=True):
        block.copy_(tensor)
    return result


@composite("fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)")
def fill_diagonal_(self: Tensor, fill_value: Number, wrap: bool) -> Tensor:
    """Fill the elements whose indices are all equal. With `wrap`, a tall matrix skips a row and starts again."""
    if self.ndim < 2 or (self.ndim > 2 and len(set(self.shape)) > 1):
        raise RuntimeError(
            f"fill_diagonal_(): expected a matrix, or more dimensions of one size, but got shape {list(self.shape)}"
        )
    if wrap and self.ndim == 2:
        rows, columns = (aten.arange(size, device=self.device) for size in self.shape)
        return self.masked_fill_(rows.unsqueeze(1) % (len(columns) + 1) == columns, fill_value)
    diagonal = self
    while diagonal.ndim > 1:
        diagonal = diagonal.diagonal()
    diagonal.fill_(fill_value)
    return self
