"""`ctc_loss`, against PyTorch and against its own finite differences."""

import math

import pytest
import torch

import rushlight as rl
from tests.support.ragged import assert_close, randn

FRAMES, TARGETS = [7, 5, 2, 3, 0], [[1, 1, 3], [3, 1], [1, 1], [], []]
COUNTS = list(map(len, TARGETS))
PADDED = [each + [1] * (3 - len(each)) for each in TARGETS]


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("targets", [PADDED, sum(TARGETS, [])])  # noqa: RUF017
@pytest.mark.parametrize("blank", [0, 2])
def test_it_agrees_with_pytorch_through_a_log_softmax(reduction, targets, blank):
    def run(t):
        logits = t.tensor(randn(7, 5, 4).tolist(), dtype=t.float64, requires_grad=True)
        loss = t.nn.CTCLoss(blank, reduction, True)(logits.log_softmax(2), t.tensor(targets), FRAMES, COUNTS)
        return [rl.as_tensor(each.detach().numpy()) for each in (loss, *t.autograd.grad(loss.sum(), logits))]

    assert_close(run(rl), run(torch))


def test_its_gradient_is_the_true_one_for_any_scores():
    def loss(scores):
        return rl.nn.functional.ctc_loss(scores, rl.tensor([1, 1, 2]), [6], [3])

    assert rl.autograd.gradcheck(loss, randn(6, 3).requires_grad_())


def test_ragged_arguments_need_no_lengths():
    scores = randn(7, 5, 4).log_softmax(2).requires_grad_()
    batch = rl.nested.narrow(scores.transpose(0, 1), 1, 0, rl.tensor(FRAMES))
    ragged = rl.nn.functional.ctc_loss(batch, rl.nested.nested_tensor(TARGETS), reduction="none")
    dense = rl.nn.functional.ctc_loss(scores, rl.tensor(PADDED), FRAMES, COUNTS, reduction="none")
    grads = [rl.autograd.grad(each.sum(), scores)[0] for each in (ragged, dense)]
    assert_close([ragged, grads[0]], [dense, grads[1]])
    assert ragged[2] == math.inf
    assert not grads[0][:, 2].any()


@pytest.mark.parametrize(
    ("targets", "frames", "counts", "blank"),
    [([[4]], [2], [1], 0), ([[1]], [3], [1], 0), ([[1]], [2], [2], 0), ([[1]], [2], [1], 4), ([1, 1], [2], [1], 0)],
)
def test_what_lies_outside_is_refused(targets, frames, counts, blank):
    with pytest.raises(RuntimeError, match="ctc_loss"):
        rl.nn.functional.ctc_loss(randn(2, 1, 4), rl.tensor(targets), frames, counts, blank)
