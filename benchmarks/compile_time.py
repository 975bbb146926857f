"""How the time to compile a loop grows with the branches in its body, from an empty cache.

python benchmarks/compile_time.py
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from measure import seconds

import ipusim
from ipusim import compiler

FEW, MANY = 200, 2000
ROUNDS = 3
SHAPES = {
    "if": ("{}", "if (x[{n}] > key) v{to} = v{to} * 3 + (v{source} ^ {constant}u), o[{n}] = v{to};"),
    "switch": ("switch (key) {{ {} }}", "case {n}: v{to} = v{to} * 3 + (v{source} ^ {constant}u); break;"),
}
VARIABLES = (2, 40)  # The chip has 11 registers for them.


def branches(count, variables):
    rng = np.random.default_rng(count)
    return [
        {"n": n, "to": n % variables, "source": rng.integers(variables), "constant": rng.integers(1 << 32)}
        for n in range(count)
    ]


def source(shape, count, variables):
    frame, branch = SHAPES[shape]
    body = frame.format("\n".join(branch.format(**each) for each in branches(count, variables)))
    return f"""
        #include <poplar/Vertex.hpp>
        using namespace poplar;
        struct Loop : Vertex {{
          Input<Vector<unsigned>> keys, x; Output<Vector<unsigned>> o; InOut<Vector<unsigned>> v;
          void compute() {{
            {" ".join(f"unsigned v{i} = v[{i}];" for i in range(variables))}
            for (unsigned key : keys) {{ {body} }}
            {" ".join(f"v[{i}] = v{i};" for i in range(variables))}
          }}
        }};"""


def check(library, shape, count, variables):
    keys, x = (np.random.default_rng(size).integers(count, size=size) for size in (50, count))
    v, taken = list(range(variables)), branches(count, variables)
    found = library.run("Loop", {"keys": keys, "x": x, "o": np.zeros(count), "v": v})["v"]
    for key in keys:
        for n, to, other, constant in (each.values() for each in taken):
            if x[n] > key if shape == "if" else n == key:
                v[to] = (v[to] * 3 + (v[other] ^ int(constant))) % 2**32
    assert found.tolist() == v, f"{count} of `{shape}` gave a wrong answer"


def compile_seconds(shape, count, variables):
    """From the source to an object. Functions are lowered on demand, so `compile` alone would not do."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["IPUSIM_CACHE_DIR"] = folder
        path, output = Path(folder, "loop.cpp"), Path(folder, "loop.o")
        path.write_text(source(shape, count, variables))
        taken = seconds(lambda: output.write_bytes(compiler.compile_to_object([path])), 1)
        check(ipusim.compile(output), shape, count, variables)
    return taken


if __name__ == "__main__":
    for shape in SHAPES:
        for variables in VARIABLES:
            rounds = [
                [compile_seconds(shape, count, variables) for count in (FEW, MANY)] for _ in range(ROUNDS)
            ]
            few, many = np.transpose(rounds)
            print(
                f"`{shape}`, {variables} variables: {FEW} branches in {few.min():.2f} s,",
                f"{MANY} in {many.min():.2f} s, {many.min() / few.min():.1f} times as long",
                f"({min(many / few):.1f} to {max(many / few):.1f})",
                flush=True,
            )
