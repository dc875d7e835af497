"""The throughput of all-MiniLM-L6-v2 on sentences from Python's documentation, in float32 and in int8.

rushlight runs examples/embed_sentences.py on ragged batches. `transformers` on PyTorch, and ONNX Runtime, run
padded ones, which waste little once the sentences are sorted by length. A turn is one batch, timed from lists of
tokens to unit vectors, and no batch is seen twice.
"""

import os
import random
import re
import sys
import time
import warnings
from pydoc_data.topics import topics

import numpy as np

from benchmarks.workers import Workers, serve

MODEL, ONNX_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
BATCH = 32  # as in the sentence-transformers package

# How far the libraries' embeddings may differ in an element.
TOLERANCES = {"float32": 1e-4, "int8": 0.2}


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


def on_rushlight(threads, precision):
    import rushlight
    from examples.embed_sentences import load

    rushlight.set_num_threads(threads)
    _, encoder = load(MODEL, in_int8=precision == "int8")
    return lambda sentences: encoder(sentences).numpy()


def on_torch(threads, precision):
    import torch
    from transformers import BertModel, logging

    logging.set_verbosity_error()  # it would report the pooler's weights, which sentence embeddings do not use
    torch.set_num_threads(threads)
    model = BertModel.from_pretrained(MODEL, add_pooling_layer=False)
    if precision == "int8":
        warnings.simplefilter("ignore")  # PyTorch calls its quantization deprecated
        model = torch.ao.quantization.quantize_dynamic(model)

    @torch.inference_mode()
    def encode(sentences):
        inputs = pad(sentences)
        states = model(**{name: torch.from_numpy(each) for name, each in inputs.items()}).last_hidden_state
        return pool(states.numpy(), inputs["attention_mask"])

    return encode


def on_onnxruntime(threads, precision):
    import onnxruntime
    from huggingface_hub import hf_hub_download

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    path = hf_hub_download(ONNX_MODEL, "onnx/model_quantized.onnx" if precision == "int8" else "onnx/model.onnx")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def encode(sentences):
        inputs = pad(sentences)
        return pool(*session.run(["last_hidden_state"], inputs), inputs["attention_mask"])

    return encode


ENCODERS = {"torch": on_torch, "onnxruntime": on_onnxruntime, "rushlight": on_rushlight}


def in_batches(sentences):
    return [sentences[start : start + BATCH] for start in range(0, len(sentences), BATCH)]


def take_turns(workers, batch, precision):
    """Each library's time for a batch, and its embeddings, which must agree."""
    times, embeddings = zip(*workers.ask_each(batch), strict=True)
    difference = np.ptp(embeddings, axis=0).max()
    if not difference <= TOLERANCES[precision]:
        raise RuntimeError(f"sentences: the embeddings differ by {difference:.1e}")
    return times, np.array(embeddings)


def report(count):
    """Also gives each engine's rate in its better order."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import rushlight
    from examples.embed_sentences import load

    threads, (tokenizer, _) = rushlight.get_num_threads(), load(MODEL)
    everything = [tokenizer.encode(sentence).ids for sentence in real_sentences()]
    warm_up, sentences = everything[:BATCH], everything[BATCH : BATCH + count]
    tokens = sum(map(len, sentences))
    print(f"\n{len(sentences):,} sentences of {tokens:,} tokens in batches of {BATCH}; threads: {threads}")
    print("sentences a second, and the least cosine to PyTorch's embedding in float32")
    print(f"{'':16}" + "".join(f"{title:>20}" for title in ["padding", *ENCODERS]), flush=True)

    exact, best = {}, {}
    for precision in TOLERANCES:
        with Workers(__name__, ENCODERS, threads, precision) as workers:
            take_turns(workers, warm_up, precision)
            for order, listed in [("plain", sentences), ("sorted", sorted(sentences, key=len))]:
                batches = in_batches(listed)
                times, parts = zip(*(take_turns(workers, batch, precision) for batch in batches), strict=True)
                embeddings = np.concatenate(parts, axis=1)
                cosines = (embeddings * exact.setdefault(order, embeddings[0])).sum(-1).min(-1)
                padding = 1 - tokens / sum(len(batch) * max(map(len, batch)) for batch in batches)
                rates = len(sentences) / np.sum(times, axis=0)
                cells = "".join(f"{rate:9.0f} /s; {cosine:.4f}" for rate, cosine in zip(rates, cosines, strict=True))
                print(f"{precision:8}{order:8}{padding:20.0%}{cells}", flush=True)
                best[precision] = np.maximum(best.get(precision, 0), rates)
    return {f"embedding, {precision}": dict(zip(ENCODERS, rates, strict=True)) for precision, rates in best.items()}


def compete(encode):
    def answer(sentences):
        began = time.perf_counter()
        embeddings = encode(sentences)
        return time.perf_counter() - began, embeddings.tolist()

    serve(answer)


if __name__ == "__main__":
    compete(ENCODERS[sys.argv[1]](int(sys.argv[2]), sys.argv[3]))
