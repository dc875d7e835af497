"""Views and writes: the departures, the refusals, and what the random programs do not reach."""

import numpy as np
import pytest

import rushlight as rl
from rushlight.autograd import _force_original_view_tracking, gradcheck, gradgradcheck
from rushlight.utils._python_dispatch import TorchDispatchMode
from tests.support.oracle import agree, both_refuse
from tests.support.subclasses import Wrapper, bare, stateful
from tests.support.view_interpreter import custom_functions


def leaf(*values):
    return rl.tensor(values, requires_grad=True)


def grad(output, x):
    return rl.autograd.grad(output.sum(), x)[0].tolist()


def test_an_overlapping_source_is_read_before_it_is_written():
    m = rl.tensor([[1.0, 2, 4, 8], [10, 20, 40, 80]])
    m[:, 1:] = m[:, :-1]
    assert m.tolist() == [[1, 1, 2, 4], [10, 10, 20, 40]]
    for write in ("x += x.T", "x -= x[0]", "x[::-1] = x", "x *= x[1, 1]", "x[[2, 1, 0]] = x", "x[1:] += x[:-1]"):
        array, tensor = np.arange(9.0).reshape(3, 3), rl.arange(9.0).view(3, 3)
        exec(write, {"x": array}), exec(write, {"x": tensor})
        assert tensor.tolist() == array.tolist(), write


def test_a_destination_that_overlaps_itself_is_refused_unless_it_is_filled():
    x = rl.ones(5)
    for view in (x.unfold(0, 2, 1), x.expand(2, 5), x.as_strided((2, 2), (2, 2))):
        for write in (lambda v: v.mul_(2), lambda v: v.copy_(v + 1), lambda v: rl.neg(v, out=v), lambda v: v.normal_()):
            with pytest.raises(RuntimeError, match="more than one element"):
                write(view)
    assert x.tolist() == [1] * 5
    assert x.unfold(0, 2, 1)[:2].fill_(3).sum() == 12
    assert rl.ones(8).as_strided((3, 2), (2, 3)).mul_(2).sum() == 12  # interleaved, but with no element twice


def nonlinear_write(view_of):
    def program(x, weight):
        base = x * 1
        view = view_of(base)
        view.mul_(view.clone() * weight)
        return base, view

    return program


PROGRAMS = {
    "a negative step": nonlinear_write(lambda x: x[::-1, ::-2][1:]),
    "a transpose in place after view_as_complex": nonlinear_write(
        lambda x: rl.view_as_complex(x.view(3, 2, 2)).t_()[1]
    ),
    "a conjugate": nonlinear_write(lambda x: rl.view_as_complex(x[1:, 2:]).conj().imag),
    "a base with negative strides": lambda x, w: x.new_zeros(3, 4)[::-1].detach().copy_(x)[1].mul_(w)._base,
    "a base at an odd offset": lambda x, w: (
        rl.view_as_complex(x.new_zeros(13)[1:].detach().copy_(x.flatten())[1:3]).mul_(w)._base
    ),
    "a fill of repeated elements": lambda x, w: (x * x)[1].unfold(0, 2, 1).fill_(w)._base,
    "a complex fill with a real": lambda x, w: (x * 1j)[1:].fill_(w)._base,
    "a fill of an expanded view": lambda x, w: (x * x)[:, :1].expand(3, 5).fill_(w)._base,
    "as_strided that overlaps, and leaves its input": lambda x, w: (x * x)[1].as_strided((3, 3), (1, 2), 2) * w,
}


