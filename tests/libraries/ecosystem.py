"""A first tutorial's task for each of some libraries built on PyTorch. It runs under PyTorch and under rushlight.

python ecosystem.py OUTPUT TASK...
"""

import os
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np

TASKS = {}


def task(*models):
    def register(function):
        TASKS[function.__name__] = function, models
        return function

    return register


def blobs(count=96, features=6, classes=3):
    generator = np.random.default_rng(0)
    labels = generator.integers(classes, size=count)
    return (generator.standard_normal((count, features)) + 2 * np.eye(classes, features)[labels]).astype("f"), labels


def pictures(count=2, size=64):
    """Smooth and coloured, in [0, 1]."""
    waves = np.random.default_rng(0).uniform(1, 9, (3, count, 3, 1, 1))
    rows, columns = np.mgrid[0 : 1 : size * 1j, 0 : 1 : size * 1j]
    return (0.5 + 0.5 * np.sin(waves[0] * rows + waves[1] * columns + waves[2])).astype("f")


def descend(torch, loss_of, parameters, steps=10, lr=0.05):
    optimizer, losses = torch.optim.Adam(parameters, lr), []
    for _ in range(steps):
        optimizer.zero_grad()
        losses.append(loss_of())
        losses[-1].backward()
        optimizer.step()
    return torch.stack(losses)


@task()
def lightning(torch, folder):
    import lightning as L
    import torchmetrics
    from lightning.pytorch import callbacks, loggers
    from lightning.pytorch.plugins.environments import LightningEnvironment
    from lightning.pytorch.utilities.model_summary import ModelSummary

    class Classifier(L.LightningModule):
        def __init__(self, width=16):
            super().__init__()
            self.save_hyperparameters()
            nn = torch.nn
            self.layers = nn.Sequential(
                nn.Linear(6, width, False), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.1), nn.Linear(width, 3)
            )
            self.accuracy, self.example_input_array = (
                torchmetrics.Accuracy("multiclass", num_classes=3),
                torch.ones(2, 6),
            )

        def forward(self, inputs):
            return self.layers(inputs)

        def training_step(self, batch):
            self.log("loss", loss := torch.nn.functional.cross_entropy(self(batch[0]), batch[1]), on_epoch=True)
            return loss

        def validation_step(self, batch):
            self.accuracy(self(batch[0]), batch[1])
            self.log("accuracy", self.accuracy)

        def predict_step(self, batch):
            return self(batch[0])

        def configure_optimizers(self):
            optimizer = torch.optim.AdamW(self.parameters(), 0.02)
            return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.8)]

    def trainer(epochs, *more, **options):
        chosen = [
            callbacks.ModelCheckpoint(monitor="accuracy", save_last=True),
            callbacks.EarlyStopping("accuracy"),
            *more,
        ]
        options["plugins"] = LightningEnvironment()  # It would look for MPI.
        return L.Trainer(
            max_epochs=epochs, logger=loggers.CSVLogger(folder), callbacks=chosen, gradient_clip_val=1, **options
        )

    L.seed_everything(0, workers=True)
    data = torch.utils.data.TensorDataset(*map(torch.from_numpy, blobs()))
    shuffled, ordered = (torch.utils.data.DataLoader(data, 16, each, num_workers=int(each)) for each in (True, False))
    (first := trainer(2, accumulate_grad_batches=2, deterministic=True)).fit(model := Classifier(), shuffled, ordered)
    path = first.checkpoint_callback.last_model_path
    (second := trainer(3)).fit(Classifier(), shuffled, ordered, ckpt_path=path)
    pruning = callbacks.ModelPruning("l1_unstructured", amount=0.2)
    (third := trainer(2, pruning, callbacks.StochasticWeightAveraging(0.01))).fit(
        pruned := Classifier(), shuffled, ordered
    )
    trainer(1, precision="bf16-mixed").fit(Classifier(), shuffled, ordered)
    scores = [each.callback_metrics[name] for each in (first, second, third) for name in ("loss", "accuracy")]
    predictions = torch.cat(first.predict(Classifier.load_from_checkpoint(path), ordered))
    return [*scores, predictions, pruned.layers[0].weight, ModelSummary(model, max_depth=2).total_flops]


