"""Whole modules that old releases of PyTorch pickled, without the attributes that came later."""

import copy
import io

import pytest
import torch

import rushlight as rl
from tests.serialization.files import loaded, saved, zipped
from tests.support.oracle import assert_same

ROWS, STEPS, IMAGES, VOLUMES = (3, 4), (3, 2, 4), (2, 4, 5, 5), (2, 4, 4, 4, 4)
CLASSES, INDICES = "classes", "indices"
HOOK_TABLES = [name for name in vars(torch.nn.Module()) if "hook" in name] + ["_non_persistent_buffers_set"]
ATTENTION = "_qkv_same_embed_dim batch_first kdim vdim"

# A module of today, its inputs, and what it would once have lacked.
CASES = [
    ("Softmax()", [ROWS], "dim"),
    ("Softmin()", [ROWS], "dim"),
    ("LogSoftmax()", [ROWS], "dim"),
    ("GELU()", [ROWS], "approximate"),
    ("Hardswish()", [ROWS], "inplace"),
    ("PReLU()", [ROWS], "init"),
    ("Conv2d(4, 2, 3, padding=1)", [IMAGES], "padding_mode _reversed_padding_repeated_twice"),
    ("ConvTranspose2d(4, 2, 3)", [IMAGES], "padding_mode _reversed_padding_repeated_twice"),
    ("AvgPool2d(2)", [IMAGES], "divisor_override"),
    ("AvgPool3d(2)", [VOLUMES], "padding ceil_mode count_include_pad divisor_override"),
    ("BatchNorm2d(4)", [IMAGES], "track_running_stats num_batches_tracked"),
    ("Upsample(scale_factor=1.7, mode='bilinear', recompute_scale_factor=True)", [IMAGES], "recompute_scale_factor"),
    ("Upsample(7, mode='bilinear', align_corners=True)", [IMAGES], "align_corners recompute_scale_factor"),
    ("Upsample(scale_factor=2)", [IMAGES], "align_corners recompute_scale_factor"),
    ("Embedding(4, 2)", [INDICES], "sparse padding_idx"),
    ("EmbeddingBag(4, 2)", [INDICES], "sparse padding_idx include_last_offset"),
    ("CrossEntropyLoss()", [ROWS, CLASSES], "ignore_index label_smoothing reduction"),
    ("NLLLoss()", [ROWS, CLASSES], "ignore_index"),
    ("SmoothL1Loss()", [ROWS, ROWS], "beta"),
    ("BCEWithLogitsLoss()", [ROWS, ROWS], "pos_weight"),
    ("KLDivLoss(reduction='sum')", [ROWS, ROWS], "log_target"),
    ("LSTM(4, 3, 2, bidirectional=True)", [STEPS], "proj_size _flat_weights_names"),
    ("MultiheadAttention(4, 2)", [STEPS] * 3, ATTENTION),
    ("TransformerEncoderLayer(4, 2, 8, 0.0)", [STEPS], "activation activation_relu_or_gelu norm_first"),
    (
        "Transformer(4, 2, 1, 1, 8, 0.0)",
        [STEPS] * 2,
        f"{ATTENTION} activation norm_first enable_nested_tensor use_nested_tensor mask_check",
    ),
]


def inputs_of(library, shapes):
    library.manual_seed(0)
    special = {CLASSES: library.tensor([0, 3, 1]), INDICES: library.tensor([[0, 3], [1, 1]])}
    return [special[each] if each in special else library.rand(each) for each in shapes]


def aged(module, names):
    """A file with a module, none of whose parts has these attributes."""
    module = copy.deepcopy(module)
    for each in list(module.modules()):
        for name in (*names, *HOOK_TABLES):
            vars(each).pop(name, None)
            each._buffers.pop(name, None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.nn.RNNBase, "_update_flat_weights", lambda self: None)
        return saved(torch, module)


