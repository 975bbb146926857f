import subprocess
import sys


def test_the_disassembler_comes_without_the_assembler_or_clang():
    script = "import ipusim, sys; print(ipusim.disassemble(bytes(4)), *sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    imported = set(done.stdout.split())
    assert "ipusim.assembler.disassembler" in imported
    assert not imported & {"ipusim.assembler.driver", "ipusim.clang", "ipusim.compiler"}