@task()
def torchmetrics(torch, folder):
    import torchmetrics as tm
    from torchmetrics import audio, clustering, image, retrieval, text
    from torchmetrics.detection import IntersectionOverUnion

    features, labels = map(torch.from_numpy, blobs())
    kinds = (
        tm.Accuracy,
        tm.AUROC,
        tm.AveragePrecision,
        tm.CalibrationError,
        tm.CohenKappa,
        tm.ConfusionMatrix,
        tm.F1Score,
    )
    metrics = tm.MetricCollection([kind(task="multiclass", num_classes=3) for kind in (*kinds, tm.MatthewsCorrCoef)])
    for scores, truth in zip(features[:, :3].split(32), labels.split(32), strict=True):
        metrics(scores, truth)
    x, y = features[:, 0], features[:, 0] + features[:, 1]
    clean = torch.from_numpy(pictures())
    noisy = clean + 0.05 * torch.randn_like(clean)
    boxes = [{"boxes": torch.tensor([[0.0, 0, 4, 4], [1, 1, 6, 5]]) + shift, "labels": labels[:2]} for shift in (0, 1)]
    return [
        *metrics.compute().values(),
        *(kind()(x, y) for kind in (tm.KendallRankCorrCoef, tm.PearsonCorrCoef, tm.R2Score, tm.SpearmanCorrCoef)),
        image.StructuralSimilarityIndexMeasure()(noisy, clean),
        image.PeakSignalNoiseRatio(data_range=1.0)(noisy, clean),
        audio.SignalDistortionRatio(filter_length=8)(x, y),
        clustering.AdjustedMutualInfoScore()(features[:, :3].argmax(1), labels),
        retrieval.RetrievalNormalizedDCG()(x, labels == 0, torch.arange(96) // 8),
        text.Perplexity()(features[None], labels[None]),
        IntersectionOverUnion()(boxes[:1], boxes[1:])["iou"],
    ]


@task()
def torch_geometric(torch, folder):
    import torch_geometric as pyg
    from torch_geometric import nn, transforms

    club = pyg.datasets.KarateClub()[0]
    model = nn.GCN(34, 16, 2, 4, dropout=0.2)
    losses = descend(
        torch, lambda: torch.nn.functional.cross_entropy(model(club.x, club.edge_index), club.y), model.parameters()
    )
    layers = [
        nn.GATConv(34, 4, 2),
        nn.SAGEConv(34, 4, "max"),
        nn.TransformerConv(34, 4),
        nn.ChebConv(34, 4, 2),
        nn.GINConv(torch.nn.Linear(34, 4)),
    ]
    sorted_edges = pyg.EdgeIndex(club.edge_index, sparse_size=(34, 34)).sort_by("col")[0]
    adjacency = pyg.utils.to_torch_csr_tensor(club.edge_index)
    graphs = [club.subgraph(torch.arange(size)) for size in (9, 20, 34, 14)]
    batch = next(iter(pyg.loader.DataLoader(graphs, 3, shuffle=True, num_workers=1)))
    kept = nn.TopKPooling(34)(batch.x, batch.edge_index, batch=batch.batch)
    pooled = [
        nn.aggr.MultiAggregation(["mean", "max", "std", "median"])(batch.x, ptr=batch.ptr, index=batch.batch),
        nn.Set2Set(34, 2)(batch.x, batch.batch),
    ]
    torch.save(transforms.AddRandomWalkPE(3)(club), path := f"{folder}/club.pt")
    return [
        losses,
        *(layer(club.x, edges) for layer in layers for edges in (club.edge_index, sorted_edges)),
        nn.GCNConv(34, 4)(club.x, adjacency),
        sorted_edges.matmul(club.x, transpose=True),
        *pooled,
        *kept[:2],
        pyg.utils.to_dense_adj(batch.edge_index, batch.batch),
        torch.load(path, weights_only=False).random_walk_pe,
        list(repr(pyg.EdgeIndex(club.edge_index, sparse_size=(34, 34), sort_order="row")).encode()),
    ]


@task()
def gpytorch(torch, folder):
    import gpytorch as gp

    x = torch.linspace(0, 1, 60)
    y = (6 * x).sin() + 0.1 * torch.randn(60)

    class Prior:
        def set_up(self, kernel):
            self.mean, self.kernel = gp.means.ConstantMean(), gp.kernels.ScaleKernel(kernel)
            return self

        def forward(self, x):
            return gp.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    class Exact(Prior, gp.models.ExactGP):
        pass

    class Approximate(Prior, gp.models.ApproximateGP):
        def __init__(self, points):
            posterior = gp.variational.CholeskyVariationalDistribution(len(points))
            super().__init__(gp.variational.VariationalStrategy(self, points, posterior))

    likelihood = gp.likelihoods.GaussianLikelihood(noise_prior=gp.priors.GammaPrior(1.1, 2.0))
    exact = Exact(x, y, likelihood).set_up(gp.kernels.MaternKernel() + gp.kernels.PeriodicKernel())
    evidence = gp.mlls.ExactMarginalLogLikelihood(likelihood, exact)
    found = [descend(torch, lambda: -evidence(exact(x), y), exact.parameters())]
    with gp.settings.max_cholesky_size(0), gp.settings.cg_tolerance(1e-4):  # Conjugate gradients take over.
        found.append(evidence(exact(x), y))
    with torch.no_grad(), gp.settings.fast_pred_var():
        predicted = likelihood.eval()(exact.eval()(torch.linspace(0, 1.2, 9)))
    classifier = Approximate(x[::8].clone()).set_up(gp.kernels.RBFKernel())
    bound = gp.mlls.VariationalELBO(gp.likelihoods.BernoulliLikelihood(), classifier, 60)
    found.append(descend(torch, lambda: -bound(classifier(x), (y > 0).float()), classifier.parameters()))
    return [*found, predicted.mean, *predicted.confidence_region(), predicted.sample(torch.Size([2]))]


@task()
def pyro(torch, folder):
    import pyro
    import pyro.distributions as dist
    from pyro import infer
    from pyro.infer import autoguide

    features, labels = map(torch.from_numpy, blobs(40))
    outcomes = features[:, 0] * 2 + features[:, 1]

    def regression(observed=outcomes):
        weights = pyro.sample("weights", dist.Normal(0.0, 2.0).expand([6]).to_event(1))
        noise = pyro.sample("noise", dist.HalfCauchy(1.0))
        with pyro.plate("data", 40):
            return pyro.sample("outcome", dist.StudentT(4.0, features @ weights, noise), obs=observed)

    def coin():
        bias = pyro.sample("bias", dist.Beta(2.0, 2.0))
        with pyro.plate("flips", 40, subsample_size=16) as rows:
            pyro.sample("heads", dist.Bernoulli(bias), obs=(labels[rows] > 0).float())

    def coin_guide():
        pyro.sample("bias", dist.Beta(*pyro.param("counts", torch.full((2,), 3.0), dist.constraints.positive)))

    @infer.config_enumerate
    def mixture():
        shares = pyro.sample("shares", dist.Dirichlet(torch.ones(3)))
        with pyro.plate("components", 3):
            centres = pyro.sample("centres", dist.Normal(0.0, 3.0))
        with pyro.plate("data", 40):
            pyro.sample(
                "value", dist.Normal(centres[pyro.sample("choice", dist.Categorical(shares))], 1.0), obs=outcomes
            )

    def fit(model, guide, loss):
        pyro.clear_param_store()
        svi = infer.SVI(model, guide, pyro.optim.ClippedAdam({"lr": 0.05}), loss)
        return [svi.step() for _ in range(12)]

    pyro.set_rng_seed(0)
    found = [fit(coin, coin_guide, infer.TraceMeanField_ELBO())]
    visible = pyro.poutine.block(mixture, hide=["choice"])
    found.append(fit(mixture, autoguide.AutoDelta(visible), infer.TraceEnum_ELBO(max_plate_nesting=1)))
    for kind in (autoguide.AutoNormal, autoguide.AutoMultivariateNormal, autoguide.AutoIAFNormal):
        found.append(fit(regression, guide := kind(regression), infer.Trace_ELBO()))
    found.append(infer.Predictive(regression, guide=guide, num_samples=3)(None)["outcome"])
    (chain := infer.MCMC(infer.NUTS(regression, step_size=0.02, max_tree_depth=3), 4, 0, disable_progbar=True)).run()
    return [*found, chain.get_samples()["weights"]]


@task()
def kornia(torch, folder):
    import kornia as K

    images = torch.from_numpy(pictures()).requires_grad_()
    gray, augment = K.color.rgb_to_grayscale(images), K.augmentation
    corners = torch.tensor([[0.0, 0], [63, 0], [63, 63], [0, 63]]).expand(2, 4, 2)
    homography = K.geometry.get_perspective_transform(corners, corners + 6 * torch.rand(2, 4, 2))
    warped = K.geometry.warp_perspective(images, homography, (48, 48))
    pipeline = augment.AugmentationSequential(
        augment.ColorJiggle(0.2, 0.2, 0.2, 0.1),
        augment.RandomAffine(30, p=1),
        augment.RandomResizedCrop((32, 32)),
        augment.RandomGaussianBlur(3, (0.5, 1.5), p=1),
        augment.RandomHorizontalFlip(),
    )
    points = torch.rand(2, 12, 2) * 60
    loss = K.losses.ssim_loss(warped, images[..., :48, :48], 5) + K.losses.total_variation(images).mean() / 1000
    return [
        warped,
        pipeline(images),
        K.color.rgb_to_lab(images),
        K.filters.sobel(gray),
        K.filters.median_blur(gray, 3),
        K.filters.bilateral_blur(images, 3, 0.1, (1.0, 1.0)),
        K.morphology.dilation(gray, torch.ones(3, 3)),
        K.feature.harris_response(gray),
        K.enhance.equalize_clahe(gray.detach()),
        K.geometry.find_homography_dlt(points, K.geometry.transform_points(homography, points)),
        K.geometry.axis_angle_to_rotation_matrix(torch.rand(2, 3)),
        K.losses.focal_loss(images, images.argmax(1), 0.5, reduction="mean"),
        *torch.autograd.grad(loss, images),
    ]


@task()
def skorch(torch, folder):
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from skorch import NeuralNetClassifier, callbacks

    (features, labels), nn = blobs(), torch.nn
    layers = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Dropout(0.2), nn.Linear(12, 3), nn.Softmax(-1))
    chosen = [callbacks.LRScheduler("CosineAnnealingLR", T_max=4), callbacks.Checkpoint(dirname=folder)]
    net = NeuralNetClassifier(
        layers, max_epochs=4, lr=0.2, batch_size=16, callbacks=chosen, iterator_train__shuffle=True, verbose=0
    )
    pipeline = make_pipeline(StandardScaler(), net).fit(features, labels)
    search = GridSearchCV(net, {"lr": [0.01, 0.3]}, cv=2).fit(features, labels)
    return [
        net.history[:, "valid_loss"],
        pickle.loads(pickle.dumps(pipeline)).predict_proba(features),
        search.cv_results_["mean_test_score"],
    ]


