"""Train a small GPT on a text, and print a sample of what it has learnt.

    python examples/train_gpt.py [FILE] [--ragged] [--device DEVICE]
    mpiexec -n 2 python examples/train_gpt.py ...

This is ordinary PyTorch code. With the first import below changed to `import torch` it prints the
same losses. With no FILE the text is the prose of Python's own documentation, so nothing is downloaded.
That text is short, so the model learns many of the sample's sentences by heart.

The commonest words are one token each, so the model need not learn to spell them. The others are spelt
out in characters, as everything is with --words 0.

With --ragged, which needs rushlight, a batch is whole paragraphs in a nested tensor instead of windows
of one length. The model, the loss and the training loop are the same, with no padding and no mask.
The context is then 128 tokens, and a longer paragraph is cut into pieces.

Under mpiexec each rank takes a share of the batch. Without dropout the losses are those of one process.
"""

import argparse
import codecs
import math
import os
import re
import sys
import textwrap
import time
from collections import Counter
from itertools import accumulate, pairwise
from pathlib import Path

from tqdm import trange

import rushlight as torch

nn, F, dist = torch.nn, torch.nn.functional, torch.distributed

CONTEXT, WIDTH, HEADS, LAYERS, BATCH = 64, 128, 4, 3, 16
RAGGED_CONTEXT, RAGGED_BATCH = 128, 32  # about as many words to a batch
PEAK_RATE, WARMUP_STEPS = 3e-3, 50
PLAIN_SENTENCE = r"[A-Z][a-z]*([,;]? [A-Za-z][a-z'-]*){4,}\."  # five words or more, and no symbols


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
    def __init__(self, vocabulary, context, dropout):
        super().__init__()
        self.context = context
        self.tokens, self.positions = nn.Embedding(vocabulary, WIDTH), nn.Embedding(context, WIDTH)
        self.blocks = nn.Sequential(*(Block(dropout) for _ in range(LAYERS)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, vocabulary)
        for embedding in (self.tokens, self.positions):
            nn.init.normal_(embedding.weight, std=0.05)

    def forward(self, tokens):
        places = torch.arange(self.context, device=tokens.device)[None, : tokens.size(1)]
        x = self.tokens(tokens) + self.positions(places)
        return self.head(self.norm(self.blocks(x)))


@torch.no_grad()
def start_as_waves(positions):
    """Make near places alike. From random ones, attention over a long context is slow to find its neighbours."""
    angles = torch.arange(len(positions))[:, None] * 16 ** -torch.linspace(0, 1, WIDTH // 2)
    positions.copy_(0.1 * torch.cat([angles.sin(), angles.cos()], dim=1))


def tokenize(text, most_words):
    """Split the text into its commonest words, each with the space before it, and single characters."""
    pieces = re.findall(r"\n\n| ?\w{1,20}|.", text, re.DOTALL)
    counts = Counter(piece for piece in pieces if len(piece) > 1)
    words = {word for word, _ in counts.most_common(most_words)}
    return [token for piece in pieces for token in ([piece] if piece in words else piece)]


def windows(data):
    """Yield inputs and targets for ever: dense batches, cut from the text at random."""
    length = min(CONTEXT, len(data) - 1)
    while True:
        starts = torch.randint(len(data) - length, (BATCH, 1))
        chosen = data[starts + torch.arange(length + 1)]
        yield chosen[:, :-1], chosen[:, 1:]


def paragraph_offsets(tokens):
    """Where each paragraph starts, and the last one ends. Each piece of a long paragraph counts as one."""
    breaks = {blank.end() for blank in re.finditer(r"\n\s*\n", "".join(tokens))}
    ends = accumulate(len(token) for token in tokens)
    bounds = [0, *(count for count, end in enumerate(ends, 1) if end in breaks), len(tokens)]
    return [*(start for first, end in pairwise(bounds) for start in range(first, end, RAGGED_CONTEXT)), len(tokens)]


def paragraphs(data, tokens):
    """Yield inputs and targets for ever: ragged batches of paragraphs, chosen at random."""
    offsets = torch.tensor(paragraph_offsets(tokens[1:]))
    inputs, targets = (torch.nested.nested_tensor_from_jagged(part, offsets) for part in (data[:-1], data[1:]))
    while True:
        chosen = torch.randint(len(inputs), (RAGGED_BATCH,))
        yield inputs[chosen], targets[chosen]


def mean_loss(model, inputs, targets):
    logits = model(inputs)
    return F.cross_entropy(logits.view(-1, logits.size(-1)), targets.reshape(-1))


def own_share_of_loss(model, inputs, targets):
    """The loss on this rank's rows, weighted so that the mean over the ranks is the loss on the whole batch."""
    own = slice(dist.get_rank(), None, dist.get_world_size())
    return mean_loss(model, inputs[own], targets[own]) * (own.step * targets[own].numel() / targets.numel())


def train(model, batches, steps):
    """Yield the loss of each step."""
    if is_shared := dist.is_initialized():
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), lr=PEAK_RATE, betas=(0.9, 0.99), weight_decay=0.1)
    for step in range(steps):
        decay = 0.55 + 0.45 * math.cos(math.pi * step / steps)
        optimizer.param_groups[0]["lr"] = PEAK_RATE * min((step + 1) / WARMUP_STEPS, decay)
        loss = (own_share_of_loss if is_shared else mean_loss)(model, *next(batches))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        if is_shared:
            dist.all_reduce(loss.detach(), dist.ReduceOp.AVG)
        yield loss.item()


