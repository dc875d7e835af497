"""The keywords that every factory takes."""

from __future__ import annotations

from typing import Any

from rushlight._core import dtypes, formats
from rushlight._core.device import device
from rushlight._operators.declare import Tensor

OPTIONS = "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None"
LIKE_OPTIONS = f"{OPTIONS}, MemoryFormat? memory_format=None"


def as_keywords(
    dtype: dtypes.dtype | None, layout: formats.layout | None, device: device | None, pin_memory: bool | None
) -> dict[str, Any]:
    """The options to pass on. Every tensor is strided, and pinning means nothing without an accelerator."""
    return {"dtype": dtype, "device": device}


def inherited(source: Tensor, *options: Any) -> dict[str, Any]:
    """The options to pass on, with the source's where none is given."""
    return {"dtype": options[0] or source._layout_.dtype, "device": options[2] or source._storage_.device}
