"""Nothing that goes wrong in translation ends a run, or changes its bits or cycles."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import cache, cli
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1
from ipusim.machine.translate import translator
from ipusim.machine.translate.fallback import TranslationWarning
from machine.bare import CODE, DATA, load, on_workers, words

PASSES = 1_000_000
_steps = itertools.count(1001)


@pytest.fixture
def step(tmp_path, monkeypatch):
    """A constant that makes code new to both this process and the disk."""
    monkeypatch.setenv("IPUSIM_CACHE_DIR", str(tmp_path))
    return next(_steps)


def two_loops(step):
    """So much cold code lies between them that they are two regions."""
    loop = f"setzi $m0, {PASSES - 1}\nzero $m1\n1: add $m1, $m1, {step}\nbrnzdec $m0, 1b\n"
    return on_workers(f"{loop}st32 $m1, $m13, 0\n{'nop;' * 100}\n{loop}st32 $m1, $m13, 1")


def broken_generator(module, name, *arguments):
    raise KeyError("planted")


def invalid_code(module, name, *arguments):
    Builder(module, name, ()).jump("nowhere")


def wrong_name(module, name, *arguments):
    Builder(module, name + "_other", ()).give(0)


@pytest.mark.parametrize("policy", ["hot", "always"])
@pytest.mark.parametrize("breakage", [broken_generator, invalid_code, wrong_name])
def test_a_region_that_fails_is_interpreted_with_one_warning(monkeypatch, step, breakage, policy):
    monkeypatch.setattr(translator, "translate", breakage)
    expected = load(two_loops(step), translate=False).call({0: CODE})
    chip = load(two_loops(step), tiles=4, translate=policy, threads=2)
    with pytest.warns(TranslationWarning, match="interpreted") as caught:
        cycles = [chip.call(dict.fromkeys(range(4), CODE)) for _ in range(2)]
    assert len(caught) == 1
    assert cycles == [expected, expected]
    assert words(chip, 2, tile=3) == [step * PASSES] * 2
    assert chip.translations.sites.table["count"].sum() > PASSES  # Only the interpreter counts.


def test_the_warning_is_an_error_in_these_tests(monkeypatch, step):
    monkeypatch.setattr(translator, "translate", broken_generator)
    with pytest.raises(TranslationWarning, match="KeyError: 'planted'"):
        load(two_loops(step)).call({0: CODE})


def test_a_region_that_cannot_be_made_precise_keeps_its_first_form(monkeypatch, step):
    translate = translator.translate

    def only_speculating(*arguments):
        (translate if arguments[-1] else broken_generator)(*arguments)

    monkeypatch.setattr(translator, "translate", only_speculating)
    loop = f"setzi $m0, {step}\n1: f32add $a0, $a0, $a1\nbrnzdec $m0, 1b"
    chip = load(on_workers(f"ld64 $a0:1, $m13, 0\n{loop}\nst32 $a0, $m13, 0"), translate="always")
    chip.tile(0).write(DATA, np.float32([0, 1e36]))
    with pytest.warns(TranslationWarning):
        chip.call({0: CODE})
    assert words(chip, 1) == [0x7F800000]


def test_translate_false_never_calls_the_translator(monkeypatch, step):
    monkeypatch.setattr(translator, "translate", broken_generator)
    chip = load(two_loops(step), translate=False)
    chip.call({0: CODE})
    assert words(chip, 2) == [step * PASSES] * 2


def test_every_way_to_switch_translation_off(monkeypatch, step, tmp_path, capsys):
    path = tmp_path / "hot.cpp"
    loop = f"for (unsigned i = 0; i < {PASSES}; ++i) *x = *x * {step} + 1;"
    path.write_text(
        f"#include <poplar/Vertex.hpp>\n"
        f"struct Hot : poplar::Vertex {{ poplar::InOut<unsigned> x; void compute() {{ {loop} }} }};"
    )
    library = ipusim.compile(path, flags=["-O0"])
    monkeypatch.setattr(translator, "translate", broken_generator)
    with pytest.warns(TranslationWarning):
        expected = library.run("Hot", {"x": 1})
    run = library.run("Hot", {"x": 1}, translate=False)
    assert (run["x"], run.cycles) == (expected["x"], expected.cycles)
    cli.main(["run", str(path), "-O0", "x=1", "--no-translate"])
    assert capsys.readouterr().out == f"x = {run['x']}\n{run.cycles} cycles\n"


def test_a_bad_value_of_translate_is_refused():
    with pytest.raises(ipusim.GraphError, match="translate must be one of"):
        ipusim.Engine(ipusim.Graph(ipusim.Target(tiles=1)), translate="sometimes")


def test_damaged_cache_entries_are_made_again(step):
    script = f"""
from machine.bare import CODE, load, words
chip = load({two_loops(step)!r})
print(chip.call({{0: CODE}}), words(chip, 2), chip.translations.regions_entered > 0)
"""

    def run():
        path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
        command = [sys.executable, "-W", "error::RuntimeWarning", "-c", script]
        return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)

    first = run()
    assert first.stdout.endswith("True\n"), first.stderr
    # Each entry keeps a good checksum, so only its reader can tell.
    entries = [
        (kind, path.name) for kind in ("host", "plans") for path in (cache.directory() / kind).iterdir()
    ]
    contents = [cache.load(*entry) for entry in entries]
    for index, entry in enumerate(entries):
        damaged = (b"junk", contents[index][:-100], contents[index - 1])[index % 3]
        cache.store(*entry, damaged)
    second = run()
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_a_block_can_neither_fall_out_nor_be_fallen_into():
    b = Builder(Module(), "f", (I1,))
    with pytest.raises(AssertionError, match="fall into"), b.block(b.label()):
        b.give(0)
    b.give(0)
    with pytest.raises(AssertionError, match="no end"), b.block(b.label()), b.when(b.arguments[0]):
        b.give(0)
