"""What must be put right in a process that was made by `fork`."""

import os
from collections.abc import Callable


def call_in_child(function: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows does not fork.
        os.register_at_fork(after_in_child=function)
