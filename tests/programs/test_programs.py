"""The programs beside this file know only PyTorch, and print the same under `rushlight run`."""

import functools

import pytest

from tests.support.processes import python
from tests.support.programs import PROGRAMS, assert_same_output


@pytest.fixture
def runners(under_pytorch, tmp_path, monkeypatch):
    """A function for each library, ours first, that runs a program and returns its output. They share a folder."""
    monkeypatch.chdir(tmp_path)

    def under_rushlight(*arguments):
        done = python("-m", "rushlight", "run", *arguments)
        assert done.stderr == ""
        return done.stdout

    return under_rushlight, functools.partial(under_pytorch, tmp_path)


@pytest.mark.parametrize("name", ["llama", "cnn", "translator", "vae"])
def test_a_program_prints_the_same(runners, name):
    assert_same_output(*(run(PROGRAMS / f"{name}.py") for run in runners))


def test_a_gpt_resumes_from_either_librarys_checkpoint_as_if_it_had_not_stopped(runners):
    ours, theirs = (functools.partial(run, PROGRAMS / "gpt.py") for run in runners)
    whole = theirs()
    assert_same_output(ours(), whole)
    assert_same_output(ours("--steps=10", "--out=ours"), theirs("--steps=10", "--out=theirs"))
    second_half = whole[: whole.index("step 0:")] + whole[whole.index("step 10:") :]
    for run, folder in [(ours, "ours"), (ours, "theirs"), (theirs, "ours")]:
        assert_same_output(run("--resume", folder), second_half)


def test_an_lstm_that_is_saved_whole_works_in_the_other_library(runners):
    ours, theirs = (functools.partial(run, PROGRAMS / "lstm.py") for run in runners)
    assert_same_output(ours("--model=ours.pt"), theirs("--model=theirs.pt"))
    assert_same_output(ours("--model=theirs.pt", "--epochs=0"), theirs("--model=ours.pt", "--epochs=0"))
