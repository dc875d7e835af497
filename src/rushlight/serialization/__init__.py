"""Checkpoints in PyTorch's format. docs/checkpoints.md describes the files, and what they promise."""

from rushlight.serialization._allowed import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals
from rushlight.serialization._errors import SourceChangeWarning
from rushlight.serialization._loading import get_unsafe_globals_in_checkpoint, load
from rushlight.serialization._options import (
    get_crc32_options,
    get_default_mmap_options,
    set_crc32_options,
    set_default_mmap_options,
)
from rushlight.serialization._saving import save
from rushlight.serialization._storages import MapLocation as _MapLocation
from rushlight.serialization._storages import default_restore_location

__all__ = [
    "SourceChangeWarning",
    "add_safe_globals",
    "clear_safe_globals",
    "default_restore_location",
    "get_crc32_options",
    "get_default_mmap_options",
    "get_safe_globals",
    "get_unsafe_globals_in_checkpoint",
    "load",
    "safe_globals",
    "save",
    "set_crc32_options",
    "set_default_mmap_options",
]

MAP_LOCATION = _MapLocation
