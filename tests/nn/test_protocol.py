"""What `Module` gives every subclass: members, hooks, state and conversions."""

import collections
import contextlib
import copy
import gc
import inspect
import io
import weakref

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, both_refuse
from tests.support.processes import python

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def wrapping(t, function):
    module = t.nn.Module()
    module.forward = function
    return module


def small(t):
    return t.nn.Sequential(t.nn.Linear(2, 3), t.nn.BatchNorm1d(3))


def test_methods_have_the_same_parameters():
    def parameters(method):
        return [(each.name, each.kind, each.default) for each in inspect.signature(method).parameters.values()]

    names = [name for name in dir(rl.nn.Module) if name[0] != "_" and name not in ("forward", "call_super_init")]
    for name in [*names, "_apply", "_load_from_state_dict", "_save_to_state_dict", "_named_members"]:
        assert parameters(getattr(rl.nn.Module, name)) == parameters(getattr(torch.nn.Module, name)), name


def test_assignment_moves_a_name_between_the_registries():
    def program(t):
        nn, module, seen = t.nn, t.nn.Module(), []
        hidden = nn.Buffer(t.ones(1), persistent=False)
        values = [hidden, t.zeros(1), None, nn.Buffer(t.ones(1)), nn.Tanh(), None, nn.Parameter(), None]
        for value in values:
            module.x = value
            homes = [name for name in ("_parameters", "_buffers", "_modules") if "x" in vars(module)[name]]
            seen.append((homes, "x" in vars(module), module.x is value, list(module.state_dict()), "x" in dir(module)))
        del module.x
        module.y = 1
        module.y = nn.Tanh()
        seen.append(repr(module.y))
        return (
            seen,
            hasattr(module, "x"),
            type(hidden) is t.Tensor,
            isinstance(hidden, nn.Buffer),
            isinstance(values[1], nn.Buffer),
        )

    agree(program)


def test_a_subclass_may_use_ordinary_private_names():
    module = rl.nn.Module()
    module._store = module._registry = module._overrides = module._hooks = module._state = {}
    module.layer = rl.nn.Linear(1, 1)
    assert not any(module.load_state_dict(module.state_dict()))


def test_members_by_name_and_shared_members():
    def program(t):
        made = small(t)
        made.set_submodule("0.inner", t.nn.Tanh())
        made.set_submodule("0.inner", made[1], strict=True)
        counts = [len(list(made.modules(each))) for each in (True, False)]
        names = [[name for name, _ in made.named_buffers("top", remove_duplicate=each)] for each in (True, False)]
        return counts, names, made.get_parameter("0.inner.bias") is made[1].bias, list(made.state_dict())

    agree(program)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (ValueError, "m.set_submodule('', m)"),
        (ValueError, "m.set_submodule('a', 3)"),
        (AttributeError, "m.set_submodule('0.weight', m)"),
        (AttributeError, "m.set_submodule('a', m, strict=True)"),
        (AttributeError, "m.get_buffer('0.weight')"),
        (AttributeError, "t.nn.Linear(1, 1, False).get_parameter('bias')"),
        (AttributeError, "object.__new__(t.nn.Tanh)(1)"),
        (AttributeError, "setattr(object.__new__(t.nn.Tanh), 'a', m)"),
        (KeyError, "m.register_buffer('a.b', None)"),
        (KeyError, "m.add_module('training', m)"),
        (TypeError, "m.register_buffer(1, None)"),
        (TypeError, "setattr(m[1], 'running_mean', 1)"),
        (TypeError, "setattr(m[0], 'weight', m)"),
        (TypeError, "setattr(m, '0', t.ones(1))"),
        (TypeError, "t.nn.Tanh().to(t.ones(1).long())"),
        (RuntimeError, "m.to('cpu', copy=True)"),
        (RuntimeError, "m.register_backward_hook(print), m.register_full_backward_hook(print)"),
        (RuntimeError, "m.register_state_dict_post_hook(lambda *_: {}), m.state_dict()"),
        (AssertionError, "m.register_load_state_dict_post_hook(lambda *_: 1), m.load_state_dict(m.state_dict())"),
        (RuntimeError, "m.load_state_dict(small(t).to('meta').state_dict())"),
        (RuntimeError, "m.load_state_dict({'0.bias': 1}, strict=False)"),
        (RuntimeError, "m.load_state_dict({'0.bias': t.ones(3).long()}, strict=False, assign=True)"),
        (IndexError, "m.insert(3, m)"),
        (AssertionError, "m.insert(0, 3)"),
        (ValueError, "m + []"),
        (TypeError, "t.nn.ParameterDict()[1]"),
    ],
)
def test_misuse_is_refused(error, code):
    for t in (torch, rl):
        with pytest.raises(error):
            eval(code, {"t": t, "m": small(t), "small": small})


