"""Every operator in scope, on ragged versions of PyTorch's sample inputs.

Dimension 0 of a sample is taken as the batch, and each other one in turn is made ragged. If the dense call treats
the items of its batch apart, the ragged call must equal the loop over them. If it does not, the ragged call may
refuse by name, or else must have the one meaning that MEANINGS gives it.
"""

import contextlib
import itertools
import re

import pytest

import rushlight as rl
from rushlight._transforms.ragged.stacked import Stacked
from tests.operators.differences import INVARIANTS, UNINITIALISED
from tests.support import opinfo
from tests.support.depth import by_depth
from tests.support.oracle import flatten, tensors_in
from tests.support.ragged import assert_close, batches_of_one, gradients, scrambled

# So that the suite stays quick, it runs two cases of every fourth operator.
MOST_CASES, SPACING = by_depth((2, 4), (None, 1))
REFUSALS = (RuntimeError, ValueError, IndexError, TypeError, AssertionError)
BATCH = 3
F = rl.nn.functional

# Where the loop is no oracle. Other tests cover these.
LEFT_OUT = {
    "they name places in a storage": r"as_strided.*|resize_",
    "they keep a ragged dimension whose lengths happen to be 1": r"squeeze.*",
    "along dimension 0 they give a dense component": r"select|unbind.*",
    "their inverse and counts gain a batch": r"unique.*",
    "it counts the classes over the whole batch": r"nn.functional.one_hot",
    "a slice of NaNs alone gets the gradient 0, where the dense one is NaN": r"nanmean",
    "a variance for each component fits none of the ways to join them": r"nn.functional.gaussian_nll_loss",
}

# Calls that the loop gives a meaning, and that are refused all the same.
REFUSED = [
    r"(cross_entropy_loss|nll_loss_nd)\(\): dimension 1 holds the classes and is ragged",
    r"scaled_dot_product_attention\(\): its result would not keep dimension 0",
    r"(svd|pca)_lowrank\(\): it takes no ragged batch",
    r"(fractional_max_pool|max_unpool)\dd\(\): .*ragged",
    r"index_put_\(\): shape mismatch.*in component",
]

# What an operator gives where the dense call does not treat the items of its batch apart: the loop all the same, or the
# dense call on the components joined as `Case.whole` does. With "+", the dense operands that have the batch's size are
# joined too. The default is "joined+", which is the components end to end along the ragged dimension.
MEANINGS = {
    "loop": "cdist conv1d conv2d cross diag fft.fftn fft.fftshift fft.hfftn fft.ifftn fft.ifftshift fft.ihfftn "
    "fft.irfftn fft.rfftn geqrf inner linalg.qr linalg.svdvals linear masked_scatter msort ormqr put qr renorm "
    "roll take tril triu",
    "joined": "einsum take_along_dim",
    "elements+": "argmax argmin diagflat flatten masked_select ravel repeat_interleave",
    "padded": "__getitem__ argwhere cosine_embedding_loss linalg.matrix_norm linalg.norm nll_loss nonzero sum_to_size",
}
NAMES = [name for name in opinfo.ENTRIES if not re.fullmatch("|".join(LEFT_OUT.values()), name)]


