"""A job on two hosts, which are network namespaces that the test makes and joins by a virtual cable."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.platforms.environments import run
from tests.support.depth import IS_THOROUGH

ADDRESSES = ("10.77.0.1", "10.77.0.2")

PROGRAM = """
import os, torch, torch.distributed as dist
dist.init_process_group()
rank = dist.get_rank()
torch.manual_seed(0)
model, alone, x = torch.nn.Linear(500, 500), torch.nn.Linear(500, 500), torch.randn(2, 8, 500)
alone.load_state_dict(model.state_dict())
for each, batch in ((torch.nn.parallel.DistributedDataParallel(model), x[rank]), (alone, x)):
    optimizer = torch.optim.SGD(each.parameters(), 0.1)
    for _ in range(5):
        optimizer.zero_grad()
        each(batch).square().mean().backward()
        optimizer.step()
torch.testing.assert_close(model.weight, alone.weight)
os.write(1, " ".join(os.environ[name] for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")).encode() + b"\\n")
"""


@pytest.fixture
def hosts():
    names = [f"rushlight{os.getpid()}-{index}" for index in range(2)]
    with contextlib.ExitStack() as stack:
        for name in names:
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("it needs iproute2, and the right to make network namespaces")
            stack.callback(run, "ip", "netns", "delete", name)
        run("ip", "-n", names[0], "link", "add", "cable", "type", "veth", "peer", "cable", "netns", names[1])
        for name, address in zip(names, ADDRESSES, strict=True):
            run("ip", "-n", name, "address", "add", f"{address}/24", "dev", "cable")
            for link in ("lo", "cable"):
                run("ip", "-n", name, "link", "set", link, "up")
        for name in names:  # The kernel takes up to a second to say that a link runs.
            assert any("state UP" in run("ip", "-n", name, "link") or time.sleep(0.1) for _ in range(100))
        yield names


@pytest.mark.skipif(not IS_THOROUGH, reason="only `make test-all` changes the machine's networks")
def test_training_across_two_hosts(hosts, tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    (remote := tmp_path / "rsh").write_text(f'#!/bin/sh\nshift\nexec ip netns exec {hosts[1]} sh -c "$*"\n')
    remote.chmod(0o755)
    launcher = [Path(sys.executable).with_name("mpiexec"), "-launcher", "rsh", "-launcher-exec", remote]
    launcher += ["-iface", "cable", "-hosts", ",".join(ADDRESSES), "-n", 2]
    command = ["ip", "netns", "exec", hosts[0], *launcher, sys.executable, "-m", "rushlight", "run"]
    transports = {"UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "cable", "FI_PROVIDER": "tcp", "MPIEXEC_TIMEOUT": 120}
    assert sorted(run(*command, tmp_path / "train.py", **transports).splitlines()) == ["0 2 0", "1 2 0"]
    (cable,) = json.loads(run("ip", "-n", hosts[1], "-json", "-statistics", "link", "show", "cable"))
    assert cable["stats64"]["rx"]["bytes"] > 5 * 500 * 500 * 4
