"""What a layer is. The list of them is in `_transforms/layers.py`, above all the code that they name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rushlight._dispatch.call import Direct, Opaque, Stage
from rushlight._dispatch.table import DispatchKey, Operator, fallbacks, forget_fused_functions


class Layer(NamedTuple):
    """One step that calls may pass on their way to a kernel."""

    name: str
    rules: Callable[[], Stage | None]  # Gives the stage for all operators. It is first called when the layer is on.
    on: int = 0  # Any of these bits turns it on. With none, it is always on.
    off: int = 0  # Any of these turns it off. With IN_KERNEL, what a kernel calls hides from it.
    keys: tuple[DispatchKey, ...] = ()  # Where an operator may have a kernel of its own, in place of the rules.
    is_backend: bool = False  # Whether such a kernel only calculates, and leaves the bookkeeping to the layers above.

    def is_on(self, key_set: int) -> bool:
        return bool(key_set & self.on or not self.on) and not key_set & self.off

    def stage_for(self, operator: Operator, key_set: int) -> tuple[str, Stage] | None:
        """What the layer does with a call, and the name under which that was found. None if the call passes by."""
        rules, name = self.rules(), self.name
        if key := next((key for key in self.keys if key in operator._kernels), None):
            kernel, name = operator._kernels[key], key.name
            rules = kernel if isinstance(kernel, Stage) else Opaque(kernel) if self.is_backend else Direct(kernel)
        elif self.keys:
            rules = fallbacks.get(self.keys[0], rules)
        stage = rules and rules.select(operator, key_set)
        return (name, stage) if stage else None


# By name, from the top.
installed: dict[str, Layer] = {}


def install(layers: Sequence[Layer]) -> None:
    installed.clear()
    installed.update((layer.name, layer) for layer in layers)
    forget_fused_functions()
