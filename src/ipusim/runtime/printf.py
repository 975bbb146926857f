"""C's `printf` conversions, with the arguments taken from a tile's memory."""

import functools
import math
import re
import struct
from collections.abc import Callable
from typing import NamedTuple

MAX_WIDTH = 1 << 16
_PADDED = 1  # Set in the address of a list from an object of format 1: see libc/stdio.cpp.
_CONVERSION = re.compile(rb"%([-+ #0']*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|j|z|t|L)?([diuoxXfFeEgGaAcsp%])")
_BITS = {"hh": 8, "h": 16, "ll": 64, "j": 64}
_BASES = {"o": ("o", ""), "x": ("x", "0x"), "X": ("X", "0X"), "p": ("x", "0x")}


class _Conversion(NamedTuple):
    flags: str
    width: str
    precision: str | None
    length: str
    kind: str


class Arguments:
    """A `va_list`. `read(address, size)` gives bytes, and `string(address, limit)` those before a zero."""

    def __init__(
        self, address: int, read: Callable[[int, int], bytes], string: Callable[[int, int | None], bytes]
    ) -> None:
        self._read = read
        self.string = string
        self._padded = bool(address & _PADDED)
        self._address = address & ~_PADDED

    def take(self, size: int) -> bytes:
        if self._padded:
            self._address += -self._address % size
        self._address += size
        return self._read(self._address - size, size)

    def integer(self, bits: int = 32, signed: bool = False) -> int:
        return int.from_bytes(self.take(max(bits // 8, 4))[: bits // 8], "little", signed=signed)


def _hexadecimal(value: float, precision: int | None) -> str:
    digits, exponent = value.hex()[2:].split("p")
    places = 13 if precision is None else precision
    whole = int(digits.replace(".", "").ljust(14, "0"), 16) << 4 * places
    quotient, rest = divmod(whole, 1 << 52)
    text = f"{quotient + ((2 * rest, quotient % 2) > (1 << 52, 0)):0{places + 1}x}"
    fraction = text[1:].rstrip("0") if precision is None else text[1:]
    return f"{text[0]}{'.' * bool(fraction)}{fraction}p{exponent}"


def _number(
    kind: str, flags: str, precision: int | None, length: str, arguments: Arguments
) -> tuple[str, str, bool]:
    """What goes before any padding with zeros, what goes after it, and whether there may be any."""
    plus = "+" if "+" in flags else " " if " " in flags else ""
    if kind in "fFeEgGaA":
        (real,) = struct.unpack("<d", arguments.take(8))
        sign = "-" if math.copysign(1, real) < 0 else plus
        if kind in "aA" and math.isfinite(real):
            sign, text = sign + "0x", _hexadecimal(abs(real), precision)
        else:
            style = kind.lower().replace("a", "f")
            text = format(abs(real), f"{'#' * ('#' in flags)}.{6 if precision is None else precision}{style}")
        case = str.upper if kind.isupper() else str.lower
        return case(sign), case(text), math.isfinite(real)
    value = arguments.integer(_BITS.get(length, 32), signed=kind in "di")
    code, prefix = _BASES.get(kind, ("d", ""))
    text = (format(abs(value), code) if value else "").zfill(1 if precision is None else precision)
    if kind == "o" and "#" in flags and not text.startswith("0"):
        text = "0" + text
    if kind in "di":
        prefix = "-" if value < 0 else plus
    elif kind != "p" and not ("#" in flags and value):
        prefix = ""
    return prefix, text, precision is None


def _convert(conversion: _Conversion, arguments: Arguments) -> bytes:
    flags, given_width, given_precision, length, kind = conversion
    if kind == "%":
        return b"%"
    width = arguments.integer(signed=True) if given_width == "*" else int(given_width[:9] or 0)
    places = arguments.integer(signed=True) if given_precision == "*" else int((given_precision or "0")[:9])
    precision = None if given_precision is None or places < 0 else places
    left, width = "-" in flags or width < 0, min(abs(width), MAX_WIDTH)
    if kind == "c":
        text = bytes([arguments.integer(8)])
    elif kind == "s":
        address = arguments.integer()
        text = arguments.string(address, precision) if address else b"(null)"
    else:
        prefix, digits, pads = _number(
            kind, flags, precision and min(precision, MAX_WIDTH), length, arguments
        )
        zeros = width - len(prefix) if pads and "0" in flags and not left else 0
        text = (prefix + digits.rjust(zeros, "0")).encode()
    return text.ljust(width) if left else text.rjust(width)


@functools.lru_cache(256)
def _parts(template: bytes) -> list[bytes | _Conversion]:
    parts: list[bytes | _Conversion] = []
    done = 0
    for match in _CONVERSION.finditer(template):
        flags, width, precision, length, kind = (group.decode() for group in match.groups(b""))
        parts.append(template[done : match.start()])
        parts.append(_Conversion(flags, width, None if match[3] is None else precision, length, kind))
        done = match.end()
    return [*parts, template[done:]]


def render(template: bytes, arguments: Arguments) -> bytes:
    """Anything that is no conversion, `%n` included, comes out as it is written."""
    return b"".join(
        [each if isinstance(each, bytes) else _convert(each, arguments) for each in _parts(template)]
    )
