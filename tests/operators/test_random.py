"""From one seed, both libraries give the same numbers and leave their generators in the same state."""

import math
import pickle

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse, to_array, to_rushlight

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
INEXACT = [*FLOATS, "complex64", "complex128"]
ORDERED = [*FLOATS, *INTEGERS, "bool"]

# Normal numbers are made in blocks of 16, and the generator's words in blocks of 624.
SIZES = [(), (0,), (1,), (7,), (8,), (15,), (16,), (17,), (5, 7), (32,), (3, 211)]


def agree_in_state(program, *, exactly=True):
    """The results must agree, and so must the generator's words, its place among them, and what it draws next."""

    def with_state(torch):
        result = program(torch)
        after = torch.rand(1), torch.get_rng_state()[: 24 + 624 * 8], torch.randn(3, dtype=torch.float64)
        return result, after

    agree(with_state, strides=True, slack=1e-6 if exactly else 0.25)


def destinations(torch, dtype):
    def zeros(*size):
        return torch.zeros(size, dtype=getattr(torch, dtype))

    return [
        *(zeros(*size) for size in SIZES),
        zeros(5, 7).t(),
        zeros(41)[::2],
        zeros(41)[3:],
        zeros(6, 9)[1:, 2:7],
        zeros(3, 4, 5).permute(1, 2, 0)[:, ::2],
        zeros(20, 1).t(),
    ]


FILLS = [
    ("uniform_", (), INEXACT),
    ("uniform_", (-0.3, 7.1), INEXACT),
    ("normal_", (), INEXACT),
    ("normal_", (1.7, 0.3), INEXACT),
    ("log_normal_", (0.2, 0.7), FLOATS),
    ("exponential_", (1.5,), FLOATS),
    ("cauchy_", (1.0, 0.01), FLOATS),
    ("geometric_", (0.3,), [*FLOATS, *INTEGERS]),
    ("bernoulli_", (), ORDERED),
    ("bernoulli_", (0.2,), ORDERED),
    ("bernoulli_", (1,), ["float32"]),
    ("random_", (), ORDERED),
    ("random_", (2,), ORDERED),
    ("random_", (0, None), ORDERED),
    ("random_", (-5, 100), [*FLOATS, *INTEGERS[1:]]),
    ("random_", (-5, None), [*FLOATS, *INTEGERS[1:]]),
    ("random_", (2**28 - 1,), ["int32", "int64", "float64"]),
    ("random_", (2**28,), ["int32", "int64", "float64", "float32", "bfloat16"]),
    ("random_", (-(2**63), None), ["int64", "float64", "float32", "bfloat16"]),
    ("random_", (-(2**63), 2**63 - 1), ["int64"]),
    ("random_", (4097, 4203), FLOATS),
    ("random_", (-4203, -4097), FLOATS),
    ("random_", (3, 60000), ["uint16", "uint32", "uint64"]),
]


@pytest.mark.filterwarnings("ignore:.* is out of bounds:UserWarning")
@pytest.mark.parametrize(
    ("name", "arguments", "dtype"), [(*fill, dtype) for *fill, dtypes in FILLS for dtype in dtypes], ids=str
)
def test_fill(name, arguments, dtype):
    agree_in_state(
        lambda torch: [getattr(each, name)(*arguments) for each in destinations(torch, dtype)],
        exactly=name in ("uniform_", "geometric_", "bernoulli_", "random_"),
    )


@pytest.mark.parametrize("dtype", ["float32", "bool", "int64"])
@pytest.mark.parametrize("p_dtype", FLOATS)
def test_bernoulli_with_a_probability_for_each_element(dtype, p_dtype):
    def program(torch):
        def chances(*size):
            return torch.rand(size, dtype=getattr(torch, p_dtype))

        return (
            [each.bernoulli_(chances(*each.shape)) for each in destinations(torch, dtype)],
            [each.bernoulli_(chances(*each.shape[-1:])) for each in destinations(torch, dtype)],
            torch.bernoulli(chances(4, 9).t()),
            chances(4, 9).t().bernoulli(0.3),
        )

    agree_in_state(program)


@pytest.mark.parametrize("dtype", INEXACT)
def test_factories(dtype):
    def program(torch):
        options = {"dtype": getattr(torch, dtype)}
        return (
            [(torch.rand(size, **options), torch.randn(size, **options)) for size in SIZES],
            [torch.normal(2.0, 3.0, size, **options) for size in SIZES],
            [(torch.rand_like(each), torch.randn_like(each)) for each in destinations(torch, dtype)],
        )

    agree_in_state(program, exactly=False)


