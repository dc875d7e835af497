"""The distribution in as-torch/, with which installers and `import torch` take rushlight."""

import subprocess
import sys
import venv

import pytest

from tests.support.depth import IS_THOROUGH
from tests.support.hub import folder_of
from tests.support.processes import ROOT, python

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_import_torch_gives_rushlight_and_its_submodules():
    program = (
        "import torch.nn.functional as F, torch, rushlight; print(torch is rushlight, F is rushlight.nn.functional)"
    )
    assert python("-c", program, PYTHONPATH=str(ROOT / "as-torch")).stdout == "True True\n"


def test_without_rushlight_it_says_what_to_install():
    done = python("-Sc", "import torch", check=False, PYTHONPATH=str(ROOT / "as-torch"))
    assert "stands for rushlight, which is not installed" in done.stderr


def test_a_library_that_found_no_torch_is_named():
    program = """
import importlib.util, sys, types, rushlight
sys.modules["transformers"], find = types.ModuleType("transformers"), importlib.util.find_spec
importlib.util.find_spec = lambda name: None if name == "torch" else find(name)
rushlight.install_as_torch()
"""
    assert "came after the import of transformers" in python("-c", program).stderr


EMBEDDING = f"""
import importlib.metadata, torch
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("{MODEL}")
vectors = model.encode(["The cat sat on the mat.", "A kitten was resting on a rug.", "Prices rose in March."])
_, near, far = model.similarity(vectors, vectors)[0].tolist()
print(torch.__name__, near > 0.5, far < 0.1)
"""


@pytest.mark.skipif(not IS_THOROUGH, reason="it builds and installs everything anew, so only `make test-all` runs it")
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_new_environment_embeds_sentences_with_no_pytorch(installer, tmp_path, monkeypatch):
    folder_of(MODEL, ["config.json"])
    venv.create(tmp_path / "venv", symlinks=True, with_pip=installer == "pip")
    interpreter = tmp_path / "venv/bin/python"
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("SKBUILD_CMAKE_DEFINE", "RUSHLIGHT_BEST_ONLY=ON")

    def run(verb, *arguments):
        if installer == "uv":
            command = [sys.executable, "-m", "uv", "pip", verb, "--python", interpreter]
        else:
            command = [interpreter, "-m", "pip", verb, *(["-y"] if verb == "uninstall" else [])]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=1800, check=False)
        assert done.returncode == 0, done.stderr

    def files_of_torch():
        return sorted(path.name for path in tmp_path.glob("venv/lib/*/site-packages/torch*"))

    run("install", ROOT, ROOT / "as-torch")
    run("install", "sentence-transformers")
    assert files_of_torch() == ["torch-2.13.0+rushlight.dist-info", "torch.py"]
    assert python("-c", EMBEDDING, interpreter=interpreter).stdout == "rushlight True True\n"
    run("uninstall", "torch")
    assert files_of_torch() == []
