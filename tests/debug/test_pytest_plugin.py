import shutil
import subprocess
import sys
from pathlib import Path

TESTS = """
import numpy as np

def histogram(ipu, values, **options):
    fields = {"values": values, "bins": np.zeros(2), "counts": np.zeros(3), "width": 10}
    return ipu.compile("histogram.cpp").run("Histogram", fields, **options)

def test_counts(ipu):
    assert histogram(ipu, [5, 25])["counts"].tolist() == [1, 0, 1]
    assert ipu.compile("histogram.cpp").library is ipu.compile("histogram.cpp").library

def test_a_bin_too_far(ipu):
    histogram(ipu, [5, 35])
"""


def test_the_fixture_sanitizes_and_the_report_shows_the_line(tmp_path):
    shutil.copy(Path(__file__).with_name("histogram.cpp"), tmp_path)
    (tmp_path / "test_codelets.py").write_text(TESTS)

    def pytest(*options):
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", str(tmp_path), *options]
        return subprocess.run(command, cwd=tmp_path.parent, capture_output=True, text=True).stdout

    report = pytest()
    assert "1 failed, 1 passed" in report
    assert "histogram.cpp:18: out-of-bounds" in report
    assert ">   18        counts[bins[i]] += 1;" in report
    assert "in test_a_bin_too_far" in report
    assert "2 passed" in pytest("--ipu-no-sanitize")
