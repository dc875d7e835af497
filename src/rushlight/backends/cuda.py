"""Flags for CUDA's kernels, which nothing reads here."""

from types import SimpleNamespace

from rushlight._unavailable import always, no_effect, no_scope

is_built = is_flash_attention_available = always(False)
flash_sdp_enabled = mem_efficient_sdp_enabled = math_sdp_enabled = cudnn_sdp_enabled = always(False)
enable_flash_sdp = enable_mem_efficient_sdp = enable_math_sdp = enable_cudnn_sdp = no_effect
sdp_kernel = no_scope

matmul = SimpleNamespace(
    allow_tf32=False,
    allow_fp16_reduced_precision_reduction=True,
    allow_bf16_reduced_precision_reduction=True,
    fp32_precision="none",
)
