"""The backward pass: a loop over nodes from the newest to the oldest, which knows no operator.

Note [Hooks]
Which hooks a pass calls depends on the graph and on the inputs that are asked for, and not on where gradients happen
to flow. A hook on a node that the pass reaches is called once, with None for a gradient that did not come. At each
node the order is: its results' hooks, `retain_grad`, its pre-hooks, the node itself, and its post-hooks.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from sys import getrefcount
from typing import Any, Protocol

from rushlight import _native
from rushlight._autograd import anomaly as _anomaly
from rushlight._autograd.graph import AccumulateGrad, Bundle, Edges, Extras, Node, Port, producer, result_count
from rushlight._core import formats, keys
from rushlight._core.device import device
from rushlight._core.keys import modes, with_keys
from rushlight._core.layout import Layout
from rushlight._core.shapes import Shape, expands_to
from rushlight._core.spans import each_in_a_span
from rushlight._core.subclasses import as_operator, as_user_code
from rushlight._core.tensor import Tensor
from rushlight._dispatch.precision import widened

# Below this size a new sum costs less than finding out whether the old one may be overwritten.
_ELEMENTS_TO_ADD_IN_PLACE = 2048

_PLAIN_MEMORY = keys.CPU | keys.VIEW | keys.NESTED


class Resumed(Protocol):
    def __exit__(self, *exception: object) -> None: ...


class Run:
    """One backward pass. With `targets`, it runs only the nodes that lead to one of them."""

    def __init__(
        self, keeps_graph: bool, creates_graph: bool, targets: Collection[Node] | None = None, accumulates: bool = True
    ) -> None:
        self.keeps_graph, self.creates_graph = keeps_graph, creates_graph
        self.owns_gradient = False  # whether the running node alone holds its gradient
        self._targets = None if targets is None else {_node_of(target) for target in targets}
        self._accumulates = accumulates
        self._captured: dict[Node, tuple[Tensor | None, ...]] = {}
        self._order: list[Node] = []
        self._wanted: dict[Node, Edges | None] = {}
        self._nested: list[Run] = []  # The outermost pass lists the passes that are running within it.
        self._pending: dict[Node, Any] = {}
        # These are called when the outermost pass is over, and may add more.
        self.afterwards: list[Callable[[], None]] = []
        self.resumed: list[Resumed] = []  # These were opened for this pass, and end with it.

    @property
    def reaches_all_leaves(self) -> bool:
        return self._targets is None

    @staticmethod
    def current() -> Run | None:
        """The innermost pass that this thread is running."""
        outermost: Run | None = modes.backward_pass
        return outermost._nested[-1] if outermost is not None and outermost._nested else outermost

    def reached_among(self, nodes: Collection[Node | None]) -> set[Node]:
        """Those of the nodes whose results' hooks this pass calls."""
        return {node for node in self._order if node in nodes and self._wanted.get(node, node.edges) is not None}

    def gradient_of(self, target: Node) -> Tensor | None:
        """What a pass that does not accumulate has found for one of its targets."""
        grads = self._captured.get(_node_of(target))
        return None if grads is None else grads[producer(target)[1]]

    def _end_levels(self) -> None:
        while self.resumed:
            self.resumed.pop().__exit__()

    def start(self, roots: Sequence[Node], grads: Sequence[Tensor]) -> None:
        if (outermost := modes.backward_pass) is not None:
            outermost._nested.append(self)
            try:
                as_operator(self._run, roots, grads)
            finally:
                outermost._nested.pop()
                self._end_levels()
            return
        modes.backward_pass = self
        try:
            as_operator(self._run, roots, grads)
        finally:
            modes.backward_pass = None
            if self.resumed:
                self._end_levels()
        for callback in self.afterwards:
            with with_keys(on=0 if self.creates_graph else keys.NO_GRAD):
                as_user_code(callback)

    def _run(self, roots: Sequence[Node], grads: Sequence[Tensor]) -> None:
        # A derivative is calculated in the precision of its operator, wherever `backward` is called.
        with with_keys(on=0 if self.creates_graph else keys.NO_GRAD, off=keys.NO_GRAD | keys.AUTOCAST):
            self._deliver(None, roots, grads)
            order = schedule(roots, min((target.sequence for target in self._targets or ()), default=0))
            wanted = {} if self._targets is None else prune(order, self._targets)
            self._order, self._wanted = order, wanted
            captures = () if self._accumulates or self._targets is None else self._targets
            attended = {node for node in self._targets or () if node in captures or not node.is_leaf}
            is_watched = bool(modes.keys & keys.ANOMALY)
            pending, deliver = self._pending, self._deliver
            for node in each_in_a_span(order, self._name_if_due) if modes.keys & keys.PROFILING else order:
                edges = wanted.get(node, node.edges) if wanted else node.edges
                if node not in pending:
                    if node.extras is not None or node.is_user_defined:
                        self._run_attended(node, edges, node in captures)
                    continue
                if node.extras is not None or node in attended or edges is None or is_watched:
                    self._run_attended(node, edges, node in captures)
                    continue
                if node.may_overwrite_gradient:
                    self.owns_gradient = self._is_exclusive(node)
                deliver(node, edges, node.backward(pending.pop(node), edges, self))

    def _name_if_due(self, node: Node) -> str | None:
        return node.name() if node in self._pending and not isinstance(node, Port) else None

    def _deliver(self, sender: Node | None, edges: Edges, grads: Sequence[Any]) -> None:
        pending = self._pending
        for edge, grad in zip(edges, grads):  # noqa: B905  (a keyword would cost more than the loop)
            if edge is None or grad is None:
                continue
            if grad._layout_ is not edge.layout and edge.layout is not None:
                if not grad._layout_.has_strides and edge.layout.has_strides and not edge.is_leaf:
                    grad = grad.to_dense()  # The derivatives of strided tensors expect strided gradients.
                grad = conform(grad, edge.layout, sender)
            if edge not in pending:
                pending[edge] = grad
            elif (
                edge.layout is not None and edge.layout.numel >= _ELEMENTS_TO_ADD_IN_PLACE and self._is_exclusive(edge)
            ):
                pending[edge].add_(grad)
            else:
                pending[edge] = pending[edge] + grad

    def is_plain(self, grad: Tensor) -> bool:
        """Whether only its values matter: nothing records or transforms what is done with it."""
        return not (self.creates_graph or modes.keys & (keys.TRANSFORMS | keys.ANOMALY) or grad._keys_ & ~_PLAIN_MEMORY)

    def total_for(self, edge: Node | None, shape: Shape, part: Tensor) -> Tensor | None:
        """The gradient that has reached `edge` so far, if `part` may be added to some of it in place.

        So many slices of one tensor cost its size once, and not once each.
        """
        pending = self._pending
        if edge is None or edge not in pending or not _native.is_built or not self.is_plain(part):
            return None
        if pending[edge]._keys_ & ~_PLAIN_MEMORY or pending[edge]._layout_.shape != shape:
            return None
        if not self._is_exclusive(edge):
            pending[edge] = pending[edge].clone()
        total: Tensor = pending[edge]
        return total

    def _is_exclusive(self, node: Node) -> bool:
        """Whether the node's pending gradient is dense memory that nothing else can see.

        Each count is of the one holder that we expect, and of the argument to `getrefcount`.
        """
        pending = self._pending
        if self.creates_graph or getrefcount(pending[node]) != 2 or not _native.is_built:
            return False  # An ArrayStorage's count misses the arrays that share it.
        grad = pending[node]
        if grad._keys_ & ~_PLAIN_MEMORY or not grad._layout_.is_dense or modes.keys & keys.TRANSFORMS:
            return False
        if grad._base is None:
            return getrefcount(grad._storage_) == 2
        is_whole = grad._layout_.high == grad._storage_.nbytes
        return is_whole and getrefcount(grad._base) == 2 and getrefcount(grad._storage_) == 3

    def _run_attended(self, node: Node, edges: Edges | None, is_captured: bool) -> None:
        """Run a node that has hooks, is asked for, got no gradient, or is watched for anomalies. See Note [Hooks]."""
        self.owns_gradient = False
        grad = self._pending.pop(node, None)
        if edges is None:
            return
        if node.extras is not None and node.extras.resumes is not None:
            node.extras.resumes(self)
        if isinstance(node, Port):  # The node behind a port calls the port's hooks.
            if grad is not None:
                self._deliver(node, edges, node.backward(grad, edges, self))
            return
        outputs = _through_result_hooks(node, grad)
        if is_captured:
            self._captured[node] = outputs
        if outputs and (any(edges) or not is_captured):
            self._deliver(node, edges, self._call_with_hooks(node, edges, outputs))

    def _call_with_hooks(self, node: Node, edges: Edges, outputs: tuple[Any, ...]) -> Sequence[Any]:
        extras = node.extras or _NO_EXTRAS
        for hook in tuple(extras.before.values()):
            outputs = _all_replaced(outputs, as_user_code(hook, outputs))

        grads: tuple[Any, ...] = (None,) * len(edges)
        has_work = any(each is not None for each in outputs) and (any(edges) or node.is_leaf)
        if has_work or node.is_user_defined:
            with _anomaly.watching(node):
                grads = tuple(node.backward(Bundle.of(outputs) if node.layout is None else outputs[0], edges, self))
                _anomaly.check_gradients(node, grads)
        if isinstance(node, AccumulateGrad):
            as_user_code(node.call_post_accumulate_hooks)

        if extras.after:
            pairs = zip(node.edges if node.is_user_defined else edges, grads, strict=True)
            grads = tuple(conform(g, e.layout, node) if e and e.layout and g is not None else None for e, g in pairs)
        for hook in tuple(extras.after.values()):
            grads = _all_replaced(grads, as_user_code(hook, grads, outputs))
        return grads


