"""Sums of products over any dimensions. Each is folded into matrix products."""

from __future__ import annotations

import functools
import itertools
import math
import re
import string
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from rushlight._core.ragged import longest
from rushlight._core.shapes import wrap_dims
from rushlight._dispatch.precision import has_half
from rushlight._dispatch.table import CastPolicy
from rushlight._operators import aten
from rushlight._operators.declare import Tensor, composite, in_float32

# A letter, or for a dimension under an ellipsis its place from the right: -1, -2, ...
Label = str | int
Labels = tuple[Label, ...]


def _folded(tensor: Tensor, *groups: Sequence[int]) -> Tensor:
    """`tensor` with one dimension for each group of its own."""
    shape = tensor._layout_.shape
    moved = tensor.permute([dim for group in groups for dim in group])
    return moved.reshape([math.prod(shape[dim] for dim in group) for group in groups])


def _tensordot_policy(
    self: Tensor, other: Tensor, dims_self: Sequence[int], dims_other: Sequence[int]
) -> CastPolicy | None:
    """One that comes down to `dot` keeps its precision, as that does."""
    pairs = (self, dims_self), (other, dims_other)
    return None if all(each.numel() == math.prod(map(each.size, dims)) for each, dims in pairs) else "lower"


@composite(
    "tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
    expose="",
    out=True,
    dims="dims_self dims_other",
    autocast=_tensordot_policy,
)
def tensordot(self: Tensor, other: Tensor, dims_self: Sequence[int], dims_other: Sequence[int]) -> Tensor:
    """The sum of products over the given pairs of dimensions. Those that remain are `input`'s, then `other`'s."""
    if len(dims_self) != len(dims_other):
        raise RuntimeError(
            f"tensordot(): expected as many dims for each tensor, but got {list(dims_self)} and {list(dims_other)}"
        )
    if self.dtype is not other.dtype:
        raise RuntimeError(f"tensordot(): expected tensors of the same dtype, but got {self.dtype} and {other.dtype}")
    if dims_self and not (self.ndim and other.ndim):
        raise IndexError("tensordot(): expected dimensions to contract, but got a tensor that has none")
    dims_self, dims_other = wrap_dims(dims_self, self.ndim), wrap_dims(dims_other, other.ndim)
    for left, right in zip(dims_self, dims_other, strict=True):
        if self.size(left) == other.size(right):
            continue
        if self._layout_.is_half:  # A sum comes before the product.
            return in_float32(tensordot)(self, other, dims_self, dims_other)
        if other.size(right) == 1:
            self = self.sum(left, keepdim=True, dtype=self.dtype)
        elif self.size(left) == 1:
            other = other.sum(right, keepdim=True, dtype=other.dtype)
        else:
            raise RuntimeError(
                f"tensordot(): contracted dimensions need to match, but dimension {left} of the first tensor "
                f"has size {self.size(left)} and dimension {right} of the second has size {other.size(right)}"
            )
    rows = [dim for dim in range(self.ndim) if dim not in dims_self]
    columns = [dim for dim in range(other.ndim) if dim not in dims_other]
    product = _folded(self, rows, dims_self).mm(_folded(other, dims_other, columns))
    return aten._unsafe_view(product, [*map(self.size, rows), *map(other.size, columns)])


@composite(
    "inner(Tensor self, Tensor other) -> Tensor",
    out=True,
    autocast=lambda self, other: "lower" if self.ndim * other.ndim > 1 else None,
)
def inner(self: Tensor, other: Tensor) -> Tensor:
    """The sum of products over the last dimension of each. If either has no dimensions, the plain product."""
    if not (self.ndim and other.ndim):
        return self * other
    if self.shape[-1] != other.shape[-1] or self.dtype is not other.dtype:
        raise RuntimeError(
            f"inner(): expected the same last size and dtype, but got {list(self.shape)} of {self.dtype} "
            f"and {list(other.shape)} of {other.dtype}"
        )
    return tensordot(self, other, (-1,), (-1,))


class _Term(NamedTuple):
    """An operand of `einsum`, with a different label on each dimension."""

    tensor: Tensor
    labels: Labels

    def dims(self, labels: Iterable[Label]) -> list[int]:
        return [self.labels.index(label) for label in labels]

    def sizes(self) -> dict[Label, int]:
        return dict(zip(self.labels, self.tensor._layout_.shape, strict=True))

    def without(self, labels: Container[Label]) -> Labels:
        return tuple(label for label in self.labels if label not in labels)

    def squeezed(self, labels: Sequence[Label]) -> _Term:
        return _Term(self.tensor.squeeze(self.dims(labels)), self.without(labels)) if labels else self

    def summed(self, labels: Sequence[Label]) -> _Term:
        return _Term(self.tensor.sum(self.dims(labels)), self.without(labels)) if labels else self

    def aligned(self, labels: Labels) -> Tensor:
        """A view with a dimension for each of `labels`, of size 1 for those that the term lacks."""
        sizes = self.sizes()
        moved = self.tensor.permute(self.dims(label for label in labels if label in sizes))
        return moved if len(labels) == len(sizes) else moved.view([sizes.get(label, 1) for label in labels])


