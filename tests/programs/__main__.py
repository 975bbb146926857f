"""Compare chosen programs or seeds with the host: `cd tests && python -m programs varargs 7 100-119 -O2`."""

import argparse
import sys
import tempfile
from pathlib import Path

import ipusim
from programs.generator import write_program
from programs.harness import FLAGS, GROUPS, LEVELS, Group


def sources_of(choice, folder):
    if choice[0].isdigit():
        first, _, last = choice.partition("-")
        return [write_program(seed, folder) for seed in range(int(first), int(last or first) + 1)]
    named = [source for sources in GROUPS.values() for source in sources if source.stem == choice]
    return GROUPS.get(choice) or named or [Path(choice).resolve()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("choices", nargs="+", help="programs, groups, files, seeds or ranges of seeds")
    parser.add_argument("-O", dest="levels", action="append", help="default: 0, 2 and 3")
    parser.add_argument("--supervisor", action="store_true", help="run on the supervisor")
    parser.add_argument("--keep", type=Path, help="a folder for the sources")
    options = parser.parse_args()
    folder = (options.keep or Path(tempfile.mkdtemp(prefix="ipusim-programs-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    group = Group([source for choice in options.choices for source in sources_of(choice, folder)], folder)
    print("source and flags:", group.path, *FLAGS)

    failed = False
    for level in [f"-O{level}" for level in options.levels] if options.levels else LEVELS:
        for name in group.sources:
            try:
                problem = group.first_difference(name, level, options.supervisor)
            except ipusim.Error as error:
                problem = str(error)
            print(name, level, problem or "ok", flush=True)
            failed |= problem is not None
    return failed


if __name__ == "__main__":
    sys.exit(main())
