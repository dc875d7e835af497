"""Checks derivatives against finite differences.

The Jacobian of each output and input is compared as the matrix of `v @ J @ u`, for some directions `u` of the input and
`v` of the output. With unit vectors that is the Jacobian itself. Fast mode takes one random direction for each tensor.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rushlight._autograd.backward import grad
from rushlight._autograd.engine import Run, prune, schedule
from rushlight._autograd.function import _FunctionNode
from rushlight._autograd.graph import Bundle, Node
from rushlight._autograd.mapping import for_each_row
from rushlight._autograd.views import current_edge
from rushlight._core import dtypes
from rushlight._core.errors import warn
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import ops
from rushlight.autograd import forward_ad
from rushlight.autograd._jacobian import Jacobian, as_tensor_like, as_tuple, as_vector, random_vector, vector_size
from rushlight.autograd.grad_mode import enable_grad, no_grad


class GradcheckError(RuntimeError):
    """A derivative disagrees with finite differences."""


class _UnitVectors:
    """Every direction of a tensor, one at a time."""

    length = 1.0

    def __init__(self, size: int) -> None:
        self.count = size

    def __iter__(self) -> Iterator[Array]:
        return (np.eye(1, self.count, index)[0] for index in range(self.count))

    def project(self, vector: Array) -> Array:
        return vector

    def magnitudes(self, vector: Array) -> Array:
        return np.abs(vector)


class _RandomDirection:
    """One direction in which every element of a tensor moves."""

    count = 1

    def __init__(self, size: int, seed: int) -> None:
        self._direction = random_vector(size, seed)
        self.length = float(np.linalg.norm(self._direction))

    def __iter__(self) -> Iterator[Array]:
        yield self._direction

    def project(self, vector: Array) -> Array:
        with np.errstate(all="ignore"):  # what is not finite is reported as a mismatch
            return np.array([self._direction @ vector])

    def magnitudes(self, vector: Array) -> Array:
        """The usual size of the projection, which unlike the projection itself cannot cancel by chance."""
        with np.errstate(all="ignore"):
            return np.array([np.linalg.norm(self._direction * vector)])


_Directions = _UnitVectors | _RandomDirection
_Blocks = dict[tuple[int, int], Array]  # a matrix for each index of an output and of an input


@dataclasses.dataclass(frozen=True)
class _Tolerances:
    eps: float
    atol: float
    rtol: float
    nondet_tol: float


class _Checker:
    """Each `check_` method raises GradcheckError at the first fault that it finds."""

    def __init__(self, jacobian: Jacobian, varied: dict[int, Tensor], tolerances: _Tolerances, fast_mode: bool) -> None:
        self._jacobian, self._varied, self._tolerances, self._fast_mode = jacobian, varied, tolerances, fast_mode
        self._tensors = list(varied.values())
        seeds = itertools.count()

        def directions(tensor: Tensor) -> _Directions:
            size = vector_size(tensor)
            return _RandomDirection(size, next(seeds)) if fast_mode else _UnitVectors(size)

        # Outputs that are declared to have no gradient are passed over, unless all are.
        outputs = dict(enumerate(jacobian.outputs))
        self._outputs = {index: each for index, each in outputs.items() if each.requires_grad} or outputs
        self._cotangents = {index: directions(each) for index, each in self._outputs.items()}
        self._tangents = {index: directions(each) for index, each in varied.items()}

        self._numerical, self._magnitudes = self._empty_blocks(), self._empty_blocks()
        for index, tensor in varied.items():
            for column, tangent in enumerate(self._tangents[index]):
                slopes = jacobian.numerical_jvp(tensor, tangent, tolerances.eps)
                for output, cotangents in self._cotangents.items():
                    self._numerical[output, index][:, column] = cotangents.project(slopes[output])
                    self._magnitudes[output, index][:, column] = cotangents.magnitudes(slopes[output])

    def _empty_blocks(self) -> _Blocks:
        return {
            (output, index): np.empty((cotangents.count, tangents.count))
            for output, cotangents in self._cotangents.items()
            for index, tangents in self._tangents.items()
        }

    def check_reverse_mode(self) -> None:
        blocks = self._empty_blocks()
        for output, cotangents in self._cotangents.items():
            for row, cotangent in enumerate(cotangents):
                first, second = (self._jacobian.vjp({output: cotangent}, self._tensors) for _ in range(2))
                for index, gradient, again in zip(self._varied, first, second, strict=True):
                    self._check_repeatable("reverse", index, gradient, again)
                    blocks[output, index][row] = self._tangents[index].project(gradient)
        self._compare("reverse", blocks)
        # A unit vector of one element is 1, so a rule that forgets its incoming gradient gets this far.
        self._check_zero(self._backward_of_zeros(), "backward is not multiplied by grad_output: zeros gave")

    def check_forward_mode(self) -> None:
        blocks = self._empty_blocks()
        for index, tensor in self._varied.items():
            for column, tangent in enumerate(self._tangents[index]):
                tangents = {each: np.zeros(vector_size(each)) for each in self._tensors} | {tensor: tangent}
                first, second = (self._jacobian.jvp(tangents) for _ in range(2))
                for output, cotangents in self._cotangents.items():
                    self._check_repeatable("forward", index, first[output], second[output])
                    blocks[output, index][:, column] = cotangents.project(first[output])
        self._compare("forward", blocks)

    def _check_repeatable(self, mode: str, index: int, first: Array, second: Array) -> None:
        nondet_tol = self._tolerances.nondet_tol
        if not np.allclose(first, second, rtol=0, atol=nondet_tol, equal_nan=True):
            raise GradcheckError(
                f"the derivative in {mode} mode for input {index} is not reentrant: "
                f"a second run gave a result that differs by more than nondet_tol={nondet_tol}"
            )

    def _compare(self, mode: str, blocks: _Blocks) -> None:
        for (output, index), analytical in blocks.items():
            numerical = self._numerical[output, index]
            # Independent errors in the entries of a Jacobian add up in proportion to the directions' lengths.
            atol = self._tolerances.atol * self._cotangents[output].length * self._tangents[index].length
            with np.errstate(all="ignore"):
                allowed = atol + self._tolerances.rtol * self._magnitudes[output, index]
                is_close = np.isfinite(numerical) & (np.abs(analytical - numerical) <= allowed)
            if not (is_close | (analytical == numerical)).all():
                message = (
                    f"Jacobian mismatch in {mode} mode for output {output} with respect to input {index}\n"
                    f"numerical:\n{numerical}\nanalytical:\n{analytical}"
                )
                if self._fast_mode:
                    message += "\nThese are along random directions. Pass fast_mode=False to see the whole Jacobian."
                raise GradcheckError(message)

    def _zeros(self) -> dict[int, Array]:
        return {index: np.zeros(vector_size(each)) for index, each in self._outputs.items()}

    def _backward_of_zeros(self, undefined: int | None = None) -> dict[int, Tensor | None]:
        cotangents = {index: each for index, each in self._zeros().items() if index != undefined}
        return dict(zip(self._varied, self._jacobian.gradients(cotangents, self._tensors), strict=True))

    def _check_zero(self, gradients: Mapping[int, Tensor | None], cause: str) -> None:
        for index, gradient in gradients.items():
            if gradient is not None and as_vector(gradient).any():
                raise GradcheckError(f"{cause} a gradient that is not zero for input {index}")

    def check_gradient_dtypes(self) -> None:
        for index, gradient in self._backward_of_zeros().items():
            if gradient is not None and gradient.dtype is not self._varied[index].dtype:
                raise GradcheckError(
                    f"dtype mismatch: input {index} is {self._varied[index].dtype}, but its gradient {gradient.dtype}"
                )

    def check_undefined_gradients(self) -> None:
        """An undefined gradient must count as zeros, for any one output and for all of them."""
        for output in self._outputs:
            with _handling_undefined("backward", "output gradients"):
                gradients = self._backward_of_zeros(undefined=output)
            self._check_zero(gradients, f"an undefined gradient for output {output} gave")

        # A Function's only output gets zeros above, so its way with None is tried directly.
        for node in _nodes_between(list(self._outputs.values()), self._tensors):
            if isinstance(node, _FunctionNode) and not node._ctx._materializes:
                undefined = Bundle.of([None] * len(node._output_layouts))
                with _handling_undefined("backward", "output gradients"), no_grad():
                    returned = node.backward(undefined, node.edges, Run(keeps_graph=True, creates_graph=False))
                self._check_zero(dict(enumerate(returned)), f"in {node.name()}, undefined output gradients gave")

    def check_undefined_tangents(self) -> None:
        """An undefined tangent must count as zeros."""
        tangents = {each: random_vector(vector_size(each), index) for index, each in self._varied.items()}
        if len(tangents) < 2:
            return  # forward mode runs no rule when no tangent is defined
        for index, tensor in self._varied.items():
            expected = self._jacobian.jvp(tangents | {tensor: np.zeros(vector_size(tensor))})
            with _handling_undefined("jvp", "tangents"):
                found = self._jacobian.jvp({each: tangent for each, tangent in tangents.items() if each is not tensor})
            for output in self._outputs:
                if not np.allclose(found[output], expected[output], self._tolerances.rtol, self._tolerances.atol):
                    raise GradcheckError(
                        f"an undefined tangent for input {index} and one of zeros give output {output} other tangents"
                    )


@contextlib.contextmanager
def _handling_undefined(rule: str, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise GradcheckError(
            f"expected {rule} to handle undefined {what}, which come as None after set_materialize_grads(False), "
            f"but it raised {error!r}. Pass check_undefined_grad=False to skip this check."
        ) from error


def _nodes_between(outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> list[Node]:
    roots, targets = ([edge for edge in map(current_edge, each) if edge is not None] for each in (outputs, inputs))
    order = schedule(roots, 0)
    wanted = prune(order, targets)
    return [node for node in order if any(wanted.get(node, node.edges) or ())]


def _dense(value: Any) -> Any:
    return value.to_dense() if isinstance(value, Tensor) and not value._layout_.has_strides else value


def _on_dense_tensors(func: Callable[..., Any], inputs: Sequence[Any]) -> tuple[Callable[..., Any], Sequence[Any]]:
    """The function with dense results, and with the values of each sparse input that requires grad in its place."""
    from rushlight._operators.sparse.entries import is_sparse, stored_entries

    sparse = {index: each for index, each in enumerate(inputs) if is_sparse(each) and each.requires_grad}
    entries = {index: stored_entries(each.detach()) for index, each in sparse.items()}

    def on_values(*arguments: Any) -> Any:
        views = {
            index: each._replace(values=arguments[index]).view(sparse[index].layout) for index, each in entries.items()
        }
        return tuple(map(_dense, as_tuple(func(*(views.get(index, each) for index, each in enumerate(arguments))))))

    leaves = {index: each.values.clone().requires_grad_() for index, each in entries.items()}
    return on_values, [leaves.get(index, each) for index, each in enumerate(inputs)]


def _varied_inputs(caller: str, inputs: Sequence[Any]) -> dict[int, Tensor]:
    varied = {index: each for index, each in enumerate(inputs) if isinstance(each, Tensor) and each.requires_grad}
    if not varied:
        raise ValueError(f"{caller}(): expected at least one input tensor that requires grad")
    return varied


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
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Whether the derivatives of `func`, for the inputs that require grad, agree with finite differences.

    Each element moves by `eps`, and the derivatives may be off by `atol + rtol * abs(numerical)`. The defaults suit
    float64. Two runs of a derivative may differ by `nondet_tol`. A fault raises GradcheckError, unless
    `raise_exception` is False. `fast_mode` calls `func` twice for each input, and not twice for each element.

    `check_backward_ad` and `check_forward_ad` choose the modes. `check_undefined_grad` asks that the rules take None
    for zeros, and `check_grad_dtypes` that each gradient has its input's dtype. The batched checks compare
    derivatives under `vmap` with a loop. `masked` has no effect: only the entries of a sparse input move.
    """
    func, inputs = _on_dense_tensors(func, as_tuple(inputs))
    varied = _varied_inputs("gradcheck", inputs)
    if any(each.dtype.to_real() is not dtypes.float64 for each in varied.values()):
        warn("gradcheck(): an input is not in double precision, so the check will probably fail")
    if not (check_backward_ad or check_forward_ad):
        warn("gradcheck(): both modes are turned off, so nothing is checked")

    checker = _Checker(Jacobian(func, inputs), varied, _Tolerances(eps, atol, rtol, nondet_tol), fast_mode)
    try:
        if check_backward_ad:
            if check_grad_dtypes:
                checker.check_gradient_dtypes()
            checker.check_reverse_mode()
            if check_batched_grad:
                _check_batched_reverse(func, inputs, varied)
            if check_undefined_grad:
                checker.check_undefined_gradients()
        if check_forward_ad:
            checker.check_forward_mode()
            if check_batched_forward_grad:
                _check_batched_forward(func, inputs, varied)
            if check_undefined_grad:
                checker.check_undefined_tangents()
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def _check_batched(mode: str, derivative: Callable[..., Sequence[Tensor | None]], like: Sequence[Tensor]) -> None:
    rows = [[as_tensor_like(random_vector(vector_size(each), seed), each) for each in like] for seed in range(2)]
    together = for_each_row(derivative, list(map(ops.aten.stack, zip(*rows, strict=True))), like)
    for index, row in enumerate(rows):
        for whole, alone in zip(together, derivative(*row), strict=True):
            if alone is not None and not whole[index].allclose(alone.to_dense(), 1e-5, 1e-7, equal_nan=True):
                raise GradcheckError(
                    f"the derivative in {mode} mode is another under vmap:\n{whole[index]}\nalone:\n{alone}"
                )


