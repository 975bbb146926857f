"""Relocatable ELF files: ours, and those of Graphcore's `popc`."""

from ipusim.objects.elf.layout import MAGIC
from ipusim.objects.elf.reader import read_elf
from ipusim.objects.elf.writer import write_elf

__all__ = ["MAGIC", "read_elf", "write_elf"]
