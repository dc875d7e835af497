"""Ordinary operations, forward and backward, against a loop over the components."""

import pytest

import rushlight as rl
from tests.support.ragged import (
    assert_close,
    assert_equals_loop,
    components,
    follows_the_rule,
    gradients,
    pattern,
    randn,
)

F = rl.nn.functional
WEIGHT, VECTOR, KERNEL = (randn(*shape, seed=9).requires_grad_() for shape in [(6, 4), (4,), (2, 4, 2)])


def heads(x):
    return x.unflatten(-1, (2, 2)).transpose(1, 2)


def ids(x):
    return (x.detach()[..., 0].abs() * 7).long() % 4


def after(write):
    def written(x):
        x = x.clone()
        write(x)
        return x

    return written


def owners(x):
    return rl.arange(len(x))[:, None]


def attention(query, key=None, **options):
    key = query if key is None else key
    return F.scaled_dot_product_attention(query, key, key.cos(), **options)


# Each with the pattern of its result after the batch, for an input [B, ragged, 4].
R = None
OPERATIONS = {
    "arithmetic": (lambda x: x**2 * 2 + x.exp().clamp(max=2), (R, 4)),
    "where": (lambda x: rl.where(x > 0, F.gelu(x), 0.0).masked_fill(x > 1, 3), (R, 4)),
    "bias": (lambda x: x + VECTOR, (R, 4)),
    "centring": (lambda x: x - x.mean(1, keepdim=True), (R, 4)),
    "outer difference": (lambda x: x[:, :, None] - x[:, None], (R, R, 4)),
    "sum of the last": (lambda x: x.sum(-1, keepdim=True), (R, 1)),
    **{
        f"ragged {name}": (lambda x, name=name: getattr(rl, name)(x, 1), (4,))
        for name in ("sum", "mean", "var", "std", "logsumexp", "amax", "argmin", "prod", "nansum", "count_nonzero")
    },
    "ragged max": (lambda x: x.max(1).values, (4,)),
    "ragged norms": (lambda x: x.norm(2, 1) + x.norm(1, 1) + x.norm(3, 1), (4,)),
    "ragged truth": (lambda x: (x > 0).any(1) ^ (x > -1).all(1), (4,)),
    "ragged median": (lambda x: x.median(1).values, (4,)),
    "ragged quantile": (lambda x: x.quantile(0.3, 1), (4,)),
    "ragged cumsum": (lambda x: x.cumsum(1), (R, 4)),
    "ragged softmax": (lambda x: x.softmax(1) + x.log_softmax(1), (R, 4)),
    "ragged sort": (lambda x: x.sort(1).values, (R, 4)),
    "ragged topk": (lambda x: x.topk(2, 1).values, (2, 4)),
    "topk of a ragged count": (lambda x: x.topk(x.size(1) // 2, 2).values, (R, R)),
    "gather of a ragged count": (lambda x: x.gather(2, ids(x)[:, None].expand(-1, x.size(1), -1)), (R, R)),
    "softmax": (lambda x: x.softmax(-1), (R, 4)),
    "reshape": (lambda x: x.reshape(len(x), -1, 2, 2), (R, 2, 2)),
    "flatten": (lambda x: x.flatten(1), (R,)),
    "transposed copy": (lambda x: x.mT.contiguous(), (4, R)),
    "chunk": (lambda x: x.chunk(2, -1)[1], (R, 2)),
    "cat": (lambda x: rl.cat([x, x.sin()], -1), (R, 8)),
    "ragged cat": (lambda x: rl.cat([VECTOR.expand(len(x), 1, 4), x, x], 1), (R, 4)),
    "ragged flip": (lambda x: x.flip(1), (R, 4)),
    "first row": (lambda x: x[:, 0], (4,)),
    "first rows": (lambda x: x[:, :3, :2], (R, 2)),
    "copy of windows": (lambda x: rl.unfold_copy(x, 1, 2, 1), (R, 4, 2)),
    "write": (after(lambda x: x.mT.mul_(2)), (R, 4)),
    "write to the last row": (after(lambda x: x[:, -1].mul_(VECTOR)), (R, 4)),
    "write by a mask": (after(lambda x: x.__setitem__(x > 0, 2)), (R, 4)),
    "write by columns": (after(lambda x: x.__setitem__((..., [0, 2]), x[..., :2] * 3)), (R, 4)),
    "write at ragged places": (after(lambda x: x.__setitem__((owners(x), x[..., 0].argsort(1)), x * 2)), (R, 4)),
    "write of dense rows": (after(lambda x: x[:, :2].copy_(WEIGHT[:2]).mul_(WEIGHT[2:4])), (R, 4)),
    "write to dense rows": (lambda x: x.new_ones(len(x), 2, 4).copy_(x[:, -2:]), (2, 4)),
    "rows at ragged places": (lambda x: x[owners(x), x[..., 0].argsort(1)], (R, 4)),
    "transitions": (lambda x: WEIGHT[ids(x)[:, :-1], ids(x)[:, 1:]], (R,)),
    "counts": (lambda x: x.new_zeros(len(x), 4, 4).index_put((owners(x), ids(x)), x, accumulate=True), (4, 4)),
    "tensordot": (lambda x: rl.tensordot(x, WEIGHT.T, 1), (R, 6)),
    "first row with a lazy sign": (lambda x: (x * 1j).conj().imag[:, 0].cos(), (4,)),
    "least squares": (lambda x: rl.linalg.lstsq(x[..., :2], x.cos()).solution, (2, 4)),
    "cumsum in place": (after(lambda x: x.cumsum_(1)), (R, 4)),
    "linear": (lambda x: F.linear(x, WEIGHT) + x @ WEIGHT.T, (R, 6)),
    "heads times a vector": (lambda x: heads(x) @ VECTOR[:2], (2, R)),
    "contraction": (lambda x: x.mT @ x, (4, 4)),
    "scores": (lambda x: rl.bmm(x, x.mT).softmax(-1), (R, R)),
    "einsum": (lambda x: rl.einsum("bld,bmd->blm", x, x.sin()), (R, R)),
    "layer_norm": (lambda x: F.layer_norm(x, (4,), VECTOR, VECTOR), (R, 4)),
    "group_norm": (lambda x: F.group_norm(x.mT, 2, VECTOR, VECTOR), (4, R)),
    "embedding": (lambda x: F.embedding(ids(x), WEIGHT), (R, 4)),
    "table": (lambda x: WEIGHT[ids(x)], (R, 4)),
    **{
        f"embedding_bag {mode}": (lambda x, mode=mode: F.embedding_bag(ids(x), WEIGHT, mode=mode), (4,))
        for mode in ("sum", "mean", "max")
    },
    "weighted embedding_bag": (
        lambda x: F.embedding_bag(ids(x), WEIGHT, mode="sum", per_sample_weights=x[..., 1]),
        (4,),
    ),
    "attention": (lambda x: attention(heads(x)), (2, R, 2)),
    "causal attention": (lambda x: attention(heads(x), is_causal=True), (2, R, 2)),
    "cross attention": (lambda x: attention(heads(x), heads(x[:, 1:])), (2, R, 2)),
    "grouped attention": (lambda x: attention(x.mT[..., None], heads(x)[..., :1], enable_gqa=True), (4, R, 1)),
    "attention pooling": (lambda x: attention(VECTOR.view(1, 1, 4), x), (1, 4)),
    "masked attention": (lambda x: attention(x, attn_mask=x @ x.mT > 1), (R, 4)),
    "conv1d": (lambda x: F.conv1d(x.mT, KERNEL), (2, R)),
    "pooling": (lambda x: F.max_pool1d(x.mT, 2), (4, R)),
    "adaptive pooling": (lambda x: F.adaptive_avg_pool1d(x.mT, 2), (4, 2)),
    "resizing": (lambda x: F.interpolate(x.mT, 3, mode="linear"), (4, 3)),
    "scaling": (lambda x: F.interpolate(x.mT, scale_factor=1.5), (4, R)),
    "token losses": (lambda x: F.cross_entropy(x.mT, ids(x), VECTOR.detach().abs(), reduction="none"), (R,)),
    "loss over ragged classes": (
        lambda x: F.cross_entropy(x[..., 0], x[..., 1].softmax(1), reduction="none", label_smoothing=0.2),
        (),
    ),
    "distinct": (lambda x: ids(x).unique(dim=1), (R,)),
    "runs": (lambda x: ids(x).unique_consecutive(dim=1), (R,)),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_follows_the_rule(name, nest):
    function, expected = OPERATIONS[name]
    for lengths in [(3, 5, 2), (2, 2), (4,)]:
        parts = components(4, lengths=lengths, requires_grad=True)
        assert pattern(follows_the_rule(function, nest, parts, WEIGHT, VECTOR, KERNEL))[1:] == expected
    if name not in ("ragged quantile", "topk of a ragged count"):  # which an empty dense batch refuses too
        assert pattern(function(nest(components(4))[:0])) == (0, *expected)


NEED_DATA = ("distinct", "runs", "write by a mask", "write at ragged places", "rows at ragged places")


@pytest.mark.parametrize("name", [name for name in OPERATIONS if name not in NEED_DATA])
def test_an_operation_runs_on_the_meta_device(name, nest, monkeypatch):
    function, _ = OPERATIONS[name]
    batch = nest(components(4))
    expected = function(batch)
    for weight in ("WEIGHT", "VECTOR", "KERNEL"):
        monkeypatch.setitem(globals(), weight, globals()[weight].to("meta"))
    result = function(batch.to("meta"))
    assert (result.is_meta, result.shape, result.dtype) == (True, expected.shape, expected.dtype)


WHOLES = {
    "sum": rl.sum,
    "mean": rl.mean,
    "max": rl.max,
    "std": rl.std,
    "norm": rl.linalg.vector_norm,
    "median": rl.median,
    "column sums": lambda x: x.sum(tuple(range(x.ndim - 1))),
    "mse_loss": lambda x: F.mse_loss(x, x.cos().detach()),
    "huber_loss": lambda x: F.huber_loss(x, rl.zeros_like(x), reduction="sum"),
    "binary loss": lambda x: F.binary_cross_entropy_with_logits(x, x.sigmoid().detach().round()),
    "cross_entropy": lambda x: F.cross_entropy(x.movedim(-1, 1), ids(x), ignore_index=1, label_smoothing=0.1),
    "soft cross_entropy": lambda x: F.cross_entropy(x.movedim(-1, 1), x.cos().softmax(-1).movedim(-1, 1)),
    "packed cross_entropy": lambda x: F.cross_entropy(x.reshape(-1, 4), ids(x).reshape(-1)),
    "mask": lambda x: x[x > 0],
    "mask of rows": lambda x: x[x[..., 0] > 0],
    "masked_scatter": lambda x: x.masked_scatter(x > 0, x[x > 0].flip(0)).reshape(-1),
    "unique": lambda x: ids(x).unique(),
}


@pytest.mark.parametrize("name", WHOLES)
def test_what_covers_the_batch_covers_all_its_elements(name, nest):
    parts = components(4, lengths=(3, 0, 5, 2), requires_grad=True)
    results = [WHOLES[name](each) for each in (nest(parts), rl.cat(parts))]
    assert_close(*results)
    assert_close(*(gradients([each], parts) for each in results))


ALONG_THE_BATCH = {
    "slice": (lambda x: x[1:], [1, 2]),
    "reversal": (lambda x: x[::-1], [2, 1, 0]),
    "indices": (lambda x: x[rl.tensor([2, 0, -1])], [2, 0, 2]),
    "no index": (lambda x: x[[]], []),
    "mask": (lambda x: x[rl.tensor([True, False, True])], [0, 2]),
    "index_select": (lambda x: x.index_select(0, rl.tensor([1, 1])), [1, 1]),
    "cat": (lambda x: rl.cat([x, x[:1]]), [0, 1, 2, 0]),
    "cat with a dense one": (lambda x: rl.cat([x[1][None], x]), [1, 0, 1, 2]),
    "chunk": (lambda x: x.chunk(2)[1], [2]),
    "expand": (lambda x: x[1:2].expand(2, -1, -1), [1, 1]),
}


@pytest.mark.parametrize("name", ALONG_THE_BATCH)
def test_picking_components(name, nest):
    function, picked = ALONG_THE_BATCH[name]
    parts = components(4, requires_grad=True)
    assert_equals_loop(function(nest(parts)), [parts[index][None] for index in picked], parts)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.softmax(0),
        lambda x: x.sum(0),
        lambda x: x.cumsum(-3),
        lambda x: x.sort(0),
        lambda x: x.transpose(0, 1),
        lambda x: x.unsqueeze(0),
        lambda x: x.roll(1, 0),
        lambda x: x.unique(dim=0),
        lambda x: rl.stack([x, x]),
    ],
    ids=lambda function: function.__code__.co_names[-1],
)
def test_what_has_no_meaning_names_the_operator_and_the_dimension(function, nest):
    with pytest.raises(RuntimeError, match=rf"^{function.__code__.co_names[-1]}\w*\(\): .*dimension 0"):
        function(nest(components(4)))


def test_a_dense_operand_may_have_a_part_for_each_component(nest):
    parts, scales = components(4, requires_grad=True), randn(3, 1, 4).requires_grad_()
    expected = [(part * scale)[None] for part, scale in zip(parts, scales, strict=True)]
    assert_equals_loop(nest(parts) * scales, expected, [*parts, scales])


def test_writes_to_components_reach_the_batch_and_its_gradient(nest):
    parts, new = components(4, requires_grad=True), randn(2, 4).requires_grad_()
    batch = nest(parts)
    batch[1].mul_(2)
    batch[2] = new
    batch[[0]] = batch[:1] * 3
    assert_equals_loop(batch, [parts[0][None] * 3, parts[1][None] * 2, new[None]], [*parts, new])


def test_softmax_has_the_gradient_of_its_rows(lay):
    values = rl.zeros(4, 1, requires_grad=True)
    batch = lay(rl.nested.nested_tensor_from_jagged(values, rl.tensor([0, 2, 4])))
    (batch.softmax(1).values() * rl.tensor([[1.0], [0], [5], [0]])).sum().backward()
    assert values.grad.tolist() == [[0.25], [-0.25], [1.25], [-1.25]]


def test_batches_combine_when_their_lengths_agree_however_they_were_made(nest):
    other = rl.nested.narrow(rl.tensor([[10, 20], [0, 30]]), 1, rl.tensor([0, 1]), rl.tensor([2, 1]), layout=rl.jagged)
    assert (nest([[1, 2], [3]]) + other).tolist() == [[11, 22], [33]]


@pytest.mark.parametrize(
    "function",
    [
        rl.add,
        rl.Tensor.copy_,
        rl.Tensor.mul_,
        F.mse_loss,
        F.binary_cross_entropy_with_logits,
        lambda x, y: rl.cat([x, y], 2),
        lambda x, y: x.mT @ y,
        lambda x, y: F.scaled_dot_product_attention(x, x, y),
        lambda x, y: F.cross_entropy(x.mT, ids(y)),
        lambda x, y: x[y > 0],
    ],
    ids=["add", "copy_", "mul_", "mse_loss", "binary loss", "cat", "matmul", "attention", "cross_entropy", "mask"],
)
def test_lengths_that_disagree_name_the_first_component_that_differs(function, nest):
    x = nest(components(4))
    with pytest.raises(RuntimeError, match="component 1 has [15] in one operand and [15] in another"):
        function(x, nest(components(4, lengths=(3, 1, 6))))
    with pytest.raises(RuntimeError, match="[23] and [23] components|size 3 must match size 2"):
        function(x, x[:2])


def test_coordinates_start_with_the_component(nest):
    batch = nest([[0, 7, 8], [], [9]], dtype=rl.int64)
    assert batch.nonzero().tolist() == [[0, 1], [0, 2], [2, 0]]
    assert batch[batch.nonzero(as_tuple=True)].tolist() == [7, 8, 9]
    with pytest.raises(IndexError, match="index 1 is out of bounds for dimension 1 with size 1"):
        batch[[2], [1]]


def test_an_index_of_the_batch_names_components_beside_a_ragged_one(nest):
    batch, places = nest([[1, 2], [3], [4, 5]]), nest([[1, 0, 0], [0], [0, 1]])
    assert batch[rl.tensor([[0], [0], [-1]]), places].tolist() == [[2, 1, 1], [1], [4, 5]]
    with pytest.raises(IndexError, match="size 1 in component 1"):
        batch[[1], places]
    batch[rl.tensor([2]), places] = 0
    assert batch.tolist() == [[1, 2], [3], [0, 0]]


def test_the_first_rows_of_a_batch_serve_as_any_dense_operand(nest):
    batch, labels = nest([[1.0, 2], [3.0], [4.0, 5]]), nest([[0, 9], [0], [1, 9, 9]])[:, 0]
    assert batch[labels].tolist() == [[1, 2], [1, 2], [3]]
    assert_close(F.cross_entropy(batch, labels), F.cross_entropy(batch, labels.clone()))
    with pytest.raises(RuntimeError, match="a copy of part of a ragged batch"):
        rl.nested.nested_tensor_from_jagged(labels, rl.tensor([0, 1, 3])).zero_()


def test_a_dense_operand_is_not_split_for_a_size_that_agrees_by_chance(nest):
    for longest in range(4, 9):
        with pytest.raises(RuntimeError, match="do not broadcast"):
            nest(components(lengths=(longest, 1, 2))) + rl.ones(3)
    with pytest.raises(RuntimeError, match="would not keep dimension 0"):
        rl.ones(3, 4)[:, ids(nest(components(4)))]


def test_a_ragged_size_cuts_a_table(nest):
    length = nest([[1, 2], [3]]).size(1)
    assert rl.nested.narrow(rl.arange(6).view(2, 3), 1, 1, length).tolist() == [[1, 2], [4]]
    assert rl.arange(6)[:length].tolist() == [[0, 1], [0]]


def test_the_pieces_of_a_batch_with_gaps_keep_its_offsets():
    batch = rl.nested.nested_tensor_from_jagged(rl.arange(8).view(4, 2), rl.tensor([1, 3, 4]), rl.tensor([1, 1]))
    assert [each.values().tolist() for each in batch.unbind(2)] == [[0, 2, 4, 6], [1, 3, 5, 7]]
    assert [each.offsets().tolist() for each in batch.unbind(2)] == [[1, 3, 4]] * 2


def test_a_copy_or_a_contiguous_form_has_no_unused_values():
    values, offsets = rl.arange(6.0), rl.tensor([0, 2, 5])
    batch = rl.nested.nested_tensor_from_jagged(values, offsets, rl.tensor([2, 1]))
    for made in (batch.contiguous(), batch.clone(), rl.empty_strided(batch.shape, batch.stride()).copy_(batch)):
        assert (made.values().tolist(), made.offsets().tolist(), made.lengths()) == ([0, 1, 2], [0, 2, 3], None)
    layer = rl.nn.GRU(1, 2, batch_first=True)
    assert_equals_loop(layer(batch[..., None])[0], [layer(each[None, :, None])[0] for each in batch])


def test_a_write_on_each_component_keeps_to_the_casting_rules(nest):
    with pytest.raises(RuntimeError, match="can't be cast"):
        nest([[1, 2], [3, 4]]).add_(rl.tensor([0.5, 0.5]))


def test_the_distinct_slices_of_each_component(nest):
    found = nest([[5, 3, 5], [4]]).unique(dim=1, return_inverse=True, return_counts=True)
    assert [each.tolist() for each in found] == [[[3, 5], [4]], [[1, 0, 1], [0]], [[1, 2], [1]]]


def test_one_hot_counts_the_classes_of_the_whole_batch(nest):
    assert F.one_hot(nest([[2, 0], [1]])).tolist() == [[[0, 0, 1], [1, 0, 0]], [[0, 1, 0]]]


def test_a_loss_may_pick_one_of_each_components_tokens(nest):
    parts, target = components(requires_grad=True), rl.tensor([2, -100, 0])
    expected = (F.cross_entropy(parts[0], target[0]) + F.cross_entropy(parts[2], target[2])) / 2
    results = [F.cross_entropy(nest(parts), target), expected]
    assert_close(*results)
    assert_close(*(gradients([each], parts) for each in results))


def test_the_running_statistics_of_instance_norm_follow_each_component_in_turn(nest):
    ours, looped = (rl.nn.InstanceNorm1d(4, affine=True, track_running_stats=True).double() for _ in range(2))
    parts = components(4, lengths=(3, 0, 5, 2))
    result = ours(nest(parts).mT)
    expected = [looped(each.T[None]) for each in parts]
    assert_equals_loop(result, expected)
    assert_close([ours.running_mean, ours.running_var], [looped.running_mean, looped.running_var])
    assert_close(gradients([result], ours.weight), gradients(expected, looped.weight))
    assert_equals_loop(ours.eval()(nest(parts).mT), [looped.eval()(each.T[None]) for each in parts])
    with pytest.raises(ValueError, match="component 1 has one"):
        ours.train()(nest(components(4, lengths=(2, 1))).mT)


LAYERS = {
    "encoder": lambda: rl.nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0, batch_first=True),
    "perceptron": lambda: rl.nn.Sequential(rl.nn.Linear(4, 8), rl.nn.GLU(), rl.nn.RMSNorm(4), rl.nn.PReLU()),
    "gru": lambda: rl.nn.GRU(4, 3, batch_first=True),
    "lstm": lambda: rl.nn.LSTM(4, 3, batch_first=True, bidirectional=True),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_take_a_batch_as_it_is(name, nest):
    rl.manual_seed(0)
    layer = LAYERS[name]().double()
    function = (lambda x: layer(x)[0]) if isinstance(layer, rl.nn.RNNBase) else layer
    follows_the_rule(function, nest, components(4, requires_grad=True), *layer.parameters())


def test_dropout_scales_what_it_keeps(nest):
    rl.manual_seed(0)
    ones = [rl.ones(length, 50, requires_grad=True) for length in (30, 0, 10)]
    result = F.dropout(nest(ones), 0.5)
    assert result.unique().tolist() == [0, 2]
    assert result.mean().item() == pytest.approx(1, abs=0.1)
    assert_close(rl.autograd.grad(result.sum(), ones), result.unbind())


def test_out_takes_a_ragged_result(nest):
    batch = nest(components(4))
    for function in (lambda **out: rl.add(batch, 1, **out), lambda **out: rl.cumsum(batch, 1, **out)):
        for out in (rl.empty(0, dtype=rl.float64), nest(components(4, seed=5))):
            assert function(out=out) is out
            assert_close(out.unbind(), function().unbind())


def test_operators_whose_dense_bodies_know_the_batch_keep_the_rule(nest):
    parts = [randn(4, length, seed=length) for length in (7, 9, 6)]
    for function in (
        lambda x: x.renorm(2, 1, 1.0),
        lambda x: F.max_unpool1d(*F.max_pool1d(x, 2, return_indices=True), 2),
    ):
        for found, part in zip(function(nest(parts)).unbind(), parts, strict=True):
            assert_close(found, function(part[None])[0])
