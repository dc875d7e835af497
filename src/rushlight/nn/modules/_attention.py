"""Multi-head attention as a module. Its public home is `activation`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.autograd.grad_mode import is_grad_enabled
from rushlight.nn import init
from rushlight.nn.functional._attention import Attention
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules.linear import NonDynamicallyQuantizableLinear
from rushlight.nn.modules.module import Module
from rushlight.nn.parameter import Parameter

_SEPARATE_WEIGHTS = ("q_proj_weight", "k_proj_weight", "v_proj_weight")

# PyTorch's fast path decides only memory order here, and what an encoder gives at padded positions.
_has_fast_path = True


def get_fastpath_enabled() -> bool:
    """Whether an encoder may give zeros at padded positions in inference."""
    return _has_fast_path


def set_fastpath_enabled(value: bool) -> None:
    """With False, an encoder computes padded positions in inference as it does in training."""
    global _has_fast_path
    _has_fast_path = value


def infers(module: Module, input: Tensor) -> bool:
    """Whether a call is in evaluation mode and records no gradient, which is when PyTorch takes its fast path."""
    if module.training or (is_grad_enabled() and any(each.requires_grad for each in (input, *module.parameters()))):
        return False
    return _has_fast_path


class MultiheadAttention(Module):
    """Projects queries, keys and values, lets `num_heads` slices of them attend separately, and projects the result.

    `kdim` and `vdim` are the features of the keys and values, if not `embed_dim`. `add_bias_kv` appends a
    learnt key and value to every sequence, and `add_zero_attn` a key and a value of zeros.
    """

    __module__ = "rushlight.nn.modules.activation"
    _added_later = AddedLater(
        _qkv_same_embed_dim=True, batch_first=False, kdim=lambda self: self.embed_dim, vdim=lambda self: self.embed_dim
    )

    if TYPE_CHECKING:  # The class claims another module, where `Parameter` would not be found at run time.
        bias_k: Parameter | None
        bias_v: Parameter | None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if embed_dim <= 0 or num_heads <= 0:
            raise ValueError(f"embed_dim and num_heads must be greater than 0, but got {embed_dim} and {num_heads}")
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim must be divisible by num_heads, but got {embed_dim} and {num_heads}")
        super().__init__()
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = embed_dim if kdim is None else kdim, embed_dim if vdim is None else vdim
        self._qkv_same_embed_dim = self.kdim == self.vdim == embed_dim
        self.dropout, self.batch_first, self.add_zero_attn = dropout, batch_first, add_zero_attn

        def learnt(*shape: int) -> Parameter:
            return Parameter(aten.empty(shape, device=device, dtype=dtype))

        if self._qkv_same_embed_dim:
            weights = {"in_proj_weight": learnt(3 * embed_dim, embed_dim), **dict.fromkeys(_SEPARATE_WEIGHTS)}
        else:
            widths = zip(_SEPARATE_WEIGHTS, (embed_dim, self.kdim, self.vdim), strict=True)
            weights = {**{name: learnt(embed_dim, width) for name, width in widths}, "in_proj_weight": None}
        for name, weight in weights.items():
            self.register_parameter(name, weight)
        self.register_parameter("in_proj_bias", learnt(3 * embed_dim) if bias else None)
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k, self.bias_v = (learnt(1, 1, embed_dim) if add_bias_kv else None for _ in range(2))
        self._reset_parameters()

    def _in_weights(self) -> list[Tensor]:
        return [
            getattr(self, name) for name in (("in_proj_weight",) if self._qkv_same_embed_dim else _SEPARATE_WEIGHTS)
        ]

    def _reset_parameters(self) -> None:
        for weight in self._in_weights():
            init.xavier_uniform_(weight)
        for bias in (self.in_proj_bias, self.out_proj.bias):
            if bias is not None:
                init.zeros_(bias)
        for appended in (self.bias_k, self.bias_v):
            if appended is not None:
                init.xavier_normal_(appended)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output, shaped as the query, and if `need_weights` the attention: [B, L, S], or [B, heads, L, S].

        The query is [L, B, E], or [B, L, E] if `batch_first`, or [L, E]; keys and values have S in place of L.
        With `batch_first`, any of them may be a ragged batch. `key_padding_mask` is [B, S], and `attn_mask`
        [L, S] or [B * heads, L, S]. A boolean mask is True where attention is forbidden, and any other is
        added to the scores. `is_causal` promises that `attn_mask` is the causal mask, which may be left out.
        """
        is_ragged = query.is_nested or key.is_nested or value.is_nested
        if is_ragged and not self.batch_first:
            raise ValueError("a ragged batch has its batch dimension first, so attention needs batch_first=True")
        # Memory order decides what a later dropout drops, and which views are possible, so it is PyTorch's:
        # time-major, except in the inference of batch-first self-attention.
        is_inference = self.batch_first and query is key is value and infers(self, query)
        weights = self._in_weights()
        attention = Attention(
            self.embed_dim,
            self.num_heads,
            weights[0] if self._qkv_same_embed_dim else weights,
            self.in_proj_bias,
            self.bias_k,
            self.bias_v,
            self.add_zero_attn,
            self.dropout if self.training else 0.0,
            self.out_proj.weight,
            self.out_proj.bias,
        )
        return attention(
            (query, key, value),
            key_padding_mask,
            need_weights,
            attn_mask,
            average_attn_weights,
            is_causal,
            batch_first=self.batch_first,
            time_major=not (is_ragged or is_inference),
        )

    def merge_masks(
        self, attn_mask: Tensor | None, key_padding_mask: Tensor | None, query: Tensor
    ) -> tuple[Tensor | None, int | None]:
        """One mask for self-attention on a query [B, L, E], and its kind: 1 for [B, L], or 2 for [B, heads, L, L]."""
        if attn_mask is None:
            return key_padding_mask, None if key_padding_mask is None else 1
        batch, length, _ = query.shape
        if attn_mask.ndim == 3:
            merged = attn_mask.view(batch, -1, length, length)
        else:
            merged = attn_mask.expand(batch, self.num_heads, length, length)
        if key_padding_mask is not None:
            merged = merged + key_padding_mask.view(batch, 1, 1, length).expand(-1, self.num_heads, -1, -1)
        return merged, 2
