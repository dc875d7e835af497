"""What a sparse tensor has in place of a strided layout: a shape, a dtype and a kind. The rest is in its storage."""

from __future__ import annotations

import math
from typing import Any

from rushlight._core import dtypes, formats, keys
from rushlight._core.caches import new_table, remember
from rushlight._core.layout import Layout, contiguous
from rushlight._core.shapes import Shape

KINDS = (formats.sparse_coo, formats.sparse_csr, formats.sparse_csc)

_interned: dict[object, SparseLayout] = new_table()


class SparseError(NotImplementedError):
    """What was asked has no sparse form. The dense tensor could do it."""


class SparseLayout(Layout):
    keys, has_strides = keys.SPARSE, False

    def __init__(self, shape: Shape, dtype: dtypes.dtype, kind: formats.layout) -> None:
        check_kind(kind)
        dense = contiguous(shape, dtype)  # Its checks ensure that an int64 can number the elements.
        for name in ("shape", "size", "ndim", "dtype", "number_type", "is_differentiable", "is_half"):
            setattr(self, name, getattr(dense, name))
        self.kind, self.numel, self.low, self.high = kind, math.prod(shape), 0, 0
        self.is_contiguous = self.is_dense = self.may_overlap = False

    def __getattr__(self, name: str) -> Any:
        if name == "strides":
            raise SparseError("a sparse tensor has no strides. Call to_dense() first.")
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"SparseLayout(shape={self.shape}, dtype={self.dtype}, kind={self.kind})"


def check_kind(kind: formats.layout) -> None:
    if kind not in KINDS:
        raise NotImplementedError(f"expected the layout sparse_coo, sparse_csr or sparse_csc, but got {kind}")


def sparse_layout(shape: Shape, dtype: dtypes.dtype, kind: formats.layout) -> SparseLayout:
    key = (shape, dtype, kind)
    return _interned.get(key) or remember(_interned, key, SparseLayout(*key))
