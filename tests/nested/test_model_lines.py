"""Code that was written for a dense batch, and uses its length as a number."""

import pytest

import rushlight as rl
from tests.support.ragged import assert_close, components, follows_the_rule, pattern, randn

F = rl.nn.functional
TABLE = randn(8, 4).requires_grad_()


def attention(x):
    batch, length, _ = x.shape
    query, key, value = rl.cat([x, x.cos(), x.sin()], -1).view(batch, length, 3, 2, 2).permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(query, key, value, is_causal=query.size(2) > 0)


LINES = {
    "positions": lambda x: x + TABLE[rl.arange(x.size(1))],
    "positions with a batch dimension": lambda x: x + F.embedding((rl.arange(1, x.size(1) + 1) + 1)[None], TABLE),
    "a table's first rows": lambda x: x + TABLE[: x.size(1)],
    "a table's corner": lambda x: (x @ x.mT) * (TABLE @ TABLE.T)[: x.size(1), : x.size(1)],
    "a causal mask": lambda x: (x @ x.mT) * rl.ones(len(x), x.size(1), x.size(1)).tril(),
    "rows and back": lambda x: (x.reshape(len(x) * x.size(1), 4) @ TABLE.T).view(len(x), x.size(1), 8),
    "a mean": lambda x: x.sum(1) / x.size(1) + x.size(1) * x[:, 0] - (x.size(1) + 1) / x[:, -1],
    "a scaled batch": lambda x: x.clone().mul_(x.size(1)) + x.clamp(max=x.size(1) - 3),
    "attention": attention,
    "the last row": lambda x: x[:, -1:].squeeze(1) - x[:, 0],
    "less the first row": lambda x: rl.where(x > 0, x - x[:, :1], x[:, -1:].expand_as(x)),
    "a write of one row": lambda x: x.clone().sub_(x[:, :1]) + rl.empty_like(x).copy_(x[:, -1:]),
}


@pytest.mark.parametrize("name", LINES)
def test_a_line_gives_what_it_does_for_each_component(name, nest):
    for lengths in [(3, 1, 5), (1, 1), (4,)]:
        follows_the_rule(LINES[name], nest, components(4, lengths=lengths, requires_grad=True), TABLE)


def test_a_size_compares_as_far_as_its_components_agree(nest):
    batch = nest(components(4, lengths=(3, 1)))
    length, last = batch.size(1), batch[:, -1:].shape[1]
    assert [last == 1, last != 1, 1 in (last,), length == 2, length <= 3, length > 0, length >= last] == [
        1,
        0,
        1,
        0,
        1,
        1,
        1,
    ]
    assert [length == last, batch.shape == (2, 3, 4), batch.shape[:] != (2, 1, 4)] == [0, 0, 1]
    for ask in (lambda: length == 1, lambda: length != 3, lambda: length > 1, lambda: length > last):
        with pytest.raises(RuntimeError, match="holds for component . but not for component"):
            ask()
    assert (length.max(), length.min(), (length - 1).tensor().tolist()) == (3, 1, [2, 0])


def test_a_size_is_a_factor_only_of_a_batch(nest):
    batch = nest([[1, 2, 3], [4]]).int()
    assert (batch * batch.size(1)).dtype is rl.int32
    assert (rl.arange(3)[None] < batch.size(1)).tolist() == [[1, 1, 1], [1, 0, 0]]
    with pytest.raises(RuntimeError, match="dimension 0 lists them"):
        batch.sum() / batch.size(1)


def test_only_positions_take_another_batch_dimension(nest):
    batch = nest([[1, 2, 3], [4]])
    positions = rl.arange(batch.size(1))
    for call in (lambda: batch[None], lambda: positions[None][None], lambda: rl.stack([positions, positions])):
        with pytest.raises(RuntimeError, match="dimension 0"):
            call()


def test_stacked_batches_can_only_be_taken_apart(nest):
    stacked = nest(components(2, 4)).permute(2, 0, 1, 3)
    assert (
        pattern(stacked[1])
        == pattern(rl.unbind(stacked)[0])
        == pattern(stacked.contiguous().unbind(0)[1])
        == (3, None, 4)
    )
    for call in (lambda: stacked.sum(), lambda: rl.sin(stacked), lambda: stacked[:1]):
        with pytest.raises(RuntimeError, match="dimension 0 of a ragged batch must stay first"):
            call()


def test_repeating_components_and_by_durations(nest):
    parts = components(4, lengths=(2, 3), requires_grad=True)
    assert_close(nest(parts).repeat_interleave(rl.tensor([2, 1]), 0).unbind(), [parts[0], parts[0], parts[1]])
    durations = [rl.tensor([0, 0]), rl.tensor([2, 0, 3])]
    stretched = nest(parts).mT.repeat_interleave(nest(durations), 2).mT
    assert_close(
        stretched.unbind(), [part.repeat_interleave(each, 0) for part, each in zip(parts, durations, strict=True)]
    )
    assert rl.autograd.grad(stretched.sum(), parts[1])[0][:, 0].tolist() == [2, 0, 3]


def test_each_component_keeps_the_rows_that_a_mask_picks(nest):
    batch = nest(parts := components(4))
    kept = rl.nested.masked_select(batch, batch[..., 0] > 0)
    assert_close(kept.unbind(), [each[each[:, 0] > 0] for each in parts])
