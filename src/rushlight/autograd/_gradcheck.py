"""Checks derivatives against finite differences.

A complex tensor counts as its real and imaginary parts, so every Jacobian here is a real matrix.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.generator import Generator
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt
from rushlight.autograd import forward_ad
from rushlight.autograd._backward import grad
from rushlight.autograd.grad_mode import enable_grad

# PyTorch's switches for checks of batching and sparsity, which have no meaning here, and for speed.
_IGNORED_OPTIONS = frozenset(
    {
        "check_batched_grad",
        "check_batched_forward_grad",
        "check_grad_dtypes",
        "check_undefined_grad",
        "fast_mode",
        "masked",
    }
)


class GradcheckError(RuntimeError):
    """A derivative disagrees with finite differences."""


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _reals(tensor: Tensor) -> Array:
    values = tensor.detach().flatten().to(dtypes.complex128 if tensor.is_complex() else dtypes.float64)
    return values.numpy(force=True).copy().view(np.float64)


def _unit_vectors(like: Tensor) -> Iterator[Tensor]:
    size = like.numel() * (2 if like.is_complex() else 1)
    for index in range(size):
        unit = np.zeros(size)
        unit[index] = 1
        yield adopt(unit.view(np.complex128 if like.is_complex() else np.float64)).to(like).view(like.shape)


class _Problem:
    """A function at a point. A Jacobian has a row for each real in the outputs, a column for each in an input."""

    def __init__(self, func: Callable[..., Any], inputs: tuple[Any, ...]) -> None:
        self._func, self._inputs = func, inputs
        self.outputs = self._evaluate(inputs)
        self._rows = sum(_reals(each).size for each in self.outputs)

    def _evaluate(self, inputs: Sequence[Any]) -> list[Tensor]:
        return [
            each
            for each in _as_tuple(self._func(*inputs))
            if isinstance(each, Tensor) and each._layout.is_differentiable
        ]

    def _with(self, tensor: Tensor, replacement: Tensor) -> list[Tensor]:
        return self._evaluate([replacement if each is tensor else each for each in self._inputs])

    def _matrix(self, columns: list[Array]) -> Array:
        return np.reshape(columns, (len(columns), self._rows)).T

    def numerical(self, tensor: Tensor, eps: float) -> Array:
        # The tensor itself is nudged, since the function may reach it by another way than its argument.
        memory, original = tensor.data, tensor.detach().clone()

        def at(shift: Tensor) -> Array:
            memory.copy_(original + shift)
            return np.concatenate([[], *map(_reals, self._evaluate(self._inputs))])

        try:
            return self._matrix([(at(unit * eps) - at(unit * -eps)) / (2 * eps) for unit in _unit_vectors(tensor)])
        finally:
            memory.copy_(original)

    def reverse(self, tensor: Tensor) -> Array:
        rows = []
        for output in self.outputs:
            for unit in _unit_vectors(output):
                (found,) = (
                    grad(output, tensor, unit, retain_graph=True, allow_unused=True)
                    if output.requires_grad
                    else (None,)
                )
                rows.append(_reals(tensor.new_zeros(tensor.shape) if found is None else found))
        return np.reshape(rows, (self._rows, _reals(tensor).size))

    def forward(self, tensor: Tensor) -> Array:
        columns = []
        for unit in _unit_vectors(tensor):
            with forward_ad.dual_level():
                pairs = map(
                    forward_ad.unpack_dual, self._with(tensor, forward_ad.make_dual(tensor.detach().clone(), unit))
                )
                tangents = [primal.new_zeros(primal.shape) if tangent is None else tangent for primal, tangent in pairs]
                columns.append(np.concatenate([[], *map(_reals, tangents)]))
        return self._matrix(columns)

    def checked_rows(self) -> Array:
        """Outputs that are declared to have no gradient are passed over, unless all are."""
        any_has = any(each.requires_grad for each in self.outputs)
        return np.repeat(
            [each.requires_grad or not any_has for each in self.outputs], [_reals(each).size for each in self.outputs]
        ).astype(bool)


@enable_grad()
def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    **ignored: Any,
) -> bool:
    """Whether the derivatives of `func`, for the inputs that require grad, agree with finite differences.

    The defaults suit float64. A disagreement raises GradcheckError, unless `raise_exception` is False.
    """
    if unknown := ignored.keys() - _IGNORED_OPTIONS:
        raise TypeError(f"gradcheck() got an unexpected keyword argument {min(unknown)!r}")
    inputs = _as_tuple(inputs)
    varied = {index: each for index, each in enumerate(inputs) if isinstance(each, Tensor) and each.requires_grad}
    if not varied:
        raise ValueError("gradcheck(): expected at least one input tensor that requires grad")
    if any(each.dtype.to_real() is not dtypes.float64 for each in varied.values()):
        warnings.warn("gradcheck(): an input is not in double precision, so the check will probably fail", stacklevel=2)

    problem = _Problem(func, inputs)
    rows = problem.checked_rows()
    methods = {"reverse": problem.reverse} if check_backward_ad else {}
    methods |= {"forward": problem.forward} if check_forward_ad else {}
    for index, tensor in varied.items():
        numerical = problem.numerical(tensor, eps)[rows]
        for mode, method in methods.items():
            analytical = method(tensor)[rows]
            if not np.allclose(analytical, numerical, rtol, atol):
                fault = f"Jacobian mismatch in {mode} mode for input {index}"
                fault += f"\nnumerical:\n{numerical}\nanalytical:\n{analytical}"
            elif not np.allclose(analytical, method(tensor)[rows], 0, nondet_tol):
                fault = f"the derivative for input {index} is not reentrant: a second run gave another result"
            else:
                continue
            if raise_exception:
                raise GradcheckError(fault)
            return False
    return True


@enable_grad()
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck` of the gradient of `func`, as a function of the inputs and of `grad_outputs`, by default random."""
    inputs = _as_tuple(inputs)
    varied = [index for index, each in enumerate(inputs) if isinstance(each, Tensor) and each.requires_grad]

    def differentiable_outputs(arguments: Sequence[Any]) -> list[Tensor]:
        return [each for each in _as_tuple(func(*arguments)) if isinstance(each, Tensor) and each.requires_grad]

    def random_like(output: Tensor, generator: Generator) -> Tensor:
        pairs = output.new_empty((*output.shape, 2)).uniform_(-1, 1, generator=generator)[..., 0]
        return (pairs if gen_non_contig_grad_outputs else pairs.contiguous()).detach().requires_grad_()

    def gradient(*arguments: Any) -> tuple[Tensor, ...]:
        point, weights = list(arguments[: len(inputs)]), arguments[len(inputs) :]
        for index in varied:  # forward mode passes tensors that do not require grad
            point[index].requires_grad_()
        return tuple(
            grad(
                differentiable_outputs(point),
                [point[index] for index in varied],
                weights,
                create_graph=True,
                materialize_grads=True,
            )
        )

    if grad_outputs is None:
        generator = Generator()
        grad_outputs = [random_like(each, generator) for each in differentiable_outputs(inputs)]
    arguments = (*inputs, *_as_tuple(grad_outputs))
    return gradcheck(
        gradient, arguments, check_forward_ad=check_fwd_over_rev, check_backward_ad=check_rev_over_rev, **options
    )
