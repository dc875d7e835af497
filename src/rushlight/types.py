"""Names for annotations."""

import os
from typing import IO, TypeAlias

from rushlight._core.device import device

__all__ = ["Device", "FileLike", "Number"]

Number: TypeAlias = int | float | bool
Device: TypeAlias = device | str | int | None
FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]
