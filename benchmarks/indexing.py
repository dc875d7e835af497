"""Drawing, picking, scattering and sorting."""

from benchmarks.workloads import floats, labels, with_backward, workload


@workload("general")
def dropout_training(torch):
    step = with_backward(torch, lambda x: torch.nn.functional.dropout(x, 0.1), (16, 100, 384))

    def seeded():
        torch.default_generator.manual_seed(0)
        return step()

    return seeded


@workload("general")
def random_noise(torch):
    generator = torch.Generator()

    def step():
        generator.manual_seed(0)
        return torch.randn(8, 3, 150, 150, generator=generator) + torch.rand(8, 3, 150, 150, generator=generator)

    return step


@workload("general")
def message_passing(torch):
    sources, targets = labels(torch, 3000, 2, 20000)
    return with_backward(torch, lambda x: torch.zeros_like(x).index_add_(0, targets, x[sources]), (3000, 48))


@workload("general")
def gather_columns(torch):
    index = labels(torch, 1000, 500, 300)
    return with_backward(torch, lambda x: x.gather(1, index), (500, 1000))


@workload("general")
def sort_rows(torch):
    x = floats(torch, 200, 700)
    return lambda: x.sort(stable=True)[1]


@workload("general")
def sort_long(torch):
    x = floats(torch, 200_000)
    return lambda: x.sort(stable=True)[1]


@workload("general")
def top_tokens(torch):
    logits = floats(torch, 16, 50257)
    return lambda: logits.topk(40)[0]
