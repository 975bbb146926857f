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


def test_the_readme_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", Path("README.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("[3. 5. 7.]")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert not anchor or anchor in anchors, f"{page.name}: {path}#{anchor}"


@pytest.mark.parametrize(
    "page", ["cli", "codelets", "debugging", "editors", "exchange", "graphs", "operators", "pods", "tuning"]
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
        elif language not in ("sh", "json", "lua"):
            Path(code.split()[1]).write_text(code)
