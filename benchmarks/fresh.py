"""Small tensors with a new shape at every step, as in decoding, graph learning and batches of real data.

Each workload goes through thousands of shapes before it repeats one, which is more than any cache here holds.
"""

import itertools

from benchmarks.workloads import block, floats, labels, training, workload


def at_each(step, *ranges):
    """The step with the next sizes. The ranges turn at the same pace, and their lengths have no common factor."""
    sizes = zip(*map(itertools.cycle, ranges), strict=False)
    return lambda: step(*next(sizes))


def gradient(torch, function, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(function(x).square().sum(), x)[0]


@workload("fresh")
def fresh_broadcasting(torch):
    x, y = floats(torch, 128, 1), floats(torch, 128)
    return at_each(lambda rows, columns: (x[:rows] * y[:columns] + y[:columns]).sum(0), range(2, 99), range(2, 103))


@workload("fresh")
def fresh_cat(torch):
    x = floats(torch, 256, 16)
    return at_each(lambda a, b: torch.cat([x[:a], x[:1], x[:b]]).T.contiguous(), range(2, 99), range(2, 103))


@workload("fresh")
def fresh_sorting(torch):
    x = floats(torch, 64, 128)

    def step(rows, columns):
        scores = x[:rows, :columns]
        return scores.sort().values[:, 0] + scores.topk(3).values.sum(1)

    return at_each(step, range(2, 33), range(8, 109))


@workload("fresh")
def fresh_norms(torch):
    x, functional = floats(torch, 32, 8, 128), torch.nn.functional

    def norms(x):
        x = functional.batch_norm(functional.group_norm(x, 2).tanh(), None, None, training=True)
        return functional.layer_norm(x.tanh(), x.shape[-1:]).tanh()

    return at_each(lambda batch, length: gradient(torch, norms, x[:batch, :, :length]), range(2, 33), range(8, 109))


@workload("fresh")
def fresh_convolution(torch):
    x, weight, functional = floats(torch, 1, 3, 80, 80), floats(torch, 8, 3, 3, 3), torch.nn.functional

    def features(image):
        return functional.max_pool2d(functional.conv2d(image, weight, padding=1).relu(), 2)

    return at_each(lambda high, wide: gradient(torch, features, x[..., :high, :wide]), range(8, 69), range(8, 75))


@workload("fresh")
def fresh_decoding(torch):
    query, keys = floats(torch, 1, 4, 1, 16), floats(torch, 1, 4, 512, 16)

    def step(start, length):
        past = torch.cat([keys[:, :, start : start + length], query], 2)
        return torch.nn.functional.scaled_dot_product_attention(query, past, past)

    return at_each(step, range(7), range(8, 499))


@workload("fresh")
def fresh_graphs(torch):
    x, weight, ends = floats(torch, 256, 16), floats(torch, 16, 16), labels(torch, 100, 2, 1024)

    def step(nodes, edges):
        source, target = ends[:, :edges]
        return gradient(torch, lambda h: torch.zeros_like(h).index_add(0, target, (h @ weight)[source]), x[:nodes])

    return at_each(step, range(100, 197), range(200, 1000))


@workload("fresh")
def fresh_training(torch):
    torch.manual_seed(0)
    layer, x = block(torch, 64), floats(torch, 16, 64, 64)
    return training(torch, layer, at_each(lambda b, n: layer(x[:b, :n]).square().mean(), range(1, 14), range(4, 65)))
