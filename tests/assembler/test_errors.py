"""Bad text is a CompileError with the file, the line and the cause."""

import random
import re
import warnings

import pytest

from ipusim import CompileError, assemble, clang, disassemble
from ipusim.assembler import assemble_object, limits


def failure(text, arch="ipu21"):
    with pytest.raises(CompileError) as caught:
        assemble_object(text, name="bad.s", arch=arch)
    return caught.value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("nop\nf32ad $a0, $a1, $a2", 2, "did you mean 'f32add'"),
        (".sectoin x", 1, "did you mean '.section'"),
        ("add $m0, $a1, 1", 1, "expected `add $m, $m, $m`"),
        ("add $m0, $m16, 1", 1, "no register $m16"),
        ("add $m0, $count, 1", 1, "$count is neither a register"),
        ("add $m0, $m0, 65536", 1, "-32768 to 32767 or 0 to 65535"),
        ("or $m0, $m0, 0x1001", 1, "a multiple of 0x100000"),
        ("sub $m0, $m0, 32768", 1, "-32767 to 32767"),
        ("ld32step $m0, $m15, $m1, 1", 1, "$m+="),
        ("ld32 $m0, $m1+=, $m15, 1", 1, "wrong operands"),
        ("f32v2add $a1:2, $a0:1, $a0:1", 1, "multiple of 2"),
        ("mov $a0, $m0", 1, "mov expects"),
        ("add $m0, $m0, N\nN = 1", 1, "N is an address or is not defined before"),
        ("setzi $a0, 1.5", 1, "1.5h"),
        ("sync 2", 1, "for supervisor code"),
        (".supervisor\nfnop", 2, "for worker code"),
        ("get $m0, $TILE_ID", 1, "supervisor register"),
        ("x:\nx:", 2, "already defined"),
        ("nop\nbri 1f\nnop", 2, "no label 1: comes after"),
        ("bri 1b", 1, "no label 1: comes before"),
        ("bri .Lnowhere", 1, "undefined symbol '.Lnowhere'"),
        (".long a\na = b\nb = a", 1, "circle"),
        (".long 1 / 0", 1, "division by zero"),
        (".long (1", 1, "expected ')'"),
        (".byte 256", 1, "does not fit in 8 bits"),
        (".byte 1\nnop", 2, "4-byte boundary"),
        (".align 3", 1, "power of two"),
        (".bss\n.long 1", 2, "only zeros"),
        ('.error "tile too small"', 1, "tile too small"),
        ("nop\n/* open\nnop", 2, "no closing */"),
        ("nop\n.if 1\nnop", 2, "matching .endif"),
        (".else", 1, "without .if"),
        (".if 0\n.else\n.else\n.endif", 3, "after .else"),
        ("nop\n.macro m\nnop", 2, "matching .endm"),
        (".macro m a:req\n.endm\nm", 3, "needs a value for a"),
        (".macro m a\n.endm\nm 1 2", 3, "too many arguments"),
        (".macro m size\n.endm\nm sise=1", 3, "did you mean 'size'"),
        ("{ nop }", 1, "two instructions"),
        ("{ nop ; fnop ; nop }", 1, "exactly two"),
        ("{ fnop ; nop }", 1, "a main and then an aux"),
        ("{ exitz $m15 ; fnop }", 1, "exitz cannot be in a bundle"),
        ("{ ldconst $m0, 1 ; fnop }", 1, "ldconst cannot be in a bundle"),
        ("{ ld64 $a0:1, $m0, 0 ; f32add $a1, $a2, $a3 }", 1, "both halves of the bundle write $a1"),
        ("{ ld32 $a1, $m0, 0 ; setzi $a1, 1 }", 1, "both halves of the bundle write $a1"),
        ("nop\n{ nop\nfnop", 2, "matching '}'"),
        ("nop; rpt 2, 0\n{ nop ; fnop }", 1, "expected .align 8"),
        (".align 8\nrpt 2, 0\n{ nop ; fnop }", 2, "8-byte boundary"),
        (".align 8\nnop; rpt 2, 0\nnop\nnop", 3, "only bundles"),
        (".align 8\nnop; rpt 2, 1\n{ nop ; fnop }", 2, "section ends"),
        (".align 8\nnop; rpt 2, 0\n{ br $lr ; fnop }", 3, "br is a control instruction"),
        (".align 8\nnop; rpt 2, 0\n{ get $m0, 1 ; fnop }", 3, "get is a system instruction"),
        (".align 8\nnop; rpt 2, (1f - .) / 8\n.rept 257\n{ nop ; fnop }\n.endr\n1:", 2, "0xff"),
    ],
)
def test_mistake(text, line, cause):
    error = failure(text)
    assert (error.file, error.line) == ("bad.s", line)
    assert cause in error.message


def test_an_ipu21_instruction_is_refused_for_ipu2():
    assert "needs ipu21" in failure("f16v2tof8 $a0, $a1", "ipu2").message
    assert "needs ipu21" in failure("get $a0, $FP_SCL", "ipu2").message


def test_a_mistake_in_a_macro_names_its_line_and_the_call():
    error = failure(".macro m r\nadd \\r, $m0, 1\n.endm\nm $m0\nm $a0")
    assert str(error).startswith("bad.s:2: ")
    assert "add $a0, $m0, 1" in error.message
    assert "in m, from bad.s:5" in error.message


