import collections
import importlib

import pytest
import torch

import rushlight as rl

Point = collections.namedtuple("Point", "x y")


def tree():
    rest = collections.OrderedDict(z=collections.deque([5], 3), d=collections.defaultdict(list, k=6))
    return {"b": [1, None, (2.0, "s")], "a": Point(3, [4]), "rest": rest, "empty": ()}


@pytest.mark.parametrize(
    "expression",
    [
        "p.tree_leaves(tree), list(p.tree_iter(tree)), p.tree_structure(tree).num_leaves",
        "p.tree_leaves(tree, lambda node: isinstance(node, list))",
        "p.tree_unflatten(*p.tree_flatten(tree))",
        "p.tree_map_only(int, lambda x: x + 1, tree), p.tree_map_only(float | str, repr, tree)",
        "p.tree_map_only(callable, str, [len, 1]), p.tree_map_(str, [1]), p.tree_map_only_(int, str, [1])",
        "p.tree_map(lambda x, y: (x, y), {'a': 1, 'b': 2}, {'b': [3], 'a': 4})",
        "p.tree_all(bool, tree), p.tree_any(bool, tree), p.tree_all_only(int, bool, tree)",
        "p.tree_any_only(bytes, bool, tree), p.arg_tree_leaves(1, [2], k=(3,))",
        "p.tree_structure([1, (2,)]) == p.tree_structure([3, (4,)]) != p.tree_structure([3, [4]])",
        "p.tree_map(torch.neg, torch.ones(2).sort()).values.tolist()",
        "p.tree_map(max, [1, 2], [1])",
        "p.tree_map(max, [1], (1,))",
        "p.tree_map(max, {'a': 1}, {'b': 1})",
        "p.tree_unflatten([1], p.tree_structure([1, 2]))",
        "p.tree_unflatten([1], [1])",
        "p.register_pytree_node(list, None, None)",
    ],
)
def test_as_in_pytorch(expression):
    def outcome(library):
        module = importlib.import_module(f"{library.__name__}.utils._pytree")
        try:
            return repr(eval(expression, {"p": module, "tree": tree(), "torch": library}))
        except (ValueError, TypeError) as error:
            return type(error)

    assert outcome(rl) == outcome(torch)


def test_a_class_can_be_registered():
    class Box:
        def __init__(self, item):
            self.item = item

    pytree = rl.utils._pytree
    pytree.register_pytree_node(Box, lambda box: ([box.item], None), lambda items, _: Box(*items))
    assert pytree.tree_map(abs, Box([-1])).item == [1]
