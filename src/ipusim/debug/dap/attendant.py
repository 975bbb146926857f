"""Takes each run of an engine in a program that the adapter has started.

The debugger works on a copy. Afterwards the engine itself runs, with the answers that its host has given
the copy, so that the program gets its results, faults and profile as it would without a debugger.
"""

import contextlib
import os
import socket
import sys
import threading
from typing import Any

from ipusim.debug.dap.session import Session
from ipusim.debug.debugger import Debugger
from ipusim.debug.origins import ReplayedHost
from ipusim.debug.output import Output
from ipusim.engine import Engine, Run
from ipusim.environment import DEBUGGER_VARIABLE
from ipusim.errors import Error
from ipusim.executable.steps import Print
from ipusim.runtime.host import Host

_attending = threading.Lock()


class _HostAfterwards(ReplayedHost):
    """The real host does the printing, but for the lines that the editor has shown already."""

    def __init__(self, engine: Engine, answers: list[Any], output: Output, failure: Exception | None) -> None:
        super().__init__(engine.executable, engine.pod.host, answers)
        self._output = output
        self._failure = failure

    def ask(self, request: Any, *arguments: Any) -> Any:
        if self._failure:
            raise self._failure
        return request(*arguments)

    def print_text(self, text: str) -> None:
        self.original.print_text(text)

    def show_text(self, text: str) -> None:
        if unseen := self._output.unseen(text):
            self.original.show_text(unseen)

    def print_tensor(self, step: Print, data: Any, replica: int) -> None:
        self.original.print_tensor(step, data, replica)


def _debug(debugger: Debugger, output: Output) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[DEBUGGER_VARIABLE])
        try:
            Session(debugger, output, connection.makefile("wb")).serve(connection.makefile("rb"))
        finally:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


def _run_with(engine: Engine, host: Host, index: int, max_cycles: int | None) -> Run:
    original, engine.pod.host = engine.pod.host, host
    try:
        return engine.run_unattended(index, max_cycles)
    finally:
        engine.pod.host = original


def _attend(engine: Engine, index: int, max_cycles: int | None) -> Run:
    answers: list[Any] = []
    output = Output()
    with Debugger.of(engine, index, max_cycles, answers) as debugger:
        engine.on_stop = lambda: debugger.engine.stop()
        try:
            _debug(debugger, output)
        except Exception as failure:  # From a callback, or because the program has stopped its run.
            reached = max(debugger.engine.pod.chips.cycles().values())
            with contextlib.suppress(Error, type(failure)):
                _run_with(engine, _HostAfterwards(engine, answers, output, failure), index, reached + 1)
            raise
        finally:
            engine.on_stop = None
    return _run_with(engine, _HostAfterwards(engine, answers, output, None), index, max_cycles)


def attend(engine: Engine, index: int, max_cycles: int | None) -> Run:
    if not _attending.acquire(blocking=False):
        print("ipusim: this run is not debugged, since another is", file=sys.stderr)
        return engine.run_unattended(index, max_cycles)
    try:
        return _attend(engine, index, max_cycles)
    finally:
        _attending.release()
