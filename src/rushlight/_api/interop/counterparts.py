"""Finds the operator that a ufunc stands for."""

from __future__ import annotations

import functools
import operator
import sys
from typing import Any, NamedTuple

import numpy as np

from rushlight._core.subclasses import as_user_code
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Function, Tag, find_packet
from rushlight._operators import _index, aten, overloads_of, public_names

# Anyone can make a ufunc and call it "add", so only these modules' names are trusted. None is imported here.
_LIBRARIES = ("numpy", "scipy.special", "scipy.special._ufuncs")


class Counterpart(NamedTuple):
    function: Function  # The function takes tensors that have the dtype of one of the ufunc's loops.
    python_operator: Function | None = None  # the Python operator that NumPy implements by this ufunc


def _except_where(is_kept: Function, function: Function) -> Counterpart:
    """`function`, but for the elements that are their own result."""
    return Counterpart(lambda x, *others: aten.where(is_kept(x), x.detach(), function(x, *others)))


def _of_inexact(function: Function) -> Counterpart:
    """NumPy has its own answers for integers, such as `1 // x` and a remainder of 0 after division by 0."""

    def checked(x: Tensor, *others: Tensor) -> Tensor:
        if not (x.is_floating_point() or x.is_complex()):
            raise NotImplementedError
        result: Tensor = function(x, *others)
        return result

    return Counterpart(checked)


def _divide(x: Any, y: Any) -> Any:
    """`number / tensor` would multiply by the reciprocal, which rounds twice."""
    return as_user_code(operator.truediv, x, y) if isinstance(x, Tensor) else aten.div(x, y)


def _divmod(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return x // y, x % y


def _matvec(matrix: Tensor, vector: Tensor) -> Tensor:
    return (matrix @ vector.unsqueeze(-1)).squeeze(-1)


# A ufunc is found by its name among the pointwise functions, those of `special` included.
# These have another name,
_RENAMED = {
    "degrees": "rad2deg",
    "equal": "eq",
    "expit": "sigmoid",
    "fabs": "abs",
    "invert": "bitwise_not",
    "left_shift": "bitwise_left_shift",
    "log_expit": "log_sigmoid",
    "power": "pow",
    "psi": "digamma",
    "radians": "deg2rad",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
}
# and these another meaning, or are not pointwise. A ufunc never returns its input.
_REWRITTEN = {
    "conjugate": Counterpart(lambda x: x.conj().clone()),
    "divide": Counterpart(operator.truediv, _divide),
    "divmod": Counterpart(_divmod, _divmod),
    "float_power": Counterpart(operator.pow),
    "fmod": _of_inexact(lambda x, y: x.fmod(y)),
    "gammaln": _except_where(lambda x: x.isneginf(), lambda x: x.lgamma()),
    "heaviside": _except_where(lambda x: x.isnan(), lambda x, y: x.heaviside(y)),
    "matmul": Counterpart(operator.matmul, operator.matmul),
    "matvec": Counterpart(_matvec),
    "positive": Counterpart(lambda x: x.clone()),
    "reciprocal": _of_inexact(lambda x: x.reciprocal()),
    "sign": _except_where(lambda x: x.isnan(), lambda x: x.sgn()),
    "vecdot": Counterpart(lambda x, y: _matvec(x.conj().unsqueeze(-2), y).squeeze(-1)),
    "vecmat": Counterpart(lambda x, y: _matvec(y.mT, x.conj())),
}


def is_comparison(ufunc: np.ufunc) -> bool:
    return "ll->?" in ufunc.types


def counterpart_of(ufunc: np.ufunc) -> Counterpart | None:
    name = ufunc.__name__
    is_trusted = any(getattr(sys.modules.get(library), name, None) is ufunc for library in _LIBRARIES)
    return _named(name) if is_trusted else None


@functools.cache
def _named(ufunc_name: str) -> Counterpart | None:
    if ufunc_name in _REWRITTEN:
        return _REWRITTEN[ufunc_name]
    name = _RENAMED.get(ufunc_name) or public_names(_index.FUNCTIONS).get(ufunc_name, f"special_{ufunc_name}")
    if find_packet("aten", name) is None or Tag.pointwise not in overloads_of(name)[0].tags:
        return None
    methods = [public for public, each in public_names(_index.METHODS).items() if each == name]
    special = [getattr(operator, each) for each in methods if each.startswith("__") and hasattr(operator, each)]
    # `fabs` shares its operator with `absolute`, but is not what `abs()` calls.
    return Counterpart(getattr(aten, name), special[0] if special and ufunc_name != "fabs" else None)
