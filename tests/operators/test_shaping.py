"""Edges of the operators that make, join and rearrange tensors."""

import itertools
import math

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse, compare, flatten

COPIES = {
    "flip": lambda torch, x: x.flip(-1),
    "flip nothing": lambda torch, x: x.flip(()),
    "rot90": lambda torch, x: [x.rot90(k, (-1, 0)) for k in range(-1, 4)],
    "roll": lambda torch, x: x.roll(-7),
    "roll twice": lambda torch, x: x.roll((1, 10**12), (0, 0)),
    "repeat": lambda torch, x: [x.repeat(2, 1, 3, 2), x.repeat(1, 1, 1, 1), x.repeat(0, 1, 2, 1)],
    "tile": lambda torch, x: [x.tile(2), x.tile(())],
    "interleave": lambda torch, x: [x.repeat_interleave(count) for count in (0, 1, 3, torch.tensor(2))],
    "interleave along": lambda torch, x: x.repeat_interleave(2, -1),
    "interleave each": lambda torch, x: x.repeat_interleave(torch.arange(x.size(0), dtype=torch.int32), 0),
    "pad": lambda torch, x: torch.constant_pad_nd(x, (2, 1), 7),
    "pad nothing": lambda torch, x: torch.constant_pad_nd(x, ()),
    "pad and cut": lambda torch, x: torch.constant_pad_nd(x, (-3, 2, 1, -1), 1),
    "diag": lambda torch, x: [x.diag(1), x.diag(-9)],
    "diag_embed": lambda torch, x: x.diag_embed(-1, -1, 0),
    "diagflat": lambda torch, x: x.diagflat(1),
    "trace": lambda torch, x: x.trace(),
    "triangles": lambda torch, x: [x.tril(-1), x.triu(2**62), x.tril(2**62)],
    "block_diag": lambda torch, x: torch.block_diag(x, torch.ones(2, dtype=torch.int8), x),
    "hstack": lambda torch, x: torch.hstack([x, x]),
    "vstack": lambda torch, x: torch.row_stack([x, x]),
    "dstack": lambda torch, x: torch.dstack([x, x]),
    "column_stack": lambda torch, x: torch.column_stack([x, x]),
    "cartesian_prod": lambda torch, x: torch.cartesian_prod(x, x, x),
}
SHAPES = [(), (0,), (3,), (0, 3), (1, 1), (2, 3), (2, 3, 2, 3)]


@pytest.mark.parametrize("name", COPIES)
def test_copies_of_every_shape(name):
    for shape, dtype in itertools.product(SHAPES, ["float64", "uint8", "bool"]):

        def program(torch, shape=shape, dtype=dtype):
            x = torch.randint(9, shape).to(getattr(torch, dtype)).requires_grad_(dtype == "float64")
            results = flatten(COPIES[name](torch, x))
            assert not any(each.numel() and each.data_ptr() == x.data_ptr() for each in results)
            if not x.requires_grad:
                return results
            return results, torch.autograd.grad(results, x, [torch.randint(9, each.shape).double() for each in results])

        compare(program)


@pytest.mark.parametrize("name", ["flip", "rot90", "roll", "repeat", "pad", "pad and cut", "triangles", "dstack"])
def test_channels_last_is_kept_where_pytorch_keeps_it(name):
    agree(lambda torch: COPIES[name](torch, torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last)), strides=True)


@pytest.mark.parametrize("name", [name for name in COPIES if name != "cartesian_prod"])
def test_negative_strides_and_lazy_conjugates(name):
    values = torch.randn(3, 4, dtype=torch.complex64)
    backwards = rl.tensor(values.flip(0, 1).numpy())[::-1, ::-1]
    assert_same(COPIES[name](rl, backwards.conj()), COPIES[name](torch, values.conj().resolve_conj()))


@pytest.mark.parametrize("name", [name for name in COPIES if "inter" not in name and name != "block_diag"])
def test_on_the_meta_device(name):
    x = rl.ones(3) if name == "cartesian_prod" else rl.ones(3, 4)
    for a, b in zip(flatten(COPIES[name](rl, x)), flatten(COPIES[name](rl, x.to("meta"))), strict=True):
        assert (b.is_meta, b.shape, b.stride()) == (True, a.shape, a.stride())


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
def test_triangle_indices(name):
    cases = itertools.product([0, 1, 4], [0, 1, 3, 6], range(-7, 8))
    for case in [*cases, (2**40, 2, 2 - 2**40) if name == "tril_indices" else (2, 2**40, 2**40 - 2)]:
        agree(lambda torch, case=case: getattr(torch, name)(*case))


