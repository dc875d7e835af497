"""The layer through which a compiled function's launches pass. See Note [Deferring] in `_compiler/fusion`."""

from __future__ import annotations

from typing import Any

from rushlight._backends.planned import KeyForm, Planned
from rushlight._core import keys
from rushlight._core.caches import new_table
from rushlight._core.keys import modes
from rushlight._dispatch.call import Boxed, Call, Rest, Stage, backend_of
from rushlight._dispatch.table import DispatchKey, Function, Operator, Tag

# Smaller operands stay in the processor's cache from one operator to the next, so fusing could not repay its cost.
LEAST_ELEMENTS = 2**16


class Site:
    """An operator's kernel, and what has been found out about each of its plans, by their keys."""

    def __init__(self, kernel: Planned, form: KeyForm) -> None:
        self.kernel, self.form = kernel, form
        self.operations: dict[Any, Any] = new_table()


def may_fuse(operator: Operator) -> bool:
    """Whether it is pointwise, a reduction, or a factory that may only fill."""
    if Tag.nondeterministic_seeded in operator.tags or len(operator.schema.returns) != 1:
        return False
    return Tag.pointwise in operator.tags or Tag.reduction in operator.tags or operator._traits.is_factory


def _note_placing(operator: Operator, rest: Function, *arguments: object) -> Any:
    modes.deferral.note_placing()
    return rest(*arguments)


class Deferring(Stage):
    """It lets the thread's `deferral` stand in for the launch. A call on small tensors pays only for one test."""

    is_last = True

    def __init__(self) -> None:
        self._sites: dict[KeyForm, Site] = {}

    def select(self, operator: Operator, key_set: int) -> Stage | None:
        view = operator._traits.view
        if key_set & keys.RECORDING and view is not None and view.is_absolute:
            return Boxed(_note_placing)
        return super().select(operator, key_set)

    def applies(self, operator: Operator, key_set: int) -> bool:
        is_planned = isinstance(operator._kernels.get(DispatchKey.CPU), Planned) and backend_of(key_set) == keys.CPU
        return is_planned and (bool(key_set & keys.RECORDING) or may_fuse(operator))

    def emit(self, call: Call, rest: Rest) -> None:
        kernel = call.operator._kernels[DispatchKey.CPU]
        assert isinstance(kernel, Planned)
        form = kernel.emit_lookup(call, "layout, launch")
        call.use(modes=modes, site=self._sites.get(form) or self._sites.setdefault(form, Site(kernel, form)))
        with call.when(self._is_worth_it(call) if not call.keys & keys.RECORDING else ""):
            call.add("launch = modes.deferral.intercept(site, key, layout, launch)")
        kernel.emit_launch(call)

    @staticmethod
    def _is_worth_it(call: Call) -> str:
        tensors = [f"${each.name}" for each in call.tensors if not (each.type.is_list or each.type.is_optional)]
        largest = f"{tensors[0]}._layout_" if call.written or Tag.reduction in call.operator.tags else "layout"
        return " or ".join([f"{largest}.numel >= {LEAST_ELEMENTS}", *(f"{each}._storage_.pending" for each in tensors)])


RULES = Deferring()
