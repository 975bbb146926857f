"""Messages to and from libpoplar. The format is private, since both ends come from one release.

A message is the size of some JSON as eight bytes, the JSON, and parts of raw bytes. The JSON lists the head
(a verb and its arguments) and the sizes of the parts.
"""

import contextlib
import json
import socket
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ipusim.arrays import Bytes

_SIZE_BYTES = 8
_SMALL_PART = 16384  # These go with the head, and wake the host once.


class Closed(BaseException):
    """The host has closed the channel, or has gone. No handler of errors should take it for one."""


class Message(NamedTuple):
    verb: str
    arguments: list[Any]
    parts: list[Bytes]


def encode(text: str) -> bytes:
    """C++ strings are any bytes, and come back as they went."""
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class Channel:
    def __init__(self, connection: socket.socket, number: int) -> None:
        self._socket = connection
        self._reader = connection.makefile("rb")
        self.number = number

    def _read(self, size: int) -> Bytes:
        data = np.empty(size, np.uint8)
        with contextlib.suppress(OSError):
            if self._reader.readinto(data.data) == size:
                return data
        raise Closed

    def receive(self) -> Message:
        size = int.from_bytes(self._read(_SIZE_BYTES).data, "little")
        (verb, *arguments), sizes = json.loads(decode(self._read(size).tobytes()))
        return Message(verb, arguments, list(map(self._read, sizes)))

    def send(self, head: Sequence[Any], parts: Sequence[Bytes | bytes] = ()) -> None:
        text = encode(json.dumps([head, list(map(len, parts))], ensure_ascii=False))
        pending = len(text).to_bytes(_SIZE_BYTES, "little") + text
        try:
            for part in parts:
                if len(part) <= _SMALL_PART:
                    pending += bytes(part)
                else:
                    self._socket.sendall(pending)
                    self._socket.sendall(part if isinstance(part, bytes) else np.ascontiguousarray(part).data)
                    pending = b""
            if pending:
                self._socket.sendall(pending)
        except OSError:
            raise Closed from None

    def interrupt(self) -> None:
        """From another thread: whatever waits on the channel now finds it closed."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()
