"""Multi-head attention.

Heads are [B, heads, L, head_dim] whatever the order of the input, which they are views of. So the
batch is first, and the same operators serve a ragged one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from rushlight._core import dtypes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._operators.nn.attention import attention_weights

__all__ = ["multi_head_attention_forward"]


class Attention(NamedTuple):
    """The parameters and settings of a layer of attention."""

    embed_dim: int
    num_heads: int
    in_weight: Tensor | Sequence[Tensor | None] | None  # for the query, key and value: as one matrix, or as three
    in_bias: Tensor | None
    bias_k: Tensor | None
    bias_v: Tensor | None
    add_zero_attn: bool
    dropout_p: float
    out_weight: Tensor
    out_bias: Tensor | None
    static_k: Tensor | None = None
    static_v: Tensor | None = None

    def __call__(
        self,
        inputs: tuple[Tensor, Tensor, Tensor],
        key_padding_mask: Tensor | None,
        need_weights: bool,
        attn_mask: Tensor | None,
        average_attn_weights: bool,
        is_causal: bool,
        batch_first: bool = False,
        time_major: bool = True,
    ) -> tuple[Tensor, Tensor | None]:
        """`batch_first` is the order of the dimensions, and `time_major` that of the result in memory."""
        self._check(*inputs, batch_first)
        is_batched = inputs[0].ndim == 3
        query, key, value = (self._heads(each, batch_first) for each in self._projected(*inputs))
        key, value = self._static("static_k", self.static_k, key), self._static("static_v", self.static_v, value)
        if key.size(2) != value.size(2):
            raise AssertionError(f"expected as many keys as values, but got {key.size(2)} and {value.size(2)}")

        masks = self._masks(query, key, attn_mask, key_padding_mask, is_batched)
        # The kernel is quickest with `is_causal` for its only mask. Otherwise that is a hint which changes nothing.
        added = (self.bias_k is not None) + bool(self.add_zero_attn)
        is_causal_alone = is_causal and key_padding_mask is None and not need_weights and not added
        if is_causal and not is_causal_alone and attn_mask is None:
            masks.append(query.new_full((query.size(0), 1, query.size(2), key.size(2)), -math.inf).triu(1))
        mask = sum(masks[1:], masks[0]) if masks and not is_causal_alone else None
        if added:
            key, value = self._extended(key, self.bias_k), self._extended(value, self.bias_v)
            mask = None if mask is None else aten.constant_pad_nd(mask, (0, added))

        weights = None
        if need_weights:
            weights = attention_weights(query, key, mask, query.size(-1) ** -0.5, None).to(query.dtype)
            weights = aten.dropout(weights, self.dropout_p, True)
            attended = weights @ value
            weights = weights.mean(1) if average_attn_weights else weights
        else:
            attended = aten.scaled_dot_product_attention(query, key, value, mask, self.dropout_p, is_causal_alone)

        merged = attended.permute(2, 0, 1, 3) if time_major else attended.transpose(1, 2)
        output = aten.linear(merged.flatten(-2), self.out_weight, self.out_bias)
        if not is_batched:
            return output.squeeze(1 if time_major else 0), None if weights is None else weights.squeeze(0)
        return output.transpose(0, 1) if time_major == batch_first else output, weights

    def _check(self, query: Tensor, key: Tensor, value: Tensor, batch_first: bool) -> None:
        def shapes() -> str:
            return f"but got a query {list(query.shape)}, a key {list(key.shape)} and a value {list(value.shape)}"

        if query.ndim not in (2, 3) or not query.ndim == key.ndim == value.ndim:
            raise AssertionError(f"attention expects inputs that are all 3-D, or unbatched and all 2-D, {shapes()}")
        if query.size(-1) != self.embed_dim:
            raise AssertionError(f"attention was expecting an embedding dimension of {self.embed_dim}, {shapes()}")
        if self.embed_dim % self.num_heads:
            raise AssertionError(f"embed_dim {self.embed_dim} is not divisible by num_heads {self.num_heads}")
        if key.shape[:-1] != value.shape[:-1]:
            raise AssertionError(f"attention expects a value for each key, {shapes()}")
        if query.ndim == 3 and query.size(0 if batch_first else 1) != key.size(0 if batch_first else 1):
            raise RuntimeError(f"attention expects one batch size, {shapes()} with batch_first={batch_first}")
        if (self.bias_k is None) != (self.bias_v is None):
            raise AssertionError("attention expects both bias_k and bias_v, or neither")
        if self.bias_k is not None and not (self.static_k is None and self.static_v is None):
            raise AssertionError("bias_k and bias_v cannot be added to static keys or values")

    def _projected(self, query: Tensor, key: Tensor, value: Tensor) -> Sequence[Tensor]:
        """The three projections. Inputs that are one tensor share a product, if their weights are one matrix."""
        weight, bias, width = self.in_weight, self.in_bias, self.embed_dim
        if isinstance(weight, Tensor) and query is key is value:
            return aten.linear(query, weight, bias).chunk(3, -1)
        is_shared = isinstance(weight, Tensor) and key is value
        inputs, sizes = ((query, key), (width, 2 * width)) if is_shared else ((query, key, value), (width,) * 3)
        weights = weight.split_with_sizes(sizes) if isinstance(weight, Tensor) else weight or (None,)
        biases = [None] * len(sizes) if bias is None else bias.split_with_sizes(sizes)
        projections = []
        for input, size, matrix, shift in zip(inputs, sizes, weights, biases, strict=True):
            if matrix is None:
                raise AssertionError(
                    "attention needs in_proj_weight, or with use_separate_proj_weight all three others"
                )
            if not isinstance(weight, Tensor) and matrix.shape != (size, input.size(-1)):
                raise AssertionError(
                    f"a weight {list(matrix.shape)} cannot project {input.size(-1)} features to {size}"
                )
            projections.append(aten.linear(input, matrix, shift))
        return (projections[0], *projections[1].chunk(2, -1)) if is_shared else projections

    def _heads(self, projected: Tensor, batch_first: bool) -> Tensor:
        batch = projected.unsqueeze(0) if projected.ndim == 2 else projected
        heads = batch.unflatten(-1, (self.num_heads, self.embed_dim // self.num_heads))
        return heads.transpose(1, 2) if batch_first or projected.ndim == 2 else heads.permute(1, 2, 0, 3)

    @staticmethod
    def _static(name: str, static: Tensor | None, projected: Tensor) -> Tensor:
        """The heads that were given ready-made, if any were."""
        if static is None:
            return projected
        batch, heads, _, width = projected.shape
        if static.ndim != 3 or (static.size(0), static.size(2)) != (batch * heads, width):
            raise AssertionError(f"expected {name} of shape [{batch * heads}, S, {width}], not {list(static.shape)}")
        return static.unflatten(0, (batch, heads))

    def _extended(self, heads: Tensor, bias: Tensor | None) -> Tensor:
        """Keys or values, followed by a learnt one and one of zeros as the settings ask."""
        shape = (heads.size(0), self.num_heads, 1, heads.size(3))
        learnt = [] if bias is None else [bias.reshape(shape[1:]).expand(shape)]
        zeros = [self.out_weight.new_zeros(shape)] if self.add_zero_attn else []
        return aten.cat([heads, *learnt, *zeros], 2)

    @staticmethod
    def _masks(
        query: Tensor, key: Tensor, attn_mask: Tensor | None, padding: Tensor | None, is_batched: bool
    ) -> list[Tensor]:
        """What to add to the scores, [B, heads, L, S]."""
        batch, heads, targets, _ = query.shape
        sources, masks = key.size(2), []
        if (mask := additive("attn_mask", attn_mask, query.dtype)) is not None:
            shared, separate = (targets, sources), (batch * heads, targets, sources)
            if mask.shape not in (shared, separate):
                error = RuntimeError if mask.ndim == 2 or (mask.ndim == 3 and is_batched) else AssertionError
                raise error(f"expected attn_mask of shape {list(shared)} or {list(separate)}, not {list(mask.shape)}")
            masks.append(mask if mask.ndim == 2 else mask.unflatten(0, (batch, heads)))
        if (mask := additive("key_padding_mask", padding, query.dtype)) is not None:
            shape = (batch, sources) if is_batched else (sources,)
            if mask.shape != shape:
                raise AssertionError(f"expected key_padding_mask of shape {list(shape)}, not {list(mask.shape)}")
            masks.append(mask.unsqueeze(-2).unsqueeze(-2))
        return masks


def additive(name: str, mask: Tensor | None, dtype: dtypes.dtype) -> Tensor | None:
    """A mask as what it adds to the scores. A boolean one is True where attention is forbidden."""
    if mask is None or mask.is_floating_point():
        return mask
    if mask.dtype is not dtypes.bool_:
        raise AssertionError(f"only bool and floating types of {name} are supported, but got {mask.dtype}")
    return aten.zeros_like(mask, dtype=dtype).masked_fill_(mask, -math.inf)


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """What `nn.MultiheadAttention` computes, for a query [L, B, E] or [L, E], and keys and values [S, B, *] or [S, *].

    `static_k` and `static_v`, [B * num_heads, S, head_dim], stand in for the projected keys and values.
    """
    if query.is_nested or key.is_nested or value.is_nested:
        raise ValueError(
            "multi_head_attention_forward(): it takes the batch second, but a ragged one has it first: "
            "use MultiheadAttention(..., batch_first=True)"
        )
    attention = Attention(
        embed_dim_to_check,
        num_heads,
        (q_proj_weight, k_proj_weight, v_proj_weight) if use_separate_proj_weight else in_proj_weight,
        in_proj_bias,
        bias_k,
        bias_v,
        add_zero_attn,
        dropout_p if training else 0.0,
        out_proj_weight,
        out_proj_bias,
        static_k,
        static_v,
    )
    return attention((query, key, value), key_padding_mask, need_weights, attn_mask, average_attn_weights, is_causal)
