"""Loops that are checked beforehand give the findings that the interpreter gives."""

import os
import random

import numpy as np
import pytest
from compiler.sources import write

import ipusim

SEEDS = range(int(os.environ.get("IPUSIM_SEEDS", "10")))
SIZE = 600


def loop(choose):
    type = choose(["float", "unsigned", "float2"])
    stride = choose(["1", "1", "2", "6"])
    source = choose(["in", "in", "both", "local", "out"])
    target = choose(["out", "both", "local"])
    value = choose(["x[i * S] * 3", "x[i * S] + y[i * S]", "x[last - i * S] + 1", "x[0] + x[i * S]"])
    if type == "unsigned":
        value = choose([value, "(unsigned)&in[0] + x[i * S]", "sum += x[i * S]"])
    return f"""{{
      const unsigned S = {stride}, length = share * 4 / sizeof({type}), last = length - 1;
      auto *x = ({type} *)&{source}[{"0" if source == "local" else "first"}];
      auto *y = ({type} *)&{target}[{"0" if target == "local" else "first"}];
      const rptsize_t n = length / S + {choose([0, 0, 0, 0, 0, 1, 3, -9])};
      for (unsigned i = 0; i < n; ++i) y[i * S] = {value};
    }}"""


def source_of(seed):
    choose = random.Random(seed).choice
    loops = "\n".join(loop(choose) for _ in range(3))
    return f"""
    template <class T> using Aligned = Vector<T, VectorLayout::SPAN, 8>;
    struct V : MultiVertex {{
      Input<Aligned<float>> in; InOut<Aligned<float>> both; Output<Aligned<float>> out;
      unsigned share, workers, rounds;
      void compute(unsigned id) {{
        alignas(8) float local[{SIZE // 6}];
        unsigned sum = 0, first = id * share;
        for (unsigned round = 0; id < workers && round < rounds; ++round) {{
          {loops}
          asm volatile("" : : "r"(local) : "memory");
        }}
      }}
    }};"""


def outcome(library, fields, policy):
    try:
        run = library.run("V", fields, sanitize=ipusim.Sanitizer(collect=True), translate=policy)
    except ipusim.TileFault as fault:  # It has gone on past a finding, and wrecked its stack.
        return str(fault)
    return [*map(str, run.findings), run.cycles, run["both"].tobytes()]


@pytest.mark.parametrize("seed", SEEDS)
def test_findings_do_not_depend_on_translation(tmp_path, seed):
    library = ipusim.compile(write(tmp_path, source_of(seed)), flags=["-w"])
    data = np.random.default_rng(seed).integers(1, 9, SIZE).astype(np.float32)
    for workers, rounds in (1, 1), (6, 1), (6, 40):  # The last is too long for one window.
        fields = {
            "in": data,
            "both": data,
            "out": data,
            "share": SIZE // 6,
            "workers": workers,
            "rounds": rounds,
        }
        assert outcome(library, fields, "never") == outcome(library, fields, "always")
