"""`rushlight run` and `install_as_torch`, in processes of their own."""

import os
import pickle
import signal
import subprocess
import sys
import textwrap

import pytest
from packaging.version import Version

import rushlight as rl
from rushlight.torch_version import TorchVersion
from tests.support.processes import python

RUN = ("-m", "rushlight", "run")


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="program.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
        return name

    return write


def outcome(*arguments):
    done = python(*arguments, check=False)
    return done.returncode, done.stdout, done.stderr


SURROUNDINGS = """
    import atexit, pickle, sys
    class Own: pass
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name, sorted(globals()))
    atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Own())))))
    sys.exit(7)
"""


@pytest.mark.parametrize("program", ["folder/__main__.py", "folder", "-m folder"])
def test_a_program_sees_what_it_does_under_python(script, program):
    script(SURROUNDINGS, "folder/__main__.py")
    arguments = [*program.split(), "--", "-h", "-m", "a b"]
    assert outcome(*RUN, *arguments) == outcome(*arguments)


@pytest.mark.parametrize("text", ["def f(): 1 / 0\nf()", "x = (", "raise KeyboardInterrupt", "raise SystemExit('why')"])
def test_a_program_fails_as_it_does_under_python(script, text):
    assert outcome(*RUN, script(text)) == outcome(script(text))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [([], 2, "required"), (["absent.py"], 2, "can't open file"), (["-m", "absent"], 1, "No module named absent")],
    ids=["nothing", "script", "module"],
)
def test_a_missing_program_is_named(script, arguments, status, words):
    found, _, errors = outcome(*RUN, *arguments)
    assert (found, words in errors, "Traceback" in errors) == (status, True, False)


MOUNTED = """
    import importlib.metadata, importlib.util, pickle, pkgutil, subprocess, sys
    assert importlib.util.find_spec("torch") and importlib.util.find_spec("torch.utils.data.sampler")
    assert importlib.util.find_spec("torch.package") is importlib.util.find_spec("torchtext") is None
    import torch, rushlight
    import torch.nn.functional as F
    from torch.utils.data import DataLoader
    assert (torch, F, DataLoader) == (rushlight, rushlight.nn.functional, rushlight.utils.data.DataLoader)
    from torch.cuda.amp.grad_scaler import GradScaler
    from torch.amp.autocast_mode import autocast
    assert (GradScaler, autocast) == (rushlight.cuda.amp.GradScaler, rushlight.autocast)
    for found in pkgutil.walk_packages(rushlight.__path__, "rushlight."):
        if "._" not in found.name and "tensorboard" not in found.name:
            module = importlib.import_module(found.name.replace("rushlight", "torch"))
            assert module is sys.modules[found.name] and module.__spec__.name == module.__name__ == found.name
            try:
                module.absent
            except AttributeError as error:
                assert "rushlight" in str(error) and "absent" in str(error), error
            else:
                raise AssertionError(module)
    assert pickle.loads(b"ctorch.nn.modules.linear\\nLinear\\n.") is torch.nn.Linear
    assert torch.__version__ == torch.version.__version__ == importlib.metadata.version("torch") == "2.13.0"
    assert torch.__version__ > "2.9"
    for name in ("torch.package", "torch.jit.frontend"):
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            assert error.name == name and name in str(error) and "rushlight" in str(error)
        else:
            raise AssertionError(name)
    subprocess.run([sys.executable, "-c", "import torch.nn; print(torch.nn.__name__)"], check=True)
    torch.ones(1).absent
"""


def test_torch_is_rushlight_and_what_it_lacks_is_named(script):
    _, printed, errors = outcome(*RUN, script(MOUNTED))
    assert errors.endswith("rushlight stands in for PyTorch here, and does not have Tensor.absent\n"), errors
    assert printed == "rushlight.nn\n"


def test_pytorch_is_not_replaced_once_it_is_imported():
    with pytest.raises(RuntimeError, match="imported already"):
        rl.install_as_torch()
    assert rl.__version__ == rl.version.__version__ != "2.13.0"


