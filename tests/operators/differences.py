"""Where the comparison with PyTorch's samples needs a word of explanation. Keys are OpInfo entries."""

from contextlib import nullcontext
from fnmatch import fnmatch

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

HALVES = (torch.float16, torch.bfloat16)

# Patterns for the entries that are not run, with the reasons. docs/compatibility.md lists them.
LEFT_OUT = {
    "jiterator_* torch.ops.aten._*_attention_forward": "they run only on CUDA",
    "torch._scaled_mm* chalf": "there are no tensors of float8 or complex32",
    "masked.*": "`torch.masked` is missing",
    "sparse.* to_sparse": "this comparison takes strided tensors, and `tests/sparse` has its own",
    "native_* _*batch_norm* *_backward _upsample_* _unsafe_masked_* _chunk_cat torch.ops.aten._safe_softmax.*": (
        "they are inner steps of PyTorch's own operators, and ours have other steps"
    ),
}


def reason_to_leave_out(name):
    matching = (reason for patterns, reason in LEFT_OUT.items() for each in patterns.split() if fnmatch(name, each))
    return next(matching, None)


# Entries that fail, each with its reason. docs/compatibility.md lists them.
EXPECTED_FAILURES = {
    "as_strided_scatter": "PyTorch gives a gradient to a source that lands outside a non-contiguous input",
    "cholesky_inverse": "PyTorch's tangent disagrees with finite differences",
    "matrix_exp": "in half precision PyTorch returns NaN or infinity where the exponential is finite",
    "histogramdd": "the samples' edges are out of order, which is refused here",
    "logcumsumexp": "complex input is refused; and beside 10,000 float32 gradients differ in the fourth digit",
    "mode": "of the elements that have the value, PyTorch picks an arbitrary one, and we the last",
    "nn.functional.ctc_loss": "PyTorch's gradient is right only after a `log_softmax`",
    "nn.functional.local_response_norm": "integers, whose mean square PyTorch truncates, are refused",
    "nn.functional.multi_head_attention_forward": "in half precision a result near 0.5 is a sum of terms near 1,000",
    "nn.functional.poisson_nll_loss": "with `full`, PyTorch's gradient is NaN for a target of 0",
    "svd_lowrank": "complex gradients differ in the sixth digit, after the QR of a nearly singular product",
}

# Entries whose results are uninitialised, so that only their dtypes and shapes can be compared.
UNINITIALISED = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}

# A norm has no second derivative at zero. Each library gives 0 for some orders and NaN for others.
KINKED_AT_ZERO = {"linalg.norm", "linalg.norm.subgradients_at_zero"}

# PyTorch's second derivative is silently zero, or raises.
DIFFERENTIABLE_ONCE = {"nn.functional.linear_cross_entropy.chunked", "nn.functional.linear_cross_entropy.chunked_none"}

# How many times the usual tolerance an entry needs, and why.
SLACK = {
    "nn.functional.instance_norm": 2,  # in half precision PyTorch rounds the mean before it subtracts it
    "cov": 4,  # with two observations the gradient of the weights is zero, and all that is left is rounding
    "addr": 4,  # in half precision PyTorch rounds each product before it adds them
    "cross": 4,  # likewise before it subtracts them
    "linalg.cross": 4,  # as for cross
    "addcdiv": 4,  # a bfloat16 gradient is a sum of rounded terms that nearly cancel
    "linalg.lstsq": 4,  # a float32 gradient near 0 among others near 20, which we calculate by another route
    "linalg.lstsq.grad_oriented": 4,  # likewise
    "nn.functional.batch_norm": 4,  # as for instance_norm
    "nn.functional.layer_norm": 4,  # over one element the gradient is 0, and PyTorch's rounding leaves 6e-5
    "pca_lowrank": 4,  # the gradient passes through the QR of a nearly singular product
    "grid_sampler_2d": 4,  # a float32 gradient of 0 among others near 30
    "special.bessel_j0": 4,  # beyond 5, PyTorch's float64 is off in the seventh digit
    "special.bessel_y1": 4,  # likewise
}


def _squared_sizes(vectors):
    return (vectors * vectors.conj()).real


def _svd_without_phases(U, S, Vh):
    count = S.shape[-1]
    spans = [(U @ U.mH).detach(), (Vh.mH @ Vh).detach()]  # all that is fixed about any further vectors
    U, Vh = U[..., :count], Vh[..., :count, :]
    return [S, _squared_sizes(U), _squared_sizes(Vh), U @ Vh, *spans]


def _eigh_without_phases(result):
    values, vectors = result
    return [values, _squared_sizes(vectors), (vectors * values.unsqueeze(-2)) @ vectors.mH]


def _eig_without_order(result):
    values, vectors = result
    scaled = vectors * values.unsqueeze(-2)
    return [values.sum(-1), (scaled * vectors.conj()).sum(-1), scaled @ vectors.inverse()]


# For a result that is not unique, such as an eigenvector: a function, of either library's result,
# that gives something that is.
INVARIANTS = {
    "linalg.eig": _eig_without_order,
    "linalg.eigh": _eigh_without_phases,
    "linalg.svd": lambda result: _svd_without_phases(*result),
    **dict.fromkeys(["svd", "svd_lowrank", "pca_lowrank"], lambda each: _svd_without_phases(*each[:2], each[2].mH)),
}


