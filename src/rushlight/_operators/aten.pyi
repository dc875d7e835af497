# Generated from the operator table by `make stubs`.
# ruff: noqa
# mypy: disable-error-code="misc, overload-overlap, overload-cannot-match, override"
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Self, TypeVar, overload

from rushlight import return_types
from rushlight._core import dtypes, formats
from rushlight._core.device import device as Device
from rushlight._core.dtypes import dtype as DType
from rushlight._core.generator import Generator
from rushlight._core.storage import Array, UntypedStorage
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Function
from rushlight._autograd.graph import Node, RemovableHandle

_Bool = builtins.bool
_Int = builtins.int
_Float = builtins.float
_Number = builtins.complex
_Subclass = TypeVar("_Subclass", bound=Tensor)

__all__ = [
    "_conj",
    "_conj_copy",
    "_convert_indices_from_coo_to_csr",
    "_convert_indices_from_csr_to_coo",
    "_dirichlet_grad",
    "_grouped_mm",
    "_int_mm",
    "_neg_view",
    "_neg_view_copy",
    "_nested_expand_copy",
    "_nested_get_values",
    "_nested_slice_copy",
    "_nested_unbind_copy",
    "_nested_view_copy",
    "_nested_view_from_buffer",
    "_nested_view_from_jagged",
    "_reshape_alias_copy",
    "_sample_dirichlet",
    "_segment_reduce",
    "_standard_gamma",
    "_standard_gamma_grad",
    "abs",
    "abs_",
    "absolute",
    "absolute_",
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "adaptive_avg_pool1d",
    "adaptive_max_pool1d",
    "add",
    "addbmm",
    "addcdiv",
    "addcmul",
    "addmm",
    "addmv",
    "addr",
    "adjoint",
    "affine_grid_generator",
    "alias_copy",
    "all",
    "allclose",
    "alpha_dropout",
    "amax",
    "amin",
    "aminmax",
    "angle",
    "any",
    "arange",
    "arccos",
    "arccos_",
    "arccosh",
    "arccosh_",
    "arcsin",
    "arcsin_",
    "arcsinh",
    "arcsinh_",
    "arctan",
    "arctan2",
    "arctan_",
    "arctanh",
    "arctanh_",
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "as_strided",
    "as_strided_",
    "as_strided_copy",
    "as_strided_scatter",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan2",
    "atan_",
    "atanh",
    "atanh_",
    "avg_pool1d",
    "baddbmm",
    "bartlett_window",
    "batch_norm",
    "bernoulli",
    "bilinear",
    "binary_cross_entropy_with_logits",
    "bincount",
    "binomial",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_not_",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "blackman_window",
    "bmm",
    "broadcast_to",
    "bucketize",
    "cat",
    "ceil",
    "ceil_",
    "celu",
    "celu_",
    "channel_shuffle",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "chunk",
    "clamp",
    "clamp_",
    "clamp_max",
    "clamp_min",
    "clip",
    "clip_",
    "clone",
    "column_stack",
    "combinations",
    "complex",
    "concat",
    "concatenate",
    "conj",
    "conj_physical",
    "constant_pad_nd",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_tbc",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "convolution",
    "copysign",
    "corrcoef",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "cosine_embedding_loss",
    "cosine_similarity",
    "count_nonzero",
    "cov",
    "cross",
    "cummax",
    "cummin",
    "cumprod",
    "cumprod_",
    "cumsum",
    "cumsum_",
    "cumulative_trapezoid",
    "deg2rad",
    "deg2rad_",
    "det",
    "detach",
    "detach_",
    "detach_copy",
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "diagonal_copy",
    "diagonal_scatter",
    "diff",
    "digamma",
    "digamma_",
    "dist",
    "div",
    "div_",
    "divide",
    "dot",
    "dropout",
    "dropout_",
    "dsmm",
    "dsplit",
    "dstack",
    "embedding",
    "embedding_bag",
    "embedding_renorm_",
    "empty",
    "empty_like",
    "empty_permuted",
    "empty_strided",
    "eq",
    "equal",
    "erf",
    "erf_",
    "erfc",
    "erfc_",
    "erfinv",
    "erfinv_",
    "exp",
    "exp2",
    "exp2_",
    "exp_",
    "expand_copy",
    "expm1",
    "expm1_",
    "eye",
    "fake_quantize_per_channel_affine",
    "fake_quantize_per_tensor_affine",
    "feature_alpha_dropout",
    "feature_dropout",
    "feature_dropout_",
    "fill",
    "fix",
    "fix_",
    "flatten",
    "flip",
    "fliplr",
    "flipud",
    "float_power",
    "floor",
    "floor_",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "frac_",
    "frexp",
    "full",
    "full_like",
    "gather",
    "gcd",
    "ge",
    "geqrf",
    "ger",
    "gradient",
    "greater",
    "greater_equal",
    "grid_sampler",
    "grid_sampler_2d",
    "grid_sampler_3d",
    "group_norm",
    "gru_cell",
    "gt",
    "hamming_window",
    "hann_window",
    "hardshrink",
    "hash_tensor",
    "heaviside",
    "hinge_embedding_loss",
    "histc",
    "histogram",
    "histogramdd",
    "hsplit",
    "hstack",
    "hypot",
    "i0",
    "i0_",
    "igamma",
    "igammac",
    "imag",
    "index_add",
    "index_copy",
    "index_fill",
    "index_put",
    "index_put_",
    "index_reduce",
    "index_select",
    "inner",
    "instance_norm",
    "inverse",
    "is_nonzero",
    "isclose",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "istft",
    "kaiser_window",
    "kl_div",
    "kron",
    "kthvalue",
    "layer_norm",
    "lcm",
    "ldexp",
    "le",
    "lerp",
    "less",
    "less_equal",
    "lgamma",
    "lgamma_",
    "linspace",
    "log",
    "log10",
    "log10_",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log_",
    "log_softmax",
    "logaddexp",
    "logaddexp2",
    "logcumsumexp",
    "logdet",
    "logical_and",
    "logical_not",
    "logical_not_",
    "logical_or",
    "logical_xor",
    "logit",
    "logit_",
    "logspace",
    "logsumexp",
    "lstm_cell",
    "lt",
    "lu_solve",
    "lu_unpack",
    "margin_ranking_loss",
    "masked_fill",
    "masked_scatter",
    "masked_select",
    "matmul",
    "matrix_exp",
    "matrix_power",
    "max",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool3d",
    "maximum",
    "mean",
    "median",
    "min",
    "minimum",
    "mm",
    "mode",
    "moveaxis",
    "movedim",
    "msort",
    "mul",
    "multinomial",
    "multiply",
    "mv",
    "mvlgamma",
    "mvlgamma_",
    "nan_to_num",
    "nan_to_num_",
    "nanmean",
    "nanmedian",
    "nanquantile",
    "nansum",
    "narrow",
    "narrow_copy",
    "native_channel_shuffle",
    "ne",
    "neg",
    "neg_",
    "negative",
    "negative_",
    "nextafter",
    "nonzero_static",
    "norm",
    "normal",
    "not_equal",
    "ones",
    "ones_like",
    "orgqr",
    "ormqr",
    "outer",
    "pairwise_distance",
    "pdist",
    "permute",
    "permute_copy",
    "pinverse",
    "pixel_shuffle",
    "pixel_unshuffle",
    "poisson",
    "poisson_nll_loss",
    "polar",
    "polygamma",
    "positive",
    "pow",
    "pow_",
    "prelu",
    "prod",
    "put",
    "qr",
    "quantile",
    "rad2deg",
    "rad2deg_",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "range",
    "ravel",
    "real",
    "reciprocal",
    "reciprocal_",
    "relu",
    "relu_",
    "remainder",
    "renorm",
    "renorm_",
    "repeat_interleave",
    "reshape",
    "resize_as_",
    "resolve_conj",
    "resolve_neg",
    "rms_norm",
    "roll",
    "rot90",
    "round",
    "round_",
    "row_stack",
    "rrelu",
    "rrelu_",
    "rsqrt",
    "rsqrt_",
    "rsub",
    "scalar_tensor",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "searchsorted",
    "segment_reduce",
    "select",
    "select_copy",
    "select_scatter",
    "selu",
    "selu_",
    "sgn",
    "sgn_",
    "sigmoid",
    "sigmoid_",
    "sign",
    "sign_",
    "signbit",
    "sin",
    "sin_",
    "sinc",
    "sinc_",
    "sinh",
    "sinh_",
    "slice_copy",
    "slice_inverse",
    "slice_scatter",
    "slogdet",
    "softmax",
    "sort",
    "split",
    "split_copy",
    "split_with_sizes",
    "split_with_sizes_copy",
    "spmm",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
    "squeeze",
    "squeeze_copy",
    "stack",
    "std",
    "std_mean",
    "stft",
    "sub",
    "subtract",
    "sum",
    "svd",
    "swapaxes",
    "swapdims",
    "t",
    "t_copy",
    "take",
    "take_along_dim",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
    "tensor_split",
    "threshold",
    "threshold_",
    "tile",
    "topk",
    "trace",
    "transpose",
    "transpose_copy",
    "trapezoid",
    "trapz",
    "triangular_solve",
    "tril",
    "tril_",
    "tril_indices",
    "triplet_margin_loss",
    "triu",
    "triu_",
    "triu_indices",
    "true_divide",
    "true_divide_",
    "trunc",
    "trunc_",
    "unbind",
    "unbind_copy",
    "unflatten",
    "unfold_copy",
    "unravel_index",
    "unsafe_chunk",
    "unsafe_split",
    "unsafe_split_with_sizes",
    "unsqueeze",
    "unsqueeze_copy",
    "vander",
    "var",
    "var_mean",
    "vdot",
    "view_as_complex",
    "view_as_complex_copy",
    "view_as_real",
    "view_as_real_copy",
    "view_copy",
    "vsplit",
    "vstack",
    "where",
    "xlogy",
    "zero_",
    "zeros",
    "zeros_like",
]

def _adamw_step_(input: Tensor, grad: Tensor, exp_avg: Tensor, exp_avg_sq: Tensor, step: _Float, lr: _Float, beta1: _Float, beta2: _Float, weight_decay: _Float, eps: _Float) -> None: ...
@overload
def _adaptive_max_pool(input: Tensor, output_size: Sequence[_Int]) -> tuple[Tensor, Tensor]: ...
@overload
def _adaptive_max_pool(input: Tensor, *output_size: _Int) -> tuple[Tensor, Tensor]: ...
def _add_windows(input: Tensor, size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], dilation: Sequence[_Int]) -> Tensor: ...
def _airy_ai_slope(x: Tensor) -> Tensor: ...
def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: _Float, is_causal: _Bool) -> Tensor: ...
def _attention_backward(grad_output: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: _Float, is_causal: _Bool) -> tuple[Tensor, Tensor, Tensor]: ...
def _avg_pool(input: Tensor, kernel_size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], ceil_mode: _Bool, count_include_pad: _Bool, divisor_override: _Int | None) -> Tensor: ...
def _avg_pool_backward(grad_output: Tensor, input_size: Sequence[_Int], kernel_size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], ceil_mode: _Bool, count_include_pad: _Bool, divisor_override: _Int | None) -> Tensor: ...
def _batch_norm_evaluation(input: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, variance: Tensor, eps: _Float) -> Tensor: ...
def _batch_norm_training(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, per_instance: _Bool, momentum: _Float, eps: _Float) -> Tensor: ...
def _bessel(input: Tensor, kind: str = ..., order: _Int = ...) -> Tensor: ...
def _binary_cross_entropy(input: Tensor, target: Tensor) -> Tensor: ...
def _binary_exponent(input: Tensor) -> Tensor: ...
def _cdist_forward(x1: Tensor, x2: Tensor, p: _Float, compute_mode: _Int | None) -> Tensor: ...
def _centred_sums(input: Tensor, weights: Tensor | None, origin: Tensor, dim: Sequence[_Int]) -> tuple[Tensor, Tensor]: ...
def _checked(input: Tensor, condition: Tensor, message: str) -> Tensor: ...
def _checked_std(std: Tensor) -> Tensor: ...
def _choices(count: _Int, r: _Int, with_replacement: _Bool, *, device: Device | str | None = ...) -> Tensor: ...
def _class_indices(target: Tensor, classes: _Int, ignore_index: _Int) -> Tensor: ...
def _coalesced_(input: Tensor, coalesced: _Bool) -> Tensor: ...
def _conj(input: Tensor) -> Tensor: ...
def _conj_copy(input: Tensor, *, out: Any = ...) -> Tensor: ...
def _conj_physical(input: Tensor, *, out: Any = ...) -> Tensor: ...
def _convert_indices_from_coo_to_csr(input: Tensor, size: _Int, *, out_int32: _Bool = ...) -> Tensor: ...
def _convert_indices_from_csr_to_coo(crow_indices: Tensor, col_indices: Tensor, *, out_int32: _Bool = ..., transpose: _Bool = ...) -> Tensor: ...
def _convolution_input_backward(grad_output: Tensor, weight: Tensor, input_size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], dilation: Sequence[_Int], transposed: _Bool, output_padding: Sequence[_Int], groups: _Int) -> Tensor: ...
def _convolution_weight_backward(grad_output: Tensor, input: Tensor, weight_size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], dilation: Sequence[_Int], transposed: _Bool, output_padding: Sequence[_Int], groups: _Int) -> Tensor: ...
def _cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None, reduction: _Int, ignore_index: _Int) -> Tensor: ...
def _cross_entropy_backward(grad_output: Tensor, input: Tensor, target: Tensor, weight: Tensor | None, reduction: _Int, ignore_index: _Int) -> Tensor: ...
def _csr_mm(indices: Sequence[Tensor], values: Tensor, dense: Tensor) -> Tensor: ...
def _csr_product_columns(indices: Sequence[Tensor], width: _Int, count: _Int) -> Tensor: ...
def _csr_product_lengths(indices: Sequence[Tensor], width: _Int) -> Tensor: ...
def _csr_sampled_mm(indices: Sequence[Tensor], left: Tensor, right: Tensor) -> Tensor: ...
def _csr_term_sums(indices: Sequence[Tensor], one: Tensor, other: Tensor, width: _Int, wanted: _Int) -> Tensor: ...
def _ctc_loss(scores: Tensor, labels: Tensor, table: Tensor, blank: _Int) -> Tensor: ...
def _ctc_loss_backward(grad_output: Tensor, scores: Tensor, labels: Tensor, table: Tensor, blank: _Int) -> Tensor: ...
def _cube(input: Tensor) -> Tensor: ...
def _dirichlet_grad(x: Tensor, alpha: Tensor, total: Tensor) -> Tensor: ...
def _elu_backward(grad_output: Tensor, input: Tensor, alpha: _Number, scale: _Number, input_scale: _Number) -> Tensor: ...
def _embedding_backward(grad_output: Tensor, indices: Tensor, num_weights: _Int, padding_idx: _Int) -> Tensor: ...
def _embedding_bag_of(indices: Tensor, offsets: Tensor, num_weights: _Int, include_last_offset: _Bool, padding_idx: _Int) -> Tensor: ...
def _embedding_sparse_backward(grad_output: Tensor, indices: Tensor, num_weights: _Int, padding_idx: _Int) -> Tensor: ...
def _euclidean_dist(x1: Tensor, x2: Tensor) -> Tensor: ...
def _examples_of(input: Tensor, level: object) -> Tensor: ...
def _fft_c2c(input: Tensor, dim: Sequence[_Int], normalization: _Int, forward: _Bool, *, out: Any = ...) -> Tensor: ...
def _fft_c2r(input: Tensor, dim: Sequence[_Int], normalization: _Int, last_dim_size: _Int, *, out: Any = ...) -> Tensor: ...
def _fft_r2c(input: Tensor, dim: Sequence[_Int], normalization: _Int, onesided: _Bool, *, out: Any = ...) -> Tensor: ...
def _filled(size: Sequence[_Int], stride: Sequence[_Int] | None, value: _Number, *, dtype: DType, device: Device | str | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
def _floored_spread(input: Tensor, eps: _Float) -> Tensor: ...
def _gated(input: Tensor, gate: Tensor) -> Tensor: ...
def _gegenbauer_polynomial(x: Tensor, n: Tensor, alpha: _Float) -> Tensor: ...
def _group_norm(input: Tensor, groups: _Int, weight: Tensor | None, bias: Tensor | None, eps: _Float) -> Tensor: ...
def _group_norm_backward(grad_output: Tensor, input: Tensor, groups: _Int, weight: Tensor | None, eps: _Float) -> tuple[Tensor, Tensor, Tensor]: ...
def _grouped_mm(input: Tensor, mat2: Tensor, offs: Tensor | None = ..., bias: Tensor | None = ..., out_dtype: DType | None = ...) -> Tensor: ...
def _gru_cell(driven: Tensor, recurrent: Tensor, hidden: Tensor) -> Tensor: ...
def _gru_cell_backward(grad_output: Tensor, driven: Tensor, recurrent: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]: ...
def _histogramdd(input: Tensor, edges: Sequence[Tensor], weight: Tensor | None, density: _Bool) -> Tensor: ...
def _huber(input: Tensor, delta: _Float, divisor: _Float) -> Tensor: ...
def _index(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor: ...
def _index_put(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: _Bool = ...) -> Tensor: ...
def _index_put_(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: _Bool = ...) -> Tensor: ...
def _indices(input: Tensor) -> Tensor: ...
def _int_mm(input: Tensor, mat2: Tensor, *, out: Any = ...) -> Tensor: ...
def _interpolate(input: Tensor, output_size: Sequence[_Int], mode: str, align_corners: _Bool, scales: Sequence[_Float] | None, antialias: _Bool) -> Tensor: ...
def _interpolate_backward(grad_output: Tensor, input_size: Sequence[_Int], mode: str, align_corners: _Bool, scales: Sequence[_Float] | None, antialias: _Bool) -> Tensor: ...
def _key_runs(keys: Tensor, order: Tensor) -> tuple[Tensor, Tensor, Tensor]: ...
def _laguerre_polynomial(x: Tensor, n: Tensor, alpha: _Float) -> Tensor: ...
def _largest_in_bags(table: Tensor, indices: Tensor, bags: Tensor, count: _Int) -> Tensor: ...
def _layer_norm_backward(grad_output: Tensor, input: Tensor, normalized_shape: Sequence[_Int], weight: Tensor | None, eps: _Float, centres: _Bool = ...) -> tuple[Tensor, Tensor, Tensor]: ...
@overload
def _leaky_relu_backward(grad_output: Tensor, input: Tensor, slope: Tensor) -> Tensor: ...
@overload
def _leaky_relu_backward(grad_output: Tensor, input: Tensor, slope: _Number) -> Tensor: ...
def _linalg_check_phases(input: Tensor, name: str) -> None: ...
def _linalg_cofactors(A: Tensor) -> Tensor: ...
def _linalg_cofactors_along(A: Tensor, direction: Tensor) -> Tensor: ...
def _linalg_inv_or_nan(A: Tensor) -> Tensor: ...
def _linalg_lstsq(A: Tensor, B: Tensor, rcond: _Float, driver: str) -> return_types._linalg_lstsq: ...
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor: ...
def _linear_recurrence(input: Tensor, factors: Tensor, dim: _Int) -> Tensor: ...
def _log_sigmoid_backward(grad_output: Tensor, input: Tensor) -> Tensor: ...
def _log_softmax(input: Tensor, dim: _Int) -> Tensor: ...
def _log_softmax_backward_data(grad_output: Tensor, output: Tensor, dim: _Int) -> Tensor: ...
def _logistic_loss(input: Tensor, target: Tensor) -> Tensor: ...
def _lstm(driven: Tensor, hidden: Tensor, cell: Tensor, weight: Tensor, bias: Tensor | None, reverse: _Bool) -> tuple[Tensor, Tensor, Tensor]: ...
def _lstm_backward(driven: Tensor, recurrent: Tensor, cell: Tensor, cells: Tensor, weight: Tensor, hidden_grads: Tensor | None, cell_grads: Tensor | None, reverse: _Bool) -> tuple[Tensor, Tensor, Tensor]: ...
def _lstm_cell(driven: Tensor, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]: ...
def _lstm_cell_backward(grad_hidden: Tensor, grad_cell: Tensor, driven: Tensor, recurrent: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]: ...
def _lu_row_order(pivots: Tensor, rows: _Int) -> Tensor: ...
def _mantissa(input: Tensor) -> Tensor: ...
def _masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor: ...
def _masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor: ...
def _max_pool(input: Tensor, kernel_size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], dilation: Sequence[_Int], ceil_mode: _Bool) -> tuple[Tensor, Tensor]: ...
def _max_pool_backward(grad_output: Tensor, indices: Tensor, size: Sequence[_Int]) -> Tensor: ...
def _max_pool_values(input: Tensor, kernel_size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], dilation: Sequence[_Int], ceil_mode: _Bool) -> Tensor: ...
def _merge_keys(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]: ...
def _nan_to_num(input: Tensor, nan: _Float, posinf: _Float, neginf: _Float) -> Tensor: ...
def _nansum(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ...) -> Tensor: ...
def _neg_view(input: Tensor) -> Tensor: ...
def _neg_view_copy(input: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def _nested_expand(input: Tensor, size: Sequence[_Int]) -> Tensor: ...
@overload
def _nested_expand(input: Tensor, *size: _Int) -> Tensor: ...
@overload
def _nested_expand_copy(input: Tensor, size: Sequence[_Int], *, out: Any = ...) -> Tensor: ...
@overload
def _nested_expand_copy(input: Tensor, *size: _Int, out: Any = ...) -> Tensor: ...
def _nested_get_values(input: Tensor) -> Tensor: ...
def _nested_matmul(input: Tensor, other: Tensor) -> Tensor: ...
def _nested_slice(input: Tensor, dim: _Int, start: _Int, length: _Int, step: _Int) -> Tensor: ...
def _nested_slice_copy(input: Tensor, dim: _Int, start: _Int, length: _Int, step: _Int, *, out: Any = ...) -> Tensor: ...
def _nested_unbind(input: Tensor) -> tuple[Tensor, ...]: ...
def _nested_unbind_copy(input: Tensor, *, out: Any = ...) -> tuple[Tensor, ...]: ...
@overload
def _nested_view(input: Tensor, size: Sequence[_Int]) -> Tensor: ...
@overload
def _nested_view(input: Tensor, *size: _Int) -> Tensor: ...
@overload
def _nested_view_copy(input: Tensor, size: Sequence[_Int], *, out: Any = ...) -> Tensor: ...
@overload
def _nested_view_copy(input: Tensor, *size: _Int, out: Any = ...) -> Tensor: ...
def _nested_view_from_buffer(input: Tensor, nested_size: Tensor, nested_strides: Tensor, offsets: Tensor) -> Tensor: ...
def _nested_view_from_jagged(input: Tensor, offsets: Tensor, dummy: Tensor | None = ..., lengths: Tensor | None = ..., ragged_idx: _Int = ..., min_seqlen: Tensor | None = ..., max_seqlen: Tensor | None = ...) -> Tensor: ...
def _nnz(input: Tensor) -> _Int: ...
def _normalize(input: Tensor, mean: Tensor, scale: Tensor, shift: Tensor) -> Tensor: ...
def _normalize_backward(grad_output: Tensor, input: Tensor, mean: Tensor, level: Tensor, slope: Tensor, scale: Tensor) -> Tensor: ...
def _one_hot(input: Tensor, num_classes: _Int) -> Tensor: ...
def _over_bernoulli_variance(input: Tensor, p: Tensor) -> Tensor: ...
def _partial_product(input: Tensor, other: Tensor) -> Tensor: ...
def _pin_memory(input: Tensor, device: Device | str | None = ...) -> Tensor: ...
def _polygamma(input: Tensor, n: _Int) -> Tensor: ...
def _polygamma_(input: Tensor, n: _Int) -> Tensor: ...
def _prelu_kernel(input: Tensor, weight: Tensor) -> Tensor: ...
def _quantized_linear(input: Tensor, packed: Tensor, scales: Tensor, bias: Tensor | None, in_features: _Int) -> Tensor: ...
def _random_slopes(input: Tensor, lower: _Float, upper: _Float, generator: Generator | None) -> Tensor: ...
def _recurrence(driven: Tensor, batch_sizes: Sequence[_Int], initial: Sequence[Tensor], weight: Tensor, bias: Tensor | None, projection: Tensor | None, mode: str, reverse: _Bool) -> tuple[Tensor, ...]: ...
def _reduce_segments(rows: Tensor, offsets: Tensor, reduction: str) -> Tensor: ...
def _reshape_alias(input: Tensor, size: Sequence[_Int], stride: Sequence[_Int]) -> Tensor: ...
def _reshape_alias_copy(input: Tensor, size: Sequence[_Int], stride: Sequence[_Int], *, out: Any = ...) -> Tensor: ...
def _rms_norm(input: Tensor, normalized_shape: Sequence[_Int], weight: Tensor | None, eps: _Float) -> Tensor: ...
def _same_indices(first: Tensor, second: Tensor) -> Tensor: ...
def _sample_dirichlet(input: Tensor, generator: Generator | None = ...) -> Tensor: ...
def _sampled_product(left: Tensor, right: Tensor, pattern: object) -> Tensor: ...
def _segment_attention(query: Tensor, key: Tensor, value: Tensor, query_offsets: Tensor, key_offsets: Tensor, scale: _Float, is_causal: _Bool) -> Tensor: ...
def _segment_attention_backward(grad_output: Tensor, query: Tensor, key: Tensor, value: Tensor, query_offsets: Tensor, key_offsets: Tensor, scale: _Float, is_causal: _Bool) -> tuple[Tensor, Tensor, Tensor]: ...
def _segment_bound(rows: Tensor, offsets: Tensor, largest: _Bool) -> Tensor: ...
def _segment_copy_(input: Tensor, src: Tensor, table: Tensor) -> Tensor: ...
def _segment_cumprod(rows: Tensor, offsets: Tensor) -> Tensor: ...
def _segment_cumprod_backward(grad_output: Tensor, rows: Tensor, output: Tensor, offsets: Tensor) -> Tensor: ...
def _segment_cumsum(rows: Tensor, offsets: Tensor, reverse: _Bool) -> Tensor: ...
def _segment_extreme(rows: Tensor, offsets: Tensor, largest: _Bool) -> return_types._segment_extreme: ...
def _segment_matmul(left: Tensor, right: Tensor, table: Tensor, size: _Int) -> Tensor: ...
def _segment_reduce(data: Tensor, reduce: str, *, lengths: Tensor | None = ..., indices: Tensor | None = ..., offsets: Tensor | None = ..., axis: _Int = ..., unsafe: _Bool = ..., initial: _Number | None = ...) -> Tensor: ...
def _segment_softmax(rows: Tensor, offsets: Tensor, log: _Bool) -> Tensor: ...
def _segment_softmax_backward(grad_output: Tensor, output: Tensor, offsets: Tensor, log: _Bool) -> Tensor: ...
def _segment_spread(values: Tensor, offsets: Tensor, total: _Int) -> Tensor: ...
def _segment_sum(rows: Tensor, offsets: Tensor, mean: _Bool) -> Tensor: ...
def _set_(input: Tensor, source: UntypedStorage, storage_offset: _Int, size: Sequence[_Int], stride: Sequence[_Int]) -> Tensor: ...
def _sigmoid_backward(grad_output: Tensor, output: Tensor) -> Tensor: ...
def _softmax(input: Tensor, dim: _Int) -> Tensor: ...
def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: _Int) -> Tensor: ...
def _softshrink(input: Tensor, lambd: _Number) -> Tensor: ...
def _sparse_addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor: ...
def _sparse_times_dense(values: Tensor, dense: Tensor, pattern: object) -> Tensor: ...
def _sparse_values(input: Tensor, pattern: object) -> Tensor: ...
def _sparse_view(input: Tensor, pattern: object, indices: object, layout: formats.layout) -> Tensor: ...
def _standard_gamma(input: Tensor, generator: Generator | None = ...) -> Tensor: ...
def _standard_gamma_grad(input: Tensor, output: Tensor) -> Tensor: ...
def _sum_in_bags(table: Tensor, indices: Tensor, bags: Tensor, weights: Tensor | None, count: _Int) -> Tensor: ...
def _sum_of_examples(input: Tensor, level: object) -> Tensor: ...
def _sum_of_outer_products(left: Tensor, right: Tensor) -> Tensor: ...
def _take_windows(input: Tensor, kernel_size: Sequence[_Int], stride: Sequence[_Int], padding: Sequence[_Int], dilation: Sequence[_Int], windows: Sequence[_Int]) -> Tensor: ...
def _tanh_backward(grad_output: Tensor, output: Tensor) -> Tensor: ...
def _term_sums(one: Tensor, other: Tensor, patterns: object, wanted: _Int) -> Tensor: ...
def _to_copy(input: Tensor, *, dtype: DType | None = ..., memory_format: formats.memory_format | None = ...) -> Tensor: ...
@overload
def _trunc_divide(input: Tensor, other: Tensor) -> Tensor: ...
@overload
def _trunc_divide(input: Tensor, other: _Number) -> Tensor: ...
@overload
def _trunc_divide_floats(input: Tensor, other: Tensor) -> Tensor: ...
@overload
def _trunc_divide_floats(input: Tensor, other: _Number) -> Tensor: ...
@overload
def _trunc_divide_integers(input: Tensor, other: Tensor) -> Tensor: ...
@overload
def _trunc_divide_integers(input: Tensor, other: _Number) -> Tensor: ...
def _unique2(input: Tensor, sorted: _Bool = ..., return_inverse: _Bool = ..., return_counts: _Bool = ...) -> tuple[Tensor, Tensor, Tensor]: ...
@overload
def _unsafe_view(input: Tensor, size: Sequence[_Int]) -> Tensor: ...
@overload
def _unsafe_view(input: Tensor, *size: _Int) -> Tensor: ...
def _values(input: Tensor) -> Tensor: ...
def _weighted_log(input: Tensor, logarithm: Tensor) -> Tensor: ...
def _whole_of(input: Tensor, level: object) -> Tensor: ...
def abs(input: Tensor, *, out: Any = ...) -> Tensor:
    """The absolute value.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def abs_(input: Tensor) -> Tensor:
    """In-place version of `abs`."""
def absolute(input: Tensor, *, out: Any = ...) -> Tensor:
    """The absolute value.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def absolute_(input: Tensor) -> Tensor:
    """In-place version of `abs`."""
