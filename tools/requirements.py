"""Prints the requirements of one extra in pyproject.toml, or with `base` what building and running need."""

import shutil
import sys
import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
if sys.argv[1] == "base":
    tools = [tool for tool in ("cmake", "ninja") if not shutil.which(tool)]
    print(*settings["build-system"]["requires"], *settings["project"]["dependencies"], *tools, sep="\n")
else:
    print(*settings["project"]["optional-dependencies"][sys.argv[1]], sep="\n")
