"""The numbers of ELF32 for Colossus (`ELF.h` in graphcore/llvm-project-fork), and of our own section."""

import struct

MAGIC = b"\x7fELF"
IDENTITY = MAGIC + bytes([1, 1, 1, 255]) + bytes(8)  # 32 bits, little-endian, version 1, no system.
RELOCATABLE, MACHINE = 1, 248
ARCH_FLAGS = {"ipu1": 0x01, "ipu2": 0x02, "ipu21": 0x21}

FILE_HEADER = struct.Struct("<16sHHIIIIIHHHHHH")
SECTION_HEADER = struct.Struct("<10I")
SYMBOL = struct.Struct("<IIIBBH")
RELOCATION = struct.Struct("<IIi")

PROGBITS, SYMTAB, STRTAB, RELA, NOBITS = 1, 2, 3, 4, 8
WRITE, ALLOC, EXECUTE, INFO_LINK, GROUP = 0x1, 0x2, 0x4, 0x40, 0x200
UNDEFINED, FIRST_RESERVED, ABSOLUTE, COMMON = 0, 0xFF00, 0xFFF1, 0xFFF2
LOCAL, GLOBAL, WEAK = 0, 1, 2
NO_TYPE, OBJECT, FUNCTION, SECTION, FILE = range(5)

# What ELF has no place for: the format's version, the file's CRC-32 (taken with this field zero), then JSON.
INFO_SECTION, INFO_TYPE = ".ipusim", 0x80697075  # The type is from the range that ELF leaves to users.
INFO_HEADER = struct.Struct("<II")
