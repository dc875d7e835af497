"""Each layer of `nn`, against PyTorch's from the same seed."""

import copy
import inspect
import io
import math
import pickle

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, both_refuse, flatten

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# In a case, an input or an argument may be a function of the library. An input may also be a shape.
ROWS, CUBE = (4, 6), (3, 4, 5)
SPATIAL = {1: (2, 4, 7), 2: (2, 4, 6, 5), 3: (2, 4, 4, 5, 4)}
CASES = []


def case(names, inputs, *args, **kwargs):
    CASES.extend((name, inputs, args, kwargs) for name in names.split())


def classes(t):
    return t.tensor([0, 5, 2, 1])


def weights(t):
    return t.arange(1.0, 7.0)


def chances(t):
    return t.rand(ROWS)


def signs(t):
    return t.tensor([1.0, -1.0, -1.0, 1.0])


case("Identity Tanh Sigmoid LogSigmoid Softsign Tanhshrink Softmax2d Flatten", [CUBE])
case("ReLU ReLU6 SELU SiLU Mish Hardsigmoid Hardswish LeakyReLU ELU CELU Hardtanh Dropout Dropout1d", [CUBE])
case("ReLU ReLU6 SELU SiLU Mish Hardsigmoid Hardswish LeakyReLU ELU CELU Hardtanh Dropout", [CUBE], inplace=True)
case("GELU GLU Softplus Hardshrink Softshrink PReLU Softmax Softmin LogSoftmax", [ROWS])
case("LeakyReLU ELU CELU Hardshrink Softshrink Dropout", [ROWS], 0.3)
case("GLU Softmax Softmin LogSoftmax", [ROWS], 0)
case("GELU", [ROWS], "tanh")
case("Threshold Hardtanh Softplus", [ROWS], 0.5, 0.75)
case("PReLU", [CUBE], 4, 0.1)
case("Flatten", [CUBE], 0, 1)
case("Unflatten", [ROWS], 1, (2, -1))

case("Linear", [CUBE], 5, 2)
case("Linear", [CUBE], 5, 2, bias=False)
case("LazyLinear", [CUBE], 2)
case("Bilinear", [CUBE, (3, 4, 2)], 5, 2, 3)
case("Bilinear", [(5,), (2,)], 5, 2, 3, False)
case("Embedding EmbeddingBag", [lambda t: t.randint(5, (3, 4))], 5, 2)
case("Embedding", [lambda t: t.randint(5, (3, 4))], 5, 2, -1, 1.0, 1.0, True)
case("EmbeddingBag", [classes, lambda t: t.tensor([0, 1, 4])], 6, 2, 1.0, 1.0, include_last_offset=True, mode="max")
case("EmbeddingBag", [classes, lambda t: t.tensor([0, 1]), (4,)], 6, 2, mode="sum", padding_idx=-1)

case("LayerNorm RMSNorm", [CUBE], 5)
case("LayerNorm RMSNorm", [CUBE], [4, 5], 0.1, False)
case("LayerNorm", [CUBE], 5, bias=False)
case("GroupNorm", [CUBE], 2, 4, bias=False)
case("GroupNorm", [CUBE], 2, 4, 0.1, False)
case("BatchNorm1d SyncBatchNorm", [ROWS], 6, bias=False)
case("LocalResponseNorm ChannelShuffle", [CUBE], 2)
case("LocalResponseNorm", [SPATIAL[2]], 3, 0.5, 0.6, 2.0)
case("AlphaDropout FeatureAlphaDropout", [CUBE], 0.3, True)