_NO_EXTRAS = Extras()


def _node_of(edge: Node) -> Node:
    return producer(edge)[0] or edge


def _through_result_hooks(node: Node, grad: Any) -> tuple[Tensor | None, ...]:
    """The gradient of each of the node's results, after the hooks on those tensors and their `retain_grad`."""
    if grad is None:
        grads: list[Tensor | None] = [None] * result_count(node)
    else:
        grads = grad.listed() if isinstance(grad, Bundle) else [grad]
    if node.extras is None or not grads:
        return tuple(grads)
    results = [(0, node.extras)] if node.layout is not None else list(node.extras.of_results.items())
    for index, extras in results:
        for hook in tuple(extras.on_gradient.values()):
            returned = as_user_code(hook, grads[index])
            if grads[index] is None and returned is not None:
                raise RuntimeError("a tensor's hook was given None, and can't replace a None gradient with a value")
            grads[index] = _replaced(grads[index], returned)
    for index, extras in results:
        if (found := grads[index]) is not None and extras.retainer and (retainer := extras.retainer()) is not None:
            if retainer._grad is None:
                retainer._grad = found.clone(memory_format=formats.contiguous_format)
            else:
                retainer._grad = retainer._grad + found
    return tuple(grads)


def schedule(roots: Sequence[Node], oldest: int) -> list[Node]:
    """The nodes that the roots reach, newest first. A leaf follows the last node that feeds it."""
    rank: dict[Node, float] = {root: root.sequence for root in roots}
    reached = list(rank)
    for node in reached:
        for edge in node.edges:
            if edge is None:
                continue
            if not edge.edges:
                rank[edge] = min(rank.get(edge, node.sequence), node.sequence - 0.5)
            elif edge not in rank:
                rank[edge] = edge.sequence
                if edge.sequence >= oldest:
                    reached.append(edge)
    return sorted(rank, key=rank.__getitem__, reverse=True)