@pytest.mark.parametrize(("code", "shapes", "names"), CASES, ids=[code for code, *_ in CASES])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_old_module_computes_what_it_did(code, shapes, names):
    module = eval(f"torch.nn.{code}")
    back = loaded(rl, aged(module, names.split()), weights_only=False)
    assert repr(back) == repr(module)
    for training in (True, False):
        expected = module.train(training)(*inputs_of(torch, shapes))
        assert_same(back.train(training)(*inputs_of(rl, shapes)), expected)
    back.load_state_dict(back.state_dict())
    getattr(back, "reset_parameters", lambda: None)()


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [({"size_average": True}, 2.5), ({"size_average": False}, 5), ({"size_average": True, "reduce": False}, [1, 4])],
)
def test_an_old_loss_keeps_its_reduction(attributes, expected):
    vars(loss := torch.nn.MSELoss()).update(attributes)
    back = loaded(rl, aged(loss, ["reduction"]), weights_only=False)
    assert back(rl.tensor([1.0, 2.0]), rl.zeros(2)).tolist() == expected


@pytest.mark.parametrize("name", ["all_weights", "_all_weights"])
@pytest.mark.parametrize("bias", [True, False])
def test_a_recurrent_layer_that_listed_its_weights_themselves(name, bias):
    layer = torch.nn.GRU(4, 3, 2, bias=bias)
    old = copy.deepcopy(layer)
    weights = old.all_weights
    del vars(old)["_all_weights"]
    vars(old)[name] = weights
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.nn.RNNBase, "__setstate__", torch.nn.Module.__setstate__)
        patch.setattr(torch.nn.RNNBase, "__getstate__", lambda self: {**vars(self), "_flat_weight_refs": []})
        back = loaded(rl, aged(old, ["proj_size", "_flat_weights_names"]), weights_only=False)
    assert (back._all_weights, back._flat_weights_names) == (layer._all_weights, layer._flat_weights_names)
    assert back.all_weights[1][0] is back.weight_ih_l1
    assert_same(back(*inputs_of(rl, [STEPS])), layer(*inputs_of(torch, [STEPS])))


def test_old_containers_of_parameters():
    both = torch.nn.Sequential(
        torch.nn.ParameterList([torch.ones(1)] * 2), torch.nn.ParameterDict({"a": torch.ones(3)})
    )
    listed, named = loaded(rl, aged(both, ["_size", "_keys"]), weights_only=False)
    assert (len(listed.append(rl.ones(1))), list(named), named["a"].shape) == (3, ["a"], (3,))


@pytest.mark.parametrize(
    ("old", "new"),
    [("linear\n_LinearWithBias", "Linear"), ("loss\nNLLLoss2d", "NLLLoss"), ("container\nContainer", "Module")],
)
def test_a_class_that_was_given_up(old, new):
    data = zipped({"data.pkl": f"ctorch.nn.modules.{old}\n.".encode()})
    assert loaded(rl, data, weights_only=False) is getattr(rl.nn, new)


class Backend:
    def __reduce__(self):
        from torch.nn.backends import thnn

        return thnn._get_thnn_function_backend, ()


@pytest.mark.parametrize("weights_only", [True, False])
def test_a_module_that_names_its_backend(weights_only):
    (module := torch.nn.Tanh())._backend = Backend()
    data = saved(torch, module, _use_new_zipfile_serialization=False)
    assert rl.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(data)) == ["torch.nn.modules.activation.Tanh"]
    with rl.serialization.safe_globals([rl.nn.Tanh]):
        assert loaded(rl, data, weights_only=weights_only)(rl.zeros(1)) == 0


def test_a_copy_keeps_a_member_that_has_the_name_of_a_later_attribute():
    layer = rl.nn.TransformerDecoderLayer(4, 2, 8, activation=rl.nn.PReLU())
    assert type(copy.deepcopy(layer).activation) is rl.nn.PReLU


def test_a_subclass_that_skips_its_parents_constructor_can_be_copied():
    class Bare(rl.nn.LSTM):
        def __init__(self):
            rl.nn.Module.__init__(self)
            self._flat_weights_names, self.note = [], "kept"

    assert copy.deepcopy(Bare()).note == "kept"
