"""The throughput of all-MiniLM-L6-v2 on sentences from Python's documentation, in float32.

rushlight runs examples/embed_sentences.py on ragged batches. `transformers` on PyTorch, and ONNX Runtime, run
padded ones, which waste little once the sentences are sorted by length. A turn is one batch, timed from lists of
tokens to unit vectors, and no batch is seen twice.
"""

import os
import random
import re
import sys
import time
from pydoc_data.topics import topics

import numpy as np

from benchmarks.workers import Workers, serve

MODEL, ONNX_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
BATCH, TOLERANCE = 32, 1e-4  # the batch is that of the sentence-transformers package


def real_sentences():
    """All the distinct sentences of the prose, shuffled. Code, tables and headings are left out."""
    paragraphs = (" ".join(each.split()) for topic in topics.values() for each in topic.split("\n\n"))
    pieces = (piece for paragraph in paragraphs for piece in re.split(r"(?<=[.?!]) (?=[A-Z])", paragraph))
    found = sorted({piece for piece in pieces if re.fullmatch(r"[A-Z].* .*[.?!:]", piece)})
    random.Random(0).shuffle(found)
    return found


def pad(sentences):
    ids = np.zeros((len(sentences), max(map(len, sentences))), np.int64)
    mask = np.zeros_like(ids)
    for row, tokens in enumerate(sentences):
        ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def pool(states, mask):
    sums = np.einsum("bld,bl->bd", states, mask.astype(np.float32))  # not by BLAS, which has threads of its own
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def on_rushlight(threads):
    import rushlight
    from examples.embed_sentences import load

    rushlight.set_num_threads(threads)
    _, encoder = load(MODEL)
    return lambda sentences: encoder(sentences).numpy()


def on_torch(threads):
    import torch
    from transformers import BertModel, logging

    logging.set_verbosity_error()  # it would report the pooler's weights, which sentence embeddings do not use
    torch.set_num_threads(threads)
    model = BertModel.from_pretrained(MODEL, add_pooling_layer=False)

    @torch.inference_mode()
    def encode(sentences):
        inputs = pad(sentences)
        states = model(**{name: torch.from_numpy(each) for name, each in inputs.items()}).last_hidden_state
        return pool(states.numpy(), inputs["attention_mask"])

    return encode


def on_onnxruntime(threads):
    import onnxruntime
    from huggingface_hub import hf_hub_download

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    path = hf_hub_download(ONNX_MODEL, "onnx/model.onnx")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def encode(sentences):
        inputs = pad(sentences)
        return pool(*session.run(["last_hidden_state"], inputs), inputs["attention_mask"])

    return encode


ENCODERS = {"torch": on_torch, "onnxruntime": on_onnxruntime, "rushlight": on_rushlight}


def in_batches(sentences):
    return [sentences[start : start + BATCH] for start in range(0, len(sentences), BATCH)]


def take_turns(workers, batch):
    """Each library's time for a batch, and the greatest difference between their embeddings, which must agree."""
    times, embeddings = zip(*workers.ask_each(batch), strict=True)
    difference = np.ptp(embeddings, axis=0).max()
    if not difference <= TOLERANCE:
        raise RuntimeError(f"sentences: the embeddings differ by {difference:.1e}")
    return times, difference


def report(count):
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import rushlight
    from examples.embed_sentences import load

    threads, (tokenizer, _) = rushlight.get_num_threads(), load(MODEL)
    everything = [tokenizer.encode(sentence).ids for sentence in real_sentences()]
    warm_up, sentences = everything[:BATCH], everything[BATCH : BATCH + count]
    tokens = sum(map(len, sentences))
    print(f"\n{len(sentences):,} sentences of {tokens:,} tokens in batches of {BATCH}; threads: {threads}")
    print("sentences a second, and rushlight's time over each rival's")
    rivals = [library for library in ENCODERS if library != "rushlight"]
    titles = ["padding", *ENCODERS, *(f"/ {rival}" for rival in rivals), "difference"]
    print(f"{'':8}" + "".join(f"{title:>16}" for title in titles), flush=True)

    with Workers(__name__, ENCODERS, threads) as workers:
        take_turns(workers, warm_up)
        for order, batches in [("plain", in_batches(sentences)), ("sorted", in_batches(sorted(sentences, key=len)))]:
            times, differences = zip(*(take_turns(workers, batch) for batch in batches), strict=True)
            totals = dict(zip(ENCODERS, np.sum(times, axis=0), strict=True))
            padding = 1 - tokens / sum(len(batch) * max(map(len, batch)) for batch in batches)
            rates = "".join(f"{len(sentences) / total:13.0f} /s" for total in totals.values())
            ratios = "".join(f"{totals['rushlight'] / totals[rival]:16.2f}" for rival in rivals)
            print(f"{order:8}{padding:16.0%}{rates}{ratios}{max(differences):16.1e}", flush=True)


def compete(encode):
    def answer(sentences):
        began = time.perf_counter()
        embeddings = encode(sentences)
        return time.perf_counter() - began, embeddings.tolist()

    serve(answer)


if __name__ == "__main__":
    compete(ENCODERS[sys.argv[1]](int(sys.argv[2])))
