"""The routines that assembly may call: their results, and the registers that the SDK's versions keep."""

import itertools
import operator

import numpy as np
import pytest
from compiler.sources import SUPERVISOR, write

import ipusim

MAIN, AUX = [f"m{number}" for number in range(10)], [f"a{number}" for number in range(8)]
REGISTERS = MAIN + AUX
RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]
INTEGER_STORES = {"__st8": (1, 1), "__st16": (2, 2)}  # The size, and the alignment that it needs.
for prefix in ("__", "__supervisor_"):
    INTEGER_STORES |= {f"{prefix}st16_misaligned": (2, 1)}
    INTEGER_STORES |= {f"{prefix}st32_align1": (4, 1), f"{prefix}st32_align2": (4, 2)}
FLOAT_STORES = {"__st16f": (2, 2), "__st16f_misaligned": (2, 1)}
FLOAT_STORES |= {"__st32f_align1": (4, 1), "__st32f_align2": (4, 2)}
STORES = INTEGER_STORES | FLOAT_STORES
DIVISIONS = [
    f"{prefix}{name}si3" for prefix in ("__", "__supervisor_") for name in ("udiv", "umod", "div", "mod")
]
COMPARISONS = [f"{order}{relation}" for order in "ou" for relation in RELATIONS] + ["ord", "uno"]
OTHERS = ["memcpy", "memmove", "_Longmemcpy_entry", "half_exp"]
CALLS = [
    *itertools.product([*STORES, *DIVISIONS, *OTHERS], ["worker"]),
    *((f"__strict_f32cmp_{name}", "worker") for name in COMPARISONS),
    *itertools.product([*INTEGER_STORES, *DIVISIONS], ["supervisor"]),
]


def caller(routine, mode):
    """A function that fills the registers from the table at $m0, calls `routine`, and writes them back."""
    registers = list(enumerate(REGISTERS if mode == "worker" else MAIN))
    saved = [(slot, name) for slot, name in registers if name in ("m7", "m8", "m9", "a6", "a7")]
    lines = [
        f".section .text.{mode}{routine}; .{mode}; .globl {mode}{routine}; {mode}{routine}:",
        f".stack_usage {mode}{routine}, 80, own",
        "add $sp, $sp, -80; st32 $lr, $sp, $mzero, 0; st32 $m0, $sp, $mzero, 1; mov $lr, $m0",
        *(f"st32 ${name}, $sp, $mzero, {slot}" for slot, name in saved),
        *(f"ld32 ${name}, $lr, $mzero, {slot}" for slot, name in registers),
        f"call $lr, {routine}; ld32 $lr, $sp, $mzero, 1",
        *(f"st32 ${name}, $lr, $mzero, {slot}" for slot, name in registers),
        *(f"ld32 ${name}, $sp, $mzero, {slot}" for slot, name in saved),
        "ld32 $lr, $sp, $mzero, 0; add $sp, $sp, 80; br $lr",
    ]
    return "\n".join(lines) + "\n"


def vertex(routine, mode):
    """The first `pointers` registers are given as offsets into `memory`."""
    base, target = ("Vertex", "") if mode == "worker" else ("SupervisorVertex", SUPERVISOR)
    return f"""
        extern "C" {target} void {mode}{routine}(unsigned *);
        struct Call_{mode}{routine} : {base} {{
          InOut<Vector<unsigned>> table; InOut<Vector<unsigned char, VectorLayout::SPAN, 8>> memory;
          unsigned pointers;
          {target} void compute() {{
            for (unsigned row = 0; row < table.size(); row += {len(REGISTERS)}) {{
              for (unsigned i = 0; i < pointers; ++i) table[row + i] += unsigned(&memory[0]);
              {mode}{routine}(&table[row]);
            }}
          }}
        }};"""


