import copy
import io
import itertools
import warnings

import pytest

import rushlight as rl
import rushlight.distributed as dist
from rushlight import nn
from rushlight.distributed.tensor import (
    DTensor,
    Partial,
    Replicate,
    Shard,
    _dispatch,
    distribute_module,
    distribute_tensor,
    init_device_mesh,
)
from rushlight.testing import assert_close
from tests.support.ranks import on_ranks
from tests.support.sharding import gathered, mesh, placements_for, spread


def operators_that_gather(function):
    _dispatch._warned.clear()
    with warnings.catch_warnings(record=True, action="always") as said:
        function()
    assert {each.filename for each in said} <= {__file__, "<string>"}
    return [str(each.message).partition(" ")[0] for each in said]


@pytest.mark.parametrize("shape", [(6, 6), (5, 2), (1, 7), (0, 3), ()])
@on_ranks(2, 3)
def test_any_placement_becomes_any_other(shape):
    whole, weights = rl.randn(shape, requires_grad=True), rl.randn(shape)
    placements = [*placements_for(whole), *map(Partial, ("avg", "product", "max", "min"))]
    for source, target in itertools.product(placements, repeat=2):
        moved = (leaf := spread(whole, source)).redistribute(placements=[target])
        assert (moved.placements, moved.shape) == ((target,), whole.shape)
        if target.is_shard() and whole.numel():
            pieces = [*whole.chunk(dist.get_world_size(), target.dim), *[whole.narrow(target.dim, 0, 0)] * 2]
            assert_close(moved.to_local(), pieces[dist.get_rank()])
        assert_close(found := moved.full_tensor(), whole)
        found.backward(weights)
        assert_close(leaf.grad.full_tensor(), weights)


@on_ranks(2, 3)
def test_rank_0s_values_are_what_is_distributed():
    own = rl.arange(4.0) + dist.get_rank()
    for placement in placements_for(own):
        assert distribute_tensor(own, mesh(), [placement]).full_tensor().tolist() == [0, 1, 2, 3]
    assert own[0] == dist.get_rank()


@on_ranks(2)
def test_gradients_flow_between_local_and_distributed_tensors():
    rank = dist.get_rank()
    local = rl.arange(3.0 - rank).requires_grad_()
    whole = DTensor.from_local(local, mesh(), [Shard(0)])
    assert whole.full_tensor().tolist() == [0, 1, 2, 0, 1]
    (whole.square().to_local() * (1 + rank)).sum().backward()
    assert local.grad.tolist() == [[0, 2, 4], [0, 4]][rank]

    shared = distribute_tensor(rl.ones(2, requires_grad=True), mesh())
    (shared.to_local(grad_placements=[Partial()]) * (1 + rank)).sum().backward()
    assert shared.grad.full_tensor().tolist() == [3, 3]


@pytest.mark.parametrize(("op", "share"), [("sum", 1), ("avg", 0.5)])
@on_ranks(2)
def test_derivatives_by_the_parts_of_a_partial_tensor(op, share):
    local = rl.full((1,), dist.get_rank() + 1.0, requires_grad=True)
    partial = DTensor.from_local(local, mesh(), [Partial(op)])
    assert rl.autograd.grad(partial.to_local().sum(), local, retain_graph=True)[0].item() == 1
    (slope,) = rl.autograd.grad(partial.full_tensor().pow(3).sum(), local, create_graph=True)
    DTensor.from_local(slope, mesh(), [Shard(0)]).sum().backward()
    assert (slope.item(), local.grad.item()) == (27 * share**3, 36 * share**3)


@on_ranks(2)
def test_a_plain_gradient_is_taken_to_be_the_whole():
    x = spread(rl.ones(3, requires_grad=True), Shard(0))
    (x * 2).backward(rl.arange(3.0))
    rl.autograd.backward([x.sum()], [rl.tensor(10.0)])
    assert (type(x.grad), x.grad.tolist()) == (DTensor, [10, 12, 14])


@on_ranks(2)
def test_local_tensors_share_memory_with_the_whole():
    local = rl.zeros(4, 1).chunk(2)[dist.get_rank()]
    first = (x := DTensor.from_local(local, mesh(), [Shard(0)]))[0]
    local.add_(1)
    x.to_local().mul_(5)
    first.add_(1)
    assert x.tolist() == [[6], [5], [5], [5]]
    with pytest.raises(RuntimeError, match="copy"):
        first.to_local().zero_()
    first.full_tensor().zero_()
    rl.aminmax(x, dim=0, out=(x[1], x[2]))
    assert x.tolist() == [[6], [5], [6], [5]]


@on_ranks(2)
def test_what_was_gathered_may_be_written_to():
    x = spread(rl.ones(3, requires_grad=True), Shard(0))
    x.sum().full_tensor().div_(4).backward()
    assert x.grad.tolist() == [0.25] * 3


