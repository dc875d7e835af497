"""Trees of containers, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from types import UnionType
from typing import Any

from rushlight._core.lazy import claim
from rushlight._core.pytree import SUPPORTED_NODES as SUPPORTED_NODES
from rushlight._core.pytree import Context as Context
from rushlight._core.pytree import NodeDef as NodeDef
from rushlight._core.pytree import PyTree as PyTree
from rushlight._core.pytree import TreeSpec as TreeSpec
from rushlight._core.pytree import register_pytree_node as register_pytree_node
from rushlight._core.pytree import tree_flatten as tree_flatten
from rushlight._core.pytree import tree_leaves as tree_leaves
from rushlight._core.pytree import tree_map as tree_map
from rushlight._core.pytree import tree_unflatten as tree_unflatten
from rushlight.utils._pytree_paths import GetAttrKey as GetAttrKey
from rushlight.utils._pytree_paths import KeyEntry as KeyEntry
from rushlight.utils._pytree_paths import KeyPath as KeyPath
from rushlight.utils._pytree_paths import MappingKey as MappingKey
from rushlight.utils._pytree_paths import SequenceKey as SequenceKey
from rushlight.utils._pytree_paths import _dict_flatten as _dict_flatten
from rushlight.utils._pytree_paths import _dict_flatten_with_keys as _dict_flatten_with_keys
from rushlight.utils._pytree_paths import _dict_unflatten as _dict_unflatten
from rushlight.utils._pytree_paths import key_get as key_get
from rushlight.utils._pytree_paths import keystr as keystr
from rushlight.utils._pytree_paths import tree_flatten_with_path as tree_flatten_with_path
from rushlight.utils._pytree_paths import tree_leaves_with_path as tree_leaves_with_path
from rushlight.utils._pytree_paths import tree_map_with_path as tree_map_with_path

_Test = Callable[[Any], bool]
_Types = type | tuple[type, ...] | UnionType

claim(__name__, TreeSpec)


def tree_iter(tree: PyTree, is_leaf: _Test | None = None) -> Iterator[Any]:
    """An iterator over the leaves."""
    return iter(tree_leaves(tree, is_leaf))


def arg_tree_leaves(*args: PyTree, **kwargs: PyTree) -> list[Any]:
    """The leaves of a call's arguments."""
    return tree_leaves((args, kwargs))


def tree_structure(tree: PyTree, is_leaf: _Test | None = None) -> TreeSpec:
    """The shape of the tree."""
    return tree_flatten(tree, is_leaf)[1]


def tree_map_(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _Test | None = None) -> PyTree:
    """As `tree_map`, but only for what `func` does. It returns `tree`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    deque(map(func, leaves, *map(spec.flatten_up_to, rests)), maxlen=0)
    return tree


def _test_for(chosen: _Types | _Test) -> _Test:
    return (lambda leaf: isinstance(leaf, chosen)) if isinstance(chosen, type | tuple | UnionType) else chosen


def _only(chosen: _Types | _Test, func: Callable[[Any], Any]) -> Callable[[Any], Any]:
    is_chosen = _test_for(chosen)
    return lambda leaf: func(leaf) if is_chosen(leaf) else leaf


def tree_map_only(
    chosen: _Types | _Test, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: _Test | None = None
) -> PyTree:
    """`tree_map` over the leaves that are of the chosen types, or pass the chosen test. The rest stay as they are."""
    return tree_map(_only(chosen, func), tree, is_leaf=is_leaf)


def tree_map_only_(
    chosen: _Types | _Test, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: _Test | None = None
) -> PyTree:
    """`tree_map_` over the chosen leaves."""
    return tree_map_(_only(chosen, func), tree, is_leaf=is_leaf)


def tree_all(pred: _Test, tree: PyTree, is_leaf: _Test | None = None) -> bool:
    """Whether every leaf passes the test."""
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: _Test, tree: PyTree, is_leaf: _Test | None = None) -> bool:
    """Whether some leaf passes the test."""
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(chosen: _Types, /, pred: _Test, tree: PyTree, is_leaf: _Test | None = None) -> bool:
    """Whether every leaf of the chosen types passes the test."""
    return all(pred(leaf) for leaf in tree_leaves(tree, is_leaf) if isinstance(leaf, chosen))


def tree_any_only(chosen: _Types, /, pred: _Test, tree: PyTree, is_leaf: _Test | None = None) -> bool:
    """Whether some leaf of the chosen types passes the test."""
    return any(pred(leaf) for leaf in tree_leaves(tree, is_leaf) if isinstance(leaf, chosen))


def LeafSpec() -> TreeSpec:
    """The shape of a tree that is one leaf."""
    return TreeSpec()


def _get_node_type(tree: PyTree) -> Any:
    return type(tree)
