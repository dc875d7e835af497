"""How the ranks' local tensors make up a whole one."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from rushlight._core.lazy import lazy_exports

__all__ = ["Partial", "Placement", "Replicate", "Shard"]


class Placement:
    """The base of `Shard`, `Replicate` and `Partial`."""

    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicate(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self, reduce_op: str | None = None) -> bool:
        return isinstance(self, Partial) and reduce_op in (None, self.reduce_op)


@dataclasses.dataclass(frozen=True)
class Shard(Placement):
    """Each rank has a piece along `dim`, as `chunk` would cut them. The last ones may be shorter, or empty."""

    dim: int


@dataclasses.dataclass(frozen=True)
class Replicate(Placement):
    """Each rank has the whole tensor."""


@dataclasses.dataclass(frozen=True)
class Partial(Placement):
    """Each rank has a tensor of the whole shape, and the whole is their "sum", "avg", "product", "max" or "min"."""

    reduce_op: str = "sum"

    def __post_init__(self) -> None:
        if self.reduce_op not in ("sum", "avg", "product", "max", "min"):
            raise ValueError(f"Partial(): expected sum, avg, product, max or min, but got {self.reduce_op!r}")


if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_exports(__name__, {})
