"""Writing small sources for tests, and finding their lines."""

import textwrap

import pytest

import ipusim

HEAD = "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"
SUPERVISOR = '__attribute__((target("supervisor")))'


def write(folder, text, name="test.cpp"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text((HEAD if name.endswith(".cpp") else "") + textwrap.dedent(text), encoding="utf-8")
    return path


def library_at(text, *levels):
    """A fixture that compiles `text` once for each optimisation level."""

    @pytest.fixture(scope="module", params=levels)
    def library(request, tmp_path_factory):
        return ipusim.compile(write(tmp_path_factory.mktemp("source"), text), flags=request.param.split())

    return library


def marked_line(path, mark="// here"):
    return next(number for number, line in enumerate(path.read_text().split("\n"), 1) if mark in line)
