"""Embed sentences with all-MiniLM-L6-v2, and print each one's nearest neighbour.

    python examples/embed_sentences.py [FILE] [--int8] [--output embeddings.npy]

FILE has a sentence on each line. A batch of them is a nested tensor, so there is no padding and no mask, and
nothing to gain by sorting them by length.

It needs `pip install huggingface_hub safetensors tokenizers`. The first run downloads the model (90 MB), unless
--model names a folder that holds it.
"""

import argparse
import json
import re
import sys
from pathlib import Path

import numpy as np

import rushlight as torch
from rushlight.safetensors import load_file

try:
    from huggingface_hub import snapshot_download
    from safetensors import SafetensorError
    from tokenizers import Tokenizer
except ImportError as error:
    sys.exit(f"{error}; this example needs: pip install huggingface_hub safetensors tokenizers")

F = torch.nn.functional

MODEL, BATCH = "sentence-transformers/all-MiniLM-L6-v2", 32
REQUIRED = ("config.json", "model.safetensors", "tokenizer.json")
OPTIONAL = ("sentence_bert_config.json", "1_Pooling/config.json")
ARCHITECTURE = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "pooling_mode": "mean",
    "pooling_mode_mean_tokens": True,
}
SENTENCES = [
    "The cat is asleep on the windowsill.",
    "Interest rates rose again this quarter, and mortgages with them.",
    "How do I undo my last commit?",
    "Simmer the onions in butter until they are soft and golden, which takes longer than any recipe admits.",
    "A kitten dozes in the sun.",
    "Use git reset to take back a change.",
    "The central bank has made borrowing more expensive.",
    "Fry the garlic gently.",
]


class Encoder:
    """BERT, written as for a dense batch. The names are those of the published weights."""

    def __init__(self, config, weights, in_int8=False):
        self.config, self.weights, self.quantized = config, weights, {}
        for key in [key for key, each in weights.items() if in_int8 and key.startswith("encoder.") and each.ndim == 2]:
            name, weight = key.removesuffix(".weight"), weights.pop(key)
            self.quantized[name] = torch.ao.nn.quantized.dynamic.Linear(weight.size(1), weight.size(0))
            self.quantized[name].set_weight_bias(weight, weights[f"{name}.bias"])

    def __call__(self, sentences):
        """A unit vector for each list of tokens."""
        tokens = torch.nested.nested_tensor(sentences)  # [batch, ragged]
        words, positions, types = (
            self.weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type")
        )
        x = self.norm("embeddings", F.embedding(tokens, words) + positions[None, : tokens.size(1)] + types[0])
        for index in range(self.config["num_hidden_layers"]):
            x = self.layer(f"encoder.layer.{index}", x)  # [batch, ragged, width]
        return F.normalize(x.mean(1))  # [batch, width]

    def layer(self, name, x):
        heads = self.config["num_attention_heads"]
        parts = (self.linear(f"{name}.attention.self.{part}", x) for part in ("query", "key", "value"))
        query, key, value = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(-2)
        x = self.norm(f"{name}.attention.output", x + self.linear(f"{name}.attention.output.dense", attended))
        hidden = F.gelu(self.linear(f"{name}.intermediate.dense", x))
        return self.norm(f"{name}.output", x + self.linear(f"{name}.output.dense", hidden))

    def linear(self, name, x):
        if name in self.quantized:
            return self.quantized[name](x)
        return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name, x):
        weight, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return F.layer_norm(x, weight.shape, weight, bias, self.config["layer_norm_eps"])


