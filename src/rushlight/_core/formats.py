"""The named constants that say how a tensor's elements are arranged."""

from rushlight._core import keys


class _Constant:
    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class layout(_Constant):
    """The kind of a tensor's storage scheme. Dense tensors are `strided`, nested ones that or `jagged`."""

    __slots__ = ("_keys_",)
    __module__ = "rushlight"

    def __init__(self, name: str, key_set: int = 0) -> None:
        super().__init__(name)
        self._keys_ = key_set  # What it adds to the key set of a call that has it as an argument.


class memory_format(_Constant):
    """An order of dimensions in memory."""

    __slots__ = ()
    __module__ = "rushlight"


strided = layout("strided")
jagged = layout("jagged")
sparse_coo = layout("sparse_coo", keys.SPARSE)
sparse_csr = layout("sparse_csr", keys.SPARSE)
sparse_csc = layout("sparse_csc", keys.SPARSE)
# These two have only their names.
sparse_bsr = layout("sparse_bsr", keys.SPARSE)
sparse_bsc = layout("sparse_bsc", keys.SPARSE)

contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
