"""Scaled dot-product attention."""

from __future__ import annotations

import math

from rushlight._core import dtypes, strides
from rushlight._core.layout import strided
from rushlight._core.shapes import broadcast, expands_to
from rushlight._dispatch.precision import all_widened, wants_gradient
from rushlight._operators import aten
from rushlight._operators.declare import FLOATS, Layout, NativeCall, Shape, Tag, Tensor, composite, fused, require
from rushlight._operators.views.composites import can_view

_OPERANDS = "Tensor query, Tensor key, Tensor value, Tensor? mask, float scale, bool is_causal"


def _in_order_of(layout: Layout, shape: Shape) -> Layout:
    """A result that lies as its operand does. Heads cut from one wide row then go back into one without a copy."""
    outer = strides.memory_order(layout.shape[:-1], [layout.strides[:-1]])
    return strides.packed(shape, (layout.ndim - 1, *outer), layout.dtype)


def _check_mask(mask: Layout, scores: Shape) -> None:
    if not expands_to(mask.shape, scores):
        raise RuntimeError(
            f"scaled_dot_product_attention(): a mask of shape {list(mask.shape)} does not broadcast to {list(scores)}"
        )


def _attention_rule(query: Layout, key: Layout, value: Layout, mask: Layout | None) -> Layout:
    require(FLOATS, query, key, value)
    agree = query.ndim == key.ndim >= 2 and query.shape[:-2] == key.shape[:-2] and key.shape[:-1] == value.shape[:-1]
    if not agree or query.shape[-1] != key.shape[-1]:
        raise RuntimeError(
            "scaled_dot_product_attention(): expected query [..., L, E], key [..., S, E] and value [..., S, V], "
            f"but got {list(query.shape)}, {list(key.shape)} and {list(value.shape)}"
        )
    if mask is not None:
        _check_mask(mask, (*query.shape[:-1], key.shape[-2]))
    return _in_order_of(query, (*query.shape[:-1], value.shape[-1]))


def _read_heads(call: NativeCall, query: Layout, key: Layout, value: Layout, mask: Layout | None) -> NativeCall:
    scores = (*query.shape[:-1], key.shape[-2])
    call.read("query", query).read("key", key).read("value", value)
    spread = mask and strided(scores, strides.broadcast_strides(mask, scores), mask.dtype)
    return call.read("mask", spread, as_=None if mask and mask.dtype is query.dtype else call.wide).number("scale")


def _native_forward(
    query: Layout, key: Layout, value: Layout, mask: Layout | None, is_causal: bool, result: Layout
) -> NativeCall:
    return _read_heads(NativeCall("attention", query.dtype, is_causal), query, key, value, mask).result(result)


def _weights(query: Tensor, key: Tensor, mask: Tensor | None, scale: float, is_causal: bool) -> Tensor:
    is_future = query.new_ones((query.size(-2), key.size(-2)), dtype=dtypes.bool_).triu(1) if is_causal else None
    return attention_weights(query, key, mask, scale, is_future)


def attention_weights(
    query: Tensor, key: Tensor, mask: Tensor | None, scale: float, is_future: Tensor | None
) -> Tensor:
    """The attention of each query to each key. A query that may see no key has none."""
    wide = dtypes.arithmetic_type(query.dtype)
    scores = query.to(wide) @ key.to(wide).mT * scale
    if mask is not None:
        scores = scores + mask.to(wide)
    if is_future is not None:
        scores = scores.masked_fill(is_future, -math.inf)
    if mask is None:
        return scores.softmax(-1)
    is_blind = (scores == -math.inf).all(-1, keepdim=True)
    return scores.masked_fill(is_blind, 0).softmax(-1).masked_fill(is_blind, 0)


def _backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float,
    is_causal: bool,
    needs: tuple[bool, ...],
) -> tuple[Tensor | None, ...]:
    if needs[-1]:
        return _all_gradients(grad, query, key, value, mask, scale, is_causal)
    return *aten._attention_backward(grad, query, key, value, mask, scale, is_causal), None


