"""The encoder-decoder transformer, and its parts."""

from __future__ import annotations

import copy
import math
from typing import Any

from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn import functional as F
from rushlight.nn import init
from rushlight.nn.functional._attention import additive
from rushlight.nn.modules._attention import infers
from rushlight.nn.modules._old_pickles import AddedLater
from rushlight.nn.modules._transformer_layers import Activation, TransformerDecoderLayer, TransformerEncoderLayer
from rushlight.nn.modules._transformer_layers import _get_activation_fn as _get_activation_fn
from rushlight.nn.modules.container import ModuleList
from rushlight.nn.modules.module import Module
from rushlight.nn.modules.normalization import LayerNorm

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]


def _get_clones(module: Module, N: int) -> ModuleList:
    """Independent copies. Other people's transformers import this by PyTorch's name."""
    return ModuleList([copy.deepcopy(module) for _ in range(N)])


def _causal_mask(size: int, device: Any, dtype: Any) -> Tensor:
    return aten.full((size, size), -math.inf, device=device, dtype=dtype).triu(1)


def _is_causal(mask: Tensor | None, hint: bool | None) -> bool:
    """The hint, or else what one look at the mask shows, which lets every layer skip half of its scores."""
    if hint is not None or mask is None:
        return bool(hint)
    if mask.ndim != 2 or not mask.is_floating_point() or mask.requires_grad or mask.is_meta or modes.is_tracing:
        return False
    return mask.equal(_causal_mask(mask.size(0), mask.device, mask.dtype))


def _is_standard(layer: Module) -> bool:
    """Whether PyTorch would let this layer skip the padding."""
    if not isinstance(layer, TransformerEncoderLayer):
        return False
    attention = layer.self_attn
    is_plain = attention.batch_first and attention._qkv_same_embed_dim and attention.in_proj_bias is not None
    is_usual = not layer.norm_first and layer.activation_relu_or_gelu and layer.norm1.eps == layer.norm2.eps
    return bool(is_plain and is_usual and attention.num_heads % 2 == 0)


class TransformerEncoder(Module):
    """`num_layers` copies of a layer, and then `norm` if there is one.

    With `enable_nested_tensor`, inference by standard batch-first layers gives zeros, before `norm`, at the
    padding that ends each sequence. Without `mask_check`, the padding is trusted to be at the ends.
    """

    _added_later = AddedLater(enable_nested_tensor=False, use_nested_tensor=False, mask_check=True)

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers, self.num_layers, self.norm = _get_clones(encoder_layer, num_layers), num_layers, norm
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check
        self.use_nested_tensor = enable_nested_tensor and _is_standard(encoder_layer)

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        """The input and the masks are as for `MultiheadAttention`."""
        mask = additive("mask", mask, src.dtype)
        padding = additive("src_key_padding_mask", src_key_padding_mask, src.dtype)
        output, is_causal = src, _is_causal(mask, is_causal)
        for layer in self.layers:
            output = layer(output, src_mask=mask, is_causal=is_causal, src_key_padding_mask=padding)
        if mask is None and padding is not None and self._infers(src):
            is_padding = padding.exp() == 0
            if not (self.mask_check and (is_padding[:, :-1] & ~is_padding[:, 1:]).any()):
                output = output.masked_fill(is_padding.unsqueeze(-1), 0)
        return output if self.norm is None else self.norm(output)

    def _infers(self, src: Tensor) -> bool:
        """Whether this is a call for which PyTorch leaves the padding out, and so returns zeros there."""
        is_eligible = self.use_nested_tensor and bool(self.layers) and src.ndim == 3 and not src.is_meta
        return is_eligible and infers(self.layers[0], src)


class TransformerDecoder(Module):
    """`num_layers` copies of a decoder layer, and then `norm` if there is one."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers, self.num_layers, self.norm = _get_clones(decoder_layer, num_layers), num_layers, norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        """The arguments are as for `TransformerDecoderLayer`."""
        output, tgt_is_causal = tgt, _is_causal(tgt_mask, tgt_is_causal)
        for layer in self.layers:
            output = layer(
                output,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=tgt_is_causal,
                memory_is_causal=memory_is_causal,
            )
        return output if self.norm is None else self.norm(output)


class Transformer(Module):
    """An encoder for the source, and a decoder for the target that attends to the encoder's output."""

    _added_later = AddedLater(batch_first=False)

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Activation = F.relu,
        custom_encoder: Any | None = None,
        custom_decoder: Any | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        shared: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}
        options = (d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first)

        def stack(kind: type[Module], layer: type[Module], count: int) -> Module:
            return kind(layer(*options, **shared), count, LayerNorm(d_model, layer_norm_eps, **shared))

        if custom_encoder is None:
            custom_encoder = stack(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = stack(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        """The decoder's output, shaped as `tgt`. The inputs and the masks are as for `MultiheadAttention`."""
        batch_dim = 0 if self.batch_first else 1
        is_dense_batch = src.ndim == 3 and not (src.is_nested or tgt.is_nested)
        is_mismatched = is_dense_batch and src.size(batch_dim) != tgt.size(batch_dim)
        if is_mismatched or not src.size(-1) == tgt.size(-1) == self.d_model:
            raise RuntimeError(
                f"Transformer: expected src and tgt with one batch size and {self.d_model} features, "
                f"but got {list(src.shape)} and {list(tgt.shape)} with batch_first={self.batch_first}"
            )
        memory = self.encoder(src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal)
        output: Tensor = self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )
        return output

    @staticmethod
    def generate_square_subsequent_mask(sz: int, device: Any = None, dtype: Any = None) -> Tensor:
        """The mask that hides later positions: minus infinity above the diagonal, and zero elsewhere."""
        return _causal_mask(sz, device, dtype)
