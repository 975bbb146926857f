"""DWARF's integers of variable length."""


def encode(value: int, signed: bool = False) -> bytes:
    shifts = range(0, max(max(value, ~value).bit_length() + signed, 1), 7)
    return bytes([value >> shift & 0x7F | (shift != shifts[-1]) << 7 for shift in shifts])
