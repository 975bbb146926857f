"""`ipusim sdk`: its folder, its scripts and its messages."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ipusim
from ipusim.cli import main
from ipusim.sdk import fingerprint, folder, libraries, scripts
from ipusim.sdk.tree import File

AWKWARD = 'it\'s "an" é$dk [1]'
LISTS = ("PATH", "CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "CMAKE_PREFIX_PATH")


@pytest.fixture
def install(sdk, compiler, monkeypatch, capsys):
    """Run the command as the shared SDK's was run, so that its libraries come from the cache."""
    monkeypatch.setenv("CXX", shlex.join(compiler))
    monkeypatch.delenv("CXXFLAGS", raising=False)
    return lambda root: (main(["sdk", str(root)]), capsys.readouterr().err)


@pytest.fixture
def small_library(compiler, tmp_path, monkeypatch):
    """The SDK's libraries are replaced by one of a single line. Gives its source file."""
    source = tmp_path / "sources" / "small" / "small.cpp"
    source.parent.mkdir(parents=True)
    source.write_text('extern "C" int answer() { return ANSWER; }\n')
    monkeypatch.setattr(libraries, "SOURCES", tmp_path / "sources")
    monkeypatch.setenv("CXXFLAGS", "-DANSWER=42")
    return source


def times(root):
    return {path: path.stat().st_mtime_ns for path in root.rglob("*") if path.is_file()}


def scripts_in(root):
    folder.update(root, scripts.files(root))
    return root


def test_installing_again_touches_nothing_and_keeps_what_others_added(install, tmp_path):
    root = tmp_path / AWKWARD
    assert install(root) == (0, "")
    (root / "include/popops").mkdir()
    (root / "include/popops/Zero.hpp").write_text("theirs")
    before = times(root)
    assert install(root) == (0, "")
    assert times(root) == before


def test_installing_again_mends_and_tidies(install, tmp_path):
    install(tmp_path)
    whole = {path: path.read_bytes() for path in times(tmp_path)}
    folder.update(tmp_path, {"include/retired.hpp": File(b""), "enable.sh": File(b"another's")})
    assert install(tmp_path) == (0, "")
    assert {path: path.read_bytes() for path in times(tmp_path)} == whole


@pytest.mark.parametrize("writes", range(5))
def test_an_interrupted_installation_is_completed_by_the_next(writes, tmp_path, monkeypatch):
    root, allowed, write = tmp_path / "sdk", iter(range(writes)), folder.write_whole

    def interrupted(path, data):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder, "write_whole", interrupted)
        folder.update(root, {name: File(b"old") for name in "abcd"})
    folder.check(root)
    folder.update(root, {"d": File(b"new")})
    assert sorted(os.listdir(root)) == [folder.MANIFEST, "d"]


def test_a_manifest_deletes_nothing_outside(tmp_path):
    root, outside = tmp_path / "sdk", tmp_path / "outside"
    outside.touch()
    folder.update(root, {})
    (root / folder.MANIFEST).write_text(json.dumps({"files": ["../outside", str(outside)]}))
    folder.update(root, {})
    assert outside.exists()


@pytest.mark.parametrize(
    ("name", "message"), [("", "did not make it"), ("thesis", "did not make it"), ("a:b", "search paths")]
)
def test_an_unfit_folder_is_refused(name, message, tmp_path, capsys):
    (tmp_path / "thesis").write_text("mine")
    assert main(["sdk", str(tmp_path / name)]) == 1
    assert message in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("thesis", "mine")]


