"""Special functions, under SciPy's names.

>>> import rushlight as torch
>>> torch.special.ndtr(torch.tensor([0.0, 1.96]))
tensor([0.5000, 0.9750])
"""

from rushlight._api.entries import renamed as _renamed
from rushlight._operators import aten as _aten

__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammaln",
    "log1p",
    "log_softmax",
    "logit",
    "logsumexp",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "round",
    "sinc",
    "softmax",
    "xlog1py",
    "xlogy",
]

digamma = _aten.digamma
entr = _renamed(_aten.special_entr, __name__)
erf = _aten.erf
erfc = _aten.erfc
erfinv = _aten.erfinv
exp2 = _aten.exp2
expit = _aten.sigmoid
expm1 = _aten.expm1
gammaln = _aten.lgamma
log1p = _aten.log1p
log_softmax = _aten.log_softmax
logit = _aten.logit
logsumexp = _aten.logsumexp
ndtr = _renamed(_aten.special_ndtr, __name__)
ndtri = _renamed(_aten.special_ndtri, __name__)
polygamma = _aten.polygamma
psi = _aten.digamma
round = _aten.round
sinc = _aten.sinc
softmax = _aten.softmax
xlog1py = _renamed(_aten.special_xlog1py, __name__)
xlogy = _aten.xlogy
