"""The child's main thread. It takes orders on the control socket, and gives each channel a thread."""

import atexit
import contextlib
import functools
import os
import signal
import socket
import struct
import sys
import threading
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from ipusim import progress, sdk
from ipusim.bridge.channel import Channel, Closed, Message
from ipusim.bridge.codelet_service import CodeletService
from ipusim.errors import Error

if TYPE_CHECKING:
    from ipusim.bridge.engine_service import EngineService

_ORDER = struct.Struct("=III")  # What to do, the number of a channel, and that of one of its runs.
_OPEN, _STOP = range(2)
_STACK_BYTES = 64 << 20  # LLVM recurses deeply, and a thread's usual stack may be small.


class _Conversation(threading.Thread):
    """Its first message says whether it is about a graph's codelets or about an engine."""

    def __init__(self, channel: Channel, server: "_Server") -> None:
        super().__init__(daemon=True)
        self.channel = channel
        self.codelets: CodeletService | None = None
        self.engine: EngineService | None = None
        self._server = server

    def run(self) -> None:
        try:
            while True:
                self._answer(self.channel.receive())
        except Closed:
            if self.engine:
                self.engine.close()
        finally:
            self.channel.close()
            del self._server.conversations[self.channel.number]

    def _answer(self, request: Message) -> None:
        if request.verb == "codelets":
            self.codelets = CodeletService(self.channel, *request.arguments)
            return
        try:
            self._server.expect_same_release()
            getattr(self.codelets or self._engine(), request.verb)(*request.arguments, *request.parts)
        except Exception as error:
            from ipusim.bridge.exceptions import translate

            self.channel.send(["error", *translate(error, request.verb)])
        if request.verb == "declaration":
            _import_engine_meanwhile()

    def _engine(self) -> "EngineService":
        if not self.engine:
            from ipusim.bridge.engine_service import EngineService

            self.engine = EngineService(self.channel, self._server.codelets_of)
        return self.engine


@functools.cache
def _import_engine_meanwhile() -> None:
    """The host has begun to add vertices, and needs little from us while it does."""
    threading.Thread(target=import_module, args=["ipusim.bridge.engine_service"], daemon=True).start()


class _Server:
    def __init__(self, fingerprint: str) -> None:
        self._is_same_release = fingerprint == sdk.fingerprint()
        self.conversations: dict[int, _Conversation] = {}

    def expect_same_release(self) -> None:
        if not self._is_same_release:
            raise Error(
                "this program uses an SDK that another version of ipusim made. "
                "Run `ipusim sdk` on its folder again, and rebuild the program"
            )

    def codelets_of(self, channel: int) -> CodeletService:
        service = self.conversations[channel].codelets
        assert service
        return service

    def take_orders(self, control: socket.socket) -> None:
        while True:
            data, descriptors, _, _ = socket.recv_fds(control, _ORDER.size, 1)
            if len(data) < _ORDER.size:
                return
            order, number, run = _ORDER.unpack(data)
            if order == _OPEN:
                channel = Channel(socket.socket(fileno=descriptors[0]), number)
                self.conversations[number] = conversation = _Conversation(channel, self)
                conversation.start()
            elif (known := self.conversations.get(number)) and known.engine:
                known.engine.stop(run)

    def finish(self) -> None:
        """Only a profile is worth waiting for."""
        for conversation in list(self.conversations.values()):
            conversation.channel.interrupt()
            if conversation.engine and conversation.engine.owes_profile:
                conversation.engine.stop()
                conversation.join()


def serve(fingerprint: str) -> NoReturn:
    progress.is_wanted = False  # The terminal is the host program's.
    threading.stack_size(_STACK_BYTES)
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    server = _Server(fingerprint)
    with contextlib.suppress(ConnectionError):
        server.take_orders(control)
    server.finish()
    # Threads may be in machine code or waiting for a compiler, so Python's own way out could hang.
    atexit._run_exitfuncs()
    sys.stderr.flush()
    if os.getpgrp() == os.getpid():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
    os._exit(0)