def _check_batched_reverse(func: Callable[..., Any], inputs: Sequence[Any], varied: Mapping[int, Tensor]) -> None:
    outputs = [each for each in as_tuple(func(*inputs)) if isinstance(each, Tensor) and each.requires_grad]
    if outputs and not any(each.is_nested for each in (*outputs, *varied.values())):
        _check_batched(
            "reverse", lambda *row: grad(outputs, list(varied.values()), row, True, allow_unused=True), outputs
        )


def _check_batched_forward(func: Callable[..., Any], inputs: Sequence[Any], varied: Mapping[int, Tensor]) -> None:
    def push(*row: Tensor) -> list[Tensor | None]:
        with forward_ad.dual_level():
            duals = {
                index: forward_ad.make_dual(each.detach().clone(), tangent)
                for (index, each), tangent in zip(varied.items(), row, strict=True)
            }
            outputs = as_tuple(func(*(duals.get(index, each) for index, each in enumerate(inputs))))
            return [forward_ad.unpack_dual(each).tangent for each in outputs if isinstance(each, Tensor)]

    if not any(each.is_nested for each in varied.values()):
        _check_batched("forward", push, list(varied.values()))


def _random_gradient(output: Tensor, seed: int, is_strided: bool) -> Tensor:
    gradient = as_tensor_like(random_vector(vector_size(output), seed), output)
    if is_strided:
        gradient = gradient.new_empty((*gradient.shape, 2))[..., 0].copy_(gradient)
    return gradient.detach().requires_grad_()


