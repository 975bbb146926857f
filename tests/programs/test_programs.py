import functools
import sys

import pytest

from programs.generator import write_program
from programs.harness import GROUPS, LEVELS, Group

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the host's side is built as an ELF library")

SEEDS = (*range(9), 1171)  # The last has a crowded loop whose load and store overlap.


def programs():
    """A group stays with one xdist worker, so that it is compiled once."""
    return [
        pytest.param(group, source.stem, marks=pytest.mark.xdist_group(group))
        for group, sources in GROUPS.items()
        for source in sources
    ]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    @functools.cache
    def load(name):
        folder = tmp_path_factory.mktemp(name)
        return Group(GROUPS.get(name) or [write_program(seed, folder) for seed in SEEDS], folder)

    return load


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("group", "name"), programs())
def test_worker_agrees_with_host(load, group, name, level):
    assert load(group).first_difference(name, level) is None


@pytest.mark.parametrize(("group", "name"), programs())
def test_supervisor_agrees_with_host(load, group, name):
    assert load(group).first_difference(name, "-O2", supervisor=True) is None


@pytest.mark.parametrize("name", [source.stem for source in GROUPS["floating"]])
@pytest.mark.xdist_group("floating")
def test_strict_floating_point_agrees_with_host(load, name):
    assert load("floating").first_difference(name, "-O2 -ffp-exception-behavior=strict") is None


@pytest.mark.xdist_group("random")
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_agrees_with_host(load, seed, level):
    group, name = load("random"), f"seed_{seed}"
    assert group.first_difference(name, level) is None
    assert group.first_difference(name, level, supervisor=True) is None
