"""What is timed. Each workload takes the library, and returns one step as a function of no arguments.

Where there are several ways to do the job, it returns a list of them, and the fastest counts.
"""

from functools import partial

import numpy as np

WORKLOADS = {}
ON_NUMPY = []
TOLERANCES = {}  # how far the two results may differ, relative to their norm


def workload(group, name=None, on_numpy=False, tolerance=1e-3):
    def register(build):
        WORKLOADS[name or build.__name__] = (group, build)
        TOLERANCES[name or build.__name__] = tolerance
        ON_NUMPY.extend([name or build.__name__] * on_numpy)
        return build

    return register


def floats(torch, *shape, seed=0, grad=False):
    values = np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)
    return values if torch is np else torch.tensor(values, requires_grad=grad)


def seeded(torch, layer):
    for seed, parameter in enumerate(layer.parameters()):
        parameter.data = floats(torch, *parameter.shape, seed=seed) * 0.1
    return layer


def labels(torch, classes, *shape):
    return torch.tensor(np.random.default_rng(classes).integers(0, classes, shape))


def with_backward(torch, function, *shapes):
    inputs = [floats(torch, *shape, seed=seed, grad=True) for seed, shape in enumerate(shapes)]
    upstream = floats(torch, *function(*inputs).shape, seed=9)
    return lambda: torch.autograd.grad(function(*inputs), inputs, upstream)[0]


def training(torch, model, loss):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def step():
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        return value

    return step


