"""Remembers what a function of layouts gives, and learns to give it for new sizes without running Python.

Note [Templates]
A plan is a function of its key. When a few keys have had the same *signature*, which is all of a key but its sizes,
the function runs once more on symbolic sizes. What it did with them is a *template*: arithmetic, guards, and how to
assemble the plan. The runtime then makes the plan for any sizes that pass the guards, in about a microsecond.

So rules are written once, for plain ints. They may add, multiply, divide and compare sizes. A rule that needs a
size's value, say for a `range`, gets a template for that value only. One that hashes a size or turns it into a
float gets no template. Either way it stays correct, and only runs in Python for each new size.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from rushlight import _native
from rushlight._backends.templates import Deferred, Template, trace
from rushlight._core import caches, spans
from rushlight._core.caches import TYPICAL_BYTES, by_signature, by_sizes, new_table, remember
from rushlight._core.layout import Layout

Plan = TypeVar("Plan")

_MOST_TEMPLATES = 16  # the most templates for one signature
_LAYOUT_BYTES = 512


class _History:
    """How often a signature has been planned in Python, and traced."""

    misses = traces = 0

    def is_due(self) -> bool:
        """Whether to trace. That becomes rare where templates do not help, so it never costs much in all."""
        self.misses += 1
        if self.misses < 3 + self.traces**2:
            return False
        self.misses, self.traces = 0, self.traces + 1
        return True


class Planner(Generic[Plan]):
    """A plan is `plans.get(key) or make_plan(key)`. The parts of a plan that is a tuple may be Deferred.

    A key is a layout, or a tuple with a part for each entry of `exact`. That says whether the ints in the part are
    dimensions or options, which count by value, and not sizes.
    """

    def __init__(self, function: Callable[[Any], Any], exact: Sequence[bool]) -> None:
        self._function, self._exact = function, exact
        # Tables are cleared in this order, so that no old template is left to refill the plans.
        self._templates: dict[int, tuple[Template, ...]] = new_table()
        self.plans: dict[Hashable, Plan] = new_table()
        self._histories: dict[int, _History] = new_table()
        self.make_plan: Callable[[Any], Plan] = self._plan_in_python
        if _native.is_built:
            self.make_plan = _native.runtime.make_planner(
                self.plans, self._templates, bytes(exact), self._plan_in_python, by_sizes.account
            )

    def _plan_in_python(self, key: Hashable, signature: tuple[int, bytes] | None = None) -> Plan:
        spans.mark("new plan")
        clearings = caches.clearings
        plan: Any = self._function(key)
        is_one_view = type(plan) is tuple and len(plan) == 2 and type(plan[1]) is int and isinstance(plan[0], Layout)
        nbytes = TYPICAL_BYTES + (2 * _LAYOUT_BYTES if is_one_view else _footprint(key, plan))
        if isinstance(plan, tuple):
            plan = tuple([each.make() if isinstance(each, Deferred) else each for each in plan])
        if signature:
            self._learn(key, *signature, nbytes)
        remember(self.plans, key, plan, nbytes)
        if caches.clearings != clearings:  # Another thread has changed what this plan assumed.
            self._templates.clear()
            self.plans.clear()
        return plan  # type: ignore[no-any-return]

    def _learn(self, key: Hashable, hash_: int, signature: bytes, nbytes: int) -> None:
        history = self._histories.get(hash_) or by_signature.remember(self._histories, hash_, _History(), 256)
        if history.is_due() and (template := trace(self._function, key, self._exact, signature, nbytes)):
            templates = (template, *self._templates.get(hash_, ()))[:_MOST_TEMPLATES]
            by_signature.remember(self._templates, hash_, templates, _footprint(*template))


def _footprint(*values: object) -> int:
    """About how many bytes keys, plans and templates keep alive."""
    nbytes, seen, waiting = 0, set(), list(values)
    for value in waiting:
        if isinstance(value, (Layout, tuple, bytes)) and id(value) not in seen:
            seen.add(id(value))
            nbytes += _LAYOUT_BYTES if isinstance(value, Layout) else sys.getsizeof(value)
            if type(value) is tuple or isinstance(value, Deferred):
                waiting += value
    return nbytes


def planned(function: Callable[..., Plan]) -> Callable[..., Plan]:
    """Give a planner to a function of layouts and sizes that is called at every step."""
    planner: Planner[tuple[Plan]] = Planner(lambda key: (function(*key),), [False] * function.__code__.co_argcount)
    plans, make_plan = planner.plans, planner.make_plan

    @functools.wraps(function)
    def look_up(*key: Hashable) -> Plan:
        return (plans.get(key) or make_plan(key))[0]

    return look_up
