"""No optimizer shares out its state. See Note [Truthful answers]."""

from rushlight._unavailable import refusals

__getattr__ = refusals(
    __name__, "rushlight has no such optimizer; shard the parameters with distributed.tensor", "ZeroRedundancyOptimizer"
)
