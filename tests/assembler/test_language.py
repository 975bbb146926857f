"""Each feature is checked against the plain text or the bytes that it stands for."""

import struct

import pytest

import ipusim
from ipusim import assemble
from ipusim.assembler import assemble_object
from ipusim.objects.model import Frame, StackUsage, UnwindRow

BASE = 0x4C000


def words(text, **options):
    return [word for (word,) in struct.iter_unpack("<I", assemble(text, **options))]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3", 7),
        ("(1 + 2) * 3", 9),
        ("10 - 3 - 2", 5),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("1 + 1 << 4", 17),  # Unlike C: a shift binds as a product does.
        ("2 + 4 & 4", 6),  # Unlike C: bitwise operators bind tighter than sums.
        ("1 | 2 ^ 7", 4),
        ("3 > 2", -1),
        ("3 <= 2", 0),
        ("1 <> 2", -1),
        ("2 == 2 && 5", 1),
        ("0 || 0", 0),
        ("!5 + !0", 1),
        ("~0", -1),
        ("-1 >> 60", 15),
        ("1 << 64", 0),
        ("0x7fffffffffffffff + 1", -(1 << 63)),
        ("0b101 + 017 + 0xFu + 2UL", 37),
        ("'a' + '\\n' + ';' + '#'", 97 + 10 + 59 + 35),
        ("1.0h", 0x3C00),
        ("-2.0h", 0xC000),
        ("-infh", 0xFC00),
        ("$FP_CTL + $WSR", 3),
    ],
)
def test_expression(text, value):
    assert assemble(f".quad {text}") == struct.pack("<q", value)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("nop", "setzi $m14, 0"),
        ("fnop", "setzi $a13, 0"),
        ("mov $a1, $a2", "or $a1, $a2, 0"),
        ("ldconst $m1, 0xfffff", "setzi $m1, 0xfffff"),
        ("ldconst $a1, 0x12345678", "setzi $a1, 0x45678; or $a1, $a1, 0x12300000"),
        ("ldconst $m1, -1", "setzi $m1, 0xfffff; or $m1, $m1, 0xfff00000"),
        ("or $m1, $m1, -0x100000", "or $m1, $m1, 0xfff00000"),
        ("sub $m1, $m2, 7", "add $m1, $m2, -7"),
        ("movnz $m1, $m2, $m3", "movz $m1, $m2, $m3"),
        ("swap16 $m1, $m2", "roll16 $m1, $m2, $m2"),
        ("get $a1, $FP_CTL", "uget $a1, 2"),
        ("ld32 $m1, $sp, 3", "ld32 $m1, $m11, $m15, 3"),
        ("st64 $azeros, $mworker_base, $lr", "st64 $a14:15, $m12, $m15, $m10"),
        ("ld128 $aq1, $mvertex_base, $fp, $bp", "ld128 $a4:7, $m13, $m9, $m8"),
        ("stm32step $m1, $m2+=, $m3", "stm32step $m1, $m2, $m3"),
        ("f32v2add $ap0, $a2:BL, $ap9", "f32v2add $a0:1, $a2:B, $a14:15"),
        ("ADD $m1, $m2, 3", "add $m1, $m2, 3"),
        ("nop # one\nnop // two\n/* three\n; four */ nop /* five */", "nop; nop; nop"),
    ],
)
def test_alias(text, plain):
    assert assemble(text) == assemble(plain)


