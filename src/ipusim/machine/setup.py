"""What generated code depends on, besides the instructions that it runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from ipusim.machine.probes import Probe

ProbeName = Literal["watcher", "checker", "counter"]

# The address space that each attaches to a tile, rounded up. It is for messages only.
_TABLE_BYTES: dict[ProbeName, int] = {"watcher": 900 << 10, "checker": 10 << 20, "counter": 1800 << 10}


class Setup(NamedTuple):
    arch: str
    probes: tuple[ProbeName, ...] = ()

    @property
    def table_bytes(self) -> int:
        return sum(_TABLE_BYTES[name] for name in self.probes)

    def probe_types(self) -> list[type["Probe"]]:
        modules = {name: import_module(f"ipusim.machine.probes.{name}") for name in self.probes}
        return [getattr(module, name.title()) for name, module in modules.items()]
