"""Classify noisy strokes with a residual convolutional network, fed by worker processes that augment them."""

import argparse
import random

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
from torch.optim.lr_scheduler import StepLR
from torch.utils.data import DataLoader, Dataset, random_split

SIDE = 12


class Strokes(Dataset):
    """Each image has one row, column, diagonal or square. The augmentation draws from all three generators."""

    def __init__(self, count):
        self.labels = torch.randint(4, (count,))
        self.images = torch.zeros(count, 1, SIDE, SIDE, dtype=torch.uint8)
        for image, label, place in zip(self.images, self.labels, torch.randint(2, SIDE - 4, (count,)), strict=True):
            if label == 0:
                image[0, place] = 255
            elif label == 1:
                image[0, :, place] = 255
            elif label == 2:
                image[0].diagonal(place.item() - 5).fill_(255)
            else:
                image[0, place : place + 3, place : place + 3] = 255

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        image = self.images[index].to(torch.float32).div(255)
        if random.random() < 0.5:
            image = image.flip(-1)
        top, left = np.random.randint(3, size=2)
        image = F.pad(image, (1, 1, 1, 1), mode="reflect")[:, top : top + SIDE, left : left + SIDE]
        return (image + 0.2 * torch.randn_like(image)).sub_(0.1).div_(0.3), int(self.labels[index])


class Residual(nn.Module):
    def __init__(self, before, after, stride):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(inplace=True),
            nn.Conv2d(after, after, 3, padding="same", bias=False),
            nn.BatchNorm2d(after),
        )
        self.shortcut = nn.Conv2d(before, after, 1, stride)

    def forward(self, x):
        out = self.body(x)
        out += self.shortcut(x)
        return F.relu(out, inplace=True)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(1, 8, 3, padding=1)
        self.drop = nn.Dropout2d(0.1)
        self.block = Residual(8, 16, stride=2)
        self.pool = nn.AdaptiveAvgPool2d((1, 1))
        self.classify = nn.Linear(16, 4)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x):
        x = self.block(self.drop(F.max_pool2d(F.relu(self.stem(x)), 2)))
        x = F.dropout(torch.flatten(self.pool(x), 1), 0.2, training=self.training)
        return F.log_softmax(self.classify(x), dim=1)


def train(model, device, loader, optimizer, epoch):
    model.train()
    for index, (images, labels) in enumerate(loader):
        images, labels = images.to(device, non_blocking=True), labels.to(device, non_blocking=True)
        optimizer.zero_grad()
        loss = F.nll_loss(model(images), labels)
        loss.backward()
        optimizer.step()
        print(f"epoch {epoch} [{index + 1}/{len(loader)}]\tloss {loss.item():.4f}")


def evaluate(model, device, loader):
    model.eval()
    total, confusion = 0.0, torch.zeros(4, 4, dtype=torch.int64)
    with torch.no_grad():
        for images, labels in loader:
            scores = model(images.to(device)).cpu()
            total += F.nll_loss(scores, labels, reduction="sum").item()
            confusion += torch.bincount(4 * labels + scores.argmax(dim=1), minlength=16).view_as(confusion)
    print(f"held out: loss {total / len(loader.dataset):.4f}, {confusion.trace()}/{len(loader.dataset)} right")
    return confusion


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.backends.cudnn.benchmark = True
    has_accelerator = torch.accelerator.is_available()
    device = torch.accelerator.current_accelerator() if has_accelerator else torch.device("cpu")

    seen, held_out = random_split(Strokes(200), [0.8, 0.2], generator=torch.Generator().manual_seed(42))
    options = {"num_workers": args.workers, "pin_memory": has_accelerator}
    train_loader = DataLoader(seen, batch_size=24, shuffle=True, drop_last=True, **options)
    test_loader = DataLoader(held_out, batch_size=16, persistent_workers=True, **options)

    model = Net().to(device)
    print(model)
    optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-4, nesterov=True)
    scheduler = StepLR(optimizer, step_size=1, gamma=0.7)
    for epoch in range(1, args.epochs + 1):
        train(model, device, train_loader, optimizer, epoch)
        confusion = evaluate(model, device, test_loader)
        scheduler.step()
    print(confusion)


if __name__ == "__main__":
    main()
