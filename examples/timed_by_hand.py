"""One message between two tiles, with rows written by hand, and what a mistake of one cycle does to it."""

import numpy as np

import ipusim

ROW, SOURCE, DESTINATION = 0x4C000, 0x60000, 0x70000

# Tile 0 has the physical id 0. Its words must travel east to tile 4. They pass that tile's mux 33 cycles
# *before* they are sent, as each tile counts from its own release, and reach its memory 56 cycles after that.
# An instruction with the operand n lasts n + 1 cycles.
SENDER = """
    sync 3
    delay {wait} - 1
    send 3, {source} / 4, 1             // four words, eastward
    br $lr
"""
RECEIVER = """
    sync 3
    delayxpic 0, 0, 0                   // cycle 0: listen to physical tile 0
    delayxpic 3, 0, 0x640               // cycle 4: listen to nobody
    delaypic 51, 0, {destination} / 4   // cycle 56: aim the pointer, as the first word is stored
    delay 8
    br $lr
"""


def deliver(words, wait):
    chip = ipusim.Chip(ipusim.Target("ipu21", tiles=8))
    chip.tile(0).write(SOURCE, words)
    for tile, text in {0: SENDER, 4: RECEIVER}.items():
        row = text.format(wait=wait, source=SOURCE, destination=DESTINATION)
        chip.tile(tile).write(ROW, np.frombuffer(ipusim.assemble(row, mode="supervisor"), np.uint32))
    chip.call({0: ROW, 4: ROW})
    return chip.tile(4).read(DESTINATION, len(words), np.uint32)


words = np.array([11, 22, 33, 44], np.uint32)
for label, wait, expected in [
    ("on time", 33, words),
    ("a cycle early", 32, np.append(words[1:], 0)),
    ("a cycle late", 34, np.append(words[:-1], 0)),
]:
    received = deliver(words, wait)
    np.testing.assert_array_equal(received, expected)
    print(f"sent {label}: {received}")
