# Generated from the operator table by `make stubs`.
# ruff: noqa
# mypy: disable-error-code="misc, overload-overlap, overload-cannot-match, override"
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Self, TypeVar, overload

from rushlight import return_types
from rushlight._core import dtypes, formats
from rushlight._core.device import device as Device
from rushlight._core.dtypes import dtype as DType
from rushlight._core.generator import Generator
from rushlight._core.storage import Array, UntypedStorage
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Function
from rushlight._autograd.graph import Node, RemovableHandle

_Bool = builtins.bool
_Int = builtins.int
_Float = builtins.float
_Number = builtins.complex
_Subclass = TypeVar("_Subclass", bound=Tensor)

class TensorMethods:
    def _become(self, kind: builtins.type[Tensor]) -> None: ...
    @classmethod
    def __torch_dispatch__(cls, func: Any, types: tuple[builtins.type, ...], args: tuple[Any, ...]=..., kwargs: dict[str, Any] | None=...) -> Any:
        """Override it to take each operator below autograd. This one runs the operator on the tensors' own memory."""
    def as_subclass(self, cls: builtins.type[_Subclass]) -> _Subclass:
        """An instance of `cls` with the same elements, version and history."""
    @staticmethod
    def _make_subclass(cls: builtins.type[_Subclass], data: Tensor, require_grad: builtins.bool=...) -> _Subclass:
        """A leaf of class `cls` on the elements of `data`."""
    @staticmethod
    def _make_wrapper_subclass(cls: builtins.type[_Subclass], size: Sequence[builtins.int], strides: Sequence[builtins.int] | None=..., storage_offset: builtins.int | None=..., memory_format: formats.memory_format | None=..., dtype: dtypes.dtype | None=..., layout: formats.layout | None=..., device: Device | str | None=..., pin_memory: builtins.bool=..., requires_grad: builtins.bool=...) -> _Subclass:
        """An instance of `cls` with a shape, a dtype and a device but no memory. Its `__torch_dispatch__` does all."""
    @classmethod
    def __torch_function__(cls: builtins.type[Tensor], func: Function, types: Sequence[Any], args: tuple[Any, ...]=..., kwargs: dict[str, Any] | None=...) -> Any:
        """Call `func`, and pass each tensor that it gives through the winning argument's `__tensor_wrap__`.

        A sibling class with a `__torch_function__` of its own is called on the way, so that its rules hold too.
        """
    def __tensor_wrap__(self: Tensor, result: Tensor, context: tuple[Any, Any, Any] | None=...) -> Any:
        """Called on the argument whose class wins, for each tensor that a call gives. `context` is (func, args, kwargs).

        Override it to carry state from `self` to the result. Operators that it calls give plain tensors.
        """
    @property
    def requires_grad(self) -> builtins.bool:
        """Whether operations on the tensor are recorded."""
    @requires_grad.setter
    def requires_grad(self, requires_grad: builtins.bool) -> None: ...
    def requires_grad_(self, requires_grad: builtins.bool=...) -> Self:
        """Start or stop recording the operations on a leaf."""
    @property
    def grad_fn(self) -> Node | None:
        """The node that made the tensor, or None for a leaf."""
    @property
    def output_nr(self) -> builtins.int:
        """Which of its `grad_fn`'s results the tensor is."""
    @property
    def is_leaf(self) -> builtins.bool:
        """Whether the tensor has no recorded history."""
    @property
    def grad(self) -> Tensor | None:
        """What `backward` has accumulated for a leaf, or for a tensor that called `retain_grad`."""
    @grad.setter
    def grad(self, grad: Tensor | None) -> None: ...
    @grad.deleter
    def grad(self) -> None: ...
    @property
    def data(self) -> Tensor:
        """The same elements with no history and a version of their own, so autograd never sees a write to it."""
    @data.setter
    def data(self, data: Tensor) -> None: ...
    def backward(self, gradient: Tensor | None=..., retain_graph: builtins.bool | None=..., create_graph: builtins.bool=..., inputs: Tensor | Sequence[Tensor] | None=...) -> None:
        """Add this tensor's gradient to the `.grad` of the leaves that it depends on. See `autograd.backward`."""
    def retain_grad(self) -> None:
        """Have `backward` fill in `.grad`, although the tensor is no leaf."""
    @property
    def retains_grad(self) -> builtins.bool:
        """Whether `retain_grad` was called on this tensor, which is no leaf."""
    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Call `hook(grad)` whenever the gradient of the tensor's present value is found. It may return another."""
    def register_post_accumulate_grad_hook(self, hook: Callable[[Tensor], None]) -> RemovableHandle:
        """Call `hook(tensor)` on a leaf whenever its `.grad` has been updated."""
    def _view_func(self, new_base: Tensor) -> Any:
        """The view of `new_base` that this tensor is of its base. None if it is no view, or they lie differently."""
    def _view_func_unsafe(self, new_base: Tensor) -> Any:
        """`_view_func`, with no check that `new_base` lies as the base does."""
    def _rev_view_func_unsafe(self, new_view: Tensor) -> Any:
        """The inverse of `_view_func`: the base, as a view of `new_view`."""
    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
    def numpy(self, *, force: builtins.bool=False) -> Array:
        """An ndarray on the same memory. With `force`, of any tensor, as a copy if it must be."""
    def __bool__(self) -> builtins.bool: ...
    def __int__(self) -> builtins.int: ...
    def __float__(self) -> builtins.float: ...
    def __complex__(self) -> complex: ...
    def __index__(self) -> builtins.int: ...
    def __iter__(self) -> Iterator[Tensor]: ...
    def __reversed__(self) -> Tensor: ...
    def __contains__(self, element: object) -> builtins.bool: ...
    def __format__(self, format_spec: str) -> str: ...
    def type(self, dtype: object=..., non_blocking: builtins.bool=...) -> Any:
        """The tensor converted to a dtype or tensor type. With no argument, a name such as "torch.FloatTensor"."""
    def get_device(self) -> builtins.int:
        """The index of the device, or -1 if it has none."""
    def cpu(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """The tensor on the CPU."""
    def bool(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.bool)`."""
    def byte(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.uint8)`."""
    def char(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.int8)`."""
    def short(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.int16)`."""
    def int(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.int32)`."""
    def long(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.int64)`."""
    def half(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.float16)`."""
    def bfloat16(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.bfloat16)`."""
    def float(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.float32)`."""
    def double(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.float64)`."""
    def cfloat(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.complex64)`."""
    def cdouble(self, memory_format: formats.memory_format | None=...) -> Tensor:
        """`to(torch.complex128)`."""
    def __new__(cls, *data_or_sizes: Any, device: Device | str | None=None) -> Self:
        """A tensor of the default dtype: from a sequence, or uninitialised from sizes. A tensor is aliased."""
    def new(self, *data_or_sizes: object, device: Device | str | None=None) -> Tensor:
        """As `Tensor(...)`, with this tensor's dtype and device."""
    def new_tensor(self, data: object, *, dtype: DType | None=None, device: Device | str | None=None, requires_grad: builtins.bool=False) -> Tensor:
        """A new leaf with a copy of `data`, by default with this tensor's dtype and device."""
    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        """Tensors that share a storage have copies that share one."""
    def __copy__(self) -> Self: ...
    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]: ...
    def __getitem__(self, index: Any) -> Tensor: ...
    def __setitem__(self, index: Any, value: Any) -> None: ...
    def __delitem__(self, index: object) -> None: ...
    def nonzero(self, *, as_tuple: builtins.bool=False) -> Any:
        """The coordinates of the nonzero elements: a row for each, or with `as_tuple` a tensor for each dimension."""
    def unique(self, sorted: builtins.bool=..., return_inverse: builtins.bool=..., return_counts: builtins.bool=..., dim: builtins.int | None=...) -> Any:
        """The distinct elements, or slices along `dim`: see `rushlight.unique`."""
    def unique_consecutive(self, return_inverse: builtins.bool=..., return_counts: builtins.bool=..., dim: builtins.int | None=...) -> Any:
        """One of each run of equal elements, or slices along `dim`: see `rushlight.unique_consecutive`."""
    def __array__(self, dtype: Any=..., copy: builtins.bool | None=...) -> Array:
        """An ndarray, on the same memory unless `copy` is True or the values have to be worked out."""
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """Runs a ufunc as the operator that it stands for, or else in NumPy. Either way it gives tensors."""
    def __array_function__(self, func: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        """Runs a NumPy function that mirrors a method on tensors, and any other on arrays."""
    def __dlpack__(self, *, stream: object=-1, max_version: tuple[builtins.int, builtins.int] | None=None, dl_device: tuple[builtins.int, builtins.int] | None=None, copy: builtins.bool | None=None) -> Any:
        """A DLPack capsule on the tensor's memory, or on a copy if its strides are negative."""
    @property
    def __arrow_c_array__(self) -> Callable[..., Any]:
        """Arrow's protocol, by which a ragged batch becomes a column of lists. A dense tensor is taken as an array."""
    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        """DLPack's code for the kind of device, and the device's index."""
    def apply_(self, callable: Callable[[Any], Any]) -> Self:
        """Replace each element by what a Python function gives for it. This is slow."""
    def map_(self, other: Tensor, callable: Callable[[Any, Any], Any]) -> Self:
        """As `apply_`, with the matching element of `other` as a second argument."""
    def map2_(self, x: Tensor, y: Tensor, callable: Callable[[Any, Any, Any], Any]) -> Self:
        """As `apply_`, with the matching elements of `x` and `y` as further arguments."""
    def resize(self, *sizes: builtins.int) -> Tensor:
        """The older spelling of `reshape`."""
    def resize_as(self, other: Tensor) -> Tensor:
        """The older spelling of `reshape_as`."""
    def dequantize(self) -> Tensor:
        """The tensor as float32. No tensor here is quantized."""
    def lu(self, pivot: builtins.bool=..., get_infos: builtins.bool=...) -> Any:
        """The older spelling of `linalg.lu_factor_ex`."""
    def smm(self, mat2: Tensor) -> Tensor:
        """This sparse matrix times a dense one, as a COO matrix."""
    def sspaddmm(self, mat1: Tensor, mat2: Tensor, *, beta: Any=1, alpha: Any=1) -> Tensor:
        """`beta * self + alpha * mat1.smm(mat2)`."""
    def cuda(self, *args: object, **kwargs: object) -> Tensor:
        """Not available: there is no CUDA device."""
    @property
    def _cdata(self) -> builtins.int:
        """Libraries compare this to tell whether two tensors are one."""
    def storage(self) -> Any:
        """The memory behind the tensor, as a `TypedStorage`, which counts in its elements."""
    def storage_type(self) -> Any:
        """The class of `storage()`, such as `FloatStorage`."""
    def const_data_ptr(self) -> builtins.int:
        """`data_ptr`, for a program that will only read there."""
    def dim_order(self, *, ambiguity_check: builtins.bool | Sequence[formats.memory_format]=False) -> tuple[builtins.int, ...]:
        """The dimensions from the outermost in memory to the innermost.

            With `ambiguity_check`, it is an error if another order would fit too, or another of the listed formats.
            """
    def is_same_size(self, other: Tensor) -> builtins.bool:
        """Whether both have one shape."""
    def is_distributed(self) -> builtins.bool:
        """False, as in PyTorch: ask whether it is a `DTensor`."""
    def pin_memory(self) -> Self:
        """The tensor itself. Pinning only speeds up copies to an accelerator."""
    def is_pinned(self) -> builtins.bool:
        """False: no memory is pinned."""
    def share_memory_(self) -> Self:
        """Move the storage to memory that other processes see too, if they are forked or are sent the tensor."""
    def is_shared(self) -> builtins.bool:
        """Whether the storage is in memory that `share_memory_` made."""
    def to_sparse_bsr(self: Tensor, *args: object, **kwargs: object) -> NoReturn:
        """Not available: there are no block layouts."""
    def to_sparse_bsc(self: Tensor, *args: object, **kwargs: object) -> NoReturn:
        """Not available: there are no block layouts."""
    def _typed_storage(self) -> Any:
        """The memory behind the tensor, as a `TypedStorage`, which counts in its elements."""
    @property
    def H(self) -> Tensor:
        """The conjugate transpose of a matrix, as a view."""
    @property
    def T(self) -> Tensor:
        """A view with the dimensions in reverse order."""
    @property
    def imag(self) -> Tensor:
        """A view of the imaginary part of a complex tensor."""
    @imag.setter
    def imag(self, value: Tensor | _Number) -> None: ...
    @property
    def mH(self) -> Tensor:
        """A conjugated view with the last two dimensions swapped."""
    @property
    def mT(self) -> Tensor:
        """A view with the last two dimensions swapped."""
    @property
    def matrix_H(self) -> Tensor:
        """The conjugate transpose of a matrix, as a view."""
    @property
    def numpy_T(self) -> Tensor:
        """A view with the dimensions in reverse order."""
    @property
    def real(self) -> Tensor:
        """A view of the real part."""
    @real.setter
    def real(self, value: Tensor | _Number) -> None: ...
    def __abs__(self) -> Tensor: ...
    def __add__(self, other: Tensor | _Number) -> Tensor: ...
    def __and__(self, other: Tensor | _Number) -> Tensor: ...
    def __div__(self, other: Tensor | _Number) -> Tensor: ...
    def __eq__(self, other: object) -> Tensor: ...
    def __floordiv__(self, other: Tensor | _Number) -> Tensor: ...
    def __ge__(self, other: Tensor | _Number) -> Tensor: ...
    def __gt__(self, other: Tensor | _Number) -> Tensor: ...
    def __iadd__(self, other: Tensor | _Number) -> Tensor: ...
    def __iand__(self, other: Tensor | _Number) -> Tensor: ...
    def __ifloordiv__(self, other: Tensor | _Number) -> Tensor: ...
    def __ilshift__(self, other: Tensor | _Number) -> Tensor: ...
    def __imod__(self, other: Tensor | _Number) -> Tensor: ...
    def __imul__(self, other: Tensor | _Number) -> Tensor: ...
    def __invert__(self) -> Tensor: ...
    def __ior__(self, other: Tensor | _Number) -> Tensor: ...
    def __ipow__(self, other: Tensor | _Number) -> Tensor: ...
    def __irshift__(self, other: Tensor | _Number) -> Tensor: ...
    def __isub__(self, other: Tensor | _Number) -> Tensor: ...
    def __itruediv__(self, other: Tensor | _Number) -> Tensor: ...
    def __ixor__(self, other: Tensor | _Number) -> Tensor: ...
    def __le__(self, other: Tensor | _Number) -> Tensor: ...
    def __lshift__(self, other: Tensor | _Number) -> Tensor: ...
    def __lt__(self, other: Tensor | _Number) -> Tensor: ...
    def __matmul__(self, other: Tensor | _Number) -> Tensor: ...
    def __mod__(self, other: Tensor | _Number) -> Tensor: ...
    def __mul__(self, other: Tensor | _Number) -> Tensor: ...
    def __ne__(self, other: object) -> Tensor: ...
    def __neg__(self) -> Tensor: ...
    def __or__(self, other: Tensor | _Number) -> Tensor: ...
    def __pos__(self) -> Tensor: ...
    def __pow__(self, other: Tensor | _Number) -> Tensor: ...
    def __radd__(self, other: Tensor | _Number) -> Tensor: ...
    def __rand__(self, other: Tensor | _Number) -> Tensor: ...
    def __rdiv__(self, other: Tensor | _Number) -> Tensor: ...
    def __rfloordiv__(self, other: Tensor | _Number) -> Tensor: ...
    def __rlshift__(self, other: Tensor | _Number) -> Tensor: ...
    def __rmatmul__(self, other: Tensor | _Number) -> Tensor: ...
    def __rmod__(self, other: Tensor | _Number) -> Tensor: ...
    def __rmul__(self, other: Tensor | _Number) -> Tensor: ...
    def __ror__(self, other: Tensor | _Number) -> Tensor: ...
    def __rpow__(self, other: Tensor | _Number) -> Tensor: ...
    def __rrshift__(self, other: Tensor | _Number) -> Tensor: ...
    def __rshift__(self, other: Tensor | _Number) -> Tensor: ...
    def __rsub__(self, other: Tensor | _Number) -> Tensor: ...
    def __rtruediv__(self, other: Tensor | _Number) -> Tensor: ...
    def __rxor__(self, other: Tensor | _Number) -> Tensor: ...
    def __sub__(self, other: Tensor | _Number) -> Tensor: ...
    def __truediv__(self, other: Tensor | _Number) -> Tensor: ...
    def __xor__(self, other: Tensor | _Number) -> Tensor: ...
    def _coalesced_(self, coalesced: _Bool) -> Tensor: ...
    def _conj(self) -> Tensor: ...
    def _indices(self) -> Tensor: ...
    def _neg_view(self) -> Tensor: ...
    def _nnz(self) -> _Int: ...
    def _values(self) -> Tensor: ...
    def abs(self) -> Tensor:
        """The absolute value.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def abs_(self) -> Tensor:
        """In-place version of `abs`."""
    def absolute(self) -> Tensor:
        """The absolute value.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def absolute_(self) -> Tensor:
        """In-place version of `abs`."""
    def acos(self) -> Tensor:
        """The inverse cosine, in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def acos_(self) -> Tensor:
        """In-place version of `acos`."""
    def acosh(self) -> Tensor:
        """The inverse hyperbolic cosine.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def acosh_(self) -> Tensor:
        """In-place version of `acosh`."""
    @overload
    def add(self, other: Tensor, *, alpha: _Number = ...) -> Tensor:
        """`input + alpha * other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def add(self, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
    @overload
    def add(self, alpha: _Number, other: Tensor) -> Tensor: ...
    @overload
    def add_(self, other: Tensor, *, alpha: _Number = ...) -> Tensor:
        """In-place version of `add`."""
    @overload
    def add_(self, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
    @overload
    def add_(self, alpha: _Number, other: Tensor) -> Tensor: ...
    def addbmm(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """`addmm` with the sum of a batch of products: `beta * input + alpha * (batch1 @ batch2).sum(0)`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def addbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """In-place version of `addbmm`."""
    @overload
    def addcdiv(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ...) -> Tensor:
        """`input + value * tensor1 / tensor2`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def addcdiv(self, value: _Number, tensor1: Tensor, tensor2: Tensor) -> Tensor: ...
    @overload
    def addcdiv_(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ...) -> Tensor:
        """In-place version of `addcdiv`."""
    @overload
    def addcdiv_(self, value: _Number, tensor1: Tensor, tensor2: Tensor) -> Tensor: ...
    @overload
    def addcmul(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ...) -> Tensor:
        """`input + value * tensor1 * tensor2`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def addcmul(self, value: _Number, tensor1: Tensor, tensor2: Tensor) -> Tensor: ...
    @overload
    def addcmul_(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = ...) -> Tensor:
        """In-place version of `addcmul`."""
    @overload
    def addcmul_(self, value: _Number, tensor1: Tensor, tensor2: Tensor) -> Tensor: ...
    def addmm(self, mat1: Tensor, mat2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """`beta * input + alpha * mat1 @ mat2`. With a `beta` of 0, NaN in `input` does not reach the result.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def addmm_(self, mat1: Tensor, mat2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """In-place version of `addmm`."""
    def addmv(self, mat: Tensor, vec: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """`addmm` for a matrix and a vector: `beta * input + alpha * mat @ vec`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def addmv_(self, mat: Tensor, vec: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """In-place version of `addmv`."""
    def addr(self, vec1: Tensor, vec2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """`beta * input + alpha * outer(vec1, vec2)`. With a `beta` of 0, NaN in `input` does not reach the result.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def addr_(self, vec1: Tensor, vec2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """In-place version of `addr`."""
    def adjoint(self) -> Tensor:
        """A conjugated view with the last two dimensions swapped."""
    @overload
    def all(self, dim: _Int, keepdim: _Bool = ...) -> Tensor:
        """Whether every element over `dim` is nonzero. An empty `dim` reduces nothing.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def all(self, dim: Sequence[_Int] | None = ..., keepdim: _Bool = ...) -> Tensor: ...
    @overload
    def all(self) -> Tensor: ...
    def allclose(self, other: Tensor, rtol: _Float = ..., atol: _Float = ..., equal_nan: _Bool = ...) -> _Bool:
        """Whether `isclose` holds everywhere."""
    def amax(self, dim: Sequence[_Int] | _Int = ..., keepdim: _Bool = ...) -> Tensor:
        """The largest element over `dim`. Ties share the gradient.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def amin(self, dim: Sequence[_Int] | _Int = ..., keepdim: _Bool = ...) -> Tensor:
        """The smallest element over `dim`. Ties share the gradient.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def aminmax(self, *, dim: _Int | None = ..., keepdim: _Bool = ...) -> return_types.aminmax:
        """The smallest and the largest element along `dim`, or of all.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def angle(self) -> Tensor:
        """The angle from the positive real axis, in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def any(self, dim: _Int, keepdim: _Bool = ...) -> Tensor:
        """Whether any element over `dim` is nonzero. An empty `dim` reduces nothing.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def any(self, dim: Sequence[_Int] | None = ..., keepdim: _Bool = ...) -> Tensor: ...
    @overload
    def any(self) -> Tensor: ...
    def arccos(self) -> Tensor:
        """The inverse cosine, in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def arccos_(self) -> Tensor:
        """In-place version of `acos`."""
    def arccosh(self) -> Tensor:
        """The inverse hyperbolic cosine.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def arccosh_(self) -> Tensor:
        """In-place version of `acosh`."""
    def arcsin(self) -> Tensor:
        """The inverse sine, in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def arcsin_(self) -> Tensor:
        """In-place version of `asin`."""
    def arcsinh(self) -> Tensor:
        """The inverse hyperbolic sine.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def arcsinh_(self) -> Tensor:
        """In-place version of `asinh`."""
    def arctan(self) -> Tensor:
        """The inverse tangent, in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def arctan2(self, other: Tensor) -> Tensor:
        """The angle of the point whose x is `other` and whose y is `input`, between -pi and pi.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def arctan2_(self, other: Tensor) -> Tensor:
        """In-place version of `atan2`."""
    def arctan_(self) -> Tensor:
        """In-place version of `atan`."""
    def arctanh(self) -> Tensor:
        """The inverse hyperbolic tangent.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def arctanh_(self) -> Tensor:
        """In-place version of `atanh`."""
    def argmax(self, dim: _Int | None = ..., keepdim: _Bool = ...) -> Tensor:
        """The index of the first largest element along `dim`, or in the flattened tensor.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def argmin(self, dim: _Int | None = ..., keepdim: _Bool = ...) -> Tensor:
        """The index of the first smallest element along `dim`, or in the flattened tensor.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def argsort(self, dim: _Int = ..., descending: _Bool = ...) -> Tensor:
        """The indices that would sort the tensor along `dim`. Equal elements keep their order.

        `argsort`, which is stable whatever `stable` says.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def argsort(self, *, stable: _Bool, dim: _Int = ..., descending: _Bool = ...) -> Tensor: ...
    def argwhere(self) -> Tensor:
        """The coordinates of the nonzero elements, one row for each."""
    def as_strided(self, size: Sequence[_Int], stride: Sequence[_Int], storage_offset: _Int | None = ...) -> Tensor:
        """A view of the tensor's storage with any shape, strides and offset that stay within it."""
    def as_strided_(self, size: Sequence[_Int], stride: Sequence[_Int], storage_offset: _Int | None = ...) -> Tensor:
        """In-place version of `as_strided`."""
    def as_strided_scatter(self, src: Tensor, size: Sequence[_Int], stride: Sequence[_Int], storage_offset: _Int | None = ...) -> Tensor:
        """A copy of `input`, laid out as it is, in which the view that `as_strided` would give holds `src`."""
    def asin(self) -> Tensor:
        """The inverse sine, in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def asin_(self) -> Tensor:
        """In-place version of `asin`."""
    def asinh(self) -> Tensor:
        """The inverse hyperbolic sine.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def asinh_(self) -> Tensor:
        """In-place version of `asinh`."""
    def atan(self) -> Tensor:
        """The inverse tangent, in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def atan2(self, other: Tensor) -> Tensor:
        """The angle of the point whose x is `other` and whose y is `input`, between -pi and pi.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def atan2_(self, other: Tensor) -> Tensor:
        """In-place version of `atan2`."""
    def atan_(self) -> Tensor:
        """In-place version of `atan`."""
    def atanh(self) -> Tensor:
        """The inverse hyperbolic tangent.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def atanh_(self) -> Tensor:
        """In-place version of `atanh`."""
    def baddbmm(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """`addmm` for batches of matrices: `beta * input + alpha * batch1 @ batch2`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def baddbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = ..., alpha: _Number = ...) -> Tensor:
        """In-place version of `baddbmm`."""
    @overload
    def bernoulli(self, *, generator: Generator | None = ...) -> Tensor:
        """Zeros and ones, where a one has the probability that `input` holds in its place, or else `p`.

        Zeros and ones in the shape and dtype of `input`, where a one has probability `p`.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def bernoulli(self, p: _Float, *, generator: Generator | None = ...) -> Tensor: ...
    @overload
    def bernoulli_(self, p: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
        """Fill with zeros and ones, where a one has probability `p`: a number, or a tensor that broadcasts to this one.

        Fill with zeros and ones, where each element has its own probability of a one.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    @overload
    def bernoulli_(self, p: Tensor, *, generator: Generator | None = ...) -> Tensor: ...
    def bincount(self, weights: Tensor | None = ..., minlength: _Int = ...) -> Tensor:
        """How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`."""
    @overload
    def bitwise_and(self, other: Tensor) -> Tensor:
        """`input & other`, bit by bit.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def bitwise_and(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_and_(self, other: Tensor) -> Tensor:
        """In-place version of `bitwise_and`."""
    @overload
    def bitwise_and_(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_left_shift(self, other: Tensor) -> Tensor:
        """`input << other`. A count that is negative, or the dtype's width or more, shifts every bit out.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def bitwise_left_shift(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_left_shift_(self, other: Tensor) -> Tensor:
        """In-place version of `bitwise_left_shift`."""
    @overload
    def bitwise_left_shift_(self, other: _Number) -> Tensor: ...
    def bitwise_not(self) -> Tensor:
        """Each bit flipped; for a mask, its opposite.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def bitwise_not_(self) -> Tensor:
        """In-place version of `bitwise_not`."""
    @overload
    def bitwise_or(self, other: Tensor) -> Tensor:
        """`input | other`, bit by bit.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def bitwise_or(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_or_(self, other: Tensor) -> Tensor:
        """In-place version of `bitwise_or`."""
    @overload
    def bitwise_or_(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_right_shift(self, other: Tensor) -> Tensor:
        """`input >> other`. A count that is negative, or the dtype's width or more, shifts every bit out.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def bitwise_right_shift(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_right_shift_(self, other: Tensor) -> Tensor:
        """In-place version of `bitwise_right_shift`."""
    @overload
    def bitwise_right_shift_(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_xor(self, other: Tensor) -> Tensor:
        """`input ^ other`, bit by bit.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def bitwise_xor(self, other: _Number) -> Tensor: ...
    @overload
    def bitwise_xor_(self, other: Tensor) -> Tensor:
        """In-place version of `bitwise_xor`."""
    @overload
    def bitwise_xor_(self, other: _Number) -> Tensor: ...
    def bmm(self, mat2: Tensor) -> Tensor:
        """The products of two batches of matrices.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def broadcast_to(self, size: Sequence[_Int]) -> Tensor:
        """A view of the shape `size`, as `expand` gives."""
    @overload
    def broadcast_to(self, *size: _Int) -> Tensor: ...
    def cauchy_(self, median: _Float = ..., sigma: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
        """Fill with numbers drawn from a Cauchy distribution, of which half lie within `sigma` of `median`.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    def ccol_indices(self) -> Tensor:
        """A view of the entry at which each column of a CSC tensor starts, and then the number of entries."""
    def ceil(self) -> Tensor:
        """Each element rounded up.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def ceil_(self) -> Tensor:
        """In-place version of `ceil`."""
    def cholesky(self, upper: _Bool = ...) -> Tensor:
        """The older spelling of `linalg.cholesky`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cholesky_inverse(self, upper: _Bool = ...) -> Tensor:
        """The inverse of the matrix whose Cholesky factor is `input`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cholesky_solve(self, input2: Tensor, upper: _Bool = ...) -> Tensor:
        """The solution `X` of `A @ X = input`, where `input2` is the Cholesky factor of `A`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def chunk(self, chunks: _Int, dim: _Int = ...) -> tuple[Tensor, ...]:
        """At most `chunks` views along `dim`, all of one size but perhaps the last."""
    @overload
    def clamp(self, min: Tensor | None = ..., max: Tensor | None = ...) -> Tensor:
        """Each element raised to `min` and then lowered to `max`. Either may be None. NaN wins.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def clamp(self, min: _Number | None = ..., max: _Number | None = ...) -> Tensor: ...
    @overload
    def clamp_(self, min: Tensor | None = ..., max: Tensor | None = ...) -> Tensor:
        """In-place version of `clamp`."""
    @overload
    def clamp_(self, min: _Number | None = ..., max: _Number | None = ...) -> Tensor: ...
    @overload
    def clamp_max(self, max: Tensor) -> Tensor:
        """Each element lowered to `max`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def clamp_max(self, max: _Number) -> Tensor: ...
    @overload
    def clamp_max_(self, max: Tensor) -> Tensor:
        """In-place version of `clamp_max`."""
    @overload
    def clamp_max_(self, max: _Number) -> Tensor: ...
    @overload
    def clamp_min(self, min: Tensor) -> Tensor:
        """Each element raised to `min`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def clamp_min(self, min: _Number) -> Tensor: ...
    @overload
    def clamp_min_(self, min: Tensor) -> Tensor:
        """In-place version of `clamp_min`."""
    @overload
    def clamp_min_(self, min: _Number) -> Tensor: ...
    @overload
    def clip(self, min: Tensor | None = ..., max: Tensor | None = ...) -> Tensor:
        """Each element raised to `min` and then lowered to `max`. Either may be None. NaN wins.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def clip(self, min: _Number | None = ..., max: _Number | None = ...) -> Tensor: ...
    @overload
    def clip_(self, min: Tensor | None = ..., max: Tensor | None = ...) -> Tensor:
        """In-place version of `clamp`."""
    @overload
    def clip_(self, min: _Number | None = ..., max: _Number | None = ...) -> Tensor: ...
    def clone(self, *, memory_format: formats.memory_format | None = ...) -> Tensor:
        """A copy, in the same order in memory unless `memory_format` says otherwise.

        - `memory_format`: the order of the result's dimensions in memory.
        """
    def coalesce(self) -> Tensor:
        """A COO tensor with its entries in order and its duplicates summed: itself, if it is marked so."""
    def col_indices(self) -> Tensor:
        """A view of the column of each entry of a CSR tensor."""
    def conj(self) -> Tensor:
        """The complex conjugate, as a lazy view. A real tensor is its own."""
    def conj_physical(self) -> Tensor:
        """The complex conjugate, computed and not as a view. A real tensor is its own.

        The complex conjugate, written to `out`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def conj_physical_(self) -> Tensor:
        """In-place version of `conj_physical`."""
    def contiguous(self, *, memory_format: formats.memory_format = ...) -> Tensor:
        """The tensor itself if it is contiguous in `memory_format`, and otherwise a copy that is.

        - `memory_format`: the order of the result's dimensions in memory.
        """
    def copy_(self, src: Tensor, non_blocking: _Bool = ...) -> Tensor:
        """Write `src`, broadcast and converted, over the elements."""
    @overload
    def copysign(self, other: Tensor) -> Tensor:
        """The magnitude of `input` with the sign of `other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def copysign(self, other: _Number) -> Tensor: ...
    @overload
    def copysign_(self, other: Tensor) -> Tensor:
        """In-place version of `copysign`."""
    @overload
    def copysign_(self, other: _Number) -> Tensor: ...
    def corrcoef(self) -> Tensor:
        """Pearson's correlation coefficients of the variables in the rows."""
    def cos(self) -> Tensor:
        """The cosine of an angle in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cos_(self) -> Tensor:
        """In-place version of `cos`."""
    def cosh(self) -> Tensor:
        """The hyperbolic cosine.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cosh_(self) -> Tensor:
        """In-place version of `cosh`."""
    @overload
    def count_nonzero(self, dim: _Int | None = ...) -> Tensor:
        """How many elements over `dim`, or in all, are nonzero.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def count_nonzero(self, dim: Sequence[_Int]) -> Tensor: ...
    @overload
    def count_nonzero(self, *dim: _Int) -> Tensor: ...
    def cov(self, *, correction: _Int = ..., fweights: Tensor | None = ..., aweights: Tensor | None = ...) -> Tensor:
        """The covariance matrix of the variables in the rows.

        `fweights` counts how often each observation occurred, and `aweights` says how much each matters.
        """
    def cross(self, other: Tensor, dim: _Int | None = ...) -> Tensor:
        """`linalg.cross`, but by default along the first dimension of length 3.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def crow_indices(self) -> Tensor:
        """A view of the entry at which each row of a CSR tensor starts, and then the number of entries."""
    def cummax(self, dim: _Int) -> return_types.cummax:
        """The largest element so far along `dim`, and the last index at which it occurred.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cummin(self, dim: _Int) -> return_types.cummin:
        """The smallest element so far along `dim`, and the last index at which it occurred.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cumprod(self, dim: _Int, *, dtype: DType | None = ...) -> Tensor:
        """The running product along `dim`. Integers and masks are multiplied as int64.

        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cumprod_(self, dim: _Int, *, dtype: DType | None = ...) -> Tensor:
        """In-place version of `cumprod`.

        - `dtype`: the dtype of the result.
        """
    def cumsum(self, dim: _Int, *, dtype: DType | None = ...) -> Tensor:
        """The running sum along `dim`. Integers and masks are summed as int64.

        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def cumsum_(self, dim: _Int, *, dtype: DType | None = ...) -> Tensor:
        """In-place version of `cumsum`.

        - `dtype`: the dtype of the result.
        """
    def deg2rad(self) -> Tensor:
        """Degrees as radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def deg2rad_(self) -> Tensor:
        """In-place version of `deg2rad`."""
    def dense_dim(self) -> _Int:
        """The number of trailing dimensions that are stored in full."""
    def det(self) -> Tensor:
        """The determinant of each matrix, as `linalg.det`."""
    def detach(self) -> Tensor:
        """The same elements with no history. Writes to either still count in the version of both."""
    def detach_(self) -> Tensor:
        """Drop the tensor's history and its tangents, in place."""
    def diag(self, diagonal: _Int = ...) -> Tensor:
        """For a vector, a square matrix with it on `diagonal`. For a matrix, a copy of that diagonal.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def diag_embed(self, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ...) -> Tensor:
        """Square matrices in the dimensions `dim1` and `dim2`, which are zero but for the last dimension on a diagonal."""
    def diagflat(self, offset: _Int = ...) -> Tensor:
        """A square matrix that is zero but for all the elements of `input` on a diagonal."""
    def diagonal(self, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ...) -> Tensor:
        """A view of a diagonal of the planes `dim1` by `dim2`, `offset` above the main one, as a last dimension."""
    def diagonal_scatter(self, src: Tensor, offset: _Int = ..., dim1: _Int = ..., dim2: _Int = ...) -> Tensor:
        """A copy of `input` in which the view that `diagonal` would give holds `src`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def diff(self, n: _Int = ..., dim: _Int = ..., prepend: Tensor | None = ..., append: Tensor | None = ...) -> Tensor:
        """The differences between neighbours along `dim`, taken `n` times, after joining on `prepend` and `append`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def digamma(self) -> Tensor:
        """The derivative of `lgamma`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def digamma_(self) -> Tensor:
        """In-place version of `digamma`."""
    def dist(self, other: Tensor, p: _Number = ...) -> Tensor:
        """The `p`-norm of `input - other`."""
    @overload
    def div(self, other: Tensor) -> Tensor:
        """`input / other`, or with a `rounding_mode` of "trunc" or "floor" that quotient rounded.

        `input / other`, rounded towards zero if `rounding_mode` is "trunc" and down if it is "floor".

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def div(self, other: _Number) -> Tensor: ...
    @overload
    def div(self, other: Tensor, *, rounding_mode: str | None = ...) -> Tensor: ...
    @overload
    def div(self, other: _Number, *, rounding_mode: str | None = ...) -> Tensor: ...
    @overload
    def div_(self, other: Tensor) -> Tensor:
        """In-place version of `div`."""
    @overload
    def div_(self, other: _Number) -> Tensor: ...
    @overload
    def div_(self, other: Tensor, *, rounding_mode: str | None = ...) -> Tensor: ...
    @overload
    def div_(self, other: _Number, *, rounding_mode: str | None = ...) -> Tensor: ...
    @overload
    def divide(self, other: Tensor) -> Tensor:
        """`input / other`, or with a `rounding_mode` of "trunc" or "floor" that quotient rounded.

        `input / other`, rounded towards zero if `rounding_mode` is "trunc" and down if it is "floor".

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def divide(self, other: _Number) -> Tensor: ...
    @overload
    def divide(self, other: Tensor, *, rounding_mode: str | None = ...) -> Tensor: ...
    @overload
    def divide(self, other: _Number, *, rounding_mode: str | None = ...) -> Tensor: ...
    @overload
    def divide_(self, other: Tensor) -> Tensor:
        """In-place version of `div`."""
    @overload
    def divide_(self, other: _Number) -> Tensor: ...
    @overload
    def divide_(self, other: Tensor, *, rounding_mode: str | None = ...) -> Tensor: ...
    @overload
    def divide_(self, other: _Number, *, rounding_mode: str | None = ...) -> Tensor: ...
    def dot(self, tensor: Tensor) -> Tensor:
        """The sum of the products of two vectors' elements. Neither is conjugated.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def dsmm(self, mat2: Tensor) -> Tensor:
        """The product of two matrices.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def dsplit(self, sections: _Int) -> tuple[Tensor, ...]:
        """Views along dimension 2: that many of equal size, or those between the given indices."""
    @overload
    def dsplit(self, indices: Sequence[_Int]) -> tuple[Tensor, ...]: ...
    @overload
    def dsplit(self, *indices: _Int) -> tuple[Tensor, ...]: ...
    def empty_like(self, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """An uninitialised tensor with the shape of `input`, and by default its dtype and order in memory.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `memory_format`: the order of the result's dimensions in memory.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    @overload
    def eq(self, other: Tensor) -> Tensor:
        """Where `input == other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def eq(self, other: _Number) -> Tensor: ...
    @overload
    def eq_(self, other: Tensor) -> Tensor:
        """In-place version of `eq`."""
    @overload
    def eq_(self, other: _Number) -> Tensor: ...
    def equal(self, other: Tensor) -> _Bool:
        """Whether two tensors have the same shape and elements."""
    def erf(self) -> Tensor:
        """The error function.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def erf_(self) -> Tensor:
        """In-place version of `erf`."""
    def erfc(self) -> Tensor:
        """`1 - erf(input)`, accurate where it is small.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def erfc_(self) -> Tensor:
        """In-place version of `erfc`."""
    def erfinv(self) -> Tensor:
        """The inverse of the error function.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def erfinv_(self) -> Tensor:
        """In-place version of `erfinv`."""
    def exp(self) -> Tensor:
        """e to the power of each element.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def exp2(self) -> Tensor:
        """2 to the power of each element.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def exp2_(self) -> Tensor:
        """In-place version of `exp2`."""
    def exp_(self) -> Tensor:
        """In-place version of `exp`."""
    @overload
    def expand(self, size: Sequence[_Int], *, implicit: _Bool = ...) -> Tensor:
        """A view in which dimensions of size 1, and new leading ones, repeat. A size of -1 stays as it is."""
    @overload
    def expand(self, *size: _Int, implicit: _Bool = ...) -> Tensor: ...
    def expand_as(self, other: Tensor) -> Tensor:
        """`expand` to the shape of `other`."""
    def expm1(self) -> Tensor:
        """`exp(input) - 1`, accurate near zero.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def expm1_(self) -> Tensor:
        """In-place version of `expm1`."""
    def exponential_(self, lambd: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
        """Fill with numbers drawn from the exponential distribution of rate `lambd`.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    @overload
    def fill_(self, value: _Number) -> Tensor:
        """Set every element to `value`."""
    @overload
    def fill_(self, value: Tensor) -> Tensor: ...
    def fill_diagonal_(self, fill_value: _Number, wrap: _Bool = ...) -> Tensor:
        """Fill the elements whose indices are all equal. With `wrap`, a tall matrix skips a row and starts again."""
    def fix(self) -> Tensor:
        """Each element rounded towards zero.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def fix_(self) -> Tensor:
        """In-place version of `trunc`."""
    def flatten(self, start_dim: _Int = ..., end_dim: _Int = ...) -> Tensor:
        """`reshape` with the dimensions from `start_dim` to `end_dim` merged."""
    @overload
    def flip(self, dims: Sequence[_Int]) -> Tensor:
        """A copy with the order of the elements reversed along each of `dims`."""
    @overload
    def flip(self, *dims: _Int) -> Tensor: ...
    def fliplr(self) -> Tensor:
        """A copy with the columns in reverse order: `flip` along dimension 1."""
    def flipud(self) -> Tensor:
        """A copy with the rows in reverse order: `flip` along dimension 0."""
    @overload
    def float_power(self, exponent: Tensor) -> Tensor:
        """`pow` in float64, or in complex128 if either operand is complex.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def float_power(self, exponent: _Number) -> Tensor: ...
    @overload
    def float_power_(self, exponent: Tensor) -> Tensor:
        """In-place version of `float_power`, for a tensor that has its dtype already."""
    @overload
    def float_power_(self, exponent: _Number) -> Tensor: ...
    def floor(self) -> Tensor:
        """Each element rounded down.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def floor_(self) -> Tensor:
        """In-place version of `floor`."""
    @overload
    def floor_divide(self, other: Tensor) -> Tensor:
        """`input // other`: the exact quotient, rounded down.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def floor_divide(self, other: _Number) -> Tensor: ...
    @overload
    def floor_divide_(self, other: Tensor) -> Tensor:
        """In-place version of `floor_divide`."""
    @overload
    def floor_divide_(self, other: _Number) -> Tensor: ...
    def fmax(self, other: Tensor) -> Tensor:
        """The larger of each pair. NaN loses.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def fmin(self, other: Tensor) -> Tensor:
        """The smaller of each pair. NaN loses.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def fmod(self, other: Tensor) -> Tensor:
        """The remainder that has the sign of `input`, as in C.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def fmod(self, other: _Number) -> Tensor: ...
    @overload
    def fmod_(self, other: Tensor) -> Tensor:
        """In-place version of `fmod`."""
    @overload
    def fmod_(self, other: _Number) -> Tensor: ...
    def frac(self) -> Tensor:
        """The fractional part, which has the sign of `input`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def frac_(self) -> Tensor:
        """In-place version of `frac`."""
    def frexp(self) -> return_types.frexp:
        """A mantissa whose size is in [0.5, 1), and an int32 exponent, of which `ldexp` gives the input back.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def full_like(self, fill_value: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """A tensor that holds `fill_value`, with the shape of `input`, and by default its dtype and order in memory.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `memory_format`: the order of the result's dimensions in memory.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    def gather(self, dim: _Int, index: Tensor, *, sparse_grad: _Bool = ...) -> Tensor:
        """The elements that `index` names along `dim`: for `dim=0`, `input[index[i][j]][j]`. The gradient is dense.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def gcd(self, other: Tensor) -> Tensor:
        """The greatest common divisor, which is zero for two zeros.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def gcd_(self, other: Tensor) -> Tensor:
        """In-place version of `gcd`."""
    @overload
    def ge(self, other: Tensor) -> Tensor:
        """Where `input >= other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def ge(self, other: _Number) -> Tensor: ...
    @overload
    def ge_(self, other: Tensor) -> Tensor:
        """In-place version of `ge`."""
    @overload
    def ge_(self, other: _Number) -> Tensor: ...
    def geometric_(self, p: _Float, *, generator: Generator | None = ...) -> Tensor:
        """Fill with the numbers of trials up to the first success, which each has with probability `p`.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    def geqrf(self) -> return_types.geqrf:
        """The QR factorization, packed: `R` in the upper triangle, and below it the reflections that `tau` scales.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def ger(self, vec2: Tensor) -> Tensor:
        """The matrix of the products of each element of one vector with each of another.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def greater(self, other: Tensor) -> Tensor:
        """Where `input > other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def greater(self, other: _Number) -> Tensor: ...
    @overload
    def greater_(self, other: Tensor) -> Tensor:
        """In-place version of `gt`."""
    @overload
    def greater_(self, other: _Number) -> Tensor: ...
    @overload
    def greater_equal(self, other: Tensor) -> Tensor:
        """Where `input >= other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def greater_equal(self, other: _Number) -> Tensor: ...
    @overload
    def greater_equal_(self, other: Tensor) -> Tensor:
        """In-place version of `ge`."""
    @overload
    def greater_equal_(self, other: _Number) -> Tensor: ...
    @overload
    def gt(self, other: Tensor) -> Tensor:
        """Where `input > other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def gt(self, other: _Number) -> Tensor: ...
    @overload
    def gt_(self, other: Tensor) -> Tensor:
        """In-place version of `gt`."""
    @overload
    def gt_(self, other: _Number) -> Tensor: ...
    def hardshrink(self, lambd: _Number = ...) -> Tensor:
        """Zero in place of what is within `lambd` of it.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def hash_tensor(self, dim: Sequence[_Int] | _Int = ..., *, keepdim: _Bool = ..., mode: _Int = ...) -> Tensor:
        """The exclusive or, over `dim`, of the elements' bits as float64 or int64.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def heaviside(self, values: Tensor) -> Tensor:
        """The step function: 0 below zero, 1 above it, and `values` at it.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def heaviside_(self, values: Tensor) -> Tensor:
        """In-place version of `heaviside`."""
    def histc(self, bins: _Int = ..., min: _Number = ..., max: _Number = ...) -> Tensor:
        """How many elements fall in each of `bins` equal bins from `min` to `max`.

        If those are equal, the bins span the data.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def histogram(self, bins: _Int = ..., *, range: Sequence[_Float] | None = ..., weight: Tensor | None = ..., density: _Bool = ...) -> return_types.histogram:
        """The count or `weight` of the elements in each bin, or their `density`, and the bins' edges.

        `bins` is the edges, or a number of equal bins over `range`, which by default spans the data.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def histogram(self, bins: Tensor, *, weight: Tensor | None = ..., density: _Bool = ...) -> return_types.histogram: ...
    @overload
    def hsplit(self, sections: _Int) -> tuple[Tensor, ...]:
        """Views of groups of columns, or of parts of a vector: that many of equal size, or those between the indices."""
    @overload
    def hsplit(self, indices: Sequence[_Int]) -> tuple[Tensor, ...]: ...
    @overload
    def hsplit(self, *indices: _Int) -> tuple[Tensor, ...]: ...
    def hypot(self, other: Tensor) -> Tensor:
        """`sqrt(input**2 + other**2)`, with no overflow on the way.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def hypot_(self, other: Tensor) -> Tensor:
        """In-place version of `hypot`."""
    def i0(self) -> Tensor:
        """The modified Bessel function of the first kind, of order 0.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def i0_(self) -> Tensor:
        """In-place version of `i0`."""
    def igamma(self, other: Tensor) -> Tensor:
        """The regularized lower incomplete gamma function: the CDF at `other` of a gamma distribution of shape `input`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def igamma_(self, other: Tensor) -> Tensor:
        """In-place version of `igamma`."""
    def igammac(self, other: Tensor) -> Tensor:
        """`1 - igamma(input, other)`, accurate where it is small.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def igammac_(self, other: Tensor) -> Tensor:
        """In-place version of `igammac`."""
    def index_add(self, dim: _Int, index: Tensor, source: Tensor, *, alpha: _Number = ...) -> Tensor:
        """Add the slices of `source`, times `alpha`, to those that `index` names along `dim`. An index may repeat.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def index_add_(self, dim: _Int, index: Tensor, source: Tensor, *, alpha: _Number = ...) -> Tensor:
        """Add the slices of `source`, times `alpha`, to those that `index` names along `dim`. An index may repeat."""
    def index_copy(self, dim: _Int, index: Tensor, source: Tensor) -> Tensor:
        """Write the slices of `source` over those that `index` names along `dim`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def index_copy_(self, dim: _Int, index: Tensor, source: Tensor) -> Tensor:
        """Write the slices of `source` over those that `index` names along `dim`."""
    @overload
    def index_fill(self, dim: _Int, index: Tensor, value: _Number) -> Tensor:
        """Fill the slices that `index` names along `dim` with `value`. Negative indices count from the end.

        Fill the slices that `index` names along `dim` with `value`.
        """
    @overload
    def index_fill(self, dim: _Int, index: Tensor, value: Tensor) -> Tensor: ...
    @overload
    def index_fill_(self, dim: _Int, index: Tensor, value: _Number) -> Tensor:
        """Fill the slices that `index` names along `dim` with `value`. Negative indices count from the end.

        Fill the slices that `index` names along `dim` with `value`.
        """
    @overload
    def index_fill_(self, dim: _Int, index: Tensor, value: Tensor) -> Tensor: ...
    def index_put(self, indices: Sequence[Tensor | None], values: Tensor, accumulate: _Bool = ...) -> Tensor:
        """A copy with `values` written, or with `accumulate` added, at `indices`."""
    def index_put_(self, indices: Sequence[Tensor | None], values: Tensor, accumulate: _Bool = ...) -> Tensor:
        """Write `values`, or with `accumulate` add them, at `indices`."""
    def index_reduce(self, dim: _Int, index: Tensor, source: Tensor, reduce: str, *, include_self: _Bool = ...) -> Tensor:
        """As `index_add`, combining by "prod", "mean", "amax" or "amin". Unless `include_self`, old values take no part.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def index_reduce_(self, dim: _Int, index: Tensor, source: Tensor, reduce: str, *, include_self: _Bool = ...) -> Tensor:
        """In-place version of `index_reduce`."""
    def index_select(self, dim: _Int, index: Tensor) -> Tensor:
        """The slices along `dim` that `index` names, in its order.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def indices(self) -> Tensor:
        """A view of a coalesced COO tensor's indices."""
    def inner(self, other: Tensor) -> Tensor:
        """The sum of products over the last dimension of each. If either has no dimensions, the plain product.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def inverse(self) -> Tensor:
        """The inverse of each matrix, as `linalg.inv`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def is_coalesced(self) -> _Bool:
        """Whether a COO tensor is known to have its entries in order, and no duplicates."""
    def is_nonzero(self) -> _Bool:
        """Whether the only element is not zero."""
    def isclose(self, other: Tensor, rtol: _Float = ..., atol: _Float = ..., equal_nan: _Bool = ...) -> Tensor:
        """Where `abs(input - other) <= atol + rtol * abs(other)`. What is not finite is close only to its equal."""
    def isfinite(self) -> Tensor:
        """Where `input` is neither infinite nor NaN, as a mask."""
    def isinf(self) -> Tensor:
        """Where `input` is infinite, in either part if it is complex, as a mask."""
    def isnan(self) -> Tensor:
        """Where `input` is NaN, in either part if it is complex, as a mask."""
    def isneginf(self) -> Tensor:
        """Where `input` is negative infinity, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def isposinf(self) -> Tensor:
        """Where `input` is positive infinity, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def isreal(self) -> Tensor:
        """Where `input` has an imaginary part of zero, or none, as a mask."""
    def istft(self, n_fft: _Int, hop_length: _Int | None = ..., win_length: _Int | None = ..., window: Tensor | None = ..., center: _Bool = ..., normalized: _Bool = ..., onesided: _Bool | None = ..., length: _Int | None = ..., return_complex: _Bool = ...) -> Tensor:
        """The signal whose `stft` with the same arguments is nearest to `input`, cut or padded to `length`."""
    def item(self) -> Any:
        """The tensor's one element, as a Python number."""
    def kron(self, other: Tensor) -> Tensor:
        """The Kronecker product: a block for each element of `input`, which is that element times `other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def kthvalue(self, k: _Int, dim: _Int = ..., keepdim: _Bool = ...) -> return_types.kthvalue:
        """The `k`th smallest element along `dim`, counting from 1, and its index. Ties keep their order.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def lcm(self, other: Tensor) -> Tensor:
        """The least common multiple, which is zero if either is.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def lcm_(self, other: Tensor) -> Tensor:
        """In-place version of `lcm`."""
    def ldexp(self, other: Tensor) -> Tensor:
        """`input * 2 ** other`, which is exact for a whole exponent.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def ldexp_(self, other: Tensor) -> Tensor:
        """In-place version of `ldexp`."""
    @overload
    def le(self, other: Tensor) -> Tensor:
        """Where `input <= other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def le(self, other: _Number) -> Tensor: ...
    @overload
    def le_(self, other: Tensor) -> Tensor:
        """In-place version of `le`."""
    @overload
    def le_(self, other: _Number) -> Tensor: ...
    def lengths(self) -> Tensor:
        """The length of each component of a nested tensor, or None if each reaches to the next offset."""
    @overload
    def lerp(self, end: Tensor, weight: Tensor) -> Tensor:
        """`input + weight * (end - input)`, measured from the nearer end so that weights of 0 and 1 are exact.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def lerp(self, end: Tensor, weight: _Number) -> Tensor: ...
    @overload
    def lerp_(self, end: Tensor, weight: Tensor) -> Tensor:
        """In-place version of `lerp`."""
    @overload
    def lerp_(self, end: Tensor, weight: _Number) -> Tensor: ...
    @overload
    def less(self, other: Tensor) -> Tensor:
        """Where `input < other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def less(self, other: _Number) -> Tensor: ...
    @overload
    def less_(self, other: Tensor) -> Tensor:
        """In-place version of `lt`."""
    @overload
    def less_(self, other: _Number) -> Tensor: ...
    @overload
    def less_equal(self, other: Tensor) -> Tensor:
        """Where `input <= other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def less_equal(self, other: _Number) -> Tensor: ...
    @overload
    def less_equal_(self, other: Tensor) -> Tensor:
        """In-place version of `le`."""
    @overload
    def less_equal_(self, other: _Number) -> Tensor: ...
    def lgamma(self) -> Tensor:
        """The logarithm of the gamma function's absolute value.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def lgamma_(self) -> Tensor:
        """In-place version of `lgamma`."""
    def log(self) -> Tensor:
        """The natural logarithm.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def log10(self) -> Tensor:
        """The logarithm to base 10.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def log10_(self) -> Tensor:
        """In-place version of `log10`."""
    def log1p(self) -> Tensor:
        """`log(1 + input)`, accurate near zero.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def log1p_(self) -> Tensor:
        """In-place version of `log1p`."""
    def log2(self) -> Tensor:
        """The logarithm to base 2.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def log2_(self) -> Tensor:
        """In-place version of `log2`."""
    def log_(self) -> Tensor:
        """In-place version of `log`."""
    def log_normal_(self, mean: _Float = ..., std: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
        """Fill with numbers whose logarithms have a normal distribution of this `mean` and `std`.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    def log_softmax(self, dim: _Int, dtype: DType | None = ...) -> Tensor:
        """The logarithm of `softmax`, without its underflow.

        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logaddexp(self, other: Tensor) -> Tensor:
        """`log(exp(input) + exp(other))`, with no overflow on the way.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logaddexp2(self, other: Tensor) -> Tensor:
        """`log2(2**input + 2**other)`, with no overflow on the way.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logcumsumexp(self, dim: _Int) -> Tensor:
        """The logarithm of the running sum of exponentials along `dim`, without overflow.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logdet(self) -> Tensor:
        """The logarithm of each determinant, which is NaN if that is real and negative."""
    def logical_and(self, other: Tensor) -> Tensor:
        """Where both of `input` and `other` are nonzero, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logical_and_(self, other: Tensor) -> Tensor:
        """In-place version of `logical_and`."""
    def logical_not(self) -> Tensor:
        """Where `input` is zero, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logical_not_(self) -> Tensor:
        """In-place version of `logical_not`."""
    def logical_or(self, other: Tensor) -> Tensor:
        """Where one or both of `input` and `other` are nonzero, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logical_or_(self, other: Tensor) -> Tensor:
        """In-place version of `logical_or`."""
    def logical_xor(self, other: Tensor) -> Tensor:
        """Where one but not both of `input` and `other` are nonzero, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logical_xor_(self, other: Tensor) -> Tensor:
        """In-place version of `logical_xor`."""
    def logit(self, eps: _Float | None = ...) -> Tensor:
        """The inverse of `sigmoid`, `log(input / (1 - input))`. With `eps`, `input` is first kept that far from 0 and 1.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def logit_(self, eps: _Float | None = ...) -> Tensor:
        """In-place version of `logit`."""
    def logsumexp(self, dim: Sequence[_Int] | _Int, keepdim: _Bool = ...) -> Tensor:
        """The logarithm of the sum of the exponentials over `dim`, without their overflow.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def lt(self, other: Tensor) -> Tensor:
        """Where `input < other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def lt(self, other: _Number) -> Tensor: ...
    @overload
    def lt_(self, other: Tensor) -> Tensor:
        """In-place version of `lt`."""
    @overload
    def lt_(self, other: _Number) -> Tensor: ...
    def lu_solve(self, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
        """`linalg.lu_solve`, with the right-hand sides first.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def masked_fill(self, mask: Tensor, value: Tensor) -> Tensor:
        """`input` with `value` where `mask` holds."""
    @overload
    def masked_fill(self, mask: Tensor, value: _Number) -> Tensor: ...
    @overload
    def masked_fill_(self, mask: Tensor, value: Tensor) -> Tensor:
        """In-place version of `masked_fill`."""
    @overload
    def masked_fill_(self, mask: Tensor, value: _Number) -> Tensor: ...
    def masked_scatter(self, mask: Tensor, source: Tensor) -> Tensor:
        """A copy with the elements of `source`, in order, where `mask` holds. It is broadcast with the mask."""
    def masked_scatter_(self, mask: Tensor, source: Tensor) -> Tensor:
        """Write the elements of `source`, in order, where `mask` holds."""
    def masked_select(self, mask: Tensor) -> Tensor:
        """A vector of the elements where `mask` holds. The two are broadcast together.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def matmul(self, other: Tensor) -> Tensor:
        """The matrix product. Leading dimensions are batches, and broadcast; a vector is a row or a column as needed.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def matrix_exp(self) -> Tensor:
        """The exponential of each square matrix, as `linalg.matrix_exp`."""
    def matrix_power(self, n: _Int) -> Tensor:
        """Each square matrix multiplied by itself `n` times. A negative `n` gives a power of the inverse.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def max(self, other: Tensor) -> Tensor:
        """The largest element; with `dim`, the largest along it and their indices; with a second tensor, `maximum`.

        The largest element. Ties share the gradient.

        The first largest element along `dim`, and its index.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def max(self) -> Tensor: ...
    @overload
    def max(self, dim: _Int, keepdim: _Bool = ...) -> return_types.max: ...
    def maximum(self, other: Tensor) -> Tensor:
        """The larger of each pair. NaN wins.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def mean(self, *, dtype: DType | None = ...) -> Tensor:
        """The mean over `dim`, or of everything.

        - `dtype`: the dtype of the result.
        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def mean(self, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ...) -> Tensor: ...
    @overload
    def median(self) -> Tensor:
        """The middle element, or the lower of the two in the middle. It is NaN if any element is.

        The median along `dim`, and its index.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def median(self, dim: _Int, keepdim: _Bool = ...) -> return_types.median: ...
    @overload
    def min(self, other: Tensor) -> Tensor:
        """The smallest element; with `dim`, the smallest along it and their indices; with a second tensor, `minimum`.

        The smallest element. Ties share the gradient.

        The first smallest element along `dim`, and its index.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def min(self) -> Tensor: ...
    @overload
    def min(self, dim: _Int, keepdim: _Bool = ...) -> return_types.min: ...
    def minimum(self, other: Tensor) -> Tensor:
        """The smaller of each pair. NaN wins.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def mm(self, mat2: Tensor) -> Tensor:
        """The product of two matrices.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def mode(self, dim: _Int = ..., keepdim: _Bool = ...) -> return_types.mode:
        """The most frequent element along `dim`, the smallest if several are, and the last index at which it occurs.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def moveaxis(self, source: Sequence[_Int], destination: Sequence[_Int]) -> Tensor:
        """A view with the dimensions `source` moved to `destination`, and the others in their order."""
    @overload
    def moveaxis(self, source: _Int, destination: _Int) -> Tensor: ...
    @overload
    def movedim(self, source: Sequence[_Int], destination: Sequence[_Int]) -> Tensor:
        """A view with the dimensions `source` moved to `destination`, and the others in their order."""
    @overload
    def movedim(self, source: _Int, destination: _Int) -> Tensor: ...
    def msort(self) -> Tensor:
        """The elements in order along the first dimension.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def mul(self, other: Tensor) -> Tensor:
        """`input * other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def mul(self, other: _Number) -> Tensor: ...
    @overload
    def mul_(self, other: Tensor) -> Tensor:
        """In-place version of `mul`."""
    @overload
    def mul_(self, other: _Number) -> Tensor: ...
    def multinomial(self, num_samples: _Int, replacement: _Bool = ..., *, generator: Generator | None = ...) -> Tensor:
        """Indices drawn with the probabilities, not necessarily normalised, in each row.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def multiply(self, other: Tensor) -> Tensor:
        """`input * other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def multiply(self, other: _Number) -> Tensor: ...
    @overload
    def multiply_(self, other: Tensor) -> Tensor:
        """In-place version of `mul`."""
    @overload
    def multiply_(self, other: _Number) -> Tensor: ...
    def mv(self, vec: Tensor) -> Tensor:
        """The product of a matrix and a vector.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def mvlgamma(self, p: _Int) -> Tensor:
        """The logarithm of the multivariate gamma function of dimension `p`, for inputs above `(p - 1) / 2`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def mvlgamma_(self, p: _Int) -> Tensor:
        """In-place version of `mvlgamma`."""
    def nan_to_num(self, nan: _Float | None = ..., posinf: _Float | None = ..., neginf: _Float | None = ...) -> Tensor:
        """Numbers in place of NaN and the infinities: by default zero, and the dtype's largest and smallest.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def nan_to_num_(self, nan: _Float | None = ..., posinf: _Float | None = ..., neginf: _Float | None = ...) -> Tensor:
        """In-place version of `nan_to_num`."""
    def nanmean(self, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ...) -> Tensor:
        """The mean over `dim`, or of everything, of the elements that are not NaN.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def nanmedian(self) -> Tensor:
        """As `median`, of the elements that are not NaN.

        The median along `dim` of the elements that are not NaN, and its index.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def nanmedian(self, dim: _Int, keepdim: _Bool = ...) -> return_types.nanmedian: ...
    @overload
    def nanquantile(self, q: Tensor, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ...) -> Tensor:
        """As `quantile`, of the elements that are not NaN.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def nanquantile(self, q: _Float, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ...) -> Tensor: ...
    def nansum(self, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ...) -> Tensor:
        """The sum over `dim`, or of everything, with NaN taken as zero.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def narrow(self, dim: _Int, start: _Int, length: _Int) -> Tensor:
        """A view of `length` elements along `dim`, from `start`."""
    @overload
    def narrow(self, dim: _Int, start: Tensor, length: _Int) -> Tensor: ...
    def narrow_copy(self, dim: _Int, start: _Int, length: _Int) -> Tensor:
        """As `narrow`, but a contiguous copy.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def ne(self, other: Tensor) -> Tensor:
        """Where `input != other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def ne(self, other: _Number) -> Tensor: ...
    @overload
    def ne_(self, other: Tensor) -> Tensor:
        """In-place version of `ne`."""
    @overload
    def ne_(self, other: _Number) -> Tensor: ...
    def neg(self) -> Tensor:
        """`-input`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def neg_(self) -> Tensor:
        """In-place version of `neg`."""
    def negative(self) -> Tensor:
        """`-input`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def negative_(self) -> Tensor:
        """In-place version of `neg`."""
    @overload
    def new_empty(self, size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """An uninitialised tensor, by default with this one's dtype and device.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    @overload
    def new_empty(self, *size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
    def new_empty_strided(self, size: Sequence[_Int], stride: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """An uninitialised tensor with the given strides, by default with this one's dtype and device.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    def new_full(self, size: Sequence[_Int], fill_value: _Number, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """A tensor that holds `fill_value`, by default with this one's dtype and device.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    @overload
    def new_ones(self, size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """Ones, by default with this tensor's dtype and device.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    @overload
    def new_ones(self, *size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
    @overload
    def new_zeros(self, size: Sequence[_Int], *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """Zeros, by default with this tensor's dtype and device.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    @overload
    def new_zeros(self, *size: _Int, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., requires_grad: _Bool = ...) -> Tensor: ...
    def nextafter(self, other: Tensor) -> Tensor:
        """The next floating-point number after `input`, in the direction of `other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def nextafter_(self, other: Tensor) -> Tensor:
        """In-place version of `nextafter`."""
    def nonzero_static(self, *, size: _Int, fill_value: _Int = ...) -> Tensor:
        """The first `size` rows of `nonzero`, and then rows of `fill_value`. Its shape does not depend on the values.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def norm(self, p: _Number = ...) -> Tensor:
        """The `p`-norm over `dim`, or of everything. `p` is a number, by default 2, or "fro" or "nuc".

        The `p`-norm of everything, calculated in `dtype`.

        The Frobenius norm, "fro", or the sum of the singular values, "nuc", of the matrices in `dim`.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def norm(self, p: _Number | None, dim: Sequence[_Int] | _Int, keepdim: _Bool = ...) -> Tensor: ...
    @overload
    def norm(self, p: _Number | None = ..., dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ...) -> Tensor: ...
    @overload
    def norm(self, p: _Number | None, *, dtype: DType) -> Tensor: ...
    @overload
    def norm(self, p: str, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ...) -> Tensor: ...
    def normal_(self, mean: _Float = ..., std: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
        """Fill with numbers drawn from a normal distribution.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    @overload
    def not_equal(self, other: Tensor) -> Tensor:
        """Where `input != other`, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def not_equal(self, other: _Number) -> Tensor: ...
    @overload
    def not_equal_(self, other: Tensor) -> Tensor:
        """In-place version of `ne`."""
    @overload
    def not_equal_(self, other: _Number) -> Tensor: ...
    def offsets(self) -> Tensor:
        """Where each component of a nested tensor starts in its `values`, and where the last ends."""
    def ones_like(self, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """Ones with the shape of `input`, and by default its dtype and order in memory.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `memory_format`: the order of the result's dimensions in memory.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
    def orgqr(self, input2: Tensor) -> Tensor:
        """The first columns of the product of the reflections that `geqrf` packs into a tall or square matrix.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def ormqr(self, input2: Tensor, input3: Tensor, left: _Bool = ..., transpose: _Bool = ...) -> Tensor:
        """`Q @ input3`, or if not `left` `input3 @ Q`, for the `Q` that `geqrf` gave or with `transpose` its adjoint.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def outer(self, vec2: Tensor) -> Tensor:
        """The matrix of the products of each element of one vector with each of another.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def permute(self, dims: Sequence[_Int]) -> Tensor:
        """A view with the dimensions in the order `dims`."""
    @overload
    def permute(self, *dims: _Int) -> Tensor: ...
    def pinverse(self, rcond: _Float = ...) -> Tensor:
        """The pseudo-inverse, in which singular values up to `rcond` times the largest count as zero."""
    def polygamma(self, n: _Int) -> Tensor:
        """The nth derivative of `digamma`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def polygamma_(self, n: _Int) -> Tensor:
        """In-place version of `polygamma`."""
    def positive(self) -> Tensor:
        """`+input`, which is the tensor itself."""
    @overload
    def pow(self, exponent: Tensor) -> Tensor:
        """`input` to the power of `exponent`.

        `input` to the power of a number.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def pow(self, exponent: _Number) -> Tensor: ...
    @overload
    def pow_(self, exponent: Tensor) -> Tensor:
        """In-place version of `pow`."""
    @overload
    def pow_(self, exponent: _Number) -> Tensor: ...
    def prelu(self, weight: Tensor) -> Tensor:
        """What is negative is scaled by `weight`, which has one element, or one for each channel (dimension 1)."""
    @overload
    def prod(self, dim: _Int, keepdim: _Bool = ..., *, dtype: DType | None = ...) -> Tensor:
        """The product along `dim`, or of everything. Integers and masks are multiplied as int64.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def prod(self, *, dtype: DType | None = ...) -> Tensor: ...
    def put(self, index: Tensor, source: Tensor, accumulate: _Bool = ...) -> Tensor:
        """Write `source`, or with `accumulate` add it, at `index` of the flattened tensor: the inverse of `take`."""
    def put_(self, index: Tensor, source: Tensor, accumulate: _Bool = ...) -> Tensor:
        """Write `source`, or with `accumulate` add it, at `index` of the flattened tensor: the inverse of `take`."""
    def qr(self, some: _Bool = ...) -> return_types.qr:
        """The older spelling of `linalg.qr`: reduced, or if not `some` complete.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def quantile(self, q: Tensor, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ...) -> Tensor:
        """The values a fraction `q` of the way through the sorted elements along `dim`, or through all.

        A vector `q` gives the result its first dimension. Between two elements, `interpolation` chooses
        "linear", "lower", "higher", "midpoint" or "nearest".

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def quantile(self, q: _Float, dim: _Int | None = ..., keepdim: _Bool = ..., *, interpolation: str = ...) -> Tensor: ...
    def rad2deg(self) -> Tensor:
        """Radians as degrees.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def rad2deg_(self) -> Tensor:
        """In-place version of `rad2deg`."""
    @overload
    def random_(self, to: _Int, *, generator: Generator | None = ...) -> Tensor:
        """Fill with integers drawn evenly from [`from`, `to`), by default from 0 to the most the dtype holds exactly.

        Fill with integers drawn evenly from 0 up to the most that the dtype holds exactly.

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    @overload
    def random_(self, from_: _Int, to: _Int | None, *, generator: Generator | None = ...) -> Tensor: ...
    @overload
    def random_(self, *, generator: Generator | None = ...) -> Tensor: ...
    def ravel(self) -> Tensor:
        """The elements in one contiguous dimension: a view if they lie so already."""
    def reciprocal(self) -> Tensor:
        """`1 / input`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def reciprocal_(self) -> Tensor:
        """In-place version of `reciprocal`."""
    def relu(self) -> Tensor:
        """Zero in place of what is negative.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def relu_(self) -> Tensor:
        """In-place version of `relu`."""
    @overload
    def remainder(self, other: Tensor) -> Tensor:
        """`input % other`: the remainder that has the sign of `other`, as in Python.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def remainder(self, other: _Number) -> Tensor: ...
    @overload
    def remainder_(self, other: Tensor) -> Tensor:
        """In-place version of `remainder`."""
    @overload
    def remainder_(self, other: _Number) -> Tensor: ...
    def renorm(self, p: _Number, dim: _Int, maxnorm: _Number) -> Tensor:
        """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, so that it has that norm.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def renorm_(self, p: _Number, dim: _Int, maxnorm: _Number) -> Tensor:
        """In-place version of `renorm`."""
    @overload
    def repeat(self, repeats: Sequence[_Int]) -> Tensor:
        """The whole tensor copied `repeats` times along each dimension. Further counts add leading dimensions."""
    @overload
    def repeat(self, *repeats: _Int) -> Tensor: ...
    @overload
    def repeat_interleave(self, repeats: _Int, dim: _Int | None = ..., *, output_size: _Int | None = ...) -> Tensor:
        """Each element along `dim` repeated where it stands: all `repeats` times, or each by its own count.

        With no `dim` the tensor is flattened first. Given only the counts, it repeats the indices 0, 1, 2, ...

        `repeat_interleave`, with a count for each element.

        The indices 0, 1, 2, ..., each as many times as `repeats` says.
        """
    @overload
    def repeat_interleave(self, repeats: Tensor, dim: _Int | None = ..., *, output_size: _Int | None = ...) -> Tensor: ...
    @overload
    def repeat_interleave(repeats: Tensor, *, output_size: _Int | None = ...) -> Tensor: ...
    @overload
    def reshape(self, shape: Sequence[_Int]) -> Tensor:
        """The same elements in another shape: a view if the strides allow one, and otherwise a copy."""
    @overload
    def reshape(self, *shape: _Int) -> Tensor: ...
    def reshape_as(self, other: Tensor) -> Tensor:
        """`reshape` to the shape of `other`."""
    @overload
    def resize_(self, size: Sequence[_Int], *, memory_format: formats.memory_format | None = ...) -> Tensor:
        """Give the tensor a new shape over its storage, which grows if it must. New elements are uninitialised.

        - `memory_format`: the order of the result's dimensions in memory.
        """
    @overload
    def resize_(self, *size: _Int, memory_format: formats.memory_format | None = ...) -> Tensor: ...
    def resize_as_(self, the_template: Tensor, *, memory_format: formats.memory_format | None = ...) -> Tensor:
        """`resize_` to the shape of another tensor.

        - `memory_format`: the order of the result's dimensions in memory.
        """
    def resolve_conj(self) -> Tensor:
        """The tensor itself, or if it is lazily conjugated, a copy that holds its values."""
    def resolve_neg(self) -> Tensor:
        """The tensor itself, or if it is lazily negated, a copy that holds its values."""
    def roll(self, shifts: Sequence[_Int] | _Int, dims: Sequence[_Int] | _Int = ...) -> Tensor:
        """A copy with the elements moved `shifts` places along `dims`, wrapping round. With no `dims`, as if flattened."""
    def rot90(self, k: _Int = ..., dims: Sequence[_Int] = ...) -> Tensor:
        """A copy turned `k` quarter turns, from the first of `dims` towards the second."""
    @overload
    def round(self) -> Tensor:
        """Each element rounded to the nearest whole number, or to `decimals` places. Ties go to the even digit.

        Each element rounded to `decimals` places, which count to the left of the point if negative.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def round(self, *, decimals: _Int) -> Tensor: ...
    @overload
    def round_(self) -> Tensor:
        """In-place version of `round`."""
    @overload
    def round_(self, *, decimals: _Int) -> Tensor: ...
    def row_indices(self) -> Tensor:
        """A view of the row of each entry of a CSC tensor."""
    def rsqrt(self) -> Tensor:
        """The reciprocal of the square root.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def rsqrt_(self) -> Tensor:
        """In-place version of `rsqrt`."""
    @overload
    def scatter(self, dim: _Int, index: Tensor, src: Tensor) -> Tensor:
        """Write `src`, or a number, where `index` says along `dim`: for `dim=0`, `input[index[i][j]][j] = src[i][j]`.

        Write `value` where `index` says along `dim`.

        `scatter_reduce` under its older name, with `reduce` as "add" or "multiply".

        Add or multiply by `value` wherever `index` says along `dim`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def scatter(self, dim: _Int, index: Tensor, value: _Number) -> Tensor: ...
    @overload
    def scatter(self, dim: _Int, index: Tensor, src: Tensor, *, reduce: str) -> Tensor: ...
    @overload
    def scatter(self, dim: _Int, index: Tensor, value: _Number, *, reduce: str) -> Tensor: ...
    @overload
    def scatter_(self, dim: _Int, index: Tensor, src: Tensor) -> Tensor:
        """Write `src`, or a number, where `index` says along `dim`: for `dim=0`, `input[index[i][j]][j] = src[i][j]`.

        Write `value` where `index` says along `dim`.

        `scatter_reduce` under its older name, with `reduce` as "add" or "multiply".

        Add or multiply by `value` wherever `index` says along `dim`.
        """
    @overload
    def scatter_(self, dim: _Int, index: Tensor, value: _Number) -> Tensor: ...
    @overload
    def scatter_(self, dim: _Int, index: Tensor, src: Tensor, *, reduce: str) -> Tensor: ...
    @overload
    def scatter_(self, dim: _Int, index: Tensor, value: _Number, *, reduce: str) -> Tensor: ...
    def scatter_add(self, dim: _Int, index: Tensor, src: Tensor) -> Tensor:
        """Add `src` where `index` says along `dim`. An index may repeat.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def scatter_add_(self, dim: _Int, index: Tensor, src: Tensor) -> Tensor:
        """Add `src` where `index` says along `dim`. An index may repeat."""
    def scatter_reduce(self, dim: _Int, index: Tensor, src: Tensor, reduce: str, *, include_self: _Bool = ...) -> Tensor:
        """Combine `src` into the places that `index` names along `dim`, by "sum", "prod", "mean", "amax" or "amin".

        Unless `include_self`, what such a place held takes no part. Ties share the gradient.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def scatter_reduce_(self, dim: _Int, index: Tensor, src: Tensor, reduce: str, *, include_self: _Bool = ...) -> Tensor:
        """Combine `src` into the places that `index` names along `dim`, by "sum", "prod", "mean", "amax" or "amin".

        Unless `include_self`, what such a place held takes no part. Ties share the gradient.
        """
    def select(self, dim: _Int, index: _Int) -> Tensor:
        """A view of the elements at `index` along `dim`, without that dimension."""
    def select_scatter(self, src: Tensor, dim: _Int, index: _Int) -> Tensor:
        """A copy of `input` in which the view that `select` would give holds `src`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def set_(self) -> Tensor:
        """Make the tensor share the elements of `source`, or a storage, or have none."""
    @overload
    def set_(self, source: Tensor) -> Tensor: ...
    @overload
    def set_(self, source: UntypedStorage) -> Tensor: ...
    @overload
    def set_(self, source: UntypedStorage, storage_offset: _Int, size: Sequence[_Int], stride: Sequence[_Int] = ...) -> Tensor: ...
    @overload
    def set_(self, source: Tensor, storage_offset: _Int, size: Sequence[_Int], stride: Sequence[_Int] = ...) -> Tensor: ...
    def sgn(self) -> Tensor:
        """The sign: -1, 0 or 1, and for a complex number its direction.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sgn_(self) -> Tensor:
        """In-place version of `sgn`."""
    def sigmoid(self) -> Tensor:
        """The logistic function, `1 / (1 + exp(-input))`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sigmoid_(self) -> Tensor:
        """In-place version of `sigmoid`."""
    def sign(self) -> Tensor:
        """The sign: -1, 0 or 1. That of NaN is 0.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sign_(self) -> Tensor:
        """In-place version of `sign`."""
    def signbit(self) -> Tensor:
        """Where `input` has its sign bit set, as -0.0 does, as a mask.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sin(self) -> Tensor:
        """The sine of an angle in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sin_(self) -> Tensor:
        """In-place version of `sin`."""
    def sinc(self) -> Tensor:
        """`sin(pi * input) / (pi * input)`, and 1 at zero.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sinc_(self) -> Tensor:
        """In-place version of `sinc`."""
    def sinh(self) -> Tensor:
        """The hyperbolic sine.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sinh_(self) -> Tensor:
        """In-place version of `sinh`."""
    def slice_inverse(self, src: Tensor, dim: _Int = ..., start: _Int | None = ..., end: _Int | None = ..., step: _Int = ...) -> Tensor:
        """The tensor that `input` is a slice of, as a view of `input`. `src` says how that tensor lies."""
    def slice_scatter(self, src: Tensor, dim: _Int = ..., start: _Int | None = ..., end: _Int | None = ..., step: _Int = ...) -> Tensor:
        """A copy of `input` in which the view that `slice` would give holds `src`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def slogdet(self) -> return_types.slogdet:
        """The sign of each determinant and the logarithm of its size, as `linalg.slogdet`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def softmax(self, dim: _Int, dtype: DType | None = ...) -> Tensor:
        """Exponentials scaled to sum to 1 along `dim`.

        - `dtype`: the dtype of the result.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def sort(self, dim: _Int = ..., descending: _Bool = ...) -> return_types.sort:
        """The elements in order along `dim`, and their indices. Equal ones keep their order, and NaN is the largest.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def sort(self, *, stable: _Bool | None = ..., dim: _Int = ..., descending: _Bool = ...) -> return_types.sort: ...
    def sparse_dim(self) -> _Int:
        """The number of leading dimensions that have indices."""
    def sparse_mask(self, mask: Tensor) -> Tensor:
        """The elements at which the sparse tensor `mask` has entries, each once, in its layout."""
    def sparse_resize_(self, size: Sequence[_Int], sparse_dim: _Int, dense_dim: _Int) -> Tensor:
        """Give a sparse tensor a larger shape. One that has no entries, or is cleared of them, may take any."""
    def sparse_resize_and_clear_(self, size: Sequence[_Int], sparse_dim: _Int, dense_dim: _Int) -> Tensor:
        """Give a sparse tensor a larger shape. One that has no entries, or is cleared of them, may take any."""
    @overload
    def split(self, split_size: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
        """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
    @overload
    def split(self, split_size: _Int, dim: _Int = ...) -> tuple[Tensor, ...]: ...
    def split_with_sizes(self, split_sizes: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
        """Views of the given sizes along `dim`, which they must add up to."""
    def spmm(self, mat2: Tensor) -> Tensor:
        """The product of two matrices.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sqrt(self) -> Tensor:
        """The square root.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def sqrt_(self) -> Tensor:
        """In-place version of `sqrt`."""
    def square(self) -> Tensor:
        """`input * input`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def square_(self) -> Tensor:
        """In-place version of `square`."""
    @overload
    def squeeze(self, dim: _Int) -> Tensor:
        """A view without the dimensions of size 1, or without those among `dim`."""
    @overload
    def squeeze(self, dim: Sequence[_Int]) -> Tensor: ...
    @overload
    def squeeze(self, *dim: _Int) -> Tensor: ...
    @overload
    def squeeze(self) -> Tensor: ...
    @overload
    def squeeze_(self, dim: _Int) -> Tensor:
        """In-place version of `squeeze`."""
    @overload
    def squeeze_(self, dim: Sequence[_Int]) -> Tensor: ...
    @overload
    def squeeze_(self, *dim: _Int) -> Tensor: ...
    @overload
    def squeeze_(self) -> Tensor: ...
    @overload
    def std(self, dim: Sequence[_Int] | _Int | None = ..., *, correction: _Number | None = ..., keepdim: _Bool = ...) -> Tensor:
        """The standard deviation: the square root of `var`.

        `std` with a correction of 1 if `unbiased`, and otherwise of 0.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def std(self, unbiased: _Bool = ...) -> Tensor: ...
    @overload
    def std(self, dim: Sequence[_Int] | _Int | None, unbiased: _Bool = ..., keepdim: _Bool = ...) -> Tensor: ...
    def stft(self, n_fft: _Int, hop_length: _Int | None = ..., win_length: _Int | None = ..., window: Tensor | None = ..., center: _Bool = ..., pad_mode: str = ..., normalized: _Bool = ..., onesided: _Bool | None = ..., return_complex: _Bool | None = ..., align_to_window: _Bool | None = ...) -> Tensor:
        """The spectra of frames of `n_fft` points, `hop_length` apart, as ([batch,] frequency, frame).

        Each frame is multiplied by `window`, by default `win_length` ones, which is centred in it. With
        `center`, the signal is first padded by `pad_mode` so that frame t is centred on point `t * hop_length`;
        with `align_to_window` instead, its window starts there. Real signals must give `return_complex`,
        and by default are `onesided`, as in `fft.rfft`. `normalized` divides by the square root of `n_fft`.
        """
    @overload
    def sub(self, other: Tensor, *, alpha: _Number = ...) -> Tensor:
        """`input - alpha * other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def sub(self, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
    @overload
    def sub(self, alpha: _Number, other: Tensor) -> Tensor: ...
    @overload
    def sub_(self, other: Tensor, *, alpha: _Number = ...) -> Tensor:
        """In-place version of `sub`."""
    @overload
    def sub_(self, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
    @overload
    def sub_(self, alpha: _Number, other: Tensor) -> Tensor: ...
    @overload
    def subtract(self, other: Tensor, *, alpha: _Number = ...) -> Tensor:
        """`input - alpha * other`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def subtract(self, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
    @overload
    def subtract(self, alpha: _Number, other: Tensor) -> Tensor: ...
    @overload
    def subtract_(self, other: Tensor, *, alpha: _Number = ...) -> Tensor:
        """In-place version of `sub`."""
    @overload
    def subtract_(self, other: _Number, *, alpha: _Number = ...) -> Tensor: ...
    @overload
    def subtract_(self, alpha: _Number, other: Tensor) -> Tensor: ...
    @overload
    def sum(self, *, dtype: DType | None = ...) -> Tensor:
        """The sum over `dim`, or of everything. Integers and masks are summed as int64.

        - `dtype`: the dtype of the result.
        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def sum(self, dim: Sequence[_Int] | _Int | None = ..., keepdim: _Bool = ..., *, dtype: DType | None = ...) -> Tensor: ...
    @overload
    def sum_to_size(self, size: Sequence[_Int]) -> Tensor:
        """The sum over the dimensions along which a tensor of shape `size` would broadcast to this one."""
    @overload
    def sum_to_size(self, *size: _Int) -> Tensor: ...
    def svd(self, some: _Bool = ..., compute_uv: _Bool = ...) -> return_types.svd:
        """As `linalg.svd`, but reduced by default and with `V` for `Vh`. Without `compute_uv`, `U` and `V` are zero.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def swapaxes(self, axis0: _Int, axis1: _Int) -> Tensor:
        """A view with two dimensions swapped, as `transpose` gives."""
    def swapaxes_(self, axis0: _Int, axis1: _Int) -> Tensor:
        """Swap two dimensions in place, as `transpose_` does."""
    def swapdims(self, dim0: _Int, dim1: _Int) -> Tensor:
        """A view with two dimensions swapped, as `transpose` gives."""
    def swapdims_(self, dim0: _Int, dim1: _Int) -> Tensor:
        """Swap two dimensions in place, as `transpose_` does."""
    def t(self) -> Tensor:
        """The transpose of a matrix. A vector or a scalar is its own."""
    def t_(self) -> Tensor:
        """In-place version of `t`."""
    def take(self, index: Tensor) -> Tensor:
        """The elements at `index` of the flattened tensor. Negative indices count from the end.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def take_along_dim(self, indices: Tensor, dim: _Int | None = ...) -> Tensor:
        """`gather`, with the other dimensions broadcast and with negative indices. Without `dim`, both are flattened.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def tan(self) -> Tensor:
        """The tangent of an angle in radians.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def tan_(self) -> Tensor:
        """In-place version of `tan`."""
    def tanh(self) -> Tensor:
        """The hyperbolic tangent.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def tanh_(self) -> Tensor:
        """In-place version of `tanh`."""
    @overload
    def tensor_split(self, sections: _Int, dim: _Int = ...) -> tuple[Tensor, ...]:
        """Views along `dim`: that many of nearly equal size, or those between the given indices."""
    @overload
    def tensor_split(self, indices: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]: ...
    @overload
    def tensor_split(self, tensor_indices_or_sections: Tensor, dim: _Int = ...) -> tuple[Tensor, ...]: ...
    @overload
    def tile(self, dims: Sequence[_Int]) -> Tensor:
        """As `repeat`, but leading dimensions that have no count are kept as they are."""
    @overload
    def tile(self, *dims: _Int) -> Tensor: ...
    @overload
    def to(self, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor:
        """The tensor with another dtype, device or memory format: itself if it has them already, unless `copy`.

        `to`, given a dtype, or a tensor whose dtype and device to take.

        `to`, given a device first.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `memory_format`: the order of the result's dimensions in memory.
        """
    @overload
    def to(self, dtype: DType, non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor: ...
    @overload
    def to(self, other: Tensor, non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor: ...
    @overload
    def to(self, device: Device | str | None, dtype: DType | None = ..., non_blocking: _Bool = ..., copy: _Bool = ..., memory_format: formats.memory_format | None = ...) -> Tensor: ...
    def to_dense(self, dtype: DType | None = ..., *, masked_grad: _Bool | None = ...) -> Tensor:
        """A sparse tensor with all its zeros written out, and any other as it is.

        - `dtype`: the dtype of the result.
        """
    def to_padded_tensor(self, padding: _Float, output_size: Sequence[_Int] | None = ...) -> Tensor:
        """A dense copy of a nested tensor, with each component padded to the largest size or to `output_size`."""
    @overload
    def to_sparse(self, sparse_dim: _Int) -> Tensor:
        """A sparse tensor of the elements that are not zero, by default in COO. The last dimensions may stay dense."""
    @overload
    def to_sparse(self, *, layout: formats.layout | None = ..., blocksize: Sequence[_Int] | _Int | None = ..., dense_dim: _Int | None = ...) -> Tensor: ...
    @overload
    def to_sparse_coo(self, sparse_dim: _Int) -> Tensor:
        """A sparse tensor of the elements that are not zero, by default in COO. The last dimensions may stay dense."""
    @overload
    def to_sparse_coo(self, *, layout: formats.layout | None = ..., blocksize: Sequence[_Int] | _Int | None = ..., dense_dim: _Int | None = ...) -> Tensor: ...
    def to_sparse_csc(self, dense_dim: _Int | None = ...) -> Tensor:
        """The matrix with its columns compressed."""
    def to_sparse_csr(self, dense_dim: _Int | None = ...) -> Tensor:
        """The matrix with its rows compressed."""
    def topk(self, k: _Int, dim: _Int = ..., largest: _Bool = ..., sorted: _Bool = ...) -> return_types.topk:
        """The `k` largest or smallest elements along `dim`, and their indices: the first `k` of a stable sort.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def trace(self) -> Tensor:
        """The sum of a matrix's main diagonal."""
    @overload
    def transpose(self, dim0: _Int, dim1: _Int) -> Tensor:
        """A view with two dimensions swapped.

        `permute`, as NumPy spells it. Libraries that take us for an array package of its kind call this.
        """
    @overload
    def transpose(self, axes: Sequence[_Int]) -> Tensor: ...
    @overload
    def transpose(self, *axes: _Int) -> Tensor: ...
    def transpose_(self, dim0: _Int, dim1: _Int) -> Tensor:
        """In-place version of `transpose`."""
    def triangular_solve(self, A: Tensor, upper: _Bool = ..., transpose: _Bool = ..., unitriangular: _Bool = ...) -> return_types.triangular_solve:
        """The older spelling of `linalg.solve_triangular`. It also gives a copy of `A` for each system.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def tril(self, diagonal: _Int = ...) -> Tensor:
        """Each matrix with zeros above `diagonal`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def tril_(self, diagonal: _Int = ...) -> Tensor:
        """In-place version of `tril`."""
    def triu(self, diagonal: _Int = ...) -> Tensor:
        """Each matrix with zeros below `diagonal`.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def triu_(self, diagonal: _Int = ...) -> Tensor:
        """In-place version of `triu`."""
    @overload
    def true_divide(self, other: Tensor) -> Tensor:
        """`input / other`, never rounded to a whole number.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def true_divide(self, other: _Number) -> Tensor: ...
    @overload
    def true_divide_(self, other: Tensor) -> Tensor:
        """In-place version of `true_divide`."""
    @overload
    def true_divide_(self, other: _Number) -> Tensor: ...
    def trunc(self) -> Tensor:
        """Each element rounded towards zero.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    def trunc_(self) -> Tensor:
        """In-place version of `trunc`."""
    def type_as(self, other: Tensor) -> Tensor:
        """The tensor with the dtype and device of `other`."""
    def unbind(self, dim: _Int = ...) -> tuple[Tensor, ...]:
        """A view for each index along `dim`, without that dimension."""
    def unflatten(self, dim: _Int, sizes: Sequence[_Int]) -> Tensor:
        """A view with `dim` cut into dimensions of `sizes`, one of which may be -1."""
    def unfold(self, dimension: _Int, size: _Int, step: _Int) -> Tensor:
        """A view of the windows of `size` elements, `step` apart, along `dimension`. Each is in a new last dimension."""
    def uniform_(self, from_: _Float = ..., to: _Float = ..., *, generator: Generator | None = ...) -> Tensor:
        """Fill with numbers drawn evenly from [`from`, `to`).

        - `generator`: the source of random numbers, by default the one that `manual_seed` seeds.
        """
    def unsafe_chunk(self, chunks: _Int, dim: _Int = ...) -> tuple[Tensor, ...]:
        """At most `chunks` views along `dim`, all of one size but perhaps the last."""
    @overload
    def unsafe_split(self, split_size: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
        """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
    @overload
    def unsafe_split(self, split_size: _Int, dim: _Int = ...) -> tuple[Tensor, ...]: ...
    @overload
    def unsafe_split_with_sizes(self, split_size: Sequence[_Int], dim: _Int = ...) -> tuple[Tensor, ...]:
        """Views of `split_size` elements each along `dim`, the last perhaps fewer; or of the sizes in a list."""
    @overload
    def unsafe_split_with_sizes(self, split_size: _Int, dim: _Int = ...) -> tuple[Tensor, ...]: ...
    def unsqueeze(self, dim: _Int) -> Tensor:
        """A view with a new dimension of size 1 at `dim`."""
    def unsqueeze_(self, dim: _Int) -> Tensor:
        """In-place version of `unsqueeze`."""
    def values(self) -> Tensor:
        """A nested tensor's components end to end along their ragged dimension, or with several, their elements in 1-D.

        It is a view where the components lie so. Otherwise it is a copy, which refuses writes.
        Of a sparse tensor that is coalesced, it is a view of the entries' values, through which gradients pass.
        """
    @overload
    def var(self, dim: Sequence[_Int] | _Int | None = ..., *, correction: _Number | None = ..., keepdim: _Bool = ...) -> Tensor:
        """The variance over `dim`, or of everything. The divisor is the count less `correction`, by default 1.

        `var` with a correction of 1 if `unbiased`, and otherwise of 0.

        - `dim`: what to reduce, by default everything. A negative dimension counts from the end.
        - `keepdim`: whether each reduced dimension stays, with size 1.
        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def var(self, unbiased: _Bool = ...) -> Tensor: ...
    @overload
    def var(self, dim: Sequence[_Int] | _Int | None, unbiased: _Bool = ..., keepdim: _Bool = ...) -> Tensor: ...
    def vdot(self, other: Tensor) -> Tensor:
        """The dot product of two vectors, of which the first is conjugated.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def view(self, dtype: DType) -> Tensor:
        """The same bytes as another dtype. If its size differs, the last dimension grows or shrinks.

        The same elements in another shape, or as another dtype. One size may be -1. Never a copy.

        - `dtype`: the dtype of the result.
        """
    @overload
    def view(self, size: Sequence[_Int]) -> Tensor: ...
    @overload
    def view(self, *size: _Int) -> Tensor: ...
    def view_as(self, other: Tensor) -> Tensor:
        """`view` with the shape of `other`."""
    @overload
    def vsplit(self, sections: _Int) -> tuple[Tensor, ...]:
        """Views of groups of rows: that many of equal size, or those between the given indices."""
    @overload
    def vsplit(self, indices: Sequence[_Int]) -> tuple[Tensor, ...]: ...
    @overload
    def vsplit(self, *indices: _Int) -> tuple[Tensor, ...]: ...
    @overload
    def where(self, condition: Tensor, other: Tensor) -> Tensor:
        """`input` where `condition` holds, and `other` elsewhere.

        The indices of the nonzero elements, a tensor for each dimension.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def where(self, condition: Tensor, other: _Number) -> Tensor: ...
    @overload
    def where(condition: Tensor) -> tuple[Tensor, ...]: ...
    @overload
    def xlogy(self, other: Tensor) -> Tensor:
        """`input * log(other)`, but zero where `input` is zero and `other` is not NaN.

        - `out`: a tensor to write the result to, which is resized if need be. No gradient is recorded.
        """
    @overload
    def xlogy(self, other: _Number) -> Tensor: ...
    @overload
    def xlogy_(self, other: Tensor) -> Tensor:
        """In-place version of `xlogy`."""
    @overload
    def xlogy_(self, other: _Number) -> Tensor: ...
    def zero_(self) -> Tensor:
        """Set every element to zero."""
    def zeros_like(self, *, dtype: DType | None = ..., layout: formats.layout | None = ..., device: Device | str | None = ..., pin_memory: _Bool | None = ..., memory_format: formats.memory_format | None = ..., requires_grad: _Bool = ...) -> Tensor:
        """Zeros with the shape of `input`, and by default its dtype and order in memory.

        - `dtype`: the dtype of the result.
        - `device`: where the result is made.
        - `memory_format`: the order of the result's dimensions in memory.
        - `requires_grad`: whether the result is a leaf that records operations for autograd.
        """
