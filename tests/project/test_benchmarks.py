"""The benchmarks run, and compare like with like. No figure is checked."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import rushlight
from benchmarks import ranks, scaling, sentences
from benchmarks.race import Race
from benchmarks.workers import Workers
from benchmarks.workloads import WORKLOADS


@pytest.mark.filterwarnings("ignore:.*nested tensors is in prototype")
@pytest.mark.parametrize("name", [name for name, (group, _) in WORKLOADS.items() if group == "ragged"])
def test_every_way_to_run_a_ragged_batch_gives_one_result(name):
    (ours,), theirs = (WORKLOADS[name][1](library, count=5, width=32) for library in (rushlight, torch))
    assert len(theirs) > 1
    for way in theirs:
        np.testing.assert_allclose(ours().numpy(), way().numpy(), rtol=1e-4, atol=1e-4)


def test_a_race_runs():
    with Race("numpy") as race:
        assert min(race.run("32x64x64", rounds=1)) > 0


def test_a_worker_that_dies_is_named():
    with (
        Workers("benchmarks.race", ["no_such_library"]) as workers,
        pytest.raises(RuntimeError, match="no_such_library"),
    ):
        workers.ask_each("add")


def test_scaling_reports_each_measurement(capsys):
    scaling.report(rounds=1, count=12, most=100)
    _, *rows = capsys.readouterr().out.strip().splitlines()
    assert [row.split()[-2] for row in rows] == ["us", "ms", "MB", "ms", "ms"]


def test_ranks_report_their_throughput(capsys):
    ranks.report(rounds=1, rows=[2])
    assert float(capsys.readouterr().out.split()[-1]) > 0


def test_padding_does_not_count_in_a_sentences_mean():
    inputs = sentences.pad([[7, 8], [9]])
    assert inputs["input_ids"].tolist() == [[7, 8], [9, 0]]
    states = np.array([[[3, 1], [0, 3]], [[0, 2], [50, 50]]], np.float32)
    np.testing.assert_allclose(sentences.pool(states, inputs["attention_mask"]), [[0.6, 0.8], [0, 1]], rtol=1e-6)


@pytest.mark.parametrize("wrong", [1.001, float("nan")])
def test_embeddings_that_differ_stop_the_benchmark(wrong):
    workers = SimpleNamespace(ask_each=lambda batch: [(1, [[0, 1]]), (1, [[0, 1]]), (1, [[0, wrong]])])
    with pytest.raises(RuntimeError, match="the embeddings differ"):
        sentences.take_turns(workers, [[101, 102]], "float32")


def test_there_are_enough_real_sentences():
    found = sentences.real_sentences()
    assert len(set(found)) == len(found) > 1500
