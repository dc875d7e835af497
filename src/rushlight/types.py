"""Names for annotations."""

import os
from collections.abc import Sequence
from typing import IO, TypeAlias

from rushlight._core.device import device
from rushlight._core.dtypes import dtype

__all__ = ["Device", "FileLike", "Number"]

Number: TypeAlias = int | float | bool
Device: TypeAlias = device | str | int | None
FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]

_device, _dtype, _size = device, dtype, Sequence[int]