@pytest.mark.parametrize("replays", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_gradients_that_pytorch_cannot_vouch_for(name, replays):
    inputs = rl.randn(3, 4, dtype=rl.float64, requires_grad=True), rl.tensor(0.7, dtype=rl.float64, requires_grad=True)
    with _force_original_view_tracking(replays):
        assert gradcheck(PROGRAMS[name], inputs, check_forward_ad=True)
        assert gradgradcheck(PROGRAMS[name], inputs)
        rl.testing.assert_close(rl.func.functionalize(PROGRAMS[name])(*inputs), PROGRAMS[name](*inputs))


def test_replay_remembers_a_transpose_of_the_view_or_of_its_base():
    weights = rl.arange(1.0, 9.0).view(2, 2, 2)
    z = rl.ones(2, 2, dtype=rl.complex64, requires_grad=True)
    view = rl.view_as_real(z * 1).transpose_(0, 1).mul_(1)
    assert grad(view * weights, z) == [[1 + 2j, 5 + 6j], [3 + 4j, 7 + 8j]]
    view = rl.view_as_real(z * 1)
    view._base.t_()
    assert grad(view * weights, z) == [[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]]


def test_a_view_can_be_written_after_its_base_has_gained_a_history():
    x, base = leaf(1.0, 2.0), rl.zeros(2)
    view = base[:1]
    base.copy_(x)
    view.mul_(3)
    assert grad(base, x) == [3, 1]


def test_a_written_view_keeps_its_history_when_its_base_is_detached():
    def program(t):
        x, base = t.ones(1, requires_grad=True), t.zeros(2)
        view = base[:1].add_(x * 3)
        base.detach_()
        return view.requires_grad, t.autograd.grad(view.sum(), x)

    agree(program)


def test_nothing_is_saved_for_a_view_that_no_gradient_can_pass():
    def program(t):
        x, weight = t.ones(2, requires_grad=True), t.ones(2, requires_grad=True)
        product = under(t.no_grad, x.t) * weight
        under(t.no_grad, weight.neg_)
        return t.autograd.grad(product.sum(), weight)

    agree(program)


def test_view_functions_close_over_values():
    x, order = leaf([[1.0, 2], [3, 4]], [[5, 6], [7, 8]]), [2, 0, 1]
    with _force_original_view_tracking(True):
        view = (x * 1).permute(order)[0]
    order.reverse()
    other = rl.arange(8.0).view(2, 2, 2)
    replayed = view._view_func(other)
    assert replayed.tolist() == [[0, 2], [4, 6]]
    assert view._rev_view_func_unsafe(replayed).is_set_to(other)
    assert view._view_func(other.mT) is None
    assert grad(view.mul_(2)._base, x) == [[[2, 1], [2, 1]]] * 2


def under(mode, make):
    with mode():
        return make()


class Passes(rl.autograd.Function):
    forward = staticmethod(lambda ctx, x: x)
    backward = staticmethod(lambda ctx, grad: grad)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: x, "leaf.*no_grad"),
        (lambda x: x[0], "view of a leaf.*no_grad"),
        (lambda x: (x * 1).unbind()[0], "multiple views.*select or narrow"),
        (lambda x: (x * 1).chunk(2)[0][:1], "multiple views"),
        (lambda x: under(rl.no_grad, (x * 1).t), "no_grad mode.*both inside"),
        (lambda x: under(rl.inference_mode, (x * 1).t), "inference mode.*both inside"),
        (lambda x: under(rl.inference_mode, x.clone), "inference tensor.*clone"),
        (lambda x: Passes.apply(x * 1), "custom Function.*clone"),
    ],
)
def test_a_refusal_says_what_to_write_instead(make, words):
    tensor = make(leaf(1.0, 2.0))
    before = tensor.tolist()
    with pytest.raises(RuntimeError, match=words):
        tensor.mul_(2)
    assert tensor.tolist() == before


def test_the_version_error_names_the_tensor_the_operator_and_under_anomaly_mode_the_lines():
    x, c = leaf(1.0, 2.0), rl.ones(2)
    with rl.autograd.detect_anomaly():
        y = x * c  # saved here
        c[0] = 5  # overwritten here
    words = r"(?s)modified by an inplace operation: MulBackward0 saved its `other` \(torch.float32, shape \[2\]\)"
    words += ".*saved here.*overwritten here"
    with pytest.raises(RuntimeError, match=words):
        y.sum().backward()


def test_versions_are_shared_by_views_and_detach_but_not_by_data():
    def program(t):
        x = t.zeros(4)
        others = [x[1:], x.detach(), x.view(t.int32), x.data, x.clone(), t.ops.aten._unsafe_view(x, [4])]
        x.add_(1), others[0].zero_(), others[3].add_(1), t.neg(others[4], out=others[1]), x.unsqueeze_(0)
        return [each._version for each in (x, *others)]

    agree(program)


class Recorder(TorchDispatchMode):
    def __init__(self):
        self.seen = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.seen.append(str(func))
        return func(*args, **kwargs)


def test_a_write_touches_neither_the_other_views_nor_the_rest_of_the_base():
    x = rl.ones(1000, 2, requires_grad=True)
    base = x * 1
    rows = [base[index] for index in range(1000)]
    nodes = [row._edge_ for row in rows]
    with Recorder() as recorder:
        rows[0].mul_(3)
    assert recorder.seen == ["aten.mul_.Scalar"]
    assert [row._edge_ for row in rows] == nodes
    assert grad(rows[0] + rows[1], x)[:3] == [[3, 3], [1, 1], [0, 0]]


def test_changes_of_metadata_in_place():
    def program(t):
        x = t.arange(6.0).requires_grad_()
        y = (x * 2).view(2, 3).clone().t_().unsqueeze_(1).swapaxes_(0, 2).squeeze_().as_strided_((2, 2), (1, 3), 1)
        grown, shared = t.arange(4.0).resize_(2, 3)[:, :1], t.empty(0).set_(t.arange(6.0)[2:])
        stored = t.empty(0).set_(t.arange(6.0).untyped_storage(), 1, (2, 2), (1, 2))
        return y, t.autograd.grad(y, x, t.randn(2, 2)), grown, shared, stored, stored.storage_offset(), t.ones(2).set_()

    agree(program, strides=True)
    both_refuse(lambda t: t.ones(2, requires_grad=True).resize_(3))
    both_refuse(lambda t: t.ones(2, requires_grad=True).t_())
    both_refuse(lambda t: t.ones(2)[0].detach_())
    both_refuse(lambda t: t.from_numpy(np.ones(2)).resize_(3))


