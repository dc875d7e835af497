"""Process groups: which ranks take part, and what each is called."""

from __future__ import annotations

import itertools
import os
import weakref
from collections.abc import Callable, Hashable, Sequence
from datetime import timedelta
from types import MappingProxyType
from typing import Any

from rushlight.distributed._job import job, mpi
from rushlight.distributed._work import Work

_DEFAULT_TIMEOUT = timedelta(minutes=30)
_HOW_TO_LAUNCH = "Start the program with `mpiexec -n N python ...`; torchrun and spawn make no MPI job."

_serial_numbers = itertools.count(1)  # all ranks make all groups, in one order
_groups: weakref.WeakKeyDictionary[ProcessGroup, Callable[[], None]] = (
    weakref.WeakKeyDictionary()
)  # with what frees each


class Backend(str):
    """The names of transports. Only MPI is here, and it also serves those who ask for Gloo."""

    GLOO, MPI, NCCL = "gloo", "mpi", "nccl"
    default_device_backend_map = MappingProxyType({"cpu": GLOO})


class ProcessGroup:
    """Ranks that communicate with each other."""

    __module__ = "rushlight.distributed"

    def __init__(self, comm: Any, ranks: Sequence[int], serial: Hashable, timeout: timedelta) -> None:
        self._comm, self._ranks, self._serial, self._timeout = comm, list(ranks), serial, timeout

    def rank(self) -> int:
        """This process's place in the group."""
        return self._ranks.index(job().rank)

    def size(self) -> int:
        """The number of processes."""
        return len(self._ranks)

    def _begin(
        self, name: str, request: Any, async_op: bool, finish: Callable[[], None] | None = None, buffers: object = None
    ) -> Work | None:
        """Count a collective that has just been started, and unless `async_op` wait for it."""
        with job().lock:
            job().begun[self._serial] += 1
            turn = (self._serial, job().begun[self._serial])
        work = Work(name, request, self._timeout, self._ranks, turn, finish and (lambda _: finish()), buffers)
        if async_op:
            return work
        work.wait()
        return None

    def _duplicate(self) -> ProcessGroup:
        """The same ranks, for collectives that need not keep in order with this group's."""
        comm, request = self._comm.Idup()
        self._begin("new_group", request, async_op=False)
        serial = (self._serial, job().begun[self._serial])
        return _registered(ProcessGroup(comm, self._ranks, serial, self._timeout))

    def _member(self, caller: str, name: str, rank: int | None, group_rank: int | None) -> int:
        """A rank that is given as the job's, or as the group's, as the group's."""
        if (rank is None) == (group_rank is None):
            raise ValueError(f"{caller}(): expected one of {name} and group_{name}")
        known = self._ranks if group_rank is None else list(range(self.size()))
        if (given := rank if group_rank is None else group_rank) not in known:
            raise ValueError(f"{caller}(): expected {name} to be a rank of the group, {known}, but got {given!r}")
        return known.index(given)

    def __deepcopy__(self, memo: object) -> ProcessGroup:
        return self

    def __reduce__(self) -> Any:
        raise TypeError("a ProcessGroup cannot be pickled")


class GroupMember:
    """`WORLD` is the group of all ranks. `new_group` gives `NON_GROUP_MEMBER` to those that it leaves out."""

    WORLD: ProcessGroup | None = None
    NON_GROUP_MEMBER: Any = -100


group = GroupMember


def is_initialized() -> bool:
    """Whether `init_process_group` has been called."""
    return GroupMember.WORLD is not None


def group_of(caller: str, given: ProcessGroup | None) -> ProcessGroup:
    if GroupMember.WORLD is None:
        raise ValueError(f"{caller}(): the default process group has not been initialized; call init_process_group()")
    if given is not None and not (isinstance(given, ProcessGroup) and given in _groups):
        raise ValueError(f"{caller}(): expected a process group that this rank is in, but got {given!r}")
    return given or GroupMember.WORLD


def is_outside(given: Any) -> bool:
    return given is not None and given == GroupMember.NON_GROUP_MEMBER


def _check_backend(caller: str, backend: str | None) -> None:
    if backend is not None and not {Backend.GLOO, Backend.MPI} & set(str(backend).lower().replace(",", ":").split(":")):
        raise RuntimeError(f'{caller}(): rushlight has no backend {backend!r}; leave it out, or ask for "mpi"')


