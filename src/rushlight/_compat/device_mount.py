"""A `Backend` as the PrivateUse1 device of PyTorch itself. See docs/torch_devices.md.

Note [Made-up addresses]
A tensor on the device is a plain PyTorch tensor, whose storage points at an address where nothing is mapped. The
address says which buffer is meant and where in it, as on a real accelerator. So `data_ptr` tells what shares memory,
PyTorch's own view kernels serve unchanged, and the storages that its C++ makes from a bare pointer (to slice, pickle
or export one) lead to the same bytes.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import keyword
import re
import threading
import types
import warnings
import weakref
from collections.abc import Callable, Iterable, Sequence, Sized
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rushlight._core.device_storage import holding
from rushlight._core.locks import RLock
from rushlight.devices._backend import Backend

if TYPE_CHECKING:
    import torch  # at run time, `mount_in_torch` binds it
    from torch import Tensor, UntypedStorage
    from torch._ops import OpOverload

_TESTED_WITH = "2.13"

# Every buffer has a range of addresses to itself, far above any that a process can map.
_FIRST_ADDRESS, _RANGE, _RANGES = 1 << 62, 1 << 40, 1 << 22

_backend: Backend
_device: torch.device
_libraries: list[torch.library.Library] = []  # their kernels last as long as they do


def mount_in_torch(backend: Backend | type[Backend], name: str) -> None:
    """Make `name` a device of PyTorch itself. `backend` is an instance, or a class to make one of.

    Views move no bytes, and other operators run on the CPU. PyTorch has room for one such device in a process,
    and cannot give it up.
    """
    global torch, _backend, _device
    try:
        import torch
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        message = f"mount_in_torch() needs PyTorch: pip install 'torch=={_TESTED_WITH}.*'"
        raise ModuleNotFoundError(message, name="torch") from None
    _check_torch()
    _check_name(name)
    instance = backend() if isinstance(backend, type) else backend
    if not isinstance(instance, Backend):
        raise TypeError(f"mount_in_torch(): expected a rushlight.devices.Backend, but got {type(instance).__name__}")
    _backend = instance.at_index(0)
    _announce(name)
    _device = torch.device(name, 0)
    _register_kernels()
    _serve_storages()


def _check_torch() -> None:
    if str(torch.__name__) != "torch":
        raise RuntimeError(
            "mount_in_torch(): `torch` is rushlight in this process, through install_as_torch() or `rushlight run`. "
            "Use rushlight.devices.register(name, backend) instead."
        )
    if not hasattr(torch._C, "_acc") or not hasattr(torch.UntypedStorage, "_swap_data_ptr_"):
        raise RuntimeError(f"mount_in_torch(): PyTorch {torch.__version__} lacks hooks that {_TESTED_WITH} has")
    if not torch.__version__.startswith(f"{_TESTED_WITH}."):
        message = f"mount_in_torch() uses private hooks, and is tested with PyTorch {_TESTED_WITH}, not "
        warnings.warn(message + torch.__version__, stacklevel=3)
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone" or hasattr(torch, taken):
        raise RuntimeError(f"mount_in_torch(): PyTorch has room for one such device, and {taken!r} is mounted already")


def _check_name(name: str) -> None:
    """Refuse now what PyTorch would refuse halfway, when its one place for a device is spent."""
    if not isinstance(name, str) or not re.fullmatch("[a-z][a-z_]*", name) or keyword.iskeyword(name):
        raise ValueError(f"mount_in_torch(): expected a name of lower-case letters and underscores, but got {name!r}")
    owners = (torch, torch.Tensor, torch.nn.Module, torch.nn.utils.rnn.PackedSequence)
    is_taken = any(hasattr(owner, each) for owner in owners for each in (name, f"is_{name}"))
    with contextlib.suppress(RuntimeError), warnings.catch_warnings(action="ignore"):
        is_taken |= torch.device(name).type != "privateuseone"
    if is_taken:
        raise ValueError(f"mount_in_torch(): PyTorch has a device or an attribute named {name!r}; choose another name")


# Memory


class _Memory:
    """A backend's buffer, and its address. A storage holds it, so it is released with the storage's last tensor."""

    _live: ClassVar[weakref.WeakValueDictionary[int, _Memory]] = weakref.WeakValueDictionary()
    _turns = itertools.count()

    def __init__(self, nbytes: int) -> None:
        self.nbytes, self.is_blank = 0, True  # there is nothing to read until something is written
        self.writing = RLock()
        self.resize(nbytes)
        for turn in itertools.islice(self._turns, _RANGES):
            self.address = _FIRST_ADDRESS + turn % _RANGES * _RANGE
            if self._live.setdefault(self.address, self) is self:
                return
        raise torch.OutOfMemoryError(f"{_device} cannot have more than {_RANGES} buffers at once")

    def resize(self, nbytes: int) -> None:
        if not 0 <= nbytes < _RANGE:
            raise RuntimeError(f"expected a size from 0 bytes to under 1 TiB for {_device}, but got {nbytes} bytes")
        buffer = _backend.allocate(nbytes or 1)
        if not self.is_blank and (kept := memoryview(bytearray(min(nbytes, self.nbytes)))):
            _read(self.address, kept)
            _backend.write(buffer, 0, kept.toreadonly())
        self.buffer, self.nbytes = buffer, nbytes

    @classmethod
    def at(cls, address: int, nbytes: int) -> _Memory:
        memory = cls._live.get(address - address % _RANGE)
        if memory is None or address + nbytes > memory.address + memory.nbytes:
            raise RuntimeError(f"a tensor on {_device} lies outside its buffer; has its storage been shrunk?")
        return memory


def _read(address: int, into: memoryview) -> None:
    if into and not (memory := _Memory.at(address, len(into))).is_blank:
        _backend.read(memory.buffer, address - memory.address, into)


def _write(address: int, data: memoryview) -> None:
    if data:
        memory = _Memory.at(address, len(data))
        memory.is_blank = False
        _backend.write(memory.buffer, address - memory.address, data.toreadonly())


def _bytes_of(storage: UntypedStorage) -> memoryview:
    """The bytes of a storage on the CPU. `Tensor.numpy` would forbid it to grow."""
    if not storage.nbytes():
        return memoryview(b"")
    interface = {"version": 3, "typestr": "|u1", "shape": (storage.nbytes(),), "data": (storage.data_ptr(), False)}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=storage)).data


# Storages and layouts


def _storage_at(address: int, nbytes: int) -> UntypedStorage:
    return torch._C._construct_storage_from_data_pointer(address, _device, nbytes)


def _new_storage(nbytes: int) -> UntypedStorage:
    memory = _Memory(nbytes)
    storage = _storage_at(memory.address, nbytes)
    storage._rushlight_memory = memory
    return storage


def _resize_storage(storage: UntypedStorage, nbytes: int) -> UntypedStorage:
    memory = getattr(storage, "_rushlight_memory", None)
    if memory is None:
        raise RuntimeError("this storage is not resizable, as it borrows the memory of another")
    memory.resize(nbytes)
    for size in (0, nbytes):  # PyTorch swaps storages of unequal sizes only if one is empty
        storage._swap_data_ptr_(_storage_at(memory.address, size))
    return storage


def _swap_bytes(storage: UntypedStorage, itemsize: int) -> None:
    host = storage.cpu()
    host._byteswap(itemsize)
    storage.copy_(host)


def _serve_storages() -> None:
    """Stand in for the methods that would follow a made-up address, or call the C++ allocator that the device lacks.

    Deep copies and `torch.load` come this way.
    """
    base = torch._C.StorageBase

    def construct(cls: type, *args: Any, device: Any = None, **kwargs: Any) -> UntypedStorage:
        if device is None or torch.device(device).type != _device.type:
            return base.__new__(cls, *args, device=device, **kwargs)
        _check_index(device)
        host = base.__new__(cls, *args, **kwargs)
        has_values = any(isinstance(each, Sized) for each in (*args, *kwargs.values()))
        return _upload(host) if has_values else _new_storage(host.nbytes())

    def divert(name: str, ours: Callable[..., Any]) -> None:
        theirs = getattr(base, name)

        @functools.wraps(theirs)
        def method(storage: UntypedStorage, *args: Any) -> Any:
            return (ours if storage.device == _device else theirs)(storage, *args)

        setattr(torch.UntypedStorage, name, method)

    torch.UntypedStorage.__new__ = staticmethod(construct)
    divert("new", lambda storage: _new_storage(0))
    divert("resize_", _resize_storage)
    divert("_byteswap", _swap_bytes)


def _upload(host: UntypedStorage) -> UntypedStorage:
    storage = _new_storage(host.nbytes())
    _write(storage.data_ptr(), _bytes_of(host))
    return storage


def _check_index(device: torch.device | str | int | None) -> None:
    if device is not None and torch.device(device).index:
        raise RuntimeError(f"PyTorch gives a backend in Python one device, {_device}, but got {device}")


def _reach(size: Sequence[int], stride: Sequence[int]) -> int:
    """How many elements lie from a tensor's first to its last."""
    return 0 if 0 in size else 1 + sum((length - 1) * step for length, step in zip(size, stride, strict=True))


