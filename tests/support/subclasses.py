"""Subclasses of Tensor as people write them, for either library."""

import importlib

import rushlight as rl


class A(rl.Tensor):
    pass


class B(rl.Tensor):
    pass


class C(A, B):
    pass


class Tagged(rl.Tensor):
    """It carries a list, in which each result is noted with its context."""

    def __tensor_wrap__(self, result, context=None):
        wrapped = super().__tensor_wrap__(result, context)
        wrapped.notes = self.notes
        self.notes.append(context)
        return wrapped


def tagged(tensor):
    made = tensor.as_subclass(Tagged)
    made.notes = []
    return made


def bare(tensor):
    """A leaf, where `A(tensor)` is a view."""
    return rl.Tensor._make_subclass(A, tensor)


def stateful(tensor):
    """A leaf, where `tagged(tensor)` is a view."""
    made = rl.Tensor._make_subclass(Tagged, tensor)
    made.notes = []
    return made


def wrapper_class(torch):
    tree_map_only = importlib.import_module(f"{torch.__name__}.utils._pytree").tree_map_only
    corrected = importlib.import_module(f"{torch.__name__}.utils._python_dispatch").return_and_correct_aliasing

    class Wrapper(torch.Tensor):
        @staticmethod
        def __new__(cls, inner, requires_grad=False):
            place = {"strides": inner.stride(), "storage_offset": inner.storage_offset(), "device": inner.device}
            return cls._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype, requires_grad=requires_grad, **place)

        def __init__(self, inner, requires_grad=False):
            self.inner = inner

        @classmethod
        def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
            inner_args, inner_kwargs = tree_map_only(cls, lambda each: each.inner, (args, kwargs or {}))
            results = tree_map_only(torch.Tensor, cls, func(*inner_args, **inner_kwargs))
            return corrected(func, args, kwargs or {}, results)

    Wrapper.__qualname__ = "Wrapper"
    return Wrapper


Wrapper = wrapper_class(rl)
