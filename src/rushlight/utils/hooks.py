"""The handle that registering a module's hook returns."""

from rushlight.nn.modules._global_hooks import RemovableHandle

__all__ = ["RemovableHandle"]
