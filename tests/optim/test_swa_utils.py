"""Averaged models and their schedule, against PyTorch's."""

import pytest

from tests.support.oracle import agree, both_refuse


@pytest.mark.parametrize("use_buffers", [False, True])
@pytest.mark.parametrize("kind", ["swa_avg_fn", "swa_multi_avg_fn", "ema_avg_fn", "ema_multi_avg_fn", None])
def test_an_average_follows_training(kind, use_buffers):
    def program(t):
        swa, model = t.optim.swa_utils, t.nn.Sequential(t.nn.Linear(2, 3, bias=False), t.nn.BatchNorm1d(3))
        model[1].num_batches_tracked = None if use_buffers else t.tensor(0)  # PyTorch's mean of integers can fail
        option = {kind[4:]: getattr(swa, f"get_{kind}")(*[0.7] * ("ema" in kind))} if kind else {}
        averaged = swa.AveragedModel(model, use_buffers=use_buffers, **option)
        optimizer = t.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(4):
            model(t.randn(5, 2)).backward(t.randn(5, 3))
            optimizer.step()
            averaged.update_parameters(model)
        return list(averaged.state_dict().items()), averaged.eval()(t.randn(2, 2))

    agree(program)


def test_statistics_are_measured_again():
    def program(t):
        model = t.nn.BatchNorm1d(2, momentum=0.3).eval()
        model.running_mean.fill_(9)
        t.optim.swa_utils.update_bn([(t.randn(4, 2), None), t.randn(3, 2)], model)
        return list(model.buffers()), model.momentum, model.training

    agree(program)


def make_optimizer(t):
    return t.optim.SGD([{"params": t.ones(1, requires_grad=True), "lr": lr} for lr in (0.1, 0.01)])


@pytest.mark.parametrize("arguments", [(0.05, 4), ([0.2, 0.001], 3, "linear"), (0.05, 0), (0.05, 1)], ids=str)
def test_the_schedule(arguments):
    def program(t):
        optimizer, rates = make_optimizer(t), []
        scheduler = t.optim.swa_utils.SWALR(optimizer, *arguments)
        for _ in range(7):
            rates.append(scheduler.get_last_lr())
            optimizer.step()
            scheduler.step()
        return rates, sorted(scheduler.state_dict())

    agree(program)


@pytest.mark.parametrize(
    "code",
    [
        "SWALR(optimizer, [0.1])",
        "SWALR(optimizer, 0.1, -1)",
        "SWALR(optimizer, 0.1, 1, 'step')",
        "get_ema_multi_avg_fn(2)",
        "AveragedModel(t.nn.Tanh(), None, max, max)",
    ],
)
def test_bad_input_is_refused(code):
    both_refuse(lambda t: eval(f"t.optim.swa_utils.{code}", {"t": t, "optimizer": make_optimizer(t)}))
