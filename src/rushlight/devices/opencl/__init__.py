"""The device "opencl", written on the public API alone. See docs/opencl.md."""

from rushlight.devices.opencl._backend import OpenCLBackend

__all__ = ["OpenCLBackend"]
