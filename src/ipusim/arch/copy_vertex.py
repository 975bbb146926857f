"""What the lowering knows of `device/built_in/copies.S`. Its tests hold these figures to the code."""

from enum import IntEnum


class Routine(IntEnum):
    """Each moves `count` units, whose items lie a step apart."""

    PAIRS = 0  # Of words.
    WORDS = 1
    GATHER_HALVES = 2  # Into whole words.
    GATHER_BYTES = 3
    MEND_HALVES = 4  # Each into a word whose other bytes stay.
    MEND_BYTES = 5
    SHARED = 6  # All six workers take a part of the job that follows.
    OWN = 7  # Each worker goes on to a list of its own.
    END = 8


UNIT_SLOTS = (2, 2, 4, 8, 12, 12)  # By routine.
JOB_SLOTS = 12
SHARING_SLOTS = 15
OWN_LIST_SLOTS = 14
FIXED_CYCLES = 109  # The launch, the start and the end.
LEAST_SHARED_UNITS = 30

CODE_BYTES = 556
LAUNCH_BYTES = 32  # With the end of the list.
JOB_BYTES = 24
SHARING_BYTES = 16
OWN_LISTS_BYTES = 48
