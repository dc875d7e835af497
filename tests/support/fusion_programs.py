"""Random programs of views, writes, reductions and gradients, run plainly and then compiled in both ways.

    python -m tests.support.fusion_programs COUNT [FIRST_SEED] [small]

runs many. Their tensors are large enough to fuse in the default way. A replay fuses at any size, so `small` ones,
which are quicker and have odder shapes, are only replayed.
"""

import random
import re
import sys
import warnings

import rushlight as rl

LARGE = [
    (256, 260),
    (1030, 65),
    (22000, 3),
    (3, 22000),
    (66000,),
    (40, 41, 42),
    (2, 130, 260),
    (4, 8, 16, 130),
    (2100, 130),
]
SMALL = [
    (),
    (5,),
    (1, 7),
    (3, 3),
    (70, 3),
    (2, 150),
    (4, 6, 8),
    (3, 1, 130),
    (2, 3, 2, 5),
    (40, 40),
    (2100,),
    (300, 2, 2),
]
DTYPES = ["float32"] * 6 + ["float64"] * 3 + ["bfloat16", "float16"]
REFUSALS = (RuntimeError, IndexError, ValueError, TypeError)

# In these, `a`, `b` and `c` are tensors, `n` is a number, and `d` and `e` are dimensions of `a`.
SMOOTH = """
    a + b; a - b; a * b; a / (b.abs() + 1); a * n; n - a; a + n; -a; a.square(); a.tanh(); a.sigmoid(); a.sin(); a ** 3;
    (a.abs() + 1).rsqrt(); (a.abs() + 1).log(); 1 / (a.square() + 1); (-a.abs()).exp(); a.add(b, alpha=n); a.clone();
    a.lerp(b, 0.3); a.addcmul(b, c, value=n); rl.nn.functional.silu(a); rl.nn.functional.gelu(a); a.contiguous();
    a.double(); a.float(); rl.full_like(a, n); a + b; a * b; a - b
"""
STEPPED = """
    a.relu(); a.sign(); a.floor(); a > n; a <= b; a == b; (a > 0) & (b < n); ~(a > b) | (c > 0); rl.where(a > 0, b, c);
    a.masked_fill(b > n, 0.5); a.clamp(-0.5, n); a.maximum(b); a * (b > 0); a.bfloat16(); a.half(); (a * 3).long();
    a.bool(); a.to(rl.int32); (a > n).sum(d); a.amax(d); a.amin(d, keepdim=True); a.max(); a.amax((d, e))
"""
SUMS = """
    a.sum(d) / 30; a.mean(d, keepdim=True); a.mean(); a.mean((d, e)); a.sum(d, keepdim=True) / 30; a.norm(dim=d) / 9;
    a - a.mean(d, keepdim=True); a.logsumexp(d); a * (a.square().mean(d, keepdim=True) + 1).rsqrt();
    a.var(d, correction=0)
"""
VIEWS = """
    a.transpose(d, e); a.unsqueeze(d); a.flatten(); a.select(d, -1); a.movedim(d, -1)[..., 1:]; a[..., :-1]; a[1:];
    a[:-1]; a[::2]; a[..., ::-1]; a[::-1]; a.chunk(2, d)[-1]; a.unflatten(d, (2, -1)); a.flatten(0, d); a.diagonal(0, d,
    e); a.narrow(d, 0, 1); a.unsqueeze(0).expand(2, *a.shape); a.unfold(d, 2, 1); a.reshape(a.shape[::-1]); a.detach()
"""
WRITES = """
    a.add_(b); a.mul_(n); a.copy_(b); a.sub_(b, alpha=n); a.tanh_(); a.zero_(); a.fill_(n); a.lerp_(b, 0.25); a.neg_();
    a[1:].copy_(a[:-1]); a[..., 1:].add_(b[..., :-1]); a.mul_(b.sigmoid()); a.copy_(a.flip(d)); a.add_(a.transpose(d,
    e)); a[0].zero_(); a.index_fill_(d, rl.tensor([0]), n); a.add_(b); a.mul_(n)
"""
UNFUSED = "a.softmax(d); rl.cat((a, b), d); a.flip(d); a.roll(1, d); rl.rand_like(a); rl.nn.functional.dropout(a, 0.2)"
KINDS = [SMOOTH] * 9 + [STEPPED] * 3 + [SUMS] * 3 + [VIEWS] * 5 + [WRITES] * 4 + [UNFUSED]


