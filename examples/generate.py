"""Continue a text with GPT-2's published weights.

    python examples/generate.py [PROMPT]

It needs `pip install huggingface_hub safetensors tokenizers`. The first run downloads distilgpt2 (350 MB), unless
--model names a folder with its config.json, model.safetensors and tokenizer.json. Decoding is greedy, so the text
is the one that `transformers` gives.
"""

import argparse
import json
import sys
from pathlib import Path

import rushlight as torch
from rushlight.safetensors import load_file

try:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream
except ImportError as error:
    sys.exit(f"{error}; this example needs: pip install huggingface_hub safetensors tokenizers")

nn, F = torch.nn, torch.nn.functional

FILES = ("config.json", "model.safetensors", "tokenizer.json")


class Projection(nn.Module):
    """`nn.Linear` with its weight transposed, as GPT-2 stores it."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.empty(inputs, outputs)), nn.Parameter(torch.empty(outputs))

    def forward(self, x):
        return torch.addmm(self.bias, x, self.weight)


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.c_attn, self.c_proj = Projection(width, 3 * width), Projection(width, width)

    def forward(self, x, cache, start):
        """`cache` holds the keys and values of the `start` tokens before `x`, and is given those of `x`."""
        end = start + len(x)
        parts = self.c_attn(x).view(len(x), 3, self.heads, -1).permute(1, 2, 0, 3)
        cache[:, :, start:end] = parts[1:]
        keys, values = cache[:, :, :end]
        is_visible = torch.ones(len(x), end, dtype=torch.bool).tril(start)
        attended = F.scaled_dot_product_attention(parts[0], keys, values, is_visible)
        return self.c_proj(attended.transpose(0, 1).flatten(1))


class Block(nn.Module):
    def __init__(self, width, heads, epsilon):
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)
        self.attn = Attention(width, heads)
        self.mlp = nn.ModuleDict({"c_fc": Projection(width, 4 * width), "c_proj": Projection(4 * width, width)})

    def forward(self, x, cache, start):
        x = x + self.attn(self.ln_1(x), cache, start)
        return x + self.mlp.c_proj(F.gelu(self.mlp.c_fc(self.ln_2(x)), approximate="tanh"))


class GPT2(nn.Module):
    """Its attributes have the names that the published weights use."""

    def __init__(self, config):
        super().__init__()
        width, self.heads, epsilon = config["n_embd"], config["n_head"], config["layer_norm_epsilon"]
        self.wte, self.wpe = nn.Embedding(config["vocab_size"], width), nn.Embedding(config["n_positions"], width)
        self.h = nn.ModuleList(Block(width, self.heads, epsilon) for _ in range(config["n_layer"]))
        self.ln_f = nn.LayerNorm(width, epsilon)

    def new_caches(self, length):
        """For each block, room for the keys and the values of so many tokens."""
        return self.wte.weight.new_empty(len(self.h), 2, self.heads, length, self.wte.embedding_dim // self.heads)

    def forward(self, tokens, caches, start):
        """The scores of the token that follows."""
        x = self.wte(tokens) + self.wpe(torch.arange(start, start + len(tokens)))
        for block, cache in zip(self.h, caches, strict=True):
            x = block(x, cache, start)
        return F.linear(self.ln_f(x[-1]), self.wte.weight)


def load_model(config, path):
    with torch.device("meta"):  # no memory and no time is spent on weights that are about to be replaced
        model = GPT2(config)
    weights = {name.removeprefix("transformer."): tensor for name, tensor in load_file(path).items()}
    model.load_state_dict({name: weights[name] for name in model.state_dict()}, assign=True)
    return model.requires_grad_(False)


def generate(model, prompt, count, last_token):
    """Yield up to `count` tokens. After the prompt, each step computes only the newest one."""
    caches, start, tokens = model.new_caches(len(prompt) + count), 0, prompt
    for _ in range(count):
        token = model(torch.tensor(tokens), caches, start).argmax().item()
        if token == last_token:
            return
        yield token
        start, tokens = start + len(tokens), [token]


def find_files(model):
    if Path(model).is_dir():
        if missing := [name for name in FILES if not Path(model, name).is_file()]:
            sys.exit(f"{model} has no {' and no '.join(missing)}")
        return [Path(model, name) for name in FILES]
    try:
        return [Path(hf_hub_download(model, name)) for name in FILES]
    except Exception as error:  # the hub's client has many kinds, and those of its HTTP library besides
        sys.exit(f"{model} is not a folder, and cannot be downloaded: {error}")


def main():
    parser = argparse.ArgumentParser(description="Continue a text with GPT-2.")
    parser.add_argument("prompt", nargs="?", default="The best way to learn a new language is")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2 on the Hugging Face hub, or a folder")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="replace")

    config_path, weights_path, tokenizer_path = find_files(options.model)
    config = json.loads(config_path.read_bytes())
    if config.get("model_type") != "gpt2":
        sys.exit(f"{options.model} is not a GPT-2 model")
    tokenizer = Tokenizer.from_file(str(tokenizer_path))
    prompt = tokenizer.encode(options.prompt).ids or [config["bos_token_id"]]
    if not 0 <= options.tokens <= config["n_positions"] - len(prompt):
        parser.error(f"the prompt's {len(prompt)} tokens and --tokens must fit in {config['n_positions']}")

    model = load_model(config, weights_path)
    stream = DecodeStream(skip_special_tokens=False)  # a character may take several tokens
    print(options.prompt, end="", flush=True)
    for token in generate(model, prompt, options.tokens, config["eos_token_id"]):
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
