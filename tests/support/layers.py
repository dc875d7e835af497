"""Drives a module with either library, so that two runs can be compared."""

from tests.support.oracle import tensors_in


def with_gradients(t, results, *sources):
    """The results, then the gradients of `sources`, modules or tensors, under random upstream gradients."""
    leaves = [each for source in sources for each in getattr(source, "parameters", lambda s=source: tensors_in(s))()]
    outputs = [each for each in tensors_in(results) if each.requires_grad]
    upstream = [t.randn(each.shape, dtype=each.dtype) for each in outputs]
    return [*tensors_in(results), *t.autograd.grad(outputs, leaves, upstream)]


def description(module):
    """What a program or a pickle can see of a new module."""
    plain = bool | int | float | str | None
    settings = [
        sorted((name, value) for name, value in vars(each).items() if isinstance(value, plain))
        for each in module.modules()
    ]
    members = [(sorted(each.__getstate__()), list(each._parameters), list(each._modules)) for each in module.modules()]
    homes = [type(each).__module__.partition(".")[2] for each in module.modules()]
    return repr(module), list(module.state_dict().items()), settings, members, homes
