"""What the copies that a graph implies cost, in tile cycles. All are estimates.

Grades as in `timing`. "stack" is the cost model of osmarks/ipu-stack, `crates/ipu-codegen/src/cost.rs`.
"""

# Between tiles of one chip. A tile sends and receives at once, and a multicast is sent once.
EXCHANGE_BYTES_PER_CYCLE = 4  # EST stack.
EXCHANGE_LATENCY = 150  # INF: with the barrier, the 300 cycles that a look-up across tiles is said to take.
MESSAGE = 2  # INF: one instruction to choose the sender, and one to set the pointer.

# Within a tile, by six workers.
LOCAL_BYTES_PER_CYCLE = 8  # EST stack.
LOCAL_START = 288  # EST stack, measured on a C600.
LOCAL_PIECE = 2  # INF: a load and a store for each piece that is not next to the last.

# Between chips.
LINK_BYTES_PER_CYCLE = 48  # INF: 64 GB/s into and out of each chip, at 1.33 GHz.
LINK_LATENCY = 1000  # INF: under a microsecond.
GLOBAL_BARRIER = 600  # EST stack, from Poplar's figure for a global sync.

# To and from the host.
HOST_BYTES_PER_CYCLE = 6  # INF: 8 GB/s for each chip, at 1.33 GHz.
HOST_LATENCY = 5000  # INF: a few microseconds.
