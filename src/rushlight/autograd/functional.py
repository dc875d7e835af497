"""Jacobians, Hessians and their products with vectors, for functions of tensors.

Inputs and outputs are each a tensor or a tuple of them, and results nest in the same way. With
`create_graph` the results can be differentiated. With `strict`, an output that does not depend on an
input is an error, where it would otherwise give zeros.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._autograd.backward import grad
from rushlight._autograd.mapping import for_each_row
from rushlight._core.errors import warn
from rushlight._core.generator import default_generator
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import ops
from rushlight.autograd import forward_ad
from rushlight.autograd.grad_mode import enable_grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Function = Callable[..., Any]

_INDEPENDENT = "an output of the function is independent of an input, which strict=True forbids"


def _as_tuple(value: Any, what: str) -> tuple[Tensor, ...]:
    tensors = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(each, Tensor) for each in tensors):
        raise TypeError(f"expected {what} to be a Tensor or a tuple of Tensors")
    return tensors


def _nested_like(model: Any, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(model, tuple) else items[0]


class _Evaluation:
    """One call of a function, on inputs that are new to the graph so that equal ones are told apart."""

    def __init__(self, func: _Function, inputs: Any, create_graph: bool, strict: bool) -> None:
        self.given, self.create_graph, self.strict = inputs, create_graph, strict
        self.inputs = [
            each.view_as(each) if create_graph and each.requires_grad else each.detach().requires_grad_()
            for each in _as_tuple(inputs, "the inputs")
        ]
        self.returned = func(*self.inputs)
        self.outputs = _as_tuple(self.returned, "the function's outputs")

    def pull(
        self, outputs: Sequence[Tensor], inputs: Sequence[Tensor], weights: Sequence[Tensor], create_graph: bool
    ) -> list[Tensor]:
        live = [(output, weight) for output, weight in zip(outputs, weights, strict=True) if output.requires_grad]
        grads = grad(
            [each for each, _ in live], inputs, [each for _, each in live], True, create_graph, allow_unused=True
        )
        if self.strict and (len(live) < len(outputs) or any(each is None for each in grads)):
            raise RuntimeError(_INDEPENDENT)
        return [
            each.new_zeros(each.shape) if found is None else found for each, found in zip(inputs, grads, strict=True)
        ]

    def rows_for(self, output: Tensor, vectorize: bool) -> Sequence[Tensor]:
        """For each input, the gradients of the output's elements along dimension 0."""
        if vectorize:
            return for_each_row(
                lambda row: self.pull([output], self.inputs, [row], self.create_graph), [_basis(output)], [output]
            )
        rows = [self.pull([each], self.inputs, [each.new_ones(())], self.create_graph) for each in _elements(output)]
        return list(map(ops.aten.stack, zip(*rows, strict=True)))

    def push(self, tangents: Sequence[Tensor]) -> list[Tensor]:
        """The reverse rule is linear in its weights, and its gradient for them is the forward product."""
        probes = [each.new_zeros(each.shape, requires_grad=True) for each in self.outputs]
        return self.pull(self.pull(self.outputs, self.inputs, probes, True), probes, tangents, self.create_graph)

    def finished(self, model: Any, tensors: Sequence[Tensor]) -> Any:
        return _nested_like(model, [each if self.create_graph else each.detach() for each in tensors])


def _vectors(v: Any, like: Sequence[Tensor]) -> Sequence[Tensor]:
    if v is None:
        if len(like) != 1 or like[0].numel() != 1:
            raise RuntimeError("the vector v can be left out only where it would have a single element")
        return [like[0].new_ones(like[0].shape)]
    vectors = _as_tuple(v, "v")
    if [each.shape for each in vectors] != [each.shape for each in like]:
        raise RuntimeError(
            f"expected v of sizes {[list(each.shape) for each in like]}, "
            f"but got {[list(each.shape) for each in vectors]}"
        )
    return vectors


@enable_grad()
def vjp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's output, and `v` times its Jacobian."""
    run = _Evaluation(func, inputs, create_graph, strict)
    products = run.pull(run.outputs, run.inputs, _vectors(v, run.outputs), create_graph)
    return run.finished(run.returned, run.outputs), run.finished(inputs, products)


@enable_grad()
def jvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's output, and its Jacobian times `v`."""
    run = _Evaluation(func, inputs, create_graph, strict)
    return run.finished(run.returned, run.outputs), run.finished(run.returned, run.push(_vectors(v, run.inputs)))


