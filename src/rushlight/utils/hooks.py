"""The handle that registering a hook returns."""

from rushlight.autograd._graph import RemovableHandle

__all__ = ["RemovableHandle"]
