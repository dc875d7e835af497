"""`functional_call`, against PyTorch's."""

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse


def make_model(t):
    model = t.nn.Sequential(t.nn.Linear(2, 2), t.nn.BatchNorm1d(2), t.nn.Linear(2, 2))
    model[2].weight = model[0].weight
    return model


@pytest.mark.parametrize("tie_weights", [False, True])
def test_a_module_is_a_function_of_what_is_given_and_is_left_as_it_was(tie_weights):
    def program(t):
        model, x, buffers = make_model(t), t.randn(3, 2), {"1.running_mean": t.ones(2)}

        def loss(parameters):
            return t.func.functional_call(model, (parameters, buffers), x, tie_weights=tie_weights).square().sum()

        weight = t.randn(2, 2, requires_grad=True)
        grads = t.autograd.grad(loss({"0.weight": weight}), weight)
        model.eval()
        return (
            grads,
            t.func.grad(loss)({"2.bias": t.ones(2)})["2.bias"],
            buffers["1.running_mean"],
            list(model.state_dict().items()),
        )

    agree(program, slack=10)


def test_an_assignment_goes_to_the_dict():
    def program(t):
        class Counter(t.nn.Module):
            def forward(self, step):
                self.count = self.count + step

        counter, state = Counter(), {"count": t.ones(())}
        counter.register_buffer("count", t.zeros(()))
        t.func.functional_call(counter, state, (), {"step": 2})
        return counter.count, state["count"]

    agree(program)


@pytest.mark.parametrize(
    "arguments",
    [
        "{'0.weight': w}, x, strict=True",
        "{'0.weight': w, '2.weight': w + 1}, x",
        "({'0.weight': w}, {'0.weight': w}), x",
        "{'0.weight': 1}, x",
        "w, x",
    ],
)
def test_bad_input_is_refused(arguments):
    def program(t):
        return eval(
            f"t.func.functional_call(model, {arguments})",
            {"t": t, "model": make_model(t), "w": t.ones(2, 2), "x": t.ones(3, 2)},
        )

    both_refuse(program)


def test_a_failure_leaves_the_module_as_it_was():
    model = make_model(rl)
    before = model[0].weight
    with pytest.raises(RuntimeError, match="shapes"):
        rl.func.functional_call(model, {"0.weight": rl.ones(5, 5), "extra": rl.ones(1)}, rl.ones(3, 2))
    assert (model[0].weight is before, model[2].weight is before, hasattr(model, "extra")) == (True, True, False)
