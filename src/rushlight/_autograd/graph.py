"""The nodes of the backward graph.

Note [Edges]
A tensor's `_edge_` is the node that its gradient is sent to. A node takes exactly one gradient, so
an operator with several results has a `Port` for each, and the ports hand it a `Bundle`.

References run only from newer nodes to older ones, and a leaf's node holds its tensor weakly. So a
graph has no cycles, and is freed as soon as the last tensor that reaches it is.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rushlight._core import keys, locks, strides
from rushlight._core.layout import Layout
from rushlight._core.tensor import Tensor, untracked_alias

if TYPE_CHECKING:
    from rushlight._autograd.engine import Run
    from rushlight._autograd.views import CopySlices

Edges = Sequence["Node | None"]

# Nodes are numbered as they are made, so counting down is an order in which they can run.
next_sequence = itertools.count().__next__


class RemovableHandle:
    """Stands for a new key, `id`, of `hooks_dict`.

    `remove()`, or leaving its `with` block, takes the key from there and from each `extra_dict`.
    """

    __module__ = "rushlight.utils.hooks"

    def __init__(self, hooks_dict: dict[int, Any], *, extra_dict: Any = None) -> None:
        self._hooks = hooks_dict
        self._extras = (extra_dict,) if isinstance(extra_dict, dict) else tuple(extra_dict or ())
        self.id = next_sequence()
        while self.id in hooks_dict:  # An unpickled module has the keys of another process.
            self.id = next_sequence()

    def remove(self) -> None:
        for hooks in (self._hooks, *self._extras):
            hooks.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def __getstate__(self) -> tuple[Any, ...]:
        return self._hooks, self.id, self._extras

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._hooks, self.id = state[:2]
        self._extras = state[2] if len(state) > 2 else ()


def add_hook(hooks: dict[int, Any], hook: object, *options: dict[int, bool], prepend: bool = False) -> RemovableHandle:
    """Put `hook` last in `hooks`, or first, and turn it on in each of the `options`."""
    handle, earlier = RemovableHandle(hooks, extra_dict=options), list(hooks) if prepend else []
    hooks[handle.id] = hook
    for key in earlier:
        hooks[key] = hooks.pop(key)
    for option in options:
        option[handle.id] = True
    return handle


class Extras:
    """What few nodes have: hooks of four kinds, a tensor that keeps its gradient, and notes."""

    def __init__(self) -> None:
        self.on_gradient: dict[int, Callable[..., Any]] = {}
        self.before: dict[int, Callable[..., Any]] = {}
        self.after: dict[int, Callable[..., Any]] = {}
        self.after_accumulating: dict[int, Callable[..., Any]] = {}
        self.retainer: weakref.ref[Tensor] | None = None
        # The ports' extras are here, since their hooks must outlive an unused result.
        self.of_results: dict[int, Extras] = {}
        self.enclosing: weakref.ref[CopySlices] | None = None  # see Note [Saved results of writes to views]
        self.resumes: Callable[[Run], None] | None = None  # It turns on, for a pass, a mode that the node was made in.
        self.metadata: dict[Any, Any] = {}
        self.origin = ""  # under `detect_anomaly`, the lines that made the node


class Node:
    """One step of a backward pass: what a tensor's `grad_fn` is."""

    __slots__ = ("__weakref__", "edges", "extras", "layout", "ports", "saved", "sequence")

    edges: Edges
    layout: Any  # The layout of the tensor whose gradient the node takes, or None if the node takes a Bundle.
    ports: dict[int, weakref.ref[Port]]  # This is set only if the node has ports.
    saved: Any
    extras: Extras | None
    sequence: int

    may_overwrite_gradient = False
    keeps_no_gradient = False  # A built-in derivative neither writes its gradient nor holds on to it.
    # A user's node may have side effects, so it runs even if no gradient comes or none is wanted.
    is_user_defined = False
    is_leaf = False  # Gradients are wanted for a leaf's present value, so no write to the leaf can be recorded.

    def __init__(self, edges: Edges, layout: Layout | None) -> None:
        self.edges, self.layout, self.sequence = edges, layout, next_sequence()
        self.saved = self.extras = None

    def backward(self, grad: Any, edges: Edges, run: Run) -> Sequence[Any]:
        """A gradient, or None, for each edge. In `edges`, those that nobody wants are None."""
        return ()

    def extend(self) -> Extras:
        if self.extras is None:
            self.extras = Extras()
        return self.extras

    def name(self) -> str:
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each input, the node that made it and which of that node's results it was."""
        return tuple(producer(edge) for edge in self.edges)

    @property
    def metadata(self) -> dict[Any, Any]:
        return self.extend().metadata

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_outputs)` before this node runs. It may return new ones."""
        return add_hook(self.extend().before, hook)

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_inputs, grad_outputs)` after this node runs. It may return new `grad_inputs`."""
        return add_hook(self.extend().after, hook)

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


# The edge of a tensor that is said to require a gradient but has nowhere to send it.
DEAD_END = Node((), None)


class Bundle(dict[int, Tensor]):
    """The gradients that have reached an operator with several results, by the result's index."""

    __slots__ = ("count",)
    _layout_ = None
    count: int

    def __add__(self, other: Bundle) -> Bundle:
        # An index can come twice: a saved result is given a port of its own when it is restored.
        for index, grad in other.items():
            self[index] = self[index] + grad if index in self else grad
        return self

    def listed(self) -> list[Tensor | None]:
        return [self.get(index) for index in range(self.count)]

    @staticmethod
    def of(grads: Sequence[Tensor | None]) -> Bundle:
        bundle = Bundle({index: grad for index, grad in enumerate(grads) if grad is not None})
        bundle.count = len(grads)
        return bundle


