"""The spelling of names, strings and floating-point numbers."""

import re
import struct

from ipusim.compiler.backend.llvm.types import Type

_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")


def unescape(quoted: str) -> bytes:
    text = quoted[quoted.index('"') + 1 : -1].encode()
    return _ESCAPE.sub(lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), text)


def string(quoted: str) -> str:
    return unescape(quoted).decode(errors="replace")


def name_of(token: str) -> str:
    """The name in `@name` or `%"name"`. A leading \\01 only says that it is not to be mangled."""
    return string(token).removeprefix("\x01") if token[-1] == '"' else token[1:]


def float_bits(token: str, type: Type) -> int:
    if token.startswith(("0xH", "f0x")):
        return int(token[3:], 16)
    double = int(token, 16) if token.startswith("0x") else _pack("d", float(token))
    if type.bits == 64:
        return double
    fraction = 23 if type.bits == 32 else 10
    if double >> 52 & 0x7FF == 0x7FF:  # By hand, since the host would quieten a signalling NaN.
        return double >> 63 << type.bits - 1 | double >> 52 - fraction & (1 << type.bits - 1) - 1
    return _pack("f" if type.bits == 32 else "e", struct.unpack("<d", double.to_bytes(8, "little"))[0])


def _pack(format: str, number: float) -> int:
    return int.from_bytes(struct.pack("<" + format, number), "little")
