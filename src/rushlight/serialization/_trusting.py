"""The unpickler for `weights_only=False`, which runs whatever the file names."""

from __future__ import annotations

import functools
import io
import pickle
import re
from collections.abc import Callable
from typing import IO, Any

from rushlight.serialization import _names
from rushlight.serialization._rebuilding import has_positional_state, restore_state

# A pickle can give a tensor a positional state only after it has made one by calling a class.
_TENSOR_CLASSES = re.compile(rb"Parameter|Tensor|Variable")


def unpickle(pickled: bytes, pickle_module: Any, resolve: Callable[[object], Any], **options: Any) -> Any:
    base = pickle_module.Unpickler
    if base is pickle._Unpickler or (base is pickle.Unpickler and _TENSOR_CLASSES.search(pickled)):
        base = _PythonUnpickler
    return _extended(base)(io.BytesIO(pickled), resolve, **options).load()


class _PythonUnpickler(pickle._Unpickler):
    """Slower than the unpickler in C, which however lets no subclass choose how a state is restored."""

    stack: list[Any]

    def load_build(self) -> None:
        target, state = self.stack[-2:]
        if has_positional_state(target, state):
            restore_state(target, self.stack.pop())
        else:
            super().load_build()  # type: ignore[misc]

    dispatch = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: load_build}  # type: ignore[dict-item]  # noqa: RUF012


@functools.cache
def _extended(base: type) -> Any:
    """A class is freed only by the cycle collector, so this one must not refer to anything that is being loaded."""

    class Unpickler(base):  # type: ignore[misc]
        def __init__(self, file: IO[bytes], resolve: Callable[[object], Any], **options: Any) -> None:
            super().__init__(file, **options)
            self._resolve = resolve

        def find_class(self, module: str, qualified: str) -> Any:
            name = _names.Name(module, qualified)
            if name.is_torch or name in _names.VOCABULARY:
                return _names.find_ours(module, qualified)
            return super().find_class(module, qualified)

        def persistent_load(self, persistent_id: object) -> Any:
            return self._resolve(persistent_id)

    return Unpickler
