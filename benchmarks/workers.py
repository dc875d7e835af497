"""Runs each library in a process of its own, one at a time.

A shared machine's speed drifts within seconds, so they take short turns. The idle ones are stopped, so
that their threads cannot spin.
"""

import json
import signal
import subprocess
import sys
from contextlib import suppress


class Workers:
    """A process `python -m MODULE LIBRARY ARGUMENT...` for each library. The module answers through `serve`."""

    def __init__(self, module, libraries, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._processes = {
            library: subprocess.Popen([sys.executable, "-m", module, library, *map(str, arguments)], **pipes)
            for library in libraries
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self._processes.values():
            process.kill()
            process.communicate()

    def ask_each(self, request):
        replies = []
        for library, process in self._processes.items():
            process.send_signal(signal.SIGCONT)
            with suppress(BrokenPipeError):  # then there is no reply either
                print(json.dumps(request), file=process.stdin, flush=True)
            if not (reply := process.stdout.readline()):
                raise RuntimeError(f"the process for {library} ended with status {process.wait()}")
            process.send_signal(signal.SIGSTOP)
            replies.append(json.loads(reply))
        return replies


def serve(answer):
    for request in sys.stdin:
        print(json.dumps(answer(json.loads(request))), flush=True)
