"""What `permute` gives when it puts a regular dimension before the batch, as attention does to split q, k and v."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

from rushlight._core.ragged import RaggedError
from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor


class Stacked:
    """Several ragged batches of one shape. It is no tensor, and can only be taken apart along its dimension 0."""

    def __init__(self, batch: Tensor) -> None:
        self._batch = batch  # with the pieces along dimension 1

    @property
    def shape(self) -> Size:
        count, pieces, *rest = self._batch.shape
        return Size((pieces, count, *rest))

    def contiguous(self) -> Stacked:
        return Stacked(self._batch.contiguous())

    def unbind(self, dim: int = 0) -> tuple[Tensor, ...]:
        return tuple(self._batch.unbind(1)) if dim in (0, -self._batch.ndim) else self._refuse()

    def __len__(self) -> int:
        return self._batch.size(1)

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.unbind())

    def __getitem__(self, index: object) -> Tensor:
        return self._batch.select(1, index) if isinstance(index, int) else self._refuse()

    def __repr__(self) -> str:
        return f"{len(self)} ragged batches, stacked in the shape {list(self.shape)}"

    def _refuse(self, *arguments: object) -> NoReturn:
        raise RaggedError(
            f"permute(): dimension 0 of a ragged batch must stay first, so these {self} can only be unpacked, "
            "unbound, or indexed by an int"
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(Tensor, name):
            raise AttributeError(name)
        self._refuse()

    @classmethod
    def __torch_function__(cls, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if function.__name__ == "unbind":
            return cls.unbind(*args, **kwargs or {})
        raise RaggedError(
            f"{function.__name__}(): dimension 0 of a ragged batch must stay first, but permute() moved it"
        )
