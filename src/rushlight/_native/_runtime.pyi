from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from numpy.typing import NDArray

MAX_DIMS: int

class Storage:
    device: ClassVar[Any]
    nbytes: int
    readonly: bool
    address: int
    memory: Any
    @staticmethod
    def allocate(nbytes: int, /) -> Storage: ...
    @staticmethod
    def borrow(array: NDArray[Any], /) -> Storage: ...
    def grow(self, nbytes: int, /) -> None: ...

def instruction_sets() -> list[str]: ...
def load_kernels(path: str, /) -> dict[str, object]: ...
def thread_count() -> int: ...
def set_thread_count(count: int, /) -> None: ...
def cached_bytes() -> int: ...
def make_launch(
    kernel: object,
    operands: Sequence[tuple[int, int, int, Sequence[int], Sequence[int]]],
    constants: Sequence[int],
    fallback: Callable[..., Any],
    /,
) -> Callable[..., Any]: ...
