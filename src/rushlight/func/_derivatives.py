"""Derivatives as functions. Inputs and outputs may be any pytrees of tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rushlight._autograd import backward
from rushlight._autograd.graph import Edges, Node, next_sequence
from rushlight._autograd.views import current_edge
from rushlight._core import keys
from rushlight._core.keys import modes, with_keys
from rushlight._core.levels import Level
from rushlight._core.pytree import children_of, flatten_leniently
from rushlight._core.tensor import Tensor
from rushlight._transforms.forward_mode.duals import alias_for
from rushlight.autograd import forward_ad


def leaves_of(caller: str, what: str, tree: Any, of_any_dtype: bool = False) -> list[Tensor]:
    found = flatten_leniently(tree)[0]
    if not found or not all(
        isinstance(leaf, Tensor) and (of_any_dtype or leaf._layout_.is_differentiable) for leaf in found
    ):
        kind = "tensors" if of_any_dtype else "floating point or complex tensors"
        raise RuntimeError(f"{caller}(): expected {what} to hold {kind}, and nothing else")
    return found


def partners(caller: str, what: str, tree: Any, model: Any) -> list[Tensor]:
    """The tensors of `tree`, in the order of their partners in `model`. Dicts are paired by key."""

    def aligned(tree: Any, model: Any) -> Any:
        if isinstance(model, dict) and isinstance(tree, dict) and tree.keys() == model.keys():
            return [aligned(tree[key], item) for key, item in model.items()]
        parts, models = children_of(tree), children_of(model)
        if parts is None and models is None:
            return tree
        is_by_key = isinstance(tree, dict) or isinstance(model, dict)
        if parts is not None and models is not None and len(parts) == len(models) and not is_by_key:
            return list(map(aligned, parts, models))
        raise RuntimeError(f"{caller}(): expected {what} to have the same structure as the tensors that they belong to")

    return leaves_of(caller, what, aligned(tree, model))


def refilled(tree: Any, leaves: Sequence[Any]) -> Any:
    return flatten_leniently(tree)[1].unflatten(leaves)


def _split_aux(caller: str, returned: Any, has_aux: bool) -> tuple[Any, tuple[Any, ...]]:
    if not has_aux:
        return returned, ()
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError(f"{caller}(): with has_aux=True the function must return a pair, (output, aux)")
    return returned[0], returned[1:]


class GradLevel(Level):
    """One reverse-mode derivative that is being taken. Autograd does its work, so it turns on no layer of its own."""


class _Input(Node):
    """Where a transform's own graph begins. Gradients pass through it to whatever lies outside."""

    __slots__ = ()
    is_leaf = True  # a write would reach the caller's tensor but not its history

    def backward(self, grad: Tensor, edges: Edges, run: object) -> Sequence[Any]:
        return (grad,)


class Recording:
    """One call of a function, recorded whatever the grad mode."""

    def __init__(self, caller: str, call: Callable[[Any], Any], primals: Any, has_aux: bool) -> None:
        self._primals, self._began = primals, next_sequence()
        self._inputs = [_as_input(each) for each in leaves_of(caller, "the inputs", primals)]
        with with_keys(off=keys.NO_GRAD | keys.INFERENCE_MODE), GradLevel():
            self.output, self.aux = _split_aux(caller, call(refilled(primals, self._inputs)), has_aux)
        self.outputs = leaves_of(caller, "the output", self.output, of_any_dtype=caller == "grad")

    def _reaches_outside(self, tensors: Sequence[Tensor]) -> bool:
        """Whether anything but this transform could want gradients through these tensors."""
        reached = [] if modes.keys & keys.NO_GRAD else [edge for each in tensors if (edge := current_edge(each))]
        seen = set(reached)
        for node in reached:
            if not node.edges or (isinstance(node, _Input) and node.sequence < self._began):
                return True
            fresh = {edge for edge in node.edges if edge and edge not in seen}
            seen |= fresh
            reached += fresh
        return False

    def released(self, tree: Any) -> Any:
        """The tensors, less a history that only this transform has use for."""

        def release(leaf: Any) -> Any:
            return alias_for(leaf, None) if isinstance(leaf, Tensor) and not self._reaches_outside([leaf]) else leaf

        leaves, spec = flatten_leniently(tree)
        return spec.unflatten(map(release, leaves))

    def pull(self, weights: Sequence[Tensor], keeps_graph: bool, may_record: bool | None = None) -> Any:
        with with_keys(off=keys.NO_GRAD if may_record else 0):
            creates_graph = may_record is not False and self._reaches_outside([*self.outputs, *weights])
        return self.pull_recorded(weights, keeps_graph, creates_graph)

    def pull_recorded(self, weights: Sequence[Tensor], keeps_graph: bool, creates_graph: bool) -> Any:
        live = [pair for pair in zip(self.outputs, weights, strict=True) if pair[0].requires_grad]
        outputs, weights = [output for output, _ in live], [weight for _, weight in live]
        grads = backward.grad(
            outputs, self._inputs, weights, keeps_graph or creates_graph, creates_graph, allow_unused=True
        )
        pairs = zip(self._inputs, grads, strict=True)
        return refilled(
            self._primals, [each.new_zeros(each.shape) if found is None else found for each, found in pairs]
        )