def _start(tensor: Tensor) -> int:
    """The byte of its storage at which a tensor starts."""
    return int(tensor.storage_offset() * tensor.itemsize)


def _length(tensor: Tensor) -> int:
    return int(_reach(tensor.shape, tensor.stride()) * tensor.itemsize)


def _on_layouts(operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    """Call the CPU's kernel on the device's own tensors, which is safe if it never looks at their data."""
    return operator._op_dk(torch.DispatchKey.CPU, *args, **kwargs)


def _set(
    tensor: Tensor, storage: UntypedStorage, offset: int, size: Sequence[int], stride: Sequence[int] = ()
) -> Tensor:
    """The kernel of `set_`. It grows the storage first, and leaves a bad layout for the CPU's kernel to refuse."""
    stride = stride or torch.empty(size, device="meta").stride()
    if storage.device == tensor.device == _device and len(size) == len(stride) and (reach := _reach(size, stride)):
        nbytes = (offset + reach) * tensor.itemsize
        if nbytes > storage.nbytes():
            _resize_storage(storage, nbytes)
    return _on_layouts(torch.ops.aten.set_.source_Storage_storage_offset, tensor, storage, offset, size, stride)


def _lay_out(tensor: Tensor, model: Tensor, storage: UntypedStorage, start: int) -> Tensor:
    """Make `tensor` lie as `model` does, from byte `start` of the storage."""
    _set(tensor, storage, start // model.itemsize, model.shape, model.stride())
    torch._C._set_conj(tensor, model.is_conj())
    torch._C._set_neg(tensor, model.is_neg())
    return tensor


def _like(model: Tensor, storage: UntypedStorage, start: int) -> Tensor:
    is_remote = storage.device == _device
    empty = torch._C._acc.create_empty_tensor((0,), model.dtype) if is_remote else torch.empty(0, dtype=model.dtype)
    return _lay_out(empty, model, storage, start)


def _allocate(operator: OpOverload, /, *args: Any, device: torch.device, **options: Any) -> Tensor:
    _check_index(device)
    if options.get("pin_memory"):
        raise RuntimeError("only memory on the CPU can be pinned")
    model = operator(*args, device="meta", **options)
    return _like(model, _new_storage(model.untyped_storage().nbytes()), 0)


def _resize(tensor: Tensor, size: Sequence[int], memory_format: torch.memory_format | None = None) -> Tensor:
    if memory_format is None and tensor.shape == tuple(size):
        return tensor
    stride = torch.empty(size, device="meta", memory_format=memory_format).stride()
    return _set(tensor, tensor.untyped_storage(), tensor.storage_offset(), size, stride)


# The fallback


class _Span:
    """A stretch of a buffer, in host memory. Tensors that overlap share one, and so still alias each other."""

    def __init__(self, tensors: list[Tensor], *, is_written: bool, is_overwritten: bool) -> None:
        self.storage, first = tensors[0].untyped_storage(), tensors[0].data_ptr()
        self.address = first - first % max(each.itemsize for each in tensors)
        self.nbytes = max(each.data_ptr() + _length(each) for each in tensors) - self.address
        self.host = torch.UntypedStorage(self.nbytes)
        if not is_overwritten:
            _read(self.address, _bytes_of(self.host))
        # A schema is no proof that nothing is written: batch norm's does not declare the running statistics.
        self._before = None if is_written else bytearray(_bytes_of(self.host))

    def to_host(self, tensor: Tensor) -> Tensor:
        return _like(tensor, self.host, tensor.data_ptr() - self.address)

    def to_device(self, tensor: Tensor) -> Tensor:
        return _like(tensor, self.storage, self.address - self.storage.data_ptr() + _start(tensor))

    def write_back(self) -> None:
        after = _bytes_of(self.host)[: self.nbytes]
        if self._before is None or self._before != after:
            _write(self.address, after)


def _placement(tensor: Tensor) -> tuple[object, ...]:
    return tensor.untyped_storage(), _start(tensor), tensor.shape, tensor.stride(), tensor.is_conj(), tensor.is_neg()


def _overlapping(tensors: Iterable[Tensor]) -> list[list[Tensor]]:
    groups: list[list[Tensor]] = []
    end = 0
    for tensor in sorted(tensors, key=torch.Tensor.data_ptr):
        if tensor.data_ptr() >= end:
            groups.append([])
        groups[-1].append(tensor)
        end = max(end, tensor.data_ptr() + _length(tensor))
    return groups


def _tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in _tensors_in(each)]
    return [value] if isinstance(value, torch.Tensor) else []


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_map(function, each) for each in value)
    return function(value)


