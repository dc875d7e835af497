"""Exchanges all that two tensor objects hold."""

from __future__ import annotations

import copyreg
import gc
import sys
import weakref

from rushlight._core.tensor import Tensor, assign_class, checked_tensor


def _has_views(tensor: Tensor) -> bool:
    """Views share its counter. The search of the heap is spared where nothing does."""
    if tensor._counter_ is None or sys.getrefcount(tensor._counter_) == 2:
        return False
    return any(isinstance(holder, Tensor) and holder._base is tensor for holder in gc.get_referrers(tensor))


def swap_tensors(t1: Tensor, t2: Tensor) -> None:
    """Give each object the other's class, attributes, memory, history and gradient. Neither may have views.

    A backward pass that needs what either held before raises, as it does after a write.
    """
    pair = (checked_tensor("swap_tensors", t1), checked_tensor("swap_tensors", t2))
    if any(map(_has_views, pair)):
        raise RuntimeError("swap_tensors(): a tensor has views, which would be left with the wrong base")
    slots, others = (set(copyreg._slotnames(type(each))) for each in pair)  # type: ignore[attr-defined]
    if slots != others:
        raise RuntimeError("swap_tensors(): the classes of the two have different slots")
    names = [*slots, "__dict__"]
    contents = [(type(each), {name: getattr(each, name) for name in names if hasattr(each, name)}) for each in pair]
    version = 1 + max(each._counter_[0] if each._counter_ else 0 for each in pair)
    for tensor, (kind, values) in zip(pair, reversed(contents), strict=True):
        assign_class(tensor, kind)
        for name in names:
            if name in values:
                object.__setattr__(tensor, name, values[name])
            elif hasattr(tensor, name):
                object.__delattr__(tensor, name)
        if tensor._counter_ is not None:
            tensor._counter_[0] = version
        if "_leaf_" in values:
            tensor._leaf_.leaf = weakref.ref(tensor)
        if (extras := tensor._edge_ and tensor._edge_.extras) and extras.retainer is not None:
            extras.retainer = weakref.ref(tensor)
