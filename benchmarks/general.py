"""What users bring that no one tuned for: odd sizes, float64, strides, layers written by hand, and loops."""

from benchmarks.workloads import floats, labels, training, with_backward, workload


@workload("general", on_numpy=True)
def odd_product(torch):
    a, b = floats(torch, 517, 301), floats(torch, 301, 733)
    return lambda: a @ b


@workload("general", on_numpy=True)
def small_batched_products(torch):
    a, b = floats(torch, 500, 13, 29), floats(torch, 500, 29, 21)
    return lambda: a @ b


@workload("general", on_numpy=True)
def strided_arithmetic(torch):
    a, b, column = floats(torch, 1001, 1403), floats(torch, 701, 1001), floats(torch, 1001, 1)
    return lambda: a[:, 1::2] * b.T + column


@workload("general", on_numpy=True)
def short_rows(torch):
    points, centre = floats(torch, 200_003, 3), floats(torch, 3)
    return lambda: ((points - centre) ** 2).sum(1)


@workload("general", on_numpy=True)
def elementary_functions(torch):
    x = floats(torch, 300_001)
    return lambda: torch.sin(x) * torch.log1p(abs(x)) + torch.exp(torch.cos(x)) + abs(x) ** 1.7


@workload("general", on_numpy=True)
def masks(torch):
    a, b = floats(torch, 999, 1001), floats(torch, 999, 1001, seed=1)
    return lambda: torch.where((a > 0) & (b < a), a, b)


@workload("general", on_numpy=True)
def stencil(torch):
    start = floats(torch, 402, 403)

    def step():
        u = start + 0
        for _ in range(10):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return u

    return step


@workload("general")
def float64_training(torch):
    nn = torch.nn
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(37, 201), nn.Tanh(), nn.Linear(201, 201), nn.Softplus(), nn.Linear(201, 11))
    x, y = floats(torch, 333, 37).double(), labels(torch, 11, 333)
    return training(torch, model.double(), lambda: nn.functional.cross_entropy(model(x), y))


@workload("general")
def norm_by_hand(torch):
    def normalise(x, gain):
        centred = x - x.mean(-1, keepdim=True)
        return centred * (centred.pow(2).mean(-1, keepdim=True) + 1e-5).rsqrt() * gain

    return with_backward(torch, normalise, (1531, 389), (389,))


@workload("general")
def batch_norm(torch):
    def normalise(x, *affine):
        return torch.nn.functional.batch_norm(x, None, None, *affine, training=True)

    return with_backward(torch, normalise, (31, 48, 27, 27), (48,), (48,))


@workload("general")
def group_norm(torch):
    return with_backward(
        torch, lambda x, *affine: torch.nn.functional.group_norm(x, 8, *affine), (16, 64, 31, 31), (64,), (64,)
    )


@workload("general")
def gru_training(torch):
    torch.manual_seed(0)
    model, x = torch.nn.GRU(93, 150, batch_first=True, bidirectional=True), floats(torch, 17, 41, 93)
    return training(torch, model, lambda: model(x)[0].square().mean())


@workload("general")
def steps_by_slicing(torch):
    def smooth(x):
        state = x[:, 0]
        for step in range(1, x.size(1)):
            state = (state * 0.9 + x[:, step]).tanh()
        return state

    return with_backward(torch, smooth, (32, 100, 67))


@workload("general")
def loop_over_elements(torch):
    x = floats(torch, 200)

    def step():
        y = torch.zeros(200)
        for i in range(1, 200):
            if x[i] > 0:
                y[i] = y[i - 1] * 0.5 + x[i].item()
        return y

    return step