ADD = ".macro add3 a, b=20 c\n.byte \\a + \\b + 0\\c\n.endm\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ADD + "add3 1, 2, 3", [6]),
        (ADD + "add3 1 2 3", [6]),
        (ADD + "add3 1 + 1 (2 * 2) 3", [9]),
        (ADD + "add3 1", [21]),
        (ADD + "add3 1,,3", [24]),
        (ADD + "add3 c=1, a=2", [23]),
        (ADD + 'add3 "1, 2" 3', [1, 5]),
        (".macro m first rest:vararg\n.byte \\rest, \\first\n.endm\nm 1, 2, 3", [2, 3, 1]),
        (".macro m a\n.byte \\a\\()0\n.endm\nm 4", [40]),
        (".macro m\nhere\\@: .byte \\@\n.endm\nm; m", [0, 1]),
        (".macro m n\n.if \\n\n.byte \\n\nm (\\n - 1)\n.endif\n.endm\nm 3", [3, 2, 1]),
        (".macro m\n.byte 1\n.if 1\n.exitm\n.endif\n.byte 2\n.endm\nm\n.byte 3", [1, 3]),
        (".macro m\n.byte 1\n.endm\nm\n.purgem m\n.macro m\n.byte 2\n.endm\nm", [1, 2]),
        (".macro outer v\n.macro inner\n.byte \\v\n.endm\n.endm\nouter 9\ninner", [9]),
        (".macro nop\n.byte 5\n.endm\nnop", [5]),
        (".rept 2\n.rept 2\n.byte 1\n.endr\n.byte 2\n.endr", [1, 1, 2, 1, 1, 2]),
        (".rept 0\n.byte 1\n.endr", []),
        (".irp v, 4, 5\n.byte \\v\n.endr", [4, 5]),
        (".irpc v, 123\n.byte \\v\n.endr", [1, 2, 3]),
        ("i = 0\n.rept 3\n.byte i\n.set i, i + 2\n.endr", [0, 2, 4]),
        (".if 0\n.byte 1\n.elseif 1\n.byte 2\n.elseif 1\n.byte 3\n.else\n.byte 4\n.endif", [2]),
        (".if 0\n.if junk\nrubbish\n.else\n.byte 1\n.endif\n.else\n.byte 2\n.endif", [2]),
        (".ifc a, a\n.byte 1\n.endif\n.ifnc a, a\n.byte 2\n.endif", [1]),
        ('.ifeqs "a", "b"\n.byte 1\n.endif\n.ifb\n.byte 2\n.endif', [2]),
        ("x:\n.ifdef x\n.byte 1\n.endif\n.ifndef y\n.byte 2\n.endif", [1, 2]),
        (".ifeq 0\n.byte 1\n.endif\n.iflt 0\n.byte 2\n.endif\n.ifge 0\n.byte 3\n.endif", [1, 3]),
        ("x: .byte 1\n.if (. - x) & 1\n.byte 2\n.endif", [1, 2]),
        (".byte later * 2\n.equ later, 4", [8]),
        ("1: .byte 1f - 1b, 0\n1: .byte 1b - .", [2, 0, 0]),
        (".byte 1\n.end\nrubbish", [1]),
        ("#define TWICE(x) x, x\n#if __IPU_ARCH_VERSION__ == 21\n.byte TWICE(3)\n#endif", [3, 3]),
    ],
)
def test_expansion(text, expected):
    assert list(assemble(text)) == expected


def test_a_register_may_be_named_by_the_preprocessor():
    assert assemble("#define count m3\nadd $count, $count, 1") == assemble("add $m3, $m3, 1")


def test_a_quoted_macro_argument_may_bring_a_bundle():
    text = '.macro m open close\n\\open\nnop\nfnop\n\\close\n.endm\nm "{" "}"'
    assert assemble(text) == assemble("{ nop ; fnop }")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".short -2; .long 0x01020304", b"\xfe\xff\4\3\2\1"),
        (".half 1.5h", struct.pack("<e", 1.5)),
        (".float 0.1, -0x1p3; .double 1e300", struct.pack("<ffd", 0.1, -8, 1e300)),
        ('.ascii "a;#\\n\\101\\x42\\""; .asciz "é"', b'a;#\nAB"' + "é\0".encode()),
        (".uleb128 624485; .sleb128 -123456", b"\xe5\x8e\x26\xc0\xbb\x78"),
        (".space 2, 7; .zero 1; .fill 2, 2, 0x102", b"\7\7\0\2\1\2\1"),
        (".byte 1; .org 3, 9; .byte 2", b"\1\x09\x09\2"),
        (".byte 1; .align 8", b"\1\0\0\0" + struct.pack("<I", 0x19E00000)),
        (".byte 1; .p2align 2, 5; .balign 64, 0, 3", b"\1\5\5\5"),
        (".byte 1; .data; .byte 2; .previous; .byte 3", b"\1\3\0\0\2"),
        (".pushsection .a; .byte 1; .popsection; .long 2", b"\2\0\0\0\1"),
        (".long 0; x: .short x@relative@16@s2", b"\0\0\0\0\1\0"),
    ],
)
def test_data(text, expected):
    assert assemble(text) == expected


def test_a_label_is_a_byte_address_and_a_number_is_the_field():
    assert words("nop\nhere: bri here")[1] == words(f"bri {(BASE + 4) // 4}")[0]
    assert words("bri 3") == words("target = 3\nbri target") == words("bri target\ntarget = 12")
    assert assemble("setzi $m0, data\ndata:", address=0x50000) == assemble("setzi $m0, 0x50004")


def test_run_takes_an_offset_from_the_start_of_memory():
    text = "run $m0, $m1, entry\nentry:"
    assert assemble(text, mode="supervisor", address=0x60000) == assemble(
        f"run $m0, $m1, {(0x60004 - BASE) // 4}", mode="supervisor"
    )


