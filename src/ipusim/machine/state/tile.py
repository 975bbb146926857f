"""The host's view of a tile and of its contexts."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ipusim.arch import csr, memory
from ipusim.arch.registers import FILE_SIZE, VERTEX_BASE, WORKER_BASE
from ipusim.arch.target import WORKERS
from ipusim.errors import GraphError, suggestion
from ipusim.machine.state.code import Code
from ipusim.machine.state.codes import Status
from ipusim.machine.state.records import BUS_HISTORY, STORED_CSRS, SUPERVISOR
from ipusim.machine.state.storage import Storage

_REGISTER_CSRS = {"WORKER_BASE": WORKER_BASE, "VERTEX_BASE": VERTEX_BASE}
_FIXED_CSRS = frozenset({"TILE_ID", "WSR", "REPEAT_COUNT", "REPEAT_FIRST", "REPEAT_END"})


def checked_index(what: str, number: object, count: int) -> int:
    if not isinstance(number, int | np.integer) or not 0 <= number < count:
        raise GraphError(f"there is no {what} {number!r}: they are numbered from 0 to {count - 1}")
    return int(number)


def context_index(worker: int | None) -> int:
    return SUPERVISOR if worker is None else checked_index("worker", worker, WORKERS)


def words(values: ArrayLike) -> NDArray[np.uint32]:
    array = np.asarray(values)
    if array.dtype.kind not in "biu" or (array.size and not -(2**31) <= array.min() <= array.max() < 2**32):
        raise GraphError(f"a register holds a 32-bit integer, not {values!r}")
    return array.astype(np.uint32)


def _csr_name(key: str | int, worker: int | None) -> str:
    numbers = csr.SUPERVISOR if worker is None else csr.WORKER
    if (name := str(key).removeprefix("$")) in numbers:
        return name
    for name, number in numbers.items():
        if key == number:
            return name
    owner = "the supervisor" if worker is None else "a worker"
    raise GraphError(f"{owner} has no register {key!r}{suggestion(str(key), numbers)}")


def set_csr(
    storage: Storage, key: str | int, values: ArrayLike, tiles: int | NDArray[np.int64], worker: int | None
) -> None:
    name = _csr_name(key, worker)
    if name not in STORED_CSRS or name in _FIXED_CSRS:
        raise GraphError(f"the host cannot write {name}")
    storage.contexts[name][tiles, context_index(worker)] = words(values)
    if name == "INCOMING_MUX":
        ports = storage.tiles["port"]
        made = ports["changes_made"][tiles]
        ports["changes"]["cycle"][tiles, made % BUS_HISTORY] = 0
        ports["changes"]["source"][tiles, made % BUS_HISTORY] = words(values)
        ports["changes_heard"][tiles] = made
        ports["changes_made"][tiles] = made + 1


class ControlRegisters(Mapping[str, int]):
    """The CSRs of a context, by name or by number."""

    def __init__(self, context: "Context") -> None:
        self._context = context

    def __iter__(self) -> Iterator[str]:
        return iter(csr.SUPERVISOR if self._context.worker is None else csr.WORKER)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, key: object) -> bool:
        return key in list(self)

    def __getitem__(self, key: str | int) -> int:
        context = self._context
        name = _csr_name(key, context.worker)
        if name in STORED_CSRS:
            return int(context.record[name])
        if name in _REGISTER_CSRS:
            return int(context.m[_REGISTER_CSRS[name]])
        if name == "PC":
            return context.pc
        return context.clock >> csr.CLOCK_SHIFTS[name] & 0xFFFFFFFF

    def __setitem__(self, key: str | int, value: int) -> None:
        set_csr(self._context.tile.storage, key, value, self._context.tile.id, self._context.worker)


class Context:
    """The supervisor, whose `worker` is None, or a worker. `m` and `a` are live views of its registers."""

    def __init__(self, tile: "Tile", worker: int | None) -> None:
        self.tile = tile
        self.worker = worker
        self.record = tile.storage.contexts[tile.id, context_index(worker)]

    def __repr__(self) -> str:
        return f"<tile {self.tile.id}, {'supervisor' if self.worker is None else f'worker {self.worker}'}>"

    @property
    def m(self) -> NDArray[np.uint32]:
        registers: NDArray[np.uint32] = self.record["m"][:FILE_SIZE]
        return registers

    @property
    def a(self) -> NDArray[np.uint32]:
        registers: NDArray[np.uint32] = self.record["a"][:FILE_SIZE].view(np.uint32)
        return registers

    @property
    def csr(self) -> ControlRegisters:
        return ControlRegisters(self)

    @property
    def pc(self) -> int:
        return int(self.record["pc"])

    @property
    def clock(self) -> int:
        return int(self.record["clock"])

    @property
    def vertex_base(self) -> int:
        return self.csr["VERTEX_BASE"]

    @property
    def exit_status(self) -> int:
        return int(self.record["exit_status"])

    @property
    def active(self) -> bool:
        return self.record["status"] not in (Status.IDLE, Status.RETURNED)


class Tile:
    def __init__(self, storage: Storage, id: int) -> None:
        self.storage = storage
        self.id = checked_index("tile", id, storage.tile_count)

    def __repr__(self) -> str:
        return f"<tile {self.id}>"

    def __index__(self) -> int:
        return self.id

    def _span(self, address: int, size: int) -> NDArray[np.uint8]:
        start = operator.index(address)
        if size < 0 or not memory.BASE <= start <= memory.END - size:
            limits = f"{memory.BASE:#x} to {memory.END - 1:#x}"
            raise GraphError(f"{size} bytes at {start:#x} lie outside the memory of tile {self.id}, {limits}")
        return self.storage.memory(self.id)[start : start + size]

    def read(self, address: int, count: int, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        return self._span(address, operator.index(count) * np.dtype(dtype).itemsize).copy().view(dtype)

    def write(self, address: int, data: NDArray[Any] | np.generic | bytes | bytearray) -> None:
        """Write the bytes of an array, or bytes such as those from `assemble`."""
        if not isinstance(data, np.ndarray | np.generic | bytes | bytearray | memoryview):
            raise GraphError(f"write takes a NumPy array or bytes, not {type(data).__name__}")
        raw = np.frombuffer(data if isinstance(data, bytes | bytearray) else data.tobytes(), np.uint8)
        self._span(address, raw.size)[:] = raw
        if self.storage.poison:
            self.storage.poison.view(np.uint8, raw.size, offset=self.id * memory.TILE_STRIDE + address)[:] = 0
        if address < self.storage.tiles["code_end"][self.id]:
            self.storage.forget_translations(self.id)

    @property
    def code(self) -> Code:
        return Code(self.storage.memory(self.id))

    def context(self, worker: int | None = None) -> Context:
        return Context(self, worker)

    @property
    def csr(self) -> ControlRegisters:
        """The supervisor's CSRs."""
        return self.context().csr
