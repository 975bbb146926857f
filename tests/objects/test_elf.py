import io
import random
import struct
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from ipusim import CompileError
from ipusim.objects.elf import read_elf, write_elf
from ipusim.objects.linker import select
from ipusim.objects.model import Frame, StackUsage, Traits, UnwindRow
from ipusim.objects.serial import dump_object, load_object
from ipusim.objects.vertices import Constraint, Field, Vertex
from objects.samples import BASE, codelets_of, damaged, foreign_elf, function, link, obj, word_at

# Each written once, from SOURCE and VERTEX. Users keep such files, so never write them again.
VERSION_1 = Path(__file__).with_name("version_1.o.bin")
VERSION_2 = Path(__file__).with_name("version_2.o.bin")  # Its first load has traits.
SOURCE = """\
.macro count_up
  add $m1, $m1, 1
.endm
.section .text.entry
.globl __runCodelet_Count
.type __runCodelet_Count, @function
.stack_usage __runCodelet_Count, 8, total
__runCodelet_Count:
  setzi $m0, start
  .cfi_def_cfa_offset 8
  .cfi_offset $lr, -4
  ld32 $m1, $m0, 0
  count_up
  ld32 $m2, $mvertex_base, 0
  st32 $m1, $m2, 0
  exitz $mzero
.section .rodata.start
start: .long 41
.lcomm scratch, 24
"""
FIELDS = {
    "out": Field("out", "output", "int", "int32", 4, "POINTER", 0, 4),
    "rows": Field("rows", "input", "half", "float16", 2, "SPAN", 4, 8, True, "ONE_PTR"),
    "sizes": Field("sizes", "plain", "short", "int16", 2, "INLINE", 12, 2, shape=(2,)),
}
VERTEX = Vertex(
    "Count",
    "worker",
    "__runCodelet_Count",
    16,
    4,
    FIELDS,
    (Constraint("elem", "out", "rows"),),
    True,
    "c.cpp",
    3,
)


def ours(arch="ipu21"):
    return write_elf([obj(SOURCE, "compté.s", arch)], [VERTEX])


@pytest.mark.parametrize(
    "written", [ours, VERSION_1.read_bytes, VERSION_2.read_bytes], ids=["today", "version 1", "version 2"]
)
def test_our_object_loads_whole(written):
    loaded, vertices = read_elf(written(), "count.o")
    assert vertices == [VERTEX]
    assert loaded.stack_usage == {VERTEX.entry: StackUsage(8, True)}
    assert loaded.sections[loaded.symbols["scratch"].section].data == bytes(24)
    image = link([loaded], [VERTEX.entry])
    assert image.segments == link([obj(SOURCE)], [VERTEX.entry]).segments
    assert image.frames_at(BASE + 8) == (
        Frame("compté.s", 2, "count_up"),
        Frame("compté.s", 13, VERTEX.entry),
    )
    assert image.unwind_at(BASE + 8) == UnwindRow(4, 11, 8, ((10, -4),))
    assert not image.traits_at(BASE + 8)


@pytest.mark.parametrize(
    ("path", "version", "traits"), [(VERSION_1, 1, 0), (VERSION_2, 2, Traits.COMPILED | Traits.VOLATILE)]
)
def test_an_object_keeps_the_version_and_traits_of_its_file(path, version, traits):
    loaded = load_object(dump_object(read_elf(path.read_bytes(), "count.o")[0]))
    assert loaded.version == version
    assert link([loaded], [VERTEX.entry]).traits_at(BASE + 4) == traits


def test_the_cache_form_keeps_everything():
    original = obj(SOURCE, "not UTF-8 \udce9.s")
    original.sections[1].lines[0] = original.sections[1].lines[0]._replace(traits=Traits.COMPILED)
    original.initializers.append("setup")
    assert load_object(dump_object(original)) == original


@pytest.mark.parametrize(("arch", "flags"), [("ipu2", 2), ("ipu21", 0x21)])
def test_pyelftools_reads_the_header_symbols_and_relocations(arch, flags):
    data = ours(arch)
    elf = ELFFile(io.BytesIO(data))
    assert (elf.elfclass, elf.little_endian, elf["e_type"], elf["e_flags"]) == (32, True, "ET_REL", flags)
    assert struct.unpack_from("<H", data, 18) == (248,)
    symbols = elf.get_section_by_name(".symtab")
    (entry,) = symbols.get_symbol_by_name(VERTEX.entry)
    assert dict(entry["st_info"]) == {"bind": "STB_GLOBAL", "type": "STT_FUNC"}
    assert elf.get_section(entry["st_shndx"]).name == ".text.entry"
    (relocation,) = elf.get_section_by_name(".rela.text.entry").iter_relocations()
    assert (relocation["r_info_type"], symbols.get_symbol(relocation["r_info_sym"]).name) == (3, "start")
    assert elf.get_section_by_name(".bss.scratch")["sh_type"] == "SHT_NOBITS"


