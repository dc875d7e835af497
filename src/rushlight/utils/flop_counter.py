"""Counts the multiplications and additions in products, convolutions and attention, by operator and by module.

>>> import rushlight as torch
>>> from rushlight.utils.flop_counter import FlopCounterMode
>>> with FlopCounterMode(display=False) as counter:
...     _ = torch.ones(2, 3) @ torch.ones(3, 5)
>>> counter.get_total_flops()
60
"""

from __future__ import annotations

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Self

from rushlight._autograd.graph import next_sequence
from rushlight._core.pytree import tree_leaves, tree_map
from rushlight._core.tensor import Tensor
from rushlight._core.text_tables import table
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.contractions import declared_flops
from rushlight._dispatch.python_mode import TorchDispatchMode
from rushlight._dispatch.table import Operator, Packet
from rushlight.nn.modules.module import Module, register_module_forward_hook, register_module_forward_pre_hook

__all__ = ["FlopCounterMode", "register_flop_formula"]

_EVERYTHING = "Global"

flop_registry: dict[Packet, Callable[..., int]] = {}


def register_flop_formula(targets: Packet | list[Packet], get_raw: bool = False) -> Callable[[Any], Any]:
    """Decorates the count for these operators. It is given shapes for tensors, and the result's as `out_shape`.

    With `get_raw` it is given the tensors, and the result as `out_val`.
    """

    def register(formula: Any) -> Any:
        flop_registry.update(dict.fromkeys(tree_leaves(targets), formula if get_raw else _of_shapes(formula)))
        return formula

    return register


def _of_shapes(formula: Callable[..., int]) -> Callable[..., int]:
    def count(*args: Any, out_val: Any, **kwargs: Any) -> int:
        args, kwargs, shape = tree_map(
            lambda each: each.shape if isinstance(each, Tensor) else each, (args, kwargs, out_val)
        )
        return formula(*args, out_shape=shape, **kwargs)

    return count


def _declared_flops(operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> int:
    named = {each.name: default_value(each) for each in operator.schema.arguments if each.default}
    named |= dict(zip(operator._argument_names, args, strict=False)) | kwargs | {"result": result}
    return declared_flops(operator, named)


class FlopCounterMode(TorchDispatchMode):
    """Counts within its block, forward and backward. If `display`, it then prints `depth` levels of modules.

    `custom_mapping` gives formulas for further operators, as `register_flop_formula` takes them.
    """

    def __init__(
        self,
        mods: object = None,
        depth: int = 2,
        display: bool = True,
        custom_mapping: Mapping[Packet, Callable[..., int]] | None = None,
    ) -> None:
        self.depth, self.display = depth, display
        self.flop_registry = flop_registry | {key: _of_shapes(each) for key, each in (custom_mapping or {}).items()}
        self.flop_counts: dict[str, Counter[Packet]] = defaultdict(Counter)
        self._names: dict[Module, str] = {}
        self._running: list[tuple[str, int]] = []  # each module's name, and the number of the last node before it

    def __enter__(self) -> Self:
        self.flop_counts.clear()
        self._hooks = contextlib.ExitStack()
        self._hooks.enter_context(register_module_forward_pre_hook(self._enter_module))
        self._hooks.enter_context(register_module_forward_hook(self._leave_module, always_call=True))
        return super().__enter__()

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._hooks.close()
        self._names.clear()
        self._running.clear()
        if self.display:
            print(self.get_table(self.depth))

    def _enter_module(self, module: Module, args: object) -> None:
        if module not in self._names:
            self._names |= {each: name for name, each in module.named_modules(prefix=type(module).__name__)}
        self._running.append((self._names[module], next_sequence()))

    def _leave_module(self, module: Module, args: object, output: object) -> None:
        """The nodes that the module made will count towards it when they run."""
        entry = _, start = self._running.pop()
        reached = [each.grad_fn for each in tree_leaves(output) if isinstance(each, Tensor)]
        seen = set()
        for node in reached:
            if node is not None and node not in seen and node.sequence > start:
                seen.add(node)
                self._hooks.enter_context(node.register_prehook(lambda grads: self._running.append(entry)))
                self._hooks.enter_context(node.register_hook(lambda *grads: self._running.remove(entry)))
                reached += [each for each, _ in node.next_functions]

    def __torch_dispatch__(
        self, func: Operator, types: tuple[type, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result, formula = func(*args, **(kwargs := kwargs or {})), self.flop_registry.get(func.overloadpacket)
        if (
            count := formula(*args, out_val=result, **kwargs)
            if formula
            else _declared_flops(func, args, kwargs, result)
        ):
            for name in {_EVERYTHING, *(name for name, _ in self._running)}:
                self.flop_counts[name][func.overloadpacket] += count
        return result

    def get_total_flops(self) -> int:
        """The count over all operators."""
        return self.flop_counts[_EVERYTHING].total()

    def get_flop_counts(self) -> dict[str, dict[Packet, int]]:
        """For each module's dotted name, and for "Global", the count of each operator."""
        return {name: dict(counts) for name, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """The counts as text, down to `depth` levels of modules."""
        total, rows = self.get_total_flops(), []
        for name in sorted(self.flop_counts, key=lambda name: (name != _EVERYTHING, name)):
            if (level := name.count(".")) < (depth or self.depth or math.inf):
                counts = self.flop_counts[name]
                lines = [(name, counts.total()), *((f" - {operator}", count) for operator, count in counts.items())]
                rows += [(" " * level + label, f"{count:,}", f"{count / max(total, 1):.2%}") for label, count in lines]
        return table(("Module", "FLOP", "% Total"), rows)
