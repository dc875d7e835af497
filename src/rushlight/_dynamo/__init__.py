"""What programs tell PyTorch's compiler. See Note [Truthful answers]."""

from rushlight._dynamo import config as config
from rushlight._unavailable import NO_COMPILER, always, no_effect, refusals, unchanged

is_compiling = always(False)
disable = allow_in_graph = unchanged
reset = graph_break = mark_dynamic = mark_static = no_effect

__getattr__ = refusals(__name__, NO_COMPILER, "OptimizedModule explain export optimize")
