"""The short-time Fourier transform, and a window for it."""

from __future__ import annotations

import numpy as np

from rushlight._operators import aten
from rushlight._operators.creation.options import OPTIONS
from rushlight._operators.declare import CONSTANT, INEXACT, Tensor, Values, composite, primitive
from rushlight._operators.spectral.frequencies import samples_layout


@primitive(
    f"hann_window(int window_length, *, {OPTIONS}) -> Tensor",
    f"hann_window.periodic(int window_length, bool periodic, *, {OPTIONS}) -> Tensor",
    rule=lambda window_length, dtype: samples_layout(window_length, dtype),
    derivative=CONSTANT,
)
def hann_window(window_length: int, periodic: bool = True) -> Values:
    """One period of a raised cosine, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off."""
    if window_length == 1:
        return 1
    return np.sin(np.pi * np.arange(window_length) / (window_length - (not periodic))) ** 2


@composite(
    "stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, "
    'bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None, '
    "bool? return_complex=None, bool? align_to_window=None) -> Tensor"
)
def stft(
    self: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    pad_mode: str,
    normalized: bool,
    onesided: bool | None,
    return_complex: bool | None,
    align_to_window: bool | None,
) -> Tensor:
    """The spectra of frames of `n_fft` points, `hop_length` apart, as ([batch,] frequency, frame).

    Each frame is multiplied by `window`, by default `win_length` ones, which is centred in it. With
    `center`, the signal is first padded by `pad_mode` so that frame t is centred on point `t * hop_length`;
    with `align_to_window` instead, its window starts there. Real signals must give `return_complex`,
    and by default are `onesided`, as in `fft.rfft`. `normalized` divides by the square root of `n_fft`.
    """
    hop_length = n_fft // 4 if hop_length is None else hop_length
    win_length = n_fft if win_length is None else win_length
    is_complex = self.is_complex() or (window is not None and window.is_complex())
    if return_complex is None and not is_complex:
        raise RuntimeError("stft(): expected return_complex to be given for a real signal; pass return_complex=True")
    if onesided and is_complex:
        raise RuntimeError("stft(): expected a real signal and window for a onesided result, but got a complex one")
    if center and align_to_window is not None:
        raise RuntimeError("stft(): expected align_to_window only with center=False")
    _check_frames(self, n_fft, hop_length, win_length, window, center)

    margins = ((n_fft - win_length) // 2, (n_fft - win_length + 1) // 2)
    if center:
        # Padding by reflection and the like wants a dimension of channels.
        self = aten.pad(self.unsqueeze(-2), (n_fft // 2, n_fft // 2), pad_mode).squeeze(-2)
    elif align_to_window:
        self = aten.constant_pad_nd(self, margins)
    frames = self.unfold(-1, n_fft, hop_length)
    if window is not None or win_length < n_fft:
        frames = frames * aten.constant_pad_nd(self.new_ones(win_length) if window is None else window, margins)
    transform = aten.fft_fft if is_complex or onesided is False else aten.fft_rfft
    spectra = transform(frames, norm="ortho" if normalized else None).mT
    return aten.view_as_real(spectra) if return_complex is False else spectra


def _check_frames(
    signal: Tensor, n_fft: int, hop_length: int, win_length: int, window: Tensor | None, center: bool
) -> None:
    if signal.ndim not in (1, 2) or signal.dtype not in INEXACT:
        raise RuntimeError(
            "stft(): expected a floating-point or complex signal of 1 or 2 dimensions, "
            f"but got {list(signal.shape)} of {signal.dtype}"
        )
    length = signal.shape[-1] + center * (n_fft // 2 * 2)
    if not 0 < win_length <= n_fft <= length or hop_length <= 0:
        raise RuntimeError(
            f"stft(): expected 0 < win_length <= n_fft <= {length} and a positive hop_length, "
            f"but got win_length={win_length}, n_fft={n_fft} and hop_length={hop_length}"
        )
    if window is not None and window.shape != (win_length,):
        raise RuntimeError(f"stft(): expected a window of shape [{win_length}], but got {list(window.shape)}")