for rank, shape in SPATIAL.items():

    def ranked(names, rank=rank):
        return " ".join(f"{name}{rank}d" for name in names.split())

    batch, single = [shape], [shape[1:]]
    case(ranked("Conv ConvTranspose"), batch, 4, 2, 3)
    case(ranked("Conv"), single, 4, 6, 2, 2, 1, 2, 2, False, "circular")
    case(ranked("Conv"), batch, 4, 2, (2, 3, 4)[:rank], padding="same", padding_mode="reflect")
    case(ranked("Conv"), batch, 4, 2, 2, padding="valid", padding_mode="replicate")
    case(ranked("ConvTranspose"), single, 4, 6, 2, 2, 1, 1, 2, False, 2)
    case(ranked("ConvTranspose"), [shape, lambda t, shape=shape: [2 * size for size in shape[2:]]], 4, 1, 3, 2, 1)
    case(ranked("LazyConv LazyConvTranspose"), batch, 6, 2, groups=2)
    case(ranked("MaxPool AvgPool AdaptiveMaxPool AdaptiveAvgPool"), batch, 2)
    case(ranked("MaxPool"), batch, 2, 3, 1, 2, True, True)
    case(ranked("AvgPool"), batch, 3, 2, 1, True, False, *[5][: rank - 1])
    case(ranked("AdaptiveMaxPool"), single, (3, None, 2)[:rank], True)
    case(ranked("LPPool"), batch, 2, 3, 2, True)
    case(ranked("LPPool"), single, math.inf, (2, 3, 1)[:rank])
    case(ranked("MaxUnpool"), [shape, lambda t, shape=shape: t.rand(shape).argsort()], 3, 2, 1)
    case(ranked("BatchNorm InstanceNorm"), batch, 4)
    case(ranked("BatchNorm InstanceNorm"), batch, 4, 0.1, None, True, True)
    case(ranked("BatchNorm"), batch, 4, affine=False, track_running_stats=False)
    case(ranked("InstanceNorm"), single, 4, momentum=0.5, track_running_stats=True)
    case(ranked("LazyBatchNorm LazyInstanceNorm Dropout"), batch)
    case(ranked("ZeroPad ReflectionPad ReplicationPad CircularPad"), batch, 2)
    case(ranked("ConstantPad"), batch, (1, 2, 0, 1, -1, 1)[: 2 * rank], 1.5)

IMAGES = [SPATIAL[2]]
case("Upsample UpsamplingNearest2d UpsamplingBilinear2d", IMAGES, (7, 3))
case("Upsample UpsamplingNearest2d UpsamplingBilinear2d", IMAGES, scale_factor=2)
case("Upsample", IMAGES, None, (1.3, 2), "bicubic", False, True)
case("Unfold", IMAGES, (2, 3), 2, 1, 3)
case("Fold", [(2, 8, 6)], (4, 6), 2, 2, 1, (3, 2))
case("PixelShuffle PixelUnshuffle", [(1, 4, 2, 6)], 2)

case("PairwiseDistance CosineSimilarity L1Loss MSELoss HuberLoss SmoothL1Loss", [ROWS, ROWS])
case("PairwiseDistance", [ROWS, ROWS], 1.5, 0.1, True)
case("CosineSimilarity", [ROWS, ROWS], 0, 2.0)
case("L1Loss MSELoss", [ROWS, ROWS], size_average=False)
case("HuberLoss", [ROWS, ROWS], "none", 0.5)
case("SmoothL1Loss", [ROWS, ROWS], reduce=False, beta=0.5)
case("NLLLoss CrossEntropyLoss", [ROWS, classes], weights, ignore_index=2, reduction="sum")
case("CrossEntropyLoss", [ROWS, classes], label_smoothing=0.2)
case("BCELoss", [lambda t: t.randn(ROWS, requires_grad=True).sigmoid(), chances], weights)
case("BCEWithLogitsLoss", [ROWS, chances], weights, pos_weight=weights)
case("KLDivLoss", [ROWS, ROWS], reduction="batchmean", log_target=True)
case("GaussianNLLLoss", [ROWS, ROWS, chances], full=True, eps=0.3, reduction="sum")
case("CosineEmbeddingLoss", [ROWS, ROWS, signs], -0.3)
case("MarginRankingLoss", [(4,), (4,), signs], 0.3, reduction="none")
case("TripletMarginLoss", [ROWS] * 3, 0.5, 1.0, 0.1, True)
case("TripletMarginWithDistanceLoss", [ROWS] * 3)
case("TripletMarginWithDistanceLoss", [ROWS] * 3, distance_function=lambda t: t.nn.CosineSimilarity(), swap=True)
case("SoftMarginLoss HingeEmbeddingLoss", [(3, 4), signs], reduction="none")
case("MultiMarginLoss", [ROWS, classes], 2, 0.5, weights)
case("MultiLabelSoftMarginLoss", [ROWS, chances], weights, reduction="none")
case("PoissonNLLLoss", [ROWS, lambda t: t.randint(5, ROWS).float()], full=True)