def _run_on_cpu(function: Callable[..., Any], values: list[Any], written: list[Tensor], *, fills: bool = False) -> Any:
    """Call `function(*values)` on the host. If it `fills` what it writes, the old elements need not be read."""
    starts = [each.data_ptr() for each in written if each.device == _device and each.numel()]
    with holding(_Memory.at(start, 0).writing for start in starts):
        return _through_spans(function, values, written, fills)


def _through_spans(function: Callable[..., Any], values: list[Any], written: list[Tensor], fills: bool) -> Any:
    remote = [each for each in _tensors_in(values) if each.device == _device]
    targets = set(map(id, written))
    local = {id(each): _like(each, torch.UntypedStorage(), 0) for each in remote if not each.numel()}
    spans: dict[int, _Span] = {}
    for group in _overlapping(each for each in remote if each.numel()):
        is_written = any(id(each) in targets for each in group)
        is_whole = fills and is_written and len(group) == 1 and torch.ops.aten.is_non_overlapping_and_dense(group[0])
        span = _Span(group, is_written=is_written, is_overwritten=is_whole)
        spans[span.host._cdata] = span
        local |= {id(each): span.to_host(each) for each in group}
    placements = {key: _placement(host) for key, host in local.items()}

    results = function(*_map(lambda each: local.get(id(each), each), values))

    for span in spans.values():
        span.write_back()
    for tensor in remote:
        if _placement(host := local[id(tensor)]) != placements[id(tensor)]:  # resized, or lazily conjugated
            _lay_out(tensor, host, tensor.untyped_storage(), _start(tensor))
            _write(tensor.data_ptr(), _bytes_of(host.untyped_storage())[_start(host) :][: _length(host)])
    returned = {id(local.get(id(each), each)): each for each in written}
    upload = functools.cache(_upload)  # results that share a storage go on sharing one

    def to_device(made: Any) -> Any:
        if not isinstance(made, torch.Tensor) or id(made) in returned:
            return returned.get(id(made), made)
        if made.layout != torch.strided or made.is_nested or made.is_quantized:
            raise NotImplementedError(f"{_device} has no sparse, nested or quantized tensors")
        made = made.clone() if made._is_zerotensor() else made
        span = spans.get(made.untyped_storage()._cdata)
        return span.to_device(made) if span else _like(made, upload(made.untyped_storage()), _start(made))

    return _map(to_device, results)


