"""There are no process groups to train in. See Note [Truthful answers]."""

from rushlight._unavailable import NO_GROUP, refusal

DistributedDataParallel = refusal(f"{__name__}.DistributedDataParallel", NO_GROUP)
