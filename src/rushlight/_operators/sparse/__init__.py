"""Sparse tensors: their storage, the views of it, conversions, and the kernels of their products.

Note [Sparse tensors]
A sparse tensor is a pattern, which says where its entries are, and a dense tensor with the values of those. Only two
operators cross between the two forms, and both are views: `_sparse_values` and `_sparse_view`. Every other operator is
written in dense ones between these, so it has every derivative that they have, and none needs a dense matrix.

So the gradient of a sparse tensor has the same pattern, without duplicates.
"""
