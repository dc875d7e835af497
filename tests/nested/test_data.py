"""Ragged data on its way in and out: Arrow, lists and collation."""

import functools

import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet
import pytest

import rushlight as rl
from rushlight.utils.data import DataLoader, default_collate, ragged_collate
from tests.support.ragged import components, pattern

ROWS = [[9], [1, 2], [], [3]]
COLUMNS = {
    "list": (pa.array(ROWS), (4, None)),
    "large list": (pa.array(ROWS, pa.large_list(pa.float16())), (4, None)),
    "sliced": (pa.array([None, *ROWS, [None]])[1:-1], (4, None)),
    "chunked": (pa.chunked_array([ROWS[:1], ROWS[1:]]), (4, None)),
    "no chunk": (pa.chunked_array([], pa.list_(pa.int8())), (0, None)),
    "bools": (pa.array([[True], [False, True]])[1:], (1, None)),
    "fixed size": (pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int32(), 2))[1:], (2, 2)),
    "points": (pa.array([[[1, 2]], [], [[3, 4], [5, 6]]], pa.list_(pa.list_(pa.float32(), 2))), (3, None, 2)),
    "matrices": (pa.array([[[1, 2, 3]], [[4], [5]], []]), (3, None, None)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_an_arrow_column_becomes_a_batch(name):
    column, shape = COLUMNS[name]
    batch = rl.nested.from_arrow(column)
    assert (pattern(batch), batch.tolist()) == (shape, column.to_pylist())


def test_arrow_shares_its_memory_and_is_never_written():
    column = pa.array([[1.0], [2.0, 3.0]])
    batch = rl.nested.from_arrow(column)
    assert batch.data_ptr() == column.values.buffers()[1].address
    assert (batch.mul_(2).tolist(), column.to_pylist()) == ([[2], [4, 6]], [[1], [2, 3]])
    assert pa.array(batch).values.buffers()[1].address == batch.data_ptr()


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pa.array([[1], None]), "row 1 has a null"),
        (pa.array([[1, 2], [], [3, None]]), "row 2 has a null"),
        (pa.array([[[1]], [[1], [2, 3]]]), "within row 1 differ"),
        (pa.array([["a"]]), "lists of numbers"),
        (pa.array([1]), "lists of numbers"),
        ([[1]], "expected an Arrow array"),
    ],
)
def test_what_makes_no_tensor_is_refused(column, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rl.nested.from_arrow(column)


def test_a_batch_passes_through_parquet_and_polars(nest, tmp_path):
    for batch in (nest(components(2)), nest(components(2)).mT):
        pyarrow.parquet.write_table(pa.table({"points": pa.array(batch)}), tmp_path / "points.parquet")
        for column in (pyarrow.parquet.read_table(tmp_path / "points.parquet")["points"], polars.Series(batch)):
            back = rl.nested.from_arrow(column)
            assert (back.shape, back.tolist()) == (batch.shape, batch.tolist())
    assert not hasattr(rl.ones(2), "__arrow_c_array__")


def test_fields_that_are_named_are_ragged_in_every_batch():
    samples = [{"ids": [7] * size, "audio": np.ones((2, size)), "box": rl.ones(4), "name": "a"} for size in (3, 3, 5)]
    collate = functools.partial(ragged_collate, ragged_dims={"ids": 1, "audio": 2})
    for batch, count in zip(DataLoader(samples, 2, collate_fn=collate), (2, 1), strict=True):
        assert [pattern(batch[key]) for key in ("ids", "audio", "box")] == [(count, None), (count, 2, None), (count, 4)]
    assert pattern(ragged_collate([([1], 0)], {0: 1})[0]) == pattern(ragged_collate([[1]], 1)) == (1, None)
    with pytest.raises(KeyError, match="idz"):
        ragged_collate(samples, {"idz": 1})


def test_lists_that_are_not_named_are_ragged_if_they_differ():
    ids, labels = ragged_collate([[[1, 2], 0], [[3], 1]])
    assert (ids.tolist(), labels.tolist()) == ([[1, 2], [3]], [0, 1])
    with pytest.warns(UserWarning, match="ragged_dims"):
        assert [each.tolist() for each in ragged_collate([[1, 2], [3, 4]])] == [[1, 3], [2, 4]]


def test_unequal_lengths_point_to_the_ragged_tools():
    with pytest.raises(ValueError, match="nested_tensor"):
        rl.tensor([[1], [2, 3]])
    for samples in ([[1], [2, 3]], [rl.ones(1), rl.ones(2)]):
        with pytest.raises(RuntimeError, match="ragged_collate"):
            default_collate(samples)


def test_a_large_batch_prints_in_summary():
    assert len(str(rl.nested.nested_tensor([[0.5] * 900] * 100))) < 1000
