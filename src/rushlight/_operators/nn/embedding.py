"""Rows of a table, by index, alone or pooled in bags."""

from __future__ import annotations

import numpy as np

from rushlight._core import dtypes, keys
from rushlight._core.keys import modes
from rushlight._core.layout import contiguous
from rushlight._dispatch.precision import wants_gradient, widened
from rushlight._operators import aten
from rushlight._operators.declare import (
    CONSTANT,
    FLOATS,
    INTEGERS,
    Array,
    Layout,
    NativeCall,
    Shape,
    Tensor,
    Values,
    composite,
    fused,
    primitive,
    require,
)
from rushlight._operators.indexing.pairing import gather_call, grouped, listed, with_index
from rushlight._operators.indexing.places import OutOfBoundsError, check_index_type, coordinates_along, reduce_into

BAG_MODES = ("sum", "mean", "max")

_NEVER_SPARSE = keys.META | keys.DEVICES | keys.NESTED | keys.DISPATCHER | keys.PYTHON


def _check_range(indices: Array, rows: int, error: type[Exception] = IndexError) -> None:
    strays = indices[(indices < 0) | (indices >= rows)]
    if strays.size:
        raise error(f"index out of range: expected 0 to {rows - 1}, but got {strays[0]}")


def _embedding_rule(weight: Layout, indices: Layout) -> Layout:
    if weight.ndim != 2:
        raise RuntimeError(f"expected a 2-D weight, but got shape {list(weight.shape)}")
    check_index_type(indices)
    return contiguous((*indices.shape, weight.shape[1]), weight.dtype)


def _native_embedding(weight: Layout, indices: Layout, result: Layout) -> NativeCall | None:
    return gather_call(grouped(weight, 0, 1), listed(indices), grouped(result, 0, indices.ndim), ("weight", "indices"))


