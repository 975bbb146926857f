import pytest
from compiler.sources import SUPERVISOR, library_at, marked_line, write

import ipusim

SOURCE = f"""
#define NOINLINE __attribute__((noinline))
thread_local short counts[3] = {{10, 20, 30}};
NOINLINE int next(int step) {{ return counts[1] += step; }}
struct Count : MultiVertex {{
  Output<Vector<int>> out;
  void compute(unsigned worker) {{ next(worker), out[worker] = next(worker) + counts[2]; }}
}};
struct CountAlone : SupervisorVertex {{
  Output<int> out;
  {SUPERVISOR} void compute() {{ next(1), *out = next(1); }}
}};

NOINLINE unsigned *returns_to(int step) {{
  next(step);
  return (unsigned *)__builtin_return_address(0);
}}
NOINLINE char *frame() {{ return (char *)__builtin_frame_address(0); }}
struct Addresses : Vertex {{
  Output<unsigned> word; Output<int> frame_above_stack;
  void compute() {{
    *word = returns_to(1)[-1];
    char *stack;
    asm volatile("mov %0, $sp" : "=r"(stack));
    *frame_above_stack = frame() - stack;
  }}
}};
struct Leaf : Vertex {{
  Output<unsigned> depth;
  void compute() {{
    char *base;
    asm("mov %0, $mworker_base" : "=r"(base));
    *depth = base - (char *)__builtin_frame_address(0);
  }}
}};
"""
library = library_at(SOURCE, "-O0", "-O2")


def test_each_context_has_its_own_thread_local(library):
    assert library.run("Count", {"out": [0] * 6}, sanitize=True)["out"].tolist() == [50, 52, 54, 56, 58, 60]
    assert library.run("CountAlone", {"out": 0})["out"] == 22


def test_frame_and_return_addresses_are_true(library):
    run = library.run("Addresses", {"word": 0, "frame_above_stack": 1})
    assert ipusim.disassemble(run["word"].tobytes())[0].startswith("call $m10")
    assert run["frame_above_stack"] == 0
    assert library.run("Leaf", {"depth": 1000})["depth"] < 64


@pytest.mark.parametrize("call", ["frame_address(1)", "return_address(1)", "return_address(0)"])
def test_an_address_that_is_not_known_is_refused(tmp_path, call):
    text = f"""struct V : Vertex {{ Output<unsigned> out; void compute() {{
        *out = (unsigned)__builtin_{call}; // here
    }} }};"""
    with pytest.raises(ipusim.CompileError, match=f"__builtin_{call[:-3]}") as caught:
        ipusim.compile(path := write(tmp_path, text), flags=["-w"]).run("V", {"out": 0})
    assert caught.value.line == marked_line(path)


@pytest.mark.parametrize(
    "declaration",
    [
        "float table[5000000]",
        "int table[500000000] = {1, 2, 3}",
        "const int table[5000000] = {1, 2, 3}",
        'namespace { volatile char table[17000000] = "text"; }',
        "thread_local int table[1000000]",
        "alignas(1 << 20) int table[4]",
    ],
)
def test_a_variable_beyond_the_limits_is_named(tmp_path, declaration):
    text = f"{declaration};\nstruct V : Vertex {{ InOut<int> i; void compute() {{ *i = table[*i]; }} }};"
    with pytest.raises(ipusim.CompileError, match=r"variable '\w*table\w*' .* limit") as caught:
        ipusim.compile(write(tmp_path, text)).run("V", {"i": 0})
    assert caught.value.line is None
