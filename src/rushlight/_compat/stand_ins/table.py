"""The modules and names that only imitate PyTorch, under their public paths. See Note [Truthful answers]."""

import contextlib
import operator
from types import SimpleNamespace
from typing import Final

from rushlight._compat.stand_ins.answers import Row, always, no_effect, no_scope, unchanged
from rushlight._core.unavailable import (
    NO_ACCELERATOR,
    NO_BLOCKS,
    NO_COMPILER,
    NO_DOWNLOADED_CODE,
    NO_FLEX,
    NO_FSDP,
    NO_QUANTIZED,
    NO_RPC,
)

_NO, _YES, _ZERO, _NONE = always(False), always(True), always(0), always(None)
_MEMBERS, _SWITCHES, _AMP = "_compat.stand_ins.members", "_compat.switches", "_compat.stand_ins.cuda_amp"
_CPU_AMP = "_compat.stand_ins.cpu_amp"
_PICKLED = "serialization._plain_pickles"

# Modules that have no file.
MODULES = {
    "_C": Row(
        "The few names of `torch._C` that libraries and subclasses of Tensor rely on.",
        {"_get_tracing_state": _NONE, "_log_api_usage_once": no_effect, "_TensorMeta": type},
        borrowed={
            _SWITCHES: """
                DisableTorchFunction DisableTorchFunctionSubclass DispatchKey DispatchKeySet _DisableTorchDispatch
                _ExcludeDispatchKeyGuard _are_functorch_transforms_active _len_torch_dispatch_stack
            """,
            _MEMBERS: "_get_default_device",
            "linalg": "_LinAlgError=LinAlgError",
            "_core.subclasses": "_disabled_torch_function_impl=disabled_torch_function",
        },
        refused="Graph Value",
        reason=NO_COMPILER,
    ),
    "_C._functorch": Row(members={"is_legacy_batchedtensor": _NO}, same_as="_compat.stand_ins.functorch"),
    "_C._nn": Row(borrowed={_MEMBERS: "_parse_to"}),
    "__config__": Row("How this build was made.", {"show": always("rushlight, built with USE_MKL=OFF, USE_CUDA=OFF")}),
    "_custom_ops": Row(),
    "_dynamo": Row(
        "What programs tell PyTorch's compiler.",
        {
            "is_compiling": _NO,
            "allow_in_graph assume_constant_result disable": unchanged,
            "graph_break mark_dynamic mark_static mark_static_address reset": no_effect,
        },
        refused="OptimizedModule explain export optimize",
        reason=NO_COMPILER,
    ),
    "_dynamo._trace_wrapped_higher_order_op": Row(members={"TransformGetItemToIndex": contextlib.nullcontext}),
    "_dynamo.eval_frame": Row(borrowed={"_dynamo": "OptimizedModule"}),
    "_dynamo.utils": Row(members={"is_compile_supported": _NO}),
    "_dynamo.config": Row(
        "A place for the settings of a compiler, which nothing reads here.", {"patch": no_scope, "cache_size_limit": 8}
    ),
    "_higher_order_ops": Row(),
    "_higher_order_ops.associative_scan": Row(refused="associative_scan", reason=NO_COMPILER),
    "_inductor": Row("What programs tell PyTorch's code generator."),
    "_inductor.config": Row(
        "A place for the settings of a code generator, which nothing reads here.",
        {"cpp": SimpleNamespace(), "triton": SimpleNamespace()},
    ),
    "_jit_internal": Row(members={"_copy_to_script_wrapper": unchanged}, same_as="jit"),
    "_tensor_str": Row(
        "How tensors print.",
        borrowed={
            "_api.printing": """
                PRINT_OPTS=_options _add_suffixes=with_notes _str_intern=described_with _tensor_str=elements
                printoptions set_printoptions
            """
        },
    ),
    "accelerator": Row(
        "There is no accelerator.",
        {
            "is_available": _NO,
            "current_accelerator": _NONE,
            "device_count max_memory_allocated max_memory_reserved memory_allocated memory_reserved": _ZERO,
            "empty_cache reset_accumulated_memory_stats reset_peak_memory_stats synchronize": no_effect,
        },
        refused="current_device_index current_stream set_device_index set_stream",
        reason=NO_ACCELERATOR,
    ),
    "autograd.profiler_util": Row(borrowed={"autograd.profiler": "EventList FunctionEvent FunctionEventAvg"}),
    "autograd.anomaly_mode": Row(borrowed={"autograd": "detect_anomaly set_detect_anomaly"}),
    "amp.autocast_mode": Row(same_as="amp"),
    "amp.grad_scaler": Row(same_as="amp"),
    "backends": Row(
        "None of the libraries that PyTorch is built on is here. Their flags can be set.", {"fp32_precision": "none"}
    ),
    "backends.cpu": Row("What the processor offers.", borrowed={_MEMBERS: "get_cpu_capability"}),
    "backends.cuda": Row(
        "Flags for CUDA's kernels, which nothing reads here.",
        {
            "is_built is_flash_attention_available": _NO,
            "cudnn_sdp_enabled flash_sdp_enabled math_sdp_enabled mem_efficient_sdp_enabled": _NO,
            "enable_cudnn_sdp enable_flash_sdp enable_math_sdp enable_mem_efficient_sdp": no_effect,
            "sdp_kernel": no_scope,
            "matmul": SimpleNamespace(
                allow_tf32=False,
                allow_fp16_reduced_precision_reduction=True,
                allow_bf16_reduced_precision_reduction=True,
                fp32_precision="none",
            ),
        },
    ),
    "backends.cudnn": Row(
        "Flags for cuDNN, which nothing reads here.",
        {
            "is_available": _NO,
            "version": _NONE,
            "flags": no_scope,
            "allow_tf32 enabled": True,
            "benchmark deterministic": False,
            "fp32_precision": "none",
            "conv": SimpleNamespace(fp32_precision="tf32"),
            "rnn": SimpleNamespace(fp32_precision="tf32"),
        },
    ),
    "backends.mha": Row(
        "The switch for PyTorch's fast inference in attention.",
        borrowed={"nn.modules._attention": "get_fastpath_enabled set_fastpath_enabled"},
    ),
    "backends.mkl": Row("rushlight does not use MKL.", {"is_available": _NO}),
    "backends.mkldnn": Row(
        "Flags for oneDNN, which nothing reads here.",
        {"is_available": _NO, "flags": no_scope, "enabled": True, "deterministic": False},
    ),
    "backends.mps": Row("rushlight does not use Metal.", {"is_available is_built": _NO}),
    "backends.openmp": Row("rushlight does not use OpenMP.", {"is_available": _NO}),
    "backends.opt_einsum": Row(
        "`einsum` chooses its own order.", {"is_available": _NO, "enabled": False, "strategy": None}
    ),
    "backends.quantized": Row(
        "A choice among engines for int8 is accepted, though there is only one.",
        {"engine": "x86", "supported_engines": ["x86", "fbgemm", "onednn", "qnnpack"]},
    ),
    "cpu.amp": Row("The older spellings of `amp`.", borrowed={_CPU_AMP: "GradScaler autocast"}),
    "cpu.amp.autocast_mode": Row(same_as="cpu.amp"),
    "cpu.amp.grad_scaler": Row(same_as="cpu.amp"),
    "cuda": Row(
        "There is no CUDA device.",
        {
            "is_available is_bf16_supported is_current_stream_capturing is_initialized is_tf32_supported": _NO,
            "device_count max_memory_allocated max_memory_reserved memory_allocated memory_reserved": _ZERO,
            "get_arch_list get_rng_state_all": always([]),
            "memory_stats": always({}),
            "manual_seed manual_seed_all seed seed_all set_rng_state_all": no_effect,
            "empty_cache ipc_collect reset_max_memory_allocated reset_peak_memory_stats synchronize": no_effect,
        },
        borrowed={_MEMBERS: "AcceleratorError OutOfMemoryError"},
        refused="""
            CUDAGraph Event Stream StreamContext
            current_device current_stream default_stream device get_device_capability
            get_device_name get_device_properties get_rng_state graph init mem_get_info memory_summary set_device
            set_rng_state stream BFloat16Tensor BoolTensor ByteTensor DoubleTensor FloatTensor HalfTensor IntTensor
            LongTensor
        """,
        reason=NO_ACCELERATOR,
    ),
    "cuda.amp": Row(
        "The older spellings of `amp`.", borrowed={_AMP: "GradScaler autocast", "amp": "custom_bwd custom_fwd"}
    ),
    "cuda.amp.autocast_mode": Row(same_as="cuda.amp"),
    "cuda.amp.grad_scaler": Row(same_as="cuda.amp"),
    "cuda.memory": Row(same_as="cuda"),
    "cuda.nvtx": Row(
        "Labels for NVIDIA's profilers, which nothing reads here.",
        {"mark range_pop range_push": no_effect, "range": no_scope},
    ),
    "cuda.random": Row(same_as="cuda"),
    "distributed._composable": Row(),
    "distributed._composable.fsdp": Row(same_as="distributed.fsdp"),
    "distributed._functional_collectives": Row(
        refused="all_to_all_single_autograd wait_tensor", reason="rushlight's collectives are not differentiable"
    ),
    "distributed.algorithms": Row(),
    "distributed.algorithms.join": Row(refused="Join", reason="every rank must take the same number of steps"),
    "distributed.constants": Row(borrowed={"distributed._groups": "default_pg_timeout=_DEFAULT_TIMEOUT"}),
    "distributed.rpc": Row(
        members={"is_available": _NO}, refused="RRef init_rpc remote rpc_async rpc_sync", reason=NO_RPC
    ),
    "distributed.distributed_c10d": Row(same_as="distributed"),
    "distributed.fsdp": Row(
        refused="CPUOffloadPolicy FSDPModule FullyShardedDataParallel MixedPrecisionPolicy fully_shard", reason=NO_FSDP
    ),
    "distributed.fsdp.fully_sharded_data_parallel": Row(same_as="distributed.fsdp"),
    "distributed.tensor._utils": Row(refused="compute_local_shape_and_global_offset", reason=NO_FSDP),
    "distributed.optim": Row(
        "No optimizer shares out its state.",
        refused="ZeroRedundancyOptimizer",
        reason="rushlight has no such optimizer; shard the parameters with distributed.tensor",
    ),
    "export": Row("Nothing is exported.", refused="Dim ExportedProgram export load save", reason=NO_COMPILER),
    "futures": Row(refused="Future collect_all wait_all", reason=NO_RPC),
    "fx": Row(
        "There is no symbolic tracing.",
        {"wrap": lambda fn_or_name: fn_or_name},
        refused="Graph GraphModule Node Proxy SymBool SymFloat SymInt Tracer map_arg symbolic_trace",
        reason=NO_COMPILER,
    ),
    "fx.graph_module": Row(
        refused="GraphModule _CodeOnlyModule _copy_attr _USER_PRESERVED_ATTRIBUTES_KEY reduce_graph_module",
        reason=NO_COMPILER,
    ),
    "fx.node": Row(refused="Node Target", reason=NO_COMPILER),
    "fx.proxy": Row(same_as="fx"),
    "functional": Row(
        "The functions that PyTorch writes in Python.",
        borrowed={
            "": """
                Tensor atleast_1d atleast_2d atleast_3d block_diag broadcast_shapes broadcast_tensors cartesian_prod
                cdist chain_matmul einsum istft lu meshgrid norm pca_lowrank split stft svd_lowrank tensordot unique
                unique_consecutive unravel_index
            """,
            "nn": "F=functional",
        },
    ),
    "jit": Row(
        "There is no TorchScript. `script` returns its argument, annotations are accepted, and the rest raises.",
        {
            "Final": Final,
            "TracerWarning": type("TracerWarning", (Warning,), {"__module__": "rushlight.jit"}),
            "is_scripting is_tracing": _NO,
            "export ignore interface script script_if_tracing script_method unused": unchanged,
            "_overload _overload_method _script_if_tracing": unchanged,
            "optimized_execution": no_scope,
        },
        borrowed={_MEMBERS: "annotate"},
        refused="""
            PyTorchFileReader RecursiveScriptModule ScriptFunction ScriptModule fork freeze load optimize_for_inference
            save trace trace_module wait
        """,
        reason=NO_COMPILER,
    ),
    "jit.annotations": Row(
        members={"BroadcastingList1 BroadcastingList2 BroadcastingList3 List": list, "Dict": dict, "Tuple": tuple},
        borrowed={"": "Tensor"},
        same_as="jit",
    ),
    "mps": Row(
        "There is no MPS device.",
        {
            "is_available": _NO,
            "current_allocated_memory device_count driver_allocated_memory": _ZERO,
            "empty_cache manual_seed seed synchronize": no_effect,
        },
        refused="Event get_rng_state set_rng_state",
        reason=NO_ACCELERATOR,
    ),
    "nn.attention": Row(
        "A choice among attention kernels is accepted, though there is only one.",
        {"sdpa_kernel": no_scope},
        borrowed={_MEMBERS: "SDPBackend"},
    ),
    "nn.attention.flex_attention": Row(
        members={"_DEFAULT_SPARSE_BLOCK_SIZE": 128},
        refused="AuxRequest BlockMask create_block_mask flex_attention",
        reason=NO_FLEX,
    ),
    "nn.quantized": Row(same_as="ao.nn.quantized"),
    "nn.quantized.dynamic": Row(same_as="ao.nn.quantized.dynamic"),
    "onnx": Row(
        "There is no export to ONNX.",
        {"is_in_onnx_export": _NO, "register_custom_op_symbolic": no_effect},
        refused="ONNXProgram OperatorExportTypes TrainingMode export",
        reason=NO_COMPILER,
    ),
    "onnx.symbolic_helper": Row(members={"parse_args": always(unchanged)}, reason=NO_COMPILER),
    "onnx.symbolic_opset11": Row(reason=NO_COMPILER),
    "quantization": Row(same_as="ao.quantization"),
    "utils._mode_utils": Row(
        "The way round `__torch_dispatch__`.", borrowed={_SWITCHES: "no_dispatch=_DisableTorchDispatch"}
    ),
    "utils.model_zoo": Row("The older spellings of `hub`.", borrowed={"hub": "load_url=load_state_dict_from_url tqdm"}),
    "version": Row(
        "How this build was made: for no accelerator.",
        {"debug": False, "git_version": "Unknown", "cuda hip rocm xpu": None},
        borrowed={"": "__version__"},
    ),
    "mtia": Row("There is no MTIA device.", {"is_available": _NO, "device_count": _ZERO}, reason=NO_ACCELERATOR),
    "xpu": Row(
        "There is no XPU device.",
        {"is_available": _NO, "device_count": _ZERO, "empty_cache manual_seed manual_seed_all synchronize": no_effect},
        refused="current_device get_device_name set_device",
        reason=NO_ACCELERATOR,
    ),
    # What `pickle.load` imports to read the tensors that PyTorch pickled.
    "_tensor": Row(same_as=_PICKLED),
    "_utils": Row(same_as=_PICKLED),
    "storage": Row(same_as=_PICKLED),
    # Where pickles of format version 1 look for functions and classes that are now elsewhere.
    "_interop": Row(),
    "_interop.buffers": Row(same_as="_api.interop.buffers"),
    "_interop.dlpack": Row(same_as="_api.interop.dlpack"),
    "_mount": Row(same_as="_compat.mount"),
    "_ragged": Row(),
    "_ragged.constructors": Row(same_as="_transforms.ragged.constructors"),
    "_unavailable": Row(same_as="_compat.stand_ins.answers"),
    "autograd._anomaly": Row(same_as="_autograd.anomaly"),
    "autograd._backward": Row(same_as="_autograd.backward"),
    "autograd._graph": Row(same_as="_autograd.graph"),
    "devices._in_torch": Row(same_as="_compat.device_mount"),
    "func._functionalize": Row(same_as="func"),
}

