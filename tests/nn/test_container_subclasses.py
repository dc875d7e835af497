"""Containers call no more of a subclass's methods than PyTorch's do, since subclasses give those other meanings."""

import pytest
import torch

import rushlight as rl

CONTAINERS = ["Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict"]
METHODS = [
    "update",
    "extend",
    "append",
    "insert",
    "clear",
    "pop",
    "add_module",
    "keys",
    "items",
    "values",
    "__setitem__",
]


def watched(library, name):
    """A subclass, and the names of its methods that have been called."""
    parent, calls = getattr(library.nn, name), set()

    def noting(method):
        return lambda self, *args: calls.add(method) or getattr(parent, method)(self, *args)

    return type(name, (parent,), {each: noting(each) for each in METHODS if hasattr(parent, each)}), calls


def arguments_for(library, name):
    members = [library.nn.Parameter(library.ones(1)) if "Parameter" in name else library.nn.Tanh() for _ in range(3)]
    return members if name == "Sequential" else [dict(zip("abc", members, strict=True)) if "Dict" in name else members]


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_constructor_that_is_given_nothing_calls_nothing(name):
    kind, calls = watched(rl, name)
    made = kind()
    assert (calls, len(made)) == (set(), 0)


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_constructor_calls_only_what_pytorchs_does(name):
    def calls_in(library):
        kind, calls = watched(library, name)
        assert len(kind(*arguments_for(library, name))) == 3
        return calls

    assert calls_in(rl) <= calls_in(torch)


@pytest.mark.parametrize("name", ["Sequential", "ModuleList"])
def test_members_that_move_are_not_added_again(name):
    kind, calls = watched(rl, name)
    made = kind(*arguments_for(rl, name))
    first, _, last = made
    calls.clear()
    del made[1]
    made.insert(0, new := rl.nn.ReLU())
    assert (calls, list(made.named_children())) == ({"insert"}, [("0", new), ("1", first), ("2", last)])
