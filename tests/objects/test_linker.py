import pytest

from ipusim import CompileError, GraphError
from ipusim.objects import relocations
from ipusim.objects.linker import select
from ipusim.objects.vertices import Vertex
from objects.samples import BASE, codelets_of, function, link, obj, word_at


def test_only_what_the_roots_reach_is_linked():
    objects = [obj(function("f", "call $lr, g") + function("unused", "bri missing")), obj(function("g"))]
    image = link(objects, ["f"])
    assert [section.name for section in image.sections] == [".text.f", ".text.g"]
    assert word_at(image, "f") == 0x18A00000 | (BASE + 256) // 4


def test_an_address_leads_back_to_its_function_and_line():
    image = link([obj(function("f", "nop\ninner: nop"))], ["f"])
    assert image.symbol_at(BASE + 4) == ("f", 4)
    assert [(frame.file, frame.line) for frame in image.frames_at(BASE + 4)] == [("a.s", 2)]
    assert image.symbol_at(BASE + 12) is None
    assert image.frames_at(BASE - 4) == ()


def test_local_symbols_of_two_files_stay_apart():
    objects = [obj(function(name, "setzi $m0, x") + ".data; x: .long 0", name) for name in "fg"]
    image = link(objects, ["f", "g"])
    assert [word_at(image, name) & 0xFFFFF for name in "fg"] == [BASE + 512, BASE + 768]


def test_a_global_definition_beats_a_weak_one_even_in_its_own_file():
    weak = obj(function("f", "bri g") + function("g", binding=".weak"))
    assert word_at(link([weak], ["f"]), "g") == 0x43A00000
    assert word_at(link([weak, obj(function("g", "nop"), "b.s")], ["f"]), "g") == 0x19E00000


def test_a_weak_reference_is_zero_and_the_loader_gives_absolutes():
    image = link([obj(".data; .globl t; .weak maybe; t: .long maybe + 1, limit + 2")], ["t"], limit=40)
    assert (word_at(image, "t"), word_at(image, "t", 4)) == (1, 42)


class Provider:
    def __init__(self, *names):
        self.objects, self.asked = {name: obj(function(name), "provided") for name in names}, []

    def provide(self, symbol):
        self.asked.append(symbol)
        return self.objects.get(symbol)


def test_a_fallback_is_asked_only_for_what_nothing_else_defines():
    codelets = codelets_of(obj(function("f", "bri g; bri h; bri i") + function("g")))
    runtime = Provider("g", "h", "i", "j")
    codelets.add_provider(runtime, fallback=True)
    codelets.add_provider(Provider("h"))
    assert len(select(codelets, ["f"]).sections) == 4
    assert runtime.asked == ["i"]


def test_a_supervisor_call_reaches_an_assembly_routine():
    image = link([obj(function("f", "bri g.supervisor")), obj(function("g"))], ["f"])
    assert word_at(image, "f") & 0x7FFFF == image.symbols["g"] // 4


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([function("f", "nop\nbri g")], "0.s:2: undefined symbol 'g'"),
        ([function("f"), "\n" + function("f", "nop")], "1.s:2: duplicate symbol 'f', first defined in 0.s:1"),
        ([function("f", "bri f + 2")], "0.s:1: cannot refer to 'f' here: 0x4c002 is not a multiple of 4"),
        ([function("f", "cmpult $m0, $m0, f")], "0.s:1: .* 0x4c000 is not from 0x0 to 0xffff"),
    ],
)
def test_a_link_error_gives_file_line_and_cause(texts, message):
    with pytest.raises(CompileError, match=message):
        link([obj(text, f"{number}.s") for number, text in enumerate(texts)], ["f"])


def test_one_file_twice_is_no_duplicate_but_two_architectures_clash():
    assert len(link([obj(function("f")), obj(function("f"))], ["f"]).sections) == 1
    with pytest.raises(CompileError, match="built for ipu2, but the target is ipu21"):
        codelets_of(obj(""), obj("", arch="ipu2"))


@pytest.mark.parametrize(
    ("number", "value", "expected"),
    [
        (1, 0x12, 0xFFFFFF12),
        (2, 0x1234, 0xFFFF1234),
        (3, 0x12345, 0xFFF12345),
        (4, 0x12345678, 0x12345678),
        (6, BASE + 0x48, 0xFFFF0012),
        (7, 0x48, 0xFFFC0012),
        (8, 0x48, 0xFFF80012),
        (9, BASE + 4 * 0x1234, 0xFFF1F234),
        (14, 0x90, 0xFFFF0012),
        (15, 0x120, 0xFFFF0012),
        (16, 0x240, 0xFFFF0012),
        (17, 0x12, 0xFFE00012),
    ],
)
def test_a_relocation_fills_its_field_and_keeps_the_other_bits(number, value, expected):
    data = bytearray(b"\xff" * 4)
    relocations.relocate(data, 0, number, value)
    assert int.from_bytes(data, "little") == expected


@pytest.mark.parametrize(
    ("callees", "expected"),
    [
        (function("g", "call $lr, h", "16, own") + function("h", "", "32, own"), 8 + 16 + 32),
        (function("g", "", "64, own") + function("h", "", "32, own"), 8 + 64),
        (function("g", "call $lr, g", "100, total") + function("h", "", "0, own"), 8 + 100),
        (function("g", "bri g", "16, own") + function("h", "", "0, own"), 8 + 16),
        (function("g", "call $lr, g", "16, own") + function("h", "", "0, own"), None),
        (function("g", "call $lr, f", "16, own") + function("h", "", "0, own"), None),
        (function("g", "", "unknown") + function("h", "", "0, own"), None),
        (function("g") + function("h", "", "0, own"), None),
    ],
)
def test_stack_usage_follows_the_call_graph(callees, expected):
    codelets = codelets_of(obj(function("f", "call $lr, g; call $lr, h", "8, own")), obj(callees))
    assert select(codelets, ["f"]).stack_usage("f") == expected


def test_a_call_chain_may_be_deeper_than_pythons_stack():
    chain = "".join(function(f"f{n}", f"call $lr, f{n + 1}", "8, own") for n in range(1500))
    codelets = codelets_of(obj(chain + function("f1500", "", "0, own")))
    assert select(codelets, ["f0"]).stack_usage("f0") == 8 * 1500


def test_a_vertex_is_found_under_any_spelling():
    codelets, vertex = codelets_of(obj("")), Vertex("n::V<unsigned int, half, 4>", "worker", "e", 1, 1, {})
    codelets.add_vertex(vertex)
    for name in ("n::V<unsigned,half,4>", "::n::V< std::uint32_t, __fp16, 4u >", "n::V<int unsigned,half,4>"):
        assert codelets.find_vertex(name) is vertex
    with pytest.raises(GraphError, match="did you mean 'n::V<unsigned int, half, 4>'"):
        codelets.find_vertex("n::V<int, half, 4>")


def test_an_image_knows_the_global_constants_of_its_objects():
    image = link([obj(".globl limit; .set limit, 12; .set own, 3\n" + function("f"))], ["f"])
    assert image.symbols["limit"] == 12
    assert "own" not in image.symbols
