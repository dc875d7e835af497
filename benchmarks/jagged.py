"""Everyday jobs on ragged data, forward and backward, with new lengths at each step.

A job is written once, as `job(x, mask)`. On a padded batch `mask` hides the padding, and on a ragged one it does
nothing. PyTorch pads. `report` puts our own padding beside our ragged batches.
"""

import math

import numpy as np

from benchmarks.workloads import block, floats, seeded, workload

JOBS = {}


class NoMask:
    keys = None

    def __init__(self, lengths):
        self.lengths = lengths

    def hide(self, x, dim=1, value=0):
        return x

    def mean(self, x, dim=1):
        return self.hide(x, dim).sum(dim) / self.lengths[:, None]


class Mask(NoMask):
    def __init__(self, lengths, keep):
        self.lengths, self.keep, self.keys = lengths, keep, keep[:, None, None]

    def hide(self, x, dim=1, value=0):
        shape = [len(x), *[1] * (x.ndim - 1)]
        shape[dim] = -1
        return x.masked_fill(~self.keep.view(shape), value)


def step_of(torch, name, is_padded):
    make, count, typical, width = JOBS[name]
    forward, pool, random = make(torch), floats(torch, 8 * typical * count, width), np.random.default_rng(count)

    def step():
        lengths = torch.from_numpy(random.lognormal(math.log(typical), 0.7, count).astype(int).clip(5, 8 * typical))
        values = pool[: int(lengths.sum())].detach().requires_grad_()
        if is_padded:
            keep = torch.arange(int(lengths.max())) < lengths[:, None]
            result = forward(values.new_zeros(*keep.shape, width).index_put((keep,), values), Mask(lengths, keep))
        else:
            result = forward(torch.nested.nested_tensor_from_jagged(values, lengths=lengths), NoMask(lengths))
        return torch.autograd.grad(result.square().sum(), values)[0]

    return step


def job(count, typical, width):
    """So many components, whose lengths are log-normal about the typical one, of rows so wide."""

    def register(make):
        def ways(torch):
            return step_of(torch, make.__name__, is_padded=torch.__name__ == "torch")

        JOBS[make.__name__], ways.__name__ = (make, count, typical, width), make.__name__
        return workload("jagged")(ways)

    return register


def encoder(torch, width):
    layer = seeded(torch, block(torch, width))
    return lambda x, mask: mask.mean(layer(x, attn_mask=mask.keys))


@job(64, 20, 64)
def text_encoder(torch):
    return encoder(torch, 64)


@job(8, 20, 64)
def text_small_batch(torch):
    return encoder(torch, 64)


@job(128, 20, 64)
def text_convolution(torch):
    layer = seeded(torch, torch.nn.Conv1d(64, 64, 3, padding=1))
    return lambda x, mask: mask.hide(layer(x.mT), 2, -math.inf).amax(2)


@job(128, 20, 64)
def tagging_head(torch):
    head = seeded(torch, torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Tanh(), torch.nn.Linear(64, 17)))
    return lambda x, mask: mask.mean(head(x).log_softmax(-1))


@job(64, 20, 32)
def tagging_gru(torch):
    layer = seeded(torch, torch.nn.GRU(32, 32, batch_first=True))
    return lambda x, mask: mask.mean(layer(x)[0])


@job(64, 20, 32)
def tagging_arcs(torch):
    weight = floats(torch, 32, 32) * 0.1

    def forward(x, mask):
        scores = mask.hide(torch.einsum("bid,de,bje->bij", x, weight, x), 2, -math.inf)
        return mask.mean(scores.logsumexp(2, keepdim=True))

    return forward


@job(16, 300, 40)
def audio_front_end(torch):
    first, second = (seeded(torch, torch.nn.Conv1d(40, 40, 5, padding=2)) for _ in range(2))
    return lambda x, mask: mask.mean(second(mask.hide(first(x.mT).relu(), 2)), 2)


@job(32, 300, 16)
def audio_deltas(torch):
    def forward(x, mask):
        centred = x - mask.mean(x)[:, None]
        return mask.mean(centred.diff(dim=1, prepend=centred[:, :1]).abs() * centred)

    return forward


@job(32, 300, 16)
def audio_smoothing(torch):
    return lambda x, mask: mask.mean(torch.nn.functional.avg_pool1d(x.mT, 5, 1, 2).square(), 2)


@job(32, 100, 32)
def audio_ctc(torch):
    targets, counts = torch.arange(96).view(32, 3) % 31 + 1, torch.full((32,), 3)

    def forward(x, mask):
        scores = x.log_softmax(2)
        return torch.nn.functional.ctc_loss(
            scores if x.is_nested else scores.transpose(0, 1), targets, mask.lengths, counts
        )

    return forward


@job(64, 100, 3)
def points_net(torch):
    layers = seeded(torch, torch.nn.Sequential(torch.nn.Linear(3, 32), torch.nn.ReLU(), torch.nn.Linear(32, 64)))
    return lambda x, mask: mask.hide(layers(x), 1, -math.inf).amax(1)


@job(32, 40, 3)
def points_chamfer(torch):
    return lambda x, mask: mask.mean(mask.hide(torch.cdist(x, x.detach() * 0.5 + 1), 2, math.inf).amin(2, keepdim=True))


@job(512, 20, 16)
def recommender_top_items(torch):
    def forward(x, mask):
        best = mask.hide(x.sum(-1), 1, -math.inf).topk(4, 1).indices
        return x.gather(1, best[..., None].expand(-1, -1, 16)).sum(1)

    return forward


@job(512, 20, 32)
def recommender_history(torch):
    candidates = floats(torch, 512, 1, 32)
    return lambda x, mask: (mask.hide((x * candidates).sum(-1, keepdim=True), 1, -math.inf).softmax(1) * x).sum(1)


@job(256, 30, 4)
def recommender_ranking(torch):
    def forward(x, mask):
        order = mask.hide(x[..., 0].detach(), 1, math.inf).argsort(1)
        scores = x[..., 1:2].gather(1, order[..., None])
        return mask.mean(scores.logcumsumexp(1) - scores)

    return forward


@job(1024, 30, 4)
def rays_compositing(torch):
    def forward(x, mask):
        opacity = x[..., :1].sigmoid()
        light = torch.nn.functional.pad(1 - opacity, (0, 0, 1, 0), value=1.0)[:, :-1].cumprod(1)
        return (light * opacity * x[..., 1:]).sum(1)

    return forward


def report(rounds):
    import rushlight
    from benchmarks.race import medians, one_turn

    print(f"\n{'':22}{'our padding':>14}{'ragged':>14}{'ratio':>8}")
    ratios = []
    for name in JOBS:
        steps = [step_of(rushlight, name, is_padded) for is_padded in (True, False)]
        padded, ragged, ratio = medians([[one_turn(step) for step in steps] for _ in range(rounds)])
        print(f"{name:22}{padded * 1e6:11.1f} us{ragged * 1e6:11.1f} us{ratio:8.2f}", flush=True)
        ratios.append(ratio)
    print(f"geometric mean: {np.exp(np.log(ratios).mean()):.2f}")
