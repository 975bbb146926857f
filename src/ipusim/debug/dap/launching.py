"""The process that a `launch` request asks for."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from ipusim.debug.dap.wire import Json
from ipusim.environment import DEBUGGER_VARIABLE
from ipusim.errors import Error

_PATIENCE = 2.0  # Seconds, before a program that ignores SIGTERM is killed.


def _command(settings: Json, folder: Path) -> list[str]:
    if ("command" in settings) == ("files" in settings):
        raise Error("launch takes either `files`, with `vertex` and `fields`, or `command`")
    if "files" in settings:
        (folder / "vertex.json").write_text(json.dumps(settings))
        return [sys.executable, "-P", "-m", "ipusim.debug.dap.vertex", str(folder / "vertex.json")]
    command = settings["command"]
    if not (isinstance(command, list) and command and all(isinstance(word, str) for word in command)):
        raise Error(f'`command` must be a list of words, such as ["python", "train.py"], not {command!r}')
    return command


def start(settings: Json, folder: Path, address: str) -> "subprocess.Popen[bytes]":
    """`folder` is for files of this session. A variable that `env` gives as null is removed."""
    environment = {
        "PYTHONUNBUFFERED": "1",
        **os.environ,
        **settings.get("env", {}),
        DEBUGGER_VARIABLE: address,
    }
    if settings.get("noDebug"):
        del environment[DEBUGGER_VARIABLE]
    try:
        return subprocess.Popen(
            _command(settings, folder),
            cwd=settings.get("cwd") or None,
            env={name: str(value) for name, value in environment.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise Error(f"cannot start the program: {error.filename}: {error.strerror}") from None


def end(program: "subprocess.Popen[bytes]") -> None:
    """With all that it has started."""
    for number in signal.SIGTERM, signal.SIGKILL:
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(program.pid, number)
            program.wait(_PATIENCE)
