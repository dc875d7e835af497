"""Key sets: the bits, from a call's tensors and from its thread, that choose the code it runs.

They are plain ints because one is computed on every call. The common ones fit in a byte, where
Python need not allocate their union.
"""

from _thread import _local
from typing import Any

# What a tensor carries.
CPU = 1 << 0
AUTOGRAD = 1 << 1  # it has a gradient edge
VIEW = 1 << 2  # it has a base, whose history may change under it
INFERENCE = 1 << 3  # it was made in inference mode, and has no version
FOREIGN = 1 << 4  # its memory is borrowed, so it may be read-only or shared with another storage
CONJUGATE = 1 << 8
NEGATIVE = 1 << 9
META = 1 << 10
NESTED = 1 << 11
SCATTERED = 1 << 18  # see Note [Ragged layouts]
SNAPSHOT = 1 << 19  # a copy that stands where no view could, so a write to it would be lost
SUBCLASS = 1 << 20  # its class propagates, or has a `__torch_function__`
DISPATCHER = 1 << 21  # its class has a `__torch_dispatch__`
FIRST_DEVICE = 1 << 25  # each plugged-in device has a bit, from this one up

# What a thread's modes add.
NO_GRAD = 1 << 5
INFERENCE_MODE = 1 << 6
IN_KERNEL = 1 << 7  # a kernel is calling operators, and the call that reached it does the bookkeeping
FORWARD_AD = 1 << 12
PYTHON = 1 << 13
SAVE_HOOKS = 1 << 14
ANOMALY = 1 << 15
REPLAY_VIEWS = 1 << 16
FUNCTIONALIZING = 1 << 17
FUNCTION_MODE = 1 << 22
NO_SUBCLASSES = 1 << 23
NO_DISPATCH = 1 << 24

DEVICES = -FIRST_DEVICE
BACKENDS = CPU | META | DEVICES
OF_CLASS = SUBCLASS | DISPATCHER
OVERRIDES = SUBCLASS | FUNCTION_MODE
LAZY_BITS = CONJUGATE | NEGATIVE
RAGGED = NESTED | SCATTERED  # these follow from the layout
OF_MEMORY = BACKENDS | FOREIGN | LAZY_BITS | RAGGED | SNAPSHOT  # where elements are and how they are read
SHARED_BY_VIEWS = OF_MEMORY | INFERENCE
NOT_RECORDING = NO_GRAD | INFERENCE_MODE | IN_KERNEL

NAMES = {
    bit: name
    for name, bit in list(vars().items())
    if name.isupper() and 0 < bit < FIRST_DEVICE and bit.bit_count() == 1
}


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
    dual_levels: tuple[Any, ...] = ()
    checks_nan = True
    functionalizer: Any = None
    backward_pass: Any = None  # the outermost one that is running
    unclaimed: Any = None  # see Note [Successors]

    def __init__(self) -> None:
        self.keys = 0

    @property
    def is_tracing(self) -> bool:
        """Whether a graph is being made, and so tensors have no values to look at."""
        return bool(self.functionalizer and self.functionalizer.is_tracing)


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
