"""Special functions, under SciPy's names.

>>> import rushlight as torch
>>> torch.special.ndtr(torch.tensor([0.0, 1.96]))
tensor([0.5000, 0.9750])
"""

from rushlight._api.entries import renamed as _renamed
from rushlight._operators import aten as _aten

__all__ = [
    "airy_ai",
    "bessel_j0",
    "bessel_j1",
    "bessel_y0",
    "bessel_y1",
    "chebyshev_polynomial_t",
    "chebyshev_polynomial_u",
    "chebyshev_polynomial_v",
    "chebyshev_polynomial_w",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammainc",
    "gammaincc",
    "gammaln",
    "hermite_polynomial_h",
    "hermite_polynomial_he",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "laguerre_polynomial_l",
    "legendre_polynomial_p",
    "log1p",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "modified_bessel_i0",
    "modified_bessel_i1",
    "modified_bessel_k0",
    "modified_bessel_k1",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "round",
    "scaled_modified_bessel_k0",
    "scaled_modified_bessel_k1",
    "shifted_chebyshev_polynomial_t",
    "shifted_chebyshev_polynomial_u",
    "shifted_chebyshev_polynomial_v",
    "shifted_chebyshev_polynomial_w",
    "sinc",
    "softmax",
    "spherical_bessel_j0",
    "xlog1py",
    "xlogy",
    "zeta",
]

airy_ai = _renamed(_aten.special_airy_ai, __name__)
bessel_j0 = _renamed(_aten.special_bessel_j0, __name__)
bessel_j1 = _renamed(_aten.special_bessel_j1, __name__)
bessel_y0 = _renamed(_aten.special_bessel_y0, __name__)
bessel_y1 = _renamed(_aten.special_bessel_y1, __name__)
chebyshev_polynomial_t = _renamed(_aten.special_chebyshev_polynomial_t, __name__)
chebyshev_polynomial_u = _renamed(_aten.special_chebyshev_polynomial_u, __name__)
chebyshev_polynomial_v = _renamed(_aten.special_chebyshev_polynomial_v, __name__)
chebyshev_polynomial_w = _renamed(_aten.special_chebyshev_polynomial_w, __name__)
digamma = _aten.digamma
entr = _renamed(_aten.special_entr, __name__)
erf = _aten.erf
erfc = _aten.erfc
erfcx = _renamed(_aten.special_erfcx, __name__)
erfinv = _aten.erfinv
exp2 = _aten.exp2
expit = _aten.sigmoid
expm1 = _aten.expm1
gammainc = _aten.igamma
gammaincc = _aten.igammac
gammaln = _aten.lgamma
hermite_polynomial_h = _renamed(_aten.special_hermite_polynomial_h, __name__)
hermite_polynomial_he = _renamed(_aten.special_hermite_polynomial_he, __name__)
i0 = _aten.i0
i0e = _renamed(_aten.special_i0e, __name__)
i1 = _renamed(_aten.special_i1, __name__)
i1e = _renamed(_aten.special_i1e, __name__)
laguerre_polynomial_l = _renamed(_aten.special_laguerre_polynomial_l, __name__)
legendre_polynomial_p = _renamed(_aten.special_legendre_polynomial_p, __name__)
log1p = _aten.log1p
log_ndtr = _renamed(_aten.special_log_ndtr, __name__)
log_softmax = _aten.log_softmax
logit = _aten.logit
logsumexp = _aten.logsumexp
modified_bessel_i0 = _renamed(_aten.special_modified_bessel_i0, __name__)
modified_bessel_i1 = _renamed(_aten.special_modified_bessel_i1, __name__)
modified_bessel_k0 = _renamed(_aten.special_modified_bessel_k0, __name__)
modified_bessel_k1 = _renamed(_aten.special_modified_bessel_k1, __name__)
multigammaln = _aten.mvlgamma
ndtr = _renamed(_aten.special_ndtr, __name__)
ndtri = _renamed(_aten.special_ndtri, __name__)
polygamma = _aten.polygamma
psi = _aten.digamma
round = _aten.round
scaled_modified_bessel_k0 = _renamed(_aten.special_scaled_modified_bessel_k0, __name__)
scaled_modified_bessel_k1 = _renamed(_aten.special_scaled_modified_bessel_k1, __name__)
shifted_chebyshev_polynomial_t = _renamed(_aten.special_shifted_chebyshev_polynomial_t, __name__)
shifted_chebyshev_polynomial_u = _renamed(_aten.special_shifted_chebyshev_polynomial_u, __name__)
shifted_chebyshev_polynomial_v = _renamed(_aten.special_shifted_chebyshev_polynomial_v, __name__)
shifted_chebyshev_polynomial_w = _renamed(_aten.special_shifted_chebyshev_polynomial_w, __name__)
sinc = _aten.sinc
softmax = _aten.softmax
spherical_bessel_j0 = _renamed(_aten.special_spherical_bessel_j0, __name__)
xlog1py = _renamed(_aten.special_xlog1py, __name__)
xlogy = _aten.xlogy
zeta = _renamed(_aten.special_zeta, __name__)
