"""Train a variational autoencoder on images of blobs, and draw new ones from its prior."""

import argparse

import torch
import torch.utils.data
from torch import nn, optim
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.nn import functional as F

SIDE = 8


class VAE(nn.Module):
    def __init__(self, latent):
        super().__init__()
        self.encoder = nn.Sequential(nn.Flatten(), nn.Linear(SIDE * SIDE, 48), nn.ELU(), nn.Linear(48, 2 * latent))
        self.decoder = nn.Sequential(
            nn.Linear(latent, 8 * 4 * 4),
            nn.LeakyReLU(0.2),
            nn.Unflatten(1, (8, 4, 4)),
            nn.ConvTranspose2d(8, 1, kernel_size=4, stride=2, padding=1),
            nn.Sigmoid(),
        )

    def forward(self, images):
        mean, log_variance = self.encoder(images).chunk(2, dim=1)
        code = mean + torch.randn_like(mean) * torch.exp(0.5 * log_variance)
        return self.decoder(code), mean, log_variance


def make_blobs(count):
    rows, columns = torch.meshgrid(torch.linspace(-1, 1, SIDE), torch.linspace(-1, 1, SIDE), indexing="ij")
    y, x = torch.empty(2, count, 1, 1, 1).uniform_(-0.6, 0.6)
    return ((rows - y) ** 2 + (columns - x) ** 2 < 0.3).float()


def negative_elbo(drawn, images, mean, log_variance):
    divergence = 0.5 * torch.sum(mean.pow(2) + log_variance.exp() - 1 - log_variance)
    return (F.binary_cross_entropy(drawn, images, reduction="sum") + divergence) / len(images)


@torch.no_grad()
def report(model, images, samples=8):
    """The divergence from the prior, and the log-likelihood by importance sampling."""
    mean, log_variance = model.encoder(images).chunk(2, dim=1)
    posterior, prior = Normal(mean, log_variance.mul(0.5).exp_()), Normal(0.0, 1.0)
    codes = posterior.rsample((samples,))
    pixels = Bernoulli(probs=model.decoder(codes.flatten(0, 1)).unflatten(0, (samples, -1)))
    weights = pixels.log_prob(images).sum((2, 3, 4)) + (prior.log_prob(codes) - posterior.log_prob(codes)).sum(-1)
    likelihood = torch.logsumexp(weights, dim=0) - torch.tensor(samples).log()
    return f"divergence {kl_divergence(posterior, prior).sum(1).mean():.4f}, log-likelihood {likelihood.mean():.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--latent", type=int, default=3)
    parser.add_argument("--no-cuda", action="store_true")
    args = parser.parse_args()

    torch.manual_seed(1)
    device = torch.device("cuda" if torch.cuda.is_available() and not args.no_cuda else "cpu")
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(make_blobs(250)), batch_size=32, shuffle=True)
    held_out = make_blobs(32).to(device)
    model = VAE(args.latent).to(device)
    optimizer = optim.Adam(model.parameters())
    scheduler = optim.lr_scheduler.OneCycleLR(optimizer, 0.02, epochs=args.epochs, steps_per_epoch=len(loader))

    for epoch in range(1, args.epochs + 1):
        model.train()
        for (images,) in loader:
            images = images.to(device)
            optimizer.zero_grad()
            drawn, mean, log_variance = model(images)
            loss = negative_elbo(drawn, images, mean, log_variance)
            loss.backward()
            optimizer.step()
            scheduler.step()
            print(f"epoch {epoch}: loss {loss.item():.4f}")
        print(f"epoch {epoch}: {report(model.eval(), held_out)}")

    with torch.no_grad():
        dreams = torch.bernoulli(model.decoder(torch.randn(4, args.latent, device=device))).cpu()
    for row in torch.cat(dreams.squeeze(1).unbind(), dim=1).bool().numpy():
        print("".join("#" if is_lit else "." for is_lit in row))


if __name__ == "__main__":
    main()
