"""The conformance suite behind `rushlight check-device`. The CPU is its oracle."""

from __future__ import annotations

import contextlib
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

from rushlight._core.device import Plugin, canonical, device, plugin_for
from rushlight._core.dtypes import dtype
from rushlight._core.generator import default_generator
from rushlight.devices._check import kernels, memory, programs, tensors
from rushlight.devices._check.findings import Finding, Outcome


class Suite:
    """Iterate over it to run it. With `only`, a pattern, it checks no kernels but those whose operators match."""

    def __init__(self, place: device, dtypes: Sequence[dtype], only: str = "") -> None:
        self.place, self._dtypes, self._only = canonical(place), dtypes, only
        self.fell_back: Counter[str] = Counter()  # in the gradients and the training runs

    def __iter__(self) -> Iterator[Finding]:
        place, plugin = self.place, plugin_for(self.place.type)
        found = list(memory.check(plugin.backend_at(place.index or 0)))
        yield from found
        if any(each.outcome is Outcome.FAILED for each in found):
            return  # all else rests on the three methods, and would only fail with them
        with _leaving_no_trace(plugin):
            yield from tensors.check(place, self._dtypes)
            yield from kernels.check(place, self._dtypes, self._only)
            plugin.fallback_counts = self.fell_back
            yield from programs.check(place)


@contextlib.contextmanager
def _leaving_no_trace(plugin: Plugin) -> Iterator[None]:
    mode, counts, state = plugin.fallback, plugin.fallback_counts, default_generator.get_state()
    plugin.fallback, plugin.fallback_counts = "silent", Counter()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        plugin.fallback, plugin.fallback_counts = mode, counts
        default_generator.set_state(state)