def load(model, in_int8=False):
    """The tokenizer and the encoder, from a folder or from the hub."""
    try:
        folder = Path(
            model if Path(model).is_dir() else snapshot_download(model, allow_patterns=[*REQUIRED, *OPTIONAL])
        )
    except Exception as error:  # the hub's client has many kinds, and those of its HTTP library besides
        sys.exit(f"{model} is not a folder, and cannot be downloaded: {error}")
    if missing := [name for name in REQUIRED if not (folder / name).is_file()]:
        sys.exit(f"{model} has no {' and no '.join(missing)}")
    config = {}
    try:
        for name in ("config.json", *OPTIONAL):
            config |= json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}
        if other := [
            f"{key} is {config[key]}" for key, value in ARCHITECTURE.items() if config.get(key, value) != value
        ]:
            sys.exit(f"{model} is not a BERT with mean pooling: its {other[0]}")
        tokenizer = Tokenizer.from_buffer((folder / (name := "tokenizer.json")).read_bytes())
        weights = load_file(folder / (name := "model.safetensors"))
    except (OSError, ValueError, SafetensorError) as error:
        sys.exit(f"cannot read {folder / name}: {error}")
    tokenizer.no_padding()
    tokenizer.enable_truncation(config.get("max_seq_length") or config["max_position_embeddings"])
    weights = {name.removeprefix("bert."): each.float() for name, each in weights.items()}
    return tokenizer, Encoder(config, weights, in_int8)


def embed(tokenizer, encoder, lines):
    """A row for each sentence in `lines`, which has them by line number."""
    numbers, batches = list(lines), []
    for start in range(0, len(numbers), BATCH):
        encodings = {number: tokenizer.encode(lines[number]) for number in numbers[start : start + BATCH]}
        for number, encoding in encodings.items():
            if encoding.overflowing:
                print(f"line {number} is cut to the {len(encoding)} tokens that the model reads", file=sys.stderr)
        batches.append(encoder([encoding.ids for encoding in encodings.values()]))
    return torch.cat(batches)


def neighbours(embeddings, rows=256):
    """Yield each row's greatest cosine with another, and which that is. Only so many rows are compared at once."""
    for start in range(0, len(embeddings), rows):
        cosines = embeddings[start : start + rows] @ embeddings.T
        cosines.diagonal(start).fill_(-torch.inf)
        yield from zip(*(each.tolist() for each in cosines.max(1)), strict=True)


def read_lines(path):
    """The lines that are not blank, by number."""
    try:
        raw = path.read_bytes()
        text = raw.decode(json.detect_encoding(raw))  # UTF-8, UTF-16 or UTF-32, with a byte-order mark or without
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")
    except UnicodeDecodeError as error:
        sys.exit(f"{path} is not valid {error.encoding} text at byte {error.start}; save it as UTF-8")
    if "\0" in text:
        sys.exit(f"{path} has NUL characters; save it as plain UTF-8 text")
    lines = re.split(r"\r*\n|\r", text.replace("\ufeff", ""))  # files that were joined have a mark each
    return {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}


def main():
    parser = argparse.ArgumentParser(description="Embed sentences, and print each one's nearest neighbour.")
    parser.add_argument("file", nargs="?", type=Path, help="a sentence on each line; blank lines are skipped")
    parser.add_argument("--model", default=MODEL, help="a BERT sentence encoder on the Hugging Face hub, or a folder")
    parser.add_argument("--int8", action="store_true", help="quantize the linear layers, which is faster")
    parser.add_argument("--output", type=Path, metavar="FILE.npy", help="save the embeddings instead, a row for each")
    options = parser.parse_args()
    if options.output and not (options.output.suffix == ".npy" and options.output.parent.is_dir()):
        parser.error("--output must name a .npy file, in a folder that exists")
    sys.stdout.reconfigure(errors="replace")

    lines = read_lines(options.file) if options.file else dict(enumerate(SENTENCES, 1))
    if not lines:
        sys.exit(f"{options.file} has no sentences")
    if len(lines) == 1 and not options.output:
        sys.exit(f"{options.file} has one line, so it has no neighbour; put a sentence on each line, or use --output")
    embeddings = embed(*load(options.model, options.int8), lines)

    if options.output:
        try:
            np.save(options.output, embeddings.numpy())
        except OSError as error:
            sys.exit(f"cannot write {options.output}: {error}")
        print(f"{options.output} has shape {list(embeddings.shape)}: a row for each line that is not blank")
    else:
        sentences = list(lines.values())
        for sentence, (cosine, other) in zip(sentences, neighbours(embeddings), strict=True):
            print(f"{sentence}\n    {cosine:.2f}  {sentences[other]}")


if __name__ == "__main__":
    main()