@pytest.mark.parametrize(
    "program",
    [
        lambda torch: torch.arange(0, 5, 1.5, dtype=torch.int64),
        lambda torch: torch.arange(0.5, 5.2, 1.5, dtype=torch.int32),
        lambda torch: torch.arange(-0.5, 3.5, dtype=torch.int64),
        lambda torch: torch.arange(0, 5, 0.5, dtype=torch.int32),
        lambda torch: torch.arange(0, 1, 0.1),
        lambda torch: torch.arange(2**62, 2**62 + 3),
        lambda torch: torch.arange(torch.tensor(3.0)),
        lambda torch: torch.linspace(0, 1, 1, dtype=torch.bool),
        lambda torch: torch.linspace(-2.7, 9.9, 7, dtype=torch.int32),
        lambda torch: torch.linspace(200, 3, 9, dtype=torch.uint8),
        lambda torch: torch.linspace(0, math.inf, 4),
        lambda torch: torch.linspace(1j, 2, 3),
        lambda torch: torch.linspace(torch.tensor(1, dtype=torch.float64), 2, 3),
        lambda torch: torch.logspace(0, 3, 4, dtype=torch.int64),
        lambda torch: torch.logspace(0, 3, 7, base=-2),
        lambda torch: torch.logspace(1j, 2, 3, base=2),
        lambda torch: torch.logspace(0.5, 3, 0),
        lambda torch: torch.eye(2, 3, dtype=torch.bool),
        lambda torch: torch.eye(0),
        lambda torch: torch.zeros(2, dtype=torch.int8, device="cpu", out=torch.empty(0, dtype=torch.int8)),
        lambda torch: torch.block_diag(),
        lambda torch: torch.broadcast_tensors(),
        lambda torch: torch.atleast_2d([torch.ones(()), torch.ones(2)]),
        lambda torch: torch.meshgrid(torch.arange(2), torch.tensor(5), torch.arange(3), indexing="xy"),
        lambda torch: torch.meshgrid([torch.arange(2)], indexing="xy"),
        lambda torch: torch.repeat_interleave(torch.tensor([2, 0, 1], dtype=torch.int32)),
        lambda torch: torch.arange(6).hsplit([4, -3]),
    ],
)
def test_results(program):
    agree(program)


@pytest.mark.parametrize(
    "program",
    [
        lambda torch: torch.arange(0, 5, 0.5, dtype=torch.int64),
        lambda torch: torch.linspace(0, 300, 3, dtype=torch.uint8),
        lambda torch: torch.linspace(0, 1, 2, dtype=torch.bool),
        lambda torch: torch.logspace(0, 1j, 2, dtype=torch.float32),
        lambda torch: torch.eye(2, -1),
        lambda torch: torch.zeros(2, dtype=torch.int8, out=torch.empty(0)),
        lambda torch: torch.zeros(2, dtype="int8", out=torch.empty(0)),
        lambda torch: torch.tril_indices(-1, 2),
        lambda torch: torch.triu_indices(2, 2, dtype=torch.float32),
        lambda torch: torch.ones(2).flip(0, -1),
        lambda torch: torch.ones(2).repeat(-1),
        lambda torch: torch.ones(2).repeat_interleave(torch.tensor([1, -1])),
        lambda torch: torch.ones(2).repeat_interleave(torch.tensor([1, 2, 3])),
        lambda torch: torch.ones(2).repeat_interleave(torch.tensor([1.0, 2.0])),
        lambda torch: torch.ones(2).repeat_interleave(torch.tensor([1, 2]), output_size=4),
        lambda torch: torch.ones(2).repeat_interleave(2, output_size=3),
        lambda torch: torch.constant_pad_nd(torch.ones(2), (1,)),
        lambda torch: torch.constant_pad_nd(torch.ones(2), (-3, 5)),
        lambda torch: torch.constant_pad_nd(torch.ones(2, dtype=torch.int8), (1, 1), 300),
        lambda torch: torch.meshgrid(torch.ones(2), torch.arange(2), indexing="ij"),
        lambda torch: torch.meshgrid(torch.ones(2), indexing="ji"),
        lambda torch: torch.meshgrid(indexing="ij"),
        lambda torch: torch.broadcast_tensors(torch.ones(2), torch.ones(3)),
    ],
)
def test_refusals(program):
    both_refuse(program)
