"""Arrays and buffers as people have them."""

import array
import contextlib
import mmap

import numpy as np
import pytest
import torch

import rushlight as rl
from rushlight._dispatch.table import Tag, all_operators
from rushlight.schema import Kind
from tests.support.arrays import assert_matches
from tests.support.oracle import agree, both_refuse

VALUES = np.arange(1, 13, dtype=np.float32).reshape(3, 4)


def field(*others):
    records = np.zeros(VALUES.shape, [("value", "f4"), *others])
    records["value"] = VALUES
    return records["value"]


def unaligned():
    values = np.zeros(VALUES.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(VALUES.shape)
    values[...] = VALUES
    return values


SHAREABLE = {
    "reversed": lambda: VALUES.copy()[::-1, ::-2],
    "fortran": lambda: np.asfortranarray(VALUES),
    "field": lambda: field(("other", "i4")),
    "one packed record": lambda: field(("other", "u1"))[:1, :1],
    "0-d": lambda: np.array(2.5),
    "subclass": lambda: VALUES.copy().view(np.recarray),
}
UNSHAREABLE = {
    "byte order": lambda: VALUES.astype(VALUES.dtype.newbyteorder()),
    "strides": lambda: field(("other", "u1")),
    "aligned": unaligned,
}


@pytest.fixture
def path(tmp_path):
    VALUES.tofile(tmp_path / "values")
    return tmp_path / "values"


@pytest.mark.parametrize("make", SHAREABLE.values(), ids=SHAREABLE)
def test_an_array_is_shared_where_that_is_safe(make):
    for convert in (rl.from_numpy, rl.as_tensor, rl.asarray, lambda x: rl.asarray(x, copy=False)):
        values = make()
        assert_matches(convert(values).mul_(2), np.asarray(make()) * 2)
        rl.tensor(values).zero_()
        rl.asarray(values, copy=True).zero_()
        np.testing.assert_array_equal(values, make() * 2)


@pytest.mark.parametrize("cause", UNSHAREABLE)
def test_otherwise_it_is_copied_or_the_cause_is_named(cause):
    values = UNSHAREABLE[cause]()
    for convert in (rl.tensor, rl.as_tensor, rl.asarray, lambda x: rl.tensor(list(x)), lambda x: rl.zeros(()) + x):
        assert_matches(convert(values).mul_(2), VALUES * 2)
    for share in (rl.from_numpy, lambda x: rl.asarray(x, copy=False)):
        with pytest.raises(ValueError, match=cause):
            share(values)


def test_a_mapped_file_is_shared_and_outlives_its_array(path):
    rl.from_numpy(np.memmap(path, np.float32, "r+")[::-1]).mul_(2)
    assert_matches(rl.as_tensor(np.memmap(path, np.float32, "r")) + 0, VALUES.ravel() * 2)


def test_no_operator_writes_to_a_read_only_mapping(path):
    fillers = {"Tensor": rl.ones(3, 4), "Scalar": 1, "int": 0, "SymInt": 0, "float": 0.5, "bool": False}
    count = 0
    for operator in all_operators():
        schema = operator.schema
        needed = [each for each in schema.arguments if not each.default]
        if operator.namespace != "aten" or schema.kind is not Kind.INPLACE or Tag.inplace_view in operator.tags:
            continue
        if operator._name in ("float_power_", "mvlgamma_"):  # They refuse these fillers before they write.
            continue
        if Tag.pointwise in operator.tags and all(str(each.type) in fillers for each in needed[1:]):
            tensor = rl.from_numpy(np.memmap(path, np.float32, "r", shape=(3, 4)))
            with pytest.warns(UserWarning, match="read-only"), contextlib.suppress(RuntimeError):
                operator(tensor, **{each.name: fillers[str(each.type)] for each in needed[1:]})
            count += 1
    assert count > 100
    assert np.array_equal(np.fromfile(path, np.float32), VALUES.ravel())


def stepped(tensor, optimizer):
    parameter = rl.nn.Parameter(tensor)
    parameter.grad = rl.ones(3, 4)
    optimizer([parameter], lr=1).step()


def accumulated_into(tensor):
    leaf = rl.ones(3, 4, requires_grad=True)
    leaf.grad = tensor
    leaf.sum().backward()


def moved(tensor):
    other = rl.ones(1)
    other.data = tensor
    return other


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__setitem__(0, 1),
        lambda x: x.__setitem__(x > 2, 1),
        lambda x: x.view(rl.int32).T.zero_(),
        lambda x: x.normal_(),
        lambda x: x.detach().copy_(x),
        lambda x: rl.mm(rl.eye(3), x, out=x),
        lambda x: rl.empty(0).set_(x.untyped_storage()).fill_(1),
        lambda x: moved(x).add_(1),
        lambda x: np.copyto(x, 1),
        lambda x: stepped(x, rl.optim.SGD),
        lambda x: stepped(x, rl.optim.AdamW),
        accumulated_into,
    ],
)
def test_any_other_write_moves_the_tensor_and_its_views_to_a_copy(path, write):
    tensor, twin = rl.from_numpy(np.memmap(path, np.float32, "r", shape=(3, 4))), rl.tensor(VALUES).view(3, 4)
    view = tensor[1:].t()
    with pytest.warns(UserWarning, match="read-only") as warned:
        [(rl.manual_seed(0), write(each)) for each in (tensor, twin, tensor, twin)]
    assert len(warned) == 1
    assert warned[0].filename == __file__ or "numpy" in warned[0].filename
    assert (tensor.tolist(), view.tolist()) == (twin.tolist(), twin[1:].t().tolist())
    assert np.array_equal(np.fromfile(path, np.float32), VALUES.ravel())


