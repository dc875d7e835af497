import copy
import inspect
import pickle
from collections import OrderedDict

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse


def model(t):
    nn = t.nn

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(7, 6, padding_idx=-1)
            self.layers = nn.ModuleList([*(nn.Linear(6, 6) for _ in range(2)), nn.LayerNorm(6), nn.GELU("tanh")])
            self.more = nn.ModuleDict({"drop": nn.Dropout(0.25), "same": nn.Identity(3)})
            self.head = nn.Sequential(OrderedDict(relu=nn.ReLU(), out=nn.Linear(6, 7, bias=False)))
            self.head.out.weight = self.table.weight
            self.register_buffer("count", t.zeros((), dtype=t.int64))
            self.register_buffer("scratch", t.ones(1), persistent=False)

        def forward(self, tokens):
            x = self.table(tokens)
            for layer in [*self.layers, *self.more.values()]:
                x = layer(x)
            return self.head(x)

    return Model()


def test_initial_values_names_and_printed_form():
    def program(t):
        made = model(t)
        names = [
            [name for name, _ in each] for each in (made.named_parameters(), made.named_buffers(), made.named_modules())
        ]
        return repr(made), names, list(made.state_dict().items()), repr(made.layers[1:]), repr(made.head[-1:])

    agree(program, slack=0.01)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("AdamW", {"lr": 0.05, "weight_decay": 0.1}),
        ("AdamW", {"amsgrad": True, "maximize": True, "betas": (0.5, 0.6)}),
        ("Adam", {"lr": 0.05, "weight_decay": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.5, "dampening": 0.2}),
    ],
)
def test_training_with_clipping_and_a_restored_optimizer(name, options):
    def program(t):
        made, history = model(t).double(), []
        optimizer = getattr(t.optim, name)(made.parameters(), **options)
        for step in range(6):
            tokens = t.randint(7, (3, 5))
            optimizer.zero_grad(set_to_none=step % 2 == 0)
            loss = t.nn.CrossEntropyLoss(ignore_index=1)(made(tokens).transpose(1, 2), tokens.flip(1))
            loss.backward()
            history += [loss, t.nn.utils.clip_grad_norm_(made.parameters(), 0.5)]
            t.nn.utils.clip_grad_value_(made.parameters(), 0.1)
            optimizer.step()
            if step == 2:
                state, optimizer = optimizer.state_dict(), getattr(t.optim, name)(made.parameters())
                optimizer.load_state_dict(state)
        state = optimizer.state_dict()
        return history, list(made.parameters()), list(state["state"][0].items()), state["param_groups"], repr(optimizer)

    agree(program, slack=50)  # the initial values are float32 normals, which agree to an ulp


def test_modes_hooks_conversions_and_containers():
    def program(t):
        made, tokens, seen = model(t).eval(), t.tensor([1, 2]), []
        made.head.register_forward_pre_hook(lambda module, args: args[0] * 2)
        with made.head.register_forward_hook(lambda module, args, output: seen.append(output) or output + 1):
            hooked = made(tokens)
        made.layers.insert(1, t.nn.Tanh()), made.layers.pop(0), made.head.append(t.nn.Softmax(-1))
        made.apply(lambda module: seen.append(type(module).__name__))
        weight = made.table.weight
        made.to(t.float64).requires_grad_(False)
        return hooked, made(tokens), seen, made.table.weight is weight, made.count.dtype, made.scratch.dtype

    agree(program)


def test_state_round_trips_and_a_bad_one_changes_nothing():
    source, target = model(rl), model(rl)
    assert repr(target.load_state_dict(source.state_dict())) == "<All keys matched successfully>"
    for copied in (target, copy.deepcopy(source)):
        rl.testing.assert_close(copied.state_dict(), source.state_dict())
        assert copied.head.out.weight is copied.table.weight
    rl.testing.assert_close(pickle.loads(pickle.dumps(source.layers)).state_dict(), source.layers.state_dict())
    with pytest.raises(RuntimeError, match="size mismatch for count"):
        target.load_state_dict({**model(rl).state_dict(), "count": rl.ones(2)})
    rl.testing.assert_close(target.state_dict(), source.state_dict())
    assert target.load_state_dict({"extra": 1}, strict=False).unexpected_keys == ["extra"]