def _fall_back(operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator.name(), "CPU"):
        raise NotImplementedError(f"{operator} has no kernel for {_device.type}, and none for the CPU to fall back on")
    parameters = operator._schema.arguments
    given = [
        *zip(parameters, args, strict=False),
        *((each, kwargs[each.name]) for each in parameters if each.name in kwargs),
    ]
    for parameter, value in given:
        _check_devices(operator, parameter, value)
    # A number that PyTorch had wrapped in a tensor arrives bare, and only the overload for a Scalar wraps it again.
    is_bare = any(
        isinstance(each.type, torch.TensorType) and isinstance(value, int | float | complex) for each, value in given
    )
    function = operator.overloadpacket if is_bare else operator

    def call(*values: Any) -> Any:
        values = _map(lambda each: torch.device("cpu") if isinstance(each, torch.device) else each, values)
        named = zip(given[len(args) :], values[len(args) :], strict=True)
        return function(*values[: len(args)], **{parameter.name: value for (parameter, _), value in named})

    written = _tensors_in([value for parameter, value in given if parameter.is_write])
    return _run_on_cpu(call, [value for _, value in given], written)


def _check_devices(operator: OpOverload, parameter: torch.Argument, value: Any) -> None:
    """As on any accelerator, only indices and 0-d tensors that are not written may come from the CPU."""
    if isinstance(value, torch.device) and value.type == _device.type:
        _check_index(value)
    for tensor in _tensors_in(value):
        may_be_on_cpu = str(parameter.type) == "List[Optional[Tensor]]" or not (tensor.ndim or parameter.is_write)
        if tensor.device != _device and not (tensor.is_cpu and may_be_on_cpu):
            raise RuntimeError(
                f"{operator}: expected all tensors to be on the same device, {_device}, "
                f"but `{parameter.name}` is on {tensor.device}"
            )


