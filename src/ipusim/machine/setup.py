"""What generated code depends on, besides the instructions that it runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from ipusim.machine.probes import Probe

ProbeName = Literal["watcher", "checker", "counter"]


class Setup(NamedTuple):
    arch: str
    probes: tuple[ProbeName, ...] = ()

    def probe_types(self) -> list[type["Probe"]]:
        modules = {name: import_module(f"ipusim.machine.probes.{name}") for name in self.probes}
        return [getattr(module, name.title()) for name, module in modules.items()]
