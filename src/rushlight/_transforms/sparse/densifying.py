"""Lets the sparse gradient of a dense tensor do all that a dense gradient can.

Note [Sparse gradients of dense tensors]
A program may treat any `.grad` of a dense parameter as dense, so an embedding's sparse gradient, and each sparse tensor
that is calculated from one, has the bit MAY_DENSIFY. What has no sparse form reads a dense copy of it. Before a view of
it is taken, or a write that would make it dense, its storage is *filled*: every element is stored from then on, and the
views and writes go to those values. So every alias of the gradient sees them.
Such a tensor never requires a gradient, which would reach only its entries: it is made dense first.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._core import formats, keys, slow_log
from rushlight._core.keys import below_layers
from rushlight._core.sparse_layout import SparseError
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import map_tensors, tensors_in, written_tensors
from rushlight._dispatch.fusion import dispatch
from rushlight._dispatch.precision import wants_gradient
from rushlight._dispatch.table import DispatchKey, Function, Operator
from rushlight._operators.sparse.entries import entries_of
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.storage import Indices, storage_of


def as_sparse_or_dense(function: Function, operator: Operator, *arguments: Any) -> Any:
    tensors = tensors_in(arguments)
    written = [each for each in written_tensors(operator, arguments) if each._keys_ & keys.MAY_DENSIFY]
    is_dense_view = operator._traits.view is not None and DispatchKey.SparseCPU not in operator._kernels
    writes_filled = not operator._replaces_memory and any(storage_of(each).is_filled for each in written)
    if not is_dense_view and not writes_filled and not any(map(wants_gradient, tensors)):
        try:
            result = function(*arguments)
        except SparseError:
            pass
        else:
            for each in tensors_in(result):
                if each.layout is formats.sparse_coo and not any(each is given for given in tensors):
                    each._keys_ |= keys.MAY_DENSIFY
            return result

    aliased = set(map(id, [*written, *(tensors_in(arguments[0]) if operator.is_view else ())]))
    gradients = {id(each): each for each in tensors if each._keys_ & keys.MAY_DENSIFY}
    dense = {key: _filled(each) if key in aliased else _dense(each) for key, each in gradients.items()}
    slow_log.report(operator, "makes a sparse gradient dense", f"shape {list(next(iter(dense.values())).shape)}")
    for each in written if operator._replaces_memory or any(map(wants_gradient, tensors)) else ():
        each.data = dense.pop(id(each))
    result = dispatch(operator, *map_tensors(lambda each: dense.get(id(each), each), arguments))
    originals = {id(dense[id(each)]): each for each in written if id(each) in dense}
    return map_tensors(lambda each: originals.get(id(each), each), result)


def _dense(gradient: Tensor) -> Tensor:
    with below_layers():
        return entries_of(gradient).to_dense()


def _filled(gradient: Tensor) -> Tensor:
    """A strided view of it."""
    storage, shape = storage_of(gradient), gradient._layout_.shape
    if not storage.is_filled:
        count = math.prod(sparse_shape := storage.indices.shape)
        with below_layers():
            values = gradient.to_dense().view(count, *shape[len(sparse_shape) :])
        storage.hold(Indices.of(Pattern.with_keys(np.arange(count), sparse_shape), False), values)
        # `coalesce` then finds the rows that are not zero, as `SparseAdam` needs.
        storage.is_filled, storage.indices.is_coalesced = True, False
    return entries_of(gradient).values.view(shape)
