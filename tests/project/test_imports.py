"""import-linter sees only import statements. These tests hold the imports by string to the same order."""

import ast
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src/rushlight"
LAYERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
DEPTHS = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.replace("|", " ").split()}


def upward_strings(owner, source):
    """The modules that `source` imports by a string, and that are not below the top-level package `owner`."""
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Call) or not node.args:
            continue
        if ast.unparse(node.func).rpartition(".")[2].strip("_") not in ("load", "import_module", "import", "lazy"):
            continue
        first = node.args[0].values[0] if isinstance(node.args[0], ast.JoinedStr) else node.args[0]
        if isinstance(first, ast.Constant) and str(first.value).startswith("rushlight."):
            target = first.value.split(".")[1]
            if target != owner and DEPTHS.get(target, -1) <= DEPTHS[owner]:
                yield first.value


def test_no_import_by_string_points_upward():
    files = [each.relative_to(PACKAGE) for each in PACKAGE.rglob("*.py")]
    owned = {each: each.parts[0].removesuffix(".py") for each in files if not each.parts[0].startswith("__")}
    found = {str(each): list(upward_strings(owner, (PACKAGE / each).read_text())) for each, owner in owned.items()}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("load('rushlight.nn.parameter')", ["rushlight.nn.parameter"]),
        ("importlib.import_module(f'rushlight.{name}')", ["rushlight."]),
        ("lazy.load('rushlight._core.pytree')", []),
    ],
)
def test_the_search_finds_what_points_upward(source, found):
    assert list(upward_strings("_api", source)) == found