def _embedding_backward(
    grad: Tensor, weight_shape: Shape, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    # Sparse tensors are only on the CPU, and transforms do not follow them.
    is_sparse = sparse and not (grad._keys_ | indices._keys_ | modes.keys) & _NEVER_SPARSE and not modes.levels
    sum_rows = aten._embedding_sparse_backward if is_sparse else aten._embedding_backward
    if not scale_grad_by_freq:
        return sum_rows(grad, indices, weight_shape[0], padding_idx)
    counts = indices.new_zeros(weight_shape[0]).index_put_((indices,), indices.new_ones(()), accumulate=True)
    shares = widened(grad) / aten._index(counts, (indices,)).unsqueeze(-1)
    return sum_rows(shares, indices, weight_shape[0], padding_idx).to(grad.dtype)


@primitive(
    "embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, "
    "bool sparse=False) -> Tensor",
    rule=_embedding_rule,
    native=_native_embedding,
    widens=False,
    derivative={"weight": _embedding_backward, "indices": None},
    single_step=True,
)
def embedding(weight: Array, indices: Array) -> Values:
    """The rows of `weight` that `indices` name. The row `padding_idx` gets no gradient."""
    _check_range(indices, len(weight))
    return weight[indices]


def _backward_rule(grad_output: Layout, indices: Layout, num_weights: int) -> Layout:
    if not grad_output.ndim or grad_output.shape[:-1] != indices.shape:
        raise RuntimeError(
            f"expected a row for each of {list(indices.shape)} indices, but got {list(grad_output.shape)}"
        )
    check_index_type(indices)
    return contiguous((num_weights, grad_output.shape[-1]), grad_output.dtype)


def _native_backward(
    grad_output: Layout, indices: Layout, num_weights: int, padding_idx: int, result: Layout
) -> NativeCall:
    call = NativeCall("sum_by_index", result.dtype, padding_idx if 0 <= padding_idx < num_weights else -1)
    with_index(call.result(*grouped(result, 0, 1)), "indices", listed(indices))
    return call.read("grad_output", *grouped(grad_output, 0, indices.ndim), "none")


@primitive(
    "_embedding_backward(Tensor grad_output, Tensor indices, SymInt num_weights, SymInt padding_idx) -> Tensor",
    rule=_backward_rule,
    native=_native_backward,
    derivative={
        "grad_output": lambda grad, indices, padding_idx: aten.embedding(grad, indices).masked_fill(
            (indices == padding_idx).unsqueeze(-1), 0
        ),
        "indices": None,
    },
)
def sum_by_index(grad_output: Array, indices: Array, padding_idx: int, result: Layout) -> Values:
    """The gradient of an embedding's table."""
    _check_range(indices, result.shape[0])
    total = np.zeros(result.shape, grad_output.dtype)
    rows = grad_output.reshape(indices.size, total.shape[1])
    reduce_into(total, coordinates_along(0, indices.reshape(-1, 1), rows.shape), rows)
    if 0 <= padding_idx < len(total):
        total[padding_idx] = 0
    return total


def _renorm_rule(self: Layout, indices: Layout) -> None:
    _embedding_rule(self, indices)
    require(FLOATS, self)


@primitive(
    "embedding_renorm_(Tensor(a!) self, Tensor indices, float max_norm, float norm_type) -> Tensor(a!)",
    rule=_renorm_rule,
    expose="function",
)
def embedding_renorm_(self: Array, indices: Array, max_norm: float, norm_type: float) -> None:
    """Shrink the rows that `indices` name to a norm of `max_norm`, if they are longer."""
    _check_range(indices, len(self))
    if not self.size:
        return
    named = np.unique(indices)
    rows = self[named].astype(np.float64)
    norms = np.linalg.norm(rows, norm_type, 1)
    is_long = norms > max_norm
    self[named[is_long]] = rows[is_long] * (max_norm / (norms[is_long, None] + 1e-7))


def _bags_rule(indices: Layout, offsets: Layout, include_last_offset: bool) -> Layout:
    if indices.ndim != 1 or offsets.ndim != 1:
        raise RuntimeError(
            f"expected vectors of indices and offsets, but got shapes {list(indices.shape)} and {list(offsets.shape)}"
        )
    if indices.dtype not in INTEGERS or offsets.dtype not in INTEGERS:
        raise RuntimeError(f"expected integer indices and offsets, but got {indices.dtype} and {offsets.dtype}")
    if include_last_offset and not offsets.numel:
        raise RuntimeError("expected at least one offset with include_last_offset, but got none")
    return contiguous(indices.shape, dtypes.int64)


@primitive(
    "_embedding_bag_of(Tensor indices, Tensor offsets, SymInt num_weights, bool include_last_offset, "
    "SymInt padding_idx) -> Tensor",
    rule=_bags_rule,
    derivative=CONSTANT,
)
def bag_of_each(
    indices: Array, offsets: Array, num_weights: int, include_last_offset: bool, padding_idx: int
) -> Values:
    """The bag that each index is in. Padding, and whatever follows the last bag, is in one more, which is left over."""
    _check_range(indices, num_weights, OutOfBoundsError)
    if not offsets.size:
        return 0
    sizes: Array = np.diff(offsets.astype(np.int64), append=indices.size)
    if offsets[0] != 0 or sizes.min() < 0:
        fault = 0 if offsets[0] else int((sizes < 0).argmax())
        raise RuntimeError(
            f"expected offsets that rise from 0 to at most {indices.size}, but offset {fault} is {offsets[fault]}"
        )
    bags = np.arange(offsets.size).repeat(sizes)
    if padding_idx >= 0:
        bags[indices == padding_idx] = offsets.size - include_last_offset
    return bags


def _pooling_rule(table: Layout, indices: Layout, bags: Layout, count: int) -> Layout:
    if table.ndim != 2 or indices.ndim != 1 or indices.shape != bags.shape:
        raise RuntimeError(
            f"expected a table, and a bag for each index, but got {list(table.shape)} and {list(bags.shape)}"
        )
    if not {indices.dtype, bags.dtype} <= {dtypes.int64, dtypes.int32}:
        raise RuntimeError(f"expected indices of dtype int64 or int32, but got {indices.dtype} and {bags.dtype}")
    return contiguous((count, table.shape[1]), dtypes.arithmetic_type(require(FLOATS, table)))


def _native_pooling(kernel: str, table: Layout, indices: Layout, bags: Layout) -> NativeCall:
    call = NativeCall(kernel, table.dtype).read("table", table)
    return call.read("indices", indices, as_=dtypes.int64).read("bags", bags, as_=dtypes.int64)


def _native_sums(
    table: Layout, indices: Layout, bags: Layout, weights: Layout | None, result: Layout
) -> NativeCall | None:
    if weights is not None and weights.shape != indices.shape:
        return None
    call = _native_pooling("sum_in_bags", table, indices, bags)
    return call.read("weights", weights, as_=call.wide).result(result, as_=call.wide)


@fused(
    "_sum_in_bags(Tensor table, Tensor indices, Tensor bags, Tensor? weights, SymInt count) -> Tensor",
    rule=_pooling_rule,
    native=_native_sums,
    derivative={
        "table": lambda grad, table_shape, indices, bags, weights: aten._sum_in_bags(
            grad, bags, indices, weights, table_shape[0]
        ),
        "weights": lambda grad, table, indices, bags: (aten.embedding(grad, bags) * aten.embedding(table, indices)).sum(
            1
        ),
        "indices": None,
        "bags": None,
    },
)
def sum_in_bags(table: Tensor, indices: Tensor, bags: Tensor, weights: Tensor | None, count: int) -> Tensor:
    """The weighted sum of the table's rows in each of `count` bags, in at least float32."""
    rows = aten.embedding(table, indices)
    rows = rows if weights is None else rows * weights.unsqueeze(1)
    return rows.new_zeros(count, rows.shape[1]).index_add(0, bags, rows)


@fused(
    "_largest_in_bags(Tensor table, Tensor indices, Tensor bags, SymInt count) -> Tensor",
    rule=lambda table, indices, bags, count: _pooling_rule(table, indices, bags, count).with_dtype(dtypes.int64),
    native=lambda table, indices, bags, result: _native_pooling("largest_in_bags", table, indices, bags).result(
        result, as_=dtypes.int64
    ),
    derivative=CONSTANT,
)
def largest_in_bags(table: Tensor, indices: Tensor, bags: Tensor, count: int) -> Tensor:
    """For each bag and column, which of the indices has the first largest value. An empty bag gets their count."""
    values = aten.embedding(table, indices)
    length, width = values.shape
    bags = bags.unsqueeze(1).expand(length, width)
    best = values.new_zeros(count, width).scatter_reduce(0, bags, values, "amax", include_self=False)
    places = aten.arange(length, device=table.device).unsqueeze(1)
    places = aten.where((values == best.gather(0, bags)) | (values != values), places, length)
    return places.new_full((count, width), length).scatter_reduce(0, bags, places, "amin")


@composite(
    "embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, "
    "bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False) "
    "-> (Tensor, Tensor, Tensor, Tensor)",
    "embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq, int mode, "
    "bool sparse, Tensor? per_sample_weights, bool include_last_offset, int? padding_idx) "
    "-> (Tensor, Tensor, Tensor, Tensor)",
)
def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The sum, mean or maximum (`mode` 0, 1, 2) of the rows in each bag, which starts at its offset in `indices`.

    The other results are the bag of each index, the bags' sizes, and for the maximum the rows that it came from.
    """
    if weight.ndim != 2 or not weight.is_floating_point() or mode not in range(len(BAG_MODES)):
        raise RuntimeError(
            "embedding_bag(): expected a 2-D floating-point weight and a mode of 0, 1 or 2, "
            f"but got {list(weight.shape)} of {weight.dtype} and {mode}"
        )
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise RuntimeError(f"embedding_bag(): padding_idx {padding_idx} is not within {len(weight)} embeddings")
    padding_idx = -1 if padding_idx is None else padding_idx % len(weight)
    bags = aten._embedding_bag_of(indices, offsets, len(weight), include_last_offset, padding_idx)
    indices, count = indices.long(), len(offsets) - include_last_offset
    sizes = bags.new_zeros(count + 1).scatter_add_(0, bags, bags.new_ones(()).expand_as(bags))[:count]
    if per_sample_weights is not None:
        given = (BAG_MODES[mode], per_sample_weights.dtype, list(per_sample_weights.shape))
        if given != (wanted := ("sum", weight.dtype, list(indices.shape))):
            raise RuntimeError(
                f"embedding_bag(): per_sample_weights need mode, dtype and shape {wanted}, but got {given}"
            )
        per_sample_weights = per_sample_weights.masked_fill(bags == count, 0)  # Those of padding may be NaN.
    table, rows = widened(weight) if wants_gradient(weight) and not sparse else weight, indices
    if wants_gradient(weight) and (sparse or scale_grad_by_freq):  # Only a lookup of each row gives these gradients.
        table = aten.embedding(table, indices, padding_idx, scale_grad_by_freq, sparse)
        rows = aten.arange(len(indices), device=indices.device)

    if BAG_MODES[mode] == "max":
        first = aten._largest_in_bags(table.detach(), rows, bags, count + 1)[:count]
        sources, places = (aten.cat([each, each.new_zeros(1)])[first] for each in (indices, rows))
        table = table if len(table) else aten.constant_pad_nd(table, (0, 0, 0, 1))
        pooled = table.gather(0, places).masked_fill(first == len(indices), 0)
    else:
        pooled, sources = aten._sum_in_bags(table, rows, bags, per_sample_weights, count + 1)[:count], sizes.clone()
    if BAG_MODES[mode] == "mean":
        pooled = pooled / sizes.clamp(min=1).unsqueeze(1)
    return pooled.to(weight.dtype, copy=True), bags, sizes, sources
