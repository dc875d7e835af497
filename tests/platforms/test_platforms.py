"""Builds for other Pythons, compilers and processors, and the wheel. Each test skips where its tools are absent."""

import os
import platform
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock

from tests.platforms.environments import CACHE, conda_python, installed, need, run
from tests.support.depth import IS_THOROUGH
from tests.support.processes import ROOT

pytestmark = [
    pytest.mark.skipif(not IS_THOROUGH, reason="each takes minutes, so only `make test-all` runs them"),
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="they start from x86-64 Linux"
    ),
]

REPLAY = Path(__file__).with_name("replay.py")
REQUIREMENTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

# These read frames, bytecode and reference counts, which change with Python's version. What needs PyTorch skips.
SENSITIVE = ["tests/compile", "tests/core", "tests/graph", "tests/native/test_runtime.py"]


@pytest.fixture(autouse=True)
def _one_build_at_a_time():
    need("cmake", "ninja")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        yield


@pytest.fixture(scope="session")
def calls(tmp_path_factory):
    from tests.platforms.recording import record

    record(path := tmp_path_factory.mktemp("recorded") / "calls.pickle")
    return path


@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_a_later_python(version, calls, tmp_path):
    interpreter = conda_python(f"python{version}", f"python={version}")
    variables = installed(
        tmp_path, interpreter, "g++", [*REQUIREMENTS, "scipy", "pytest", "hypothesis", "tensorboardX"]
    )
    assert "on reference" not in run(interpreter, REPLAY, calls, **variables)
    run(interpreter, "-m", "pytest", "-q", "--tb=short", *SENSITIVE, RUSHLIGHT_ALL_SAMPLES="", **variables)
    (script := tmp_path / "names.py").write_text("print(sorted(globals()))")
    assert run(interpreter, "-m", "rushlight", "run", script, **variables) == run(interpreter, script)


def test_the_oldest_numpy(calls, tmp_path):
    interpreter = conda_python("python3.12", "python=3.12")
    oldest = [each.split(",")[0].replace(">=", "==") for each in REQUIREMENTS]
    run(interpreter, REPLAY, calls, **installed(tmp_path, interpreter, "g++", [*oldest, "scipy==1.15"]))


def test_clang(calls, tmp_path):
    need("clang++")
    interpreter = conda_python("python3.12", "python=3.12")
    variables = installed(tmp_path, interpreter, "clang++", [*REQUIREMENTS, "scipy"])
    assert "on reference" not in run(interpreter, REPLAY, calls, **variables)


def test_aarch64_in_an_emulator(calls, tmp_path):
    need("qemu-aarch64", "aarch64-linux-gnu-g++")
    foreign = conda_python("python3.12-aarch64", "python=3.12", platform="linux-aarch64")
    command = shlex.join(["qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu", str(foreign)])
    (interpreter := foreign.with_name("emulated")).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    interpreter.chmod(0o755)
    tags = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "_2_27", "2014")]
    variables = installed(
        tmp_path, interpreter, "aarch64-linux-gnu-g++", [*REQUIREMENTS, "scipy"], for_pip=tags, best_only=False
    )
    assert "on neon" in run(interpreter, REPLAY, calls, **variables)


def test_the_wheel_with_no_compiler_and_an_old_cxx_library(calls, tmp_path):
    version = ".".join(platform.python_version_tuple()[:2])
    old = conda_python(f"python{version}-libstdcxx11", f"python={version}", "libstdcxx-ng=11", "pip")
    run("make", "wheel")
    wheel = max((ROOT / "dist").glob("*-manylinux_2_28_x86_64.whl"), key=os.path.getmtime)
    run(old, "-m", "venv", tmp_path)
    interpreter, bare = tmp_path / "bin" / "python", {"PATH": tmp_path / "bin", "RUSHLIGHT_KERNELS": ""}
    run(interpreter, "-m", "pip", "install", "-q", wheel, "tqdm", "scipy", **bare)
    bare["LD_PRELOAD"] = old.parents[1] / "lib" / "libstdc++.so.6"
    assert "not loaded" not in run(interpreter, "-m", "rushlight", "info", **bare)
    assert "on reference" not in run(interpreter, REPLAY, calls, **bare)
    run(interpreter, "-Werror", "examples/train_gpt.py", "--ragged", "--steps", "20", **bare)


def test_open_mpi():
    need("mpiexec.openmpi")
    tests = [f"tests/distributed/test_{name}.py" for name in ("collectives", "data_parallel", "job")]
    run(sys.executable, "-m", "pytest", "-q", "--tb=short", *tests, RUSHLIGHT_TEST_MPI="openmpi")


def test_the_opencl_device_on_rusticl():
    if not (driver := Path("/etc/OpenCL/vendors/rusticl.icd")).exists():
        pytest.skip("it needs Mesa's Rusticl")
    variables = {"OCL_ICD_VENDORS": driver, "RUSTICL_ENABLE": "llvmpipe", "LP_CL": "1"}
    assert " 0 failed" in run(sys.executable, "-m", "rushlight", "check-device", "opencl", **variables)
