"""Start-up time and installed size."""

import compileall
import importlib.util
import statistics
import subprocess
import sys
import time
from pathlib import Path

STEP = """
import {} as torch
model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.GELU(), torch.nn.Linear(16, 4))
optimizer = torch.optim.AdamW(model.parameters())
torch.nn.functional.cross_entropy(model(torch.randn(5, 8)), torch.randint(4, (5,))).backward()
optimizer.step()
"""


def seconds(program):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], check=True)
    return time.perf_counter() - began


def megabytes(package, pattern="*"):
    folders = {Path(each) for each in importlib.util.find_spec(package).submodule_search_locations}
    return sum(path.stat().st_size for folder in folders for path in folder.rglob(pattern) if path.is_file()) / 1e6


def report(rounds=31):
    for folder in importlib.util.find_spec("rushlight").submodule_search_locations:
        compileall.compile_dir(folder, quiet=2)  # as installing does
    pairs = [(seconds("import numpy"), seconds(STEP.format("rushlight"))) for _ in range(rounds)]
    numpy, ours = (statistics.median(each) for each in zip(*pairs, strict=True))
    theirs = statistics.median(seconds(STEP.format("torch")) for _ in range(3))
    print(
        f"\na new process: import numpy {numpy:.3f} s; import and one training step: rushlight {ours:.3f} s, "
        f"torch {theirs:.2f} s"
    )
    print(f"ratio to import numpy: {statistics.median(second / first for first, second in pairs):.2f}")
    print(
        f"installed size: rushlight {megabytes('rushlight'):.1f} MB, of which {megabytes('rushlight', '*.pyc'):.1f} "
        f"are bytecode and {megabytes('rushlight', '*.so'):.1f} native; torch {megabytes('torch'):.0f} MB"
    )
