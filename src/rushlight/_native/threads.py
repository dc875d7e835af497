"""How many threads the kernels use."""

import math
import operator
import os

from rushlight._native import is_built, runtime

_MOST_THREADS = 1024


def get_num_threads() -> int:
    """The number of threads that a kernel may use."""
    return _thread_count


def set_num_threads(count: int, /) -> None:
    """Set the number of threads that a kernel may use, for the whole process."""
    global _is_chosen
    if isinstance(count, bool) or not hasattr(count, "__index__") or not 0 < count <= _MOST_THREADS:
        raise RuntimeError(f"set_num_threads(): expected an int from 1 to {_MOST_THREADS}, but got {count!r}")
    _is_chosen = True
    _use(operator.index(count))


def share_processors(rivals: int, neighbours: int) -> None:
    """Unless a number was chosen, leave their share to the processes on our processors, and in our container."""
    if not _is_chosen and not _requested_count():
        _use(max(1, int(min(len(processors()) / rivals, container_quota() / neighbours, _thread_count))))


def _use(count: int) -> None:
    global _thread_count
    _thread_count = count
    if is_built:
        runtime.set_thread_count(_thread_count)


def default_thread_count() -> int:
    """What the environment asks for, else the processors that affinity and container limits leave."""
    return math.ceil(min(_requested_count() or min(len(processors()), container_quota()), _MOST_THREADS))


def _requested_count() -> int:
    """As in PyTorch, MKL's variable comes before OpenMP's."""
    given = (os.environ.get(name, "").split(",")[0].strip() for name in ("MKL_NUM_THREADS", "OMP_NUM_THREADS"))
    return next((int(each) for each in given if each.isdecimal() and int(each)), 0)


def processors() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def container_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """The processors' worth of time that this process's control group and its ancestors allow."""
    limits = []
    entries = [entry.split(":", 2) for entry in _words(membership) if entry.count(":") > 1]
    for _, controllers, path in entries or [["0", "", "/"], ["1", "cpu", "/"]]:
        names = path.rstrip("/").split("/")
        for folder in ("/".join(names[:depth]) for depth in range(1, len(names) + 1)):
            if not controllers:
                limits.append(_words(f"{root}{folder}/cpu.max"))
            elif "cpu" in controllers.split(","):  # version 1
                start = f"{root}/cpu{folder}/cpu.cfs"
                limits.append(_words(f"{start}_quota_us") + _words(f"{start}_period_us"))
    shares = [int(words[0]) / int(words[1]) for words in limits if len(words) == 2 and words[0].isdecimal()]
    return min(shares, default=math.inf)


def _words(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).split()
    except OSError:
        return []


_thread_count, _is_chosen = 1, False
_use(default_thread_count())
