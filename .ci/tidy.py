"""Run clang-tidy over the SDK's C++, in the units that `ipusim sdk` compiles. Arguments choose libraries."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ipusim.sdk import libraries
from ipusim.sdk.tree import SOURCES

TIDY = [Path(sys.executable).with_name("clang-tidy"), "--quiet"]
CONFIGURATION = Path(__file__).parents[1] / ".clang-tidy"


def header_only_unit(scratch: Path) -> Path:
    """The headers that no library includes."""
    headers = [*SOURCES.glob("include/pvti/*.hpp"), *SOURCES.glob("standins/poputil/*.hpp")]
    unit = scratch / "headers.cpp"
    unit.write_text("".join(f"#include <{header.relative_to(SOURCES)}>\n" for header in sorted(headers)))
    return unit


def main(chosen: list[str]) -> int:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        flags = ["-std=c++17", *(f"-I{folder}" for folder in libraries.prepare_includes(scratch))]
        units = [unit.write(scratch) for unit in libraries.units() if not chosen or unit.library in chosen]
        if not chosen or "headers" in chosen:
            units.append(header_only_unit(scratch))

        def tidy(unit: Path) -> int:
            return subprocess.run([*TIDY, f"--config-file={CONFIGURATION}", unit, "--", *flags]).returncode

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return int(any(list(pool.map(tidy, units))))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
