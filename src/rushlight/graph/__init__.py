"""Functions as graphs of operators, and recomputation in place of saving. See docs/scaling.md."""

from rushlight._compiler.refusal import TraceError
from rushlight.graph._recompute import recompute
from rushlight.graph._trace import Graph, trace

__all__ = ["Graph", "TraceError", "recompute", "trace"]