def test_a_mistake_in_an_included_file_names_that_file(tmp_path):
    folder = tmp_path / "données"
    folder.mkdir()
    (folder / "part.h").write_bytes(b"\xef\xbb\xbf// caf\xe9 in Latin-1\r\nnop\r\nnope\r\n")
    (folder / "main.S").write_text('nop\n#include "part.h"\n')
    error = failure(clang.preprocess_assembly(folder / "main.S"))
    assert (error.file, error.line) == (str(folder / "part.h"), 3)


def test_a_file_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "loop.S").write_text('#include "loop.S"\n')
    with pytest.raises(CompileError, match=f"limit is {clang.MAX_INCLUDE_DEPTH}"):
        clang.preprocess_assembly(tmp_path / "loop.S")


def doubling(levels, body):
    macros = [f".macro m{level}\nm{level + 1}\nm{level + 1}\n.endm" for level in range(levels)]
    return "\n".join([*macros, f".macro m{levels}\n{body}\n.endm\nm0"])


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (".macro m\nm\n.endm\nm", limits.MACRO_DEPTH),
        (".rept 1\n" * 200 + ".endr\n" * 200, limits.MACRO_DEPTH),
        (".rept 1 << 40\nnop\n.endr", limits.EXPANDED_STATEMENTS),
        (".rept 1 << 40\n.endr", limits.EXPANDED_STATEMENTS),
        (doubling(60, ""), limits.EXPANDED_STATEMENTS),
        (f'.rept 9999\n.ascii "{"x" * 9999}"\n.endr', limits.EXPANDED_CHARACTERS),
        (".macro m a\nm \\a\\a\n.endm\nm x", limits.STATEMENT_CHARACTERS),
        (".long " + "(" * 9999 + "1" + ")" * 9999, limits.EXPRESSION_DEPTH),
        (".long " + "-" * 9999 + "1", limits.EXPRESSION_DEPTH),
        ("a = later\n" + "a = a * a\n" * 99, limits.EXPRESSION_DEPTH),
        (".space 1 << 40", limits.RESERVED_BYTES),
        (".rept 999\n.fill 99999, 8\n.endr", limits.RESERVED_BYTES),
        (".p2align 31", limits.ALIGNMENT),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_runaway_is_refused_with_the_limit(text, limit):
    error = failure(text)
    assert error.line
    assert str(limit) in error.message.replace(",", "")


def test_macros_may_nest_up_to_the_limit():
    text = ".macro m\ndepth = depth + 1\n.if depth < {}\nm\n.endif\n.endm\ndepth = 0\nm\n.byte depth"
    assert list(assemble(text.format(limits.MACRO_DEPTH))) == [limits.MACRO_DEPTH]
    assert "nested" in failure(text.format(limits.MACRO_DEPTH + 1)).message


def test_wrong_arguments_are_named():
    with pytest.raises(CompileError, match="did you mean 'ipu21'"):
        assemble("nop", arch="ipu211")
    with pytest.raises(CompileError, match="did you mean 'worker'"):
        disassemble(b"", mode="workers")
    with pytest.raises(CompileError, match="not bytes"):
        assemble(b"nop")
    with pytest.raises(CompileError, match="not str"):
        disassemble("nop")
    with pytest.raises(CompileError, match="<assembly>:2: undefined symbol 'elsewhere'"):
        assemble("nop\nbri elsewhere")


VALID = r"""
.file 1 "a.c"
.macro step r, by=1 rest:vararg
.ifnc \r, none
add \r, \r, \by * 2
.endif
.endm
.section ".text.f", "ax", @progbits
.globl f; .type f, @function; .align 8, 0, 7
f: step $m0; nop
.loc 1 2 "f"
.cfi_def_cfa $sp, 8
{ rpt 2, (2f - 1f) / 8 - 1 ; fnop }
.irp n, 0, 2
1: { ld64step $a0:1, $m15, $m1+=, \n + 'a' ; f16v2add $a4, $a5:BL, $a6 }
.endr
2: ldconst $a0, -1.5h
.size f, . - f
.data; x = 3; .comm y, 4, 4
.fill 2, 2, x; .ascii "é\n"; .float 1.5; .org 32; .uleb128 5; .long f + 4
.stack_usage f, 8, own
"""


def fuzzed(rng):
    tokens = re.findall(r"\w+|\s+|.", VALID)
    extras = ["\0", "²", "٣", "\\", '"', "'", "\udcff", "9" * 5000, "1e999h", "-", "@", "\n", "-1"]
    for _ in range(rng.randint(1, 3)):
        position = rng.randrange(len(tokens))
        tokens[position : position + rng.randint(0, 2)] = rng.sample(rng.choice([tokens, extras]), 1)
    return "".join(tokens)


def test_mangled_text_assembles_or_is_refused_with_its_file():
    assert assemble_object(VALID, name="f.s", arch="ipu21").symbols["f"].size == 36
    rng, refused = random.Random(1), 0
    with warnings.catch_warnings(action="ignore"):
        for _ in range(1000):
            try:
                assemble_object(fuzzed(rng), name="f.s", arch="ipu21")
            except CompileError as error:
                assert error.file
                refused += 1
    assert 500 < refused < 1000