def prune(order: list[Node], targets: Collection[Node]) -> dict[Node, Edges | None]:
    """For the nodes with an edge that leads to no target, the edges that do; None if it need not run."""
    useful: set[Node | None] = set(targets)
    useful_or_absent = {*useful, None}
    wanted: dict[Node, Edges | None] = {}
    for node in reversed(order):
        edges = node.edges
        if useful.isdisjoint(edges):
            wanted[node] = (None,) * len(edges) if node in useful else None
            continue
        if not useful_or_absent.issuperset(edges):
            wanted[node] = [edge if edge in useful else None for edge in edges]
        useful.add(node)
        useful_or_absent.add(node)
    return wanted


def conform(grad: Tensor, layout: Layout, sender: Node | None) -> Tensor:
    """Undo broadcasting and type promotion, so that no derivative has to."""
    found = grad._layout_
    if found.shape != layout.shape:
        if not expands_to(layout.shape, found.shape):
            raise RuntimeError(
                f"{sender.name() if sender else 'backward()'} returned an invalid gradient: "
                f"expected a shape compatible with {list(layout.shape)}, but got {list(found.shape)}"
            )
        if not (found.keys or layout.keys) and found.numel == layout.numel:  # Only sizes of 1 were added.
            grad = grad.reshape(layout.shape)
        else:
            grad = (grad if layout.is_half else widened(grad)).sum_to_size(layout.shape)
    if grad._layout_.dtype is not layout.dtype:
        grad = (grad.real if not layout.dtype.is_complex else grad).to(layout.dtype)
    return grad


def plain(grad: Tensor) -> Tensor:
    """A gradient that a user gave, without the subclass that would otherwise spread through the backward pass."""
    return grad.as_subclass(Tensor) if grad._keys_ & keys.OF_CLASS and not grad._keys_ & keys.DISPATCHER else grad


def on_device(grad: Tensor, place: device, origin: str) -> Tensor:
    """A gradient that a user gave. Only a 0-d one is moved, so that each built-in derivative may trust its device."""
    if grad._storage_.device == place:
        return grad
    if grad._layout_.ndim:
        raise RuntimeError(f"{origin} an invalid gradient: expected device {place}, but got {grad.device}")
    return grad.to(place)


def _replaced(old: Tensor | None, new: object) -> Any:
    """What a hook returned in place of a gradient, checked."""
    if new is None:
        return old
    if not isinstance(new, Tensor):
        raise TypeError(f"a hook must return a Tensor or None, but returned {type(new).__name__}")
    if old is not None and (new.shape, new.dtype) != (old.shape, old.dtype):
        raise RuntimeError(
            f"a hook has changed the size or type of a gradient, "
            f"from {list(old.shape)} {old.dtype} to {list(new.shape)} {new.dtype}"
        )
    return plain(new) if old is None else on_device(plain(new), old._storage_.device, "a hook returned")


def _all_replaced(old: tuple[Any, ...], new: Any) -> tuple[Any, ...]:
    if new is None:
        return old
    if not isinstance(new, tuple | list) or len(new) != len(old):
        raise RuntimeError(f"a node's hook must return None or {len(old)} gradients in a tuple")
    return tuple(None if each is None else _replaced(before, each) for before, each in zip(old, new, strict=True))
