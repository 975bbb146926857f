"""The snippets in the guides run as they are printed.

A C++ or assembly block that begins with `// NAME` is saved under that name. Python blocks share their
variables. In a console block, `...` stands for any output.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from ipusim.cli import main

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "page", ["cli", "codelets", "debugging", "exchange", "graphs", "operators", "tuning"]
)
def test_snippets_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "demo", tmp_path / "work"))
    text = (ROOT / "docs" / f"{page}.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    variables = {}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, f"{page}.md", "exec"), variables)
        elif language == "console":
            for command, expected in re.findall(r"\$ ipusim (.*)\n((?:(?!\$ ).*\n)*)", code):
                capsys.readouterr()
                assert main(shlex.split(command)) == 0
                printed = capsys.readouterr().out
                assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed
        else:
            Path(code.split()[1]).write_text(code)
