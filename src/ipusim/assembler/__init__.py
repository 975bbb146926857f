"""Assembly text to objects, and machine code back to text."""

from ipusim.assembler.disassembler import disassemble, format_instruction, listing
from ipusim.assembler.driver import assemble, assemble_object

__all__ = ["assemble", "assemble_object", "disassemble", "format_instruction", "listing"]
