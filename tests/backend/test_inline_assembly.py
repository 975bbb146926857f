import numpy as np
import pytest
from compiler.sources import library_at, marked_line, write

import ipusim

SOURCE = r"""
struct Operands : Vertex {
  InOut<Vector<int>> i;
  InOut<Vector<float, VectorLayout::SPAN, 8>> f;
  InOut<Vector<half, VectorLayout::SPAN, 8>> h;
  void compute() {
    asm("add %[x], %[x], %[n]" : [x] "+r"(i[0]) : [n] "i"(-7));
    signed char narrow = i[1];
    unsigned short wide;
    asm("shl %0, %1, %2" : "=r"(wide) : "r"(narrow), "n"(12));
    i[1] = wide;
    uint2 pair = {unsigned(i[2]), unsigned(i[3])}, same;
    asm("" : "=r"(same) : "0"(pair));
    i[2] = same[1], i[3] = same[0];
    const int *pointer = &i[4];
    int first, second;
    asm("ld32step %0, $mzero, %2+=, 1\n ld32 %1, %2, 0"
        : "=&r"(first), "=r"(second), "+r"(pointer) : : "memory");
    i[4] = first - second, i[5] = pointer - &i[0];
    bool negative;
    asm("cmpslt %0, %1, 0" : "=r"(negative) : "r"(i[6]));
    i[6] = negative;

    asm("f32mul %0, %1, %2" : "=r"(f[0]) : "r"(f[1]), "r"(2.5f));
    asm("f32v2add %0, %0, %1" : "+r"(*(float2 *)&f[2]) : "r"(float2{10, 20}));
    asm("f32tof16 %0, %1" : "=r"(h[0]) : "r"(f[1]));
    asm("f16v2mul %0, %1:BL, %0" : "+r"(*(half2 *)&h[2]) : "r"(h[1]));
    asm("{ add %0, %0, 1 ; f16v4add %1, %1, %1 }" : "+r"(i[7]), "+r"(*(half4 *)&h[4]));
  }
};

// More live values than there are registers, across a statement that takes nearly all of them.
struct Clobbers : Vertex {
  InOut<Vector<int>> i;
  InOut<Vector<float>> f;
  __attribute__((noinline)) static int wreck(int x) {
    asm volatile(".irp n,0,1,2,3,4,5,6,7,8,9\n setzi $m\\n, 99\n.endr\n"
                 ".irp n,0,1,2,3,4,5,6,7\n setzi $a\\n, 99\n.endr\n add %0, %0, 1"
                 : "+r"(x) : : "$m0", "$m1", "$m2", "$m3", "$m4", "$m5", "$m6", "$m7", "$bp", "$fp",
                   "$a0:1", "$a2:3", "$a4", "$a5", "$a6:7");
    return x;
  }
  void compute() {
    int a[12];
    float b[12];
#pragma unroll
    for (int k = 0; k < 12; ++k) a[k] = i[k] * 3, b[k] = f[k] * 3;
    asm volatile("" : : : "memory");
    int extra = wreck(a[0]) - a[0];
    asm volatile("setzi $m0, 1; setzi $m7, 1; setzi $lr, 1; setzi $a0, 1; setzi $a7, 1"
                 : : : "$m0", "$m7", "$lr", "$a0", "$a7", "memory");
#pragma unroll
    for (int k = 0; k < 12; ++k) i[k] = a[11 - k] + extra, f[k] = b[11 - k];
  }
};

asm(".macro TRIPLE reg\n mul \\reg, \\reg, 3\n.endm\n.equ BONUS, 1000");
asm(".text\n.globl negated\nnegated: sub $m0, 0, $m0\n br $lr");
extern "C" int negated(int);
__attribute__((used)) static int table[] = {5, 6, 7} ;
extern "C" { __attribute__((used)) static int hidden_word = 40; }

inline int at_least_ten(int x) {
  asm("cmpslt $m0, %0, 10\n brz $m0, .Ldone%=\n setzi %0, 10\n.Ldone%=:" : "+r"(x) : : "$m0");
  return x;
}

struct Text : Vertex {
  InOut<Vector<int>> x;
  void compute() {
    asm("TRIPLE %0\n add %0, %0, BONUS" : "+r"(x[0]));
    asm volatile(".macro TWICE reg\n shl \\reg, \\reg, 1\n.endm");
    asm volatile("TWICE %0" : "+r"(x[1]));
    asm volatile(".purgem TWICE");
    x[2] = negated(x[2]);
    x[3] = at_least_ten(x[3]) + at_least_ten(x[4]);
    asm("setzi %0, %1\n ld32 %0, %0, 2" : "=r"(x[4]) : "i"(table));
    asm("setzi %0, hidden_word\n ld32 %0, %0, 0" : "=r"(x[5]));
    register int fixed asm("$m3") = x[6];
    asm("add %0, $m3, 1" : "=r"(x[6]) : "r"(fixed));
  }
};

struct Repeat : Vertex {
  Input<Vector<float>> x;
  InOut<float> total;
  void compute() {
    for (int pass = 0; pass < 2; ++pass) {
      const float *p = &x[0];
      float item;
      asm volatile(R"(
          .align 8
          { rpt %[n], (2f - 1f) / 8 - 1 ; fnop }
      1:  { ld32step %[item], $mzero, %[p]+=, 1 ; fnop }
          { nop ; f32add %[sum], %[sum], %[item] }
      2:)" : [p] "+&r"(p), [item] "=&r"(item), [sum] "+&r"(*total) : [n] "r"(x.size()) : "memory");
    }
  }
};
"""
library = library_at(SOURCE, "-O0", "-O2")


