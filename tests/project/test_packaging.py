import functools
import importlib.metadata
import shutil
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

from tests.support.processes import ROOT, python
from tests.support.programs import PROGRAMS, assert_same_output


def test_a_training_step_imports_nothing_heavy():
    script = """
import sys, rushlight as torch
layer = torch.nn.Linear(2, 2)
torch.nn.functional.cross_entropy(layer(torch.randn(1, 2)), torch.tensor([0])).backward()
torch.optim.AdamW(layer.parameters()).step()
heavy = ("torch", "scipy", "ml_dtypes", "numpy.fft", "dataclasses", "rushlight.func")
print([name for name in heavy if name in sys.modules])
"""
    assert python("-c", script).stdout == "[]\n"


def build_wheel_from_sdist(folder):
    """With no compiler, which is quick, and must work."""

    def build(source, hook, **environment):
        script = f"import os, scikit_build_core.build as b; os.chdir({str(source)!r}); b.{hook}({str(folder)!r})"
        python("-c", script, **environment)

    build(ROOT, "build_sdist")
    (sdist,) = folder.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
        assert any(name.endswith("native/kernels/gemm.cpp") for name in archive.getnames())
    build(folder / sdist.name.removesuffix(".tar.gz"), "build_wheel", CXX=shutil.which("false"))
    return next(folder.glob("*.whl"))


def make_venv(folder, wheel):
    """A new environment that has the wheel and its dependencies, which are linked from this one. Gives its Python."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    wheel.extractall(site)
    for dependency in map(importlib.metadata.distribution, ["numpy", "ml_dtypes"]):
        for name in {file.parts[0] for file in dependency.files} - {".."}:
            (site / name).symlink_to(dependency.locate_file(name))
    return folder / "bin" / "python"


def test_an_sdist_builds_a_wheel_that_runs_a_program_where_there_is_no_pytorch(tmp_path, monkeypatch, under_pytorch):
    with zipfile.ZipFile(build_wheel_from_sdist(tmp_path)) as wheel:
        assert "rushlight/py.typed" in wheel.namelist()
        assert not any(name.endswith(".so") for name in wheel.namelist())
        interpreter = make_venv(tmp_path / "venv", wheel)

    monkeypatch.chdir(tmp_path)
    bare = functools.partial(python, interpreter=interpreter, PYTHONPATH="", RUSHLIGHT_KERNELS="")
    assert "No module named 'torch'" in bare(PROGRAMS / "gpt.py", check=False).stderr
    done = bare("-m", "rushlight", "run", PROGRAMS / "gpt.py")
    assert done.stderr.count("without its native kernels") == 1
    assert_same_output(done.stdout, under_pytorch(tmp_path, PROGRAMS / "gpt.py"))