def test_the_version_passes_checks_of_every_style():
    version = TorchVersion("2.13.0")
    for lower in ("2", "2.9", "1.13.1", "2.13.0a0", "2.13.0.dev20260101", "2.2.0+cu121", (2, 4), Version("2.3")):
        assert (version > lower, version >= lower, version != lower, lower < version) == (True,) * 4
        assert (version < lower, version <= lower, version == lower) == (False,) * 3
    assert all(version == same for same in ("2.13", (2, 13, 0), Version("2.13.0")))
    assert all(version < higher for higher in ("2.13.1", "2.100", (3,), "2.13.0.post1"))
    assert (Version(version).release, version.split("."), version == "parrots") == ((2, 13, 0), ["2", "13", "0"], False)
    assert {pickle.loads(pickle.dumps(version))} == {"2.13.0"}


WORKERS = """
    import multiprocessing, sys
    if __name__ == "__main__" and sys.argv[1] == "install":
        import rushlight
        rushlight.install_as_torch()
        rushlight.install_as_torch()
    import torch
    import torch.multiprocessing as mp

    class Rows(torch.utils.data.Dataset):
        def __init__(self, context):
            self.rows, self.seen = torch.arange(60_000.0).view(2, -1), torch.zeros(2).share_memory_()
            self.count = context.Value("i")

        def __len__(self):
            return 2

        def __getitem__(self, index):
            self.seen[index] = 1
            self.count.value += 1
            return self.rows[index], torch.__name__

    def train(rank, model, inbox):
        model.bias.data += 1
        inbox.get().add_(2)

    if __name__ == "__main__":
        for method in sys.argv[2:]:
            context = mp.get_context(method)
            rows = Rows(context)
            ((batch, names),) = torch.utils.data.DataLoader(rows, 2, num_workers=1, multiprocessing_context=context)
            model, inbox = torch.nn.Linear(2, 2), context.Queue()
            model.bias.data.zero_()
            inbox.put(model.bias.share_memory_().detach()[1:])
            mp.start_processes(train, (model, inbox), start_method=method)
            print(batch.equal(rows.rows), *names, rows.seen.tolist(), rows.count.value, model.bias.tolist())
"""


@pytest.mark.parametrize("way", ["run fork spawn forkserver", "install spawn forkserver"])
def test_other_processes_get_rushlight_and_shared_tensors(script, way):
    done = python(*RUN * way.startswith("run"), script(WORKERS), *way.split())
    assert (done.stdout, done.stderr) == ("True rushlight rushlight [1.0, 1.0] 2 [1.0, 3.0]\n" * way.count(" "), "")


def test_a_worker_that_dies_while_starting_does_not_hang_a_large_dataset(script):
    unguarded = """
        import torch
        list(torch.utils.data.DataLoader(torch.ones(10**6), num_workers=1, multiprocessing_context="spawn"))
    """
    status, _, errors = outcome(*RUN, script(unguarded))
    assert status == 1
    assert "exited unexpectedly" in errors.splitlines()[-1]


STUCK = """
    import os, sys, time, torch

    class Stuck:
        def __len__(self):
            return 9

        def __getitem__(self, index):
            os.write(1, b"busy\\n")
            time.sleep(600)

    if __name__ == "__main__":
        list(torch.utils.data.DataLoader(Stuck(), num_workers=2, multiprocessing_context=sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("method", "number"), [("fork", signal.SIGINT), ("fork", signal.SIGKILL), ("forkserver", signal.SIGKILL)]
)
def test_no_worker_outlives_its_parent_and_ctrl_c_gives_one_traceback(script, method, number):
    with subprocess.Popen(
        [sys.executable, *RUN, script(STUCK), method],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["busy\n"] * 2
        (os.killpg if number == signal.SIGINT else os.kill)(parent.pid, number)
        _, errors = parent.communicate(timeout=120)  # the pipes close only when every worker has gone
    assert (parent.returncode, errors.count("Traceback")) == (-number, int(number == signal.SIGINT))
