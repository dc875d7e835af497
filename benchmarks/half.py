"""bfloat16 and float16: products whose weights do not fit in a cache, odd sizes, backward passes and autocast."""

from benchmarks.workloads import block, floats, training, workload

# The two libraries round at different steps.
half_workload = workload("half", tolerance=2e-2)


def products(torch, dtype, rows, count):
    weights = [floats(torch, 1536, 1536, seed=seed).to(dtype) for seed in range(count)]
    x = floats(torch, rows, 1536).to(dtype)
    return lambda: [torch.nn.functional.linear(x, weight) for weight in weights][-1].float()


def with_backward(torch, function, *shapes):
    inputs = [floats(torch, *shape, seed=seed).bfloat16().requires_grad_() for seed, shape in enumerate(shapes)]
    upstream = floats(torch, *function(*inputs).shape, seed=9).bfloat16()
    return lambda: torch.autograd.grad(function(*inputs), inputs, upstream)[0].float()


@half_workload
def bfloat16_one_row(torch):
    return products(torch, torch.bfloat16, 1, 24)


@half_workload
def float16_one_row(torch):
    return products(torch, torch.float16, 1, 24)


@half_workload
def bfloat16_eight_rows(torch):
    return products(torch, torch.bfloat16, 8, 24)


@half_workload
def bfloat16_many_rows(torch):
    return products(torch, torch.bfloat16, 512, 1)


@half_workload
def bfloat16_odd_linear(torch):
    return with_backward(torch, torch.nn.functional.linear, (77, 333), (251, 333), (251,))


@half_workload
def bfloat16_attention(torch):
    return with_backward(torch, torch.nn.functional.scaled_dot_product_attention, *[(2, 6, 197, 64)] * 3)


@half_workload
def bfloat16_layer_norm(torch):
    return with_backward(torch, lambda x, w: torch.nn.functional.layer_norm(x, (771,), w), (999, 771), (771,))


@half_workload
def bfloat16_pointwise(torch):
    return with_backward(torch, lambda x, y: torch.nn.functional.silu(x) * y + x, *[(999, 771)] * 2)


@half_workload
def bfloat16_convolution(torch):
    return with_backward(torch, torch.nn.functional.conv2d, (4, 32, 29, 29), (48, 32, 3, 3))


@half_workload
def autocast_training(torch):
    torch.manual_seed(0)
    layer, x = block(torch, 192), floats(torch, 4, 96, 192)
    return training(torch, layer, torch.autocast("cpu")(lambda: layer(x).square().mean()))
