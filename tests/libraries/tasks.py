"""Tasks on published models, through Hugging Face's libraries. It runs under PyTorch and under rushlight.

python tasks.py OUTPUT TASK
"""

import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

SENTENCES = ["The cat sat on the mat.", "A kitten was resting on a rug in the sun.", "Prices rose in March."]
TASKS = {}


def task(*models):
    def register(function):
        TASKS[function.__name__] = function, models
        return function

    return register


def noise(*shape):
    return torch.tensor(np.random.default_rng(0).standard_normal(shape, np.float32))


def prompts(name):
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, tokenizer(SENTENCES[:2], padding=True, return_tensors="pt")


def tiny_gpt():
    torch.manual_seed(0)
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=64, n_embd=32, n_layer=2, n_head=2))


@task("sentence-transformers/all-MiniLM-L6-v2")
def embeddings(name, folder):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)
    vectors = model.encode(SENTENCES)
    model.save(folder)
    return [vectors, model.similarity(vectors, vectors), SentenceTransformer(folder).encode(SENTENCES[0])]


@task("distilbert/distilgpt2")
def generation(name, folder):
    model, (_, inputs) = AutoModelForCausalLM.from_pretrained(name), prompts(name)
    one = {key: value[1:] for key, value in inputs.items()}
    draft = AutoModelForCausalLM.from_pretrained(name, n_layer=3)
    modes = [
        (inputs, {}),
        (inputs, {"cache_implementation": "static"}),
        (inputs, {"use_cache": False, "repetition_penalty": 1.3, "no_repeat_ngram_size": 2}),
        (inputs, {"num_beams": 3, "num_return_sequences": 2}),
        (inputs, {"do_sample": True, "top_k": 20, "top_p": 0.9, "temperature": 0.8}),
        (inputs, {"do_sample": True, "num_beams": 2, "min_p": 0.05, "typical_p": 0.9}),
        (one, {"prompt_lookup_num_tokens": 3}),
        (one, {"assistant_model": draft}),
        (one, {"guidance_scale": 1.5}),
    ]
    torch.manual_seed(0)
    return [model.generate(**given, max_new_tokens=5, **options) for given, options in modes]


@task("google-t5/t5-small")
def translation(name, folder):
    model, tokenizer = transformers.AutoModelForSeq2SeqLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(
        [f"translate English to German: {each}" for each in SENTENCES], padding=True, return_tensors="pt"
    )
    return [model.generate(**inputs, max_new_tokens=12, num_beams=beams) for beams in (1, 3)]


@task("openai/whisper-tiny")
def speech(name, folder):
    processor = transformers.AutoProcessor.from_pretrained(name)
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name)
    time = np.arange(32000, dtype=np.float32) / 16000
    features = processor(np.sin(900 * time * (1 + time)), sampling_rate=16000, return_tensors="pt").input_features
    with torch.no_grad():
        states = model.model.encoder(features).last_hidden_state
    return [features, states[:, ::50], model.generate(features, max_new_tokens=6, language="en")]


@task("microsoft/resnet-50", "facebook/dinov2-small")
def vision(convolutional, transformer, folder):
    with torch.no_grad():
        return [
            transformers.AutoModelForImageClassification.from_pretrained(convolutional)(noise(1, 3, 224, 224)).logits,
            AutoModel.from_pretrained(transformer)(noise(1, 3, 112, 140)).last_hidden_state,
        ]


