"""Single passes, seen through `--print-after`."""

import re

import pytest
from compiler.sources import write

from ipusim.cli import main
from ipusim.compiler.backend.pipeline import PASS_NAMES, PASSES

DOT = """
float dot(const float *a, const float *b, COUNT n) {
  float sum = 0;
  for (unsigned i = 0; i < n; ++i) sum += a[i] * b[i];
  return sum;
}
"""
SHORT_DOT = DOT.replace("COUNT", "unsigned short")


@pytest.fixture
def cc(tmp_path, capsys):
    def run(source, *options):
        status = main(["cc", str(write(tmp_path, source, "test.c")), *options])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def after(cc):
    """The one function of a C source, as each of these passes leaves it for the last time."""

    def run(source, *names):
        status, _, printed = cc(source, "-S", *(f"--print-after={name}" for name in names))
        assert status == 0
        texts = dict(re.findall(r"# After (\w+)\n(.*?)\n\n", printed, re.DOTALL))
        return [texts[name] for name in names]

    return run


def in_loops(text):
    return "".join(re.findall(r"in the loop of b\d+\n((?:  .*\n)+)", text + "\n"))


def test_tidying_removes_blocks_that_only_jump(after):
    selected, tidy = after(SHORT_DOT, "select_instructions", "tidy_blocks")
    only_jumps = re.compile(r"^b\d+:.*\n  bri ", re.MULTILINE)
    assert only_jumps.search(selected)
    assert not only_jumps.search(tidy)


def test_two_arrays_share_their_scaled_index(after):
    before, merged = after(SHORT_DOT, "find_loops", "count_passes")
    assert (before.count(" = shl "), merged.count(" = shl ")) == (2, 1)


@pytest.mark.parametrize(("count", "flags"), [("unsigned short", "[exact, fits]"), ("unsigned", "[exact]")])
def test_a_count_fits_rpt_only_if_its_type_does(after, count, flags):
    (text,) = after(DOT.replace("COUNT", count), "count_passes")
    (counter,) = re.findall(r"(%m\d+) = count ", text)
    assert f"repeat {counter} {flags} ->" in in_loops(text)


def test_a_loop_that_steps_by_six_is_counted_in_chunks(after):
    source = "void clear(int *x, unsigned i, unsigned n) { for (; i < n; i += 6) x[i] = 0; }"
    counted, chunked = after(source, "count_passes", "count_chunks")
    assert "repeat" not in counted
    assert re.search(r"repeat %m\d+ \[exact, fits\]", chunked)
    assert len(set(re.findall(r"in the loop of (b\d+)", chunked))) == 2


def test_each_array_gets_a_pointer_that_its_load_steps(after):
    (text,) = after(SHORT_DOT, "step_pointers")
    steps = re.findall(r"%a\d+, (%m\d+) = ld32step 0, (%m\d+), 1 ", text)
    assert len(steps) == 2
    for following, pointer in steps:
        assert re.search(rf"{pointer} = phi .*{following}\b", text)


def test_a_constant_index_becomes_the_offset_of_its_load(after):
    (text,) = after("int fifth(int *x) { return x[5]; }", "fold_addresses")
    (pointer,) = re.findall(r"(%m\d+) = arguments", text)
    assert f"= ld32 {pointer}, 0, 5 [reads]" in text


def test_a_long_constant_is_set_up_before_its_loop(after):
    source = "void scale(unsigned *x, unsigned n) { for (unsigned i = 0; i < n; ++i) x[i] *= 0x12345679; }"
    before, fitted = after(source, "place_variables", "fit_operands")
    assert "0x12345679" in in_loops(before)
    assert "= copy 0x12345679" in fitted
    assert "0x12345679" not in in_loops(fitted)


def test_coalescing_leaves_no_copy_in_a_simple_loop(after):
    before, coalesced = after(SHORT_DOT, "leave_ssa", "coalesce")
    assert "= copy" in in_loops(before)
    assert "= copy" not in in_loops(coalesced)


def test_all_prints_every_pass_once_whatever_is_cached(cc):
    _, assembly, _ = cc(SHORT_DOT, "-S")
    status, output, printed = cc(SHORT_DOT, "-S", "--print-after", "all")
    assert (status, output) == (0, assembly)
    wanted = ["select_instructions", *(each.run.__name__ for each in PASSES)]
    assert re.findall(r"# After (\w+)\nworker function dot\n", printed) == wanted


def test_an_object_is_written_as_well(cc, tmp_path):
    plain, watched = tmp_path / "plain.gp", tmp_path / "watched.gp"
    cc(SHORT_DOT, "-o", str(plain))
    _, _, printed = cc(SHORT_DOT, "-o", str(watched), "--print-after=coalesce")
    assert re.findall(r"function (\S+)", printed) == ["dot", "dot.supervisor"]
    assert watched.read_bytes() == plain.read_bytes()


def test_an_unknown_pass_gets_the_list(cc):
    status, _, message = cc(SHORT_DOT, "-S", "--print-after=regalloc")
    assert status == 1
    assert "unknown pass 'regalloc'" in message
    assert all(name in message for name in PASS_NAMES)
