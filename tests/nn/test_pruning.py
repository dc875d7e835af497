"""Pruning, orthogonal weights and fused batch norms, against PyTorch's."""

import importlib

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse

PRUNINGS = [
    lambda t, prune, layer: prune.identity(layer, "weight"),
    lambda t, prune, layer: prune.random_unstructured(layer, "weight", 0.3),
    lambda t, prune, layer: prune.l1_unstructured(layer, "weight", 7),
    lambda t, prune, layer: prune.l1_unstructured(layer, "weight", 0.5, t.rand(5, 4, 2)),
    lambda t, prune, layer: prune.random_structured(layer, "weight", 1, 1),
    lambda t, prune, layer: prune.ln_structured(layer, "weight", 0.4, 2, 0),
    lambda t, prune, layer: prune.ln_structured(layer, "weight", 1, float("inf"), -2),
    lambda t, prune, layer: prune.custom_from_mask(layer, "weight", t.rand(5, 4, 2) > 0.2),
    lambda t, prune, layer: prune.global_unstructured(
        [(layer, "weight"), (layer, "bias")], prune.L1Unstructured, amount=0.3
    ),
]


def pruning_of(t):
    return importlib.import_module(f"{t.__name__}.nn.utils.prune")


@pytest.mark.parametrize("second", range(len(PRUNINGS)))
@pytest.mark.parametrize("first", [0, 1, 5])
def test_pruning_twice_training_and_removing(first, second):
    def program(t):
        prune, layer = pruning_of(t), t.nn.Conv1d(4, 5, 2)
        for index in (first, second):
            PRUNINGS[index](t, prune, layer)
        layer(t.randn(3, 4, 6)).sum().backward()
        found = [list(layer.state_dict()), layer.weight_mask, layer.weight_orig.grad, prune.is_pruned(layer)]
        return found, list(prune.remove(layer, "weight").state_dict().items())

    agree(program)


@pytest.mark.parametrize("amount", [-1, 1.5, 99, "3"])
def test_a_bad_amount_is_refused_and_changes_nothing(amount):
    both_refuse(lambda t: pruning_of(t).l1_unstructured(t.nn.Linear(2, 2), "weight", amount))
    with pytest.raises((ValueError, TypeError)):
        rl.nn.utils.prune.l1_unstructured(layer := rl.nn.Linear(2, 2), "weight", amount)
    assert list(layer.state_dict()) == ["weight", "bias"]


@pytest.mark.parametrize("use_trivialization", [False, True])
@pytest.mark.parametrize("orthogonal_map", [None, "matrix_exp", "cayley", "householder"])
@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (4, 2)])
def test_orthogonal_weights(shape, orthogonal_map, use_trivialization):
    def program(t):
        layer = t.nn.Linear(*shape, dtype=t.float64)
        t.nn.utils.parametrizations.orthogonal(layer, "weight", orthogonal_map, use_trivialization=use_trivialization)
        first, optimizer = layer.weight, t.optim.SGD(layer.parameters(), 0.1)
        (layer.weight * t.randn(layer.weight.shape, dtype=t.float64)).sum().backward()
        optimizer.step()
        return first, layer.weight, list(layer.state_dict().items())

    agree(program)


def test_parametrizations_move_to_another_module():
    def program(t):
        source = t.nn.utils.parametrizations.weight_norm(t.nn.Linear(2, 3))
        target = t.nn.utils.parametrize.transfer_parametrizations_and_params(source, t.nn.Linear(2, 3))
        return target.weight, target.parametrizations.weight.original0 is source.parametrizations.weight.original0

    agree(program)


@pytest.mark.parametrize("kind", ["Linear", "Conv1d", "ConvTranspose1d"])
def test_a_batch_norm_folds_into_the_layer_before_it(kind):
    def program(t):
        layer = t.nn.Linear(3, 4) if kind == "Linear" else getattr(t.nn, kind)(3, 4, 2, bias=False)
        model, inputs = t.nn.Sequential(layer, t.nn.BatchNorm1d(4)), t.randn((5, 3) if kind == "Linear" else (5, 3, 6))
        model(inputs)
        model.eval()
        fused = (
            t.nn.utils.fuse_linear_bn_eval(*model)
            if kind == "Linear"
            else t.nn.utils.fuse_conv_bn_eval(*model, "Transpose" in kind)
        )
        assert t.allclose(fused(inputs), model(inputs), atol=1e-5)
        return list(fused.parameters())

    agree(program)


def test_only_convolutions_change_their_format():
    def program(t):
        model = t.nn.Sequential(t.nn.Conv2d(2, 3, 2), t.nn.Conv3d(2, 3, 2))
        return [
            each.stride()
            for each in t.nn.utils.convert_conv2d_weight_memory_format(model, t.channels_last).parameters()
        ]

    agree(program)
