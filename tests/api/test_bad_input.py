"""Bad input raises what PyTorch raises, names the operator, changes nothing, and cannot reach outside a storage."""

import pytest

import rushlight as rl
from tests.support.oracle import both_refuse

PROGRAMS = {
    "add": lambda t, x: x + t.ones(4),
    "add_": lambda t, x: x.add_(t.ones(5, 2, 3)),
    "mul_": lambda t, x: x.mul_(1j),
    "view": lambda t, x: x.view(4, -1),
    "transpose": lambda t, x: x.transpose(0, 2),
    "select": lambda t, x: x[2],
    "permute": lambda t, x: x.permute(0, 0),
    "expand": lambda t, x: x.expand(2, 4),
    "as_strided": lambda t, x: x.as_strided((3, 3), (3, 1)),
    "mm": lambda t, x: x @ x,
    "linear": lambda t, x: t.nn.functional.linear(x, x.double()),
    "sum": lambda t, x: x.sum("rows"),
    "softmax": lambda t, x: x.long().softmax(0),
    "cat": lambda t, x: t.cat([x, x.t()]),
    "copy_": lambda t, x: x.copy_(t.ones(2)),
    "fill_": lambda t, x: x.fill_(1e300),
    "index": lambda t, x: x[t.tensor([0, 2])],
    "index_put_": lambda t, x: x.__setitem__(t.tensor([0, 9]), 7.0),
    "embedding": lambda t, x: t.nn.functional.embedding(t.tensor([0, -1]), x),
    "nll_loss": lambda t, x: t.nn.functional.cross_entropy(x, t.tensor([0, 3])),
    "layer_norm": lambda t, x: t.nn.functional.layer_norm(x, (2,)),
    "uniform_": lambda t, x: x.uniform_(2, 1),
    "empty": lambda t, x: t.empty(-1),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_error_is_pytorchs_type_and_names_the_operator(name):
    both_refuse(lambda t: PROGRAMS[name](t, t.ones(2, 3)))
    x = rl.ones(2, 3)
    with pytest.raises(Exception, match=rf"^{name}\(\): "):
        PROGRAMS[name](rl, x)
    assert (x.tolist(), x._version) == ([[1] * 3] * 2, 0)


@pytest.mark.parametrize(
    "program",
    [
        lambda t: t.empty(2**62, 4),
        lambda t: t.zeros(2**45),
        lambda t: t.arange(2**50),
        lambda t: t.randn(2**23, 2**23),
        lambda t: t.ones(1).expand(2**46).clone(),
        lambda t: t.ones(1).expand(2**46) + 1,
        lambda t: t.ones(1, 1).expand(2**23, 1) @ t.ones(1, 1).expand(1, 2**23),
        lambda t: t.ones(4).as_strided((2,), (2**62,)),
        lambda t: t.ones(4).as_strided((2,), (1,), 2**61),
        lambda t: t.ones(4).as_strided((2,), (1,), -1),
        lambda t: t.ones(4).as_strided((2,), (-1,)),
        lambda t: t.ones(4).view(2**32, 2**32, -1),
        lambda t: t.ones(4).resize_(2**46),
        lambda t: t.ones(0).chunk(2**62),
        lambda t: t.ones(4).tensor_split(2**40),
        lambda t: t.ones(1).expand(2**40).unbind(),
        lambda t: t.ones(1).expand(2**40).split(1),
        lambda t: t.empty_strided((2, 2), (2**62, 2**62)),
    ],
)
def test_absurd_sizes_are_clean_errors(program):
    with pytest.raises(RuntimeError):
        program(rl)


def test_huge_integers_are_clean_errors():
    x = rl.arange(3)
    for program in (
        lambda: x + 2**70,
        lambda: x[2**70],
        lambda: x.view(2**70),
        lambda: x.fill_(2**70),
        lambda: x.sum(2**70),
    ):
        with pytest.raises((RuntimeError, IndexError, OverflowError)):
            program()
    assert x[: 2**70 : 2**70].tolist() == [0]


def test_a_type_error_shows_what_came_and_what_would_do():
    with pytest.raises(TypeError, match=r"(?s)add\(\): got \(Tensor, str, beta=int\).*Scalar alpha=1"):
        rl.add(rl.ones(1), "one", beta=2)
    with pytest.raises(TypeError, match="unsupported operand"):
        rl.ones(1) + None


@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("flatten", lambda t, x: x.flatten(3)),
        ("narrow", lambda t, x: x.narrow(2, 0, 1)),
        ("zeros", lambda t, x: t.zeros(-1)),
        ("exp", lambda t, x: x[:1, :1].expand(2**24, 2**24).exp()),
        ("size", lambda t, x: x.size(2)),
        ("size", lambda t, x: x.size(True)),
        ("stride", lambda t, x: x.stride(1.0)),
        ("numel", lambda t, x: t.numel(3)),
        ("is_set_to", lambda t, x: x.is_set_to(1)),
        ("is_contiguous", lambda t, x: x.is_contiguous(memory_format=3)),
        ("tensor", lambda t, x: t.tensor([2**63])),
        ("tensor", lambda t, x: t.tensor([300], dtype=t.uint8)),
        ("manual_seed", lambda t, x: t.Generator().manual_seed(1.5)),
        ("type", lambda t, x: x.type("float")),
        ("LongTensor", lambda t, x: t.LongTensor(x)),
    ],
)
def test_composites_and_plain_functions_name_themselves_too(name, program):
    both_refuse(lambda t: program(t, t.ones(2, 3)))
    with pytest.raises(Exception, match=rf"^{name}\(\): "):
        program(rl, rl.ones(2, 3))


def test_an_error_from_the_users_own_code_keeps_its_message():
    class Refusing:
        def __index__(self):
            raise ValueError("mine")

    with pytest.raises(ValueError, match=r"^mine$"):
        rl.zeros([Refusing()])


def test_an_absurd_sequence_is_refused_without_being_walked():
    with pytest.raises(RuntimeError, match="allocate"):
        rl.tensor(range(2**62))
