"""The memory map of a tile (osmarks/ipu-stack, `crates/ipu-target/src/memory.rs`)."""

BASE = 0x4C000
INTERLEAVED_BASE = 0x80000  # Region 0, below this, is the only executable memory.
END = 0xE8000
SIZE = END - BASE
BANK_SIZE = 0x4000
REGIONS = (range(BASE, INTERLEAVED_BASE), range(INTERLEAVED_BASE, END))

WORKER_SCRATCH = 64  # Bytes reserved upward from $mworker_base; the stack lies below it.
FETCH_AHEAD = 64  # Bytes past an instruction that the supervisor may fetch.
TILE_STRIDE = 1 << 20  # A chip address is `tile * TILE_STRIDE + address`.


def element(address: int) -> range:
    """The memory element of an address: a bank in region 0, an interleaved pair of banks in region 1."""
    size = BANK_SIZE if address < INTERLEAVED_BASE else 2 * BANK_SIZE
    start = address - address % size
    return range(start, start + size)
