"""Dispatch modes, at the path that PyTorch has them."""

from rushlight._dispatch.python_mode import TorchDispatchMode

__all__ = ["TorchDispatchMode"]