def test_a_read_only_tensor_gives_a_read_only_array_and_can_be_shared(path):
    tensor = rl.from_numpy(np.memmap(path, np.float32, "r"))
    assert not tensor.numpy().flags.writeable
    assert tensor.share_memory_().add_(1).tolist() == (VALUES.ravel() + 1).tolist()


class Column:
    """Offers its memory as a pandas column does."""

    def __init__(self):
        self.values = np.array([1.0, 2.0])

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize("convert", [rl.as_tensor, rl.asarray, rl.tensor])
def test_what_only_offers_an_array_is_copied(convert):
    tensor = convert(column := Column())
    column.values[0] = 9
    assert tensor.tolist() == [1, 2]
    assert rl.asarray(column, copy=False).data_ptr() == column.values.ctypes.data


def test_copy_false_never_copies_a_part_of_a_ragged_batch():
    first = rl.nested.nested_tensor([rl.ones(3, 2), rl.ones(1, 2), rl.ones(2, 2)])[:, 0]
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(first, copy=False)
    with pytest.raises(BufferError, match="copy=False"):
        rl.from_dlpack(first, copy=False)
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(first, copy=False)
    with pytest.raises(ValueError):
        np.reshape(first, 6, copy=False)
    assert np.from_dlpack(first).tolist() == np.asarray(first).tolist() == [[1, 1]] * 3


def test_a_read_only_gradient_is_not_taken_over(path):
    leaf = rl.ones(12, requires_grad=True)
    for _ in range(2):
        (leaf + leaf).backward(rl.from_numpy(np.memmap(path, np.float32, "r")))
        leaf.backward(rl.from_numpy(np.memmap(path, np.float32, "r")))
    assert_matches(leaf.grad, VALUES.ravel() * 6)


def test_containers_are_read_as_the_arrays_that_they_offer():
    class Frame:
        def __array__(self, dtype=None, copy=None):
            return VALUES.copy()

        def __len__(self):
            return 1

        def __getitem__(self, place):
            return ["label"][place]

    for convert in (rl.tensor, rl.as_tensor, rl.asarray):
        assert_matches(convert(Frame()), VALUES)
        assert_matches(convert([Frame()]), VALUES[None])
        assert_matches(convert(torch.tensor(VALUES)), VALUES)


@pytest.mark.parametrize(
    "options", [{}, {"count": 2}, {"count": -3}, {"offset": 4}, {"count": 1, "offset": 6}], ids=str
)
def test_frombuffer(options):
    def program(t):
        buffer = bytearray(range(8))
        return t.frombuffer(buffer, dtype=t.int16, **options).add_(1).clone(), list(buffer)

    agree(program)


@pytest.mark.parametrize(
    ("buffer", "options"),
    [
        *((bytearray(8), each) for each in ({"count": 0}, {"count": 5}, {"offset": 8}, {"offset": -1}, {"offset": 1})),
        *((bytearray(8), each) for each in ({"dtype": np.int16}, {"requires_grad": True}, {"count": 1.5})),
        *((each, {}) for each in (bytearray(), [1], np.ones(4)[::2])),
    ],
)
def test_frombuffer_refuses(buffer, options):
    both_refuse(lambda t: t.frombuffer(buffer, **{"dtype": t.int16, **options}))


def test_frombuffer_is_safe(path):
    assert rl.frombuffer(b"\0\x80\x3f", dtype=rl.bfloat16, offset=1).tolist() == [1]
    with pytest.raises(ValueError, match="aligned"):
        rl.frombuffer(bytearray(5), dtype=rl.float32, offset=1)
    with path.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    tensor = rl.frombuffer(mapping, dtype=rl.float32)
    with pytest.raises(BufferError):
        mapping.close()
    with pytest.warns(UserWarning, match="read-only"):
        assert not tensor.zero_().any()
    assert mapping[:] == VALUES.tobytes()


@pytest.mark.filterwarnings("ignore:torch.asarray")
def test_asarray():
    def program(t):
        x, leaf = t.ones(2), t.ones(2, requires_grad=True)
        made = [
            *(t.asarray(each) for each in (2.5, [[1, 2]], np.float64(2), bytearray(8), np.ones(2).__dlpack__())),
            *(t.asarray(each, dtype=t.int16) for each in (x, [1], np.ones(2), bytearray(b"ab"), array.array("i", [1]))),
            *(t.asarray(leaf, copy=True), t.asarray(leaf, dtype=t.float64), t.asarray(leaf * 2, requires_grad=False)),
            t.asarray([1.0], requires_grad=True),
        ]
        facts = [t.asarray(x) is x, t.asarray(leaf, copy=False) is leaf, t.asarray(np.ones(1), device="meta").is_meta]
        return made, [each.requires_grad for each in made], facts

    agree(program)
    for source in ([1], np.float64(1), np.ones(1), np.ones(1, ">f4")):
        both_refuse(lambda t, source=source: t.asarray(source, dtype=t.float32, copy=False))
    both_refuse(lambda t: t.asarray(t.ones(1), device="meta", copy=False))
    both_refuse(lambda t: t.asarray(bytearray(7)))
    both_refuse(lambda t: t.asarray("text"))


def test_asarray_neither_misreads_a_typed_buffer_nor_freezes_its_argument():
    assert_matches(rl.asarray(array.array("d", [1, 2])), np.array([1.0, 2.0]))
    leaf = rl.ones(1, requires_grad=True)
    assert (rl.asarray(leaf, requires_grad=False).requires_grad, leaf.requires_grad) == (False, True)
