"""Slow ways are marked in a profile. With `RUSHLIGHT_LOG=slow` each is also named on standard error, once."""

import os
import sys

from rushlight._core import spans

IS_ON = "slow" in os.environ.get("RUSHLIGHT_LOG", "").split(",")

# On fewer elements, the call costs more than the kernel does.
LEAST_ELEMENTS = 16384

_reported: set[tuple[str, str]] = set()


def report(operator: object, way: str, size: str) -> None:
    spans.mark(way)
    if IS_ON:
        log(operator, way, size)


def log(operator: object, way: str, size: str) -> None:
    if (str(operator), way) not in _reported:
        _reported.add((str(operator), way))
        print(f"rushlight: slow: {operator} {way} (first seen on {size})", file=sys.stderr)
