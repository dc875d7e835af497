"""Runs a tiny random model of each architecture in `transformers`, and saves its outputs, gradients and tokens.

    python architectures.py OUTPUT STEP [REFERENCE]

It takes every STEP-th architecture. With no reference it tries each way to shrink a configuration, and leaves out the
architectures for which none works. With one, it repeats what worked there.
"""

import contextlib
import inspect
import pickle
import resource
import sys
import traceback
import warnings
import zlib
from pathlib import Path

import numpy as np
import torch
import transformers
from transformers.models.auto import modeling_auto as auto

VOCABULARY, MOST_PARAMETERS = 128, 6_000_000
HEADS = [
    ("AutoModelForCausalLM", auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES),
    ("AutoModelForSeq2SeqLM", auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES),
    ("AutoModel", auto.MODEL_MAPPING_NAMES),
]
SIZES = {
    "hidden_size d_model n_embd embed_dim dim emb_dim embedding_size embedding_dim word_embed_proj_dim": 32,
    "hidden_dim projection_dim pooler_hidden_size true_hidden_size input_embedding_size output_embedding_size": 32,
    "intermediate_size d_ff ffn_dim encoder_ffn_dim decoder_ffn_dim n_inner d_inner dff mlp_dim ffn_hidden_size": 48,
    "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size intermediate_size_mlp": 16,
    "num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers num_decoder_layers depth": 2,
    "num_encoder_layers": 2,
    "num_attention_heads num_heads n_head n_heads encoder_attention_heads decoder_attention_heads": 2,
    "num_key_value_heads num_kv_heads": 2,
    "head_dim d_kv d_head v_head_dim kv_lora_rank q_lora_rank": 16,
    "qk_rope_head_dim qk_nope_head_dim rotary_dim": 8,
    "num_experts num_local_experts n_routed_experts moe_num_experts": 4,
    "num_experts_per_tok moe_k": 2,
    "n_group topk_group first_k_dense_replace": 1,
    "vocab_size src_vocab_size tgt_vocab_size decoder_vocab_size": VOCABULARY,
    "vocab_size_per_layer_input entity_vocab_size": VOCABULARY,
    "image_size": 64,
}
ALL_SIZES = {name: size for names, size in SIZES.items() for name in names.split()}
RECIPES = {
    "all": ALL_SIZES,
    "same depth": {name: size for name, size in ALL_SIZES.items() if "layer" not in name},
    "same images": {name: size for name, size in ALL_SIZES.items() if name != "image_size"},
    "stages": {"image_size": 64},
}


def shrunk(settings, sizes):
    """A configuration's dictionary with smaller sizes, in its sub-configurations too."""
    made, depth = dict(settings), settings.get("num_hidden_layers")
    for name, value in settings.items():
        if isinstance(value, dict) and "model_type" in value:
            made[name] = shrunk(value, sizes)
        elif type(value) is int and name in sizes:
            made[name] = min(value, sizes[name])
        elif type(value) is int and name.endswith(("token_id", "token_index")) and "vocab_size" in sizes:
            made[name] = value if value < VOCABULARY else VOCABULARY - 1 - value % 16
        elif isinstance(value, list) and len(value) == depth and "num_hidden_layers" in sizes:
            made[name] = [value[0], value[-1]]
        elif isinstance(value, list) and name == "depths":
            made[name] = [1] * len(value)
    return made


def numbers(name, *shape):
    return np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)


def build(kind, head, recipe):
    default = transformers.AutoConfig.for_model(kind)
    config = type(default).from_dict(shrunk(default.to_dict(), RECIPES[recipe]))
    with torch.device("meta"):
        if getattr(transformers, head).from_config(config).num_parameters() > MOST_PARAMETERS:
            raise MemoryError
    torch.manual_seed(0)
    model = getattr(transformers, head).from_config(config, dtype=torch.float32).eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if weight.is_floating_point():
                noise = torch.tensor(numbers(name, *weight.shape))
                fan_in = weight.numel() // max(len(weight), 1) if weight.ndim > 1 else 0
                weight.copy_(0.5 * noise / fan_in**0.5 if fan_in else 0.1 * noise + ("bias" not in name))
    return model


def inputs_for(model):
    config, wanted = model.config, inspect.signature(model.forward).parameters
    vision, tokens = getattr(config, "vision_config", None) or config, torch.arange(16).view(2, 8) * 5 + 7
    side = getattr(vision, "image_size", 64)
    sides = [side, side] if isinstance(side, int) else list(side)[-2:]
    makers = {
        "input_ids": lambda: tokens,
        "pixel_values": lambda: torch.tensor(numbers("image", 2, getattr(vision, "num_channels", 3), *sides)),
        "input_values": lambda: torch.tensor(numbers("sound", 2, 4000)),
        "input_features": lambda: torch.tensor(
            numbers("sound", 2, config.num_mel_bins, 2 * config.max_source_positions)
        ),
    }
    main = model.main_input_name if model.main_input_name in wanted else "pixel_values"
    inputs = {main: makers[main]()}
    if main == "input_ids" and "attention_mask" in wanted:
        inputs["attention_mask"] = (tokens > 7).long()
    if hasattr(model, "get_image_features") and hasattr(model, "get_text_features"):
        inputs |= {"input_ids": tokens, "pixel_values": makers["pixel_values"]()}
    if config.is_encoder_decoder and "decoder_input_ids" in wanted:
        inputs["decoder_input_ids"] = tokens[:, :5]
    return inputs


def run(kind, head, recipe, generates):
    model = build(kind, head, recipe)
    inputs = inputs_for(model)
    torch.manual_seed(0)
    outputs = model(**inputs)
    values = outputs.values() if isinstance(outputs, dict) else outputs
    first = next(each for each in values if isinstance(each, torch.Tensor) and each.requires_grad)
    (first * torch.tensor(numbers("upstream", *first.shape))).sum().backward()
    grads = [each.grad.flatten()[:2000] for each in model.parameters() if each.grad is not None]
    results = {"output": first.detach().numpy(), "gradients": torch.cat(grads).numpy()}
    if not all(np.isfinite(each).all() for each in results.values()):
        raise FloatingPointError
    if head != "AutoModel" and generates is not False:
        inputs.pop("decoder_input_ids", None)
        with contextlib.nullcontext() if generates else contextlib.suppress(Exception):
            results["tokens"] = model.generate(**inputs, max_new_tokens=4, do_sample=False, num_beams=1).numpy()
    return results


def first_that_runs(kind):
    for head in (name for name, kinds in HEADS if kind in kinds):
        for recipe in RECIPES:
            with contextlib.suppress(Exception):
                return head, recipe, run(kind, head, recipe, generates=None)
    return None


def repeated(kind, head, recipe, results):
    try:
        return run(kind, head, recipe, generates="tokens" in results)
    except Exception:
        return traceback.format_exc()


def main(output, step, reference=None):
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))  # A size that was not shrunk must fail, not swap.
    if reference:
        found = {kind: repeated(kind, *made) for kind, made in pickle.loads(Path(reference).read_bytes()).items()}
    else:
        kinds = sorted({kind for _, kinds in HEADS for kind in kinds})[:: int(step)]
        found = {kind: made for kind in kinds if (made := first_that_runs(kind))}
    Path(output).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