def _fill(operator: OpOverload, tensor: Tensor, *args: Any) -> Tensor:
    return _run_on_cpu(operator, [tensor, *args], [tensor], fills=True)


# Operators that take another path on an accelerator than on the CPU


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, ...]:
    gates = _biased(from_input, input_bias) + _biased(from_hidden, hidden_bias)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _gru_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, ...]:
    reset, update, new = zip(
        _biased(from_input, input_bias).chunk(3, 1), _biased(from_hidden, hidden_bias).chunk(3, 1), strict=True
    )
    candidate = (new[0] + (reset[0] + reset[1]).sigmoid() * new[1]).tanh()
    return (hidden - candidate) * (update[0] + update[1]).sigmoid() + candidate, hidden.new_empty(0)


def _to_copy(tensor: Tensor, **options: Any) -> Tensor:
    """Every copy blocks. One that did not would need pinned memory, and so a C++ allocator."""
    key = torch.DispatchKey.CompositeExplicitAutograd
    return torch.ops.aten._to_copy.default._op_dk(key, tensor, **options | {"non_blocking": False})


def _can_take_data(tensor: Tensor, source: Tensor) -> bool:
    """Allow `tensor.data = source` between the CPU and the device. Else `Module.to` would untie shared parameters."""
    operator = torch.ops.aten._has_compatible_shallow_copy_type.default
    keys = torch.DispatchKey
    return bool(operator._op_dk(keys.CompositeImplicitAutograd, tensor, source)) or all(
        (held.has(keys.CPU) or held.has(keys.PrivateUse1)) and not held.has(keys.Python)
        for held in map(torch._C._dispatch_keys, (tensor, source))
    )


# Registration


