"""The processor's own limits, which no library passes. It needs a C compiler."""

import os
import subprocess
import tempfile
from pathlib import Path

import rushlight


def measure():
    """A line for each limit. The last is the rate of reading memory."""
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "limits"), Path(__file__).with_suffix(".c")
        subprocess.run(
            [os.environ.get("CC", "cc"), "-O2", "-march=native", "-pthread", source, "-o", program], check=True
        )
        return subprocess.check_output([program, str(rushlight.get_num_threads())], text=True).splitlines()


def bytes_read_per_second():
    return float(measure()[-1].split()[-2]) * 1e9


def report():
    print(f"\nlimits, on {rushlight.get_num_threads()} threads", *measure(), sep="\n", flush=True)
