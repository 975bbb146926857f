"""The example's model, on small random weights, against the same model in NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import ipusim

CONFIG = {"n_embd": 48, "n_head": 3, "n_layer": 2, "vocab_size": 301, "layer_norm_epsilon": 1e-5}
CONTEXT = 12


def random_weights():
    width = CONFIG["n_embd"]
    shapes = {"wte.weight": (CONFIG["vocab_size"], width), "wpe.weight": (20, width)}
    layers = {"ln_f": (width,)}
    for layer in range(CONFIG["n_layer"]):
        layers |= {f"h.{layer}.{name}": (width,) for name in ("ln_1", "ln_2")}
        sizes = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
        layers |= {f"h.{layer}.{name}": (a * width, b * width) for name, (a, b) in sizes.items()}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.2 if len(shape) > 1 else 0.7, shape) for name, shape in shapes.items()}


def logits_after(tokens, weights):
    """With no cache: every token at once."""

    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(tokens)
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][:count]
    for layer in (f"h.{number}" for number in range(CONFIG["n_layer"])):
        parts = linear(f"{layer}.attn.c_attn", norm(f"{layer}.ln_1", x))
        query, key, value = parts.reshape(count, 3, CONFIG["n_head"], -1).transpose(1, 2, 0, 3)
        powers = np.tril(np.exp(query @ key.transpose(0, 2, 1) / np.sqrt(key.shape[-1])))
        mixed = powers / powers.sum(-1, keepdims=True) @ value
        x = x + linear(f"{layer}.attn.c_proj", mixed.transpose(1, 0, 2).reshape(count, -1))
        hidden = linear(f"{layer}.mlp.c_fc", norm(f"{layer}.ln_2", x))
        hidden *= (1 + np.tanh(np.sqrt(2 / np.pi) * (hidden + 0.044715 * hidden**3))) / 2
        x = x + linear(f"{layer}.mlp.c_proj", hidden)
    return norm("ln_f", x)[-1] @ weights["wte.weight"].T


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float16, 0.03)])
def test_generation_matches_numpy(dtype, tolerance, tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "gpt2.py"))
    weights, path = random_weights(), tmp_path / "gpt2.ipuexe"
    example["compile_network"](CONFIG, np.dtype(dtype), CONTEXT, ipusim.Target("ipu2", 16)).save(path)
    engine = ipusim.Engine(ipusim.Executable.load(path), sanitize=dtype is np.float16)
    example["write_weights"](engine, weights.items(), CONTEXT)
    for prompt in [5, 300, 17, 0], [9]:
        tokens = list(prompt)
        for token, _ in example["generate"](engine, prompt, 8):
            logits = engine.read("logits")
            np.testing.assert_allclose(logits, logits_after(tokens, weights), atol=tolerance)
            assert token == logits.argmax()
            tokens.append(token)
        assert len(tokens) == len(prompt) + 8
