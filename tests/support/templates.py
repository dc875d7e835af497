"""Holds a template to the Python function that it was traced from, on keys near its own."""

import functools
import random

from rushlight import _native
from rushlight._backends import templates
from rushlight._core.layout import Layout, contiguous, strided

PRIMES = (2, 3, 5, 7)


def comparable(part):
    """A part of a plan as plain data. A reference launch is a closure, so it counts only by its name."""
    if isinstance(part, templates.Deferred):
        return comparable(part.make())
    if isinstance(part, Layout):
        return part.shape, part.strides, part.dtype
    if isinstance(part, tuple | list):
        return tuple(map(comparable, part))
    if isinstance(part, functools.partial):
        return comparable((part.func, part.args))
    if getattr(part, "__name__", "") == "launch":
        return comparable(part.__self__)
    return getattr(part, "__qualname__", part)


def with_sizes(value, change, is_exact=False):
    if type(value) is int and not is_exact:
        return change(value)
    if isinstance(value, tuple):
        return tuple(with_sizes(each, change, is_exact) for each in value)
    if not isinstance(value, Layout) or not value.ndim:
        return value
    shape = tuple(max(change(size), 0) for size in value.shape)
    if value is contiguous(value.shape, value.dtype):
        return contiguous(shape, value.dtype)
    return strided(shape, with_sizes(value.strides, change), value.dtype)


def with_other_factors(factors, number):
    """Products stay products, so views stay valid and dense layouts stay dense."""
    for prime, other in zip(PRIMES, factors, strict=True):
        if number and number % prime == 0:
            return other * with_other_factors(factors, number // prime)
    return number


def nearby_keys(key, exact, count):
    """The key, then others in which all sizes change in step, or one value changes everywhere, or a few at random."""
    choose, seen = random.Random(0), []

    def changed(change):
        if type(key) is not tuple:
            return with_sizes(key, change)
        return tuple(with_sizes(part, change, is_exact) for part, is_exact in zip(key, exact, strict=True))

    yield changed(lambda size: seen.append(size) or size)
    for _ in range(count if seen else 0):
        factors, chosen, step = choose.choices((2, 3, 4, 5, 9), k=4), choose.choice(seen), choose.choice((-1, 1, 7, 70))
        for change in (
            functools.partial(with_other_factors, factors),
            lambda size, chosen=chosen, step=step: size + step * (size == chosen),
            lambda size, step=step: size + step * (choose.random() < 0.2),
        ):
            try:
                other = changed(change)
            except RuntimeError:  # The layout overflows.
                continue
            yield other


def count_served(planner, key, hash_, signature, count=8):
    """How many distinct keys the template for `key` serves. Each must get the plan that Python makes."""
    template = templates.trace(planner._function, key, planner._exact, signature, 0)
    if template is None:
        return 0
    unserved, served = object(), set()
    from_template = _native.runtime.make_planner(
        {}, {hash_: (template,)}, bytes(planner._exact), lambda *_: unserved, lambda *_: None
    )
    for other in nearby_keys(key, planner._exact, count):
        if (plan := from_template(other)) is not unserved:
            assert comparable(plan) == comparable(planner._function(other)), (key, other)
            served.add(other)
    return len(served)
