"""What `Optimizer` gives its subclasses: groups, hooks and state dicts."""

import importlib

import pytest

import rushlight as rl
from tests.support.oracle import agree, both_refuse
from tests.support.processes import python


def base_module(t):
    return importlib.import_module(f"{t.__name__}.optim.optimizer")


def parameter(t, dtype=None):
    made = t.ones(2, dtype=dtype, requires_grad=True)
    made.grad = t.full((2,), 0.5, dtype=dtype)
    return made


def sign_descent(t):
    class SignDescent(t.optim.Optimizer):
        def __init__(self, params, lr=base_module(t).required):  # noqa: B008
            super().__init__(params, {"lr": lr})

        def __setstate__(self, state):
            super().__setstate__(state)
            self.was_restored = True

        @t.no_grad()
        def step(self, closure=None, scale=1):
            for group in self.param_groups:
                for each in group["params"]:
                    self.state[each].setdefault("history", {"grads": []})["grads"].append(each.grad.clone())
                    each.sub_(each.grad.sign(), alpha=group["lr"] * scale)
            return scale

    return SignDescent


def test_a_subclass_is_saved_and_loaded_in_the_dtype_of_its_new_parameters():
    def program(t):
        old, new = (sign_descent(t)([parameter(t, dtype)], lr) for dtype, lr in ((t.float32, 0.25), (t.float64, 1)))
        old.step()
        old.state["shared"] = 3
        new.load_state_dict(old.state_dict())
        new.step()
        state = new.state_dict()["state"]
        return state[0]["history"]["grads"], state["shared"], new.param_groups[0]["params"], new.was_restored, repr(new)

    agree(program)
    both_refuse(lambda t: sign_descent(t)([parameter(t)]))
    both_refuse(lambda t: t.optim.Optimizer([parameter(t)], {}).step())


def test_step_hooks_in_order():
    def program(t):
        optimizer, calls = sign_descent(t)([parameter(t)], 0.25), []

        def note(name):
            return lambda stepped, args, kwargs: calls.append((name, stepped is args[0], len(args), dict(kwargs)))

        with (
            base_module(t).register_optimizer_step_post_hook(note("after any")),
            optimizer.register_step_post_hook(note("after")),
            optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"scale": 2})),
            optimizer.register_step_pre_hook(note("before")),
            base_module(t).register_optimizer_step_pre_hook(note("before any")),
        ):
            hooked = optimizer.step(None)
        return calls, hooked, optimizer.step(), optimizer.param_groups[0]["params"]

    agree(program)


def test_step_hooks_run_once_around_a_step_that_calls_its_parents():
    class Clipped(rl.optim.SGD):
        def step(self):
            calls.append("clip")
            super().step()

    optimizer, calls = Clipped([parameter(rl)]), []
    with optimizer.register_step_pre_hook(lambda *_: "neither None nor a pair"), pytest.raises(RuntimeError):
        optimizer.step()
    optimizer.register_step_pre_hook(lambda *_: calls.append("hook"))
    optimizer.step()
    assert calls == ["hook", "clip"]


def test_a_subclass_that_only_wraps_another_optimizer():
    def program(t):
        class Wrapper(t.optim.Optimizer):
            def __init__(self, inner):
                self.inner, self.param_groups, self.defaults = inner, inner.param_groups, inner.defaults

            def step(self, closure=None):
                self.inner.step(closure)

        wrapper = Wrapper(t.optim.SGD([parameter(t)], 1.0))
        scheduler = t.optim.lr_scheduler.ExponentialLR(wrapper, 0.5)
        for _ in range(2):
            wrapper.step()
            scheduler.step()
        return wrapper.param_groups[0]["params"]

    agree(program)


def test_state_dict_hooks_in_order():
    def program(t):
        optimizer, calls = t.optim.SGD([parameter(t)]), []
        for name, prepend in (("first", False), ("second", False), ("prepended", True)):
            optimizer.register_state_dict_pre_hook(lambda _, name=name: calls.append(f"save {name}"), prepend)
            optimizer.register_state_dict_post_hook(lambda _, state, name=name: {**state, name: 1}, prepend)
            optimizer.register_load_state_dict_pre_hook(
                lambda _, state, name=name: calls.append(list(state)) or state.__delitem__(name), prepend
            )
            optimizer.register_load_state_dict_post_hook(lambda _, name=name: calls.append(f"load {name}"), prepend)
        state = optimizer.state_dict()
        optimizer.load_state_dict(state)
        return calls, list(state)

    agree(program)


def test_loading_shares_nothing_with_the_state_dict():
    old, new = (rl.optim.Adam([parameter(rl)], rl.tensor(0.5)) for _ in range(2))
    old.step()
    before = repr(old.state_dict())
    new.load_state_dict(old.state_dict())
    new.step()
    new.param_groups[0]["lr"].zero_()
    assert repr(old.state_dict()) == before


def test_a_state_dict_that_does_not_fit_changes_nothing():
    optimizer = rl.optim.Adam([parameter(rl)])
    optimizer.step()
    before = repr(optimizer.state_dict())
    with pytest.raises(ValueError, match=r"\[1\], but got \[2\]"):
        optimizer.load_state_dict(rl.optim.Adam([parameter(rl), parameter(rl)]).state_dict())
    assert repr(optimizer.state_dict()) == before


def test_a_checkpoint_that_counts_in_python_numbers():
    def program(t):
        optimizer = t.optim.NAdam([parameter(t)])
        optimizer.step()
        state = optimizer.state_dict()
        state["state"][0].update(step=4, mu_product=0.25)
        optimizer.load_state_dict(state)
        optimizer.step()
        return list(optimizer.state_dict()["state"][0].items()), optimizer.param_groups[0]["params"]

    agree(program)


def test_bad_groups_are_refused():
    both_refuse(lambda t: t.optim.SGD(t.ones(2)))
    both_refuse(lambda t: t.optim.SGD([1.0]))
    both_refuse(lambda t: t.optim.SGD([{"params": {t.ones(2)}}]))
    both_refuse(lambda t: t.optim.SGD([{"params": [shared := t.ones(2)]}, {"params": shared}]))
    both_refuse(lambda t: t.optim.SGD([("named", t.ones(2))]).add_param_group({"params": [t.ones(2)]}))
    with pytest.warns(UserWarning, match="duplicate parameters"):
        rl.optim.SGD([rl.ones(2)] * 2)


def test_only_the_optimizer_that_is_asked_for_is_loaded():
    script = "import sys, rushlight; rushlight.optim.SGD; print(*sys.modules)"
    loaded = {name.rpartition(".")[2] for name in python("-c", script).stdout.split() if "rushlight.optim." in name}
    assert loaded == {"optimizer", "_elementwise", "sgd"}
    with pytest.raises(AttributeError, match=r"rushlight\.optim.*'Adamant'"):
        _ = rl.optim.Adamant
