"""The top layer, which is on only while a thread is profiled. It runs the very function that would have run."""

from __future__ import annotations

from typing import Any

from rushlight._core.keys import PROFILING, modes
from rushlight._dispatch.call import Direct, Stage
from rushlight._dispatch.fusion import fuse
from rushlight._dispatch.table import Operator


class Profiling(Stage):
    def select(self, operator: Operator, key_set: int) -> Stage:
        plain = operator._fused.get(key_set & ~PROFILING) or fuse(operator, key_set & ~PROFILING)
        name = operator.name().partition(".")[0]

        def profiled(*arguments: Any) -> Any:
            return modes.collector.call(name, operator, plain, arguments)

        return Direct(profiled)


RULES = Profiling()