@task()
def opt_einsum(torch, folder):
    import opt_einsum as oe

    equation = "pi,qj,ijkl,rk,sl->pqrs"
    turn, core = torch.randn(5, 5, requires_grad=True), torch.randn(5, 5, 5, 5)
    result = oe.contract(equation, turn, turn, core, turn, turn)
    expression = oe.contract_expression("ab,bc,cd->ad", (5, 5), np.eye(5, dtype="f"), (5, 5), constants=[1])
    return [result, *torch.autograd.grad(result.square().sum(), turn), expression(turn, turn, backend="torch")]


@task("timm/resnet18.a1_in1k")
def timm(torch, folder):
    import timm.loss
    import timm.optim
    import timm.utils
    from PIL import Image

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    found = [model(prepare(Image.fromarray((255 * pictures()[0].T).astype("u1")))[None])]
    images, labels = torch.from_numpy(pictures(4)), torch.arange(4)
    for name, rule in [("efficientnet_b0", "rmsproptf"), ("convnext_atto", "lamb"), ("test_vit", "adafactor")]:
        model = timm.create_model(
            name, num_classes=5, drop_path_rate=0.1, **({"img_size": 64} if "vit" in name else {})
        )
        optimizer, average = timm.optim.create_optimizer_v2(model, rule, 1e-4), timm.utils.ModelEmaV3(model)
        mixed, targets = timm.data.Mixup(num_classes=5)(images.clone(), labels)
        found.append(loss := timm.loss.SoftTargetCrossEntropy()(model(mixed), targets))
        loss.backward()
        optimizer.step()
        average.update(model)
        found.append(model(images))
    return [*found, *timm.create_model("mobilenetv3_small_050", features_only=True).eval()(images)]


