"""A call for each operator that both libraries have, found by trying arguments on PyTorch.

A recipe has a function for each argument, which makes it from a `Making`. So one recipe serves at every size and dtype.
"""

import contextlib
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

LEAST_SIDE = 40
CHANNELS = 16

# Each has about side * side elements.
SHAPES = {
    "matrix": lambda side: (side, side),
    "definite": lambda side: (side, side),
    "flat": lambda side: (side * side,),
    "batch": lambda side: (CHANNELS, side // 4, side // 4),
    "image": lambda side: (4, CHANNELS, side // 8, side // 8),
    "volume": lambda side: (1, CHANNELS, *[round((side * side / CHANNELS) ** (1 / 3))] * 3),
}


class Making(NamedTuple):
    library: Any
    dtype: str
    side: int
    form: str  # a key of SHAPES

    @property
    def shape(self):
        return SHAPES[self.form](self.side)

    def tensor(self, shape, seed, dtype=None, below=100):
        return _tensor(self.library, shape, seed % 2, dtype or self.dtype, below, self.form == "definite")


@functools.cache
def _uniform(seed):
    return np.random.default_rng(seed).random(2**21, np.float32)


@functools.lru_cache(maxsize=16)
def _tensor(library, shape, seed, dtype, below, is_definite):
    def numbers(seed):
        return _uniform(seed)[: np.prod(shape, dtype=int)].reshape(shape)

    values = numbers(seed)
    if dtype == "bool":
        values = values > 0.5
    elif "int" in dtype:
        values = (values * (below - 1)).astype(np.int64) + 1
    elif is_definite and len(shape) == 2:
        values = (values + values.T) / (4 * shape[0]) + np.eye(shape[0], dtype=np.float32)
    else:
        values = values * 0.8 + 0.1 + (1j * numbers(1 - seed) if "complex" in dtype else 0)
    return library.from_numpy(np.array(values)).to(getattr(library, dtype)).clone()


def _tensor_makers(operator_name, name, seed):
    """The likeliest first."""
    values = [
        lambda m: m.tensor(m.shape, seed),
        lambda m: m.tensor(m.shape[1:2], seed),
        lambda m: m.tensor((CHANNELS, CHANNELS, *[3] * (len(m.shape) - 2)), seed),
        lambda m: m.tensor((), seed),
    ]
    indices = [
        lambda m: m.tensor(m.shape, seed, "int64", min(m.shape[-1], m.shape[0])),
        lambda m: m.tensor(m.shape[:1], seed, "int64", min(m.shape[-1], m.shape[0])),
    ]
    masks = [lambda m: m.tensor(m.shape, seed, "bool")]
    if name in ("mask", "condition"):
        return masks
    if name == "grid":
        return [lambda m: m.tensor((m.shape[0], *m.shape[2:], len(m.shape) - 2), seed)]
    if name == "indices" and "bag" in operator_name:
        return indices[1:]
    if name == "offsets":
        return [lambda m: m.library.arange(0, m.shape[0], 8)]
    if name == "weight" and "conv" in operator_name:
        return values[2:3]
    if seed and operator_name.endswith(("batch_norm", "instance_norm")):
        return values[1:2]
    return indices if name.startswith("ind") else values + indices


def _constants(*values):
    return [lambda m, value=value: value for value in values]


def _makers(operator_name, argument, place, is_factory):
    """The ways to make an argument, where None leaves it out."""
    type_, name = argument.type, argument.name
    is_wanted = name == "dim" or (name == "min" and type_.is_optional)
    if name == "dtype" and is_factory:
        return [lambda m: getattr(m.library, m.dtype)]
    if argument.default and not type_.is_tensor and not is_wanted:
        return [None]
    if type_.is_tensor:
        makers = _tensor_makers(operator_name, name, place)
        makers = [lambda m, each=each: [each(m)] * 2 for each in makers] if type_.is_list else makers
    elif type_.base in ("Scalar", "float"):
        makers = [lambda m: m.side**2] if name == "end" else _constants(3, 0.5)
    elif type_.base not in ("int", "SymInt"):
        by_type = {
            "bool": [name in ("training", "use_input_stats"), True],
            "str": ["sum", "amax", "trunc", "add", "fro", "ij", "ij,jk"],
        }
        makers = _constants(*by_type.get(type_.base, [None]))
    elif name.startswith("dim"):
        makers = _constants(*([[1], [0, 1]] if type_.is_list else [0 if name == "dim1" else 1, 0]))
    elif type_.is_list:
        makers = [lambda m: list(m.shape)] * is_factory + _constants([2] * (type_.length or 2), [1], [1, 1], [0])
        makers = [lambda m: [size * 3 // 2 for size in m.shape[2:]]] * (name == "output_size") + makers
    else:
        makers = (
            [lambda m: m.side**2, lambda m: m.side]
            if is_factory
            else _constants(*[0] * name.endswith("_mode"), 2, 1, 0)
        )
    if is_wanted or not argument.default:
        return makers + _constants(None) * type_.is_optional
    return [None, *makers]


def arguments_of(recipe, making):
    return {name: make(making) for name, make in recipe.items() if make is not None}


def call(operator, schema, arguments):
    """Arguments go by position until one has been left out."""
    names = [each.name for each in schema.arguments if not each.is_keyword_only]
    positional = list(itertools.takewhile(arguments.__contains__, names))
    return operator(*map(arguments.get, positional), **{k: v for k, v in arguments.items() if k not in positional})


def find_recipe(torch, operator, schema):
    """The form, and the recipe that departs least from the likeliest. None if PyTorch takes none."""
    is_factory = not any(each.type.is_tensor for each in schema.arguments)
    options = {
        each.name: _makers(operator.__name__.partition(".")[0], each, place, is_factory)
        for place, each in enumerate(schema.arguments)
    }
    likeliest = {name: makers[0] for name, makers in options.items()}
    for changes, dtype, form in itertools.product(range(3), ("float32", "int64", "complex64"), SHAPES):
        for names in itertools.combinations(options, changes):
            for others in itertools.product(*(options[name][1:] for name in names)):
                recipe = likeliest | dict(zip(names, others, strict=True))
                with contextlib.suppress(Exception):
                    call(operator, schema, arguments_of(recipe, Making(torch, dtype, LEAST_SIDE, form)))
                    return form, recipe
    return None
