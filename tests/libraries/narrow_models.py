"""A published language model in bfloat16 and int8, and `Trainer` under autocast. It prints what it finds as JSON."""

import json
import tempfile
from pydoc_data.topics import topics

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@torch.no_grad()
def language_model():
    tokenizer, published = AutoTokenizer.from_pretrained(MODEL), AutoModelForCausalLM.from_pretrained(MODEL)
    exact = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    models = {"float32": exact, "bfloat16": published, "int8": torch.ao.quantization.quantize_dynamic(exact)}
    texts = [" ".join(topics[name].split()) for name in ("objects", "execmodel")]
    tokens = tokenizer(texts, truncation=True, max_length=256, return_tensors="pt").input_ids
    prompt = tokenizer("The capital of France is", return_tensors="pt")
    return {
        name: {
            "dtype": str(model.dtype),
            "perplexity": model(tokens, labels=tokens).loss.exp().item(),
            "answer": tokenizer.decode(model.generate(**prompt, do_sample=False, max_new_tokens=2)[0]),
        }
        for name, model in models.items()
    }


def training(**precision):
    torch.manual_seed(0)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=64, n_embd=32, n_layer=2, n_head=2))
    dtypes, rows = set(), [{"input_ids": row, "labels": row} for row in torch.randint(64, (32, 12)).tolist()]
    model.lm_head.register_forward_hook(lambda module, args, result: dtypes.add(str(result.dtype)))
    with tempfile.TemporaryDirectory() as folder:
        options = transformers.TrainingArguments(
            folder, max_steps=8, learning_rate=1e-2, use_cpu=True, activation_checkpointing=True, **precision
        )
        loss = transformers.Trainer(model, options, train_dataset=rows).train().training_loss
    return {"loss": loss, "logits": sorted(dtypes), "weights": str(model.dtype)}


if __name__ == "__main__":
    print(json.dumps(language_model() | {"plain": training(), "autocast": training(bf16=True)}))
