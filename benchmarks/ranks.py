"""The GPT example on two ranks of one thread each, against one such process with the whole batch."""

import copy
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import rushlight as torch
from benchmarks.race import seconds
from examples import train_gpt as example

dist = torch.distributed
STEPS = 5


def measure(rounds, rows):
    """By turns: rank 0 alone while rank 1 sleeps, both with half the batch and no communication, and both together."""
    dist.init_process_group()
    torch.manual_seed(0)
    model, tokens = example.GPT(96, example.CONTEXT, dropout=0), torch.randint(96, (rows, example.CONTEXT + 1))
    own = tokens[dist.get_rank() :: 2]

    def step_of(model, tokens):
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

        def step():
            optimizer.zero_grad()
            example.mean_loss(model, tokens[:, :-1], tokens[:, 1:]).backward()
            optimizer.step()

        step()
        return step

    alone, apart = step_of(copy.deepcopy(model), tokens), step_of(copy.deepcopy(model), own)
    together, turns = step_of(torch.nn.parallel.DistributedDataParallel(model), own), []
    for _ in range(rounds):
        times = torch.zeros(3)
        for index, step in enumerate((alone, apart, together)):
            if index or dist.get_rank() == 0:
                times[index] = seconds(step, STEPS)
            work = dist.barrier(async_op=True)
            while not work.is_completed():
                time.sleep(0.002)
        dist.all_reduce(times, dist.ReduceOp.MAX)
        turns.append(times.tolist())
    if dist.get_rank() == 0:
        times = "".join(f"{statistics.median(each) * 1e3:12.1f}" for each in zip(*turns, strict=True))
        ratios = "".join(f"{statistics.median(each[0] / each[i] for each in turns):12.2f}" for i in (1, 2))
        print(f"{rows:<16}{times}{ratios}")


def report(rounds, rows=(16, 64)):
    print(f"\n{'rows in a batch':16}{'ms: alone':>12}{'apart':>12}{'together':>12}{'gain: apart':>12}{'together':>12}")
    launcher = [Path(sys.executable).with_name("mpiexec.gforker"), "-n", "2", sys.executable, "-m", __name__]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "UCX_TLS": "self,sm"}
    for count in rows:
        print(subprocess.check_output([*launcher, str(rounds), str(count)], env=environment, text=True), end="")


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:]))
