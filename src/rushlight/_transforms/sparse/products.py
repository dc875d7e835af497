"""Matrix products with a sparse factor. With one dense factor the result is dense, and with none it is sparse."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rushlight._core import formats
from rushlight._core.limits import Number
from rushlight._core.shapes import expands_to
from rushlight._core.sparse_layout import SparseError
from rushlight._core.tensor import Tensor, adopt
from rushlight._dispatch.precision import in_float32, widened
from rushlight._dispatch.table import Operator, ops
from rushlight._operators import aten
from rushlight._operators.declare import NUMBERS, require
from rushlight._operators.linalg.products import scaled
from rushlight._operators.sparse.entries import Entries, entries_of, is_sparse, rows_of
from rushlight._operators.sparse.pattern import Pattern
from rushlight._operators.sparse.products import times_dense
from rushlight._operators.sparse.sparse_products import PRODUCT, product_pattern
from rushlight._transforms.sparse.registration import rule

# Beyond this many rows or columns for each entry, those that are empty are left out of a product of sparse matrices.
_HYPERSPARSE = 16


def _check(left: Tensor, right: Tensor, ndims: tuple[int, int]) -> None:
    first, second = left._layout_.shape, right._layout_.shape
    if (len(first), len(second)) != ndims or first[-1] != second[-min(2, ndims[1])] or first[:-2] != second[:-2]:
        raise RuntimeError(f"shapes {list(first)} and {list(second)} cannot be multiplied")
    require(NUMBERS, left._layout_, right._layout_)


def _factor(tensor: Tensor) -> Entries:
    entries = entries_of(tensor)
    if entries.pattern.ndim != tensor.ndim:
        raise SparseError("a sparse factor cannot have dense dimensions. Call to_dense() first.")
    return entries


@rule(ops.aten.mm.default)
def _mm(operator: Operator, self: Tensor, mat2: Tensor) -> Tensor:
    _check(self, mat2, (2, 2))
    if not is_sparse(mat2):
        return times_dense(_factor(self), mat2)
    if not is_sparse(self):
        return _transposed(times_dense(_factor(mat2).along((1, 0)), self.t()))
    return _times_sparse(_factor(self).coalesced(), _factor(mat2).coalesced()).to_tensor(self.layout)


def _transposed(product: Tensor) -> Tensor:
    return aten.transpose_copy(product, -2, -1)


def _times_sparse(left: Entries, right: Entries) -> Entries:
    shape, patterns = (left.shape[0], right.shape[1]), (left.pattern, right.pattern)
    is_hypersparse = max(*shape, left.shape[1]) > _HYPERSPARSE * (left.pattern.count + right.pattern.count)
    if is_hypersparse:
        (rows, left_depths), (right_depths, columns) = (each.coordinates for each in patterns)
        used_rows, used_columns, depths = np.unique(rows), np.unique(columns), np.union1d(left_depths, right_depths)
        patterns = _among(left.pattern, used_rows, depths), _among(right.pattern, depths, used_columns)
    pattern = product_pattern(*patterns)
    values = aten._term_sums(left.values, right.values, (*patterns, pattern), PRODUCT)
    if is_hypersparse:
        rows, columns = pattern.coordinates
        pattern = Pattern.at(np.stack([used_rows[rows], used_columns[columns]]), shape, True)
    return Entries(pattern, values)


def _among(pattern: Pattern, *used: Any) -> Pattern:
    """With only the rows and columns that are used."""
    coordinates = np.stack(list(map(np.searchsorted, used, pattern.coordinates)))
    return Pattern.at(coordinates, tuple(map(len, used)), True)


@rule(ops.aten.mv.default)
def _mv(operator: Operator, self: Tensor, vec: Tensor) -> Tensor:
    _check(self, vec, (2, 1))
    if not is_sparse(self):
        return self.mv(vec.to_dense())
    return aten._unsafe_view(times_dense(_factor(self), vec.to_dense().unsqueeze(1)), (len(self),))


@rule(ops.aten.dot.default)
def _dot(operator: Operator, self: Tensor, tensor: Tensor) -> Tensor:
    _check(self, tensor, (1, 1))
    return (widened(self) * widened(tensor)).sum().to(self.dtype)


@rule(ops.aten.bmm.default)
def _bmm(operator: Operator, self: Tensor, mat2: Tensor) -> Tensor:
    """The batch is one matrix, with a block on its diagonal for each."""
    _check(self, mat2, (3, 3))
    if is_sparse(mat2):
        if is_sparse(self):
            raise SparseError("expected one of the two batches to be dense")
        return _transposed(mat2.mT.bmm(self.mT))
    (count, height, depth), (pattern, values) = self.shape, _factor(self)

    def blocks() -> Pattern:
        batches, rows, columns = pattern.coordinates
        coordinates = np.stack([batches * height + rows, batches * depth + columns])
        return Pattern.at(coordinates, (count * height, count * depth), pattern.is_coalesced)

    product = times_dense(Entries(pattern.derived("blocks", blocks), values), mat2.flatten(0, 1))
    return aten._unsafe_view(product, (count, height, mat2.size(2)))


@rule(ops.aten.matmul.default, ops.aten.linalg_matmul.default)
def _matmul(operator: Operator, self: Tensor, other: Tensor) -> Tensor:
    left, right = self._layout_.shape, other._layout_.shape
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise RuntimeError(f"shapes {list(left)} and {list(right)} cannot be multiplied")
    if len(left) <= 2 and len(right) <= len(left):
        return self.mm(other) if len(right) == 2 else self.mv(other) if len(left) == 2 else self.dot(other)
    if len(left) == 1 and len(right) == 2:
        return other.t().mv(self)
    if len(left) == len(right) == 3 and left[0] == right[0]:
        return self.bmm(other)
    if is_sparse(self) and is_sparse(other):
        raise SparseError("only matrices and vectors can both be sparse")
    if is_sparse(self) and len(left) == 2:  # The dense matrices stand side by side.
        columns = other.movedim(-2, 0)
        product = self.mm(columns.reshape(left[1], math.prod(columns.shape[1:])))
        return product.view(left[0], *columns.shape[1:]).movedim(0, -2).clone(memory_format=formats.contiguous_format)
    if len(right) > 2:
        raise SparseError("a sparse batch is not broadcast. Use bmm(), or call to_dense() first.")
    flat = (math.prod(left[:-1]), left[-1])  # All the batches are rows of one matrix.
    if is_sparse(self):
        pattern, values = _factor(self)
        rows = Entries(pattern.reshaped(flat), values).view(self.layout)
    else:
        rows = self.reshape(flat)
    return aten._unsafe_view(rows @ other, (*left[:-1], *right[1:]))


@rule(ops.aten._linear.default)
def _linear(operator: Operator, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    require(NUMBERS, input._layout_, weight._layout_, None if bias is None else bias._layout_)
    if bias is None:
        return input @ weight.t()
    return in_float32(lambda input, weight, bias: weighted_sum(bias, 1, input @ weight.t(), 1))(input, weight, bias)


def weighted_sum(term: Tensor, beta: Number, product: Tensor, alpha: Number) -> Tensor:
    """With a `beta` of 0, NaN in the term does not reach the result."""
    if not expands_to(term.shape, product.shape):
        raise RuntimeError(f"the term to add, of shape {list(term.shape)}, does not broadcast to {list(product.shape)}")
    term = scaled(term, beta) if beta else term.nan_to_num(0, 0, 0) * 0
    return scaled(product, alpha) + (term if is_sparse(term) else term.expand(product.shape))


@rule(ops.aten.addmm.default, ops.aten.addmv.default, ops.aten.baddbmm.default)
def _add_product(operator: Operator, self: Tensor, left: Tensor, right: Tensor, beta: Number, alpha: Number) -> Tensor:
    _check(left, right, {"addmm": (2, 2), "addmv": (2, 1), "baddbmm": (3, 3)}[operator._name])
    require(NUMBERS, self._layout_, left._layout_)
    return in_float32(lambda term, left, right: weighted_sum(term, beta, left @ right, alpha))(self, left, right)


@in_float32
def sampled_addmm(sample: Tensor, left: Tensor, right: Tensor, beta: Number, alpha: Number) -> Tensor:
    _check(left, right, (2, 2))
    if sample.shape != (len(left), right.size(1)):
        raise RuntimeError(f"expected an input of shape {[len(left), right.size(1)]}, but got {list(sample.shape)}")
    require(NUMBERS, sample._layout_, left._layout_)
    pattern, values = _factor(sample).coalesced()
    product = aten._sampled_product(left.to_dense(), right.to_dense().t(), pattern)
    return Entries(pattern, weighted_sum(values, beta, product, alpha)).to_tensor(sample.layout)


@in_float32
def reduced_terms(matrix: Tensor, dense: Tensor, reduction: str) -> Tensor:
    """The mean, largest or smallest of each row's terms in a product, or zero for a row that has no entries."""
    _check(matrix, dense, (2, 2))
    entries = _factor(matrix).coalesced()
    if reduction == "mean":
        return times_dense(entries, dense) / adopt(np.diff(entries.pattern.offsets).clip(1)).unsqueeze(1)
    rows, columns = entries.pattern.coordinates
    terms = entries.values.unsqueeze(1) * rows_of(dense, columns)
    places = adopt(rows).unsqueeze(1).expand(terms.shape)
    return terms.new_zeros((len(matrix), dense.size(1))).scatter_reduce(0, places, terms, reduction, include_self=False)
