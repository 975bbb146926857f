"""Generate text with GPT-2 on one simulated chip. Needs `pip install "ipusim[gpt2]"`.

    python examples/gpt2.py "The capital of France is"

The host writes the weights and the prompt, and reads tokens. All arithmetic is machine code on the tiles.
"""

import argparse
import json
import statistics
from pathlib import Path

import numpy as np

import ipusim
from ipusim import ops, program

CLOCK_HZ = 1.85e9  # Of a Bow IPU.
ABSORB, PREDICT, RESTART = range(3)  # The programs.


class Network:
    """The graph for one token. Weights are tensors that the host writes, under Hugging Face's names."""

    def __init__(self, config, dtype, context, target):
        self.graph = graph = ipusim.Graph(target, reuse_memory=True)
        self.config, self.dtype, self.context = config, dtype, context
        self.width, self.heads = config["n_embd"], config["n_head"]
        self.body, head, self.restart = program.Sequence(), program.Sequence(), program.Sequence()
        token, self.position = self.state("token", np.int32, 1), self.state("position", np.int32, 1)
        graph.create_host_write("token", token)
        ops.fill(graph, self.position, 0, self.restart)

        # One table both embeds a token and scores the next.
        words = ops.create_weights(graph, dtype, (self.width, config["vocab_size"]), rows=1, name="wte")
        graph.create_host_write("wte.weight", words.T)
        places = self.parameter("wpe.weight", context, self.width)
        word = ops.take(graph, words.T, token, self.body, name="word")
        x = ops.add(graph, word, ops.take(graph, places, self.position, self.body, name="place"), self.body)
        for layer in range(config["n_layer"]):
            x = self.block(f"h.{layer}", x)
        ops.add(graph, self.position, 1, self.body, out=self.position)

        logits = ops.matmul(graph, self.norm("ln_f", x, head), words, head, name="logits")
        ops.argmax(graph, logits, head, out=token)
        graph.create_host_read("logits", logits[0])
        graph.create_host_read("next", token)
        absorb = graph.add_function(self.body)
        self.programs = [program.Call(absorb), program.Sequence(program.Call(absorb), head), self.restart]

    def state(self, name, dtype, *shape):
        tensor = self.graph.add_variable(dtype, shape, name)
        self.graph.map_linearly(tensor, grain_size=shape[-1] if len(shape) > 1 else 16)
        return tensor

    def parameter(self, name, *shape):
        tensor = self.state(name, self.dtype, *shape)
        self.graph.create_host_write(name, tensor)
        return tensor

    def norm(self, name, x, prog):
        weight, bias = (self.parameter(f"{name}.{each}", self.width) for each in ("weight", "bias"))
        return ops.layer_norm(self.graph, x, weight, bias, prog, self.config["layer_norm_epsilon"], name=name)

    def linear(self, name, x, outputs):
        weights = ops.create_weights(self.graph, self.dtype, (x.shape[1], outputs), rows=1, name=name)
        self.graph.create_host_write(f"{name}.weight", weights)
        product = ops.matmul(self.graph, x, weights, self.body, name=name)
        bias = self.parameter(f"{name}.bias", outputs)
        return ops.add(self.graph, product, bias, self.body, name=f"{name}.bias")

    def cache(self, name, shape, newest, axis):
        """It stays on the chip from token to token."""
        cache = ops.create_weights(self.graph, self.dtype, shape, rows=1, name=name)
        ops.fill(self.graph, cache, 0, self.restart)
        return ops.dynamic_update(self.graph, cache, newest, self.position, self.body, axis, name=name)

    def attention(self, name, x):
        graph, prog, size = self.graph, self.body, self.width // self.heads
        query, key, value = self.linear(f"{name}.c_attn", x, 3 * self.width).reshape(3, self.heads, 1, size)
        keys = self.cache(f"{name}.keys", (self.heads, size, self.context), key.transpose(0, 2, 1), 2)
        values = self.cache(f"{name}.values", (self.heads, self.context, size), value, 1)
        scores = ops.matmul(graph, query, keys, prog, name=f"{name}.scores")
        places = graph.add_constant(np.arange(self.context, dtype=np.int32), "places")
        scores = ops.map(
            graph,
            lambda score, place, now: np.where(place <= now, score * size**-0.5, -np.inf),
            [scores, places, self.position],
            prog,
            name=f"{name}.mask",
        )
        mixed = ops.matmul(graph, ops.softmax(graph, scores, prog), values, prog, name=f"{name}.mix")
        return self.linear(f"{name}.c_proj", mixed.reshape(1, self.width), self.width)

    def block(self, name, x):
        graph, prog = self.graph, self.body
        x = ops.add(graph, x, self.attention(f"{name}.attn", self.norm(f"{name}.ln_1", x, prog)), prog)
        inner = self.config.get("n_inner") or 4 * self.width
        hidden = self.linear(f"{name}.mlp.c_fc", self.norm(f"{name}.ln_2", x, prog), inner)
        hidden = ops.gelu(graph, hidden, prog, "tanh")
        return ops.add(graph, x, self.linear(f"{name}.mlp.c_proj", hidden, self.width), prog)


