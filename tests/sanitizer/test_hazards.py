"""What is harmless in this run and not in the next: changed registers, and junk that can trap."""

import numpy as np
import pytest

import ipusim

HEAD = "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"
TRAPS = ipusim.FloatingPoint(invalid=True, divide=True, overflow=True)
CALLERS = {
    "directly": "*out = routine() + 1;",
    "through a pointer": "unsigned (*volatile call)() = routine; *out = call() + 1;",
    "in a tail call": "*out = forward() + 1;",
    "often": "unsigned sum = 0; for (unsigned i = 0; i < 50000; ++i) sum |= routine(); *out = sum + 1;",
}
KEEPS = "add $sp, $sp, -8; st32 $m8, $sp, 0; setzi $m8, 3; ld32 $m8, $sp, 0; add $sp, $sp, 8"


def build(folder, cpp, assembly=None):
    (folder / "k.cpp").write_text(HEAD + cpp)
    (folder / "k.S").write_text(f"#include <poplar/StackSizeDefs.hpp>\n{assembly or ''}\n")
    return ipusim.compile(folder / "k.cpp", folder / "k.S")


def call_routine(folder, caller, body):
    cpp = f"""extern "C" unsigned routine();
    __attribute__((noinline)) unsigned forward() {{ return routine(); }}
    struct K : Vertex {{ Output<unsigned> out; void compute() {{ {CALLERS[caller]} }} }};"""
    assembly = f"""DEF_STACK_USAGE 16 routine
    .globl routine
    routine: {body}
      setzi $m0, 6
      br $lr
    .globl private
    private: setzi $m8, 1; br $m6"""
    return build(folder, cpp, assembly).run("K", {"out": 0}, sanitize=True, max_cycles=10**8)


@pytest.mark.parametrize("caller", CALLERS)
def test_a_routine_that_restores_its_registers_is_clean(tmp_path, caller):
    private_call = KEEPS.replace("setzi $m8, 3", "call $m6, private")
    assert call_routine(tmp_path, caller, f"{KEEPS}; {private_call}")["out"] == 7


@pytest.mark.parametrize(
    ("caller", "register"),
    [("directly", "$a6"), ("through a pointer", "$m7"), ("in a tail call", "$m9"), ("often", "$a7")],
)
def test_a_changed_register_is_named(tmp_path, caller, register):
    with pytest.raises(ipusim.TileFault) as caught:
        call_routine(tmp_path, caller, f"setzi {register}, 0")
    assert caught.value.kind == "calling-convention"
    assert f"routine returns with {register} changed" in str(caught.value)
    assert caught.value.location.endswith("k.S:6")


@pytest.mark.parametrize(
    ("body", "is_clean"),
    [
        (KEEPS.replace("$m8", "$m9"), True),
        ("setzi $m7, 1; setzi $m8, 1", True),
        ("setzi $m9, 0", False),
        ("add $sp, $sp, -8", False),
    ],
)
def test_a_supervisor_vertex_keeps_registers_for_the_launcher(tmp_path, body, is_clean):
    cpp = """struct K : SupervisorVertex {
      static const bool isExternalCodelet = true;
      __attribute__((target("supervisor"))) void compute(); };"""
    entry = "__runCodelet_K"
    library = build(
        tmp_path, cpp, f"DEF_STACK_USAGE 8 {entry}\n.supervisor\n.globl {entry}\n{entry}: {body}; br $lr"
    )
    findings = library.run("K", sanitize=ipusim.Sanitizer(collect=True)).findings
    assert [finding.kind for finding in findings] == ([] if is_clean else ["calling-convention"])


JUNK = {
    "a lane past the end": ("out-of-bounds", "ld64 $a0:1, %0, $mzero, 1; f32v2add $a0:1, $a0:1, $a0:1"),
    "a bundle": ("out-of-bounds", "ld64 $a0:1, %0, $mzero, 1; { nop; f32v2mul $a0:1, $a0:1, $a0:1 }"),
    "an unset register": ("uninitialised", "f32tof16 $a0, $a3"),
    "stale accumulators": ("uninitialised", "ld64 $a0:1, %0, $mzero, 0; f32v2mac $a0:1, $a0:1"),
}


@pytest.mark.parametrize("case", JUNK)
def test_dropped_arithmetic_on_junk_is_a_finding_only_with_traps_on(tmp_path, case):
    kind, assembly = JUNK[case]
    library = build(
        tmp_path,
        f"""struct K : Vertex {{ Input<Vector<float, VectorLayout::SPAN, 8>> x; void compute() {{
          asm volatile("{assembly}" : : "r"(&x[0]) : "$a0", "$a1", "memory"); }} }};""",
    )
    fields = {"x": np.ones(3)}
    library.run("K", fields, sanitize=True)
    with pytest.raises(ipusim.TileFault, match="can trap") as caught:
        library.run("K", fields, sanitize=True, floating_point=TRAPS)
    assert caught.value.kind == kind


JUNK_SUM = "f32add $a0, $a3, $a3"
BUNDLES = {
    "an addition": (f"{{ add %0, %0, 1; {JUNK_SUM} }}", 1),
    "a loop's start": (f".align 8; {{ rpt 3, 0; {JUNK_SUM} }}; {{ add %0, %0, 1; fnop }}", 3),
    "a loop's end": (f".align 8; {{ rpt 3, 0; fnop }}; {{ add %0, %0, 1; {JUNK_SUM} }}", 3),
    "a branch": (f"setzi %0, 5; {{ brnzdec %0, 1f; {JUNK_SUM} }}; setzi %0, 0; 1:", 4),
}


@pytest.mark.parametrize("case", BUNDLES)
def test_going_on_after_a_finding_in_a_bundle_runs_its_main_half_once(tmp_path, case):
    assembly, expected = BUNDLES[case]
    library = build(
        tmp_path,
        f"""struct K : Vertex {{ Output<unsigned> out; void compute() {{ unsigned count = 0;
          asm volatile("{assembly}" : "+r"(count) : : "$a0"); *out = count; }} }};""",
    )
    run = library.run("K", {"out": 0}, sanitize=ipusim.Sanitizer(collect=True), floating_point=TRAPS)
    assert [finding.kind for finding in run.findings] == ["uninitialised"]
    assert run["out"] == expected
    assert run.cycles == library.run("K", {"out": 0}).cycles


def test_a_strict_sanitizer_reports_a_read_past_the_end_that_is_dropped(tmp_path):
    cpp = "struct K : Vertex { Input<Vector<int>> x; void compute() { ((const volatile int *)&x[0])[2]; } };"
    library = build(tmp_path, cpp)
    assert library.run("K", {"x": [1, 2]}, sanitize=True).excused == 1
    assert library.run("K", {"x": [1, 2, 3]}, sanitize=ipusim.Sanitizer(strict=True)).excused == 0
    with pytest.raises(ipusim.TileFault, match="reads index 2"):
        library.run("K", {"x": [1, 2]}, sanitize=ipusim.Sanitizer(strict=True))


def test_a_plain_vector_is_the_vertexs_own_to_write_within_its_bounds(tmp_path):
    cpp = "struct K : Vertex { Vector<int> own; unsigned at; void compute() { own[at] = 5; } };"
    library = build(tmp_path, cpp)
    assert library.run("K", {"own": [0, 0], "at": 1}, sanitize=True)["own"].tolist() == [0, 5]
    with pytest.raises(ipusim.TileFault, match="writes index 2"):
        library.run("K", {"own": [0, 0], "at": 2}, sanitize=True)
