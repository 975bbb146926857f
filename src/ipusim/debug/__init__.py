"""A debugger that runs backwards too, an instruction trace, and a pytest plug-in."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ipusim.debug.data import OPTIMISED_OUT, OptimisedOut
    from ipusim.debug.debugger import Debugger

__all__ = ["OPTIMISED_OUT", "Debugger", "OptimisedOut"]


def __getattr__(name: str) -> Any:
    """Every run of pytest imports this package for its plug-in, so the simulator loads only on demand."""
    if name in __all__:
        from ipusim.debug import debugger

        return getattr(debugger, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
