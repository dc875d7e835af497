"""What a check finds, and how it compares a device's tensors with the CPU's."""

from __future__ import annotations

import enum
import re
import traceback
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rushlight._core import dtypes, keys
from rushlight._core.device import device
from rushlight._core.dtypes import dtype
from rushlight._core.errors import users_frames
from rushlight._core.tensor import Tensor, make_tensor

_TOLERANCES = {dtypes.bfloat16: 3e-2, dtypes.float16: 4e-3, dtypes.float32: 1e-4, dtypes.float64: 1e-9}
_TOLERANCES |= {dtypes.complex64: 1e-4, dtypes.complex128: 1e-9}
_OTHER_NAMES = {dtypes.float64: "|fp64|double", dtypes.float16: "|fp16|half", dtypes.bfloat16: "|bf16"}
_REFUSAL = re.compile(r"support|\black|\bno\b|not implemented|not available")


class Outcome(enum.Enum):
    PASSED = "ok"
    SKIPPED = "skipped"
    FAILED = "FAILED"


class Finding(NamedTuple):
    section: str
    name: str
    outcome: Outcome
    detail: str = ""


class Fault(Exception):
    """The device has done something other than what it must."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Fault(fault)


def attempt(section: str, name: str, check: Callable[[], object], uses: Iterable[dtype] = ()) -> Finding:
    try:
        check()
    except Exception as error:
        outcome = Outcome.SKIPPED if refused_dtype(error, uses) else Outcome.FAILED
        return Finding(section, name, outcome, explained(error))
    return Finding(section, name, Outcome.PASSED)


def refused_dtype(error: Exception, candidates: Iterable[dtype]) -> dtype | None:
    """The dtype that the error says in so many words that the device lacks."""
    text = str(error).lower()
    is_worded_so = isinstance(error, RuntimeError | TypeError | ValueError) and _REFUSAL.search(text)
    if not (is_worded_so or isinstance(error, NotImplementedError)):
        return None
    named = (each for each in candidates if re.search(rf"(\b|_)({each._name}{_OTHER_NAMES.get(each, '')})\b", text))
    return next(named, None)


def explained(error: Exception) -> str:
    """The error, and the backend's own line that it came from."""
    if isinstance(error, Fault):
        return str(error)
    frames = traceback.StackSummary.extract(users_frames(traceback.walk_tb(error.__traceback__)))
    place = f" (in {frames[-1].name}, {frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def on_host(tensor: Tensor) -> Tensor:
    """The tensor, brought over by `read` alone, so that no kernel has a part in it."""
    storage = tensor.untyped_storage().cpu()._storage_
    return make_tensor(storage, tensor._offset_, tensor._layout_, keys.CPU | tensor._keys_ & keys.LAZY_BITS)


def tolerance_for(used: Iterable[dtype]) -> float:
    return max((_TOLERANCES.get(each, 0.0) for each in used), default=0.0)


def require_alike(what: str, found: Tensor, expected: Tensor, place: device) -> None:
    require(found.device == place, f"{what} is on {found.device}")
    require(found.dtype is expected.dtype, f"{what} has dtype {found.dtype}, and the CPU's has {expected.dtype}")
    require(found.shape == expected.shape, f"{what} has shape {list(found.shape)}, not {list(expected.shape)}")


def require_same(what: str, found: Tensor, expected: Tensor, place: device, tolerance: float = 0.0) -> None:
    """`tolerance` is relative to each element, and to the typical size of all of them. Integers must be equal."""
    require_alike(what, found, expected, place)
    exact = not expected._layout_.is_differentiable
    wide = expected.dtype if exact else dtypes.complex128 if expected.is_complex() else dtypes.float64
    ours, theirs = (np.asarray(each.to(wide).numpy(force=True)) for each in (on_host(found), expected))
    if exact:
        is_wrong = ours != theirs
    else:
        sizes = abs(theirs[np.isfinite(theirs)])
        typical = max(1.0, float(np.median(sizes))) if sizes.size else 1.0
        with np.errstate(all="ignore"):
            is_wrong = ~np.isclose(ours, theirs, tolerance, tolerance * typical, equal_nan=True)
    if is_wrong.any():
        first = tuple(np.argwhere(is_wrong)[0].tolist())
        raise Fault(
            f"{what} is wrong in {is_wrong.sum()} of {is_wrong.size} elements: "
            f"at {list(first)} it is {ours[first].item()!r}, and the CPU's is {theirs[first].item()!r}"
        )
