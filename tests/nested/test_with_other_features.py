"""Ragged batches where they meet checkpoints, subclasses, devices, NumPy and `functionalize`."""

import io

import numpy as np
import pytest
import scipy.special

import rushlight as rl
from rushlight.utils._python_dispatch import TorchDispatchMode


@pytest.fixture
def batch(nest):
    return nest(rl.arange(1.0, 25).view(6, 4).split([3, 1, 2]))


def test_rows_that_lie_unevenly_are_saved(batch):
    file = io.BytesIO()
    rl.save(batch[:, 0], file)
    file.seek(0)
    assert rl.load(file).tolist() == batch[:, 0].tolist()


@pytest.mark.parametrize(
    "other", [2.0, np.arange(1.0, 5), rl.arange(1.0, 4).view(3, 1, 1)], ids=["number", "row", "each"]
)
def test_a_ufunc_that_runs_in_numpy(batch, other):
    result = scipy.special.gammainc(other, batch)
    assert result.shape == batch.shape
    for index, component in enumerate(batch):
        own = other[index].numpy() if isinstance(other, rl.Tensor) else other
        np.testing.assert_array_equal(result[index], scipy.special.gammainc(own, component.numpy()))


def test_several_results_from_numpy_refuse_a_gradient(batch):
    sine, cosine = scipy.special.fresnel(batch.detach().requires_grad_())
    np.testing.assert_array_equal(cosine[2].detach(), scipy.special.fresnel(batch[2].numpy())[1])
    with pytest.raises(NotImplementedError, match="fresnel"):
        sine.sum().backward()


def test_a_subclass_prints_its_name(batch):
    class Tagged(rl.Tensor):
        pass

    assert repr(Tagged(batch)) == f"Tagged({batch!r})"


def test_a_list_indexes_whatever_the_default_device(batch):
    dense = rl.arange(3)
    with rl.device("meta"):
        dense[[1]] = 7
        assert dense[[1, 0]].tolist() == [7, 0]
        assert batch[[2, 0]].tolist() == [batch[2].tolist(), batch[0].tolist()]


class RefusesWrites(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        assert not func.schema.is_mutable
        return func(*args, **(kwargs or {}))


VIEWS = {
    "component": lambda x: x[1],
    "components": lambda x: x[1:],
    "chunk of the batch": lambda x: x.chunk(2)[0],
    "first rows": lambda x: x[:, 0],
    "later rows": lambda x: x[:, 1:],
    "column": lambda x: x.mT[:, 1],
    "columns": lambda x: x.chunk(2, -1)[1],
}


@pytest.mark.parametrize("remove", ["mutations", "mutations_and_views"])
@pytest.mark.parametrize("name", VIEWS)
def test_functionalize_follows_writes_through_views(batch, name, remove):
    def program(x):
        y = x.clone().add_(1)
        VIEWS[name](y).mul_(3)
        return y.mul_(2) + 1

    with RefusesWrites():
        result = rl.func.functionalize(program, remove=remove)(batch)
    assert result.tolist() == program(batch).tolist()
