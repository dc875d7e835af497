"""Train a small GPT on characters, with checkpoints to resume from, and sample from it."""

import argparse
import math
import os
import random
from contextlib import nullcontext
from dataclasses import asdict, dataclass

import numpy as np
import torch
import torch.nn as nn
from torch.nn import functional as F


@dataclass
class Config:
    vocabulary: int
    context: int = 24
    layers: int = 2
    heads: int = 4
    width: int = 32
    dropout: float = 0.1


class SelfAttention(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.heads, self.dropout = config.heads, config.dropout
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.project = nn.Linear(config.width, config.width)

    def forward(self, x):
        batch, time, width = x.size()
        q, k, v = (each.view(batch, time, self.heads, -1).transpose(1, 2) for each in self.qkv(x).split(width, dim=2))
        y = F.scaled_dot_product_attention(q, k, v, dropout_p=self.dropout if self.training else 0, is_causal=True)
        return self.project(y.transpose(1, 2).contiguous().view(batch, time, width))


class Block(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        self.attention = SelfAttention(config)
        self.expand = nn.Linear(config.width, 4 * config.width)
        self.project = nn.Linear(4 * config.width, config.width)
        self.drop = nn.Dropout(config.dropout)

    def forward(self, x):
        x = x + self.drop(self.attention(self.norm1(x)))
        return x + self.drop(self.project(F.gelu(self.expand(self.norm2(x)))))


class GPT(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.tokens = nn.Embedding(config.vocabulary, config.width)
        self.positions = nn.Embedding(config.context, config.width)
        self.blocks = nn.Sequential(*[Block(config) for _ in range(config.layers)])
        self.norm = nn.LayerNorm(config.width)
        self.head = nn.Linear(config.width, config.vocabulary, bias=False)
        self.tokens.weight = self.head.weight
        self.apply(self._initialise)
        for name, parameter in self.named_parameters():
            if name.endswith("project.weight"):
                nn.init.normal_(parameter, std=0.02 / math.sqrt(2 * config.layers))

    @staticmethod
    def _initialise(module):
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, mean=0.0, std=0.02)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)

    def forward(self, ids, targets=None):
        places = torch.arange(ids.size(1), dtype=torch.long, device=ids.device)
        x = self.norm(self.blocks(self.tokens(ids) + self.positions(places)))
        if targets is None:
            return self.head(x[:, [-1], :])
        logits = self.head(x)
        return F.cross_entropy(logits.view(-1, logits.size(-1)), targets.view(-1), ignore_index=-1)

    @torch.no_grad()
    def generate(self, ids, count, temperature=0.8, top_k=5):
        for _ in range(count):
            logits = self(ids[:, -self.config.context :])[:, -1, :] / temperature
            best, _ = torch.topk(logits, top_k)
            logits[logits < best[:, [-1]]] = -float("inf")
            ids = torch.cat((ids, torch.multinomial(F.softmax(logits, dim=-1), num_samples=1)), dim=1)
        return ids


def make_text():
    choose = random.Random(0).choice
    animals, verbs = ["heron", "otter", "moth", "vole"], ["sees", "follows", "avoids"]
    return " ".join(f"the {choose(animals)} {choose(verbs)} the {choose(animals)}." for _ in range(400))


def learning_rate(step, peak, warmup=4, horizon=40):
    if step < warmup:
        return peak * (step + 1) / warmup
    return peak * (0.55 + 0.45 * math.cos(math.pi * (step - warmup) / (horizon - warmup)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="out")
    parser.add_argument("--resume", metavar="FOLDER")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--accumulate", type=int, default=2)
    parser.add_argument("--lr", type=float, default=5e-3)
    args = parser.parse_args()

    torch.manual_seed(1337)
    torch.backends.cuda.matmul.allow_tf32 = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    precision = nullcontext() if device == "cpu" else torch.amp.autocast(device_type=device, dtype=torch.float16)
    scaler = torch.amp.GradScaler(device, enabled=device == "cuda")

    text = make_text()
    alphabet = sorted(set(text))
    data = np.array([alphabet.index(letter) for letter in text], dtype=np.uint16)
    splits = {"train": data[:-1000], "validation": data[-1000:]}

    saved = torch.load(os.path.join(args.resume, "checkpoint.pt"), map_location=device) if args.resume else None
    config = Config(**saved["config"]) if saved else Config(len(alphabet))
    model = GPT(config).to(device)
    groups = [
        {"params": [each for each in model.parameters() if each.dim() >= 2], "weight_decay": 0.1},
        {"params": [each for each in model.parameters() if each.dim() < 2], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=args.lr, betas=(0.9, 0.95))
    if saved:
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        torch.set_rng_state(saved["random"])
    print(f"{sum(each.numel() for each in model.parameters()):,} parameters")

    def get_batch(split):
        starts = torch.randint(len(splits[split]) - config.context, (8,))
        rows = [torch.from_numpy(splits[split][i : i + config.context + 1].astype(np.int64)) for i in starts]
        rows = torch.stack(rows).to(device)
        return rows[:, :-1], rows[:, 1:].contiguous()

    @torch.no_grad()
    def evaluate():
        model.eval()
        losses = torch.zeros(3)
        for index in range(len(losses)):
            losses[index] = model(*get_batch("validation")).item()
        model.train()
        return losses.mean()

    for step in range(saved["step"] if saved else 0, args.steps):
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(step, args.lr)
        for _ in range(args.accumulate):
            with precision:
                loss = model(*get_batch("train"))
            scaler.scale(loss / args.accumulate).backward()
        scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad(set_to_none=True)
        print(f"step {step}: loss {loss.item():.4f}, gradient {norm:.4f}")
        if (step + 1) % 10 == 0:
            print(f"step {step}: validation loss {evaluate():.4f}")
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "random": torch.get_rng_state()}
            os.makedirs(args.out, exist_ok=True)
            torch.save({**state, "config": asdict(config), "step": step + 1}, os.path.join(args.out, "checkpoint.pt"))

    prompt = torch.tensor([alphabet.index(letter) for letter in "the "], device=device)[None, ...]
    print("".join(alphabet[index] for index in model.eval().generate(prompt, 40)[0].tolist()))


if __name__ == "__main__":
    main()
