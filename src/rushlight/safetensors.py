"""Tensors to and from safetensors files, through the `safetensors` package and without PyTorch."""

from rushlight.serialization._safetensors import load_file, save_file

__all__ = ["load_file", "save_file"]
