"""The rule for products, from the indices that they declare."""

from __future__ import annotations

from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._dispatch.contractions import factors_of
from rushlight._operators import aten
from rushlight._transforms.vmap.batch import Batch


def contraction(batch: Batch) -> Any:
    assert batch.expected is not None
    (expected,), ((left, left_indices), (right, right_indices), addend, result) = (
        batch.expected,
        factors_of(batch.operator),
    )
    # The examples may be more rows of the first factor, and then the operator itself serves.
    if batch.maps_only(left) and result[:1] == left_indices[0] and result[0] not in right_indices:
        if result[0] == ".":
            return batch.call(**{left: batch.whole(batch.named[left])})
        if addend is None:
            return batch.call(**{left: batch.folded(batch.named[left])}).unflatten(0, (batch.size, expected.shape[0]))

    def by_einsum(label: str) -> Tensor:
        terms = {left: left_indices, right: right_indices}
        factors = [
            (batch.whole(batch.named[name]) if batch.maps(name) else batch.named[name]).to(expected.dtype)
            for name in terms
        ]
        equation = ",".join("Z" * batch.maps(name) + indices for name, indices in terms.items())
        return aten.einsum(f"{equation}->{label}{result}", factors)

    def product() -> Tensor:
        first, second = (each.replace("...", ".") for each in (left_indices, right_indices))
        depth = next(index for index in first if index in second and index not in result.replace("...", "."))
        if max(len(first), len(second)) > 2 or not expected.numel or not expected.is_differentiable:
            return by_einsum("Z") if batch.maps(left, right) else batch.whole(by_einsum(""))
        rows, columns = _matrices(batch, left, first, depth), _matrices(batch, right, second, depth).transpose(1, 2)
        return (rows * columns if rows.size(2) == 1 else rows.bmm(columns)).view(batch.size, *expected.shape)

    added = None if addend is None else batch.named[addend]
    if added is None:
        return batch.deferred(product, lambda: by_einsum("")) if batch.maps(left) and batch.maps(right) else product()
    beta, alpha = batch.named.get("beta", 1), batch.named.get("alpha", 1)
    total = product() if alpha == 1 else product() * alpha
    return total if beta == 0 else total.add(batch.whole(added, expected.ndim), alpha=beta)


def _matrices(batch: Batch, name: str, indices: str, depth: str) -> Tensor:
    """A matrix for each example, whose rows run along the index that is summed over."""
    factor = batch.named[name]
    whole = batch.whole(factor, 2)
    if whole.ndim > 3:  # An ellipsis stands for the leading dimensions.
        whole = whole.flatten(1, -2)
    return whole if indices[-1] == depth else whole.transpose(1, 2)
