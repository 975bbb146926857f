"""The public name of `ipusim.graph.program`."""

from ipusim.graph.program import (
    Call,
    Copy,
    Execute,
    Function,
    If,
    PrintTensor,
    Program,
    Repeat,
    RepeatWhileTrue,
    Sequence,
    Stream,
    Switch,
    Sync,
    WriteUndef,
)

__all__ = [
    "Call",
    "Copy",
    "Execute",
    "Function",
    "If",
    "PrintTensor",
    "Program",
    "Repeat",
    "RepeatWhileTrue",
    "Sequence",
    "Stream",
    "Switch",
    "Sync",
    "WriteUndef",
]
