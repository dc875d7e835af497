"""The small functions that model libraries call in passing."""

import collections
import inspect
import typing

import pytest
import torch
import torch.utils._pytree

import rushlight as rl
from tests.support.oracle import agree
from tests.support.processes import python

FLOAT8 = [name for name in dir(rl) if name.startswith("float8_")]


@pytest.mark.parametrize("name", FLOAT8)
def test_a_float8_dtype_has_limits_but_no_tensors(name):
    import ml_dtypes

    ours, true = rl.finfo(getattr(rl, name)), ml_dtypes.finfo(getattr(ml_dtypes, name))
    assert (ours.min, ours.max, ours.eps, ours.tiny) == tuple(map(float, (true.min, true.max, true.eps, true.tiny)))
    dtype, values = getattr(rl, name), rl.ones(4, dtype=rl.uint8)
    makers = [lambda: values.to(dtype), lambda: values.view(dtype), lambda: rl.zeros(1, dtype=dtype)]
    for make in [*makers, lambda: rl.tensor([1.0], dtype=dtype), lambda: rl.set_default_dtype(dtype)]:
        with pytest.raises(NotImplementedError, match=f"no tensors of torch.{name}"):
            make()


@pytest.mark.parametrize("module", [rl, rl.nn, rl.optim, rl.optim.lr_scheduler, rl.autograd, rl.distributions])
def test_the_annotations_of_public_classes_resolve(module):
    for name in dir(module):
        if inspect.isclass(member := getattr(module, name)):
            assert isinstance(typing.get_type_hints(member), dict)


def test_checks_raise_the_error_that_is_asked_for():
    rl._check_with(KeyError, True), rl._check_tensor_all(rl.ones(2) > 0), rl._check_is_size(3, max=3)
    with pytest.raises(KeyError, match="why"):
        rl._check_tensor_all_with(KeyError, rl.arange(2) > 0, lambda: "why")
    with pytest.raises(IndexError):
        rl._check_index(False)
    with pytest.raises(TypeError, match="dtype torch.bool"):
        rl._check_tensor_all(rl.ones(1))


def test_device_modules():
    assert rl.get_device_module() is rl.get_device_module(rl.device("cpu")) is rl.cpu
    assert rl.get_device_module("cuda:0") is rl.cuda
    with pytest.raises(RuntimeError, match="has no module"):
        rl.get_device_module("nn")


def test_paths_in_a_tree_are_pytorchs():
    point = collections.namedtuple("point", "x y")
    tree = {"a": [1, (2, None)], 3: point(4, collections.OrderedDict(b=collections.deque([5])))}

    def described(pytree):
        pairs = pytree.tree_leaves_with_path(tree)
        mapped = pytree.tree_map_with_path(lambda path, a, b: (len(path), a, b), tree, tree)
        return [(pytree.keystr(path), repr(path), pytree.key_get(tree, path), leaf) for path, leaf in pairs], mapped

    assert described(rl.utils._pytree) == described(torch.utils._pytree)


@pytest.mark.parametrize("shape", [(9, 6), (2, 6, 9)])
@pytest.mark.parametrize("name", ["svd_lowrank", "pca_lowrank"])
def test_low_rank_factors_draw_pytorchs_numbers(name, shape):
    def approximation(t):
        t.manual_seed(0)
        left, values, right = getattr(t, name)(t.randn(shape, dtype=t.float64), q=3, niter=1)
        return values, (left * values.unsqueeze(-2)) @ right.mH

    agree(approximation)


@pytest.mark.parametrize("length", [1, 5])
@pytest.mark.parametrize("mask_shape", [None, (7,), (2, 1, 1, 7), (6, 1, 7)])
@pytest.mark.parametrize("is_causal", [False, True])
def test_grouped_query_attention(length, mask_shape, is_causal):
    def attend(t):
        t.manual_seed(0)
        leaves = [t.randn(2, n, heads, 4, requires_grad=True) for n, heads in ((length, 6), (7, 2), (7, 2))]
        mask = None if is_causal or mask_shape is None else t.randn(mask_shape).expand(*mask_shape[:-2], length, 7)
        heads = (each.transpose(1, 2) for each in leaves)
        result = t.nn.functional.scaled_dot_product_attention(*heads, mask, is_causal=is_causal, enable_gqa=True)
        return result, t.autograd.grad(result, leaves, t.randn(result.shape))

    agree(attend)


def test_the_log_names_each_slow_way_once_and_says_why():
    program = """
import rushlight as rl
unaligned = rl.asarray(rl.empty(160_001, dtype=rl.uint8).untyped_storage()[1:], dtype=rl.uint8).view(rl.float32)
unaligned = unaligned.view(200, 200)
assert unaligned.data_ptr() % 2
for size in (200, 300, 10):
    x = rl.ones(size, size)
    x @ x, x.logcumsumexp(0), x.cfloat() * x.cfloat(), unaligned @ unaligned
    rl.nested.nested_tensor([x[:9, :9], x[:8, :8]]).det()
"""
    lines = python("-c", program, RUSHLIGHT_LOG="slow").stderr.splitlines()
    assert [line.split()[2] for line in lines if "_to_copy" not in line] == [
        "aten.logcumsumexp.default",
        "aten.mul.Tensor",
        "aten.linalg_det.default",
    ]
    assert "no native kernel takes these arguments of complex64" in "".join(lines)
    assert "loops over the components" in lines[-1]
    assert python("-c", program).stderr == ""
