"""Loading and storing values of any type at any alignment.

The chip stores only whole words, so a narrower store reads the word, merges and writes it back.
"""

from dataclasses import dataclass, replace

from ipusim.compiler.backend.llvm.model import Value
from ipusim.compiler.backend.llvm.types import HALF, Type, integer
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import (
    READS,
    STATE,
    WRITES,
    Address,
    Exclusion,
    File,
    Flag,
    Operand,
    Reg,
    defined_by,
    is_in_aux,
)
from ipusim.compiler.backend.selection import shapes
from ipusim.compiler.backend.selection.selector import Selector, selected


@dataclass(frozen=True, slots=True)
class MemoryRef:
    """Where a load or store goes, with what is known of its alignment."""

    pointer: Operand
    align: int  # Of the pointer.
    volatile: bool = False
    offset: int = 0
    exclusion: Exclusion | None = None

    def plus(self, offset: int) -> "MemoryRef":
        return replace(self, offset=self.offset + offset) if offset else self

    def effect(self, access: int) -> int:
        return access | STATE if self.volatile else access

    def address(self, s: Selector) -> Operand:
        return s.op("add", self.pointer, self.offset)

    def byte_in_word(self, s: Selector) -> int | None:
        """The address modulo 4, if that is known."""
        pointer = self.pointer
        offset = self.offset
        if self.align >= 4 or pointer in s.aligned:
            return offset % 4
        while (inner := defined_by(pointer, "add")) and type(inner[1]) is int:
            pointer = inner[0]
            offset = offset + inner[1]
        if type(pointer) is Address and (type(pointer.base) is not str or s.linkage.is_aligned(pointer.base)):
            return (pointer.offset + offset) % 4
        return offset % 4 if pointer in s.aligned else None

    def alignment(self, s: Selector) -> int:
        stated = self.align | self.offset
        stated &= -stated
        if stated >= 4 or (byte := self.byte_in_word(s)) is None:
            return stated
        return (4, 1, 2, 1)[byte]


def _load(s: Selector, op: str, ref: MemoryRef, file: File = "m", width: int = 1, bits: int = 32) -> Reg:
    result = s.function.new_reg(file, width, bits)
    s.emit(op, [result], [ref.address(s), 0, 0], ref.effect(READS)).exclusion = ref.exclusion
    return result


def _store(s: Selector, op: str, source: Operand, ref: MemoryRef) -> None:
    s.emit(op, [], [source, ref.address(s), 0, 0], ref.effect(WRITES)).exclusion = ref.exclusion


def _load_word(s: Selector, ref: MemoryRef, size: int, file: File) -> Operand:
    align = ref.alignment(s)
    if size == 4 and align >= 4:
        word = _load(s, "ld32", ref, file)
        if align >= 8:
            s.block.body[-1].flags = (Flag.STARTS_PAIR,)
        return word
    if size == 1 or (size == 2 and align >= 2):
        return _load(s, f"ldz{8 * size}", ref, bits=8 * size)
    if size == 2:
        return s.op("or", _load_word(s, ref, 1, "m"), s.op("shl", _load_word(s, ref.plus(1), 1, "m"), 8))
    if size == 4 and align == 2 and file == "a":
        return s.aux("sort4x16lo", _load(s, "ldb16", ref, "a"), _load(s, "ldb16", ref.plus(2), "a"))
    return s.op("sort4x16lo", _load_word(s, ref, 2, "m"), _load_word(s, ref.plus(2), size - 2, "m"))


def load_signed(s: Selector, ref: MemoryRef, bits: int) -> Operand:
    """A narrow integer that its users extend: that undoes the truncation here."""
    return s.truncate(_load(s, f"lds{bits}", ref), bits)


def load_bytes(s: Selector, ref: MemoryRef, size: int, file: File) -> Words:
    """Bytes as words, padded with zeros. Whole, aligned words come to `file`."""
    words: Words = []
    while (offset := 4 * len(words)) < size:
        here = ref.plus(offset)
        if file == "a" and size - offset >= 8 and here.alignment(s) >= 8:
            words += s.ungroup(_load(s, "ld64", here, "a", 2), 2)
        else:
            words.append(_load_word(s, here, min(size - offset, 4), file))
    return words


def _merge(s: Selector, ref: MemoryRef, address: Operand, bits: Operand, mask: Operand) -> None:
    word = MemoryRef(address, 4, ref.volatile)
    _store(s, "st32", s.op("or", s.op("andc", _load(s, "ld32", word), mask), bits), word)


