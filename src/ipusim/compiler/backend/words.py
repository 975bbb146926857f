"""Arithmetic on 32-bit words, which are held as unsigned numbers."""

MASK = 0xFFFFFFFF


def signed(word: int) -> int:
    return (word & MASK ^ 1 << 31) - (1 << 31)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
