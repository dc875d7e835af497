"""The layers that a call passes, from the top. docs/architecture.md shows how to add one."""

from rushlight._autograd.recording import Autograd
from rushlight._autograd.writes import InplaceOrView
from rushlight._core import keys
from rushlight._core.lazy import load
from rushlight._dispatch import fusion, python_mode
from rushlight._dispatch.layers import Layer, install
from rushlight._dispatch.table import DispatchKey as Key

LAYERS = [
    Layer("Profiler", lambda: load("rushlight._profiler.layer").RULES, on=keys.PROFILING),
    Layer("Members", lambda: load("rushlight._transforms.members").RULES, on=keys.REDEFINES),
    Layer("MixedDevices", lambda: load("rushlight._backends.plugin").MIXED_DEVICES, on=keys.DEVICES),
    Layer(
        "Autocast",
        lambda: load("rushlight._transforms.autocast").RULES,
        on=keys.AUTOCAST,
        off=keys.IN_KERNEL,
        keys=(Key.AutocastCPU,),
    ),
    Layer("PythonComposites", python_mode.WholeComposites, on=keys.DISPATCHER, off=keys.NO_DISPATCH),
    Layer("Sparse", lambda: load("rushlight._transforms.sparse.routing").ROUTER, on=keys.SPARSE),
    Layer("Ragged", lambda: load("rushlight._transforms.ragged.routing").ROUTER, on=keys.RAGGED),
    Layer("Vmap", lambda: load("rushlight._transforms.vmap.layer").RULES, on=keys.VMAP | keys.MAPPED),
    # The layers above this one see a composite whole. Those below see only the operators that it calls.
    Layer("Composite", fusion.Decomposition),
    Layer(
        "ForwardAD",
        lambda: load("rushlight._transforms.forward_mode.pushforward").RULES,
        on=keys.FORWARD_AD,
        off=keys.IN_KERNEL | keys.INFERENCE_MODE,
        keys=(Key.ForwardAD,),
    ),
    Layer("Autograd", Autograd, on=keys.AUTOGRAD | keys.VIEW, off=keys.NOT_RECORDING, keys=(Key.Autograd,)),
    Layer("InplaceOrView", InplaceOrView, keys=(Key.InplaceOrView,)),
    Layer("Conjugate", lambda: load("rushlight._transforms.conjugate").RULES, on=keys.LAZY_BITS, keys=(Key.Conjugate,)),
    Layer("Mapped", lambda: load("rushlight._transforms.vmap.routing").ROUTER, on=keys.MAPPED),
    Layer(
        "Functionalize",
        lambda: load("rushlight._transforms.functionalize.functionalizer").RULES,
        on=keys.FUNCTIONALIZING,
        keys=(Key.Functionalize,),
    ),
    Layer("Python", python_mode.Handlers, on=keys.PYTHON | keys.DISPATCHER, off=keys.NO_DISPATCH, keys=(Key.Python,)),
    # A call reaches only the first of the backends that is on.
    Layer(
        "SparseCPU",
        lambda: None,
        on=keys.SPARSE,
        keys=(Key.SparseCPU, Key.CompositeExplicitAutograd),
        is_backend=True,
    ),
    Layer(
        "NestedTensor",
        lambda: load("rushlight._transforms.ragged.routing").GENERAL_KERNEL,
        on=keys.RAGGED,
        keys=(Key.NestedTensor,),
        is_backend=True,
    ),
    Layer(
        "Meta",
        lambda: load("rushlight._backends.meta").RULES,
        on=keys.META,
        keys=(Key.Meta, Key.CompositeExplicitAutograd),
        is_backend=True,
    ),
    Layer("Device", lambda: load("rushlight._backends.plugin").RULES, on=keys.DEVICES, is_backend=True),
    Layer("Deferring", lambda: load("rushlight._transforms.deferring").RULES, on=keys.DEFERRING),
    Layer("CPU", lambda: None, keys=(Key.CPU, Key.CompositeExplicitAutograd), is_backend=True),
]

install(LAYERS)
