"""What happens when a package loads a binary that was compiled against PyTorch.

None can run here, so each is refused at that moment, and the Python of its package works until then. torchvision's
two binaries are replaced by operators of our own.
"""

from __future__ import annotations

import ctypes
import os
import re
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from typing import Any

_REASON = "it is compiled against PyTorch, and cannot run on rushlight"
_PYTORCHS_OWN = re.compile(r"\blib(c10|torch)|undefined symbol: _ZNK?(3c10|2at|5torch)")


def load_library(path: str | os.PathLike[str]) -> None:
    """Load a shared library of operators. Only torchvision's can be, and of those only `nms` runs."""
    file = Path(path)
    if file.parent.name != "torchvision":
        raise OSError(f"{file} was not loaded: {_REASON}")
    from rushlight._compat import vision

    vision.define_operators()


def _has_loaded_pytorch() -> bool:
    try:
        return bool(ctypes.CDLL("libc10.so", os.RTLD_NOLOAD))
    except (OSError, AttributeError):
        return False


def refuse_extensions() -> None:
    """Make the import of such an extension module say why it fails, or fail if it finds PyTorch's libraries."""
    create = ExtensionFileLoader.create_module

    def create_module(self: ExtensionFileLoader, spec: ModuleSpec) -> Any:
        refusal = ImportError(f"{spec.name} was not loaded: {_REASON}", name=spec.name, path=spec.origin)
        was_loaded = _has_loaded_pytorch()
        try:
            module = create(self, spec)
        except ImportError as error:
            if _PYTORCHS_OWN.search(str(error)):
                raise refusal from error
            raise
        if not was_loaded and _has_loaded_pytorch():
            raise refusal
        return module

    ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign]
