"""Objects for the tests: assembled by us, and laid out by LLVM as `popc` lays them out."""

import functools
import io
import struct

from elftools.elf.elffile import ELFFile

from ipusim import clang
from ipusim.assembler import assemble_object
from ipusim.objects.codelets import Codelets
from ipusim.objects.linker import select

BASE = 0x4C000


def obj(text, name="a.s", arch="ipu21"):
    return assemble_object(text, name=name, arch=arch)


def function(name, body="", stack=None, binding=".globl"):
    usage = f".stack_usage {name}, {stack}" if stack else ""
    return (
        f".section .text.{name}; {binding} {name}; .type {name}, @function; {usage}; {name}: {body}; br $lr\n"
    )


def codelets_of(*objects):
    codelets = Codelets(objects[0].arch)
    for each in objects:
        codelets.add_object(each)
    return codelets


def link(objects, roots, **absolutes):
    """Sections lie 256 bytes apart, in the order in which they are reached."""
    selection = select(codelets_of(*objects), roots, absolutes)
    return selection.link([BASE + 256 * index for index in range(len(selection.sections))], absolutes)


def word_at(image, symbol, offset=0):
    index, start = divmod(image.symbols[symbol] - BASE + offset, 256)
    return struct.unpack_from("<I", image.segments[index][1], start)[0]


_FOREIGN = """
    .file 1 "src" "kernel.cpp"
    .section .text.entry,"ax",@progbits
    .globl entry
    .type entry,@function
entry:
    .loc 1 10
    nop
    .loc 1 12
    nop
    nop
    .size entry, 12
    .section .stack_sizes,"o",@progbits,.text.entry
    .long entry
    .uleb128 200

    .section .text.shared,"axG",@progbits,shared,comdat
    .globl shared
    .type shared,@function
shared:
    .loc 1 3
    nop
    .size shared, 4
    .section .stack_sizes.shared,"",@progbits
    .long shared
    .uleb128 0x80000010

    .section .text.startup,"ax",@progbits
constructor:
    nop
    .section .init_array,"aw",@init_array
    .long constructor

    .section .rodata.table,"a",@progbits
    .globl table
    .p2align 4
table:
    .long shared, .Lcounter + 4, common, outside
    .bss
.Lcounter:
    .zero 8
    .comm common, 16, 8

    .section .debug_abbrev,"",@progbits
    .byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0
    .section .debug_info,"",@progbits
    .long 12
    .short 4
    .long .debug_abbrev
    .byte 4, 1
    .long .debug_line
"""


@functools.cache
def foreign_elf(dwarf_version=5):
    """LLVM's own ELF writer makes the file, for Hexagon; the numbers that name the processor are replaced."""
    flags = ["--target=hexagon-unknown-elf", f"-gdwarf-{dwarf_version}", "-c", "-x", "assembler", "-"]
    data = bytearray(clang.encode(clang.run(flags, _FOREIGN, name="foreign").text))
    for section in ELFFile(io.BytesIO(bytes(data))).iter_sections("SHT_RELA"):
        for start in range(section["sh_offset"], section["sh_offset"] + section["sh_size"], 12):
            assert data[start + 4] == 6  # R_HEX_32
            data[start + 4] = 4  # R_COLOSSUS_32
    struct.pack_into("<H", data, 18, 248)
    struct.pack_into("<I", data, 36, 2)
    return bytes(data)


def damaged(data, rng):
    """A copy with a few bytes or a word changed, a piece missing, or its end cut off."""
    while True:
        copy, position = bytearray(data), rng.randrange(len(data))
        match rng.randrange(6):
            case 0:
                del copy[position:]
            case 1:
                del copy[position : position + rng.randint(1, 8)]
            case 2:
                position &= ~3
                copy[position : position + 4] = struct.pack("<I", rng.choice([0, 1, 1 << 31, 0xFFFFFFFF]))
            case _:
                for _ in range(rng.randint(1, 3)):
                    copy[rng.randrange(len(copy))] ^= 1 << rng.randrange(8)
        if copy != data:
            return bytes(copy)
