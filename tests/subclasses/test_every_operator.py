"""A subclass comes through every operator, from any place among its arguments. The table drives it all."""

import itertools

import numpy as np
import pytest

import rushlight as rl
from rushlight._dispatch import entry
from rushlight._dispatch.call import map_tensors, split_keywords, tensors_in, written_tensors
from rushlight._dispatch.entry import make_entry
from rushlight._operators import _index, public_names
from tests.support.operator_calls import BUILT_IN, one_call_each
from tests.support.subclasses import Tagged, bare, stateful, tagged

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def with_one_changed(arguments, place, change):
    """Copies of the arguments, of which the tensor at `place` has been through `change`. And that tensor."""
    places = itertools.count()
    made = map_tensors(lambda each: change(each.clone()) if next(places) == place else each.clone(), arguments)
    return made, tensors_in(made)[place]


def faults_of(function, operator, arguments):
    for place, change in itertools.product(range(len(tensors_in(arguments))), (bare, stateful)):
        given, special = with_one_changed(arguments, place, change)
        args, kwargs = split_keywords(operator, given)
        results = tensors_in(function(*args, **kwargs))
        unwrapped = [special, *written_tensors(operator, given)]
        made = [each for each in results if not any(each is other for other in unwrapped)]
        if any(type(each) is not type(special) for each in made):
            yield f"{operator}: gives {[type(each).__name__ for each in made]} for a subclass at {place}"
        if any(each.type.is_written for each in operator.schema.returns) and len(made) == len(results) > 0:
            yield f"{operator}: does not return what it wrote, for a subclass at {place}"
        if type(special) is Tagged and [context[0] for context in special.notes] != [function] * len(made):
            yield f"{operator}: made {len(made)} tensors, but wrapped for {[each[0] for each in special.notes]}"


def test_there_is_a_call_for_every_operator():
    missing = [str(each) for each in BUILT_IN if each not in one_call_each()]
    assert not missing, "add calls of these to tests/support/operator_calls.py"


@pytest.mark.parametrize("calls_before_compiling", [0, 10**9], ids=["compiled", "interpreted"])
def test_every_operator_gives_the_subclass_and_wraps_each_result_once(calls_before_compiling, monkeypatch):
    monkeypatch.setattr(entry, "_CALLS_BEFORE_COMPILING", calls_before_compiling)
    faults = [
        fault
        for operator, arguments in one_call_each().items()
        for fault in faults_of(make_entry(operator._name, [operator]), operator, arguments)
    ]
    assert not faults, "\n".join(faults)


SPECIAL = [name for name in public_names(_index.METHODS + _index.REFLECTED_METHODS) if name.startswith("__")]


@pytest.mark.parametrize("name", sorted(SPECIAL))
def test_every_special_method(name):
    method = getattr(rl.Tensor, name)
    plain = rl.ones(2, 2, dtype=rl.float32 if "div" in name else rl.int64)
    others = [(plain,), (tagged(plain.clone()),)] + [(2,), (np.int64(2),)] * ("matmul" not in name)
    for other in others if method.__code__.co_argcount == 2 else [()]:
        subject, expected = tagged(plain.clone()), method(plain.clone(), *map_tensors(rl.Tensor, other))
        result = method(subject, *other)
        assert type(result) is Tagged
        assert result.notes is subject.notes
        assert len(subject.notes) == (result is not subject)
        assert result.tolist() == expected.tolist()


@pytest.mark.parametrize("name", sorted(public_names(_index.PROPERTIES)))
def test_every_property(name):
    subject = tagged(rl.ones(2, 2, dtype=rl.complex64))
    assert type(getattr(subject, name)) is Tagged
    assert [context[0] for context in subject.notes] == [getattr(rl.Tensor, name).__get__]


def test_every_ufunc():
    ufuncs = {each for each in vars(np).values() if isinstance(each, np.ufunc)} - {np.isnat}
    for ufunc in ufuncs:
        dtype = rl.int64 if any(loop.startswith("l" * ufunc.nin) for loop in ufunc.types) else rl.float64
        for place in range(ufunc.nin):
            operands = [rl.ones(2, 2, dtype=rl.int64 if ufunc is np.ldexp else dtype) for _ in range(ufunc.nin)]
            operands[place] = subject = tagged(operands[place])
            assert [type(each) for each in tensors_in(ufunc(*operands))] == [Tagged] * ufunc.nout, ufunc
            assert [context[0] for context in subject.notes] == [ufunc] * ufunc.nout
