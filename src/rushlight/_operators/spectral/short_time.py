"""The short-time Fourier transform, and its inverse."""

from __future__ import annotations

from rushlight._operators import aten
from rushlight._operators.declare import INEXACT, Tensor, composite


def _margins(n_fft: int, win_length: int) -> tuple[int, int]:
    """The padding that centres a window in a frame."""
    return (n_fft - win_length) // 2, (n_fft - win_length + 1) // 2


@composite(
    "stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, "
    'bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None, '
    "bool? return_complex=None, bool? align_to_window=None) -> Tensor",
    autocast="float32",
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

    margins = _margins(n_fft, win_length)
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


def _overlap_add(frames: Tensor, hop_length: int) -> Tensor:
    """The sum of frames [..., frame, point] that start `hop_length` apart."""
    count, size = frames.shape[-2:]
    length = size + hop_length * (count - 1)
    places = aten.arange(length, device=frames.device).unfold(0, size, hop_length)
    return frames.new_zeros((*frames.shape[:-2], length)).index_add(-1, places.flatten(), frames.flatten(-2))


@composite(
    "istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, "
    "bool normalized=False, bool? onesided=None, int? length=None, bool return_complex=False) -> Tensor"
)
def istft(
    self: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    normalized: bool,
    onesided: bool | None,
    length: int | None,
    return_complex: bool,
) -> Tensor:
    """The signal whose `stft` with the same arguments is nearest to `input`, cut or padded to `length`."""
    hop_length = n_fft // 4 if hop_length is None else hop_length
    win_length = n_fft if win_length is None else win_length
    onesided = _check_spectra(self, n_fft, onesided)
    window = self.real.new_ones(win_length) if window is None else window
    if not 0 < hop_length <= win_length <= n_fft or window.shape != (win_length,):
        raise RuntimeError(
            "istft(): expected 0 < hop_length <= win_length <= n_fft and a window of win_length points, "
            f"but got {hop_length}, {win_length}, {n_fft} and shape {list(window.shape)}"
        )
    if onesided if return_complex else window.is_complex():
        raise RuntimeError("istft(): expected both sides for a complex result, and a real window for a real one")

    window = aten.constant_pad_nd(window, _margins(n_fft, win_length))
    transform = aten.fft_ifft if return_complex else aten.fft_irfft
    frames = transform(self.mT, n_fft, norm="ortho" if normalized else None)
    signal = _overlap_add(frames * window, hop_length)
    envelope = _overlap_add(window.square().expand(frames.shape[-2:]), hop_length)
    start = n_fft // 2 * center
    stop = len(envelope) - start if length is None else start + length
    signal, envelope = signal[..., start:stop], envelope[start:stop]
    envelope = aten._checked(
        envelope, envelope.abs() >= 1e-11, "istft(): expected windows that overlap to cover every point"
    )
    return aten.constant_pad_nd(signal / envelope, (0, stop - start - len(envelope)))


def _check_spectra(spectra: Tensor, n_fft: int, onesided: bool | None) -> bool:
    """Gives whether they are one-sided."""
    if spectra.ndim not in (2, 3) or not spectra.is_complex() or not spectra.numel():
        raise RuntimeError(
            "istft(): expected complex spectra ([batch,] frequency, frame) that are not empty, "
            f"but got {list(spectra.shape)} of {spectra.dtype}"
        )
    onesided = spectra.shape[-2] != n_fft if onesided is None else onesided
    if spectra.shape[-2] != (expected := n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(f"istft(): expected {expected} frequencies, but got {spectra.shape[-2]}")
    return onesided
