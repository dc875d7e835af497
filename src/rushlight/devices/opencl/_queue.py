"""All that talks to pyopencl: finding devices, their memory, and compiling and launching programs."""

from __future__ import annotations

import contextlib
import functools
import os
import warnings
import weakref
from collections.abc import Sequence
from importlib import resources
from typing import Any, NamedTuple

import rushlight
from rushlight._core.locks import RLock

try:
    import pyopencl as cl
except ImportError as error:
    raise ImportError(
        'the device "opencl" needs pyopencl: pip install pyopencl, or "pyopencl[pocl]" to get a driver for the CPU too'
    ) from error

# One size for every launch, since PoCL compiles a kernel again for each.
WORK_GROUP = 64

_MOST_IDLE_BYTES = 512 << 20
_NEWER_DRIVER = "micromamba install -c conda-forge pocl, and set OCL_ICD_VENDORS to its etc/OpenCL/vendors"

_driver_process: int | None = None


class Program(NamedTuple):
    """The kernel `name` in programs/`file`.cl, after programs/common.cl and the `#define`s of `macros`."""

    file: str
    name: str
    macros: tuple[tuple[str, str], ...]


def _check_process() -> None:
    """A driver's threads do not survive `fork`, so a child that called it would wait for ever."""
    if _driver_process not in (None, os.getpid()):
        raise RuntimeError(
            "OpenCL cannot be used in a process that was forked after it started, such as a DataLoader's worker. "
            'Keep the dataset on the CPU and move each batch afterwards, or use the start method "spawn".'
        )


def find_devices() -> list[Any]:
    """The devices that PYOPENCL_CTX chooses, or else all of them, with GPUs first."""
    global _driver_process
    _check_process()
    _driver_process = os.getpid()
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # which is how a loader says that it has no driver
        platforms = []
    devices = [device for platform in platforms for device in platform.get_devices()]
    if not devices:
        raise RuntimeError(
            "no OpenCL platform with a device was found. Install your GPU's OpenCL driver, "
            'or one that runs on the CPU: pip install "pyopencl[pocl]"'
        )
    if not (choice := os.environ.get("PYOPENCL_CTX")):
        return sorted(devices, key=lambda device: not device.type & cl.device_type.GPU)
    try:
        return list(cl.choose_devices(interactive=False, answers=choice.split(":")))
    except (cl.Error, RuntimeError) as error:
        listed = ", ".join(f"{index} ({platform.name})" for index, platform in enumerate(platforms))
        raise RuntimeError(f"PYOPENCL_CTX={choice} matches no OpenCL device; the platforms are {listed}") from error


@functools.cache
def _text_of(file: str) -> str:
    return resources.files(__package__).joinpath("programs", f"{file}.cl").read_text()


def _finish(commands: Any) -> None:
    if _driver_process == os.getpid():
        commands.finish()


class Queue:
    """One device's commands. They run in order, so a buffer can be reused as soon as Python drops it."""

    def __init__(self, device: Any) -> None:
        from pyopencl.tools import ImmediateAllocator, MemoryPool

        self.name: str = device.name.strip()
        self.has_double = "cl_khr_fp64" in device.extensions.split()
        self._device, self._context = device, cl.Context([device])
        self._commands = cl.CommandQueue(self._context)
        self._allocator = ImmediateAllocator(self._commands)  # else a driver finds out only at a buffer's first use
        self._pool = MemoryPool(self._allocator)
        self._largest_buffer: int = device.max_mem_alloc_size
        self._most_idle_bytes = min(_MOST_IDLE_BYTES, self._largest_buffer // 2)
        self._kernels: dict[Program, Any] = {}
        self._launching = RLock()  # a kernel holds its arguments between being given them and being queued
        self._has_warned = False
        weakref.finalize(self, _finish, self._commands)  # a driver can crash if the process ends under its threads

    def allocate(self, nbytes: int) -> Any:
        _check_process()
        if self._pool.managed_bytes - self._pool.active_bytes > self._most_idle_bytes:
            self._pool.free_held()
        with contextlib.suppress(cl.Error, MemoryError):
            if nbytes <= self._most_idle_bytes:
                return self._pool.allocate(nbytes)
            if nbytes <= self._largest_buffer:
                self._pool.free_held()
                return self._allocator(nbytes)
        raise rushlight.OutOfMemoryError(
            f"out of memory: can't allocate {nbytes:,} bytes on the OpenCL device {self.name}, which has "
            f"{self._device.global_mem_size:,} in all and allows {self._largest_buffer:,} in one buffer"
        )

    def read(self, buffer: Any, offset: int, into: memoryview) -> None:
        _check_process()
        cl.enqueue_copy(self._commands, into, buffer, src_offset=offset)

    def write(self, buffer: Any, offset: int, data: memoryview) -> None:
        _check_process()
        cl.enqueue_copy(self._commands, buffer, data, dst_offset=offset)

    def launch(self, program: Program, items: int, arguments: Sequence[Any]) -> None:
        """Queue at least `items` work items. The kernel must ignore those that fill up the last group."""
        _check_process()
        if items:
            with self._launching:
                kernel = self._kernels.get(program) or self._kernels.setdefault(program, self._compile(program))
                kernel(self._commands, (items + -items % WORK_GROUP,), (WORK_GROUP,), *arguments)

    def warn_of_no_double(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the OpenCL device {self.name} has no double precision (cl_khr_fp64), so it can hold float64 "
                "tensors but leaves arithmetic on them to the CPU fallback. Use float32 to stay on the device; "
                "variances fall back even then, as they are summed in float64.",
                rushlight.devices.FallbackWarning,
                stacklevel=2,
            )

    def _compile(self, program: Program) -> Any:
        macros = (("WORK_GROUP", WORK_GROUP), ("HAS_DOUBLE", int(self.has_double)), *program.macros)
        lines = [*(f"#define {name} {value}" for name, value in macros), _text_of("common"), _text_of(program.file)]
        options = ["-w"]
        if self._device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        try:
            return cl.Kernel(cl.Program(self._context, "\n".join(lines)).build(options), program.name)
        except cl.Error as error:
            if "unknown target CPU" in str(error):
                raise RuntimeError(
                    f"the OpenCL driver is older than this processor and cannot compile for it "
                    f"({' '.join(self._device.platform.version.split()[:4])}). Get a newer one: {_NEWER_DRIVER}"
                ) from None
            raise RuntimeError(f"the OpenCL device {self.name} cannot compile the kernel {program}: {error}") from None
