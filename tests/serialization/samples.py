"""What the files in fixtures/ hold. They were written once, and must open for ever: never write them again."""

from collections import Counter, OrderedDict

DTYPES = [
    "bool",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


def dtypes(torch):
    return {name: torch.tensor([[0, 1, 2], [3, 100, 0]]).to(getattr(torch, name)).t() for name in DTYPES}


def views(torch):
    base = torch.arange(24.0).view(2, 3, 4)
    images = torch.arange(24.0).view(1, 2, 3, 4).contiguous(memory_format=torch.channels_last)
    return [base, base, base[1, :, 1::2], base.permute(2, 0, 1), base[0, 0, 3], base[0, :, :1].expand(3, 9), images]


def empties(torch):
    return [torch.empty(0), torch.empty(0, 3, dtype=torch.int64), torch.ones(4)[4:], torch.tensor(2.5)]


def lazy_bits(torch):
    return [torch.tensor([1 + 2j, 3 - 4j]).conj(), torch.tensor([1 + 2j, 3 - 4j]).conj().imag]


def leaves(torch):
    marked, noted = torch.nn.Parameter(torch.ones(2)), torch.ones(1, requires_grad=True)
    marked.decays, noted.note = False, {"scale": torch.ones(1)}
    frozen = torch.nn.Parameter(torch.ones(1, dtype=torch.int8), requires_grad=False)
    return [marked, noted, frozen, torch.nn.Parameter(marked.detach()[1:]), torch.ones(1, requires_grad=True) * 2]


def on_meta(torch):
    return [torch.empty(2, 3, device="meta").t(), torch.nn.Parameter(torch.empty(2, dtype=torch.half, device="meta"))]


def constants(torch):
    devices = [torch.device("cpu"), torch.device("cuda", 1)]
    return [torch.Size([2, 3]), torch.bfloat16, torch.bool, torch.strided, *devices]


def plain_values(torch):
    state = OrderedDict(weight=torch.ones(1))
    state._metadata = OrderedDict({"": {"version": 1}})
    text = ["naïve ☃", b"\0\xff", bytearray(b"ab")]
    return [None, True, -(2**70), 0.1, 1j, *text, {3}, {(1, "a"): (), 2.5: []}, Counter("aab"), state]


def nested(torch):
    """Only rushlight can make these."""
    make = torch.nested.nested_tensor
    rows = make([torch.arange(6.0).view(2, 3), torch.ones(0, 3), torch.ones(1, 3)], layout=torch.jagged)
    scores = make([torch.eye(2), torch.eye(3)], requires_grad=True)
    equal = make([torch.ones(2, 2, dtype=torch.int8)] * 2, ragged_dims=2)
    noted = make([torch.tensor([1j]), torch.tensor([2j, 3])]).conj()
    noted.note = "kept"
    return [rows, rows.transpose(1, 2), rows[:, :, ::-2], rows[:0], scores, torch.nn.Parameter(rows), equal, noted]


SAMPLES = (dtypes, views, empties, lazy_bits, leaves, on_meta, constants, plain_values)


def everything(torch):
    return {sample.__name__: sample(torch) for sample in SAMPLES}
