import shutil
import tarfile
import zipfile

from tests.support.processes import ROOT, python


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


def test_an_sdist_builds_a_working_wheel_without_a_compiler(tmp_path):
    def build(folder, hook, **environment):
        script = f"import os, scikit_build_core.build as b; os.chdir({str(folder)!r}); b.{hook}({str(tmp_path)!r})"
        python("-c", script, **environment)

    build(ROOT, "build_sdist")
    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path, filter="data")
        assert any(name.endswith("native/kernels/gemm.cpp") for name in archive.getnames())
    build(tmp_path / sdist.name.removesuffix(".tar.gz"), "build_wheel", CXX=shutil.which("false"))
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert "rushlight/py.typed" in wheel.namelist()
        assert not any(name.endswith(".so") for name in wheel.namelist())

    script = f"""
import sys
sys.meta_path = [finder for finder in sys.meta_path if "rushlight" not in type(finder).__module__]
sys.path.insert(0, {str(tmp_path / "site")!r})
import rushlight as torch
print((torch.ones(2, 2) @ torch.ones(2, 2)).sum().item())
"""
    done = python("-c", script, RUSHLIGHT_KERNELS="")
    assert (done.stdout, done.stderr.count("without its native kernels")) == ("8.0\n", 1)
