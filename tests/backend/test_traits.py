import pytest
from compiler.sources import write

from ipusim import compiler, disassemble
from ipusim.isa import COISSUE_BIT
from ipusim.objects.linker import select
from ipusim.objects.model import Traits

SOURCE = """
extern "C" float mixed(volatile float *port, const short *plain, unsigned char *flag, unsigned n) {
  float sum = 0;
  for (unsigned i = 0; i < n; ++i) {
    asm volatile("f32tanh %0, %0" : "+r"(sum));
    sum += port[i] * plain[i];
  }
  asm volatile("popc $m0, $m0\\n clz $m0, $m0" ::: "$m0");
  return sum + __atomic_load_n(flag, __ATOMIC_RELAXED);
}
"""
HAND_WRITTEN = {"f32tanh", "popc", "clz"}
LIMIT = "__worker_stack_max_growth_plus_one"


def instructions(path, level, root="mixed"):
    selection = select(compiler.compile_files([path], flags=[level]), [root], ["_stackoverflow", LIMIT])
    addresses = [0x4C000 + 0x1000 * index for index in range(len(selection.sections))]
    image = selection.link(addresses, {"_stackoverflow": 0, LIMIT: 0})
    for start, code in image.segments:
        for offset in range(0, len(code), 4):
            word = int.from_bytes(code[offset : offset + 4], "little") & ~COISSUE_BIT
            yield disassemble(word.to_bytes(4, "little"))[0], image.traits_at(start + offset)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("route", ["source", "assembly", "object"])
def test_each_instruction_has_its_own_traits(tmp_path, level, route):
    path = write(tmp_path, SOURCE)
    if route == "assembly":
        text = compiler.compile_to_assembly([path], flags=[level])
        (path := tmp_path / "again.s").write_text(text)
    elif route == "object":
        data = compiler.compile_to_object([path], flags=[level])
        (path := tmp_path / "again.o").write_bytes(data)
    volatile = set()
    for text, traits in instructions(path, level):
        mnemonic = text.split()[0]
        assert (Traits.COMPILED in traits) == (mnemonic not in HAND_WRITTEN), text
        assert (Traits.STRICT_FLOAT in traits) == (level == "-O0" and mnemonic not in HAND_WRITTEN), text
        if Traits.VOLATILE in traits:
            assert "$m11" not in text
            volatile.add(mnemonic.removesuffix("step"))
    assert volatile == {"ld32", "ldz8"}


@pytest.mark.parametrize("pragma", ["", "#pragma clang fp exceptions(maytrap)"])
def test_a_pragma_in_compute_makes_the_vertex_strict(tmp_path, pragma):
    text = f"struct V : Vertex {{ InOut<float> x; void compute() {{\n{pragma}\n*x = 1 / *x; }} }};"
    found = instructions(write(tmp_path, text), "-O2", "__runCodelet_V")
    assert [Traits.STRICT_FLOAT in traits for text, traits in found if "f32oox" in text] == [bool(pragma)]
