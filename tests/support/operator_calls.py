"""Arguments for every built-in operator: recorded from programs, or else guessed from its schema."""

import contextlib
import functools
import itertools
from collections import defaultdict

import rushlight as rl
from rushlight._core import keys
from rushlight._dispatch.arguments import default_value
from rushlight._dispatch.call import map_tensors, tensors_in
from rushlight._dispatch.fusion import dispatch, fuse
from rushlight._dispatch.table import all_operators
from rushlight.schema import Kind

# The ways into and out of a vmap have a meaning only within one, where tests/vmap has them.
BUILT_IN = [each for each in all_operators() if each.namespace == "aten" and "level" not in each._argument_names]
REFUSALS = (RuntimeError, ValueError, IndexError, TypeError, ZeroDivisionError)
CALLS_EACH = 2


class Recorder:
    """Stands in for the fused functions, and so sees the arguments of every operator, composites included."""

    def __init__(self):
        self.calls = defaultdict(list)
        self._fused = functools.cache(fuse)
        self._is_copying = False

    def __enter__(self):
        bits = [(0, bit) for bit in (keys.AUTOGRAD, keys.VIEW, keys.NO_GRAD, keys.IN_KERNEL)]
        for operator, chosen in itertools.product(BUILT_IN, itertools.product(*bits)):
            self._install(operator, keys.CPU + sum(chosen))
        return self

    def __exit__(self, *exception):
        for operator in BUILT_IN:
            operator._fused.clear()

    def _install(self, operator, key_set):
        operator._fused[key_set] = functools.partial(self._record, operator, key_set)

    def _record(self, operator, key_set, *arguments):
        function = self._fused(operator, key_set)
        self._install(operator, key_set)
        if self._is_copying or len(self.calls[operator]) >= CALLS_EACH or not is_telling(arguments):
            return function(*arguments)
        self._is_copying = True
        kept = map_tensors(lambda each: each if each._layout_.number_type else each.data.clone(), arguments)
        self._is_copying = False
        result = function(*arguments)
        self.calls[operator].append(kept)
        return result


def is_telling(arguments):
    sizes = [each.numel() for each in tensors_in(arguments)]
    return all(sizes) and max(sizes, default=4) >= 4


def segment_calls():
    """Offsets and tables must fit their operands, so no guess finds them."""
    aten, offsets, flat = rl.ops.aten, rl.tensor([0, 1, 4]), rl.arange(6.0)
    rows = rl.linspace(-1, 1, 16).view(4, 2, 2).requires_grad_()
    attended = aten._segment_attention(rows, rows, rows, offsets, offsets, 0.5, True)
    scanned = aten._segment_cumsum(aten._segment_softmax(attended, offsets, False), offsets, True)
    scanned = aten._segment_cumprod(scanned, offsets)
    reduced = aten._reduce_segments(scanned, offsets, "mean") + aten._reduce_segments(scanned, offsets, "amax")
    (reduced + aten._segment_extreme(rows, offsets, True).values).sum().backward()
    aten._segment_copy_(rl.zeros(8), flat, rl.tensor([[1, 0, 2, 3, 3, 1, 1, 2]]))
    aten._segment_matmul(flat, flat, rl.tensor([[2, 3, 2, 0, 3, 1, 0, 2, 1, 0]]), 4)
    rl.nn.functional.ctc_loss(rows, rl.tensor([1, 1]), [4, 3], [1, 1]).backward()


def nested_calls():
    """No guess is a nested tensor, or the offsets of one."""
    aten, buffer = rl.ops.aten, rl.arange(6.0)
    batch = aten._nested_view_from_jagged(buffer, offsets := rl.tensor([0, 2, 6]))
    readers = (aten.values, aten._nested_get_values, aten.offsets, aten.lengths)
    return {each.default: [(batch,)] for each in readers} | {
        aten.to_padded_tensor.default: [(batch, 0.0, None)],
        aten._nested_view_from_jagged.default: [(buffer, offsets, None, None, 1, None, None)],
        aten._nested_view_from_buffer.default: [(buffer, *map(rl.tensor, ([[2], [3]], [[1], [1]], [0, 3])))],
    }


