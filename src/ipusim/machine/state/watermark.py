"""Keeps translations true when memory changes.

All translations in use on a tile lie below `TILE.code_end`. Translated code leaves a store below it to the
interpreter. Any such write starts a new epoch, in which each translation is compared with memory before use.
"""

from ipusim.arch import memory
from ipusim.machine.host.ir import Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state.records import STORE_SIZES


def move(tile: Record, code_end: Value) -> None:
    tile["code_end"] = code_end
    for index, size in enumerate(STORE_SIZES):
        tile["store_limits", index] = (memory.END - code_end) // size


def note_write(tile: Record, address: Value) -> None:
    with tile.b.when(address.lt(tile["code_end"]), likely=False):
        tile["epoch"] += 1
        move(tile, address.like(memory.BASE))
