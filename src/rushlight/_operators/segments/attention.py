"""Scaled dot-product attention within each segment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from rushlight._core import dtypes
from rushlight._core.layout import contiguous
from rushlight._core.tensor import adopt
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Array, Layout, NativeCall, Tensor, fused, require
from rushlight._operators.segments.offsets import Segments, alike, segment_count

_OPERANDS = (
    "Tensor query, Tensor key, Tensor value, Tensor query_offsets, Tensor key_offsets, float scale, bool is_causal"
)


def _attention_rule(query: Layout, key: Layout, value: Layout, query_offsets: Layout, key_offsets: Layout) -> Layout:
    require(FLOATS, query, key, value)
    agree = query.ndim == key.ndim == 3 and key.shape[:-1] == value.shape[:-1] and query.shape[2] == key.shape[2]
    if not agree or (query.shape[1] % key.shape[1] if key.shape[1] else query.shape[1]):
        raise RuntimeError(
            "expected query [L, H, E], key [S, G, E] and value [S, G, V], with H a multiple of G, "
            f"but got {list(query.shape)}, {list(key.shape)} and {list(value.shape)}"
        )
    counts = segment_count(query, query_offsets), segment_count(key, key_offsets)
    if counts[0] != counts[1]:
        raise RuntimeError(f"expected as many components of queries as of keys, but got {counts[0]} and {counts[1]}")
    return contiguous((*query.shape[:2], value.shape[2]), query.dtype)


def _attention_call(
    name: str, query: Layout, key: Layout, value: Layout, query_offsets: Layout, key_offsets: Layout, is_causal: bool
) -> NativeCall:
    call = NativeCall(name, query.dtype, is_causal)
    call.read("query_offsets", query_offsets, as_=dtypes.int64).read("key_offsets", key_offsets, as_=dtypes.int64)
    return call.read("query", query).read("key", key).read("value", value).number("scale")


def _native_forward(
    query: Layout,
    key: Layout,
    value: Layout,
    query_offsets: Layout,
    key_offsets: Layout,
    is_causal: bool,
    result: Layout,
) -> NativeCall:
    return _attention_call("segment_attention", query, key, value, query_offsets, key_offsets, is_causal).result(result)


class _Stacks:
    """Moves packed rows into dense batches, one for each of the `groups` of equally long segments, and back."""

    def __init__(self, segments: Segments, groups: Sequence[Array], key_heads: int) -> None:
        self._order = segments.rows_of(np.concatenate(groups))
        self._shapes = [(len(members), int(segments.lengths[members].max(initial=0))) for members in groups]
        self._key_heads = key_heads

    def split(self, rows: Tensor) -> Iterator[Tensor]:
        """Batches of shape [segments, key heads, heads that share each, length, features], in full precision."""
        heads = self._key_heads, rows.size(1) // (self._key_heads or 1)
        rows = rows.index_select(0, adopt(self._order).to(rows.device)).to(dtypes.arithmetic_type(rows.dtype))
        pieces = rows.split([count * length for count, length in self._shapes])
        for piece, shape in zip(pieces, self._shapes, strict=True):
            yield piece.reshape(*shape, *heads, rows.size(2)).movedim(1, 3)

    def join(self, batches: Sequence[Tensor]) -> Tensor:
        rows = aten.cat([each.movedim(3, 1).flatten(2, 3).flatten(0, 1) for each in batches])
        return rows.index_select(0, adopt(self._order.argsort()).to(rows.device))


def _stacks(query: Tensor, key: Tensor, query_offsets: Tensor, key_offsets: Tensor) -> tuple[_Stacks, _Stacks]:
    """For the queries and for the keys. Nothing is padded, so no segment can see another's infinities."""
    queries = Segments(np.array(query_offsets.tolist()), len(query))
    keys = Segments(np.array(key_offsets.tolist()), len(key))
    groups = [members for members, _ in alike(queries.lengths, keys.lengths)] or [np.arange(0)]
    return _Stacks(queries, groups, key.size(1)), _Stacks(keys, groups, key.size(1))


def _shared(keys: Tensor, queries: Tensor) -> Tensor:
    return keys.expand(*queries.shape[:3], -1, -1)


def _backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_offsets: Tensor,
    key_offsets: Tensor,
    scale: float,
    is_causal: bool,
) -> tuple[Tensor, ...]:
    return aten._segment_attention_backward(grad, query, key, value, query_offsets, key_offsets, scale, is_causal)


@fused(
    f"_segment_attention({_OPERANDS}) -> Tensor",
    rule=_attention_rule,
    native=_native_forward,
    derivative={"query, key, value": _backward, "query_offsets": None, "key_offsets": None},
)
def _segment_attention(
    query: Tensor, key: Tensor, value: Tensor, query_offsets: Tensor, key_offsets: Tensor, scale: float, is_causal: bool
) -> Tensor:
    """The attention of each segment of `query`, [L, H, E], to that of `key`, [S, G, E], and `value`, [S, G, V].

    Each H / G heads in turn share one of the keys'. With `is_causal`, a segment's query i sees its keys 0 to i.
    """
    queries, keys = _stacks(query, key, query_offsets, key_offsets)
    outputs = [
        aten._attention(q, _shared(k, q), _shared(v, q), None, scale, is_causal)
        for q, k, v in zip(queries.split(query), keys.split(key), keys.split(value), strict=True)
    ]
    return queries.join(outputs).to(query.dtype)


def _backward_rule(
    grad_output: Layout, query: Layout, key: Layout, value: Layout, query_offsets: Layout, key_offsets: Layout
) -> tuple[Layout, ...]:
    shape = _attention_rule(query, key, value, query_offsets, key_offsets).shape
    if grad_output.shape != shape:
        raise RuntimeError(f"expected a gradient of shape {list(shape)}, but got {list(grad_output.shape)}")
    return tuple(contiguous(each.shape, each.dtype) for each in (query, key, value))


def _native_backward(
    grad_output: Layout,
    query: Layout,
    key: Layout,
    value: Layout,
    query_offsets: Layout,
    key_offsets: Layout,
    is_causal: bool,
    result: tuple[Layout, ...],
) -> NativeCall:
    call = _attention_call("segment_attention_backward", query, key, value, query_offsets, key_offsets, is_causal)
    return call.read("grad_output", grad_output).result(result[0]).result(result[1]).result(result[2])


@fused(
    f"_segment_attention_backward(Tensor grad_output, {_OPERANDS}) -> (Tensor, Tensor, Tensor)",
    rule=_backward_rule,
    native=_native_backward,
)
def _segment_attention_backward(
    grad_output: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_offsets: Tensor,
    key_offsets: Tensor,
    scale: float,
    is_causal: bool,
) -> tuple[Tensor, ...]:
    """The gradients of `_segment_attention` for its query, key and value."""
    queries, keys = _stacks(query, key, query_offsets, key_offsets)
    batches = zip(queries.split(grad_output), queries.split(query), keys.split(key), keys.split(value), strict=True)
    grads = [
        aten._attention_backward(grad, q, _shared(k, q), _shared(v, q), None, scale, is_causal)
        for grad, q, k, v in batches
    ]
    query_grads, *shared_grads = zip(*grads, strict=True)
    summed = [keys.join([each.sum(2, keepdim=True) for each in some]) for some in shared_grads]
    return tuple(each.to(query.dtype) for each in (queries.join(query_grads), *summed))