def sparse_calls():
    """No guess is a sparse tensor, or the pattern of one."""
    aten, dense = rl.ops.aten, rl.tensor([[0.0, 0.5], [0.2, 0.7]])
    coo, csr, csc = dense.to_sparse(), dense.to_sparse_csr(), dense.to_sparse_csc()
    pattern, values = csr._storage_.indices.pattern(), csr.values().clone()
    rows = (csr.crow_indices().clone(), csr.col_indices().int())
    product = (rl.tensor([0, 2, 4]), rl.tensor([0, 1, 0, 1]).int())
    readers = {
        coo: [aten._values, aten._indices, aten.indices, aten._nnz, aten.is_coalesced, aten.coalesce],
        csr: [aten.crow_indices, aten.col_indices],
        csc: [aten.ccol_indices, aten.row_indices],
    }
    calls = {each.default: (tensor,) for tensor, listed in readers.items() for each in listed} | {
        aten._sparse_values.default: (csr, pattern),
        aten._sparse_view.default: (values, pattern, None, rl.sparse_csr),
        aten._coalesced_.default: (coo, True),
        aten.sparse_resize_.default: (coo, (3, 3), 2, 0),
        aten.sparse_resize_and_clear_.default: (coo, (3, 3), 2, 0),
        aten.sparse_mask.default: (dense, coo),
        aten.to_sparse.default: (dense + 1, None, None, None),
        aten.to_sparse.sparse_dim: (dense + 1, 1),
        aten.to_sparse_csr.default: (dense + 1, None),
        aten.to_sparse_csc.default: (dense + 1, None),
        aten._embedding_sparse_backward.default: (dense, rl.tensor([1, 1]), 3, -1),
        aten._sparse_times_dense.default: (values, dense, pattern),
        aten._sampled_product.default: (dense, dense, pattern),
        aten._term_sums.default: (values, values, (pattern,) * 3, 2),
        aten._key_runs.default: (rl.tensor([1, 1, 4]), rl.tensor([0, 2, 1])),
        aten._merge_keys.default: (rl.tensor([1, 4]), rl.tensor([0, 4])),
        aten._same_indices.default: (rows[0], rows[0].clone()),
        aten._csr_mm.default: (rows, values, dense),
        aten._csr_sampled_mm.default: (rows, dense, dense),
        aten._csr_product_lengths.default: (rows * 2, 2),
        aten._csr_product_columns.default: ((*rows * 2, product[0]), 2, 4),
        aten._csr_term_sums.default: (rows * 2 + product, values, values, 2, 2),
    }
    return {operator: [arguments] for operator, arguments in calls.items()}


def rarer_calls():
    aten, matrix, images = rl.ops.aten, rl.tensor([[0.9, 0.2], [0.2, 0.7]]), rl.randn(1, 2, 4, 4)
    wide = matrix.double()
    for base, exponent in ((matrix, matrix), (matrix, 2), (2, matrix)):
        rl.float_power(base, exponent, out=wide.clone())
    wide.clone().float_power_(wide).float_power_(2)
    rl.index_add(matrix, 0, rl.tensor([1, 0]), matrix, out=matrix.clone())
    rl.lu_solve(matrix, *rl.linalg.lu_factor(matrix))
    rl.linalg.lu_solve(*rl.linalg.lu_factor(matrix), matrix)
    rl.lu_unpack(*rl.linalg.lu_factor(images[0]))
    rl.linalg.ldl_solve(*rl.linalg.ldl_factor(matrix), matrix)
    aten.histogramdd.TensorList_bins(matrix, [rl.linspace(0, 1, 4)] * 2)
    rl.conv_tbc(images[0], images[0], images[0, 0, 0])
    rl.nn.functional.fractional_max_pool2d(images, 2, 2)
    rl.nn.functional.fractional_max_pool3d(images.expand(2, 2, 4, 4)[None], 1, 1)
    rl.lstm_cell(matrix, (matrix, matrix), *[rl.randn(8, 2)] * 2)
    rl.gru_cell(matrix, matrix, *[rl.randn(6, 2)] * 2)