def test_containers_keep_their_class_and_have_all_their_operators():
    def program(t):
        nn = t.nn
        stack = type("Stack", (nn.Sequential,), {})(nn.Tanh(), nn.ReLU())
        stack *= 2
        del stack[1]
        keyed = nn.ParameterDict({"a": t.ones(1)}) | nn.ParameterDict({"b": t.zeros(1)})
        keyed.setdefault("c", t.ones(2))
        copied = keyed.copy()
        return repr(stack[1:]), keyed.popitem(), list(reversed(keyed)), repr(copied), list(keyed.fromkeys("xy"))

    agree(program)
    assert len(small(rl)[1:].append(rl.nn.Tanh())) == 2


def test_init_goes_on_to_other_bases_only_if_asked():
    class Named:
        def __init__(self, name):
            self.name = name

    agree(lambda t: type("Both", (t.nn.Module, Named), {"call_super_init": True})("given").name)


# Hooks.


def test_global_hooks_run_before_a_modules_own():
    def program(t):
        hooks, seen = t.nn.modules.module, []

        def note(label):
            return lambda module, *given: seen.append((label, type(module).__name__, len(given)))

        with contextlib.ExitStack() as stack:
            for kind in ("parameter", "buffer", "module"):
                stack.enter_context(getattr(hooks, f"register_module_{kind}_registration_hook")(note(kind)))
            stack.enter_context(hooks.register_module_buffer_registration_hook(lambda _, name, buffer: buffer + 1))
            made = small(t)
            for kind in ("forward_pre", "forward", "full_backward_pre", "full_backward"):
                getattr(made[0], f"register_{kind}_hook")(note(f"own {kind}"))
                stack.enter_context(getattr(hooks, f"register_module_{kind}_hook")(note(kind)))
            made(t.randn(4, 2, requires_grad=True)).sum().backward()
        made[1](t.randn(4, 3))
        return seen, made[1].running_var

    agree(program)


@pytest.mark.parametrize("failing", ["pre", "forward", "hook"])
def test_always_call_hooks_run_once_whatever_raises(failing):
    def program(t):
        seen = []

        def stage(label):
            return lambda *_: seen.append(label) or (1 / 0 if label == failing else None)

        module = wrapping(t, stage("forward"))
        module.register_forward_pre_hook(stage("pre"))
        for label in ("always first", "hook", "skipped", "always last"):
            module.register_forward_hook(stage(label), always_call=label.startswith("always"))
        with pytest.raises(ZeroDivisionError):
            module()
        return seen

    agree(program)


@pytest.mark.parametrize(
    "call",
    [
        lambda t, x, w: (lambda a, b, c, d: (a * w, b * 3, None, c), [x, x * 2, t.ones(2), 4]),
        lambda t, x, w: (lambda a: a * w, [t.ones(2)]),
        lambda t, x, w: (lambda a: w * 2, [x]),
        lambda t, x, w: (lambda a: a, [x * w]),
        lambda t, x, w: (lambda a: [a * w], [x]),
        lambda t, x, w: (lambda a: collections.namedtuple("Pair", "a b")(a * w, a.long()), [x]),
    ],
    ids=["several", "constant input", "unused input", "identity", "list", "named tuple"],
)
def test_full_backward_hooks_see_and_replace_gradients(call):
    def program(t):
        x, w, seen = t.randn(2, requires_grad=True), t.randn(2, requires_grad=True), []

        def scaling(factor):
            def hook(module, *grads):
                seen.append(grads)
                return tuple(grad if grad is None else grad * factor for grad in grads[0])

            return hook

        function, args = call(t, x, w)
        module = wrapping(t, function)
        module.register_full_backward_pre_hook(scaling(2))
        module.register_full_backward_hook(scaling(3))
        module.register_full_backward_hook(scaling(5), prepend=True)
        result = module(*args)
        for _ in range(2):
            (result if isinstance(result, t.Tensor) else result[0]).backward(t.randn(2), retain_graph=True)
        with t.no_grad():
            module(*args)
        return seen, x.grad, w.grad, type(result).__name__

    agree(program)