def _as_input(tensor: Tensor) -> Tensor:
    with with_keys(off=keys.INFERENCE_MODE):
        tensor = tensor.clone() if tensor.is_inference() else tensor
    if tensor._keys_ & keys.MAY_DENSIFY:  # See Note [Sparse gradients of dense tensors].
        tensor = tensor.to_dense()
    return alias_for(tensor, _Input((current_edge(tensor),), tensor._layout_))


def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`func(*primals)`, and a function from cotangents of that output to those of the primals."""
    recording = Recording("vjp", lambda inputs: func(*inputs), primals, has_aux)

    def pull_back(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        weights = partners("vjp", "the cotangents", cotangents, recording.output)
        return recording.pull(weights, retain_graph, create_graph)

    return recording.released(recording.output), pull_back, *recording.released(recording.aux)


def chosen_arguments(
    caller: str, func: Callable[..., Any], argnums: int | tuple[int, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], Callable[[Sequence[Any]], Any]]:
    """The arguments that `argnums` names, and the call as a function of those."""
    chosen = (argnums,) if isinstance(argnums, int) else argnums
    places = [index % len(args) for index in chosen if -len(args) <= index < len(args)]
    if len(set(places)) < len(chosen):
        raise RuntimeError(
            f"{caller}(): expected argnums to name each of {len(args)} arguments at most once, but got {argnums}"
        )

    def call(inputs: Sequence[Any]) -> Any:
        replaced = dict(zip(places, inputs, strict=True))
        return func(*(replaced.get(index, each) for index, each in enumerate(args)), **kwargs)

    return tuple(args[index] for index in places), call


def grad_and_value(
    func: Callable[..., Any], argnums: int | tuple[int, ...] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the gradient of the scalar `func` for the arguments `argnums`, and what `func` returns."""

    @functools.wraps(func)
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        primals, call = chosen_arguments("grad", func, argnums, args, kwargs)
        recording = Recording("grad", call, primals, has_aux)
        value = recording.output
        if not isinstance(value, Tensor) or value.ndim or value.is_complex():
            raise RuntimeError(
                "grad(): expected the function to return a real 0-dim tensor; for other outputs use vjp()"
            )
        returned = recording.released((value, *recording.aux) if has_aux else value)
        grads = recording.pull([value.new_ones(())], keeps_graph=False)
        return grads[0] if isinstance(argnums, int) else grads, returned

    return differentiated


def grad(func: Callable[..., Any], argnums: int | tuple[int, ...] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """A function that gives the gradient of the scalar `func`. With `has_aux`, `func` and it return a pair."""
    with_value = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, returned = with_value(*args, **kwargs)
        return (grads, returned[1]) if has_aux else grads

    return gradient


def jvp(
    func: Callable[..., Any], primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    """`func(*primals)`, and its derivative in the direction `tangents`, by forward mode."""
    if not (isinstance(primals, tuple) and isinstance(tangents, tuple)):
        raise RuntimeError("jvp(): expected primals to be a tuple, and tangents to nest in the same way")
    points, directions = leaves_of("jvp", "the primals", primals), partners("jvp", "the tangents", tangents, primals)
    with forward_ad.dual_level():
        duals = [forward_ad.make_dual(*pair) for pair in zip(points, directions, strict=True)]
        output, aux = _split_aux("jvp", func(*refilled(primals, duals)), has_aux)
        outputs = leaves_of("jvp", "the output", output, of_any_dtype=True)
        pushed = [forward_ad.unpack_dual(each).tangent for each in outputs]
    if strict and any(tangent is None for tangent in pushed):
        raise RuntimeError("jvp(): an output of the function is independent of its inputs, which strict=True forbids")
    filled = [
        each.new_zeros(each.shape) if tangent is None else tangent
        for each, tangent in zip(outputs, pushed, strict=True)
    ]
    return output, refilled(output, filled), *aux
