"""What is remembered about sizes stays within a budget of bytes, and the new pushes out the old."""

import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

import rushlight as rl
from rushlight._backends.planner import planned
from rushlight._core.caches import Cache, by_sizes, clear_tables
from rushlight._core.layout import Layout, contiguous, strided


def test_the_oldest_entries_go_first():
    cache, first, second = Cache(1000), {}, {}
    for key in range(15):
        cache.remember(second if key % 2 else first, key, None, 100)
    assert (list(first), list(second)) == ([6, 8, 10, 12, 14], [5, 7, 9, 11, 13])


def test_a_huge_entry_leaves_room_for_others():
    cache, table = Cache(1000), {}
    for key in range(5):
        cache.remember(table, key, None, 100)
    cache.remember(table, "huge", None, 10**9)
    assert len(table) == 6


def test_sizes_that_never_return_take_bounded_memory():
    values = rl.zeros(30_000)
    tracemalloc.start()
    for size in range(len(values)):
        values[:size], values[:size]  # A plan is stored when it is asked for twice.
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1.5 * by_sizes.budget


def test_a_layout_in_use_stays_interned():
    kept = rl.empty(3, 1234)
    for size in range(5000):
        contiguous((size, 7), rl.float32)
    assert rl.empty(3, 1234)._layout_.same_geometry(kept._layout_)
    assert not rl._native.is_built or contiguous((3, 1234), rl.float32) is kept._layout_


SIZES = st.integers(0, 4) | st.integers(-1, 2**62)
STRIDES = st.integers(-13, 13) | st.integers(-(2**63), 2**63)


def _slots(make, *arguments):
    try:
        layout = make(*arguments)
    except RuntimeError as error:
        return str(error)
    return [(type(getattr(layout, name)), getattr(layout, name)) for name in Layout.__slots__]


@given(st.lists(st.tuples(SIZES, STRIDES), max_size=4), st.sampled_from([rl.bool, rl.float16, rl.complex128]))
def test_the_runtime_makes_the_layouts_that_python_does(dims, dtype):
    shape, strides = tuple(size for size, _ in dims), tuple(stride for _, stride in dims)
    assert _slots(strided, shape, strides, dtype) == _slots(Layout, shape, strides, dtype)


def test_a_shape_hashes_as_its_tuple():
    assert hash(rl.empty(2, 3, 5).shape) == hash((2, 3, 5))


def test_a_plan_that_was_begun_before_a_clearing_is_not_kept():
    """Another thread may change the default dtype at any point of a rule."""
    assumed = ["old"]

    @planned
    def rule(size):
        found = assumed[0]
        if size == 4:  # This key is the first to be traced.
            assumed[0] = "new"
            clear_tables()
        return found

    assert [rule(size) for size in (2, 3, 4, 4, 5)] == ["old", "old", "old", "new", "new"]
