"""A backend mounted in PyTorch itself. A mount is for good, so only those that are refused happen in this process."""

import ast
import json
import re
import sys
from pathlib import Path

import pytest
import torch

import rushlight
from rushlight.devices import mount_in_torch
from tests.devices import in_torch_checks
from tests.devices.in_torch_checks import Toy
from tests.support.processes import ROOT, python


def test_the_checks_in_a_process_with_a_mounted_device():
    outcomes = json.loads(python("-X", "faulthandler", in_torch_checks.__file__).stdout)
    assert list(outcomes) == [name for name in vars(in_torch_checks) if name.startswith("check_")]
    assert not any(outcomes.values()), "\n".join(filter(None, outcomes.values()))


def test_the_example_in_the_docs_under_the_default_name_on_an_untested_version(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/torch_devices.md").read_text(), re.DOTALL)
    before = ">>> import torch; torch.__version__ = '2.130.0'\n"
    after = (
        """>>> mount_in_torch(Toy, "again")\nTraceback (most recent call last):\nRuntimeError: ... mounted already"""
    )
    (session := tmp_path / "session.txt").write_text(before + example.replace("toy", "privateuseone") + after)
    done = python("-m", "doctest", "-o", "ELLIPSIS", session, check=False)
    assert (done.returncode, done.stdout) == (0, "")
    assert (
        "UserWarning: mount_in_torch() uses private hooks, and is tested with PyTorch 2.13, not 2.130.0" in done.stderr
    )


@pytest.mark.parametrize("name", ["", "Toy", "toy2", "toy:0", "my toy", "_toy", "class", 3])
def test_a_malformed_name_is_refused(name):
    with pytest.raises(ValueError, match="lower-case letters and underscores"):
        mount_in_torch(Toy, name)


@pytest.mark.parametrize("name", ["cpu", "cuda", "meta", "vulkan", "nn", "sum", "train", "leaf"])
def test_a_name_that_pytorch_uses_is_refused(name):
    with pytest.raises(ValueError, match="choose another name"):
        mount_in_torch(Toy, name)


def test_a_backend_that_fails_leaves_the_place_free():
    class Absent(Toy):
        def at_index(self, index):
            raise OSError("unplugged")

    with pytest.raises(TypeError, match=r"expected a rushlight\.devices\.Backend, but got dict"):
        mount_in_torch({}, "toy")
    with pytest.raises(OSError, match="unplugged"):
        mount_in_torch(Absent, "toy")
    assert torch._C._get_privateuse1_backend_name() == "privateuseone"


def test_a_pytorch_without_the_hooks_is_refused(monkeypatch):
    monkeypatch.delattr(torch._C, "_acc")
    with pytest.raises(RuntimeError, match="lacks hooks"):
        mount_in_torch(Toy, "toy")


def test_a_missing_pytorch_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match="needs PyTorch: pip install"):
        mount_in_torch(Toy, "toy")


def test_pytorch_is_not_imported_early_nor_mistaken_for_rushlight():
    script = """
import sys, rushlight.devices
assert "rushlight._compat.device_mount" not in sys.modules
from rushlight.devices import *
assert "torch" not in sys.modules
rushlight.install_as_torch()
mount_in_torch(Backend, "toy")
"""
    last_line = python("-c", script, check=False).stderr.splitlines()[-1]
    assert last_line.startswith("RuntimeError: mount_in_torch(): `torch` is rushlight in this process")


def test_no_other_module_imports_pytorch():
    def imports_pytorch(node):
        if isinstance(node, ast.ImportFrom):
            return (node.module or "").partition(".")[0] == "torch"
        return isinstance(node, ast.Import) and any(each.name.partition(".")[0] == "torch" for each in node.names)

    package = Path(rushlight.__file__).parent
    trees = {path: ast.parse(text) for path in package.rglob("*.py") if "torch" in (text := path.read_text())}
    found = [path for path, tree in trees.items() if any(map(imports_pytorch, ast.walk(tree)))]
    assert found == [package / "_compat/device_mount.py"]