@task()
def torchvision(torch, folder):
    import torchvision as tv
    from PIL import Image
    from torchvision.transforms import v2

    for index, picture in enumerate(pictures(4)):
        (place := Path(folder, f"class{index % 2}")).mkdir(exist_ok=True)
        Image.fromarray((255 * picture.T).astype("u1")).save(place / f"{index}.png")
    older = tv.transforms.Compose(
        [
            tv.transforms.RandomResizedCrop(48),
            tv.transforms.ToTensor(),
            tv.transforms.ColorJitter(0.3, 0.3, 0.3, 0.1),
            tv.transforms.Normalize(0.5, 0.3),
        ]
    )
    images, labels = next(iter(torch.utils.data.DataLoader(tv.datasets.ImageFolder(folder, older), 4, shuffle=True)))
    newer = v2.Compose(
        [
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Resize(40),
            v2.RandomHorizontalFlip(1),
            v2.RandomRotation(20, v2.InterpolationMode.BILINEAR),
            v2.GaussianBlur(3),
        ]
    )
    box = tv.tv_tensors.BoundingBoxes([[5.0, 8, 30, 40]], format="XYXY", canvas_size=(64, 64))
    found = [images, labels, *newer(Image.open(place / "3.png"), box), tv.utils.make_grid(images, 2, normalize=True)]
    for name in ("resnet18", "mobilenet_v3_small", "squeezenet1_1"):
        model = tv.models.get_model(name, num_classes=2)
        found += [scores := model(images), torch.autograd.grad(scores.square().sum(), [*model.parameters()][-2])[0]]
    corners = torch.rand(200, 2) * 50
    boxes, scores = torch.cat([corners, corners + 5 + torch.rand(200, 2) * 20], 1), torch.rand(200)
    if "rushlight" in sys.modules:
        kept = tv.ops.nms(boxes, scores, 0.3)
    else:  # The binary does not load beside this build of PyTorch, so the definition stands in for it.
        overlaps, kept = tv.ops.box_iou(boxes, boxes), []
        for index in scores.argsort(descending=True).tolist():
            kept += [index] if all(overlaps[index, kept] <= 0.3) else []
    return [*found, kept]


