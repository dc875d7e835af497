"""The transforms of `rushlight.fft`. Those of one and two dimensions are special cases of those of any number."""

from __future__ import annotations

from rushlight._core import dtypes
from rushlight._core.shapes import Shape, wrap_dims
from rushlight._operators import aten
from rushlight._operators.declare import Tensor, composite
from rushlight._operators.spectral.kernels import Scale, resized

_ONE_DIM = "(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor"
_TWO_DIMS = "(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor"
_ANY_DIMS = "(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor"


def _scale(name: str, norm: str | None, direction: str) -> int:
    if norm not in (None, "backward", "forward", "ortho"):
        raise RuntimeError(f'{name}(): expected a norm of "backward", "forward" or "ortho", but got {norm!r}')
    return int(Scale.ROOT_N if norm == "ortho" else Scale.N if (norm or "backward") == direction else Scale.ONE)


def _promoted(name: str, tensor: Tensor) -> Tensor:
    promoted = tensor if tensor.is_floating_point() or tensor.is_complex() else tensor.to(dtypes.get_default_dtype())
    if promoted.dtype in dtypes.HALVES:
        raise RuntimeError(f"{name}(): expected single or double precision, but got {promoted.dtype}")
    return promoted


def _lengths(name: str, shape: Shape, s: Shape | None, dim: Shape | None, onesided: bool = False) -> dict[int, int]:
    """The length of the signal along each dimension to transform. If `onesided`, `shape` is of half a spectrum."""
    if dim is None:
        if len(s or ()) > len(shape):
            raise RuntimeError(f"{name}(): expected at most {len(shape)} sizes in s, but got {list(s or ())}")
        dim = tuple(range(0 if s is None else len(shape) - len(s), len(shape)))
    if dim and not shape:
        raise IndexError(f"{name}(): expected a tensor with a dimension {dim[0]}, but it has none")
    dim = wrap_dims(dim, len(shape))
    if s is not None and len(s) != len(dim):
        raise RuntimeError(f"{name}(): expected s and dim of the same length, but got {list(s)} and {list(dim)}")
    natural = {each: 2 * (shape[each] - 1) if onesided and each == dim[-1] else shape[each] for each in dim}
    lengths = natural | {each: size for each, size in zip(dim, s or (), strict=False) if size != -1}
    for length in lengths.values():
        _check_length(name, length)
    return lengths


def _check_length(name: str, length: int) -> int:
    if length < 1:
        raise RuntimeError(f"{name}(): expected a signal of at least 1 point, but got {length}")
    return length


def _as_sizes(name: str, n: int | None) -> Shape | None:
    """Unlike an item of `s`, `n` cannot be -1."""
    return None if n is None else (_check_length(name, n),)


def _fitted(tensor: Tensor, lengths: dict[int, int]) -> Tensor:
    for dim, length in lengths.items():
        tensor = resized(tensor, dim, length)
    return tensor


def _last_dim(name: str, lengths: dict[int, int]) -> int:
    if not lengths:
        raise RuntimeError(f"{name}(): expected at least one dimension to transform, but got none")
    return list(lengths)[-1]


def _full(name: str, self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None, direction: str) -> Tensor:
    lengths, scale = _lengths(name, self._layout_.shape, s, dim), _scale(name, norm, direction)
    signal = _fitted(_promoted(name, self), lengths)
    if lengths and direction == "forward" and not signal.is_complex():
        return aten._fft_r2c(signal, tuple(lengths), scale, False)
    signal = signal.to(signal.dtype.to_complex())
    return aten._fft_c2c(signal, tuple(lengths), scale, direction == "forward") if lengths else signal.clone()


def _from_real(
    name: str, self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None, direction: str = "forward"
) -> Tensor:
    if self.is_complex():
        raise RuntimeError(f"{name}(): expected a real signal, but got {self.dtype}")
    lengths = _lengths(name, self._layout_.shape, s, dim)
    _last_dim(name, lengths)
    spectrum = aten._fft_r2c(
        _fitted(_promoted(name, self), lengths), tuple(lengths), _scale(name, norm, direction), True
    )
    return spectrum if direction == "forward" else spectrum.conj_physical()


