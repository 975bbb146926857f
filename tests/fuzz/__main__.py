"""Compare translated with interpreted runs of fresh random graphs: `PYTHONPATH=tests python -m fuzz`."""

import argparse
import collections
import itertools
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

from fuzz.comparison import compare_library

GRAPHS_PER_PAIR = 45


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="graphs in which translated code must run")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first library")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}", flush=True)
    covered = collections.Counter()
    failures = 0
    start = time.process_time()
    with tempfile.TemporaryDirectory(prefix="ipusim-fuzz-") as folder:
        for seed in itertools.count(arguments.seed):
            try:
                covered += compare_library(seed, GRAPHS_PER_PAIR, Path(folder))
            except Exception:
                traceback.print_exc()
                failures += 1
            summary = ", ".join(f"{count} {what}" for what, count in sorted(covered.items()))
            print(f"{time.process_time() - start:.0f} s: {summary}; {failures} failures", flush=True)
            if covered["graphs"] >= arguments.count or failures == 10:
                break
    if failures:
        sys.exit(f"{failures} failures from seed {arguments.seed}")


main()