def test_a_write_through_a_view_whose_base_has_moved_is_refused():
    base = rl.ones(2)
    view = base[:1]
    base.set_(rl.zeros(2))
    with pytest.raises(RuntimeError, match="other memory"):
        view.mul_(leaf(2.0))


def test_bytes_read_differently():
    def program(t):
        z = t.tensor([1 + 2j, 3 - 4j])
        (
            z.conj().imag.add_(1),
            t._neg_view(z)[0].mul_(1j),
            z.conj()[1:].copy_(t.tensor(5j)),
            z.view(t.float32)[0].add_(7),
        )
        whole = t.arange(6.0)
        inverse = t.ops.aten.slice_inverse(whole[2:4], whole, 0, 2, 4)
        return z, z.conj().is_conj(), z.conj().resolve_conj().is_conj(), t.arange(4).view(2, 2).view(t.int16), inverse

    agree(program, strides=True)
    both_refuse(lambda t: t.ones(3).view(t.float64))
    both_refuse(lambda t: t.ones(5)[1:].view(t.float64))
    both_refuse(lambda t: t.ones(2, dtype=t.complex64).conj().view(t.float32))
    both_refuse(lambda t: t.ones(2, dtype=t.complex64).conj().numpy())


@pytest.mark.parametrize("dims", [(), (0,), ((0, 1),)])
def test_squeeze_takes_the_overload_that_fits_best(dims):
    agree(lambda t: t.ones(1, 2, requires_grad=True).squeeze(*dims).grad_fn.name())


def test_as_strided_in_place_is_also_a_function():
    agree(lambda t: t.as_strided_(t.arange(6), (2, 2), (1, 2), 1), strides=True)


def test_the_gradients_of_many_slices_fill_their_base_once():
    class Fills(TorchDispatchMode):
        count = 0

        def __torch_dispatch__(self, func, types, args, kwargs):
            result = func(*args, **kwargs)
            self.count += not func.is_view and result.numel() == 50 * 3
            return result

    def program(torch):
        x = torch.randn(50, 3, requires_grad=True)
        return x, sum((x[i] * x[i - 1, 1:].sum()).sin().sum() for i in range(50))

    agree(lambda torch: torch.autograd.grad(*program(torch)[::-1]))
    _, total = program(rl)
    with Fills() as fills:
        total.backward()
    assert fills.count <= 2


def test_a_gradient_that_others_hold_is_not_added_to_in_place():
    x, upstream = rl.ones(3, requires_grad=True), rl.tensor([1.0, 2.0, 3.0])
    first, whole = x[0], x + 0
    rl.autograd.backward([first, whole], [rl.tensor(10.0), upstream])
    assert (x.grad.tolist(), upstream.tolist()) == ([11, 2, 3], [1, 2, 3])


@pytest.mark.parametrize("write", [rl.Tensor.tanh_, custom_functions(rl)["squash_"]], ids=["operator", "Function"])
@pytest.mark.parametrize("uses_the_view", [False, True])
def test_a_second_derivative_passes_the_saved_result_of_a_write_to_a_view(write, uses_the_view):
    x = leaf(0.0, 1.0)
    base = x * 1
    view = write(base[1:])
    (first,) = rl.autograd.grad((view if uses_the_view else base[1:]).square().sum(), x, create_graph=True)
    found = rl.autograd.grad(first.sum(), [x, base, view])
    t = np.tanh(1)
    by_result = 2 * (1 - 3 * t * t)
    through_view = by_result if uses_the_view else -4 * t * t  # otherwise only the saved result leads to it
    expected = [0, by_result * (1 - t * t), 0, by_result, through_view]
    assert rl.cat(found).tolist() == pytest.approx(expected, rel=1e-5)


def test_retain_grad_follows_a_view_through_its_own_write():
    def program(t):
        view = (t.ones(2, requires_grad=True) * 1)[:1]
        view.retain_grad()
        earlier = view * 2
        view.add_(1)
        earlier.backward()
        return view.grad

    agree(program)


def test_a_change_of_a_views_layout_keeps_its_history():
    def program(t):
        x = t.ones(2, 3, requires_grad=True)
        outer = (x * 1)[:1]
        outer.register_hook(lambda grad: grad * 2)
        inner = outer[:, 1:].t_().squeeze_()
        return inner.grad_fn.name()[:7], t.autograd.grad(inner, x, t.randn(2))

    agree(program)


@pytest.mark.parametrize("convert", [rl.clone, Wrapper, bare, stateful])
def test_a_recorded_write_to_a_view_of_a_detached_inference_tensor_is_refused(convert):
    source = convert(rl.ones(()))
    view = under(rl.inference_mode, lambda: source * 1.5).detach()[...]
    with pytest.raises(RuntimeError, match="inference"):
        view.mul_(convert(rl.ones(())).requires_grad_())