@enable_grad()
def jacobian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """For each output and input, a tensor of their two shapes.

    The `strategy` "reverse-mode" takes a backward pass for each element of the outputs, and "forward-mode" calls
    `func` for each element of the inputs. With `vectorize`, all those run at once under `vmap`.
    """
    if strategy == "forward-mode":
        with contextlib.suppress(NotImplementedError):  # a Function that has no `jvp` can still be run in reverse
            return _forward_jacobian(func, inputs, create_graph, strict, vectorize)
    elif strategy != "reverse-mode":
        warn(f'jacobian(): the strategy {strategy!r} is neither "forward-mode" nor "reverse-mode", which is used')
    run = _Evaluation(func, inputs, create_graph, strict)
    blocks = []
    for output in run.outputs:
        columns = run.rows_for(output, vectorize) if output.numel() else [each.new_zeros(0) for each in run.inputs]
        shaped = [column.view((*output.shape, *each.shape)) for column, each in zip(columns, run.inputs, strict=True)]
        blocks.append(run.finished(inputs, shaped))
    return _nested_like(run.returned, blocks)


def _forward_jacobian(func: _Function, inputs: Any, create_graph: bool, strict: bool, vectorize: bool) -> Any:
    primals = [
        each if create_graph and each.requires_grad else each.detach().requires_grad_()
        for each in _as_tuple(inputs, "the inputs")
    ]
    random_state = default_generator.get_state()

    def evaluate(arguments: Sequence[Tensor]) -> Any:
        default_generator.set_state(random_state)  # all columns must be of one function, even if it draws numbers
        return func(*arguments)

    def column(index: int, tangent: Tensor) -> list[Tensor]:
        primal = primals[index]
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(primal.clone(), tangent.view(primal.shape))
            returned = evaluate([*primals[:index], dual, *primals[index + 1 :]])
            pairs = [forward_ad.unpack_dual(each) for each in _as_tuple(returned, "the function's outputs")]
        if strict and any(pair.tangent is None for pair in pairs):
            raise RuntimeError(_INDEPENDENT)
        found = [value.new_zeros(value.shape) if slope is None else slope for value, slope in pairs]
        return found if create_graph else [each.detach() for each in found]

    def columns_for(index: int, primal: Tensor) -> Sequence[Tensor]:
        if vectorize:
            return [
                each.movedim(0, -1).contiguous()
                for each in for_each_row(functools.partial(column, index), [_basis(primal)])
            ]
        places = ops.aten.arange(primal.numel(), device=primal.device)
        each = [column(index, (places == place).to(primal.dtype)) for place in range(primal.numel())]
        return [ops.aten.stack(parts, -1) for parts in zip(*each, strict=True)]

    returned = evaluate(primals)
    columns = [columns_for(index, each) if each.numel() else () for index, each in enumerate(primals)]
    blocks = []
    for index, output in enumerate(_as_tuple(returned, "the function's outputs")):
        shaped = [
            (own[index] if own else output.new_zeros(0)).view((*output.shape, *primal.shape))
            for own, primal in zip(columns, primals, strict=True)
        ]
        blocks.append(_nested_like(inputs, shaped))
    return _nested_like(returned, blocks)


def _basis(tensor: Tensor) -> Tensor:
    identity: Tensor = ops.aten.eye(tensor.numel(), dtype=tensor.dtype, device=tensor.device)
    return identity.view(tensor.numel(), *tensor.shape)


def _elements(tensor: Tensor) -> list[Tensor]:
    flat = tensor.reshape(tensor.numel())
    return [flat[index] for index in range(len(flat))]


def _gradient_function(func: _Function, model: Any, strict: bool, values: list[Tensor]) -> _Function:
    """The gradient of a scalar function, as a function that also appends the scalar to `values`."""

    def gradient(*inputs: Tensor) -> Any:
        run = _Evaluation(func, inputs, True, strict)
        if not isinstance(run.returned, Tensor) or run.returned.numel() != 1:
            raise RuntimeError("expected the function to return a Tensor with a single element")
        values.append(run.returned)
        return _nested_like(model, run.pull(run.outputs, run.inputs, _vectors(None, run.outputs), True))

    return gradient


def hessian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """For each pair of inputs of a scalar function, the second derivatives in a tensor of their two shapes."""
    gradient = _gradient_function(func, inputs, strict, [])
    return jacobian(gradient, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)


def _hessian_product(
    product: _Function, func: _Function, inputs: Any, v: Any, create_graph: bool, strict: bool
) -> tuple[Tensor, Any]:
    values: list[Tensor] = []
    _, result = product(_gradient_function(func, inputs, strict, values), inputs, v, create_graph, strict)
    return values[0] if create_graph else values[0].detach(), result


def vhp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Tensor, Any]:
    """A scalar function's output, and `v` times its Hessian."""
    return _hessian_product(vjp, func, inputs, v, create_graph, strict)


def hvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Tensor, Any]:
    """A scalar function's output, and its Hessian times `v`."""
    return _hessian_product(jvp, func, inputs, v, create_graph, strict)
