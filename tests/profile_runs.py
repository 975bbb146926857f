"""Profiles of programs that the page and the sums are tested on."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import program

ROOT = Path(__file__).parents[1]


@functools.cache
def leaky_library():
    source = re.search(r"```cpp\n(.*?)```", (ROOT / "docs/tuning.md").read_text(), re.DOTALL)[1]
    return ipusim.compile(source)


@functools.cache
def leaky(vertex):
    x = np.linspace(-1, 1, 4800).astype(np.float16)
    return leaky_library().run(vertex, {"x": x}, profile=True).profile


@functools.cache
def network():
    text, names = (ROOT / "examples/network.py").read_text(), {}
    exec(text.replace("Engine(graph, forward)", "Engine(graph, forward, profile=True)"), names)
    return names["run"].profile


def scaling(target, busy):
    """Each of the tiles `busy` scales its row."""
    graph = ipusim.Graph(target)
    graph.add_codelets(ROOT / "tests/profile/vertices.cpp")
    x, y = (graph.add_variable(np.float32, (len(busy), 48), name) for name in "xy")
    step = graph.add_compute_set("scale")
    for row, tile in enumerate(busy):
        graph.set_tile_mapping(x[row], tile)
        graph.set_tile_mapping(y[row], tile)
        for part in range(0, 48, 8):
            graph.add_vertex(
                step, "Scale", {"in": x[row, part : part + 8], "out": y[row, part : part + 8]}, tile=tile
            )
    return graph, x, y, program.Execute(step)


@functools.cache
def long_loop():
    """All but the last tile work, in more passes than the timeline has room for."""
    graph, _, _, step = scaling(ipusim.Target(tiles=256), range(255))
    return ipusim.Engine(graph, program.Repeat(400, step), profile=True).run().profile


@functools.cache
def two_chips():
    graph, x, y, step = scaling(ipusim.Target(tiles=8, ipus=2), range(16))
    swap = program.Copy(ipusim.concat([y[8:], y[:8]]), x)
    return ipusim.Engine(graph, program.Repeat(50, program.Sequence(step, swap)), profile=True).run().profile


@functools.cache
def many_steps():
    """Seventy compute sets and 230 variables, on one tile."""
    graph, x, y, first = scaling(ipusim.Target(tiles=1), [0])
    for number in range(230):
        graph.set_tile_mapping(graph.add_variable(np.float32, 230 - number, f"v{number}"), 0)
    steps = [graph.add_compute_set("again") for _ in range(70)]
    for step in steps:
        graph.add_vertex(step, "Scale", {"in": x[0], "out": y[0]}, tile=0)
    return (
        ipusim.Engine(graph, program.Sequence(first, *map(program.Execute, steps)), profile=True)
        .run()
        .profile
    )


@functools.cache
def overfull():
    """Tiles 1, 4 and 6 hold too much while `middle` runs. `early` is dead by then."""
    graph = ipusim.Graph(ipusim.Target(tiles=8), reuse_memory=True)
    graph.add_codelets(ROOT / "tests/profile/vertices.cpp")
    first, middle = graph.add_compute_set("first"), graph.add_compute_set("middle")
    for tile in range(8):
        size = 80_000 + 1000 * tile if tile in (1, 4, 6) else 1000
        early, wide, wider = (
            graph.add_variable(np.float32, size, f"{name}{tile}") for name in ("early", "wide", "wider")
        )
        for tensor in early, wide, wider:
            graph.set_tile_mapping(tensor, tile)
        graph.add_vertex(first, "Scale", {"in": np.ones(4, np.float32), "out": early}, tile=tile)
        for out in wide, wider:
            graph.add_vertex(middle, "Scale", {"in": np.ones(4, np.float32), "out": out}, tile=tile)
    with pytest.raises(ipusim.GraphError) as caught:
        ipusim.Engine(graph, program.Sequence(program.Execute(first), program.Execute(middle)))
    return caught.value.profile
