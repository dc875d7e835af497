"""Why rushlight lacks what it lacks, in the words that its errors use."""

from typing import NoReturn

NO_ACCELERATOR = "rushlight has no CUDA, MPS or XPU device"
NO_COMPILER = "rushlight runs programs as they are written, and does not export them"
NO_FLEX = "rushlight has no FlexAttention; use scaled_dot_product_attention, which takes a mask"
NO_FSDP = "rushlight has DistributedDataParallel and distributed.tensor, and no other way to share out a model"
NO_DOWNLOADED_CODE = "rushlight runs no downloaded code; install the model's package, or use load_state_dict_from_url()"
NO_QUANTIZED = "rushlight has no quantized dtypes; ao.quantization.quantize_dynamic gives int8 layers"
NO_RPC = "rushlight has collectives on MPI, and no remote procedure calls"
NO_BLOCKS = "rushlight has the layouts sparse_coo, sparse_csr and sparse_csc, and not sparse_bsr or sparse_bsc"


def refuse(name: str, reason: str) -> NoReturn:
    raise NotImplementedError(f"{name} is not available: {reason}")