def test_backward_hooks_of_the_older_kind_second_derivatives_and_bad_results():
    def program(t, register="register_backward_hook", returned=None):
        module, x, seen = t.nn.Tanh(), t.randn(2, requires_grad=True), []
        getattr(module, register)(lambda _, *grads: seen.append(grads) or returned)
        (slope,) = t.autograd.grad(module(x).square().sum(), x, create_graph=True)
        return t.autograd.grad(slope.sum(), x), seen

    agree(program)
    agree(lambda t: program(t, "register_full_backward_hook"))
    both_refuse(lambda t: program(t, "register_full_backward_hook", ()))


def test_hooks_make_no_cycles():
    module = rl.nn.Linear(1, 1)
    module.register_full_backward_hook(lambda *_: None)
    module.register_load_state_dict_pre_hook(lambda *_: None)
    gc.disable()
    try:
        output = module(rl.ones(1, requires_grad=True))
        output.backward()
        alive = weakref.ref(module)
        del module, output
        assert alive() is None
    finally:
        gc.enable()


def test_a_new_hook_never_takes_the_key_of_an_unpickled_one():
    module = rl.nn.Identity()
    last = module.register_forward_hook(lambda _, args, out: out + 1).id
    module._forward_hooks[last + 1] = lambda _, args, out: out * 2
    with module.register_forward_hook(lambda _, args, kwargs, out: -out, with_kwargs=True):
        assert module(1) == -4
    assert (module(1), module._forward_hooks_with_kwargs) == (4, {})


# State.


def test_state_hooks_extra_state_and_overrides():
    def program(t):
        seen = []

        class Versioned(t.nn.Linear):
            _version = 3

            def get_extra_state(self):
                return {"note": 1}

            def set_extra_state(self, state):
                seen.append(state)

            def _save_to_state_dict(self, destination, prefix, keep_vars):
                super()._save_to_state_dict(destination, prefix, keep_vars)
                destination[prefix + "half"] = destination.pop(prefix + "bias") / 2

            def _load_from_state_dict(self, state, prefix, metadata, *rest):
                seen.append((list(state), prefix, metadata, copy.deepcopy(rest)))
                state[prefix + "bias"] = state.pop(prefix + "half") * 2
                super()._load_from_state_dict(state, prefix, metadata, *rest)
                seen.append(self.bias.clone())

        def rename(module, state, prefix, *_):
            state[prefix + "0.weight"] = state.pop("renamed")

        source, target = (t.nn.Sequential(Versioned(2, 2), t.nn.PReLU()) for _ in range(2))
        source[0].register_state_dict_pre_hook(lambda module, *given: seen.append(given))
        source.register_state_dict_post_hook(lambda _, state, *rest: state.update(renamed=state.pop("0.weight")))
        source._register_state_dict_hook(lambda _, state, prefix, metadata: metadata.update(more=1))
        target.register_load_state_dict_pre_hook(rename)
        target.register_load_state_dict_post_hook(lambda _, keys: keys.unexpected_keys.remove("1.stray"))
        state = source.state_dict()
        state["1.stray"] = 1
        return repr(copy.deepcopy(target).load_state_dict(state)), seen, list(state), state._metadata

    agree(program)


def test_incompatible_keys_and_older_layouts():
    def program(t):
        made, state = small(t), dict(small(t).state_dict())
        del state["1.num_batches_tracked"]
        older = made.load_state_dict(state)
        strays = dict.fromkeys(["0", "0._extra_state", "0.weight.x", "10.weight", "1.x.y"])
        keys = made.load_state_dict({**strays, "1.num_batches_tracked": t.tensor([4])}, strict=False)
        return repr(older), repr(keys), list(made.state_dict({}, "top.", True).items())

    agree(program)


