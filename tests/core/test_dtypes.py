import itertools
import pickle

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, both_refuse, compare

NAMES = ["bool", *(f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64))]
NAMES += ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]


def test_promotion_and_casting_of_every_pair():
    for first, second in itertools.product(NAMES, repeat=2):
        for function in ("promote_types", "can_cast"):
            compare(lambda t, f=function, a=first, b=second: getattr(t, f)(getattr(t, a), getattr(t, b)))


def test_result_type_ranks_dimensions_over_scalars_over_numbers():
    names = [name for name in NAMES if name not in ("uint16", "uint32", "uint64")]
    makers = [lambda t, n=name, s=shape: t.ones(s, dtype=getattr(t, n)) for name in names for shape in ((), (2,))]
    makers += [lambda t, n=number: n for number in (True, 2, 2.5, 2j)]
    for first, second in itertools.product(makers, repeat=2):
        if torch.result_type(first(torch), second(torch)) is not torch.complex32:  # we have complex64 there
            agree(lambda t, a=first, b=second: t.result_type(a(t), b(t)))


@pytest.mark.parametrize("source", NAMES)
def test_every_conversion(source):
    for target in NAMES:
        agree(lambda t, d=target: t.tensor([0, 1, 2.75, 100]).to(getattr(t, source)).to(getattr(t, d)), slack=0)


@pytest.mark.parametrize("name", NAMES)
def test_facts_and_limits(name):
    def facts(t):
        dtype = getattr(t, name)
        return dtype, dtype.itemsize, dtype.is_floating_point, dtype.is_complex, dtype.is_signed

    agree(facts)
    compare(lambda t: t.finfo(getattr(t, name)))
    compare(lambda t: (t.iinfo(getattr(t, name)).min, t.iinfo(getattr(t, name)).max))
    assert pickle.loads(pickle.dumps(getattr(rl, name))) is getattr(rl, name)


def test_the_default_dtype_reaches_calls_that_were_planned_before():
    def program(t):
        def results():
            return t.ones(2), t.tensor(1.5), t.tensor(1j), t.arange(3) / 2, t.arange(3) * 0.5, t.randn(2)

        before = results()
        t.set_default_dtype(t.float64)
        try:
            return before, results(), repr(t.ones(1)), repr(t.ones(1, dtype=t.float32))
        finally:
            t.set_default_dtype(t.float32)

    agree(program)
    both_refuse(lambda t: t.set_default_dtype(t.int64))
