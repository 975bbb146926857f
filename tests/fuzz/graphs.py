"""Random libraries of vertices, and random graphs of several tiles and steps made from them."""

import itertools
import random
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import ipusim
from fuzz import assembly_vertices, cpp_vertices
from fuzz.fields import DATA_WORDS, FAULT_BIT, INPUT_WORDS, RESULT_ROWS, gate
from ipusim import program
from ipusim.arch import memory

HERE = Path(__file__).parent
LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
KINDS = ("Vertex", "MultiVertex", "SupervisorVertex")
PAIRS = range(len(KINDS))  # Each is a vertex in C++ and one in assembly.


def random_library(seed, folder):
    """Consecutive seeds go through the optimisation levels."""
    rng = random.Random(seed)
    cpp = ['#include "vertex.hpp"\n']
    assembly = ["#include <poplar/StackSizeDefs.hpp>\n"]
    for index, (compiled, written) in enumerate(zip(KINDS, rng.sample(KINDS, len(KINDS)), strict=True)):
        cpp.append(cpp_vertices.source(rng, f"Compiled{index}", compiled))
        cpp.append(assembly_vertices.declaration(f"Written{index}", written))
        assembly.append(assembly_vertices.source(rng, f"Written{index}", written))
    paths = [folder / "vertices.cpp", folder / "vertices.S"]
    for path, parts in zip(paths, (cpp, assembly), strict=True):
        path.write_text("".join(parts))
    flags = [LEVELS[seed % len(LEVELS)], "-w", f"-I{HERE}", f"-I{HERE.parent / 'programs'}"]
    flags += [f"-DINPUT_WORDS={INPUT_WORDS}", f"-DRESULT_ROWS={RESULT_ROWS}"]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*both halves")
        return ipusim.compile(*paths, flags=flags)


@dataclass
class Case:
    graph: ipusim.Graph
    program: program.Program
    options: dict
    modes: ipusim.Tensor
    schedule: list  # For each run, the mode of each tile.
    max_cycles: int


def _words(rng, count):
    """Ordinary halves and floats keep translated code on its fast paths, and other bits send it off them."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    style = rng.choice([np.float16, np.float16, np.float32, np.float32, None])
    if style is None:
        return numbers.integers(0, 2**32, count, np.uint32)
    return numbers.normal(size=count * 4 // np.dtype(style).itemsize).astype(style).view(np.uint32)


def _variable(rng, graph, count, tile):
    variable = graph.add_variable(np.uint32, (count,), "words")
    graph.set_tile_mapping(variable, tile)
    graph.set_initial_value(variable, _words(rng, count))
    return variable


def _options(rng):
    options = {"seed": rng.randrange(100), "threads": rng.choice([1, 1, 3]), "stack_size": 2048}
    # Code with probes in it takes many times as long to translate.
    if rng.random() < 0.02:
        # These vertices race all the time, and the search for an excuse is slow and no part of translation.
        options["sanitize"] = ipusim.Sanitizer(collect=rng.random() < 0.8, strict=rng.random() < 0.5)
    if rng.random() < 0.02:
        options["profile"] = True
    if rng.random() < 0.1:
        behaviours = rng.sample(["invalid", "divide", "overflow", "stochastic", "nanoo"], rng.randint(1, 2))
        options["floating_point"] = ipusim.FloatingPoint(**dict.fromkeys(behaviours, True))
    return options


def _schedule(rng, tiles):
    """Gates open after the code around them has been translated, and a fault may come last."""
    modes = [rng.choice([0, 0, gate(rng)])] * tiles
    runs = []
    for _ in range(rng.randint(2, 3)):
        runs.append(modes)
        opened = gate(rng) | gate(rng)
        modes = [mode ^ opened if rng.random() < 0.7 else mode for mode in modes]
    if rng.random() < 0.2:
        runs.append([mode | rng.choice([0, FAULT_BIT, FAULT_BIT]) for mode in modes])
    return runs


def random_case(rng, library, pair):
    """Graphs of the same `pair` have their code at the same addresses, and share translations."""
    target = ipusim.Target("ipu21", tiles=rng.randint(2, 6), ipus=rng.choice([1] * 9 + [2]))
    tiles = range(target.num_tiles)
    graph = ipusim.Graph(target)
    graph.add_codelets(library)
    modes = graph.add_variable(np.uint32, (len(tiles),), "modes")
    graph.set_tile_mapping(modes, np.array(tiles))
    if rng.random() < 0.15:
        # With the bottom of memory taken, each tile links its own code, so different code shares addresses.
        for tile in tiles:
            graph.place(_variable(rng, graph, 4, tile), within=range(memory.BASE, memory.BASE + 16))

    classes = itertools.cycle([f"Compiled{pair}", f"Written{pair}"])
    sources = [_variable(rng, graph, INPUT_WORDS, rng.choice(tiles))]
    body = program.Sequence()
    for step in range(rng.randint(1, 3)):
        compute_set = graph.add_compute_set(f"step {step}")
        written = []
        for tile in rng.sample(tiles, rng.randint(2, len(tiles))):
            for _ in range(rng.choice([1, 1, 1, 2, 4])):
                data = _variable(rng, graph, DATA_WORDS, tile)
                fields = {"inputs": rng.choice(sources), "data": data, "mode": modes[tile]}
                fields["passes"] = rng.choice([1, 1, 2, 5, 12])
                graph.add_vertex(compute_set, next(classes), fields, tile=tile)
                written.append(data[DATA_WORDS // 2 :][:INPUT_WORDS])
        sources += written
        body.add(program.Repeat(rng.choice([1, 1, 3]), program.Execute(compute_set)))
        if rng.random() < 0.2:
            body.add(program.Copy(rng.choice(written), sources[0]))
    whole = program.Repeat(rng.randint(2, 6), body)
    max_cycles = rng.randrange(20_000, 400_000) if rng.random() < 0.05 else 30_000_000
    return Case(graph, whole, _options(rng), modes, _schedule(rng, len(tiles)), max_cycles)
