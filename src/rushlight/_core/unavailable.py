"""Why rushlight lacks what it lacks, in the words that its errors use."""

from typing import NoReturn

NO_ACCELERATOR = "rushlight has no CUDA, MPS or XPU device"
NO_COMPILER = "rushlight runs programs as they are written, and neither compiles nor exports them"
NO_DISTRIBUTION = "rushlight does not have this distribution"
NO_FLEX = "rushlight has no FlexAttention; use scaled_dot_product_attention, which takes a mask"
NO_FSDP = "rushlight has DistributedDataParallel and distributed.tensor, and no other way to share out a model"
NO_DOWNLOADS = "rushlight downloads nothing; fetch the file, and open it with load()"
NO_PROFILER = "rushlight has no profiler of its own; Python's, such as cProfile, see its operators"
NO_BLOCKS = "rushlight has the layouts sparse_coo, sparse_csr and sparse_csc, and not sparse_bsr or sparse_bsc"


def refuse(name: str, reason: str) -> NoReturn:
    raise NotImplementedError(f"{name} is not available: {reason}")
