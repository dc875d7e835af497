"""What `autocast` has set in each thread. The layer that acts on it is `_transforms/autocast.py`."""

from __future__ import annotations

from _thread import _local
from typing import Any, NamedTuple

from rushlight._core import dtypes, keys
from rushlight._core.keys import modes


class Settings(NamedTuple):
    is_enabled: bool = False
    dtype: dtypes.dtype = dtypes.bfloat16
    is_cache_enabled: bool = True


class State(_local):
    """The settings are the user's. The bit AUTOCAST follows them, but is off within an operator and in derivatives."""

    settings = Settings()

    def __init__(self) -> None:
        self.outer: list[tuple[Settings, int]] = []  # the settings and the bit outside each open block
        self.casts: dict[int, Any] = {}  # the weights that have been cast within the outermost block, by their ids

    def set(self, settings: Settings) -> None:
        self.settings = settings
        modes.keys = modes.keys & ~keys.AUTOCAST | (keys.AUTOCAST if settings.is_enabled else 0)

    def enter(self, settings: Settings) -> None:
        self.outer.append((self.settings, modes.keys & keys.AUTOCAST))
        self.set(settings)

    def leave(self) -> None:
        self.settings, bit = self.outer.pop()
        modes.keys = modes.keys & ~keys.AUTOCAST | bit
        if not self.outer:
            self.casts.clear()


state = State()


class using:
    """For `with`: autocast has these settings."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __enter__(self) -> None:
        state.enter(self._settings)

    def __exit__(self, *exception: object) -> None:
        state.leave()