case("MultiLabelMarginLoss", [ROWS, lambda t: t.randint(-1, 6, ROWS)], reduction="none")
case("RReLU", [CUBE])
case("RReLU", [CUBE], 0.2, 0.9, True)
case("FractionalMaxPool2d", [SPATIAL[2]], 2, output_ratio=0.6, return_indices=True)
case("FractionalMaxPool3d", [SPATIAL[3][1:]], 2, (2, 3, 2))
case("AdaptiveLogSoftmaxWithLoss", [ROWS, classes], 6, 7, [2, 4], 1.5, True)
case("LinearCrossEntropyLoss", [ROWS, classes], 6, 6, bias=True, weight=weights, label_smoothing=0.1)

case("Sequential DataParallel", [ROWS], lambda t: t.nn.Linear(6, 2))
case("Module ModuleList ModuleDict ParameterList ParameterDict", None)
case("ModuleList", None, lambda t: [t.nn.Linear(1, 2), t.nn.Linear(1, 2)])
case("ModuleDict", None, lambda t: {"b": t.nn.Linear(1, 2), "a": t.nn.Tanh()})
case("ParameterList", None, lambda t: [t.ones(2), "text"])
case("ParameterDict", None, lambda t: {"b": t.ones(2), "a": 3})

NAMES = sorted({name for name, *_ in CASES})
EACH_CASE = pytest.mark.parametrize(
    ("name", "inputs", "args", "kwargs"), CASES, ids=[f"{name}-{index}" for index, (name, *_) in enumerate(CASES)]
)


def make(t, name, args, kwargs):
    def resolved(value):
        return value(t) if callable(value) else value

    return getattr(t.nn, name)(*map(resolved, args), **{key: resolved(value) for key, value in kwargs.items()})


def path(kind):
    return f"{kind.__module__.replace('rushlight', 'torch')}.{kind.__qualname__}"


def described(t, value):
    """What a pickle of `value` holds, in a form that compares across the libraries. Hooks' keys are left out."""
    if isinstance(value, t.nn.Module):
        return path(type(value)), [(name, described(t, each)) for name, each in sorted(vars(value).items())]
    if isinstance(value, t.Tensor):
        return (
            path(type(value)),
            value.dtype,
            None if t.nn.parameter.is_lazy(value) else (value.clone(), value.requires_grad),
        )
    if isinstance(value, dict):
        return type(value), [(isinstance(key, int) or key, described(t, each)) for key, each in value.items()]
    if inspect.ismethod(value):
        return value.__name__
    return repr(value) if isinstance(value, int | float | str | tuple | list | set | None) else path(type(value))


def test_the_table_has_every_module():
    kinds = {name: getattr(rl.nn, name) for name in rl.nn.__all__}
    modules = {name for name, kind in kinds.items() if isinstance(kind, type) and issubclass(kind, rl.nn.Module)}
    of_sequences = {name for name in modules if kinds[name].__module__.endswith((".rnn", ".transformer"))}
    assert modules - of_sequences - {"CTCLoss", "MultiheadAttention"} == set(NAMES)  # those have tests of their own


