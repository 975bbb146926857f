"""What generated code depends on, besides the instructions that it runs."""

from dataclasses import dataclass

from ipusim.machine.core.probe import Probe


@dataclass(frozen=True)
class Setup:
    arch: str
    probes: tuple[type[Probe], ...] = ()

    @property
    def allows_windows(self) -> bool:
        return all(probe.can_be_undone for probe in self.probes)

    @property
    def looks_for_races(self) -> bool:
        return any(probe.looks_for_races for probe in self.probes)

    @property
    def table_bytes(self) -> int:
        return sum(probe.table_bytes for probe in self.probes)
