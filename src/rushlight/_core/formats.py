"""The named constants that say how a tensor's elements are arranged."""


class _Constant:
    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class layout(_Constant):
    """The kind of a tensor's storage scheme. Dense tensors are `strided`; nested ones are that or `jagged`."""

    __slots__ = ()
    __module__ = "rushlight"


class memory_format(_Constant):
    """An order of dimensions in memory."""

    __slots__ = ()
    __module__ = "rushlight"


strided = layout("strided")
jagged = layout("jagged")

contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
