"""The rule for products, from the indices that they declare."""

from __future__ import annotations

import functools
from typing import Any

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight._transforms.vmap.batch import Batch


@functools.cache
def _parsed(contracts: str) -> tuple[list[str], str]:
    terms, result = contracts.split("->")
    return terms.split(","), result


def contraction(batch: Batch) -> Any:
    assert batch.operator._traits.contracts is not None
    terms, result = _parsed(batch.operator._traits.contracts)
    given = dict(
        zip([each.name for each in batch.operator.schema.arguments if each.type.is_tensor], terms, strict=True)
    )
    (left, left_indices), (right, right_indices) = ((name, term) for name, term in given.items() if term[0] != "+")
    assert batch.expected is not None
    (expected,) = batch.expected
    # The examples may be more rows of the first factor, and then the operator itself serves.
    if batch.maps_only(left) and result[:1] == left_indices[0] and result[0] not in right_indices:
        if result[0] == ".":
            return batch.call(**{left: batch.whole(batch.named[left])})
        if len(given) == 2:
            return batch.call(**{left: batch.folded(batch.named[left])}).unflatten(0, (batch.size, expected.shape[0]))

    def product(label: str) -> Tensor:
        factors = [
            (batch.whole(batch.named[name]), "Z" + given[name])
            if batch.maps(name)
            else (batch.named[name], given[name])
            for name in (left, right)
        ]
        return aten.einsum(
            f"{factors[0][1]},{factors[1][1]}->{label}{result}", [each.to(expected.dtype) for each, _ in factors]
        )

    added = next((batch.named[name] for name, term in given.items() if term[0] == "+"), None)
    if added is None:
        return (
            batch.deferred(lambda: product("Z"), lambda: product(""))
            if batch.maps(left) and batch.maps(right)
            else product("Z")
        )
    total = product("Z") if batch.maps(left, right) else batch.whole(product(""))
    beta, alpha = batch.named.get("beta", 1), batch.named.get("alpha", 1)
    total = total if alpha == 1 else total * alpha
    return total if beta == 0 else total.add(batch.whole(added, expected.ndim), alpha=beta)