def _make_group(caller: str, ranks: Sequence[int], timeout: timedelta | None) -> Any:
    if not isinstance(timeout, timedelta | None):
        raise TypeError(f"{caller}(): expected timeout to be a timedelta, but got {type(timeout).__name__}")
    timeout, comm = timeout or _DEFAULT_TIMEOUT, job().comm
    # The split blocks, so all meet first in a way that notices who has left.
    ProcessGroup(comm, range(comm.size), 0, timeout)._begin(caller, comm.Ibarrier(), async_op=False)
    serial = next(_serial_numbers)
    own = comm.Split(0, key=ranks.index(comm.rank)) if comm.rank in ranks else comm.Split(mpi().UNDEFINED)
    if comm.rank not in ranks:
        return GroupMember.NON_GROUP_MEMBER
    return _registered(ProcessGroup(own, ranks, serial, timeout))


def _registered(made: ProcessGroup) -> ProcessGroup:
    """MPI has only so many communicators, so one that is dropped is given back."""
    _groups[made] = freeing = weakref.finalize(made, _free, made._comm)
    freeing.atexit = False
    return made


def _free(comm: Any) -> None:
    if job().is_own_process() and not mpi().Is_finalized():
        comm.Free()


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
) -> None:
    """Join the ranks that `mpiexec` started, or be the only one. MPI finds them, so no address is needed.

    Ranks on one host share out its cores, unless `OMP_NUM_THREADS` or `set_num_threads` has given a number.
    """
    if is_initialized():
        raise ValueError("init_process_group(): trying to initialize the default process group twice")
    _check_backend("init_process_group", backend)
    size = os.environ.get("WORLD_SIZE", -1) if world_size == -1 else world_size
    if str(size) not in ("-1", str(job().size)) or rank not in (-1, job().rank):
        raise RuntimeError(
            f"init_process_group(): this is rank {job().rank} of {job().size}, but was told rank={rank} and "
            f"world_size={size}. {_HOW_TO_LAUNCH}"
        )
    GroupMember.WORLD = _make_group("init_process_group", range(job().size), timeout)


def new_group(
    ranks: Sequence[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: Any = None,
    sort_ranks: bool = True,
) -> Any:
    """A group of these ranks, by default of all. Every rank must call it, with the same ones.

    The group numbers its members in ascending order, or without `sort_ranks` in the order given.
    """
    world = group_of("new_group", None)
    _check_backend("new_group", backend)
    chosen = world._ranks if ranks is None else sorted(ranks) if sort_ranks else list(ranks)
    if len(set(chosen) & set(world._ranks)) != len(chosen) or use_local_synchronization:
        raise ValueError(f"new_group(): expected all ranks to name distinct ones below {world.size()}, but got {ranks}")
    return _make_group("new_group", chosen, timeout or world._timeout)


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Give up a group, or by default all of them. It waits for no other rank."""
    if is_outside(group):
        return
    chosen = group_of("destroy_process_group", group)
    for each in tuple(_groups) if chosen is GroupMember.WORLD else (chosen,):
        _groups.pop(each)()
    if chosen is GroupMember.WORLD:
        GroupMember.WORLD = None


def get_rank(group: ProcessGroup | None = None) -> int:
    """This process's place in the group, or -1 if it has none."""
    return -1 if is_outside(group) else group_of("get_rank", group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    """The number of processes in the group, or -1 if this is not one of them."""
    return -1 if is_outside(group) else group_of("get_world_size", group).size()


def get_backend(group: ProcessGroup | None = None) -> Backend:
    """Always "mpi"."""
    group_of("get_backend", group)
    return Backend(Backend.MPI)


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    """The job's rank for each of the group's."""
    return list(group_of("get_process_group_ranks", group)._ranks)


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    """The group's rank for one of the job's."""
    return group_of("get_group_rank", group)._member("get_group_rank", "rank", global_rank, None)


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    """The job's rank for one of the group's."""
    chosen = group_of("get_global_rank", group)
    return chosen._ranks[chosen._member("get_global_rank", "rank", None, group_rank)]
