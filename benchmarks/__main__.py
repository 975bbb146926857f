"""Every benchmark, each in a process of its own: `python benchmarks`."""

import argparse
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--bilinear", metavar="CODELET", help="Bilinear.cpp, which is not included here")
parser.add_argument("--multi-tile-matmul", nargs=2, metavar=("CODELET", "PLANS"), help="nor are these")
parser.add_argument("--language-model", action="store_true", help="needs PyTorch, and downloads a model")
arguments = parser.parse_args()

commands = [
    ["peers.py"],
    ["programs.py"],
    ["tile.py"],
    ["compile_time.py"],
    ["matmul.py"],
    ["operators.py"],
    ["layer_cycles.py"],
    ["large_graphs.py"],
    ["hosts.py"],
    ["pods.py"],
    ["graphs.py"],
]
if arguments.multi_tile_matmul:
    commands[-1] += ["--multi-tile-matmul", *arguments.multi_tile_matmul]
if arguments.language_model:
    commands.append(["language_model.py"])
if arguments.bilinear:
    commands.append(["bilinear.py", arguments.bilinear])
for script, *words in commands:
    print(f"\n== {script}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(script), *words], check=True)
