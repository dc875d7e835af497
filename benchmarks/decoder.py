"""A decoder of SmolLM2-135M's shape with seeded weights: in plain Python for either library, and as a GGUF file."""

import numpy as np

LAYERS, WIDTH, HIDDEN, HEADS, SHARED_HEADS, VOCABULARY = 30, 576, 1536, 9, 3, 49152
HEAD, CONTEXT, ROPE_BASE, EPSILON = WIDTH // HEADS, 256, 100_000.0, 1e-5

# By their names in GGUF.
PRODUCTS = {
    "attn_q": (WIDTH, WIDTH),
    "attn_k": (SHARED_HEADS * HEAD, WIDTH),
    "attn_v": (SHARED_HEADS * HEAD, WIDTH),
    "attn_output": (WIDTH, WIDTH),
    "ffn_gate": (HIDDEN, WIDTH),
    "ffn_up": (HIDDEN, WIDTH),
    "ffn_down": (WIDTH, HIDDEN),
}
WEIGHTS = VOCABULARY * WIDTH + LAYERS * sum(rows * columns for rows, columns in PRODUCTS.values())


def seeded_weight(name):
    """The embedding, which is the last product's weight too, or a layer's weight as "blk.0.attn_q"."""
    shape = PRODUCTS.get(name.rpartition(".")[2], (VOCABULARY, WIDTH))
    return np.random.default_rng(list(name.encode())).standard_normal(shape, np.float32) * 0.02


def build(torch, precision):
    """The model as a module. It takes tokens and a cache, which it extends, and gives the last token's logits."""
    nn, F = torch.nn, torch.nn.functional
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32

    def linear(name):
        layer = nn.Linear(1, 1, bias=False)
        layer.weight = nn.Parameter(torch.tensor(seeded_weight(name)))
        layer.out_features, layer.in_features = layer.weight.shape
        return layer

    def rotate(x, cos, sin):
        return x * cos + torch.cat((-x[..., HEAD // 2 :], x[..., : HEAD // 2]), -1) * sin

    class Layer(nn.Module):
        def __init__(self, index):
            super().__init__()
            self.attn_norm, self.ffn_norm = nn.RMSNorm(WIDTH, EPSILON), nn.RMSNorm(WIDTH, EPSILON)
            for name in PRODUCTS:
                self.add_module(name, linear(f"blk.{index}.{name}"))

        def forward(self, x, cos, sin, cache, position=None, mask=None):
            h, length = self.attn_norm(x), x.size(1)
            q, k, v = (f(h).view(1, length, -1, HEAD).transpose(1, 2) for f in (self.attn_q, self.attn_k, self.attn_v))
            q, k = rotate(q, cos, sin), rotate(k, cos, sin)
            if mask is None:
                cache[:] = (torch.cat((cache[0], k), 2), torch.cat((cache[1], v), 2)) if cache else (k, v)
            else:
                cache[0].index_copy_(2, position, k)
                cache[1].index_copy_(2, position, v)
            h = F.scaled_dot_product_attention(q, *cache, mask, is_causal=length > 1, enable_gqa=True)
            x = x + self.attn_output(h.transpose(1, 2).reshape(1, length, WIDTH))
            h = self.ffn_norm(x)
            return x + self.ffn_down(F.silu(self.ffn_gate(h)) * self.ffn_up(h))

    class Decoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers, self.norm = nn.ModuleList(map(Layer, range(LAYERS))), nn.RMSNorm(WIDTH, EPSILON)
            self.head = linear("token_embd")
            self.embedding = self.head.weight
            angles = torch.arange(CONTEXT)[:, None] * ROPE_BASE ** (-torch.arange(0, HEAD, 2) / HEAD)
            self.cos, self.sin = (each.repeat(1, 2).to(dtype) for each in (angles.cos(), angles.sin()))
            self.static = [
                [torch.zeros(1, SHARED_HEADS, CONTEXT, HEAD, dtype=dtype) for _ in "kv"] for _ in range(LAYERS)
            ]

        def forward(self, tokens, caches):
            start = caches[0][0].size(2) if caches[0] else 0
            cos, sin = (each[start : start + len(tokens)] for each in (self.cos, self.sin))
            x = F.embedding(torch.tensor([tokens]), self.embedding)
            for layer, cache in zip(self.layers, caches, strict=True):
                x = layer(x, cos, sin, cache)
            return self.head(self.norm(x[0, -1:]))[0]

        def make_static(self, caches):
            """Put a prompt's keys and values in caches of the whole context's length, for `step`."""
            for static, each in zip(self.static, caches, strict=True):
                for whole, part in zip(static, each, strict=True):
                    whole[:, :, : part.size(2)] = part

        def step(self, token, position):
            """The logits after one more token. Both arguments are tensors of one element, so no shape changes."""
            cos, sin, mask = self.cos[position], self.sin[position], torch.arange(CONTEXT)[None] <= position
            x = F.embedding(token[None], self.embedding)
            for layer, cache in zip(self.layers, self.static, strict=True):
                x = layer(x, cos, sin, cache, position, mask)
            return self.head(self.norm(x[0]))[0]

    model = Decoder().to(dtype).requires_grad_(False)
    return torch.ao.quantization.quantize_dynamic(model, inplace=True) if precision == "int8" else model


def write_gguf(path, precision):
    import gguf

    kinds = gguf.GGMLQuantizationType
    kind = {"float32": kinds.F32, "bfloat16": kinds.BF16, "int8": kinds.Q8_0}[precision]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(SHARED_HEADS)
    writer.add_layer_norm_rms_eps(EPSILON)
    writer.add_rope_freq_base(ROPE_BASE)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("no_vocab")
    for name in ["token_embd", *(f"blk.{index}.{each}" for index in range(LAYERS) for each in PRODUCTS)]:
        weight = seeded_weight(name)
        if name.endswith(("_q", "_k")):  # llama.cpp rotates neighbours, where `rotate` pairs a head's two halves
            weight = weight.reshape(-1, 2, HEAD // 2, WIDTH).swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(f"{name}.weight", gguf.quantize(weight, kind), raw_dtype=kind)
    for name in ["output", *(f"blk.{index}.{each}" for index in range(LAYERS) for each in ("attn", "ffn"))]:
        writer.add_tensor(f"{name}_norm.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
