"""`ipusim objdump`: the sections of a file, with its code disassembled."""

import argparse
from collections import defaultdict
from collections.abc import Iterator

from ipusim import clang
from ipusim.assembler.disassembler import listing
from ipusim.cli import options
from ipusim.cli.options import Parser, UsageError
from ipusim.compiler import driver
from ipusim.errors import suggestion
from ipusim.objects.elf import read_elf
from ipusim.objects.model import TEMPORARY_PREFIX, ObjectFile, Relocation, Section

_BYTES_PER_LINE = 16


def add_arguments(parser: Parser) -> None:
    options.add_source_arguments(parser)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--vertex", "-v", metavar="NAME", help="only the section with this vertex's entry")
    choice.add_argument("--symbol", metavar="NAME", help="only the section with this function or variable")
    parser.add_argument("--lines", "-l", action="store_true", help="show the source line of each instruction")
    parser.add_argument("-d", action="store_true", help="accepted: code is always disassembled")


def _target(obj: ObjectFile, index: int, relocation: Relocation) -> str:
    """Where a relocation points. An unnamed place in the same section is given as its offset."""
    symbol = obj.symbols.get(relocation.symbol)
    if symbol and symbol.section == index and (symbol.name.startswith(".") or relocation.addend):
        return f"<{symbol.value + relocation.addend:x}>"
    return relocation.symbol + (f"{relocation.addend:+}" if relocation.addend else "")


def _code(section: Section, arch: str, targets: dict[int, str]) -> Iterator[tuple[int, str]]:
    for offset, size, text in listing(section.data, arch, symbols=targets):
        words = [section.data[start : start + 4][::-1].hex() for start in range(offset, offset + size, 4)]
        yield offset, f"{' '.join(words):17}  {text}"


def _data(section: Section, targets: dict[int, str], labelled: set[int]) -> Iterator[tuple[int, str]]:
    step = len(section.data) if section.kind == "zero" else _BYTES_PER_LINE
    starts = sorted(
        start for start in {*range(0, len(section.data), step), *labelled} if start < len(section.data)
    )
    for start, stop in zip(starts, [*starts[1:], len(section.data)], strict=True):
        pointers = "".join(
            f"  {offset:x}: {targets[offset]}" for offset in range(start, stop) if offset in targets
        )
        zeros = f".zero {stop - start}"
        yield start, zeros if section.kind == "zero" else section.data[start:stop].hex(" ") + pointers


def _show(obj: ObjectFile, index: int, with_lines: bool) -> None:
    section = obj.sections[index]
    print(f"\n{section.name}: {section.kind}, {len(section.data)} bytes, aligned to {section.alignment}")
    labels = defaultdict(list)
    for symbol in obj.symbols.values():
        if (
            symbol.section == index
            and not symbol.name.startswith(TEMPORARY_PREFIX)
            and symbol.name != section.name
        ):
            labels[symbol.value].append(symbol.name)
    targets = {relocation.offset: _target(obj, index, relocation) for relocation in section.relocations}
    lines = (
        _code(section, obj.arch, targets) if section.kind == "code" else _data(section, targets, set(labels))
    )
    place = None
    for offset, text in lines:
        for name in labels.get(offset, ()):
            print(f"{name}:")
        if with_lines and section.kind == "code" and (frames := section.frames_at(offset)):
            own = next((frame for frame in frames if not clang.is_bundled(frame.file)), frames[0])
            if place != f"{own.file}:{own.line}":
                place = f"{own.file}:{own.line}"
                print(f"        // {place}")
        print(f"{offset:6x}  {text}")


def execute(arguments: argparse.Namespace) -> None:
    files = arguments.files
    name = arguments.symbol
    settings = options.compiler_settings(arguments, files)
    if arguments.vertex is None and name is None:
        obj, _ = read_elf(driver.compile_to_object(files, **settings), files[0])
        chosen = [index for index, section in enumerate(obj.sections) if section.data]
    else:
        codelets = driver.compile_files(files, **settings)
        name = codelets.find_vertex(arguments.vertex).entry if name is None else name
        found = codelets.resolve(name) or next(
            (each for each in codelets.all_objects() if name in each.symbols), None
        )
        if found is None or (index := found.symbols[name].section) is None:
            known = [symbol for each in codelets.all_objects() for symbol in each.symbols]
            raise UsageError(f"no section of {', '.join(files)} defines {name!r}{suggestion(name, known)}")
        obj = found
        chosen = [index]
    print(f"{', '.join(files)}: {obj.arch}")
    for index in chosen:
        _show(obj, index, arguments.lines)
