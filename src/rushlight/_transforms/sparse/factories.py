"""Factories that are given a sparse layout, or a sparse tensor to follow."""

from __future__ import annotations

from typing import Any

import numpy as np

from rushlight._core import formats
from rushlight._core.device import get_default_device
from rushlight._core.shapes import Shape
from rushlight._core.sparse_layout import SparseError
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import by_name, map_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.table import DispatchKey, Operator, ops
from rushlight._operators import aten
from rushlight._operators.sparse.entries import Entries, dense_stand_in, entries_of, is_sparse
from rushlight._operators.sparse.pattern import Pattern
from rushlight._transforms.sparse.registration import rule, would_be_dense


def no_entries(shape: Shape, sparse_dim: int, element_type: Any, kind: formats.layout) -> Tensor:
    values = aten.empty((0, *shape[sparse_dim:]), dtype=element_type, device="cpu")
    return Entries(Pattern.with_keys(np.empty(0, np.int64), shape[:sparse_dim]), values).to_tensor(kind)


def dense_factory(operator: Operator, *arguments: Any) -> Any:
    """A sparse tensor gives only its dtype, and its shape if the strided layout is asked for."""
    named = by_name(operator, arguments)
    kind = named.get("layout") or (formats.strided if "size" in named else named["self"].layout)
    if kind._keys_:
        raise would_be_dense("its elements are not zeros")
    return dispatch(operator, *map_tensors(dense_stand_in, arguments))


@rule(ops.aten.zeros.default, ops.aten.new_zeros.default, ops.aten.zeros_like.default)
@rule(ops.aten.empty.memory_format, ops.aten.new_empty.default, ops.aten.empty_like.default)
def _zeros(operator: Operator, *arguments: Any) -> Any:
    named = by_name(operator, arguments)
    like = named.get("self")
    kind = named["layout"] or named["self"].layout
    if not kind._keys_:
        return dense_factory(operator, *arguments)
    if (place := named["device"] or (get_default_device() if like is None else like.device)).type != "cpu":
        raise SparseError(f"sparse tensors are only on the CPU, and not on {place}")
    element_type, shape = named["dtype"] or (None if like is None else like.dtype), named.get("size")
    if shape is not None or like is None or not is_sparse(like):
        shape = tuple(named["self"].shape if shape is None else shape)
        return no_entries(shape, len(shape), element_type, kind)
    if operator is ops.aten.empty_like.default and kind is not formats.sparse_coo:
        pattern, values = entries_of(like.detach())
        return Entries(pattern, aten.zeros_like(values, dtype=element_type)).to_tensor(kind)
    return no_entries(like._layout_.shape, like.sparse_dim(), element_type, kind)


@rule(ops.aten.to.dtype_layout)
def _to(operator: Operator, self: Tensor, element_type: Any, kind: formats.layout | None, *options: Any) -> Any:
    if kind is not None:
        self = self.to_sparse(layout=kind) if kind._keys_ else self.to_dense()
    body: Any = operator._kernels[DispatchKey.CompositeImplicitAutograd]
    return body(self, element_type, None, *options)