class Port(Node):
    __slots__ = ("count", "index")

    def __init__(self, node: Node, index: int, count: int, layout: Layout) -> None:
        super().__init__((node,), layout)
        self.index, self.count = index, count
        if node.extras is not None:
            self.extras = node.extras.of_results.get(index)

    def extend(self) -> Extras:
        if self.extras is None:
            node = self.edges[0]
            assert node is not None
            self.extras = node.extend().of_results[self.index] = Extras()
        return self.extras

    def backward(self, grad: Tensor, edges: Edges, run: Run) -> Sequence[Any]:
        bundle = Bundle({self.index: grad})
        bundle.count = self.count
        return (bundle,)


def port_of(node: Node, index: int, count: int, layout: Layout) -> Port:
    """The port of one of a node's `count` results. While one lives, with its hooks, no second is made."""
    try:
        ports = node.ports
    except AttributeError:
        ports = node.ports = {}
    port = ports[index]() if index in ports else None
    if port is None:
        ports[index] = weakref.ref(port := Port(node, index, count, layout))
    return port


def result_count(node: Node) -> int:
    """The number of gradients that the node takes, or 0 if it has ports and none of them is alive."""
    if node.layout is not None:
        return 1
    return next((port.count for reference in node.ports.values() if (port := reference()) is not None), 0)


def producer(edge: Node | None) -> tuple[Node | None, int]:
    """The edge as PyTorch gives it: a node, and the index of one of its results."""
    if isinstance(edge, Port):
        return edge.edges[0], edge.index
    return None if edge is DEAD_END else edge, 0


_accumulating = locks.RLock()


class AccumulateGrad(Node):
    """A leaf's node, which adds what reaches it to the leaf's `.grad`."""

    __slots__ = ("leaf",)
    may_overwrite_gradient = is_leaf = True

    def __init__(self, leaf: Tensor) -> None:
        super().__init__((), leaf._layout_)
        self.leaf = weakref.ref(leaf)

    @property
    def variable(self) -> Tensor | None:
        return self.leaf()

    def backward(self, grad: Tensor, edges: Edges, run: Run) -> Sequence[Any]:
        leaf = self.leaf()
        if leaf is None or leaf._edge_ is not self:
            return ()
        if (grad._keys_ ^ leaf._keys_) & keys.DEVICES:  # The leaf has been moved since the graph was made.
            grad = grad.to(leaf.device)
        with _accumulating:
            if leaf._grad is None:
                own, wanted = grad._layout_, leaf._layout_
                fits = run.owns_gradient and (own is wanted or (wanted.has_strides and own.same_geometry(wanted)))
                leaf._grad = untracked_alias(grad) if fits else _copy_for(leaf, grad)
            elif run.creates_graph:
                leaf._grad = leaf._grad + grad
            elif grad._layout_.has_strides > leaf._grad._layout_.has_strides:
                leaf._grad.data = leaf._grad + grad  # Whoever holds the gradient sees it become dense.
            else:
                leaf._grad.add_(grad)
        return ()

    def call_post_accumulate_hooks(self) -> None:
        leaf = self.leaf()
        if self.extras is None or leaf is None or leaf._edge_ is not self:
            return
        for hook in tuple(self.extras.after_accumulating.values()):
            if hook(leaf) is not None:
                raise RuntimeError("a post-accumulate-grad hook must return None")


def _copy_for(leaf: Tensor, grad: Tensor) -> Tensor:
    """A gradient is laid out as its tensor is, so that an optimizer walks both in step."""
    if not grad._layout_.has_strides:
        return grad.clone()
    layout = leaf._layout_ if leaf._layout_.is_dense else strides.in_format(leaf._layout_.shape, None, leaf.dtype)
    return grad.new_empty_strided(layout.shape, layout.strides).copy_(grad)


def set_edge(tensor: Tensor, edge: Node | None) -> None:
    """Give a tensor a new history. Its hooks stay with the old one, but `retain_grad` moves along."""
    old = tensor._edge_
    if old is not None and old.extras is not None and old.extras.retainer is not None and edge is not None:
        edge.extend().retainer, old.extras.retainer = old.extras.retainer, None
    tensor._edge_ = edge
    tensor._keys_ = tensor._keys_ & ~keys.AUTOGRAD if edge is None else tensor._keys_ | keys.AUTOGRAD


def attach_ports(node: Node, results: Sequence[Any]) -> None:
    """Make `node` the history of each result that can have a gradient. Others may be given as None."""
    for index, result in enumerate(results):
        if result is not None and result._layout_.is_differentiable:
            result._edge_ = port_of(node, index, len(results), result._layout_)
            result._keys_ |= keys.AUTOGRAD
