"""What `graph.recompute` saves and costs, on a block whose norm and activation are written from pointwise operators."""

import math
import subprocess
import sys

import rushlight as torch
from benchmarks.race import medians, one_turn
from benchmarks.scaling import peak_bytes
from benchmarks.workloads import floats
from rushlight.graph import recompute
from rushlight.utils.checkpoint import checkpoint

nn = torch.nn


class HandWrittenNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x):
        centred = x - x.mean(-1, keepdim=True)
        return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt() * self.weight + self.bias


def gelu(x):
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


class HandWrittenBlock(nn.Module):
    def __init__(self, width, heads=4):
        super().__init__()
        self.heads, self.first_norm, self.second_norm = heads, HandWrittenNorm(width), HandWrittenNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        parts = self.qkv(self.first_norm(x)).chunk(3, -1)
        qkv = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        x = x + self.out(nn.functional.scaled_dot_product_attention(*qkv, is_causal=True).transpose(1, 2).flatten(-2))
        return x + self.down(gelu(self.up(self.second_norm(x))))


def saved_bytes(function, *arguments):
    """The size of the distinct storages that the saved-tensor hooks are given, parameters included."""
    storages = set()
    with torch.autograd.graph.saved_tensors_hooks(lambda each: storages.add(each.untyped_storage()), lambda _: None):
        function(*arguments)
    return sum(each.nbytes() for each in storages)


def compare(shape, rounds):
    block, x, upstream = HandWrittenBlock(shape[-1]), floats(torch, *shape, grad=True), floats(torch, *shape, seed=1)
    leaves = [x, *block.parameters()]

    def step_of(function):
        return lambda: torch.autograd.grad(function(x), leaves, upstream)

    plain, recomputed, checkpointed = step_of(block), recompute(block), step_of(lambda x: checkpoint(block, x))
    torch.testing.assert_close(step_of(recomputed)(), plain())
    before, after = saved_bytes(block, x), saved_bytes(recomputed, x)
    seconds, _, ratio = medians([(one_turn(plain), one_turn(step_of(recomputed))) for _ in range(rounds)])
    *_, of_checkpoint = medians([(one_turn(plain), one_turn(checkpointed)) for _ in range(rounds)])
    print(
        f"{'x'.join(map(str, shape)):16}{before / 1e6:10.1f}{after / before:12.2f}{seconds * 1e3:10.1f}{ratio:12.2f}"
        f"{of_checkpoint:12.2f}",
        flush=True,
    )


def added_bytes(way):
    """What a step of eight blocks adds to the peak of a new process, after one on a single row."""
    model = nn.Sequential(*(HandWrittenBlock(128) for _ in range(8)))
    model = recompute(model) if way == "recompute" else model
    model(floats(torch, 1, 1, 128)).sum().backward()
    before = peak_bytes()
    model(floats(torch, 32, 64, 128)).sum().backward()
    return peak_bytes() - before


def report(rounds, shapes=((8, 64, 64), (8, 128, 256), (4, 256, 512))):
    print(f"\n{'recomputation':16}{'MB saved':>10}{'recompute':>12}{'ms':>10}{'recompute':>12}{'checkpoint':>12}")
    for shape in shapes:
        compare(shape, rounds)
    plain, recomputed = (
        int(subprocess.check_output([sys.executable, "-m", __name__, way])) for way in ("", "recompute")
    )
    print(f"peak MB of eight blocks on 32x64x128: plainly {plain / 1e6:.0f}, recomputed {recomputed / 1e6:.0f}")


if __name__ == "__main__":
    print(added_bytes(sys.argv[1]))
