"""The list of layers, the stack of levels, and the traits that declarations give."""

import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

import rushlight as rl
from rushlight._core.keys import modes
from rushlight._dispatch.table import all_operators, all_packets
from rushlight._operators import _index
from rushlight.library._library import _traits_of

ROOT = Path(__file__).parents[2]

COUNTED_PROGRAM = """
import rushlight as rl
from rushlight._transforms.counting import CallCounter

x = rl.ones(2, 2, requires_grad=True)
batch = rl.nested.nested_tensor([rl.ones(1), rl.ones(2)])
with CallCounter() as outer:
    loss = (x * x).reshape(4).sum()
    with CallCounter() as inner:
        loss.backward()
        batch.sin()
x.cos()
print(sorted(outer.counts - inner.counts), inner.counts["aten.mul.Tensor"], inner.counts["aten.sin.default"])
print(x.grad.tolist())
"""


def test_a_layer_is_one_new_file_and_one_line_of_the_list(tmp_path):
    """The file and the line are those that docs/architecture.md shows."""
    page = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Adding a layer")[2]
    new_file, new_line = re.search(r"```python\n(.*?)```.*?\n\+(.*?\n)", page, re.DOTALL).groups()
    package = shutil.copytree(ROOT / "src/rushlight", tmp_path / "rushlight")
    (package / "_transforms/counting.py").write_text(new_file)
    listing, marker = package / "_transforms/layers.py", '    Layer("Members"'
    listing.write_text(listing.read_text().replace(marker, new_line + marker))

    paths = os.pathsep.join([str(tmp_path), *site.getsitepackages()])  # With -S the installed package is out of sight.
    environment = os.environ | {"PYTHONPATH": paths, "RUSHLIGHT_KERNELS": "reference"}
    done = subprocess.run([sys.executable, "-Sc", COUNTED_PROGRAM], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "['aten.mul.Tensor', 'aten.reshape.default', 'aten.sum.default', 'aten.view.default'] 2 1",
        "[[2.0, 2.0], [2.0, 2.0]]",
    ], done.stderr


def test_transforms_are_levels_of_one_stack():
    seen = []

    def f(x):
        seen.extend(type(level).__name__ for level in modes.levels)
        return x.clone().mul_(x).sum()

    x = rl.tensor([3.0])
    assert rl.func.jvp(rl.func.grad(rl.func.functionalize(f)), (x,), (rl.ones(1),))[1].item() == 2
    assert (seen, modes.levels) == (["DualLevel", "GradLevel", "Functionalizer"], ())


@pytest.mark.parametrize("key", ["CompositeImplicitAutogradNestedTensor", "NestedTensor"])
def test_a_users_kernel_outlasts_the_loading_of_built_in_rules(key):
    program = f"""
import rushlight as rl
batch = rl.nested.nested_tensor([rl.tensor([0, 1]), rl.tensor([1])])
with rl.library.Library("aten", "IMPL") as library:
    library.impl("one_hot", lambda x, *rest: x + 7, "{key}")
    assert rl.nn.functional.one_hot(batch, 2)[1].tolist() == [8]
assert rl.nn.functional.one_hot(batch, 2)[1].tolist() == [[0, 1]]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_no_declaration_forgets_a_trait_that_its_names_suggest():
    for operator in all_operators():
        suggested = _traits_of(operator.schema, ())
        if operator.namespace == "aten" and operator._name != "tile" and "sparse" not in operator._name:  # These count.
            assert set(suggested.dims) <= set(operator._dim_arguments), operator
            assert suggested.is_factory <= operator._traits.is_factory, operator


def test_overloads_from_several_families_have_several_ranks():
    """Otherwise their order would be that of the imports."""
    for packet in all_packets():
        families = [family for family, names in _index.FAMILIES.items() if f" {packet.__name__} " in names]
        assert len({each._traits.rank for each in packet._operators}) >= len(families), packet
