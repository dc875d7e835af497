"""How much of PyTorch's interface is here, and what editors and `help` make of it."""

import inspect
import pydoc
import runpy

import pytest

import rushlight as rl
from tests.support.depth import IS_THOROUGH
from tests.support.processes import ROOT, python

TOOL = runpy.run_path(str(ROOT / "tools/missing.py"))
LEAST_SHARES = {"torch": 0.9, "Tensor": 0.95, "nn.functional": 0.95, "special": 0.95, "nn": 0.98, "distributions": 0.98}
LEAST_SHARES |= dict.fromkeys(["linalg", "fft", "optim"], 1)


@pytest.mark.parametrize("namespace", LEAST_SHARES)
def test_the_share_of_documented_names(namespace):
    assert TOOL["share"](namespace) >= LEAST_SHARES[namespace]


def test_the_list_of_what_is_missing_is_current():
    program = "import runpy, sys; print(runpy.run_path(sys.argv[1])['page'](), end='')"  # Tests import more of PyTorch.
    assert python("-c", program, ROOT / "tools/missing.py").stdout == TOOL["PAGE"].read_text("utf-8")


def test_help_shows_each_form_and_explains_the_arguments():
    text = pydoc.plain(pydoc.render_doc(rl.nn.functional.conv2d))
    assert "conv2d(input, weight, bias=None, stride=(1, 1)" in text
    assert all(f"- `{name}`: " in text for name in ("stride", "padding", "dilation", "groups"))
    assert all(form in rl.Tensor.view.__doc__ for form in ("view(*size)", "view(dtype)"))


@pytest.mark.parametrize(
    ("function", "signature"),
    [
        (rl.add, "(input, other, *, alpha=1, out=None)"),
        (rl.Tensor.sum, "(self, dim=None, keepdim=False, *, dtype=None, out=None)"),
        (rl.Tensor.to, "(self, *args, **kwargs)"),
        (rl.linalg.solve, "(A, B, *, left=True, out=None)"),
    ],
)
def test_signatures_are_true(function, signature):
    assert str(inspect.signature(function)) == signature


def test_every_function_and_method_has_a_signature_and_a_docstring():
    for functions in rl.overrides.get_overridable_functions().values():
        for function in functions:
            if not function.__name__.startswith("_"):
                assert function.__doc__, function
                assert inspect.signature(function) is not None


PROGRAM = """
import rushlight as torch
import rushlight.nn.functional as F

x = torch.ones(2, 2)
values, indices = x.max(0)
first: torch.Tensor = torch.linalg.lu(x).P + x.sort().indices + F.relu(values)
x.max(0).valuse  # error
x.summ()  # error
torch.zeroes(2)  # error
torch.linalg.invert(x)  # error
torch.nn.Linaer(1, 1)  # error
F.rleu(x)  # error
torch.optim.Adma  # error
torch.distributions.Bta  # error
torch.func.gard  # error
count: int = x.topk(1).values  # error
"""


@pytest.mark.skipif(not IS_THOROUGH, reason="the type checker takes half a minute")
def test_a_misspelt_name_is_a_type_error(tmp_path):
    pytest.importorskip("mypy")
    (path := tmp_path / "program.py").write_text(PROGRAM)
    report = python("-m", "mypy", "--cache-dir", tmp_path, path, check=False, MYPYPATH=str(ROOT / "src")).stdout
    found = {int(line.split(":")[1]) for line in report.splitlines() if "program.py" in line and ": error:" in line}
    assert found == {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# error")}
