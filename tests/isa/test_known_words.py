"""Words from outside the project: the only tests that can find a wrong row in the table."""

from pathlib import Path

import pytest

import ipusim
from ipusim.isa import decode

LINES = Path(__file__).with_name("known_words.tsv").read_text().splitlines()
KNOWN = [line.split("\t") for line in LINES if not line.startswith("#")]


@pytest.mark.parametrize("arch", ["ipu2", "ipu21"])
def test_each_known_text_assembles_to_its_word(arch):
    wrong = []
    for text, listed_arch, mode, word in KNOWN:
        if listed_arch == arch:
            found = int.from_bytes(ipusim.assemble(text, arch=arch, mode=mode), "little")
            if found != int(word, 16):
                wrong.append(f"{text}: {found:08x}, not {word}")
    assert not wrong


def test_each_known_word_disassembles_to_text_with_the_same_word():
    for text, arch, mode, word in KNOWN:
        code = int(word, 16).to_bytes(4, "little")
        assert decode(int(word, 16), arch, mode), text
        (line,) = ipusim.disassemble(code, arch=arch, mode=mode)
        assert not line.startswith("."), text
        assert ipusim.assemble(line, arch=arch, mode=mode) == code, text
