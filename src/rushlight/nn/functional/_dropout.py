"""Dropout, of elements or of whole channels."""

from __future__ import annotations

import warnings

from rushlight._core.tensor import Tensor
from rushlight._operators import aten

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]


def _bad_probability(name: str, p: float) -> ValueError:
    return ValueError(f"{name}(): the probability has to be between 0 and 1, but got {p}")


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """If `training`, zero each element with probability `p` and scale the others by 1 / (1 - p)."""
    if p < 0 or p > 1:
        raise _bad_probability("dropout", p)
    return aten.dropout_(input, p, training) if inplace else aten.dropout(input, p, training)


def _drop_channels(name: str, input: Tensor, p: float, training: bool, inplace: bool, is_batch: bool) -> Tensor:
    if p < 0 or p > 1:
        raise _bad_probability(name, p)
    batch = input if is_batch else input.unsqueeze(0)
    if inplace:
        aten.feature_dropout_(batch, p, training)
        return input
    result = aten.feature_dropout(batch, p, training)
    return result if is_batch else result.squeeze(0)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """As `dropout`, for whole channels of an input [N, C, L] or [C, L]."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d(): expected an input [N, C, L] or [C, L], but got shape {list(input.shape)}")
    return _drop_channels("dropout1d", input, p, training, inplace, is_batch=input.ndim == 3)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """As `dropout`, for whole channels of an input [N, C, H, W]."""
    if input.ndim != 4:
        warnings.warn(f"dropout2d(): an input of shape {list(input.shape)} is taken as [N, C, ...]", stacklevel=2)
    return _drop_channels("dropout2d", input, p, training, inplace, is_batch=True)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """As `dropout`, for whole channels of an input [N, C, D, H, W] or [C, D, H, W]."""
    if input.ndim not in (4, 5):
        warnings.warn(f"dropout3d(): an input of shape {list(input.shape)} is taken as [C, ...]", stacklevel=2)
    return _drop_channels("dropout3d", input, p, training, inplace, is_batch=input.ndim == 5)


def _drop_for_selu(name: str, input: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
    if p < 0 or p > 1:
        raise _bad_probability(name, p)
    result: Tensor = getattr(aten, name)(input, p, training)
    return input.copy_(result) if inplace and result is not input else result


def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """Dropout for `selu`: it drops to that function's lowest value, and then restores mean 0 and variance 1."""
    return _drop_for_selu("alpha_dropout", input, p, training, inplace)


def feature_alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """As `alpha_dropout`, for whole channels of an input [N, C, ...]."""
    return _drop_for_selu("feature_alpha_dropout", input, p, training, inplace)
