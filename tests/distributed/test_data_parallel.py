"""Ranks that each take a share of the batch do what one process does with all of it."""

import copy
import pickle

import pytest

import rushlight as rl
import rushlight.distributed as dist
from rushlight import nn
from rushlight.distributed import _groups
from rushlight.graph import recompute
from rushlight.nn.parallel import DistributedDataParallel
from rushlight.testing import assert_close
from rushlight.utils.checkpoint import checkpoint
from rushlight.utils.data import DataLoader, DistributedSampler
from tests.support.ranks import on_ranks


def mlp(norm=nn.LayerNorm):
    return nn.Sequential(nn.Linear(4, 8), norm(8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 2)).double()


def batch():
    """All of it, and this rank's share."""
    whole = rl.randn(12, 4, dtype=rl.float64)
    return whole, whole.chunk(dist.get_world_size())[dist.get_rank()]


def twins(model, **options):
    return copy.deepcopy(model), DistributedDataParallel(model, **options)


def grads(model):
    return [each.grad for each in model.parameters()]


class Checkpointed(nn.Sequential):
    def forward(self, x):
        return checkpoint(super().forward, x)


MODELS = {
    "plain": mlp,
    "recomputed": lambda: recompute(mlp()),
    "checkpointed": lambda: Checkpointed(*mlp()),
    "tied": lambda: nn.Sequential(nn.Linear(4, 8), layer := nn.Linear(8, 8), nn.Tanh(), layer).double(),
    "synchronised": lambda: nn.SyncBatchNorm.convert_sync_batchnorm(mlp(nn.BatchNorm1d)),
}


@pytest.mark.parametrize("bucket_cap_mb", [None, 1e-4])
@pytest.mark.parametrize("name", MODELS)
@on_ranks(2, 3)
def test_the_losses_are_those_of_one_process(name, bucket_cap_mb):
    alone, together = twins(MODELS[name](), bucket_cap_mb=bucket_cap_mb)
    if name == "synchronised":
        (alone := mlp(nn.BatchNorm1d)).load_state_dict(together.module.state_dict())
    optimizers = [rl.optim.SGD(each.parameters(), 0.1, momentum=0.5) for each in (alone, together)]
    for _ in range(5):
        losses = [model(x).sin().mean() for model, x in zip((alone, together), batch(), strict=True)]
        for loss, optimizer in zip(losses, optimizers, strict=True):
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        dist.all_reduce(losses[1], dist.ReduceOp.AVG)
        assert_close(*losses)
    assert_close(together.module.state_dict(), alone.state_dict())


@on_ranks(2)
def test_all_start_from_rank_0s_state_and_keep_its_buffers():
    expected = mlp(nn.BatchNorm1d)
    rl.manual_seed(dist.get_rank())
    together = DistributedDataParallel(mlp(nn.BatchNorm1d))
    assert_close(together.module.state_dict(), expected.state_dict())
    rl.manual_seed(0)
    whole, own = batch()
    expected(whole[:6])
    (together(own) + together(own)).sum().backward()
    expected(whole[:6])
    assert_close(together.eval()(whole), expected.eval()(whole))


@on_ranks(2)
def test_no_sync_accumulates_and_the_next_pass_averages_it_all():
    alone, together = twins(mlp())
    (first, own_first), (second, own_second) = batch(), batch()
    with together.no_sync():
        together(own_first).mean().backward()
    assert_close(grads(together), list(rl.autograd.grad(alone(own_first).mean(), list(alone.parameters()))))
    together(own_second).mean().backward()
    (alone(first).mean() + alone(second).mean()).backward()
    assert_close(grads(together), grads(alone))


@on_ranks(2)
def test_each_backward_pass_of_a_graph_is_averaged():
    pair = twins(mlp())
    for model, x in zip(pair, batch(), strict=True):
        result = model(x)
        result.mean().backward(retain_graph=True)
        result.square().mean().backward()
    assert_close(*map(grads, pair))


class Branches(nn.ModuleList):
    def forward(self, x, branch):
        return {"result": self[branch](x)}


@on_ranks(2)
def test_ranks_may_use_different_parameters_and_leave_some_unused():
    alone, together = twins(Branches(mlp() for _ in range(3)), bucket_cap_mb=1e-4)
    whole, own = batch()
    together(own, branch=dist.get_rank())["result"].mean().backward()
    (sum(alone(x, branch)["result"].mean() for branch, x in enumerate(whole.chunk(2))) / 2).backward()
    assert_close(grads(together), grads(alone))
    assert grads(together)[-1] is None


class Optional(nn.Sequential):
    def forward(self, x, is_used):
        return super().forward(x) if is_used else x * 2


@on_ranks(2)
def test_a_rank_that_skips_a_module_stays_in_step_with_the_others():
    """The buckets of two modules, and the sums of a batch norm, then come in another order on each rank."""
    first, second = (Optional(nn.Linear(4, 4).double()) for _ in range(2))
    (first, first_together), (second, second_together) = twins(first), twins(second)
    for _ in range(2):
        whole, own = batch()
        hidden = nn.SyncBatchNorm(4, affine=False).double()(first_together(own, True))
        second_together(hidden, dist.get_rank() == 0).sin().mean().backward()
        halves = nn.BatchNorm1d(4, affine=False).double()(first(whole, True)).chunk(2)
        rl.cat([second(halves[0], True), second(halves[1], False)]).sin().mean().backward()
        assert_close((grads(first_together), grads(second_together)), (grads(first), grads(second)))