def compile_network(config, dtype, context, target):
    network = Network(config, dtype, context, target)
    return ipusim.compile_graph(network.graph, network.programs)


def write_weights(engine, weights, context):
    for key, values in weights:
        name = key.removeprefix("transformer.")
        # Checkpoints may also hold the causal masks, and the table again.
        if not name.endswith((".attn.bias", ".attn.masked_bias", "lm_head.weight")):
            engine.write(name, values[:context] if name == "wpe.weight" else values)


def generate(engine, prompt, count):
    """Each likeliest token, with the run that found it."""
    engine.run(RESTART)
    for token in prompt[:-1]:
        engine.write("token", token)
        engine.run(ABSORB)
    engine.write("token", prompt[-1])
    for _ in range(count):
        run = engine.run(PREDICT)
        yield int(engine.read("next")[0]), run


def model_file(model, name):
    from huggingface_hub import hf_hub_download

    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


def load(model, dtype, context, saved=None):
    """An engine that holds the weights."""
    from safetensors import safe_open

    if saved and saved.exists():
        executable = ipusim.Executable.load(saved)
    else:
        config = json.loads(model_file(model, "config.json").read_bytes())
        if config.get("model_type") != "gpt2" or context > config["n_positions"]:
            raise SystemExit(f"{model} is not a GPT-2 with a context of {context} tokens")
        executable = compile_network(config, dtype, context, ipusim.Target("ipu2"))
        if saved:
            executable.save(saved)
    engine = ipusim.Engine(executable)
    with safe_open(model_file(model, "model.safetensors"), "numpy") as file:
        write_weights(engine, ((key, file.get_tensor(key)) for key in file.offset_keys()), context)
    return engine


def load_tokenizer(model):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # New in version 1.


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="The best way to learn a new language is")
    parser.add_argument(
        "--model", default="distilbert/distilgpt2", help="a name on Hugging Face, or a folder"
    )
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--dtype", choices=["float32", "float16"], default="float32")
    parser.add_argument("--context", type=int, default=128, help="the most tokens, with the prompt's")
    parser.add_argument(
        "--executable", type=Path, help="saved if it is missing; else it fixes type and context"
    )
    options = parser.parse_args()

    tokenizer = load_tokenizer(options.model)
    prompt = tokenizer.encode(options.prompt).ids
    if not prompt or not 0 < options.tokens <= options.context - len(prompt):
        parser.error(f"{len(prompt)} tokens and {options.tokens} more must be at least 1, and fit --context")
    engine = load(options.model, np.dtype(options.dtype), options.context, options.executable)

    print(options.prompt, end="", flush=True)
    tokens, runs, shown = [], [], 0
    for token, run in generate(engine, prompt, options.tokens):
        tokens.append(token)
        runs.append(run)
        text = tokenizer.decode(tokens).rstrip("\N{REPLACEMENT CHARACTER}")  # A character may span tokens.
        print(text[shown:], end="", flush=True)
        shown = len(text)
    print("\n\nSimulated cycles for each token:", ", ".join(f"{run.cycles:,}" for run in runs))
    rate = CLOCK_HZ / statistics.mean(run.cycles for run in runs)
    print(f"Simulated rate of a real chip at {CLOCK_HZ / 1e9} GHz: {rate:,.0f} tokens a second")


if __name__ == "__main__":
    main()
