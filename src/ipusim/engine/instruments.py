"""The host's side of a probe: it sets the probe up, serves its stops, and sees every step."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ipusim.engine.steps import Step
from ipusim.engine.transfers import Cost
from ipusim.errors import TileFault
from ipusim.machine.faults import Fault
from ipusim.machine.setup import ProbeName
from ipusim.machine.tile import Context

if TYPE_CHECKING:
    from ipusim.engine.engine import Engine


class Instrument:
    """One is made for each engine, before anything is loaded."""

    probe: ProbeName
    stop: Fault

    def __init__(self, engine: "Engine") -> None:
        self.engine, self.build, self.chips = engine, engine.build, engine.chips

    def serve(self, tile: int, context: Context) -> bool:
        """Whether the context that has stopped may go on."""
        raise NotImplementedError

    def begin_run(self) -> None: ...

    def observe(self, step: Step, perform: Callable[[], Cost]) -> Cost:
        return perform()

    def cause_of(self, fault: TileFault) -> TileFault | None:
        """What to raise instead, fully explained."""
        return None

    def results(self) -> dict[str, Any]:
        """Fields for the `Run`."""
        return {}
