"""The names by which a checkpoint speaks of classes, functions and constants.

A file says `torch` wherever we say `rushlight`, so it is the same whichever of the two wrote it. Such a name is
only ever looked up in rushlight.
"""

from __future__ import annotations

import _compat_pickle
import codecs
import collections
import importlib
import itertools
import pickle
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from rushlight._api import typed_tensors
from rushlight._core import dtypes, formats
from rushlight._core.device import device
from rushlight._core.generator import Generator
from rushlight._core.shapes import Size
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor
from rushlight._dispatch.results import NamedResults
from rushlight.autograd.variable import Variable
from rushlight.nn.parameter import Parameter
from rushlight.serialization import _device_tensors, _nested, _rebuilding, _sparse
from rushlight.serialization._errors import quoted
from rushlight.serialization._storages import KINDS
from rushlight.torch_version import TorchVersion


class Name(NamedTuple):
    module: str
    qualified: str

    def __str__(self) -> str:
        return f"{self.module}.{self.qualified}"

    @property
    def is_torch(self) -> bool:
        return self.module.partition(".")[0] == "torch"


def _storage_name(dtype: dtypes.dtype) -> str:
    return typed_tensors.type_name(dtype).removeprefix("torch.").replace("Tensor", "Storage")


def _instances(module: object, kind: type) -> dict[str, Any]:
    return {name: each for name, each in vars(module).items() if isinstance(each, kind)}


# The format's own vocabulary, which is all that `weights_only` allows unasked. Files hold these names, so one may be
# added but never removed, nor given another meaning. Of several names for one thing, the first is written.
_VOCABULARY: dict[str, dict[str, Any]] = {
    "builtins": {each.__name__: each for each in (bytearray, bytes, complex, frozenset, set)},
    "collections": {"Counter": collections.Counter, "OrderedDict": collections.OrderedDict},
    "_codecs": {"encode": codecs.encode},
    "rushlight": {"_rebuild_nested_tensor": _nested.from_parts},
    "torch": {
        "Size": Size,
        "Tensor": Tensor,
        "device": device,
        **{each._name: each for each in (*dtypes.ALL, *dtypes.WITHOUT_TENSORS)},
        **{_storage_name(dtype): kind for dtype, kind in KINDS.items()},
        **_instances(formats, formats.memory_format),
        **_instances(typed_tensors, typed_tensors.TensorType),
    },
    "torch._C": {"Generator": Generator},
    "torch._dynamo.decorators": {"_DimRange": _nested.CompilerHint},
    "torch._tensor": {"_rebuild_from_type": _rebuilding.subclass_v1, "_rebuild_from_type_v2": _rebuilding.subclass_v2},
    "torch._utils": {
        "_rebuild_device_tensor_from_cpu_tensor": _device_tensors.from_cpu_tensor,
        "_rebuild_device_tensor_from_numpy": _device_tensors.from_array,
        "_rebuild_meta_tensor_no_storage": _rebuilding.meta_tensor,
        "_rebuild_nested_tensor": _nested.from_strided,
        "_rebuild_parameter": _rebuilding.parameter,
        "_rebuild_parameter_with_state": _rebuilding.parameter_with_state,
        "_rebuild_sparse_tensor": _sparse.from_parts,
        "_rebuild_wrapper_subclass": _rebuilding.wrapper,
        "_rebuild_tensor": _rebuilding.tensor_v1,
        "_rebuild_tensor_v2": _rebuilding.tensor_v2,
        "_rebuild_tensor_v3": _rebuilding.tensor_v3,
        "_rebuild_xla_tensor": _device_tensors.from_array,
    },
    "torch.autograd.variable": {"Variable": Variable},
    "torch.cuda": {_storage_name(dtype): kind for dtype, kind in KINDS.items()},
    "torch.nested._internal.nested_tensor": {"NestedTensor": Tensor, "_rebuild_njt": _nested.from_jagged},
    "torch.nn.backends.thnn": {"_get_thnn_function_backend": _rebuilding.no_backend},
    "torch.nn.parameter": {"Parameter": Parameter},
    "torch.serialization": {"_get_layout": _rebuilding.layout_named},
    "torch.storage": {"UntypedStorage": UntypedStorage},
    "torch.tensor": {"_rebuild_from_type": _rebuilding.subclass_v1},
    "torch.torch_version": {"TorchVersion": TorchVersion},
}
VOCABULARY = {Name(module, name): each for module, members in _VOCABULARY.items() for name, each in members.items()}
_WRITTEN = {id(each): name for name, each in reversed(VOCABULARY.items())}

