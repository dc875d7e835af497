"""`rushlight run`: what `python` does with a script or a module, with rushlight as `torch`."""

from __future__ import annotations

import argparse
import atexit
import builtins
import importlib
import io
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from rushlight._compat import mount
from rushlight._core import launchers
from rushlight._core.tensor import Tensor

_PROFILED_ROWS = 30


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> int:
    parser.usage = "%(prog)s [-h] [--profile] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    program = parser.add_mutually_exclusive_group(required=True)
    program.add_argument("script", nargs="?", metavar="SCRIPT", help="a file, or a folder or zip with a __main__.py")
    program.add_argument("-m", dest="module", metavar="MODULE", help="a module, as for python -m")
    parser.add_argument("--profile", action="store_true", help="at the end, print the operators that took longest")
    own = 1 if arguments[:1] == ["--profile"] else 0
    own += (
        2 if arguments[own : own + 1] in (["-m"], ["--"]) else 1
    )  # The rest is the program's, whatever it looks like.
    options = parser.parse_args(arguments[:own])

    mount.install_as_torch()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [mount.FOLDER, os.environ.get("PYTHONPATH")]))
    _pass_on_rank()
    sys.argv[:] = [options.script or "-m", *arguments[own:]]
    sys.modules["__main__"] = ModuleType("__main__")
    vars(sys.modules["__main__"]).update(__builtins__=builtins)
    if sys.version_info < (3, 14):
        vars(sys.modules["__main__"]).update(__annotations__={})
    if options.profile:
        _profile_until_exit()
    try:
        if options.module is not None:
            _search_first(os.getcwd())
            runpy._run_module_as_main(options.module)  # type: ignore[attr-defined]  # the interpreter's own way
        else:
            _run_path(os.path.abspath(options.script), parser)
    except BaseException as error:
        _prepare_report(error)
        raise  # the interpreter knows the exit status of each, and to die of the signal after Ctrl-C
    return 0


def _profile_until_exit() -> None:
    """Only sums are kept, so a long run needs no more memory than a short one."""
    from rushlight._profiler.collector import Collector
    from rushlight._profiler.events import Sums
    from rushlight._profiler.reports import EventList

    def report() -> None:
        if os.getpid() == process:
            collector.stop()
            print(EventList(sums.groups.values()).table("self_cpu_time_total", _PROFILED_ROWS), file=sys.stderr)

    sums, process = Sums(), os.getpid()
    collector = Collector(sums.add)
    collector.start()
    atexit.register(report)


def _pass_on_rank() -> None:
    """Programs learn that they are one of several from the variables that torchrun sets. We set them too."""
    if (rank := launchers.launched_rank()) is None:
        return
    os.environ.setdefault("RANK", rank)
    if launch := launchers.launch():
        os.environ.setdefault("WORLD_SIZE", str(launch.size))
        os.environ.setdefault("LOCAL_RANK", str(launch.local_rank))
    importlib.import_module("rushlight.distributed")  # From now on, an exception ends the job.


def _search_first(folder: str) -> None:
    """Put the program's folder where the interpreter has put the launcher's."""
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _run_path(path: str, parser: argparse.ArgumentParser) -> None:
    if pkgutil.get_importer(path) is not None:
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
        return
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        parser.exit(2, f"{parser.prog}: can't open file {path!r}: {error.strerror}\n")
    _search_first(os.path.dirname(os.path.realpath(path)))
    names = vars(sys.modules["__main__"])
    names.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    exec(compile(source, path, "exec", dont_inherit=True), names)


def _prepare_report(error: BaseException) -> None:
    """Have the traceback start in the program, and say whose tensor it is that lacks an attribute."""
    if isinstance(error, AttributeError) and (isinstance(error.obj, Tensor) or error.obj is Tensor):
        # A `__getattr__` could say so at once, but would slow down every attribute of every tensor.
        error.add_note(f"rushlight stands in for PyTorch here, and does not have Tensor.{error.name}")
    trace, report = error.__traceback__, sys.excepthook
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    if not isinstance(error, SystemExit):
        sys.excepthook = lambda kind, value, _: report(kind, value.with_traceback(trace), trace)