# More names for modules that have a file. Such a module takes its `__getattr__` from `lazy_exports`.
NAMES = {
    "": Row(
        members={
            "sym_float": float,
            "sym_int": int,
            "sym_max": max,
            "sym_min": min,
            "sym_not": operator.not_,
            "sym_sum": sum,
            "compiled_with_cxx11_abi": _YES,
            "init_num_threads": no_effect,
            "thread_safe_generator": _NONE,
        },
        borrowed={
            "_compat.mount": "install_as_torch torch=rushlight",
            _MEMBERS: "_softmax_backward_data",
            _CPU_AMP: "get_autocast_cpu_dtype get_autocast_gpu_dtype is_autocast_cpu_enabled",
            "autograd": "set_anomaly_enabled=set_detect_anomaly",
            "ao.quantization": "quantize_per_channel quantize_per_tensor",
            "cuda": "AcceleratorError Event OutOfMemoryError Stream",
            "jit": "PyTorchFileReader ScriptFunction ScriptModule",
            "fx": "SymBool SymFloat SymInt",
            "func": "vmap",
        },
        refused="sparse_bsc_tensor sparse_bsr_tensor",
        reason=NO_BLOCKS,
    ),
    "ao.quantization": Row(
        refused="QConfig convert fuse_modules prepare quantize_per_channel quantize_per_tensor",
        reason=NO_QUANTIZED,
    ),
    "autograd": Row(
        members={"is_multithreading_enabled": _NO, "set_multithreading_enabled": no_scope},
        borrowed={
            "autograd.grad_mode": "is_view_replay_enabled",
            "profiler": "DeviceType ProfilerActivity kineto_available",
            "_profiler.collector": "_disable_profiler=stop_innermost _profiler_enabled=is_collecting",
            "overrides": "handle_torch_function has_torch_function is_tensor_like",
        },
    ),
    "compiler": Row(
        members={
            "is_exporting": _NO,
            "allow_in_graph assume_constant_result disable": unchanged,
            "cudagraph_mark_step_begin reset": no_effect,
            "set_stance": no_scope,
        },
        reason=NO_COMPILER,
    ),
    "cpu": Row(
        members={
            "is_available is_initialized": _YES,
            "device_count": always(1),
            "current_device": always("cpu"),
            "set_device synchronize": no_effect,
        }
    ),
    "devices": Row(borrowed={"_compat.device_mount": "mount_in_torch"}),
    "distributed": Row(members={"is_gloo_available is_nccl_available is_torchelastic_launched": _NO}),
    "optim.optimizer": Row(
        members={
            "_default_to_fused_or_foreach": always((False, False)),
            "_get_capturable_supported_devices": always([]),
        }
    ),
    "hub": Row(refused="help list load", reason=NO_DOWNLOADED_CODE),
    "nn.functional": Row(
        borrowed={
            "": "Tensor",
            "overrides": """
                handle_torch_function has_torch_function has_torch_function_unary has_torch_function_variadic
            """,
        }
    ),
    "distributed.tensor.placement_types": Row(refused="_StridedShard", reason=NO_FSDP),
}