def block(torch, width, heads=4):
    """A transformer's block. It takes a dense or a ragged batch, and the function that attends."""
    nn = torch.nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
            self.out = nn.Linear(width, width)
            self.mlp = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            )

        def forward(self, x, attend=nn.functional.scaled_dot_product_attention, **options):
            qkv = (part.unflatten(-1, (heads, width // heads)).transpose(1, 2) for part in self.qkv(x).chunk(3, -1))
            x = x + self.out(attend(*qkv, **options).transpose(1, 2).flatten(-2))
            return x + self.mlp(x)

    return Block()


def sentence_lengths(count, seed=0):
    """About 20, with a long tail."""
    return np.random.default_rng([count, seed]).lognormal(np.log(20), 0.7, count).astype(int).clip(2, 256).tolist()


# Small tensors: the cost of one call.


@workload("overhead", on_numpy=True)
def add(torch):
    a, b = floats(torch, 8, 8), floats(torch, 8, 8, seed=1)
    return lambda: a + b


@workload("overhead")
def scale_with_grad(torch):
    a = floats(torch, 8, 8, grad=True)
    return lambda: a * 2.0


@workload("overhead")
def views(torch):
    a = floats(torch, 8, 8)
    return lambda: a.view(2, -1).transpose(0, 1).unsqueeze(0)[0, 2:6]


@workload("overhead")
def write_through_view(torch):
    factors = floats(torch, 8)

    def scale_rows(a):
        result = a.clone()
        for row in range(8):
            result[row].mul_(factors)
        return result

    return with_backward(torch, scale_rows, (8, 8))


@workload("overhead")
def chain(torch):
    b = floats(torch, 8, 8, seed=1)

    def iterate(y):
        for _ in range(20):
            y = (y * b + b).tanh() + y
        return y

    return with_backward(torch, iterate, (8, 8))


@workload("overhead")
def tiny_mlp(torch):
    nn = torch.nn
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4))
    x, y = floats(torch, 32, 16), labels(torch, 4, 32)
    return training(torch, model, lambda: nn.functional.cross_entropy(model(x), y))


# Matrix products, as rows x depth x columns. These also run on NumPy, whose BLAS is the other choice of engine.


def product(rows, depth, columns):
    def build(torch):
        a, b = floats(torch, rows, depth), floats(torch, columns, depth, seed=1)
        return lambda: a @ b.T

    return build


for sizes in [(32, 64, 64), (1, 1024, 1024), (2048, 128, 512), (1536, 384, 1536), (1024, 1024, 1024)]:
    workload("products", "x".join(map(str, sizes)), on_numpy=True)(product(*sizes))


# Large tensors: one kernel, forward and backward.


@workload("kernels", on_numpy=True)
def broadcast_mul(torch):
    a, b = floats(torch, 2048, 1000), floats(torch, 1000)
    return lambda: a * b


@workload("kernels")
def permuted_copy(torch):
    x = floats(torch, 32, 64, 32, 32)
    return lambda: x.permute(0, 2, 3, 1).contiguous()


@workload("kernels")
def reductions(torch):
    x = floats(torch, 2048, 1000)
    return lambda: x.sum(0) + (x.var(1) + x.amax(1) + x.argmax(1)).mean()


@workload("kernels")
def conv2d(torch):
    return with_backward(torch, partial(torch.nn.functional.conv2d, padding=1), (16, 32, 28, 28), (64, 32, 3, 3))


@workload("kernels")
def linear(torch):
    return with_backward(torch, torch.nn.functional.linear, (700, 384), (1536, 384), (1536,))


@workload("kernels")
def gelu(torch):
    return with_backward(torch, torch.nn.functional.gelu, (2048, 1000))


@workload("kernels")
def softmax(torch):
    return with_backward(torch, lambda x: x.softmax(-1), (2048, 1000))


@workload("kernels")
def layer_norm(torch):
    normalise = torch.nn.functional.layer_norm
    return with_backward(torch, lambda x, *affine: normalise(x, (384,), *affine), (4096, 384), (384,), (384,))


@workload("kernels")
def cross_entropy(torch):
    targets = labels(torch, 8000, 512)
    return with_backward(torch, lambda x: torch.nn.functional.cross_entropy(x, targets, reduction="none"), (512, 8000))


@workload("kernels")
def attention(torch):
    attend = torch.nn.functional.scaled_dot_product_attention
    return with_backward(torch, lambda *qkv: attend(*qkv, is_causal=True), *[(4, 6, 384, 64)] * 3)


@workload("kernels")
def adamw(torch):
    parameter = floats(torch, 4_000_000, grad=True)
    parameter.grad = floats(torch, 4_000_000, seed=1)
    optimizer = torch.optim.AdamW([parameter], fused=True)
    return lambda: optimizer.step() or parameter


# Whole models. `scale` multiplies the batch.


@workload("models")
def gpt_training(torch, scale=1, width=128, vocabulary=96):
    nn = torch.nn
    torch.manual_seed(0)
    embedding, blocks = nn.Embedding(vocabulary, width), [block(torch, width) for _ in range(4)]
    head, tokens = nn.Linear(width, vocabulary), labels(torch, vocabulary, 16 * scale, 129)

    def loss():
        x = embedding(tokens[:, :-1])
        for layer in blocks:
            x = layer(x, is_causal=True)
        return nn.functional.cross_entropy(head(x).flatten(0, 1), tokens[:, 1:].flatten())

    return training(torch, nn.ModuleList([embedding, *blocks, head]), loss)


@workload("models")
def gpt_decoding(torch, scale=1, width=256, steps=32):
    torch.manual_seed(0)
    blocks, inputs = [block(torch, width) for _ in range(4)], floats(torch, scale, steps, width)
    cache = torch.zeros(4, 2, scale, 4, steps, width // 4)

    def attend(query, key, value, past, end):
        past[0, :, :, end - 1 : end], past[1, :, :, end - 1 : end] = key, value
        return torch.nn.functional.scaled_dot_product_attention(query, past[0, :, :, :end], past[1, :, :, :end])

    @torch.inference_mode()
    def step():
        for end in range(1, steps + 1):
            x = inputs[:, end - 1 : end]
            for layer, past in zip(blocks, cache, strict=True):
                x = layer(x, attend, past=past, end=end)
        return x

    return step


@workload("models")
def cnn_training(torch, scale=1):
    nn = torch.nn
    torch.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.BatchNorm2d(32), nn.ReLU(inplace=True), nn.Conv2d(32, 64, 3), nn.ReLU()),
        *(nn.MaxPool2d(2), nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    x, y = floats(torch, 64 * scale, 1, 28, 28), labels(torch, 10, 64 * scale)
    return training(torch, model, lambda: nn.functional.cross_entropy(model(x), y))


@workload("models")
def lstm_training(torch, scale=1, width=200):
    torch.manual_seed(0)
    model, x = torch.nn.LSTM(width, width, 2), floats(torch, 35, 20 * scale, width)
    return training(torch, model, lambda: model(x)[0].square().mean())


# A block and a sum, on sequences of unequal length. PyTorch gets the best of a loop, padding and its nested tensors.


def ragged_ways(torch, count, width, trains):
    torch.manual_seed(0)
    layer, lengths = block(torch, width), sentence_lengths(count)
    sequences = [floats(torch, length, width, seed=seed) for seed, length in enumerate(lengths)]
    batch = torch.nested.nested_tensor(sequences, layout=torch.jagged)
    dense, is_real = batch.to_padded_tensor(0.0), torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]

    def ragged():
        return layer(batch).sum(1)

    def looped():
        return torch.cat([layer(sequence[None]).sum(1) for sequence in sequences])

    def padded():
        return (layer(dense, attn_mask=is_real[:, None, None]) * is_real[..., None]).sum(1)

    def ragged_with_copies():  # PyTorch's attention refuses a chunk of a nested tensor
        attend = torch.nn.functional.scaled_dot_product_attention
        return layer(batch, lambda *qkv: attend(*(x.transpose(1, 2).contiguous().transpose(1, 2) for x in qkv))).sum(1)

    def step(forward):
        with torch.set_grad_enabled(trains):
            pooled = forward()
        return torch.autograd.grad(pooled.square().mean(), list(layer.parameters()))[0] if trains else pooled

    if torch.__name__ == "rushlight":
        ways = [ragged]
    else:  # its sum along a ragged dimension has no gradient
        ways = [looped, padded] if trains else [looped, padded, ragged_with_copies]
    return [partial(step, way) for way in ways]


@workload("ragged")
def ragged_inference(torch, count=128, width=128):
    return ragged_ways(torch, count, width, trains=False)


@workload("ragged")
def ragged_training(torch, count=128, width=128):
    return ragged_ways(torch, count, width, trains=True)