def _shielded(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """The caller's default device, subclasses, autocast and autograd have had their say before a kernel runs."""

    def shielded(*args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction(), torch._C._DisableAutocast(), torch._C._AutoDispatchBelowADInplaceOrView():
            return kernel(*args, **kwargs)

    return shielded


def _with_kernels_for(key: str) -> set[OpOverload]:
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    parts = (name.removeprefix("aten::").partition(".") for name in names if name.startswith("aten::"))
    return {getattr(getattr(torch.ops.aten, name), overload or "default") for name, _, overload in parts}


def _register_kernels() -> None:
    aten, bound = torch.ops.aten, functools.partial
    # A fallback comes last, after composites that would allocate on the device and cross to it for each step.
    kernels: dict[OpOverload, Callable[..., Any]] = {
        each: bound(_on_layouts if each.is_view else _fall_back, each) for each in _with_kernels_for("CPU")
    }
    # These pass for composites, but look for a kernel of the device's own inside.
    disguised = (
        aten._convolution.default,
        aten.convolution_backward.default,
        aten.mode.values,
        aten.conj_physical_.default,
    )
    kernels |= {each: bound(_fall_back, each) for each in disguised}
    kernels |= {each: bound(_allocate, each) for each in (aten.empty.memory_format, aten.empty_strided.default)}
    kernels |= {each: bound(_fill, each) for each in (aten.fill_.Scalar, aten.fill_.Tensor, aten.zero_.default)}
    kernels |= {
        aten._copy_from.default: lambda source, target, non_blocking=False: _fill(aten.copy_.default, target, source),
        aten._to_copy.default: _to_copy,
        aten.resize_.default: _resize,
        aten.is_set_to.default: bound(_on_layouts, aten.is_set_to.default),
        aten.set_.default: lambda tensor: _set(tensor, _new_storage(0), 0, [0]),
        aten.set_.source_Storage: lambda tensor, source: _set(tensor, source, 0, [source.nbytes() // tensor.itemsize]),
        aten.set_.source_Storage_storage_offset: _set,
        aten.set_.source_Tensor: lambda tensor, source: _set(
            tensor, source.untyped_storage(), source.storage_offset(), source.shape, source.stride()
        ),
        aten.record_stream.default: lambda tensor, stream: None,  # no work is ever in flight
        # Otherwise TransformerEncoder would turn a padded batch into a nested tensor.
        aten._nested_tensor_from_mask_left_aligned.default: lambda tensor, mask: False,
    }
    library, anywhere = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
    _libraries.extend((library, anywhere))
    anywhere.fallback(_shielded(_fall_back), "PrivateUse1")
    for operator, kernel in kernels.items():
        library.impl(operator, _shielded(kernel), "PrivateUse1")
    for key in ("Conjugate", "Negative"):  # these resolve a tensor by copying it, so a copy must not resolve it
        library.impl(aten._copy_from.default, torch.library.fallthrough_kernel, key)
    for key in ("AutogradPrivateUse1", "PrivateUse1"):  # above autograd, a cell needs no workspace and no derivative
        library.impl(aten._has_compatible_shallow_copy_type.default, _shielded(_can_take_data), key)
        library.impl(aten._thnn_fused_lstm_cell.default, _lstm_cell, key)
        library.impl(aten._thnn_fused_gru_cell.default, _gru_cell, key)
    # With an accelerator present, data loaders take `pin_memory=True` seriously.
    library.impl(aten._pin_memory.default, lambda tensor, device=None: tensor.clone(), "CPU")


def _device_module(name: str) -> types.ModuleType:
    """What PyTorch asks of `torch.<name>`. Random numbers are drawn on the CPU, so the generator is the CPU's."""
    module = types.ModuleType(f"torch.{name}")
    vars(module).update(
        is_available=lambda: True,
        is_initialized=lambda: True,
        _is_in_bad_fork=lambda: False,
        device_count=lambda: 1,
        current_device=lambda: 0,
        device=contextlib.nullcontext,
        synchronize=lambda device=None: None,
        get_amp_supported_dtype=list,
        manual_seed=torch.default_generator.manual_seed,
        manual_seed_all=torch.default_generator.manual_seed,
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda state, device=None: torch.set_rng_state(state),
    )
    return module


def _announce(name: str) -> None:
    """Give PyTorch the device's name, module and guard, and make its backward pass safe with a guard in Python.

    When a hook raises, the engine unwinds through the guard with the exception still pending. A call into Python then
    fails inside a destructor, which aborts the process. So the guard takes the exception, and the engine raises it.
    """
    raise_pending, taken = ctypes.pythonapi.PyErr_Occurred, threading.local()  # ctypes raises what is pending

    class Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
        def type_(self) -> Any:
            try:
                raise_pending()
            except BaseException as error:
                taken.error = error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
            return torch._C._autograd.DeviceType.PrivateUse1

    class Engine(torch._C._ImperativeEngine):  # type: ignore[misc]
        def run_backward(self, *args: Any, **kwargs: Any) -> Any:
            # PyTorch starts its device threads once, perhaps before the mount, and they outlive the interpreter.
            with torch.autograd.set_multithreading_enabled(False):
                try:
                    return super().run_backward(*args, **kwargs)
                except SystemError:
                    if "error" not in vars(taken):
                        raise
            raise vars(taken).pop("error")

    setup = torch.utils.backend_registration._setup_privateuseone_for_python_backend
    setup(name, _device_module(name), device_guard=Guard())
    torch.autograd.Variable._execution_engine = Engine()
    # The guard cannot answer these, and there is neither work in flight nor a cache.
    torch._C._accelerator_synchronizeDevice = lambda index: None
    torch.accelerator.empty_cache = lambda: None