@pytest.mark.parametrize("name", NAMES)
def test_signatures_and_ancestors(name):
    def program(t):
        kind = getattr(t.nn, name)
        methods = [getattr(kind, each) for each in ("__init__", "forward", "from_pretrained") if hasattr(kind, each)]
        methods = [method for method in methods if method is not t.nn.Module.forward]
        signatures = [inspect.signature(method).parameters.values() for method in methods]
        ancestors = [other for other in NAMES if issubclass(kind, getattr(t.nn, other))]
        return [[(each.name, each.kind, each.default) for each in listed] for listed in signatures], ancestors

    agree(program)


@EACH_CASE
def test_attributes_printing_and_training(name, inputs, args, kwargs):
    def step(t, module):
        given = [each(t) if callable(each) else t.randn(each, requires_grad=True) for each in inputs]
        results = flatten(module(*(each.clone() if isinstance(each, t.Tensor) else each for each in given)))
        wrt = [*module.parameters(), *(each for each in given if getattr(each, "requires_grad", False))]
        grads = t.autograd.grad(results[0], wrt, t.randn(results[0].shape))
        with t.no_grad():
            for parameter, grad in zip(module.parameters(), grads, strict=False):
                parameter -= 0.01 * grad
        return [result.clone() for result in results], grads

    def program(t):
        module = make(t, name, args, kwargs)
        history = [described(t, module), repr(module)]
        if inputs:
            history += [step(t, module.train(mode)) for mode in (True, True, True, False)]
        state = module.state_dict()
        return history, described(t, module), repr(module), list(state), state._metadata, t.rand(1)

    agree(program, slack=3)


@EACH_CASE
def test_copies_reloaded_state_and_a_trip_through_pytorch(name, inputs, args, kwargs):
    module, loaded = (make(rl, name, args, kwargs) for _ in range(2))
    loaded.load_state_dict(module.state_dict())
    returned = module
    for source, target in ((rl, torch), (torch, rl)):
        source.save(returned, file := io.BytesIO())
        returned = target.load(io.BytesIO(file.getvalue()), weights_only=False)
        assert repr(returned) == repr(module)
    for other in (copy.deepcopy(module), pickle.loads(pickle.dumps(module)), loaded, returned):
        assert repr(described(rl, other)) == repr(described(rl, module))


@pytest.mark.parametrize(
    "name", [name for name in NAMES if "dtype" in inspect.signature(getattr(torch.nn, name)).parameters]
)
def test_device_and_dtype_reach_every_tensor(name):
    _, _, args, kwargs = next(each for each in CASES if each[0] == name)

    def program(t):
        module = make(t, name, args, {**kwargs, "device": "meta", "dtype": t.float64})
        return [(each.device, each.dtype) for each in module.state_dict().values()]

    agree(program)


