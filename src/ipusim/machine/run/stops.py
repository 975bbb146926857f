"""What the host makes of a tile that native code has given up."""

import numpy as np

from ipusim.errors import TileFault
from ipusim.isa import decode
from ipusim.machine.state.codes import Status, Variant
from ipusim.machine.state.faults import FAULTS
from ipusim.machine.state.records import SUPERVISOR
from ipusim.machine.state.storage import Storage
from ipusim.machine.state.tile import Context, Tile


def stopped_context(storage: Storage, tile: int) -> Context:
    """The context that was running, or else the one that is furthest behind."""
    index = int(storage.tiles["current"][tile]) - 1
    if index < 0:
        contexts = storage.contexts[tile]
        running = np.flatnonzero(contexts["status"] == Status.RUNNING)
        index = int(running[contexts["clock"][running].argmin()]) if running.size else SUPERVISOR
    return Tile(storage, tile).context(None if index == SUPERVISOR else index)


def fault_of(storage: Storage, arch: str, tile: int) -> TileFault:
    record = storage.tiles[tile]
    fault = FAULTS[record["fault"]]
    address = int(record["fault_address"])
    word = int(record["word"])
    context = stopped_context(storage, tile)
    mode = Variant(context.record["variant"]).mode
    instruction = decode(word, arch, mode)
    name = instruction.form.mnemonic if instruction else "an instruction"
    detail = fault.message.format(instruction=name, address=address, word=word, mode=mode, arch=arch)
    shown_address = address if fault.has_address else None
    return TileFault(fault.kind, detail, tile, context.worker, context.pc, shown_address)
