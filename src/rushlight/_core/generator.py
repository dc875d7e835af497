"""The state of a stream of random numbers: 32-bit MT19937 with the classic seeding, as PyTorch has."""

from __future__ import annotations

import operator
import os
import struct
from typing import Any

import numpy as np

from rushlight._core import dtypes
from rushlight._core.device import canonical, cpu, meta
from rushlight._core.device import device as Device
from rushlight._core.keys import RECORDING, modes
from rushlight._core.levels import listeners
from rushlight._core.locks import RLock
from rushlight._core.storage import Array
from rushlight._core.tensor import Tensor, adopt, untracked_alias

_WORDS = 624
# After the twister's words come the count of those that are spent, and a spare normal number: its flag and its halves.
_SPENT, _HAS_SPARE, _SPARE, _STATE_WORDS = _WORDS, _WORDS + 1, _WORDS + 2, _WORDS + 4

# PyTorch's form of the state, so that checkpoints pass between the two: the seed, words left, whether
# seeded, words spent, the words; then the spare float64 and float32 normals, each with a flag.
_STATE = struct.Struct(f"<QiiQ{_WORDS}Q8xd8xi4xf?3x")


class Generator:
    """A stream of random numbers. On every device, a seed gives the numbers of PyTorch's CPU generator."""

    __module__ = "rushlight"

    def __init__(self, device: Device | str = cpu) -> None:
        self._device, self._lock = canonical(Device(device)), RLock()
        if self._device is meta:
            raise RuntimeError("Generator(): the meta device has no data, and so no random numbers")
        self.manual_seed(67280421310721)

    @property
    def device(self) -> Device:
        return self._device

    def manual_seed(self, seed: int) -> Generator:
        """Start the stream anew from `seed`."""
        if not hasattr(seed, "__index__"):
            raise RuntimeError(f"manual_seed(): expected an int, but got {type(seed).__name__}")
        seed = operator.index(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"manual_seed(): expected a seed that fits 64 bits, but got {seed}")
        _note_reseeding()
        with self._lock:
            self._seed = seed % 2**64
            self._state: Array | None = None  # made at the first draw
        return self

    def seed(self) -> int:
        """Start the stream anew from a seed that the system chooses, and return that seed."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        """The seed that the stream started from."""
        return self._seed

    def get_state(self) -> Tensor:
        """The whole state, as a tensor of bytes for `set_state`."""
        _note_use()
        with self._lock:
            *words, spent = self._current_state()[:_HAS_SPARE].tolist()
            spare = (self._spare_normal or 0.0, self._spare_normal is not None)
            packed = _STATE.pack(self._seed, _WORDS + 1 - spent, 1, spent, *words, *spare, 0.0, False)
        return adopt(np.frombuffer(packed, np.uint8).copy())

    def set_state(self, new_state: Tensor) -> Generator:
        """Go on from a state that `get_state` gave, here or in PyTorch."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not dtypes.uint8:
            raise TypeError("set_state(): expected a tensor of dtype torch.uint8, as get_state() gives")
        if new_state.numel() != _STATE.size:
            raise RuntimeError(f"set_state(): expected {_STATE.size} bytes, but got {new_state.numel()}")
        _note_reseeding()
        packed = untracked_alias(new_state).numpy(force=True).tobytes()
        seed, left, is_seeded, _, *words, spare, has_spare, _, _ = _STATE.unpack(packed)
        if not (is_seeded and 0 < left <= _WORDS):
            raise RuntimeError("set_state(): these bytes are not the state of a generator")
        with self._lock:
            self._state = np.array([*words, _WORDS + 1 - left, 0, 0, 0], np.uint64).astype(np.uint32)
            self._seed, self._spare_normal = seed, spare if has_spare else None
        return self

    def clone_state(self) -> Generator:
        """A new generator that goes on from this one's state."""
        return Generator(self._device).set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self._device,), (self._seed, None, self.get_state())

    def __setstate__(self, state: Any) -> None:
        """The state is PyTorch's (seed, offset, bytes), or the bytes alone."""
        self.set_state(state[2] if isinstance(state, tuple) and len(state) == 3 else state)

    def _current_state(self) -> Array:
        """The state as native kernels take it."""
        if self._state is None:
            words = [self._seed & 0xFFFFFFFF]
            for index in range(1, _WORDS):
                words.append((1812433253 * (words[-1] ^ words[-1] >> 30) + index) & 0xFFFFFFFF)
            self._state = np.array([*words, _WORDS, 0, 0, 0], np.uint32)
        return self._state

    @property
    def _spare_normal(self) -> float | None:
        """Box-Muller makes two normals at a time, and the second is kept for the next single draw."""
        state = self._current_state()
        return float(state[_SPARE:].view(np.float64)[0]) if state[_HAS_SPARE] else None

    @_spare_normal.setter
    def _spare_normal(self, spare: float | None) -> None:
        state = self._current_state()
        state[_HAS_SPARE], state[_SPARE:].view(np.float64)[0] = spare is not None, spare or 0.0


def _note_use() -> None:
    """Within a launch the bit is off, as a replay draws again."""
    if modes.keys & RECORDING:
        modes.deferral.refuse("it reads or sets the state of a generator")


def _note_reseeding() -> None:
    _note_use()
    for level in listeners():
        level.before_reseeding()


default_generator = Generator()
default_generator.seed()