def test_every_type_of_operand(library):
    run = library.run("Operands", {"i": [1, 0x1F3, 3, 4, 9, 2, -5, 7], "f": [0, 3, 1, 2], "h": range(1, 9)})
    assert run["i"].tolist() == [-6, 0x3000, 4, 3, 7, 5, 1, 8]
    assert run["f"].tolist() == [7.5, 3, 11, 22]
    assert run["h"].tolist() == [3, 2, 6, 8, 10, 12, 14, 16]


def test_values_survive_clobbers(library):
    x = np.arange(12)
    run = library.run("Clobbers", {"i": x, "f": x})
    assert (run["i"] == 3 * x[::-1] + 1).all() and (run["f"] == 3 * x[::-1]).all()


def test_macros_labels_symbols_and_assembly_outside_functions(library):
    assert library.run("Text", {"x": [2, 3, 4, 5, 60, 0, 8]})["x"].tolist() == [1006, 6, -4, 70, 7, 40, 9]


@pytest.mark.parametrize("count", [0, 1, 50])
def test_rpt(library, count):
    assert library.run("Repeat", {"x": np.arange(count) + 1, "total": 0})["total"] == count * (count + 1)


MISTAKES = {
    "Mnemonic": ('asm volatile("nop\\n addd %0, %0, 1" : "+r"(*x));', "addd"),
    "File": ('asm volatile("f32add %0, %0, %0" : "+r"(*x));', "f32add"),
    "Variable": ('asm volatile("add $m0, $m0, %0" : : "i"(*x));', "not a constant"),
    "Goto": ('asm goto("brz %0, %l1" : : "r"(*x) : : end); *x = 2; end:;', "asm goto is not supported"),
    "Crowd": ('asm volatile("nop" : : ' + ", ".join(f'"r"(*x + {n})' for n in range(12)) + ");", "registers"),
}


def test_a_mistake_names_its_line(tmp_path):
    text = "".join(
        f"struct {name} : Vertex {{ InOut<int> x; void compute() {{\n{statement} // {name}\n}} }};\n"
        for name, (statement, _) in MISTAKES.items()
    )
    library = ipusim.compile(path := write(tmp_path, text))
    for name, (_, words) in MISTAKES.items():
        with pytest.raises(ipusim.CompileError, match=words) as caught:
            library.run(name, {"x": 1})
        assert (caught.value.file, caught.value.line) == (str(path), marked_line(path, f"// {name}"))


ADD = "{ add %0, %0, 3 ; fnop }"
REPEATS = {
    "alone": f"rpt %1, 0; {ADD}",
    "beside_arithmetic": f"{{ rpt %1, 0 ; f32add $a0, $azero, $azero }}; {ADD}",
    "after_align": f".align 8; rpt %1, (2f - 1f) / 8 - 1; 1: {ADD}; 2:",
    "measured_from_itself": f"1: rpt %1, (2f - 1b) / 8 - 1; {ADD}; 2:",
    "measured_from_its_bundle": f"{{ rpt %1, (2f - .) / 8 - 2 ; fnop }}; {ADD}; 2:",
    "twice": f"rpt 2, (2f - 1f) / 8 - 1; 1: {ADD}; 2: rpt 3, 0; {ADD}",
}


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
def test_rpt_assembles_at_either_parity(tmp_path, level):
    cases = {f"{name}_{nops}": "nop; " * nops + text for name, text in REPEATS.items() for nops in (0, 1)}
    source = "".join(
        f"""struct {name} : Vertex {{ InOut<unsigned> n; void compute() {{
          unsigned sum = 0;
          asm volatile("{text}" : "+&r"(sum) : "r"(*n) : "$a0");
          *n = sum; }} }};"""
        for name, text in cases.items()
    )
    library = ipusim.compile(write(tmp_path, source), flags=[level])
    assert {name: library.run(name, {"n": 5})["n"] for name in cases} == dict.fromkeys(cases, 15)
