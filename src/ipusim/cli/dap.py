"""`ipusim dap`: the debugger for editors."""

import argparse
import json
import signal
import sys
from importlib import resources
from pathlib import Path

from ipusim.cli.options import Parser, UsageError
from ipusim.version import VERSION


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--vscode",
        type=Path,
        metavar="FOLDER",
        help="write the extension that lets VS Code start it, and exit",
    )


def _write_extension(folder: Path) -> None:
    files = resources.files("ipusim.debug.dap") / "vscode"
    manifest = json.loads((files / "package.json").read_text())
    manifest["version"] = ".".join(VERSION.split(".")[:3])
    manifest["contributes"]["debuggers"][0]["runtime"] = sys.executable
    adapter = (files / "adapter.py").read_text()
    is_ours = (folder / "adapter.py").is_file() and b"ipusim" in (folder / "adapter.py").read_bytes()
    if folder.exists() and any(folder.iterdir()) and not is_ours:
        raise UsageError(f"{folder} holds other files: give a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    (folder / "adapter.py").write_text(adapter)
    print(f'In VS Code, choose "Developer: Install Extension from Location...", and then {folder.absolute()}')


def execute(arguments: argparse.Namespace) -> None:
    if arguments.vscode:
        _write_extension(arguments.vscode)
        return
    from ipusim.debug.dap.adapter import serve

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the program is ended too.
    # Python would wait at its exit for the lock of `sys.stdin`, which a listening thread holds.
    serve(open(sys.stdin.fileno(), "rb", closefd=False), sys.stdout.buffer)  # noqa: SIM115
