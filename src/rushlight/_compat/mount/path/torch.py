"""What `import torch` finds in a process that was started by one where rushlight stands in for PyTorch."""

import importlib.util
import os
import sys

# An import gives whatever its module leaves under its name.
del sys.modules["torch"]
if importlib.util.find_spec("rushlight"):
    importlib.import_module("rushlight").install_as_torch()
else:  # another environment's Python, which only inherited PYTHONPATH
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    importlib.import_module("torch")
