"""The editor's partner. It outlives the runs of a program, and keeps the breakpoints between them."""

import codecs
import contextlib
import functools
import itertools
import queue
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ipusim.debug.dap import launching
from ipusim.debug.dap.wire import BAD_REQUEST, BREAKPOINT_REQUESTS, Json, ProtocolError, Sender, messages
from ipusim.errors import Error

_CAPABILITIES = (
    "ConfigurationDoneRequest ConditionalBreakpoints FunctionBreakpoints InstructionBreakpoints "
    "DataBreakpoints EvaluateForHovers StepBack SteppingGranularity DisassembleRequest ReadMemoryRequest "
    "ExceptionInfoRequest TerminateRequest"
)
_PENDING = "it is placed when the program runs an engine that has this code"
_LAST_WORDS = 1.0  # Seconds to wait for output after the program has ended: its children may hold the pipes.


def _in_background(function: Callable[..., object], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


class Adapter:
    """Threads only listen, and queue what is to be done. Methods named `on_...` answer requests."""

    def __init__(self, to_editor: IO[bytes], folder: Path) -> None:
        self._editor = Sender(to_editor)
        self._folder = folder
        self._work: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._is_over = False
        self._program: subprocess.Popen[bytes] | None = None
        self._unanswered_launch: Json | None = None  # That of a vertex, until it has been compiled.
        self._complaints = ""  # What it has written to standard error until then.
        self._waiting: list[Json] = []  # The requests that have come until then.
        self._is_configured = False
        self._first_stop: str | None = None  # Why the next run is to stop at once.
        self._client: Json = {}
        self._breakpoints: dict[tuple[str, str], Json] = {}  # The latest request for each kind and file.
        self._placed: dict[int, Json] = {}  # What the editor knows of those that are verified.
        self._ids = itertools.count(1)
        self._session: Sender | None = None
        self._asked: dict[int, Json | None] = {}  # What the session owes an answer to. None is our own.

    def serve(self, from_editor: IO[bytes]) -> None:
        _in_background(self._listen_to_editor, from_editor)
        try:
            while not self._is_over:
                self._work.get()()
        finally:
            if self._program:
                launching.end(self._program)

    def _later(self, function: Callable[..., object], *arguments: Any) -> None:
        self._work.put(functools.partial(function, *arguments))

    # The editor

    def _listen_to_editor(self, stream: IO[bytes]) -> None:
        try:
            for message in messages(stream):
                if message.get("type") == "request":
                    self._later(self._request, message)
            self._later(self._finish, None)
        except ProtocolError as error:
            self._later(self._finish, error)

    def _finish(self, error: Error | None) -> None:
        self._is_over = True
        if error:
            raise error

    def _request(self, request: Json) -> None:
        request["arguments"] = request.get("arguments") or {}
        try:
            if request["command"] in BREAKPOINT_REQUESTS:
                self._keep_breakpoints(request)
            getattr(self, f"on_{request['command']}", self._pass_on)(request)
        except BAD_REQUEST as error:
            self._editor.refuse(request, error)

    def on_initialize(self, request: Json) -> None:
        self._client = request["arguments"]
        self._editor.respond(request, {f"supports{name}": True for name in _CAPABILITIES.split()})
        self._editor.event("initialized")

    def on_launch(self, request: Json) -> None:
        if self._program:
            raise Error("a program has been launched already")
        settings, address = request["arguments"], str(self._folder / "socket")
        listener = socket.socket(socket.AF_UNIX)
        Path(address).unlink(missing_ok=True)
        listener.bind(address)
        listener.listen()
        self._program = launching.start(settings, self._folder, address)
        self._first_stop = "entry" if settings.get("stopOnEntry") else None
        _in_background(self._listen_to_sessions, listener)
        _in_background(self._await_program, self._program)
        if "files" in settings and not settings.get("noDebug"):
            self._unanswered_launch = request
        else:
            self._editor.respond(request)

    def on_attach(self, request: Json) -> None:
        raise Error("ipusim cannot attach to a running program: use `launch` with `command`")

    def on_configurationDone(self, request: Json) -> None:
        self._editor.respond(request)
        if not self._is_configured:
            self._is_configured = True
            self._start_session()

    def on_setExceptionBreakpoints(self, request: Json) -> None:
        """A fault always stops."""
        self._editor.respond(request)

    def on_terminate(self, request: Json) -> None:
        self._editor.respond(request)
        if self._program:
            launching.end(self._program)

    def on_disconnect(self, request: Json) -> None:
        if self._program:
            launching.end(self._program)
        self._editor.respond(request)
        self._is_over = True

    def _keep_breakpoints(self, request: Json) -> None:
        arguments = request["arguments"]
        lines = [{"line": line} for line in arguments.get("lines", ())]
        arguments["breakpoints"] = [
            each | {"id": next(self._ids)} for each in arguments.get("breakpoints", lines)
        ]
        file = arguments["source"]["path"] if request["command"] == "setBreakpoints" else ""
        self._breakpoints[request["command"], file] = request

    def _pass_on(self, request: Json) -> None:
        if self._session:
            self._ask(request, request)
        elif self._unanswered_launch:
            self._waiting.append(request)
        else:
            self._answer_between_runs(request)

    def _answer_between_runs(self, request: Json) -> None:
        command = request["command"]
        if command in BREAKPOINT_REQUESTS:
            pending = {"verified": False, "message": _PENDING}
            wanted = request["arguments"]["breakpoints"]
            self._editor.respond(request, {"breakpoints": [{"id": each["id"]} | pending for each in wanted]})
        elif command == "threads":  # An editor can pause only a program that has one.
            self._editor.respond(request, {"threads": [{"id": 1, "name": "host"}]})
        elif command == "pause":
            self._first_stop = "pause"
            self._editor.respond(request)
        else:
            self._editor.refuse(request, f"cannot answer {command!r}: no engine is running")

    # The program

    def _await_program(self, program: "subprocess.Popen[bytes]") -> None:
        relays = [
            _in_background(self._relay, pipe, category)
            for pipe, category in ((program.stdout, "stdout"), (program.stderr, "stderr"))
        ]
        status = program.wait()
        for relay in relays:
            relay.join(_LAST_WORDS)
        self._later(self._program_ended, status)

    def _relay(self, pipe: Any, category: str) -> None:
        for text in codecs.iterdecode(iter(pipe.read1, b""), "utf-8", "replace"):
            self._later(self._show, category, text)

    def _show(self, category: str, text: str) -> None:
        self._complaints += text if self._unanswered_launch and category == "stderr" else ""
        self._editor.output(category, text)

    def _program_ended(self, status: int) -> None:
        if launch := self._unanswered_launch:
            self._editor.refuse(launch, self._complaints.strip() or f"the launch ended with status {status}")
            self._stop_waiting()
        else:
            self._editor.event("exited", exitCode=status)
        self._editor.event("terminated")

    def _stop_waiting(self) -> None:
        self._unanswered_launch = None
        while self._waiting:
            self._pass_on(self._waiting.pop(0))

    # Sessions

    def _listen_to_sessions(self, listener: socket.socket) -> None:
        """One at a time. The runs of other processes wait."""
        while True:
            connection, _ = listener.accept()
            self._later(self._session_began, Sender(connection.makefile("wb")))
            with connection, contextlib.suppress(OSError, ProtocolError):
                for message in messages(connection.makefile("rb")):
                    self._later(self._hear, message)
            self._later(self._session_ended)

    def _ask(self, request: Json, on_behalf_of: Json | None = None) -> None:
        assert self._session
        try:
            self._asked[self._session.send(request | {"type": "request"})] = on_behalf_of
        except OSError:  # It has just ended.
            self._asked[-len(self._asked) - 1] = on_behalf_of

    def _session_began(self, session: Sender) -> None:
        self._session = session
        self._ask({"command": "initialize", "arguments": self._client})
        for (command, _), request in self._breakpoints.items():
            if command != "setDataBreakpoints" and request not in self._waiting:  # An address is one run's.
                self._ask(request)
        if self._unanswered_launch:
            self._editor.respond(self._unanswered_launch)
            self._stop_waiting()
        self._start_session()

    def _start_session(self) -> None:
        if self._session and self._is_configured:
            self._ask({"command": "start", "arguments": {"stop": self._first_stop}})
            self._first_stop = None

    def _hear(self, message: Json) -> None:
        if message["type"] == "event":
            self._editor.send(message)
            return
        request = self._asked.pop(message["request_seq"])
        if request:
            self._editor.send(message | {"request_seq": request["seq"]})
        for point in message["body"].get("breakpoints", ()):
            if point["verified"] and self._placed.get(point["id"]) != point:
                self._placed[point["id"]] = point
                if not request:
                    self._editor.event("breakpoint", reason="changed", breakpoint=point)

    def _session_ended(self) -> None:
        unanswered, self._asked, self._session = self._asked, {}, None
        for request in filter(None, unanswered.values()):
            self._answer_between_runs(request)


def serve(from_editor: IO[bytes], to_editor: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory(prefix="ipusim-dap-") as folder:  # Only its owner can enter it.
        Adapter(to_editor, Path(folder)).serve(from_editor)
