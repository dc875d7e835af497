"""Attention within each component, with no padding and no mask to hide it."""

from __future__ import annotations

import math

from rushlight._core.ragged import (
    RaggedError,
    check_counts_agree,
    count_elements,
    each_of,
    first_ragged,
    running_total,
    shapes_agree,
)
from rushlight._core.shapes import broadcast
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import ops
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, require
from rushlight._operators.nested.views import untied, with_shape
from rushlight._operators.nn.attention import additive, attention_weights, with_query_heads
from rushlight._transforms.ragged.elementwise import table_on
from rushlight._transforms.ragged.registration import nested_composite
from rushlight._transforms.ragged.shaping import positions


@nested_composite(ops.aten.scaled_dot_product_attention.default)
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    operands = (query, key, value)
    is_usual = query.ndim == key.ndim == value.ndim >= 3 and any(each.is_nested for each in operands)
    if not is_usual or any(
        first_ragged((*each._layout_.shape[:-2], each._layout_.shape[-1])) is not None for each in operands
    ):
        raise RaggedError("expected only the tokens to be ragged")
    require(FLOATS, *(each._layout_ for each in operands))
    check_counts_agree(*(len(each) for each in operands if each.is_nested))
    skipped = (0,) * (key.ndim - 2)
    if not shapes_agree((*skipped, key._layout_.shape[-2]), (*skipped, value._layout_.shape[-2])):
        raise RaggedError("the keys and the values differ in length")
    scale = 1 / math.sqrt(query._layout_.shape[-1] or 1) if scale is None else scale
    is_fused = attn_mask is None and not dropout_p
    heads = query.size(-3)
    shares_heads = query.ndim == 4 and key.size(1) == value.size(1) > 0 and heads % key.size(1) == 0
    shares_heads = shares_heads and is_fused and (enable_gqa or key.size(1) == 1)
    if enable_gqa and not shares_heads:
        key, value = with_query_heads(key, query), with_query_heads(value, query)
    kept = 3 if shares_heads else 2
    batch = broadcast(*(each._layout_.shape[:-kept] for each in (query, key, value)))
    query, key, value = (
        each if each._layout_.shape[:-kept] == batch else each.expand(*batch, *each._layout_.shape[-kept:])
        for each in (query, key, value)
    )
    if is_fused:
        return _on_segments(query, key, value, scale, is_causal)
    mask = None if attn_mask is None else additive(attn_mask, query)
    is_future = positions(key, -2).mT > positions(query, -2) if is_causal else None
    weights = aten.dropout(attention_weights(query, key, mask, scale, is_future), dropout_p, True)
    return (weights @ value.to(weights.dtype)).to(query.dtype)


def _on_segments(query: Tensor, key: Tensor, value: Tensor, scale: float, is_causal: bool) -> Tensor:
    def rows(tensor: Tensor) -> Tensor:
        shape = tensor._layout_.shape
        tokens = tensor.movedim(-2, 1) if tensor.ndim > 3 else tensor
        return with_shape(tokens, (count_elements((shape[0], shape[-2])), math.prod(shape[1:-2]), shape[-1]))

    def offsets(tensor: Tensor) -> Tensor:
        return table_on(tensor.device, running_total(each_of(tensor._layout_.shape[-2], len(tensor))))

    shape = query._layout_.shape
    result = aten._segment_attention(
        rows(query), rows(key), rows(value), offsets(query), offsets(key), scale, is_causal
    )
    result = with_shape(result, (shape[0], shape[-2], *shape[1:-2], value._layout_.shape[-1]))
    return untied(result.movedim(1, -2) if len(shape) > 3 else result)
