"""Checkpoints in PyTorch's format. docs/checkpoints.md describes the files, and what they promise."""

from rushlight.serialization._allowed import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from rushlight.serialization._loading import get_unsafe_globals_in_checkpoint, load
from rushlight.serialization._saving import save

__all__ = [
    "add_safe_globals",
    "clear_safe_globals",
    "get_safe_globals",
    "get_unsafe_globals_in_checkpoint",
    "load",
    "safe_globals",
    "save",
]
