"""Runs assembly text on a bare chip."""

import numpy as np

import ipusim

CODE, DATA, INTERLEAVED = 0x4C000, 0x60000, 0x80000
POLICIES = ("never", "always")


def on_workers(body, everyone=False):
    """A program that starts one worker or all six on `body`, with `$mvertex_base` at `DATA`."""
    launch = (
        f"setzi $m1, {DATA}\nrunall $m0, $m1, 0" if everyone else f"setzi $m1, {DATA - CODE}\nrun $m0, $m1, 0"
    )
    return f".supervisor\nsetzi $m0, work\n{launch}\nsync 2\nbr $lr\n.worker\nwork:\n{body}\nexitz $mzero\n"


def load(text, tiles=1, **options):
    chip = ipusim.Chip(ipusim.Target("ipu21", tiles=tiles), **options)
    code = ipusim.assemble(text, mode="supervisor")
    for tile in range(tiles):
        chip.tile(tile).write(CODE, code)
    return chip


def words(chip, count, tile=0, address=DATA):
    return chip.tile(tile).read(address, count, np.uint32).tolist()
