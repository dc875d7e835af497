"""The processor's own limits, which no library passes. It needs a C compiler."""

import os
import subprocess
import tempfile
from pathlib import Path

import rushlight


def report():
    print(f"\nlimits, on {rushlight.get_num_threads()} threads", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "limits"), Path(__file__).with_suffix(".c")
        subprocess.run(
            [os.environ.get("CC", "cc"), "-O2", "-march=native", "-pthread", source, "-o", program], check=True
        )
        subprocess.run([program, str(rushlight.get_num_threads())], check=True)