def _stable_sort(input, dim=-1, descending=False, *, stable=None):
    return torch.sort(input, stable=True, dim=dim, descending=descending)


def _stable_topk(input, k, dim=-1, largest=True, sorted=True):
    ordered = _stable_sort(input, dim, largest)
    return torch.return_types.topk([each.narrow(dim, 0, k) if input.ndim else each for each in ordered])


def _stable_kthvalue(input, k, dim=-1, keepdim=False):
    picked = [each.narrow(dim, k - 1, 1) if input.ndim else each for each in _stable_sort(input, dim)]
    return torch.return_types.kthvalue([each if keepdim else each.squeeze(dim) for each in picked])


def _cov_with_wide_weights(input, *, aweights=None, **options):
    is_double = aweights is not None and input.dtype in (torch.float64, torch.complex128)
    return torch.cov(input, aweights=aweights.double() if is_double else aweights, **options)


def _vector_norm_in_float32(input, **options):
    if input.dtype is not torch.float16 or options.get("dtype"):
        return torch.linalg.vector_norm(input, **options)
    return torch.linalg.vector_norm(input.float(), **options).half()


def _triangle(matrices, upper):
    return matrices.triu() if upper else matrices.tril()


def _with_dense_gradient(function):
    return lambda weight, indices, **options: function(indices, weight, **{**options, "sparse": False})


def _attention_with_second_derivative(query, *args, **kwargs):
    torch.manual_seed(42)  # as the entry's own wrapper does, for dropout
    with sdpa_kernel(SDPBackend.MATH) if query.dtype is not torch.float32 else nullcontext():
        return torch.nn.functional.scaled_dot_product_attention(query, *args, **kwargs)


def rounded_once(function):
    """PyTorch's function, calculating in float32 where it is given half precision."""

    def widened(value):
        if isinstance(value, list | tuple):
            return type(value)(map(widened, value))
        return value.float() if isinstance(value, torch.Tensor) and value.dtype in HALVES else value

    def in_float32(input, *args, **kwargs):
        dtype = (input[0] if isinstance(input, list) else input).dtype
        if dtype not in HALVES:
            return function(input, *args, **kwargs)
        result = function(widened(input), *map(widened, args), **{name: widened(each) for name, each in kwargs.items()})
        return [each.to(dtype) for each in result] if isinstance(result, tuple) else result.to(dtype)

    return in_float32


# Half precision is calculated in float32, where PyTorch rounds coordinates, weights, products and partial sums.
ROUNDED_ONCE = {
    "__rmul__",
    "__rpow__",
    "_segment_reduce.lengths",
    "_segment_reduce.offsets",
    "addbmm",
    "addcmul",
    "atanh",
    "cumulative_trapezoid",
    "diff",
    "div.no_rounding_mode",
    "div.trunc_rounding",
    "fmod",
    "gradient",
    "grid_sampler_2d",
    "grid_sampler_3d",
    "histc",
    "kron",
    "ldexp",
    "lerp",
    "linalg.multi_dot",
    "linalg.vecdot",
    "mul",
    "nn.functional.binary_cross_entropy_with_logits",
    "nn.functional.conv2d",
    "nn.functional.conv3d",
    "nn.functional.conv_transpose1d",
    "nn.functional.conv_transpose2d",
    "nn.functional.conv_transpose3d",
    "nn.functional.gaussian_nll_loss",
    "nn.functional.grid_sample",
    "nn.functional.interpolate.trilinear",
    "nn.functional.bilinear",
    "nn.functional.hinge_embedding_loss",
    "nn.functional.linear_cross_entropy",
    "nn.functional.linear_cross_entropy.chunked",
    "nn.functional.linear_cross_entropy.chunked_none",
    "nn.functional.normalize",
    "nn.functional.poisson_nll_loss",
    "nn.functional.soft_margin_loss",
    "polygamma.polygamma_n_0",
    "pow",
    "special.polygamma.special_polygamma_n_0",
    "true_divide",
}

# Where PyTorch leaves something open that rushlight decides: what stands in for its function, deciding the same way.
PINNED = {
    # Equal elements always keep their order.
    "argsort": lambda *args, **kwargs: _stable_sort(*args, **kwargs).indices,
    "kthvalue": _stable_kthvalue,
    "msort": lambda input: _stable_sort(input, 0).values,
    "sort": _stable_sort,
    "topk": _stable_topk,
    # Only one of PyTorch's kernels for attention can be differentiated twice, and it alone rounds once.
    "nn.functional.scaled_dot_product_attention": _attention_with_second_derivative,
    # Steps on the way are as precise as the result. (In float16 PyTorch's gradient of a 6-norm overflows to zero.)
    "cov": _cov_with_wide_weights,
    "linalg.vector_norm": _vector_norm_in_float32,
    # The triangle that is not read has no gradient.
    "cholesky_inverse": lambda factor, upper=False: torch.cholesky_inverse(_triangle(factor, upper), upper),
    "cholesky_solve": lambda input, factor, upper=False: torch.cholesky_solve(input, _triangle(factor, upper), upper),
    # The comparison takes dense gradients. tests/sparse has the sparse ones.
    "nn.functional.embedding": _with_dense_gradient(torch.nn.functional.embedding),
    "nn.functional.embedding_bag": _with_dense_gradient(torch.nn.functional.embedding_bag),
}
