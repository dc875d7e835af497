"""Views that add dimensions, or stretch them so that tensors fit together."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._core.shapes import broadcast
from rushlight._operators.declare import Shape, Tensor, composite


@composite("broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)")
def broadcast_to(self: Tensor, size: Shape) -> Tensor:
    """A view of the shape `size`, as `expand` gives."""
    return self.expand(size)


@composite("broadcast_tensors(Tensor(a)[] tensors) -> Tensor(a?)[]", expose="")
def broadcast_tensors(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """Views of the tensors, all expanded to the shape that they broadcast to."""
    shape = broadcast(*(tensor._layout_.shape for tensor in tensors))
    return tuple(tensor if tensor._layout_.shape == shape else tensor.expand(shape) for tensor in tensors)


@composite(
    "meshgrid(Tensor(a)[] tensors) -> Tensor(a?)[]",
    "meshgrid.indexing(Tensor(a)[] tensors, *, str indexing) -> Tensor(a?)[]",
    expose="",
)
def meshgrid(tensors: Sequence[Tensor], indexing: str = "ij") -> Sequence[Tensor]:
    """Views of the vectors, each along its own dimension of one grid. "xy" swaps the first two dimensions."""
    if indexing not in ("ij", "xy"):
        raise RuntimeError(f"meshgrid(): expected indexing to be 'ij' or 'xy', but got {indexing!r}")
    if len({(tensor.dtype, tensor.device) for tensor in tensors}) != 1 or any(tensor.ndim > 1 for tensor in tensors):
        got = [f"{each.dtype} of shape {list(each.shape)} on {each.device}" for each in tensors]
        raise RuntimeError(f"meshgrid(): expected scalars or vectors of the same dtype and device, but got {got}")
    dims = list(range(len(tensors)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    shape = [tensors[dim].numel() for dim in dims]
    return tuple(
        tensor.view([size if dim == own else 1 for dim, size in enumerate(shape)]).expand(shape)
        for own, tensor in zip(dims, tensors, strict=True)
    )


@composite("atleast_1d(Tensor(a) self) -> Tensor(a?)", expose="")
def atleast_1d(self: Tensor) -> Tensor:
    """The tensor, or a view of a scalar as a vector."""
    return self if self.ndim else self.unsqueeze(0)


@composite("atleast_2d(Tensor(a) self) -> Tensor(a?)", expose="")
def atleast_2d(self: Tensor) -> Tensor:
    """The tensor, or a view of a scalar or a vector as a matrix of one row."""
    return self if self.ndim >= 2 else atleast_1d(self).unsqueeze(0)


@composite("atleast_3d(Tensor(a) self) -> Tensor(a?)", expose="")
def atleast_3d(self: Tensor) -> Tensor:
    """The tensor, or if it has fewer than 3 dimensions a view of `atleast_2d` of it with a last one added."""
    return self if self.ndim >= 3 else atleast_2d(self).unsqueeze(-1)


@composite("atleast_1d.Sequence(Tensor(a)[] tensors) -> Tensor(a?)[]", expose="")
def each_atleast_1d(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """`atleast_1d` of each tensor."""
    return tuple(map(atleast_1d, tensors))


@composite("atleast_2d.Sequence(Tensor(a)[] tensors) -> Tensor(a?)[]", expose="")
def each_atleast_2d(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """`atleast_2d` of each tensor."""
    return tuple(map(atleast_2d, tensors))


@composite("atleast_3d.Sequence(Tensor(a)[] tensors) -> Tensor(a?)[]", expose="")
def each_atleast_3d(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """`atleast_3d` of each tensor."""
    return tuple(map(atleast_3d, tensors))
