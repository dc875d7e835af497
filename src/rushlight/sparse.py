"""There are no sparse layouts. See Note [Truthful answers]."""

from rushlight._unavailable import NO_SPARSE, refusals

__getattr__ = refusals(__name__, NO_SPARSE, "FloatTensor addmm log_softmax mm softmax sum")
