"""Where tangents are kept.

A tangent is laid out as its tensor is, so a view of the tensor has the same view of the tangent,
and a write through one is a write through the other. A view that was made before its base had a
tangent finds one by replaying itself on the base's. An entry of None says "none, and do not look".
"""

from __future__ import annotations

import weakref

from rushlight._autograd.graph import Node
from rushlight._autograd.saved import Tangents, tangents_of, with_edge
from rushlight._autograd.views import Recipe, restride, zeros_laid_out
from rushlight._core import formats, keys
from rushlight._core.keys import with_keys
from rushlight._core.levels import Level, note_alias
from rushlight._core.tensor import Tensor, lies_in, untracked_alias


class DualLevel(Level):
    """One forward-mode derivative that is being taken. Its tangents end with it."""

    bit = keys.FORWARD_AD

    def __init__(self) -> None:
        self._holders: weakref.WeakValueDictionary[int, Tangents] = weakref.WeakValueDictionary()

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        for holder in list(self._holders.values()):
            holder.pop(self, None)

    def has_entry(self, tensor: Tensor) -> bool:
        return self in getattr(tensor, "_tangents_", ())

    def tangent_of(self, tensor: Tensor) -> Tensor | None:
        """Call this beneath the level."""
        if self.has_entry(tensor):
            found: Tensor | None = tensor._tangents_[self]
            return found
        base = tensor._base
        if base is None or not lies_in(tensor, base) or (whole := self.tangent_of(base)) is None:
            return None
        with with_keys(off=keys.NO_GRAD):
            return self.share(tensor, Recipe(tensor, base).replay(whole))

    def share(self, tensor: Tensor, tangent: Tensor | None) -> Tensor | None:
        """Make `tangent` itself the tensor's tangent."""
        holder = tangents_of(tensor)
        holder[self], self._holders[id(holder)] = tangent, holder
        return tangent

    def give(self, tensor: Tensor, tangent: Tensor, is_fresh: bool = False) -> None:
        """Make a copy of `tangent`, broadcast and converted, the tensor's tangent. A fresh one may need no copy."""
        lies_alike = tangent._layout_ is tensor._layout_ and not (tangent._keys_ | tensor._keys_) & (
            keys.VIEW | keys.LAZY_BITS
        )
        if is_fresh and lies_alike and tangent._keys_ & keys.MAPPED:
            self.share(tensor, tangent)
        elif tensor._layout_.may_overlap:
            self.share(tensor, tangent.to(tensor.dtype).expand(tensor.shape).clone())
        elif tangent._keys_ & keys.MAPPED and tensor._layout_.is_contiguous and not tensor._keys_ & keys.LAZY_BITS:
            self.share(
                tensor,
                tangent.expand(tensor.shape).to(tensor.dtype, copy=True, memory_format=formats.contiguous_format),
            )
        else:
            self.share(tensor, _zeros_for(tensor).copy_(tangent))

    def writable_tangent(self, tensor: Tensor) -> Tensor:
        """The tensor's tangent. If it has none, it and the rest of its base first get zeros."""
        if self.tangent_of(tensor) is None:
            owner = tensor if tensor._base is None or self.has_entry(tensor) else tensor._base
            self.share(owner, _zeros_for(owner))
        target = self.tangent_of(tensor)
        assert target is not None
        return target

    def write(self, tensor: Tensor, tangent: Tensor) -> None:
        """The tensor was written in place, and these are its new values' tangents."""
        target = self.writable_tangent(tensor)
        if target._layout_.may_overlap and target._layout_.overlaps_itself():  # Only a fill gets here.
            target.fill_(tangent[(0,) * tangent.ndim])
        else:
            target.copy_(tangent)

    def adopt(self, tensor: Tensor, tangent: Tensor) -> None:
        """`share` if the two lie alike. Otherwise copy, into as much memory, since `as_strided` can reach it all."""
        lies_alike = (
            tangent._layout_.same_geometry(tensor._layout_) and not (tangent._keys_ ^ tensor._keys_) & keys.LAZY_BITS
        )
        if lies_alike and (tangent._offset_, tangent._storage_.nbytes) == (tensor._offset_, tensor._storage_.nbytes):
            self.share(tensor, tangent)
        elif tensor._layout_.may_overlap or (tensor._keys_ | tangent._keys_) & keys.MAPPED:
            self.give(tensor, tangent)
        else:
            memory = tensor.new_zeros(tensor._storage_.nbytes // tensor.itemsize)
            copy = untracked_alias(restride(memory, tensor._layout_, tensor._offset_))
            copy._keys_ |= tensor._keys_ & keys.LAZY_BITS
            self.share(tensor, copy.copy_(tangent))


def _zeros_for(tensor: Tensor) -> Tensor:
    if not tensor._layout_.has_strides:
        raise NotImplementedError(f"a {tensor.layout} tensor cannot be given a tangent; make it from dual values")
    return zeros_laid_out(tensor, tensor._layout_, tensor._offset_, tensor._keys_ & keys.LAZY_BITS)


def alias_for(tensor: Tensor, edge: Node | None) -> Tensor:
    """An alias with another history, and the same tangents."""
    for level in DualLevel.active():  # a view's tangents are its base's, and the alias has no base
        with level.beneath():
            level.tangent_of(tensor)
    return note_alias(with_edge(tensor, edge))
