"""C++ host programs, run on the simulator."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ipusim
from ipusim.cli import main
from ipusim.sdk import fingerprint

HERE = Path(__file__).parent
pytestmark = pytest.mark.xdist_group("sdk hosts")
SELF_CHECKING = (
    "fields control streamsAndBuffers endingRuns enginesOnThreads tileState quarters text refusals "
    "exchangeCodeMustFit whatPopLibsReliesOn"
)


@pytest.fixture(scope="module")
def hosts(any_sdk, tmp_path_factory):
    flags = [f"-DCODELETS={json.dumps(str(HERE / 'codelets.cpp'))}"]
    return any_sdk.compile(HERE / "hosts.cpp", cwd=tmp_path_factory.mktemp("hosts"), flags=flags)


@pytest.mark.parametrize("case", SELF_CHECKING.split())
def test_a_case_passes_its_own_checks(any_sdk, hosts, case):
    assert any_sdk.execute([hosts, case]).returncode == 0


def test_the_tools_open_what_a_host_serialised(any_sdk, hosts, tmp_path, capsys):
    any_sdk.execute([hosts, "executables"], cwd=tmp_path)
    saved = str(tmp_path / "saved.bin")
    assert main(["run", saved, "x=8"]) == main(["profile", saved, "x=8"]) == 0
    printed = capsys.readouterr().out
    assert "x = 0.125" in printed and "outer/inner" in printed


def test_output_keeps_its_order_and_the_profile_spans_runs(any_sdk, hosts, tmp_path):
    options = {"IPUSIM_OPTIONS": '{"profile": "rün.profile"}'}
    printed = any_sdk.execute([hosts, "printing"], cwd=tmp_path, env=options).stdout
    tensors = "x: [\n [ 1 20]\n [-3  4]\n]\none: 20\nhalves: [7.0000000 2.5000000]\n{{1,20},{-3,4}}\n"
    assert printed.startswith(tensors + "run 1\n")
    assert [line.split()[-1] for line in printed[len(tensors) :].splitlines()] == list("11223344")
    steps = ipusim.profile.load(tmp_path / "rün.profile").recording.steps
    assert [step.runs for step in steps if step.name == "picking"] == [3]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ('{"sanitize": true}', 1, ["out-of-bounds", "codelets.cpp", "'picking'"]),
        ('{"sanitize": {"collect": true}}', 0, ["ipusim: ", "out-of-bounds"]),
        ('{"sanitise": true}', 1, ["IPUSIM_OPTIONS", "did you mean 'sanitize'"]),
        ('{"profile": "absent/run.profile"}', 1, ["IPUSIM_OPTIONS", "folder is missing"]),
        ("sanitize", 1, ["must be a JSON object"]),
    ],
)
def test_options_need_no_change_to_the_program(any_sdk, hosts, tmp_path, options, status, words):
    outcome = any_sdk.execute([hosts, "printing"], cwd=tmp_path, env={"IPUSIM_OPTIONS": options}, check=False)
    assert outcome.returncode == status
    assert all(word in outcome.stderr for word in words), outcome.stderr


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(not shutil.which("pgrep") or not Path("/proc").is_dir(), reason="needs pgrep and /proc")
@pytest.mark.parametrize(
    ("ending", "status"),
    [("interrupt", -signal.SIGINT), ("kill", -signal.SIGKILL), ("exit", 7), ("kill child", 0)],
)
def test_no_ending_hangs_or_leaves_a_process(any_sdk, hosts, ending, status):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([hosts, "spinning"], env=any_sdk.environment, text=True, **pipes) as host:
        try:
            assert "spinning" in host.stdout.readline()  # It comes while the vertex still runs.
            child = int(subprocess.check_output(["pgrep", "-P", str(host.pid)]))
            if ending == "exit":
                print("x", file=host.stdin, flush=True)
            else:
                os.kill(child if ending == "kill child" else host.pid, -status or signal.SIGKILL)
            assert host.wait(60) == status
        finally:
            host.kill()
    deadline = time.monotonic() + 60
    while is_running(child):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_sdk_of_another_version_says_what_to_do(sdk, tmp_path):
    shutil.copytree(sdk.root / "lib", tmp_path / "lib")
    launcher = Path(shutil.copytree(sdk.root / "libexec", tmp_path / "libexec"), "ipusim-bridge")
    launcher.write_text(launcher.read_text().replace(fingerprint(), "0.0-older"))
    source = """#include <poplar/Graph.hpp>
    int main() { poplar::Graph(poplar::Device::createCPUDevice()).hasCodelet("Any"); }"""
    outcome = sdk.run(source, cwd=tmp_path, env={"LD_LIBRARY_PATH": tmp_path / "lib"}, check=False)
    assert "Run `ipusim sdk` on its folder again" in outcome.stderr


CONVERTING = """#include <poplar/TypeConversion.hpp>
using namespace poplar;
int main() {
  const std::string input(std::istreambuf_iterator<char>(std::ifstream("in").rdbuf()), {});
  std::vector<double> values(input.size() / 8), back(values.size());
  std::memcpy(values.data(), input.data(), input.size());
  std::vector<char> device(input.size());
  std::ofstream out("out");
  for (const auto &[type, byte] : {std::pair(HALF, 0), {QUARTER, 0x80}, {QUARTER, 0}, {QUARTER, 3}}) {
    convertToDeviceType(type, QuarterMetadata(byte), values, device.data(), true);
    convertFromDeviceType(type, QuarterMetadata(byte), device.data(), back);
    out.write(reinterpret_cast<const char *>(back.data()), input.size());
  }
}"""


def test_halves_and_quarters_round_as_numpy_does(any_sdk, tmp_path):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = np.sort(halves[np.isfinite(halves)]).astype(np.float64)
    values = np.concatenate([values, (values[1:] + values[:-1]) / 2, [65519.9, 65520, 1e30, -np.inf, np.nan]])
    values.tofile(tmp_path / "in")
    any_sdk.run(CONVERTING, cwd=tmp_path)
    kinds = (
        (np.float16, 1),
        (ml_dtypes.float8_e4m3fnuz, 1),
        (ml_dtypes.float8_e5m2fnuz, 1),
        (ml_dtypes.float8_e5m2fnuz, 8),
    )
    with np.errstate(all="ignore"):
        expected = [(values / scale).astype(dtype).astype(np.float64) * scale for dtype, scale in kinds]
    np.testing.assert_array_equal(np.fromfile(tmp_path / "out").reshape(len(kinds), -1), expected)


STREAMING_QUARTERS = """#include <poplar_test/Util.hpp>
using namespace poplar;
int main() {
  const Device device = Device::createCPUDevice();
  Graph graph(device);
  const Tensor x = graph.addVariable(QUARTER, {2}, VariableMappingMethod::LINEAR), y = graph.clone(x);
  program::Sequence up, down;
  const Tensor metadata = graph.addVariable(QUARTER_METADATA, {1}, VariableMappingMethod::LINEAR);
  graph.setInitialValue(metadata, QuarterMetadata(QuarterMetadata::Format::F143, 5).getBinary());
  const Tensor z = graph.addVariable(QUARTER, metadata, {2}, VariableMappingMethod::LINEAR);
  poplar_test::StreamMap streams;
  const auto in = poplar_test::allocateHostMemoryForTensor(x, "x", graph, up, boost::none, streams);
  const auto out = poplar_test::allocateHostMemoryForTensor(y, "y", graph, boost::none, down, streams);
  const auto unfilled = poplar_test::allocateHostMemoryForTensor(z, "z", graph, up, down, streams);
  Engine engine(graph, program::Sequence{up, program::Copy(x, y), down});
  poplar_test::attachStreams(engine, streams);
  std::vector<double> values{1.125, -6};
  QuarterMetadata given(QuarterMetadata::Format::F143, 3), found;
  poplar_test::copy(graph.getTarget(), values, QUARTER, given, in.get());
  engine.loadAndRun(device);
  poplar_test::copy(graph.getTarget(), QUARTER, found, out.get(), values);
  std::cout << values[0] << ' ' << values[1] << ' ' << +found.getScale();
  poplar_test::copy(graph.getTarget(), QUARTER, found, unfilled.get(), values);
  std::cout << ' ' << +found.getScale();
}"""


def test_the_helpers_of_tests_stream_quarters_with_their_metadata(sdk, tmp_path):
    (tmp_path / "boost.cpp").write_text("#include <boost/multi_array.hpp>")
    if sdk.execute(["c++", "-M", "boost.cpp"], cwd=tmp_path, check=False).returncode:
        pytest.skip("needs Boost's headers")
    assert sdk.run(STREAMING_QUARTERS, cwd=tmp_path).stdout == "1.125 -6 3 5"


@pytest.mark.parametrize("standard", ["c++11", "c++20"])
@pytest.mark.parametrize("name", ["g++", "clang++"])
def test_the_headers_give_no_warning(sdk, tmp_path, name, standard):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    headers = [*(sdk.root / "include" / "poplar").iterdir(), sdk.root / "include" / "pvti" / "pvti.hpp"]
    (tmp_path / "all.cpp").write_text("".join(f'#include "{header}"\n' for header in headers))
    flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", f"-I{sdk.root / 'include'}"]
    assert sdk.execute([name, f"-std={standard}", *flags, "all.cpp"], cwd=tmp_path).stderr == ""


def test_the_solver_agrees_with_a_search_of_every_choice(any_sdk, tmp_path):
    source = HERE / "solver_against_search.cpp"
    outcome = any_sdk.run(source, cwd=tmp_path, arguments=["0", "1500", "2"], libraries=["popsolver"])
    assert int(outcome.stdout) > 100  # Models that have a solution.