def fresh_vertex(routine, size, step):
    """Writes all of an Output that nothing has set, and then reads it."""
    value = {2: "half", 4: "float"}[size] if routine in FLOAT_STORES else "unsigned"
    return f"""
        extern "C" void {routine}(void *, {value});
        struct Fresh{routine} : Vertex {{
          Output<Vector<unsigned char, VectorLayout::SPAN, 4>> out; Output<unsigned> total;
          void compute() {{
            for (unsigned i = 0; i + {size} <= out.size(); i += {step}) {routine}(&out[i], 0);
            *total = 0;
            for (unsigned char byte : out) *total += byte;
          }}
        }};"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routines")
    text = "".join(itertools.starmap(vertex, CALLS))
    text += "".join(fresh_vertex(routine, *shape) for routine, shape in STORES.items())
    assembly = "".join(itertools.starmap(caller, CALLS))
    return ipusim.compile(write(folder, text), write(folder, assembly, "callers.S"))


def call(library, routine, arguments, may_change, mode="worker", memory=(0,), pointers=0, **options):
    """Call once for each row of the arguments. Gives the registers by name, and the memory."""
    rows = len(next(iter(arguments.values())))
    table = np.random.default_rng(1).integers(0, 2**32, (rows, len(REGISTERS)), np.uint32)
    for name, values in arguments.items():
        table[:, REGISTERS.index(name)] = values
    fields = {"table": table.ravel(), "memory": memory, "pointers": pointers}
    run = library.run(f"Call_{mode}{routine}", fields, **options)
    after = dict(zip(REGISTERS, run["table"].reshape(rows, -1).T, strict=True))
    changed = {name for name, before in zip(REGISTERS, table.T, strict=True) if (after[name] != before).any()}
    assert changed <= set(may_change)
    return after, run["memory"]


@pytest.mark.parametrize(("routine", "mode"), [pair for pair in CALLS if pair[0] in STORES])
def test_store(library, routine, mode):
    rng = np.random.default_rng(0)
    size, step = STORES[routine]
    offsets = [12 * row + row * step % 4 for row in range(8)]
    values = rng.integers(0, 2**32, len(offsets), np.uint32)
    memory = rng.integers(0, 256, 96, np.uint8)
    arguments = {"m0": offsets, "a0" if routine in FLOAT_STORES else "m1": values}
    may_change = ["m0", "m1", "a0", "a1"] if routine == "__st16f" else MAIN[:4]
    _, found = call(library, routine, arguments, may_change, mode, memory, pointers=1)
    for offset, value in zip(offsets, values, strict=True):
        memory[offset : offset + size] = list(value.tobytes()[:size])
    np.testing.assert_array_equal(found, memory)


@pytest.mark.parametrize("routine", STORES)
def test_the_sanitizer_accepts_a_store_to_fresh_memory(library, routine):
    out = np.ones(7 if STORES[routine][1] == 1 else 10)
    assert library.run(f"Fresh{routine}", {"out": out, "total": 1}, sanitize=True)["total"] == 0


@pytest.mark.parametrize(("routine", "mode"), [pair for pair in CALLS if pair[0] in DIVISIONS])
def test_division(library, routine, mode):
    rng = np.random.default_rng(0)
    edges = np.uint32([0, 1, 2, 7, 2**31 - 1, 2**31, 2**32 - 7, 2**32 - 1])
    random = rng.integers(0, 2**32, (2, 300), np.uint32) >> rng.integers(0, 32, (2, 300), np.uint32)
    random[0, ::2], random[1, ::3] = -random[0, ::2], -random[1, ::3]
    x, y = np.hstack([[np.repeat(edges, len(edges)), np.tile(edges, len(edges))], random])
    after, _ = call(library, routine, {"m0": x, "m1": y}, MAIN[:6], mode)
    x, y = (each.view(np.uint32 if "_u" in routine else np.int32).astype(float) for each in (x, y))
    quotient = np.trunc(np.divide(x, y, out=0 * x, where=y != 0))
    expected = quotient if "div" in routine else x - quotient * y
    np.testing.assert_array_equal(after["m0"], expected.astype(np.int64) % 2**32)


@pytest.mark.parametrize("name", COMPARISONS)
def test_quiet_comparison(library, name):
    x, y = np.float32(list(itertools.product([-1, -0.0, 0, 2, np.inf, np.nan], repeat=2))).T
    arguments = {"a0": x.view(np.uint32), "a1": y.view(np.uint32)}
    options = {
        "may_change": ["m0", "m1", "m2", "a0", "a2"],
        "floating_point": ipusim.FloatingPoint(invalid=True),
    }
    after, _ = call(library, f"__strict_f32cmp_{name}", arguments, **options)
    of_numbers = getattr(operator, name[1:])(x, y) if name[1:] in RELATIONS else name == "ord"
    expected = np.where(np.isnan(x) | np.isnan(y), name[0] == "u", of_numbers)
    np.testing.assert_array_equal(after["m0"].view(np.int32), -1 * expected)
    with pytest.raises(ipusim.TileFault, match="invalid"):
        call(library, f"__strict_f32cmp_{name}", {"a0": [0x7F800001], "a1": [0]}, **options)


@pytest.mark.parametrize("routine", ["memcpy", "memmove", "_Longmemcpy_entry"])
def test_copy(library, routine):
    memory = np.arange(128, dtype=np.uint8)
    places = {"to": [0, 25, 43], "from": [64, 85, 101], "size": [21, 14, 19]}
    if routine == "_Longmemcpy_entry":
        names, may_change = {"m0": "from", "m1": "to", "m8": "size"}, [*MAIN[:7], "m8", "a0", "a1"]
    else:
        names, may_change = {"m0": "to", "m1": "from", "m2": "size"}, MAIN[:7] + AUX[:6]
    arguments = {register: places[name] for register, name in names.items()}
    _, found = call(library, routine, arguments, may_change, memory=memory, pointers=2)
    for to, source, size in zip(*places.values(), strict=True):
        memory[to : to + size] = memory[source : source + size]
    np.testing.assert_array_equal(found, memory)


def test_assembly_can_call_maths_by_its_c_name(library):
    after, _ = call(library, "half_exp", {"a0": [0]}, MAIN[:7] + AUX[:6])
    assert after["a0"].view(np.float16)[0] == 1


@pytest.mark.parametrize("routine", ["__st8", "__st16f", "__st32_align2"])
def test_a_fault_names_the_routine(library, routine):
    with pytest.raises(ipusim.TileFault, match=f"in {routine} at"):
        call(library, routine, {"m0": [0]}, [])