def replacing(value, replacements):
    """The arguments, with other tensors in place of those whose ids are given."""
    if isinstance(value, dict):
        return {key: replacing(item, replacements) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(replacing(item, replacements) for item in value)
    return replacements.get(id(value), value)


def holds(check, *arguments):
    try:
        check(*arguments)
    except REFUSALS:
        return False
    return True


class Case:
    """A dense call, in which the tensors that are like the first in dimensions 0 and `dim` are to be ragged."""

    def __init__(self, name, call, dim):
        self.name, self.call, self.dim = name, call, dim
        self.function = opinfo.our_function(opinfo.ENTRIES[name])
        tensors = list({id(each): each for each in tensors_in(call)}.values())
        first = tensors[0]
        self.count, self.longest = first.shape[0], first.shape[dim]
        batched = [each for each in tensors if each.shape[:1] == (self.count,)]
        self.ragged = [each for each in batched if each.ndim == first.ndim and each.shape[dim] == self.longest]
        self.undecided = [each for each in batched if not any(each is other for other in self.ragged)]
        self.leaves = [each for each in tensors if each.requires_grad]
        self.has_values = name not in UNINITIALISED

    def __str__(self):
        shapes = {id(each): f"{each.dtype}{list(each.shape)}" for each in tensors_in(self.call)}
        return f"{self.name}{replacing(self.call, shapes)}, ragged in dimension {self.dim}"

    def run(self, replacements):
        # An operator may write its arguments.
        copies = {id(each): each.clone() for each in tensors_in(self.call) if not each.requires_grad}
        result = opinfo.run(self.function, replacing(self.call, copies | replacements))
        if isinstance(result, Stacked):
            result.sum()  # It can only be taken apart, and says so.
        self.has_values &= is_untouched(rl.get_rng_state())
        # An empty vector stands for a result that was not asked for.
        return [each for each in flatten(result) if getattr(each, "shape", None) != (0,)]

    def parts(self, tensor, lengths):
        return [tensor[index : index + 1].narrow(self.dim, 0, length) for index, length in enumerate(lengths)]

    def nested(self, lengths, lay):
        def nest(tensor):
            parts = [each[0] for each in self.parts(tensor, lengths)]
            return lay(rl.nested.as_nested_tensor(parts, ragged_dims=self.dim))

        return self.run({id(each): nest(each) for each in self.ragged})

    def runs(self, lengths, batched):
        """For each result, what each component gives."""
        parts = {id(each): [part.clone() for part in self.parts(each, lengths)] for each in self.ragged}
        parts |= {id(each): each.split(1) for each in batched}
        runs = [self.run({key: each[index] for key, each in parts.items()}) for index in range(self.count)]
        return list(zip(*runs, strict=True))

    def loops(self, lengths):
        """The loop's results for each choice of which dense arguments are batched, where they keep the batch."""
        found = {}
        for choice in itertools.product((False, True), repeat=len(self.undecided)):
            with contextlib.suppress(*REFUSALS):
                results = self.runs(lengths, itertools.compress(self.undecided, choice))
                if all(part.shape[:1] == (1,) for part in tensors_in(results)):
                    found[choice] = results
        return found

    def meaning(self):
        """See MEANINGS. That of some losses follows from their arguments."""
        name, reduction = self.name.removeprefix("nn.functional."), self.call[1].get("reduction", "mean")
        if name == "kl_div":
            return "padded+" if reduction == "batchmean" else "joined+"
        if name in ("cross_entropy", "multilabel_margin_loss", "multilabel_soft_margin_loss") or "triplet" in name:
            scored_dim = 1 if name == "cross_entropy" else self.ragged[0].ndim - 1
            if "ignore_index" in self.call[1] and (self.dim, reduction) == (scored_dim, "mean"):
                return None  # The mean is over the components that are not ignored, and the loop gives NaN for those.
            return "joined+" if self.dim != scored_dim else "padded" if reduction == "none" else reduction
        if name.endswith("quantile") and self.call[1].get("dim") is not None and len(tensors_in(self.call)) > 1:
            return "second"  # A vector of fractions takes dimension 0 of the result, and the batch comes next.
        if name in ("dist", "masked_select") and len(tensors_in(self.call)) > len(self.ragged):
            return None  # No one join of the components suits an operand that broadcasts.
        return next((meaning for meaning, names in MEANINGS.items() if name in names.split()), "joined+")

    def whole(self, meaning, lengths, batched):
        """The dense call on the components joined as the meaning says, or the mean or sum of the loop's scalars."""

        def spread(tensor):
            shape = self.ragged[0].shape
            return tensor.expand(*tensor.shape[: self.dim], shape[self.dim], *tensor.shape[self.dim + 1 :])

        def padded(parts):
            after = [0, 0] * (parts[0].ndim - 1 - self.dim)
            return rl.cat([F.pad(each, [*after, 0, self.longest - each.size(self.dim)]) for each in parts])

        if meaning in ("mean", "sum"):
            return [getattr(rl.stack(self.runs(lengths, self.undecided)[0]), meaning)()]
        if meaning == "second":
            return [rl.cat(self.runs(lengths, [])[0], 1)]
        join = {
            "joined": lambda parts: rl.cat(parts, self.dim),
            "rows": lambda parts: rl.cat([each.movedim(self.dim, 1)[0] for each in parts]),
            "elements": lambda parts: rl.cat([each.flatten() for each in parts]),
            "padded": padded,
        }[meaning]
        return self.run({id(each): join(self.parts(spread(each), lengths)) for each in [*self.ragged, *batched]})

    def compare(self, results, expected, with_gradients=True):
        """Each expected result is a value, or a batch of one for each component."""
        assert len(results) == len(expected)
        ours, theirs = [], []
        for result, wanted in zip(results, expected, strict=True):
            if not isinstance(result, rl.Tensor):
                assert {result} == set(flatten(wanted))
            elif isinstance(wanted, tuple) or result.is_nested:
                ours += batches_of_one(result)
                theirs += wanted if isinstance(wanted, tuple) else batches_of_one(wanted)
            else:
                ours.append(result)
                theirs.append(wanted)
        assert [(each.shape, each.dtype) for each in ours] == [(each.shape, each.dtype) for each in theirs]
        if self.has_values:
            assert_close(ours, theirs)
        if self.has_values and with_gradients and self.leaves and self.name not in INVARIANTS:
            assert_close(gradients(tensors_in(results), self.leaves), gradients(theirs, self.leaves))

    def check(self, lay):
        equal = [self.longest] * self.count
        unequal = [self.longest - index % self.longest for index in range(self.count)]
        try:
            dense = self.run({})
        except REFUSALS:
            return
        loops = [self.loops(equal), self.loops(unequal)]
        faithful = [choice for choice, each in loops[0].items() if holds(self.compare, dense, each, False)]
        has_a_meaning = any(choice in loops[1] for choice in faithful)
        for lengths, found in zip((equal, unequal), loops, strict=True):
            try:
                results = self.nested(lengths, lay)
            except REFUSALS as error:
                is_named = re.match(r"\w+\(\): ", str(error))
                is_excused = re.search("|".join(["no meaning along dimension 0", *REFUSED]), str(error))
                if not is_named or (has_a_meaning and not is_excused):
                    raise
                continue
            if chosen := [choice for choice in faithful if choice in found]:
                self.compare(results, found[min(chosen, key=sum)])
            elif (meaning := self.meaning()) == "loop":
                if lengths is equal or not any(each.is_nested for each in tensors_in(results)):
                    self.compare(results, found[min(found, key=sum)])
            elif lengths is equal:
                self.compare(results, dense)
            elif not any(each.is_nested for each in tensors_in(results)) and meaning is not None:
                self.compare(results, self.whole(meaning.rstrip("+"), lengths, self.undecided * meaning.endswith("+")))


def is_untouched(state):
    """Whether no random number was drawn since `opinfo.run` set the seed."""
    return state.equal(rl.Generator().manual_seed(opinfo.SEED).get_state())


def with_a_batch(call):
    """The call with one more dimension in front of each tensor that has the rank of the first."""
    tensors = tensors_in(call)

    def stacked(tensor):
        items = [tensor.detach() * (1 - index / 8 if tensor.is_floating_point() else 1) for index in range(BATCH)]
        return rl.stack(items).to(tensor.dtype).requires_grad_(tensor.requires_grad)

    return replacing(call, {id(each): stacked(each) for each in tensors if each.ndim == tensors[0].ndim})


def cases(name, most):
    entry = opinfo.ENTRIES[name]
    dtypes = opinfo.supported_dtypes(entry)
    dtype = next((each for each in dtypes if "float64" in str(each)), dtypes[0])
    differentiates = entry.supports_autograd and dtype.is_floating_point
    found = []
    for sample in opinfo.samples(entry, dtype, requires_grad=differentiates, most=most and 4 * most):
        call = opinfo.both_calls(sample)[0]
        for variant in (call, with_a_batch(call)) if tensors_in(call) else ():
            first = tensors_in(variant)[0]
            if first.numel() and first.ndim > 1 and len(first) > 1:
                found += [(variant, dim) for dim in range(1, first.ndim) if first.shape[dim] > 1]
    return [Case(name, *each) for each in opinfo.spaced(found, most)]


@pytest.mark.parametrize("name", NAMES[::SPACING])
def test_an_operator_follows_the_rule_or_refuses_by_name(name):
    for case, lay in zip(cases(name, MOST_CASES), itertools.cycle([scrambled, lambda batch: batch]), strict=False):
        try:
            case.check(lay)
        except Exception as error:
            error.add_note(str(case))
            raise


@pytest.mark.parametrize("order", ["nuc", 2, -2])
def test_a_batch_of_rows_has_no_singular_values(order):
    rows = rl.nested.as_nested_tensor(rl.randn(3, 5))
    for norm in (rl.linalg.norm, rl.linalg.matrix_norm):
        with pytest.raises(RuntimeError, match="dimension 0"):
            norm(rows, order)


def test_what_the_loop_is_no_oracle_for():
    parts, variances = [rl.randn(length, requires_grad=True) for length in (3, 2, 1)], rl.rand(3) + 1
    batch, joined = rl.nested.as_nested_tensor(parts), rl.cat(parts)
    spread = variances.repeat_interleave(batch.offsets().diff())
    assert_close(F.gaussian_nll_loss(batch, batch / 2, variances), F.gaussian_nll_loss(joined, joined / 2, spread))

    means = batch.masked_fill(batch == parts[0][0], float("nan")).nanmean(1)
    expected = rl.stack([parts[0][1:].mean(), parts[1].mean(), parts[2].mean()])
    assert_close(means, expected)
    assert_close(gradients([means], parts), gradients([expected], parts))
