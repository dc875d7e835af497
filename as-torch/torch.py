"""Makes `import torch` give rushlight."""

import importlib.util
import sys

if importlib.util.find_spec("rushlight") is None:
    raise ModuleNotFoundError(
        "this `torch` only stands for rushlight, which is not installed. Run `pip install .` in a checkout of "
        "rushlight, or `pip uninstall torch` and then install PyTorch itself.",
        name="rushlight",
    )

import rushlight

# An import gives whatever its module leaves under its name.
del sys.modules["torch"]
rushlight.install_as_torch()
