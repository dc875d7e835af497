"""Where the comparison with PyTorch's samples needs a word of explanation. Keys are OpInfo entries."""

# Entries that fail, each with its reason. docs/compatibility.md lists them.
EXPECTED_FAILURES = {}

# Entries whose results are uninitialised, so that only their dtypes and shapes can be compared.
UNINITIALISED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}

# How many times the usual tolerance an entry needs, and why.
SLACK = {
    "addr": 4,  # in half precision PyTorch rounds each product before it adds them
    "cross": 4,  # likewise before it subtracts them
    "linalg.cross": 4,  # as for cross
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
