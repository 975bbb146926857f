"""What the random vertices and the graphs around them agree on. `vertex.hpp` declares the fields."""

INPUT_WORDS = 64
RESULT_ROWS = 16
DATA_WORDS = 1024
STATE_WORDS = {"inputs": 0, "data": 1, "mode": 2, "passes": 3}
GATES = 6  # The low bits of `mode`.
FAULT_BIT = 1 << GATES


def gate(rng):
    return 1 << rng.randrange(GATES)
