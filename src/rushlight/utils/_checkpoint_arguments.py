"""Keeps the arguments of a checkpointed call, so that a later call starts from the same values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rushlight._autograd.graph import DEAD_END, Node
from rushlight._autograd.saved import Saved, restore, save_carefully
from rushlight._autograd.views import current_edge
from rushlight._core import keys
from rushlight._core.keys import modes
from rushlight._core.tensor import Tensor
from rushlight._dispatch.call import tensors_in


class Checkpoint(Node):
    """It is in no graph. An error about an argument that a pack hook kept names it as the one that saved it."""

    __slots__ = ()


def overwritten(role: str, tensor: Tensor) -> RuntimeError:
    return RuntimeError(
        f"checkpoint(): {role} ({tensor.dtype}, shape {list(tensor.shape)}) is needed for gradient computation, "
        "but has been modified by an inplace operation. Write to a clone, or use the out-of-place operator."
    )


class _KeptTensor:
    """One tensor among the arguments: itself, what a pack hook made of it, or a copy from before a write."""

    def __init__(self, tensor: Tensor, is_packed: bool, is_copied: bool) -> None:
        self.tensor: Tensor | None = tensor
        self._version, self._requires_grad = tensor._version, tensor.requires_grad
        self._packed: Saved | None = save_carefully(tensor, keeps_class=True) if is_packed else None
        self._copy = tensor.detach().clone() if is_copied else None

    def end_first_call(self, may_let_go: bool) -> None:
        """Keep only the form that later calls will use."""
        assert self.tensor is not None
        if self.tensor._version == self._version:
            self._copy = None
        else:
            self._packed = None
        if may_let_go and (self._packed is not None or self._copy is not None):
            self.tensor = None

    def restored(self) -> Tensor:
        if self.tensor is not None and self.tensor._version == self._version:
            return self.tensor
        if self._copy is not None:
            return self._copy.detach().requires_grad_(self._requires_grad).clone()  # a leaf could not be written
        if self.tensor is not None:
            raise overwritten("one of its inputs", self.tensor)
        assert self._packed is not None
        return restore(self._packed, Checkpoint((), None), "input")


class Arguments:
    """Positional tensors pass through the saved-tensor hooks that are on, so an outer checkpoint drops them too."""

    def __init__(self, args: Sequence[Any], kwargs: Mapping[str, Any], may_be_written: bool) -> None:
        values = [*args, *kwargs.values()]
        tensors = {id(each): each for each in tensors_in(values) if not each.is_inference()}
        packed = {id(each) for each in args} if modes.keys & keys.SAVE_HOOKS else set()
        kept = {
            key: _KeptTensor(
                tensor,
                is_packed=key in packed and current_edge(tensor) is not DEAD_END,
                is_copied=may_be_written and _can_be_replaced(tensor, list(tensors.values())),
            )
            for key, tensor in tensors.items()
        }
        self._kept = list(kept.values())
        self._values = [kept.get(id(value), value) for value in values]
        self._keywords = list(kwargs)

    def end_first_call(self) -> None:
        in_containers = {id(each) for each in tensors_in(self._values)}
        for kept in self._kept:
            kept.end_first_call(may_let_go=id(kept.tensor) not in in_containers)

    def restored(self) -> tuple[list[Any], dict[str, Any]]:
        """The positional and the keyword arguments. Call it with gradients on."""
        restored = {kept: kept.restored() for kept in self._kept}
        copies = {id(kept.tensor): new for kept, new in restored.items() if kept.tensor is not None}
        values = [restored[each] if type(each) is _KeptTensor else _substituted(each, copies) for each in self._values]
        count = len(values) - len(self._keywords)
        return values[:count], dict(zip(self._keywords, values[count:], strict=True))


def _can_be_replaced(tensor: Tensor, tensors: Sequence[Tensor]) -> bool:
    """Whether the function could write to it, and would then do the same to a copy, which no other argument sees."""
    if tensor._layout_.may_overlap and tensor._layout_.overlaps_itself():
        return False
    if tensor._edge_ is not None and tensor._edge_.is_leaf:
        return False
    return not any(each is not tensor and each._storage_ is tensor._storage_ for each in tensors)


def _substituted(value: Any, copies: Mapping[int, Tensor]) -> Any:
    """A list or tuple is passed as it is, unless a copy must take the place of a tensor in it."""
    if isinstance(value, Tensor):
        return copies.get(id(value), value)
    if all(copies.get(id(each), each) is each for each in tensors_in(value)):
        return value
    return getattr(value, "_make", type(value))([_substituted(item, copies) for item in value])
