"""What stands in for pvti and PopLibs, and how an installed PopLibs takes its place."""

import shutil

import pytest

CALLER = "#include <popops/Zero.hpp>\nint main() { return popops::zero(); }\n"


@pytest.fixture
def poplibs(sdk, compiler, tmp_path):
    """A make-believe installation, and the variables that its enable.sh would set."""
    root = tmp_path / "poplibs"
    (root / "include/popops").mkdir(parents=True)
    (root / "lib").mkdir()
    (root / "include/popops/Zero.hpp").write_text("namespace popops { int zero(); }\n")
    source = "namespace popops { int zero() { return 0; } }"
    sdk.execute([*compiler, "-xc++", "-", "-shared", "-fPIC", "-o", root / "lib/libpopops.so"], input=source)
    folders = {"CPATH": "include", "LIBRARY_PATH": "lib", "LD_LIBRARY_PATH": "lib"}
    return root, {name: f"{root / place}:{sdk.environment[name]}" for name, place in folders.items()}


def test_pvti_takes_what_programs_give_it(sdk, tmp_path):
    program = """
        #include <pvti/pvti.hpp>
        pvti::TraceChannel channel = {"mine"};
        int main() {
          pvti::Tracepoint scope(&channel, "scope"), other{&pvti::tracePoplar, std::string("other")};
          pvti::Metadata metadata(pvti::createJsonMetadata("{}"));
          pvti::Tracepoint described(&channel, "text", 2, &metadata);
          pvti::Tracepoint::begin(&channel, "step");
          pvti::Tracepoint::end(&channel, "step");
          pvti::Graph("Rate", "1/s").addSeries("samples").add(3);
          pvti::disableTraceChannel(&channel);
          return pvti::checkTraceChannel(&channel);
        }
    """
    libraries = ["pvti", "pva", "gcl", "poputil", "popops", "poplin", "popnn", "poprand", "popfloat"]
    assert sdk.run(program, cwd=tmp_path, std="c++11", libraries=libraries).returncode == 0


def test_a_header_of_poplibs_says_what_is_missing_and_stops(sdk, compiler):
    outcome = sdk.execute([*compiler, "-fsyntax-only", "-xc++", "-"], input=CALLER, check=False)
    assert outcome.returncode
    assert "<popops/Zero.hpp> is part of PopLibs, which is not installed" in outcome.stderr
    assert "declared" not in outcome.stderr


@pytest.mark.parametrize("enabled_again", [False, True])
def test_an_enabled_poplibs_wins(enabled_again, sdk, compiler, poplibs, tmp_path):
    (tmp_path / "main.cpp").write_text(CALLER)
    again = '. "$POPLAR_ROOT/enable.sh"; ' if enabled_again else ""
    command = ["sh", "-ec", again + '"$@" main.cpp -lpopops; ./a.out', "sh", *compiler]
    assert sdk.execute(command, cwd=tmp_path, env=poplibs[1]).returncode == 0


def test_poplibs_wins_as_a_system_folder(sdk, poplibs, tmp_path):
    root, _ = poplibs
    flags = ["-pedantic", "-isystem", root / "include", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib"]
    assert sdk.run(CALLER, cwd=tmp_path, flags=flags, libraries=["popops"]).returncode == 0


def test_what_cmake_found_before_poplibs_came_leads_to_it(sdk, poplibs, tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.10)
        project(user CXX)
        find_library(POPOPS NAMES popops PATHS $ENV{POPLAR_ROOT} PATH_SUFFIXES lib REQUIRED)
        add_executable(user main.cpp)
        target_link_libraries(user ${POPOPS})
    """)
    (tmp_path / "main.cpp").write_text("int main() {}\n")
    sdk.execute("cmake -B build && cmake --build build && build/user && rm build/user", cwd=tmp_path)
    (tmp_path / "main.cpp").write_text(CALLER)
    assert sdk.execute("cmake --build build && build/user", cwd=tmp_path, env=poplibs[1]).returncode == 0
