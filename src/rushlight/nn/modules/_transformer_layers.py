"""The layers that a transformer stacks. Their public home is `transformer`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight.nn import functional as F
from rushlight.nn.functional._attention import additive
from rushlight.nn.modules._attention import MultiheadAttention
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules.activation import GELU, ReLU
from rushlight.nn.modules.dropout import Dropout
from rushlight.nn.modules.linear import Linear
from rushlight.nn.modules.module import Module
from rushlight.nn.modules.normalization import LayerNorm

_HOME = "rushlight.nn.modules.transformer"

Activation = Callable[[Tensor], Tensor]


def _get_activation_fn(activation: str) -> Activation:
    """Other people's transformers import this by PyTorch's name."""
    if activation not in ("relu", "gelu"):
        raise RuntimeError(f"expected the activation 'relu' or 'gelu', or a function, but got {activation!r}")
    return F.relu if activation == "relu" else F.gelu


class _Layer(Module):
    """Blocks of attention and then a feed-forward one, each with a norm, dropout and a residual connection."""

    _added_later = AddedLater(activation=lambda self: F.relu, norm_first=False)

    _ATTENTIONS: Sequence[str]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        activation = _get_activation_fn(activation) if isinstance(activation, str) else activation
        super().__init__()
        shared: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._ATTENTIONS:
            self.add_module(name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **shared))
        self.linear1 = Linear(d_model, dim_feedforward, **shared)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **shared)
        blocks = range(1, len(self._ATTENTIONS) + 2)
        for block in blocks:
            self.add_module(f"norm{block}", LayerNorm(d_model, layer_norm_eps, **shared))
        for block in blocks:
            self.add_module(f"dropout{block}", Dropout(dropout))
        self.norm_first = norm_first
        self.activation: Activation = activation
        self._describe_activation()

    def _describe_activation(self) -> None:
        pass

    def _residual(self, x: Tensor, norm: Module, block: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
        if self.norm_first:
            return x + block(norm(x), *args, **kwargs)
        normalised: Tensor = norm(x + block(x, *args, **kwargs))
        return normalised

    # Subclasses in the wild override and call the `_block` methods, so these have PyTorch's names.

    def _sa_block(
        self, x: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        return _attend(self.self_attn, self.dropout1, x, x, attn_mask, key_padding_mask, is_causal)

    def _ff_block(self, x: Tensor) -> Tensor:
        last_dropout = getattr(self, f"dropout{len(self._ATTENTIONS) + 1}")
        result: Tensor = last_dropout(self.linear2(self.dropout(self.activation(self.linear1(x)))))
        return result


def _attend(
    attention: Module,
    dropout: Module,
    x: Tensor,
    source: Tensor,
    mask: Tensor | None,
    padding: Tensor | None,
    is_causal: bool,
) -> Tensor:
    attended = attention(
        x, source, source, attn_mask=mask, key_padding_mask=padding, need_weights=False, is_causal=is_causal
    )
    result: Tensor = dropout(attended[0])
    return result


class TransformerEncoderLayer(_Layer):
    """Self-attention and a feed-forward network. Each has a norm after it, or with `norm_first` before it."""

    __module__ = _HOME
    _ATTENTIONS = ("self_attn",)
    _added_later = AddedLater(activation_relu_or_gelu=0)

    def _describe_activation(self) -> None:
        is_relu = self.activation is F.relu or isinstance(self.activation, ReLU)
        is_gelu = self.activation is F.gelu or isinstance(self.activation, GELU)
        self.activation_relu_or_gelu = 1 if is_relu else 2 if is_gelu else 0

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        """The input and the masks are as for `MultiheadAttention`."""
        mask = additive("src_mask", src_mask, src.dtype)
        padding = additive("src_key_padding_mask", src_key_padding_mask, src.dtype)
        x = self._residual(src, self.norm1, self._sa_block, mask, padding, is_causal=is_causal)
        return self._residual(x, self.norm2, self._ff_block)


class TransformerDecoderLayer(_Layer):
    """As `TransformerEncoderLayer`, with attention to an encoder's output between the two blocks."""

    __module__ = _HOME
    _ATTENTIONS = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        """The `tgt_` arguments are for self-attention, and the `memory_` ones for the attention to `memory`."""
        x = self._residual(tgt, self.norm1, self._sa_block, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        x = self._residual(
            x, self.norm2, self._mha_block, memory, memory_mask, memory_key_padding_mask, memory_is_causal
        )
        return self._residual(x, self.norm3, self._ff_block)

    def _mha_block(
        self, x: Tensor, mem: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        return _attend(self.multihead_attn, self.dropout2, x, mem, attn_mask, key_padding_mask, is_causal)
