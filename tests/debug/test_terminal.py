"""`ipusim debug`, driven through a terminal."""

import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")
SOURCE = Path(__file__).with_name("histogram.cpp")
PROMPT = "(ipusim) "


class Terminal:
    def __init__(self, *arguments):
        self._ours, theirs = pty.openpty()
        command = [sys.executable, "-m", "ipusim", "debug", *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "dumb"}
        )
        os.close(theirs)
        self.read()

    def read(self, until=PROMPT):
        text = ""
        while not text.endswith(until):
            assert select.select([self._ours], [], [], 120)[0], text
            text += os.read(self._ours, 4096).decode()
        return text

    def send(self, command):
        os.write(self._ours, command.encode() + b"\n")

    def __call__(self, command):
        self.send(command)
        return self.read()


def test_break_step_print_and_go_back_from_a_fault_to_its_cause():
    values = ["values=[5,25,90000000,27]", "bins=zeros:4", "counts=zeros:3", "width=10"]
    terminal = Terminal(SOURCE, "-O0", "--vertex", "Histogram", *values)
    assert "Breakpoint 1 at 0x" in terminal("break histogram.cpp:16")
    assert "bins[i] = bin_of" in terminal("run")
    assert "in bin_of" in terminal("step")
    assert "#1 in compute" in terminal("bt")
    assert "values[0:2] = [ 5 25]" in terminal("print values[0:2]")
    assert "no command 'contineu'; did you mean 'continue'" in terminal("contineu")
    for command in (
        "x/4q",
        "print",
        "print $m99",
        "tile x",
        "thread 9",
        "info",
        "break",
        "delete 9",
        "x/9000f 0",
    ):
        assert "Traceback" not in terminal(command)
    for command, expected in [
        ("info registers", "$m11 = 0x"),
        ("x/2dw values", "5  25"),
        ("disas", "=> 0x"),
        ("list", "> "),
        ("help", "who-wrote"),
    ]:
        assert expected in terminal(command)
    terminal("delete")
    assert "histogram.cpp:18: invalid-address" in terminal("continue")
    assert "written by worker 0 at " in terminal("who-wrote bins[2]")
    terminal("watch bins[2]")
    assert "bins[i] = bin_of" in terminal("reverse-continue")
    assert "st" in terminal("x/i $pc")
    terminal.send("quit")
    assert terminal.process.wait(60) == 0


def test_ctrl_c_stops_a_loop_that_never_ends(tmp_path):
    source = tmp_path / "wait.cpp"
    source.write_text(
        "#include <poplar/Vertex.hpp>\nstruct Wait : poplar::Vertex {\n  volatile int go;\n"
        "  void compute() {\n    while (!go) {}\n  }\n};\n"
    )
    terminal = Terminal(source, "go=0", "-ex", "break 5", "-ex", "run", "-ex", "delete")
    terminal.send("continue")
    terminal.read("\n")
    for _ in range(20):  # A signal that comes before the run has begun only gives a new prompt.
        time.sleep(0.5)
        terminal.process.send_signal(signal.SIGINT)
        if "while (!go)" in terminal.read():
            break
        terminal.send("continue")
    else:
        pytest.fail("Ctrl-C never stopped the loop")
    terminal.send("quit")
    assert terminal.process.wait(60) == 0
