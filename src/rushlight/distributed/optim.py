"""There are no process groups to share an optimizer's state. See Note [Truthful answers]."""

from rushlight._unavailable import NO_GROUP, refusals

__getattr__ = refusals(__name__, NO_GROUP, "ZeroRedundancyOptimizer")
