"""Discrete Fourier transforms, and the frequencies of their results.

>>> import rushlight as torch
>>> torch.fft.irfft(torch.fft.rfft(torch.arange(4.0)))
tensor([0., 1., 2., 3.])
"""

from rushlight._api.entries import renamed as _renamed
from rushlight._operators import aten as _aten

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

fft = _renamed(_aten.fft_fft, __name__)
fft2 = _renamed(_aten.fft_fft2, __name__)
fftfreq = _renamed(_aten.fft_fftfreq, __name__)
fftn = _renamed(_aten.fft_fftn, __name__)
fftshift = _renamed(_aten.fft_fftshift, __name__)
hfft = _renamed(_aten.fft_hfft, __name__)
hfft2 = _renamed(_aten.fft_hfft2, __name__)
hfftn = _renamed(_aten.fft_hfftn, __name__)
ifft = _renamed(_aten.fft_ifft, __name__)
ifft2 = _renamed(_aten.fft_ifft2, __name__)
ifftn = _renamed(_aten.fft_ifftn, __name__)
ifftshift = _renamed(_aten.fft_ifftshift, __name__)
ihfft = _renamed(_aten.fft_ihfft, __name__)
ihfft2 = _renamed(_aten.fft_ihfft2, __name__)
ihfftn = _renamed(_aten.fft_ihfftn, __name__)
irfft = _renamed(_aten.fft_irfft, __name__)
irfft2 = _renamed(_aten.fft_irfft2, __name__)
irfftn = _renamed(_aten.fft_irfftn, __name__)
rfft = _renamed(_aten.fft_rfft, __name__)
rfft2 = _renamed(_aten.fft_rfft2, __name__)
rfftfreq = _renamed(_aten.fft_rfftfreq, __name__)
rfftn = _renamed(_aten.fft_rfftn, __name__)
