"""What `pickle.load` imports to read PyTorch's tensors, where `pickle.dump` wrote them and not `save`.

While rushlight stands in for PyTorch, this is `torch._utils`, `torch._tensor` and `torch.storage`.
"""

import io
from typing import Any

from rushlight.serialization._loading import load
from rushlight.serialization._names import VOCABULARY

_MEMBERS = {name.qualified: each for name, each in VOCABULARY.items() if name.is_torch}


def _load_from_bytes(data: bytes) -> Any:
    """Such a pickle holds each storage as a checkpoint of its own."""
    return load(io.BytesIO(data), weights_only=True)


def __getattr__(name: str) -> Any:
    if name not in _MEMBERS:
        raise AttributeError(f"rushlight has only what pickles need of PyTorch's private modules, and not {name!r}")
    return _MEMBERS[name]