@on_ranks(2)
def test_half_precision_is_rounded_once():
    assert spread(rl.full((5,), 6e4, dtype=rl.float16), Shard(0)).mean().item() == 6e4
    assert spread(rl.tensor([256, 1, -256, 0], dtype=rl.bfloat16), Shard(0)).sum().item() == 1


@on_ranks(2)
def test_distribute_module():
    def partition(name, layer, mesh):
        if name == "0":
            layer.weight = nn.Parameter(distribute_tensor(layer.weight, mesh, [Shard(0)]))

    whole, x = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 3), nn.Linear(3, 3)), rl.randn(4, 2)
    whole[3].weight = whole[2].weight
    conversions = (
        lambda _, inputs, mesh: distribute_tensor(*inputs, mesh),
        lambda _, result, mesh: result.full_tensor(),
    )
    model = distribute_module(copy.deepcopy(whole), mesh(), partition, *conversions)
    assert_close(model(x), whole(x))
    assert_close(gathered(model.state_dict()), whole.state_dict())
    assert (model[0].weight.placements, model[3].weight is model[2].weight) == ((Shard(0),), True)
    assert isinstance(model[3].weight, nn.Parameter)


# With x of [6, 4] sharded by rows, w of [4, 6] by columns, and r of [4, 4] replicated.
PLACED = {
    "x.sin() * r[0]": Shard(0),
    "x + w.T": Shard(0),
    "x.sum(1)": Shard(0),
    "w.amax(0)": Shard(0),
    "x.sum(0)": Partial(),
    "x.mean()": Partial("avg"),
    "x.max()": Partial("max"),
    "x.argmax(0)": Shard(0),
    "x.T": Shard(1),
    "x.view(-1)": Shard(0),
    "x.view(6, 2, 2)[:, 1]": Shard(0),
    "x[None, :, 1:3].expand(2, -1, -1)": Shard(1),
    "w.detach().chunk(2)[1]": Shard(1),
    "x @ r": Shard(0),
    "r @ w": Shard(1),
    "w @ x": Partial(),
    "rl.nn.functional.linear(w, w, r[0])": Partial(),
    "rl.zeros_like(w)": Shard(1),
    "x.clone()": Shard(0),
    "x.double()": Shard(0),
    "x.T.contiguous()": Shard(1),
    "x.clone().copy_(w.T)": Shard(0),
    "x.clone().zero_()": Shard(0),
}


@pytest.mark.parametrize("expression", PLACED)
@on_ranks(2, 3)
def test_a_rule_places_the_result_and_gathers_nothing_forward_or_backward(expression):
    plain = {
        name: rl.randn(size, requires_grad=True) for name, size in zip("xwr", [(6, 4), (4, 6), (4, 4)], strict=True)
    }
    given = dict(zip(plain, map(spread, plain.values(), (Shard(0), Shard(1), Replicate())), strict=True))

    def check():
        expected, found = (eval(expression, {"rl": rl, **names}) for names in (plain, given))
        assert found.placements == (PLACED[expression],)
        assert_close(found.full_tensor(), expected)
        if expected.requires_grad:
            for result in (expected, found.full_tensor()):
                result.square().sum().backward()
            assert_close(gathered([each.grad for each in given.values()]), [each.grad for each in plain.values()])

    assert operators_that_gather(check) == []


@on_ranks(2)
def test_anything_else_gathers_and_warns_once():
    x = spread(whole := rl.randn(5, 3), Shard(0))
    assert operators_that_gather(lambda: [x.cumsum(0), x.cumsum(0)]) == ["aten.cumsum.default"]
    assert_close(x.cumsum(0).full_tensor(), whole.cumsum(0))


@on_ranks(2)
def test_a_users_operator_is_sharded_by_its_tag():
    shapes = []

    @rl.library.custom_op("sharding_tests::cube", mutates_args=(), tags=[rl.Tag.pointwise])
    def cube(x: rl.Tensor) -> rl.Tensor:
        shapes.append(x.shape)
        return rl.from_numpy(x.numpy() ** 3)

    @rl.library.custom_op("sharding_tests::spread", mutates_args=(), tags=[rl.Tag.reduction])
    def extent(x: rl.Tensor, dim: int) -> rl.Tensor:
        shapes.append(x.shape)
        return x.amax(dim) - x.amin(dim)

    whole = rl.randn(6, 4)
    for dim, local_shape in enumerate([(6, 2), (3, 4)]):
        found = extent(cubed := cube(spread(whole, Shard(0))), dim)
        assert (cubed.placements, found.placements, shapes[-1]) == ((Shard(0),), (Shard(0),), local_shape)
        assert (3, 4) in shapes
        assert (6, 4) not in shapes
        assert_close(found.full_tensor(), whole.pow(3).amax(dim) - whole.pow(3).amin(dim))


VIEWS = ["t[1]", "t[:, 1]", "t[1:4]", "t.T[::2]", "t.view(-1)[2:9]", "t.diagonal()", "t.unfold(0, 2, 2)[1]", "t[::-1]"]


