"""The setting with which `linear_cross_entropy` never holds all the logits."""

import dataclasses

from rushlight._core.dtypes import dtype as DType


@dataclasses.dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """Asks for the logits in chunks, of `batch_chunk_size` rows if that is given.

    The other fields have no effect: half precision is always summed in float32, and a graph can always be kept.
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: DType | None = None

    def __post_init__(self) -> None:
        if self.batch_chunk_size is not None and self.batch_chunk_size < 1:
            raise ValueError(f"expected a positive batch_chunk_size, but got {self.batch_chunk_size}")
