"""A few seeds of the fuzzer. `make fuzz` runs fresh ones at length."""

import pytest

from fuzz.comparison import compare_library
from ipusim import Sanitizer


@pytest.mark.parametrize("seed", [10, 13], ids=["-O0", "-O3"])
def test_translated_graphs_agree_with_interpreted_ones(seed, tmp_path):
    covered = compare_library(seed, 2, tmp_path, sanitize=False, profile=False)
    assert covered["graphs"] >= 5
    assert covered["regions that ran"] >= 2 * covered["graphs"]
    assert covered["from a cold cache"] < covered["graphs"]


def test_they_agree_on_findings_and_counts(tmp_path):
    sanitizer = Sanitizer(collect=True)
    covered = compare_library(12, 1, tmp_path, pairs=[0], sanitize=sanitizer, profile=True)
    assert covered["with sanitize"] == covered["with profile"] == 1
