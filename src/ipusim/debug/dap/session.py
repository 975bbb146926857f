"""One run under the editor's control, in the program's process."""

import contextlib
import functools
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import IO

from ipusim.debug.dap.memory_views import MemoryViews
from ipusim.debug.dap.points import Points
from ipusim.debug.dap.views import Views, thread_id, thread_of
from ipusim.debug.dap.wire import BAD_REQUEST, BREAKPOINT_REQUESTS, Json, Sender, messages
from ipusim.debug.debugger import Debugger
from ipusim.debug.output import Output
from ipusim.debug.paused import Stop
from ipusim.debug.places import DebugError

# For each request, the debugger's move by lines, and by instructions.
_MOVES = {
    "continue": ("continue_", "continue_"),
    "next": ("next", "stepi"),
    "stepIn": ("step", "stepi"),
    "stepOut": ("finish", "finish"),
    "stepBack": ("reverse_next", "reverse_stepi"),
    "reverseContinue": ("reverse_continue", "reverse_continue"),
}
_REASONS = {"fault": "exception", "watchpoint": "data breakpoint", "start": "entry", "interrupt": "pause"}
_RETRY = 0.02  # Seconds. An interruption is lost on a move that has not yet begun.


class Session:
    def __init__(self, debugger: Debugger, output: Output, to_adapter: IO[bytes]) -> None:
        self._debugger = debugger
        debugger.keeps_to_thread = True
        self._output = output
        self._adapter = Sender(to_adapter)
        self._requests: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._count_lines_from(1)
        self._move_in_progress: Callable[[], Stop] | None = None  # If it goes forwards.
        self._is_pause_wanted = False
        self._is_over = False

    def _count_lines_from(self, first: int) -> None:
        self._views = Views(self._debugger, 1 - first)
        self._memory = MemoryViews(self._debugger, 1 - first)
        self._points = Points(self._debugger, 1 - first)

    def serve(self, from_adapter: IO[bytes]) -> None:
        """Until the run has ended, or the user goes on from its fault."""
        threading.Thread(target=self._listen, args=(from_adapter,), daemon=True).start()
        try:
            while not self._is_over:
                self._answer(self._requests.get())
        finally:
            self._is_over = True

    def _listen(self, stream: IO[bytes]) -> None:
        for request in messages(stream):
            if (command := request["command"]) == "threads":
                with contextlib.suppress(OSError):  # The run has just ended.
                    self._adapter.respond(request, self._views.on_threads({}))
                continue
            self._is_pause_wanted |= command == "pause"
            self._requests.put(request)
            if command in ("pause", *BREAKPOINT_REQUESTS):
                threading.Thread(target=self._get_attention, daemon=True).start()
        if not self._is_over:  # The adapter has died, so nobody could ever resume the program.
            os._exit(1)

    def _get_attention(self) -> None:
        """A step that is interrupted cannot go on, so new breakpoints wait for its end."""
        while not self._is_over and not self._requests.empty():
            if (move := self._move_in_progress) and (
                self._is_pause_wanted or move == self._debugger.continue_
            ):
                self._debugger.interrupt()
            time.sleep(_RETRY)

    def _answer(self, request: Json) -> None:
        command, arguments = request["command"], request["arguments"]
        move: Callable[[], None] | None = None
        try:
            body: Json = {}
            if command == "initialize":
                self._count_lines_from(int(arguments.get("linesStartAt1", True)))
            elif command in BREAKPOINT_REQUESTS:
                body = self._points.replace(command, arguments)
            elif command == "start":
                move = functools.partial(self._start, arguments["stop"])
            elif command == "pause":
                self._is_pause_wanted = False
            elif command in _MOVES:
                move = functools.partial(self._move, self._method_for(command, arguments))
                body = {"allThreadsContinued": True}
            elif answer := getattr(self._views, name := f"on_{command}", getattr(self._memory, name, None)):
                body = answer(arguments)
            else:
                raise DebugError(f"ipusim does not support {command!r}")
        except BAD_REQUEST as error:
            self._adapter.refuse(request, error)
            return
        self._adapter.respond(request, body)
        if move:
            move()

    def _method_for(self, command: str, arguments: Json) -> Callable[[], Stop]:
        debugger = self._debugger
        if command != "continue" and arguments.get("threadId"):
            debugger.focus(*thread_of(arguments["threadId"]))
        if command == "stepOut" and sum(frame.is_users for frame in debugger.backtrace()) < 2:
            return debugger.continue_
        method: Callable[[], Stop] = getattr(
            debugger, _MOVES[command][arguments.get("granularity") == "instruction"]
        )
        return method

    def _start(self, first_stop: str | None) -> None:
        self._move(self._debugger.step if first_stop else self._debugger.continue_, first_stop)

    def _move(self, move: Callable[[], Stop], reason: str | None = None) -> None:
        is_forwards = not move.__name__.startswith("reverse")
        if is_forwards and self._debugger.stop.fault:
            self._is_over = True
            return
        try:
            stop = self._carry_out(move, is_forwards)
            while stop.reason == "interrupt" and not self._is_pause_wanted:
                self._take_breakpoints()
                stop = self._carry_out(move, is_forwards)
        except DebugError as error:
            self._adapter.output("important", f"{error}\n")
            stop = self._debugger.stop._replace(reason="step", breakpoint=None)
        if stop.reason == "end":
            self._is_over = True
        else:
            self._announce(stop, reason)

    def _carry_out(self, move: Callable[[], Stop], is_forwards: bool) -> Stop:
        self._move_in_progress = move if is_forwards else None
        try:
            return move()
        finally:
            self._move_in_progress = None

    def _take_breakpoints(self) -> None:
        """They have come while the program ran, and it runs on."""
        while not self._requests.empty():
            request = self._requests.get()
            if request["command"] in BREAKPOINT_REQUESTS:
                self._answer(request)
            else:
                self._adapter.refuse(request, "the program is running")

    def _announce(self, stop: Stop, reason: str | None) -> None:
        self._views.moved()
        while self._is_pause_wanted:  # The answer to `pause` comes before the event.
            self._answer(self._requests.get())
        if text := self._output.news(self._debugger.stdout):
            self._adapter.output("stdout", text)
        if self._debugger.warning:
            self._adapter.output("important", f"{self._debugger.warning}\n")
        details: Json = {"reason": _REASONS.get(stop.reason, stop.reason)}
        if stop.fault:
            details |= {"description": stop.fault.kind, "text": str(stop.fault)}
        elif stop.breakpoint:
            details["hitBreakpointIds"] = [self._points.id_of(stop.breakpoint)]
        elif reason:
            details["reason"] = reason
        self._adapter.event(
            "stopped", threadId=thread_id(stop.tile, stop.worker), allThreadsStopped=True, **details
        )
