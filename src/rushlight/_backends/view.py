"""Views as arithmetic on layouts. No backend ever sees one."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from rushlight._autograd.views import move
from rushlight._backends.planned import KeyForm, Memoised
from rushlight._core import keys
from rushlight._core.layout import Layout
from rushlight._dispatch.call import Call, Rest
from rushlight._dispatch.injection import call_with, parameters_of
from rushlight._dispatch.table import Function


class View(Memoised):
    """The rule gives a layout, or a layout and how many of the input's elements later it starts.

    It may ask for `self_offset` and `self_nbytes`, the input's place in its storage and that storage's size.
    """

    def __init__(self, rule: Function, toggles: int = 0, check: Function | None = None) -> None:
        self.rule, self.toggles, self.check = rule, toggles, check

    def reads(self) -> Container[str]:
        return parameters_of(self.rule)

    def plan(self, form: KeyForm, key: object, backend: int) -> Any:
        facts = form.facts(key)
        made = call_with(self.rule, facts)
        layout, shift = (made, 0) if isinstance(made, Layout) else made
        return layout, shift * facts["self"].dtype.itemsize

    def emit(self, call: Call, rest: Rest) -> None:
        if self.check and call.keys & keys.LAZY_BITS:
            call.use(check=self.check)
            call.add("check($self)")
        self.emit_lookup(call, "layout, shift")
        if call.written:
            call.use(move)
            call.add("move($self, $self._storage_, $self._offset_ + shift, layout)")
            return call.return_written()
        call.make_tensor("result", "$self._storage_", "$self._offset_ + shift", "layout", view_of="$self")
        if self.toggles:
            call.add(f"result._keys_ ^= {call.key_set(self.toggles)}")
        if not call.operator.is_view:
            call.add("result._counter_ = result._counter_ and [0]")
        return None

    def __str__(self) -> str:
        return f"{self.rule.__module__}.{self.rule.__name__}, on the layout"


class Pieces(View):
    """Several views at once. The rule gives, for each, the further arguments of the single view `piece`."""

    def __init__(self, rule: Function, piece: View) -> None:
        super().__init__(rule)
        self.piece = piece

    def plan(self, form: KeyForm, key: object, backend: int) -> Any:
        facts = form.facts(key)
        layout = facts["self"]
        made = [self.piece.rule(layout, *arguments) for arguments in call_with(self.rule, facts)]
        return (tuple([(each, shift * layout.dtype.itemsize) for each, shift in made]),)

    def emit(self, call: Call, rest: Rest) -> None:
        self.emit_lookup(call, "(places,)")
        call.add("pieces = []")
        with call.block("for layout, shift in places:"):
            call.make_tensor("piece", "$self._storage_", "$self._offset_ + shift", "layout", view_of="$self")
            call.add("pieces.append(piece)")
        call.add("result = tuple(pieces)")
