"""How this build was made: for no accelerator."""

import sys

__all__ = ["__version__", "cuda", "debug", "git_version", "hip", "rocm", "xpu"]

__version__: str = sys.modules["rushlight"].__version__
debug = False
git_version = "Unknown"
cuda = hip = rocm = xpu = None
