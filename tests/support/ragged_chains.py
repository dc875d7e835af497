"""Random programs that serve a ragged batch and a batch of one alike.

A maker takes a random source and the pattern of its input: the shape, with None for each ragged size. It gives the
text of an expression in the batch `x` and a pool of shared weights `w`, or None if it does not apply.
"""

import math

import rushlight as rl

F = rl.nn.functional
VIEWS, OTHERS = [], []


def view(maker):
    VIEWS.append(maker)
    return maker


def other(maker):
    OTHERS.append(maker)
    return maker


def ragged(shape):
    return [dim for dim, size in enumerate(shape) if size is None]


def regular(shape):
    return [dim for dim, size in enumerate(shape) if dim and size is not None]


def some_dim(draw, shape):
    return draw.randrange(1, len(shape)) - draw.choice((0, len(shape)))


def some_dims(draw, shape):
    return tuple(draw.sample(range(1, len(shape)), draw.randint(1, len(shape) - 1)))


def at(dim, index):
    return f"x[{':, ' * dim}{index}]"


@view
def permuting(draw, shape):
    first, second = some_dim(draw, shape), some_dim(draw, shape)
    order = (0, *draw.sample(range(1, len(shape)), len(shape) - 1))
    return draw.choice([f"x.transpose({first}, {second})", f"x.movedim({first}, {second})", f"x.permute{order}"])


@view
def slicing(draw, shape):
    return at(draw.randrange(1, len(shape)), draw.choice([":2", "1:", "-2:", "::2", "::-1", "1:-1", "2::-2", ":9"]))


@view
def selecting(draw, shape):
    dim = draw.randrange(1, len(shape))
    return draw.choice([at(dim, draw.choice((0, -1))), f"x.narrow({dim}, {draw.choice((0, -1))}, 1)"])


@view
def splitting(draw, shape):
    dim = some_dim(draw, shape)
    calls = [f"chunk(2, {dim})[0]", f"split(2, {dim})[0]", f"tensor_split(2, {dim})[1]", f"tensor_split([1], {dim})[1]"]
    return f"x.{draw.choice(calls)}"


@view
def adding_a_dimension(draw, shape):
    dim = draw.randrange(1, len(shape))
    options = [f"x.unsqueeze({dim + draw.choice((0, 1))})", f"x.unflatten({dim}, (1, x.size({dim})))"]
    return draw.choice(options + [f"x.unflatten({dim}, (2, -1))"] * (shape[dim] in (2, 4, 6)))


@view
def squeezing(draw, shape):
    return f"x.squeeze({draw.choice(regular(shape))})" if regular(shape) else None


@view
def diagonal(draw, shape):
    if len(shape) > 2:
        return "x.diagonal({}, {}, {})".format(draw.choice((0, 1, -1)), *draw.sample(range(1, len(shape)), 2))
    return None


@other
def overlapping(draw, shape):
    dim = draw.randrange(1, len(shape))
    return draw.choice(
        [f"x.unsqueeze({dim}).expand({'-1, ' * dim}2{', -1' * (len(shape) - dim)})", f"x.unfold({dim}, 2, 1)"]
    )


@other
def reshaping(draw, shape):
    start = draw.randrange(1, len(shape))
    end = draw.randrange(start, len(shape))
    return draw.choice([f"x.flatten({start}, {end})", "x.contiguous()", "x.reshape(*x.shape[:-1], 1, x.size(-1))"])


@other
def pointwise(draw, shape):
    dim, dims = some_dim(draw, shape), some_dims(draw, shape)
    sizes = tuple(draw.choice((size or 1, 1)) if size else 1 for size in shape[draw.randrange(1, len(shape)) :])
    options = [
        "x.tanh()",
        "F.gelu(x) * 2 + 1",
        f"x * x.flip({dim}).cos()",
        f"x.sum({dims}, keepdim=True).sin() - x",
        f"x * weight(w, {sizes})",
        f"rl.where(x > 0.1, x, weight(w, {sizes}))",
        "x.masked_fill(x < 0.1, 0.5)",
        "rl.addcmul(x, x, rl.ones_like(x), value=2)",
        "x.to(rl.complex128).mul(1 + 2j).conj().imag",
    ]
    return draw.choice(options + ["x.unsqueeze(-1) * x.unsqueeze(-2)"] * (len(ragged(shape)) < 2))


@other
def reducing(draw, shape):
    dim, dims, keep = some_dim(draw, shape), some_dims(draw, shape), draw.choice((False, True))
    several = [f"x.{name}({dims}, keepdim={keep})" for name in ("sum", "mean", "amax", "logsumexp", "nansum")]
    several += [f"x.var({dims}, correction=0, keepdim={keep})", f"x.cos().add(2).norm(3, {dims}, {keep})"]
    single = [f"x.{name}({dim}, {keep})[0]" for name in ("max", "min", "median")]
    return draw.choice([*several, *single, f"x.tanh().prod({dim}, {keep})"])


