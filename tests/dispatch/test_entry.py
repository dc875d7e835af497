import inspect
import json
import pydoc
import traceback

import numpy as np
import pytest

import rushlight as rl
from rushlight._cli import main
from rushlight._dispatch.table import all_operators
from rushlight._operators.declare import forms
from rushlight.schema import parse
from tests.support.oracle import agree
from tests.support.processes import python


def test_the_ways_to_pass_arguments():
    def program(t):
        x = t.arange(6.0).view(2, 3)
        return [
            *(x.view(3, 2), x.view((3, 2)), x.view([3, -1]), x.view(size=(6,)), x.view(np.int64(6)), x.view(x.shape)),
            *(x.sum(axis=0, keepdims=True), t.sum(input=x, dim=[0, 1]), x.sum(t.tensor(1)), x.sum(dtype=t.float64)),
            *(
                t.add(x, 1, alpha=np.float32(2)),
                t.add(x, x, out=None),
                t.add(2, x),
                x * np.float64(2),
                np.float64(2) * x,
            ),
            *(
                t.zeros(2, 3),
                t.zeros(size=[2], dtype=int),
                t.ones(2, device="cpu", requires_grad=True),
                x.where(x > 2, -x),
            ),
            *(t.ops.aten.add.Tensor(x, x, alpha=2), t.ops.aten.add(x, 2), t.ops.aten.view.default(x, [6])),
        ]

    for _ in range(12):  # the first calls of a shape are interpreted, and later ones compiled
        agree(program)


def test_out_is_resized_counted_and_refused_under_autograd():
    out = rl.empty(0)
    assert rl.add(rl.ones(2), 1, out=out) is out
    assert (out.tolist(), out._version) == ([2, 2], 1)
    with pytest.raises(RuntimeError, match="out="):
        rl.add(rl.ones(2, requires_grad=True), 1, out=out)


def test_every_schema_in_the_table_is_well_formed():
    for operator in all_operators():
        assert parse(str(operator.schema)) == operator.schema
        assert getattr(operator.overloadpacket, operator.schema.overload or "default") is operator


def test_every_public_function_has_a_signature_and_a_docstring():
    all_operators()
    functions = [getattr(rl, name) for name in forms.functions]
    functions += [getattr(rl.Tensor, name) for name in forms.methods if not name.startswith("__")]
    for function in functions:
        assert function.__doc__, function
        if {"args", "kwargs"} <= inspect.signature(function).parameters.keys():  # No one signature has all its forms.
            assert function.__doc__.count(f"\n    {function.__name__}(") > 1, function
    assert "add(input, other, *, alpha=1, out=None)" in pydoc.render_doc(rl.add, renderer=pydoc.plaintext)


def test_overloads_are_in_one_order_whichever_family_is_loaded_first():
    script = "import rushlight as rl, rushlight._operators.{}; print(rl.ops.aten.max.overloads())"
    orders = {python("-c", script.format(family)).stdout for family in ("reductions.extremes", "pointwise.choices")}
    assert orders == {f"{rl.ops.aten.max.overloads()}\n"}


def test_tracebacks_show_the_generated_lines():
    with pytest.raises(RuntimeError) as raised:
        rl.ones(2).view(3)
    assert "make_plan(key)" in "".join(traceback.format_tb(raised.tb))


def test_explain_shows_the_schema_the_table_and_the_code(capsys):
    assert main(["explain", "aten.view"]) == 0
    text = capsys.readouterr().out
    for part in (
        "view(Tensor(a) self, SymInt[] size) -> Tensor(a)",
        "view.dtype",
        "tags:",
        "InplaceOrView",
        "def view(self, size):",
    ):
        assert part in text
    with pytest.raises(SystemExit):
        main(["explain", "veiw"])
    assert "did you mean view" in capsys.readouterr().err


def test_info_and_the_listing(capsys):
    main(["info"])
    assert f"threads    {rl.get_num_threads()}" in capsys.readouterr().out
    main(["ops", "--views", "--json"])
    rows = {row["name"]: row["aliasing"] for row in json.loads(capsys.readouterr().out)}
    assert (rows["aten.view.default"], rows["aten.reshape.default"], "aten.add.Tensor" in rows) == (
        "ALWAYS",
        "SOMETIMES",
        False,
    )
    main(["ops", "--tag", "reduction"])
    assert all(line.count("#reduction") == 1 for line in capsys.readouterr().out.splitlines())
