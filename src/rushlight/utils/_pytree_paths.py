"""The path from the root of a tree to each of its leaves."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from rushlight._core.lazy import claim
from rushlight._core.pytree import SUPPORTED_NODES, PyTree, TreeSpec, tree_flatten
from rushlight._core.shapes import Size

_Test = Callable[[Any], bool]


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    idx: int

    def __str__(self) -> str:
        return f"[{self.idx!r}]"

    def get(self, sequence: Any) -> Any:
        return sequence[self.idx]


@dataclasses.dataclass(frozen=True)
class MappingKey:
    key: Hashable

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        return mapping[self.key]


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, obj: object) -> Any:
        return getattr(obj, self.name)


KeyEntry = SequenceKey | MappingKey | GetAttrKey
KeyPath = tuple[KeyEntry, ...]

claim("rushlight.utils._pytree", SequenceKey, MappingKey, GetAttrKey)


def _dict_flatten(d: dict[Any, Any]) -> tuple[list[Any], list[Any]]:
    return list(d.values()), list(d.keys())


def _dict_flatten_with_keys(d: dict[Any, Any]) -> tuple[list[tuple[KeyEntry, Any]], list[Any]]:
    return [(MappingKey(key), value) for key, value in d.items()], list(d.keys())


def _dict_unflatten(values: Iterable[object], context: Iterable[Hashable]) -> dict[Any, Any]:
    return dict(zip(context, values, strict=True))


def _keyed_children(tree: PyTree) -> Iterable[tuple[KeyEntry, PyTree]]:
    node = SUPPORTED_NODES.get(type(tree))
    if node is None:  # A named tuple needs no registration.
        return zip(map(GetAttrKey, tree._fields), tree, strict=True)
    if node.flatten_with_keys_fn:
        return node.flatten_with_keys_fn(tree)[0]
    if type(tree) in (tuple, list, deque, Size):
        return [(SequenceKey(index), child) for index, child in enumerate(tree)]
    if type(tree).__module__ in ("builtins", "collections"):
        return _dict_flatten_with_keys(tree)[0]
    raise ValueError(f"{type(tree).__name__} has no paths, since it was registered without a flatten_with_keys_fn")


def _paths(tree: PyTree, spec: TreeSpec, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if spec.is_leaf():
        yield path, tree
        return
    for (key, child), child_spec in zip(_keyed_children(tree), spec.children(), strict=True):
        yield from _paths(child, child_spec, (*path, key))


def tree_flatten_with_path(tree: PyTree, is_leaf: _Test | None = None) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    """As `tree_flatten`, with each leaf as a pair of its path and itself."""
    spec = tree_flatten(tree, is_leaf)[1]
    return list(_paths(tree, spec, ())), spec


def tree_leaves_with_path(tree: PyTree, is_leaf: _Test | None = None) -> list[tuple[KeyPath, Any]]:
    """Each leaf's path and the leaf, from left to right."""
    return tree_flatten_with_path(tree, is_leaf)[0]


def tree_map_with_path(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _Test | None = None) -> PyTree:
    """As `tree_map`, where `func` takes the leaf's path first."""
    pairs, spec = tree_flatten_with_path(tree, is_leaf)
    rows = zip(pairs, *map(spec.flatten_up_to, rests), strict=True)
    return spec.unflatten(func(*pair, *others) for pair, *others in rows)


def keystr(kp: KeyPath) -> str:
    """The path as it would be written in Python."""
    return "".join(map(str, kp))


def key_get(obj: Any, kp: KeyPath) -> Any:
    """What stands at the end of the path."""
    for key in kp:
        obj = key.get(obj)
    return obj
