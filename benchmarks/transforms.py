"""`vmap`, and the derivatives that are built on it."""

import itertools

from benchmarks.workloads import floats, labels, seeded, workload


def perceptron(torch, *widths):
    layers = [each for pair in itertools.pairwise(widths) for each in (torch.nn.Linear(*pair), torch.nn.Tanh())]
    return seeded(torch, torch.nn.Sequential(*layers[:-1]))


def per_sample(torch, model, x):
    weights, y = {name: each.detach() for name, each in model.named_parameters()}, labels(torch, 10, len(x))

    def loss(weights, x, y):
        return torch.nn.functional.cross_entropy(torch.func.functional_call(model, weights, x[None]), y[None])

    return lambda: torch.vmap(torch.func.grad(loss), (None, 0, 0))(weights, x, y)["0.weight"]


@workload("vmap")
def vmap_per_sample_mlp(torch):
    return per_sample(torch, perceptron(torch, 256, 256, 10), floats(torch, 64, 256))


@workload("vmap")
def vmap_per_sample_cnn(torch):
    nn = torch.nn
    layers = nn.Conv2d(3, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 16, 3), nn.Flatten(), nn.Linear(2704, 10)
    return per_sample(torch, seeded(torch, nn.Sequential(*layers)), floats(torch, 32, 3, 32, 32))


@workload("vmap")
def vmap_laplacian_training(torch):
    model, x = perceptron(torch, 2, 32, 32, 1), floats(torch, 1024, 2)
    second = torch.vmap(torch.func.hessian(lambda point: model(point).sum()))
    return lambda: torch.autograd.grad(second(x).diagonal(0, 1, 2).sum(1).square().mean(), model[0].weight)[0]


@workload("vmap")
def vmap_training(torch):
    model, x = perceptron(torch, 256, 256, 10), floats(torch, 512, 256)
    return lambda: torch.autograd.grad(torch.vmap(model)(x).square().sum(), list(model.parameters()))[0]


@workload("vmap")
def vmap_jacobian(torch):
    model, x = perceptron(torch, 256, 512, 256).requires_grad_(False), floats(torch, 256)
    return lambda: torch.func.jacrev(model)(x)