@pytest.mark.parametrize("dtype", ORDERED)
def test_integer_factories(dtype):
    def program(torch):
        return (
            [torch.randint(2, size, dtype=getattr(torch, dtype)) for size in SIZES],
            [(torch.randint_like(each, 2), torch.randint_like(each, 1, 2)) for each in destinations(torch, dtype)],
            torch.randint_like(torch.zeros(9), torch.tensor(5)),
        )

    agree_in_state(program)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("size", [(), (0, 3), (3, 2), (7, 5)], ids=str)
def test_normal_with_tensors(dtype, size):
    def program(torch):
        mean, std = torch.rand(size, dtype=getattr(torch, dtype)).t(), torch.rand(size).t()
        row = torch.rand(size[:1])
        pairs = [(mean,), (mean, 0.5), (0.5, std.to(mean.dtype)), (mean, std), (mean, row), (row, std)]
        return [torch.normal(*pair) for pair in pairs]

    agree_in_state(program, exactly=False)


@pytest.mark.parametrize(
    "draw",
    [
        lambda torch, out: torch.rand(out.shape, out=out),
        lambda torch, out: torch.randn(out.shape, out=out),
        lambda torch, out: torch.randint(9, out.shape, out=out),
        lambda torch, out: torch.randint(3, 9, out.shape, out=out),
        lambda torch, out: torch.normal(1.0, 2.0, out.shape, out=out),
        lambda torch, out: torch.normal(torch.rand(out.shape), torch.rand(out.shape), out=out),
        lambda torch, out: torch.bernoulli(torch.rand(out.shape), out=out),
        lambda torch, out: torch.randn(19, out=out.new_empty(0)),
    ],
)
def test_out_is_filled_as_it_lies(draw):
    agree_in_state(lambda torch: [draw(torch, out) for out in destinations(torch, "float64")], exactly=False)


@pytest.mark.parametrize("n", [0, 1, 2, 3, 17, 625, 30_000])
def test_randperm(n):
    agree_in_state(lambda torch: [torch.randperm(n), torch.randperm(n), torch.randperm(n, dtype=torch.float32)])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("count", "replacement"), [(1, False), (1, True), (4, False), (4, True), (50, True)])
def test_multinomial(dtype, count, replacement):
    def program(torch):
        weights = torch.rand(9, 11, dtype=getattr(torch, dtype))
        weights[:, 2] = 0
        cases = [weights, weights[:, 3:].t(), weights[0], weights[::2, ::2], weights[0].expand(3, 11), weights[:0]]
        return [sample(torch, each) for each in cases]

    def sample(torch, weights):
        before = torch.Generator().set_state(torch.get_rng_state())
        indices = torch.multinomial(weights, count, replacement)
        if replacement or count == 1 or weights.itemsize > 2:
            return indices
        # In half precision the scores that rank the indices often tie, and then either order is right.
        return (weights / torch.empty_like(weights).exponential_(generator=before)).gather(-1, indices)

    agree_in_state(program)


def test_multinomial_takes_weights_whose_sum_overflows():
    rl.manual_seed(0)
    assert 400 < rl.multinomial(rl.tensor([3e38, 3e38]), 1000, True).sum() < 600


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("p", [0, 0.1, 0.5, 1])
def test_dropout(dtype, p):
    def program(torch):
        dropout = torch.nn.functional.dropout
        inputs = [each.fill_(3) for each in destinations(torch, dtype)]
        return [dropout(each, p) for each in inputs], [dropout(each, p, inplace=True) for each in inputs]

    agree_in_state(program, exactly=False)


def draw_everything(torch, generator):
    given = {"generator": generator}
    ones = torch.ones(19)
    return [
        *(factory(19, **given) for factory in (torch.rand, torch.randn, torch.randperm)),
        *(factory(ones, **given) for factory in (torch.rand_like, torch.randn_like, torch.normal)),
        torch.randint(9, (19,), **given),
        torch.randint_like(ones, 9, **given),
        torch.bernoulli(ones / 2, **given),
        torch.multinomial(ones, 5, **given),
        *(getattr(ones.clone(), name)(*arguments, **given) for name, arguments, _ in FILLS[:14]),
    ]


@pytest.mark.parametrize("seed", [0, 7, 2**40 + 1, -1])
def test_a_generator_object_leaves_the_default_one_alone(seed):
    def program(torch):
        generator = torch.Generator().manual_seed(seed)
        return draw_everything(torch, generator), generator.initial_seed()

    agree_in_state(program, exactly=False)


