"""A choice among attention kernels is accepted, though there is only one. See Note [Truthful answers]."""

import enum

from rushlight._unavailable import no_scope

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.Enum):
    """PyTorch's attention kernels, which all calculate the same."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


sdpa_kernel = no_scope
