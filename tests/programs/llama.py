"""Train a Llama-style decoder to continue arithmetic progressions, and decode with a cache of keys and values."""

import argparse
import math

import torch
import torch.nn.functional as F
from torch import nn

VOCABULARY, LONGEST = 23, 20


class RMSNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x):
        return (x.float() * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-5)).type_as(x) * self.weight


def rotations(size, length, base=10000.0):
    frequencies = 1.0 / base ** (torch.arange(0, size, 2).float() / size)
    angles = torch.outer(torch.arange(length), frequencies)
    return torch.polar(torch.ones_like(angles), angles)


def rotate(x, turns):
    pairs = torch.view_as_complex(x.float().reshape(*x.shape[:-1], -1, 2))
    return torch.view_as_real(pairs * turns[None, :, None, :]).flatten(3).type_as(x)


class GroupedAttention(nn.Module):
    def __init__(self, args):
        super().__init__()
        self.size, self.group = args.width // args.heads, args.heads // args.kv_heads
        self.query = nn.Linear(args.width, args.width, bias=False)
        self.key = nn.Linear(args.width, args.kv_heads * self.size, bias=False)
        self.value = nn.Linear(args.width, args.kv_heads * self.size, bias=False)
        self.out = nn.Linear(args.width, args.width, bias=False)
        self.drop = nn.Dropout(args.dropout)
        self.register_buffer("cache", torch.zeros(2, 4, LONGEST, args.kv_heads, self.size), persistent=False)

    def forward(self, x, turns, mask, start):
        batch, time, _ = x.shape
        q, k, v = (layer(x).view(batch, time, -1, self.size) for layer in (self.query, self.key, self.value))
        q, k = rotate(q, turns), rotate(k, turns)
        if start is not None:
            self.cache[0, :batch, start : start + time] = k
            self.cache[1, :batch, start : start + time] = v
            k, v = self.cache[:, :batch, : start + time]
        k, v = (torch.repeat_interleave(each, self.group, dim=2).transpose(1, 2) for each in (k, v))
        scores = torch.matmul(q.transpose(1, 2), k.transpose(2, 3)) / math.sqrt(self.size) + mask
        mixed = self.drop(F.softmax(scores.float(), dim=-1).type_as(q)) @ v
        return self.out(mixed.transpose(1, 2).reshape(batch, time, -1))


class Layer(nn.Module):
    def __init__(self, args):
        super().__init__()
        self.attention = GroupedAttention(args)
        self.attention_norm, self.feed_norm = RMSNorm(args.width), RMSNorm(args.width)
        self.gate, self.up = (nn.Linear(args.width, 3 * args.width, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * args.width, args.width, bias=False)

    def forward(self, x, *context):
        x = x + self.attention(self.attention_norm(x), *context)
        normed = self.feed_norm(x)
        return x + self.down(F.silu(self.gate(normed)) * self.up(normed))


class Decoder(nn.Module):
    def __init__(self, args):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, args.width)
        self.layers = nn.ModuleList(Layer(args) for _ in range(args.layers))
        self.norm = RMSNorm(args.width)
        self.output = nn.Linear(args.width, VOCABULARY, bias=False)
        self.register_buffer("turns", rotations(args.width // args.heads, LONGEST), persistent=False)

    def forward(self, tokens, start=None):
        """With `start`, the tokens follow that many which are in the cache."""
        past, time = start or 0, tokens.shape[1]
        mask = torch.full((time, time), float("-inf"), device=tokens.device).triu(diagonal=1)
        mask = torch.hstack([torch.zeros((time, past), device=tokens.device), mask])
        x = self.embed(tokens)
        for layer in self.layers:
            x = layer(x, self.turns[past : past + time], mask, start)
        return self.output(self.norm(x))


def progressions(count):
    first, step = torch.randint(VOCABULARY, (count, 1)), torch.randint(1, 4, (count, 1))
    return (first + step * torch.arange(LONGEST)) % VOCABULARY


def sample_nucleus(probabilities, mass):
    ranked, order = torch.sort(probabilities, dim=-1, descending=True)
    ranked[torch.cumsum(ranked, dim=-1) - ranked > mass] = 0.0
    ranked.div_(ranked.sum(dim=-1, keepdim=True))
    return torch.gather(order, -1, torch.multinomial(ranked, num_samples=1))


@torch.inference_mode()
def complete(model, prompts, temperature):
    tokens = torch.full((len(prompts), LONGEST), -1, dtype=torch.long)
    for row, prompt in enumerate(prompts):
        tokens[row, : len(prompt)] = torch.tensor(prompt)
    is_given, done = tokens != -1, 0
    for place in range(min(map(len, prompts)), LONGEST):
        logits = model(tokens[:, done:place], start=done)[:, -1]
        chosen = sample_nucleus(torch.softmax(logits / temperature, -1), 0.9) if temperature else logits.argmax(-1)
        tokens[:, place] = torch.where(is_given[:, place], tokens[:, place], chosen.reshape(-1))
        done = place
    print("the cache changes nothing:", torch.allclose(logits, model(tokens[:, :-1])[:, -1], atol=1e-4))
    return tokens


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"width": 32, "layers": 2, "heads": 4, "kv-heads": 2, "steps": 30, "dropout": 0.1}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    args = parser.parse_args()

    torch.manual_seed(7)
    torch.set_float32_matmul_precision("high")
    device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
    model = Decoder(args).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2, weight_decay=0.05)
    warmup = torch.optim.lr_scheduler.LinearLR(optimizer, start_factor=0.2, total_iters=5)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=args.steps, eta_min=1e-3)
    scheduler = torch.optim.lr_scheduler.SequentialLR(optimizer, [warmup, decay], milestones=[5])

    for step in range(args.steps):
        tokens = progressions(16).to(device)
        loss = F.cross_entropy(model(tokens[:, :-1]).transpose(1, 2), tokens[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)
        optimizer.step()
        scheduler.step()
        print(f"{step:3d} | loss {loss.item():.4f} | lr {scheduler.get_last_lr()[0]:.6f}")

    model.eval()
    for temperature in (0, 0.7):
        print(complete(model, [[1, 2, 3], [4, 6, 8, 10, 12], [20, 0, 3, 6]], temperature))


if __name__ == "__main__":
    main()
