"""Makes `import torch` give rushlight.

In this process an import finder does it. Other processes find `path/torch.py`, which installs that finder:
its folder is put on `sys.path`, and `multiprocessing` hands `sys.path` to the processes that it starts.
"""

from __future__ import annotations

import importlib.util
import os
import sys

import rushlight
from rushlight import torch_version
from rushlight._compat import binaries
from rushlight._compat.mount.finder import TorchFinder
from rushlight._core.errors import warn

FOLDER = os.path.join(os.path.dirname(__file__), "path")

# These look for PyTorch once, when they are imported, and remember the answer.
_LOOK_ONCE = ("accelerate", "datasets", "diffusers", "huggingface_hub.utils", "transformers")


class _EitherName(str):
    """The package's name while it stands in for PyTorch. Pyro asserts that it equals "torch"."""

    def __eq__(self, other: object) -> bool:
        return other in (str(self), "torch")

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def install_as_torch() -> None:
    """Make `torch` and its submodules the very modules that `rushlight` and its submodules are, from now on.

    This holds in worker processes too. `__version__` becomes that of the PyTorch that rushlight follows.
    It must come before anything imports PyTorch itself.
    """
    if sys.modules.get("torch") not in (None, rushlight):
        raise RuntimeError(
            "install_as_torch(): PyTorch has been imported already, and what holds its modules would go on using "
            "them. Call rushlight.install_as_torch() first, in a new process."
        )
    if not any(isinstance(finder, TorchFinder) for finder in sys.meta_path):
        _warn_if_too_late()
        sys.meta_path.insert(0, TorchFinder())
        binaries.refuse_extensions()
    if FOLDER not in sys.path:
        sys.path.insert(1, FOLDER)  # programs take the first entry for their own folder
    rushlight.__version__ = rushlight.version.__version__ = torch_version.__version__
    rushlight.__name__ = _EitherName("rushlight")
    sys.modules["torch"] = rushlight


def _warn_if_too_late() -> None:
    early = [name.partition(".")[0] for name in _LOOK_ONCE if name in sys.modules]
    if early and importlib.util.find_spec("torch") is None:
        warn(
            f"install_as_torch() came after the import of {' and '.join(early)}, which found no PyTorch and will not "
            "look again. Call it before that import, or install the distribution in the folder as-torch."
        )