@on_ranks(2)
def test_one_rank_may_take_gradients_of_its_own():
    together, x = DistributedDataParallel(mlp()), batch()[1].requires_grad_()
    result = together(x).sum()
    if dist.get_rank() == 0:
        rl.autograd.grad(result, x)
    assert set(grads(together)) == {None}


@on_ranks(2)
def test_results_in_objects_that_cannot_be_looked_into():
    model = mlp()
    model.register_forward_hook(lambda module, args, result: rl.distributions.Normal(result, 1))
    pair = twins(model)
    for model, x in zip(pair, batch(), strict=True):
        for result in (model(x), model(2 * x)):
            result.mean.mean().backward()
    assert_close(*map(grads, pair))


@on_ranks(2)
def test_modules_that_are_dropped_give_back_their_communicators():
    before = len(_groups._groups)
    DistributedDataParallel(mlp())(batch()[1]).sum().backward()
    assert len(_groups._groups) <= before


@on_ranks(2)
def test_synchronised_batch_norm_checks_the_channels():
    with pytest.raises(RuntimeError, match="for each of 1 channels"):
        nn.SyncBatchNorm(3)(rl.ones(2, 1, 4))


@on_ranks(2)
def test_parameters_may_be_frozen_and_thawed_later():
    alone, together = twins(mlp())
    for is_trained in (False, True):
        for model, layers, x in zip((alone, together), (alone, together.module), batch(), strict=True):
            layers[0].requires_grad_(is_trained)
            model(x).mean().backward()
        assert_close(grads(together), grads(alone))


@on_ranks(2)
def test_buckets_are_sent_while_the_backward_pass_goes_on():
    together, sent = DistributedDataParallel(mlp(), bucket_cap_mb=1e-4), []
    together.module[0].weight.register_hook(lambda _: sent.append(together._reducer._sent))
    together(batch()[1]).mean().backward()
    assert sent[0] >= 3


@on_ranks(2)
def test_ragged_batches():
    alone, together = twins(mlp())
    parts = [rl.randn(length, 4, dtype=rl.float64) for length in (1, 5, 2, 3)]
    (alone(rl.cat(parts)).sum() / 2).backward()
    together(rl.nested.nested_tensor(parts[dist.get_rank() :: 2])).sum().backward()
    assert_close(grads(together), grads(alone))


@on_ranks(2)
def test_a_copy_trains_on_its_own():
    alone, together = twins(mlp())
    whole, own = batch()
    alone(whole).mean().backward()
    for other in (copy.deepcopy(together), pickle.loads(pickle.dumps(together))):
        other(own).mean().backward()
        assert_close(grads(other), grads(alone))
    assert set(grads(together)) == {None}


@on_ranks(2)
def test_models_that_differ_are_refused_on_every_rank():
    with pytest.raises(
        RuntimeError, match=r"same model on all ranks, but rank 0 has .*\[1, 2\].* rank 1 has .*\[2, 2\]"
    ):
        DistributedDataParallel(nn.Linear(2, 1 + dist.get_rank()))


@on_ranks(3)
def test_the_sampler_shares_out_a_dataset():
    loader = DataLoader(range(12), 4, sampler=DistributedSampler(range(12)))
    dist.all_gather_into_tensor(seen := rl.empty(12, dtype=rl.int64), *loader)
    assert sorted(seen.tolist()) == list(range(12)) != seen.tolist()


class Reentrant(rl.autograd.Function):
    @staticmethod
    def forward(ctx, module, x):
        ctx.module, ctx.x = module, x.detach().requires_grad_()
        return module(x)

    @staticmethod
    def backward(ctx, grad):
        with rl.enable_grad():
            ctx.module(ctx.x).backward(grad)
        return None, ctx.x.grad


class SharedUnderReentrant(nn.Sequential):
    def forward(self, x):
        return self[2](Reentrant.apply(self[1], Reentrant.apply(self[1], self[0](x))))


@on_ranks(2)
def test_a_static_graph_may_give_a_parameter_several_gradients():
    layers = SharedUnderReentrant(nn.Linear(4, 3), nn.Linear(3, 3), nn.Linear(3, 2)).double()
    alone, model = twins(layers, static_graph=True, bucket_cap_mb=1e-6)
    for _ in range(3):
        for module, rows in zip((alone, model), batch(), strict=True):
            module.zero_grad()
            module(rows).square().mean().backward()
        assert_close(grads(model), grads(alone))


@on_ranks(2)
def test_sparse_embeddings_train_as_in_one_process():
    for optimizer in (rl.optim.SparseAdam, rl.optim.Adam, rl.optim.Adagrad):
        rl.manual_seed(0)
        alone, shared = twins(nn.Embedding(20, 3, sparse=True))
        optimizers = [optimizer(each.parameters(), lr=0.1) for each in (alone, shared)]
        for _ in range(3):
            ids = rl.randint(20, (6,))
            for model, given, each in zip(
                (alone, shared), (ids, ids.chunk(2)[dist.get_rank()]), optimizers, strict=True
            ):
                each.zero_grad()
                model(given).square().mean().backward()
                nn.utils.clip_grad_norm_(model.parameters(), 0.1)
                each.step()
        assert_close(shared.module.weight, alone.weight)