# Where PyTorch defines what both libraries export elsewhere, and what it puts before the names there.
_HOMES = {
    "torch._C._fft": ("torch.fft", "fft_"),
    "torch._C._linalg": ("torch.linalg", "linalg_"),
    "torch._C._nn": ("torch.nn.functional", ""),
    "torch.functional": ("torch", ""),
    "numpy.core.multiarray": ("numpy._core.multiarray", ""),
}
_RENAMED = {
    Name("torch._C", "TensorBase"): Name("torch", "Tensor"),
    Name("torch._C", "_TensorBase"): Name("torch", "Tensor"),
    Name("torch._C._nn", "log_sigmoid"): Name("torch.nn.functional", "logsigmoid"),
}
# The classes that PyTorch has given up, and those that do the same today.
_SUCCESSORS = {
    Name("torch.nn.modules.container", "Container"): Name("torch.nn.modules.module", "Module"),
    Name("torch.nn.modules.linear", "_LinearWithBias"): Name("torch.nn.modules.linear", "Linear"),
    Name("torch.nn.modules.loss", "NLLLoss2d"): Name("torch.nn.modules.loss", "NLLLoss"),
}
_FUNCTIONS = Name("torch._C", "_VariableFunctionsClass")  # `torch.tanh` is saved as an attribute of this


def is_in_vocabulary(value: object) -> bool:
    return id(value) in _WRITTEN


def is_top_level(name: str) -> bool:
    """Whether `rushlight` has this name. Asking loads nothing."""
    return name in dir(sys.modules["rushlight"])


def name_of(value: Any) -> Name | None:
    """The name under which a class, function or constant of ours is written. None if it is someone else's."""
    name = _WRITTEN.get(id(value))
    if name is not None:
        return name if name.module not in ("builtins", "collections", "_codecs") else None
    package, *path = (getattr(value, "__module__", None) or "").split(".")
    if package != "rushlight" or not hasattr(value, "__qualname__"):
        return None
    return next((name for name in _candidates(value, path) if _look_up(name) is value), None)


def _candidates(value: Any, path: list[str]) -> Iterator[Name]:
    """Public names come first, since a private module may move, and PyTorch does not have it."""
    public = itertools.takewhile(lambda part: not part.startswith("_"), path)
    yield Name(".".join(["torch", *public]), value.__qualname__)
    yield Name("torch", f"Tensor.{value.__name__}")
    yield Name("torch.nn.functional", value.__name__)
    yield from _RENAMED.values()
    yield Name(".".join(["torch", *path]), value.__qualname__)


def spellings(module: str, qualified: str) -> list[Name]:
    """What a name in a file may be called here, the likeliest first."""
    # Protocol 2 uses the names of Python 2.
    default = (_compat_pickle.IMPORT_MAPPING.get(module, module), qualified)
    name = Name(*_compat_pickle.NAME_MAPPING.get((module, qualified), default))
    if renamed := _RENAMED.get(name) or _SUCCESSORS.get(name):
        return [renamed]
    if module in _HOMES:
        home, prefix = _HOMES[module]
        return [Name(home, qualified.removeprefix(prefix)), name]
    if name.is_torch and "." in module and qualified[:1].isupper():
        return [name, Name(module.rpartition(".")[0], qualified)]  # a class is exported by its file's package too
    return [name]


def find_ours(module: str, qualified: str) -> Any:
    """What a trusted file means by a name within `torch`, or one in the vocabulary."""
    for name in spellings(module, qualified):
        found = importlib.import_module("rushlight") if name == _FUNCTIONS else VOCABULARY.get(name) or _look_up(name)
        if found is not None:
            return as_called(found)
    raise lacking(Name(module, qualified))


def as_called(found: Any) -> Any:
    """Named results are saved as a call with one more argument than their class takes."""
    if isinstance(found, type) and issubclass(found, NamedResults):
        return lambda results, hidden_fields: found(results)
    return found


def lacking(name: Name) -> pickle.UnpicklingError:
    return pickle.UnpicklingError(f"load(): the checkpoint needs {quoted(str(name))}, which rushlight does not have")


def _look_up(name: Name) -> Any:
    try:
        found = importlib.import_module("rushlight" + name.module.removeprefix("torch"))
    except ImportError:
        return None
    for part in name.qualified.split("."):
        found = getattr(found, part, None)  # type: ignore[assignment]
    return found