def acos(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse cosine, in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def acos_(input: Tensor) -> Tensor:
    """In-place version of `acos`."""
def acosh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse hyperbolic cosine.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def acosh_(input: Tensor) -> Tensor:
    """In-place version of `acosh`."""
def adaptive_avg_pool1d(input: Tensor, output_size: Sequence[_Int] | _Int) -> Tensor:
    """The means of `output_size` windows that cover 1 dimensions evenly."""
def adaptive_avg_pool2d(input: Tensor, output_size: Sequence[_Int] | _Int) -> Tensor:
    """The means of `output_size` windows that cover 2 dimensions evenly."""
def adaptive_avg_pool3d(input: Tensor, output_size: Sequence[_Int] | _Int) -> Tensor:
    """The means of `output_size` windows that cover 3 dimensions evenly."""
def adaptive_max_pool1d(input: Tensor, output_size: Sequence[_Int] | _Int) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that cover 1 dimensions evenly."""
def adaptive_max_pool2d(input: Tensor, output_size: Sequence[_Int] | _Int) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that cover 2 dimensions evenly."""
def adaptive_max_pool3d(input: Tensor, output_size: Sequence[_Int] | _Int) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that cover 3 dimensions evenly."""
@overload
def add(input: Tensor, other: Tensor, *, alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`input + alpha * other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def add(input: Tensor, other: _Number, *, alpha: _Number = ..., out: Any = ...) -> Tensor: ...
@overload
def add(input: Tensor, alpha: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def add_(input: Tensor, other: Tensor, *, alpha: _Number = ...) -> Tensor:
    """In-place version of `add`."""
@overload
def add_(input: Tensor, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
@overload
def add_(input: Tensor, alpha: _Number, other: Tensor) -> Tensor: ...
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`addmm` with the sum of a batch of products: `beta * input + alpha * (batch1 @ batch2).sum(0)`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def addbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
    """In-place version of `addbmm`."""
@overload
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ..., out: Any = ...) -> Tensor:
    """`input + value * tensor1 / tensor2`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def addcdiv(input: Tensor, value: _Number, tensor1: Tensor, tensor2: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ...) -> Tensor:
    """In-place version of `addcdiv`."""
@overload
def addcdiv_(input: Tensor, value: _Number, tensor1: Tensor, tensor2: Tensor) -> Tensor: ...
@overload
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ..., out: Any = ...) -> Tensor:
    """`input + value * tensor1 * tensor2`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def addcmul(input: Tensor, value: _Number, tensor1: Tensor, tensor2: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ...) -> Tensor:
    """In-place version of `addcmul`."""
@overload
def addcmul_(input: Tensor, value: _Number, tensor1: Tensor, tensor2: Tensor) -> Tensor: ...
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: _Number = ..., alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`beta * input + alpha * mat1 @ mat2`. With a `beta` of 0, NaN in `input` does not reach the result.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def addmm_(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
    """In-place version of `addmm`."""
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: _Number = ..., alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`addmm` for a matrix and a vector: `beta * input + alpha * mat @ vec`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def addmv_(input: Tensor, mat: Tensor, vec: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
    """In-place version of `addmv`."""
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: _Number = ..., alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`. With a `beta` of 0, NaN in `input` does not reach the result.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def addr_(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
    """In-place version of `addr`."""
def adjoint(input: Tensor) -> Tensor:
    """A conjugated view with the last two dimensions swapped."""
def affine_grid_generator(theta: Tensor, size: Sequence[_Int], align_corners: _Bool) -> Tensor:
    """The grid with which `grid_sampler` gives a result of `size`: each pixel's place, transformed by `theta`."""
def alias(input: Tensor) -> Tensor:
    """A view of the whole tensor."""
