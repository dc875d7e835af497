import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(*arguments, check=True, interpreter=sys.executable, timeout=300, **environment):
    """Run a new interpreter, and return the finished process."""
    command, environment = list(map(str, [interpreter, *arguments])), {**os.environ, **environment}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, timeout=timeout, check=False)
    assert not (check and done.returncode), done.stderr
    return done
