"""An installed SDK, shared by all workers of a test run.

def test_something(sdk, tmp_path):                 # or sanitized_sdk, or any_sdk for one run with each
    outcome = sdk.run(HERE / "views.cpp", cwd=tmp_path)       # a file, or the text of one
    assert outcome.stdout == "OK\\n"

    program = sdk.compile(text, cwd=tmp_path, flags=["-lpoputil"])
    assert sdk.execute([program, "argument"], cwd=tmp_path, check=False).returncode == 1
"""

import fcntl
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

COMPILER = shlex.split(os.environ.get("CXX") or "g++")
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1", "-O0"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]


class Sdk:
    """`environment` is that of a shell that has sourced the SDK's enable.sh."""

    def __init__(self, root, flags=()):
        self.root, self.flags = root, list(flags)
        show = "import json, os; print(json.dumps(dict(os.environ)))"
        script = ["sh", "-c", '. "$0" && exec "$@"', root / "enable.sh", sys.executable, "-c", show]
        self.environment = json.loads(subprocess.check_output(script))

    def execute(self, command, *, cwd=None, env=None, check=True, timeout=300, **options):
        """Run a list of words, or a line of sh. `env` adds to the environment, and None in it removes."""
        variables = self.environment | (env or {})
        outcome = subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=cwd,
            env={name: str(value) for name, value in variables.items() if value is not None},
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert not (check and outcome.returncode), f"{command}\n{outcome.stdout}{outcome.stderr}"
        return outcome

    def compile(self, *sources, cwd, flags=(), std="c++17", libraries=("poplar",)):
        """Build a program in `cwd`. A source is a `Path`, or text."""
        paths = []
        for number, source in enumerate(sources):
            paths.append(source if isinstance(source, Path) else Path(cwd, f"host{number}.cpp"))
            if isinstance(source, str):
                paths[-1].write_text(source)
        program = Path(cwd, paths[0].stem)
        options = [f"-std={std}", "-pthread", *WARNINGS, *self.flags, *flags, "-o", program]
        self.execute([*COMPILER, *paths, *options, *(f"-l{name}" for name in libraries)], cwd=cwd)
        return program

    def run(self, *sources, cwd, arguments=(), env=None, check=True, **options):
        """Build a program, and run it in `cwd`."""
        program = self.compile(*sources, cwd=cwd, **options)
        return self.execute([program, *arguments], cwd=cwd, env=env, check=check)


@pytest.fixture(scope="session")
def compiler():
    """The command of the host's C++ compiler."""
    if not shutil.which(COMPILER[0]):
        pytest.skip(f"needs a C++ compiler, and there is no {COMPILER[0]}")
    return COMPILER


def _shared_sdk(tmp_path_factory, name, flags):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    root = shared / name
    with open(shared / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "enable.sh").exists():
            variables = os.environ | {"CXX": shlex.join(COMPILER), "CXXFLAGS": shlex.join(flags)}
            subprocess.run([sys.executable, "-m", "ipusim", "sdk", root], env=variables, check=True)
    return Sdk(root, flags)


@pytest.fixture(scope="session")
def sdk(compiler, tmp_path_factory):
    return _shared_sdk(tmp_path_factory, "the sdk", [])


@pytest.fixture(scope="session")
def sanitized_sdk(compiler, tmp_path_factory):
    """The libraries, and the programs that it compiles, run under ASan and UBSan."""
    probe = [*compiler, *SANITIZERS, "-xc++", "-", "-o", tmp_path_factory.mktemp("probe") / "probe"]
    if subprocess.run(probe, input=b"int main() {}", capture_output=True).returncode:
        pytest.skip(f"{compiler[0]} lacks the libraries of ASan and UBSan")
    return _shared_sdk(tmp_path_factory, "the sanitized sdk", SANITIZERS)


@pytest.fixture(scope="session", params=["sdk", "sanitized_sdk"])
def any_sdk(request):
    return request.getfixturevalue(request.param)
