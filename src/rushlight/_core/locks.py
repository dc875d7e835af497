"""Locks that survive a fork. Every lock in the package is made here.

Only the thread that forks exists in the child, so a lock that another thread held would never be released.
"""

from __future__ import annotations

import _thread
import weakref
from typing import Any

from rushlight._core import forking

_locks: weakref.WeakSet[Any] = weakref.WeakSet()


def RLock() -> _thread.RLock:
    """A re-entrant lock that is free in a forked child, unless the thread that forked held it."""
    lock = _thread.RLock()
    _locks.add(lock)
    return lock


def _release_abandoned_locks() -> None:
    for lock in _locks:
        if not lock._is_owned():
            lock._at_fork_reinit()


forking.call_in_child(_release_abandoned_locks)