@task()
def einops(torch, folder):
    import einops
    from einops.layers.torch import EinMix, Rearrange

    images = torch.from_numpy(pictures())
    mixer = torch.nn.Sequential(
        Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=8, q=8), EinMix("b t c -> b t d", "c d", c=192, d=4)
    )
    packed, _ = einops.pack([images[:, 0], images[:, 1, 0]], "b * w")
    return [
        mixer(images),
        einops.reduce(images, "b c (h 2) w -> b h", "max"),
        einops.repeat(packed, "b h w -> b h (2 w)"),
    ]


@task()
def torchdiffeq(torch, folder):
    from torchdiffeq import odeint, odeint_adjoint

    class Field(torch.nn.Sequential):
        def forward(self, time, state):
            return super().forward(state)

    field = Field(torch.nn.Linear(2, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2)).double()
    start, times = torch.randn(3, 2).double(), torch.linspace(0, 2, 5).double()
    path = odeint_adjoint(field, start, times)
    path.square().sum().backward()
    return [path, field[0].weight.grad, odeint(field, start, times, method="rk4")]


@task()
def stable_baselines3(torch, folder):
    from stable_baselines3 import PPO, SAC

    PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=2, seed=0).learn(128).save(f"{folder}/agent")
    continuous = SAC("MlpPolicy", "Pendulum-v1", learning_starts=20, batch_size=16, seed=0).learn(30)
    return [
        PPO.load(f"{folder}/agent").policy.action_net.weight,
        continuous.predict(np.ones(3, "f"), deterministic=True)[0],
    ]


@task()
def scikit_learn(torch, folder):
    import sklearn
    from sklearn import decomposition, discriminant_analysis, linear_model, metrics, preprocessing

    features, labels = map(torch.from_numpy, blobs())
    with sklearn.config_context(array_api_dispatch=True):
        scaled = preprocessing.MinMaxScaler().fit_transform(features)
        guesses = discriminant_analysis.LinearDiscriminantAnalysis().fit(scaled, labels).predict(scaled)
        ridge = linear_model.Ridge(solver="svd").fit(scaled, features[:, 0])
        return [
            guesses,
            metrics.accuracy_score(labels, guesses),
            ridge.coef_,
            decomposition.PCA(2, svd_solver="full").fit_transform(scaled),
        ]


def main(output, *names):
    os.environ["SCIPY_ARRAY_API"] = "1"
    import torch

    if "rushlight" not in sys.modules:  # torchvision imports without its binary only if these are declared.
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
    found = {}
    for name in names:
        torch.manual_seed(0)
        np.random.seed(0)
        with tempfile.TemporaryDirectory() as folder:
            results = TASKS[name][0](torch, folder)
        found[name] = [np.array(each.detach().numpy() if torch.is_tensor(each) else each) for each in results]
    Path(output).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
