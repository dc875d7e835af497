"""PyTorch's tensor core, written anew in Python on NumPy with native CPU kernels.

>>> import rushlight as torch
>>> x = torch.tensor([1.0, 2.0], requires_grad=True)
>>> (x * x).sum().backward()
>>> x.grad
tensor([2., 4.])
"""

import typing as _typing
from math import e, inf, nan, pi

from rushlight import _namespace, autograd
from rushlight._api.construction import as_tensor, from_numpy, tensor
from rushlight._api.contractions import cdist, einsum, tensordot
from rushlight._api.finding import nonzero, unique, unique_consecutive
from rushlight._api.functions import *
from rushlight._api.variadic import *
from rushlight._autograd.anomaly import is_anomaly_enabled
from rushlight._core.device import device, get_default_device
from rushlight._core.dtypes import (
    bfloat16,
    complex32,
    complex64,
    complex128,
    dtype,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    float8_e8m0fnu,
    float16,
    float32,
    float64,
    get_default_dtype,
    int8,
    int16,
    int32,
    int64,
    qint8,
    set_default_dtype,
    uint8,
    uint16,
    uint32,
    uint64,
)
from rushlight._core.dtypes import bool_ as bool
from rushlight._core.formats import (
    channels_last,
    channels_last_3d,
    contiguous_format,
    jagged,
    layout,
    memory_format,
    preserve_format,
    sparse_bsc,
    sparse_bsr,
    sparse_coo,
    sparse_csc,
    sparse_csr,
    strided,
)
from rushlight._core.generator import Generator, default_generator
from rushlight._core.limits import finfo, iinfo
from rushlight._core.promotion import can_cast, promote_types
from rushlight._core.shapes import Size
from rushlight._core.storage import UntypedStorage
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Tag, ops
from rushlight._native.threads import get_num_threads, set_num_threads
from rushlight.autograd.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_grad_enabled,
)

__version__ = "0.1.0"

short, int, long = int16, int32, int64
half, float, double = float16, float32, float64
chalf, cfloat, cdouble = complex32, complex64, complex128
newaxis = None
legacy_contiguous_format = contiguous_format

# The operators and the subpackages are found when they are first asked for.
if _typing.TYPE_CHECKING:
    from typing import Any as _Any

    from rushlight import (
        amp,
        ao,
        compiler,
        cpu,
        devices,
        distributed,
        distributions,
        fft,
        func,
        graph,
        hub,
        library,
        linalg,
        multiprocessing,
        nested,
        nn,
        optim,
        overrides,
        profiler,
        quasirandom,
        random,
        return_types,
        safetensors,
        schema,
        serialization,
        signal,
        sparse,
        special,
        testing,
        torch_version,
        types,
        utils,
    )
    from rushlight._api.control_flow import cond, sym_ite, while_loop
    from rushlight._api.inspecting import get_device, is_storage, typename
    from rushlight._api.interop.buffers import asarray, from_file, frombuffer
    from rushlight._api.interop.dlpack import from_dlpack, to_dlpack
    from rushlight._api.low_rank import pca_lowrank, svd_lowrank
    from rushlight._api.older import chain_matmul, hspmm, lu, smm, sspaddmm
    from rushlight._api.printing import set_printoptions
    from rushlight._api.settings import (
        are_deterministic_algorithms_enabled,
        get_deterministic_debug_mode,
        get_float32_matmul_precision,
        get_num_interop_threads,
        is_deterministic_algorithms_warn_only_enabled,
        is_warn_always_enabled,
        set_default_device,
        set_default_tensor_type,
        set_deterministic_debug_mode,
        set_float32_matmul_precision,
        set_flush_denormal,
        set_num_interop_threads,
        set_warn_always,
        use_deterministic_algorithms,
    )
    from rushlight._api.sparse import sparse_compressed_tensor, sparse_coo_tensor, sparse_csc_tensor, sparse_csr_tensor
    from rushlight._api.typed_storage import TypedStorage
    from rushlight._api.typed_tensors import (
        BFloat16Tensor,
        BoolTensor,
        ByteTensor,
        CharTensor,
        DoubleTensor,
        FloatTensor,
        HalfTensor,
        IntTensor,
        LongTensor,
        ShortTensor,
    )
    from rushlight._compat.mount import install_as_torch
    from rushlight._operators.aten import *
    from rushlight.amp import (
        GradScaler,
        autocast,
        clear_autocast_cache,
        get_autocast_dtype,
        is_autocast_cache_enabled,
        is_autocast_enabled,
        set_autocast_cache_enabled,
        set_autocast_dtype,
        set_autocast_enabled,
    )
    from rushlight.compiler import compile
    from rushlight.func import vmap
    from rushlight.serialization import load, save

    # The stand-ins are rows of a table, which a type checker cannot read.
    _stand_in: _Any = ...
    OutOfMemoryError: type[RuntimeError]
    accelerator = backends = cuda = functional = jit = mps = mtia = onnx = version = xpu = _stand_in
    quantization = _stand_in
else:
    __getattr__, __dir__ = _namespace.find, _namespace.names
