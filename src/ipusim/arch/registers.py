"""The registers of a context, and those to which the chip or the calling convention gives a purpose."""

Register = tuple[str, int]  # The file, "m" or "a", and the number.

FILE_SIZE = 16
WRITABLE = {"m": 12, "a": 8}  # Higher registers ignore writes.
ZEROS = frozenset({("m", 15), ("a", 14), ("a", 15)})  # $mzero and $azeros

# In the main file.
FRAME_POINTER = 9
LINK_REGISTER = 10
STACK_POINTER = 11
WORKER_BASE = 12
VERTEX_BASE = 13
