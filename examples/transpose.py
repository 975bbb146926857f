"""Transpose a matrix across tiles with planned exchange rows: on a bare chip, then inside a graph.

Tile i holds row i, as one block of words for each tile. Block j goes to place i on tile j.
"""

from itertools import permutations

import numpy as np

import ipusim
from ipusim import exchange, program

TILES, WORDS = 32, 16
BLOCK_BYTES = 4 * WORDS

target = ipusim.Target("ipu21", tiles=TILES)
matrix = np.random.default_rng(0).standard_normal((TILES, TILES, WORDS), np.float32)


def all_to_all(source, destination):
    return [
        exchange.Message(i, j, source + j * BLOCK_BYTES, destination + i * BLOCK_BYTES, WORDS)
        for i, j in permutations(range(TILES), 2)
    ]


# On a bare chip the addresses are ours to choose.
SOURCE, DESTINATION = 0x60000, 0x80000
chip = ipusim.Chip(target)
for tile in range(TILES):
    chip.tile(tile).write(SOURCE, matrix[tile])
    chip.tile(tile).write(DESTINATION + tile * BLOCK_BYTES, matrix[tile, tile])  # The diagonal stays.
plan = exchange.plan(all_to_all(SOURCE, DESTINATION))
chip.call(plan.load(chip))
result = [chip.tile(tile).read(DESTINATION, TILES * WORDS, np.float32) for tile in range(TILES)]
np.testing.assert_array_equal(np.reshape(result, matrix.shape), matrix.transpose(1, 0, 2))
print(f"bare chip: {(TILES - 1) * WORDS} words into each of {TILES} tiles in {plan.cycles} cycles")

# In a graph they count from the start of each tile's part of two tensors.
graph = ipusim.Graph(target)
before = graph.add_variable(np.float32, matrix.shape, "before")
for tile in range(TILES):
    graph.set_tile_mapping(before[tile], tile)
after = graph.clone(before, "after")
step = exchange.plan(all_to_all(0, 0), relative=True).add_to(graph, before, after)
diagonals = [ipusim.concat([tensor[tile, tile] for tile in range(TILES)]) for tensor in (before, after)]
engine = ipusim.Engine(graph, program.Sequence(program.Copy(*diagonals), program.Execute(step)))
engine.write(before, matrix)
run = engine.run()
np.testing.assert_array_equal(engine.read(after), matrix.transpose(1, 0, 2))
print(f"graph: the same in {run.cycles} cycles, with its barriers; both equal to NumPy")