@pytest.mark.parametrize("view", VIEWS)
@on_ranks(2, 3)
def test_a_view_and_its_base_see_each_others_writes(view):
    def program(leaf):
        base = leaf * 1
        first, second = (eval(each, {"t": base}) for each in (view, "t[2]"))
        first.mul_(3)
        seen = second.clone()
        base.add_(leaf.sin())
        results = gathered([base, first, second, seen])
        return results, gathered(rl.autograd.grad(sum(each.cos().sum() for each in results), leaf))

    whole = rl.randn(5, 4, requires_grad=True)
    for placement in placements_for(whole):
        assert_close(program(spread(whole, placement)), program(whole))


@pytest.mark.parametrize("optimizer", ["SGD", "Adam", "AdamW", "RMSprop", "Adagrad"])
@on_ranks(2, 3)
def test_a_model_with_sharded_weights_trains_as_a_whole_one(optimizer):
    whole = nn.Sequential(nn.Linear(4, 7), nn.GELU(), nn.Linear(7, 3)).double()
    sharded, x = copy.deepcopy(whole), rl.randn(5, 4, dtype=rl.float64)
    for layer, placements in ((sharded[0], (Shard(0), Shard(0))), (sharded[2], (Shard(1), Replicate()))):
        layer.weight, layer.bias = map(nn.Parameter, map(spread, (layer.weight, layer.bias), placements))

    def train(model, x):
        stepper = getattr(rl.optim, optimizer)(model.parameters(), lr=0.05, weight_decay=0.1)
        for _ in range(3):
            stepper.zero_grad()
            model(x).square().mean().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            stepper.step()

    train(whole, x)
    assert operators_that_gather(lambda: train(sharded, spread(x, Replicate()))) == ["aten.linalg_vector_norm.default"]
    assert_close(gathered(sharded.state_dict()), whole.state_dict())
    assert sharded[2].weight.grad.placements == (Shard(1),)


@on_ranks(2)
def test_random_numbers_are_rank_0s_whatever_the_others_seeds():
    x = spread(rl.ones(5, 3), Shard(0))
    draws = [rl.randn_like, lambda t: nn.functional.dropout(t), lambda t: t.clone().uniform_()]
    for draw in draws:
        rl.manual_seed(0)
        expected = draw(rl.ones(5, 3))
        rl.manual_seed(dist.get_rank())
        assert_close(draw(x).full_tensor(), expected)


@on_ranks(2)
def test_copies_and_files_hold_this_ranks_part():
    x = spread(whole := rl.randn(5, 3, requires_grad=True), Shard(0))
    rl.save(x, file := io.BytesIO())
    for other in (copy.deepcopy(x), rl.load(io.BytesIO(file.getvalue()), weights_only=False)):
        assert (other.placements, other.requires_grad) == (x.placements, True)
        other.detach().mul_(2)
        assert_close(gathered((x, other)), (whole, 2 * whole))
    dist.all_gather_object(files := [None, None], file.getvalue())
    with pytest.raises(Exception, match=r"rank \d's part .* save full_tensor"):
        rl.load(io.BytesIO(files[1 - dist.get_rank()]), weights_only=False)


@on_ranks(2)
def test_one_rank_may_print_alone():
    x = spread(rl.arange(3), Shard(0))
    if dist.get_rank() == 1:
        assert (
            repr(x)
            == "DTensor(local_tensor=tensor([2]), device_mesh=DeviceMesh('cpu', [0, 1]), placements=(Shard(dim=0),))"
        )


MISTAKES = {
    "x + rl.ones(4)": "mixed Tensor and DTensor",
    "x + spread(rl.ones(3), Shard(0))": "size",
    "x.redistribute(placements=[Shard(1)])": "no dimension 1",
    "x.redistribute(placements=[Shard(0), Replicate()])": "one placement",
    "x.numpy()": "no memory of its own",
    "x.resize_(9)": "other memory",
    "x.set_()": "no storage of its own",
    "dist.all_reduce(x)": "elements of its own",
    "distribute_tensor(x, mesh())": "plain dense tensor",
    "distribute_tensor(rl.ones(4))": "DeviceMesh",
    "DTensor.from_local(rl.ones(1 + dist.get_rank()), mesh(), [Shard(0)])": "expected .*, but got",
    "init_device_mesh('cpu', (3,))": "all 2 ranks",
    "init_device_mesh('cpu', (1, 2))": "one dimension",
    "Partial('mean')": "expected sum",
}


@pytest.mark.parametrize("mistake", MISTAKES)
@on_ranks(2)
def test_a_mistake_raises_on_every_rank(mistake):
    names = {each.__name__: each for each in (DTensor, init_device_mesh)}
    with pytest.raises((TypeError, ValueError, IndexError, RuntimeError), match=MISTAKES[mistake]):
        eval(mistake, globals() | names | {"x": spread(rl.ones(4), Shard(0))})