@torch.no_grad()
def generate(model, vocabulary, first, length, temperature):
    """Continue from the token `first` for `length` characters, less any unfinished sentence."""
    model.eval()
    context, text = first.view(1, 1), vocabulary[first.item()]
    while len(text) < length:
        chances = (model(context[:, -CONTEXT:])[:, -1] / temperature).softmax(-1)
        token = torch.multinomial(chances, 1)
        text += vocabulary[token.item()]
        # A new paragraph starts afresh, since ragged training never looks across a blank line.
        context = token if text.endswith("\n\n") else torch.cat([context, token], dim=1)
    sentences, stop, _ = text[:length].rpartition(".")
    return sentences + stop if len(sentences) > length / 2 else text[:length]


def documentation():
    """The plain sentences of Python's documentation, in their paragraphs, without code, tables or headings."""
    from pydoc_data.topics import topics

    prose = []
    for paragraph in "\n\n".join(topics.values()).split("\n\n"):
        unwrapped = " ".join(paragraph.split()).replace("- ", "-").replace("\u2019", "'")
        plain = re.sub(r' \([^()]*\)|[*"“”]', "", unwrapped).strip()  # without asides, emphasis and quotes
        sentences = re.split(r"(?<=\.) (?=[A-Z])", plain)
        prose.append(" ".join(each for each in sentences if re.fullmatch(PLAIN_SENTENCE, each)))
    return "".join(f"\n\n{paragraph}" for paragraph in dict.fromkeys(prose) if paragraph)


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


def usable_device(name):
    try:
        torch.zeros(1, device=name).item()
    except Exception as error:  # each kind of device has its own way to be absent
        raise argparse.ArgumentTypeError(f"cannot compute on {name!r}: {error}") from None
    return torch.device(name)


def join_ranks(most):
    """Join the job, if mpiexec started one. Returns whether this process is the one that reports."""
    if not {"PMI_RANK", "PMIX_RANK"} & set(os.environ):
        return True
    for stream in (sys.stdout, sys.stderr):  # mpiexec.gforker closes a stream at its first other character
        stream.reconfigure(encoding="ascii", errors="replace")
    dist.init_process_group()
    if dist.get_world_size() > most:
        sys.exit(f"a batch has {most} rows, too few for {dist.get_world_size()} ranks")
    return dist.get_rank() == 0


def main():
    parser = argparse.ArgumentParser(description="Train a small GPT, and print a sample.")
    parser.add_argument("file", nargs="?", type=Path, help="a text file; by default Python's documentation")
    parser.add_argument("--ragged", action="store_true", help="train on whole paragraphs, as ragged batches")
    parser.add_argument("--device", type=usable_device, default="cpu")
    parser.add_argument("--steps", type=int, help="by default 1500 for a file, and 400 for the documentation")
    parser.add_argument("--dropout", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log-every", type=int, default=100, metavar="STEPS", help="how often to print the loss")
    parser.add_argument("--sample", type=int, default=500, metavar="CHARACTERS")
    parser.add_argument("--temperature", type=float, default=0.7, help="a higher one makes the sample bolder")
    parser.add_argument("--words", type=int, default=2500, help="how many of the commonest words are tokens")
    options = parser.parse_args()
    if options.steps is None:
        options.steps = 1500 if options.file else 400  # With more, the model only recites so short a text.
    if min(options.steps, options.log_every) < 1 or not 0 <= options.dropout < 1:
        parser.error("--steps and --log-every must be at least 1, and --dropout from 0 to below 1")
    if options.words < 0 or not options.temperature >= 0.01:
        parser.error("--words must be at least 0, and --temperature at least 0.01")
    sys.stdout.reconfigure(errors="replace")
    reports = join_ranks(RAGGED_BATCH if options.ragged else BATCH)

    tokens = tokenize(read_text(options.file) if options.file else documentation(), options.words)
    vocabulary = sorted(set(tokens))
    codes = {token: code for code, token in enumerate(vocabulary)}
    data = torch.tensor([codes[token] for token in tokens], device=options.device)
    torch.manual_seed(options.seed)
    model = GPT(len(vocabulary), RAGGED_CONTEXT if options.ragged else CONTEXT, options.dropout).to(options.device)
    if options.ragged:
        start_as_waves(model.positions.weight)
    batches = paragraphs(data, tokens) if options.ragged else windows(data)
    losses = train(model, batches, options.steps)
    if not reports:
        for _ in losses:
            pass
        return
    size = sum(parameter.numel() for parameter in model.parameters())
    print(f"{len(tokens):,} tokens of {len(vocabulary):,} kinds; a model of {size:,} parameters")

    began = time.perf_counter()
    with trange(1, options.steps + 1, desc="training", unit="step", leave=False, mininterval=0.5) as progress:
        for step, loss in zip(progress, losses, strict=True):
            progress.set_postfix(loss=f"{loss:.3f}", refresh=False)
            if step == 1 or step % options.log_every == 0:
                progress.write(f"step {step:>5}  loss {loss:.5f}")
    print(f"trained in {time.perf_counter() - began:.0f} s", file=sys.stderr)
    sample = generate(model, vocabulary, data[0], options.sample, options.temperature)
    print("", *(textwrap.fill(line, 100) for line in sample.strip().splitlines()), sep="\n")


if __name__ == "__main__":
    main()
