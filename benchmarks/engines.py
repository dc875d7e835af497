"""A language model's prompt and decoding, beside llama.cpp and PyTorch, and beside the memory's limit.

A turn is a prompt of 128 tokens and then 32 more, one at a time. The last logits of all must agree.
Replayed, the decoding steps are compiled with `fullgraph=True`, and use a cache of fixed length.
"""

import logging
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks import decoder
from benchmarks.workers import Workers, serve

PROMPT, DECODED = 128, 32
BYTES = {"float32": 4, "bfloat16": 2, "int8": 1}

# PyTorch's int8 has one scale for a whole weight and one for a whole input.
LEAST_COSINE = {"rushlight": 0.99, "replayed": 0.99, "torch": 0.8}


def in_python(engine, precision, threads):
    torch = __import__("rushlight" if engine == "replayed" else engine)
    torch.set_num_threads(threads)
    warnings.simplefilter("ignore")  # PyTorch calls its quantization deprecated
    model, caches = decoder.build(torch, precision), []
    layers = [each for each in model.modules() if hasattr(each, "in_features")]
    rows = {width: torch.ones(1, width, dtype=model.cos.dtype) for width in (decoder.WIDTH, decoder.HIDDEN)}

    @torch.inference_mode()
    def feed(tokens):
        if len(tokens) > 1:
            caches[:] = ([] for _ in range(decoder.LAYERS))
        return model(tokens, caches).float().numpy()

    step, fed = torch.compile(model.step, fullgraph=True) if engine == "replayed" else None, [0]

    @torch.inference_mode()
    def feed_replayed(tokens):
        if len(tokens) > 1:
            logits, fed[0] = feed(tokens), len(tokens)
            model.make_static(caches)
            return logits
        fed[0] += 1
        return step(torch.tensor(tokens), torch.tensor([fed[0] - 1])).float().numpy()

    @torch.inference_mode()
    def multiply():
        for layer in layers:
            layer(rows[layer.in_features])

    return feed_replayed if step else feed, multiply


def in_llama_cpp(precision, threads):
    import llama_cpp as llama

    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama.llama_backend_init()
    with tempfile.TemporaryDirectory() as folder:
        decoder.write_gguf(path := Path(folder, "model.gguf"), precision)
        model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
    options = llama.llama_context_default_params()
    options.n_ctx, options.n_threads, options.n_threads_batch = decoder.CONTEXT, threads, threads
    context = llama.llama_init_from_model(model, options)

    def feed(tokens):
        if len(tokens) > 1:
            llama.llama_memory_clear(llama.llama_get_memory(context), False)
        given = (llama.llama_token * len(tokens))(*tokens)
        if llama.llama_decode(context, llama.llama_batch_get_one(given, len(tokens))):
            raise RuntimeError("llama.cpp could not decode")
        return np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (decoder.VOCABULARY,))

    return feed, None


def compete(feed, multiply):
    def seconds(function, *arguments):
        began = time.perf_counter()
        result = function(*arguments)
        return time.perf_counter() - began, result

    def answer(tokens):
        prompt, _ = seconds(feed, tokens[:PROMPT])
        decoding, logits = seconds(lambda: [feed([token]) for token in tokens[PROMPT:]][-1])
        products = multiply and min(seconds(multiply)[0] for _ in range(9))  # as the limit is measured
        return PROMPT / prompt, DECODED / decoding, products, logits[:4096].tolist()

    serve(answer)


def cosine(a, b):
    return np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


def measure(precision, threads, rounds):
    """For each engine, the turns' rates on the prompt and in decoding, and the seconds of its products alone."""
    engines, turns = ["llama.cpp", "torch", "rushlight", "replayed"], []
    with Workers(__name__, engines, threads, precision) as workers:
        for seed in range(1 + rounds):
            tokens = np.random.default_rng(seed).integers(0, decoder.VOCABULARY, PROMPT + DECODED).tolist()
            replies = dict(zip(engines, workers.ask_each(tokens), strict=True))
            for engine, least in LEAST_COSINE.items():
                if not (found := cosine(replies[engine][-1], replies["llama.cpp"][-1])) >= least:
                    raise RuntimeError(f"engines: the cosine of {engine}'s logits and llama.cpp's is {found:.3f}")
            turns.append(replies)
    return {engine: np.array([turn[engine][:3] for turn in turns[1:]], float) for engine in engines}


def report(rounds):
    """Also gives each engine's rate at each job."""
    import rushlight
    from benchmarks import limits

    threads = rushlight.get_num_threads()
    print(f"\ntokens a second as (prompt; decoding); threads: {threads}")
    titles = [
        "llama.cpp",
        "torch",
        "rushlight",
        "replayed",
        "/ llama.cpp",
        "replayed / it",
        "memory's limit",
        "products / limit",
    ]
    print(f"{'':10}" + "".join(f"{title:>18}" for title in titles), flush=True)
    rates = {}
    for precision, size in BYTES.items():
        found, bandwidth = measure(precision, threads, rounds), limits.bytes_read_per_second()
        limit = bandwidth / (size * decoder.WEIGHTS)
        cells = ["{:.0f}; {:.0f}".format(*np.median(each[:, :2], 0)) for each in found.values()]
        ratios = [np.median((found[ours] / found["llama.cpp"])[:, :2], 0) for ours in ("rushlight", "replayed")]
        cells += ["{:.2f}; {:.2f}".format(*each) for each in ratios]
        cells += [
            f"{limit:.0f} at {bandwidth / 1e9:.0f} GB/s",
            f"{1 / np.median(found['rushlight'][:, 2]) / limit:.2f}",
        ]
        print(f"{precision:10}" + "".join(f"{cell:>18}" for cell in cells), flush=True)
        for column, job in enumerate(("prompt", "decoding")):
            rates[f"{job}, {precision}"] = {name: np.median(each[:, column]) for name, each in found.items()}
    return rates


if __name__ == "__main__":
    engine, threads, precision = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    compete(*(in_llama_cpp(precision, threads) if engine == "llama.cpp" else in_python(engine, precision, threads)))
