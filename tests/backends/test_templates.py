"""Plans for new sizes come from templates, and are those that Python would make."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rushlight as rl
from rushlight import _native
from rushlight._backends.planner import Planner, planned
from rushlight._core.caches import clear_tables
from rushlight._dispatch.call import map_tensors
from rushlight._dispatch.fusion import dispatch
from tests.support.operator_calls import one_call_each
from tests.support.templates import count_served

F = rl.nn.functional

pytestmark = pytest.mark.skipif(
    not _native.kernels(), reason="templates are run by the native code, which is not built"
)


@pytest.fixture
def planned_in_python(monkeypatch):
    """Gathers each key that Python plans, with its planner and its signature."""
    found, learn = [], Planner._learn

    def spy(planner, key, hash_, signature, nbytes):
        found.append((planner, key, hash_, signature))
        learn(planner, key, hash_, signature, nbytes)

    monkeypatch.setattr(Planner, "_learn", spy)
    clear_tables()
    return found


def test_every_operators_template_gives_the_plans_of_python(planned_in_python):
    calls = one_call_each()
    clear_tables()
    planned_in_python.clear()
    for each, arguments in calls.items():
        dispatch(each, *map_tensors(rl.clone, arguments))
    counts = [count_served(*found, count=3) for found in list(planned_in_python)]
    assert sum(count > 1 for count in counts) > 500


def _trained(result):
    result.sum().backward()


def _leaf(*shape):
    return rl.randn(*shape, requires_grad=True)


STEPS = {
    "broadcasting": lambda n: _trained(_leaf(n, 1, 3) * _leaf(n + 2, 3) + _leaf(3)),
    "transposed": lambda n: _trained((_leaf(n, 7).T + _leaf(7, n)).contiguous()),
    "convolution": lambda n: _trained(F.conv2d(_leaf(2, 3, n, n + 1), _leaf(4, 3, 3, 3), _leaf(4), padding=1)),
    "pooling": lambda n: _trained(F.max_pool2d(_leaf(2, 3, n, n), 2) + F.avg_pool2d(_leaf(2, 3, n, n), 2)),
    "layer norm": lambda n: _trained(F.layer_norm(_leaf(n, 8), (8,), _leaf(8), _leaf(8))),
    "group norm": lambda n: _trained(F.group_norm(_leaf(2, 4, n), 2)),
    "batch norm": lambda n: _trained(F.batch_norm(_leaf(n, 4, 5), None, None, training=True)),
    "sorting": lambda n: _trained(_leaf(3, n).sort().values + _leaf(3, n).topk(n // 2).values.sum()),
    "cat": lambda n: _trained(rl.cat([_leaf(2, n, 4), _leaf(2, 1, 4)], 1)),
    "stack": lambda n: _trained(rl.stack([_leaf(n), _leaf(n), _leaf(n)], 1)),
    "slices": lambda n: _trained(_leaf(500, 4)[n : 2 * n, 1:].chunk(3, 1)[0] + _leaf(500)[n]),
    "indexing": lambda n: _trained(
        _leaf(n, 5)[rl.randint(20, (n + 3,))] + _leaf(n, n)[rl.arange(n), rl.arange(n)].sum()
    ),
    "reductions": lambda n: _trained(_leaf(n, 6).mean(0) + _leaf(6, n).amax(1) + _leaf(n, 6).std(0)),
    "attention": lambda n: _trained(F.scaled_dot_product_attention(*(_leaf(1, 2, n, 8) for _ in range(3)))),
    "loss": lambda n: _trained(F.cross_entropy(F.embedding(rl.randint(9, (n,)), _leaf(9, 5)), rl.randint(5, (n,)))),
    "dropout": lambda n: _trained(F.dropout(_leaf(n, 3)).softmax(0).cumsum(0)),
    "half precision": lambda n: _trained(_leaf(n, 4).half() @ _leaf(4, n).half()),
    "meta": lambda n: rl.empty(n, 3, device="meta").T.sum(1),
}


@pytest.mark.parametrize("name", STEPS)
def test_new_sizes_are_not_planned_in_python(name, planned_in_python):
    for size in range(20, 50):
        STEPS[name](size)
    assert all(count_served(*found) for found in list(planned_in_python))
    planned_in_python.clear()
    for size in range(50, 60):
        STEPS[name](size)
    assert [key for _, key, _, _ in planned_in_python] == []


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
SMALL = st.integers(-9, 9)


@given(
    st.lists(st.tuples(st.sampled_from(ARITHMETIC + COMPARISONS), SMALL, SMALL), min_size=1, max_size=8),
    SMALL,
    st.lists(st.tuples(SMALL | st.integers(2, 9), st.integers(2, 9) | st.integers(-(2**64), 2**64)), min_size=30),
)
def test_any_arithmetic_comes_out_as_in_python(steps, constant, inputs):
    def calculate(first, second):
        values = [first, second, constant]
        for function, left, right in steps:
            left, right = values[left % len(values)], values[right % len(values)]
            values.append(
                abs(-left) if function in (operator.floordiv, operator.mod) and not right else function(left, right)
            )
        return tuple(values)

    from_plans = planned(calculate)
    assert [from_plans(*each) for each in inputs] == [calculate(*each) for each in inputs]


@pytest.mark.parametrize(
    "function", [lambda n: len(range(n)), lambda n: {n: n + 1}[n], lambda n: n / 2, lambda n: f"{n}"]
)
def test_what_needs_the_value_of_a_size_is_right_and_seldom_traced(function):
    calls = []
    from_plans = planned(lambda n: calls.append(None) or function(n))
    assert [from_plans(n) for n in range(2000)] == [function(n) for n in range(2000)]
    assert len(calls) < 2030


def test_an_error_at_a_new_size_names_the_operator():
    for size in range(2, 20):
        rl.ones(size) + rl.ones(size), rl.ones(1, 1).expand(size, size)
    with pytest.raises(RuntimeError, match="size 30 must match size 31"):
        rl.ones(30) + rl.ones(31)
    with pytest.raises(RuntimeError, match=r"expand\(\): the storage size overflows"):
        rl.ones(1, 1).expand(2**31, 2**31)
