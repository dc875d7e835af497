"""Where the comparison with PyTorch's samples needs a word of explanation. Keys are OpInfo entries."""

from contextlib import nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

HALVES = (torch.float16, torch.bfloat16)

# Entries that fail, each with its reason. docs/compatibility.md lists them.
EXPECTED_FAILURES = {
    "as_strided_scatter": "PyTorch gives a gradient to a source that lands outside a non-contiguous input",
    "matrix_exp": "in half precision PyTorch returns NaN or infinity where the exponential is finite",
}

# Entries whose results are uninitialised, so that only their dtypes and shapes can be compared.
UNINITIALISED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}

# A norm has no second derivative at zero. Each library gives 0 for some orders and NaN for others.
KINKED_AT_ZERO = {"linalg.norm", "linalg.norm.subgradients_at_zero"}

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
    "svd": lambda result: _svd_without_phases(result[0], result[1], result[2].mH),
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


def _with_dense_gradient(function):
    return lambda weight, indices, **options: function(indices, weight, **{**options, "sparse": False})


def _attention_with_second_derivative(query, *args, **kwargs):
    torch.manual_seed(42)  # as the entry's own wrapper does, for dropout
    with sdpa_kernel(SDPBackend.MATH) if query.dtype is not torch.float32 else nullcontext():
        return torch.nn.functional.scaled_dot_product_attention(query, *args, **kwargs)


def rounded_once(function):
    """PyTorch's function, calculating in float32 where it is given half precision."""

    def widened(value):
        if isinstance(value, list):
            return [widened(each) for each in value]
        return value.float() if isinstance(value, torch.Tensor) and value.dtype in HALVES else value

    def in_float32(input, *args, **kwargs):
        dtype = (input[0] if isinstance(input, list) else input).dtype
        if dtype not in HALVES:
            return function(input, *args, **kwargs)
        return function(widened(input), *map(widened, args), **kwargs).to(dtype)

    return in_float32


# Half precision is calculated in float32, where PyTorch rounds coordinates, weights, products and partial sums.
ROUNDED_ONCE = {
    "__rmul__",
    "__rpow__",
    "addcmul",
    "atanh",
    "diff",
    "div.no_rounding_mode",
    "div.trunc_rounding",
    "fmod",
    "histc",
    "kron",
    "lerp",
    "linalg.multi_dot",
    "linalg.vecdot",
    "mul",
    "nn.functional.binary_cross_entropy_with_logits",
    "nn.functional.conv2d",
    "nn.functional.conv3d",
    "nn.functional.conv_transpose1d",
    "nn.functional.conv_transpose2d",
    "nn.functional.gaussian_nll_loss",
    "nn.functional.grid_sample",
    "nn.functional.interpolate.trilinear",
    "nn.functional.normalize",
    "pow",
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
    # The comparison takes dense gradients. tests/sparse has the sparse ones.
    "nn.functional.embedding": _with_dense_gradient(torch.nn.functional.embedding),
    "nn.functional.embedding_bag": _with_dense_gradient(torch.nn.functional.embedding_bag),
}
