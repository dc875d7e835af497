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
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "inv_ex",
    "ldl_factor",
    "ldl_factor_ex",
    "ldl_solve",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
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
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]

cholesky = _renamed(_aten.linalg_cholesky, __name__)
cholesky_ex = _renamed(_aten.linalg_cholesky_ex, __name__)
cond = _renamed(_aten.linalg_cond, __name__)
cross = _renamed(_aten.linalg_cross, __name__)
det = _renamed(_aten.linalg_det, __name__)
diagonal = _renamed(_aten.linalg_diagonal, __name__)
eig = _renamed(_aten.linalg_eig, __name__)
eigh = _renamed(_aten.linalg_eigh, __name__)
eigvals = _renamed(_aten.linalg_eigvals, __name__)
eigvalsh = _renamed(_aten.linalg_eigvalsh, __name__)
householder_product = _renamed(_aten.linalg_householder_product, __name__)
inv = _renamed(_aten.linalg_inv, __name__)
inv_ex = _renamed(_aten.linalg_inv_ex, __name__)
ldl_factor = _renamed(_aten.linalg_ldl_factor, __name__)
ldl_factor_ex = _renamed(_aten.linalg_ldl_factor_ex, __name__)
ldl_solve = _renamed(_aten.linalg_ldl_solve, __name__)
lstsq = _renamed(_aten.linalg_lstsq, __name__)
lu = _renamed(_aten.linalg_lu, __name__)
lu_factor = _renamed(_aten.linalg_lu_factor, __name__)
lu_factor_ex = _renamed(_aten.linalg_lu_factor_ex, __name__)
lu_solve = _renamed(_aten.linalg_lu_solve, __name__)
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
solve_ex = _renamed(_aten.linalg_solve_ex, __name__)
solve_triangular = _renamed(_aten.linalg_solve_triangular, __name__)
svd = _renamed(_aten.linalg_svd, __name__)
svdvals = _renamed(_aten.linalg_svdvals, __name__)
tensorinv = _renamed(_aten.linalg_tensorinv, __name__)
tensorsolve = _renamed(_aten.linalg_tensorsolve, __name__)
vander = _renamed(_aten.linalg_vander, __name__)
vecdot = _renamed(_aten.linalg_vecdot, __name__)
vector_norm = _renamed(_aten.linalg_vector_norm, __name__)