def test_a_state_that_does_not_fit_changes_nothing_even_with_extra_state():
    seen = []
    made = small(rl).append(type("Noted", (rl.nn.Module,), {"set_extra_state": seen.append})())
    before = copy.deepcopy(made.state_dict())
    for assign in (False, True):
        with pytest.raises(RuntimeError, match='Unexpected key.* "stray"'):
            made.load_state_dict({**small(rl).state_dict(), "2._extra_state": 1, "stray": 1}, assign=assign)
    rl.testing.assert_close(made.state_dict(), before)
    assert not seen


@pytest.mark.parametrize(
    "code",
    [
        "to()",
        "to(t.float64, True)",
        "to('meta', t.float16)",
        "to(device='cpu', dtype=t.complex64)",
        "to(t.ones(1).double())",
        "to(tensor=t.ones(1).half(), non_blocking=True)",
        "to(memory_format=t.channels_last)",
        "to('meta').to_empty(device='cpu')",
        "to_empty(device='meta', recurse=False)",
        "type(t.DoubleTensor)",
        "bfloat16().cpu()",
        "half().float()",
        "share_memory()",
    ],
)
def test_conversions(code):
    def program(t):
        made = t.nn.Sequential(t.nn.Conv2d(2, 3, 2), t.nn.BatchNorm2d(3))
        made(t.randn(1, 2, 3, 3)).sum().backward()
        converted = eval(f"made.{code}")
        tensors = [*made.parameters(), *made.buffers(), *(each.grad for each in made.parameters())]
        return converted is made, [(each.dtype, each.device, each.stride(), each.is_shared()) for each in tensors]

    agree(program)


@pytest.mark.parametrize(("source", "target"), [(torch, rl), (rl, torch)], ids=["from PyTorch", "to PyTorch"])
def test_a_module_with_hooks_runs_in_the_other_library(source, target):
    nn = source.nn
    source.manual_seed(0)
    made = nn.Sequential(nn.utils.spectral_norm(nn.Linear(2, 3)), nn.utils.weight_norm(nn.Linear(3, 2)), small(source))
    source.save(nn.DataParallel(made.append(nn.LazyLinear(2))), file := io.BytesIO())
    moved = target.load(io.BytesIO(file.getvalue()), weights_only=False)
    moved.load_state_dict(moved.state_dict())
    outputs = []
    for t, module in ((source, made), (target, moved)):
        t.manual_seed(0)
        outputs.append(module(t.randn(4, 2)).detach().numpy())
    assert outputs[0] == pytest.approx(outputs[1], abs=1e-4)
    assert repr(moved.module) == repr(made)


def test_the_copy_of_a_parameter_has_no_gradient_and_memory_of_its_own():
    def program(t):
        made, row = t.nn.Linear(2, 2), t.randn(1, 2)
        made.first, made.again = t.nn.Parameter(row), t.nn.Parameter(row.expand(3, 2))
        made(row).sum().backward()
        made.weight.fast = made.weight * 2  # no leaf, so it could not be copied
        copied = copy.deepcopy(made)
        copied(row).sum().backward()
        copied.again.data.add_(1)
        return copied.weight.grad, hasattr(copied.weight, "fast"), list(copied.state_dict().values())

    agree(program, strides=True)


def test_the_copy_of_a_parameter_keeps_its_class_and_attributes():
    class Tagged(rl.nn.Parameter):
        def __new__(cls, tag):
            return super().__new__(cls, rl.ones(2), requires_grad=False)

        def __init__(self, tag):
            self.tags, self.itself = [tag], self

    original = Tagged("no decay")
    copied = copy.deepcopy(original)
    assert (type(copied), copied.tags, copied.requires_grad) == (Tagged, ["no decay"], False)
    assert copied.itself is copied
    assert copied.tags is not original.tags


def test_files_load_only_when_used_and_never_hide_a_function():
    script = """
import sys, rushlight as torch
torch.nn.Linear(1, 1)(torch.ones(1))
print([name for name in ("conv", "loss", "container", "_hooked_call") if f"rushlight.nn.modules.{name}" in sys.modules])
import rushlight.nn.utils.weight_norm, rushlight.nn.utils.init
print(callable(torch.nn.utils.weight_norm), torch.nn.modules.batchnorm._BatchNorm.__name__)
"""
    assert python("-c", script).stdout == "[]\nTrue _BatchNorm\n"
