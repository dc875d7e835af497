"""Making sparse tensors, printing and saving them, and exchanging them with PyTorch and SciPy."""

import copy
import io
import pickle

import numpy as np
import pytest
import scipy.sparse
import torch

import rushlight as rl
from rushlight.serialization._errors import CorruptCheckpointError
from rushlight.testing import assert_close
from tests.support.sparse import FORMS, assert_twins, twins

pytestmark = pytest.mark.filterwarnings("ignore:.*(in beta state|invariant checks|is deprecated)")

PROGRAMS = [
    "torch.sparse_coo_tensor([[1, 0, 1], [2, 0, 2]], [3.0, 4.5, 5.0], (2, 4))",
    "torch.sparse_coo_tensor([[1, 0, 1], [2, 0, 2]], [3, 4, 5]).coalesce()",
    "torch.sparse_coo_tensor([[2, 0]], [[1.0, 2.0], [3.0, 4.0]], dtype=torch.float64, requires_grad=True)",
    "torch.sparse_coo_tensor(size=(2, 3))",
    "torch.sparse_coo_tensor([[]], [])",
    "torch.sparse_coo_tensor(torch.empty(0, 1), [7.0], ())",
    "torch.sparse_csr_tensor([0, 2, 2, 3], [0, 4, 1], [1.0, 2.0, 3.0])",
    "torch.sparse_csc_tensor([0, 1, 3], [2, 0, 1], [True, False, True], (3, 2))",
    "torch.sparse_compressed_tensor([0, 1], [1], [1j], layout=torch.sparse_csr).t()",
    "torch.sparse.FloatTensor(torch.tensor([[0, 1]]), torch.tensor([1.0, 2.0]), torch.Size([3]))",
    "torch.nn.Parameter(dense.to_sparse())",
    "dense.to_sparse(1)",
    "dense.to_sparse().t()",
    "dense.to_sparse_csr().double()",
    "dense.to_sparse_csc().to_sparse_csr()",
    "dense.to_sparse(layout=torch.sparse_csc)",
    "dense.to_sparse().sum(0)",
    "dense.to_sparse()[1]",
    "dense.to_sparse_csr().sum(0, keepdim=True)",
    "dense.to_sparse() @ dense.t().to_sparse()",
    "torch.sparse.softmax(dense.to_sparse(), 1)",
    "torch.zeros(2, 3, layout=torch.sparse_csr)",
    "torch.zeros_like(dense.to_sparse(1))",
    "torch.ones_like(dense.to_sparse(), layout=torch.strided)",
    "dense.to_sparse().new_zeros(4)",
    "dense.to_sparse().sparse_resize_((4, 5), 2, 0)",
    "dense.to_sparse().sparse_resize_and_clear_((4,), 1, 0)",
    "torch.mul(dense.to_sparse(), 2, out=torch.zeros(0, layout=torch.sparse_coo))",
    "torch.eye(1500).to_sparse()",
    "(dense.to_sparse().type(), dense.to_sparse_csr().is_sparse, dense.to_sparse_csr().is_sparse_csr)",
]


def run(library, program):
    return eval(program, {"torch": library, "dense": library.tensor([[0, 1.0, 0], [2, 0, 3]])})


@pytest.mark.parametrize("program", PROGRAMS)
def test_it_prints_as_in_pytorch(program):
    assert repr(run(rl, program)) == repr(run(torch, program))


@pytest.mark.parametrize("program", PROGRAMS[:16])
@pytest.mark.parametrize("is_zip", [True, False])
def test_checkpoints_pass_both_ways(program, is_zip):
    for writer, reader in [(rl, torch), (torch, rl)]:
        writer.save(saved := run(writer, program).detach(), file := io.BytesIO(), _use_new_zipfile_serialization=is_zip)
        loaded = reader.load(io.BytesIO(file.getvalue()))
        assert repr(loaded) == repr(saved)
        assert not loaded.is_sparse or loaded.is_coalesced() == saved.is_coalesced()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", [lambda x: x, rl.Tensor.requires_grad_, rl.nn.Parameter])
def test_copies_are_whole_and_apart(form, kind):
    x = kind(twins(form).sparse.detach())
    x.note = "kept"
    rl.save(x, file := io.BytesIO())
    text = repr(x)
    copies = [copy.deepcopy(x), pickle.loads(pickle.dumps(x)), rl.load(io.BytesIO(file.getvalue()))]
    x._values().zero_()
    assert [(repr(each), type(each), each.note, each.is_leaf) for each in copies] == [(text, type(x), "kept", True)] * 3


def test_a_module_converts_and_loads_its_sparse_buffer():
    first, second = rl.nn.Module(), rl.nn.Module()
    first.register_buffer("graph", rl.eye(3).to_sparse_csr())
    second.register_buffer("graph", rl.ones(3, 3).to_sparse_csr())
    second.double().load_state_dict(first.state_dict())
    assert_close(second.graph, rl.eye(3).double().to_sparse_csr())
    with pytest.raises(AssertionError, match="not close"):
        assert_close(second.graph, rl.ones(3, 3).double().to_sparse_csr())


