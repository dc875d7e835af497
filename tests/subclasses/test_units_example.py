import copy
import runpy
import types

import numpy as np
import pytest

import rushlight as rl
from tests.support.processes import ROOT

units = types.SimpleNamespace(**runpy.run_path(str(ROOT / "examples/units.py")))


def names():
    return {"x": units.Quantity([1.0, 4.0], units.METRE), "t": units.Quantity(2.0, units.SECOND), "np": np, "rl": rl}


def test_what_it_prints(capsys):
    units.main()
    assert capsys.readouterr().out.splitlines() == [
        "time to fall: [1.01 2.02 3.03] s",
        "final speed:  [ 9.9  19.81 29.71] m s^-1",
        "energy:       [ 98.1 392.4 882.9] kg m^2 s^-2",
        "refused:      add of m and s",
    ]


@pytest.mark.parametrize(
    ("expression", "unit"),
    [
        ("1 / t", "s^-1"),
        ("x @ x", "m^2"),
        ("np.ones(2) * x[x > x.mean()]", "m"),
        ("np.ones(2) / x", "m^-1"),
        ("rl.cat([x, -x]).sqrt()", "m^0.5"),
        ("np.sin(x / x)", "1"),
        ("x.add_(x).mul_(2)", "m"),
    ],
)
def test_units_of_results(expression, unit):
    assert str(copy.deepcopy(eval(expression, names())).unit) == unit


@pytest.mark.parametrize(
    "statement",
    ["x - t", "x + 1", "x.exp()", "rl.stack([x[0], t])", "x *= t", "x **= 2", "x[0] = t", "rl.mul(x, t, out=x)"],
)
def test_mistakes_are_refused_before_anything_is_written(statement):
    given = names()
    with pytest.raises(units.UnitError):
        exec(statement, given)
    assert given["x"].tolist() == [1, 4]
