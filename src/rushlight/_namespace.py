"""Joins the package's parts, and makes the names of `rushlight` that wait until they are first asked for."""

from __future__ import annotations

import sys
from typing import Any

from rushlight._api.entries import FUNCTIONS, function_named
from rushlight._compat import stand_ins
from rushlight._core import device, lazy
from rushlight._dispatch.table import ops
from rushlight._transforms import layers  # noqa: F401  (It installs the list.)

_SUBMODULES = """
    amp ao autograd compiler cpu devices distributed distributions fft func graph hub library linalg multiprocessing
    nested nn optim overrides profiler quasirandom random return_types safetensors schema serialization signal sparse
    special testing torch_version types utils
"""
_FILES = dict.fromkeys(_SUBMODULES.split(), "") | {
    "_api.inspecting": """
        _assert_async _shape_as_tensor
        _assert _check _check_index _check_is_size _check_not_implemented _check_tensor_all _check_tensor_all_with
        _check_type _check_value _check_with get_device get_device_module is_storage typename
    """,
    "_api.interop.buffers": "asarray from_file frombuffer",
    "_api.control_flow": "cond sym_ite while_loop",
    "_api.older": "chain_matmul hspmm lu smm sspaddmm",
    "_api.interop.dlpack": "from_dlpack to_dlpack",
    "_api.printing": "set_printoptions",
    "_api.settings": """
        are_deterministic_algorithms_enabled get_deterministic_debug_mode get_float32_matmul_precision
        get_num_interop_threads is_warn_always_enabled set_deterministic_debug_mode set_warn_always
        is_deterministic_algorithms_warn_only_enabled set_default_device set_default_tensor_type
        set_float32_matmul_precision set_flush_denormal set_num_interop_threads use_deterministic_algorithms
    """,
    "_api.sparse": "sparse_compressed_tensor sparse_coo_tensor sparse_csc_tensor sparse_csr_tensor",
    "_api.typed_tensors": """
        BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor IntTensor LongTensor
        ShortTensor
    """,
    "_api.typed_storage": """
        BFloat16Storage BoolStorage ByteStorage CharStorage ComplexDoubleStorage ComplexFloatStorage DoubleStorage
        FloatStorage HalfStorage IntStorage LongStorage ShortStorage TypedStorage
    """,
    "_api.low_rank": "pca_lowrank svd_lowrank",
    "amp": """
        GradScaler autocast clear_autocast_cache get_autocast_dtype is_autocast_cache_enabled is_autocast_enabled
        set_autocast_cache_enabled set_autocast_dtype set_autocast_enabled
    """,
    "compiler": "compile",
    "serialization": "load save",
}

_find_in_files, _names_in_files = lazy.lazy_exports("rushlight", _FILES)


def find(name: str) -> Any:
    if name == "__all__":
        # `import *` must not replace a program's `random`, `types`, `multiprocessing`, `range` or `torch`.
        left_out = {*_FILES, *lazy.extra_names.submodules("rushlight"), "range", "torch"}
        return [each for each in names() if not each.startswith("_") and each not in left_out]
    if name in FUNCTIONS:
        found = function_named(name)
    elif name.startswith("_foreach_"):
        found = lazy.load("rushlight._api.foreach").make_foreach(name)
    else:
        return _find_in_files(name)
    return vars(sys.modules["rushlight"]).setdefault(name, found)


def names() -> list[str]:
    return sorted({*_names_in_files(), *FUNCTIONS})


stand_ins.install()
device.discover = lambda name: lazy.load("rushlight.devices._registry").discover(name)
vars(ops)["load_library"] = lambda path: lazy.load("rushlight._compat.binaries").load_library(path)
