"""The settings of `save` and `load` that hold for the whole process."""

from __future__ import annotations

import mmap

MAP_SHARED, MAP_PRIVATE = getattr(mmap, "MAP_SHARED", 1), getattr(mmap, "MAP_PRIVATE", 2)  # Windows names neither

_computes_crc32 = True
_mmap_flags = MAP_PRIVATE


def get_crc32_options() -> bool:
    """Whether `save` writes checksums and `load` checks them."""
    return _computes_crc32


def set_crc32_options(compute_crc32: bool) -> None:
    """Choose whether `save` writes a checksum for each record, and whether `load` checks those that it finds.

    A file that was changed in place, as through a shared map, loads only with this off, unless it was saved so.
    """
    global _computes_crc32
    _computes_crc32 = bool(compute_crc32)


def get_default_mmap_options() -> int:
    """How `load(mmap=True)` maps a file: `mmap.MAP_PRIVATE` or `mmap.MAP_SHARED`."""
    return _mmap_flags


class set_default_mmap_options:
    """Choose how `load(mmap=True)` maps a file, from now on or for the length of a `with` block.

    Writes to the tensors stay in memory under `mmap.MAP_PRIVATE`, and reach the file under `mmap.MAP_SHARED`.
    """

    def __init__(self, flags: int) -> None:
        global _mmap_flags
        if flags not in (MAP_PRIVATE, MAP_SHARED):
            raise ValueError(f"set_default_mmap_options(): expected mmap.MAP_PRIVATE or MAP_SHARED, but got {flags!r}")
        self._previous, _mmap_flags = _mmap_flags, flags

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_default_mmap_options(self._previous)