def _einsum_policy(equation: str, tensors: Sequence[Tensor]) -> CastPolicy | None:
    """Only a matrix product is lowered. An outer one, as of positions and frequencies, keeps its precision."""
    subscripts, output = _parse(equation, tuple(each.ndim for each in tensors))
    terms = map(_Term, tensors, subscripts)
    uses = Counter(label for term in terms for label, size in term.sizes().items() if size != 1 and label not in output)
    return "lower" if any(count > 1 for count in uses.values()) else None


@composite(
    "einsum(str equation, Tensor(a)[] tensors, *, int[]? path=None) -> Tensor(a?)", expose="", autocast=_einsum_policy
)
def einsum(equation: str, tensors: Sequence[Tensor], path: Sequence[int] | None) -> Tensor:
    """The sum of products that `equation` describes, such as "bij,bjk->bik".

    Operands are contracted two at a time, the cheapest pair first. `path` may list the pairs instead,
    by their places among the operands that remain; each product takes the last place.
    """
    subscripts, output = _parse(equation, tuple(each.ndim for each in tensors))
    if path is not None and len(path) != 2 * (len(tensors) - 1):
        raise RuntimeError(f"einsum(): expected a path of {len(tensors) - 1} pairs, but got {list(path)}")
    terms = list(map(_diagonal_term, tensors, subscripts))
    sizes = _label_sizes(terms)
    if len(terms) > 1:
        # A dimension that broadcasts, or is a sum of one element, is as good as absent.
        kept = {label for label in output if sizes[label] == 1}
        terms = [term.squeezed([each for each in term.without(kept) if term.sizes()[each] == 1]) for term in terms]
    uses = Counter(label for labels in (output, *(term.labels for term in terms)) for label in labels)
    sums_first = len(terms) > 1 and any(uses[label] == 1 for term in terms for label in term.labels)
    if (sums_first or len(terms) > 2) and has_half(tensors):
        return in_float32(einsum)(equation, tensors, path)
    terms = [term.summed([label for label in term.labels if uses[label] == 1]) for term in terms]

    for step in range(len(terms) - 1):
        pair = _cheapest_pair(terms, sizes) if path is None else path[2 * step : 2 * step + 2]
        others = [term for place, term in enumerate(terms) if place not in pair]
        if len(others) != len(terms) - 2:
            raise RuntimeError(f"einsum(): expected two of {len(terms)} operands in the path, but got {list(pair)}")
        needed = tuple(dict.fromkeys((*output, *(label for term in others for label in term.labels))))
        terms = [*others, _contract(terms[pair[0]], terms[pair[1]], needed, sizes)]
    return terms[0].aligned(output)


@functools.lru_cache(maxsize=256)
def _parse(equation: str, ndims: tuple[int, ...]) -> tuple[tuple[Labels, ...], Labels]:
    """The labels of each operand's dimensions, and those of the result's."""
    inputs, arrow, outputs = equation.partition("->")
    texts = inputs.split(",")
    if len(texts) != len(ndims):
        raise RuntimeError(f"einsum(): the equation {equation!r} has {len(texts)} operands, but got {len(ndims)}")
    subscripts = []
    for place, (text, ndim) in enumerate(zip(texts, ndims, strict=True)):
        tokens = _tokens(text)
        spare = ndim - len(tokens) + tokens.count("...")
        if spare < 0 or (spare and "..." not in tokens):
            raise RuntimeError(f"einsum(): the subscripts {text!r} do not fit operand {place}, of {ndim} dimensions")
        subscripts.append(_expanded(tokens, spare))

    uses = Counter(itertools.chain(*subscripts))
    letters = sorted(label for label in uses if isinstance(label, str))
    tokens = _tokens(outputs) if arrow else ["...", *(letter for letter in letters if uses[letter] == 1)]
    output = _expanded(tokens, len(uses) - len(letters))
    if len(set(output)) < len(output) or not all(label in uses for label in output):
        raise RuntimeError(
            f"einsum(): expected output subscripts that appear in an operand, each at most once, but got {equation!r}"
        )
    return tuple(subscripts), output


def _tokens(text: str) -> list[str]:
    tokens = re.findall(r"\.\.\.|[^ ]", text)
    if tokens.count("...") > 1 or not all(token == "..." or token in string.ascii_letters for token in tokens):
        raise RuntimeError(f"einsum(): expected subscripts in [a-zA-Z] and at most one ellipsis, but got {text!r}")
    return tokens


def _expanded(tokens: Sequence[str], ellipsis_ndim: int) -> Labels:
    hidden: Labels = tuple(range(-ellipsis_ndim, 0))
    return tuple(label for token in tokens for label in (hidden if token == "..." else (token,)))


