"""The counts are PyTorch's, for each module, forward and backward."""

import importlib

import rushlight as rl
from tests.support.oracle import agree


def counter_of(t, **options):
    return importlib.import_module(f"{t.__name__}.utils.flop_counter").FlopCounterMode(**options)


def test_counts_by_module():
    def program(t):
        nn = t.nn
        head = nn.Sequential(nn.Flatten(), nn.Linear(3 * 8 * 8, 5))
        model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.ReLU(), nn.ConvTranspose2d(4, 3, 3), head)
        with counter_of(t, display=False) as counter:
            scores = model(t.ones(6, 2, 8, 8, requires_grad=True).clone())
            t.einsum("bi,bj->ij", scores, scores).sum().backward()
        return sorted((name, sum(counts.values())) for name, counts in counter.get_flop_counts().items())

    agree(program)


def test_attention_and_recurrence_count():
    query, key = rl.ones(2, 3, 5, 8), rl.ones(2, 3, 7, 8)
    with counter_of(rl, display=False) as counter:
        rl.nn.functional.scaled_dot_product_attention(query, key, key)
    assert counter.get_total_flops() == 2 * 2 * (2 * 3 * 5 * 7 * 8)
    with counter:
        rl.nn.LSTM(3, 4)(rl.ones(5, 2, 3))
    assert counter.get_total_flops() == 2 * 5 * 2 * 16 * (3 + 4)


def test_a_formula_of_ones_own_and_the_table(capsys):
    with counter_of(rl, custom_mapping={rl.ops.aten.relu: lambda shape, out_shape: shape.numel()}):
        rl.nn.Sequential(rl.nn.Linear(2, 500), rl.nn.ReLU())(rl.ones(1, 2))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Sequential.0", "2,000", "80.00%"] in lines
    assert ["-", "aten.relu", "500", "20.00%"] in lines