@pytest.mark.parametrize(("chosen", "message"), [("", "Install g++"), ("g++-1 -m64", "$CXX names 'g++-1'")])
def test_a_missing_compiler_is_explained(chosen, message, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CXX", chosen)
    assert main(["sdk", str(tmp_path / "sdk")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "sdk").exists()


def test_a_failed_build_shows_why_and_keeps_the_old_sdk(small_library, tmp_path, capsys):
    root = tmp_path / "sdk"
    assert main(["sdk", str(root)]) == 0
    before = times(root)
    small_library.write_text("int broken = undeclared;\n")
    assert main(["sdk", str(root)]) == 1
    message = capsys.readouterr().err
    assert "could not compile libsmall" in message and "undeclared" in message and "$CXXFLAGS" in message
    assert times(root) == before


def test_the_cache_follows_flags_and_sources(small_library, tmp_path, monkeypatch):
    def answer():
        assert main(["sdk", str(tmp_path / "sdk")]) == 0
        call = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).answer())"
        return subprocess.run([sys.executable, "-c", call, tmp_path / "sdk/lib/libsmall.so"]).returncode

    assert answer() == 42
    monkeypatch.setenv("CXXFLAGS", "-std=c++98 -fvisibility=hidden -DANSWER='6 + 1'")
    assert answer() == 7
    small_library.write_text('extern "C" int answer() { return __cplusplus / 100 % 100; }\n')
    assert answer() == 17
    monkeypatch.delattr(libraries.Compiler, "compile")
    assert answer() == 17


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh"])
def test_enabling_is_harmless_twice_and_leaves_no_empty_entry(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    root = scripts_in(tmp_path / AWKWARD)
    script = 'set -eu; . "$1"; . "$1"; set | grep ^_ipusim || env'
    before = {"PATH": "/usr/bin:/bin", "CPATH": "/theirs"}
    output = subprocess.check_output([shell, "-c", script, shell, root / "enable.sh"], env=before, text=True)
    after = dict(line.split("=", 1) for line in output.splitlines())
    assert {name: after[name].replace(str(root), "SDK") for name in LISTS} == {
        "PATH": "SDK/bin:/usr/bin:/bin",
        "CPATH": "SDK/include:/theirs:SDK/standins/include",
        "LIBRARY_PATH": "SDK/lib:SDK/standins/lib",
        "LD_LIBRARY_PATH": "SDK/lib",
        "CMAKE_PREFIX_PATH": "SDK:SDK/standins/find",
    }
    assert after["POPLAR_ROOT"] == after["POPLAR_SDK_ENABLED"] == str(root)


def test_a_moved_sdk_says_so(tmp_path):
    moved = scripts_in(tmp_path / "old").rename(tmp_path / "new")
    outcome = subprocess.run(["sh", "-c", '. "$0"', moved / "enable.sh"], capture_output=True, text=True)
    assert outcome.returncode == 1 and "Run 'ipusim sdk' on its new folder" in outcome.stderr


def test_launchers_start_this_ipusim_from_any_environment(tmp_path, monkeypatch):
    (tmp_path / "ipusim.py").write_text("raise SystemExit('an impostor')")
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules/show.py").write_text("import ipusim, sys; print(ipusim.__file__, sys.argv[1:])")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "modules"))
    folder.write_files(tmp_path, {"launcher": scripts._launcher(tmp_path, "show", AWKWARD)})
    hostile = {"PYTHONHOME": "/nowhere", "PYTHONPATH": str(tmp_path)}
    output = subprocess.check_output([tmp_path / "launcher", "a b"], env=hostile, cwd=tmp_path, text=True)
    assert output == f"{Path(ipusim.__file__).absolute()} {[AWKWARD, 'a b']}\n"


@pytest.mark.parametrize("launcher", ["bin/popc", "libexec/ipusim-bridge"])
def test_a_launcher_says_what_to_do_when_python_is_gone(launcher, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "deleted venv/bin/python"))
    root = scripts_in(tmp_path / AWKWARD)
    outcome = subprocess.run([root / launcher], capture_output=True, text=True)
    assert outcome.returncode == 127
    assert outcome.stderr.endswith(f"run this again: ipusim sdk {shlex.quote(str(root))}\n")


def test_the_bridge_is_told_the_fingerprint_which_is_cheap_to_ask(tmp_path):
    script = (scripts_in(tmp_path) / "libexec/ipusim-bridge").read_text()
    assert script.endswith(f' -P -m ipusim.bridge {fingerprint()} "$@"\n')
    ask = "import sys, ipusim.sdk; print(ipusim.sdk.fingerprint(), *sys.modules)"
    answer, *modules = subprocess.check_output([sys.executable, "-c", ask], text=True).split()
    assert answer == fingerprint()
    assert not {"numpy", "importlib.metadata", "subprocess"} & set(modules)