def alias_copy(input: Tensor, *, out: Any = ...) -> Tensor:
    """As `alias`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def all(input: Tensor, dim: _Int, keepdim: _Bool = ..., *, out: Any = ...) -> Tensor:
    """Whether every element over `dim` is nonzero. An empty `dim` reduces nothing.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def all(input: Tensor, dim: Sequence[_Int] | None = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def all(input: Tensor, *, out: Any = ...) -> Tensor: ...
def allclose(input: Tensor, other: Tensor, rtol: _Float = ..., atol: _Float = ..., equal_nan: _Bool = ...) -> _Bool:
    """Whether `isclose` holds everywhere."""
def alpha_dropout(input: Tensor, p: _Float, train: _Bool) -> Tensor:
    """Dropout for `selu`: it drops to that function's lowest value, and then restores mean 0 and variance 1."""
def amax(input: Tensor, dim: Sequence[_Int] | _Int = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The largest element over `dim`. Ties share the gradient.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def amin(input: Tensor, dim: Sequence[_Int] | _Int = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The smallest element over `dim`. Ties share the gradient.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def aminmax(input: Tensor, *, dim: _Int | None = ..., keepdim: _Bool = ..., out: Any = ...) -> return_types.aminmax:
    """The smallest and the largest element along `dim`, or of all.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def angle(input: Tensor, *, out: Any = ...) -> Tensor:
    """The angle from the positive real axis, in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def any(input: Tensor, dim: _Int, keepdim: _Bool = ..., *, out: Any = ...) -> Tensor:
    """Whether any element over `dim` is nonzero. An empty `dim` reduces nothing.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def any(input: Tensor, dim: Sequence[_Int] | None = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def any(input: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def arange(end: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """The numbers from `start` up to but not including `end`, `step` apart.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def arange(start: _Number, end: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def arange(start: _Number, end: _Number, step: _Number = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def arccos(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse cosine, in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def arccos_(input: Tensor) -> Tensor:
    """In-place version of `acos`."""
def arccosh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse hyperbolic cosine.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def arccosh_(input: Tensor) -> Tensor:
    """In-place version of `acosh`."""
def arcsin(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse sine, in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def arcsin_(input: Tensor) -> Tensor:
    """In-place version of `asin`."""
def arcsinh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse hyperbolic sine.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def arcsinh_(input: Tensor) -> Tensor:
    """In-place version of `asinh`."""
def arctan(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse tangent, in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def arctan2(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The angle of the point whose x is `other` and whose y is `input`, between -pi and pi.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def arctan_(input: Tensor) -> Tensor:
    """In-place version of `atan`."""
def arctanh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse hyperbolic tangent.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def arctanh_(input: Tensor) -> Tensor:
    """In-place version of `atanh`."""
def argmax(input: Tensor, dim: _Int | None = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The index of the first largest element along `dim`, or in the flattened tensor.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def argmin(input: Tensor, dim: _Int | None = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The index of the first smallest element along `dim`, or in the flattened tensor.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def argsort(input: Tensor, dim: _Int = ..., descending: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The indices that would sort the tensor along `dim`. Equal elements keep their order.

    `argsort`, which is stable whatever `stable` says.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def argsort(input: Tensor, *, stable: _Bool, dim: _Int = ..., descending: _Bool = ..., out: Any = ...) -> Tensor: ...
def argwhere(input: Tensor) -> Tensor:
    """The coordinates of the nonzero elements, one row for each."""
def as_strided(input: Tensor, size: Sequence[_Int], stride: Sequence[_Int], storage_offset: _Int | None = ...) -> Tensor:
    """A view of the tensor's storage with any shape, strides and offset that stay within it."""
def as_strided_(input: Tensor, size: Sequence[_Int], stride: Sequence[_Int], storage_offset: _Int | None = ...) -> Tensor:
    """In-place version of `as_strided`."""
def as_strided_copy(input: Tensor, size: Sequence[_Int], stride: Sequence[_Int], storage_offset: _Int | None = ..., *, out: Any = ...) -> Tensor:
    """As `as_strided`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def as_strided_scatter(input: Tensor, src: Tensor, size: Sequence[_Int], stride: Sequence[_Int], storage_offset: _Int | None = ...) -> Tensor:
    """A copy of `input`, laid out as it is, in which the view that `as_strided` would give holds `src`."""
def asin(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse sine, in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def asin_(input: Tensor) -> Tensor:
    """In-place version of `asin`."""
def asinh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse hyperbolic sine.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def asinh_(input: Tensor) -> Tensor:
    """In-place version of `asinh`."""
def atan(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse tangent, in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def atan2(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The angle of the point whose x is `other` and whose y is `input`, between -pi and pi.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def atan2_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `atan2`."""
def atan_(input: Tensor) -> Tensor:
    """In-place version of `atan`."""
def atanh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse hyperbolic tangent.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def atanh_(input: Tensor) -> Tensor:
    """In-place version of `atanh`."""
@overload
def atleast_1d(input: Tensor) -> Tensor:
    """The tensor, or a view of a scalar as a vector.

    `atleast_1d` of each tensor.
    """
@overload
def atleast_1d(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
@overload
def atleast_2d(input: Tensor) -> Tensor:
    """The tensor, or a view of a scalar or a vector as a matrix of one row.

    `atleast_2d` of each tensor.
    """
@overload
def atleast_2d(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
@overload
def atleast_3d(input: Tensor) -> Tensor:
    """The tensor, or if it has fewer than 3 dimensions a view of `atleast_2d` of it with a last one added.

    `atleast_3d` of each tensor.
    """
@overload
def atleast_3d(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
def avg_pool1d(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ..., count_include_pad: _Bool = ...) -> Tensor:
    """The mean of each window over 1 dimensions. The stride is by default the kernel's size.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `ceil_mode`: whether a last window that is cut short counts.
    """
def avg_pool2d(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ..., count_include_pad: _Bool = ..., divisor_override: _Int | None = ..., *, out: Any = ...) -> Tensor:
    """The mean of each window over 2 dimensions. The stride is by default the kernel's size.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `ceil_mode`: whether a last window that is cut short counts.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def avg_pool3d(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ..., count_include_pad: _Bool = ..., divisor_override: _Int | None = ..., *, out: Any = ...) -> Tensor:
    """The mean of each window over 3 dimensions. The stride is by default the kernel's size.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `ceil_mode`: whether a last window that is cut short counts.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`addmm` for batches of matrices: `beta * input + alpha * batch1 @ batch2`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def baddbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
    """In-place version of `baddbmm`."""
def bartlett_window(window_length: _Int, periodic: _Bool = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """A triangle, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def batch_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, training: _Bool, momentum: _Float, eps: _Float, cudnn_enabled: _Bool) -> Tensor:
    """Bring each channel to mean 0 and variance 1, then scale by `weight` and shift by `bias`.

    If `training`, the statistics are the batch's, and the running ones move towards them by `momentum`.
    Otherwise the running ones are used, and nothing is written.
    """
@overload
def bernoulli(input: Tensor, *, generator: Generator | None = ..., out: Any = ...) -> Tensor:
    """Zeros and ones, where a one has the probability that `input` holds in its place, or else `p`.

    Zeros and ones in the shape and dtype of `input`, where a one has probability `p`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def bernoulli(input: Tensor, p: _Float, *, generator: Generator | None = ..., out: Any = ...) -> Tensor: ...
@overload
def bernoulli_(input: Tensor, p: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with zeros and ones, where a one has probability `p`: a number, or a tensor that broadcasts to this one.

    Fill with zeros and ones, where each element has its own probability of a one.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
@overload
def bernoulli_(input: Tensor, p: Tensor, *, generator: Generator | None = ...) -> Tensor: ...
@overload
def bernoulli_functional(input: Tensor, p: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with zeros and ones, where a one has probability `p`: a number, or a tensor that broadcasts to this one.

    Fill with zeros and ones, where each element has its own probability of a one.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
@overload
def bernoulli_functional(input: Tensor, p: Tensor, *, generator: Generator | None = ...) -> Tensor: ...
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = ...) -> Tensor:
    """For each output feature `k`, `input1 @ weight[k] @ input2 + bias[k]`."""
def binary_cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None = ..., reduction: _Int = ...) -> Tensor:
    """The cross-entropy of two-way probabilities. Logarithms stop at -100, so the loss is finite."""
def binary_cross_entropy_with_logits(input: Tensor, target: Tensor, weight: Tensor | None = ..., pos_weight: Tensor | None = ..., reduction: _Int = ...) -> Tensor:
    """`binary_cross_entropy` of the input's `sigmoid`. `pos_weight` scales the term for positive targets."""
def bincount(input: Tensor, weights: Tensor | None = ..., minlength: _Int = ...) -> Tensor:
    """How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`."""
def binomial(count: Tensor, prob: Tensor, generator: Generator | None = ...) -> Tensor:
    """The successes in `count` trials, each of which succeeds with probability `prob`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
@overload
def bitwise_and(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input & other`, bit by bit.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def bitwise_and(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_and(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_and_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `bitwise_and`."""
@overload
def bitwise_and_(input: Tensor, other: _Number) -> Tensor: ...
@overload
def bitwise_left_shift(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input << other`. A count that is negative, or the dtype's width or more, shifts every bit out.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def bitwise_left_shift(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_left_shift(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_left_shift_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `bitwise_left_shift`."""
@overload
def bitwise_left_shift_(input: Tensor, other: _Number) -> Tensor: ...
def bitwise_not(input: Tensor, *, out: Any = ...) -> Tensor:
    """Each bit flipped; for a mask, its opposite.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def bitwise_not_(input: Tensor) -> Tensor:
    """In-place version of `bitwise_not`."""
@overload
def bitwise_or(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input | other`, bit by bit.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def bitwise_or(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_or(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_or_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `bitwise_or`."""
@overload
def bitwise_or_(input: Tensor, other: _Number) -> Tensor: ...
@overload
def bitwise_right_shift(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input >> other`. A count that is negative, or the dtype's width or more, shifts every bit out.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def bitwise_right_shift(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_right_shift(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_right_shift_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `bitwise_right_shift`."""
@overload
def bitwise_right_shift_(input: Tensor, other: _Number) -> Tensor: ...
@overload
def bitwise_xor(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input ^ other`, bit by bit.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def bitwise_xor(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_xor(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_xor_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `bitwise_xor`."""
@overload
def bitwise_xor_(input: Tensor, other: _Number) -> Tensor: ...
def blackman_window(window_length: _Int, periodic: _Bool = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """As `hann_window`, with a second harmonic that lowers the side lobes.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def block_diag(tensors: Sequence[Tensor]) -> Tensor:
    """A matrix that is zero but for the tensors, corner to corner along its diagonal. A vector is one row."""
def bmm(input: Tensor, mat2: Tensor, *, out: Any = ...) -> Tensor:
    """The products of two batches of matrices.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def broadcast_tensors(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Views of the tensors, all expanded to the shape that they broadcast to."""
@overload
def broadcast_to(input: Tensor, size: Sequence[_Int]) -> Tensor:
    """A view of the shape `size`, as `expand` gives."""
@overload
def broadcast_to(input: Tensor, *size: _Int) -> Tensor: ...
@overload
def bucketize(input: Tensor, boundaries: Tensor, *, out_int32: _Bool = ..., right: _Bool = ..., out: Any = ...) -> Tensor:
    """The bucket that each value falls in. A value on a boundary goes below it, or if `right` above.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def bucketize(input: _Number, boundaries: Tensor, *, out_int32: _Bool = ..., right: _Bool = ..., out: Any = ...) -> Tensor: ...
def cartesian_prod(tensors: Sequence[Tensor]) -> Tensor:
    """A row for each way to take one element from each vector. A lone vector is returned as it is."""
def cat(tensors: Sequence[Tensor], dim: _Int = ..., *, out: Any = ...) -> Tensor:
    """The tensors joined along `dim`, which is the only dimension in which they may differ.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cauchy(input: Tensor, median: _Float = ..., sigma: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn from a Cauchy distribution, of which half lie within `sigma` of `median`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def cauchy_(input: Tensor, median: _Float = ..., sigma: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn from a Cauchy distribution, of which half lie within `sigma` of `median`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def ccol_indices(input: Tensor) -> Tensor:
    """A view of the entry at which each column of a CSC tensor starts, and then the number of entries."""
def cdist(x1: Tensor, x2: Tensor, p: _Float = ..., compute_mode: _Int | None = ...) -> Tensor:
    """The `p`-norm distance from each row of `x1` to each row of `x2`. Leading dimensions broadcast.

    Euclidean distances among more than 25 points use a matrix product; a `compute_mode` of 1 makes
    that always so, and of 2 never.
    """
def ceil(input: Tensor, *, out: Any = ...) -> Tensor:
    """Each element rounded up.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def ceil_(input: Tensor) -> Tensor:
    """In-place version of `ceil`."""
def celu(input: Tensor, alpha: _Number = ...) -> Tensor:
    """`alpha * expm1(input / alpha)` in place of what is negative, so that the slope is continuous."""
def celu_(input: Tensor, alpha: _Number = ...) -> Tensor:
    """In-place version of `celu`."""
def chain_matmul(matrices: Sequence[Tensor], *, out: Any = ...) -> Tensor:
    """The older spelling of `linalg.multi_dot`, for one matrix or more.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def channel_shuffle(input: Tensor, groups: _Int) -> Tensor:
    """Split the channels of `(N, C, ...)` into `groups`, and interleave those."""
def cholesky(input: Tensor, upper: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The older spelling of `linalg.cholesky`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cholesky_inverse(input: Tensor, upper: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cholesky_solve(input: Tensor, input2: Tensor, upper: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The solution `X` of `A @ X = input`, where `input2` is the Cholesky factor of `A`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def chunk(input: Tensor, chunks: _Int, dim: _Int = ...) -> tuple[Tensor, ...]:
    """At most `chunks` views along `dim`, all of one size but perhaps the last."""
@overload
def clamp(input: Tensor, min: Tensor | None = ..., max: Tensor | None = ..., *, out: Any = ...) -> Tensor:
    """Each element raised to `min` and then lowered to `max`. Either may be None. NaN wins.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def clamp(input: Tensor, min: _Number | None = ..., max: _Number | None = ..., *, out: Any = ...) -> Tensor: ...
@overload
def clamp_(input: Tensor, min: Tensor | None = ..., max: Tensor | None = ...) -> Tensor:
    """In-place version of `clamp`."""
@overload
def clamp_(input: Tensor, min: _Number | None = ..., max: _Number | None = ...) -> Tensor: ...
@overload
def clamp_max(input: Tensor, max: Tensor, *, out: Any = ...) -> Tensor:
    """Each element lowered to `max`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def clamp_max(input: Tensor, max: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def clamp_max_(input: Tensor, max: Tensor) -> Tensor:
    """In-place version of `clamp_max`."""
@overload
def clamp_max_(input: Tensor, max: _Number) -> Tensor: ...
@overload
def clamp_min(input: Tensor, min: Tensor, *, out: Any = ...) -> Tensor:
    """Each element raised to `min`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def clamp_min(input: Tensor, min: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def clamp_min_(input: Tensor, min: Tensor) -> Tensor:
    """In-place version of `clamp_min`."""
@overload
def clamp_min_(input: Tensor, min: _Number) -> Tensor: ...
@overload
def clip(input: Tensor, min: Tensor | None = ..., max: Tensor | None = ..., *, out: Any = ...) -> Tensor:
    """Each element raised to `min` and then lowered to `max`. Either may be None. NaN wins.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def clip(input: Tensor, min: _Number | None = ..., max: _Number | None = ..., *, out: Any = ...) -> Tensor: ...
@overload
def clip_(input: Tensor, min: Tensor | None = ..., max: Tensor | None = ...) -> Tensor:
    """In-place version of `clamp`."""
@overload
def clip_(input: Tensor, min: _Number | None = ..., max: _Number | None = ...) -> Tensor: ...
def clone(input: Tensor, *, memory_format: formats.memory_format | None = ...) -> Tensor:
    """A copy, in the same order in memory unless `memory_format` says otherwise.

    - `memory_format`: the order of the result's dimensions in memory.
    """
def coalesce(input: Tensor) -> Tensor:
    """A COO tensor with its entries in order and its duplicates summed: itself, if it is marked so."""
def col2im(input: Tensor, output_size: Sequence[_Int] | _Int, kernel_size: Sequence[_Int] | _Int, dilation: Sequence[_Int] | _Int, padding: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int, *, out: Any = ...) -> Tensor:
    """The image whose windows are the given columns, added up where they overlap.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `dilation`: the distance between a window's elements.
    - `padding`: how many elements are added at each end of each dimension.
    - `stride`: the distance from one window to the next.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def col_indices(input: Tensor) -> Tensor:
    """A view of the column of each entry of a CSR tensor."""
def column_stack(tensors: Sequence[Tensor], *, out: Any = ...) -> Tensor:
    """The tensors joined along dimension 1, where a vector is one column.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def combinations(input: Tensor, r: _Int = ..., with_replacement: _Bool = ...) -> Tensor:
    """A row for each way to choose `r` of a vector's elements, in the order of `itertools.combinations`."""
def complex(real: Tensor, imag: Tensor, *, out: Any = ...) -> Tensor:
    """The complex numbers with these parts, which are both float32 or both float64.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def concat(tensors: Sequence[Tensor], dim: _Int = ..., *, out: Any = ...) -> Tensor:
    """The tensors joined along `dim`, which is the only dimension in which they may differ.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def concatenate(tensors: Sequence[Tensor], dim: _Int = ..., *, out: Any = ...) -> Tensor:
    """The tensors joined along `dim`, which is the only dimension in which they may differ.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def conj(input: Tensor) -> Tensor:
    """The complex conjugate, as a lazy view. A real tensor is its own."""
def conj_physical(input: Tensor, *, out: Any = ...) -> Tensor:
    """The complex conjugate, computed and not as a view. A real tensor is its own.

    The complex conjugate, written to `out`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def conj_physical_(input: Tensor) -> Tensor:
    """In-place version of `conj_physical`."""
def constant_pad_nd(input: Tensor, pad: Sequence[_Int], value: _Number = ...) -> Tensor:
    """A copy with a border of `value`. `pad` has the widths before and after, from the last dimension back.

    A negative width cuts elements off.
    """
def contiguous(input: Tensor, *, memory_format: formats.memory_format = ...) -> Tensor:
    """The tensor itself if it is contiguous in `memory_format`, and otherwise a copy that is.

    - `memory_format`: the order of the result's dimensions in memory.
    """
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., groups: _Int = ...) -> Tensor:
    """Convolution over 1 dimensions, with a weight of shape `(out_channels, in_channels / groups, *kernel_size)`.

    `padding` may be "valid", which is none, or "same", which keeps the input's size.

    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    """
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: str = ..., dilation: Sequence[_Int] | _Int = ..., groups: _Int = ...) -> Tensor: ...
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., groups: _Int = ...) -> Tensor:
    """Convolution over 2 dimensions, with a weight of shape `(out_channels, in_channels / groups, *kernel_size)`.

    `padding` may be "valid", which is none, or "same", which keeps the input's size.

    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    """
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: str = ..., dilation: Sequence[_Int] | _Int = ..., groups: _Int = ...) -> Tensor: ...
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., groups: _Int = ...) -> Tensor:
    """Convolution over 3 dimensions, with a weight of shape `(out_channels, in_channels / groups, *kernel_size)`.

    `padding` may be "valid", which is none, or "same", which keeps the input's size.

    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    """
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: str = ..., dilation: Sequence[_Int] | _Int = ..., groups: _Int = ...) -> Tensor: ...
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: _Int = ...) -> Tensor:
    """`conv1d` of an input [time, batch, channels], with a weight [width, channels in, channels out]."""
def conv_transpose1d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., output_padding: Sequence[_Int] | _Int = ..., groups: _Int = ..., dilation: Sequence[_Int] | _Int = ...) -> Tensor:
    """The adjoint of `conv1d`, with a weight of shape `(in_channels, out_channels / groups, *kernel_size)`.

    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    - `dilation`: the distance between a window's elements.
    """
def conv_transpose2d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., output_padding: Sequence[_Int] | _Int = ..., groups: _Int = ..., dilation: Sequence[_Int] | _Int = ...) -> Tensor:
    """The adjoint of `conv2d`, with a weight of shape `(in_channels, out_channels / groups, *kernel_size)`.

    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    - `dilation`: the distance between a window's elements.
    """
def conv_transpose3d(input: Tensor, weight: Tensor, bias: Tensor | None = ..., stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., output_padding: Sequence[_Int] | _Int = ..., groups: _Int = ..., dilation: Sequence[_Int] | _Int = ...) -> Tensor:
    """The adjoint of `conv3d`, with a weight of shape `(in_channels, out_channels / groups, *kernel_size)`.

    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    - `dilation`: the distance between a window's elements.
    """
def convolution(input: Tensor, weight: Tensor, bias: Tensor | None, stride: Sequence[_Int], padding: Sequence[_Int], dilation: Sequence[_Int], transposed: _Bool, output_padding: Sequence[_Int], groups: _Int) -> Tensor:
    """The cross-correlation of a batch with the filters in `weight`, or if `transposed` its adjoint, plus `bias`.

    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `groups`: the number of equal groups into which the channels are split, each with its own filters.
    """
def copy(input: Tensor, src: Tensor, non_blocking: _Bool = ...) -> Tensor:
    """Write `src`, broadcast and converted, over the elements."""
def copy_(input: Tensor, src: Tensor, non_blocking: _Bool = ...) -> Tensor:
    """Write `src`, broadcast and converted, over the elements."""
@overload
def copysign(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The magnitude of `input` with the sign of `other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def copysign(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def copysign_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `copysign`."""
@overload
def copysign_(input: Tensor, other: _Number) -> Tensor: ...
def corrcoef(input: Tensor) -> Tensor:
    """Pearson's correlation coefficients of the variables in the rows."""
def cos(input: Tensor, *, out: Any = ...) -> Tensor:
    """The cosine of an angle in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cos_(input: Tensor) -> Tensor:
    """In-place version of `cos`."""
def cosh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The hyperbolic cosine.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cosh_(input: Tensor) -> Tensor:
    """In-place version of `cosh`."""
def cosine_embedding_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: _Float = ..., reduction: _Int = ...) -> Tensor:
    """1 less the cosine of each pair whose target is 1, and its excess over `margin` for each whose target is -1."""
def cosine_similarity(x1: Tensor, x2: Tensor, dim: _Int = ..., eps: _Float = ...) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`."""
@overload
def count_nonzero(input: Tensor, dim: _Int | None = ..., *, out: Any = ...) -> Tensor:
    """How many elements over `dim`, or in all, are nonzero.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def count_nonzero(input: Tensor, dim: Sequence[_Int], *, out: Any = ...) -> Tensor: ...
@overload
def count_nonzero(input: Tensor, *dim: _Int, out: Any = ...) -> Tensor: ...
def cov(input: Tensor, *, correction: _Int = ..., fweights: Tensor | None = ..., aweights: Tensor | None = ...) -> Tensor:
    """The covariance matrix of the variables in the rows.

    `fweights` counts how often each observation occurred, and `aweights` says how much each matters.
    """
def cross(input: Tensor, other: Tensor, dim: _Int | None = ..., *, out: Any = ...) -> Tensor:
    """`linalg.cross`, but by default along the first dimension of length 3.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cross_entropy_loss(input: Tensor, target: Tensor, weight: Tensor | None = ..., reduction: _Int = ..., ignore_index: _Int = ..., label_smoothing: _Float = ...) -> Tensor:
    """The cross-entropy of logits with class indices, or with probabilities of the same shape."""
def crow_indices(input: Tensor) -> Tensor:
    """A view of the entry at which each row of a CSR tensor starts, and then the number of entries."""
def ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Tensor | None = ..., target_lengths: Tensor | None = ..., blank: _Int = ..., reduction: _Int = ..., zero_infinity: _Bool = ...) -> Tensor:
    """Minus the log-probability of each transcript, for scores [T, N, C] or [T, C], or a ragged batch [N, T, C]."""
def cummax(input: Tensor, dim: _Int, *, out: Any = ...) -> return_types.cummax:
    """The largest element so far along `dim`, and the last index at which it occurred.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cummin(input: Tensor, dim: _Int, *, out: Any = ...) -> return_types.cummin:
    """The smallest element so far along `dim`, and the last index at which it occurred.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cumprod(input: Tensor, dim: _Int, *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The running product along `dim`. Integers and masks are multiplied as int64.

    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cumprod_(input: Tensor, dim: _Int, *, dtype: DType | None = ...) -> Tensor:
    """In-place version of `cumprod`.

    - `dtype`: the dtype of the result.
    """
def cumsum(input: Tensor, dim: _Int, *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The running sum along `dim`. Integers and masks are summed as int64.

    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def cumsum_(input: Tensor, dim: _Int, *, dtype: DType | None = ...) -> Tensor:
    """In-place version of `cumsum`.

    - `dtype`: the dtype of the result.
    """
@overload
def cumulative_trapezoid(y: Tensor, x: Tensor, *, dim: _Int = ...) -> Tensor:
    """As `trapezoid`, up to each sample after the first."""
@overload
def cumulative_trapezoid(y: Tensor, *, dx: _Number = ..., dim: _Int = ...) -> Tensor: ...
def deg2rad(input: Tensor, *, out: Any = ...) -> Tensor:
    """Degrees as radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def deg2rad_(input: Tensor) -> Tensor:
    """In-place version of `deg2rad`."""
def dense_dim(input: Tensor) -> _Int:
    """The number of trailing dimensions that are stored in full."""
def det(input: Tensor) -> Tensor:
    """The determinant of each matrix, as `linalg.det`."""
def detach(input: Tensor) -> Tensor:
    """The same elements with no history. Writes to either still count in the version of both."""
def detach_(input: Tensor) -> Tensor:
    """Drop the tensor's history and its tangents, in place."""
def detach_copy(input: Tensor, *, out: Any = ...) -> Tensor:
    """As `detach`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def diag(input: Tensor, diagonal: _Int = ..., *, out: Any = ...) -> Tensor:
    """For a vector, a square matrix with it on `diagonal`. For a matrix, a copy of that diagonal.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def diag_embed(input: Tensor, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ...) -> Tensor:
    """Square matrices in the dimensions `dim1` and `dim2`, which are zero but for the last dimension on a diagonal."""
def diagflat(input: Tensor, offset: _Int = ...) -> Tensor:
    """A square matrix that is zero but for all the elements of `input` on a diagonal."""
def diagonal(input: Tensor, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ...) -> Tensor:
    """A view of a diagonal of the planes `dim1` by `dim2`, `offset` above the main one, as a last dimension."""
def diagonal_copy(input: Tensor, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ..., *, out: Any = ...) -> Tensor:
    """As `diagonal`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def diagonal_scatter(input: Tensor, src: Tensor, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ..., *, out: Any = ...) -> Tensor:
    """A copy of `input` in which the view that `diagonal` would give holds `src`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def diff(input: Tensor, n: _Int = ..., dim: _Int = ..., prepend: Tensor | None = ..., append: Tensor | None = ..., *, out: Any = ...) -> Tensor:
    """The differences between neighbours along `dim`, taken `n` times, after joining on `prepend` and `append`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def digamma(input: Tensor, *, out: Any = ...) -> Tensor:
    """The derivative of `lgamma`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def digamma_(input: Tensor) -> Tensor:
    """In-place version of `digamma`."""
def dist(input: Tensor, other: Tensor, p: _Number = ...) -> Tensor:
    """The `p`-norm of `input - other`."""
@overload
def div(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input / other`, or with a `rounding_mode` of "trunc" or "floor" that quotient rounded.

    `input / other`, rounded towards zero if `rounding_mode` is "trunc" and down if it is "floor".

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def div(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def div(input: Tensor, other: Tensor, *, rounding_mode: str | None = ..., out: Any = ...) -> Tensor: ...
@overload
def div(input: Tensor, other: _Number, *, rounding_mode: str | None = ..., out: Any = ...) -> Tensor: ...
@overload
def div_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `div`."""
@overload
def div_(input: Tensor, other: _Number) -> Tensor: ...
@overload
def div_(input: Tensor, other: Tensor, *, rounding_mode: str | None = ...) -> Tensor: ...
@overload
def div_(input: Tensor, other: _Number, *, rounding_mode: str | None = ...) -> Tensor: ...
@overload
def divide(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input / other`, or with a `rounding_mode` of "trunc" or "floor" that quotient rounded.

    `input / other`, rounded towards zero if `rounding_mode` is "trunc" and down if it is "floor".

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def divide(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def divide(input: Tensor, other: Tensor, *, rounding_mode: str | None = ..., out: Any = ...) -> Tensor: ...
@overload
def divide(input: Tensor, other: _Number, *, rounding_mode: str | None = ..., out: Any = ...) -> Tensor: ...
def dot(input: Tensor, tensor: Tensor, *, out: Any = ...) -> Tensor:
    """The sum of the products of two vectors' elements. Neither is conjugated.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def dropout(input: Tensor, p: _Float, train: _Bool) -> Tensor:
    """If `train`, zero each element with probability `p` and scale the others by 1 / (1 - p)."""
def dropout_(input: Tensor, p: _Float, train: _Bool) -> Tensor:
    """In-place version of `dropout`."""
def dsmm(input: Tensor, mat2: Tensor, *, out: Any = ...) -> Tensor:
    """The product of two matrices.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def dsplit(input: Tensor, sections: _Int) -> tuple[Tensor, ...]:
    """Views along dimension 2: that many of equal size, or those between the given indices."""
@overload
def dsplit(input: Tensor, indices: Sequence[_Int]) -> tuple[Tensor, ...]: ...
@overload
def dsplit(input: Tensor, *indices: _Int) -> tuple[Tensor, ...]: ...
def dstack(tensors: Sequence[Tensor], *, out: Any = ...) -> Tensor:
    """The tensors joined along dimension 2, which `atleast_3d` gives to those that lack it.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def einsum(equation: str, tensors: Sequence[Tensor], *, path: Sequence[_Int] | None = ...) -> Tensor:
    """The sum of products that `equation` describes, such as "bij,bjk->bik".

    Operands are contracted two at a time, the cheapest pair first. `path` may list the pairs instead,
    by their places among the operands that remain; each product takes the last place.
    """
def elu(input: Tensor, alpha: _Number = ..., scale: _Number = ..., input_scale: _Number = ..., *, out: Any = ...) -> Tensor:
    """`alpha * expm1(input * input_scale)` in place of what is negative, and then all scaled by `scale`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def elu_(input: Tensor, alpha: _Number = ..., scale: _Number = ..., input_scale: _Number = ...) -> Tensor:
    """In-place version of `elu`."""
def embedding(weight: Tensor, indices: Tensor, padding_idx: _Int = ..., scale_grad_by_freq: _Bool = ..., sparse: _Bool = ...) -> Tensor:
    """The rows of `weight` that `indices` name. The row `padding_idx` gets no gradient."""
@overload
def embedding_bag(weight: Tensor, indices: Tensor, offsets: Tensor, scale_grad_by_freq: _Bool = ..., mode: _Int = ..., sparse: _Bool = ..., per_sample_weights: Tensor | None = ..., include_last_offset: _Bool = ...) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The sum, mean or maximum (`mode` 0, 1, 2) of the rows in each bag, which starts at its offset in `indices`.

    The other results are the bag of each index, the bags' sizes, and for the maximum the rows that it came from.
    """
@overload
def embedding_bag(weight: Tensor, indices: Tensor, offsets: Tensor, scale_grad_by_freq: _Bool, mode: _Int, sparse: _Bool, per_sample_weights: Tensor | None, include_last_offset: _Bool, padding_idx: _Int | None) -> tuple[Tensor, Tensor, Tensor, Tensor]: ...
def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: _Float, norm_type: _Float) -> Tensor:
    """Shrink the rows that `indices` name to a norm of `max_norm`, if they are longer."""
@overload
def empty(size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """A tensor whose elements are whatever its memory held.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def empty(*size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def empty_like(input: Tensor, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """An uninitialised tensor with the shape of `input`, and by default its dtype and order in memory.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def empty_permuted(size: Sequence[_Int], physical_layout: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """As `empty`, with the dimensions in memory in the order `physical_layout`, from the outermost.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def empty_strided(size: Sequence[_Int], stride: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """A tensor whose elements are whatever its memory held.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def eq(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input == other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def eq(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def eq_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `eq`."""
@overload
def eq_(input: Tensor, other: _Number) -> Tensor: ...
def equal(input: Tensor, other: Tensor) -> _Bool:
    """Whether two tensors have the same shape and elements."""
def erf(input: Tensor, *, out: Any = ...) -> Tensor:
    """The error function.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def erf_(input: Tensor) -> Tensor:
    """In-place version of `erf`."""
def erfc(input: Tensor, *, out: Any = ...) -> Tensor:
    """`1 - erf(input)`, accurate where it is small.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def erfc_(input: Tensor) -> Tensor:
    """In-place version of `erfc`."""
def erfinv(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse of the error function.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def erfinv_(input: Tensor) -> Tensor:
    """In-place version of `erfinv`."""
def exp(input: Tensor, *, out: Any = ...) -> Tensor:
    """e to the power of each element.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def exp2(input: Tensor, *, out: Any = ...) -> Tensor:
    """2 to the power of each element.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def exp2_(input: Tensor) -> Tensor:
    """In-place version of `exp2`."""
def exp_(input: Tensor) -> Tensor:
    """In-place version of `exp`."""
@overload
def expand(input: Tensor, size: Sequence[_Int], *, implicit: _Bool = ...) -> Tensor:
    """A view in which dimensions of size 1, and new leading ones, repeat. A size of -1 stays as it is."""
@overload
def expand(input: Tensor, *size: _Int, implicit: _Bool = ...) -> Tensor: ...
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand` to the shape of `other`."""
@overload
def expand_copy(input: Tensor, size: Sequence[_Int], *, implicit: _Bool = ..., out: Any = ...) -> Tensor:
    """As `expand`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def expand_copy(input: Tensor, *size: _Int, implicit: _Bool = ..., out: Any = ...) -> Tensor: ...
def expm1(input: Tensor, *, out: Any = ...) -> Tensor:
    """`exp(input) - 1`, accurate near zero.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def expm1_(input: Tensor) -> Tensor:
    """In-place version of `expm1`."""
def exponential(input: Tensor, lambd: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn from the exponential distribution of rate `lambd`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def exponential_(input: Tensor, lambd: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn from the exponential distribution of rate `lambd`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
@overload
def eye(n: _Int, m: _Int, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """A matrix of `n` rows and `m` columns, by default square, with ones on its diagonal and zeros elsewhere.

    The identity matrix.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def eye(n: _Int, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def fake_quantize_per_channel_affine(input: Tensor, scale: Tensor, zero_point: Tensor, axis: _Int, quant_min: _Int, quant_max: _Int) -> Tensor:
    """`fake_quantize_per_tensor_affine`, with a scale and a zero point for each slice along `axis`."""
@overload
def fake_quantize_per_tensor_affine(input: Tensor, scale: Tensor, zero_point: Tensor, quant_min: _Int, quant_max: _Int) -> Tensor:
    """The nearest `(level - zero_point) * scale` for a whole level in the range. Outside it the gradient is zero."""
@overload
def fake_quantize_per_tensor_affine(input: Tensor, scale: _Float, zero_point: _Int, quant_min: _Int, quant_max: _Int) -> Tensor: ...
def feature_alpha_dropout(input: Tensor, p: _Float, train: _Bool) -> Tensor:
    """As `alpha_dropout`, for whole channels of an input [N, C, ...]."""
def feature_dropout(input: Tensor, p: _Float, train: _Bool) -> Tensor:
    """As `dropout`, for whole channels of an input [N, C, ...]."""
def feature_dropout_(input: Tensor, p: _Float, train: _Bool) -> Tensor:
    """In-place version of `feature_dropout`."""
def fft_fft(input: Tensor, n: _Int | None = ..., dim: _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """The discrete Fourier transform along `dim`, of the signal cut short or padded with zeros to `n` points.

    `norm` names the direction that is divided by the number of points: "backward", the default, or
    "forward". With "ortho" both are divided by its square root.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_fft2(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`fftn`, by default over the last two dimensions.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_fftfreq(n: _Int, d: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """The frequencies of `fft` for `n` points that are `d` apart: zero, the positive ones, then the negative ones.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_fftn(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int | None = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`fft` along each of `dim`, with the lengths `s`, in which -1 keeps a size.

    By default `dim` is the last `len(s)` dimensions, or without `s` all of them.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_fftshift(input: Tensor, dim: Sequence[_Int] | _Int | None = ...) -> Tensor:
    """A spectrum with its frequencies in rising order along each of `dim`, by default all: zero is in the middle."""
def fft_hfft(input: Tensor, n: _Int | None = ..., dim: _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`fft` of a Hermitian signal of `n` points, given by its first half. The result is real.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_hfft2(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`hfftn`, by default over the last two dimensions.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_hfftn(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int | None = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`fftn` of a Hermitian signal of the lengths `s`, given by its first half along the last of `dim`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_ifft(input: Tensor, n: _Int | None = ..., dim: _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """The inverse of `fft` with the same `norm`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_ifft2(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`ifftn`, by default over the last two dimensions.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_ifftn(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int | None = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """The inverse of `fftn` with the same `norm`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_ifftshift(input: Tensor, dim: Sequence[_Int] | _Int | None = ...) -> Tensor:
    """The inverse of `fftshift`."""
def fft_ihfft(input: Tensor, n: _Int | None = ..., dim: _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """The inverse of `hfft`: the first half of the Hermitian signal that has this real spectrum.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_ihfft2(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`ihfftn`, by default over the last two dimensions.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_ihfftn(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int | None = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """The inverse of `hfftn` with the same `norm`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_irfft(input: Tensor, n: _Int | None = ..., dim: _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """The inverse of `rfft`: a real signal of `n` points. The default is even, so give `n` for an odd length.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_irfft2(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`irfftn`, by default over the last two dimensions.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_irfftn(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int | None = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """The inverse of `rfftn`: a real signal of the lengths `s`. By default the last of them is even.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_rfft(input: Tensor, n: _Int | None = ..., dim: _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`fft` of a real signal, at the first `n // 2 + 1` frequencies. The others are their conjugates.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_rfft2(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`rfftn`, by default over the last two dimensions.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_rfftfreq(n: _Int, d: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """The frequencies of `rfft` for `n` points that are `d` apart.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fft_rfftn(input: Tensor, s: Sequence[_Int] | _Int | None = ..., dim: Sequence[_Int] | _Int | None = ..., norm: str | None = ..., *, out: Any = ...) -> Tensor:
    """`fftn` of a real signal, without the negative frequencies of the last of `dim`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def fill(input: Tensor, value: _Number) -> Tensor:
    """Set every element to `value`."""
@overload
def fill(input: Tensor, value: Tensor) -> Tensor: ...
@overload
def fill_(input: Tensor, value: _Number) -> Tensor:
    """Set every element to `value`."""
@overload
def fill_(input: Tensor, value: Tensor) -> Tensor: ...
def fill_diagonal_(input: Tensor, fill_value: _Number, wrap: _Bool = ...) -> Tensor:
    """Fill the elements whose indices are all equal. With `wrap`, a tall matrix skips a row and starts again."""
def fix(input: Tensor, *, out: Any = ...) -> Tensor:
    """Each element rounded towards zero.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fix_(input: Tensor) -> Tensor:
    """In-place version of `trunc`."""
def flatten(input: Tensor, start_dim: _Int = ..., end_dim: _Int = ...) -> Tensor:
    """`reshape` with the dimensions from `start_dim` to `end_dim` merged."""
@overload
def flip(input: Tensor, dims: Sequence[_Int]) -> Tensor:
    """A copy with the order of the elements reversed along each of `dims`."""
@overload
def flip(input: Tensor, *dims: _Int) -> Tensor: ...
def fliplr(input: Tensor) -> Tensor:
    """A copy with the columns in reverse order: `flip` along dimension 1."""
def flipud(input: Tensor) -> Tensor:
    """A copy with the rows in reverse order: `flip` along dimension 0."""
@overload
def float_power(input: Tensor, exponent: Tensor, *, out: Any = ...) -> Tensor:
    """`pow` in float64, or in complex128 if either operand is complex.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def float_power(input: Tensor, exponent: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def float_power(input: _Number, exponent: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def float_power_(input: Tensor, exponent: Tensor) -> Tensor:
    """In-place version of `float_power`, for a tensor that has its dtype already."""
@overload
def float_power_(input: Tensor, exponent: _Number) -> Tensor: ...
def floor(input: Tensor, *, out: Any = ...) -> Tensor:
    """Each element rounded down.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def floor_(input: Tensor) -> Tensor:
    """In-place version of `floor`."""
@overload
def floor_divide(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input // other`: the exact quotient, rounded down.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def floor_divide(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def floor_divide_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `floor_divide`."""
@overload
def floor_divide_(input: Tensor, other: _Number) -> Tensor: ...
def fmax(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The larger of each pair. NaN loses.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def fmin(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The smaller of each pair. NaN loses.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def fmod(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The remainder that has the sign of `input`, as in C.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def fmod(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def fmod_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `fmod`."""
@overload
def fmod_(input: Tensor, other: _Number) -> Tensor: ...
def frac(input: Tensor, *, out: Any = ...) -> Tensor:
    """The fractional part, which has the sign of `input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def frac_(input: Tensor) -> Tensor:
    """In-place version of `frac`."""
def fractional_max_pool2d(input: Tensor, kernel_size: Sequence[_Int] | _Int, output_size: Sequence[_Int] | _Int, random_samples: Tensor) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that `random_samples` [N, C, 2] place in each channel.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    """
def fractional_max_pool3d(input: Tensor, kernel_size: Sequence[_Int] | _Int, output_size: Sequence[_Int] | _Int, random_samples: Tensor) -> tuple[Tensor, Tensor]:
    """The maxima, and their indices, of `output_size` windows that `random_samples` [N, C, 3] place in each channel.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    """
def frexp(input: Tensor, *, out: Any = ...) -> return_types.frexp:
    """A mantissa whose size is in [0.5, 1), and an int32 exponent, of which `ldexp` gives the input back.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def full(size: Sequence[_Int], fill_value: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """A tensor that holds `fill_value`, and by default has its dtype.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def full_like(input: Tensor, fill_value: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """A tensor that holds `fill_value`, with the shape of `input`, and by default its dtype and order in memory.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def gather(input: Tensor, dim: _Int, index: Tensor, *, sparse_grad: _Bool = ..., out: Any = ...) -> Tensor:
    """The elements that `index` names along `dim`: for `dim=0`, `input[index[i][j]][j]`. The gradient is dense.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def gcd(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The greatest common divisor, which is zero for two zeros.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def gcd_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `gcd`."""
@overload
def ge(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input >= other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def ge(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def ge_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `ge`."""
@overload
def ge_(input: Tensor, other: _Number) -> Tensor: ...
def gelu(input: Tensor, *, approximate: str = ..., out: Any = ...) -> Tensor:
    """The Gaussian error linear unit, exactly or with `approximate="tanh"`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def gelu_(input: Tensor, *, approximate: str = ...) -> Tensor:
    """In-place version of `gelu`."""
def gelu_backward(grad_output: Tensor, input: Tensor, *, approximate: str = ...) -> Tensor:
    """The gradient of `gelu`."""
def geometric(input: Tensor, p: _Float, *, generator: Generator | None = ...) -> Tensor:
    """Fill with the numbers of trials up to the first success, which each has with probability `p`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def geometric_(input: Tensor, p: _Float, *, generator: Generator | None = ...) -> Tensor:
    """Fill with the numbers of trials up to the first success, which each has with probability `p`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def geqrf(input: Tensor, *, out: Any = ...) -> return_types.geqrf:
    """The QR factorization, packed: `R` in the upper triangle, and below it the reflections that `tau` scales.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def ger(input: Tensor, vec2: Tensor, *, out: Any = ...) -> Tensor:
    """The matrix of the products of each element of one vector with each of another.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def glu(input: Tensor, dim: _Int = ..., *, out: Any = ...) -> Tensor:
    """The gated linear unit: the first half along `dim`, times the `sigmoid` of the second.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def gradient(input: Tensor, *, spacing: Sequence[Tensor], dim: Sequence[_Int] | _Int | None = ..., edge_order: _Int = ...) -> tuple[Tensor, ...]:
    """Estimates of the derivative along each of `dim`, by central differences, and at the ends of order `edge_order`.

    `spacing` is the distance between samples, or has for each dimension that distance or the samples' coordinates.
    """
@overload
def gradient(input: Tensor, *, spacing: _Number | None = ..., dim: Sequence[_Int] | _Int | None = ..., edge_order: _Int = ...) -> tuple[Tensor, ...]: ...
@overload
def gradient(input: Tensor, *, spacing: Sequence[_Float], dim: Sequence[_Int] | _Int | None = ..., edge_order: _Int = ...) -> tuple[Tensor, ...]: ...
@overload
def greater(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input > other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def greater(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def greater_equal(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input >= other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def greater_equal(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
def grid_sampler(input: Tensor, grid: Tensor, interpolation_mode: _Int, padding_mode: _Int, align_corners: _Bool) -> Tensor:
    """The input at the points in `grid`, whose coordinates run from -1 to 1, the last dimension's first.

    Interpolation is linear (0), nearest (1) or cubic (2). Padding is zeros (0), border (1) or reflection (2).
    """
def grid_sampler_2d(input: Tensor, grid: Tensor, interpolation_mode: _Int, padding_mode: _Int, align_corners: _Bool) -> Tensor:
    """The input at the points in `grid`, whose coordinates run from -1 to 1, the last dimension's first.

    Interpolation is linear (0), nearest (1) or cubic (2). Padding is zeros (0), border (1) or reflection (2).
    """
def grid_sampler_3d(input: Tensor, grid: Tensor, interpolation_mode: _Int, padding_mode: _Int, align_corners: _Bool) -> Tensor:
    """The input at the points in `grid`, whose coordinates run from -1 to 1, the last dimension's first.

    Interpolation is linear (0), nearest (1) or cubic (2). Padding is zeros (0), border (1) or reflection (2).
    """
def group_norm(input: Tensor, num_groups: _Int, weight: Tensor | None = ..., bias: Tensor | None = ..., eps: _Float = ..., cudnn_enabled: _Bool = ...) -> Tensor:
    """Bring each sample's groups of channels to mean 0 and variance 1, then scale and shift each channel."""
def gru_cell(input: Tensor, hx: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = ..., b_hh: Tensor | None = ...) -> Tensor:
    """One step of `nn.GRUCell` with these weights, for a batch."""
@overload
def gt(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input > other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def gt(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def gt_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `gt`."""
@overload
def gt_(input: Tensor, other: _Number) -> Tensor: ...
def hamming_window(window_length: _Int, periodic: _Bool = ..., alpha: _Float = ..., beta: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """One period of `alpha - beta * cos`. Unless `periodic` is False, the last point is left off.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def hann_window(window_length: _Int, periodic: _Bool, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """One period of a raised cosine, from 0 up to 1 and back. Unless `periodic` is False, the last 0 is left off.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def hann_window(window_length: _Int, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
def hardshrink(input: Tensor, lambd: _Number = ..., *, out: Any = ...) -> Tensor:
    """Zero in place of what is within `lambd` of it.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def hardshrink_backward(grad_out: Tensor, input: Tensor, lambd: _Number) -> Tensor:
    """The gradient of `hardshrink` and of `softshrink`."""
def hardsigmoid(input: Tensor, *, out: Any = ...) -> Tensor:
    """A ramp from 0 to 1, between -3 and 3.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def hardsigmoid_(input: Tensor) -> Tensor:
    """In-place version of `hardsigmoid`."""
def hardsigmoid_backward(grad_output: Tensor, input: Tensor) -> Tensor:
    """The gradient of `hardsigmoid`."""
def hardswish(input: Tensor, *, out: Any = ...) -> Tensor:
    """`input * hardsigmoid(input)`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def hardswish_(input: Tensor) -> Tensor:
    """In-place version of `hardswish`."""
def hardswish_backward(grad_output: Tensor, input: Tensor) -> Tensor:
    """The gradient of `hardswish`."""
def hardtanh(input: Tensor, min_val: _Number = ..., max_val: _Number = ..., *, out: Any = ...) -> Tensor:
    """The input, kept between `min_val` and `max_val`. Unlike `clamp`, it has no gradient at the bounds.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def hardtanh_(input: Tensor, min_val: _Number = ..., max_val: _Number = ...) -> Tensor:
    """In-place version of `hardtanh`."""
def hardtanh_backward(grad_output: Tensor, input: Tensor, min_val: _Number, max_val: _Number) -> Tensor:
    """The gradient where the input is strictly between the bounds, and zero elsewhere."""
def hash_tensor(input: Tensor, dim: Sequence[_Int] | _Int = ..., *, keepdim: _Bool = ..., mode: _Int = ..., out: Any = ...) -> Tensor:
    """The exclusive or, over `dim`, of the elements' bits as float64 or int64.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def heaviside(input: Tensor, values: Tensor, *, out: Any = ...) -> Tensor:
    """The step function: 0 below zero, 1 above it, and `values` at it.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def heaviside_(input: Tensor, values: Tensor) -> Tensor:
    """In-place version of `heaviside`."""
def hinge_embedding_loss(input: Tensor, target: Tensor, margin: _Float = ..., reduction: _Int = ...) -> Tensor:
    """Each distance whose target is 1, and how far each whose target is -1 falls short of `margin`."""
def histc(input: Tensor, bins: _Int = ..., min: _Number = ..., max: _Number = ..., *, out: Any = ...) -> Tensor:
    """How many elements fall in each of `bins` equal bins from `min` to `max`.

    If those are equal, the bins span the data.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def histogram(input: Tensor, bins: _Int = ..., *, range: Sequence[_Float] | None = ..., weight: Tensor | None = ..., density: _Bool = ..., out: Any = ...) -> return_types.histogram:
    """The count or `weight` of the elements in each bin, or their `density`, and the bins' edges.

    `bins` is the edges, or a number of equal bins over `range`, which by default spans the data.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def histogram(input: Tensor, bins: Tensor, *, weight: Tensor | None = ..., density: _Bool = ..., out: Any = ...) -> return_types.histogram: ...
@overload
def histogramdd(input: Tensor, bins: Sequence[Tensor], range: Sequence[_Float] | None = ..., weight: Tensor | None = ..., density: _Bool = ...) -> return_types.histogramdd:
    """`histogram` of points [..., N]. Each dimension has its own `bins`, and two numbers in `range`."""
@overload
def histogramdd(input: Tensor, bins: Sequence[_Int] | _Int, range: Sequence[_Float] | None = ..., weight: Tensor | None = ..., density: _Bool = ...) -> return_types.histogramdd: ...
@overload
def hsplit(input: Tensor, sections: _Int) -> tuple[Tensor, ...]:
    """Views of groups of columns, or of parts of a vector: that many of equal size, or those between the indices."""
@overload
def hsplit(input: Tensor, indices: Sequence[_Int]) -> tuple[Tensor, ...]: ...
@overload
def hsplit(input: Tensor, *indices: _Int) -> tuple[Tensor, ...]: ...
def hstack(tensors: Sequence[Tensor], *, out: Any = ...) -> Tensor:
    """The tensors joined side by side: along dimension 1, or end to end if they are vectors.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def huber_loss(input: Tensor, target: Tensor, reduction: _Int = ..., delta: _Float = ...) -> Tensor:
    """Half the squared error up to `delta`, and a straight line of slope `delta` from there."""
def hypot(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`sqrt(input**2 + other**2)`, with no overflow on the way.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def hypot_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `hypot`."""
def i0(input: Tensor, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the first kind, of order 0.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def i0_(input: Tensor) -> Tensor:
    """In-place version of `i0`."""
def igamma(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The regularized lower incomplete gamma function: the CDF at `other` of a gamma distribution of shape `input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def igamma_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `igamma`."""
def igammac(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`1 - igamma(input, other)`, accurate where it is small.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def igammac_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `igammac`."""
def im2col(input: Tensor, kernel_size: Sequence[_Int] | _Int, dilation: Sequence[_Int] | _Int, padding: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int, *, out: Any = ...) -> Tensor:
    """Each window of an image, with all its channels, as a column.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `dilation`: the distance between a window's elements.
    - `padding`: how many elements are added at each end of each dimension.
    - `stride`: the distance from one window to the next.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def imag(input: Tensor) -> Tensor:
    """A view of the imaginary part of a complex tensor."""
def index(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """The elements that `input[indices]` picks. None leaves a dimension whole."""
def index_add(input: Tensor, dim: _Int, index: Tensor, source: Tensor, *, alpha: _Number = ..., out: Any = ...) -> Tensor:
    """Add the slices of `source`, times `alpha`, to those that `index` names along `dim`. An index may repeat.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def index_add_(input: Tensor, dim: _Int, index: Tensor, source: Tensor, *, alpha: _Number = ...) -> Tensor:
    """Add the slices of `source`, times `alpha`, to those that `index` names along `dim`. An index may repeat."""
def index_copy(input: Tensor, dim: _Int, index: Tensor, source: Tensor, *, out: Any = ...) -> Tensor:
    """Write the slices of `source` over those that `index` names along `dim`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def index_copy_(input: Tensor, dim: _Int, index: Tensor, source: Tensor) -> Tensor:
    """Write the slices of `source` over those that `index` names along `dim`."""
@overload
def index_fill(input: Tensor, dim: _Int, index: Tensor, value: _Number) -> Tensor:
    """Fill the slices that `index` names along `dim` with `value`. Negative indices count from the end.

    Fill the slices that `index` names along `dim` with `value`.
    """
@overload
def index_fill(input: Tensor, dim: _Int, index: Tensor, value: Tensor) -> Tensor: ...
@overload
def index_fill_(input: Tensor, dim: _Int, index: Tensor, value: _Number) -> Tensor:
    """Fill the slices that `index` names along `dim` with `value`. Negative indices count from the end.

    Fill the slices that `index` names along `dim` with `value`.
    """
@overload
def index_fill_(input: Tensor, dim: _Int, index: Tensor, value: Tensor) -> Tensor: ...
def index_put(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: _Bool = ...) -> Tensor:
    """A copy with `values` written, or with `accumulate` added, at `indices`."""
def index_put_(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: _Bool = ...) -> Tensor:
    """Write `values`, or with `accumulate` add them, at `indices`."""
def index_reduce(input: Tensor, dim: _Int, index: Tensor, source: Tensor, reduce: str, *, include_self: _Bool = ..., out: Any = ...) -> Tensor:
    """As `index_add`, combining by "prod", "mean", "amax" or "amin". Unless `include_self`, old values take no part.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def index_reduce_(input: Tensor, dim: _Int, index: Tensor, source: Tensor, reduce: str, *, include_self: _Bool = ...) -> Tensor:
    """In-place version of `index_reduce`."""
def index_select(input: Tensor, dim: _Int, index: Tensor, *, out: Any = ...) -> Tensor:
    """The slices along `dim` that `index` names, in its order.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def indices(input: Tensor) -> Tensor:
    """A view of a coalesced COO tensor's indices."""
def inner(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The sum of products over the last dimension of each. If either has no dimensions, the plain product.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def instance_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, use_input_stats: _Bool, momentum: _Float, eps: _Float, cudnn_enabled: _Bool) -> Tensor:
    """As `batch_norm`, with statistics of its own for each sample. The running ones follow their mean."""
def inverse(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse of each matrix, as `linalg.inv`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def is_coalesced(input: Tensor) -> _Bool:
    """Whether a COO tensor is known to have its entries in order, and no duplicates."""
def is_nonzero(input: Tensor) -> _Bool:
    """Whether the only element is not zero."""
def isclose(input: Tensor, other: Tensor, rtol: _Float = ..., atol: _Float = ..., equal_nan: _Bool = ...) -> Tensor:
    """Where `abs(input - other) <= atol + rtol * abs(other)`. What is not finite is close only to its equal."""
def isfinite(input: Tensor) -> Tensor:
    """Where `input` is neither infinite nor NaN, as a mask."""
@overload
def isin(elements: Tensor, test_elements: Tensor, *, assume_unique: _Bool = ..., invert: _Bool = ..., out: Any = ...) -> Tensor:
    """Whether each of `elements` is among `test_elements`, or with `invert` is not. NaN never is.

    Whether each of `elements` is `test_element`.

    Whether `element` is among `test_elements`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def isin(elements: Tensor, test_element: _Number, *, assume_unique: _Bool = ..., invert: _Bool = ..., out: Any = ...) -> Tensor: ...
@overload
def isin(element: _Number, test_elements: Tensor, *, assume_unique: _Bool = ..., invert: _Bool = ..., out: Any = ...) -> Tensor: ...
def isinf(input: Tensor) -> Tensor:
    """Where `input` is infinite, in either part if it is complex, as a mask."""
def isnan(input: Tensor) -> Tensor:
    """Where `input` is NaN, in either part if it is complex, as a mask."""
def isneginf(input: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input` is negative infinity, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def isposinf(input: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input` is positive infinity, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def isreal(input: Tensor) -> Tensor:
    """Where `input` has an imaginary part of zero, or none, as a mask."""
def istft(input: Tensor, n_fft: _Int, hop_length: _Int | None = ..., win_length: _Int | None = ..., window: Tensor | None = ..., center: _Bool = ..., normalized: _Bool = ..., onesided: _Bool | None = ..., length: _Int | None = ..., return_complex: _Bool = ...) -> Tensor:
    """The signal whose `stft` with the same arguments is nearest to `input`, cut or padded to `length`."""
def item(input: Tensor) -> Any:
    """The tensor's one element, as a Python number."""
def kaiser_window(window_length: _Int, periodic: _Bool = ..., beta: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """A bell made of the Bessel function I0, which is narrower for a larger `beta`.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def kl_div(input: Tensor, target: Tensor, reduction: _Int = ..., *, log_target: _Bool = ...) -> Tensor:
    """The terms of the Kullback-Leibler divergence, `target * (log(target) - input)`, from log-probabilities."""
def kron(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The Kronecker product: a block for each element of `input`, which is that element times `other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def kthvalue(input: Tensor, k: _Int, dim: _Int = ..., keepdim: _Bool = ..., *, out: Any = ...) -> return_types.kthvalue:
    """The `k`th smallest element along `dim`, counting from 1, and its index. Ties keep their order.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def l1_loss(input: Tensor, target: Tensor, reduction: _Int = ...) -> Tensor:
    """The absolute error."""
def layer_norm(input: Tensor, normalized_shape: Sequence[_Int], weight: Tensor | None = ..., bias: Tensor | None = ..., eps: _Float = ..., cudnn_enable: _Bool = ...) -> Tensor:
    """Bring the last dimensions to mean 0 and variance 1, then scale by `weight` and shift by `bias`."""
def lcm(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The least common multiple, which is zero if either is.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def lcm_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `lcm`."""
def ldexp(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input * 2 ** other`, which is exact for a whole exponent.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def ldexp_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `ldexp`."""
@overload
def le(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input <= other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def le(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def le_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `le`."""
@overload
def le_(input: Tensor, other: _Number) -> Tensor: ...
def leaky_relu(input: Tensor, negative_slope: _Number = ..., *, out: Any = ...) -> Tensor:
    """What is negative is scaled by `negative_slope`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def leaky_relu_(input: Tensor, negative_slope: _Number = ...) -> Tensor:
    """In-place version of `leaky_relu`."""
def lengths(input: Tensor) -> Tensor:
    """The length of each component of a nested tensor, or None if each reaches to the next offset."""
@overload
def lerp(input: Tensor, end: Tensor, weight: Tensor, *, out: Any = ...) -> Tensor:
    """`input + weight * (end - input)`, measured from the nearer end so that weights of 0 and 1 are exact.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def lerp(input: Tensor, end: Tensor, weight: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def lerp_(input: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    """In-place version of `lerp`."""
@overload
def lerp_(input: Tensor, end: Tensor, weight: _Number) -> Tensor: ...
@overload
def less(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input < other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def less(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def less_equal(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input <= other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def less_equal(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
def lgamma(input: Tensor, *, out: Any = ...) -> Tensor:
    """The logarithm of the gamma function's absolute value.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def lgamma_(input: Tensor) -> Tensor:
    """In-place version of `lgamma`."""
def linalg_cholesky(input: Tensor, *, upper: _Bool = ..., out: Any = ...) -> Tensor:
    """The lower triangular `L` with `L @ L.mH == input`, or if `upper` its adjoint. Only that triangle is read.

    Raises `LinAlgError` unless every matrix is positive-definite.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_cholesky_ex(input: Tensor, *, upper: _Bool = ..., check_errors: _Bool = ..., out: Any = ...) -> return_types.linalg_cholesky_ex:
    """As `cholesky`, with `info` in place of an error: 0, or the order of the first minor that is not positive.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_cond(input: Tensor, p: _Number | None = ..., *, out: Any = ...) -> Tensor:
    """The condition number: `matrix_norm` of order `p` times that of the inverse. It is infinite if there is none.

    For the default order, 2, and for -2, the matrices need not be square.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_cond(input: Tensor, p: str, *, out: Any = ...) -> Tensor: ...
def linalg_cross(input: Tensor, other: Tensor, *, dim: _Int = ..., out: Any = ...) -> Tensor:
    """The cross products of the vectors of length 3 along `dim`. The other dimensions broadcast.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_det(A: Tensor, *, out: Any = ...) -> Tensor:
    """The determinant of each matrix.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_diagonal(A: Tensor, *, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ...) -> Tensor:
    """As `diagonal`, but by default of the last two dimensions."""
def linalg_eig(input: Tensor, *, out: Any = ...) -> return_types.linalg_eig:
    """The eigenvalues of square matrices, in no particular order, and unit eigenvectors as columns. Both are complex.

    The vectors are unique only up to phase, and have a gradient only where the eigenvalues are distinct.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_eigh(input: Tensor, UPLO: str = ..., *, out: Any = ...) -> return_types.linalg_eigh:
    """The eigenvalues of Hermitian matrices, in ascending order, and orthonormal eigenvectors as columns.

    Only the lower triangle is read, or the upper if `UPLO` is "U". The vectors are unique only up to
    sign or phase, and have a gradient only where the eigenvalues are distinct.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_eigvals(input: Tensor, *, out: Any = ...) -> Tensor:
    """The eigenvalues of square matrices, as complex numbers in no particular order.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_eigvalsh(input: Tensor, UPLO: str = ..., *, out: Any = ...) -> Tensor:
    """The eigenvalues of Hermitian matrices, in ascending order. `UPLO` is the triangle that is read.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_householder_product(input: Tensor, tau: Tensor, *, out: Any = ...) -> Tensor:
    """The first columns of the product of the reflections that `geqrf` packs into a tall or square matrix.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_inv(A: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse of each matrix. Raises `LinAlgError` if one is singular.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_inv_ex(A: Tensor, *, check_errors: _Bool = ..., out: Any = ...) -> return_types.linalg_inv_ex:
    """As `inv`, with `info` in place of an error: 0, or the first pivot that is zero. That inverse is NaN.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_ldl_factor(input: Tensor, *, hermitian: _Bool = ..., out: Any = ...) -> return_types.linalg_ldl_factor:
    """The factors of symmetric or `hermitian` matrices that may be indefinite, packed for `ldl_solve`.

    Only the lower triangle is read. There is no derivative.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_ldl_factor_ex(input: Tensor, *, hermitian: _Bool = ..., check_errors: _Bool = ..., out: Any = ...) -> return_types.linalg_ldl_factor_ex:
    """As `ldl_factor`, with `info` in place of an error: 0, or the first pivot that is zero, counted from 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: _Bool = ..., out: Any = ...) -> Tensor:
    """`solve` for a matrix that `ldl_factor` has factored. Only `B` has a derivative.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_lstsq(input: Tensor, b: Tensor, rcond: _Float | None = ..., *, driver: str | None = ..., out: Any = ...) -> return_types.linalg_lstsq:
    """The `X` of least norm among those that minimise `input @ X - b`.

    Singular values up to `rcond` times the largest count as zero. The `driver` decides which other
    results are not empty: "gelsy", the default, gives `rank`; "gels", which assumes full rank, `residuals`;
    "gelsd" and "gelss" all three. There are residuals only if all the matrices are tall and of full rank.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_lu(A: Tensor, *, pivot: _Bool = ..., out: Any = ...) -> return_types.linalg_lu:
    """The factors of `A = P @ L @ U`: a permutation, a lower triangle with ones on its diagonal, and an upper one.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_lu_factor(A: Tensor, *, pivot: _Bool = ..., out: Any = ...) -> return_types.linalg_lu_factor:
    """Both triangles of `A = P @ L @ U` in one matrix, and the swaps of rows that make `P`, for `lu_solve`.

    Raises `LinAlgError` if `A` is singular.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_lu_factor_ex(A: Tensor, *, pivot: _Bool = ..., check_errors: _Bool = ..., out: Any = ...) -> return_types.linalg_lu_factor_ex:
    """As `lu_factor`, with `info` in place of an error: 0, or the first pivot that is zero, counted from 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: _Bool = ..., adjoint: _Bool = ..., out: Any = ...) -> Tensor:
    """`solve` for a matrix that `lu_factor` has factored, or for its `adjoint`. `B` is matrices.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_matmul(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The matrix product. Leading dimensions are batches, and broadcast; a vector is a row or a column as needed.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_matrix_exp(input: Tensor) -> Tensor:
    """The exponential of each square matrix: the sum of `A^k / k!`."""
@overload
def linalg_matrix_norm(input: Tensor, ord: _Number, dim: Sequence[_Int] = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """A norm of the matrices whose rows and columns are the two dimensions `dim`.

    `ord` is "fro" for the 2-norm of the elements, "nuc" for the sum of the singular values, or 2 for the
    largest of them; 1 for the largest absolute sum of a column, or `inf` of a row. Negated, these
    numbers ask for the smallest.

    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_matrix_norm(input: Tensor, ord: str = ..., dim: Sequence[_Int] = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
def linalg_matrix_power(input: Tensor, n: _Int, *, out: Any = ...) -> Tensor:
    """Each square matrix multiplied by itself `n` times. A negative `n` gives a power of the inverse.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_matrix_rank(input: Tensor, *, atol: Tensor | None = ..., rtol: Tensor | None = ..., hermitian: _Bool = ..., out: Any = ...) -> Tensor:
    """How many singular values exceed both `atol` and `rtol` times the largest.

    Unless `atol` is positive, `rtol` defaults to the dtype's epsilon times the longer side. Of a
    `hermitian` matrix only the lower triangle is read.

    How many singular values exceed `tol`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_matrix_rank(input: Tensor, *, atol: _Float | None = ..., rtol: _Float | None = ..., hermitian: _Bool = ..., out: Any = ...) -> Tensor: ...
@overload
def linalg_matrix_rank(input: Tensor, tol: Tensor, hermitian: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def linalg_matrix_rank(input: Tensor, tol: _Float, hermitian: _Bool = ..., *, out: Any = ...) -> Tensor: ...
def linalg_multi_dot(tensors: Sequence[Tensor], *, out: Any = ...) -> Tensor:
    """The product of two or more matrices, in the order that needs least arithmetic. The ends may be vectors.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_norm(input: Tensor, ord: _Number | None = ..., dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """`vector_norm` over one dimension, or `matrix_norm` over two. With no `ord`, the 2-norm of the elements.

    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_norm(input: Tensor, ord: str, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def linalg_pinv(input: Tensor, *, atol: Tensor | None = ..., rtol: Tensor | None = ..., hermitian: _Bool = ..., out: Any = ...) -> Tensor:
    """The Moore-Penrose pseudo-inverse. Singular values count as zero just as in `matrix_rank`.

    The pseudo-inverse, with `rcond` as another name for `rtol`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linalg_pinv(input: Tensor, *, atol: _Float | None = ..., rtol: _Float | None = ..., hermitian: _Bool = ..., out: Any = ...) -> Tensor: ...
@overload
def linalg_pinv(input: Tensor, rcond: Tensor, hermitian: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def linalg_pinv(input: Tensor, rcond: _Float, hermitian: _Bool = ..., *, out: Any = ...) -> Tensor: ...
def linalg_qr(A: Tensor, mode: str = ..., *, out: Any = ...) -> return_types.linalg_qr:
    """The factors of `A = Q @ R`, where `Q` has orthonormal columns and `R` is upper triangular.

    `Q` has `min(m, n)` columns if `mode` is "reduced", is square if "complete", and is empty if "r".

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_slogdet(A: Tensor, *, out: Any = ...) -> return_types.linalg_slogdet:
    """The sign or phase of each determinant, and the logarithm of its size: 0 and `-inf` for a singular matrix.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_solve(A: Tensor, B: Tensor, *, left: _Bool = ..., out: Any = ...) -> Tensor:
    """The `X` with `A @ X == B`, or if not `left` with `X @ A == B`. Raises `LinAlgError` if `A` is singular.

    Batches broadcast. `B` stands for vectors if it has one dimension, or the shape of `A` without the last.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_solve_ex(A: Tensor, B: Tensor, *, left: _Bool = ..., check_errors: _Bool = ..., out: Any = ...) -> return_types.linalg_solve_ex:
    """As `solve`, with `info` in place of an error: 0, or the first pivot that is zero. That solution is NaN.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_solve_triangular(input: Tensor, B: Tensor, *, upper: _Bool, left: _Bool = ..., unitriangular: _Bool = ..., out: Any = ...) -> Tensor:
    """As `solve`, but reading only the `upper` or the lower triangle, and if `unitriangular` taking its diagonal as 1.

    A zero on the diagonal gives infinities or NaN, and no error.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_svd(A: Tensor, full_matrices: _Bool = ..., *, driver: str | None = ..., out: Any = ...) -> return_types.linalg_svd:
    """The factors of `A = U @ diag(S) @ Vh`, with `S` descending. With `full_matrices`, `U` and `Vh` are square.

    The vectors are unique only up to sign or phase. They have a gradient only where the singular
    values are distinct, and those beyond the first `min(m, n)` have none.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_svdvals(A: Tensor, *, driver: str | None = ..., out: Any = ...) -> Tensor:
    """The singular values of each matrix, in descending order.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_tensorinv(input: Tensor, ind: _Int = ..., *, out: Any = ...) -> Tensor:
    """The inverse under `tensordot`: the first `ind` dimensions count as rows, and the others as columns.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_tensorsolve(input: Tensor, other: Tensor, dims: Sequence[_Int] | None = ..., *, out: Any = ...) -> Tensor:
    """The `X` with `tensordot(input, X, X.ndim) == other`, after the input's `dims` have been moved to its end.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_vander(x: Tensor, *, N: _Int | None = ...) -> Tensor:
    """The Vandermonde matrix of each vector: the powers of its elements from 0 to `N - 1`. By default it is square."""
def linalg_vecdot(x: Tensor, y: Tensor, *, dim: _Int = ..., out: Any = ...) -> Tensor:
    """The dot products of the vectors along `dim`, with `x` conjugated. The two broadcast.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linalg_vector_norm(input: Tensor, ord: _Number = ..., dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The `ord`-norm over `dim`, or of everything. Order 0 counts the nonzero elements.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = ..., *, out: Any = ...) -> Tensor:
    """`input @ weight.T + bias`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linspace(start: Tensor, end: Tensor, steps: _Int, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, both included.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def linspace(start: Tensor, end: _Number, steps: _Int, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def linspace(start: _Number, end: Tensor, steps: _Int, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def linspace(start: _Number, end: _Number, steps: _Int, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def log(input: Tensor, *, out: Any = ...) -> Tensor:
    """The natural logarithm.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def log10(input: Tensor, *, out: Any = ...) -> Tensor:
    """The logarithm to base 10.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def log10_(input: Tensor) -> Tensor:
    """In-place version of `log10`."""
def log1p(input: Tensor, *, out: Any = ...) -> Tensor:
    """`log(1 + input)`, accurate near zero.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def log1p_(input: Tensor) -> Tensor:
    """In-place version of `log1p`."""
def log2(input: Tensor, *, out: Any = ...) -> Tensor:
    """The logarithm to base 2.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def log2_(input: Tensor) -> Tensor:
    """In-place version of `log2`."""
def log_(input: Tensor) -> Tensor:
    """In-place version of `log`."""
def log_normal(input: Tensor, mean: _Float = ..., std: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers whose logarithms have a normal distribution of this `mean` and `std`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def log_normal_(input: Tensor, mean: _Float = ..., std: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers whose logarithms have a normal distribution of this `mean` and `std`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def log_sigmoid(input: Tensor, *, out: Any = ...) -> Tensor:
    """The logarithm of `sigmoid`, without its underflow.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def log_softmax(input: Tensor, dim: _Int, dtype: DType | None = ..., *, out: Any = ...) -> Tensor:
    """The logarithm of `softmax`, without its underflow.

    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logaddexp(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`log(exp(input) + exp(other))`, with no overflow on the way.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logaddexp2(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`log2(2**input + 2**other)`, with no overflow on the way.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logcumsumexp(input: Tensor, dim: _Int, *, out: Any = ...) -> Tensor:
    """The logarithm of the running sum of exponentials along `dim`, without overflow.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logdet(input: Tensor) -> Tensor:
    """The logarithm of each determinant, which is NaN if that is real and negative."""
def logical_and(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where both of `input` and `other` are nonzero, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logical_and_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `logical_and`."""
def logical_not(input: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input` is zero, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logical_not_(input: Tensor) -> Tensor:
    """In-place version of `logical_not`."""
def logical_or(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where one or both of `input` and `other` are nonzero, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logical_or_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `logical_or`."""
def logical_xor(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where one but not both of `input` and `other` are nonzero, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logical_xor_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `logical_xor`."""
def logit(input: Tensor, eps: _Float | None = ..., *, out: Any = ...) -> Tensor:
    """The inverse of `sigmoid`, `log(input / (1 - input))`. With `eps`, `input` is first kept that far from 0 and 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def logit_(input: Tensor, eps: _Float | None = ...) -> Tensor:
    """In-place version of `logit`."""
@overload
def logspace(start: Tensor, end: Tensor, steps: _Int, base: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """`base` to the power of `steps` evenly spaced numbers from `start` to `end`, both included.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def logspace(start: Tensor, end: _Number, steps: _Int, base: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def logspace(start: _Number, end: Tensor, steps: _Int, base: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def logspace(start: _Number, end: _Number, steps: _Int, base: _Float = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def logsumexp(input: Tensor, dim: Sequence[_Int] | _Int, keepdim: _Bool = ..., *, out: Any = ...) -> Tensor:
    """The logarithm of the sum of the exponentials over `dim`, without their overflow.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def lstm_cell(input: Tensor, hx: Sequence[Tensor], w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None = ..., b_hh: Tensor | None = ...) -> tuple[Tensor, Tensor]:
    """One step of `nn.LSTMCell` with these weights, for a batch. The state is the pair (h, c)."""
@overload
def lt(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input < other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def lt(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def lt_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `lt`."""
@overload
def lt_(input: Tensor, other: _Number) -> Tensor: ...
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor, *, out: Any = ...) -> Tensor:
    """`linalg.lu_solve`, with the right-hand sides first.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: _Bool = ..., unpack_pivots: _Bool = ..., *, out: Any = ...) -> return_types.lu_unpack:
    """The three factors, from what `linalg.lu_factor` gives. Those that are not asked for are empty.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def mH(input: Tensor) -> Tensor:
    """A conjugated view with the last two dimensions swapped."""
def mT(input: Tensor) -> Tensor:
    """A view with the last two dimensions swapped."""
def margin_ranking_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: _Float = ..., reduction: _Int = ...) -> Tensor:
    """How far `input1` falls short of leading `input2` by `margin`, or of trailing it where the target is -1."""
@overload
def masked_fill(input: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    """`input` with `value` where `mask` holds."""
@overload
def masked_fill(input: Tensor, mask: Tensor, value: _Number) -> Tensor: ...
@overload
def masked_fill_(input: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    """In-place version of `masked_fill`."""
@overload
def masked_fill_(input: Tensor, mask: Tensor, value: _Number) -> Tensor: ...
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A copy with the elements of `source`, in order, where `mask` holds. It is broadcast with the mask."""
def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Write the elements of `source`, in order, where `mask` holds."""
def masked_scatter_backward(grad_output: Tensor, mask: Tensor, sizes: Sequence[_Int]) -> Tensor:
    """The elements where `mask` holds, then zeros, in a shape that does not depend on the data."""
def masked_select(input: Tensor, mask: Tensor, *, out: Any = ...) -> Tensor:
    """A vector of the elements where `mask` holds. The two are broadcast together.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def matmul(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The matrix product. Leading dimensions are batches, and broadcast; a vector is a row or a column as needed.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def matrix_H(input: Tensor) -> Tensor:
    """The conjugate transpose of a matrix, as a view."""
def matrix_exp(input: Tensor) -> Tensor:
    """The exponential of each square matrix, as `linalg.matrix_exp`."""
def matrix_power(input: Tensor, n: _Int, *, out: Any = ...) -> Tensor:
    """Each square matrix multiplied by itself `n` times. A negative `n` gives a power of the inverse.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def max(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The largest element; with `dim`, the largest along it and their indices; with a second tensor, `maximum`.

    The largest element. Ties share the gradient.

    The first largest element along `dim`, and its index.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def max(input: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def max(input: Tensor, dim: _Int, keepdim: _Bool = ..., *, out: Any = ...) -> return_types.max: ...
def max_pool1d(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ...) -> Tensor:
    """The maximum of each window over 1 dimensions. The stride is by default the kernel's size.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `ceil_mode`: whether a last window that is cut short counts.
    """
def max_pool1d_with_indices(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ...) -> tuple[Tensor, Tensor]:
    """The maximum of each window over 1 dimensions, and its index in the flattened channel.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `ceil_mode`: whether a last window that is cut short counts.
    """
def max_pool2d(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ...) -> Tensor:
    """The maximum of each window over 2 dimensions. The stride is by default the kernel's size.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `ceil_mode`: whether a last window that is cut short counts.
    """
def max_pool2d_with_indices(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ...) -> tuple[Tensor, Tensor]:
    """The maximum of each window over 2 dimensions, and its index in the flattened channel.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `ceil_mode`: whether a last window that is cut short counts.
    """
def max_pool3d(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ...) -> Tensor:
    """The maximum of each window over 3 dimensions. The stride is by default the kernel's size.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `ceil_mode`: whether a last window that is cut short counts.
    """
def max_pool3d_with_indices(input: Tensor, kernel_size: Sequence[_Int] | _Int, stride: Sequence[_Int] | _Int = ..., padding: Sequence[_Int] | _Int = ..., dilation: Sequence[_Int] | _Int = ..., ceil_mode: _Bool = ...) -> tuple[Tensor, Tensor]:
    """The maximum of each window over 3 dimensions, and its index in the flattened channel.

    - `kernel_size`: the size of a window: one number, or one for each dimension.
    - `stride`: the distance from one window to the next.
    - `padding`: how many elements are added at each end of each dimension.
    - `dilation`: the distance between a window's elements.
    - `ceil_mode`: whether a last window that is cut short counts.
    """
def maximum(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The larger of each pair. NaN wins.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def mean(input: Tensor, *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The mean over `dim`, or of everything.

    - `dtype`: the dtype of the result.
    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def mean(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def median(input: Tensor, *, out: Any = ...) -> Tensor:
    """The middle element, or the lower of the two in the middle. It is NaN if any element is.

    The median along `dim`, and its index.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def median(input: Tensor, dim: _Int, keepdim: _Bool = ..., *, out: Any = ...) -> return_types.median: ...
@overload
def meshgrid(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Views of the vectors, each along its own dimension of one grid. "xy" swaps the first two dimensions."""
@overload
def meshgrid(tensors: Sequence[Tensor], *, indexing: str) -> tuple[Tensor, ...]: ...
@overload
def min(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The smallest element; with `dim`, the smallest along it and their indices; with a second tensor, `minimum`.

    The smallest element. Ties share the gradient.

    The first smallest element along `dim`, and its index.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def min(input: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def min(input: Tensor, dim: _Int, keepdim: _Bool = ..., *, out: Any = ...) -> return_types.min: ...
def minimum(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The smaller of each pair. NaN wins.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def mish(input: Tensor, *, out: Any = ...) -> Tensor:
    """`input * tanh(softplus(input))`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def mish_(input: Tensor) -> Tensor:
    """In-place version of `mish`."""
def mish_backward(grad_output: Tensor, input: Tensor) -> Tensor:
    """The gradient of `mish`."""
def mm(input: Tensor, mat2: Tensor, *, out: Any = ...) -> Tensor:
    """The product of two matrices.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def mode(input: Tensor, dim: _Int = ..., keepdim: _Bool = ..., *, out: Any = ...) -> return_types.mode:
    """The most frequent element along `dim`, the smallest if several are, and the last index at which it occurs.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def moveaxis(input: Tensor, source: Sequence[_Int], destination: Sequence[_Int]) -> Tensor:
    """A view with the dimensions `source` moved to `destination`, and the others in their order."""
@overload
def moveaxis(input: Tensor, source: _Int, destination: _Int) -> Tensor: ...
@overload
def movedim(input: Tensor, source: Sequence[_Int], destination: Sequence[_Int]) -> Tensor:
    """A view with the dimensions `source` moved to `destination`, and the others in their order."""
@overload
def movedim(input: Tensor, source: _Int, destination: _Int) -> Tensor: ...
def mse_loss(input: Tensor, target: Tensor, reduction: _Int = ...) -> Tensor:
    """The squared error."""
def msort(input: Tensor, *, out: Any = ...) -> Tensor:
    """The elements in order along the first dimension.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def mul(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input * other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def mul(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def mul_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `mul`."""
@overload
def mul_(input: Tensor, other: _Number) -> Tensor: ...
def multi_margin_loss(input: Tensor, target: Tensor, p: _Number = ..., margin: _Number = ..., weight: Tensor | None = ..., reduction: _Int = ...) -> Tensor:
    """How far the target's score falls short of leading each other by `margin`, to the power `p`, over the classes."""
def multilabel_margin_loss(input: Tensor, target: Tensor, reduction: _Int = ...) -> Tensor:
    """How far each target's score falls short of leading each other class's by 1, summed, over the number of classes.

    Each row of `target` lists a sample's classes, up to the first -1.
    """
def multinomial(input: Tensor, num_samples: _Int, replacement: _Bool = ..., *, generator: Generator | None = ..., out: Any = ...) -> Tensor:
    """Indices drawn with the probabilities, not necessarily normalised, in each row.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def multiply(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input * other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def multiply(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
def mv(input: Tensor, vec: Tensor, *, out: Any = ...) -> Tensor:
    """The product of a matrix and a vector.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def mvlgamma(input: Tensor, p: _Int, *, out: Any = ...) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension `p`, for inputs above `(p - 1) / 2`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def mvlgamma_(input: Tensor, p: _Int) -> Tensor:
    """In-place version of `mvlgamma`."""
def nan_to_num(input: Tensor, nan: _Float | None = ..., posinf: _Float | None = ..., neginf: _Float | None = ..., *, out: Any = ...) -> Tensor:
    """Numbers in place of NaN and the infinities: by default zero, and the dtype's largest and smallest.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def nan_to_num_(input: Tensor, nan: _Float | None = ..., posinf: _Float | None = ..., neginf: _Float | None = ...) -> Tensor:
    """In-place version of `nan_to_num`."""
def nanmean(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The mean over `dim`, or of everything, of the elements that are not NaN.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def nanmedian(input: Tensor, *, out: Any = ...) -> Tensor:
    """As `median`, of the elements that are not NaN.

    The median along `dim` of the elements that are not NaN, and its index.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def nanmedian(input: Tensor, dim: _Int, keepdim: _Bool = ..., *, out: Any = ...) -> return_types.nanmedian: ...
@overload
def nanquantile(input: Tensor, q: Tensor, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ..., out: Any = ...) -> Tensor:
    """As `quantile`, of the elements that are not NaN.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def nanquantile(input: Tensor, q: _Float, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ..., out: Any = ...) -> Tensor: ...
def nansum(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The sum over `dim`, or of everything, with NaN taken as zero.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def narrow(input: Tensor, dim: _Int, start: _Int, length: _Int) -> Tensor:
    """A view of `length` elements along `dim`, from `start`."""
@overload
def narrow(input: Tensor, dim: _Int, start: Tensor, length: _Int) -> Tensor: ...
def narrow_copy(input: Tensor, dim: _Int, start: _Int, length: _Int, *, out: Any = ...) -> Tensor:
    """As `narrow`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def native_channel_shuffle(input: Tensor, groups: _Int) -> Tensor:
    """Split the channels of `(N, C, ...)` into `groups`, and interleave those."""
@overload
def ne(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input != other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def ne(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def ne_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `ne`."""
@overload
def ne_(input: Tensor, other: _Number) -> Tensor: ...
def neg(input: Tensor, *, out: Any = ...) -> Tensor:
    """`-input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def neg_(input: Tensor) -> Tensor:
    """In-place version of `neg`."""
def negative(input: Tensor, *, out: Any = ...) -> Tensor:
    """`-input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def negative_(input: Tensor) -> Tensor:
    """In-place version of `neg`."""
@overload
def new_empty(input: Tensor, size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """An uninitialised tensor, by default with this one's dtype and device.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def new_empty(input: Tensor, *size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
def new_empty_strided(input: Tensor, size: Sequence[_Int], stride: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """An uninitialised tensor with the given strides, by default with this one's dtype and device.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def new_full(input: Tensor, size: Sequence[_Int], fill_value: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """A tensor that holds `fill_value`, by default with this one's dtype and device.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def new_ones(input: Tensor, size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """Ones, by default with this tensor's dtype and device.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def new_ones(input: Tensor, *size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def new_zeros(input: Tensor, size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """Zeros, by default with this tensor's dtype and device.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def new_zeros(input: Tensor, *size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
def nextafter(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The next floating-point number after `input`, in the direction of `other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def nextafter_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `nextafter`."""
def nll_loss_nd(input: Tensor, target: Tensor, weight: Tensor | None = ..., reduction: _Int = ..., ignore_index: _Int = ...) -> Tensor:
    """The negative log-likelihood of class indices, from log-probabilities."""
def nonzero(input: Tensor, *, out: Any = ...) -> Tensor:
    """The coordinates of the nonzero elements, one row for each.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def nonzero_numpy(input: Tensor) -> tuple[Tensor, ...]:
    """The coordinates of the nonzero elements, one tensor for each dimension. A 0-d tensor counts as a vector."""
def nonzero_static(input: Tensor, *, size: _Int, fill_value: _Int = ..., out: Any = ...) -> Tensor:
    """The first `size` rows of `nonzero`, and then rows of `fill_value`. Its shape does not depend on the values.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def norm(input: Tensor, p: _Number = ..., *, out: Any = ...) -> Tensor:
    """The `p`-norm over `dim`, or of everything. `p` is a number, by default 2, or "fro" or "nuc".

    The `p`-norm of everything, calculated in `dtype`.

    The Frobenius norm, "fro", or the sum of the singular values, "nuc", of the matrices in `dim`.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def norm(input: Tensor, p: _Number | None, dim: Sequence[_Int] | _Int, keepdim: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def norm(input: Tensor, p: _Number | None = ..., dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def norm(input: Tensor, p: _Number | None, *, dtype: DType, out: Any = ...) -> Tensor: ...
@overload
def norm(input: Tensor, p: str, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def normal(mean: Tensor, std: Tensor, *, generator: Generator | None = ..., out: Any = ...) -> Tensor:
    """Numbers drawn from normal distributions. `mean` and `std` broadcast; if both are numbers, give a `size`.

    No gradient passes: for that, write `mean + std * randn_like(std)`.

    Numbers drawn from one normal distribution.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def normal(mean: Tensor, std: _Float = ..., *, generator: Generator | None = ..., out: Any = ...) -> Tensor: ...
@overload
def normal(mean: _Float, std: Tensor, *, generator: Generator | None = ..., out: Any = ...) -> Tensor: ...
@overload
def normal(mean: _Float, std: _Float, size: Sequence[_Int], *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def normal_(input: Tensor, mean: _Float = ..., std: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn from a normal distribution.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def normal_functional(input: Tensor, mean: _Float = ..., std: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn from a normal distribution.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
@overload
def not_equal(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input != other`, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def not_equal(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
def numpy_T(input: Tensor) -> Tensor:
    """A view with the dimensions in reverse order."""
def offsets(input: Tensor) -> Tensor:
    """Where each component of a nested tensor starts in its `values`, and where the last ends."""
def one_hot(input: Tensor, num_classes: _Int = ...) -> Tensor:
    """For each class index, a row of zeros with a one at that place. By default the rows are as short as can be."""
@overload
def ones(size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """A tensor of ones.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def ones(*size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def ones_like(input: Tensor, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """Ones with the shape of `input`, and by default its dtype and order in memory.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def orgqr(input: Tensor, input2: Tensor, *, out: Any = ...) -> Tensor:
    """The first columns of the product of the reflections that `geqrf` packs into a tall or square matrix.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def ormqr(input: Tensor, input2: Tensor, input3: Tensor, left: _Bool = ..., transpose: _Bool = ..., *, out: Any = ...) -> Tensor:
    """`Q @ input3`, or if not `left` `input3 @ Q`, for the `Q` that `geqrf` gave or with `transpose` its adjoint.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def outer(input: Tensor, vec2: Tensor, *, out: Any = ...) -> Tensor:
    """The matrix of the products of each element of one vector with each of another.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def pad(input: Tensor, pad: Sequence[_Int], mode: str = ..., value: _Float | None = ...) -> Tensor:
    """Add elements before and after each of the last dimensions, the last first. A negative size removes them.

    They are a "constant" `value`, or "reflect" the input about its edge, "replicate" the edge, or are "circular".
    """
def pairwise_distance(x1: Tensor, x2: Tensor, p: _Float = ..., eps: _Float = ..., keepdim: _Bool = ...) -> Tensor:
    """The `p`-norm of `x1 - x2 + eps` along the last dimension.

    - `keepdim`: whether each reduced dimension stays, with size 1.
    """
def pdist(input: Tensor, p: _Float = ...) -> Tensor:
    """The `p`-norm distance between each row of a matrix and each later one, as a vector."""
@overload
def permute(input: Tensor, dims: Sequence[_Int]) -> Tensor:
    """A view with the dimensions in the order `dims`."""
@overload
def permute(input: Tensor, *dims: _Int) -> Tensor: ...
@overload
def permute_copy(input: Tensor, dims: Sequence[_Int], *, out: Any = ...) -> Tensor:
    """As `permute`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def permute_copy(input: Tensor, *dims: _Int, out: Any = ...) -> Tensor: ...
def pinverse(input: Tensor, rcond: _Float = ...) -> Tensor:
    """The pseudo-inverse, in which singular values up to `rcond` times the largest count as zero."""
def pixel_shuffle(input: Tensor, upscale_factor: _Int) -> Tensor:
    """Rearrange `(..., C * r * r, H, W)` as `(..., C, H * r, W * r)`."""
def pixel_unshuffle(input: Tensor, downscale_factor: _Int) -> Tensor:
    """Rearrange `(..., C, H * r, W * r)` as `(..., C * r * r, H, W)`."""
def poisson(input: Tensor, generator: Generator | None = ...) -> Tensor:
    """Counts drawn from the Poisson distributions of these rates.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def poisson_nll_loss(input: Tensor, target: Tensor, log_input: _Bool, full: _Bool, eps: _Float, reduction: _Int) -> Tensor:
    """The negative log-likelihood of counts, from Poisson rates or their logarithms.

    The term `log(target!)` is left out unless `full`, which adds Stirling's approximation of it.
    """
def polar(abs: Tensor, angle: Tensor, *, out: Any = ...) -> Tensor:
    """The complex numbers with these magnitudes and angles, which are both float32 or both float64.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def polygamma(n: _Int, input: Tensor, *, out: Any = ...) -> Tensor:
    """The nth derivative of `digamma`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def polygamma_(input: Tensor, n: _Int) -> Tensor:
    """In-place version of `polygamma`."""
def positive(input: Tensor) -> Tensor:
    """`+input`, which is the tensor itself."""
@overload
def pow(input: Tensor, exponent: Tensor, *, out: Any = ...) -> Tensor:
    """`input` to the power of `exponent`.

    `input` to the power of a number.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def pow(input: _Number, exponent: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def pow(input: Tensor, exponent: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def pow_(input: Tensor, exponent: Tensor) -> Tensor:
    """In-place version of `pow`."""
@overload
def pow_(input: Tensor, exponent: _Number) -> Tensor: ...
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """What is negative is scaled by `weight`, which has one element, or one for each channel (dimension 1)."""
@overload
def prod(input: Tensor, dim: _Int, keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The product along `dim`, or of everything. Integers and masks are multiplied as int64.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def prod(input: Tensor, *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: _Bool = ...) -> Tensor:
    """Write `source`, or with `accumulate` add it, at `index` of the flattened tensor: the inverse of `take`."""
def put_(input: Tensor, index: Tensor, source: Tensor, accumulate: _Bool = ...) -> Tensor:
    """Write `source`, or with `accumulate` add it, at `index` of the flattened tensor: the inverse of `take`."""
def qr(input: Tensor, some: _Bool = ..., *, out: Any = ...) -> return_types.qr:
    """The older spelling of `linalg.qr`: reduced, or if not `some` complete.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def quantile(input: Tensor, q: Tensor, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ..., out: Any = ...) -> Tensor:
    """The values a fraction `q` of the way through the sorted elements along `dim`, or through all.

    A vector `q` gives the result its first dimension. Between two elements, `interpolation` chooses
    "linear", "lower", "higher", "midpoint" or "nearest".

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def quantile(input: Tensor, q: _Float, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ..., out: Any = ...) -> Tensor: ...
def rad2deg(input: Tensor, *, out: Any = ...) -> Tensor:
    """Radians as degrees.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def rad2deg_(input: Tensor) -> Tensor:
    """In-place version of `rad2deg`."""
@overload
def rand(size: Sequence[_Int], *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """Numbers drawn evenly from [0, 1).

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def rand(*size: _Int, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def rand_like(input: Tensor, *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """As `rand`, with the shape of `input`, and by default its dtype and order in memory.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def randint(low: _Int, high: _Int, size: Sequence[_Int], *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """Integers drawn evenly from [`low`, `high`); `low` is 0 if it is left out.

    Integers drawn evenly from [0, `high`).

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def randint(high: _Int, size: Sequence[_Int], *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def randint_like(input: Tensor, low: _Int, high: _Int, *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """As `randint`, with the shape of `input`, and by default its dtype and order in memory.

    `randint_like`, from 0.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def randint_like(input: Tensor, high: _Int, *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
@overload
def randn(size: Sequence[_Int], *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """Numbers drawn from the standard normal distribution.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def randn(*size: _Int, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def randn_like(input: Tensor, *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """As `randn`, with the shape of `input`, and by default its dtype and order in memory.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def random(input: Tensor, to: _Int, *, generator: Generator | None = ...) -> Tensor:
    """Fill with integers drawn evenly from [`from`, `to`), by default from 0 to the most the dtype holds exactly.

    Fill with integers drawn evenly from 0 up to the most that the dtype holds exactly.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
@overload
def random(input: Tensor, from_: _Int, to: _Int | None, *, generator: Generator | None = ...) -> Tensor: ...
@overload
def random(input: Tensor, *, generator: Generator | None = ...) -> Tensor: ...
@overload
def random_(input: Tensor, to: _Int, *, generator: Generator | None = ...) -> Tensor:
    """Fill with integers drawn evenly from [`from`, `to`), by default from 0 to the most the dtype holds exactly.

    Fill with integers drawn evenly from 0 up to the most that the dtype holds exactly.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
@overload
def random_(input: Tensor, from_: _Int, to: _Int | None, *, generator: Generator | None = ...) -> Tensor: ...
@overload
def random_(input: Tensor, *, generator: Generator | None = ...) -> Tensor: ...
def randperm(n: _Int, *, generator: Generator | None = ..., dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """The integers from 0 to `n` - 1 in a random order.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def range(start: _Number, end: _Number, step: _Number = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """The older form of `arange`, which includes `end`, and by default gives floating-point numbers.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def ravel(input: Tensor) -> Tensor:
    """The elements in one contiguous dimension: a view if they lie so already."""
def real(input: Tensor) -> Tensor:
    """A view of the real part."""
def reciprocal(input: Tensor, *, out: Any = ...) -> Tensor:
    """`1 / input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def reciprocal_(input: Tensor) -> Tensor:
    """In-place version of `reciprocal`."""
def relu(input: Tensor, *, out: Any = ...) -> Tensor:
    """Zero in place of what is negative.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def relu6(input: Tensor) -> Tensor:
    """The input, kept between 0 and 6."""
def relu6_(input: Tensor) -> Tensor:
    """In-place version of `relu6`."""
def relu_(input: Tensor) -> Tensor:
    """In-place version of `relu`."""
@overload
def remainder(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input % other`: the remainder that has the sign of `other`, as in Python.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def remainder(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def remainder(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def remainder_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `remainder`."""
@overload
def remainder_(input: Tensor, other: _Number) -> Tensor: ...
def renorm(input: Tensor, p: _Number, dim: _Int, maxnorm: _Number, *, out: Any = ...) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, so that it has that norm.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def renorm_(input: Tensor, p: _Number, dim: _Int, maxnorm: _Number) -> Tensor:
    """In-place version of `renorm`."""
@overload
def repeat(input: Tensor, repeats: Sequence[_Int]) -> Tensor:
    """The whole tensor copied `repeats` times along each dimension. Further counts add leading dimensions."""
@overload
def repeat(input: Tensor, *repeats: _Int) -> Tensor: ...
@overload
def repeat_interleave(input: Tensor, repeats: _Int, dim: _Int | None = ..., *, output_size: _Int | None = ...) -> Tensor:
    """Each element along `dim` repeated where it stands: all `repeats` times, or each by its own count.

    With no `dim` the tensor is flattened first. Given only the counts, it repeats the indices 0, 1, 2, ...

    `repeat_interleave`, with a count for each element.

    The indices 0, 1, 2, ..., each as many times as `repeats` says.
    """
@overload
def repeat_interleave(input: Tensor, repeats: Tensor, dim: _Int | None = ..., *, output_size: _Int | None = ...) -> Tensor: ...
@overload
def repeat_interleave(repeats: Tensor, *, output_size: _Int | None = ...) -> Tensor: ...
@overload
def reshape(input: Tensor, shape: Sequence[_Int]) -> Tensor:
    """The same elements in another shape: a view if the strides allow one, and otherwise a copy."""
@overload
def reshape(input: Tensor, *shape: _Int) -> Tensor: ...
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of `other`."""
@overload
def resize_(input: Tensor, size: Sequence[_Int], *, memory_format: formats.memory_format | None = ...) -> Tensor:
    """Give the tensor a new shape over its storage, which grows if it must. New elements are uninitialised.

    - `memory_format`: the order of the result's dimensions in memory.
    """
@overload
def resize_(input: Tensor, *size: _Int, memory_format: formats.memory_format | None = ...) -> Tensor: ...
def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: formats.memory_format | None = ...) -> Tensor:
    """`resize_` to the shape of another tensor.

    - `memory_format`: the order of the result's dimensions in memory.
    """
def resolve_conj(input: Tensor) -> Tensor:
    """The tensor itself, or if it is lazily conjugated, a copy that holds its values."""
def resolve_neg(input: Tensor) -> Tensor:
    """The tensor itself, or if it is lazily negated, a copy that holds its values."""
def rms_norm(input: Tensor, normalized_shape: Sequence[_Int], weight: Tensor | None = ..., eps: _Float | None = ...) -> Tensor:
    """Divide by the root of the last dimensions' mean square plus `eps`, then scale by `weight`.

    By default `eps` is the precision of the calculation: that of float32, for half precision too.
    """
def roll(input: Tensor, shifts: Sequence[_Int] | _Int, dims: Sequence[_Int] | _Int = ...) -> Tensor:
    """A copy with the elements moved `shifts` places along `dims`, wrapping round. With no `dims`, as if flattened."""
def rot90(input: Tensor, k: _Int = ..., dims: Sequence[_Int] = ...) -> Tensor:
    """A copy turned `k` quarter turns, from the first of `dims` towards the second."""
@overload
def round(input: Tensor, *, out: Any = ...) -> Tensor:
    """Each element rounded to the nearest whole number, or to `decimals` places. Ties go to the even digit.

    Each element rounded to `decimals` places, which count to the left of the point if negative.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def round(input: Tensor, *, decimals: _Int, out: Any = ...) -> Tensor: ...
@overload
def round_(input: Tensor) -> Tensor:
    """In-place version of `round`."""
@overload
def round_(input: Tensor, *, decimals: _Int) -> Tensor: ...
def row_indices(input: Tensor) -> Tensor:
    """A view of the row of each entry of a CSC tensor."""
def row_stack(tensors: Sequence[Tensor], *, out: Any = ...) -> Tensor:
    """The tensors joined along dimension 0, where a vector is one row.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def rrelu(input: Tensor, lower: _Number = ..., upper: _Number = ..., training: _Bool = ..., generator: Generator | None = ...) -> Tensor:
    """`leaky_relu` with a slope from `lower` to `upper` drawn for each element, or if not `training` their mean.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def rrelu_(input: Tensor, lower: _Number = ..., upper: _Number = ..., training: _Bool = ..., generator: Generator | None = ...) -> Tensor:
    """In-place version of `rrelu`.

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def rsqrt(input: Tensor, *, out: Any = ...) -> Tensor:
    """The reciprocal of the square root.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def rsqrt_(input: Tensor) -> Tensor:
    """In-place version of `rsqrt`."""
@overload
def rsub(input: Tensor, other: Tensor, *, alpha: _Number = ...) -> Tensor:
    """`other - alpha * input`."""
@overload
def rsub(input: Tensor, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
def scalar_tensor(s: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """A 0-d tensor, by default of the default dtype.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def scaled_dot_product_attention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = ..., dropout_p: _Float = ..., is_causal: _Bool = ..., *, scale: _Float | None = ..., enable_gqa: _Bool = ...) -> Tensor:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`, where `scale` is by default 1 / sqrt(features).

    A boolean mask is True where attention is allowed. With `is_causal`, query i sees keys 0 to i.
    With `enable_gqa`, groups of the query's heads share one head of `key` and `value`.
    """
@overload
def scatter(input: Tensor, dim: _Int, index: Tensor, src: Tensor, *, out: Any = ...) -> Tensor:
    """Write `src`, or a number, where `index` says along `dim`: for `dim=0`, `input[index[i][j]][j] = src[i][j]`.

    Write `value` where `index` says along `dim`.

    `scatter_reduce` under its older name, with `reduce` as "add" or "multiply".

    Add or multiply by `value` wherever `index` says along `dim`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def scatter(input: Tensor, dim: _Int, index: Tensor, value: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def scatter(input: Tensor, dim: _Int, index: Tensor, src: Tensor, *, reduce: str, out: Any = ...) -> Tensor: ...
@overload
def scatter(input: Tensor, dim: _Int, index: Tensor, value: _Number, *, reduce: str, out: Any = ...) -> Tensor: ...
@overload
def scatter_(input: Tensor, dim: _Int, index: Tensor, src: Tensor) -> Tensor:
    """Write `src`, or a number, where `index` says along `dim`: for `dim=0`, `input[index[i][j]][j] = src[i][j]`.

    Write `value` where `index` says along `dim`.

    `scatter_reduce` under its older name, with `reduce` as "add" or "multiply".

    Add or multiply by `value` wherever `index` says along `dim`.
    """
@overload
def scatter_(input: Tensor, dim: _Int, index: Tensor, value: _Number) -> Tensor: ...
@overload
def scatter_(input: Tensor, dim: _Int, index: Tensor, src: Tensor, *, reduce: str) -> Tensor: ...
@overload
def scatter_(input: Tensor, dim: _Int, index: Tensor, value: _Number, *, reduce: str) -> Tensor: ...
def scatter_add(input: Tensor, dim: _Int, index: Tensor, src: Tensor, *, out: Any = ...) -> Tensor:
    """Add `src` where `index` says along `dim`. An index may repeat.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def scatter_add_(input: Tensor, dim: _Int, index: Tensor, src: Tensor) -> Tensor:
    """Add `src` where `index` says along `dim`. An index may repeat."""
def scatter_reduce(input: Tensor, dim: _Int, index: Tensor, src: Tensor, reduce: str, *, include_self: _Bool = ..., out: Any = ...) -> Tensor:
    """Combine `src` into the places that `index` names along `dim`, by "sum", "prod", "mean", "amax" or "amin".

    Unless `include_self`, what such a place held takes no part. Ties share the gradient.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def scatter_reduce_(input: Tensor, dim: _Int, index: Tensor, src: Tensor, reduce: str, *, include_self: _Bool = ...) -> Tensor:
    """Combine `src` into the places that `index` names along `dim`, by "sum", "prod", "mean", "amax" or "amin".

    Unless `include_self`, what such a place held takes no part. Ties share the gradient.
    """
@overload
def searchsorted(sorted_sequence: Tensor, input: Tensor, *, out_int32: _Bool = ..., right: _Bool = ..., side: str | None = ..., sorter: Tensor | None = ..., out: Any = ...) -> Tensor:
    """Where each value would be inserted in its row of `sorted_sequence`: before its equals, or if `right` after.

    A single sequence serves all the values. `sorter` gives the indices that sort a sequence that is not in order.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def searchsorted(sorted_sequence: Tensor, input: _Number, *, out_int32: _Bool = ..., right: _Bool = ..., side: str | None = ..., sorter: Tensor | None = ..., out: Any = ...) -> Tensor: ...
def segment_reduce(data: Tensor, reduce: str, *, lengths: Tensor | None = ..., indices: Tensor | None = ..., offsets: Tensor | None = ..., axis: _Int = ..., unsafe: _Bool = ..., initial: _Number | None = ...) -> Tensor:
    """The "sum", "mean", "prod", "max" or "min" of `initial` and each run along `axis`.

    The runs are given by `offsets`, or by `lengths`, which must add up to the size unless `unsafe`.
    """
def select(input: Tensor, dim: _Int, index: _Int) -> Tensor:
    """A view of the elements at `index` along `dim`, without that dimension."""
def select_copy(input: Tensor, dim: _Int, index: _Int, *, out: Any = ...) -> Tensor:
    """As `select`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def select_scatter(input: Tensor, src: Tensor, dim: _Int, index: _Int, *, out: Any = ...) -> Tensor:
    """A copy of `input` in which the view that `select` would give holds `src`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def selu(input: Tensor) -> Tensor:
    """The `elu` that keeps a standard normal input at mean 0 and variance 1."""
def selu_(input: Tensor) -> Tensor:
    """In-place version of `selu`."""
@overload
def set_(input: Tensor) -> Tensor:
    """Make the tensor share the elements of `source`, or a storage, or have none."""
@overload
def set_(input: Tensor, source: Tensor) -> Tensor: ...
@overload
def set_(input: Tensor, source: UntypedStorage) -> Tensor: ...
@overload
def set_(input: Tensor, source: UntypedStorage, storage_offset: _Int, size: Sequence[_Int], stride: Sequence[_Int] = ...) -> Tensor: ...
@overload
def set_(input: Tensor, source: Tensor, storage_offset: _Int, size: Sequence[_Int], stride: Sequence[_Int] = ...) -> Tensor: ...
def sgn(input: Tensor, *, out: Any = ...) -> Tensor:
    """The sign: -1, 0 or 1, and for a complex number its direction.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sgn_(input: Tensor) -> Tensor:
    """In-place version of `sgn`."""
def sigmoid(input: Tensor, *, out: Any = ...) -> Tensor:
    """The logistic function, `1 / (1 + exp(-input))`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sigmoid_(input: Tensor) -> Tensor:
    """In-place version of `sigmoid`."""
def sign(input: Tensor, *, out: Any = ...) -> Tensor:
    """The sign: -1, 0 or 1. That of NaN is 0.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sign_(input: Tensor) -> Tensor:
    """In-place version of `sign`."""
def signbit(input: Tensor, *, out: Any = ...) -> Tensor:
    """Where `input` has its sign bit set, as -0.0 does, as a mask.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def silu(input: Tensor, *, out: Any = ...) -> Tensor:
    """`input * sigmoid(input)`, also called swish.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def silu_(input: Tensor) -> Tensor:
    """In-place version of `silu`."""
def silu_backward(grad_output: Tensor, input: Tensor) -> Tensor:
    """The gradient of `silu`."""
def sin(input: Tensor, *, out: Any = ...) -> Tensor:
    """The sine of an angle in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sin_(input: Tensor) -> Tensor:
    """In-place version of `sin`."""
def sinc(input: Tensor, *, out: Any = ...) -> Tensor:
    """`sin(pi * input) / (pi * input)`, and 1 at zero.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sinc_(input: Tensor) -> Tensor:
    """In-place version of `sinc`."""
def sinh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The hyperbolic sine.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sinh_(input: Tensor) -> Tensor:
    """In-place version of `sinh`."""
def slice(input: Tensor, dim: _Int = ..., start: _Int | None = ..., end: _Int | None = ..., step: _Int = ...) -> Tensor:
    """A view of `start:end:step` along `dim`, as Python slices a list. The step may be negative."""
def slice_copy(input: Tensor, dim: _Int = ..., start: _Int | None = ..., end: _Int | None = ..., step: _Int = ..., *, out: Any = ...) -> Tensor:
    """As `slice`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def slice_inverse(input: Tensor, src: Tensor, dim: _Int = ..., start: _Int | None = ..., end: _Int | None = ..., step: _Int = ...) -> Tensor:
    """The tensor that `input` is a slice of, as a view of `input`. `src` says how that tensor lies."""
def slice_scatter(input: Tensor, src: Tensor, dim: _Int = ..., start: _Int | None = ..., end: _Int | None = ..., step: _Int = ..., *, out: Any = ...) -> Tensor:
    """A copy of `input` in which the view that `slice` would give holds `src`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def slogdet(input: Tensor, *, out: Any = ...) -> return_types.slogdet:
    """The sign of each determinant and the logarithm of its size, as `linalg.slogdet`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def smooth_l1_loss(input: Tensor, target: Tensor, reduction: _Int = ..., beta: _Float = ...) -> Tensor:
    """`huber_loss` over its `delta`, here called `beta`, so that the straight part has slope 1."""
def soft_margin_loss(input: Tensor, target: Tensor, reduction: _Int = ...) -> Tensor:
    """The logistic loss for targets of 1 and -1: `log(1 + exp(-target * input))`."""
def softmax(input: Tensor, dim: _Int, dtype: DType | None = ..., *, out: Any = ...) -> Tensor:
    """Exponentials scaled to sum to 1 along `dim`.

    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def softplus(input: Tensor, beta: _Number = ..., threshold: _Number = ..., *, out: Any = ...) -> Tensor:
    """`log1p(exp(beta * input)) / beta`, or the input itself where `beta * input` is above `threshold`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def softplus_backward(grad_output: Tensor, input: Tensor, beta: _Number, threshold: _Number) -> Tensor:
    """The gradient of `softplus`."""
def softshrink(input: Tensor, lambd: _Number = ..., *, out: Any = ...) -> Tensor:
    """The input moved towards zero by `lambd`, but not past it.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def sort(input: Tensor, dim: _Int = ..., descending: _Bool = ..., *, out: Any = ...) -> return_types.sort:
    """The elements in order along `dim`, and their indices. Equal ones keep their order, and NaN is the largest.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def sort(input: Tensor, *, stable: _Bool | None = ..., dim: _Int = ..., descending: _Bool = ..., out: Any = ...) -> return_types.sort: ...
def sparse_dim(input: Tensor) -> _Int:
    """The number of leading dimensions that have indices."""
def sparse_mask(input: Tensor, mask: Tensor) -> Tensor:
    """The elements at which the sparse tensor `mask` has entries, each once, in its layout."""
def sparse_resize_(input: Tensor, size: Sequence[_Int], sparse_dim: _Int, dense_dim: _Int) -> Tensor:
    """Give a sparse tensor a larger shape. One that has no entries, or is cleared of them, may take any."""
def sparse_resize_and_clear_(input: Tensor, size: Sequence[_Int], sparse_dim: _Int, dense_dim: _Int) -> Tensor:
    """Give a sparse tensor a larger shape. One that has no entries, or is cleared of them, may take any."""
def special_airy_ai(x: Tensor, *, out: Any = ...) -> Tensor:
    """The Airy function Ai.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_bessel_j0(input: Tensor, *, out: Any = ...) -> Tensor:
    """The Bessel function of the first kind, of order 0.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_bessel_j1(input: Tensor, *, out: Any = ...) -> Tensor:
    """The Bessel function of the first kind, of order 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_bessel_y0(input: Tensor, *, out: Any = ...) -> Tensor:
    """The Bessel function of the second kind, of order 0.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_bessel_y1(input: Tensor, *, out: Any = ...) -> Tensor:
    """The Bessel function of the second kind, of order 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_chebyshev_polynomial_t(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The Chebyshev polynomial of the first kind, of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_chebyshev_polynomial_t(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_chebyshev_polynomial_t(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_chebyshev_polynomial_u(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The Chebyshev polynomial of the second kind, of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_chebyshev_polynomial_u(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_chebyshev_polynomial_u(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_chebyshev_polynomial_v(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The Chebyshev polynomial of the third kind, of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_chebyshev_polynomial_v(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_chebyshev_polynomial_v(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_chebyshev_polynomial_w(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The Chebyshev polynomial of the fourth kind, of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_chebyshev_polynomial_w(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_chebyshev_polynomial_w(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
def special_entr(input: Tensor, *, out: Any = ...) -> Tensor:
    """`-input * log(input)`, which is 0 at 0, and minus infinity below.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_erfcx(input: Tensor, *, out: Any = ...) -> Tensor:
    """`exp(input ** 2) * erfc(input)`, which does not vanish.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_hermite_polynomial_h(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The physicists' Hermite polynomial of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_hermite_polynomial_h(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_hermite_polynomial_h(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_hermite_polynomial_he(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The probabilists' Hermite polynomial of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_hermite_polynomial_he(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_hermite_polynomial_he(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
def special_i0e(input: Tensor, *, out: Any = ...) -> Tensor:
    """`exp(-abs(input)) * i0(input)`, which does not overflow.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_i1(input: Tensor, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the first kind, of order 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_i1e(input: Tensor, *, out: Any = ...) -> Tensor:
    """`exp(-abs(input)) * i1(input)`, which does not overflow.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_laguerre_polynomial_l(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The Laguerre polynomial of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_laguerre_polynomial_l(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_laguerre_polynomial_l(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_legendre_polynomial_p(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """The Legendre polynomial of degree `n`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_legendre_polynomial_p(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_legendre_polynomial_p(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
def special_log_ndtr(input: Tensor, *, out: Any = ...) -> Tensor:
    """The logarithm of `ndtr`, accurate far into both tails.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_modified_bessel_i0(input: Tensor, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the first kind, of order 0.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_modified_bessel_i1(input: Tensor, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the first kind, of order 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_modified_bessel_k0(input: Tensor, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the second kind, of order 0.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_modified_bessel_k1(input: Tensor, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the second kind, of order 1.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_ndtr(input: Tensor, *, out: Any = ...) -> Tensor:
    """The standard normal distribution's probability of a value below `input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_ndtri(input: Tensor, *, out: Any = ...) -> Tensor:
    """The inverse of `ndtr`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_scaled_modified_bessel_k0(input: Tensor, *, out: Any = ...) -> Tensor:
    """`exp(input) * modified_bessel_k0(input)`, which does not vanish.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def special_scaled_modified_bessel_k1(input: Tensor, *, out: Any = ...) -> Tensor:
    """`exp(input) * modified_bessel_k1(input)`, which does not vanish.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_shifted_chebyshev_polynomial_t(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """`chebyshev_polynomial_t`, moved from [-1, 1] to [0, 1].

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_shifted_chebyshev_polynomial_t(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_shifted_chebyshev_polynomial_t(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_shifted_chebyshev_polynomial_u(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """`chebyshev_polynomial_u`, moved from [-1, 1] to [0, 1].

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_shifted_chebyshev_polynomial_u(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_shifted_chebyshev_polynomial_u(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_shifted_chebyshev_polynomial_v(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """`chebyshev_polynomial_v`, moved from [-1, 1] to [0, 1].

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_shifted_chebyshev_polynomial_v(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_shifted_chebyshev_polynomial_v(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_shifted_chebyshev_polynomial_w(x: Tensor, n: Tensor, *, out: Any = ...) -> Tensor:
    """`chebyshev_polynomial_w`, moved from [-1, 1] to [0, 1].

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_shifted_chebyshev_polynomial_w(x: _Number, n: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_shifted_chebyshev_polynomial_w(x: Tensor, n: _Number, *, out: Any = ...) -> Tensor: ...
def special_spherical_bessel_j0(x: Tensor, *, out: Any = ...) -> Tensor:
    """`sin(x) / x`, which is 1 at 0, and 0 at infinity.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_xlog1py(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input * log1p(other)`, but zero where `input` is zero and `other` is not NaN.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_xlog1py(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_xlog1py(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def special_zeta(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The Hurwitz zeta function: the sum over `k >= 0` of `(k + other) ** -input`. Only `other` has a derivative.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def special_zeta(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def special_zeta(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def split(input: Tensor, split_size: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
    """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
@overload
def split(input: Tensor, split_size: _Int, dim: _Int = ...) -> tuple[Tensor, ...]: ...
def split_copy(input: Tensor, split_size: _Int, dim: _Int = ..., *, out: Any = ...) -> tuple[Tensor, ...]:
    """As `split`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def split_with_sizes(input: Tensor, split_sizes: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
    """Views of the given sizes along `dim`, which they must add up to."""
def split_with_sizes_copy(input: Tensor, split_sizes: Sequence[_Int], dim: _Int = ..., *, out: Any = ...) -> tuple[Tensor, ...]:
    """As `split_with_sizes`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def spmm(input: Tensor, mat2: Tensor, *, out: Any = ...) -> Tensor:
    """The product of two matrices.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sqrt(input: Tensor, *, out: Any = ...) -> Tensor:
    """The square root.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def sqrt_(input: Tensor) -> Tensor:
    """In-place version of `sqrt`."""
def square(input: Tensor, *, out: Any = ...) -> Tensor:
    """`input * input`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def square_(input: Tensor) -> Tensor:
    """In-place version of `square`."""
@overload
def squeeze(input: Tensor, dim: _Int) -> Tensor:
    """A view without the dimensions of size 1, or without those among `dim`."""
@overload
def squeeze(input: Tensor, dim: Sequence[_Int]) -> Tensor: ...
@overload
def squeeze(input: Tensor, *dim: _Int) -> Tensor: ...
@overload
def squeeze(input: Tensor) -> Tensor: ...
@overload
def squeeze_(input: Tensor, dim: _Int) -> Tensor:
    """In-place version of `squeeze`."""
@overload
def squeeze_(input: Tensor, dim: Sequence[_Int]) -> Tensor: ...
@overload
def squeeze_(input: Tensor, *dim: _Int) -> Tensor: ...
@overload
def squeeze_(input: Tensor) -> Tensor: ...
@overload
def squeeze_copy(input: Tensor, dim: _Int, *, out: Any = ...) -> Tensor:
    """As `squeeze`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def squeeze_copy(input: Tensor, dim: Sequence[_Int], *, out: Any = ...) -> Tensor: ...
@overload
def squeeze_copy(input: Tensor, *dim: _Int, out: Any = ...) -> Tensor: ...
@overload
def squeeze_copy(input: Tensor, *, out: Any = ...) -> Tensor: ...
def stack(tensors: Sequence[Tensor], dim: _Int = ..., *, out: Any = ...) -> Tensor:
    """Tensors of one shape joined along a new dimension.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def std(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., *, correction: _Number | None = ..., keepdim: _Bool = ..., out: Any = ...) -> Tensor:
    """The standard deviation: the square root of `var`.

    `std` with a correction of 1 if `unbiased`, and otherwise of 0.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def std(input: Tensor, unbiased: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def std(input: Tensor, dim: Sequence[_Int] | _Int | None, unbiased: _Bool = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def std_mean(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., *, correction: _Number | None = ..., keepdim: _Bool = ...) -> tuple[Tensor, Tensor]:
    """`std` and `mean` at once.

    `std_mean` with a correction of 1 if `unbiased`, and otherwise of 0.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    """
@overload
def std_mean(input: Tensor, unbiased: _Bool = ...) -> tuple[Tensor, Tensor]: ...
@overload
def std_mean(input: Tensor, dim: Sequence[_Int] | _Int | None, unbiased: _Bool = ..., keepdim: _Bool = ...) -> tuple[Tensor, Tensor]: ...
def stft(input: Tensor, n_fft: _Int, hop_length: _Int | None = ..., win_length: _Int | None = ..., window: Tensor | None = ..., center: _Bool = ..., pad_mode: str = ..., normalized: _Bool = ..., onesided: _Bool | None = ..., return_complex: _Bool | None = ..., align_to_window: _Bool | None = ...) -> Tensor:
    """The spectra of frames of `n_fft` points, `hop_length` apart, as ([batch,] frequency, frame).

    Each frame is multiplied by `window`, by default `win_length` ones, which is centred in it. With
    `center`, the signal is first padded by `pad_mode` so that frame t is centred on point `t * hop_length`;
    with `align_to_window` instead, its window starts there. Real signals must give `return_complex`,
    and by default are `onesided`, as in `fft.rfft`. `normalized` divides by the square root of `n_fft`.
    """
@overload
def sub(input: Tensor, other: Tensor, *, alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`input - alpha * other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def sub(input: Tensor, other: _Number, *, alpha: _Number = ..., out: Any = ...) -> Tensor: ...
@overload
def sub(input: Tensor, alpha: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def sub_(input: Tensor, other: Tensor, *, alpha: _Number = ...) -> Tensor:
    """In-place version of `sub`."""
@overload
def sub_(input: Tensor, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
@overload
def sub_(input: Tensor, alpha: _Number, other: Tensor) -> Tensor: ...
@overload
def subtract(input: Tensor, other: Tensor, *, alpha: _Number = ..., out: Any = ...) -> Tensor:
    """`input - alpha * other`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def subtract(input: Tensor, other: _Number, *, alpha: _Number = ..., out: Any = ...) -> Tensor: ...
@overload
def subtract(input: Tensor, alpha: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def sum(input: Tensor, *, dtype: DType | None = ..., out: Any = ...) -> Tensor:
    """The sum over `dim`, or of everything. Integers and masks are summed as int64.

    - `dtype`: the dtype of the result.
    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def sum(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def sum_to_size(input: Tensor, size: Sequence[_Int]) -> Tensor:
    """The sum over the dimensions along which a tensor of shape `size` would broadcast to this one."""
@overload
def sum_to_size(input: Tensor, *size: _Int) -> Tensor: ...
def svd(input: Tensor, some: _Bool = ..., compute_uv: _Bool = ..., *, out: Any = ...) -> return_types.svd:
    """As `linalg.svd`, but reduced by default and with `V` for `Vh`. Without `compute_uv`, `U` and `V` are zero.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def swapaxes(input: Tensor, axis0: _Int, axis1: _Int) -> Tensor:
    """A view with two dimensions swapped, as `transpose` gives."""
def swapaxes_(input: Tensor, axis0: _Int, axis1: _Int) -> Tensor:
    """Swap two dimensions in place, as `transpose_` does."""
def swapdims(input: Tensor, dim0: _Int, dim1: _Int) -> Tensor:
    """A view with two dimensions swapped, as `transpose` gives."""
def swapdims_(input: Tensor, dim0: _Int, dim1: _Int) -> Tensor:
    """Swap two dimensions in place, as `transpose_` does."""
def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a scalar is its own."""
def t_(input: Tensor) -> Tensor:
    """In-place version of `t`."""
def t_copy(input: Tensor, *, out: Any = ...) -> Tensor:
    """As `t`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def take(input: Tensor, index: Tensor, *, out: Any = ...) -> Tensor:
    """The elements at `index` of the flattened tensor. Negative indices count from the end.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def take_along_dim(input: Tensor, indices: Tensor, dim: _Int | None = ..., *, out: Any = ...) -> Tensor:
    """`gather`, with the other dimensions broadcast and with negative indices. Without `dim`, both are flattened.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def tan(input: Tensor, *, out: Any = ...) -> Tensor:
    """The tangent of an angle in radians.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def tan_(input: Tensor) -> Tensor:
    """In-place version of `tan`."""
def tanh(input: Tensor, *, out: Any = ...) -> Tensor:
    """The hyperbolic tangent.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def tanh_(input: Tensor) -> Tensor:
    """In-place version of `tanh`."""
@overload
def tensor_split(input: Tensor, sections: _Int, dim: _Int = ...) -> tuple[Tensor, ...]:
    """Views along `dim`: that many of nearly equal size, or those between the given indices."""
@overload
def tensor_split(input: Tensor, indices: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]: ...
@overload
def tensor_split(input: Tensor, tensor_indices_or_sections: Tensor, dim: _Int = ...) -> tuple[Tensor, ...]: ...
def tensordot(input: Tensor, other: Tensor, dims_self: Sequence[_Int], dims_other: Sequence[_Int], *, out: Any = ...) -> Tensor:
    """The sum of products over the given pairs of dimensions. Those that remain are `input`'s, then `other`'s.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def threshold(input: Tensor, threshold: _Number, value: _Number, *, out: Any = ...) -> Tensor:
    """`value` in place of what is not above `threshold`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def threshold_(input: Tensor, threshold: _Number, value: _Number) -> Tensor:
    """In-place version of `threshold`."""
def threshold_backward(grad_output: Tensor, input: Tensor, threshold: _Number) -> Tensor:
    """The gradient where the input is above the threshold, and zero elsewhere."""
@overload
def tile(input: Tensor, dims: Sequence[_Int]) -> Tensor:
    """As `repeat`, but leading dimensions that have no count are kept as they are."""
@overload
def tile(input: Tensor, *dims: _Int) -> Tensor: ...
@overload
def to(input: Tensor, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor:
    """The tensor with another dtype, device or memory format: itself if it has them already, unless `copy`.

    `to`, given a dtype, or a tensor whose dtype and device to take.

    `to`, given a device first.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    """
@overload
def to(input: Tensor, dtype: DType, non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor: ...
@overload
def to(input: Tensor, other: Tensor, non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor: ...
@overload
def to(input: Tensor, device: Device | str | None, dtype: DType | None = ..., non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor: ...
def to_dense(input: Tensor, dtype: DType | None = ..., *, masked_grad: _Bool | None = ...) -> Tensor:
    """A sparse tensor with all its zeros written out, and any other as it is.

    - `dtype`: the dtype of the result.
    """
def to_padded_tensor(input: Tensor, padding: _Float, output_size: Sequence[_Int] | None = ...) -> Tensor:
    """A dense copy of a nested tensor, with each component padded to the largest size or to `output_size`."""
@overload
def to_sparse(input: Tensor, sparse_dim: _Int) -> Tensor:
    """A sparse tensor of the elements that are not zero, by default in COO. The last dimensions may stay dense."""
@overload
def to_sparse(input: Tensor, *, layout: formats.layout | None = ..., blocksize: Sequence[_Int] | _Int | None = ..., dense_dim: _Int | None = ...) -> Tensor: ...
def to_sparse_csc(input: Tensor, dense_dim: _Int | None = ...) -> Tensor:
    """The matrix with its columns compressed."""
def to_sparse_csr(input: Tensor, dense_dim: _Int | None = ...) -> Tensor:
    """The matrix with its rows compressed."""
def topk(input: Tensor, k: _Int, dim: _Int = ..., largest: _Bool = ..., sorted: _Bool = ..., *, out: Any = ...) -> return_types.topk:
    """The `k` largest or smallest elements along `dim`, and their indices: the first `k` of a stable sort.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's main diagonal."""
@overload
def transpose(input: Tensor, dim0: _Int, dim1: _Int) -> Tensor:
    """A view with two dimensions swapped.

    `permute`, as NumPy spells it. Libraries that take us for an array package of its kind call this.
    """
@overload
def transpose(input: Tensor, axes: Sequence[_Int]) -> Tensor: ...
@overload
def transpose(input: Tensor, *axes: _Int) -> Tensor: ...
def transpose_(input: Tensor, dim0: _Int, dim1: _Int) -> Tensor:
    """In-place version of `transpose`."""
def transpose_copy(input: Tensor, dim0: _Int, dim1: _Int, *, out: Any = ...) -> Tensor:
    """As `transpose`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def trapezoid(y: Tensor, x: Tensor, *, dim: _Int = ...) -> Tensor:
    """The integral of `y` along `dim` by the trapezoidal rule. The samples are at `x`, or `dx` apart."""
@overload
def trapezoid(y: Tensor, *, dx: _Number = ..., dim: _Int = ...) -> Tensor: ...
@overload
def trapz(y: Tensor, x: Tensor, *, dim: _Int = ...) -> Tensor:
    """The integral of `y` along `dim` by the trapezoidal rule. The samples are at `x`, or `dx` apart."""
@overload
def trapz(y: Tensor, *, dx: _Number = ..., dim: _Int = ...) -> Tensor: ...
def triangular_solve(input: Tensor, A: Tensor, upper: _Bool = ..., transpose: _Bool = ..., unitriangular: _Bool = ..., *, out: Any = ...) -> return_types.triangular_solve:
    """The older spelling of `linalg.solve_triangular`. It also gives a copy of `A` for each system.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def tril(input: Tensor, diagonal: _Int = ..., *, out: Any = ...) -> Tensor:
    """Each matrix with zeros above `diagonal`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def tril_(input: Tensor, diagonal: _Int = ...) -> Tensor:
    """In-place version of `tril`."""
def tril_indices(row: _Int, col: _Int, offset: _Int = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """The rows, and under them the columns, of a matrix's elements on and below the diagonal `offset`.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
def triplet_margin_loss(anchor: Tensor, positive: Tensor, negative: Tensor, margin: _Float = ..., p: _Float = ..., eps: _Float = ..., swap: _Bool = ..., reduction: _Int = ...) -> Tensor:
    """How far `negative` falls short of being `margin` further from `anchor` than `positive` is.

    With `swap`, the distance of `negative` is to the nearer of the other two.
    """
def triu(input: Tensor, diagonal: _Int = ..., *, out: Any = ...) -> Tensor:
    """Each matrix with zeros below `diagonal`.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def triu_(input: Tensor, diagonal: _Int = ...) -> Tensor:
    """In-place version of `triu`."""
def triu_indices(row: _Int, col: _Int, offset: _Int = ..., *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """The rows, and under them the columns, of a matrix's elements on and above the diagonal `offset`.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
@overload
def true_divide(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input / other`, never rounded to a whole number.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def true_divide(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def true_divide_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `true_divide`."""
@overload
def true_divide_(input: Tensor, other: _Number) -> Tensor: ...
def trunc(input: Tensor, *, out: Any = ...) -> Tensor:
    """Each element rounded towards zero.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def trunc_(input: Tensor) -> Tensor:
    """In-place version of `trunc`."""
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """The tensor with the dtype and device of `other`."""
def unbind(input: Tensor, dim: _Int = ...) -> tuple[Tensor, ...]:
    """A view for each index along `dim`, without that dimension."""
def unbind_copy(input: Tensor, dim: _Int = ..., *, out: Any = ...) -> tuple[Tensor, ...]:
    """As `unbind`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def unflatten(input: Tensor, dim: _Int, sizes: Sequence[_Int]) -> Tensor:
    """A view with `dim` cut into dimensions of `sizes`, one of which may be -1."""
def unfold(input: Tensor, dimension: _Int, size: _Int, step: _Int) -> Tensor:
    """A view of the windows of `size` elements, `step` apart, along `dimension`. Each is in a new last dimension."""
def unfold_copy(input: Tensor, dimension: _Int, size: _Int, step: _Int, *, out: Any = ...) -> Tensor:
    """As `unfold`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def uniform(input: Tensor, from_: _Float = ..., to: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn evenly from [`from`, `to`).

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def uniform_(input: Tensor, from_: _Float = ..., to: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
    """Fill with numbers drawn evenly from [`from`, `to`).

    - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
    """
def unique_consecutive(input: Tensor, return_inverse: _Bool = ..., return_counts: _Bool = ..., dim: _Int | None = ...) -> tuple[Tensor, Tensor, Tensor]:
    """One of each run of equal elements or slices, the run of each original, and the runs' lengths."""
def unique_dim(input: Tensor, dim: _Int, sorted: _Bool = ..., return_inverse: _Bool = ..., return_counts: _Bool = ...) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct elements or slices in order, the place of each original among them, and their counts."""
def unravel_index(indices: Tensor, shape: Sequence[_Int] | _Int) -> tuple[Tensor, ...]:
    """The coordinates in `shape` of flat indices, one tensor for each dimension."""
def unsafe_chunk(input: Tensor, chunks: _Int, dim: _Int = ...) -> tuple[Tensor, ...]:
    """At most `chunks` views along `dim`, all of one size but perhaps the last."""
@overload
def unsafe_split(input: Tensor, split_size: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
    """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
@overload
def unsafe_split(input: Tensor, split_size: _Int, dim: _Int = ...) -> tuple[Tensor, ...]: ...
@overload
def unsafe_split_with_sizes(input: Tensor, split_size: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
    """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
@overload
def unsafe_split_with_sizes(input: Tensor, split_size: _Int, dim: _Int = ...) -> tuple[Tensor, ...]: ...
def unsqueeze(input: Tensor, dim: _Int) -> Tensor:
    """A view with a new dimension of size 1 at `dim`."""
def unsqueeze_(input: Tensor, dim: _Int) -> Tensor:
    """In-place version of `unsqueeze`."""
def unsqueeze_copy(input: Tensor, dim: _Int, *, out: Any = ...) -> Tensor:
    """As `unsqueeze`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def values(input: Tensor) -> Tensor:
    """A nested tensor's components end to end along their ragged dimension, or with several, their elements in 1-D.

    It is a view where the components lie so. Otherwise it is a copy, which refuses writes.
    Of a sparse tensor that is coalesced, it is a view of the entries' values, through which gradients pass.
    """
def vander(x: Tensor, N: _Int | None = ..., increasing: _Bool = ...) -> Tensor:
    """`linalg.vander` of one vector, with the highest power first unless `increasing`."""
@overload
def var(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., *, correction: _Number | None = ..., keepdim: _Bool = ..., out: Any = ...) -> Tensor:
    """The variance over `dim`, or of everything. The divisor is the count less `correction`, by default 1.

    `var` with a correction of 1 if `unbiased`, and otherwise of 0.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def var(input: Tensor, unbiased: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def var(input: Tensor, dim: Sequence[_Int] | _Int | None, unbiased: _Bool = ..., keepdim: _Bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def var_mean(input: Tensor, dim: Sequence[_Int] | _Int | None = ..., *, correction: _Number | None = ..., keepdim: _Bool = ...) -> tuple[Tensor, Tensor]:
    """`var` and `mean` at once.

    `var_mean` with a correction of 1 if `unbiased`, and otherwise of 0.

    - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
    - `keepdim`: whether each reduced dimension stays, with size 1.
    """
@overload
def var_mean(input: Tensor, unbiased: _Bool = ...) -> tuple[Tensor, Tensor]: ...
@overload
def var_mean(input: Tensor, dim: Sequence[_Int] | _Int | None, unbiased: _Bool = ..., keepdim: _Bool = ...) -> tuple[Tensor, Tensor]: ...
def vdot(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """The dot product of two vectors, of which the first is conjugated.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def view(input: Tensor, dtype: DType) -> Tensor:
    """The same bytes as another dtype. If its size differs, the last dimension grows or shrinks.

    The same elements in another shape, or as another dtype. One size may be -1. Never a copy.

    - `dtype`: the dtype of the result.
    """
@overload
def view(input: Tensor, size: Sequence[_Int]) -> Tensor: ...
@overload
def view(input: Tensor, *size: _Int) -> Tensor: ...
def view_as(input: Tensor, other: Tensor) -> Tensor:
    """`view` with the shape of `other`."""
def view_as_complex(input: Tensor) -> Tensor:
    """A real tensor whose last dimension holds two parts, as a complex one."""
def view_as_complex_copy(input: Tensor, *, out: Any = ...) -> Tensor:
    """As `view_as_complex`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
def view_as_real(input: Tensor) -> Tensor:
    """A complex tensor as a real one, with the two parts in a new last dimension."""
def view_as_real_copy(input: Tensor, *, out: Any = ...) -> Tensor:
    """As `view_as_real`, but a contiguous copy.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def view_copy(input: Tensor, dtype: DType, *, out: Any = ...) -> Tensor:
    """As `view`, but a contiguous copy.

    - `dtype`: the dtype of the result.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def view_copy(input: Tensor, size: Sequence[_Int], *, out: Any = ...) -> Tensor: ...
@overload
def view_copy(input: Tensor, *size: _Int, out: Any = ...) -> Tensor: ...
@overload
def vsplit(input: Tensor, sections: _Int) -> tuple[Tensor, ...]:
    """Views of groups of rows: that many of equal size, or those between the given indices."""
@overload
def vsplit(input: Tensor, indices: Sequence[_Int]) -> tuple[Tensor, ...]: ...
@overload
def vsplit(input: Tensor, *indices: _Int) -> tuple[Tensor, ...]: ...
def vstack(tensors: Sequence[Tensor], *, out: Any = ...) -> Tensor:
    """The tensors joined along dimension 0, where a vector is one row.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def where(condition: Tensor, input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input` where `condition` holds, and `other` elsewhere.

    The indices of the nonzero elements, a tensor for each dimension.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def where(condition: Tensor, input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def where(condition: Tensor, input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def where(condition: Tensor, input: _Number, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def where(condition: Tensor, *, out: Any = ...) -> tuple[Tensor, ...]: ...
@overload
def xlogy(input: Tensor, other: Tensor, *, out: Any = ...) -> Tensor:
    """`input * log(other)`, but zero where `input` is zero and `other` is not NaN.

    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def xlogy(input: _Number, other: Tensor, *, out: Any = ...) -> Tensor: ...
@overload
def xlogy(input: Tensor, other: _Number, *, out: Any = ...) -> Tensor: ...
@overload
def xlogy_(input: Tensor, other: Tensor) -> Tensor:
    """In-place version of `xlogy`."""
@overload
def xlogy_(input: Tensor, other: _Number) -> Tensor: ...
def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""
@overload
def zeros(size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor:
    """A tensor of zeros.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
    """
@overload
def zeros(*size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., out: Any = ..., requires_grad: _Bool = ...) -> Tensor: ...
def zeros_like(input: Tensor, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
    """Zeros with the shape of `input`, and by default its dtype and order in memory.

    - `dtype`: the dtype of the result.
    - `device`: where the result is made.
    - `memory_format`: the order of the result's dimensions in memory.
    - `requires_grad`: whether the result is a leaf that records operations for autograd.
    """