@other
def along(draw, shape):
    dim = some_dim(draw, shape)
    calls = [f"{name}({dim})" for name in ("softmax", "log_softmax", "cumsum", "tanh().cumprod", "flip")]
    calls += [f"sort(dim={dim}, stable=True)[0]", f"cummax({dim})[0]", f"roll(1, {dim})", f"diff(dim={dim})"]
    calls += [f"logcumsumexp({dim})", f"topk(1, {dim})[0]", f"repeat_interleave(2, {dim})"]
    calls += [f"scatter_add({dim}, x.new_zeros(x.shape, dtype=rl.int64), x.sin())", f"mul(x.size({dim}))"]
    return f"x.{draw.choice(calls)}"


@other
def multiplying(draw, shape):
    options = [
        "x @ x.mT.cos()",
        "x.mT @ x.sin()",
        "x @ (x.mT @ x).tanh()",
        "rl.einsum('...id,...jd->...ji', x, x.cos())",
    ] * (len(shape) > 2)
    if (width := shape[-1]) is not None:
        options += [f"x @ weight(w, ({width}, 3))", f"F.linear(x, weight(w, (2, {width})), w[-2:])"]
        options += [f"x @ weight(w, ({width},))"]
    return draw.choice(options) if options else None


@other
def attending(draw, shape):
    keys = draw.choice(["x.cos()", "x[..., 1:, :]", "x[..., :1, :]"])
    option = draw.choice(["", "is_causal=True", "scale=0.5", f"attn_mask=(x @ {keys}.mT).sin()"])
    return f"F.scaled_dot_product_attention(x, {keys}, {keys}.sin(), {option})" if len(shape) > 2 else None


@other
def joining(draw, shape):
    dim = draw.randrange(1, len(shape))
    part = draw.choice(["x.sin()", at(dim, "1:"), f"x.sum({dim}, keepdim=True)"])
    return draw.choice([f"rl.cat([{part}, x], {dim})", f"rl.stack([x, x.cos()], {dim + draw.choice((0, 1))})"])


@other
def indexing(draw, shape):
    dim = draw.randrange(1, len(shape))
    options = [at(dim, "[-1, 0, 0]"), f"x.index_select({dim}, rl.tensor([0, 0]))"]
    options += [f"x.gather({dim}, rl.zeros_like(x, dtype=rl.int64))", f"x.index_fill({dim}, rl.tensor([0]), 2)"]
    return draw.choice(options)


@other
def layer(draw, shape):
    kept = draw.randrange(1, len(shape))
    options = [f"F.{name}(x, x.shape[{kept}:], eps=0.1)" for name in ("layer_norm", "rms_norm")]
    options += ["F.pad(x, (1, 2), value=0.5)", "F.normalize(x.cos() + 2, dim=-1)"]
    if width := shape[-1]:
        options += [f"F.layer_norm(x, ({width},), w[:{width}], w[-{width}:], 0.1)"]
    if (channels := shape[1]) and len(shape) > 2:
        affine = f"w[:{channels}], w[-{channels}:]"
        options += [f"rl.group_norm(x, {draw.choice((1, channels))}, {affine}, 0.1)"]
        options += [f"rl.instance_norm(x, {affine}, None, None, True, 0.1, 0.1, False)"]
        options += [f"F.conv1d(x, weight(w, (2, {channels}, 2)), padding=1)"] * (len(shape) == 3)
        options += [f"F.{name}_pool{len(shape) - 2}d(x, 2, ceil_mode=True)" for name in ("max", "avg")]
    return draw.choice(options + ["x.tril()"] * (len(shape) > 2))


@other
def writing(draw, shape):
    """A write through a view, or to the base of one. Pieces of a list cannot be written under autograd."""
    window = draw.choice([each for each in VIEWS if each is not splitting])(draw, shape)
    write = draw.choice(["mul_(w[0])", "sin_()", "zero_()", "add_(x.cos())", "copy_(x.cos() * w[1])", "fill_(w[2])"])
    write = draw.choice([write] * 4 + ["masked_fill_(x > 0.1, 0.3)"])
    return window and f"{draw.choice(['through', 'beneath'])}(x, lambda x: {window}, lambda y, x: y.{write})"


def through(x, window, write):
    base = x.clone()
    write(window(base), window(x))
    return base


def beneath(x, window, write):
    base = x.clone()
    seen = window(base)
    write(base, x)
    return seen


def weight(pool, shape):
    return pool[: math.prod(shape)].view(shape)


def draw_step(draw, shape):
    while not (text := draw.choice(VIEWS + OTHERS + [writing, pointwise])(draw, shape)):
        pass
    return text


def run_step(text, x, w):
    return eval(text, {**globals(), "x": x, "w": w})
