"""The way round `__torch_dispatch__`, at the path that PyTorch has it."""

from rushlight._C import _DisableTorchDispatch as no_dispatch

__all__ = ["no_dispatch"]