@fused(
    f"_attention({_OPERANDS}) -> Tensor",
    rule=_attention_rule,
    native=_native_forward,
    flops=lambda query, key, result: 2 * key.size(-2) * (query.numel() + result.numel()),
    derivative={"query, key, value, mask": _backward},
    single_step=True,
    node="ScaledDotProductFlashAttentionForCpuBackward0",
    leading="query key value mask",
)
def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, is_causal: bool) -> Tensor:
    """Attention with equal batches, a mask that is added to the scores, and no dropout."""
    weights = _weights(query, key, mask, scale, is_causal)
    return (weights @ value.to(weights.dtype)).to(query.dtype)


def _all_gradients(
    grad: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, is_causal: bool
) -> tuple[Tensor, ...]:
    weights = _weights(query, key, mask, scale, is_causal)
    narrow = query.dtype
    grad, query, key, value = (each.to(weights.dtype) for each in (grad, query, key, value))
    scores_grad = aten._softmax_backward_data(grad @ value.mT, weights, -1)
    grads = scores_grad @ key * scale, scores_grad.mT @ query * scale, weights.mT @ grad
    return *(each.to(narrow) for each in grads), scores_grad


def _backward_rule(
    grad_output: Layout, query: Layout, key: Layout, value: Layout, mask: Layout | None
) -> tuple[Layout, ...]:
    shape = _attention_rule(query, key, value, mask).shape
    if grad_output.shape != shape:
        raise RuntimeError(f"expected a gradient of shape {list(shape)}, but got {list(grad_output.shape)}")
    return tuple(_in_order_of(each, each.shape) for each in (query, key, value))


def _native_backward(
    grad_output: Layout,
    query: Layout,
    key: Layout,
    value: Layout,
    mask: Layout | None,
    is_causal: bool,
    result: tuple[Layout, ...],
) -> NativeCall:
    call = NativeCall("attention_backward", query.dtype, is_causal).read("grad_output", grad_output)
    return _read_heads(call, query, key, value, mask).result(result[0]).result(result[1]).result(result[2])


@fused(
    f"_attention_backward(Tensor grad_output, {_OPERANDS}) -> (Tensor, Tensor, Tensor)",
    rule=_backward_rule,
    native=_native_backward,
    flops=lambda grad_output, query, key: 2 * key.size(-2) * (3 * query.numel() + 2 * grad_output.numel()),
    leading="grad_output query key value mask",
)
def _attention_backward(
    grad_output: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, is_causal: bool
) -> tuple[Tensor, ...]:
    """The gradients of `_attention` for its query, key and value."""
    return _all_gradients(grad_output, query, key, value, mask, scale, is_causal)[:3]


def additive(mask: Tensor, query: Tensor) -> Tensor:
    if mask.dtype is dtypes.bool_:
        return aten.where(mask, query.new_zeros(()), -math.inf)
    if mask.dtype not in (query.dtype, dtypes.float32):
        raise RuntimeError(
            f"scaled_dot_product_attention(): expected a mask of dtype bool, float32 or {query.dtype}, "
            f"but got {mask.dtype}"
        )
    return mask


def with_query_heads(shared: Tensor, query: Tensor) -> Tensor:
    """Each head of the keys or values, repeated for its group of the query's."""
    if min(shared.ndim, query.ndim) < 3 or not shared.size(-3) or query.size(-3) % shared.size(-3):
        raise RuntimeError(
            f"scaled_dot_product_attention(): the heads of {list(shared.shape)} must divide those of the query, "
            f"{list(query.shape)}"
        )
    repeats = query.size(-3) // shared.size(-3)
    return shared.unsqueeze(-3).expand(*shared.shape[:-2], repeats, *shared.shape[-2:]).flatten(-4, -3)


def _has_groups(query: Shape, key: Shape, value: Shape) -> bool:
    """Whether the shapes agree, but that several of the query's heads share each head of the keys and values."""
    if not len(query) == len(key) >= 3 or key[:-1] != value[:-1] or query[:-3] != key[:-3] or query[-1] != key[-1]:
        return False
    return 0 < key[-3] < query[-3] and query[-3] % key[-3] == 0


