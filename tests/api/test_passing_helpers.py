"""The loops over lists that people's optimizers call, and small questions."""

import pytest

from tests.support.oracle import agree, both_refuse


def program_for(code):
    def program(t):
        a, b = ([t.rand(2), t.rand(3, 2)] for _ in range(2))
        return eval(code, {"t": t, "a": a, "b": b}), a, b

    return program


@pytest.mark.parametrize(
    "code",
    [
        "t._foreach_add_(a, b, alpha=0.1), t._foreach_mul_(a, [2, 3]), t._foreach_div(a, t.tensor(2.0))",
        "t._foreach_addcmul_(a, b, b, 0.5), t._foreach_addcdiv(a, b, b, value=2), t._foreach_addcdiv_(a, a, b, [1, 2])",
        "t._foreach_lerp_(a, b, 0.1), t._foreach_sqrt(a), t._foreach_pow(a, 2), t._foreach_clamp_min_(a, 0.5)",
        "t._foreach_norm(a), t._foreach_norm(a, 1), t._foreach_max(a), t._foreach_copy_(a, b), t._foreach_zero_(b)",
        "t._foreach_norm(a, ord=1), t._foreach_maximum_(a, b), t._foreach_minimum(a, 0.5), t._foreach_pow(2, a)",
        "[t.typename(each) for each in (a, a[0], 1, None, len, pow, t.ones(1).long())]",
        "t.get_device(a[0]), t.is_storage(a[0]), t.is_storage(a[0].untyped_storage())",
        "t._assert(True, 'why'), t._check(True)",
    ],
)
def test_results(code):
    agree(program_for(code))


@pytest.mark.parametrize(
    "code", ["t._foreach_add_(a, b[:1])", "t._foreach_sqrt([])", "t._assert(False, 'why')", "t._check(False)"]
)
def test_refusals(code):
    both_refuse(program_for(code))
