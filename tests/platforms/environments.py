"""Other Pythons and compilers, which are kept in the user's cache from one run to the next."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nanobind
import pytest

from tests.support.processes import ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "rushlight")


def need(*programs):
    if missing := [each for each in programs if not shutil.which(each)]:
        pytest.skip(f"it needs {' and '.join(missing)}")


def run(*command, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment, cwd=ROOT)
    assert not done.returncode, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


def conda_python(name, *packages, platform="linux-64"):
    need("micromamba")
    if not (interpreter := CACHE / name / "bin" / "python").exists():
        create = ["micromamba", "create", "-q", "-y", "--platform", platform, "-c", "conda-forge"]
        run(*create, "--no-pyc", "-p", CACHE / name, *packages)
    return interpreter


def installed(folder, interpreter, compiler, requirements, *, for_pip=(), best_only=True):
    """Build the package, and put it into `folder` with its requirements. Gives the variables that find them."""
    version = run(interpreter, "-c", "import sys; print(*sys.version_info[:2], sep='.')").strip()
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--only-binary", ":all:"]
    run(*pip, "--python-version", version, *for_pip, "--target", folder, *requirements)
    shutil.copytree(ROOT / "src" / "rushlight", folder / "rushlight", ignore=shutil.ignore_patterns("__pycache__"))
    variables = {"PYTHONPATH": folder, "PYTHONDONTWRITEBYTECODE": ""}

    # The kernels do not depend on Python's version, so one compiler's builds share their objects.
    build = ROOT / "build" / compiler
    (build / "CMakeCache.txt").unlink(missing_ok=True)
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER": compiler,
        "Python_EXECUTABLE": interpreter,
        "nanobind_DIR": nanobind.cmake_dir(),
        "RUSHLIGHT_BEST_ONLY": best_only,
    }
    run("cmake", "-GNinja", "-B", build, *(f"-D{name}={value}" for name, value in settings.items()), **variables)
    run("cmake", "--build", build, **variables)
    run("cmake", "--install", build, "--prefix", folder)
    return variables
