"""The backward pass of a call that is being traced."""

from __future__ import annotations

from collections.abc import Sequence

from rushlight._autograd.engine import Run, prune, schedule
from rushlight._autograd.graph import Bundle, Edges, Node
from rushlight._compiler.steps import Value
from rushlight._compiler.tracer import Tracer
from rushlight._core import keys
from rushlight._core.keys import with_keys
from rushlight._core.tensor import Tensor


class TracedRun(Run):
    """It stops at the nodes that are older than `since`, and so were there before the call.

    A derivative that fails is no error until a gradient really reaches it, so it is only noted.
    """

    def __init__(self, tracer: Tracer, since: int) -> None:
        super().__init__(keeps_graph=True, creates_graph=False)
        self._tracer, self._since = tracer, since
        self.arrivals: dict[Node, Value] = {}
        self.failures: list[tuple[list[Value], Exception]] = []

    def start(self, roots: Sequence[Node], grads: Sequence[Tensor]) -> None:
        self._tracer.computes = False
        with with_keys(on=keys.NO_GRAD):
            self._deliver(None, roots, grads)
            order = schedule([root for root in roots if root.sequence > self._since], self._since)
            wanted = prune(order, [*filter(self._is_outer, order)])
            for node in order:
                if node.sequence > self._since and node in self._pending and (edges := wanted.get(node, node.edges)):
                    self._trace(node, edges)
        pending = self._pending.items()
        self.arrivals = {edge: self._tracer.current(grad) for edge, grad in pending if self._is_outer(edge)}

    def _is_outer(self, node: Node) -> bool:
        return node.sequence < self._since and node.layout is not None

    def _trace(self, node: Node, edges: Edges) -> None:
        grad = self._pending[node]
        grads = list(grad.values()) if isinstance(grad, Bundle) else [grad]
        self._tracer.occasion = [self._tracer.current(each) for each in grads]
        try:
            self._run_attended(node, edges, is_captured=False)
        except Exception as error:
            self.failures.append((self._tracer.occasion, error.with_traceback(None)))
            for edge in edges:  # The nodes beyond must still seem to have a gradient, or nobody would ask for one.
                if edge is not None and edge.layout is not None and edge not in self._pending:
                    self._pending[edge] = grads[0].new_zeros(edge.layout.shape, dtype=edge.layout.dtype)
        self._tracer.occasion = []
