"""A place in the backward graph, named without holding the tensor that it is the gradient of."""

from __future__ import annotations

from typing import Any, NamedTuple

from rushlight._autograd.graph import DEAD_END, Node, producer
from rushlight._autograd.views import current_edge
from rushlight._core.tensor import Tensor, checked_tensor


class GradientEdge(NamedTuple):
    """One result of a node. `grad` and `backward` take it in place of a tensor, as an input or as an output."""

    node: Node
    output_nr: int
    ownership_token: Any = None  # It keeps the result's port alive: see Note [Edges].


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    """Where the gradient of the tensor's present value goes. Later writes to the tensor do not move it."""
    edge = current_edge(checked_tensor("get_gradient_edge", tensor))
    node, index = producer(edge)
    if node is None:
        raise RuntimeError("get_gradient_edge(): the tensor does not require grad")
    return GradientEdge(node, index, edge)


def edge_of(place: Tensor | GradientEdge) -> Node | None:
    """The node that takes the gradient. It is a dead end for a result that nothing has used or kept."""
    if isinstance(place, Tensor):
        return current_edge(place)
    if place.node.layout is not None:
        return place.node if place.output_nr == 0 else DEAD_END
    port = getattr(place.node, "ports", {}).get(place.output_nr)
    return (port and port()) or DEAD_END