WRONG = [
    ("sparse_coo_tensor([[2]], [1.0], (2,), **options)", "out of range"),
    ("sparse_coo_tensor([[-1]], [1.0], (2,), **options)", "out of range"),
    ("sparse_coo_tensor([[1, 0]], [1.0, 2.0], (2,), is_coalesced=True, **options)", "out of order"),
    ("sparse_csr_tensor([0, 2], [1, 0], [1.0, 2.0], (1, 2), **options)", "out of order"),
    ("sparse_csr_tensor([0, 3], [0, 1], [1.0, 2.0], (1, 2), **options)", "out of range"),
    ("sparse_csc_tensor([0, 1], [9], [1.0], (2, 1), **options)", "out of range"),
]


@pytest.mark.parametrize(("call", "words"), WRONG)
def test_wrong_indices_are_refused_when_given_used_or_loaded(call, words):
    with pytest.raises(RuntimeError, match=words):
        eval(f"rl.{call}", {"rl": rl, "options": {}})
    unchecked, theirs = (eval(f"m.{call}", {"m": each, "options": {"check_invariants": False}}) for each in (rl, torch))
    with pytest.raises(RuntimeError, match=words):
        unchecked.to_dense()
    torch.save(theirs, file := io.BytesIO())
    with pytest.raises(CorruptCheckpointError, match=words):
        rl.load(io.BytesIO(file.getvalue()))


def test_a_small_file_cannot_ask_for_many_indices():
    count = 10**12
    huge = torch.sparse_coo_tensor(
        torch.zeros(1, 1).long().expand(1, count), torch.ones(1).expand(count), (1,), check_invariants=False
    )
    torch.save(huge, file := io.BytesIO())
    with pytest.raises(CorruptCheckpointError, match="more indices"):
        rl.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("torch.sparse_coo_tensor([0, 1], [1.0, 2.0])", "expected indices of shape"),
        ("torch.sparse_coo_tensor([[0, 1]], [1.0])", "expected indices of shape"),
        ("torch.sparse_coo_tensor([[0]], [1.0], (2, 2))", "inconsistent"),
        ("torch.sparse_coo_tensor([[0]], [1.0], (-2,))", "negative"),
        ("torch.sparse_csr_tensor([], [], [])", "expected indices of shape"),
        ("torch.sparse_csr_tensor([0, 1], [0.5], [1.0])", "int32 or int64"),
        ("torch.sparse_csr_tensor([0, 1], [0], [1.0], (2, 2))", "inconsistent"),
        ("torch.sparse_csr_tensor([[0, 1]], [[0]], [[1.0]])", "batches"),
        ("dense[None].to_sparse_csr()", "batch"),
        ("torch.sparse_coo_tensor([[0, 0]], [1.0, 2.0]).values()", "call .coalesce"),
        ("torch.sparse_coo_tensor([[0, 0]], [1.0, 2.0]).indices()", "call .coalesce"),
        ("torch.sparse_coo_tensor([[0, 0]], [1.0, 2.0])._coalesced_(True)", "out of order"),
        ("dense.to_sparse().crow_indices()", "sparse_csr"),
        ("dense.indices()", "sparse_coo"),
        ("dense.to_sparse().numpy()", "to_dense"),
        ("dense.to_sparse().tolist()", "to_dense"),
        ("dense.to_sparse().reshape(6)", r"reshape\(\).*to_dense"),
        ("dense.to_sparse().cumsum(0)", r"cumsum\(\).*to_dense"),
        ("torch.ones(2, layout=torch.sparse_coo)", "would be dense"),
        ("dense.to_sparse_bsr((1, 1))", "sparse_bsr"),
        ("dense.to_sparse(layout=torch.sparse_bsc)", "sparse_bsc"),
        ("torch.sparse_bsr_tensor([0, 1], [0], [[[1.0]]])", "sparse_bsr"),
        ("torch.zeros(2, 2, layout=torch.sparse_bsr)", "sparse_bsr"),
    ],
)
def test_bad_input_is_named(program, words):
    with pytest.raises((RuntimeError, TypeError), match=words):
        run(rl, program)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_scipy_shares_what_it_can(format):
    matrix = scipy.sparse.random_array((30, 20), density=0.2, format=format, rng=0)
    tensor = rl.sparse.from_scipy(matrix)
    back = rl.sparse.to_scipy(tensor)
    assert (back.format, tensor.layout) == (format, getattr(rl, f"sparse_{format}"))
    for name in ["data"] if format == "coo" else ["data", "indices", "indptr"]:
        assert np.shares_memory(getattr(back, name), getattr(matrix, name))
    matrix.data *= 2
    assert_twins(tensor, rl.tensor(matrix.toarray()))
    np.testing.assert_array_equal(back.toarray(), matrix.toarray())


def test_scipys_other_forms_are_converted():
    unordered = scipy.sparse.csr_matrix(([1.0, 2.0, 3.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    for matrix in (unordered, unordered.copy().tolil(), scipy.sparse.eye_array(3), scipy.sparse.csr_array((2, 0))):
        assert_twins(rl.sparse.from_scipy(matrix), rl.tensor(matrix.toarray()))
    assert rl.sparse.to_scipy(rl.eye(2).bfloat16().to_sparse()).dtype == np.float32