@pytest.mark.parametrize("words", [0, 1, 620, 624, 625])
@pytest.mark.parametrize("normals", [0, 1], ids=["no spare normal", "a spare normal"])
def test_state_passes_between_the_libraries(words, normals):
    def advanced(torch):
        generator = torch.Generator().manual_seed(5)
        torch.randn(normals, generator=generator)
        torch.rand(words, generator=generator)
        return generator

    def draw(torch, generator):
        return torch.randn(3, generator=generator), draw_everything(torch, generator), generator.initial_seed()

    expected = draw(torch, advanced(torch))
    from_theirs = rl.Generator().set_state(to_rushlight(advanced(torch).get_state()))
    from_ours = torch.Generator().set_state(torch.from_numpy(to_array(advanced(rl).get_state())))
    assert_same(draw(rl, from_theirs), expected)
    assert_same(to_rushlight(draw(torch, from_ours)), expected)
    assert_same(draw(rl, pickle.loads(pickle.dumps(advanced(rl)))), expected)


def test_the_default_state_can_be_restored():
    def program(torch):
        torch.randn(3)
        state, first = torch.get_rng_state(), torch.randn(5)
        torch.set_rng_state(state)
        return first, torch.randn(5)

    agree_in_state(program, exactly=False)


def test_the_meta_device_draws_nothing():
    def program(torch):
        x = torch.empty(2, 3, device="meta")
        drawn = [x.uniform_(), x.random_(), x.bernoulli(), torch.normal(x, x), torch.randn_like(x), x.multinomial(2)]
        return [(each.shape, each.is_meta) for each in drawn]

    agree_in_state(program)


def test_draws_have_a_gradient_of_zero():
    def program(torch):
        mean, std = torch.rand(3, requires_grad=True), torch.rand(2, 1, requires_grad=True)
        drawn = [torch.normal(mean, std), mean.bernoulli(), torch.empty(2, 3).bernoulli_(std), (mean * 2).uniform_()]
        return torch.autograd.grad(sum(each.sum() for each in drawn), [mean, std])

    agree(program)


@pytest.mark.filterwarnings("ignore:.* is out of bounds:UserWarning")
@pytest.mark.parametrize(
    "call",
    [
        lambda torch, x: x.uniform_(1, 0),
        lambda torch, x: x.uniform_(0, math.inf),
        lambda torch, x: x.normal_(0, -1),
        lambda torch, x: x.log_normal_(0, 0),
        lambda torch, x: x.exponential_(0),
        lambda torch, x: x.cauchy_(0, -1),
        lambda torch, x: x.geometric_(1),
        lambda torch, x: x.bernoulli_(1.5),
        lambda torch, x: x.bernoulli_(torch.tensor([0.5, math.nan, 0.5])),
        lambda torch, x: x.bernoulli_(torch.zeros(2, 3)),
        lambda torch, x: x.bernoulli_(torch.zeros(3, dtype=torch.int64)),
        lambda torch, x: x.random_(3, 3),
        lambda torch, x: x.random_(0),
        lambda torch, x: x.random_(2**25, None),
        lambda torch, x: x.half().random_(4097, 4099),
        lambda torch, x: x.half().random_(70000),
        lambda torch, x: x.byte().random_(-1, 3),
        lambda torch, x: x.char().random_(129),
        lambda torch, x: x.bool().random_(3),
        lambda torch, x: x.long().uniform_(),
        lambda torch, x: x.expand(2, 3).normal_(),
        lambda torch, x: torch.normal(x, -x, out=x),
        lambda torch, x: torch.normal(x, x.cfloat()),
        lambda torch, x: torch.normal(x, torch.ones(2)),
        lambda torch, x: torch.randint(5, 2, (3,), out=x),
        lambda torch, x: torch.randperm(-1),
        lambda torch, x: torch.randperm(257, dtype=torch.uint8),
        lambda torch, x: torch.randperm(2050, dtype=torch.float16),
        lambda torch, x: torch.multinomial(x, 4),
        lambda torch, x: torch.multinomial(x * 0, 2, True),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call):
    ours = rl.ones(3)
    both_refuse(lambda library: call(library, ours if library is rl else torch.ones(3)))
    assert ours.tolist() == [1, 1, 1]
    assert rl.get_rng_state().tolist() == rl.manual_seed(0).get_state().tolist()


def test_the_ends_of_a_range_need_no_data():
    with rl.device("meta"):
        assert rl.linspace(rl.zeros(()), 1, 3).shape == rl.logspace(0, rl.ones(()), 3).shape == (3,)
