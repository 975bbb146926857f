"""examples/gpt2.py against PyTorch. Needs the extra `gpt2`, `torch` and `transformers`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import gpt2

MODEL, COUNT, CONTEXT = "distilbert/distilgpt2", 20, 128
PROMPTS = [
    "The capital of France is",
    "Once upon a time, in a village by the sea,",
    "def fibonacci(n):",
    "Scientists have discovered that",
    "Café culture in São Paulo",
]


def with_pytorch():
    """For each prompt: its tokens, the greedy ones after it, their logits, and the seconds of each."""
    import torch
    from transformers import AutoModelForCausalLM

    model, tokenizer = AutoModelForCausalLM.from_pretrained(MODEL), gpt2.load_tokenizer(MODEL)
    for text in PROMPTS:
        prompt = fed = tokenizer.encode(text).ids
        cache, logits, seconds = None, [], []
        for _ in range(COUNT):
            start = time.perf_counter()
            with torch.inference_mode():
                output = model(torch.tensor([fed]), past_key_values=cache, use_cache=True)
            seconds.append(time.perf_counter() - start)
            cache = output.past_key_values
            logits.append(output.logits[0, -1].numpy())
            fed = [int(logits[-1].argmax())]
        yield prompt, np.argmax(logits, 1).tolist(), np.array(logits), seconds[1:]


def first_token(folder):
    """Seconds for a whole process that makes one."""
    command = [
        sys.executable,
        gpt2.__file__,
        "--tokens=1",
        "--executable",
        folder / "gpt2.ipuexe",
        PROMPTS[0],
    ]
    start = time.perf_counter()
    environment = os.environ | {"IPUSIM_CACHE_DIR": str(folder / "cache")}
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


def rate(seconds):
    return (
        f"{1 / np.mean(seconds):.1f} tokens a second ({1 / np.max(seconds):.1f} to {1 / np.min(seconds):.1f})"
    )


def compare(dtype, references):
    """It is fed PyTorch's tokens, so that the logits stay comparable after a difference."""
    engine = gpt2.load(MODEL, np.dtype(dtype), CONTEXT)
    error, equal, seconds, cycles = 0, 0, [], []
    for prompt, tokens, logits, _ in references:
        start = None
        for place, (token, run) in enumerate(gpt2.generate(engine, prompt, COUNT)):
            if start:
                seconds.append(time.perf_counter() - start)
            cycles.append(run.cycles)
            equal += token == tokens[place]
            error = max(error, np.abs(engine.read("logits") - logits[place]).max())
            engine.write("token", tokens[place])
            start = time.perf_counter()
    total = COUNT * len(PROMPTS)
    assert equal == total or dtype != "float32"
    print(
        f"{dtype}: {equal} of {total} tokens equal; logits within {error:.2g}; {np.mean(cycles):,.0f} cycles"
    )
    print(f"  {rate(seconds)}")


if __name__ == "__main__":
    gpt2.model_file(MODEL, "model.safetensors")  # The download is not timed.
    with tempfile.TemporaryDirectory() as name:
        cold, saved = first_token(Path(name)), first_token(Path(name))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(
        f"first token: {cold:.1f} s from an empty cache, {saved:.1f} s from a saved executable; {peak:.2f} GB"
    )
    references = list(with_pytorch())
    print(f"PyTorch: {rate([each[-1] for each in references])}")
    for dtype in "float32", "float16":
        compare(dtype, references)