def calls_that_no_guess_finds():
    functional, images = rl.nn.functional, rl.randn(1, 2, 3, 3, requires_grad=True)
    (functional.conv2d(images, images).sum() + functional.unfold(images, 2).sum()).backward()
    for pool in (functional.max_pool2d, functional.avg_pool2d):
        pool(images, 2, 1).sum().backward()
    functional.conv_transpose1d(images[0, :, 0], images[0])
    functional.embedding_bag(rl.tensor([[0, 1], [1, 2]]), images[0, 0]).sum().backward()
    rl.embedding_bag(images[0, 0], rl.tensor([0, 1, 1, 2]), rl.tensor([0, 1, 2, 3]))
    rl.cross(images[0, 0], images[0, 1], 1)
    functional.fold(rl.randn(1, 8, 4), (3, 3), 2)
    functional.affine_grid(rl.randn(1, 2, 3), (1, 1, 2, 2))
    for layer in (rl.nn.LSTM(2, 2), rl.nn.LSTM(2, 3, proj_size=2), rl.nn.GRU(2, 2)):
        layer(rl.randn(2, 2, 2))[0].sum().backward()
    rl._int_mm(rl.ones(2, 2, dtype=rl.int8), rl.ones(2, 2, dtype=rl.int8))
    rl.ao.quantization.quantize_dynamic(rl.nn.Linear(4, 4))(rl.randn(2, 4))
    segment_calls()
    rarer_calls()


def guesses(argument, known):
    """Values to try for an argument: what a relative of the operator was given, and then some by its type."""
    type_ = argument.type
    if argument.is_out and type_.is_list:
        return [tuple(rl.empty(0) for _ in range(count)) for count in range(1, 11)]
    if argument.is_out:
        return [rl.empty(0, dtype=each) for each in (rl.float32, rl.int64, rl.bool, rl.complex64, rl.int32, rl.uint64)]
    if type_.is_tensor:
        matrix = rl.tensor([[0.9, 0.2], [0.3, 0.7]])
        made = [matrix, (matrix > 0.5).long(), matrix > 0.5, matrix[0], rl.tensor([1, 0]), rl.tensor(0.5), rl.tensor(1)]
        made += [matrix[None], matrix[None, None], matrix[None, None, None], matrix * 1j]
    else:
        by_type = {
            "bool": [False],
            "float": [0.5],
            "Scalar": [1, 0.5],
            "ScalarType": [rl.float32],
            "str": ["none", "sum", "trunc", "add", "fro", "ij"],
        }
        made = (
            [rl.ones(8).untyped_storage()]
            if type_.base == "Storage"
            else by_type.get(type_.base, [0, 1, 2] * ("nt" in type_.base))
        )
    made = [(each,) * length for length in (type_.length or 1, 2) for each in made] if type_.is_list else made
    return [*known, *([default_value(argument)] if argument.default else [None] * type_.is_optional), *made]


def invented_call(operator, calls):
    relatives = [operator._traits.functional, operator._declared_as, *operator.overloadpacket._operators]
    relatives += operator._traits.functional.overloadpacket._operators if operator._traits.functional else []
    known = defaultdict(list)
    for relative in filter(calls.__contains__, relatives):
        for argument, value in zip(relative.schema.arguments, calls[relative][-1], strict=True):
            known[argument.name, argument.type._replace(alias=None)].append(value)
    functional = operator._traits.functional
    if operator.schema.kind is Kind.INPLACE and functional in calls:  # a result has the shape to hold one
        first, result = (operator.schema.arguments[0], dispatch(functional, *calls[functional][-1]))
        known[first.name, first.type._replace(alias=None)].append(result.detach())
    options = [
        guesses(each, known[each.name, each.type._replace(alias=None)][-2:]) for each in operator.schema.arguments
    ]
    # Try the combinations that depart least from the first guesses.
    for changes in range(4 * all(options)):
        for places in itertools.combinations(range(len(options)), changes):
            for others in itertools.islice(itertools.product(*(options[place][1:] for place in places)), 150):
                arguments = tuple(
                    dict(zip(places, others, strict=True)).get(index, each[0]) for index, each in enumerate(options)
                )
                with contextlib.suppress(*REFUSALS):
                    dispatch(operator, *map_tensors(rl.clone, arguments))
                    return arguments
    return None


@functools.cache
def one_call_each():
    rl.manual_seed(0)
    with Recorder() as recorder:
        calls_that_no_guess_finds()
    found = {operator: recorded for operator, recorded in recorder.calls.items() if recorded}
    found |= nested_calls() | sparse_calls()
    for operator in sorted(BUILT_IN, key=lambda each: each._traits.functional is not None):
        if operator not in found and (invented := invented_call(operator, found)) is not None:
            found[operator] = [invented]
    return {operator: recorded[0] for operator, recorded in found.items()}
