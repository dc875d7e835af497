"""Tensors as the flat host memory that MPI reads and writes. Only what is not so already is copied."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from rushlight._api.conversion import up_to_date, with_strides
from rushlight._core import dtypes, keys
from rushlight._core.errors import NAMEABLE, name_error, warn
from rushlight._core.keys import modes, with_keys
from rushlight._core.layout import contiguous
from rushlight._core.storage import Array, copy_on_write
from rushlight._core.tensor import Tensor, array_of, is_wrapper, relaid, untracked_alias
from rushlight._operators import aten
from rushlight.autograd.graph import increment_version
from rushlight.distributed._groups import group_of, is_outside
from rushlight.distributed._job import job

_Function = TypeVar("_Function", bound=Callable[..., Any])


def communicates(function: _Function) -> _Function:
    """For a function with a `group`. It is given the group itself, and autograd sees nothing that it does."""
    place, name = list(inspect.signature(function).parameters).index("group"), function.__name__

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        given = args[place] if len(args) > place else kwargs.get("group")
        if is_outside(given):
            return warn(f"{name}(): this rank is not in the group, so the call does nothing")
        group = group_of(name, given)
        job().check_process(name)
        if modes.is_tracing:
            raise RuntimeError(f"{name}(): a graph cannot communicate; call it outside the traced function")
        if len(args) > place:
            args = (*args[:place], group, *args[place + 1 :])
        else:
            kwargs["group"] = group
        with _unrecorded():
            try:
                return function(*args, **kwargs)
            except NAMEABLE as error:
                name_error(error, name)
                raise

    public.__module__ = "rushlight.distributed"
    return cast("_Function", public)


def _unrecorded() -> with_keys:
    return with_keys(on=keys.NO_GRAD | keys.NO_SUBCLASSES, off=keys.FORWARD_AD)


class Buffer:
    """The elements of some tensors, one after another in `array`, as `dtype`.

    It holds their values if `reads`. If `writes`, they get its values from `deliver`.
    """

    def __init__(
        self, tensors: Sequence[Tensor], *, reads: bool, writes: bool, dtype: dtypes.dtype | None = None
    ) -> None:
        tensors = [with_strides(each) if isinstance(each, Tensor) else each for each in tensors]
        for tensor in tensors:
            _check(tensor, writes, tensors[0])
        self._tensors, self._writes = [untracked_alias(each) for each in tensors], writes
        first, dtype = self._tensors[0], dtype or tensors[0].dtype
        self.counts = [each._layout_.numel for each in tensors]
        is_direct = len(tensors) == 1 and first._layout_.is_contiguous and first.dtype is dtype
        self._staged = None
        if not is_direct or (first._keys_ | modes.keys) & (keys.NOT_HOST_ARRAY | keys.TRANSFORMS):
            self._staged = first = aten.empty(sum(self.counts), dtype=dtype, device="cpu")
            for tensor, part in self._parts() if reads else ():
                part.copy_(tensor)
        self.array: Array = array_of(up_to_date(first)).reshape(-1)

    def _parts(self) -> list[tuple[Tensor, Tensor]]:
        staged = self._staged
        assert staged is not None
        starts = itertools.accumulate(self.counts, initial=0)
        return [
            (tensor, relaid(staged, contiguous(tensor._layout_.shape, staged.dtype), start * staged.itemsize))
            for tensor, start in zip(self._tensors, starts, strict=False)
        ]

    def apart_from(self, other: Buffer) -> Buffer:
        """MPI may not read the memory that it writes."""
        if np.may_share_memory(self.array, other.array):
            self.array = self.array.copy()
        return self

    def deliver(self) -> None:
        if not self._writes:
            return
        increment_version(self._tensors)
        with _unrecorded(), with_keys(on=keys.IN_KERNEL):
            for tensor, part in self._parts() if self._staged is not None else ():
                tensor.copy_(part)


def outgoing(*tensors: Tensor) -> Buffer:
    return Buffer(tensors, reads=True, writes=False)


def incoming(*tensors: Tensor) -> Buffer:
    return Buffer(tensors, reads=False, writes=True)


def _check(tensor: Tensor, writes: bool, first: Tensor) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a Tensor, but got {type(tensor).__name__}")
    if is_wrapper(tensor) or tensor.is_meta:
        raise TypeError(
            f"expected a tensor with elements of its own, but got a {type(tensor).__name__} on {tensor.device}"
        )
    if tensor.dtype is not first.dtype:
        raise ValueError(f"expected tensors of one dtype, but got {first.dtype} and {tensor.dtype}")
    if writes and (tensor._keys_ & keys.SNAPSHOT or tensor._layout_.overlaps_itself()):
        raise RuntimeError("the tensor is read-only, or its elements share memory, so it cannot receive. Use a clone.")
    if writes:
        copy_on_write(tensor._storage_)


def check_one_for_each(name: str, tensors: Any, count: int, own: Tensor | None = None, rank: int = 0) -> None:
    """A list with a tensor for each rank, of which this rank's is like `own`."""
    if not isinstance(tensors, list | tuple) or len(tensors) != count:
        given = f"{len(tensors)}" if isinstance(tensors, list | tuple) else type(tensors).__name__
        raise ValueError(f"expected {name} to be a list with one item for each of {count} ranks, but got {given}")
    if own is not None and (tensors[rank].dtype, tensors[rank].numel()) != (own.dtype, own.numel()):
        raise ValueError(
            f"expected {name}[{rank}] to have {own.numel()} elements of {own.dtype}, "
            f"but it has {tensors[rank].numel()} of {tensors[rank].dtype}"
        )


def check_multiple(whole: Tensor, part: Tensor, count: int) -> None:
    if (whole.dtype, whole.numel()) != (part.dtype, count * part.numel()):
        raise ValueError(
            f"expected the larger tensor to have {count} times {part.numel()} elements of {part.dtype}, "
            f"but it has {whole.numel()} of {whole.dtype}"
        )