def test_pyelftools_reads_the_lines():
    dwarf = ELFFile(io.BytesIO(ours())).get_dwarf_info(relocate_dwarf_sections=False)
    (unit,) = dwarf.iter_CUs()
    program = dwarf.line_program_for_CU(unit)
    *rows, end = [entry.state for entry in program.get_entries() if entry.state]
    assert [(row.address, row.line) for row in rows] == [
        (0, 9),
        (4, 12),
        (8, 2),
        (12, 14),
        (16, 15),
        (20, 16),
    ]
    assert (end.address, end.end_sequence) == (24, True)
    assert [file.name.decode() for file in program["file_entry"]] == ["compté.s"]


def test_objects_in_one_file_keep_their_own_local_symbols():
    texts = [function(name, "setzi $m0, x; bri outside") + f'.data; x: .ascii "{name}"' for name in "fg"]
    objects = [obj(text, f"{number}.s") for number, text in enumerate(texts)]
    merged, _ = read_elf(write_elf(objects, []), "both.o")
    assert link([merged], "fg", outside=BASE).segments == link(objects, "fg", outside=BASE).segments


def test_a_later_version_asks_for_an_upgrade():
    data = bytearray(ours())
    data[ELFFile(io.BytesIO(ours())).get_section_by_name(".ipusim")["sh_offset"]] = 99
    with pytest.raises(CompileError, match=r"new\.o: .*version 99.*upgrade ipusim"):
        read_elf(bytes(data), "new.o")


@pytest.mark.parametrize("dwarf_version", [4, 5])
def test_an_object_in_popcs_layout(dwarf_version):
    loaded, vertices = read_elf(foreign_elf(dwarf_version), "popc.o")
    assert (loaded.arch, vertices) == ("ipu2", [])
    assert loaded.stack_usage == {"entry": StackUsage(200, False), "shared": StackUsage(16, True)}
    assert loaded.symbols["shared"].binding == "weak"  # Many objects may hold a COMDAT function.
    (constructor,) = loaded.initializers
    image = link([loaded], ["entry", "table", constructor], outside=7)
    assert [section.name for section in image.sections[2:5]] == [".text.startup", ".text.shared", ".bss"]
    assert image.sections[1].alignment == 16
    table = [word_at(image, "table", offset) for offset in range(0, 16, 4)]
    assert table == [image.symbols["shared"], BASE + 4 * 256 + 4, image.symbols["common"], 7]
    places = [image.frames_at(address) for address in (BASE, BASE + 8, image.symbols["shared"])]
    assert places == [(Frame("src/kernel.cpp", line),) for line in (10, 12, 3)]


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (0, 0, "not an ELF"),
        (4, 2, "another processor"),
        (16, 2, "not a linked program"),
        (18, 62, "another processor .ELF machine 62"),
        (36, 3, "unknown IPU"),
    ],
)
def test_another_kind_of_file_is_named(offset, value, message):
    data = bytearray(foreign_elf())
    data[offset] = value
    with pytest.raises(CompileError, match=f"other.o: .*{message}"):
        read_elf(bytes(data), "other.o")


def test_any_damage_to_our_object_is_noticed():
    data, rng = ours(), random.Random(1)
    renamed = data.replace(b".ipusim", b".ipusin")
    for copy in [renamed, data + b"\0", *(damaged(data, rng) for _ in range(400))]:
        with pytest.raises(CompileError, match=r"^count\.o: "):
            read_elf(copy, "count.o")


def test_a_damaged_popc_object_links_or_is_refused():
    """It has no checksum, so some damage gives another valid object."""
    rng, refused = random.Random(2), 0
    for _ in range(400):
        try:
            loaded, _ = read_elf(damaged(foreign_elf(), rng), "popc.o")
            link([loaded], ["entry", "table", *loaded.initializers], outside=7).symbol_at(BASE)
            select(codelets_of(loaded), ["entry"]).stack_usage("entry")
            read_elf(write_elf([loaded], []), "again.o")
        except CompileError:
            refused += 1
    assert 100 < refused < 400
