"""Local arrays have bounds of their own, and `asm` statements must declare what they change."""

import pytest
from compiler.sources import SUPERVISOR, library_at

import ipusim

SOURCE = f"""
#define VERTEX(Name, ...) struct Name : Vertex {{ \\
  int n; Output<int> out; void compute() {{ __VA_ARGS__ }} }};
template <class T> [[gnu::noinline]] void fill(T *to, int n) {{ for (int i = 0; i < n; ++i) to[i] = i * i; }}
[[gnu::noinline]] int nested(int n, int depth) {{
  int own[4];
  fill(own, depth ? 4 : n);
  return own[3] + (depth ? nested(n, depth - 1) + own[2] : 0);
}}
VERTEX(Stores, int a[4], b[4], c[4]; fill(a, 4); fill(c, 4); fill(b, n); *out = a[0] + b[3] + c[0];)
VERTEX(Loads, int a[4], b[4], c[4]; fill(a, 4); fill(b, 4); fill(c, 4); *out = b[n - 1] + a[1] + c[1];)
VERTEX(Below, int a[4], b[4], c[4]; fill(a, 4); fill(b, 4); fill(c, 4); *out = b[4 - n] + a[1] + c[1];)
VERTEX(Bytes, char a[3], b[3], c[3]; fill(a, 3); fill(c, 3); fill(b, n - 1); *out = a[0] + b[2] + c[0];)
VERTEX(Recursive, *out = nested(n, 3);)
VERTEX(Large, int a[2000], b[4]; fill(b, 4); fill(a, 1996 + n); *out = a[7] + b[1];)
struct Supervised : SupervisorVertex {{
  int n; Output<int> out;
  {SUPERVISOR} void compute() {{ int a[4], b[4]; fill(b, 4); fill(a, n); *out = a[1] + b[1]; }}
}};

VERTEX(Clobbers, if (n > 4) asm volatile("setzi $m6, 77777\\n setzi $a5, 77777"); *out = 1;)
VERTEX(Declares, asm volatile("setzi $m6, 77777" ::: "$m6"); *out = 1;)
VERTEX(Restores, int t;
       asm volatile("mov %0, $m6\\n setzi $m6, 7\\n mov $m6, %0" : "=r"(t) :: "memory"); *out = 1;)
VERTEX(StepsAnInput, int x; asm volatile("ld32step %0, $m15, %1+=, 1" : "=&r"(x) : "r"(&*out)); *out = 1;)
VERTEX(Loops, int i = n; asm volatile("1: brnzdec %0, 1b" : "+r"(i)); *out = i;)
"""
library = library_at(SOURCE, "-O0", "-O2", "-O3 -g")
POLICIES = ["never", "always"]


def run(library, vertex, n, policy):
    return library.run(vertex, {"n": n, "out": 0}, sanitize=True, translate=policy, stack_size=16384)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    ("vertex", "access"),
    [
        ("Stores", "writes index 4 of .*local array.* 4 elements"),
        ("Loads", "reads index 4 of .*local array"),
        ("Below", "reads index -1 of .*local array"),
        ("Bytes", "writes index 3 of .*local array.* 3 elements"),
        ("Recursive", "writes index 4 of .*local array"),
        ("Large", "writes index 2000 of .*local array"),
        ("Supervised", "writes index 4 of .*local array"),
    ],
)
def test_one_element_too_far(library, vertex, access, policy):
    run(library, vertex, 4, policy)
    with pytest.raises(ipusim.TileFault, match=access) as finding:
        run(library, vertex, 5, policy)
    assert finding.value.kind == "out-of-bounds"


@pytest.mark.parametrize("policy", POLICIES)
def test_registers_that_a_statement_does_not_declare(library, policy):
    for clean in "Clobbers", "Declares", "Restores", "Loops":
        run(library, clean, 4, policy)
    with pytest.raises(ipusim.TileFault, match=r"changes \$m6 and \$a5") as finding:
        run(library, "Clobbers", 5, policy)
    assert finding.value.kind == "calling-convention"
    with pytest.raises(ipusim.TileFault, match=r"an asm statement changes \$m\d"):
        run(library, "StepsAnInput", 4, policy)
