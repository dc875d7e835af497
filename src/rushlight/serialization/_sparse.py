"""The function that a checkpoint calls to make a sparse tensor. As in `_rebuilding`, every argument may be hostile."""

from __future__ import annotations

from rushlight._api.subclassing import leaf_of
from rushlight._core import formats
from rushlight._core.tensor import Tensor, untracked_alias
from rushlight.serialization._errors import CorruptCheckpointError, expect, expect_counts


def from_parts(layout: object, parts: object) -> Tensor:
    """The indices, the values and the shape. For COO, later releases add whether it is coalesced."""
    from rushlight._api import sparse  # which loads operators that dense checkpoints do not need

    kind, listed = expect(layout, formats.layout, "a layout"), expect(parts, tuple, "a sparse tensor's parts")
    if kind in (formats.sparse_bsr, formats.sparse_bsc):
        raise NotImplementedError(f"load(): the checkpoint needs the layout {kind}, which rushlight lacks")
    count = 1 if kind is formats.sparse_coo else 2
    if not kind._keys_ or len(listed) not in (count + 2, 4):
        raise CorruptCheckpointError(f"{len(listed)} parts do not make a tensor of the layout {kind}")
    *indices, values = (expect(each, Tensor, "a part of a sparse tensor") for each in listed[: count + 1])
    if any(each.nbytes > each.untyped_storage().nbytes() for each in indices):
        raise CorruptCheckpointError("a sparse tensor has more indices than the file has room for")
    shape, is_coalesced = expect_counts(listed[count + 1], "a tensor's sizes"), listed[count + 2 :] == (True,)
    try:
        plain = [untracked_alias(each, Tensor) for each in indices], untracked_alias(values, Tensor)
        return leaf_of(sparse.from_parts("load", kind, *plain, shape, is_coalesced), Tensor, values.requires_grad)
    except NotImplementedError:
        raise
    except RuntimeError as error:
        raise CorruptCheckpointError(str(error).removeprefix("load(): ")) from None
