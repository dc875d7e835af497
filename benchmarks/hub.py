"""Published models through Hugging Face's libraries, unchanged."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.sentences import real_sentences
from benchmarks.workloads import floats, labels, training, workload

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
FIRST_PROGRAM = f"""
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("{EMBEDDER}")
vectors = model.encode(["The cat sat on the mat.", "A kitten was resting on a rug."])
model.similarity(vectors, vectors)
"""
QUIET = {"TOKENIZERS_PARALLELISM": "false", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}


def transformers_on(torch):
    os.environ.update(QUIET)
    if torch.__name__ == "rushlight":
        torch.install_as_torch()
    import transformers

    return transformers


@workload("hub")
def hub_embedding(torch):
    transformers_on(torch)
    from sentence_transformers import SentenceTransformer

    model, sentences = SentenceTransformer(EMBEDDER), real_sentences()[:96]
    return lambda: model.encode(sentences, convert_to_tensor=True)


def generation(torch, name):
    model = transformers_on(torch).AutoModelForCausalLM.from_pretrained(name)
    prompt, options = labels(torch, 1000, 1, 8), {"output_logits": True, "return_dict_in_generate": True}
    return lambda: model.generate(prompt, do_sample=False, min_new_tokens=16, max_new_tokens=16, **options).logits[0]


@workload("hub")
def hub_generation(torch):
    return generation(torch, "distilbert/distilgpt2")


@workload("hub", tolerance=5e-2)
def hub_bfloat16(torch):
    return generation(torch, "HuggingFaceTB/SmolLM2-135M-Instruct")


@workload("hub")
def hub_speech(torch):
    model, features = (
        transformers_on(torch).AutoModel.from_pretrained("openai/whisper-tiny"),
        floats(torch, 1, 80, 3000),
    )
    return torch.no_grad()(lambda: model.encoder(features).last_hidden_state)


@workload("hub")
def hub_image(torch):
    model = transformers_on(torch).AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    image = floats(torch, 1, 3, 224, 224)
    return torch.no_grad()(lambda: model(image).logits)


@workload("hub")
def hub_lora(torch):
    base = transformers_on(torch).AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    import peft

    torch.manual_seed(0)
    model = peft.get_peft_model(base, peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True))
    tokens = labels(torch, 50_000, 2, 64)
    return training(torch, model, lambda: model(tokens, labels=tokens).loss)


def seconds_and_megabytes(*arguments):
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], env=os.environ | QUIET | {"HF_HUB_OFFLINE": "1", "HF_HUB_VERBOSITY": "error"}
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{EMBEDDER} did not run. The workload hub_embedding downloads it.")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def report(rounds):
    # A process's peak starts at the size of its parent, so the parent must be a small one.
    subprocess.run([sys.executable, "-m", __name__, str(rounds)], check=True)


def first_embeddings(rounds):
    """A whole new process that loads a model which is on disk, and embeds two sentences."""
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "first.py")).write_text(FIRST_PROGRAM)
        launchers = {"torch": [], "rushlight": ["-m", "rushlight", "run"]}
        turns = [[seconds_and_megabytes(*each, script) for each in launchers.values()] for _ in range(rounds)]
    print()
    for name, runs in zip(launchers, zip(*turns, strict=True), strict=True):
        seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        print(f"a first embedding with {name}: {seconds:.1f} s, {megabytes:.0f} MB at the peak")


if __name__ == "__main__":
    first_embeddings(int(sys.argv[1]))
