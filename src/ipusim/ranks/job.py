"""One rank of a job, from start to end. Rank 0 also starts the user's program, and serves its engines."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection, wait

from ipusim.ranks import ADDRESS_VARIABLE
from ipusim.ranks.network import Network
from ipusim.ranks.orders import STOP, Order
from ipusim.ranks.rank import Rank

_LOOKING_INTERVAL = 0.1  # Seconds between looks at whether the program has ended.
_LAUNCHERS_VARIABLES = (
    "PMI_",
    "PMIX_",
    "OMPI_",
    "HYDI_",
)  # With these, the program would take itself for a rank.
_NOT_FOUND, _SIGNALLED = 127, 128  # As shells have them.
# A rank that is killed cannot end the program, so a shell that outlives it does.
_WATCHDOG = 'read -r ended || { kill -KILL "$1"; rm -rf -- "$2"; }'


def take_part(command: Sequence[str]) -> int:
    """The exit status, which on rank 0 is the program's."""
    signal.signal(signal.SIGINT, lambda *_: None)  # The program gets it too, and decides.
    network = Network()
    rank = Rank(network)
    try:
        status = 0 if network.rank else _run(command, rank)
        rank.follow() if network.rank else rank.lead(Order("quit"))
        network.close()
        return status
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)  # MPI would wait for the other ranks. Without it, the launcher ends them.


def _run(command: Sequence[str], rank: Rank) -> int:
    with (
        tempfile.TemporaryDirectory(prefix="ipusim-pod-") as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(address := os.path.join(folder, "socket"))
        listener.listen()
        variables = {
            name: value for name, value in os.environ.items() if not name.startswith(_LAUNCHERS_VARIABLES)
        }
        try:
            program = subprocess.Popen(command, env=variables | {ADDRESS_VARIABLE: address})
        except OSError as error:
            print(f"ipusim: error: cannot run {command[0]!r}: {error.strerror}", file=sys.stderr)
            return _NOT_FOUND
        watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "sh", str(program.pid), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        _serve(listener, program, rank)
        watchdog.communicate(b"\n")
    return program.returncode if program.returncode >= 0 else _SIGNALLED - program.returncode


def _serve(listener: socket.socket, program: "subprocess.Popen[bytes]", rank: Rank) -> None:
    """Each engine has a connection."""
    engines: dict[Connection, int] = {}
    numbers = itertools.count(1)
    while program.poll() is None:
        for ready in wait([listener, *engines], _LOOKING_INTERVAL):
            if not isinstance(ready, Connection):
                engines[Connection(listener.accept()[0].detach())] = next(numbers)
            elif not _answer(ready, engines[ready], program, rank):
                ready.close()
                rank.lead(Order("close", engine=engines.pop(ready)))


def _answer(connection: Connection, engine: int, program: "subprocess.Popen[bytes]", rank: Rank) -> bool:
    """Whether the engine is still there."""

    def send(message: object) -> None:
        with contextlib.suppress(ConnectionError):
            connection.send(message)

    try:
        order = connection.recv()
    except (EOFError, OSError):
        return False
    # Only `STOP`, or the connection's end, can come before the answer has gone. It is read next.
    rank.show, rank.is_told_to_stop = send, lambda: connection.poll() or program.poll() is not None
    answer = rank.lead(order._replace(engine=engine))
    rank.is_told_to_stop = lambda: False
    if order != STOP:
        send(answer)
    return True
