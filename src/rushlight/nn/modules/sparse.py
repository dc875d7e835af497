"""Tables of embeddings."""

from __future__ import annotations

from typing import Any, Self

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn.modules._layer import changed_settings
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter


class _Table(Module):
    _added_later = AddedLater(padding_idx=None, sparse=False)

    weight: Parameter

    def _set_up(
        self, shape: tuple[int, int], padding_idx: int | None, weight: Tensor | None, device: Any, dtype: Any
    ) -> None:
        name, (count, _) = type(self).__name__, shape
        if padding_idx is not None and not -count <= padding_idx < count:
            raise AssertionError(f"{name}(): padding_idx {padding_idx} is not within {count} embeddings")
        if weight is not None and weight.shape != shape:
            raise AssertionError(f"{name}(): expected a weight of shape {list(shape)}, but got {list(weight.shape)}")
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx = None if padding_idx is None else padding_idx % count
        self.weight = Parameter(aten.empty(shape, device=device, dtype=dtype) if weight is None else weight, False)
        if weight is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0


def _matrix_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.ndim != 2:
        raise AssertionError(f"from_pretrained(): expected a matrix, but got shape {list(embeddings.shape)}")
    return embeddings.size(0), embeddings.size(1)


class Embedding(_Table):
    """A table with a row for each index. The row `padding_idx` starts as zeros, and is not trained.

    - `max_norm`, `norm_type`: rows that are looked up are first shrunk in place to this norm, of this order.
    - `scale_grad_by_freq`: whether a row's gradient is divided by how often the batch names it.
    - `sparse`: whether the gradient is a sparse tensor, which few optimizers take.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self._set_up((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)
        self.weight.requires_grad_(not _freeze)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """An embedding on an existing table, which is not trained if `freeze`."""
        count, size = _matrix_shape(embeddings)
        options = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        return cls(count, size, *options, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input, self.weight, self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        )

    def extra_repr(self) -> str:
        changed = changed_settings(
            self, padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False
        )
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed])


class EmbeddingBag(_Table):
    """The "sum", "mean" or "max" of the rows in each bag of indices. See `functional.embedding_bag`."""

    _added_later = AddedLater(include_last_offset=False)

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type, self.scale_grad_by_freq = max_norm, norm_type, scale_grad_by_freq
        self.mode, self.sparse, self.include_last_offset = mode, sparse, include_last_offset
        self._set_up((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)
        self.weight.requires_grad_()

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """Bags of an existing table, which is not trained if `freeze`."""
        count, size = _matrix_shape(embeddings)
        options = (max_norm, norm_type, scale_grad_by_freq, mode, sparse)
        made = cls(count, size, *options, embeddings, include_last_offset, padding_idx)
        return made.requires_grad_(not freeze)

    def forward(self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None) -> Tensor:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse)
        return F.embedding_bag(
            input, self.weight, offsets, *options, per_sample_weights, self.include_last_offset, self.padding_idx
        )

    def extra_repr(self) -> str:
        before = changed_settings(self, max_norm=None, norm_type=2, scale_grad_by_freq=False)
        after = changed_settings(self, padding_idx=None)
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *before, f"mode={self.mode!r}", *after])
