"""Train a small character-level GPT on a text, and print a sample of what it has learnt.

    python examples/train_gpt.py [FILE]

This is ordinary PyTorch code. With the first import below changed to `import torch` it prints the
same losses. With no FILE the text is Python's own documentation, so nothing is downloaded.
"""

import argparse
import codecs
import math
import sys
import time
from pathlib import Path

from tqdm import trange

import rushlight as torch

nn, F = torch.nn, torch.nn.functional

CONTEXT, WIDTH, HEADS, LAYERS, BATCH = 64, 128, 4, 3, 16
PEAK_RATE, WARMUP_STEPS = 3e-3, 50


class Block(nn.Module):
    def __init__(self, dropout):
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.projection = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x):
        parts = self.qkv(self.attention_norm(x)).chunk(3, dim=-1)
        query, key, value = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(-2))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))


class GPT(nn.Module):
    def __init__(self, vocabulary, dropout):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocabulary, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block(dropout) for _ in range(LAYERS)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, vocabulary)
        for embedding in (self.tokens, self.positions):
            nn.init.normal_(embedding.weight, std=0.05)

    def forward(self, tokens):
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.size(1)))
        return self.head(self.norm(self.blocks(x)))


def train(model, data, steps):
    """Yield the loss of each step."""
    optimizer = torch.optim.AdamW(model.parameters(), lr=PEAK_RATE, betas=(0.9, 0.99), weight_decay=0.1)
    for step in range(steps):
        decay = 0.55 + 0.45 * math.cos(math.pi * step / steps)
        optimizer.param_groups[0]["lr"] = PEAK_RATE * min((step + 1) / WARMUP_STEPS, decay)
        starts = torch.randint(len(data) - CONTEXT, (BATCH, 1))
        windows = data[starts + torch.arange(CONTEXT + 1)]
        logits = model(windows[:, :-1])
        loss = F.cross_entropy(logits.view(-1, logits.size(-1)), windows[:, 1:].reshape(-1))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        yield loss.item()


@torch.no_grad()
def generate(model, prompt, length, temperature=0.7):
    model.eval()
    tokens = prompt[None]
    for _ in range(length):
        chances = (model(tokens[:, -CONTEXT:])[:, -1] / temperature).softmax(-1)
        tokens = torch.cat([tokens, torch.multinomial(chances, 1)], dim=1)
    return tokens[0, len(prompt) :].tolist()


def decode(raw):
    """Text from UTF-8, UTF-16 or UTF-32. Without a byte-order mark, UTF-16 shows by where its zero bytes are."""
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return raw.decode("utf-32")
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    even, odd = raw[::2].count(0), raw[1::2].count(0)
    if even + odd > len(raw) / 20:
        return raw.decode("utf-16-le" if odd > even else "utf-16-be")
    return raw.decode("utf-8-sig")


def read_text(path):
    if path is None:
        from pydoc_data.topics import topics

        return "\n".join(topics.values())
    try:
        text = decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")
    except UnicodeDecodeError as error:
        sys.exit(f"{path} is not valid {error.encoding} text at byte {error.start}; save it as UTF-8")
    if "\0" in text:
        sys.exit(f"{path} does not look like text: it has NUL characters")
    if not text.strip():
        sys.exit(f"{path} is empty")
    if len(text) <= CONTEXT:
        sys.exit(f"{path} is too short: it has {len(text)} characters, and training needs at least {CONTEXT + 1}")
    return text


def main():
    parser = argparse.ArgumentParser(description="Train a small character-level GPT, and print a sample.")
    parser.add_argument("file", nargs="?", type=Path, help="a text file; by default Python's documentation")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--dropout", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log-every", type=int, default=250, metavar="STEPS", help="how often to print the loss")
    parser.add_argument("--sample", type=int, default=500, metavar="CHARACTERS")
    options = parser.parse_args()
    if min(options.steps, options.log_every) < 1 or not 0 <= options.dropout < 1:
        parser.error("--steps and --log-every must be at least 1, and --dropout from 0 to below 1")
    sys.stdout.reconfigure(errors="replace")

    text = read_text(options.file)
    alphabet = sorted(set(text))
    codes = {character: code for code, character in enumerate(alphabet)}
    data = torch.tensor([codes[character] for character in text])
    torch.manual_seed(options.seed)
    model = GPT(len(alphabet), options.dropout)
    size = sum(parameter.numel() for parameter in model.parameters())
    print(f"{len(text):,} characters of {len(alphabet)} kinds; a model of {size:,} parameters")

    began = time.perf_counter()
    with trange(1, options.steps + 1, desc="training", unit="step", leave=False, mininterval=0.5) as progress:
        for step, loss in zip(progress, train(model, data, options.steps), strict=True):
            progress.set_postfix(loss=f"{loss:.3f}", refresh=False)
            if step == 1 or step % options.log_every == 0:
                progress.write(f"step {step:>5}  loss {loss:.5f}")
    print(f"trained in {time.perf_counter() - began:.0f} s", file=sys.stderr)
    print("\n" + "".join(alphabet[code] for code in generate(model, data[:CONTEXT], options.sample)))


if __name__ == "__main__":
    main()
