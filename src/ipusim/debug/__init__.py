"""A debugger that runs backwards too, an instruction trace, and a pytest plug-in."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ipusim.debug.debugger import Debugger

__all__ = ["Debugger"]


def __getattr__(name: str) -> Any:
    """Every run of pytest imports this package for its plug-in, so the simulator loads only on demand."""
    if name == "Debugger":
        from ipusim.debug.debugger import Debugger

        return Debugger
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