def test_misuse_is_refused():
    both_refuse(lambda t: setattr(t.nn.Linear(1, 1), "weight", t.ones(1)))
    both_refuse(lambda t: t.nn.Module()(1))
    both_refuse(lambda t: t.nn.Sequential(len))
    both_refuse(lambda t: t.nn.ModuleList()[0])
    both_refuse(lambda t: t.nn.Dropout(1.5))
    both_refuse(lambda t: t.nn.Linear(1, 1).to(t.int64))
    both_refuse(lambda t: t.optim.AdamW([]))
    both_refuse(lambda t: t.optim.AdamW([t.ones(1, requires_grad=True)], lr=-1))
    both_refuse(lambda t: t.optim.SGD([t.ones(1, requires_grad=True) * 2]))


def test_a_seven_billion_parameter_model_takes_no_memory_on_the_meta_device():
    nn = rl.nn
    with rl.device("meta"):
        blocks = [
            nn.Sequential(nn.LayerNorm(4096), nn.Linear(4096, 27000), nn.GELU(), nn.Linear(27000, 4096))
            for _ in range(32)
        ]
        big = nn.Sequential(nn.Embedding(32000, 4096), *blocks)
        output = big(rl.zeros(2, 2048, dtype=rl.int64))
    output.sum().backward()
    assert sum(each.numel() for each in big.parameters()) > 7e9
    assert (output.shape, big[1][1].weight.grad.is_meta, rl.ones(1).is_cpu) == ((2, 2048, 4096), True, True)
    with pytest.raises(RuntimeError, match="one device"):
        output + rl.ones(4096)
    with pytest.raises(RuntimeError):
        output.cpu()


def test_parameter_containers_and_members_by_name():
    def program(t):
        nn, made = t.nn, model(t)
        made.listed = nn.ParameterList([nn.Parameter(t.ones(2, 3)), t.zeros(1)]).append("text")
        made.keyed = nn.ParameterDict({"b": t.ones(1), "a": t.zeros(2)})
        found = [made.get_parameter("keyed.a"), made.get_buffer("count"), made.listed[:2][-1], made.keyed.get("b")]
        repeated = 2 * made.head
        return repr(made), list(made.state_dict()), found, repr(made.layers[t.tensor(2)]), repr(repeated)

    agree(program)
    with pytest.raises(AttributeError, match="count"):
        model(rl).get_parameter("count")
    both_refuse(lambda t: t.nn.LayerNorm(3.5))


def test_hooks_in_order_and_with_keywords():
    def program(t):
        layer = t.nn.Identity()
        layer.register_forward_pre_hook(lambda _, args, kwargs: (args, {"input": kwargs["x"]}), with_kwargs=True)
        layer.register_forward_hook(lambda _, args, kwargs, out: out + kwargs["input"], with_kwargs=True)
        layer.register_forward_hook(lambda _, args, out: out * 3, prepend=True)
        return layer(x=t.ones(1))

    agree(program)


def test_a_model_made_on_the_meta_device_takes_real_state():
    def program(t):
        state = t.nn.Linear(2, 2).double().state_dict()
        assigned, copied = (t.nn.Linear(2, 2, device="meta") for _ in range(2))
        assigned.load_state_dict(state, assign=True)
        copied.to_empty(device="cpu").type(t.float64).load_state_dict(state)
        return repr(assigned.weight), assigned.bias.data_ptr() == state["bias"].data_ptr(), copied.weight

    agree(program, slack=50)
    both_refuse(lambda t: t.nn.Linear(1, 1).load_state_dict([]))


@pytest.mark.filterwarnings("ignore:Using backward")
@pytest.mark.parametrize("create_graph", [False, True])
def test_gradients_stay_the_same_objects_when_zeroed_or_converted(create_graph):
    def program(t):
        layer = t.nn.Linear(2, 2)
        layer.bias.square().sum().backward(create_graph=create_graph)
        grad = layer.bias.grad
        layer.zero_grad(set_to_none=False)
        t.optim.AdamW(layer.parameters()).zero_grad(set_to_none=False)
        return layer.double().bias.grad is grad, grad, grad.requires_grad

    agree(program)


def test_adamw_takes_names_tensor_rates_and_older_checkpoints():
    def program(t):
        layer = t.nn.Linear(2, 2)
        layer.bias.grad = t.ones(2)
        old = t.optim.Adam(layer.parameters(), t.tensor([0.1]), weight_decay=1)
        old.step()
        state = old.state_dict()
        state["state"][1]["step"] = 1
        del state["param_groups"][0]["amsgrad"]
        new = t.optim.AdamW(layer.named_parameters())
        new.load_state_dict(state)
        new.step()
        return layer.bias, new.param_groups[0]["param_names"], list(inspect.signature(t.optim.AdamW).parameters)

    agree(program)
    both_refuse(lambda t: t.optim.AdamW([t.ones(1), ("named", t.ones(1))]))
    both_refuse(lambda t: t.optim.AdamW([{"params": []}, t.ones(1)]))
