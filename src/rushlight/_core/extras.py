"""Imports the optional dependencies, and names one that is missing."""

from __future__ import annotations

import functools
import importlib
from typing import Any

# Importing a part of SciPy takes a tenth of a second or more, which only a large job can repay.
_LEAST_ELEMENTS = 4096


def scipy(part: str, user: str) -> Any:
    """The module `scipy.<part>`, which the function called `user` needs."""
    try:
        return importlib.import_module(f"scipy.{part}")
    except ImportError:
        raise ImportError(f"{user} needs SciPy: pip install scipy") from None


def quicker_scipy(part: str, elements: int) -> Any:
    """The module `scipy.<part>` for a job that NumPy does more slowly. None for a small job, or with no SciPy."""
    return _if_installed(f"scipy.{part}") if elements >= _LEAST_ELEMENTS else None


@functools.cache
def _if_installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None