def _to_real(
    name: str, self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None, direction: str = "backward"
) -> Tensor:
    lengths = _lengths(name, self._layout_.shape, s, dim, onesided=True)
    last = _last_dim(name, lengths)
    spectrum = _fitted(_promoted(name, self), {**lengths, last: lengths[last] // 2 + 1})
    spectrum = spectrum.to(spectrum.dtype.to_complex())
    spectrum = spectrum if direction == "backward" else spectrum.conj()
    return aten._fft_c2r(spectrum, tuple(lengths), _scale(name, norm, direction), lengths[last])


@composite(f"fft_fft{_ONE_DIM}", out=True, dims="dim", autocast="float32")
def fft(self: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    """The discrete Fourier transform along `dim`, of the signal cut short or padded with zeros to `n` points.

    `norm` names the direction that is divided by the number of points: "backward", the default, or
    "forward". With "ortho" both are divided by its square root.
    """
    return _full("fft", self, _as_sizes("fft", n), (dim,), norm, "forward")


@composite(f"fft_ifft{_ONE_DIM}", out=True, dims="dim", autocast="float32")
def ifft(self: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    """The inverse of `fft` with the same `norm`."""
    return _full("ifft", self, _as_sizes("ifft", n), (dim,), norm, "backward")


@composite(f"fft_rfft{_ONE_DIM}", out=True, dims="dim", autocast="float32")
def rfft(self: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    """`fft` of a real signal, at the first `n // 2 + 1` frequencies. The others are their conjugates."""
    return _from_real("rfft", self, _as_sizes("rfft", n), (dim,), norm)


@composite(f"fft_irfft{_ONE_DIM}", out=True, dims="dim", autocast="float32")
def irfft(self: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    """The inverse of `rfft`: a real signal of `n` points. The default is even, so give `n` for an odd length."""
    return _to_real("irfft", self, _as_sizes("irfft", n), (dim,), norm)


@composite(f"fft_fft2{_TWO_DIMS}", out=True, dims="dim", autocast="float32")
def fft2(self: Tensor, s: Shape | None, dim: Shape, norm: str | None) -> Tensor:
    """`fftn`, by default over the last two dimensions."""
    return _full("fft2", self, s, dim, norm, "forward")


@composite(f"fft_ifft2{_TWO_DIMS}", out=True, dims="dim", autocast="float32")
def ifft2(self: Tensor, s: Shape | None, dim: Shape, norm: str | None) -> Tensor:
    """`ifftn`, by default over the last two dimensions."""
    return _full("ifft2", self, s, dim, norm, "backward")


@composite(f"fft_rfft2{_TWO_DIMS}", out=True, dims="dim", autocast="float32")
def rfft2(self: Tensor, s: Shape | None, dim: Shape, norm: str | None) -> Tensor:
    """`rfftn`, by default over the last two dimensions."""
    return _from_real("rfft2", self, s, dim, norm)


@composite(f"fft_irfft2{_TWO_DIMS}", out=True, dims="dim", autocast="float32")
def irfft2(self: Tensor, s: Shape | None, dim: Shape, norm: str | None) -> Tensor:
    """`irfftn`, by default over the last two dimensions."""
    return _to_real("irfft2", self, s, dim, norm)


@composite(f"fft_fftn{_ANY_DIMS}", out=True, dims="dim", autocast="float32")
def fftn(self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None) -> Tensor:
    """`fft` along each of `dim`, with the lengths `s`, in which -1 keeps a size.

    By default `dim` is the last `len(s)` dimensions, or without `s` all of them.
    """
    return _full("fftn", self, s, dim, norm, "forward")


@composite(f"fft_ifftn{_ANY_DIMS}", out=True, dims="dim", autocast="float32")
def ifftn(self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None) -> Tensor:
    """The inverse of `fftn` with the same `norm`."""
    return _full("ifftn", self, s, dim, norm, "backward")


@composite(f"fft_rfftn{_ANY_DIMS}", out=True, dims="dim", autocast="float32")
def rfftn(self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None) -> Tensor:
    """`fftn` of a real signal, without the negative frequencies of the last of `dim`."""
    return _from_real("rfftn", self, s, dim, norm)


@composite(f"fft_irfftn{_ANY_DIMS}", out=True, dims="dim", autocast="float32")
def irfftn(self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None) -> Tensor:
    """The inverse of `rfftn`: a real signal of the lengths `s`. By default the last of them is even."""
    return _to_real("irfftn", self, s, dim, norm)


@composite(f"fft_hfft{_ONE_DIM}", out=True, dims="dim", autocast="float32")
def hfft(self: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    """`fft` of a Hermitian signal of `n` points, given by its first half. The result is real."""
    return _to_real("hfft", self, _as_sizes("hfft", n), (dim,), norm, "forward")


@composite(f"fft_ihfft{_ONE_DIM}", out=True, dims="dim", autocast="float32")
def ihfft(self: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    """The inverse of `hfft`: the first half of the Hermitian signal that has this real spectrum."""
    return _from_real("ihfft", self, _as_sizes("ihfft", n), (dim,), norm, "backward")


@composite(f"fft_hfft2{_TWO_DIMS}", out=True, dims="dim", autocast="float32")
def hfft2(self: Tensor, s: Shape | None, dim: Shape, norm: str | None) -> Tensor:
    """`hfftn`, by default over the last two dimensions."""
    return _to_real("hfft2", self, s, dim, norm, "forward")


@composite(f"fft_ihfft2{_TWO_DIMS}", out=True, dims="dim", autocast="float32")
def ihfft2(self: Tensor, s: Shape | None, dim: Shape, norm: str | None) -> Tensor:
    """`ihfftn`, by default over the last two dimensions."""
    return _from_real("ihfft2", self, s, dim, norm, "backward")


@composite(f"fft_hfftn{_ANY_DIMS}", out=True, dims="dim", autocast="float32")
def hfftn(self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None) -> Tensor:
    """`fftn` of a Hermitian signal of the lengths `s`, given by its first half along the last of `dim`."""
    return _to_real("hfftn", self, s, dim, norm, "forward")


@composite(f"fft_ihfftn{_ANY_DIMS}", out=True, dims="dim", autocast="float32")
def ihfftn(self: Tensor, s: Shape | None, dim: Shape | None, norm: str | None) -> Tensor:
    """The inverse of `hfftn` with the same `norm`."""
    return _from_real("ihfftn", self, s, dim, norm, "backward")
