"""A base for `Tensor` that is empty at run time. Its generated stub lists what higher layers bind."""


class TensorMethods:
    __slots__ = ()