@task("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "distilbert/distilgpt2")
def pipelines(classifier, generator, folder):
    labels = transformers.pipeline("text-classification", classifier)(SENTENCES, batch_size=2)
    (text,) = transformers.pipeline("text-generation", generator)(SENTENCES[0], max_new_tokens=6, do_sample=False)
    return [[each["score"] for each in labels], [each["label"] for each in labels], text["generated_text"]]


@task("distilbert/distilgpt2")
def disk_offload(name, folder):
    on_disk = {f"transformer.h.{layer}": "disk" if layer % 2 else "cpu" for layer in range(6)}
    places = dict.fromkeys(["transformer.wte", "transformer.wpe", "transformer.ln_f", "lm_head"], "cpu") | on_disk
    model = AutoModelForCausalLM.from_pretrained(name, device_map=places, offload_folder=folder)
    return [model.generate(**prompts(name)[1], max_new_tokens=4)]


@task()
def trainer(folder):
    rows = [{"input_ids": row, "labels": row} for row in np.random.default_rng(0).integers(0, 64, (32, 12)).tolist()]
    options = transformers.TrainingArguments(
        folder,
        max_steps=6,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        activation_checkpointing=True,
        learning_rate=1e-2,
        logging_steps=1,
        save_steps=3,
        report_to=[],
        disable_tqdm=True,
    )
    whole, resumed = (transformers.Trainer(tiny_gpt(), options, train_dataset=rows, eval_dataset=rows) for _ in "ab")
    whole.train()
    resumed.train(resume_from_checkpoint=f"{folder}/checkpoint-3")
    losses = [[entry["loss"] for entry in each.state.log_history if "loss" in entry] for each in (whole, resumed)]
    np.testing.assert_allclose(*losses, rtol=1e-4)
    return [losses, resumed.evaluate()["eval_loss"]]


def adapted(base, config, tokens, folder):
    """The losses of a few steps, and then the logits of the adapter once it is saved, loaded and merged."""
    import peft

    torch.manual_seed(0)
    model, losses = peft.get_peft_model(base(), config).train(), []
    optimizer = torch.optim.SGD([each for each in model.parameters() if each.requires_grad], lr=0.05)
    for _ in range(3):
        optimizer.zero_grad()
        losses.append(model(input_ids=tokens, labels=tokens).loss)
        losses[-1].backward()
        optimizer.step()
    model.save_pretrained(folder)
    loaded = peft.PeftModel.from_pretrained(base(), folder).eval()
    loaded = loaded if config.is_prompt_learning else loaded.merge_and_unload()
    return [torch.stack(losses), loaded(input_ids=tokens).logits[..., :64]]


@task("distilbert/distilgpt2")
def lora(name, folder):
    import peft

    config = peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True, lora_dropout=0.1)
    return adapted(lambda: AutoModelForCausalLM.from_pretrained(name), config, prompts(name)[1].input_ids, folder)


@task()
def other_adapters(folder):
    import peft

    def llama():
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
        return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=64, num_hidden_layers=2, **sizes))

    linear = {"task_type": "CAUSAL_LM", "target_modules": ["q_proj", "v_proj"]}
    configs = [
        peft.LoraConfig(use_dora=True, use_rslora=True, **linear),
        peft.LoraConfig(init_lora_weights="pissa_niter_2", r=4, **linear),
        peft.LoHaConfig(**linear),
        peft.LoKrConfig(**linear),
        peft.AdaLoraConfig(total_step=3, **linear),
        peft.VeraConfig(r=8, **linear),
        peft.OFTConfig(oft_block_size=8, **linear),
        peft.IA3Config(task_type="CAUSAL_LM"),
        peft.PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3),
        peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3),
    ]
    tokens = torch.arange(24).view(2, 12)
    return [part for index, each in enumerate(configs) for part in adapted(llama, each, tokens, f"{folder}/{index}")]


@task()
def saving(folder):
    model, tokens = tiny_gpt().eval(), torch.arange(10)[None]
    model.save_pretrained(folder, max_shard_size="50KB")
    halved = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
    return [AutoModelForCausalLM.from_pretrained(folder)(tokens).logits, halved.lm_head.weight.float()]


def main(output, *names):
    transformers.logging.set_verbosity_error()
    found = {}
    for name in names:
        function, models = TASKS[name]
        with tempfile.TemporaryDirectory() as folder:
            results = function(*models, folder)
        found[name] = [np.array(each.detach().numpy() if torch.is_tensor(each) else each) for each in results]
    Path(output).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
