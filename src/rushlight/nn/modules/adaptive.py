"""A softmax over very many classes, of which the rare ones get fewer features (Grave and others, 2017)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from rushlight._core.tensor import Tensor
from rushlight._operators import aten
from rushlight.nn.modules.container import ModuleList, Sequential
from rushlight.nn.modules.linear import Linear
from rushlight.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """The log-probability of each target, and minus their mean. Classes must be in order, the commonest first.

    The head scores the classes below `cutoffs[0]`, and each later range as a whole. Within the `i`th such cluster,
    a layer with `in_features / div_value ** i` hidden features scores the classes.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        bounds = [0, *cutoffs, n_classes]
        if len(bounds) < 3 or any(low >= high or int(low) != low for low, high in itertools.pairwise(bounds)):
            raise ValueError(f"expected rising whole cutoffs from 1 to {n_classes - 1}, but got {list(cutoffs)}")
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, bounds[1:]
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = bounds[1], len(bounds) - 2
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(itertools.pairwise(self.cutoffs), 1):
            sizes = (in_features, int(in_features // div_value**depth), high - low)
            self.tail.append(Sequential(*(Linear(*pair, False, device, dtype) for pair in itertools.pairwise(sizes))))

    def reset_parameters(self) -> None:
        for layer in (self.head, *itertools.chain.from_iterable(self.tail)):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        if target_.ndim > 1 or input_.shape[:-1] != target_.shape or not input_.ndim:
            raise RuntimeError(
                "AdaptiveLogSoftmaxWithLoss: expected an input [N, features] and a target [N], or one sample of each, "
                f"but got {list(input_.shape)} and {list(target_.shape)}"
            )
        input, target = aten.atleast_2d(input_), aten.atleast_1d(target_)
        if ((target < 0) | (target >= self.n_classes)).any():
            raise RuntimeError(f"AdaptiveLogSoftmaxWithLoss: expected targets from 0 to {self.n_classes - 1}")
        in_head, output = target, input.new_zeros(len(target))
        for index, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            is_inside = (target >= low) & (target < high)
            if len(rows := is_inside.argwhere()[:, 0]):
                in_head = in_head.masked_fill(is_inside, self.shortlist_size + index)
                scores = self.tail[index](input[rows]).log_softmax(1).gather(1, target[rows, None] - low)
                output = output.index_copy(0, rows, scores[:, 0].to(output.dtype))
        output = output + self.head(input).log_softmax(1).gather(1, in_head[:, None])[:, 0]
        return _ASMoutput(output.view(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all the classes."""
        shortlist, clusters = self.head(input).log_softmax(-1).split([self.shortlist_size, self.n_clusters], -1)
        tails = (layer(input).log_softmax(-1) + clusters[..., index, None] for index, layer in enumerate(self.tail))
        return aten.cat([shortlist, *tails], -1)

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class of each row. The clusters are consulted only where the head prefers one."""
        best: Tensor = self.head(input).argmax(1)
        if (is_in_a_cluster := best >= self.shortlist_size).any():
            best[is_in_a_cluster] = self.log_prob(input[is_in_a_cluster]).argmax(1)
        return best
