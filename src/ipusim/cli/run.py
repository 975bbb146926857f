"""`ipusim run`: run one vertex, or an executable, and show its outputs."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ipusim.cli import invocation, values
from ipusim.cli.options import Parser, check_output

_SHOWN_ROWS = 20


def add_arguments(parser: Parser) -> None:
    invocation.add_arguments(parser)
    add = parser.add_argument_group("results").add_argument
    add("--save", type=Path, metavar="FILE.npz", help="write the outputs to a NumPy archive")
    add("--json", action="store_true", help="print one JSON object with every output in full")


def _plain(value: Any) -> Any:
    """As JSON can hold it: infinities and NaN become strings."""
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _show(name: str, value: Any) -> None:
    if not isinstance(value, list):
        print(f"{name} = {np.array2string(value, separator=', ', prefix=f'{name} = ', floatmode='unique')}")
        return
    for index, row in enumerate(value[:_SHOWN_ROWS]):
        _show(f"{name}[{index}]", row)
    if len(value) > _SHOWN_ROWS or not value:
        print(f"{name} has {len(value)} rows")


def execute(arguments: argparse.Namespace) -> None:
    call = invocation.prepare(arguments)
    if arguments.save:
        check_output(arguments.save, call.files)
    run, outputs, status = call.run()
    if arguments.save:
        values.save(arguments.save, outputs)
    if arguments.json:
        summary = call.subject | {"cycles": run.cycles, "status": status, "stdout": run.stdout}
        print(json.dumps(summary | {"outputs": {name: _plain(value) for name, value in outputs.items()}}))
        return
    if run.stdout:
        print(run.stdout.removesuffix("\n"))
    for name, value in outputs.items():
        _show(name, value)
    print(f"{run.cycles} cycles{'' if status else '; compute() returned false'}")
