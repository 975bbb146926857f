"""Assembly text to objects, and machine code back to text."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the disassembler comes without the assembler and clang.
_HOMES = {
    "assemble": "driver",
    "assemble_object": "driver",
    "disassemble": "disassembler",
    "format_instruction": "disassembler",
    "listing": "disassembler",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
