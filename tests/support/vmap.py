"""A loop as the oracle for `vmap`."""

import rushlight as rl
from rushlight.utils._pytree import tree_map


def looped(function, in_dims=0):
    def run(*args):
        dims = in_dims if isinstance(in_dims, tuple) else (in_dims,) * len(args)
        count = next(each.size(dim) for each, dim in zip(args, dims, strict=True) if dim is not None)
        results = [
            function(*(each if dim is None else each.select(dim, index) for each, dim in zip(args, dims, strict=True)))
            for index in range(count)
        ]
        return tree_map(lambda *parts: rl.stack(parts), *results)

    return run
