"""The host's side of a probe: it sets the probe up on one chip, serves its stops, and sees every action."""

from collections.abc import Callable
from typing import Protocol

from ipusim.arrays import Ints
from ipusim.errors import TileFault
from ipusim.executable.steps import Action, Compute
from ipusim.machine.core.probe import Probe
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.tile import Context
from ipusim.runtime.clocks import Cost
from ipusim.runtime.express import Order
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.position import Position


class Instrument:
    """One is made for each chip, before anything is loaded."""

    stop: Fault

    def __init__(self, loaded: LoadedChip) -> None:
        self.loaded = loaded
        self.executable = loaded.executable

    def serve(self, tile: int, context: Context) -> bool:
        """Whether the context that has stopped may go on."""
        raise NotImplementedError

    def begin_run(self) -> None: ...

    def orders_for(self, action: Action) -> list[Order] | None:
        """What native code must do before an action that has run already. None if the host must see it."""
        return None

    def around(self, step: Compute, launch: Callable[[], Ints]) -> Ints:
        """`launch` runs this chip's vertices of the step."""
        return launch()

    def after(self, step: int, cost: Cost, position: Position) -> None:
        """Once an action has ended on all chips. For a `Compute`, the cost lists this chip's tiles."""

    def cause_of(self, fault: TileFault) -> TileFault | None:
        """What to raise instead, fully explained."""
        return None

    def report(self) -> object:
        """Plain data on the run that has ended."""
        return None

    def collect(self) -> object:
        """Plain data on all the runs since the last call, if it keeps any."""
        return None


class Tool(Protocol):
    """The settings of an instrument: a small value that can be sent to the process of each chip."""

    @property
    def probe(self) -> type[Probe]: ...

    @property
    def shadows(self) -> int:
        """Bytes of the host that it needs for each byte of tile memory in use."""

    def attach(self, loaded: LoadedChip) -> Instrument: ...