def _in_groups(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, is_causal: bool) -> Tensor:
    """Grouped-query attention that reads the keys and values where they lie, since a cache of them can be large."""
    *batch, heads, length, depth = query._layout_.shape
    *_, shared, keys, width = value._layout_.shape
    groups, shape = (*batch, shared, heads // shared), (*batch, heads, length, width)
    mask_heads = 1 if mask is None or mask._layout_.ndim < 3 else mask._layout_.shape[-3]
    if mask is not None:
        _check_mask(mask._layout_, (*shape[:-1], keys))
    if length == 1 and mask_heads == 1 and not is_causal:
        # In decoding, a group's heads are the rows of one query, and then each key is read only once.
        result = aten._attention(query.view(*groups, depth), key, value, mask, scale, False)
    else:
        if mask is not None and mask._layout_.ndim >= 3:
            mask = mask.unsqueeze(-3) if mask_heads == 1 else mask.unflatten(-3, groups[-2:])
        key, value = (each.unsqueeze(-3).expand(*groups, keys, -1) for each in (key, value))
        result = aten._attention(query.view(*groups, length, depth), key, value, mask, scale, is_causal)
    return aten._unsafe_view(result if can_view(result._layout_, shape) else result.contiguous(), shape)


def _laid_out(result: Tensor, given: tuple[Tensor, ...], mask: Tensor | None, enable_gqa: bool) -> Tensor:
    result = result if result._layout_.dtype is given[0]._layout_.dtype else result.to(given[0].dtype)
    return result if result._layout_.is_contiguous or _keeps_order(given, mask, enable_gqa) else result.contiguous()


def _keeps_order(operands: tuple[Tensor, ...], mask: Tensor | None, enable_gqa: bool) -> bool:
    """Whether the result lies as the query does in PyTorch, which is where its fused kernel can take the call."""
    query, key, value = (each._layout_ for each in operands)
    alike = 1 if enable_gqa else 2
    return (
        query.ndim == key.ndim == value.ndim == 4
        and query.shape[:alike] == key.shape[:alike]
        and key.shape == value.shape
        and query.strides[-1] == key.strides[-1] == value.strides[-1] == 1
        and not (mask is not None and mask.requires_grad)
    )


@composite(
    "scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
    "float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor",
    tags=[Tag.nondeterministic_seeded],
    expose="",
    autocast={"query": "lower", "key": "lower", "value": "lower", "attn_mask": "float32"},  # A finite mask stays so.
)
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
    """`softmax(query @ key.mT * scale + attn_mask) @ value`, where `scale` is by default 1 / sqrt(features).

    A boolean mask is True where attention is allowed. With `is_causal`, query i sees keys 0 to i.
    With `enable_gqa`, groups of the query's heads share one head of `key` and `value`.
    """
    if min(query.ndim, key.ndim, value.ndim) < 2:
        raise RuntimeError(
            "scaled_dot_product_attention(): expected query, key and value to have at least 2 dimensions"
        )
    given, result_type = (query, key, value), query._layout_.dtype
    mask = None if attn_mask is None else additive(attn_mask, query)
    is_broadcast = not query._layout_.shape[:-2] == key._layout_.shape[:-2] == value._layout_.shape[:-2]
    if query._layout_.is_half and is_broadcast and any(map(wants_gradient, given)):
        require(FLOATS, *(each._layout_ for each in given))
        query, key, value = all_widened(given)
    scale = 1 / math.sqrt(query._layout_.shape[-1] or 1) if scale is None else scale
    if enable_gqa and not dropout_p and _has_groups(query._layout_.shape, key._layout_.shape, value._layout_.shape):
        return _laid_out(_in_groups(query, key, value, mask, scale, is_causal), given, mask, enable_gqa)
    if enable_gqa:
        key, value = with_query_heads(key, query), with_query_heads(value, query)
    if is_broadcast:
        batch = broadcast(query.shape[:-2], key.shape[:-2], value.shape[:-2])
        query, key, value = (each.expand(*batch, *each.shape[-2:]) for each in (query, key, value))
    if not dropout_p:
        return _laid_out(aten._attention(query, key, value, mask, scale, is_causal), given, mask, enable_gqa)
    _attention_rule(query._layout_, key._layout_, value._layout_, None if mask is None else mask._layout_)
    weights = aten.dropout(_weights(query, key, mask, scale, is_causal), dropout_p, True)
    return (weights @ value.to(weights.dtype)).to(result_type)