@pytest.mark.parametrize(
    "code",
    [
        "Tanh(1)",
        "Hardtanh(1, 0)",
        "Softmax2d()(t.ones(2, 2))",
        "Bilinear(0, 1, 1)",
        "Bilinear(2, 2, 2)(t.ones(3, 2), t.ones(1, 2))",
        "Bilinear(2, 2, 2)(t.ones(3, 1), t.ones(3, 2))",
        "Conv1d(3, 2, 1, groups=2)",
        "Conv1d(2, 2, 1, groups=0)",
        "Conv1d(2, 2, 1, 2, 'same')",
        "Conv1d(2, 2, 1, padding='full')",
        "Conv1d(2, 2, 1, padding_mode='edge')",
        "ConvTranspose1d(1, 1, 1, padding_mode='reflect')",
        "ConvTranspose1d(1, 1, 3, 2)(t.ones(1, 4), [11])",
        "ConvTranspose1d(1, 1, 3, 2)(t.ones(1, 4), [1, 1, 9])",
        "LazyConv1d(2, 1)(t.ones(2))",
        "LazyConv1d(2, 1, groups=2)(t.ones(3, 3))",
        "LazyLinear(2).weight.shape",
        "LazyLinear(2).weight.numel()",
        "init.normal_(t.nn.LazyLinear(2).weight)",
        "BatchNorm2d(2)(t.ones(2, 2))",
        "BatchNorm1d(2)(t.ones(1, 2))",
        "InstanceNorm1d(2, affine=True)(t.ones(1, 3, 4))",
        "InstanceNorm2d(2)(t.ones(2, 2))",
        "GroupNorm(2, 3)",
        "CircularPad1d(1)(t.ones(1, 1, 2, 2))",
        "Unflatten(1, 3)",
        "Unflatten(1, [1.5])",
        "TripletMarginLoss(0)",
        "TripletMarginWithDistanceLoss(margin=0)",
        "MultiMarginLoss(3)",
        "MultiMarginLoss()(t.ones(1, 2), t.tensor([2]))",
        "MultiMarginLoss()(t.ones(2, 2), t.tensor([0]))",
        "SoftMarginLoss()(t.ones(2, 1), t.ones(2))",
        "LPPool1d(0, 2)(t.ones(1, 4))",
        "LocalResponseNorm(2)(t.ones(2, 2))",
        "ChannelShuffle(2)(t.ones(1, 3, 1))",
        "MaxUnpool1d(2)(t.ones(1, 1), t.tensor([[2]]))",
        "MaxUnpool1d(2)(t.ones(1, 1), t.tensor([[0]]), [4])",
        "SyncBatchNorm(2)(t.ones(2))",
        "Dropout2d(-1)",
        "EmbeddingBag(2, 2, padding_idx=2)",
        "Embedding(2, 2, _weight=t.ones(2, 3))",
        "EmbeddingBag.from_pretrained(t.ones(2))",
    ],
)
def test_bad_input_is_refused(code):
    both_refuse(lambda t: eval(f"t.nn.{code}"))


@pytest.mark.parametrize("name", ["Embedding", "EmbeddingBag"])
@pytest.mark.parametrize("freeze", [False, True])
def test_pretrained_tables(name, freeze):
    agree(lambda t: described(t, getattr(t.nn, name).from_pretrained(t.randn(3, 2), freeze, max_norm=1, padding_idx=1)))


def test_frozen_statistics_are_left_alone_and_a_refused_batch_is_not_counted():
    def program(t):
        norm = t.nn.BatchNorm1d(2)
        norm.track_running_stats = False
        return norm(t.randn(3, 2)), norm.eval()(t.randn(3, 2)), list(norm.buffers())

    agree(program)
    norm = rl.nn.BatchNorm1d(2)
    with pytest.raises(ValueError, match="more than 1 value"):
        norm(rl.ones(1, 2))
    assert norm.num_batches_tracked == 0


def test_batch_norms_are_converted_with_their_tensors():
    def program(t):
        model = t.nn.Sequential(
            t.nn.Sequential(t.nn.BatchNorm1d(2, momentum=0.3).eval()), t.nn.BatchNorm1d(2, affine=False)
        )
        before = model.state_dict(keep_vars=True)
        model = t.nn.SyncBatchNorm.convert_sync_batchnorm(model)
        return described(t, model), [each is before[name] for name, each in model.state_dict(keep_vars=True).items()]

    agree(program)


def test_a_lazy_module_is_converted_and_loaded_before_its_first_input():
    def program(t):
        nn = t.nn
        lazy, loaded = (nn.Sequential(nn.LazyLinear(3), nn.LazyBatchNorm1d()).double() for _ in range(2))
        first, batch = lazy[0].weight, t.randn(4, 2, dtype=t.float64)
        output = lazy(batch)
        loaded.load_state_dict(lazy.state_dict())
        return output, loaded(batch), first is lazy[0].weight, [type(each).__name__ for each in loaded]

    agree(program)
    partial = rl.nn.LazyLinear(1)
    partial.load_state_dict({"bias": rl.tensor([7.0])}, strict=False)
    assert partial(rl.zeros(2)) == 7
