"""One translation unit's IR, lowered a symbol at a time."""

import functools
import json
import os
import re
import threading
import zlib
from typing import TYPE_CHECKING

from ipusim import cache, clang
from ipusim.compiler.backend.inspection import Inspection
from ipusim.compiler.flags import Options
from ipusim.compiler.metadata import unquote
from ipusim.errors import CompileError
from ipusim.objects import serial
from ipusim.objects.migration import mark_changed
from ipusim.objects.model import SUPERVISOR_SUFFIX, ObjectFile

if TYPE_CHECKING:
    from ipusim.compiler.backend.module import Module

ASSEMBLER_SOURCES = ("arch", "assembler", "isa", "objects")

# What the macros of StackSizeDefs.hpp leave in the IR.
_STACK_RECORD = re.compile(
    r'\n@\w*__ipusim_stack_(own|total)_[^\n]*? \{ i32 (\d+), \[\d+ x i8\] c("[^"]*)\\00"'
)
_LOWERING = threading.Lock()  # Threads share the runtime's units.


def pack(ir: str) -> bytes:
    return zlib.compress(clang.encode(ir), 1)


class Unit:
    """A `Provider`. With a warm cache it neither unpacks its IR nor imports the passes."""

    def __init__(self, packed: bytes, key: str, name: str, options: Options) -> None:
        self.name = name
        self._packed = packed
        self._tag = key[:8]
        self._arch = options.arch
        self._optimise = options.level != "-O0"
        self._repeats_any_count = options.repeats_any_count
        verify = options.verify_passes or bool(os.environ.get("IPUSIM_VERIFY_PASSES"))
        self._inspection = Inspection(options.print_after, verify)
        self._inspected: set[str] = set()
        version = cache.fingerprint("compiler/backend", "compiler/convention.py", "compiler/unit.py")
        self._key = cache.digest(key, version, options.repeats_any_count)
        self._objects: dict[str, ObjectFile] = {}
        index = json.loads(cache.remember("symbols", self._key, self._index))
        self.symbols: dict[str, str] = index["symbols"]  # With the symbol whose object defines each.
        self._initializers: list[str] = index["initializers"]
        self._stack_records: dict[str, str] = index["stacks"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unit) and other._key == self._key

    def __hash__(self) -> int:
        return hash(self._key)

    @functools.cached_property
    def ir(self) -> str:
        return clang.decode(zlib.decompress(self._packed))

    @functools.cached_property
    def _module(self) -> "Module":
        from ipusim.compiler.backend.module import Module
        from ipusim.compiler.convention import return_vectors_in_registers

        ir = return_vectors_in_registers(self.ir)
        return Module(ir, unit=self._tag, optimise=self._optimise, repeats_any_count=self._repeats_any_count)

    @functools.cached_property
    def _changed_functions(self) -> set[str]:
        from ipusim.compiler.convention import changed_functions

        return changed_functions(self.ir)

    def _index(self) -> bytes:
        from ipusim.compiler.backend.errors import Unsupported

        try:
            symbols = self._module.symbols
            initializers = self._module.initializers
        except Unsupported as error:
            raise CompileError(str(error), self.name) from None
        stacks = {
            re.sub(r'["\s]', "", unquote(name + '"')): f"{size}, {kind}"
            for kind, size, name in _STACK_RECORD.findall(self.ir)
        }
        return json.dumps({"symbols": symbols, "initializers": initializers, "stacks": stacks}).encode()

    def initializers(self) -> list[str]:
        return self._initializers

    def assembly(self, symbol: str) -> str:
        inspection = Inspection() if symbol in self._inspected else self._inspection
        self._inspected.add(symbol)
        text = self._module.lower(symbol, inspection)
        if record := self._stack_records.get(symbol.removesuffix(SUPERVISOR_SUFFIX)):
            text += f'\n.stack_usage "{symbol}", {record}\n'
        return text

    def provide(self, symbol: str) -> ObjectFile | None:
        symbol = self.symbols.get(symbol, symbol)
        if symbol not in self.symbols:
            return None
        with _LOWERING:
            if symbol not in self._objects:
                self._objects[symbol] = serial.load_object(self._stored_object(symbol))
            return self._objects[symbol]

    def _stored_object(self, symbol: str) -> bytes:
        if self._inspection.print_after:  # The passes must run to be seen.
            return self._assemble(symbol)
        verified = "verified" if self._inspection.verify else ""
        key = cache.digest(self._key, symbol, verified, cache.fingerprint(*ASSEMBLER_SOURCES))
        return cache.remember("functions", key, lambda: self._assemble(symbol))

    def _assemble(self, symbol: str) -> bytes:
        from ipusim.assembler.driver import assemble_object

        obj = assemble_object(self.assembly(symbol), name=self.name, arch=self._arch)
        if not clang.is_bundled(self.name):  # The runtime serves old objects too.
            mark_changed(obj, self._changed_functions)
        return serial.dump_object(obj)
