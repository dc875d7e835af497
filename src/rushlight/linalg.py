"""Linear algebra on batches of matrices: decompositions, solvers, norms and products.

>>> import rushlight as torch
>>> torch.linalg.solve(torch.tensor([[2.0, 0.0], [1.0, 4.0]]), torch.tensor([2.0, 9.0]))
tensor([1., 2.])
"""

from rushlight._api.entries import renamed as _renamed
from rushlight._operators import aten as _aten
from rushlight._operators.linalg.matrices import LinAlgError

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "vecdot",
    "vector_norm",
]

cholesky = _renamed(_aten.linalg_cholesky, __name__)
cross = _renamed(_aten.linalg_cross, __name__)
det = _renamed(_aten.linalg_det, __name__)
diagonal = _renamed(_aten.linalg_diagonal, __name__)
eig = _renamed(_aten.linalg_eig, __name__)
eigh = _renamed(_aten.linalg_eigh, __name__)
eigvals = _renamed(_aten.linalg_eigvals, __name__)
eigvalsh = _renamed(_aten.linalg_eigvalsh, __name__)
inv = _renamed(_aten.linalg_inv, __name__)
lstsq = _renamed(_aten.linalg_lstsq, __name__)
matmul = _renamed(_aten.linalg_matmul, __name__)
matrix_exp = _renamed(_aten.linalg_matrix_exp, __name__)
matrix_norm = _renamed(_aten.linalg_matrix_norm, __name__)
matrix_power = _renamed(_aten.linalg_matrix_power, __name__)
matrix_rank = _renamed(_aten.linalg_matrix_rank, __name__)
multi_dot = _renamed(_aten.linalg_multi_dot, __name__)
norm = _renamed(_aten.linalg_norm, __name__)
pinv = _renamed(_aten.linalg_pinv, __name__)
qr = _renamed(_aten.linalg_qr, __name__)
slogdet = _renamed(_aten.linalg_slogdet, __name__)
solve = _renamed(_aten.linalg_solve, __name__)
solve_triangular = _renamed(_aten.linalg_solve_triangular, __name__)
svd = _renamed(_aten.linalg_svd, __name__)
svdvals = _renamed(_aten.linalg_svdvals, __name__)
vecdot = _renamed(_aten.linalg_vecdot, __name__)
vector_norm = _renamed(_aten.linalg_vector_norm, __name__)
