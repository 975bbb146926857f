"""Place a graph in tile memory, write its vertex state, plan its copies and run its programs."""

from ipusim.engine.build import Build, DoesNotFit
from ipusim.engine.engine import Engine, Run

__all__ = ["Build", "DoesNotFit", "Engine", "Run"]
