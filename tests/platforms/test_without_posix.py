"""What Windows lacks is hidden from a new interpreter, and from those that it starts. That is no test on Windows."""

import os

from tests.support.processes import python

HIDING = """
import mmap, os, signal, socket, sys
from multiprocessing import connection, popen_fork, popen_spawn_posix, reduction, resource_sharer, resource_tracker

# This Python's own way to start a process still needs some of them.
for module in (popen_fork, popen_spawn_posix, resource_sharer, resource_tracker, connection, reduction):
    for name in {"os", "signal", "socket", "reduction"} & vars(module).keys():
        setattr(module, name, type(sys)(name))
        vars(getattr(module, name)).update(vars(sys.modules.get(name, reduction)))
reduction.ForkingPickler.register(socket.socket, lambda end, dup=reduction.DupFd: (
    reduction._rebuild_socket, (dup(end.fileno()), end.family, end.type, end.proto)))

hidden = {
    os: "fork register_at_fork sched_getaffinity sched_yield memfd_create geteuid getuid fchmod fchown pread pwrite "
        "killpg sysconf O_NOFOLLOW O_DIRECTORY",
    signal: "SIGKILL SIGALRM SIGCHLD alarm pthread_sigmask",
    socket: "send_fds recv_fds SCM_RIGHTS MSG_NOSIGNAL",
    mmap: "MAP_SHARED MAP_PRIVATE PROT_READ PROT_WRITE",
    reduction: "DupFd",
}
import random, threading, concurrent.futures.thread, logging, subprocess
for module, names in hidden.items():
    for name in names.split():
        delattr(module, name)
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "rushlight._native._runtime"]))
"""

PROGRAM = """
import sys, rushlight as torch

def double(tensor):
    tensor *= 2

if __name__ == "__main__":
    context, model = torch.multiprocessing.get_context("spawn"), torch.nn.Linear(5000, 1)
    optimizer, rows = torch.optim.SGD(model.parameters(), 1e-4), torch.utils.data.TensorDataset(torch.ones(16, 5000))
    for (batch,) in torch.utils.data.DataLoader(rows, 8, num_workers=1, multiprocessing_context=context):
        with torch.profiler.profile():
            torch.compile(model)(batch).square().mean().backward()
        optimizer.step()
    torch.save(model.state_dict(), sys.argv[1])
    assert torch.load(sys.argv[1], mmap=True)["weight"].equal(model.weight)
    (child := context.Process(target=double, args=(shared := torch.ones(3).share_memory_(),))).start()
    child.join()
    print(torch._native.active_instruction_set(), batch.sum().item(), shared.tolist(),
    torch.distributed.is_initialized())
"""


def test_training_loading_saving_and_sharing(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HIDING)
    (tmp_path / "program.py").write_text(PROGRAM)
    variables = {"PYTHONPATH": os.fspath(tmp_path), "TMPDIR": os.fspath(tmp_path), "RUSHLIGHT_KERNELS": "reference"}
    done = python(tmp_path / "program.py", tmp_path / "weights.pt", **variables)
    assert (done.stdout, done.stderr) == ("reference 40000.0 [2.0, 2.0, 2.0] False\n", "")