@enable_grad()
def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    gen_non_contig_grad_outputs: bool = False,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    fast_mode: bool = False,
    masked: bool = False,
) -> bool:
    """`gradcheck` of the gradient of `func`, as a function of the inputs and of `grad_outputs`.

    Those are random by default, and with `gen_non_contig_grad_outputs` not contiguous. `check_rev_over_rev` and
    `check_fwd_over_rev` choose the modes that differentiate the gradient.
    """
    func, inputs = _on_dense_tensors(func, as_tuple(inputs))
    varied = _varied_inputs("gradgradcheck", inputs)

    def differentiable_outputs(arguments: Sequence[Any]) -> list[Tensor]:
        return [each for each in as_tuple(func(*arguments)) if isinstance(each, Tensor) and each.requires_grad]

    def gradient(*arguments: Any) -> Any:
        point, weights = arguments[: len(inputs)], arguments[len(inputs) :]
        tensors = [point[index].requires_grad_() for index in varied]  # forward mode's do not require grad yet
        return grad(differentiable_outputs(point), tensors, weights, create_graph=True, materialize_grads=True)

    if grad_outputs is None:
        outputs = differentiable_outputs(inputs)
        grad_outputs = [_random_gradient(each, seed, gen_non_contig_grad_outputs) for seed, each in enumerate(outputs)]
    grad_outputs = [_dense(each) for each in as_tuple(grad_outputs)]
    return gradcheck(
        gradient,
        (*inputs, *grad_outputs),
        eps=eps,
        atol=atol,
        rtol=rtol,
        raise_exception=raise_exception,
        nondet_tol=nondet_tol,
        check_undefined_grad=check_undefined_grad,
        check_grad_dtypes=check_grad_dtypes,
        check_batched_grad=check_batched_grad,
        check_batched_forward_grad=check_batched_forward_grad,
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        fast_mode=fast_mode,
        masked=masked,
    )
