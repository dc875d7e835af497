"""Key sets: the bits, from a call's tensors and from its thread, that choose the code it runs.

They are plain ints because one is computed on every call. The common ones fit in a byte, where
Python need not allocate their union.
"""

from __future__ import annotations

from _thread import _local
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rushlight._core.levels import Level

# What a tensor carries.
CPU = 1 << 0
AUTOGRAD = 1 << 1  # The tensor has a gradient edge.
VIEW = 1 << 2  # The tensor has a base, whose history may change under it.
INFERENCE = 1 << 3  # The tensor was made in inference mode, and has no version.
FOREIGN = 1 << 4  # The memory is borrowed, so it may be read-only or shared with another storage.
CONJUGATE = 1 << 8
NEGATIVE = 1 << 9
META = 1 << 10
NESTED = 1 << 11
SCATTERED = 1 << 18  # see Note [Ragged layouts]
SNAPSHOT = 1 << 19  # The tensor is a copy that stands where no view could, so a write to it would be lost.
SUBCLASS = 1 << 20  # The tensor's class propagates, or has a `__torch_function__`.
DISPATCHER = 1 << 21  # The tensor's class has a `__torch_dispatch__`.
SPARSE = 1 << 25  # The tensor's storage is made of indices and values. A sparse `layout=` argument sets this too.
MAY_DENSIFY = 1 << 26  # see Note [Sparse gradients of dense tensors]
MAPPED = 1 << 27  # The tensor stands for each example of a `vmap`: see Note [Mapped tensors].
REDEFINES = 1 << 12  # The tensor's class redefines members of Tensor: see Note [Redefined members].

# What a thread's modes add.
NO_GRAD = 1 << 5
INFERENCE_MODE = 1 << 6
IN_KERNEL = 1 << 7  # A kernel is calling operators, and the call that reached the kernel does the bookkeeping.
PYTHON = 1 << 13
SAVE_HOOKS = 1 << 14
ANOMALY = 1 << 15
REPLAY_VIEWS = 1 << 16
AUTOCAST = 1 << 17
FUNCTION_MODE = 1 << 22
NO_SUBCLASSES = 1 << 23
NO_DISPATCH = 1 << 24
DEFERRING = 1 << 28  # A compiled function is running: see Note [Deferring].
RECORDING = 1 << 29  # Its every launch is being noted.
PROFILING = 1 << 30

# Each transform that a thread can turn on has a bit from `transform_bit`, and each plugged-in device one above those.
FIRST_TRANSFORM, FIRST_DEVICE = 1 << 31, 1 << 40

TRANSFORMS = FIRST_DEVICE - FIRST_TRANSFORM
DEVICES = -FIRST_DEVICE
BACKENDS = CPU | META | DEVICES
HOOKED = SUBCLASS | DISPATCHER
OF_CLASS = HOOKED | REDEFINES
OVERRIDES = SUBCLASS | FUNCTION_MODE
LAZY_BITS = CONJUGATE | NEGATIVE
RAGGED = NESTED | SCATTERED
OF_LAYOUT = RAGGED | SPARSE  # These bits follow from the layout.
NOT_HOST_ARRAY = META | DEVICES | LAZY_BITS | OF_LAYOUT | MAPPED  # The values are not simply an array on the CPU.
# These bits say where the elements are, and how they are read.
OF_MEMORY = BACKENDS | FOREIGN | LAZY_BITS | OF_LAYOUT | SNAPSHOT | MAY_DENSIFY | MAPPED
SHARED_BY_VIEWS = OF_MEMORY | INFERENCE
NOT_RECORDING = NO_GRAD | INFERENCE_MODE | IN_KERNEL
INTERCEPTORS = TRANSFORMS | PYTHON  # A thread turns one of these on to be handed each operator.

NAMES = {
    bit: name
    for name, bit in list(vars().items())
    if name.isupper() and 0 < bit < FIRST_TRANSFORM and bit.bit_count() == 1
}


def transform_bit(name: str) -> int:
    """The bit of the transform with this name. Short cuts that pass the dispatcher by are off while any is set."""
    taken = {each: bit for bit, each in NAMES.items() if bit & TRANSFORMS}
    bit = taken.get(name) or FIRST_TRANSFORM << len(taken)
    assert bit & TRANSFORMS, "the transforms have used up their bits"
    NAMES[bit] = name
    return bit


FORWARD_AD = transform_bit("FORWARD_AD")
FUNCTIONALIZING = transform_bit("FUNCTIONALIZING")
VMAP = transform_bit("VMAP")


def describe(keys: int) -> str:
    return " | ".join(name for bit, name in NAMES.items() if keys & bit)


def has_overrides(keys: int) -> bool:
    return bool(keys & FUNCTION_MODE or keys & (SUBCLASS | NO_SUBCLASSES) == SUBCLASS)


class Modes(_local):
    """A thread's modes. `keys` has a bit for each that is on; the rest is what those modes need."""

    default_device: Any = None
    dispatch_modes: tuple[Any, ...] = ()
    function_modes: tuple[Any, ...] = ()
    running_kernels: tuple[Any, ...] = ()
    saved_tensor_hooks: tuple[Any, ...] = ()
    levels: tuple[Level, ...] = ()  # the open transforms, from the outermost
    suspended_levels: tuple[Level, ...] = ()
    in_operator = False  # see Note [Redefined members]
    checks_nan = True
    backward_pass: Any = None  # the outermost backward pass that is running
    deferral: Any = None  # what takes launches while the thread is DEFERRING
    collector: Any = None  # what times operators while the thread is PROFILING
    unclaimed: Any = None  # see Note [Successors]
    unhooked_call: Any = None  # see foreign.py

    def __init__(self) -> None:
        self.keys = 0

    @property
    def is_tracing(self) -> bool:
        """Whether a graph is being made, and so tensors have no values to look at."""
        return any(level.is_tracing for level in self.levels)


modes = Modes()


class with_keys:
    """Turns bits of this thread's key set on and off, for the length of a `with` block."""

    __slots__ = ("_changed", "_on", "_previous")

    def __init__(self, on: int = 0, off: int = 0) -> None:
        self._on, self._changed = on, on | off

    def __enter__(self) -> None:
        self._previous = keys = modes.keys
        modes.keys = keys & ~self._changed | self._on

    def __exit__(self, *exception: object) -> None:
        modes.keys = modes.keys & ~self._changed | self._previous & self._changed


def below_layers() -> with_keys:
    """For `with`: operators are bookkeeping, of which autograd, transforms and dispatch modes see nothing."""
    return with_keys(on=IN_KERNEL, off=INTERCEPTORS)