def test_both_words_of_a_bundle_have_the_top_bit():
    solo = words("add $m0, $m0, 1; f32add $a0, $a1, $a2")
    for text in ("{ add $m0, $m0, 1 ; f32add $a0, $a1, $a2 }", "{\nadd $m0, $m0, 1\nf32add $a0, $a1, $a2}"):
        assert words(text) == [word | 1 << 31 for word in solo]


def test_rpt_takes_its_length_from_later_labels():
    body = "1: { nop ; fnop }\n{ nop ; fnop }\n2:"
    assert assemble(f"nop; rpt 5, (2f - 1f) / 8 - 1\n{body}") == assemble(f"nop; rpt 5, 1\n{body}")


def test_allow_optimizations_orders_bundles_and_aligns_rpt():
    text = ".allow_optimizations\nnop\n{ rpt 2, 0 ; fnop }\n{ fnop ; nop }"
    assert assemble(text) == assemble("nop\nrpt 2, 0\n{ nop ; fnop }")


def test_checks_can_be_turned_off():
    assert len(assemble(".allow_invalid_repeat\nrpt 2, 0\nnop")) == 8
    assert words(".allow_invalid_execution_mode\nsync 2") == words(".supervisor\nsync 2")
    assert words(".allow_invalid_operands\nf16v4acc $a1:2") == [words("f16v4acc $a0:1")[0] | 1 << 20]
    with pytest.warns(UserWarning, match="<assembly>:2: expected a main and then an aux"):
        assemble(".warn_on_invalid_bundles\n{ fnop ; nop }")


SOURCE = """\
// Größe: naïve café
.macro twice
  nop
  nop
.endm
.section .text.f
.globl f
.type f, @function
f: twice
.Lhidden: br $lr
.size f, . - f
.stack_usage f, 16, own
"""


def test_an_object_has_sections_symbols_and_lines():
    obj = assemble_object(SOURCE, name="dossier é/f.s", arch="ipu2")
    (symbol,) = obj.symbols.values()
    section = obj.sections[symbol.section]
    assert (symbol.name, symbol.binding, symbol.kind, symbol.size) == ("f", "global", "function", 12)
    assert (section.name, section.kind) == (".text.f", "code")
    assert section.frames_at(4) == (Frame("dossier é/f.s", 4, "twice"), Frame("dossier é/f.s", 9, "f"))
    assert section.frames_at(8) == (Frame("dossier é/f.s", 10, "f"),)
    assert obj.stack_usage == {"f": StackUsage(16, False)}


@pytest.mark.parametrize("prefix", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_and_a_byte_order_mark_change_nothing(prefix, ending):
    saved = prefix + SOURCE.replace("\n", ending)
    assert assemble_object(saved, name="f", arch="ipu2") == assemble_object(SOURCE, name="f", arch="ipu2")
    assert assemble(f"{prefix}#define N \\{ending} 3 // é{ending}.byte N") == b"\3"


def test_compiled_code_gives_its_own_lines_and_frames():
    text = """
    .file 1 "src" "a.cpp"
    .cfi_startproc
    .loc 1 7 "inner"
    .inlined_at 1 20 "outer"
    add $sp, $sp, -8
    .cfi_def_cfa_offset 8
    .cfi_offset $lr, -4
    nop
    """
    section = assemble_object(text, name="a.s", arch="ipu21").sections[0]
    assert section.frames_at(4) == (Frame("src/a.cpp", 7, "inner"), Frame("src/a.cpp", 20, "outer"))
    assert section.unwind_at(0) == UnwindRow(0, 11, 0, ())
    assert section.unwind_at(4) == UnwindRow(4, 11, 8, ((10, -4),))


def test_disassembly_shows_bundles_and_data():
    code = assemble("addz $m0, $m1, 4\n{ ld64step $a0:1, $m15, $m2+=, -1 ; fnop }\n.long -1\n.byte 7")
    assert ipusim.disassemble(code) == [
        "addz $m0, $m1, 4",
        "{ ld64step $a0:1, $m15, $m2+=, -1 ; fnop }",
        ".long 0xffffffff",
        ".byte 0x07",
    ]


def test_a_macro_that_defines_a_function_is_called_from_that_function():
    text = r""".macro body
nop
.endm
.macro function name
.globl \name
\name: body
br $lr
.endm
function first
function second
"""
    (section,) = assemble_object(text, name="f.s", arch="ipu2").sections
    assert [[frame.function for frame in section.frames_at(offset)] for offset in range(0, 16, 4)] == [
        ["body", "function", "first"],
        ["function", "first"],
        ["body", "function", "second"],
        ["function", "second"],
    ]
    assert section.frames_at(8)[-1] == Frame("f.s", 10, "second")
