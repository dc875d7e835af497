"""The handle that registering a hook returns."""

from rushlight._autograd.graph import RemovableHandle

__all__ = ["RemovableHandle"]