def _store_known_half(s: Selector, ref: MemoryRef, address: Operand, word: Operand, byte: int) -> None:
    whole = MemoryRef(s.op("sub", address, byte), 4, ref.volatile)
    half = s.low_half(word)
    old = _load(s, "ld32", whole, half.file if type(half) is Reg else "m")
    if byte == 2:
        _store(s, "st32", s.permute("sort4x16lo", old, half), whole)
    else:
        swapped = s.permute("roll16", old, half)
        _store(s, "st32", s.permute("roll16", swapped, swapped), whole)


def _store_either_half(s: Selector, ref: MemoryRef, address: Operand, word: Operand) -> None:
    half = s.to_main(s.low_half(word))
    is_upper = s.op("and", address, 2)
    whole = MemoryRef(s.op("andc", address, 2), 4, ref.volatile)
    old = _load(s, "ld32", whole)
    swapped = s.op("roll16", old, half)
    in_upper = s.op("sort4x16lo", old, half)
    in_lower = s.op("roll16", swapped, swapped)
    _store(s, "st32", s.select(is_upper, in_upper, in_lower), whole)


def _store_narrow(s: Selector, ref: MemoryRef, word: Operand, size: int) -> None:
    """Store the low bytes of a word, or a whole word that may be misaligned."""
    byte = ref.byte_in_word(s)
    address = ref.address(s)
    mask = (1 << 8 * size) - 1
    if size == 2 and byte is not None and byte % 2 == 0:
        _store_known_half(s, ref, address, word, byte)
        return
    if size == 2 and ref.alignment(s) == 2:
        _store_either_half(s, ref, address, word)
        return
    word = s.truncate(s.to_main(s.low_half(word) if size <= 2 else word), 8 * size)
    if byte is not None:
        _merge(s, ref, s.op("sub", address, byte), s.op("shl", word, 8 * byte), mask << 8 * byte)
        if byte + size > 4:
            rest = 32 - 8 * byte
            _merge(s, ref, s.op("add", address, 4 - byte), s.op("shr", word, rest), mask >> rest)
        return
    # What the IR says of the alignment is not cleared, so a pointer that breaks its promise faults.
    align = ref.alignment(s)
    shift = s.op("shl", address, 3)
    _merge(s, ref, s.op("andc", address, 4 - align), s.op("shl", word, shift), s.op("shl", mask, shift))
    if size > align:
        high_bits, high_mask = (arithmetic.funnel_left(s, low, 0, shift) for low in (word, mask))
        _merge(s, ref, s.op("andc", s.op("add", address, size - 1), 3), high_bits, high_mask)


def store_bytes(s: Selector, ref: MemoryRef, words: Words, size: int) -> None:
    words = [s.source_of(word) for word in words]
    offset = 0
    while offset < size:
        here = ref.plus(offset)
        pair = words[offset // 4 : offset // 4 + 2]
        align = here.alignment(s)
        in_aux = all(word == 0 or is_in_aux(word) for word in pair)
        if size - offset >= 8 and align >= 8 and in_aux and not s.function.supervisor:
            _store(s, "st64", s.pack(pair), here)
            offset += 4
        elif size - offset >= 4 and align >= 4:
            _store(s, "st32", pair[0], here)
        else:
            _store_narrow(s, here, pair[0], min(size - offset, 4))
        offset += 4


def load(s: Selector, ref: MemoryRef, type: Type, file: File | None = None) -> Words:
    words: Words = []
    for offset, leaf in shapes.leaves(type):
        here = ref.plus(offset)
        home = file or (s.float_file if shapes.is_native_float(leaf) else "m")
        if leaf is HALF and home == "a" and here.alignment(s) >= 2:
            words.append(_load(s, "ldb16", here, "a"))
            continue
        bits = load_bytes(s, here, (leaf.bits + 7) // 8, home)
        if leaf.bits % 8:
            bits = arithmetic.resize(s, bits, leaf.bits)
        words += s.words(s.compute("bitcast", leaf, selected(integer(leaf.bits), bits)))
    return words


def store(s: Selector, ref: MemoryRef, value: Value) -> None:
    words = s.words(value)
    for offset, leaf in shapes.leaves(value.type):
        count = shapes.word_count(leaf)
        bits = words[:count]
        words = words[count:]
        if leaf.kind == "vector" and leaf.element is not HALF:
            bits = s.words(s.compute("bitcast", integer(leaf.bits), selected(leaf, bits)))
        store_bytes(s, ref.plus(offset), bits, (leaf.bits + 7) // 8)