class Program:
    """It is run as it is written, so that each line is valid. What comes of a sum is `inexact`, and takes no steps."""

    def __init__(self, seed, shapes):
        self.seed, self.pick = seed, random.Random(seed)
        shape, dtype = self.pick.choice(shapes), self.pick.choice(DTYPES)
        narrowed = tuple(self.pick.choice([1, size]) for size in shape)[self.pick.randrange(len(shape) + 1) :]
        self.takes_gradients = self.pick.random() < 0.4 and "16" not in dtype
        self.inputs = [(each, getattr(rl, dtype), self.pick.random() < 0.15) for each in (shape, shape, narrowed)]
        self.values = dict(zip(("x0", "x1", "x2"), self.arguments(0), strict=True))
        self.inexact, self.lines = set(), []
        for _ in range(wanted := self.pick.randint(3, 16) * 6):
            if len(self.lines) < wanted // 6:
                self.try_a_line(self.pick.choice(KINDS))
        self.returned = [*self.pick.sample(list(self.values), self.pick.randint(0, 2)), list(self.values)[-1]]
        self.are_exact = [
            self.values[name]._storage_ not in self.inexact for name in ("x0", "x1", "x2", *self.returned)
        ]
        del self.values, self.inexact

    def arguments(self, turn):
        numbers = rl.Generator().manual_seed(self.seed + turn)
        made = [rl.rand(shape, generator=numbers).sub_(0.5).mul_(3).to(dtype) for shape, dtype, _ in self.inputs]
        made = [
            each.mT.contiguous().mT if turns and each.ndim > 1 else each
            for each, (_, _, turns) in zip(made, self.inputs, strict=True)
        ]
        return [each.requires_grad_(self.takes_gradients and index != 1) for index, each in enumerate(made)]

    def try_a_line(self, kind):
        pick, names = self.pick, list(self.values)
        chosen = {letter: names[-min(len(names), int(pick.expovariate(0.35)) + 1)] for letter in "abc"}
        rank = self.values[chosen["a"]].ndim
        chosen |= {
            "n": pick.choice([0.5, -0.3, 2, 1, 0]),
            "d": pick.randrange(rank or 1),
            "e": pick.randrange(rank or 1),
        }
        form = " ".join(pick.choice(kind.split(";")).split())
        used = [chosen[each] for each in "abc" if each in compile(form, "", "eval").co_names]
        is_inexact = any(self.values[each]._storage_ in self.inexact for each in used)
        has_halves = any(self.values[each].dtype in (rl.float16, rl.bfloat16) for each in used)
        if is_inexact and (
            kind is STEPPED or has_halves or (kind is WRITES and not self.values[chosen["a"]].is_floating_point())
        ):
            return
        text = re.sub(r"(?<![\w.])[a-en](?![\w=])", lambda match: f"{chosen[match[0]]}", form)
        try:
            if rl.broadcast_shapes(*(self.values[each].shape for each in used)).numel() > 600_000:
                return
            result = eval(text, {"rl": rl}, self.values)
        except REFUSALS:
            return
        if kind is SUMS or is_inexact:
            self.inexact.add(result._storage_)
        is_tame = 0 < result.numel() <= 600_000 and result.detach().double().abs().max() < 30
        if kind is WRITES:
            self.lines.append(text)
        elif is_tame:
            self.values[name := f"v{len(self.lines)}"] = result
            self.lines.append(f"{name} = {text}")
            if len(names) > 4 and pick.random() < 0.3:
                self.lines.append(f"del {(dropped := pick.choice(names[3:]))}")
                del self.values[dropped]

    def __str__(self):
        return "\n    ".join(["def f(x0, x1, x2):", *self.lines, f"return {', '.join(self.returned)},"])

    def function(self):
        exec(str(self), namespace := {"rl": rl})
        return namespace["f"]

    def outcome(self, function, turn):
        """The inputs afterwards, the results, and the gradients or the error that they meet."""
        rl.manual_seed(turn)
        results = function(*(arguments := self.arguments(turn)))
        ends, grads = [each for each in results if each.requires_grad], ()
        try:
            if ends:
                weights = [rl.rand(each.shape).to(each.dtype) for each in ends]
                grads = rl.autograd.grad(ends, arguments[::2], weights, materialize_grads=True)
        except RuntimeError as error:
            grads = ["modified by an inplace operation" in str(error)]
        return [*arguments, *results, *grads], [each._version for each in arguments]

    def check(self, modes):
        plain = self.function()
        compiled = [rl.compile(self.function(), **options) for options in modes]
        for turn in range(3 if self.takes_gradients else 2):
            expected, versions = self.outcome(plain, turn)
            has_halves = any(word in str(self) + str(self.inputs) for word in ("half", "float16"))
            for function, options in zip(compiled, modes, strict=True):
                found, found_versions = self.outcome(function, turn)
                assert (len(found), found_versions) == (len(expected), versions), options
                for index, pair in enumerate(zip(found, expected, strict=True)):
                    is_exact = index < len(self.are_exact) and self.are_exact[index]
                    _compare(
                        *pair, 0 if is_exact else 3e-2 if has_halves else 2e-4, f"value {index}, {options}, turn {turn}"
                    )


def _compare(found, expected, tolerance, where):
    if not isinstance(expected, rl.Tensor):
        assert found is expected, where
        return
    assert (found.shape, found.dtype, found.requires_grad) == (
        expected.shape,
        expected.dtype,
        expected.requires_grad,
    ), where
    if not rl.equal(found, expected):
        found, expected = found.detach().double(), expected.detach().double()
        scale = 1 + expected.nan_to_num(0, 0, 0).abs().max().item()
        rl.testing.assert_close(
            found, expected, rtol=0, atol=tolerance * scale, equal_nan=True, msg=lambda text: f"{where}: {text}"
        )


def check(seed, is_small=False):
    program = Program(seed, SMALL if is_small else LARGE)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            program.check([{"fullgraph": True}] if is_small else [{}, {"fullgraph": True}])
    except Exception as error:
        error.add_note(f"seed {seed}, inputs {program.inputs}\n{program}")
        raise


def main(count, first=0, size=""):
    import traceback

    failures = 0
    for seed in range(int(first), int(first) + int(count)):
        try:
            check(seed, size == "small")
        except Exception:
            failures += 1
            traceback.print_exc(-3)
    print(f"{count} programs, {failures} differences")
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
