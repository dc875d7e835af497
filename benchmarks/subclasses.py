"""What a subclass costs: one small add on each kind of tensor, beside the same in PyTorch."""

from benchmarks.workloads import floats, workload


def adding(torch, convert):
    a, b = convert(floats(torch, 8, 8)), convert(floats(torch, 8, 8, seed=1))
    return lambda: a + b


@workload("subclasses")
def add_plain(torch):
    return adding(torch, lambda tensor: tensor)


@workload("subclasses")
def add_parameter(torch):
    return adding(torch, lambda tensor: torch.nn.Parameter(tensor, requires_grad=False))


@workload("subclasses")
def add_subclass(torch):
    class Bare(torch.Tensor):
        pass

    return adding(torch, lambda tensor: tensor.as_subclass(Bare))


@workload("subclasses")
def add_with_state(torch):
    """Each library carries an attribute by the cheapest hook that it has."""

    class Labelled(torch.Tensor):
        label = "metres"

        if hasattr(torch.Tensor, "__tensor_wrap__"):

            def __tensor_wrap__(self, result, context=None):
                wrapped = super().__tensor_wrap__(result, context)
                wrapped.label = self.label
                return wrapped

        else:

            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                result = super().__torch_function__(func, types, args, kwargs)
                if isinstance(result, cls):
                    result.label = args[0].label
                return result

    return adding(torch, lambda tensor: tensor.as_subclass(Labelled))
