"""The protocol's messages on a pair of streams."""

import itertools
import json
import threading
from collections.abc import Iterator
from typing import IO, Any

from ipusim.errors import Error

Json = dict[str, Any]

MAX_MESSAGE_BYTES = 256 << 20
_MAX_HEADER_BYTES = 1024
BREAKPOINT_REQUESTS = (
    "setBreakpoints",
    "setFunctionBreakpoints",
    "setInstructionBreakpoints",
    "setDataBreakpoints",
)


class ProtocolError(Error):
    """What came is no message, so the next one cannot be found either."""


def _next_length(stream: IO[bytes]) -> int | None:
    length = None
    while header := stream.readline(_MAX_HEADER_BYTES).strip():
        name, colon, value = header.partition(b":")
        if not colon or (name.lower() == b"content-length" and not value.strip().isdigit()):
            raise ProtocolError(f"expected a header of the Debug Adapter Protocol, not {header[:40]!r}")
        if name.lower() == b"content-length":
            length = int(value)
    if length and length > MAX_MESSAGE_BYTES:
        raise ProtocolError(
            f"a message of {length:,} bytes is past the limit of {MAX_MESSAGE_BYTES >> 20} MiB"
        )
    return length


def messages(stream: IO[bytes]) -> Iterator[Json]:
    """Until the other side closes."""
    while (length := _next_length(stream)) is not None and len(data := stream.read(length)) == length:
        try:
            message = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise ProtocolError(f"a message is not JSON: {error}") from None
        if not isinstance(message, dict) or not isinstance(message.get("seq"), int):
            raise ProtocolError("a message must be an object with a number `seq`")
        yield message


class Sender:
    """Any thread may use it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def send(self, message: Json) -> int:
        """Gives it a number, and returns that."""
        with self._lock:
            number = next(self._numbers)
            data = json.dumps(message | {"seq": number}).encode()
            self._stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
            self._stream.flush()
        return number

    def event(self, name: str, **body: Any) -> None:
        self.send({"type": "event", "event": name, "body": body})

    def output(self, category: str, text: str) -> None:
        self.event("output", category=category, output=text)

    def respond(self, request: Json, body: Json | None = None) -> None:
        self.send(_response(request) | {"success": True, "body": body or {}})

    def refuse(self, request: Json, error: Exception | str) -> None:
        """A request of the wrong form shows as one of Python's own errors."""
        reason = str(error)
        if isinstance(error, KeyError) and not isinstance(error, Error):
            reason = f"{request.get('command')} needs the argument {error}"
        # As a variable, braces in the text stay text.
        details = {"id": 1, "format": "{reason}", "variables": {"reason": reason}}
        self.send(_response(request) | {"success": False, "message": reason, "body": {"error": details}})


def _response(request: Json) -> Json:
    return {"type": "response", "request_seq": request["seq"], "command": str(request.get("command"))}


BAD_REQUEST = Error, LookupError, TypeError, ValueError, AttributeError
