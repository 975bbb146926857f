"""The chips of a pod, as the user's program sees them under `ipusim pod`."""

import contextlib
import pickle
import threading
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Client
from typing import Any

from ipusim.arrays import Bytes
from ipusim.errors import Error
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.ranks.orders import STOP, Order, Printed
from ipusim.runtime.crew import Printer
from ipusim.runtime.instrument import Tool
from ipusim.runtime.messages import Outcome, Reply
from ipusim.runtime.options import RunOptions


class RemoteChips:
    def __init__(
        self, address: str, executable: Executable, options: RunOptions, tools: Sequence[Tool]
    ) -> None:
        try:
            self._connection = Client(address, "AF_UNIX")
        except OSError as error:
            raise Error(f"the `ipusim pod` that started this program cannot be reached: {error}") from None
        self._sending, self._asking = threading.Lock(), threading.RLock()
        self._printer = Printer(print, print)
        self._ask(Order("open", (pickle.dumps((executable, options, tools)),)))

    def _send(self, order: Order) -> None:
        with self._sending:
            self._connection.send(order)

    def _answer(self) -> Any:
        while isinstance(answer := self._connection.recv(), Printed):
            (self._printer.show if answer.is_shown else self._printer.write)(answer.text)
        return answer

    def _ask(self, order: Order) -> Any:
        with self._asking:
            try:
                self._send(order)
                try:
                    answer = self._answer()
                except KeyboardInterrupt:  # The answer must not be taken for that of the next order.
                    self.stop()
                    self._answer()
                    raise
            except (EOFError, ConnectionError):
                raise Error("the ranks of the pod have ended") from None
        if isinstance(answer, Error):
            raise answer
        return answer

    def start(self, program: int, max_cycles: int | None, printer: Printer) -> Any:
        self._printer = printer
        return self._ask(Order("start", (program, max_cycles)))

    def resume(self, answers: Mapping[int, Reply]) -> Mapping[int, Outcome]:
        return dict(self._ask(Order("resume", by_chip=answers)))

    def read(self, wanted: Mapping[int, Pieces]) -> Mapping[int, Bytes]:
        return dict(self._ask(Order("read", by_chip=wanted)))

    def write(self, given: Mapping[int, tuple[Pieces, Bytes]]) -> None:
        self._ask(Order("write", by_chip=given))

    def collect(self) -> Mapping[int, tuple[object, ...]]:
        return dict(self._ask(Order("collect")))

    def cycles(self) -> Mapping[int, int]:
        return dict(self._ask(Order("cycles")))

    def describe(self) -> str:
        return "running on the ranks of the pod"

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._send(STOP)

    def close(self) -> None:
        self._connection.close()
