"""`backward` and `grad`: the two ways to start a backward pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rushlight._autograd.edges import GradientEdge, edge_of
from rushlight._autograd.engine import Run, on_device, plain
from rushlight._autograd.graph import AccumulateGrad, Node
from rushlight._autograd.mapping import for_each_row
from rushlight._core import keys
from rushlight._core.errors import warn
from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor
from rushlight._dispatch.overrides import overridable

Tensors = Tensor | GradientEdge | Sequence[Tensor | GradientEdge]
OptionalTensors = Tensor | Sequence[Tensor | None] | None

_PLACES = (Tensor, GradientEdge)


@overridable
def backward(
    tensors: Tensors,
    grad_tensors: OptionalTensors = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: OptionalTensors = None,
    inputs: Tensors | Mapping[str, Tensor] | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of every leaf that they depend on, or of `inputs` alone.

    `grad_tensors` weights each element, and may be left out for a scalar. The graph's saved tensors
    are freed unless `retain_graph`. With `create_graph` the gradients can be differentiated in turn.
    """
    if grad_tensors is not None and grad_variables is not None:
        raise RuntimeError("backward(): `grad_variables` is the old name of `grad_tensors`, so pass only one of them")
    roots, grads = _roots("backward", tensors, grad_variables if grad_tensors is None else grad_tensors)
    if modes.keys & keys.VMAP and _meets_examples(tensors, grads):
        raise RuntimeError(
            "backward(): under vmap each example has its own gradient, and `.grad` has room for one. "
            "Use func.grad() within vmap, or call backward() on its result."
        )
    targets = None
    if inputs is not None:
        chosen = _listed("backward", inputs.values() if isinstance(inputs, Mapping) else inputs)
        targets = set(_targets("backward", chosen))
        for tensor in chosen:
            if isinstance(tensor, Tensor) and not isinstance(tensor._edge_, AccumulateGrad):
                tensor.retain_grad()
    Run(create_graph if retain_graph is None else retain_graph, create_graph, targets).start(roots, grads)


@overridable
def grad(
    outputs: Tensors,
    inputs: Tensors | Mapping[str, Tensor],
    grad_outputs: OptionalTensors = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> Any:
    """The gradient of `outputs` with respect to each of `inputs`. No leaf's `.grad` is touched.

    An input that the outputs do not depend on is an error, or with `allow_unused` gives None, or with
    `materialize_grads` zeros. With `is_grads_batched`, dimension 0 of `grad_outputs` and of the results is a batch.
    The results are a tuple, or a dict if `inputs` is one.
    """
    if not only_inputs:
        warn("grad(): only_inputs=False has no effect; use backward() to fill in .grad", FutureWarning)
    if isinstance(inputs, Mapping):
        flags = (create_graph, True, allow_unused, is_grads_batched, materialize_grads)
        return dict(zip(inputs, grad(outputs, list(inputs.values()), grad_outputs, retain_graph, *flags), strict=True))
    if materialize_grads and allow_unused is False:
        raise ValueError("grad(): materialize_grads=True needs allow_unused to be True or left out")
    keeps_graph = create_graph if retain_graph is None else retain_graph
    chosen = _listed("grad", inputs)
    if materialize_grads and not all(isinstance(each, Tensor) for each in chosen):
        raise RuntimeError("grad(): materialize_grads=True needs tensors as inputs, and not edges")
    if is_grads_batched:
        options = (create_graph, True, allow_unused, False, materialize_grads)
        return for_each_row(
            lambda *row: grad(outputs, chosen, row, True, *options),
            _listed("grad", grad_outputs),
            _listed("grad", outputs),
        )

    roots, grads = _roots("grad", outputs, grad_outputs)
    targets = _targets("grad", chosen)
    run = Run(keeps_graph, create_graph, set(targets), accumulates=False)
    run.start(roots, grads)
    results = [run.gradient_of(target) for target in targets]
    for index, result in enumerate(results):
        if result is None and materialize_grads:
            results[index] = chosen[index].new_zeros(chosen[index].shape, requires_grad=create_graph)
        elif result is None and not allow_unused:
            raise RuntimeError(
                f"grad(): input {index} appears to not have been used in the graph. "
                "Pass allow_unused=True to get None for it."
            )
    return tuple(results)


def _meets_examples(tensors: Tensors, grads: Sequence[Tensor]) -> bool:
    return any(getattr(each, "_keys_", 0) & keys.MAPPED for each in (*_listed("backward", tensors), *grads))


def _listed(caller: str, tensors: Any) -> list[Any]:
    listed = [tensors] if isinstance(tensors, _PLACES) else list(tensors)
    for tensor in listed:
        if not isinstance(tensor, _PLACES):
            raise TypeError(f"{caller}(): expected tensors, but got {type(tensor).__name__}")
    return listed


def _targets(caller: str, inputs: list[Tensor | GradientEdge]) -> list[Node]:
    if not inputs:
        raise RuntimeError(f"{caller}(): `inputs` cannot be empty")
    targets = []
    for index, tensor in enumerate(inputs):
        edge = edge_of(tensor)
        if edge is None:
            raise RuntimeError(f"{caller}(): input {index}, one of the differentiated tensors, does not require grad")
        targets.append(edge if edge.layout is not None else Node((), None))  # No gradient ever reaches a dead end.
    return targets


def _roots(caller: str, outputs: Tensors, given: OptionalTensors) -> tuple[list[Node], list[Tensor]]:
    tensors = _listed(caller, outputs)
    weights = [None] * len(tensors) if given is None else [given] if isinstance(given, Tensor) else list(given)
    if len(weights) != len(tensors):
        raise RuntimeError(f"{caller}(): got {len(tensors)} tensors and {len(weights)} gradients")
    roots, grads = [], []
    for index, (tensor, weight) in enumerate(zip(tensors, weights, strict=True)):
        edge = edge_of(tensor)
        if edge is None or edge.layout is None:
            raise RuntimeError(
                f"{caller}(): element {index} of tensors does not require grad and does not have a grad_fn"
            )
        if isinstance(tensor, GradientEdge):  # It knows a layout, and the gradient has to say the device.
            tensor = (weight if isinstance(weight, Tensor) else Tensor()).new_empty((), dtype=edge.layout.dtype)
            tensor = tensor.expand(edge.layout.shape)
        if weight is None:
            if tensor._layout_.numel != 1 or tensor.is_complex():
                raise RuntimeError(
                    f"{caller}(): grad can be implicitly created only for real scalar outputs, "
                    f"but output {index} is {tensor.dtype} of shape {list(tensor.shape)}"
                )
            weight = tensor.new_ones(tensor._layout_.shape)
        elif not isinstance(weight, Tensor):
            raise TypeError(f"{caller}(): expected gradients to be tensors or None, but got {type(weight).__name__}")
        elif weight._layout_.shape != tensor._layout_.shape or weight.is_complex() != tensor.is_complex():
            raise RuntimeError(
                f"{caller}(): mismatch in shape or dtype: output {index} is {tensor.dtype} of shape "
                f"{list(tensor.shape)}, but its gradient is {weight.dtype} of shape {list(weight.shape)}"
            )
        roots.append(edge)
        grads.append(on_device(plain(weight), tensor._storage_.device, f"{caller}() was given"))
    return roots, grads
