"""Trees of containers, taken apart into their leaves and put together again.

Tuples, lists, dicts, deques and named tuples are containers, and so is any class that is registered.
Everything else is a leaf, None included.
"""

from __future__ import annotations

import copy
import dataclasses
import operator
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rushlight._core.lazy import cached_property
from rushlight._core.shapes import Size
from rushlight._core.tensor import Tensor

PyTree = Any
Context = Any
_Test = Callable[[Any], bool]


class NodeDef(NamedTuple):
    """How to take a container apart, into its children and a context, and how to make it from those."""

    type: type
    flatten_fn: Callable[[Any], tuple[Iterable[Any], Context]]
    unflatten_fn: Callable[[list[Any], Context], Any]
    flatten_with_keys_fn: Callable[[Any], tuple[Iterable[tuple[Any, Any]], Context]] | None = None


SUPPORTED_NODES: dict[type, NodeDef] = {}


def register_pytree_node(
    cls: type,
    flatten_fn: Callable[[Any], tuple[Iterable[Any], Context]],
    unflatten_fn: Callable[[list[Any], Context], Any],
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: object = None,
    from_dumpable_context: object = None,
    flatten_with_keys_fn: Callable[[Any], tuple[Iterable[tuple[Any, Any]], Context]] | None = None,
) -> None:
    """Make `cls` a container. `flatten_with_keys_fn` gives it paths, and the other keywords are unused."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls.__name__} is already registered as a container")
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn)


def _register_sequence(kind: type) -> None:
    register_pytree_node(kind, lambda node: (node, None), lambda children, _: kind(children))


def _register_mapping(kind: type) -> None:
    register_pytree_node(
        kind, lambda node: (node.values(), list(node)), lambda children, names: kind(zip(names, children, strict=True))
    )


_register_sequence(tuple)
_register_sequence(list)
_register_sequence(Size)
_register_mapping(dict)
_register_mapping(OrderedDict)
register_pytree_node(deque, lambda node: (node, node.maxlen), deque)
register_pytree_node(
    defaultdict,
    lambda node: (node.values(), [node.default_factory, list(node)]),
    lambda children, context: defaultdict(context[0], zip(context[1], children, strict=True)),
)


def _definition(kind: Any, is_lenient: bool = True) -> NodeDef | None:
    """With `is_lenient`, subclasses of the built-in containers and dataclasses are containers too."""
    if kind in SUPPORTED_NODES:
        return SUPPORTED_NODES[kind]
    if kind is Tensor:
        return None
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return NodeDef(kind, lambda node: (node, None), lambda children, _: kind._make(children))
    if is_lenient and issubclass(kind, tuple | list):
        return NodeDef(kind, lambda node: (node, None), lambda children, _: kind(children))
    if is_lenient and (issubclass(kind, dict) or dataclasses.is_dataclass(kind)):
        return NodeDef(kind, lambda node: (_items_of(node).values(), node), _copy_with)
    return None


def _items_of(node: Any) -> dict[Any, Any]:
    if isinstance(node, dict):
        return dict(node.items())
    return {field.name: getattr(node, field.name, None) for field in dataclasses.fields(node)}


def _copy_with(children: list[Any], node: Any) -> Any:
    """The node is copied, since its constructor may take other arguments than its items."""
    made = copy.copy(node)
    for key, child in zip(_items_of(node), children, strict=True):
        (operator.setitem if isinstance(node, dict) else object.__setattr__)(made, key, child)
    return made


@dataclasses.dataclass(frozen=True)
class TreeSpec:
    """The shape of a tree without its leaves. A leaf's `type` is None."""

    type: Any = None
    context: Context = dataclasses.field(default=None, hash=False)
    _children: Sequence[TreeSpec] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "_children", tuple(self._children))

    @cached_property
    def num_leaves(self) -> int:
        return 1 if self.is_leaf() else sum(child.num_leaves for child in self._children)

    @property
    def num_children(self) -> int:
        return len(self._children)

    def children(self) -> list[TreeSpec]:
        return list(self._children)

    def is_leaf(self) -> bool:
        return self.type is None

    def unflatten(self, leaves: Iterable[object]) -> PyTree:
        """The tree of this shape with these leaves."""
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"expected {self.num_leaves} leaves for the tree, but got {len(leaves)}")
        return self._filled(iter(leaves))

    def _filled(self, leaves: Iterator[Any]) -> PyTree:
        node = None if self.is_leaf() else _definition(self.type)
        if node is None:
            return next(leaves)
        return node.unflatten_fn([child._filled(leaves) for child in self._children], self.context)

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """The parts of `tree` that stand where this shape has leaves. Dicts may have their keys in another order."""
        if self.is_leaf():
            return [tree]
        node = _definition(self.type)
        if node is None or type(tree) is not self.type:
            raise ValueError(f"expected a {self.type.__name__} in the tree, but got a {type(tree).__name__}")
        if type(tree) is dict and tree.keys() == set(self.context):
            tree = {name: tree[name] for name in self.context}
        children, context = node.flatten_fn(tree)
        children = list(children)
        if (len(children), context) != (self.num_children, self.context):
            raise ValueError(f"expected the trees to match, but a {self.type.__name__} has other items in one")
        return [
            part for spec, child in zip(self._children, children, strict=True) for part in spec.flatten_up_to(child)
        ]


_LEAF = TreeSpec()


def tree_flatten(tree: PyTree, is_leaf: _Test | None = None) -> tuple[list[Any], TreeSpec]:
    """The leaves from left to right, and the shape. `is_leaf` may say that a container is not to be opened."""
    leaves: list[Any] = []
    return leaves, _collect(tree, is_leaf, leaves, is_lenient=False)


def flatten_leniently(tree: PyTree) -> tuple[list[Any], TreeSpec]:
    """As `tree_flatten`, but it also opens dataclasses, and subclasses of tuple, list and dict."""
    leaves: list[Any] = []
    return leaves, _collect(tree, None, leaves, is_lenient=True)


def children_of(tree: PyTree) -> list[PyTree] | None:
    """What a container holds directly, as `flatten_leniently` sees it. None for a leaf."""
    node = _definition(type(tree))
    return None if node is None else list(node.flatten_fn(tree)[0])


def _collect(tree: PyTree, is_leaf: _Test | None, leaves: list[Any], is_lenient: bool) -> TreeSpec:
    node = None if is_leaf is not None and is_leaf(tree) else _definition(type(tree), is_lenient)
    if node is None:
        leaves.append(tree)
        return _LEAF
    children, context = node.flatten_fn(tree)
    return TreeSpec(node.type, context, tuple(_collect(child, is_leaf, leaves, is_lenient) for child in children))


def tree_unflatten(leaves: Iterable[object], treespec: TreeSpec) -> PyTree:
    """The inverse of `tree_flatten`."""
    if not isinstance(treespec, TreeSpec):
        raise TypeError(f"tree_unflatten(): expected a TreeSpec, but got {type(treespec).__name__}")
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: _Test | None = None) -> list[Any]:
    """The leaves from left to right."""
    return tree_flatten(tree, is_leaf)[0]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _Test | None = None) -> PyTree:
    """A tree of `func` of each leaf, and of what stands in the same place in each of `rests`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))