def _diagonal_term(tensor: Tensor, labels: Labels) -> _Term:
    """The operand's diagonal along each label that it repeats."""
    for second, label in enumerate(labels):
        if (first := labels.index(label)) < second:
            if tensor.size(first) != tensor.size(second):
                raise RuntimeError(
                    f"einsum(): subscript {label} is repeated in an operand, so expected one size for it, "
                    f"but got {tensor.size(first)} and {tensor.size(second)}"
                )
            rest = (each for dim, each in enumerate(labels) if dim not in (first, second))
            return _diagonal_term(tensor.diagonal(0, first, second), (*rest, label))
    return _Term(tensor, labels)


def _label_sizes(terms: Sequence[_Term]) -> dict[Label, int]:
    sizes: dict[Label, int] = {}
    for place, term in enumerate(terms):
        for label, size in term.sizes().items():
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                name = f"subscript {label}" if isinstance(label, str) else f"dimension {label} of the ellipsis"
                raise RuntimeError(
                    f"einsum(): {name} has size {size} in operand {place}, "
                    f"which does not broadcast with its size {sizes[label]} in an earlier one"
                )
    return sizes


def _cheapest_pair(terms: Sequence[_Term], sizes: dict[Label, int]) -> tuple[int, int]:
    """The two terms whose product takes fewest multiplications. Outer products only grow, so they come last."""

    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        left, right = ({label for label in terms[place].labels if sizes[label] != 1} for place in pair)
        is_outer = bool(left and right) and left.isdisjoint(right)
        return is_outer, math.prod(longest(sizes[label]) for label in left | right)

    return (0, 1) if len(terms) == 2 else min(itertools.combinations(range(len(terms)), 2), key=cost)


def _contract(left: _Term, right: _Term, needed: Labels, sizes: dict[Label, int]) -> _Term:
    """The product of two terms, summed over what is not `needed`, and as nearly in that order as comes free."""
    labels = tuple(label for label in needed if label in left.labels or label in right.labels)
    depth = left.without(needed)
    if not depth:
        return _Term(left.aligned(labels) * right.aligned(labels), labels)
    batch = [label for label in labels if label in left.labels and label in right.labels]
    rows = [label for label in labels if label not in right.labels]
    columns = [label for label in labels if label not in left.labels]
    if rows and columns and labels.index(columns[-1]) < labels.index(rows[0]):
        left, right, rows, columns = right, left, columns, rows
    if left.tensor.is_nested or right.tensor.is_nested:
        return _contract_ragged(left, right, batch, rows, depth, columns, sizes)
    matrices = _folded(left.tensor, *map(left.dims, (batch, rows, depth)))
    product = matrices.bmm(_folded(right.tensor, *map(right.dims, (batch, depth, columns))))
    labels = (*batch, *rows, *columns)
    return _Term(product.view([sizes[label] for label in labels]), labels)


def _contract_ragged(
    left: _Term,
    right: _Term,
    batch: list[Label],
    rows: list[Label],
    depth: Labels,
    columns: list[Label],
    sizes: dict[Label, int],
) -> _Term:
    """Dimension 0 of a ragged batch is never folded. An operand that lacks it is broadcast."""
    first = (left if left.tensor.is_nested else right).labels[0]
    if first in rows and not batch and not right.tensor.is_nested:
        matrices = _folded(left.tensor, *(left.dims([each]) for each in rows), left.dims(depth))
        product = matrices @ _folded(right.tensor, right.dims(depth), right.dims(columns))
    else:
        batch = list(dict.fromkeys([first, *batch])) if first not in depth else batch
        rows, columns = ([each for each in group if each != first] for group in (rows, columns))
        factors = [
            _folded(
                term.tensor,
                *(term.dims([each] if each in term.labels else []) for each in batch),
                *map(term.dims, groups),
            )
            for term, groups in ((left, (rows, depth)), (right, (depth, columns)))
        ]
        product = factors[0] @ factors[1]
    labels = (*batch, *rows, *columns)
    return _Term(product.reshape([sizes[label] for label in labels]), labels)


_MOST_TEMPORARY_ELEMENTS = 2**20


@composite("bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor")
@in_float32
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """For each output feature `k`, `input1 @ weight[k] @ input2 + bias[k]`."""
    if (
        weight.ndim != 3
        or input1.shape != (*input2.shape[:-1], weight.shape[1])
        or input1.dtype is not input2.dtype
        or (bias is not None and bias.shape != weight.shape[:1])
    ):
        raise RuntimeError(
            "bilinear(): expected inputs [..., A] and [..., B] of one dtype, a weight [K, A, B] and a bias [K], "
            f"but got {input1.dtype} {list(input1.shape)}, {input2.dtype} {list(input2.shape)}, "
            f"{list(weight.shape)} and {None if bias is None else list(bias.shape)}"
        )

    def features(part: Tensor) -> Tensor:
        halfway = aten.linear(input2, part.flatten(0, 1)).unflatten(-1, part.shape[:2])
        return (halfway * input1.unsqueeze(-2)).sum(-1, dtype=input1.dtype)

    # Each feature needs a temporary as large as an input.
    step = max(1, _MOST_TEMPORARY_ELEMENTS // (input1.numel() or 1))
    output = features(weight) if step >= len(weight) else aten.cat([features(each) for each in weight.split(step)], -1)
    return output if bias is None else output + bias
